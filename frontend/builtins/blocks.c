/* Making blocks and rearranging their elements. */
#include "frontend/builtins/builtin.h"

enum { GRID_AXES = 3 };

static const Value *grid_query(Evaluator *ev, const Call *call) {
    int axis = call_int(call, "axis");
    if (axis < 0 || axis >= GRID_AXES)
        call_expected(call, "axis", "0, 1 or 2");
    if (ev->failed)
        return NULL;
    Dtype dtype = DTYPE_OF(SCALAR_I32);
    MlirOperation op =
        ir_emit_op(eval_builder(ev), call->builtin->variant, tensor_type(ev, dtype, NULL), 0, NULL);
    ir_set_int_attr(op, "axis", axis);
    return tensor_wrap(ev, ir_result(op, 0), dtype);
}

static const Value *arange(Evaluator *ev, const Call *call) {
    int start = call_int(call, "start"), end = call_int(call, "end");
    if (end <= start)
        return call_fail(call, NULL, "needs its end (%d) to be above its start (%d)", end, start);
    if ((int64_t)end - start > IR_MAX_ELEMENTS)
        return call_fail(call, NULL, "would make %lld elements, past the limit of %d", (long long)end - start,
                         IR_MAX_ELEMENTS);
    return ev->failed
               ? NULL
               : tensor_wrap(ev, ir_make_range(eval_builder(ev), start, end - start), DTYPE_OF(SCALAR_I32));
}

static const Value *filled(Evaluator *ev, const Call *call, const Value *value) {
    Shape shape = call_shape(call, "shape");
    Dtype dtype = call_dtype(call, "dtype");
    if (ev->failed)
        return NULL;
    const Value *scalar =
        value_is_number(value)
            ? tensor_constant(ev, value, dtype)
            : tensor_cast(ev, tensor_scalar(ev, value, "the value that fills a block"), dtype);
    return tensor_broadcast_to(ev, scalar, &shape);
}

static const Value *full(Evaluator *ev, const Call *call) {
    return filled(ev, call, call_value(call, "value"));
}

static const Value *zeros(Evaluator *ev, const Call *call) {
    return filled(ev, call, value_bool(false));
}

static const Value *to_tensor(Evaluator *ev, const Call *call) {
    (void)ev;
    return call_tensor(call, "x");
}

static const Value *broadcast(Evaluator *ev, const Call *call) {
    const Value *pair[] = {call_tensor(call, "input"), call_tensor(call, "other")};
    return tensor_broadcast(ev, 2, pair) ? value_tuple(ev, 2, pair) : NULL;
}

static const Value *broadcast_to(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    Shape shape = call_shape(call, "shape");
    return ev->failed ? NULL : tensor_broadcast_to(ev, x, &shape);
}

static const Value *reshape(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    Shape to = call_shape(call, "shape");
    if (ev->failed)
        return NULL;
    Shape from = tensor_shape(x);
    if (shape_elements(&from) != shape_elements(&to))
        return call_fail(call, NULL, "cannot turn the shape %s (%d elements) into %s (%d)",
                         value_shape_text(ev, &from), (int)shape_elements(&from), value_shape_text(ev, &to),
                         (int)shape_elements(&to));
    return tensor_reshape(ev, x, &to);
}

static const Value *item(Evaluator *ev, const Call *call) {
    return tensor_scalar(ev, call_tensor(call, "input"), "the object of .item()");
}

/* Reads distinct axes into `out_axes`, and returns them as a set of bits. */
static unsigned read_axes(const Call *call, const char *name, int rank, int *out_axes) {
    const Value *axes = call_list(call, name);
    unsigned seen = 0;
    for (int i = 0; i < axes->count && !call->ev->failed; i++) {
        out_axes[i] = call_axis_of(call, name, axes->items[i], rank);
        if (seen & 1U << out_axes[i])
            call_fail(call, name, "is given axis %d twice", out_axes[i]);
        seen |= 1U << out_axes[i];
    }
    return seen;
}

static const Value *expand_dims(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    if (!x)
        return NULL;
    int rank = tensor_shape(x).rank + call_list(call, "axis")->count, axes[IR_MAX_RANK];
    if (rank > IR_MAX_RANK)
        return call_fail(call, "axis", "would pass the limit of %d axes", IR_MAX_RANK);
    unsigned added = read_axes(call, "axis", rank, axes);
    for (int axis = 0; axis < rank && !ev->failed; axis++)
        if (added & 1U << axis)
            x = tensor_expand(ev, x, axis);
    return x;
}

static const Value *swap_last_axes(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    int rank = x ? tensor_shape(x).rank : 0, order[IR_MAX_RANK];
    if (rank < 2 || (rank > 2 && call->builtin->homes & IS_PROPERTY))
        return call_fail(call, "input", "needs a block with two axes, not %s",
                         value_describe(ev, call_value(call, "input")));
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return tensor_permute(ev, x, order);
}

static const Value *permute(Evaluator *ev, const Call *call) {
    const Value *x = call_tensor(call, "input");
    if (!x)
        return NULL;
    int rank = tensor_shape(x).rank, order[IR_MAX_RANK];
    if (call_list(call, "dims")->count != rank)
        return call_fail(call, NULL, "needs an order for all %d axes of %s", rank, value_describe(ev, x));
    read_axes(call, "dims", rank, order);
    return ev->failed ? NULL : tensor_permute(ev, x, order);
}

static const Value *trans(Evaluator *ev, const Call *call) {
    return call_list(call, "dims")->count ? permute(ev, call) : swap_last_axes(ev, call);
}

static const Value *join(Evaluator *ev, const Call *call) {
    const Value *pair[] = {call_tensor(call, "a"), call_tensor(call, "b")};
    if (!tensor_broadcast(ev, 2, pair))
        return NULL;
    Dtype dtype = pair[0]->dtype;
    if (!mlirTypeEqual(ir_type(pair[0]->handle), ir_type(pair[1]->handle)))
        return call_fail(call, NULL, "needs one dtype, not %s and %s", dtype_name(ev->arena, dtype),
                         dtype_name(ev->arena, pair[1]->dtype));
    Shape shape = tensor_shape(pair[0]);
    if (shape.rank == IR_MAX_RANK)
        return call_fail(call, NULL, "would pass the limit of %d axes", IR_MAX_RANK);
    shape = shape_with_axis(&shape, shape.rank, 2);
    if (!tensor_check_shape(ev, &shape))
        return NULL;
    /* tt.join takes blocks, so two scalars are joined as a row. */
    bool are_scalars = shape.rank == 1;
    for (int i = 0; are_scalars && i < 2; i++)
        pair[i] = tensor_expand(ev, pair[i], 0);
    MlirType type = tensor_type(ev, dtype, are_scalars ? &(Shape){2, {1, 2}} : &shape);
    MlirValue joined =
        ir_emit(eval_builder(ev), OP_JOIN, type, 2, (MlirValue[]){pair[0]->handle, pair[1]->handle});
    return tensor_reshape(ev, tensor_wrap(ev, joined, dtype), &shape);
}

static const Value *split(Evaluator *ev, const Call *call) {
    const Value *x = call_block(call, "a"), *halves[2];
    if (!x)
        return NULL;
    Shape shape = tensor_shape(x);
    if (shape.extents[shape.rank - 1] != 2)
        return call_expected(call, "a", "a block whose last extent is 2");
    tensor_split(ev, x, halves);
    return value_tuple(ev, 2, halves);
}

static const Value *gather(Evaluator *ev, const Call *call) {
    const Value *source = call_block(call, "src"), *indices = call_block(call, "index");
    if (ev->failed)
        return NULL;
    Shape shape = tensor_shape(source), wanted = tensor_shape(indices);
    int axis = call_axis(call, "axis", shape.rank);
    if (!dtype_is_int(indices->dtype))
        return call_expected(call, "index", "a block of integers");
    shape.extents[axis] = wanted.extents[axis];
    if (!shape_equal(&shape, &wanted))
        return call_fail(call, "index", "needs shapes that differ only along axis %d, but has %s and %s",
                         axis, value_describe(ev, source), value_describe(ev, indices));
    return ev->failed ? NULL : tensor_gather(ev, source, indices, axis);
}

const Builtin block_builtins[] = {
    {"program_id", HOME_TL, "axis", grid_query, .variant = OP_PROGRAM_ID},
    {"num_programs", HOME_TL, "axis", grid_query, .variant = OP_NUM_PROGRAMS},
    {"arange", HOME_TL, "start end", .handler = arange},
    {"full", HOME_TL, "shape value dtype", .handler = full},
    {"zeros", HOME_TL, "shape dtype", .handler = zeros},
    {"to_tensor", HOME_CORE, "x", .handler = to_tensor},
    {"broadcast", HOME_TL, "input other", .handler = broadcast},
    {"broadcast_to", TL_AND_METHOD, "input *shape", .handler = broadcast_to},
    {"reshape", TL_AND_METHOD, "input *shape can_reorder?", .handler = reshape},
    {"view", TL_AND_METHOD, "input *shape", .handler = reshape},
    {"item", HOME_CORE | HOME_TENSOR, "input", .handler = item},
    {"expand_dims", TL_AND_METHOD, "input axis", .handler = expand_dims},
    {"permute", TL_AND_METHOD, "input *dims", .handler = permute},
    {"trans", TL_AND_METHOD, "input *dims", .handler = trans},
    {"T", HOME_TENSOR | IS_PROPERTY, "input", .handler = swap_last_axes},
    {"join", HOME_TL, "a b", .handler = join},
    {"split", TL_AND_METHOD, "a", .handler = split},
    {"gather", TL_AND_METHOD, "src index axis", .handler = gather},
    {0},
};
