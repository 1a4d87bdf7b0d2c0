#include "lowering/layout/scratch.h"

#include "lowering/layout/access.h"
#include "lowering/layout/conversion.h"
#include "lowering/layout/steps.h"

/* The last vector may be partly padding. */
static int whole_bytes(MlirValue value) {
    Shape shape = ir_shape(value);
    return round_up((int)shape_elements(&shape) * scalar_bytes(ir_scalar(value)), CHUNK_BYTES);
}

int scratch_bytes(Ir *ir, const Target *target, MlirOperation op) {
    const Layout *layout = ir_operand_count(op) ? layout_of(ir, ir_operand(op, 0)) : NULL;
    Linear map;
    switch (ir_opcode(op)) {
    case OP_CONVERT:
        return conversion_plan(target, layout, layout_of(ir, ir_result(op, 0)),
                               scalar_bytes(ir_scalar(ir_result(op, 0))))
            .bytes;
    case OP_REDUCE:
    case OP_SCAN: return steps_plan(layout, op).bytes;
    case OP_RESHAPE: return index_source_map(op, &map) ? 0 : whole_bytes(ir_operand(op, 0));
    case OP_GATHER: return whole_bytes(ir_operand(op, 0));
    case OP_HISTOGRAM: return whole_bytes(ir_result(op, 0));
    default: return is_access(op) && access_shares_result(ir, op) ? whole_bytes(ir_result(op, 0)) : 0;
    }
}
