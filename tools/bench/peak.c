/* tcc-kernel bench peak */
#include "bench/peak.h"
#include "tools/command.h"

#include <stdlib.h>

typedef struct PeakOptions {
    tcc_device_options device;
    const char *precision;
    int size;
    bool skips_rests, as_json;
} PeakOptions;

enum { KEY_SIZE = 0x100, KEY_DTYPE, KEY_NO_REST, KEY_JSON, DEFAULT_SIZE = 4096 };

static const struct argp_option peak_options[] = {
    {"device", 'd', "D", 0, "cuda[:N] or hip[:N]. Default: the first GPU", 0},
    {"size", KEY_SIZE, "N", 0, "Multiply N x N matrices. Default: 4096", 0},
    {"dtype", KEY_DTYPE, "NAME", 0, "Only one of fp64, fp32, tf32, fp16, bf16, fp8 and int8", 0},
    {"no-rest", KEY_NO_REST, NULL, 0, "Do not let the card cool between products", 0},
    {"json", KEY_JSON, NULL, 0, "Print JSON", 0},
    {0},
};

static error_t parse_peak_option(int key, char *text, struct argp_state *state) {
    PeakOptions *options = state->input;
    switch (key) {
    case 'd': options->device.name = text; break;
    case KEY_SIZE: options->size = (int)command_number(state, "--size", text, 1, 1 << 16); break;
    case KEY_DTYPE: options->precision = text; break;
    case KEY_NO_REST: options->skips_rests = true; break;
    case KEY_JSON: options->as_json = true; break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp parser = {
    .options = peak_options,
    .parser = parse_peak_option,
    .doc =
        "Measure a GPU's copy bandwidth, and cuBLAS's or hipBLAS's rate of matrix products for each dtype. Both are timed "
        "as `run --time' times a kernel.\v"
        "Example, on a GPU:\n"
        "  tcc-kernel bench peak --size 8192 --json",
};

static tcc_status *execute(Arena *arena, int argc, char **argv) {
    PeakOptions options = {.device = {.size = sizeof options.device}, .size = DEFAULT_SIZE};
    argp_parse(&parser, argc, argv, 0, NULL, &options);
    if (!options.device.name)
        options.device.name = tcc_target_find(tcc_default_target())->backend;
    /* cuBLAS would obey these, and multiply in another precision than a row names. */
    unsetenv("NVIDIA_TF32_OVERRIDE");
    unsetenv("CUBLAS_EMULATE_SINGLE_PRECISION");
    unsetenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
    tcc_device *device;
    TCC_TRY(tcc_device_open(&options.device, &device));
    Peak peak;
    tcc_status *status =
        peak_measure(device, options.size, options.precision, !options.skips_rests, arena, &peak);
    if (peak.copy_gb_per_s > 0)
        fputs(options.as_json ? peak_as_json(&peak, arena) : peak_as_text(&peak, arena), stdout);
    tcc_device_release(device);
    return status;
}

const Command command_bench_peak = {"peak", "Measure copy bandwidth and the vendor's GEMM rates", &parser,
                                    .execute = execute};
