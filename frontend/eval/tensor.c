/* Making tensors, and changing their types and shapes. */
#include "frontend/eval/tensor.h"

#include <float.h>
#include <math.h>

const Value *tensor_wrap(Evaluator *ev, MlirValue handle, Dtype dtype) {
    return value_new(ev, (Value){VALUE_TENSOR, dtype, .handle = handle});
}

Shape tensor_shape(const Value *tensor) {
    return ir_shape(tensor->handle);
}

MlirType tensor_type(Evaluator *ev, Dtype dtype, const Shape *shape) {
    MlirType element = dtype_ir_type(ev->builder.ir->context, dtype);
    return shape ? ir_block_type(element, shape) : element;
}

const Value *tensor_emit(Evaluator *ev, OpSpec spec, const Value *operands, const Value *like,
                         const Shape *shape, MlirOperation *out_op) {
    bool is_single = like->kind != VALUE_TUPLE;
    const Value *const *models = is_single ? &like : like->items;
    int count = is_single ? 1 : like->count;
    MlirValue *handles = ARENA_NEW(ev->arena, MlirValue, operands->count);
    MlirType *types = ARENA_NEW(ev->arena, MlirType, count);
    for (int i = 0; i < operands->count; i++)
        handles[i] = operands->items[i]->handle;
    for (int i = 0; i < count; i++)
        types[i] = tensor_type(ev, models[i]->dtype, shape);
    *out_op = ir_create(eval_builder(ev), &(OpSpec){spec.opcode, handles, operands->count, types, count,
                                                    spec.blocks, spec.block_count});
    const Value **results = ARENA_NEW(ev->arena, const Value *, count);
    for (int i = 0; i < count; i++)
        results[i] = tensor_wrap(ev, ir_result(*out_op, i), models[i]->dtype);
    return is_single ? results[0] : value_tuple(ev, count, results);
}

bool tensor_dtype_of(const Value *number, Dtype *out_dtype) {
    if (number->kind == VALUE_BOOL) {
        *out_dtype = DTYPE_BOOL;
        return true;
    }
    if (number->kind == VALUE_FLOAT) {
        double size = fabs(number->real);
        bool is_wide = isfinite(size) && size != 0 && (size < FLT_MIN || size > FLT_MAX);
        *out_dtype = DTYPE_OF(is_wide ? SCALAR_F64 : SCALAR_F32);
        return true;
    }
    for (int choice = 0; number->kind == VALUE_INT && choice < 4; choice++) {
        *out_dtype = dtype_integer(choice < 2 ? 32 : 64, choice % 2);
        if (number->integer >= dtype_min(*out_dtype) && number->integer <= dtype_max(*out_dtype))
            return true;
    }
    return false;
}

const Value *tensor_from(Evaluator *ev, const Value *value) {
    if (!value || value->kind == VALUE_TENSOR)
        return value;
    Dtype dtype;
    if (tensor_dtype_of(value, &dtype))
        return tensor_constant(ev, value, dtype);
    if (value_is_number(value))
        return eval_fail(ev, "%s does not fit in 64 bits", value_describe(ev, value));
    return eval_fail(ev, "this needs a number or a tensor, not %s", value_describe(ev, value));
}

const Value *tensor_constant(Evaluator *ev, const Value *number, Dtype dtype) {
    MlirType type = tensor_type(ev, dtype, NULL);
    double real = value_real(number);
    /* As in Triton, -0.0 loses its sign, and a narrow float is rounded by way of fp32. */
    if (real == 0)
        return tensor_wrap(ev, ir_zero(eval_builder(ev), type), dtype);
    if (dtype_is_float(dtype))
        return tensor_wrap(
            ev, ir_float(eval_builder(ev), type, dtype.scalar == SCALAR_F64 ? real : (float)real), dtype);
    if (dtype.pointer_depth)
        return tensor_cast(ev, number, dtype);
    if (dtype.scalar == SCALAR_I1)
        return tensor_wrap(ev, ir_bool(eval_builder(ev), true), dtype);
    if (!(fabs(real) <= 0x1p64))
        return eval_fail(ev, "%s does not fit in %s", value_describe(ev, number),
                         dtype_name(ev->arena, dtype));
    __int128 integer = value_is_integer(number) ? number->integer : (__int128)real;
    int spare_bits = 64 - dtype_bits(dtype);
    int64_t wrapped = (int64_t)((uint64_t)integer << spare_bits) >> spare_bits;
    return tensor_wrap(ev, ir_int(eval_builder(ev), type, wrapped), dtype);
}

const Value *tensor_materialize(Evaluator *ev, const Value *value) {
    if (!value || value_is_number(value))
        return tensor_from(ev, value);
    if (value->kind != VALUE_TUPLE)
        return value;
    if (!eval_spend(ev, value->count))
        return NULL;
    const Value **items = ARENA_NEW(ev->arena, const Value *, value->count);
    for (int i = 0; i < value->count && !ev->failed; i++)
        items[i] = tensor_materialize(ev, value->items[i]);
    return value_with_items(ev, value, items);
}

static const Value *convert(Evaluator *ev, Opcode opcode, const Value *x, Dtype to) {
    if (!x)
        return NULL;
    MlirType element = tensor_type(ev, to, NULL);
    if (mlirTypeEqual(element, ir_element_type(ir_type(x->handle))))
        return tensor_wrap(ev, x->handle, to);
    return tensor_wrap(ev, ir_cast(eval_builder(ev), opcode, x->handle, element), to);
}

static const Value *fail_cast(Evaluator *ev, Dtype from, Dtype to, const char *advice) {
    return eval_fail(ev, "there is no cast from %s to %s; %s", dtype_name(ev->arena, from),
                     dtype_name(ev->arena, to), advice);
}

static const Value *cast_pointer(Evaluator *ev, const Value *x, Dtype to) {
    Dtype from = x->dtype;
    if (from.pointer_depth && to.pointer_depth)
        return convert(ev, OP_BITCAST, x, to);
    if (dtype_is_int(from)) {
        const Value *bits = tensor_wrap(ev, x->handle, dtype_integer(dtype_bits(from), true));
        return convert(ev, OP_INT_TO_PTR, tensor_cast(ev, bits, DTYPE_OF(SCALAR_I64)), to);
    }
    if (dtype_is(to, SCALAR_I64))
        return convert(ev, OP_PTR_TO_INT, x, to);
    if (dtype_is(to, SCALAR_I1))
        return tensor_cast(ev, convert(ev, OP_PTR_TO_INT, x, DTYPE_OF(SCALAR_I64)), to);
    return fail_cast(ev, from, to, "pointers convert to and from 64-bit integers");
}

const Value *tensor_cast(Evaluator *ev, const Value *x, Dtype to) {
    x = tensor_from(ev, x);
    if (!x || dtype_equal(x->dtype, to))
        return x;
    Dtype from = x->dtype;
    if (from.pointer_depth || to.pointer_depth)
        return cast_pointer(ev, x, to);
    if (dtype_is_float(from) && dtype_is_float(to))
        return tensor_wrap(ev, ir_convert_float(eval_builder(ev), x->handle, to.scalar), to);
    if (dtype_is_fp8(from) || dtype_is_fp8(to))
        return fail_cast(ev, from, to, "go by way of tl.float32, or pass bitcast=True");
    if (dtype_is_half(from))
        return tensor_cast(ev, tensor_cast(ev, x, DTYPE_OF(SCALAR_F32)), to);
    if (to.scalar == SCALAR_I1)
        return tensor_binary(ev, AST_OP_NOT_EQUAL, x, tensor_constant(ev, value_bool(false), from));
    if (dtype_is_float(from))
        return convert(ev, to.is_unsigned ? OP_FPTOUI : OP_FPTOSI, x, to);
    if (dtype_is_float(to))
        return convert(ev, from.is_unsigned ? OP_UITOFP : OP_SITOFP, x, to);
    if (dtype_bits(to) < dtype_bits(from))
        return convert(ev, OP_TRUNCI, x, to);
    return convert(ev, from.is_unsigned ? OP_EXTUI : OP_EXTSI, x, to);
}

const Value *tensor_bitcast(Evaluator *ev, const Value *x, Dtype to) {
    x = tensor_from(ev, x);
    if (!x || x->dtype.pointer_depth || to.pointer_depth)
        return tensor_cast(ev, x, to);
    if (dtype_bits(x->dtype) != dtype_bits(to))
        return eval_fail(ev, "a bitcast needs equal widths, but %s has %d bits and %s has %d",
                         dtype_name(ev->arena, x->dtype), dtype_bits(x->dtype), dtype_name(ev->arena, to),
                         dtype_bits(to));
    return convert(ev, OP_BITCAST, x, to);
}

bool tensor_check_shape(Evaluator *ev, const Shape *shape) {
    int64_t elements = 1;
    for (int axis = 0; axis < shape->rank && elements <= IR_MAX_ELEMENTS; axis++)
        elements *= shape->extents[axis];
    if (elements > IR_MAX_ELEMENTS)
        eval_fail(ev, "a block of shape %s passes the limit of %d elements", value_shape_text(ev, shape),
                  IR_MAX_ELEMENTS);
    return !ev->failed;
}

bool tensor_can_broadcast(const Shape *from, const Shape *to) {
    bool fits = from->rank <= to->rank;
    for (int axis = 0; fits && axis < from->rank; axis++)
        fits = from->extents[axis] == 1 || from->extents[axis] == to->extents[to->rank - from->rank + axis];
    return fits;
}

const Value *tensor_broadcast_to(Evaluator *ev, const Value *x, const Shape *shape) {
    x = tensor_from(ev, x);
    if (!x)
        return NULL;
    Shape from = tensor_shape(x);
    if (shape_equal(&from, shape))
        return x;
    if (!tensor_can_broadcast(&from, shape))
        return eval_fail(ev, "the shape %s does not broadcast to %s", value_shape_text(ev, &from),
                         value_shape_text(ev, shape));
    return tensor_wrap(ev, ir_broadcast(eval_builder(ev), x->handle, shape), x->dtype);
}

static bool widen_shape(Evaluator *ev, Shape *common, const Shape *other) {
    Shape wide = common->rank >= other->rank ? *common : *other;
    const Shape *narrow = common->rank >= other->rank ? other : common;
    for (int axis = 0; axis < narrow->rank; axis++) {
        int *extent = &wide.extents[wide.rank - narrow->rank + axis];
        if (*extent == 1) {
            *extent = narrow->extents[axis];
        } else if (narrow->extents[axis] != 1 && narrow->extents[axis] != *extent) {
            eval_fail(ev, "the shapes %s and %s do not broadcast together", value_shape_text(ev, common),
                      value_shape_text(ev, other));
            return false;
        }
    }
    *common = wide;
    return tensor_check_shape(ev, common);
}

bool tensor_broadcast(Evaluator *ev, int count, const Value **values) {
    Shape common = {0};
    for (int i = 0; i < count; i++) {
        values[i] = tensor_from(ev, values[i]);
        if (!values[i])
            return false;
        Shape shape = tensor_shape(values[i]);
        if (!widen_shape(ev, &common, &shape))
            return false;
    }
    for (int i = 0; i < count; i++)
        values[i] = tensor_broadcast_to(ev, values[i], &common);
    return !ev->failed;
}

const Value *tensor_broadcast_list(Evaluator *ev, const Value *list) {
    const Value **items = ARENA_NEW(ev->arena, const Value *, list->count);
    for (int i = 0; i < list->count; i++)
        items[i] = list->items[i];
    return tensor_broadcast(ev, list->count, items) ? value_tuple(ev, list->count, items) : NULL;
}

const Value *tensor_reshape(Evaluator *ev, const Value *x, const Shape *shape) {
    return x ? tensor_wrap(ev, ir_reshape(eval_builder(ev), x->handle, shape), x->dtype) : NULL;
}

const Value *tensor_expand(Evaluator *ev, const Value *x, int axis) {
    if (!x)
        return NULL;
    Shape shape = tensor_shape(x);
    if (shape.rank == IR_MAX_RANK)
        return eval_fail(ev, "this block passes the limit of %d axes", IR_MAX_RANK);
    shape = shape_with_axis(&shape, axis, 1);
    return tensor_reshape(ev, x, &shape);
}

const Value *tensor_permute(Evaluator *ev, const Value *x, const int *order) {
    if (!x || tensor_shape(x).rank < 2)
        return x;
    return tensor_wrap(ev, ir_trans(eval_builder(ev), x->handle, order), x->dtype);
}

const Value *tensor_scalar(Evaluator *ev, const Value *x, const char *role) {
    x = tensor_from(ev, x);
    if (!x || !ir_is_block(x->handle))
        return x;
    Shape shape = tensor_shape(x);
    if (shape_elements(&shape) != 1)
        return eval_fail(ev, "%s must be a single value, not %s", role, value_describe(ev, x));
    return tensor_reshape(ev, x, &(Shape){0});
}

const Value *tensor_axis_range(Evaluator *ev, const Shape *shape, int axis) {
    Shape line = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++)
        line.extents[i] = i == axis ? shape->extents[i] : 1;
    MlirValue range = ir_make_range(eval_builder(ev), 0, shape->extents[axis]);
    return tensor_reshape(ev, tensor_wrap(ev, range, DTYPE_OF(SCALAR_I32)), &line);
}

void tensor_split(Evaluator *ev, const Value *x, const Value *out_halves[2]) {
    Shape shape = tensor_shape(x), half = shape_without_axis(&shape, shape.rank - 1);
    /* tt.split gives blocks, so a lone pair is split as a row. */
    bool is_pair = shape.rank == 1;
    const Value *source = is_pair ? tensor_expand(ev, x, 0) : x;
    MlirType type = tensor_type(ev, x->dtype, is_pair ? &(Shape){1, {1}} : &half);
    MlirOperation op = ir_create(eval_builder(ev), &(OpSpec){OP_SPLIT, &source->handle, 1,
                                                             (MlirType[]){type, type}, .result_count = 2});
    for (int i = 0; i < 2; i++)
        out_halves[i] = tensor_reshape(ev, tensor_wrap(ev, ir_result(op, i), x->dtype), &half);
}

const Value *tensor_gather(Evaluator *ev, const Value *source, const Value *indices, int axis) {
    indices = tensor_cast(ev, indices, DTYPE_OF(SCALAR_I32));
    if (!source || !indices)
        return NULL;
    Shape shape = tensor_shape(indices);
    MlirOperation op = ir_emit_op(eval_builder(ev), OP_GATHER, tensor_type(ev, source->dtype, &shape), 2,
                                  (MlirValue[]){source->handle, indices->handle});
    ir_set_int_attr(op, "axis", axis);
    return tensor_wrap(ev, ir_result(op, 0), source->dtype);
}
