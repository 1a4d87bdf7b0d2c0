/* Operators on constants, with Python's meaning: which rule applies, and those of tuples and strings. */
#include "frontend/eval/tensor.h"

#include <string.h>

static const char *const operator_methods[AST_OPERATOR_COUNT] = {
    [AST_OP_ADD] = "__add__",
    [AST_OP_SUBTRACT] = "__sub__",
    [AST_OP_MULTIPLY] = "__mul__",
    [AST_OP_DIVIDE] = "__truediv__",
    [AST_OP_FLOOR_DIVIDE] = "__floordiv__",
    [AST_OP_MODULO] = "__mod__",
    [AST_OP_POWER] = "__pow__",
    [AST_OP_SHIFT_LEFT] = "__lshift__",
    [AST_OP_SHIFT_RIGHT] = "__rshift__",
    [AST_OP_BIT_AND] = "__and__",
    [AST_OP_BIT_OR] = "__or__",
    [AST_OP_BIT_XOR] = "__xor__",
    [AST_OP_LESS] = "__lt__",
    [AST_OP_LESS_EQUAL] = "__le__",
    [AST_OP_GREATER] = "__gt__",
    [AST_OP_GREATER_EQUAL] = "__ge__",
};

const Value *constant_fail_operands(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    return eval_fail(ev, "`%s` cannot combine %s and %s", ast_operator_spelling(op), value_describe(ev, a),
                     value_describe(ev, b));
}

static const Value *concatenate(Evaluator *ev, const Value *a, const Value *b) {
    if (a->kind == VALUE_STRING)
        return value_string(ev, arena_printf(ev->arena, "%s%s", a->string, b->string));
    const Value **items = ARENA_NEW(ev->arena, const Value *, a->count + b->count);
    for (int i = 0; i < a->count + b->count; i++)
        items[i] = i < a->count ? a->items[i] : b->items[i - a->count];
    return value_tuple(ev, a->count + b->count, items);
}

static const Value *repeat(Evaluator *ev, const Value *sequence, __int128 times) {
    bool is_string = sequence->kind == VALUE_STRING;
    int length = is_string ? (int)strlen(sequence->string) : sequence->count;
    if (length > 0 && times > LIMIT_ITEMS / length)
        return eval_fail(ev, "this repetition passes the limit of %d items", LIMIT_ITEMS);
    int total = times > 0 && length > 0 ? length * (int)times : 0;
    if (is_string) {
        char *chars = arena_alloc(ev->arena, total + 1);
        for (int i = 0; i < total; i++)
            chars[i] = sequence->string[i % length];
        return value_string(ev, chars);
    }
    const Value **items = ARENA_NEW(ev->arena, const Value *, total);
    for (int i = 0; i < total; i++)
        items[i] = sequence->items[i % length];
    return value_tuple(ev, total, items);
}

static bool is_sequence(const Value *value) {
    return value->kind == VALUE_TUPLE || value->kind == VALUE_STRING;
}

static const Value *combine(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    if (a->kind == VALUE_STRING && op == AST_OP_MODULO)
        return format_percent(ev, a->string, b);
    if (value_is_object(a) && operator_methods[op]) {
        const Value *answer = object_operator(ev, a, operator_methods[op], b);
        return answer ? answer : constant_fail_operands(ev, op, a, b);
    }
    if (op >= AST_OP_LESS && op <= AST_OP_GREATER_EQUAL)
        return constant_order(ev, op, a, b);
    if (value_is_number(a) && value_is_number(b))
        return constant_arithmetic(ev, op, a, b);
    if (op == AST_OP_ADD && is_sequence(a) && a->kind == b->kind)
        return concatenate(ev, a, b);
    __int128 times;
    if (op == AST_OP_MULTIPLY && is_sequence(a) && value_known_int(b, &times))
        return repeat(ev, a, times);
    if (op == AST_OP_MULTIPLY && is_sequence(b) && value_known_int(a, &times))
        return repeat(ev, b, times);
    return constant_fail_operands(ev, op, a, b);
}

const Value *constant_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    if (!a || !b)
        return NULL;
    if (a->kind == VALUE_AGGREGATE && (op == AST_OP_EQUAL || op == AST_OP_NOT_EQUAL)) {
        const Value *answer = object_operator(ev, a, op == AST_OP_EQUAL ? "__eq__" : "__ne__", b);
        if (!answer && op == AST_OP_NOT_EQUAL)
            answer = eval_unary(ev, AST_OP_NOT, object_operator(ev, a, "__eq__", b));
        if (answer)
            return answer;
    }
    bool truth;
    switch (op) {
    case AST_OP_EQUAL:
    case AST_OP_NOT_EQUAL: truth = constant_equal(ev, a, b) == (op == AST_OP_EQUAL); break;
    case AST_OP_IS:
    case AST_OP_IS_NOT: truth = constant_identical(ev, a, b) == (op == AST_OP_IS); break;
    case AST_OP_IN:
    case AST_OP_NOT_IN: truth = constant_contains(ev, b, a) == (op == AST_OP_IN); break;
    default: return combine(ev, op, a, b);
    }
    return ev->failed ? NULL : value_bool(truth);
}

static bool range_has_items(Evaluator *ev, const Value *range) {
    const Value *const *bounds = range->items;
    bool rises =
        constant_order(ev, AST_OP_GREATER, bounds[RANGE_STEP], value_bool(false)) == value_bool(true);
    return constant_order(ev, rises ? AST_OP_LESS : AST_OP_GREATER, bounds[RANGE_START],
                          bounds[RANGE_STOP]) == value_bool(true);
}

bool constant_truth(Evaluator *ev, const Value *value) {
    __int128 integer;
    if (value_known_int(value, &integer))
        return integer != 0;
    const Value *answer;
    switch (value->kind) {
    case VALUE_NONE: return false;
    case VALUE_FLOAT: return value->real != 0;
    case VALUE_STRING: return value->string[0] != 0;
    case VALUE_TUPLE:
    case VALUE_DICT: return value->count > 0;
    case VALUE_RANGE: return range_has_items(ev, value);
    case VALUE_TENSOR:
        eval_fail(ev, "this needs a compile-time truth value, not %s", value_describe(ev, value));
        return false;
    case VALUE_AGGREGATE:
    case VALUE_OPAQUE:
        answer = object_operator(ev, value, "__bool__", NULL);
        answer = answer ? answer : object_operator(ev, value, "__len__", NULL);
        return !answer || value_is_object(answer) || constant_truth(ev, answer);
    default: return true;
    }
}
