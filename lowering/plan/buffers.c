/* Rewrites a block of pointers as one uniform base plus 32-bit offsets, where the launch guard can show that
 * they span less than 2 GB. Such a tt.addptr is marked {near}. A target with buffer instructions then keeps
 * the base in scalar registers, and masks an access by giving it an offset that is out of range. */
#include "lowering/analysis/guard.h"
#include "lowering/hooks.h"
#include "lowering/layout/access.h"
#include "lowering/plan/passes.h"

enum { MAX_DEPTH = 32 };

typedef struct Buffer {
    MlirValue base, offsets; /* the offsets count elements */
    int range;               /* the guard's node for them */
} Buffer;

static MlirType offsets_type(const IrBuilder *b, MlirValue pointers) {
    return ir_with_element(ir_type(pointers), ir_scalar_type(b->ir->context, SCALAR_I32));
}

/* A sum that is known to fit 32 bits can be computed in them. */
static void add_offsets(Guard *guard, IrBuilder *b, Buffer *buffer, MlirValue offsets) {
    buffer->range = guard_combine(guard, PLAN_ADD, buffer->range, guard_range(guard, offsets));
    buffer->offsets = ir_binary(b, OP_ADDI, buffer->offsets, ir_resize_int(b, offsets, SCALAR_I32));
}

static Buffer split_strided(Guard *guard, IrBuilder *b, MlirOperation op) {
    Shape shape = ir_shape(ir_result(op, 0));
    Buffer buffer = {ir_operand(op, 0), ir_zero(b, offsets_type(b, ir_result(op, 0))),
                     guard_constant(guard, 0)};
    for (int axis = 0; axis + 1 < ir_operand_count(op); axis++) {
        MlirValue index = ir_resize_int(b, ir_axis_index(b, &shape, axis), SCALAR_I64);
        add_offsets(guard, b, &buffer,
                    ir_binary(b, OP_MULI, index, ir_splat(b, ir_operand(op, 1 + axis), ir_type(index))));
    }
    return buffer;
}

static Buffer split(Guard *guard, MlirValue pointers, int depth) {
    MlirOperation op = ir_definer(pointers);
    Opcode opcode = ir_opcode(op);
    if (!op.ptr || depth == MAX_DEPTH)
        return (Buffer){.range = NO_NODE};
    IrBuilder b = ir_before(guard->ir, op);
    if (opcode == OP_SPLAT || opcode == OP_STRIDED_PTR)
        return split_strided(guard, &b, op);
    if (opcode != OP_ADDPTR && opcode != OP_HINT && !ir_has_trait(op, TRAIT_VIEW))
        return (Buffer){.range = NO_NODE};
    Buffer buffer = split(guard, ir_operand(op, 0), depth + 1);
    if (buffer.range == NO_NODE || opcode == OP_HINT)
        return buffer;
    if (opcode != OP_ADDPTR) {
        MlirOperation view = ir_emit_op(&b, opcode, offsets_type(&b, pointers), 1, &buffer.offsets);
        ir_copy_attrs(view, op);
        buffer.offsets = ir_finish(&b, view);
    } else if (ir_definer_opcode(ir_operand(op, 1)) == OP_SPLAT) {
        buffer.base = ir_binary(&b, OP_ADDPTR, buffer.base, ir_operand(ir_definer(ir_operand(op, 1)), 0));
    } else {
        add_offsets(guard, &b, &buffer, ir_operand(op, 1));
    }
    return buffer;
}

static void use_buffer(Guard *guard, MlirOperation access, bool needs_bound) {
    MlirValue pointers = access_pointer(access);
    GuardMark mark = guard_mark(guard);
    Buffer buffer = split(guard, pointers, 0);
    if ((needs_bound && !access_bound(access, buffer.offsets).ptr) ||
        !guard_require(guard,
                       (PlanCheck){buffer.range, 1, 0, BUFFER_BYTES / ir_pointee_bytes(pointers) - 1})) {
        guard_undo(guard, mark);
        return;
    }
    IrBuilder b = ir_before(guard->ir, access);
    MlirValue operands[] = {ir_splat(&b, buffer.base, ir_type(pointers)), buffer.offsets};
    MlirOperation near = ir_emit_op(&b, OP_ADDPTR, ir_type(pointers), COUNT_OF(operands), operands);
    ir_set_int_attr(near, "near", true);
    mlirOperationSetOperand(access, 0, ir_result(near, 0));
}

/* Whether nothing but its mask stands between a load or a store and full vectors. */
static bool is_ragged(MlirOperation op) {
    Access access = access_of(op);
    return (ir_opcode(op) == OP_LOAD || ir_opcode(op) == OP_STORE) && access.vector == access.hoped &&
           access.mask_run < access.vector;
}

static void use_buffers(Planner *p, bool bounded_only) {
    const TargetHooks *hooks = p->target->hooks;
    if (!hooks->takes_buffer || !p->options->use_guard)
        return;
    Guard guard = {.ir = p->ir, .plan = p->plan};
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops)
        if (is_access(*op) && ir_is_block(access_pointer(*op)) && hooks->takes_buffer(*op) &&
            !access_near_sum(*op).ptr && (!bounded_only || is_ragged(*op)))
            use_buffer(&guard, *op, bounded_only);
}

/* A mask `offsets < n` cuts one vector at most, and a buffer that ends at `n` masks that vector's elements
 * for free. Such an access needs no second version. */
void plan_bounded_buffers(Planner *p) {
    use_buffers(p, true);
}

void plan_buffers(Planner *p) {
    use_buffers(p, false);
}
