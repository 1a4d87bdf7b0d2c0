/* In a kernel that already uses the copy engine, a product's result leaves through it too. The warps only put
 * it in shared memory, and go on to the next tile while it drains. Where the rings leave too little room for
 * all of it, it goes in pieces through one smaller tile. */
#include "lowering/analysis/tensor_map.h"
#include "lowering/layout/access.h"
#include "lowering/plan/occupancy.h"

#include <sys/param.h>

enum { SEARCH_DEPTH = 12, MOST_PIECES = 4, SMALLEST_PIECE_SIDE = 32 };

/* The axis of the value that was a product's columns, or NO_AXIS if it comes from no product. */
static int product_columns(MlirValue value, int depth) {
    MlirOperation op = ir_definer(value);
    if (ir_opcode(op) == OP_MMA_WAIT)
        return 1;
    int axis = NO_AXIS;
    Use sources[2];
    for (int i = depth ? ir_flow_sources(value, sources) - 1 : -1; i >= 0 && axis == NO_AXIS; i--)
        axis = product_columns(ir_operand(sources[i].op, sources[i].index), depth - 1);
    bool passes_on = depth && (ir_has_trait(op, TRAIT_ELEMENTWISE) || ir_opcode(op) == OP_TRANS);
    for (int i = 0; passes_on && i < MIN(2, ir_operand_count(op)) && axis == NO_AXIS; i++)
        axis = product_columns(ir_operand(op, i), depth - 1);
    return axis != NO_AXIS && ir_opcode(op) == OP_TRANS ? !axis : axis;
}

/* The roots that only one access has. A store will land at some later time, so nothing else may look for it.
 */
static uint64_t private_roots(const OpList *ops) {
    uint64_t seen = 0, shared = 0;
    VEC_EACH(op, ops) {
        if (!is_access(*op))
            continue;
        uint64_t roots = access_of(*op).roots;
        shared |= access_releases(*op) ? UINT64_MAX : seen & roots;
        seen |= roots;
    }
    return ~shared;
}

/* A thread holds parts of every piece if the cuts go across the product's columns. A tile that is stored
 * after the last pass can have the rings' memory, and so needs no cuts. */
static int count_pieces(const Planner *p, MlirOperation store, int axis) {
    MlirValue value = ir_operand(store, 1);
    Shape shape = ir_shape(value);
    int64_t bytes = shape_elements(&shape) * scalar_bytes(ir_scalar(value));
    if ((!ir_loop_depth(store) && !fills_multiprocessor(p)) || bits_count(shape.extents[axis]) != 1)
        return 1;
    for (int pieces = 1; pieces <= MOST_PIECES && shape.extents[axis] / pieces >= SMALLEST_PIECE_SIDE;
         pieces *= 2)
        if (bytes / pieces <= spare_shared_bytes(p))
            return pieces;
    return 1;
}

static void cut(IrBuilder *b, MlirValue value, int axis, int pieces, MlirValue *out_pieces) {
    if (pieces == 1) {
        *out_pieces = value;
        return;
    }
    static const int halves_last[2][3] = {{1, 2, 0}, {0, 2, 1}};
    Shape half = ir_shape(value);
    half.extents[axis] /= 2;
    Shape stacked = {3, {axis ? half.extents[0] : 2, axis ? 2 : half.extents[0], half.extents[1]}};
    MlirValue pairs = ir_trans(b, ir_reshape(b, value, &stacked), halves_last[axis]);
    MlirType type = ir_block_type(ir_element_type(ir_type(value)), &half);
    MlirOperation split = ir_create(b, &(OpSpec){OP_SPLIT, &pairs, 1, (MlirType[]){type, type}, 2, NULL, 0});
    cut(b, ir_result(split, 0), axis, pieces / 2, out_pieces);
    cut(b, ir_result(split, 1), axis, pieces / 2, out_pieces + pieces / 2);
}

static void store_pieces(IrBuilder *b, MlirValue value, const Tile *tile, int axis, Box box) {
    int side = tile->shape.extents[axis], count = ir_shape(value).extents[axis] / side;
    MlirValue pieces[MOST_PIECES],
        memory = ir_emit(b, OP_TILE_ALLOC, tile_type(tile, ir_type(value)), 0, NULL);
    cut(b, value, axis, count, pieces);
    Polynomial *coordinate = &box.coordinates[axis != tile->inner_axis], step = polynomial_constant(side);
    for (int i = 0; i < count; i++) {
        if (i)
            ir_set_int_attr(ir_emit_effect(b, OP_TENSOR_WAIT, 1, &memory), "reads_only", true);
        ir_set_int_attr(ir_emit_effect(b, OP_TILE_STORE, 2, (MlirValue[]){memory, pieces[i]}), "fence", true);
        box_emit(b, OP_TENSOR_STORE, &memory, 1, &box);
        *coordinate = polynomial_add(coordinate, 1, &step);
    }
}

static void convert(Planner *p, MlirOperation store) {
    MlirValue value = ir_operand(store, 1);
    Shape piece = ir_shape(value);
    int axis = piece.rank == 2 ? product_columns(value, SEARCH_DEPTH) : NO_AXIS;
    if (axis == NO_AXIS)
        return;
    int inner_axis = index_axis_of(&piece, access_of(store).first);
    piece.extents[axis] /= count_pieces(p, store, axis);
    const Tile *tile =
        tile_get(p->ir, &piece, &piece, scalar_bytes(ir_scalar(value)), inner_axis, MAX_SWIZZLE_BYTES);
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    Box box;
    if (!tensor_map_match(&guard, store, tile, &box) ||
        box.coordinates[axis != inner_axis].count == MAX_TERMS) {
        guard_undo(&guard, mark);
        return;
    }
    IrBuilder b = ir_before(p->ir, store);
    store_pieces(&b, value, tile, axis, box);
    mlirOperationDestroy(store);
    p->dearest_luxury = MAX(p->dearest_luxury, LUXURY_TENSOR_STORES);
}

void plan_tensor_stores(Planner *p) {
    if (!p->plan->tensor_map_count || p->luxury_limit < LUXURY_TENSOR_STORES)
        return;
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    uint64_t roots = private_roots(&ops);
    VEC_EACH(op, &ops)
        if (ir_opcode(*op) == OP_STORE && !(access_of(*op).roots & ~roots))
            convert(p, *op);
}
