/* A program whose rings fill a multiprocessor would leave it idle while it starts and while it stores its
 * result. So one resident program runs many of the grid's in a loop, and its producer runs ahead from each
 * into the next. */
#include "lowering/analysis/guard.h"
#include "lowering/plan/passes.h"

#include <sys/param.h>

static MlirValue grid_query(IrBuilder *b, Opcode opcode, int axis, bool resident) {
    MlirOperation op = ir_emit_op(b, opcode, ir_scalar_type(b->ir->context, SCALAR_I32), 0, NULL);
    ir_set_int_attr(op, "axis", axis);
    if (resident)
        ir_set_int_attr(op, "resident", true);
    return ir_result(op, 0);
}

/* A loop may stand under the test that it has any passes, and under no other. */
static bool always_runs(MlirOperation loop) {
    MlirOperation outer = ir_parent(loop),
                  test = ir_opcode(outer) == OP_IF ? ir_definer(ir_operand(outer, 0)) : NO_OP;
    if (ir_opcode(test) == OP_CONSTANT ||
        (ir_opcode(test) == OP_CMPI && ir_same(ir_operand(test, 1), ir_operand(loop, 1))))
        outer = ir_parent(outer);
    return ir_opcode(outer) == OP_FUNC;
}

/* Programs are dealt out in turn, which is fair only if they all take as long. A kernel that asks for the
 * grid's size is dealing out work itself, and inline assembly or a print could tell which program really runs
 * it. */
static bool can_persist(Planner *p, Guard *guard) {
    int64_t ring_bytes = 0;
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        Opcode opcode = ir_opcode(*op);
        if (opcode == OP_NUM_PROGRAMS || opcode == OP_INLINE_ASM || opcode == OP_PRINT ||
            opcode == OP_ASSERT || opcode == OP_WHILE)
            return false;
        if (opcode == OP_RING_ALLOC)
            ring_bytes += ir_int_attr(*op, "stages") * ir_int_attr(*op, "stage_bytes");
        if (opcode == OP_RING_ACQUIRE && !always_runs(ir_parent(*op)))
            return false;
        for (int i = 0; opcode == OP_FOR && i < 3; i++)
            if (!guard_is_exact(guard, guard_range(guard, ir_operand(*op, i))))
                return false;
    }
    return 2 * ring_bytes > p->target->max_shared_bytes;
}

static void wrap_in_loop(Planner *p) {
    MlirBlock body = ir_body(p->ir->kernel, 0);
    MlirOperation end = ir_terminator(p->ir->kernel, 0);
    OpList ids = ir_collect(p->ir, p->ir->kernel, OP_PROGRAM_ID), work = {0};
    IR_EACH_OP(op, body)
        if (op.ptr != end.ptr && ir_opcode(op) != OP_RING_ALLOC)
            VEC_PUSH(p->ir->arena, &work, op);

    IrBuilder b = ir_before(p->ir, end);
    MlirValue extents[GRID_AXES], total = ir_i32(&b, 1), coordinates[GRID_AXES];
    for (int axis = 0; axis < GRID_AXES; axis++)
        total = ir_binary(&b, OP_MULI, total, extents[axis] = grid_query(&b, OP_NUM_PROGRAMS, axis, false));
    MlirValue first = grid_query(&b, OP_PROGRAM_ID, 0, true);
    MlirOperation loop = ir_for(&b, first, total, grid_query(&b, OP_NUM_PROGRAMS, 0, true), 0, NULL);
    b = ir_at_end(&b, ir_body(loop, 0));
    MlirValue rest = ir_argument(b.block, 0);
    for (int axis = 0; axis < GRID_AXES; axis++) {
        coordinates[axis] = ir_binary(&b, OP_REMUI, rest, extents[axis]);
        rest = ir_binary(&b, OP_DIVUI, rest, extents[axis]);
    }
    VEC_EACH(op, &work)
        ir_move(*op, &b);
    ir_emit_effect(&b, OP_YIELD, 0, NULL);
    VEC_EACH(id, &ids)
        ir_replace(*id, coordinates[ir_int_attr(*id, "axis")]);
}

void plan_persistence(Planner *p) {
    if (!p->plan->tensor_map_count || p->luxury_limit < LUXURY_PERSISTENCE)
        return;
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    bool suits = can_persist(p, &guard);
    guard_undo(&guard, mark);
    if (!suits || !guard_require(&guard, (PlanCheck){guard_program_count(&guard), 1, 0, INT32_MAX})) {
        guard_undo(&guard, mark);
        return;
    }
    wrap_in_loop(p);
    p->plan->persistent = true;
    p->dearest_luxury = MAX(p->dearest_luxury, LUXURY_PERSISTENCE);
}
