/* The defaults of the settings. */
#include "bench/runner/settings.h"

#include <unistd.h>

enum { FRACTION_OF_MEMORY = 4 };

Settings settings_complete(Settings settings) {
    settings.compiler = settings.compiler ?: "tcc";
    if (!settings.timeout_seconds)
        settings.timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    if (!settings.has_memory)
        settings.memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / FRACTION_OF_MEMORY;
    if (!settings.has_seed)
        settings.seed = settings_fresh_seed();
    return settings;
}

uint32_t settings_fresh_seed(void) {
    uint32_t seed = 0;
    getentropy(&seed, sizeof seed);
    return seed & INT32_MAX;
}
