/* Text for people to read, in which each line knows the source that it came from. */
#pragma once

#include "ir/diag.h"

typedef struct ListingLine {
    const char *text;  /* indented, with no line end */
    const char *path;  /* NULL if no place in the source made the line */
    Position position; /* there */
    bool is_quotation; /* a comment that repeats that line of the source */
} ListingLine;

typedef VEC(ListingLine) Listing;

const char *listing_text(Arena *arena, const Listing *listing);

/* Starts as `(Lister){.arena = arena, .home = the kernel's own place}`. */
typedef struct Lister {
    Arena *arena;
    Span home;
    Span span;   /* what the next lines come from */
    Span quoted; /* the source line that was quoted last */
    int depth;
    Listing lines;
} Lister;

/* Adds a line, below a quotation of its source line if that is another than before. */
void lister_line(Lister *lister, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a line that ends in `{`, and indents those that follow. */
void lister_open(Lister *lister, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a line that starts with `}`, and quotes nothing. If it ends in `{` too, the indentation stays. */
void lister_close(Lister *lister, const char *text);
