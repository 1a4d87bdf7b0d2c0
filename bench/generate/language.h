/* The languages that a generator may be asked to write. */
#pragma once

#include <stdbool.h>

typedef struct Language {
    const char *option, *title;
    const char *file, *fence; /* an agent's file, and the name that a block of code has */
    bool is_program;          /* it has main, and no function is asked for */
} Language;

/* By its option, or NULL. */
const Language *language_find(const char *option);
