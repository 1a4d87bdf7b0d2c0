/* What the mock drivers share. Each runs no kernel, refuses what the real one would, and writes what it is
 * asked to the file MOCK_LOG. On its clock a kernel takes 2 ms, a cache flush 100, and all else 1. `depth` is
 * 0 when the thread's current context or device is as it was at first. MOCK_FAIL=name:code makes one call
 * fail. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LOG(...) (fprintf(log_file, __VA_ARGS__), 0)
#define REQUIRE(condition, failure)                                                                          \
    if (!(condition))                                                                                        \
    return fprintf(log_file, "refused %s: %s\n", __func__, #condition), failure
#define CALL()                                                                                               \
    if (injected_failure(__func__))                                                                          \
    return injected_failure(__func__)

static FILE *log_file;
static _Atomic int live_objects;
static _Thread_local int depth;
static float clock_ms;

__attribute__((constructor)) static void start(void) {
    log_file = fopen(getenv("MOCK_LOG"), "w");
}

__attribute__((destructor)) static void finish(void) {
    fprintf(log_file, "end live=%d depth=%d\n", live_objects, depth);
    fclose(log_file);
}

static int injected_failure(const char *name) {
    const char *wanted = getenv("MOCK_FAIL");
    return wanted && strncmp(wanted, name, strcspn(wanted, ":")) == 0 ? atoi(strchr(wanted, ':') + 1) : 0;
}

static void *create(size_t size) {
    live_objects++;
    return memset(aligned_alloc(256, size + -size % 256), 0, size < 1 << 20 ? size : 0);
}

static int destroy(void *object) {
    live_objects--;
    free(object);
    return 0;
}
