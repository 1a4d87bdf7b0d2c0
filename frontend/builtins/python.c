/* Python's builtins on single values, and the ranges of Python and of tl. */
#include "frontend/builtins/builtin.h"
#include "frontend/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RANGE_PLAIN, RANGE_STATIC };

/* The keywords of tl.range that were given, as the loop's attributes. As in Triton, Python's range takes any
 * keywords and ignores them. */
static const Value *range_options(const Call *call) {
    Evaluator *ev = call->ev;
    Values items = {0};
    for (int i = RANGE_STEP + 1; call->builtin->homes & HOME_TL && i < call->signature->count; i++) {
        const char *name = call->signature->items[i].name;
        if (!call_has(call, name) || call_value(call, name) == value_bool(false))
            continue;
        VEC_PUSH(ev->arena, &items, value_string(ev, arena_printf(ev->arena, "tt.%s", name)));
        VEC_PUSH(ev->arena, &items, value_int(ev, call_int(call, name)));
    }
    return value_compound(ev, VALUE_DICT, items.count, items.items);
}

static const Value *make_range(Evaluator *ev, const Call *call) {
    bool is_static = call->builtin->variant == RANGE_STATIC;
    for (int i = RANGE_START; i <= RANGE_STEP; i++) {
        const char *name = call->signature->items[i].name;
        const Value *bound = call_value(call, name);
        __int128 known;
        if (i > RANGE_START && bound == value_none)
            continue;
        if (!value_known_int(bound, &known) &&
            (is_static || bound->kind != VALUE_TENSOR || !dtype_is_int(bound->dtype)))
            return call_fail(call, name, "takes %sintegers, not %s", is_static ? "compile-time " : "",
                             value_describe(ev, bound));
        if (i == RANGE_STEP && value_known_int(bound, &known) && known == 0)
            return call_fail(call, name, "cannot step by zero");
    }
    bool has_start = call_has(call, "arg2");
    const Value *items[RANGE_ITEM_COUNT] = {
        [RANGE_START] = has_start ? call_value(call, "arg1") : value_int(ev, 0),
        [RANGE_STOP] = call_value(call, has_start ? "arg2" : "arg1"),
        [RANGE_STEP] = call_has(call, "step") ? call_value(call, "step") : value_int(ev, 1),
        [RANGE_IS_STATIC] = value_bool(is_static),
        [RANGE_OPTIONS] = range_options(call),
    };
    return value_compound(ev, VALUE_RANGE, RANGE_ITEM_COUNT, items);
}

static const Value *make_slice(Evaluator *ev, const Call *call) {
    const Value *first = call_value(call, "start");
    bool has_start = call->arguments[RANGE_STOP].value;
    return value_compound(ev, VALUE_SLICE, 3,
                          (const Value *[]){has_start ? first : value_none,
                                            has_start ? call_value(call, "stop") : first,
                                            call_value(call, "step")});
}

static const Value *fail_conversion(const Call *call, const char *dtype) {
    if (call_value(call, "x")->kind != VALUE_TENSOR)
        return call_expected(call, "x", "a number");
    return call_fail(call, "x", "takes a constant; convert a run-time value with .to(tl.%s)", dtype);
}

/* The number that is the whole of a string, spaces aside. */
static const Value *parse_number(Evaluator *ev, const char *text, bool as_integer) {
    char *end;
    const Value *number =
        as_integer ? value_int(ev, strtoll(text, &end, 10)) : value_float(ev, number_read_real(text, &end));
    bool is_clamped = as_integer && (number->integer == INT64_MAX || number->integer == INT64_MIN);
    return end != text && !end[strspn(end, " \t\n")] && !is_clamped ? number : NULL;
}

static const Value *to_number(Evaluator *ev, const Call *call) {
    bool as_integer = call->builtin->variant == VALUE_INT;
    const Value *x = call_value(call, "x"), *result = NULL;
    __int128 known;
    if (value_known_int(x, &known))
        result = as_integer ? value_int(ev, known) : value_float(ev, (double)known);
    else if (value_is_number(x))
        result = as_integer ? constant_whole(ev, trunc(x->real)) : value_float(ev, x->real);
    else if (x->kind == VALUE_STRING)
        result = parse_number(ev, call_string(call, "x"), as_integer);
    else if (x->kind == VALUE_OPAQUE)
        result = object_operator(ev, x, as_integer ? "__int__" : "__float__", NULL);
    return result ? result : fail_conversion(call, as_integer ? "int32" : "float32");
}

static const Value *to_bool(Evaluator *ev, const Call *call) {
    const Value *x = call_value(call, "x");
    return x->kind == VALUE_TENSOR ? tensor_cast(ev, x, DTYPE_BOOL) : value_bool(constant_truth(ev, x));
}

static const Value *to_string(Evaluator *ev, const Call *call) {
    const Value *x = call_value(call, "object");
    return value_string(ev, call->builtin->variant ? value_repr(ev, x) : value_str(ev, x));
}

static const Value *absolute(Evaluator *ev, const Call *call) {
    const Value *x = call_value(call, "x");
    if (!value_is_number(x))
        return builtin_call(ev, "abs", 1, &x);
    return constant_unary(ev, signbit(value_real(x)) ? AST_OP_NEGATE : AST_OP_PLUS, x);
}

static const Value *rounded(Evaluator *ev, const Call *call) {
    const Value *x = call_value(call, "x");
    if (!value_is_number(x))
        return call_expected(call, "x", "a compile-time number");
    if (!call_has(call, "ndigits"))
        return x->kind == VALUE_FLOAT ? constant_whole(ev, nearbyint(x->real)) : x;
    int digits = call_int(call, "ndigits");
    if (digits < 0)
        return call_expected(call, "ndigits", "0 or more");
    if (x->kind != VALUE_FLOAT)
        return x;
    const char *text = format_value(ev, x, arena_printf(ev->arena, ".%df", digits));
    return value_float(ev, number_read_real(text, NULL));
}

static const Value *power(Evaluator *ev, const Call *call) {
    return eval_binary(ev, AST_OP_POWER, call_value(call, "base"), call_value(call, "exp"));
}

static const Value *divmod(Evaluator *ev, const Call *call) {
    const Value *a = call_value(call, "x"), *b = call_value(call, "y");
    const Value *quotient = eval_binary(ev, AST_OP_FLOOR_DIVIDE, a, b);
    return value_tuple(ev, 2, (const Value *[]){quotient, eval_binary(ev, AST_OP_MODULO, a, b)});
}

static const Value *get_attribute(Evaluator *ev, const Call *call) {
    const Value *object = call_value(call, "object"), *fallback = call->arguments[2].value;
    const char *name = call_string(call, "name");
    const Value *member = fallback ? eval_find_member(ev, object, name) : eval_member(ev, object, name);
    return member ? member : fallback;
}

static const Value *has_attribute(Evaluator *ev, const Call *call) {
    return value_bool(eval_find_member(ev, call_value(call, "object"), call_string(call, "name")));
}

/* The variant says whether only the bits that are set count. */
static const Value *count_bits(Evaluator *ev, const Call *call) {
    const Value *self = call_value(call, "self");
    if (!value_is_integer(self))
        return call_expected(call, "self", "an integer");
    int count = 0;
    for (__int128 rest = self->integer; rest; rest /= 2)
        count += !call->builtin->variant || rest % 2;
    return value_int(ev, count);
}

/* `triton.jit(f)` and the like, where a file calls one rather than decorates with it. The variant says
 * whether it is `constexpr_function`. */
static const Value *decorate(Evaluator *ev, const Call *call) {
    const Value *value = call_value(call, "fn");
    if (value->kind != VALUE_FUNCTION)
        return call->builtin->variant ? value : call_expected(call, "fn", "a function of this file");
    Function *function = arena_copy(ev->arena, value->function, sizeof *function);
    function->is_host = false;
    function->is_extension = call->builtin->variant;
    return value_new(ev, (Value){VALUE_FUNCTION, .function = function});
}

const Builtin python_builtins[] = {
    {"range", PYTHON, "arg1 arg2? step? **ignored", make_range, .variant = RANGE_PLAIN},
    {"static_range", HOME_TL | RUNS_ON_HOST, "arg1 arg2? step?", make_range, .variant = RANGE_STATIC},
    {"range", HOME_TL,
     "arg1 arg2? step? num_stages? loop_unroll_factor? disallow_acc_multi_buffer? flatten? warp_specialize? "
     "disable_licm?",
     make_range, .variant = RANGE_PLAIN},
    {"condition", HOME_TL, "arg1 disable_licm?", .handler = call_first},
    {"slice", PYTHON | HOME_TL, "start stop? step?", .handler = make_slice},
    {"int", PYTHON, "x", to_number, .variant = VALUE_INT},
    {"float", PYTHON, "x", to_number, .variant = VALUE_FLOAT},
    {"bool", PYTHON, "x", .handler = to_bool},
    {"str", PYTHON, "object", to_string, .variant = false},
    {"repr", PYTHON, "object", to_string, .variant = true},
    {"abs", PYTHON, "x", .handler = absolute},
    {"round", PYTHON, "x ndigits?", .handler = rounded},
    {"pow", PYTHON, "base exp", .handler = power},
    {"divmod", PYTHON, "x y", .handler = divmod},
    {"getattr", PYTHON, "object name default?", .handler = get_attribute},
    {"hasattr", PYTHON, "object name", .handler = has_attribute},
    {"bit_length", CONSTANT_METHOD, "self", count_bits, .variant = false},
    {"bit_count", CONSTANT_METHOD, "self", count_bits, .variant = true},
    {"jit", HOME_DECORATORS | RUNS_ON_HOST, "fn", decorate, .variant = false},
    {"constexpr_function", HOME_DECORATORS | RUNS_ON_HOST, "fn", decorate, .variant = true},
    {"extern", .homes = HOME_CORE},
    {"builtin", .homes = HOME_CORE},
    {"must_use_result", .homes = HOME_CORE},
    {"_aggregate", .homes = HOME_CORE},
    {0},
};
