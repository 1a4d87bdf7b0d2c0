/* The tcc-kernel command. */
#include "tools/command.h"

#include <stdlib.h>

static const Command commands[] = {
    {"compile", "Compile a kernel to PTX, or show a stage on the way", command_compile},
    {"run", "Run a kernel on a GPU or on the simulator", command_run},
    {"explain", "Show how a kernel becomes threads, and what its accesses cost", command_explain},
    {"parse", "Check the syntax of files, and list their jit functions", command_parse},
    {"bench", "Judge and time kernels against the libraries", command_bench},
    {"info", "Show the targets, the devices, and what was found", command_info},
    {0},
};

static const char doc[] =
    "Compile and run Triton kernels.\v"
    "Examples:\n"
    "  tcc-kernel compile examples/add.tk\n"
    "  tcc-kernel run examples/add.tk --grid 1 n=8 x=arange:fp32:8 \\\n"
    "      y=ones:fp32:8 out=zeros:fp32:8 --print out\n\n"
    "Each command has its own --help. The exit status is 0 for success, 1 if the kernel, a check or the "
    "device failed, and 2 for wrong usage.";

int main(int argc, char **argv) {
    argp_program_version = "tcc-kernel " TCC_VERSION;
    argp_err_exit_status = EXIT_USAGE;
    Arena arena;
    arena_initialize(&arena);
    tcc_status *status = command_dispatch(commands, doc, &arena, argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
        status = tcc_status_create(TCC_UNAVAILABLE, "cannot write to standard output");
    fputs(tcc_status_message(status), stderr);
    int exit_status = !status                                           ? EXIT_SUCCESS
                      : tcc_status_code(status) == TCC_INVALID_ARGUMENT ? EXIT_USAGE
                                                                        : EXIT_FAILURE;
    tcc_status_release(status);
    arena_deinitialize(&arena);
    return exit_status;
}
