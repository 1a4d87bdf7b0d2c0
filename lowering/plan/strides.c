/* Int32 offsets may wrap, so each element's address is strictly a sum, a widening and another sum. Where the
 * guard can rule that out, a block of pointers becomes one base and uniform strides: a thread then keeps one
 * address, and its other accesses are constant offsets from it. */
#include "lowering/analysis/forms.h"
#include "lowering/analysis/polynomial.h"
#include "lowering/hooks.h"
#include "lowering/layout/access.h"
#include "lowering/plan/passes.h"

static bool never_wraps(Planner *p, const Form *form, MlirValue pointers) {
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    /* Reading a polynomial leaves the guard checking every step that could wrap. */
    if (ir_is_int(form->holds, 1) ||
        (p->options->use_guard && !polynomial_of(&guard, pointers, NULL).invalid))
        return true;
    guard_undo(&guard, mark);
    return false;
}

/* (base + offsets) + step becomes (base + step) + offsets, so a loop holds 32 bits for each address, not 64.
 */
static void move_step_to_base(IrBuilder *b, MlirOperation access) {
    MlirOperation stepped = ir_definer(access_pointer(access));
    if (ir_opcode(stepped) != OP_ADDPTR || ir_definer_opcode(ir_operand(stepped, 0)) != OP_ADDPTR)
        return;
    MlirOperation start = ir_definer(ir_operand(stepped, 0));
    MlirOperation base = ir_definer(ir_operand(start, 0)), step = ir_definer(ir_operand(stepped, 1));
    if (ir_opcode(base) != OP_SPLAT || ir_opcode(step) != OP_SPLAT)
        return;
    MlirValue moved = ir_binary(b, OP_ADDPTR, ir_operand(base, 0), ir_operand(step, 0));
    mlirOperationSetOperand(
        access, access_pointer_index(access),
        ir_binary(b, OP_ADDPTR, ir_splat(b, moved, ir_type(ir_result(base, 0))), ir_operand(start, 1)));
}

void plan_strides(Planner *p) {
    /* Buffer instructions do better still. */
    if (p->target->hooks->takes_buffer)
        return;
    FormTable forms = {.ir = p->ir, .forms.arena = p->ir->arena};
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        if (!is_access(*op) || !ir_is_block(access_pointer(*op)))
            continue;
        MlirValue pointers = access_pointer(*op);
        const Form *form = access_best_layout(p->ir, *op, p->threads)->count > access_of(*op).hoped
                               ? form_of(&forms, pointers)
                               : NULL;
        IrBuilder b = ir_before(p->ir, *op);
        if (form && never_wraps(p, form, pointers))
            mlirOperationSetOperand(*op, access_pointer_index(*op), form_build_pointers(&b, form));
        else if (access_of(*op).hoped * ir_pointee_bytes(pointers) < CHUNK_BYTES)
            move_step_to_base(&b, *op);
    }
}
