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
enum { MANY_INSTRUCTIONS = 8 };

typedef struct Versioner {
    Planner *planner;
    FormTable forms;
    FreeValues free_values;
    Table multiplying_loops;
} Versioner;

static void finish_branch(IrBuilder *b, MlirOperation access) {
    MlirValue result = ir_result_count(access) ? ir_result(access, 0) : NO_VALUE;
    ir_emit_effect(b, OP_YIELD, ir_result_count(access), &result);
}

static void build_edge(Versioner *v, IrBuilder *b, MlirOperation op) {
    ThreadBits threads = v->planner->threads;
    Shape shape = ir_shape(access_pointer(op));
    int pass_bits = index_bit_count(&shape) - thread_bit_count(threads) - EDGE_COPY_BITS;
    bool rolled = ir_opcode(op) == OP_TILE_COPY && pass_bits > 0 &&
                  is_index_arithmetic(&v->free_values, access_pointer(op)) &&
                  (!access_mask(op).ptr || is_index_arithmetic(&v->free_values, access_mask(op)));
    IrBuilder inner = *b;
    if (rolled) {
        inner = ir_in_new_block(b);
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

/* What the interior version may take for granted, and the test that it may. */
typedef struct Interior {
    int width;
    bool keeps_mask;
    Form pointers; /* with no base, if the original ones serve */
    MlirValue test;
} Interior;

static bool is_worth_it(const Versioner *v, MlirOperation op, const Layout *layout, int width) {
    /* In a loop, many narrow accesses gain enough just from losing their masks. A product's operands gain
     * more from being loaded together, with no branch between them. */
    bool many = access_mask(op).ptr && ir_opcode(op) != OP_TILE_COPY && ir_loop_depth(op) &&
                !table_get(&v->multiplying_loops, ir_enclosing_loop(op).ptr) &&
                layout->count / width >= MANY_INSTRUCTIONS &&
                width * ir_pointee_bytes(access_pointer(op)) < CHUNK_BYTES;
    return width > access_of(op).mask_run || many;
}

/* It has no test if there is to be no such version. */
static Interior find_interior(Versioner *v, IrBuilder *b, MlirOperation op) {
    Access access = access_of(op);
    MlirValue pointer = access_pointer(op), mask = access_mask(op);
    const Layout *layout = access_best_layout(b->ir, op, v->planner->threads);
    Interior interior = {.width = layout_run(layout, access.first, access.hoped)};
    if (!is_worth_it(v, op, layout, interior.width))
        return interior;
    Shape shape = ir_shape(pointer);
    int axis = index_axis_of(&shape, access.first);
    bool along_axis =
        index_coordinate(&shape, access.first, axis) == 1 && interior.width <= shape.extents[axis];
    bool proven = access.vector >= interior.width;
    const Form *form = along_axis ? form_of(&v->forms, pointer) : NULL;
    if (!form && !proven)
        return interior;
    interior.keeps_mask = mask.ptr && access.mask_hoped && along_axis && interior.width > access.mask_run;
    interior.test = !mask.ptr             ? ir_bool(b, true)
                    : interior.keeps_mask ? form_test_runs(&v->forms, b, mask, axis, interior.width)
                                          : form_test_all(&v->forms, b, mask);
    if (!form || !interior.test.ptr)
        return interior;
    interior.test = ir_binary(b, OP_ANDI, interior.test,
                              proven ? form->holds : form_test_vectors(b, form, axis, interior.width));
    interior.pointers = *form;
    if (!proven)
        interior.pointers.strides[axis] = ir_i64(b, 1);
    return interior;
}

static void build_interior(IrBuilder *b, MlirOperation op, const Interior *interior) {
    Table map = {.arena = b->ir->arena};
    if (interior->pointers.base.ptr)
        ir_map(&map, access_pointer(op), form_build_pointers(b, &interior->pointers));
    MlirOperation wide = ir_clone(b, op, &map);
    if (access_mask(op).ptr && !interior->keeps_mask)
        mlirOperationSetOperands(wide, access_mask_index(wide), ir_operands(b->ir, wide).items);
    Access access = access_of(op);
    access.vector = access.mask_run = interior->width;
    access_record(wide, &access);
    finish_branch(b, wide);
}

/* Returns whether the op has been replaced. */
static bool version(Versioner *v, MlirOperation op) {
    IrBuilder b = ir_before(v->planner->ir, op);
    Interior plan = find_interior(v, &b, op);
    if (!plan.test.ptr)
        return false;
    IrBuilder interior = ir_in_new_block(&b), edge = ir_in_new_block(&b);
    build_interior(&interior, op, &plan);
    build_edge(v, &edge, op);
    MlirOperation branch = ir_if(&b, plan.test, interior.block, edge.block);
    ir_set_int_attr(branch, "likely", true);
    if (ir_result_count(op))
        mlirValueReplaceAllUsesOfWith(ir_result(op, 0), ir_result(branch, 0));
    return true;
}

void plan_versions(Planner *p) {
    Versioner v = {
        p, {.ir = p->ir, .forms.arena = p->ir->arena}, free_values(p->ir), {.arena = p->ir->arena}};
    OpList products = ir_collect(p->ir, p->ir->kernel, OP_MMA);
    VEC_EACH(product, &products)
        for (MlirOperation loop = *product; (loop = ir_enclosing_loop(loop)).ptr;)
            table_set(&v.multiplying_loops, loop.ptr, loop.ptr);
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE), replaced = {0};
    VEC_EACH(op, &ops) {
        bool plain = is_access(*op) && ir_is_block(access_pointer(*op)) && !ir_int_attr(*op, "volatile") &&
                     !access_near_sum(*op).ptr;
        if (plain && (!ir_has_attr(*op, "sem") || ir_is_unused(ir_result(*op, 0))) && version(&v, *op))
            VEC_PUSH(p->ir->arena, &replaced, *op);
    }
    /* Only now, or a new value could be given the address of one that the tables know. */
    VEC_EACH(op, &replaced)
        mlirOperationDestroy(*op);
}
