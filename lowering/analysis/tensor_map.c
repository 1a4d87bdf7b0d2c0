#include "lowering/analysis/tensor_map.h"

#include "lowering/layout/access.h"

/* The copy engine's limits (cuTensorMapEncodeTiled). */
enum { MAX_BOX_SIDE = 256, ALIGNMENT = 16 };
static const int64_t max_stride = (1LL << 40) - ALIGNMENT;

enum { MAX_FOLLOWED = 512 };

/* The one axis whose coordinate the bound is on, with `*out_slope` for its factor of 1 or -1; or NO_AXIS. */
static int bounded_axis(const Polynomial *bound, int *out_slope) {
    for (int axis = 0; axis < 2; axis++) {
        Polynomial along = polynomial_along(bound, axis), across = polynomial_along(bound, !axis);
        *out_slope = polynomial_is(&along, 1) ? 1 : -1;
        if (polynomial_is(&along, *out_slope) && polynomial_is(&across, 0))
            return axis;
    }
    return NO_AXIS;
}

/* `offsets % M` fetches other rows where the copy engine gives zeros. That is the same, if nothing that is
 * computed from the rows past the bound is ever stored. */
typedef struct Overhang {
    Guard *guard;
    Polynomial origin; /* the bound, less the coordinate */
    Table visited;
    int count;
} Overhang;

static bool is_masked_off(Overhang *o, MlirOperation store, int axis) {
    Bounds bounds = {0};
    GuardMark mark = guard_mark(o->guard);
    if (!access_mask(store).ptr || !polynomial_bounds(o->guard, access_mask(store), &bounds)) {
        guard_undo(o->guard, mark);
        return false;
    }
    VEC_EACH(bound, &bounds) {
        int slope;
        Polynomial origin = polynomial_along(bound, NO_AXIS);
        if (bounded_axis(bound, &slope) == axis && slope > 0 && polynomial_equal(&origin, &o->origin))
            return true;
    }
    return false;
}

static bool moves_with(const Polynomial *origin, MlirOperation loop) {
    for (int i = 0; i < origin->count; i++)
        for (int j = 0; j < origin->terms[i].count; j++)
            if (ir_defined_inside(origin->terms[i].factors[j], loop))
                return true;
    return false;
}

static bool overhang_is_unused(Overhang *o, MlirValue value, int axis);

static bool user_ignores_overhang(Overhang *o, Use use, int axis) {
    MlirValue targets[2];
    int count = ir_flow_targets(use, targets);
    for (int i = 0; i < count; i++)
        if (moves_with(&o->origin, ir_owner(targets[i])) || !overhang_is_unused(o, targets[i], axis))
            return false;
    switch (ir_opcode(use.op)) {
    case OP_STORE:
    case OP_ATOMIC_RMW: return use.index == 1 && is_masked_off(o, use.op, axis);
    case OP_TILE_STORE: return use.index == 0 || overhang_is_unused(o, ir_operand(use.op, 0), axis);
    case OP_TILE_LOAD: return overhang_is_unused(o, ir_result(use.op, 0), axis);
    case OP_TRANS: return overhang_is_unused(o, ir_result(use.op, 0), !axis);
    case OP_MMA:
        return (use.index == 2 || use.index == axis) && overhang_is_unused(o, ir_result(use.op, 0), axis);
    case OP_MMA_WAIT:
        return use.index >= ir_result_count(use.op) ||
               overhang_is_unused(o, ir_result(use.op, use.index), axis);
    case OP_INLINE_ASM:
    case OP_MAP_ELEMENTS: return false;
    default:
        return count ||
               (ir_has_trait(use.op, TRAIT_ELEMENTWISE) && overhang_is_unused(o, ir_result(use.op, 0), axis));
    }
}

static bool overhang_is_unused(Overhang *o, MlirValue value, int axis) {
    const char *key = (const char *)value.ptr + axis;
    if (table_get(&o->visited, key))
        return true;
    table_set(&o->visited, key, key);
    if (++o->count > MAX_FOLLOWED)
        return false;
    IR_EACH_USE(use, value)
        if (!user_ignores_overhang(o, ir_use(use), axis))
            return false;
    return true;
}

static bool add_wraps(Guard *guard, MlirOperation load, const Bounds *wraps, Bounds *bounds) {
    VEC_EACH(wrap, wraps) {
        int slope, axis = bounded_axis(wrap, &slope);
        Overhang overhang = {guard, polynomial_along(wrap, NO_AXIS), {.arena = guard->ir->arena}, 0};
        if (axis == NO_AXIS || slope < 0 || !overhang_is_unused(&overhang, ir_result(load, 0), axis))
            return false;
        VEC_PUSH(guard->ir->arena, bounds, *wrap);
    }
    return true;
}

/* Along one axis: the access starts at `origin`, and is masked off from `extent` on. */
typedef struct Window {
    Polynomial origin, extent;
    bool bounded;
} Window;

static bool apply_bound(Guard *guard, const Polynomial *bound, Window windows[2]) {
    int slope, axis = bounded_axis(bound, &slope);
    Polynomial rest = polynomial_along(bound, NO_AXIS), zero = {0};
    if (axis == NO_AXIS)
        return false;
    if (slope < 0)
        return guard_require(guard, (PlanCheck){polynomial_range(guard, &rest), 1, INT64_MIN, -1});
    Polynomial exact = polynomial_part(guard, &rest, true);
    Window window = {polynomial_part(guard, &rest, false), polynomial_add(&zero, -1, &exact), true};
    if (windows[axis].bounded)
        return polynomial_equal(&window.origin, &windows[axis].origin) &&
               polynomial_equal(&window.extent, &windows[axis].extent);
    windows[axis] = window;
    return true;
}

static bool is_positive(Guard *guard, int node, int multiple, int64_t greatest) {
    return guard_is_exact(guard, node) && guard_require(guard, (PlanCheck){node, multiple, 1, greatest});
}

static bool add_axis(Guard *guard, TensorMapRecipe *recipe, Box *box, const Window *window,
                     const Polynomial *stride, int side) {
    int axis = box->rank++;
    box->coordinates[axis] = window->origin;
    recipe->box[axis] = side;
    recipe->extent_nodes[axis] = polynomial_range(guard, &window->extent);
    recipe->stride_nodes[axis] = polynomial_range(guard, stride);
    return is_positive(guard, recipe->extent_nodes[axis], 1, INT32_MAX) &&
           is_positive(guard, recipe->stride_nodes[axis], axis ? ALIGNMENT : 1, max_stride) &&
           guard_require(guard, (PlanCheck){polynomial_range(guard, &window->origin), 1, 0,
                                            INT32_MAX - MAX_BOX_SIDE * MAX_BOX_SIDE});
}

static bool add_remainder_axis(Guard *guard, TensorMapRecipe *recipe, Box *box, const Polynomial *bytes) {
    int range = polynomial_range(guard, bytes), axis = box->rank++, step = guard_constant(guard, ALIGNMENT);
    box->coordinates[axis] = *bytes;
    recipe->box[axis] = 1;
    recipe->stride_nodes[axis] = step;
    recipe->extent_nodes[axis] = guard_combine(
        guard, PLAN_ADD, guard_combine(guard, PLAN_DIVIDE, range, step), guard_constant(guard, 1));
    return recipe->extent_nodes[axis] != NO_NODE && polynomial_require_multiple(guard, bytes, ALIGNMENT) &&
           guard_require(guard, (PlanCheck){range, 1, 0, (int64_t)(INT32_MAX - 1) * ALIGNMENT});
}

static bool fits_engine(MlirOperation access, const Tile *tile) {
    const Shape *shape = &tile->shape;
    Shape whole = ir_shape(access_pointer(access));
    Access facts = access_of(access);
    int bytes = tile->map.element_bytes;
    return !tile->reversed && shape->rank == 2 && shape->extents[!tile->inner_axis] <= MAX_BOX_SIDE &&
           shape->extents[tile->inner_axis] * bytes % tile->swizzle_bytes == 0 &&
           facts.first == index_place(&whole, tile->inner_axis, 1) && facts.hoped * bytes == ALIGNMENT &&
           (facts.mask_hoped || ir_opcode(access) == OP_LOAD);
}

bool tensor_map_match(Guard *guard, MlirOperation access, const Tile *tile, Box *out_box) {
    LaunchPlan *plan = guard->plan;
    if (plan->tensor_map_count == PLAN_MAX_TENSOR_MAPS || !fits_engine(access, tile))
        return false;
    bool loads = ir_opcode(access) == OP_LOAD;
    Bounds wraps = {0}, bounds = {0};
    Polynomial address = polynomial_of(guard, access_pointer(access), loads ? &wraps : NULL);
    if (address.invalid ||
        (access_mask(access).ptr && !polynomial_bounds(guard, access_mask(access), &bounds)) ||
        !add_wraps(guard, access, &wraps, &bounds))
        return false;
    Shape shape = ir_shape(access_pointer(access));
    Window windows[] = {{.extent = polynomial_constant(shape.extents[0])},
                        {.extent = polynomial_constant(shape.extents[1])}};
    VEC_EACH(bound, &bounds)
        if (!apply_bound(guard, bound, windows))
            return false;

    int bytes = tile->map.element_bytes;
    TensorMapRecipe recipe = {.element_bytes = bytes, .swizzle_bytes = tile->swizzle_bytes};
    *out_box = (Box){.map = plan->tensor_map_count};
    Polynomial start = polynomial_along(&address, NO_AXIS);
    for (int outer = 0; outer < 2; outer++) {
        int axis = outer ? !tile->inner_axis : tile->inner_axis;
        Polynomial stride = polynomial_along(&address, axis),
                   skipped = polynomial_multiply(&windows[axis].origin, &stride);
        if (!add_axis(guard, &recipe, out_box, &windows[axis], &stride,
                      outer ? tile->shape.extents[axis] : tile->swizzle_bytes / bytes))
            return false;
        /* A box starts on a whole chunk, and a store ends on one. */
        Polynomial end = polynomial_multiply(&windows[axis].extent, &stride);
        if (!outer &&
            (!polynomial_is(&stride, bytes) || !polynomial_require_multiple(guard, &skipped, ALIGNMENT) ||
             (!loads && !polynomial_require_multiple(guard, &end, ALIGNMENT))))
            return false;
        start = polynomial_add(&start, -1, &skipped);
    }
    Polynomial base = polynomial_part(guard, &start, true), rest = polynomial_part(guard, &start, false);
    recipe.address_node = polynomial_range(guard, &base);
    if (!is_positive(guard, recipe.address_node, ALIGNMENT, INT64_MAX) ||
        (rest.count && !add_remainder_axis(guard, &recipe, out_box, &rest)))
        return false;
    recipe.rank = out_box->rank;
    plan->tensor_maps[plan->tensor_map_count++] = recipe;
    return true;
}

void box_emit(IrBuilder *b, Opcode opcode, const MlirValue *leading, int count, const Box *box) {
    ValueList operands = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(b->ir->arena, &operands, leading[i]);
    for (int axis = 0; axis < box->rank; axis++) {
        MlirValue coordinate = polynomial_build(b, &box->coordinates[axis]);
        if (axis == BOX_MAX_RANK - 1)
            coordinate = ir_binary(b, OP_SHRUI, coordinate, ir_i64(b, log2_ceil(ALIGNMENT)));
        VEC_PUSH(b->ir->arena, &operands, ir_resize_int(b, coordinate, SCALAR_I32));
    }
    ir_set_int_attr(ir_emit_effect(b, opcode, operands.count, operands.items), "map", box->map);
}
