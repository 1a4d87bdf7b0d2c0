/* Finding the code in a model's reply. Models think aloud, correct themselves, spread a file over several
 * blocks and add examples of its use, so neither the first block nor the last will do. */
#include "bench/generate/reply.h"

#include <string.h>

enum { TAB_STOP = 4 };

typedef struct Fence {
    char mark;
    size_t length, indent;
} Fence;

typedef struct Blocks {
    Words closed;
    const char *open;
} Blocks;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end ? end + 1 : line + strlen(line);
}

static const char *after_thinking(const char *reply) {
    static const char end[] = "</think>";
    reply = files_after_byte_order_mark(reply);
    for (const char *found; (found = strstr(reply, end));)
        reply = found + strlen(end);
    return starts_with(reply + strspn(reply, " \r\n"), "<think>") ? "" : reply;
}

/* ---- Fences ---- */

/* One may follow prose on its line, if it names a language. One that is closed on its line is inline code. */
static Fence opening_fence(const char *line) {
    size_t indent = strspn(line, " \t");
    const char *start = starts_with(line + indent, "~~~") ? line + indent : strstr(line, "```");
    if (!start)
        return (Fence){0};
    size_t length = strspn(start, (char[]){*start, '\0'});
    bool opens = !strchr(start + length, '`') && (start == line + indent || !strchr(start + length, ' '));
    return opens ? (Fence){*start, length, indent} : (Fence){0};
}

/* Where the fence that closes a block starts in a line, or NULL. Code may come before it, and prose after.
 * One that is indented further, or names a language, belongs to a docstring. */
static const char *closing_fence(const char *line, Fence fence) {
    const char *start = strchr(line, fence.mark);
    size_t length = start ? strspn(start, (char[]){fence.mark, '\0'}) : 0, indent = strspn(line, " \t");
    if (length < fence.length)
        return NULL;
    const char *rest = start + length;
    bool closes = start == line + indent ? indent < fence.indent + TAB_STOP && strchr(" \t", *rest)
                                         : fence.mark == '`' && !rest[strspn(rest, " \t")];
    return closes ? start : NULL;
}

static void append_code(Text *block, const char *line, const char *end, Fence fence) {
    for (size_t i = 0; i < fence.indent && line < end && strchr(" \t", *line); i++)
        line++;
    text_printf(block, "%.*s\n", (int)(end - line), line);
}

static Blocks find_blocks(Arena *arena, const char *reply) {
    Blocks blocks = {0};
    Fence fence = {0};
    Text block = {0};
    for (const char *rest = reply; *rest; rest = next_line(rest)) {
        const char *line = arena_copy(arena, rest, strcspn(rest, "\r\n"));
        if (!fence.mark) {
            fence = opening_fence(line);
            block = (Text){.arena = arena};
            text_append(&block, "", 0);
            continue;
        }
        const char *closing = closing_fence(line, fence);
        if (closing != line + strspn(line, " \t"))
            append_code(&block, line, closing ? closing : line + strlen(line), fence);
        if (closing) {
            VEC_PUSH(arena, &blocks.closed, block.chars);
            fence = (Fence){0};
        }
    }
    blocks.open = fence.mark ? block.chars : NULL;
    return blocks;
}

/* ---- Choosing ---- */

static const char *find_line(const char *text, const char *start) {
    for (const char *line = text; *line; line = next_line(line))
        if (starts_with(line, start))
            return line;
    return NULL;
}

/* The first line that only Python would have. */
static const char *find_definition(const char *text) {
    for (const char *line = text; *line; line = next_line(line)) {
        bool imports_from = starts_with(line, "from ") && memmem(line, next_line(line) - line, " import ", 8);
        if (imports_from || starts_with(line, "import ") || starts_with(line, "def ") || *line == '@')
            return line;
    }
    return NULL;
}

static bool has_kernel(const char *block) {
    return find_line(block, "@triton.jit") || find_line(block, "@jit");
}

static int count_wrappers(Arena *arena, const char *block, const Words *wrappers) {
    int count = 0;
    VEC_EACH(name, wrappers)
        count += find_line(block, arena_printf(arena, "def %s(", *name)) ||
                 find_line(block, arena_printf(arena, "%s =", *name));
    return count;
}

static const char *last_whole_solution(Arena *arena, const Words *blocks, const Words *wrappers) {
    bool needs_kernel = false; /* a view has none */
    VEC_EACH(block, blocks)
        needs_kernel |= has_kernel(*block);
    const char *found = NULL;
    VEC_EACH(block, blocks)
        if (count_wrappers(arena, *block, wrappers) == wrappers->count && has_kernel(*block) >= needs_kernel)
            found = *block;
    return found;
}

/* What follows the last kernel or wrapper is an example of their use. */
static const char *joined_parts(Arena *arena, const Words *blocks, const Words *wrappers) {
    Text all = {.arena = arena};
    size_t needed = 0;
    VEC_EACH(block, blocks) {
        if (!find_definition(*block))
            continue;
        text_printf(&all, "%s%s", all.length ? "\n\n" : "", *block);
        bool launches = find_line(*block, "def ") && strstr(*block, "](");
        if (launches || has_kernel(*block) || count_wrappers(arena, *block, wrappers))
            needed = all.length;
    }
    return needed ? arena_copy(arena, all.chars, needed) : all.chars;
}

/* A program may well print the file and nothing else. Then its opening comment or docstring stays. */
static const char *bare_code(const char *reply) {
    const char *start = reply + strspn(reply, " \t\r\n");
    if (!find_line(reply, "def "))
        return NULL;
    return strchr("#\"'", *start) ? start : find_definition(start);
}

Code reply_code(Arena *arena, const char *reply, const Words *wrappers, bool is_cut_off) {
    reply = after_thinking(reply);
    Blocks blocks = find_blocks(arena, reply);
    Code code = {last_whole_solution(arena, &blocks.closed, wrappers), blocks.open != NULL};
    if (code.source || is_cut_off)
        return code;
    if (blocks.open)
        VEC_PUSH(arena, &blocks.closed, blocks.open);
    code.source = last_whole_solution(arena, &blocks.closed, wrappers);
    if (!code.source)
        code.source = joined_parts(arena, &blocks.closed, wrappers);
    if (!code.source)
        code.source = bare_code(reply);
    return code;
}

/* ---- Programs ---- */

static bool has_main(const char *block) {
    return strstr(block, "int main(") || strstr(block, "int main (");
}

static const char *last_whole_program(const Words *blocks) {
    const char *found = NULL;
    VEC_EACH(block, blocks)
        if (has_main(*block) && strstr(*block, "__global__"))
            found = *block;
    return found;
}

/* Not the blocks that say how to build it. */
static const char *joined_program(Arena *arena, const Words *blocks) {
    Text all = {.arena = arena};
    VEC_EACH(block, blocks)
        if (find_line(*block, "#include") || strstr(*block, ";\n"))
            text_printf(&all, "%s%s", all.length ? "\n" : "", *block);
    return all.chars;
}

Code reply_program(Arena *arena, const char *reply, bool is_cut_off) {
    reply = after_thinking(reply);
    Blocks blocks = find_blocks(arena, reply);
    Code code = {last_whole_program(&blocks.closed), blocks.open != NULL};
    if (code.source || is_cut_off)
        return code;
    if (blocks.open)
        VEC_PUSH(arena, &blocks.closed, blocks.open);
    code.source = last_whole_program(&blocks.closed) ?: joined_program(arena, &blocks.closed);
    if (!code.source && has_main(reply))
        code.source = strchr("#/", reply[strspn(reply, " \t\r\n")]) ? reply : find_line(reply, "#include");
    return code;
}
