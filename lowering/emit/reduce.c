/* A reduction, step by step. Afterwards every thread that took part has the same result, bit for bit. */
#include "lowering/emit/partials.h"

static Partial combine_tree(const Combiner *c, Partial *partials, int count) {
    for (int gap = 1; gap < count; gap *= 2)
        for (int i = 0; i < count; i += 2 * gap)
            partials[i] = partial_combine(c, partials[i], partials[i + gap]);
    return partials[0];
}

/* A few chains in turn keep the pipeline full, yet leave few values live and let products fuse into the sums.
 */
static Partial over_registers(const Combiner *c, const Step *step, Bits index) {
    Partial chains[2] = {0};
    int count = 1 << bits_count(step->bits);
    for (int i = 0; i < count; i++)
        chains[i >= count / 2] =
            partial_combine(c, chains[i >= count / 2], combiner_at(c, index | bits_deposit(i, step->bits)));
    return combine_tree(c, chains, COUNT_OF(chains));
}

static Partial over_lanes(const Combiner *c, const Step *step, Partial partial) {
    const Emitter *e = c->emitter;
    if (bits_count(step->bits) == c->layout->lane_bits && c->identity &&
        e->hooks->can_reduce_warp(e->code.target, c->opcode, ir_scalar(ir_operand(c->op, 0)))) {
        LLVMValueRef total = e->hooks->reduce_warp(&e->code, c->opcode, partial.values[0]);
        return (Partial){arena_copy(e->ir->arena, (const void *)&total, sizeof(LLVMValueRef)), NULL};
    }
    EACH_BIT(bit, step->bits) {
        Bits lane = layout_thread_bits(c->layout, bit);
        Partial other = partial_shuffle(c, partial, code_i32(&e->code, lane), true);
        /* A user's combiner may round differently with its sides swapped, so both lanes use one order. */
        LLVMValueRef is_first = c->opcode == OP_NONE ? emit_thread_clear(e, lane) : NULL;
        partial = partial_combine(c, partial_select(c, is_first, partial, other),
                                  partial_select(c, is_first, other, partial));
    }
    return partial;
}

static Partial over_warps(const Combiner *c, const Step *step, Bits index) {
    Partial partials[MAX_WARPS];
    combiner_collect(c, step, index, false, partials);
    return combine_tree(c, partials, 1 << bits_count(step->bits));
}

void emit_reduce(Emitter *e, MlirOperation op) {
    Combiner c = combiner_start(e, op, false);
    Steps plan = steps_plan(c.layout, op);
    for (const Step *step = plan.steps; step < plan.steps + plan.count; step++) {
        if (step->kind == STEP_WARPS)
            combiner_publish(&c, step);
        for (int number = 0; number < c.layout->count; number++) {
            Bits index = c.layout->indices[number];
            if (index & ~step->remaining)
                continue;
            c.partials[number] = step->kind == STEP_REGISTERS ? over_registers(&c, step, index)
                                 : step->kind == STEP_LANES   ? over_lanes(&c, step, c.partials[number])
                                                              : over_warps(&c, step, index);
        }
    }
    Linear map;
    index_source_map(op, &map);
    const Layout *layout = emit_layout(e, ir_result(op, 0));
    for (int i = 0; i < c.width; i++) {
        LLVMValueRef *results = emit_define(e, ir_result(op, i));
        for (int number = 0; number < layout->count; number++)
            results[number] = combiner_at(&c, linear_apply(&map, layout->indices[number])).values[i];
    }
}
