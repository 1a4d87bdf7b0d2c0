/* Equality and order of constants, and what rests on them: `in`, and the keys of dicts and sets. */
#include "frontend/eval/evaluator.h"

#include <math.h>
#include <string.h>

enum { UNORDERED = 2, STEPS_PER_KEY = 8 };

static int compare_numbers(const Value *a, const Value *b) {
    if (value_is_integer(a) && value_is_integer(b))
        return (a->integer > b->integer) - (a->integer < b->integer);
    long double x = value_is_integer(a) ? (long double)a->integer : a->real;
    long double y = value_is_integer(b) ? (long double)b->integer : b->real;
    return isunordered(x, y) ? UNORDERED : (x > y) - (x < y);
}

static bool same_dtype(const Value *a, const Value *b) {
    const Shape *x = a->block.shape, *y = b->block.shape;
    return dtype_equal(a->dtype, b->dtype) && a->block.is_pointer == b->block.is_pointer &&
           (x && y ? shape_equal(x, y) : x == y);
}

bool constant_identical(Evaluator *ev, const Value *a, const Value *b) {
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case VALUE_BOOL:
    case VALUE_INT: return a->integer == b->integer;
    case VALUE_STRING: return eval_spend_on_text(ev, a->string) && strcmp(a->string, b->string) == 0;
    case VALUE_DTYPE: return same_dtype(a, b);
    case VALUE_OPAQUE: return a->object->handle == b->object->handle;
    case VALUE_FUNCTION: return a->function->handle == b->function->handle;
    case VALUE_BUILTIN: return a->builtin == b->builtin;
    case VALUE_MODULE: return a->module == b->module;
    default: return a == b;
    }
}

/* How many leading items are equal. */
static int common_prefix(Evaluator *ev, const Value *a, const Value *b) {
    int i = 0;
    while (i < a->count && i < b->count && eval_spend(ev, 1) && constant_equal(ev, a->items[i], b->items[i]))
        i++;
    return i;
}

/* Of two dicts or two sets of one size, whose order does not count. */
static bool same_entries(Evaluator *ev, const Value *a, const Value *b) {
    for (int i = 0; a->is_set && i < a->count; i++)
        if (!constant_contains(ev, b, a->items[i]))
            return false;
    for (int i = 0; !a->is_set && i < a->count; i += 2) {
        const Value *other = constant_look_up(ev, b, a->items[i]);
        if (!other || !constant_equal(ev, a->items[i + 1], other))
            return false;
    }
    return true;
}

bool constant_equal(Evaluator *ev, const Value *a, const Value *b) {
    if (value_is_number(a) && value_is_number(b))
        return compare_numbers(a, b) == 0;
    if (constant_identical(ev, a, b))
        return true;
    if (a->kind == VALUE_TENSOR || b->kind == VALUE_TENSOR) {
        __int128 x, y;
        if (value_known_int(a, &x) && value_known_int(b, &y))
            return x == y;
        const Value *other = a->kind == VALUE_TENSOR ? b : a;
        if (other->kind == VALUE_TENSOR || value_is_number(other))
            eval_fail(ev, "whether %s equals %s is not known at compile time", value_describe(ev, a),
                      value_describe(ev, b));
        return false;
    }
    if (a->kind == VALUE_OPAQUE || b->kind == VALUE_OPAQUE) {
        bool swaps = a->kind != VALUE_OPAQUE;
        const Value *answer = object_operator(ev, swaps ? b : a, "__eq__", swaps ? a : b);
        return answer && answer->kind == VALUE_BOOL && answer->integer;
    }
    if (a->kind != b->kind || !value_has_items(a) || a->count != b->count || a->is_set != b->is_set)
        return false;
    return a->kind == VALUE_DICT || a->is_set ? same_entries(ev, a, b) : common_prefix(ev, a, b) == a->count;
}

const Value *constant_order(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    int sign;
    if (value_is_number(a) && value_is_number(b)) {
        sign = compare_numbers(a, b);
    } else if (a->kind == VALUE_STRING && b->kind == VALUE_STRING) {
        eval_spend_on_text(ev, a->string);
        int difference = strcmp(a->string, b->string);
        sign = (difference > 0) - (difference < 0);
    } else if (a->kind == VALUE_TUPLE && b->kind == VALUE_TUPLE && !a->is_set && !b->is_set) {
        int same = common_prefix(ev, a, b);
        if (same < a->count && same < b->count)
            return constant_order(ev, op, a->items[same], b->items[same]);
        sign = (a->count > b->count) - (a->count < b->count);
    } else {
        return constant_fail_operands(ev, op, a, b);
    }
    int wanted = op == AST_OP_LESS || op == AST_OP_LESS_EQUAL ? -1 : 1;
    return value_bool(sign == wanted ||
                      (sign == 0 && (op == AST_OP_LESS_EQUAL || op == AST_OP_GREATER_EQUAL)));
}

/* Equal constants have equal digests. */
static const char *digest(Evaluator *ev, const Value *key) {
    if (value_is_number(key))
        return arena_printf(ev->arena, "%a", value_real(key) + 0.0);
    if (key->kind != VALUE_TUPLE)
        return value_repr(ev, key);
    Text text = {.arena = ev->arena};
    text_printf(&text, "(");
    for (int i = 0; i < key->count && eval_spend(ev, STEPS_PER_KEY); i++)
        text_printf(&text, "%s,", digest(ev, key->items[i]));
    return text.chars;
}

const Value *constant_without_repeats(Evaluator *ev, const Value *collection) {
    if (!collection)
        return NULL;
    int stride = collection->kind == VALUE_DICT ? 2 : 1;
    Table positions = {.arena = ev->arena}; /* among `kept`, plus one */
    Values kept = {0};
    for (int i = 0; i < collection->count && eval_spend(ev, STEPS_PER_KEY); i += stride) {
        const Value *key = collection->items[i], *last = collection->items[i + stride - 1];
        const char *text = digest(ev, key);
        intptr_t earlier = (intptr_t)table_find(&positions, text, strlen(text)) - 1;
        if (earlier >= 0 && value_is_constant(ev, key) && constant_equal(ev, kept.items[earlier], key)) {
            kept.items[earlier + stride - 1] = stride == 2 ? last : kept.items[earlier];
            continue;
        }
        table_insert(&positions, text, strlen(text), (void *)(intptr_t)(kept.count + 1));
        for (int j = 0; j < stride; j++)
            VEC_PUSH(ev->arena, &kept, collection->items[i + j]);
    }
    Value like = {collection->kind, .count = kept.count, .is_set = collection->kind == VALUE_TUPLE};
    return value_with_items(ev, &like, kept.items);
}

const Value *constant_look_up(Evaluator *ev, const Value *dict, const Value *key) {
    for (int i = dict->count - 2; i >= 0 && eval_spend(ev, 1); i -= 2)
        if (constant_equal(ev, dict->items[i], key))
            return dict->items[i + 1];
    return NULL;
}

bool constant_contains(Evaluator *ev, const Value *container, const Value *item) {
    if (container->kind == VALUE_STRING && item->kind == VALUE_STRING)
        return eval_spend_on_text(ev, container->string) && strstr(container->string, item->string);
    if (container->kind == VALUE_OPAQUE) {
        const Value *answer = object_operator(ev, container, "__contains__", item);
        if (answer)
            return constant_truth(ev, answer);
    }
    const Value *items = eval_iterate(ev, container);
    for (int i = 0; items && i < items->count && eval_spend(ev, 1); i++)
        if (constant_equal(ev, items->items[i], item))
            return true;
    return false;
}
