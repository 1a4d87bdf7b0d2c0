/* Creating ops. Functions that return a value fold as they go, so the value may be one that already exists.
 */
#pragma once

#include "ir/ir.h"

/* An insertion point: in `block`, before the op `before`, or at the end if that is null. */
typedef struct IrBuilder {
    Ir *ir;
    MlirBlock block;
    MlirOperation before;
    MlirLocation location;
} IrBuilder;

/* New ops take the location of `op`. */
IrBuilder ir_before(Ir *ir, MlirOperation op);
IrBuilder ir_after(Ir *ir, MlirOperation op);
IrBuilder ir_after_value(Ir *ir, MlirValue value);
IrBuilder ir_at_end(const IrBuilder *outer, MlirBlock block);
/* In a detached block with no arguments, as for an arm of ir_if. */
IrBuilder ir_in_new_block(const IrBuilder *outer);

typedef struct OpSpec {
    Opcode opcode;
    const MlirValue *operands;
    int operand_count;
    const MlirType *types;
    int result_count;
    const MlirBlock *blocks; /* detached blocks, one for each region; the op takes them over */
    int block_count;
} OpSpec;

/* Never folds. Attributes are set on the op afterwards. */
MlirOperation ir_create(IrBuilder *b, const OpSpec *spec);
/* An op with no result, such as a store or a terminator. */
MlirOperation ir_emit_effect(IrBuilder *b, Opcode opcode, int count, const MlirValue *operands);
/* An op with one result, on which the caller can set attributes. Never folds. */
MlirOperation ir_emit_op(IrBuilder *b, Opcode opcode, MlirType type, int count, const MlirValue *operands);
/* The result of such an op, once it has its attributes. If it folds, the op is gone. */
MlirValue ir_finish(IrBuilder *b, MlirOperation op);
/* An op with one result and no attribute. */
MlirValue ir_emit(IrBuilder *b, Opcode opcode, MlirType type, int count, const MlirValue *operands);
/* A detached block. Give it to an op, or destroy it with ir_discard_block. */
MlirBlock ir_new_block(const IrBuilder *b, int count, const MlirType *argument_types);
void ir_discard_block(MlirBlock block);

/* Constants of a scalar type, or splats for a block type. */
MlirValue ir_int(IrBuilder *b, MlirType type, int64_t value);
MlirValue ir_float(IrBuilder *b, MlirType type, double value);
/* Also of pointers. */
MlirValue ir_zero(IrBuilder *b, MlirType type);
MlirValue ir_i32(IrBuilder *b, int32_t value);
MlirValue ir_i64(IrBuilder *b, int64_t value);
MlirValue ir_bool(IrBuilder *b, bool value);

/* The result has the type of the first operand. */
MlirValue ir_binary(IrBuilder *b, Opcode opcode, MlirValue x, MlirValue y);
/* The result has the shape of `x`. */
MlirValue ir_cast(IrBuilder *b, Opcode opcode, MlirValue x, MlirType element);
/* Sign-extends or truncates. */
MlirValue ir_resize_int(IrBuilder *b, MlirValue x, Scalar to);
/* Between any two float types, rounding to nearest even. */
MlirValue ir_convert_float(IrBuilder *b, MlirValue x, Scalar to);
MlirValue ir_cmpi(IrBuilder *b, IntPredicate predicate, MlirValue x, MlirValue y);
MlirValue ir_cmpf(IrBuilder *b, FloatPredicate predicate, MlirValue x, MlirValue y);
MlirValue ir_select(IrBuilder *b, MlirValue condition, MlirValue x, MlirValue y);

/* A tt.get_program_id or a tt.get_num_programs. */
MlirValue ir_grid_query(IrBuilder *b, Opcode opcode, int axis);
MlirValue ir_make_range(IrBuilder *b, int start, int extent);
/* `scalar`, in the shape and layout of `like`. */
MlirValue ir_splat(IrBuilder *b, MlirValue scalar, MlirType like);
/* Splats a scalar. A block gains leading axes and is stretched as in NumPy. */
MlirValue ir_broadcast(IrBuilder *b, MlirValue x, const Shape *shape);
/* Either side may be a scalar. */
MlirValue ir_reshape(IrBuilder *b, MlirValue x, const Shape *shape);
MlirValue ir_trans(IrBuilder *b, MlirValue x, const int *order);
/* Each element's index along `axis`. */
MlirValue ir_axis_index(IrBuilder *b, const Shape *shape, int axis);

/* Both blocks end in OP_YIELD, whose operands give the result types. */
MlirOperation ir_if(IrBuilder *b, MlirValue condition, MlirBlock then_block, MlirBlock else_block);
/* The body is left empty: its arguments are the induction variable and then the carried values. */
MlirOperation ir_for(IrBuilder *b, MlirValue lower, MlirValue upper, MlirValue step, int count,
                     const MlirValue *initial);
