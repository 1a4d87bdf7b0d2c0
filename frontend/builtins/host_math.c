/* Mathematics on constants: Python's `math` module, and Triton's helpers for sizes. */
#include "frontend/builtins/builtin.h"
#include "frontend/numbers.h"

#include <math.h>

enum { MATH = HOME_PYTHON_MATH | RUNS_ON_HOST, GIVES_INTEGER = 1 };

typedef struct RealFunction {
    double (*unary)(double);
    double (*binary)(double, double);
} RealFunction;

static double call_real(const Call *call, const char *name) {
    const Value *value = call_value(call, name);
    __int128 known;
    if (value_known_int(value, &known))
        return (double)known;
    if (value->kind == VALUE_TENSOR)
        call_fail(call, name, "takes constants; for %s, use tl.math or libdevice",
                  value_describe(call->ev, value));
    else if (!value_is_number(value))
        call_expected(call, name, "a number");
    return call->ev->failed ? 0 : value->real;
}

static __int128 call_integer(const Call *call, const char *name) {
    __int128 known = 0;
    if (!value_known_int(call_value(call, name), &known) || known < INT64_MIN || known > UINT64_MAX)
        call_expected(call, name, "a compile-time integer within 64 bits");
    return call->ev->failed ? 0 : known;
}

/* Python raises where C gives NaN or infinity for finite arguments. */
static const Value *checked(const Call *call, double result, double x, double y) {
    if (isfinite(x) && isfinite(y) && !isfinite(result))
        return call_fail(call, NULL, "has no finite result for %g", x);
    return value_float(call->ev, result);
}

static const Value *real_function(Evaluator *ev, const Call *call) {
    const RealFunction *function = call->builtin->data;
    if (call->builtin->variant == GIVES_INTEGER && value_is_integer(call_value(call, "x")))
        return value_int(ev, call_value(call, "x")->integer);
    double x = call_real(call, "x"), y = function->binary ? call_real(call, "y") : 0;
    double result = function->binary ? function->binary(x, y) : function->unary(x);
    return call->builtin->variant == GIVES_INTEGER ? constant_whole(ev, result) : checked(call, result, x, y);
}

static const Value *logarithm(Evaluator *ev, const Call *call) {
    (void)ev;
    double x = call_real(call, "x");
    return checked(call, call_has(call, "base") ? log(x) / log(call_real(call, "base")) : log(x), x, 0);
}

/* The variant is a class of fpclassify; any other stands for the finite ones. */
static const Value *classify(Evaluator *ev, const Call *call) {
    (void)ev;
    double x = call_real(call, "x");
    return value_bool(call->builtin->variant == (isfinite(x) ? FP_NORMAL : fpclassify(x)));
}

static const Value *real_constant(Evaluator *ev, const Call *call) {
    return value_float(ev, *(const double *)call->builtin->data);
}

static int bit_length(__int128 integer) {
    int length = 0;
    for (; integer; integer /= 2)
        length++;
    return length;
}

/* The variant asks for the least common multiple. */
static const Value *common_divisor(Evaluator *ev, const Call *call) {
    __int128 x = (__int128)number_magnitude(call_integer(call, "x")), divisor = x;
    __int128 y = (__int128)number_magnitude(call_integer(call, "y"));
    for (__int128 rest = y; rest;) {
        __int128 next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    if (!call->builtin->variant || divisor == 0)
        return value_int(ev, divisor);
    return constant_binary(ev, AST_OP_MULTIPLY, value_int(ev, x / divisor), value_int(ev, y));
}

static const Value *integer_root(Evaluator *ev, const Call *call) {
    __int128 n = call_integer(call, "n");
    return n < 0 ? call_expected(call, "n", "0 or more") : value_int(ev, (__int128)sqrtl((long double)n));
}

static const Value *ceiling_division(Evaluator *ev, const Call *call) {
    const Value *divisor = call_value(call, "y");
    const Value *sum = eval_binary(ev, AST_OP_ADD, call_value(call, "x"), divisor);
    return eval_binary(ev, AST_OP_FLOOR_DIVIDE, eval_binary(ev, AST_OP_SUBTRACT, sum, value_int(ev, 1)),
                       divisor);
}

static const Value *next_power_of_2(Evaluator *ev, const Call *call) {
    __int128 n = call_integer(call, "n");
    return value_int(ev, n > 0 ? (__int128)1 << bit_length(n - 1) : 0);
}

static const Value *floor_log2(Evaluator *ev, const Call *call) {
    __int128 i = call_integer(call, "i");
    return value_int(ev, i > 1 ? bit_length(i) - 1 : 0);
}

static const Value *is_power_of_two(Evaluator *ev, const Call *call) {
    (void)ev;
    __int128 i = call_integer(call, "i");
    return value_bool(i > 0 && (i & (i - 1)) == 0);
}

// clang-format off
#define UNARY(name, function) {name, MATH, "x", real_function, 0, &(const RealFunction){.unary = (function)}}
#define BINARY(name) {#name, MATH, "x y", real_function, 0, &(const RealFunction){.binary = (name)}}
#define WHOLE(name) {#name, MATH, "x", real_function, GIVES_INTEGER, &(const RealFunction){.unary = (name)}}
#define SAME(name) UNARY(#name, name)
#define CONSTANT(name, value) {name, MATH | IS_PROPERTY, "", real_constant, 0, &(const double){value}}

const Builtin host_math_builtins[] = {
    SAME(sqrt), SAME(cbrt), SAME(exp), SAME(exp2), SAME(expm1), SAME(log2), SAME(log10), SAME(log1p),
    SAME(sin), SAME(cos), SAME(tan), SAME(asin), SAME(acos), SAME(atan),
    SAME(sinh), SAME(cosh), SAME(tanh), SAME(asinh), SAME(acosh), SAME(atanh),
    SAME(erf), SAME(erfc), SAME(fabs), UNARY("gamma", tgamma),
    BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(fmod), BINARY(copysign),
    WHOLE(floor), WHOLE(ceil), WHOLE(trunc),
    CONSTANT("pi", M_PI), CONSTANT("tau", 2 * M_PI), CONSTANT("e", M_E),
    CONSTANT("inf", INFINITY), CONSTANT("nan", NAN),
    {"log", MATH, "x base?", .handler = logarithm},
    {"isnan", MATH, "x", classify, .variant = FP_NAN},
    {"isinf", MATH, "x", classify, .variant = FP_INFINITE},
    {"isfinite", MATH, "x", classify, .variant = FP_NORMAL},
    {"gcd", MATH, "x y", common_divisor, .variant = false},
    {"lcm", MATH, "x y", common_divisor, .variant = true},
    {"isqrt", MATH, "n", .handler = integer_root},
    {"cdiv", HOME_TRITON | RUNS_ON_HOST, "x y", .handler = ceiling_division},
    {"next_power_of_2", HOME_TRITON | RUNS_ON_HOST, "n", .handler = next_power_of_2},
    {"_log2", HOME_CORE | RUNS_ON_HOST, "i", .handler = floor_log2},
    {"_is_power_of_two", HOME_CORE | RUNS_ON_HOST, "i", .handler = is_power_of_two},
    {0},
};
// clang-format on
