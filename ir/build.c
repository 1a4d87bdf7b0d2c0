#include "ir/build.h"

#include "ir/fold.h"

#include <assert.h>
#include <mlir-c/BuiltinAttributes.h>

IrBuilder ir_before(Ir *ir, MlirOperation op) {
    return (IrBuilder){ir, mlirOperationGetBlock(op), op, mlirOperationGetLocation(op)};
}

IrBuilder ir_after(Ir *ir, MlirOperation op) {
    return (IrBuilder){ir, mlirOperationGetBlock(op), ir_next(op), mlirOperationGetLocation(op)};
}

IrBuilder ir_after_value(Ir *ir, MlirValue value) {
    if (mlirValueIsAOpResult(value))
        return ir_after(ir, ir_definer(value));
    MlirBlock block = mlirBlockArgumentGetOwner(value);
    return (IrBuilder){ir, block, mlirBlockGetFirstOperation(block),
                       mlirOperationGetLocation(mlirBlockGetParentOperation(block))};
}

IrBuilder ir_at_end(const IrBuilder *outer, MlirBlock block) {
    return (IrBuilder){outer->ir, block, NO_OP, outer->location};
}

IrBuilder ir_in_new_block(const IrBuilder *outer) {
    return ir_at_end(outer, ir_new_block(outer, 0, NULL));
}

MlirOperation ir_create(IrBuilder *b, const OpSpec *spec) {
    MlirOperationState state =
        mlirOperationStateGet(ir_string_ref(ir_op_info(spec->opcode)->name), b->location);
    if (spec->operand_count)
        mlirOperationStateAddOperands(&state, spec->operand_count, spec->operands);
    if (spec->result_count)
        mlirOperationStateAddResults(&state, spec->result_count, spec->types);
    for (int i = 0; i < spec->block_count; i++) {
        MlirRegion region = mlirRegionCreate();
        mlirRegionAppendOwnedBlock(region, spec->blocks[i]);
        mlirOperationStateAddOwnedRegions(&state, 1, &region);
    }
    MlirOperation op = mlirOperationCreate(&state);
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
    return op;
}

MlirOperation ir_emit_effect(IrBuilder *b, Opcode opcode, int count, const MlirValue *operands) {
    return ir_create(b, &(OpSpec){.opcode = opcode, .operands = operands, .operand_count = count});
}

MlirOperation ir_emit_op(IrBuilder *b, Opcode opcode, MlirType type, int count, const MlirValue *operands) {
    return ir_create(b, &(OpSpec){opcode, operands, count, &type, 1, NULL, 0});
}

MlirValue ir_finish(IrBuilder *b, MlirOperation op) {
    MlirValue folded = ir_fold(b->ir, op);
    if (!folded.ptr)
        return ir_result(op, 0);
    mlirOperationDestroy(op);
    return folded;
}

MlirValue ir_emit(IrBuilder *b, Opcode opcode, MlirType type, int count, const MlirValue *operands) {
    return ir_finish(b, ir_emit_op(b, opcode, type, count, operands));
}

MlirBlock ir_new_block(const IrBuilder *b, int count, const MlirType *argument_types) {
    MlirBlock block = mlirBlockCreate(0, NULL, NULL);
    for (int i = 0; i < count; i++)
        mlirBlockAddArgument(block, argument_types[i], b->location);
    return block;
}

void ir_discard_block(MlirBlock block) {
    mlirBlockDestroy(block);
}

MlirValue ir_splat(IrBuilder *b, MlirValue scalar, MlirType like) {
    MlirType type = ir_with_element(like, ir_type(scalar));
    return mlirTypeEqual(type, ir_type(scalar)) ? scalar
                                                : ir_result(ir_emit_op(b, OP_SPLAT, type, 1, &scalar), 0);
}

static MlirValue constant(IrBuilder *b, MlirType type, MlirAttribute value) {
    MlirOperation op = ir_emit_op(b, OP_CONSTANT, ir_element_type(type), 0, NULL);
    mlirOperationSetAttributeByName(op, ir_string_ref("value"), value);
    return ir_splat(b, ir_result(op, 0), type);
}

MlirValue ir_int(IrBuilder *b, MlirType type, int64_t value) {
    int64_t extended = sign_extend(value, scalar_bits(ir_type_scalar(type)));
    return constant(b, type, mlirIntegerAttrGet(ir_element_type(type), extended));
}

MlirValue ir_float(IrBuilder *b, MlirType type, double value) {
    MlirType element = ir_element_type(type);
    /* MLIR would round these without saturating, and it does not know every one of the formats. */
    if (scalar_is_fp8(ir_type_scalar(type)) && value != 0) {
        MlirValue wide = ir_float(b, ir_scalar_type(b->ir->context, SCALAR_F64), value);
        return ir_splat(b, ir_convert_float(b, wide, ir_type_scalar(type)), type);
    }
    return constant(b, type, mlirFloatAttrDoubleGet(b->ir->context, element, value));
}

MlirValue ir_zero(IrBuilder *b, MlirType type) {
    Scalar scalar = ir_type_scalar(type);
    if (scalar != SCALAR_POINTER)
        return scalar_is_float(scalar) ? ir_float(b, type, 0) : ir_int(b, type, 0);
    return ir_splat(b, ir_cast(b, OP_INT_TO_PTR, ir_i64(b, 0), ir_element_type(type)), type);
}

MlirValue ir_i32(IrBuilder *b, int32_t value) {
    return ir_int(b, ir_scalar_type(b->ir->context, SCALAR_I32), value);
}

MlirValue ir_i64(IrBuilder *b, int64_t value) {
    return ir_int(b, ir_scalar_type(b->ir->context, SCALAR_I64), value);
}

MlirValue ir_bool(IrBuilder *b, bool value) {
    return ir_int(b, ir_scalar_type(b->ir->context, SCALAR_I1), value);
}

MlirValue ir_binary(IrBuilder *b, Opcode opcode, MlirValue x, MlirValue y) {
    return ir_emit(b, opcode, ir_type(x), 2, (MlirValue[]){x, y});
}

MlirValue ir_cast(IrBuilder *b, Opcode opcode, MlirValue x, MlirType element) {
    return ir_emit(b, opcode, ir_with_element(ir_type(x), element), 1, &x);
}

MlirValue ir_resize_int(IrBuilder *b, MlirValue x, Scalar to) {
    Scalar from = ir_scalar(x);
    return from == to ? x
                      : ir_cast(b, from < to ? OP_EXTSI : OP_TRUNCI, x, ir_scalar_type(b->ir->context, to));
}

MlirValue ir_convert_float(IrBuilder *b, MlirValue x, Scalar to) {
    Scalar from = ir_scalar(x);
    MlirType element = ir_scalar_type(b->ir->context, to);
    if (from == to)
        return x;
    if (!scalar_is_fp8(from) && !scalar_is_fp8(to) && scalar_bits(from) != scalar_bits(to))
        return ir_cast(b, scalar_bits(from) < scalar_bits(to) ? OP_EXTF : OP_TRUNCF, x, element);
    MlirOperation op = ir_emit_op(b, OP_FP_TO_FP, ir_with_element(ir_type(x), element), 1, &x);
    ir_set_string_attr(op, "rounding", "rtne");
    return ir_finish(b, op);
}

static MlirValue compare(IrBuilder *b, Opcode opcode, int predicate, MlirValue x, MlirValue y) {
    MlirType type = ir_with_element(ir_type(x), ir_scalar_type(b->ir->context, SCALAR_I1));
    MlirOperation op = ir_emit_op(b, opcode, type, 2, (MlirValue[]){x, y});
    ir_set_int_attr(op, "predicate", predicate);
    return ir_finish(b, op);
}

MlirValue ir_cmpi(IrBuilder *b, IntPredicate predicate, MlirValue x, MlirValue y) {
    return compare(b, OP_CMPI, predicate, x, y);
}

MlirValue ir_cmpf(IrBuilder *b, FloatPredicate predicate, MlirValue x, MlirValue y) {
    return compare(b, OP_CMPF, predicate, x, y);
}

MlirValue ir_select(IrBuilder *b, MlirValue condition, MlirValue x, MlirValue y) {
    if (!ir_is_block(condition))
        condition = ir_splat(b, condition, ir_type(x));
    return ir_emit(b, OP_SELECT, ir_type(x), 3, (MlirValue[]){condition, x, y});
}

MlirValue ir_grid_query(IrBuilder *b, Opcode opcode, int axis) {
    MlirOperation op = ir_emit_op(b, opcode, ir_scalar_type(b->ir->context, SCALAR_I32), 0, NULL);
    ir_set_int_attr(op, "axis", axis);
    return ir_result(op, 0);
}

MlirValue ir_make_range(IrBuilder *b, int start, int extent) {
    MlirType type = ir_block_type(ir_scalar_type(b->ir->context, SCALAR_I32), &(Shape){1, {extent}});
    MlirOperation op = ir_emit_op(b, OP_MAKE_RANGE, type, 0, NULL);
    ir_set_int_attr(op, "start", start);
    return ir_finish(b, op);
}

static MlirType reshaped_type(MlirValue x, const Shape *shape) {
    return ir_block_type(ir_element_type(ir_type(x)), shape);
}

MlirValue ir_broadcast(IrBuilder *b, MlirValue x, const Shape *shape) {
    Shape from = ir_shape(x);
    if (!from.rank)
        return ir_splat(b, x, reshaped_type(x, shape));
    while (from.rank < shape->rank)
        from = shape_with_axis(&from, 0, 1);
    x = ir_reshape(b, x, &from);
    return ir_emit(b, OP_BROADCAST, reshaped_type(x, shape), 1, &x);
}

MlirValue ir_reshape(IrBuilder *b, MlirValue x, const Shape *shape) {
    if (!ir_is_block(x))
        return ir_broadcast(b, x, shape);
    return ir_emit(b, shape->rank ? OP_RESHAPE : OP_UNSPLAT, reshaped_type(x, shape), 1, &x);
}

MlirValue ir_trans(IrBuilder *b, MlirValue x, const int *order) {
    Shape from = ir_shape(x), to = {.rank = from.rank};
    for (int axis = 0; axis < from.rank; axis++)
        to.extents[axis] = from.extents[order[axis]];
    MlirOperation op = ir_emit_op(b, OP_TRANS, reshaped_type(x, &to), 1, &x);
    ir_set_array_attr(op, "order", order, from.rank);
    return ir_finish(b, op);
}

MlirValue ir_axis_index(IrBuilder *b, const Shape *shape, int axis) {
    Shape line = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++)
        line.extents[i] = i == axis ? shape->extents[i] : 1;
    return ir_broadcast(b, ir_reshape(b, ir_make_range(b, 0, shape->extents[axis]), &line), shape);
}

MlirOperation ir_if(IrBuilder *b, MlirValue condition, MlirBlock then_block, MlirBlock else_block) {
    MlirOperation yield = mlirBlockGetTerminator(then_block);
    assert(ir_opcode(yield) == OP_YIELD);
    int count = ir_operand_count(yield);
    MlirType *types = ARENA_NEW(b->ir->arena, MlirType, count);
    for (int i = 0; i < count; i++)
        types[i] = ir_type(ir_operand(yield, i));
    return ir_create(b,
                     &(OpSpec){OP_IF, &condition, 1, types, count, (MlirBlock[]){then_block, else_block}, 2});
}

MlirOperation ir_for(IrBuilder *b, MlirValue lower, MlirValue upper, MlirValue step, int count,
                     const MlirValue *initial) {
    MlirValue *operands = ARENA_NEW(b->ir->arena, MlirValue, FOR_BOUNDS + count);
    MlirType *types = ARENA_NEW(b->ir->arena, MlirType, 1 + count);
    operands[0] = lower;
    operands[1] = upper;
    operands[2] = step;
    types[0] = ir_type(lower);
    for (int i = 0; i < count; i++) {
        operands[FOR_BOUNDS + i] = initial[i];
        types[1 + i] = ir_type(initial[i]);
    }
    MlirBlock body = ir_new_block(b, 1 + count, types);
    return ir_create(b, &(OpSpec){OP_FOR, operands, FOR_BOUNDS + count, types + 1, count, &body, 1});
}
