/* Gives an access that is probably wide, but not for certain, two versions under one uniform test: an
 * interior one with full vectors, and the original for the edge. Only the access is doubled, never the work
 * around it. */
#include "lowering/analysis/forms.h"
#include "lowering/layout/access.h"
#include "lowering/plan/free_values.h"
#include "lowering/plan/passes.h"

#include <sys/param.h>

/* An edge copy moves this many elements a thread at a time, in a loop. Unrolled, it would take the registers
 * that the accumulators around it need. */
enum { EDGE_COPY_BITS = 3 };

typedef struct Versioner {
    Planner *planner;
    FormTable forms;
    FreeValues free_values;
} Versioner;

static MlirValue strided_pointers(IrBuilder *b, const Form *form, MlirValue original, int axis) {
    MlirValue operands[1 + FORM_MAX_RANK] = {form->base};
    for (int i = 0; i < form->shape.rank; i++)
        operands[1 + i] = i == axis ? ir_i64(b, 1) : form->strides[i];
    return ir_emit(b, OP_STRIDED_PTR, ir_type(original), 1 + form->shape.rank, operands);
}

static void finish_branch(IrBuilder *b, MlirOperation access) {
    MlirValue result = ir_result_count(access) ? ir_result(access, 0) : NO_VALUE;
    ir_emit_effect(b, OP_YIELD, ir_result_count(access), &result);
}

static void build_edge(Versioner *v, IrBuilder *b, MlirOperation op) {
    ThreadBits threads = v->planner->threads;
    Shape shape = ir_shape(access_pointer(op));
    int pass_bits = index_bit_count(&shape) - threads.lanes - threads.warps - EDGE_COPY_BITS;
    bool rolled = ir_opcode(op) == OP_TILE_COPY && pass_bits > 0 &&
                  is_index_arithmetic(&v->free_values, access_pointer(op)) &&
                  (!access_mask(op).ptr || is_index_arithmetic(&v->free_values, access_mask(op)));
    IrBuilder inner = *b;
    if (rolled) {
        inner = ir_at_end(b, ir_new_block(b, 0, NULL));
        ir_set_int_attr(
            ir_create(b, &(OpSpec){.opcode = OP_WARP_LOOP, .blocks = &inner.block, .block_count = 1}),
            "passes", 1 << pass_bits);
    }
    MlirOperation edge = ir_clone(&inner, op, &(Table){.arena = b->ir->arena});
    if (rolled)
        ir_emit_effect(&inner, OP_SCALAR_YIELD, 0, NULL);
    if (ir_opcode(op) == OP_TILE_COPY)
        ir_set_int_attr(edge, "hoped", access_of(op).mask_run);
    finish_branch(b, edge);
}

/* Returns whether the op has been replaced. */
static bool version(Versioner *v, MlirOperation op) {
    Ir *ir = v->planner->ir;
    Access access = access_of(op);
    MlirValue pointer = access_pointer(op), mask = access_mask(op);
    int width = layout_run(access_best_layout(ir, op, v->planner->threads), access.first, access.hoped);
    if (width <= access.mask_run)
        return false;

    Shape shape = ir_shape(pointer);
    int axis = index_axis_of(&shape, access.first);
    bool along_axis = index_coordinate(&shape, access.first, axis) == 1 && width <= shape.extents[axis];
    const Form *form = along_axis ? form_of(&v->forms, pointer) : NULL;
    if (!form && access.vector < width)
        return false;
    IrBuilder b = ir_before(ir, op);
    bool keeps_mask = mask.ptr && access.mask_hoped && along_axis;
    MlirValue test = !mask.ptr    ? ir_bool(&b, true)
                     : keeps_mask ? form_test_runs(&v->forms, &b, mask, axis, width)
                                  : form_test_all(&v->forms, &b, mask);
    if (!test.ptr)
        return false;
    if (form)
        test = ir_binary(&b, OP_ANDI, test,
                         access.vector < width ? form_test_vectors(&b, form, axis, width) : form->holds);

    IrBuilder interior = ir_at_end(&b, ir_new_block(&b, 0, NULL)),
              edge = ir_at_end(&b, ir_new_block(&b, 0, NULL));
    Table map = {.arena = ir->arena};
    if (form)
        ir_map(&map, pointer, strided_pointers(&interior, form, pointer, axis));
    MlirOperation wide = ir_clone(&interior, op, &map);
    if (mask.ptr && !keeps_mask)
        mlirOperationSetOperands(wide, access_mask_index(wide), ir_operands(ir, wide).items);
    access.vector = access.mask_run = width;
    access_record(wide, &access);
    finish_branch(&interior, wide);
    build_edge(v, &edge, op);

    MlirOperation branch = ir_if(&b, test, interior.block, edge.block);
    ir_set_int_attr(branch, "likely", true);
    if (ir_result_count(op))
        mlirValueReplaceAllUsesOfWith(ir_result(op, 0), ir_result(branch, 0));
    return true;
}

void plan_versions(Planner *p) {
    Versioner v = {p, {.ir = p->ir, .forms.arena = p->ir->arena}, free_values(p->ir)};
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE), replaced = {0};
    VEC_EACH(op, &ops) {
        bool plain = is_access(*op) && ir_is_block(access_pointer(*op)) && !ir_int_attr(*op, "volatile");
        if (plain && (!ir_has_attr(*op, "sem") || ir_is_unused(ir_result(*op, 0))) && version(&v, *op))
            VEC_PUSH(p->ir->arena, &replaced, *op);
    }
    /* Only now, or a new value could be given the address of one that the tables know. */
    VEC_EACH(op, &replaced)
        mlirOperationDestroy(*op);
}
