/* Whole files in and out. On failure, errno says why. */
#pragma once

#include "ir/arena.h"

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

/* Of a regular file, followed by a zero byte. No data on failure. */
Bytes files_read(Arena *arena, const char *path);

/* The text after UTF-8's byte order mark, or all of it if it has none. */
const char *files_after_byte_order_mark(const char *text);

/* Whether both exist, and are one file or folder. */
bool files_are_same(const char *path, const char *other);

/* Readers see the old file or all of the new one, never a part. */
bool files_replace(Arena *arena, const char *path, const Bytes *parts, int count);

/* Writes to a descriptor, and closes it. */
bool files_write_and_close(int descriptor, const Bytes *parts, int count);

/* Makes a folder, and those above it. */
bool files_make_directory(Arena *arena, const char *path);

/* $XDG_CACHE_HOME/name or its usual default, or NULL for a user with no home. */
const char *files_user_cache(Arena *arena, const char *name);
