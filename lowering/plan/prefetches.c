/* The pipeline of a chip without asynchronous copies: the next pass's blocks are loaded into registers while
 * this pass multiplies. The loop carries them, and each pass starts by putting them in its tiles. */
#include "lowering/plan/streams.h"

/* One in registers, and one in shared memory. */
enum { STAGES = 2 };

typedef struct Prefetch {
    MlirBlock body;
    Streams streams;
    OpList ops; /* the loads and all that they depend on, in order */
} Prefetch;

static void clone_ops(const Prefetch *prefetch, IrBuilder *b, Table *map) {
    VEC_EACH(op, &prefetch->ops)
        ir_clone(b, *op, map);
}

/* Loads for the pass whose arguments are `arguments`, if `happens`, and otherwise gives `idle`. */
static MlirOperation load_pass(const Prefetch *prefetch, IrBuilder *b, MlirValue happens,
                               const ValueList *arguments, const ValueList *idle) {
    Table map = {.arena = b->ir->arena};
    for (int i = 0; i < arguments->count; i++)
        ir_map(&map, ir_argument(prefetch->body, i), arguments->items[i]);
    IrBuilder busy = ir_in_new_block(b), done = ir_in_new_block(b);
    clone_ops(prefetch, &busy, &map);
    ValueList loaded = {0};
    VEC_EACH(stream, &prefetch->streams)
        VEC_PUSH(b->ir->arena, &loaded, ir_mapped(&map, ir_result(stream->load, 0)));
    ir_emit_effect(&busy, OP_YIELD, loaded.count, loaded.items);
    ir_emit_effect(&done, OP_YIELD, idle->count, idle->items);
    MlirOperation branch = ir_if(b, happens, busy.block, done.block);
    ir_set_int_attr(branch, "likely", true);
    return branch;
}

static MlirOperation load_first_pass(const Prefetch *prefetch, IrBuilder *b, MlirOperation loop) {
    ValueList arguments = {0}, zeros = {0};
    for (int i = 0; i < ir_argument_count(prefetch->body); i++)
        VEC_PUSH(b->ir->arena, &arguments, ir_first_value(ir_argument(prefetch->body, i)));
    VEC_EACH(stream, &prefetch->streams)
        VEC_PUSH(b->ir->arena, &zeros, ir_zero(b, ir_type(ir_result(stream->load, 0))));
    return load_pass(prefetch, b, ir_cmpi(b, CMP_SLT, ir_operand(loop, 0), ir_operand(loop, 1)), &arguments,
                     &zeros);
}

/* What the addresses carry from pass to pass is computed early, by a copy of this pass's ops. */
static MlirOperation load_next_pass(const Prefetch *prefetch, IrBuilder *b, MlirOperation loop,
                                    const ValueList *carried) {
    Table map = {.arena = b->ir->arena};
    clone_ops(prefetch, b, &map);
    MlirValue variable = ir_argument(prefetch->body, 0), step = ir_operand(loop, 2);
    ValueList arguments = {0};
    VEC_PUSH(b->ir->arena, &arguments, ir_binary(b, OP_ADDI, variable, step));
    for (int i = 0; i < ir_result_count(loop); i++)
        VEC_PUSH(b->ir->arena, &arguments, ir_mapped(&map, ir_operand(ir_terminator(loop, 0), i)));
    MlirValue more = ir_cmpi(b, CMP_UGT, ir_binary(b, OP_SUBI, ir_operand(loop, 1), variable), step);
    return load_pass(prefetch, b, more, &arguments, carried);
}

/* Filling all the tiles together takes one pair of barriers. Returns whether there were any. */
static bool hoist_tile_stores(const IrBuilder *to, MlirValue value) {
    bool found = false;
    IR_EACH_USE(use, value) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        if (ir_opcode(user) != OP_TILE_STORE)
            continue;
        ir_move(ir_definer(ir_operand(user, 0)), to);
        ir_move(user, to);
        found = true;
    }
    return found;
}

static void build_prefetch(Planner *p, MlirOperation loop) {
    Ir *ir = p->ir;
    Prefetch prefetch = {ir_body(loop, 0), streams_find(p, loop, false), {0}};
    if (!prefetch.streams.count)
        return;
    Slice slice = streams_slice(ir, loop, &prefetch.streams);
    VEC_EACH(stream, &prefetch.streams)
        ir_slice_add_op(&slice, stream->load);
    IR_EACH_OP(op, prefetch.body)
        if (ir_slice_has(&slice, op.ptr))
            VEC_PUSH(ir->arena, &prefetch.ops, op);

    IrBuilder b = ir_before(ir, loop);
    MlirOperation first = load_first_pass(&prefetch, &b, loop);
    int results = ir_result_count(loop);
    ValueList carried = {0};
    for (int i = 0; i < prefetch.streams.count; i++) {
        loop = ir_add_carried(ir, loop, ir_result(first, i));
        VEC_PUSH(ir->arena, &carried, ir_argument(prefetch.body, 1 + results + i));
    }
    b = ir_after_value(ir, carried.items[0]);
    MlirOperation next = load_next_pass(&prefetch, &b, loop, &carried);
    b = ir_before(ir, next);
    bool fills_tiles = false;
    for (int i = 0; i < carried.count; i++) {
        mlirValueReplaceAllUsesOfWith(ir_result(prefetch.streams.items[i].load, 0), carried.items[i]);
        mlirOperationSetOperand(ir_terminator(loop, 0), results + i, ir_result(next, i));
        fills_tiles |= hoist_tile_stores(&b, carried.items[i]);
    }
    /* A barrier may wait for all of a thread's loads, so the one that the tiles need goes before them. */
    if (fills_tiles)
        ir_emit_effect(&b, OP_BARRIER, 0, NULL);
    p->deepest_ring = STAGES;
}

void plan_prefetches(Planner *p) {
    if (p->target->features & FEATURE_ASYNC_COPY)
        return;
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    VEC_EACH(loop, &loops)
        if (stream_stages(p, *loop) > 1)
            build_prefetch(p, *loop);
}
