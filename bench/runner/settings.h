/* How candidates are judged. */
#pragma once

#include "bench/words.h"

enum { DEFAULT_TIMEOUT_SECONDS = 300 };

/* All zeros is the defaults. */
typedef struct Settings {
    Words devices;
    const char *compiler; /* "tcc" or "triton" */
    int jobs;             /* at once, over all the devices */
    double timeout_seconds;
    bool has_memory;
    size_t memory_bytes;
    int max_cases;
    bool skips_timing, reuses_workers;
    bool has_seed;
    uint32_t seed;
    Words variables; /* globs of more environment variables that candidates may see */
    bool uses_ray;
    const char *dataset, *samples; /* files of tasks to add to the operators, and of their candidates */
} Settings;

/* Fills in the defaults, but for the devices and the jobs that they have room for. */
Settings settings_complete(Settings settings);
uint32_t settings_fresh_seed(void);
