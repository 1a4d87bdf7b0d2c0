/* The disk cache: bytes under a SHA-256 key. It never fails. Whatever goes wrong is a miss. */
#pragma once

#include "runtime/files.h"

#include <stdint.h>

/* With no directory, it holds nothing. */
typedef struct Cache {
    Arena *arena;
    const char *directory;
} Cache;

typedef struct CacheKey {
    uint8_t digest[32];
} CacheKey;

Cache cache_open(Arena *arena);

/* Of both, and of this build of the compiler. */
CacheKey cache_key(const char *facts, Bytes content);
/* Appends facts that change when the file does. The path may be NULL. */
void cache_describe_file(Text *facts, const char *path);

/* No data on a miss. */
Bytes cache_read(const Cache *cache, const CacheKey *key);
void cache_write(const Cache *cache, const CacheKey *key, Bytes content);
