#include "lowering/plan/streams.h"

#include "lowering/layout/access.h"

#include <sys/param.h>

int stream_stages(const Planner *p, MlirOperation loop) {
    if (!ir_is_innermost(loop))
        return 1;
    bool multiplies = false;
    IR_EACH_OP(op, ir_body(loop, 0))
        multiplies |= ir_opcode(op) == OP_MMA;
    int asked = ir_has_attr(loop, "tt.num_stages") ? (int)ir_int_attr(loop, "tt.num_stages")
                : multiplies                       ? p->options->num_stages
                                                   : 1;
    return MAX(1, MIN(asked, p->stage_limit));
}

uint64_t pinned_roots(MlirOperation scope) {
    uint64_t roots = 0;
    for (int region = 0; region < ir_region_count(scope); region++) {
        IR_EACH_OP(op, ir_body(scope, region)) {
            if (ir_has_trait(op, TRAIT_PURE) && !ir_region_count(op))
                continue;
            bool writes = is_access(op) && ir_has_trait(op, TRAIT_WRITES);
            if (ir_opcode(op) == OP_BARRIER || ir_int_attr(op, "volatile") || (writes && access_acquires(op)))
                return UINT64_MAX;
            roots |= writes ? access_of(op).roots : pinned_roots(op);
        }
    }
    return roots;
}

static bool can_run_ahead(MlirOperation op, uint64_t pinned) {
    for (int region = 0; region < ir_region_count(op); region++)
        IR_EACH_OP(inner, ir_body(op, region))
            if (!can_run_ahead(inner, pinned))
                return false;
    return ir_opcode(op) == OP_LOAD ? !(access_of(op).roots & pinned)
                                    : ir_has_trait(op, TRAIT_PURE | TRAIT_NESTED | TRAIT_TERMINATOR);
}

static void push_results(Ir *ir, MlirOperation op, ValueList *values) {
    for (int i = 0; i < ir_result_count(op); i++)
        VEC_PUSH(ir->arena, values, ir_result(op, i));
}

/* The values of the body that cannot be had before their own pass, as a set. */
static Table find_late_values(Ir *ir, MlirOperation loop) {
    MlirBlock body = ir_body(loop, 0);
    uint64_t pinned = pinned_roots(loop);
    Table late = {.arena = ir->arena};
    ValueList pending = {0};
    IR_EACH_OP(op, body)
        if (!can_run_ahead(op, pinned))
            push_results(ir, op, &pending);
    while (pending.count) {
        MlirValue value = pending.items[--pending.count];
        if (table_set(&late, value.ptr, value.ptr))
            continue;
        IR_EACH_USE(each, value) {
            Use use = ir_use(each);
            MlirOperation user = ir_ancestor_in(use.op, body);
            if (ir_opcode(user) == OP_YIELD)
                VEC_PUSH(ir->arena, &pending, ir_argument(body, 1 + use.index));
            else if (ir_result_count(user) && !table_get(&late, ir_result(user, 0).ptr))
                push_results(ir, user, &pending);
        }
    }
    return late;
}

Slice streams_slice(Ir *ir, MlirOperation loop, const Streams *streams) {
    Slice slice = ir_slice(ir, ir_body(loop, 0));
    slice.spans_passes = true;
    VEC_EACH(stream, streams)
        for (int i = 0; i < MIN(2, ir_operand_count(stream->load)); i++)
            ir_slice_add(&slice, ir_operand(stream->load, i));
    return slice;
}

static bool describe_stream(Planner *p, MlirOperation load, bool beside_products, Stream *stream) {
    MlirValue value = ir_result(load, 0);
    Shape shape = ir_shape(value);
    if (!shape.rank || shape.rank > TILE_MAX_RANK ||
        (ir_operand_count(load) > 1 && !ir_is_zero(ir_operand(load, 2))))
        return false;
    Access access = access_of(load);
    int axis = index_axis_of(&shape, access.first), bytes = scalar_bytes(ir_scalar(value));

    *stream = (Stream){.load = load};
    IR_EACH_USE(use, value) {
        MlirOperation user = mlirOpOperandGetOwner(use);
        const Tile *tile = ir_opcode(user) == OP_TILE_STORE ? tile_of(p->ir, ir_operand(user, 0)) : NULL;
        if (tile && (tile->inner_axis == axis || access.run == 1))
            *stream = (Stream){load, user, tile, .fence = ir_int_attr(user, "fence")};
    }
    if (stream->tile)
        return true;
    /* Anything else is worth the trip through shared memory only if the copy is asynchronous. */
    if (axis < shape.rank - 2 || access.hoped * bytes < SMALLEST_ASYNC_BYTES)
        return false;
    int64_t least_bytes = (int64_t)SMALLEST_ASYNC_BYTES << thread_bit_count(p->threads);
    stream->is_small = (shape.rank < 2 && beside_products) || shape_elements(&shape) * bytes < least_bytes;
    if (!stream->is_small && shape.extents[axis] * bytes < 2 * CHUNK_BYTES)
        return false;
    stream->tile = tile_get(p->ir, &shape, &shape, bytes, axis, MAX_SWIZZLE_BYTES);
    return true;
}

Streams streams_find(Planner *p, MlirOperation loop, bool small_too) {
    Streams candidates = {0}, streams = {0};
    Table late = find_late_values(p->ir, loop);
    bool multiplies = ir_contains(loop, OP_MMA);
    IR_EACH_OP(op, ir_body(loop, 0)) {
        Stream stream;
        if (ir_opcode(op) == OP_LOAD && describe_stream(p, op, multiplies, &stream) &&
            stream.is_small <= small_too && !table_get(&late, ir_result(op, 0).ptr))
            VEC_PUSH(p->ir->arena, &candidates, stream);
    }
    /* A load that gives another's addresses must be done by the time that one starts. */
    Slice needed = streams_slice(p->ir, loop, &candidates);
    VEC_EACH(stream, &candidates)
        if (!ir_slice_has(&needed, stream->load.ptr))
            VEC_PUSH(p->ir->arena, &streams, *stream);
    return streams;
}
