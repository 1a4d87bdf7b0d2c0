/* Splits a kernel that uses the copy engine in two. The user's warps keep everything but the copies. A warp
 * that is added runs a copy of the kernel from which all else has been removed, and so runs as far ahead as
 * the rings allow. */
#include "ir/simplify.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/occupancy.h"

/* The producer's group gives up the registers that it does not need. */
enum {
    GROUP_WARPS = 1 << GROUP_WARP_BITS,
    REGISTER_STEP = 8,
    PRODUCER_REGISTERS = 24,
    PAIRED_PRODUCER_REGISTERS = 40
};

static bool belongs_to_its_group(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    MlirOperation group = op;
    while (group.ptr && ir_opcode(group) != OP_WARP_GROUP)
        group = ir_parent(group);
    bool produces = opcode == OP_RING_ACQUIRE || opcode == OP_TENSOR_LOAD || opcode == OP_RING_COMMIT ||
                    opcode == OP_RING_DRAIN;
    return !group.ptr || produces == ir_int_attr(group, "single_thread");
}

/* A store's tile is not written again, or given up, before the store is done with it. */
static void await_stores(Ir *ir, MlirOperation group) {
    OpList stores = ir_collect(ir, group, OP_TENSOR_STORE);
    VEC_EACH(store, &stores) {
        MlirValue tile = ir_operand(*store, 0);
        if (store > stores.items && ir_same(ir_operand(store[-1], 0), tile))
            continue;
        MlirOperation alloc = ir_definer(tile), top = ir_ancestor_in(alloc, ir_body(group, 0));
        IrBuilder b = ir_after(ir, alloc);
        if (ir_loop_depth(alloc))
            ir_emit_effect(&b, OP_TENSOR_WAIT, 1, &tile);
        if (top.ptr != alloc.ptr)
            mlirOperationMoveBefore(alloc, top);
        b = ir_before(ir, ir_terminator(group, 0));
        ir_set_int_attr(ir_emit_effect(&b, OP_TENSOR_WAIT, 1, &tile), "reads_only", true);
    }
}

static void describe_group(MlirOperation group, int first_warp, int warps) {
    ir_set_int_attr(group, "first_warp", first_warp);
    ir_set_int_attr(group, "warps", warps);
}

void plan_warp_roles(Planner *p) {
    if (!p->plan->tensor_map_count)
        return;
    Ir *ir = p->ir;
    int warps = p->options->num_warps;
    int each = starting_registers(p);
    MlirOperation end = ir_terminator(ir->kernel, 0);
    IrBuilder b = ir_before(ir, end), inside = ir_in_new_block(&b);
    IR_EACH_OP(op, ir_body(ir->kernel, 0))
        if (op.ptr != end.ptr && ir_opcode(op) != OP_RING_ALLOC)
            ir_move(op, &inside);
    ir_emit_effect(&inside, OP_SCALAR_YIELD, 0, NULL);
    ir_set_int_attr(ir_emit_effect(&b, OP_BARRIER, 0, NULL), "cluster", p->plan->cluster > 1);
    MlirOperation consumers =
        ir_create(&b, &(OpSpec){.opcode = OP_WARP_GROUP, .blocks = &inside.block, .block_count = 1});
    b = ir_before(ir, consumers);
    MlirOperation producer = ir_clone(&b, consumers, &(Table){.arena = ir->arena});

    int producer_warps = each ? GROUP_WARPS : 1;
    describe_group(consumers, 0, warps);
    describe_group(producer, warps, producer_warps);
    ir_set_int_attr(producer, "single_thread", true);
    p->plan->threads += producer_warps * p->target->warp_size;
    if (each) {
        int groups = warps / GROUP_WARPS;
        ir_set_int_attr(ir->kernel, "tt.registers", each);
        /* In a pair, the producer works out its partner's addresses too. */
        int producer_registers = p->plan->cluster > 1 ? PAIRED_PRODUCER_REGISTERS : PRODUCER_REGISTERS;
        ir_set_int_attr(producer, "registers", producer_registers);
        ir_set_int_attr(consumers, "registers",
                        (each + (each - producer_registers) / groups) / REGISTER_STEP * REGISTER_STEP);
        ir_set_int_attr(consumers, "gains_registers", true);
    }
    await_stores(ir, consumers);
    ir_remove_effects(ir, belongs_to_its_group);
}
