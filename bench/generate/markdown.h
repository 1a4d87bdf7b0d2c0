/* The blocks of code in Markdown, as loosely as models write it. */
#pragma once

#include "bench/words.h"

typedef struct Blocks {
    Words closed;
    const char *open; /* the one in which the text ends, or NULL */
} Blocks;

/* Lines must end in \n. Each block comes without the indentation of its first line. */
Blocks markdown_fenced_blocks(Arena *arena, const char *text);
/* The older form, in which code is only indented: all such lines as one block. */
const char *markdown_indented_block(Arena *arena, const char *text);
