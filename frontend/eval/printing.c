/* Values as text: as Python prints them, and as messages speak of them. */
#include "frontend/builtins/builtin.h"
#include "frontend/numbers.h"

#include <string.h>

enum { LONGEST_DESCRIPTION = 80, STEPS_PER_FLOAT = 64 };

static void print_value(Evaluator *ev, Text *out, const Value *value, bool quoted);

const char *value_shape_text(Evaluator *ev, const Shape *shape) {
    Text out = {.arena = ev->arena};
    text_printf(&out, "[");
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&out, "%s%d", axis ? ", " : "", shape->extents[axis]);
    text_printf(&out, "]");
    return out.chars;
}

static void print_type(Evaluator *ev, Text *out, Dtype dtype, const Shape *shape) {
    text_printf(out, "%s%s", dtype_name(ev->arena, dtype),
                shape && shape->rank ? value_shape_text(ev, shape) : "");
}

static void print_items(Evaluator *ev, Text *out, const Value *value) {
    bool is_dict = value->kind == VALUE_DICT, in_braces = is_dict || value->is_set;
    const Object *type = value->tuple_type;
    text_printf(out, "%s%s", type && type->string ? type->string : "", in_braces ? "{" : "(");
    for (int i = 0; i < value->count && out->length <= LIMIT_ITEMS; i++) {
        text_printf(out, "%s", i == 0 ? "" : is_dict && i % 2 ? ": " : ", ");
        if (type)
            text_printf(out, "%s=", type->fields[i]);
        print_value(ev, out, value->items[i], true);
    }
    text_printf(out, "%s", in_braces ? "}" : value->count == 1 && !type ? ",)" : ")");
}

static void print_value(Evaluator *ev, Text *out, const Value *value, bool quoted) {
    static const char *const fixed[] = {
        [VALUE_NONE] = "None",   [VALUE_ELLIPSIS] = "...", [VALUE_UNAVAILABLE] = "nothing",
        [VALUE_SLICE] = "slice", [VALUE_RANGE] = "range",
    };
    Shape shape;
    switch (value->kind) {
    case VALUE_BOOL: text_printf(out, "%s", value->integer ? "True" : "False"); break;
    case VALUE_INT: number_print_integer(out, value->integer); break;
    case VALUE_HUGE_INT:
    case VALUE_FLOAT:
        eval_spend(ev, STEPS_PER_FLOAT);
        number_print_real(out, value->real);
        break;
    case VALUE_STRING:
        text_printf(out, !quoted ? "%s" : strchr(value->string, '\'') ? "\"%s\"" : "'%s'", value->string);
        break;
    case VALUE_DTYPE: print_type(ev, out, value->dtype, value->block.shape); break;
    case VALUE_TUPLE_TYPE:
    case VALUE_OPAQUE:
        text_printf(out, "%s", value->object->string ? value->object->string : "object");
        break;
    case VALUE_FUNCTION: text_printf(out, "%s", value->function->name); break;
    case VALUE_BUILTIN: text_printf(out, "%s", builtin_title(ev, value->builtin)); break;
    case VALUE_MODULE: text_printf(out, "%s", value->module->name); break;
    case VALUE_TENSOR:
        shape = ir_shape(value->handle);
        print_type(ev, out, value->dtype, &shape);
        break;
    case VALUE_TUPLE:
    case VALUE_DICT: print_items(ev, out, value); break;
    case VALUE_AGGREGATE:
    case VALUE_METHOD: print_value(ev, out, value->items[0], quoted); break;
    case VALUE_BLOCK_POINTER:
    case VALUE_DESCRIPTOR: print_value(ev, out, value->items[WINDOW_BLOCK_TYPE], quoted); break;
    default: text_printf(out, "%s", fixed[value->kind]);
    }
}

static char *print(Evaluator *ev, const Value *value, bool quoted) {
    Text out = {.arena = ev->arena};
    print_value(ev, &out, value, quoted);
    eval_spend(ev, (int)out.length / 2);
    return out.chars;
}

const char *value_str(Evaluator *ev, const Value *value) {
    return print(ev, value, false);
}

const char *value_repr(Evaluator *ev, const Value *value) {
    return print(ev, value, true);
}

const char *value_describe(Evaluator *ev, const Value *value) {
    static const char *const nouns[] = {
        [VALUE_INT] = "the integer ",
        [VALUE_HUGE_INT] = "an integer of about ",
        [VALUE_FLOAT] = "the float ",
        [VALUE_STRING] = "the string ",
        [VALUE_DTYPE] = "the type ",
        [VALUE_TUPLE_TYPE] = "the class ",
        [VALUE_FUNCTION] = "the function ",
        [VALUE_MODULE] = "the module ",
        [VALUE_TENSOR] = "a run-time ",
        [VALUE_TUPLE] = "the tuple ",
        [VALUE_DICT] = "the dict ",
        [VALUE_SLICE] = "a ",
        [VALUE_RANGE] = "a ",
        [VALUE_METHOD] = "the method ",
        [VALUE_AGGREGATE] = "an instance of ",
        [VALUE_BLOCK_POINTER] = "a block pointer to ",
        [VALUE_DESCRIPTOR] = "a tensor descriptor of ",
    };
    const char *noun = value->kind == VALUE_TENSOR && ir_is_block(value->handle) ? "a block "
                       : value->kind == VALUE_TUPLE && value->is_set             ? "the set "
                                                                                 : nouns[value->kind];
    const char *text = value_repr(ev, value);
    int shown = (int)strnlen(text, LONGEST_DESCRIPTION);
    while (shown > 0 && (text[shown] & 0xC0) == 0x80)
        shown--;
    return arena_printf(ev->arena, "%s%.*s%s", noun ? noun : "", shown, text, text[shown] ? "..." : "");
}
