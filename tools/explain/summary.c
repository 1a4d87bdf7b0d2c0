/* The facts as text for a terminal. */
#include "tools/explain/explain.h"

#include <string.h>

enum { WIDTH = 100, LABEL_WIDTH = 15 };

/* Code between backquotes is never broken, so that it can be pasted. */
static size_t word_length(const char *words) {
    size_t length = 0;
    for (bool in_code = false; words[length] && (in_code || words[length] != ' '); length++)
        in_code ^= words[length] == '`';
    return length;
}

/* Every line after the first is indented as far as `lead` is long. */
static void append_wrapped(Text *text, const char *lead, const char *words) {
    size_t indent = strlen(lead), column = indent;
    text_printf(text, "%s", lead);
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = word_length(words);
        if (column > indent && column + 1 + length > WIDTH) {
            text_printf(text, "\n%*s", (int)indent, "");
            column = indent;
        }
        text_printf(text, "%s%.*s", column > indent ? " " : "", (int)length, words);
        column += length + (column > indent);
    }
    text_printf(text, "\n");
}

/* Those would bury the rest. */
static bool is_routine(const json_object *finding) {
    return json_text_is(finding, "type", "shared") &&
           strstr(json_text(finding, "subject"), "partial results") &&
           json_integer(finding, "wavefronts") == json_integer(finding, "ideal");
}

static void append_finding(Text *text, const json_object *finding) {
    append_wrapped(text, "  ", json_text(finding, "title"));
    JSON_EACH(note, json_member(finding, "notes"))
        append_wrapped(text, "      ", json_object_get_string(note));
    if (json_text(finding, "reason"))
        append_wrapped(text, "      Why: ", json_text(finding, "reason"));
    if (json_text(finding, "remedy"))
        append_wrapped(text, "      Remedy: ", json_text(finding, "remedy"));
}

const char *explain_summary(Arena *arena, const json_object *facts) {
    Text text = {.arena = arena};
    text_printf(&text, "%s for %s, %s variant\n\n", json_text(facts, "kernel"), json_text(facts, "target"),
                json_text(facts, "variant"));
    JSON_EACH(row, json_member(facts, "overview"))
        append_wrapped(&text, arena_printf(arena, "  %-*s", LABEL_WIDTH, json_text(row, "label")),
                       arena_printf(arena, "%s (%s)", json_text(row, "value"), json_text(row, "detail")));
    text_printf(&text, "\n");
    JSON_EACH(assumption, json_member(facts, "assumptions"))
        append_wrapped(&text, "", json_object_get_string(assumption));
    const char *last_heading = "";
    JSON_EACH(finding, json_member(facts, "findings")) {
        const char *heading = arena_printf(arena, "\n%s:%d: %s\n", json_text(finding, "file"),
                                           (int)json_integer(finding, "line"), json_text(finding, "source"));
        if (is_routine(finding))
            continue;
        text_printf(&text, "%s", strcmp(heading, last_heading) == 0 ? "" : heading);
        last_heading = heading;
        append_finding(&text, finding);
    }
    return text.chars;
}
