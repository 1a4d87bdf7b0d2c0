/* Lines, loops and scopes. */
#include "lowering/print/thread/writer.h"

#include <string.h>

enum { LINE_WIDTH = 104, INDENT = 4, NO_SCOPE = -1 };

static const char *with_note(Writer *w, const char *text) {
    const char *note = w->note;
    w->note = NULL;
    return note ? arena_printf(w->arena, "%s  // %s", text, note) : text;
}

void write_note(Writer *w, const char *format, ...) {
    va_list args;
    va_start(args, format);
    w->note = arena_vprintf(w->arena, format, args);
    va_end(args);
}

void write_line(Writer *w, const char *format, ...) {
    va_list args;
    va_start(args, format);
    lister_line(&w->lister, "%s", with_note(w, arena_vprintf(w->arena, format, args)));
    va_end(args);
}

static const char *loop_headers(const Writer *w, const Walk *walk) {
    Text text = {.arena = w->arena};
    VEC_EACH(entry, &walk->counters) {
        const Counter *counter = *entry;
        const char *name = counter->name;
        text_printf(&text, "%sfor (int %s = ", text.length ? " " : "", name);
        if (counter->descends)
            text_printf(&text, "%d; %s >= 0; %s--)", counter->limit - 1, name, name);
        else
            text_printf(&text, "%d; %s < %d; %s%s)", counter->first, name, counter->limit, name,
                        counter->step > 1 ? arena_printf(w->arena, " += %d", counter->step) : "++");
    }
    if (walk->inner_loop)
        text_printf(&text, "%s%s", text.length ? " " : "", walk->inner_loop);
    return text.chars;
}

/* Each part governs the next. As many of the last ones as fit share a line. */
static void write_nested(Writer *w, const char *const *parts, int count) {
    Text joined = {.arena = w->arena};
    for (int i = 0; i < count; i++)
        text_printf(&joined, "%s%s", i ? " " : "", parts[i]);
    if (count == 1 ||
        w->lister.depth * INDENT + joined.length + (w->note ? strlen(w->note) : 0) <= LINE_WIDTH) {
        write_line(w, "%s", joined.chars);
        return;
    }
    write_line(w, "%s", parts[0]);
    w->lister.depth++;
    write_nested(w, parts + 1, count - 1);
    w->lister.depth--;
}

void write_each(Writer *w, const Walk *walk, Formula condition, const char *format, ...) {
    const char *parts[3];
    int count = 0;
    if (walk->counters.count || walk->inner_loop)
        parts[count++] = loop_headers(w, walk);
    if (condition.text)
        parts[count++] = arena_printf(w->arena, "if (%s)", condition.text);
    va_list args;
    va_start(args, format);
    parts[count++] = arena_vprintf(w->arena, format, args);
    va_end(args);
    write_nested(w, parts, count);
}

int write_open(Writer *w, const char *format, ...) {
    va_list args;
    va_start(args, format);
    write_line(w, "%s {", arena_vprintf(w->arena, format, args));
    va_end(args);
    w->lister.depth++;
    return w->scope.count;
}

int write_open_walk(Writer *w, const Walk *walk) {
    return walk->counters.count || walk->inner_loop ? write_open(w, "%s", loop_headers(w, walk)) : NO_SCOPE;
}

void write_close(Writer *w, int scope, const char *text) {
    if (scope == NO_SCOPE)
        return;
    while (w->scope.count > scope)
        w->scope.items[--w->scope.count]->is_gone = true;
    lister_close(&w->lister, text);
}

void write_barrier(Writer *w) {
    write_line(w, "%s();", w->is_in_group ? "group_barrier" : "__syncthreads");
}
