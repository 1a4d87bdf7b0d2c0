/* A program whose rings fill a multiprocessor would leave it idle while it starts and while it stores its
 * result. So one resident program runs many of the grid's in a loop, and its producer runs ahead from each
 * into the next. */
#include "lowering/analysis/guard.h"
#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/occupancy.h"

#include <sys/param.h>

static MlirValue resident_query(IrBuilder *b, Opcode opcode) {
    MlirValue answer = ir_grid_query(b, opcode, 0);
    ir_set_int_attr(ir_definer(answer), "resident", true);
    return answer;
}

/* A loop may stand under the test that it has any passes, and under no other. */
static bool always_runs(MlirOperation loop) {
    if (ir_opcode(loop) == OP_FUNC)
        return true;
    MlirOperation outer = ir_parent(loop),
                  test = ir_opcode(outer) == OP_IF ? ir_definer(ir_operand(outer, 0)) : NO_OP;
    if (ir_opcode(test) == OP_CONSTANT ||
        (ir_opcode(test) == OP_CMPI && ir_same(ir_operand(test, 0), ir_operand(loop, 0)) &&
         ir_same(ir_operand(test, 1), ir_operand(loop, 1))))
        outer = ir_parent(outer);
    return ir_opcode(outer) == OP_FUNC;
}

/* Programs are dealt out in turn, which is fair only if they all take as long. A kernel that asks for the
 * grid's size is dealing out work itself, and inline assembly or a print could tell which program really runs
 * it. */
static bool can_persist(Planner *p, Guard *guard) {
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        Opcode opcode = ir_opcode(*op);
        if (opcode == OP_NUM_PROGRAMS || opcode == OP_INLINE_ASM || opcode == OP_PRINT ||
            opcode == OP_ASSERT || opcode == OP_WHILE)
            return false;
        if (opcode == OP_RING_ACQUIRE && !always_runs(ir_parent(*op)))
            return false;
        for (int i = 0; opcode == OP_FOR && i < FOR_BOUNDS; i++)
            if (!guard_is_exact(guard, guard_range(guard, ir_operand(*op, i))))
                return false;
    }
    return fills_multiprocessor(p);
}

static MlirOperation wrap_in_loop(Planner *p) {
    MlirBlock body = ir_body(p->ir->kernel, 0);
    MlirOperation end = ir_terminator(p->ir->kernel, 0);
    OpList ids = ir_collect(p->ir, p->ir->kernel, OP_PROGRAM_ID), work = {0};
    IR_EACH_OP(op, body)
        if (op.ptr != end.ptr && ir_opcode(op) != OP_RING_ALLOC)
            VEC_PUSH(p->ir->arena, &work, op);

    IrBuilder b = ir_before(p->ir, end);
    MlirValue extents[GRID_AXES], total = ir_i32(&b, 1), coordinates[GRID_AXES];
    for (int axis = 0; axis < GRID_AXES; axis++)
        total = ir_binary(&b, OP_MULI, total, extents[axis] = ir_grid_query(&b, OP_NUM_PROGRAMS, axis));
    MlirValue first = resident_query(&b, OP_PROGRAM_ID);
    MlirOperation loop = ir_for(&b, first, total, resident_query(&b, OP_NUM_PROGRAMS), 0, NULL);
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
    return loop;
}

/* The value as it is in the partner's program. It is arithmetic on the program's number, and on what both
 * share. */
static MlirValue for_partner(IrBuilder *b, MlirOperation loop, MlirValue value, Table *map) {
    MlirOperation op = ir_definer(value);
    if (op.ptr && ir_is_inside(op, loop) && !table_get(map, value.ptr)) {
        for (int i = 0; i < ir_operand_count(op); i++)
            for_partner(b, loop, ir_operand(op, i), map);
        ir_clone(b, op, map);
    }
    return ir_mapped(map, value);
}

/* What a loop carries in the partner's program is out of reach. */
static bool uses_carried_value(MlirOperation op) {
    for (int i = 0; i < ir_operand_count(op); i++) {
        MlirValue value = ir_operand(op, i);
        if (mlirValueIsAOpResult(value) ? uses_carried_value(ir_definer(value))
                                        : induction_step(value).ptr != NULL)
            return true;
    }
    return false;
}

static void share_tile(Planner *p, MlirOperation loop, MlirOperation load, MlirValue partner,
                       MlirValue paired) {
    const Tile *tile = tile_of(p->ir, ir_operand(load, 1));
    uint32_t *rows = &p->plan->tensor_maps[ir_int_attr(load, "map")].box[1];
    bool splits_rows = tile_filled_panels(tile) % 2;
    if ((splits_rows && *rows % (2 * SWIZZLE_ROWS)) || uses_carried_value(load))
        return;
    *rows /= splits_rows ? 2 : 1;
    IrBuilder b = ir_before(p->ir, load);
    Table map = {.arena = p->ir->arena};
    ir_map(&map, ir_argument(ir_body(loop, 0), 0), partner);
    MlirValue shared = paired;
    for (int i = 2; i < ir_operand_count(load); i++) {
        MlirValue theirs = for_partner(&b, loop, ir_operand(load, i), &map);
        shared = ir_binary(&b, OP_ANDI, shared, ir_cmpi(&b, CMP_EQ, ir_operand(load, i), theirs));
    }
    ir_append_operand(p->ir, load, shared);
}

/* Neighbouring programs often want the same tile. Run as a cluster, they find that out from each other's
 * addresses, and fetch it from the L2 cache once. Neither may end while the other can still release its
 * stages. */
static void pair_up(Planner *p, MlirOperation loop) {
    MlirValue own = ir_argument(ir_body(loop, 0), 0);
    IrBuilder b = ir_after_value(p->ir, own);
    MlirValue partner = ir_binary(&b, OP_XORI, own, ir_i32(&b, 1)),
              paired = ir_cmpi(&b, CMP_SLT, partner, ir_operand(loop, 1));
    b = ir_after(p->ir, loop);
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        if (ir_opcode(*op) == OP_TENSOR_LOAD)
            share_tile(p, loop, *op, partner, paired);
        else if (ir_opcode(*op) == OP_RING_RELEASE)
            ir_append_operand(p->ir, *op, paired);
        else if (ir_opcode(*op) == OP_RING_ALLOC)
            ir_emit_effect(&b, OP_RING_DRAIN, 1, (MlirValue[]){ir_result(*op, 0)});
    }
    p->plan->cluster = 2;
}

/* The power of two that the node's value was measured to be a multiple of, as far as a sector's size. */
static int64_t known_multiple(const Planner *p, int index) {
    const PlanNode *node = &p->plan->nodes[index];
    if (node->op == PLAN_MULTIPLY)
        return MIN(SECTOR_BYTES, known_multiple(p, node->left) * known_multiple(p, node->right));
    return node->op == PLAN_ARGUMENT   ? p->ir->params.items[node->value].divisibility
           : node->op == PLAN_CONSTANT ? (int)bits_lowest(node->value | SECTOR_BYTES)
                                       : 1;
}

/* Keeping in step with a partner costs a little, which a lone warp group and tf32's short passes cannot hide.
 * It is repaid many times over where rows do not start on a sector, since the engine then fetches more than
 * it needs. */
static bool gains_from_pairs(const Planner *p) {
    const TensorMapRecipe *maps = p->plan->tensor_maps;
    for (int i = 0; i < p->plan->tensor_map_count; i++)
        if (known_multiple(p, maps[i].stride_nodes[1]) < SECTOR_BYTES)
            return true;
    return p->threads.warps > GROUP_WARP_BITS && maps[0].element_bytes < 4;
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
    MlirOperation loop = wrap_in_loop(p);
    if (gains_from_pairs(p))
        pair_up(p, loop);
    p->plan->persistent = true;
    p->dearest_luxury = MAX(p->dearest_luxury, LUXURY_PERSISTENCE);
}
