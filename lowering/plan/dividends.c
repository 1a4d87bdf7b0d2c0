/* Signed division truncates, so `offsets % n` and `offsets // n` keep their runs only if no offset is
 * negative. Where the host can check that, the guard does, and the division becomes unsigned, which is also
 * cheaper. */
#include "lowering/analysis/guard.h"
#include "lowering/plan/passes.h"

/* Offsets such as `i - padding` are meant to go below zero, and guarding them would only cost a second
 * compile. */
static bool may_be_meant_negative(MlirValue value, int depth) {
    MlirOperation op = ir_definer(value);
    int64_t constant;
    if (ir_match_int(value, &constant))
        return constant < 0;
    if (!op.ptr || !ir_is_block(value))
        return false;
    bool found = ir_opcode(op) == OP_SUBI || !depth;
    for (int i = 0; !found && i < ir_operand_count(op); i++)
        found = may_be_meant_negative(ir_operand(op, i), depth - 1);
    return found;
}

enum { INDEX_DEPTH = 10 };

void plan_dividends(Planner *p) {
    Guard guard = {.ir = p->ir, .plan = p->plan};
    OpList ops = p->options->use_guard ? ir_collect(p->ir, p->ir->kernel, OP_NONE) : (OpList){0};
    VEC_EACH(op, &ops) {
        Opcode opcode = ir_opcode(*op);
        if ((opcode != OP_DIVSI && opcode != OP_REMSI) || !ir_is_block(ir_result(*op, 0)))
            continue;
        MlirValue dividend = ir_operand(*op, 0), divisor = ir_operand(*op, 1);
        GuardMark mark = guard_mark(&guard);
        if (may_be_meant_negative(dividend, INDEX_DEPTH) ||
            !guard_require(&guard, (PlanCheck){guard_range(&guard, dividend), 1, 0, INT64_MAX}) ||
            !guard_require(&guard, (PlanCheck){guard_range(&guard, divisor), 1, 1, INT64_MAX})) {
            guard_undo(&guard, mark);
            continue;
        }
        IrBuilder b = ir_before(p->ir, *op);
        ir_replace(*op, ir_binary(&b, opcode == OP_DIVSI ? OP_DIVUI : OP_REMUI, dividend, divisor));
    }
}
