/* Hands the streams of a loop of matrix products to the copy engine. Both ends of each ring are written into
 * the loop here; plan_warp_roles then gives the producer's end to a warp of its own. */
#include "ir/simplify.h"
#include "lowering/analysis/tensor_map.h"
#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/in_flight.h"
#include "lowering/plan/occupancy.h"
#include "lowering/plan/rings.h"

#include <sys/param.h>

enum { MOST_CONSUMER_WARPS = 8, MAX_VISITS = 1024 };

/* For each pass: rows times columns times bytes along k, and the bytes of the tiles. */
enum { SMALL_WORK = 1 << 20, SMALL_TILE_BYTES = 16384 };

typedef struct Ring {
    Streams streams;
    VEC(const Box *) boxes;
    MlirOperation product; /* that all its streams feed, or null */
    MlirValue value;
} Ring;

typedef VEC(Ring) Rings;

/* Whether a producer that has only the parameters and its program id can compute the value. */
static bool is_plain_arithmetic(MlirValue value, int *visits) {
    MlirOperation op = ir_owner(value);
    if (ir_is_block(value) || ++*visits > MAX_VISITS)
        return false;
    if (induction_step(value).ptr)
        return is_plain_arithmetic(induction_step(value), visits) &&
               is_plain_arithmetic(ir_first_value(value), visits);
    if (mlirValueIsABlockArgument(value))
        return ir_opcode(op) == OP_FUNC || (ir_opcode(op) == OP_FOR && !ir_position(value));
    for (int i = 0; i < ir_operand_count(op); i++)
        if (!is_plain_arithmetic(ir_operand(op, i), visits))
            return false;
    return ir_has_trait(op, TRAIT_PURE) && ir_opcode(op) != OP_INLINE_ASM;
}

static bool producer_can_follow(MlirOperation op) {
    int visits = 0;
    for (; ir_opcode(op) != OP_FUNC; op = ir_parent(op)) {
        if (ir_opcode(op) != OP_FOR && ir_opcode(op) != OP_IF)
            return false;
        for (int i = 0; i < (ir_opcode(op) == OP_FOR ? FOR_BOUNDS : 1); i++)
            if (!is_plain_arithmetic(ir_operand(op, i), &visits))
                return false;
    }
    return true;
}

/* Having a range is not enough, since a choice between two values may hang on data. */
static bool producer_can_place(const Box *box) {
    for (const Polynomial *x = box->coordinates; x < box->coordinates + box->rank; x++)
        for (const Term *term = x->terms; term < x->terms + x->count; term++)
            for (int i = 0; i < term->count; i++)
                if (!is_plain_arithmetic(term->factors[i], &(int){0}))
                    return false;
    return true;
}

/* The first and the last op directly in the block that use a tile, through any views of it. */
typedef struct Users {
    MlirOperation first, last, product;
    bool loads; /* some of them read it with ordinary instructions */
} Users;

static void find_users(const Planner *p, MlirBlock block, MlirValue tile, Users *users) {
    IR_EACH_USE(use, tile) {
        MlirOperation user = mlirOpOperandGetOwner(use), top = ir_ancestor_in(user, block);
        if (!users->first.ptr || mlirOperationIsBeforeInBlock(top, users->first))
            users->first = top;
        if (!users->last.ptr || mlirOperationIsBeforeInBlock(users->last, top))
            users->last = top;
        if (ir_opcode(user) == OP_MMA)
            users->product = user;
        users->loads |= ir_opcode(user) == OP_TILE_LOAD ||
                        (ir_opcode(user) == OP_MMA && !matrix_is_async(p->target, user));
        if (ir_opcode(user) == OP_TRANS)
            find_users(p, block, ir_result(user, 0), users);
    }
}

/* The operands of one product share a ring. Others have their own, and so are released as early as they can
 * be. */
static void join_ring(Planner *p, Rings *rings, const Stream *stream, const Box *box) {
    Users users = {0};
    if (stream->store.ptr)
        find_users(p, mlirOperationGetBlock(stream->load), ir_operand(stream->store, 0), &users);
    Ring *ring = NULL;
    VEC_EACH(known, rings)
        if (users.product.ptr && known->product.ptr == users.product.ptr)
            ring = known;
    if (!ring) {
        VEC_PUSH(p->ir->arena, rings, {.product = users.product});
        ring = &rings->items[rings->count - 1];
    }
    VEC_PUSH(p->ir->arena, &ring->streams, *stream);
    VEC_PUSH(p->ir->arena, &ring->boxes, box);
}

/* NULL if the engine cannot take the load. The caller then undoes the guard. */
static const Box *match_stream(Guard *guard, const Stream *stream, uint64_t pinned) {
    Box *box = ARENA_NEW(guard->ir->arena, Box, 1);
    bool matches = !(access_of(stream->load).roots & pinned) &&
                   tensor_map_match(guard, stream->load, stream->tile, box) && producer_can_place(box);
    return matches ? box : NULL;
}

/* A stream that the engine cannot take would be left with no pipeline at all, so it takes all or none. */
static Rings match_streams(Planner *p, MlirOperation loop, uint64_t pinned) {
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    Streams streams = streams_find(p, loop, false);
    Rings rings = {0};
    VEC_EACH(stream, &streams) {
        const Box *box = match_stream(&guard, stream, pinned);
        if (!box) {
            guard_undo(&guard, mark);
            return (Rings){0};
        }
        join_ring(p, &rings, stream, box);
    }
    return rings;
}

static MlirValue new_ring(Planner *p, int stages) {
    MlirOperation op = mlirBlockGetFirstOperation(ir_body(p->ir->kernel, 0));
    while (ir_opcode(op) == OP_RING_ALLOC)
        op = ir_next(op);
    IrBuilder b = ir_before(p->ir, op);
    MlirValue ring = ring_create(p, &b, stages);
    ir_set_int_attr(ir_definer(ring), "tensor_copies", true);
    return ring;
}

/* Loops take turns, so the nth ring of each can be the same one. The producer then runs on from loop to loop.
 */
static MlirValue find_ring(Planner *p, int number, int stages) {
    IR_EACH_OP(op, ir_body(p->ir->kernel, 0))
        if (ir_int_attr(op, "tensor_copies") && !ir_int_attr(op, "once") &&
            ir_int_attr(op, "stages") == stages && number-- == 0)
            return ir_result(op, 0);
    return new_ring(p, stages);
}

static void build_producer(Planner *p, const Ring *ring) {
    int64_t bytes = 0;
    VEC_EACH(stream, &ring->streams)
        bytes += shape_elements(&stream->tile->shape) * stream->tile->map.element_bytes;
    IrBuilder b = ir_before(p->ir, ring->streams.items[ring->streams.count - 1].load);
    MlirOperation stage = ring_stage(&b, OP_RING_ACQUIRE, ring->value, &ring->streams);
    ir_set_int_attr(stage, "expected_bytes", bytes);
    for (int i = 0; i < ring->streams.count; i++) {
        b.location = mlirOperationGetLocation(ring->streams.items[i].load);
        box_emit(&b, OP_TENSOR_LOAD, (MlirValue[]){ring->value, ir_result(stage, i)}, 2,
                 ring->boxes.items[i]);
    }
    ir_emit_effect(&b, OP_RING_COMMIT, 1, &ring->value);
}

/* Releasing a tile that ordinary loads have read takes a fence, which a product in flight can hide. */
static MlirOperation behind_product(const Planner *p, MlirOperation last_user) {
    MlirOperation next = ir_opcode(last_user) == OP_TILE_LOAD ? ir_only_user(ir_result(last_user, 0)) : NO_OP;
    return matrix_is_async(p->target, next) && ir_parent(next).ptr == ir_parent(last_user).ptr ? next
                                                                                               : last_user;
}

/* Waits as late, and releases as early, as it can. Returns the release. */
static MlirOperation build_consumer(Planner *p, const Ring *ring) {
    IrBuilder b = ir_before(p->ir, ring->streams.items[0].load);
    MlirBlock body = b.block;
    MlirOperation wait = ring_stage(&b, OP_RING_WAIT, ring->value, &ring->streams);
    streams_redirect(p->ir, &ring->streams, wait);
    Users users = {0};
    for (int i = 0; i < ring->streams.count; i++)
        find_users(p, body, ir_result(wait, i), &users);
    mlirOperationMoveBefore(wait, users.first);
    b = ir_after(p->ir, behind_product(p, users.last));
    MlirOperation release = ir_emit_effect(&b, OP_RING_RELEASE, 1, &ring->value);
    if (users.loads)
        ir_set_int_attr(release, "after_loads", true);
    return release;
}

/* A tile that is loaded once for a whole loop, such as attention's queries, gets a ring of two stages. The
 * next program's then arrives while this one multiplies. With only one stage, it would hold up the other
 * rings. */
static bool hand_over_tile(Planner *p, MlirOperation store, uint64_t pinned, int64_t spare_bytes) {
    MlirOperation load = ir_definer(ir_operand(store, 1));
    const Tile *tile = tile_of(p->ir, ir_operand(store, 0));
    if (tile->bytes > spare_bytes || ir_opcode(load) != OP_LOAD ||
        ir_only_user(ir_result(load, 0)).ptr != store.ptr ||
        (access_mask(load).ptr && !ir_is_zero(ir_operand(load, 2))))
        return false;
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    Stream stream = {load, store, .tile = tile};
    const Box *box = match_stream(&guard, &stream, pinned);
    if (!box) {
        guard_undo(&guard, mark);
        return false;
    }
    Ring ring = {{&stream, 1, 1}, {&box, 1, 1}, .value = new_ring(p, 2)};
    p->dearest_luxury = MAX(p->dearest_luxury, LUXURY_PERSISTENCE);
    ir_set_int_attr(ir_definer(ring.value), "once", true);
    ring_make_room(ring.value, &ring.streams);
    build_producer(p, &ring);
    build_consumer(p, &ring);
    return true;
}

static void hand_over_earlier_tiles(Planner *p, MlirOperation loop, uint64_t pinned) {
    if (p->luxury_limit < LUXURY_PERSISTENCE || !fills_multiprocessor(p))
        return;
    OpList stores = ir_collect(p->ir, ir_parent(loop), OP_TILE_STORE);
    int64_t spare_bytes = spare_shared_bytes(p);
    VEC_EACH(store, &stores) {
        if (mlirOperationGetBlock(*store).ptr != mlirOperationGetBlock(loop).ptr)
            continue;
        Users users = {0};
        find_users(p, mlirOperationGetBlock(loop), ir_operand(*store, 0), &users);
        if (users.product.ptr && ir_is_inside(users.product, loop) &&
            hand_over_tile(p, *store, pinned, spare_bytes))
            spare_bytes = spare_shared_bytes(p);
    }
}

/* With products in flight, a pass releases the stage of the pass before, and the last goes after the loop. */
static void delay_releases(Planner *p, MlirOperation loop, MlirOperation retired, const OpList *releases) {
    IrBuilder b = ir_after(p->ir, retired), after_loop = ir_after(p->ir, ir_next(loop));
    IrBuilder later = ir_in_new_block(&b), first = ir_in_new_block(&b);
    VEC_EACH(release, releases) {
        ir_clone(&after_loop, *release, &(Table){.arena = p->ir->arena});
        ir_move(*release, &later);
    }
    ir_emit_effect(&later, OP_YIELD, 0, NULL);
    ir_emit_effect(&first, OP_YIELD, 0, NULL);
    ir_if(&b, ir_cmpi(&b, CMP_NE, ir_argument(ir_body(loop, 0), 0), ir_operand(loop, 0)), later.block,
          first.block);
}

/* The engine and its warp take time to start, and room that other programs could use. Small passes gain less.
 */
static bool is_worth_the_engine(const Planner *p, MlirOperation loop) {
    int64_t work = 0, tile_bytes = 0, products = 0;
    IR_EACH_OP(op, ir_body(loop, 0)) {
        if (ir_opcode(op) == OP_TILE_ALLOC)
            tile_bytes += tile_of(p->ir, ir_result(op, 0))->bytes;
        if (!matrix_is_async(p->target, op))
            continue;
        Shape left = ir_shape(ir_operand(op, MATRIX_A));
        work += shape_elements(&left) * scalar_bytes(ir_scalar(ir_operand(op, MATRIX_A))) *
                ir_shape(ir_result(op, 0)).extents[1];
        products++;
    }
    return work > SMALL_WORK || (products && tile_bytes > SMALL_TILE_BYTES) ||
           (products == 1 && tile_bytes == SMALL_TILE_BYTES);
}

/* A launch in which the kernel multiplies nothing is not worth the code that would skip the loop. */
static void require_a_pass(Planner *p, MlirOperation loop) {
    Guard guard = {.ir = p->ir, .plan = p->plan};
    GuardMark mark = guard_mark(&guard);
    int upper = guard_range(&guard, ir_operand(loop, 1));
    if (ir_collect(p->ir, loop, OP_MMA).count == ir_collect(p->ir, p->ir->kernel, OP_MMA).count &&
        ir_is_int(ir_operand(loop, 0), 0) && guard_is_exact(&guard, upper) &&
        guard_require(&guard, (PlanCheck){upper, 1, 1, INT64_MAX}))
        ir_set_int_attr(loop, "runs", true);
    else
        guard_undo(&guard, mark);
}

void plan_tensor_loads(Planner *p) {
    if (!(p->target->features & FEATURE_TENSOR_COPY) || !p->options->use_guard || p->options->max_registers ||
        p->options->num_warps > MOST_CONSUMER_WARPS)
        return;
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    /* The producer runs ahead of the whole kernel. */
    uint64_t pinned = loops.count ? pinned_roots(p->ir->kernel) : 0;
    VEC_EACH(loop, &loops) {
        int stages = stream_stages(p, *loop);
        if (stages < 2 || !is_worth_the_engine(p, *loop) || !producer_can_follow(*loop))
            continue;
        Rings rings = match_streams(p, *loop, pinned);
        OpList releases = {0};
        VEC_EACH(ring, &rings) {
            ring->value = find_ring(p, (int)(ring - rings.items), stages);
            ring_make_room(ring->value, &ring->streams);
            build_producer(p, ring);
            VEC_PUSH(p->ir->arena, &releases, build_consumer(p, ring));
        }
        if (!rings.count)
            continue;
        hand_over_earlier_tiles(p, *loop, pinned);
        require_a_pass(p, *loop);
        MlirOperation retired = keep_in_flight(p, *loop);
        if (retired.ptr)
            delay_releases(p, *loop, retired, &releases);
    }
    ir_remove_dead_code(p->ir);
}
