/* Moves ops that only compute to where a reader would look for them. */
#include "ir/names.h"
#include "ir/simplify.h"
#include "lowering/print/thread/writer.h"

static bool only_computes(MlirOperation op) {
    return ir_has_trait(op, TRAIT_PURE) && !ir_has_attr(op, "bytes") && !ir_region_count(op);
}

/* Each version of an access computes its indices and masks for itself. Those that the source names, and that
 * the usual version needs, are shown once instead. */
static void share_named_values(Ir *ir, MlirOperation branch) {
    Slice named = ir_slice(ir, ir_body(branch, 0));
    for (MlirOperation op = mlirBlockGetFirstOperation(named.block); only_computes(op); op = ir_next(op))
        if (ir_variable_of(ir_result(op, 0)))
            ir_slice_add_op(&named, op);
    IR_EACH_OP(op, named.block)
        if (ir_slice_has(&named, op.ptr))
            mlirOperationMoveBefore(op, branch);
}

/* The scalars that a pass makes up lie wherever their operands first are, far from the line that they serve.
 */
static void sink_to_first_use(MlirOperation op) {
    MlirOperation first = NO_OP;
    IR_EACH_USE(use, ir_result(op, 0)) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        while (mlirOperationGetBlock(user).ptr != mlirOperationGetBlock(op).ptr)
            user = ir_parent(user);
        first = !first.ptr || mlirOperationIsBeforeInBlock(user, first) ? user : first;
    }
    if (first.ptr)
        mlirOperationMoveBefore(op, first);
}

void arrange_for_reading(Ir *ir) {
    OpList ops = ir_collect(ir, ir->kernel, OP_IF);
    VEC_EACH(op, &ops)
        if (is_version_test(*op))
            share_named_values(ir, *op);
    ir_simplify(ir);
    ops = ir_collect(ir, ir->kernel, OP_NONE);
    for (int i = ops.count - 1; i >= 0; i--) {
        MlirOperation op = ops.items[i];
        if (only_computes(op) && ir_operand_count(op) && !ir_is_block(ir_result(op, 0)) &&
            !ir_variable_of(ir_result(op, 0)))
            sink_to_first_use(op);
    }
}
