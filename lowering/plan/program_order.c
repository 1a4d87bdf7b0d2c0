/* Programs start in the order of their ids. Where they differ in length, as in causal attention, a long one
 * that starts last keeps the whole chip waiting. So the last programs swap ids, and run longest first. The
 * others keep their order, which suits the cache. */
#include "lowering/layout/access.h"
#include "lowering/plan/passes.h"

/* A few times what a chip runs at once. */
enum { LAST_WARPS = 4096 };
enum { SEARCH_DEPTH = 8 };

static int sign(int x) {
    return (x > 0) - (x < 0);
}

/* A guess at whether the integer rises (1) or falls (-1) with the program's id along the axis. */
static int trend(MlirValue value, int axis, int depth) {
    MlirOperation op = ir_definer(value);
    if (!depth)
        return 0;
    switch (ir_opcode(op)) {
    case OP_PROGRAM_ID: return ir_int_attr(op, "axis") == axis && !ir_int_attr(op, "resident");
    case OP_ADDI:
    case OP_MULI:
    case OP_MINSI:
    case OP_MAXSI:
        return sign(trend(ir_operand(op, 0), axis, depth - 1) + trend(ir_operand(op, 1), axis, depth - 1));
    case OP_SUBI:
        return sign(trend(ir_operand(op, 0), axis, depth - 1) - trend(ir_operand(op, 1), axis, depth - 1));
    case OP_DIVSI:
    case OP_DIVUI:
    case OP_SHLI:
    case OP_EXTSI:
    case OP_TRUNCI:
    case OP_HINT: return trend(ir_operand(op, 0), axis, depth - 1);
    default: return 0;
    }
}

static int trend_of_length(Ir *ir, int axis) {
    int sum = 0;
    OpList loops = ir_collect(ir, ir->kernel, OP_FOR);
    VEC_EACH(loop, &loops) {
        int growth =
            trend(ir_operand(*loop, 1), axis, SEARCH_DEPTH) - trend(ir_operand(*loop, 0), axis, SEARCH_DEPTH);
        if (growth && ir_contains(*loop, OP_MMA))
            sum += growth;
    }
    return sign(sum);
}

/* One that waits for another may count on the order, and some ops tell which program really runs them. */
static bool can_reorder(Ir *ir) {
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        Opcode opcode = ir_opcode(*op);
        if (opcode == OP_WHILE || opcode == OP_INLINE_ASM || opcode == OP_PRINT || opcode == OP_ASSERT ||
            ir_int_attr(*op, "volatile") || (ir_has_attr(*op, "sem") && !ir_is_unused(ir_result(*op, 0))))
            return false;
    }
    return true;
}

static MlirValue reversed(IrBuilder *b, MlirValue id, int axis) {
    return ir_binary(b, OP_SUBI, ir_binary(b, OP_SUBI, ir_grid_query(b, OP_NUM_PROGRAMS, axis), ir_i32(b, 1)),
                     id);
}

/* A row is the programs that differ only along axis 0. The last rows are run a column at a time. */
static void interleave_last_rows(Planner *p, IrBuilder *b, MlirValue ids[GRID_AXES]) {
    MlirValue width = ir_grid_query(b, OP_NUM_PROGRAMS, 0), height = ir_grid_query(b, OP_NUM_PROGRAMS, 1);
    MlirValue rows = ir_binary(b, OP_MULI, height, ir_grid_query(b, OP_NUM_PROGRAMS, 2)),
              row = ir_binary(b, OP_ADDI, ids[1], ir_binary(b, OP_MULI, ids[2], height));
    MlirValue wanted = ir_binary(b, OP_DIVUI, ir_i32(b, LAST_WARPS / p->options->num_warps), width);
    MlirValue count = ir_binary(b, OP_MINUI, rows, ir_binary(b, OP_ADDI, wanted, ir_i32(b, 1))),
              first = ir_binary(b, OP_SUBI, rows, count);

    IrBuilder last = ir_in_new_block(b), other = ir_in_new_block(b);
    MlirValue turn = ir_binary(&last, OP_ADDI, ids[0],
                               ir_binary(&last, OP_MULI, ir_binary(&last, OP_SUBI, row, first), width));
    MlirValue new_row = ir_binary(&last, OP_ADDI, first, ir_binary(&last, OP_REMUI, turn, count));
    MlirValue new_ids[] = {ir_binary(&last, OP_DIVUI, turn, count),
                           ir_binary(&last, OP_REMUI, new_row, height),
                           ir_binary(&last, OP_DIVUI, new_row, height)};
    ir_emit_effect(&last, OP_YIELD, GRID_AXES, new_ids);
    ir_emit_effect(&other, OP_YIELD, GRID_AXES, ids);
    MlirOperation branch = ir_if(b, ir_cmpi(b, CMP_UGE, row, first), last.block, other.block);
    for (int axis = 0; axis < GRID_AXES; axis++)
        ids[axis] = ir_result(branch, axis);
}

void plan_program_order(Planner *p) {
    Ir *ir = p->ir;
    int axis = 0;
    while (axis < GRID_AXES && !trend_of_length(ir, axis))
        axis++;
    if (axis == GRID_AXES || !p->options->use_guard || !can_reorder(ir))
        return;
    bool rises = trend_of_length(ir, axis) > 0;
    OpList queries = ir_collect(ir, ir->kernel, OP_PROGRAM_ID);
    IrBuilder b = ir_before(ir, mlirBlockGetFirstOperation(ir_body(ir->kernel, 0)));
    MlirValue ids[GRID_AXES];
    for (int i = 0; i < GRID_AXES; i++)
        ids[i] = ir_grid_query(&b, OP_PROGRAM_ID, i);
    if (axis == 0)
        interleave_last_rows(p, &b, ids);
    if (rises)
        ids[axis] = reversed(&b, ids[axis], axis);
    VEC_EACH(query, &queries)
        ir_replace(*query, ids[ir_int_attr(*query, "axis")]);
}
