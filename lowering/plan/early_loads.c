/* Small loads beside a loop's products, such as scales, are not worth a ring. But the assembler moves nothing
 * across a product's waits, so they are moved to the top of the pass, and arrive while the products run. */
#include "lowering/layout/access.h"
#include "lowering/plan/streams.h"

enum { MOST_ELEMENTS = 512 };
/* Of one loop. Each costs a walk over the body. */
enum { MAX_EXAMINED_LOADS = 32 };

/* Returns false if the load needs more than arithmetic on what the pass starts with. */
static bool find_inputs(Ir *ir, MlirOperation load, OpList *out_ops) {
    Slice slice = ir_slice(ir, mlirOperationGetBlock(load));
    ir_slice_add_op(&slice, load);
    IR_EACH_OP(op, slice.block) {
        if (!ir_slice_has(&slice, op.ptr))
            continue;
        if (op.ptr != load.ptr && !ir_has_trait(op, TRAIT_PURE))
            return false;
        VEC_PUSH(ir->arena, out_ops, op);
    }
    return true;
}

static void start_loads_early(Ir *ir, MlirOperation loop) {
    OpList late = {0};
    bool multiplied = false;
    IR_EACH_OP(op, ir_body(loop, 0)) {
        multiplied |= ir_opcode(op) == OP_MMA;
        if (multiplied && ir_opcode(op) == OP_LOAD && late.count < MAX_EXAMINED_LOADS)
            VEC_PUSH(ir->arena, &late, op);
    }
    uint64_t pinned = late.count ? pinned_roots(loop) : 0;
    VEC_EACH(load, &late) {
        Shape shape = ir_shape(ir_result(*load, 0));
        OpList ops = {0};
        if (shape_elements(&shape) > MOST_ELEMENTS || (access_of(*load).roots & pinned) ||
            !find_inputs(ir, *load, &ops))
            continue;
        for (int i = ops.count - 1; i >= 0; i--) {
            MlirOperation first = mlirBlockGetFirstOperation(ir_body(loop, 0));
            if (first.ptr != ops.items[i].ptr)
                mlirOperationMoveBefore(ops.items[i], first);
        }
    }
}

void plan_early_loads(Planner *p) {
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    VEC_EACH(loop, &loops)
        start_loads_early(p->ir, *loop);
}
