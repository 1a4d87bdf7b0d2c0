/* Software pipelines: the warps that run a loop also copy the tiles of its later passes into a ring.
 *
 * The producer has its own copy of the induction variable and of whatever else its addresses depend on. A
 * short loop starts it `stages - 1` passes ahead, and then the loop itself carries that state on. */
#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/in_flight.h"
#include "lowering/plan/rings.h"

#include <sys/param.h>

typedef struct Pipeline {
    Planner *planner;
    MlirBlock body;
    MlirValue upper, step, ring;
    Streams streams;
    OpList address_ops;
    ValueList
        arguments; /* the body's arguments that the addresses depend on; first, the induction variable */
    ValueList successors; /* what the body yields for each, from the second on */
} Pipeline;

static void emit_copies(Pipeline *pipe, IrBuilder *b, MlirOperation stage, Table *map) {
    VEC_EACH(op, &pipe->address_ops)
        ir_clone(b, *op, map);
    for (int i = 0; i < pipe->streams.count; i++) {
        MlirOperation load = pipe->streams.items[i].load;
        MlirValue mask = access_mask(load);
        MlirValue operands[] = {ir_result(stage, i), ir_mapped(map, access_pointer(load)),
                                ir_mapped(map, mask)};
        b->location = mlirOperationGetLocation(load);
        MlirOperation copy = ir_emit_effect(b, OP_TILE_COPY, mask.ptr ? 3 : 2, operands);
        ir_copy_attrs(copy, load);
        ir_set_int_attr(copy, "fence", pipe->streams.items[i].fence);
    }
}

/* Fills one stage, unless the loop will have ended by then. Returns the branch, whose results are the new
 * state. */
static MlirOperation produce(Pipeline *pipe, IrBuilder *b, const MlirValue *state) {
    Arena *arena = b->ir->arena;
    int count = pipe->arguments.count;
    MlirOperation stage = ring_stage(b, OP_RING_ACQUIRE, pipe->ring, &pipe->streams);
    IrBuilder busy = ir_in_new_block(b), idle = ir_in_new_block(b);
    Table map = {.arena = arena};
    for (int i = 0; i < count; i++)
        ir_map(&map, pipe->arguments.items[i], state[i]);
    emit_copies(pipe, &busy, stage, &map);

    MlirValue *next = ARENA_NEW(arena, MlirValue, count);
    /* It stops at the bound, so that it cannot wrap round and start again. */
    MlirValue left = ir_binary(&busy, OP_SUBI, pipe->upper, state[0]);
    next[0] = ir_binary(&busy, OP_ADDI, state[0], ir_binary(&busy, OP_MINUI, pipe->step, left));
    for (int i = 1; i < count; i++)
        next[i] = ir_mapped(&map, pipe->successors.items[i - 1]);
    ir_emit_effect(&busy, OP_YIELD, count, next);
    ir_emit_effect(&idle, OP_YIELD, count, state);
    MlirOperation branch = ir_if(b, ir_cmpi(b, CMP_SLT, state[0], pipe->upper), busy.block, idle.block);
    ir_set_int_attr(branch, "likely", true);
    ir_emit_effect(b, OP_RING_COMMIT, 1, &pipe->ring);
    return branch;
}

/* The last `count` arguments of the loop's body are the producer's state. */
static void produce_in_loop(Pipeline *pipe, IrBuilder *b, MlirOperation loop) {
    int count = pipe->arguments.count, first = ir_result_count(loop) - count;
    MlirValue *state = ARENA_NEW(b->ir->arena, MlirValue, count);
    for (int i = 0; i < count; i++)
        state[i] = ir_argument(ir_body(loop, 0), 1 + first + i);
    MlirOperation branch = produce(pipe, b, state);
    for (int i = 0; i < count; i++)
        mlirOperationSetOperand(ir_terminator(loop, 0), first + i, ir_result(branch, i));
}

static MlirOperation build_prologue(Pipeline *pipe, IrBuilder *b, int passes) {
    ValueList initial = {0};
    VEC_EACH(argument, &pipe->arguments)
        VEC_PUSH(b->ir->arena, &initial, ir_first_value(*argument));
    MlirValue zero = ir_i32(b, 0), end = ir_i32(b, passes), one = ir_i32(b, 1);
    MlirOperation prologue = ir_for(b, zero, end, one, initial.count, initial.items);
    ir_set_int_attr(prologue, "rolled", true);
    IrBuilder inner = ir_at_end(b, ir_body(prologue, 0));
    inner.before = ir_emit_effect(&inner, OP_YIELD, initial.count, initial.items);
    produce_in_loop(pipe, &inner, prologue);
    return prologue;
}

static void find_addresses(Pipeline *pipe, MlirOperation loop) {
    Ir *ir = pipe->planner->ir;
    Slice slice = streams_slice(ir, loop, &pipe->streams);
    IR_EACH_OP(op, pipe->body)
        if (ir_slice_has(&slice, op.ptr))
            VEC_PUSH(ir->arena, &pipe->address_ops, op);
    for (int i = 0; i < ir_argument_count(pipe->body); i++) {
        if (i && !ir_slice_has(&slice, ir_argument(pipe->body, i).ptr))
            continue;
        VEC_PUSH(ir->arena, &pipe->arguments, ir_argument(pipe->body, i));
        if (i)
            VEC_PUSH(ir->arena, &pipe->successors, ir_next_value(ir_argument(pipe->body, i)));
    }
}

/* No copy fills it, so asynchronous instructions read there what ordinary stores have left. */
static bool has_padding(const Tile *tile) {
    return tile->bytes > shape_elements(&tile->shape) * tile->map.element_bytes;
}

/* Where there is a ring anyway, small loads join it, or each pass would still wait for memory. */
static Streams choose_streams(Planner *p, MlirOperation loop) {
    Streams large = streams_find(p, loop, false);
    if (!large.count || p->luxury_limit < LUXURY_SMALL_STREAMS)
        return large;
    Streams all = streams_find(p, loop, true);
    if (all.count <= large.count)
        return large;
    p->dearest_luxury = MAX(p->dearest_luxury, LUXURY_SMALL_STREAMS);
    return all;
}

/* A copy of less than a word waits for memory on the spot, and then only asynchronous products run beside it.
 */
static bool would_overlap(const Planner *p, MlirOperation loop, const Streams *streams) {
    VEC_EACH(stream, streams)
        if (access_of(stream->load).hoped * stream->tile->map.element_bytes >= SMALLEST_ASYNC_BYTES)
            return true;
    IR_EACH_OP(op, ir_body(loop, 0))
        if (streams->count && matrix_is_async(p->target, op))
            return true;
    return false;
}

static void build_pipeline(Planner *p, MlirOperation loop, int stages) {
    Pipeline pipe = {.planner = p,
                     .body = ir_body(loop, 0),
                     .upper = ir_operand(loop, 1),
                     .step = ir_operand(loop, 2),
                     .streams = choose_streams(p, loop)};
    if (!would_overlap(p, loop, &pipe.streams))
        return;
    find_addresses(&pipe, loop);
    IrBuilder b = ir_before(p->ir, loop);
    pipe.ring = ring_create(p, &b, stages);
    ring_make_room(pipe.ring, &pipe.streams);
    VEC_EACH(stream, &pipe.streams)
        if (stream->fence && has_padding(stream->tile))
            ir_set_int_attr(ir_definer(pipe.ring), "fence", true);
    MlirOperation prologue = build_prologue(&pipe, &b, stages - 1);
    for (int i = 0; i < pipe.arguments.count; i++)
        loop = ir_add_carried(p->ir, loop, ir_result(prologue, i));

    b = ir_after_value(p->ir, ir_argument(pipe.body, 0));
    MlirOperation wait = ring_stage(&b, OP_RING_WAIT, pipe.ring, &pipe.streams);
    ir_set_int_attr(wait, "pending", stages - 2);
    streams_redirect(p->ir, &pipe.streams, wait);
    /* The stage to refill is the last pass's. It is free at once, unless its products are still running. */
    MlirOperation retired = keep_in_flight(p, loop);
    b = ir_after(p->ir, retired.ptr ? retired : wait);
    produce_in_loop(&pipe, &b, loop);
}

void plan_pipelines(Planner *p) {
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    VEC_EACH(loop, &loops) {
        int stages = stream_stages(p, *loop);
        if (stages > 1 && (p->target->features & FEATURE_ASYNC_COPY) && !ir_contains(*loop, OP_RING_WAIT))
            build_pipeline(p, *loop, stages);
    }
}
