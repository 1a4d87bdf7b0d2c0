#include "lowering/layout/steps.h"

#include "ir/rewrite.h"
#include "lowering/layout/tile.h"

Opcode combiner_opcode(MlirOperation op) {
    MlirBlock body = ir_body(op, 0);
    MlirOperation first = mlirBlockGetFirstOperation(body), yield = ir_terminator(op, 0);
    if (ir_operand_count(op) != 1 || ir_next(first).ptr != yield.ptr || !ir_has_trait(first, TRAIT_COMMUTES))
        return OP_NONE;
    MlirValue x = ir_operand(first, 0), y = ir_operand(first, 1);
    bool on_arguments = ir_owner(x).ptr == op.ptr && ir_owner(y).ptr == op.ptr && !ir_same(x, y);
    return on_arguments && ir_same(ir_operand(yield, 0), ir_result(first, 0)) ? ir_opcode(first) : OP_NONE;
}

static StepKind kind_of(const Layout *layout, Bits bit) {
    return bit & layout->registers           ? STEP_REGISTERS
           : bit & layout_lane_reach(layout) ? STEP_LANES
                                             : STEP_WARPS;
}

int steps_array_bytes(MlirOperation op, int operand, int slots) {
    return round_up(slots * scalar_bytes(ir_scalar(ir_operand(op, operand))), CHUNK_BYTES);
}

Linear steps_slots(const Layout *layout, const Step *step) {
    Bits lanes = step->remaining & layout_lane_reach(layout);
    Bits order[] = {step->together, lanes, step->bits & ~step->together, step->remaining & ~lanes};
    Linear indices = {0};
    for (int i = 0; i < COUNT_OF(order); i++)
        EACH_BIT(bit, order[i])
            linear_push(&indices, bit);
    return linear_transpose(&indices, index_bit_count(&layout->shape));
}

/* A reduction may take the bits in any order, so it has at most one step of each kind. */
static void plan_reduction(const Layout *layout, Bits axis, Steps *plan) {
    Bits sets[] = {layout->registers, layout_lane_reach(layout), layout_warp_reach(layout)};
    for (StepKind kind = STEP_REGISTERS; kind <= STEP_WARPS; kind++)
        if (axis & sets[kind])
            plan->steps[plan->count++] = (Step){.kind = kind, .bits = axis & sets[kind]};
}

/* A scan takes them from the lowest up. The lanes of one step are evenly spaced. */
static void plan_scan(const Layout *layout, Bits axis, Steps *plan) {
    EACH_BIT(bit, axis) {
        StepKind kind = kind_of(layout, bit);
        bool continues = plan->count && plan->steps[plan->count - 1].kind == kind &&
                         (kind != STEP_LANES ||
                          layout_thread_bits(layout, bit) == layout_thread_bits(layout, bit >> 1) << 1);
        if (!continues)
            plan->steps[plan->count++].kind = kind;
        plan->steps[plan->count - 1].bits |= bit;
    }
}

Steps steps_plan(const Layout *layout, MlirOperation op) {
    Steps plan = {0};
    Bits axis = index_axis_bits(&layout->shape, (int)ir_int_attr(op, "axis")),
         remaining = index_all_bits(&layout->shape);
    (ir_opcode(op) == OP_REDUCE ? plan_reduction : plan_scan)(layout, axis, &plan);
    for (Step *step = plan.steps; step < plan.steps + plan.count; step++) {
        step->offset = plan.bytes;
        step->slots = 1 << bits_count(remaining);
        step->remaining = remaining &= ~step->bits;
        for (int i = 0; step->kind == STEP_WARPS && i < ir_operand_count(op); i++) {
            plan.bytes += steps_array_bytes(op, i, step->slots);
            int vector = CHUNK_BYTES / scalar_bytes(ir_scalar(ir_operand(op, i)));
            step->together |= bits_deposit(vector - 1, step->bits);
        }
    }
    return plan;
}
