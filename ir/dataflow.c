#include "ir/dataflow.h"

#include "ir/rewrite.h"

/* Returns whether something that was already visited has changed. */
static bool visit(const Dataflow *flow, MlirOperation op) {
    bool changed = false;
    flow->transfer(flow->context, op);
    for (int i = 0; i < ir_operand_count(op); i++) {
        MlirValue targets[2];
        for (int j = ir_flow_targets((Use){op, i}, targets) - 1; j >= 0; j--)
            changed |= flow->join(flow->context, targets[j], ir_operand(op, i)) &&
                       ir_opcode(op) == OP_YIELD && ir_is_loop(ir_parent(op));
    }
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            changed |= visit(flow, inner);
    return changed;
}

void ir_solve(const Ir *ir, const Dataflow *flow) {
    while (visit(flow, ir->kernel))
        continue;
}
