/* tcc-kernel info */
#include "tools/command.h"

#include <string.h>

static const struct argp parser = {
    .doc = "Show the version, the targets, the devices, and which optional files were found.\v"
           "Example:\n"
           "  tcc-kernel info",
};

/* Prints a failure as a plain fact, and releases it. */
static void print_absence(const char *label, tcc_status *status) {
    printf("%-10s %s", label, strchr(tcc_status_message(status), ' ') + 1);
    tcc_status_release(status);
}

static void print_gpus(Arena *arena) {
    GpuInfo gpu;
    tcc_status *status;
    int index = 0;
    for (; !(status = tcc_gpu_describe(index, &gpu)); index++)
        printf("%-10s %s, sm_%d, %d multiprocessors, %.1f GB, driver for CUDA %d.%d, target %s\n",
               arena_printf(arena, "cuda:%d", index), gpu.model, gpu.generation, gpu.multiprocessors,
               1e-9 * (double)gpu.memory_bytes, gpu.driver_version / 1000, gpu.driver_version % 1000 / 10,
               gpu.target ? gpu.target : "none");
    if (index == 0)
        print_absence("cuda", status);
    else
        tcc_status_release(status);
}

tcc_status *command_info(Arena *arena, int argc, char **argv) {
    argp_parse(&parser, argc, argv, 0, NULL, NULL);
    printf("tcc-kernel %s\n%-10s", tcc_version(), "targets");
    for (int i = 0; tcc_target_name(i); i++)
        printf(" %s", tcc_target_name(i));
    printf(" (default: %s)\n", tcc_default_target());
    print_gpus(arena);
    printf("%-10s the simulator, for every target\n", "sim");
    for (ToolkitFile file = 0; file < TOOLKIT_FILE_COUNT; file++) {
        const char *path = tcc_toolkit_find(file, arena);
        if (path)
            printf("%-10s %s\n", tcc_toolkit_name(file), path);
        else
            print_absence(tcc_toolkit_name(file), tcc_toolkit_missing(file));
    }
    const char *cache = tcc_cache_directory(arena);
    printf("%-10s %s\n", "cache", cache ? cache : "off");
    return NULL;
}
