/* Lines from a descriptor, for a caller that polls it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts as `(Lines){.descriptor = descriptor}`. */
typedef struct Lines {
    int descriptor;
    char *data;
    size_t taken, size, capacity;
} Lines;

/* Reads once. False at the end of the input, where an unfinished line gets its end. */
bool lines_read(Lines *lines);
/* The next whole line without its end, or NULL. It lasts until the next read. */
const char *lines_take(Lines *lines);
void lines_deinitialize(Lines *lines);
