/* A loop that moves a whole block by uniform steps, as in `pointers += BK * stride`, carries one scalar
 * instead. The block is then plain index arithmetic, which can be analysed, and computed in any layout. */
#include "lowering/plan/passes.h"

static MlirValue uniform_operand(MlirOperation op, int index) {
    MlirOperation splat = ir_definer(ir_operand(op, index));
    return ir_opcode(splat) == OP_SPLAT ? ir_operand(splat, 0) : NO_VALUE;
}

/* The operand that `op` moves by a uniform step, or -1. */
static int moved_operand(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    if ((opcode == OP_ADDPTR || opcode == OP_ADDI || opcode == OP_SUBI) && uniform_operand(op, 1).ptr)
        return 0;
    return opcode == OP_ADDI && uniform_operand(op, 0).ptr ? 1 : -1;
}

static MlirValue moved_by(IrBuilder *b, MlirValue block, MlirValue distance) {
    return ir_binary(b, ir_scalar(block) == SCALAR_POINTER ? OP_ADDPTR : OP_ADDI, block,
                     ir_splat(b, distance, ir_type(block)));
}

static bool moves_uniformly(MlirOperation loop, int index) {
    MlirValue carried = ir_argument(ir_body(loop, 0), 1 + index),
              value = ir_operand(ir_terminator(loop, 0), index);
    for (int operand; (operand = moved_operand(ir_definer(value))) >= 0;)
        value = ir_operand(ir_definer(value), operand);
    return ir_is_block(carried) && ir_same(value, carried);
}

static MlirOperation carry_distance(Ir *ir, MlirOperation loop, int index) {
    MlirValue start = ir_operand(loop, FOR_BOUNDS + index);
    Scalar scalar = ir_scalar(start) == SCALAR_POINTER ? SCALAR_I64 : ir_scalar(start);
    IrBuilder b = ir_before(ir, loop);
    int last = ir_result_count(loop);
    loop = ir_add_carried(ir, loop, ir_zero(&b, ir_scalar_type(ir->context, scalar)));
    MlirValue carried = ir_argument(ir_body(loop, 0), 1 + index),
              distance = ir_argument(ir_body(loop, 0), 1 + last);

    MlirOperation yield = ir_terminator(loop, 0);
    b = ir_before(ir, yield);
    MlirValue step = ir_zero(&b, ir_type(distance));
    for (MlirValue value = ir_operand(yield, index); !ir_same(value, carried);) {
        MlirOperation op = ir_definer(value);
        int operand = moved_operand(op);
        step = ir_binary(&b, ir_opcode(op) == OP_SUBI ? OP_SUBI : OP_ADDI, step,
                         ir_resize_int(&b, uniform_operand(op, !operand), scalar));
        value = ir_operand(op, operand);
    }
    mlirOperationSetOperand(yield, last, ir_binary(&b, OP_ADDI, distance, step));

    b = ir_after_value(ir, carried);
    mlirValueReplaceAllUsesOfWith(carried, moved_by(&b, start, distance));
    b = ir_after(ir, loop);
    mlirValueReplaceAllUsesOfWith(ir_result(loop, index), moved_by(&b, start, ir_result(loop, last)));
    return loop;
}

void plan_inductions(Planner *p) {
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    /* Inner loops first, so that an outer loop sees their effect as one more step. */
    for (int i = loops.count - 1; i >= 0; i--) {
        MlirOperation loop = loops.items[i];
        for (int index = ir_result_count(loop) - 1; index >= 0; index--)
            if (moves_uniformly(loop, index))
                loop = carry_distance(p->ir, loop, index);
    }
}
