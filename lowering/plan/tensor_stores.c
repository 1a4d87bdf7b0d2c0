/* In a kernel that already uses the copy engine, a product's result leaves through it too. The warps only put
 * it in shared memory, and go on to the next tile while it drains. */
#include "lowering/analysis/tensor_map.h"
#include "lowering/layout/access.h"
#include "lowering/plan/streams.h"

#include <sys/param.h>

enum { SEARCH_DEPTH = 12 };

static bool comes_from_product(MlirValue value, int depth) {
    MlirOperation op = ir_definer(value);
    if (ir_opcode(op) == OP_MMA_WAIT)
        return true;
    Use sources[2];
    for (int i = depth ? ir_flow_sources(value, sources) - 1 : -1; i >= 0; i--)
        if (comes_from_product(ir_operand(sources[i].op, sources[i].index), depth - 1))
            return true;
    bool passes_on = depth && (ir_has_trait(op, TRAIT_ELEMENTWISE) || ir_opcode(op) == OP_TRANS);
    for (int i = 0; passes_on && i < MIN(2, ir_operand_count(op)); i++)
        if (comes_from_product(ir_operand(op, i), depth - 1))
            return true;
    return false;
}

/* The store will land at some later time, so nothing else may look for it. */
static bool can_be_late(Ir *ir, MlirOperation store) {
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops)
        if (op->ptr != store.ptr && is_access(*op) &&
            ((access_of(*op).roots & access_of(store).roots) || access_releases(*op)))
            return false;
    return true;
}

static void convert(Planner *p, MlirOperation store) {
    MlirValue value = ir_operand(store, 1);
    Shape shape = ir_shape(value);
    if (shape.rank != 2 || !comes_from_product(value, SEARCH_DEPTH) || !can_be_late(p->ir, store))
        return;
    const Tile *tile = tile_get(p->ir, &shape, &shape, scalar_bytes(ir_scalar(value)),
                                index_axis_of(&shape, access_of(store).first), MAX_SWIZZLE_BYTES);
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    Box box;
    if (!tensor_map_match(&guard, store, tile, &box)) {
        guard_undo(&guard, mark);
        return;
    }
    IrBuilder b = ir_before(p->ir, store);
    MlirValue memory = ir_emit(&b, OP_TILE_ALLOC, tile_type(tile, ir_type(value)), 0, NULL);
    ir_set_int_attr(ir_emit_effect(&b, OP_TILE_STORE, 2, (MlirValue[]){memory, value}), "fence", true);
    box_emit(&b, OP_TENSOR_STORE, &memory, 1, &box);
    mlirOperationDestroy(store);
    p->dearest_luxury = LUXURY_TENSOR_STORES;
}

void plan_tensor_stores(Planner *p) {
    OpList stores = p->plan->tensor_map_count && p->luxury_limit >= LUXURY_TENSOR_STORES
                        ? ir_collect(p->ir, p->ir->kernel, OP_STORE)
                        : (OpList){0};
    VEC_EACH(store, &stores)
        convert(p, *store);
}
