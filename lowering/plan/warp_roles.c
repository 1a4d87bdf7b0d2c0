/* Splits a kernel that uses the copy engine in two. The user's warps keep everything but the copies. A warp
 * that is added runs a copy of the kernel from which all else has been removed, and so runs as far ahead as
 * the rings allow. */
#include "ir/simplify.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/streams.h"

/* Registers are handed out to whole groups of four warps, all of which start with as many. The producer's
 * group then gives up what it does not need. That lets two consumer groups fill a multiprocessor, or two
 * programs of one. */
enum {
    GROUP_WARPS = 1 << GROUP_WARP_BITS,
    REGISTER_STEP = 8,
    PRODUCER_REGISTERS = 24,
    PAIRED_PRODUCER_REGISTERS = 40
};
static const int starting_registers[] = {[1] = 128, [2] = 168};

/* With fewer sums than this, a thread does not run short of registers. */
enum { MANY_SUMS = 96 };
/* ptxas refuses an instruction whose operands outnumber the starting registers, less a few of its own. */
enum { RESERVED_REGISTERS = 40 };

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
        MlirOperation alloc = ir_definer(tile), top = alloc;
        while (ir_parent(top).ptr != group.ptr)
            top = ir_parent(top);
        IrBuilder b = ir_after(ir, alloc);
        if (ir_loop_depth(alloc))
            ir_emit_effect(&b, OP_TENSOR_WAIT, 1, &tile);
        if (top.ptr != alloc.ptr)
            mlirOperationMoveBefore(alloc, top);
        b = ir_before(ir, ir_terminator(group, 0));
        ir_set_int_attr(ir_emit_effect(&b, OP_TENSOR_WAIT, 1, &tile), "reads_only", true);
    }
}

static bool needs_more_registers(const Planner *p) {
    int64_t ring_bytes = 0;
    OpList rings = ir_collect(p->ir, p->ir->kernel, OP_RING_ALLOC);
    VEC_EACH(ring, &rings)
        ring_bytes += ring_size(*ring);
    /* One group that has a multiprocessor to itself can have all it wants. */
    if (p->options->num_warps == GROUP_WARPS && 2 * ring_bytes > p->target->max_shared_bytes)
        return false;
    OpList products = ir_collect(p->ir, p->ir->kernel, OP_MMA);
    int64_t sums = 0;
    VEC_EACH(product, &products) {
        int instruction_sums = (int)ir_int_attr(*product, "columns") / 2;
        if (instruction_sums > starting_registers[p->options->num_warps / GROUP_WARPS] - RESERVED_REGISTERS)
            return false;
        Shape shape = ir_shape(ir_result(*product, 0));
        sums += shape_elements(&shape) >> (p->threads.lanes + p->threads.warps);
    }
    return sums >= MANY_SUMS;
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
    bool moves_registers = needs_more_registers(p);
    MlirOperation end = ir_terminator(ir->kernel, 0);
    IrBuilder b = ir_before(ir, end), inside = ir_at_end(&b, ir_new_block(&b, 0, NULL));
    IR_EACH_OP(op, ir_body(ir->kernel, 0))
        if (op.ptr != end.ptr && ir_opcode(op) != OP_RING_ALLOC)
            ir_move(op, &inside);
    ir_emit_effect(&inside, OP_SCALAR_YIELD, 0, NULL);
    ir_set_int_attr(ir_emit_effect(&b, OP_BARRIER, 0, NULL), "cluster", p->plan->cluster > 1);
    MlirOperation consumers =
        ir_create(&b, &(OpSpec){.opcode = OP_WARP_GROUP, .blocks = &inside.block, .block_count = 1});
    b = ir_before(ir, consumers);
    MlirOperation producer = ir_clone(&b, consumers, &(Table){.arena = ir->arena});

    int producer_warps = moves_registers ? GROUP_WARPS : 1;
    describe_group(consumers, 0, warps);
    describe_group(producer, warps, producer_warps);
    ir_set_int_attr(producer, "single_thread", true);
    p->plan->threads += producer_warps * p->target->warp_size;
    if (moves_registers) {
        int groups = warps / GROUP_WARPS, each = starting_registers[groups];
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
