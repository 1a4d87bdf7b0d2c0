#include "ir/listing.h"

#include <string.h>

enum { INDENT = 4 };

const char *listing_text(Arena *arena, const Listing *listing) {
    Text text = {.arena = arena};
    text_append(&text, "", 0);
    VEC_EACH(line, listing)
        text_printf(&text, "%s\n", line->text);
    return text.chars;
}

static int line_number(Span span) {
    return span.source ? diag_position(span.source, span.begin).line : 0;
}

static bool same_line(Span a, Span b) {
    return a.source == b.source && line_number(a) == line_number(b);
}

static void add(Lister *lister, const char *text, bool is_quotation) {
    ListingLine line = {arena_printf(lister->arena, "%*s%s", *text ? lister->depth * INDENT : 0, "", text),
                        .is_quotation = is_quotation};
    if (lister->span.source) {
        line.path = lister->span.source->path;
        line.position = diag_position(lister->span.source, lister->span.begin);
    }
    VEC_PUSH(lister->arena, &lister->lines, line);
}

static void quote(Lister *lister) {
    Span span = lister->span;
    if (!span.source || same_line(span, lister->quoted) || same_line(span, lister->home))
        return;
    const char *path = span.source->path, *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    bool is_home = lister->home.source && strcmp(path, lister->home.source->path) == 0;
    add(lister,
        arena_printf(lister->arena, "// %s%s%d: %s", is_home ? "" : diag_printable(lister->arena, file),
                     is_home ? "" : ":", line_number(span), diag_line_text(lister->arena, span)),
        true);
    lister->quoted = span;
}

void lister_line(Lister *lister, const char *format, ...) {
    va_list args;
    va_start(args, format);
    quote(lister);
    add(lister, arena_vprintf(lister->arena, format, args), false);
    va_end(args);
}

void lister_open(Lister *lister, const char *format, ...) {
    va_list args;
    va_start(args, format);
    lister_line(lister, "%s", arena_vprintf(lister->arena, format, args));
    va_end(args);
    lister->depth++;
}

void lister_close(Lister *lister, const char *text) {
    lister->depth--;
    add(lister, text, false);
    lister->depth += text[strlen(text) - 1] == '{';
}
