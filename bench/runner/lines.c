/* Lines from a descriptor. */
#include "bench/runner/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10 };

static bool make_room(Lines *lines) {
    if (lines->taken) {
        lines->size -= lines->taken;
        memmove(lines->data, lines->data + lines->taken, lines->size);
        lines->taken = 0;
    }
    if (lines->size + READ_BYTES <= lines->capacity)
        return true;
    size_t capacity = 2 * lines->size + READ_BYTES;
    char *larger = realloc(lines->data, capacity);
    if (!larger)
        return false;
    lines->data = larger;
    lines->capacity = capacity;
    return true;
}

bool lines_read(Lines *lines) {
    if (!make_room(lines))
        return false;
    ssize_t count = read(lines->descriptor, lines->data + lines->size, READ_BYTES);
    if (count > 0)
        lines->size += count;
    if (count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN)))
        return true;
    if (lines->size && lines->data[lines->size - 1] != '\n')
        lines->data[lines->size++] = '\n';
    return false;
}

const char *lines_take(Lines *lines) {
    if (lines->taken == lines->size)
        return NULL;
    char *line = lines->data + lines->taken, *end = memchr(line, '\n', lines->size - lines->taken);
    if (!end)
        return NULL;
    *end = '\0';
    lines->taken = end + 1 - lines->data;
    return line;
}

void lines_deinitialize(Lines *lines) {
    free(lines->data);
    *lines = (Lines){.descriptor = -1};
}
