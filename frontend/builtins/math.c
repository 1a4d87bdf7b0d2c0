/* Elementwise functions and casts. */
#include "frontend/builtins/builtin.h"

#include <string.h>

enum { TL_AND_MATH = HOME_TL | HOME_MATH, EVERYWHERE = TL_AND_MATH | HOME_TENSOR };
enum { PROPAGATE_NONE = 0, PROPAGATE_ALL = 0xFFFF, PHILOX_ROUNDS = 10 };

typedef struct Extreme {
    Opcode ignoring_nan, keeping_nan, on_signed, on_unsigned;
} Extreme;

static const Extreme least = {OP_MINNUMF, OP_MINIMUMF, OP_MINSI, OP_MINUI};
static const Extreme greatest = {OP_MAXNUMF, OP_MAXIMUMF, OP_MAXSI, OP_MAXUI};

static const Value *cast(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    Dtype to = call_dtype(call, "dtype");
    const char *rounding = call_choice(call, "fp_downcast_rounding", "rtne rtz");
    bool keeps_bits = call_flag(call, "bitcast");
    if (ev->failed)
        return NULL;
    if (keeps_bits)
        return tensor_bitcast(ev, x, to);
    if (!*rounding || dtype_equal(x->dtype, to))
        return tensor_cast(ev, x, to);
    if (!dtype_is_float(x->dtype) || !dtype_is_float(to) || dtype_bits(to) >= dtype_bits(x->dtype))
        return call_fail(call, "fp_downcast_rounding",
                         "takes a rounding only when it narrows a float, not from %s to %s",
                         dtype_name(ev->arena, x->dtype), dtype_name(ev->arena, to));
    if (strcmp(rounding, "rtne") == 0)
        return tensor_cast(ev, x, to);
    Shape shape = tensor_shape(x);
    MlirOperation op = ir_emit_op(eval_builder(ev), OP_FP_TO_FP, tensor_type(ev, to, &shape), 1, &x->handle);
    ir_set_string_attr(op, "rounding", rounding);
    return tensor_wrap(ev, ir_result(op, 0), to);
}

/* Triton checks the type for tl.exp(x), but not for x.exp(). */
static const Value *real_function(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "x");
    if (!x)
        return NULL;
    bool is_narrow = dtype_bits(x->dtype) < 32;
    if (!dtype_is_float(x->dtype) || (is_narrow && !call->is_method))
        return call_fail(call, "x", "takes fp32 or fp64, not %s; cast it with .to(tl.float32)",
                         value_describe(ev, call_value(call, "x")));
    const Value *wide = is_narrow ? tensor_cast(ev, x, DTYPE_OF(SCALAR_F32)) : x;
    return tensor_cast(ev, tensor_map(ev, call->builtin->variant, 1, &wide), x->dtype);
}

static const Value *absolute(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "x");
    if (!x || x->dtype.pointer_depth)
        return call_expected(call, "x", "a number");
    if (dtype_is_fp8(x->dtype)) {
        const Value *bits = tensor_bitcast(ev, x, DTYPE_OF(SCALAR_I8));
        return tensor_bitcast(ev, tensor_binary(ev, AST_OP_BIT_AND, bits, value_int(ev, INT8_MAX)), x->dtype);
    }
    return x->dtype.is_unsigned ? x : tensor_map(ev, dtype_is_float(x->dtype) ? OP_ABSF : OP_ABSI, 1, &x);
}

/* Promotes the first `count` arguments together, in place. Constants are not weak here. */
static bool promote_arguments(const Call *call, int count, bool widens_bf16, const Value **out_operands) {
    Evaluator *ev = call->ev;
    for (int i = 0; i < count; i++) {
        out_operands[i] = call_tensor(call, call->signature->items[i].name);
        if (out_operands[i] && widens_bf16 && dtype_is(out_operands[i]->dtype, SCALAR_BF16))
            out_operands[i] = tensor_cast(ev, out_operands[i], DTYPE_OF(SCALAR_F32));
    }
    for (int i = 0; i + 1 < count; i++)
        tensor_promote(ev, call->builtin->name, false, out_operands + i);
    if (count == 3 && !ev->failed)
        tensor_promote(ev, call->builtin->name, false, out_operands);
    return !ev->failed;
}

/* The types that an op of the table below takes. */
static const char *refusal(Opcode opcode, Dtype dtype) {
    if (opcode == OP_MULHIUI)
        return dtype_is_int(dtype) && dtype_bits(dtype) >= 32 ? NULL : "32-bit or 64-bit integers";
    if (opcode == OP_PRECISE_DIVF)
        return dtype_is(dtype, SCALAR_F32) ? NULL : "fp32";
    return dtype_is_float(dtype) ? NULL : "floats";
}

static const Value *promoted_op(Evaluator *ev, const Call *call) {
    Opcode opcode = call->builtin->variant;
    int count = ir_op_info(opcode)->most_operands;
    const Value *operands[3] = {0};
    if (!promote_arguments(call, count, false, operands))
        return NULL;
    const char *wanted = refusal(opcode, operands[0]->dtype);
    if (wanted)
        return call_fail(call, NULL, "takes %s, not %s", wanted, dtype_name(ev->arena, operands[0]->dtype));
    return tensor_map(ev, opcode, count, operands);
}

static const Value *pick(Evaluator *ev, const Call *call, const Extreme *extreme, const Value *a,
                         const Value *b) {
    if (!a || !b)
        return NULL;
    Opcode on_floats = call_flag(call, "propagate_nan") ? extreme->keeping_nan : extreme->ignoring_nan;
    Opcode on_integers = a->dtype.is_unsigned ? extreme->on_unsigned : extreme->on_signed;
    return tensor_map(ev, dtype_is_float(a->dtype) ? on_floats : on_integers, 2, (const Value *[]){a, b});
}

static const Value *minimum_or_maximum(Evaluator *ev, const Call *call) {
    const Value *pair[2];
    return promote_arguments(call, 2, true, pair) ? pick(ev, call, call->builtin->data, pair[0], pair[1])
                                                  : NULL;
}

static const Value *clamp(Evaluator *ev, const Call *call) {
    const Value *operands[3];
    if (!promote_arguments(call, 3, true, operands))
        return NULL;
    return pick(ev, call, &least, pick(ev, call, &greatest, operands[0], operands[1]), operands[2]);
}

static const Value *named_operator(Evaluator *ev, const Call *call) {
    return tensor_binary(ev, call->builtin->variant, call_value(call, "x"), call_value(call, "y"));
}

static const Value *reflected_operator(Evaluator *ev, const Call *call) {
    return tensor_binary(ev, call->builtin->variant, call_value(call, "y"), call_value(call, "x"));
}

static const Value *unary_operator(Evaluator *ev, const Call *call) {
    return eval_unary(ev, call->builtin->variant, call_value(call, "x"));
}

static const Value *logical_method(Evaluator *ev, const Call *call) {
    return tensor_binary(ev, call->builtin->variant, call_value(call, "self"), call_value(call, "other"));
}

/* The two are alike, and made of scalars and constants. */
static const Value *choose_each(Evaluator *ev, const Value *condition, const Value *a, const Value *b) {
    if (!value_has_items(a))
        return a->kind == VALUE_TENSOR ? tensor_where(ev, condition, a, b) : a;
    const Value **items = ARENA_NEW(ev->arena, const Value *, a->count);
    for (int i = 0; i < a->count; i++)
        items[i] = choose_each(ev, condition, a->items[i], b->items[i]);
    return value_with_items(ev, a, items);
}

static const Value *where(Evaluator *ev, const Call *call) {
    const Value *condition = call_tensor(call, "condition"), *x = call_value(call, "x"),
                *y = call_value(call, "y");
    if (x->kind == VALUE_BLOCK_POINTER && value_same_type(ev, x, y))
        return choose_each(ev, tensor_scalar(ev, condition, "a choice between block pointers"), x, y);
    return tensor_where(ev, condition, x, y);
}

static const Value *enumerator(Evaluator *ev, const Call *call) {
    return value_int(ev, call->builtin->variant);
}

/* An operator by the name of its method. */
#define OPERATOR(name, op) {"__" name "__", HOME_TENSOR, "x y", named_operator, .variant = AST_OP_##op}
#define BOTH_WAYS(name, op)                                                                                  \
    OPERATOR(name, op), {                                                                                    \
        "__r" name "__", HOME_TENSOR, "x y", reflected_operator, .variant = AST_OP_##op                      \
    }

const Builtin math_builtins[] = {
    {"cast", TL_AND_METHOD, "input dtype fp_downcast_rounding? bitcast?", .handler = cast},
    {"to", HOME_TENSOR, "input dtype fp_downcast_rounding? bitcast?", .handler = cast},
    {"where", HOME_TL, "condition x y", .handler = where},
    {"add", HOME_TL, "x y sanitize_overflow?", named_operator, .variant = AST_OP_ADD},
    {"sub", HOME_TL, "x y sanitize_overflow?", named_operator, .variant = AST_OP_SUBTRACT},
    {"mul", HOME_TL, "x y sanitize_overflow?", named_operator, .variant = AST_OP_MULTIPLY},
    {"logical_and", HOME_TENSOR, "self other", logical_method, .variant = AST_OP_AND},
    {"logical_or", HOME_TENSOR, "self other", logical_method, .variant = AST_OP_OR},
    BOTH_WAYS("add", ADD),
    BOTH_WAYS("sub", SUBTRACT),
    BOTH_WAYS("mul", MULTIPLY),
    BOTH_WAYS("truediv", DIVIDE),
    BOTH_WAYS("floordiv", FLOOR_DIVIDE),
    BOTH_WAYS("mod", MODULO),
    BOTH_WAYS("and", BIT_AND),
    BOTH_WAYS("or", BIT_OR),
    BOTH_WAYS("xor", BIT_XOR),
    BOTH_WAYS("lshift", SHIFT_LEFT),
    BOTH_WAYS("rshift", SHIFT_RIGHT),
    OPERATOR("eq", EQUAL),
    OPERATOR("ne", NOT_EQUAL),
    OPERATOR("lt", LESS),
    OPERATOR("le", LESS_EQUAL),
    OPERATOR("gt", GREATER),
    OPERATOR("ge", GREATER_EQUAL),
    {"__neg__", HOME_TENSOR, "x", unary_operator, .variant = AST_OP_NEGATE},
    {"__invert__", HOME_TENSOR, "x", unary_operator, .variant = AST_OP_INVERT},
    {"__not__", HOME_TENSOR, "x", unary_operator, .variant = AST_OP_NOT},
    {"minimum", HOME_TL, "x y propagate_nan?", minimum_or_maximum, .data = &least},
    {"maximum", HOME_TL, "x y propagate_nan?", minimum_or_maximum, .data = &greatest},
    {"clamp", HOME_TL, "x min max propagate_nan?", .handler = clamp},
    {"NONE", HOME_PROPAGATE_NAN | IS_PROPERTY, "", enumerator, .variant = PROPAGATE_NONE},
    {"ALL", HOME_PROPAGATE_NAN | IS_PROPERTY, "", enumerator, .variant = PROPAGATE_ALL},
    {"TRITON_MAX_TENSOR_NUMEL", HOME_TL | IS_PROPERTY, "", enumerator, .variant = IR_MAX_ELEMENTS},
    {"N_ROUNDS_DEFAULT", HOME_CORE | IS_PROPERTY, "", enumerator, .variant = PHILOX_ROUNDS},
    {"CONSTEXPR_0", HOME_CORE | IS_PROPERTY, "", enumerator, .variant = 0},
    {"abs", EVERYWHERE, "x", .handler = absolute},
    {"exp", EVERYWHERE, "x", real_function, .variant = OP_EXP},
    {"exp2", EVERYWHERE, "x", real_function, .variant = OP_EXP2},
    {"log", EVERYWHERE, "x", real_function, .variant = OP_LOG},
    {"log2", EVERYWHERE, "x", real_function, .variant = OP_LOG2},
    {"sin", EVERYWHERE, "x", real_function, .variant = OP_SIN},
    {"cos", EVERYWHERE, "x", real_function, .variant = OP_COS},
    {"sqrt", EVERYWHERE, "x", real_function, .variant = OP_SQRT},
    {"rsqrt", EVERYWHERE, "x", real_function, .variant = OP_RSQRT},
    {"erf", EVERYWHERE, "x", real_function, .variant = OP_ERF},
    {"floor", EVERYWHERE, "x", real_function, .variant = OP_FLOOR},
    {"ceil", EVERYWHERE, "x", real_function, .variant = OP_CEIL},
    {"sqrt_rn", EVERYWHERE, "x", real_function, .variant = OP_PRECISE_SQRT},
    {"div_rn", TL_AND_MATH, "x y", promoted_op, .variant = OP_PRECISE_DIVF},
    {"fdiv", TL_AND_MATH, "x y ieee_rounding?", promoted_op, .variant = OP_DIVF},
    {"fma", TL_AND_MATH, "x y z", promoted_op, .variant = OP_FMA},
    {"umulhi", TL_AND_MATH, "x y", promoted_op, .variant = OP_MULHIUI},
    {0},
};
