/* Finding the code in a model's reply. */
#pragma once

#include "bench/words.h"

typedef struct Code {
    const char *source; /* NULL if there is none */
    bool ends_open;     /* the reply stops inside a fenced block */
} Code;

/* `wrappers` are the Python functions that were asked for, or NULL for a CUDA C++ program. Of a reply that is
 * known to be cut off, only a closed block that holds a whole solution is taken. */
Code reply_code(Arena *arena, const char *reply, const Words *wrappers, bool is_cut_off);
