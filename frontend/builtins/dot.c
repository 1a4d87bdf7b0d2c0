/* Matrix products. Those that take several tt.dot ops are in the library's products.tk. */
#include "frontend/builtins/builtin.h"

#include <string.h>
#include <strings.h>

static bool targets_amd(const Evaluator *ev) {
    return ev->frontend->options->backend && strcmp(ev->frontend->options->backend, "hip") == 0;
}

/* No matrix unit takes fp8e4b15, and only AMD's take its own fp8 types. All are exact in fp16. */
static bool needs_fp16(const Evaluator *ev, Dtype dtype) {
    bool is_amds = dtype_is(dtype, SCALAR_E4M3_B8) || dtype_is(dtype, SCALAR_E5M2_B16);
    return dtype_is(dtype, SCALAR_E4M3_B15) || (is_amds && !targets_amd(ev));
}

static bool check_dtypes(const Call *call, Dtype a, Dtype b) {
    Arena *arena = call->ev->arena;
    if (!dtype_equal(a, b) && !(dtype_is_fp8(a) && dtype_is_fp8(b)))
        return call_fail(call, "other", "needs operands of one dtype, not %s and %s; cast one with .to()",
                         dtype_name(arena, a), dtype_name(arena, b));
    if (!dtype_is_float(a) && !dtype_equal(a, DTYPE_OF(SCALAR_I8)))
        return call_fail(call, "input", "takes floats or int8, not %s", dtype_name(arena, a));
    return true;
}

static bool product_shape(const Call *call, const Shape *a, const Shape *b, Shape *out_shape) {
    const char *left = value_shape_text(call->ev, a), *right = value_shape_text(call->ev, b);
    int rank = a->rank;
    if (rank < 2 || b->rank != rank)
        return call_fail(call, NULL, "needs two blocks of equal rank, 2 or more, not %s and %s", left, right);
    if (memcmp(a->extents, b->extents, (rank - 2) * sizeof(int)) != 0)
        return call_fail(call, NULL, "needs equal batch extents, not %s and %s", left, right);
    if (a->extents[rank - 1] != b->extents[rank - 2])
        return call_fail(call, "other",
                         "cannot multiply %s by %s: the left has %d columns, but the right has %d rows%s",
                         left, right, a->extents[rank - 1], b->extents[rank - 2],
                         a->extents[rank - 1] == b->extents[rank - 1] ? "; is tl.trans missing?" : "");
    *out_shape = *a;
    out_shape->extents[rank - 1] = b->extents[rank - 1];
    return tensor_check_shape(call->ev, out_shape);
}

static Dtype product_dtype(const Call *call, Dtype operand) {
    Dtype asked = call_has(call, "out_dtype") ? call_dtype(call, "out_dtype") : DTYPE_OF(SCALAR_F32);
    if (dtype_is_int(operand))
        return DTYPE_OF(SCALAR_I32);
    bool is_fixed = dtype_bits(operand) >= 32 || operand.scalar == SCALAR_BF16;
    if (dtype_is(asked, SCALAR_BF16) ||
        (!is_fixed && !dtype_is(asked, SCALAR_F16) && !dtype_is(asked, SCALAR_F32)))
        call_expected(call, "out_dtype", "tl.float32 or tl.float16 (cast the result for another)");
    return is_fixed ? DTYPE_OF(operand.scalar == SCALAR_F64 ? SCALAR_F64 : SCALAR_F32) : asked;
}

static const char *read_precision(const Call *call) {
    static const char *const precisions[] = {"ieee", "tf32", "tf32x3", "bf16x3", "bf16x6"};
    const char *name = call_string(call, "input_precision"),
               *fallback = call->ev->frontend->options->dot_precision;
    if (*name && call_has(call, "allow_tf32"))
        call_fail(call, "allow_tf32", "takes `input_precision` or `allow_tf32`, but not both");
    if (call_has(call, "allow_tf32") && !call_flag(call, "allow_tf32"))
        return "ieee";
    name = *name ? name : fallback ? fallback : "tf32";
    for (int i = 0; i < COUNT_OF(precisions); i++)
        if (strcasecmp(name, precisions[i]) == 0)
            return precisions[i];
    call_fail(call, "input_precision",
              "has no precision '%s'; there are ieee, tf32, tf32x3, bf16x3 and bf16x6", name);
    return "ieee";
}

static const Value *read_accumulator(const Call *call, Dtype dtype, const Shape *shape) {
    Evaluator *ev = call->ev;
    if (!call_has(call, "acc"))
        return tensor_broadcast_to(ev, tensor_constant(ev, value_bool(false), dtype), shape);
    const Value *given = call_block(call, "acc");
    if (given && !mlirTypeEqual(ir_type(given->handle), tensor_type(ev, dtype, shape)))
        return call_expected(call, "acc",
                             arena_printf(ev->arena, "a block %s, like the product",
                                          value_str(ev, value_block_type(ev, dtype, shape))));
    return given;
}

/* Hopper sums fp8 products in fewer bits than fp32 has. A limit on how many is met by adding the accumulator
 * apart, or, if it is below one product's depth, by multiplying in fp16. */
typedef enum Summation { SUM_IN_PLACE, SUM_APART, SUM_IN_FP16 } Summation;

static Summation read_summation(const Call *call, Dtype operand, Dtype sum, int depth) {
    if (!call_has(call, "max_num_imprecise_acc") || !dtype_is_fp8(operand) || !dtype_is(sum, SCALAR_F32) ||
        targets_amd(call->ev))
        return SUM_IN_PLACE;
    return call_int(call, "max_num_imprecise_acc") < depth ? SUM_IN_FP16 : SUM_APART;
}

static MlirValue with_one_batch_axis(Evaluator *ev, const Value *x) {
    Shape shape = tensor_shape(x);
    while (shape.rank > 3) {
        shape.extents[1] *= shape.extents[0];
        shape = shape_without_axis(&shape, 0);
    }
    return tensor_reshape(ev, x, &shape)->handle;
}

static const Value *dot(Evaluator *ev, const Call *call) {
    const Value *a = call_block(call, "input"), *b = call_block(call, "other");
    if (ev->failed)
        return NULL;
    Shape a_shape = tensor_shape(a), b_shape = tensor_shape(b), shape;
    if (!product_shape(call, &a_shape, &b_shape, &shape) || !check_dtypes(call, a->dtype, b->dtype))
        return NULL;
    Dtype dtype = product_dtype(call, a->dtype);
    const char *precision = read_precision(call);
    Summation summation = read_summation(call, a->dtype, dtype, a_shape.extents[a_shape.rank - 1]);
    const Value *accumulator = ev->failed ? NULL : read_accumulator(call, dtype, &shape);
    if (!accumulator)
        return NULL;
    if (a->dtype.scalar != SCALAR_F32)
        precision = "ieee";
    if (strchr(precision, 'x'))
        return builtin_call(ev, "_dot_in_parts", 4,
                            (const Value *[]){a, b, accumulator, value_string(ev, precision)});
    if (summation == SUM_IN_FP16 || needs_fp16(ev, a->dtype) || needs_fp16(ev, b->dtype)) {
        a = tensor_cast(ev, a, DTYPE_OF(SCALAR_F16));
        b = tensor_cast(ev, b, DTYPE_OF(SCALAR_F16));
    }
    MlirValue operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = with_one_batch_axis(ev, i == 0 ? a : i == 1 ? b : accumulator);
    MlirValue addend = operands[2];
    bool adds_apart = summation == SUM_APART && !ir_is_zero(addend);
    if (adds_apart)
        operands[2] = ir_zero(eval_builder(ev), ir_type(addend));
    MlirOperation op = ir_emit_op(eval_builder(ev), OP_DOT, ir_type(addend), 3, operands);
    ir_set_string_attr(op, "input_precision", precision);
    MlirValue sum = ir_result(op, 0);
    if (adds_apart)
        sum = ir_binary(eval_builder(ev), OP_ADDF, addend, sum);
    return tensor_reshape(ev, tensor_wrap(ev, sum, dtype), &shape);
}

const Builtin dot_builtins[] = {
    {"dot", HOME_TL, "input other acc? input_precision? allow_tf32? max_num_imprecise_acc? out_dtype?",
     .handler = dot},
    {0},
};
