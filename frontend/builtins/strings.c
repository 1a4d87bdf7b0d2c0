/* The methods of constant strings that serve to choose things, and to put inline assembly together. */
#include "frontend/builtins/builtin.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static Text empty_text(Evaluator *ev) {
    Text text = {.arena = ev->arena};
    text_append(&text, "", 0);
    return text;
}

/* The variant says whether it is the end. */
static const Value *has_affix(Evaluator *ev, const Call *call) {
    const char *text = call_string(call, "self");
    const Value *affixes = call_list(call, "affix");
    size_t length = strlen(text);
    for (int i = 0; i < affixes->count; i++) {
        if (affixes->items[i]->kind != VALUE_STRING)
            return call_expected(call, "affix", "a string or a tuple of strings");
        const char *affix = affixes->items[i]->string;
        size_t affix_length = strlen(affix);
        if (!eval_spend_on_text(ev, affix))
            return NULL;
        if (affix_length <= length &&
            strncmp(text + (call->builtin->variant ? length - affix_length : 0), affix, affix_length) == 0)
            return value_bool(true);
    }
    return value_bool(false);
}

/* The variant says whether to upper case. */
static const Value *change_case(Evaluator *ev, const Call *call) {
    const char *text = call_string(call, "self");
    char *changed = arena_copy(ev->arena, text, strlen(text));
    for (char *at = changed; *at; at++) {
        if (!isascii(*at))
            return call_expected(call, "self", "ASCII");
        *at = (char)(call->builtin->variant ? toupper(*at) : tolower(*at));
    }
    return value_string(ev, changed);
}

static const Value *joined(Evaluator *ev, const char *separator, const Value *parts) {
    Text text = empty_text(ev);
    for (int i = 0; parts && i < parts->count && text.length <= LIMIT_ITEMS && eval_spend(ev, 1); i++)
        text_printf(&text, "%s%s", i ? separator : "", value_str(ev, parts->items[i]));
    return value_string(ev, text.chars);
}

static const Value *parts_between(const Call *call, const char *name) {
    Evaluator *ev = call->ev;
    const char *rest = call_string(call, "self"), *separator = call_string(call, name);
    if (!*separator)
        return call_expected(call, name, "a string that is not empty");
    Values parts = {0};
    for (const char *end; (end = strstr(rest, separator)) && eval_spend(ev, 1);
         rest = end + strlen(separator))
        VEC_PUSH(ev->arena, &parts, value_string(ev, arena_copy(ev->arena, rest, end - rest)));
    VEC_PUSH(ev->arena, &parts, value_string(ev, rest));
    return value_tuple(ev, parts.count, parts.items);
}

static const Value *join(Evaluator *ev, const Call *call) {
    return joined(ev, call_string(call, "self"), eval_iterate(ev, call_value(call, "iterable")));
}

static const Value *split(Evaluator *ev, const Call *call) {
    if (call_has(call, "sep"))
        return parts_between(call, "sep");
    const char *text = call_string(call, "self");
    char *rest = arena_copy(ev->arena, text, strlen(text));
    Values words = {0};
    for (const char *word; (word = strsep(&rest, " \t\n\r\f\v")) && eval_spend(ev, 1);)
        if (*word)
            VEC_PUSH(ev->arena, &words, value_string(ev, word));
    return value_tuple(ev, words.count, words.items);
}

static const Value *replace(Evaluator *ev, const Call *call) {
    return joined(ev, call_string(call, "new"), parts_between(call, "old"));
}

/* `{}` takes the next positional argument, `{1}` a numbered one, and `{x}` a keyword. */
static const Value *field_value(const Call *call, const char *field, int *next) {
    Evaluator *ev = call->ev;
    const Value *positional = call_value(call, "args"), *value;
    char *end;
    long index = *field ? strtol(field, &end, 10) : (*next)++;
    if (!*field || (isdigit((unsigned char)*field) && !*end))
        value = index < positional->count ? positional->items[index] : NULL;
    else
        value = constant_look_up(ev, call_value(call, "kwargs"), &(Value){VALUE_STRING, .string = field});
    return value ? value
                 : call_fail(call, NULL, "has no argument for {%s}; a field is a name, a number or empty",
                             field);
}

static const Value *format(Evaluator *ev, const Call *call) {
    Text text = empty_text(ev);
    int next = 0;
    for (const char *rest = call_string(call, "self"); *rest && eval_spend(ev, 1);) {
        size_t plain = strcspn(rest, "{}");
        bool is_escaped = rest[plain] && rest[plain + 1] == rest[plain];
        text_append(&text, rest, plain + is_escaped);
        rest += plain + (is_escaped ? 2 : 0);
        if (is_escaped || !*rest)
            continue;
        const char *end = *rest == '{' ? strchr(rest, '}') : NULL;
        if (!end)
            return call_fail(call, NULL, "is given a string with an unmatched `%c`", *rest);
        char *specification = arena_copy(ev->arena, rest + 1, end - rest - 1);
        const Value *value = field_value(call, strsep(&specification, ":"), &next);
        text_printf(&text, "%s", value ? format_value(ev, value, specification ? specification : "") : "");
        rest = end + 1;
    }
    return value_string(ev, text.chars);
}

enum { STRING_METHOD = HOME_STRING | RUNS_ON_HOST };

const Builtin string_builtins[] = {
    {"startswith", STRING_METHOD, "self affix", has_affix, .variant = false},
    {"endswith", STRING_METHOD, "self affix", has_affix, .variant = true},
    {"lower", STRING_METHOD, "self", change_case, .variant = false},
    {"upper", STRING_METHOD, "self", change_case, .variant = true},
    {"join", STRING_METHOD, "self iterable", .handler = join},
    {"split", STRING_METHOD, "self sep?", .handler = split},
    {"replace", STRING_METHOD, "self old new", .handler = replace},
    {"format", STRING_METHOD, "self *args **kwargs", .handler = format},
    {0},
};
