/* Matrix products and memory accesses are anchors, with layouts of their own. From each in turn, the
 * weightiest first, the layout floods along every edge that can keep it, until it meets a block that already
 * has one or an access that it would slow down. Conversions fall on those borders. */
#include "lowering/plan/layout_choice.h"

#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BARRIER_COST = 16, PASSES_BITS = 3, DEEPEST_WEIGHED = 6, DEFAULT_VECTOR = 4, NETWORK_STAGES = 16 };
enum { MANY_COPIES = 8 };

typedef struct Flood {
    LayoutChoice *choice;
    Planner *planner;
    Table visited;     /* (free value, layout) */
    ValueList queue;   /* blocks whose users have yet to hear of their layouts */
    OpList settled;    /* ops whose operands have yet to */
    Table no_networks; /* the shapes that have too few exchanges for one */
    int copy_bits;     /* the most thread bits that may hold copies, before a join adds one */
    bool parts_lanes;  /* the layout puts neighbouring lanes far apart in row-major order */
} Flood;

bool needs_layout(const Ir *ir, MlirValue value) {
    return ir_is_block(value) && !tile_of(ir, value);
}

/* The tile that a value is read from, if its columns are contiguous. */
static const Tile *column_major_source(const Ir *ir, MlirValue value) {
    MlirOperation op = ir_definer(value);
    const Tile *tile = ir_opcode(op) == OP_TILE_LOAD ? tile_of(ir, ir_operand(op, 0)) : NULL;
    return tile && tile->inner_axis < tile->shape.rank - 1 ? tile : NULL;
}

const Layout *default_layout(const Planner *p, MlirValue value) {
    Shape shape = ir_shape(value);
    int share = 1 << MAX(0, index_bit_count(&shape) - thread_bit_count(p->threads));
    const Tile *tile = column_major_source(p->ir, value);
    if (tile)
        return layout_blocked(p->ir, &shape, p->threads, index_place(&shape, tile->inner_axis, 1),
                              MIN(share, CHUNK_BYTES / tile->map.element_bytes));
    return layout_blocked(p->ir, &shape, p->threads, 1, MIN(share, DEFAULT_VECTOR));
}

/* Whether the op's operand goes through shared memory whatever its layout. */
static bool takes_any_layout(MlirOperation op, int index) {
    Linear map;
    switch (ir_opcode(op)) {
    case OP_GATHER: return index == 0;
    case OP_RESHAPE: return !index_source_map(op, &map);
    default: return false;
    }
}

/* Whether the op works in its operands' layout, and its results have another or none. */
static bool works_on_operands(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    return opcode == OP_REDUCE || opcode == OP_HISTOGRAM || opcode == OP_UNSPLAT || !ir_result_count(op);
}

static bool rearranges(MlirOperation op) {
    return ir_has_trait(op, TRAIT_VIEW) || ir_opcode(op) == OP_JOIN || ir_opcode(op) == OP_SPLIT;
}

/* Through a view, a join, a split or a reduction. */
static const Layout *across(Ir *ir, MlirOperation op, const Layout *layout, bool forwards) {
    Linear map;
    index_source_map(op, &map);
    if (forwards)
        map = linear_transpose(&map, index_bit_count(&layout->shape));
    Shape shape = ir_shape(forwards ? ir_result(op, 0) : ir_operand(op, 0));
    return layout_mapped(ir, layout, &map, &shape);
}

const Layout *operand_layout(const Planner *p, MlirOperation op, int index, const Layout *layout) {
    if (takes_any_layout(op, index))
        return NULL;
    if (ir_opcode(op) == OP_MMA && index != MATRIX_C) {
        Shape shape = ir_shape(ir_operand(op, index));
        return matrix_operand_layout(p->ir, matrix_instruction_of(p->target, op), layout, index, &shape);
    }
    return rearranges(op) ? across(p->ir, op, layout, false) : layout;
}

static void assign(Flood *f, MlirValue value, const Layout *layout) {
    if (!needs_layout(f->planner->ir, value) || table_get(&f->choice->of_values, value.ptr))
        return;
    table_set(&f->choice->of_values, value.ptr, layout);
    VEC_PUSH(f->planner->ir->arena, &f->queue, value);
}

static ThreadBits threads_at(const Planner *p, MlirOperation op) {
    ThreadBits threads = p->threads;
    if (ir_opcode(ir_parent(op)) == OP_WARP_LOOP)
        threads.warps += log2_ceil(ir_int_attr(ir_parent(op), "passes"));
    return threads;
}

/* An access takes another layout if that costs less than converting to its own. */
static bool accepts(const Flood *f, MlirOperation op, const Layout *layout) {
    const Planner *p = f->planner;
    if (!is_access(op))
        return true;
    /* Addresses that nothing is known of still tend to follow that order. */
    if (f->parts_lanes && access_of(op).run == 1)
        return false;
    const Layout *best = access_best_layout(p->ir, op, threads_at(p, op));
    int64_t warp_bytes = ((int64_t)best->count + layout->count) * ir_pointee_bytes(access_pointer(op))
                         << layout->lane_bits;
    int64_t conversion = ir_opcode(op) == OP_TILE_COPY ? 0 : warp_bytes / MAX_SWIZZLE_BYTES + BARRIER_COST;
    /* A load finds a line in the first cache when it comes back to it. Each store goes on to the second. */
    if (ir_opcode(op) == OP_LOAD && (p->target->features & FEATURE_LARGE_CACHE))
        conversion *= 2;
    return access_cost(op, layout) <= access_cost(op, best) + conversion;
}

static void want(Flood *f, MlirValue value, const Layout *layout);

static void want_operands(Flood *f, MlirOperation op, const Layout *layout) {
    for (int i = 0; i < ir_operand_count(op); i++)
        if (needs_layout(f->planner->ir, ir_operand(op, i)))
            want(f, ir_operand(op, i), operand_layout(f->planner, op, i, layout));
}

static void settle(Flood *f, MlirOperation op, const Layout *layout) {
    if (table_get(&f->choice->of_ops, op.ptr) || !accepts(f, op, layout))
        return;
    table_set(&f->choice->of_ops, op.ptr, layout);
    for (int i = 0; i < ir_result_count(op) && ir_opcode(op) != OP_HISTOGRAM; i++)
        if (ir_is_block(ir_result(op, i)))
            assign(f, ir_result(op, i),
                   ir_opcode(op) == OP_REDUCE ? across(f->planner->ir, op, layout, true) : layout);
    VEC_PUSH(f->planner->ir->arena, &f->settled, op);
}

/* Results and arguments of control flow, the sums that a wait passes on, and a histogram's bins. */
static bool stands_alone(MlirValue value) {
    MlirOperation op = ir_definer(value);
    return !op.ptr || ir_has_trait(op, TRAIT_NESTED) || ir_opcode(op) == OP_MMA_WAIT ||
           ir_opcode(op) == OP_HISTOGRAM;
}

/* A join whose pairs lie in different threads has both compute both halves. That can save a conversion, but
 * along a chain of joins it would leave the whole block in every thread. */
static bool multiplies_copies(const Flood *f, MlirOperation op, const Layout *layout) {
    return ir_opcode(op) == OP_JOIN && layout->count > 1 && !(layout->registers & 1) &&
           bits_count(layout_copy_bits(layout)) > f->copy_bits;
}

/* A broadcast can want a whole vector in each thread. If a loop made that vector, one conversion afterwards
 * costs less than every thread doing all the loop's work. */
static bool burdens_loop(const Flood *f, MlirValue value, const Layout *layout) {
    return ir_is_loop(ir_definer(value)) && ir_shape(value).rank == 1 &&
           layout->count >= MANY_COPIES * default_layout(f->planner, value)->count;
}

static void want(Flood *f, MlirValue value, const Layout *layout) {
    const void *key[] = {value.ptr, layout};
    if (!layout || burdens_loop(f, value, layout))
        return;
    if (is_free(&f->choice->free_values, value)) {
        if (table_find(&f->visited, (const void *)key, sizeof key))
            return;
        table_insert(&f->visited, (const void *)key, sizeof key, f);
        want_operands(f, ir_definer(value), layout);
    } else if (stands_alone(value)) {
        assign(f, value, layout);
    } else if (!works_on_operands(ir_definer(value)) && !multiplies_copies(f, ir_definer(value), layout)) {
        settle(f, ir_definer(value), layout);
    }
}

/* Whether a split parts what different threads hold, so that they would all do the same work afterwards. It
 * needs a conversion either way, and the users of its halves can choose a better one. */
static bool splits_threads(Ir *ir, MlirOperation op, const Layout *layout) {
    return ir_opcode(op) == OP_SPLIT && layout->count > 1 &&
           across(ir, op, layout, true)->count == layout->count;
}

static void spread_to_user(Flood *f, Use use, const Layout *layout) {
    MlirValue targets[2];
    int count = ir_flow_targets(use, targets);
    Opcode opcode = ir_opcode(use.op);
    if (opcode == OP_MMA_WAIT)
        targets[count++] = ir_result(use.op, use.index);
    for (int i = 0; i < count; i++)
        assign(f, targets[i], layout);
    if (count || opcode == OP_BROADCAST || takes_any_layout(use.op, use.index) ||
        splits_threads(f->planner->ir, use.op, layout))
        return;
    settle(f, use.op, rearranges(use.op) ? across(f->planner->ir, use.op, layout, true) : layout);
}

static void spread(Flood *f, MlirValue value) {
    const Layout *layout = table_get(&f->choice->of_values, value.ptr);
    Use sources[2];
    for (int i = ir_flow_sources(value, sources) - 1; i >= 0; i--) {
        spread_to_user(f, sources[i], layout);
        want(f, ir_operand(sources[i].op, sources[i].index), layout);
    }
    IR_EACH_USE(use, value)
        spread_to_user(f, ir_use(use), layout);
}

static void flood(Flood *f) {
    while (f->queue.count || f->settled.count) {
        if (f->queue.count) {
            spread(f, f->queue.items[--f->queue.count]);
        } else {
            MlirOperation op = f->settled.items[--f->settled.count];
            want_operands(f, op, table_get(&f->choice->of_ops, op.ptr));
        }
    }
}

/* A sum that is in flight cannot be converted, so the layout goes at once to wherever it is passed on. */
static void settle_product(Flood *f, MlirOperation mma) {
    Planner *p = f->planner;
    MlirValue sum = ir_result(mma, 0);
    Shape shape = ir_shape(sum);
    settle(f, mma,
           matrix_accumulator_layout(p->ir, matrix_instruction_of(p->target, mma), &shape, p->threads,
                                     ir_int_attr(mma, "whole_rows")));
    IR_EACH_USE(use, sum) {
        Use next = ir_use(use);
        if (ir_opcode(next.op) == OP_YIELD || ir_opcode(next.op) == OP_MMA_WAIT)
            spread_to_user(f, next, table_get(&f->choice->of_values, sum.ptr));
    }
}

/* Down the rows, a thread can take neighbouring elements at no cost to coalescing, and scan them without
 * shuffles. */
static void settle_scan(Flood *f, MlirOperation scan) {
    const Layout *layout = default_layout(f->planner, ir_result(scan, 0));
    int along = (int)ir_int_attr(scan, "axis");
    Bits axis = index_axis_bits(&layout->shape, along);
    int lowered = bits_count(axis & layout->registers);
    if ((axis & (DEFAULT_VECTOR - 1)) || !lowered || !index_is_valid(&layout->shape, axis) ||
        access_source_axis(ir_operand(scan, 0)) == along)
        return;
    Linear threads = layout->threads;
    for (int i = 0; i < threads.count; i++)
        threads.images[i] <<= threads.images[i] & axis ? lowered : 0;
    f->parts_lanes = layout->threads.images[0] & axis;
    settle(f, scan, layout_get(f->planner->ir, &layout->shape, &threads, layout->lane_bits));
}

/* A value that arrives along one axis and is stored along the other. Each thread reads words and writes whole
 * chunks, and the lanes lie along the words. */
static void settle_crossing(Flood *f, MlirOperation store) {
    const Planner *p = f->planner;
    const Tile *tile = tile_of(p->ir, ir_operand(store, 0));
    const Shape *shape = &tile->shape;
    int bytes = tile->map.element_bytes, across = other_matrix_axis(shape->rank, tile->inner_axis);
    Bits held = index_place(shape, across, WORD_BYTES / bytes - 1) |
                index_place(shape, tile->inner_axis, CHUNK_BYTES / bytes - 1);
    settle(f, store, layout_along(p->ir, shape, p->threads, held, index_axis_bits(shape, across)));
}

/* The bit of the index whose two elements a reduction combines, if its axis has only those. */
static Bits exchanged_bit(MlirOperation op) {
    if (ir_opcode(op) != OP_REDUCE)
        return 0;
    Shape shape = ir_shape(ir_operand(op, 0));
    int axis = (int)ir_int_attr(op, "axis");
    return shape.extents[axis] == 2 ? index_axis_bits(&shape, axis) : 0;
}

/* Takes the `count` bits with the fewest uses out of `spare`, and among equals the highest. */
static Bits take_least_used(const int *uses, Bits *spare, int count) {
    Bits taken = 0;
    for (; count && *spare; count--) {
        Bits least = 0;
        EACH_BIT(bit, *spare)
            if (!least || uses[bits_position(bit)] <= uses[bits_position(least)])
                least = bit;
        taken |= least;
        *spare ^= least;
    }
    return taken;
}

/* A sorting network exchanges along some bits far more often than along others. Those go to registers, where
 * an exchange is free, and the rarest to warps, where it needs shared memory. */
static void settle_network(Flood *f, const OpList *ops, MlirOperation first) {
    Shape shape = ir_shape(ir_operand(first, 0));
    ThreadBits threads = f->planner->threads;
    if (table_find(&f->no_networks, &shape, sizeof shape) ||
        index_bit_count(&shape) < thread_bit_count(threads))
        return;
    int uses[MAX_BITS] = {0}, stages = 0;
    VEC_EACH(op, ops) {
        Bits bit = exchanged_bit(*op);
        Shape other = bit ? ir_shape(ir_operand(*op, 0)) : shape;
        if (bit && shape_equal(&other, &shape)) {
            uses[bits_position(bit)]++;
            stages++;
        }
    }
    if (stages < NETWORK_STAGES) {
        table_insert(&f->no_networks, &shape, sizeof shape, f);
        return;
    }
    Bits spare = index_all_bits(&shape), warps = take_least_used(uses, &spare, threads.warps);
    Bits lanes = take_least_used(uses, &spare, threads.lanes);
    Linear map = {0};
    EACH_BIT(bit, lanes)
        linear_push(&map, bit);
    EACH_BIT(bit, warps)
        linear_push(&map, bit);
    settle(f, first, layout_get(f->planner->ir, &shape, &map, threads.lanes));
}

/* An op to settle, or a value that stands alone. */
typedef struct Seed {
    MlirOperation op;
    MlirValue value;
    int64_t weight;
    int position;
} Seed;

typedef VEC(Seed) Seeds;

static int heavier_first(const void *left, const void *right) {
    const Seed *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : a->position - b->position;
}

/* Accesses come before all else: by their size and how often they run, and then the contiguous and the wide.
 * Next come the tiles that a row-major layout would read with bank conflicts. */
static void add_seed(Flood *f, Seeds *seeds, MlirOperation op, MlirValue value) {
    Shape shape = ir_shape(value);
    int64_t weight = shape_elements(&shape);
    if (op.ptr && is_access(op)) {
        Access access = access_of(op);
        weight <<= PASSES_BITS * MIN(ir_loop_depth(op), DEEPEST_WEIGHED);
        weight = (weight * 64 +
                  (access.run > 1 ? 16 + ir_pointee_bytes(access_pointer(op)) * 2 + (access.hoped > 1) : 0)) +
                 (1LL << 60);
    } else if (column_major_source(f->planner->ir, value)) {
        weight += 1LL << 59;
    }
    VEC_PUSH(f->planner->ir->arena, seeds, {op, value, weight, seeds->count});
}

static MlirValue working_block(const Ir *ir, MlirOperation op) {
    if (!works_on_operands(op))
        return ir_result(op, 0);
    for (int i = 0; i < ir_operand_count(op); i++)
        if (needs_layout(ir, ir_operand(op, i)))
            return ir_operand(op, i);
    return NO_VALUE;
}

static void add_seeds(Flood *f, Seeds *seeds, MlirOperation op) {
    Ir *ir = f->planner->ir;
    for (int i = 0; i < ir_result_count(op); i++)
        if (stands_alone(ir_result(op, i)) && needs_layout(ir, ir_result(op, i)))
            add_seed(f, seeds, NO_OP, ir_result(op, i));
    for (int i = 0; ir_opcode(op) == OP_WHILE && i < ir_operand_count(op); i++)
        if (needs_layout(ir, ir_operand(op, i)))
            add_seed(f, seeds, NO_OP, ir_argument(ir_body(op, 0), i));
    if (ir_has_trait(op, TRAIT_NESTED | TRAIT_TERMINATOR) || ir_opcode(op) == OP_MMA_WAIT)
        return;
    MlirValue block = working_block(ir, op);
    if (block.ptr && needs_layout(ir, block) &&
        (works_on_operands(op) || !is_free(&f->choice->free_values, block)))
        add_seed(f, seeds, op, block);
}

LayoutChoice choose_layouts(Planner *p) {
    Ir *ir = p->ir;
    LayoutChoice choice = {p, free_values(ir), {.arena = ir->arena}, {.arena = ir->arena}};
    Flood f = {.choice = &choice, .planner = p, .visited.arena = ir->arena, .no_networks.arena = ir->arena};
    Seeds seeds = {0};
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        add_seeds(&f, &seeds, *op);
        if (ir_opcode(*op) == OP_MMA)
            settle_product(&f, *op);
    }
    /* Warps share a product's operands anyway. */
    f.copy_bits = p->threads.warps + 1;
    flood(&f);
    f.copy_bits = 0;
    VEC_EACH(op, &ops) {
        if (ir_opcode(*op) == OP_SCAN)
            settle_scan(&f, *op);
        else if (ir_opcode(*op) == OP_TILE_STORE && ir_int_attr(*op, "across"))
            settle_crossing(&f, *op);
        else if (exchanged_bit(*op) && !table_get(&choice.of_ops, op->ptr))
            settle_network(&f, &ops, *op);
        flood(&f);
        f.parts_lanes = false;
    }
    if (seeds.count)
        qsort(seeds.items, seeds.count, sizeof *seeds.items, heavier_first);
    VEC_EACH(seed, &seeds) {
        if (!seed->op.ptr)
            assign(&f, seed->value, default_layout(p, seed->value));
        else if (!table_get(&choice.of_ops, seed->op.ptr))
            settle(&f, seed->op,
                   is_access(seed->op) ? access_best_layout(ir, seed->op, threads_at(p, seed->op))
                                       : default_layout(p, seed->value));
        flood(&f);
    }
    return choice;
}
