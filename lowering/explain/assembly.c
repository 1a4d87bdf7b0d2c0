/* Reads the `.file` and `.loc` directives of assembly, which PTX and AMD's assembly spell alike. */
#include "lowering/explain/explain.h"

#include <stdlib.h>
#include <string.h>

enum { TAB_WIDTH = 4, OCTAL_DIGITS = 3 };

/* What follows `prefix` and any blanks before it, or NULL. */
static const char *after(const char *line, const char *prefix) {
    line += strspn(line, " \t");
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static char read_escape(const char **cursor) {
    static const char letters[] = "bfnrt", codes[] = "\b\f\n\r\t";
    const char *letter = strchr(letters, *++*cursor);
    if (strspn(*cursor, "01234567") < OCTAL_DIGITS)
        return *(letter ? codes + (letter - letters) : *cursor);
    int code = 0;
    for (int i = 0; i < OCTAL_DIGITS; i++)
        code = code * 8 + (*cursor)[i] - '0';
    *cursor += OCTAL_DIGITS - 1;
    return (char)code;
}

/* A path may be given as a folder and a name. */
static const char *read_path(Arena *arena, const char *cursor) {
    Text path = {.arena = arena};
    for (; (cursor = strchr(cursor, '"')); cursor++) {
        if (path.length && path.chars[path.length - 1] != '/')
            text_append(&path, "/", 1);
        while (*++cursor != '"')
            text_append(&path, *cursor == '\\' ? &(char){read_escape(&cursor)} : cursor, 1);
    }
    return path.chars;
}

static const char *without_tabs(Arena *arena, const char *line) {
    Text text = {.arena = arena};
    text_append(&text, "", 0);
    for (; *line; line++) {
        if (*line == '\t')
            text_append(&text, "    ",
                        text.length && text.chars[text.length - 1] != ' ' ? 1
                        : text.length < TAB_WIDTH                         ? TAB_WIDTH
                                                                          : 0);
        else
            text_append(&text, line, 1);
    }
    return text.chars;
}

static bool is_for_debuggers(const char *line) {
    static const char *const prefixes[] = {".file",
                                           ".cfi_",
                                           "$L__tmp",
                                           "$L__func_",
                                           ".Ltmp",
                                           ".Lfunc_begin",
                                           "// begin inline asm",
                                           "// end inline asm",
                                           ";;#ASM"};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (after(line, prefixes[i]))
            return true;
    return false;
}

Listing explain_assembly(Arena *arena, const char *assembly) {
    VEC(const char *) lines = {0};
    Table paths = {.arena = arena};
    char *rest = arena_copy(arena, assembly, strlen(assembly)), *end;
    for (const char *line, *operands; (line = strsep(&rest, "\n"));) {
        /* The directive `.target` asks for debugging after a comma. */
        VEC_PUSH(arena, &lines, after(line, ".target ") ? arena_copy(arena, line, strcspn(line, ",")) : line);
        if ((operands = after(line, ".file\t")))
            table_insert(&paths, &(long){strtol(operands, NULL, 10)}, sizeof(long),
                         read_path(arena, operands));
    }
    Listing listing = {0};
    ListingLine place = {0};
    bool in_debug_section = false;
    VEC_EACH(line, &lines) {
        const char *operands = after(*line, ".loc\t");
        if (after(*line, ".section") || after(*line, ".amdgpu_metadata") || strcmp(*line, "}") == 0) {
            in_debug_section = strstr(*line, ".debug_") || (in_debug_section && **line == '}');
            place = (ListingLine){0};
        }
        if (operands) {
            place.path = table_find(&paths, &(long){strtol(operands, &end, 10)}, sizeof(long));
            place.position.line = (int)strtol(end, &end, 10);
            place.position.column = (int)strtol(end, &end, 10);
        } else if (!in_debug_section && !is_for_debuggers(*line) && (**line || !place.path)) {
            VEC_PUSH(
                arena, &listing,
                {without_tabs(arena, *line), place.position.line ? place.path : NULL, place.position, false});
        }
    }
    return listing;
}
