/* A generator has the keys, and a server's error, a traceback or an agent's transcript may repeat one. */
#include "bench/generate/secrets.h"

#include "bench/escape.h"
#include "bench/generate/text.h"
#include "bench/runner/programs.h"

#include <string.h>
#include <unistd.h>

/* A shorter value is a switch, or a local server's stand-in such as "none", and would match ordinary code. */
enum { SHORTEST_SECRET = 8 };

/* Line by line, since a value that was read from a file has line ends, which may be spelled in any way. */
static const char *remove_value(Arena *arena, const char *text, const char *value) {
    while (*(value += strspn(value, " \t\r\n"))) {
        size_t length = strcspn(value, "\r\n");
        while (strchr(" \t", value[length - 1]))
            length--;
        if (length >= SHORTEST_SECRET)
            text = text_replace_all(arena, text, arena_copy(arena, value, length), "REDACTED");
        value += length;
    }
    return text;
}

const char *secrets_remove(Arena *arena, Bytes bytes) {
    const char *text = escape_broken(arena, bytes.data, bytes.size);
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && programs_is_secret(arena_copy(arena, *entry, equals - *entry)))
            text = remove_value(arena, text, equals + 1);
    }
    return text;
}

const char *secrets_remove_from_text(Arena *arena, const char *text) {
    return secrets_remove(arena, (Bytes){text, strlen(text)});
}
