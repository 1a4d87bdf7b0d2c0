/* Ops that apply a jit function to scalars: reductions, scans and maps. Also histograms. */
#include "frontend/builtins/builtin.h"

/* Evaluates `function` into a detached block that ends in tt.yield. Its arguments are scalars of the types of
 * `tensors`, `copies` times over. Returns what the function does; on failure there is no block. */
static const Value *evaluate_region(Evaluator *ev, const Value *function, const Value *tensors, int copies,
                                    MlirBlock *out_block) {
    MlirBlock block = ir_new_block(eval_builder(ev), 0, NULL), outer = eval_enter_block(ev, block);
    Values arguments = {0};
    for (int i = 0; i < copies * tensors->count; i++) {
        Dtype dtype = tensors->items[i % tensors->count]->dtype;
        MlirValue argument = mlirBlockAddArgument(block, tensor_type(ev, dtype, NULL), ev->builder.location);
        VEC_PUSH(ev->arena, &arguments, tensor_wrap(ev, argument, dtype));
    }
    const Value *result = eval_call_values(ev, function, arguments.count, arguments.items);
    int count = !result ? 0 : result->kind == VALUE_TUPLE ? result->count : 1;
    MlirValue *yields = ARENA_NEW(ev->arena, MlirValue, count);
    for (int i = 0; i < count && !ev->failed; i++) {
        const Value *item = result->kind == VALUE_TUPLE ? result->items[i] : result;
        if (item->kind != VALUE_TENSOR || ir_is_block(item->handle))
            eval_fail(ev, "%s must return scalars, not %s", builtin_callee_title(ev, function),
                      value_describe(ev, item));
        yields[i] = item->handle;
    }
    if (!ev->failed)
        ir_emit_effect(eval_builder(ev), OP_SCALAR_YIELD, count, yields);
    eval_leave_block(ev, outer);
    if (ev->failed) {
        ir_discard_block(block);
        return NULL;
    }
    *out_block = block;
    return result;
}

static const Value *reshape_each(Evaluator *ev, const Value *value, const Shape *shape) {
    if (!value || value->kind != VALUE_TUPLE)
        return tensor_reshape(ev, value, shape);
    const Value **items = ARENA_NEW(ev->arena, const Value *, value->count);
    for (int i = 0; i < value->count; i++)
        items[i] = tensor_reshape(ev, value->items[i], shape);
    return value_tuple(ev, value->count, items);
}

/* A tuple of tensors of one shape. */
static const Value *read_inputs(const Call *call) {
    const Value *inputs = tensor_materialize(call->ev, call_list(call, "input"));
    if (!inputs || inputs->count == 0)
        return call_expected(call, "input", "a block or a tuple of blocks");
    for (int i = 0; i < inputs->count; i++) {
        if (inputs->items[i]->kind != VALUE_TENSOR)
            return call_expected(call, "input", "a block or a tuple of blocks");
        Shape first = tensor_shape(inputs->items[0]), shape = tensor_shape(inputs->items[i]);
        if (!shape_equal(&first, &shape))
            return call_expected(call, "input", "blocks of one shape");
    }
    return inputs;
}

static bool gives_types_of(const Value *result, const Value *inputs) {
    bool is_single = result->kind != VALUE_TUPLE;
    if ((is_single ? 1 : result->count) != inputs->count)
        return false;
    for (int i = 0; i < inputs->count; i++)
        if (!mlirTypeEqual(ir_type((is_single ? result : result->items[i])->handle),
                           ir_element_type(ir_type(inputs->items[i]->handle))))
            return false;
    return true;
}

static const Value *combine(const Call *call, const Value *inputs, int axis, MlirOperation *out_op) {
    Evaluator *ev = call->ev;
    MlirBlock block;
    const Value *result =
        ev->failed ? NULL : evaluate_region(ev, call_value(call, "combine_fn"), inputs, 2, &block);
    if (!result)
        return NULL;
    if (!gives_types_of(result, inputs)) {
        call_fail(call, "combine_fn", "needs a function that keeps the dtypes of %s, but this one returns %s",
                  value_describe(ev, call_value(call, "input")), value_describe(ev, result));
        ir_discard_block(block);
        return NULL;
    }
    Opcode opcode = call->builtin->variant;
    Shape shape = tensor_shape(inputs->items[0]);
    if (opcode == OP_REDUCE)
        shape = shape_without_axis(&shape, axis);
    const Value *like = call_value(call, "input")->kind == VALUE_TUPLE ? inputs : inputs->items[0];
    result =
        tensor_emit(ev, (OpSpec){opcode, .blocks = &block, .block_count = 1}, inputs, like, &shape, out_op);
    ir_set_int_attr(*out_op, "axis", axis);
    return result;
}

static const Value *reduce(Evaluator *ev, const Call *call) {
    const Value *inputs = read_inputs(call);
    if (!inputs)
        return NULL;
    Shape kept = tensor_shape(inputs->items[0]);
    bool is_total = !call_has(call, "axis");
    int axis = is_total ? 0 : call_axis(call, "axis", kept.rank);
    if (is_total)
        inputs = reshape_each(ev, inputs, &(Shape){1, {(int)shape_elements(&kept)}});
    for (int i = 0; i < kept.rank; i++)
        kept.extents[i] = is_total || i == axis ? 1 : kept.extents[i];
    MlirOperation op;
    const Value *result = combine(call, inputs, axis, &op);
    return call_flag(call, "keep_dims") ? reshape_each(ev, result, &kept) : result;
}

static const Value *scan(Evaluator *ev, const Call *call) {
    (void)ev;
    const Value *inputs = read_inputs(call);
    if (!inputs)
        return NULL;
    MlirOperation op;
    const Value *result =
        combine(call, inputs, call_axis(call, "axis", tensor_shape(inputs->items[0]).rank), &op);
    if (result)
        ir_set_int_attr(op, "reverse", call_flag(call, "reverse"));
    return result;
}

static const Value *map_elementwise(Evaluator *ev, const Call *call) {
    const Value *function = call_value(call, "scalar_fn"),
                *inputs = tensor_broadcast_list(ev, call_value(call, "args"));
    int pack = call_has(call, "pack") ? call_int(call, "pack") : 1;
    if (!inputs || inputs->count == 0)
        return call_fail(call, NULL, "needs at least one tensor");
    Shape shape = tensor_shape(inputs->items[0]);
    if (pack < 1 || (pack & (pack - 1)) || shape_elements(&shape) % pack)
        return call_expected(call, "pack", "a power of two that divides the number of elements");
    if (pack > 1)
        return builtin_call(ev, "_map_packed", 3, (const Value *[]){function, inputs, value_int(ev, pack)});
    if (shape.rank == 0)
        return eval_call_values(ev, function, inputs->count, inputs->items);
    MlirBlock block;
    MlirOperation op;
    const Value *result = evaluate_region(ev, function, inputs, 1, &block);
    if (!result)
        return NULL;
    return tensor_emit(ev, (OpSpec){OP_MAP_ELEMENTS, .blocks = &block, .block_count = 1}, inputs, result,
                       &shape, &op);
}

static const Value *histogram(Evaluator *ev, const Call *call) {
    const Value *x = call_block(call, "input");
    Shape bins = call_shape(call, "num_bins");
    if (x && (!dtype_is_int(x->dtype) || tensor_shape(x).rank != 1))
        call_expected(call, "input", "a block of integers with one axis");
    if (bins.rank != 1)
        call_expected(call, "num_bins", "a compile-time integer");
    const Value *mask = memory_mask(call, x);
    if (ev->failed)
        return NULL;
    Dtype count = DTYPE_OF(SCALAR_I32);
    /* A wide value must not wrap into a bin. */
    if (dtype_bits(x->dtype) > 32) {
        const Value *natural = tensor_cast(ev, x, dtype_integer(64, true));
        x = tensor_where(ev, tensor_binary(ev, AST_OP_LESS, natural, value_int(ev, bins.extents[0])), x,
                         value_int(ev, bins.extents[0]));
    }
    x = tensor_cast(ev, x, count);
    if (!x)
        return NULL;
    MlirValue operands[] = {x->handle, mask ? mask->handle : NO_VALUE};
    return tensor_wrap(
        ev, ir_emit(eval_builder(ev), OP_HISTOGRAM, tensor_type(ev, count, &bins), mask ? 2 : 1, operands),
        count);
}

const Builtin reduction_builtins[] = {
    {"reduce", TL_AND_METHOD, "input axis combine_fn keep_dims?", reduce, .variant = OP_REDUCE},
    {"associative_scan", TL_AND_METHOD, "input axis combine_fn reverse?", scan, .variant = OP_SCAN},
    {"map_elementwise", HOME_TL, "scalar_fn *args pack?", .handler = map_elementwise},
    {"histogram", TL_AND_METHOD, "input num_bins mask?", .handler = histogram},
    {0},
};
