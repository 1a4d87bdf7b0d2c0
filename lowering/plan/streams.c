#include "lowering/plan/streams.h"

#include "lowering/layout/access.h"

#include <sys/param.h>

int stream_stages(const Planner *p, MlirOperation loop) {
    bool multiplies = false;
    IR_EACH_OP(op, ir_body(loop, 0)) {
        if (ir_contains(op, OP_FOR) || ir_contains(op, OP_WHILE))
            return 1;
        multiplies |= ir_opcode(op) == OP_MMA;
    }
    int asked = ir_has_attr(loop, "tt.num_stages") ? (int)ir_int_attr(loop, "tt.num_stages")
                : multiplies                       ? p->options->num_stages
                                                   : 1;
    return MAX(1, MIN(asked, p->stage_limit));
}

bool reads_can_move(Ir *ir, MlirOperation scope, uint64_t roots) {
    for (int region = 0; region < ir_region_count(scope); region++) {
        IR_EACH_OP(op, ir_body(scope, region)) {
            if (ir_has_trait(op, TRAIT_PURE) && !ir_region_count(op))
                continue;
            if (ir_opcode(op) == OP_BARRIER || ir_int_attr(op, "volatile") || !reads_can_move(ir, op, roots))
                return false;
            if (is_access(op) && ir_has_trait(op, TRAIT_WRITES) &&
                ((access_of(op).roots & roots) || access_acquires(op)))
                return false;
        }
    }
    return true;
}

static bool can_run_ahead(Ir *ir, MlirOperation op, uint64_t *roots) {
    OpList ops = ir_collect(ir, op, OP_NONE);
    VEC_PUSH(ir->arena, &ops, op);
    VEC_EACH(inner, &ops) {
        if (ir_opcode(*inner) == OP_LOAD)
            *roots |= access_of(*inner).roots;
        else if (!ir_has_trait(*inner, TRAIT_PURE | TRAIT_NESTED | TRAIT_TERMINATOR))
            return false;
    }
    return true;
}

bool stream_slice(const Planner *p, MlirOperation loop, const Stream *stream, Slice *slice) {
    MlirBlock body = ir_body(loop, 0);
    for (int i = 0; i < MIN(2, ir_operand_count(stream->load)); i++)
        ir_slice_add(slice, ir_operand(stream->load, i));
    for (int before = -1, carried = 0; carried > before;) {
        before = carried;
        carried = 0;
        for (int i = 1; i < ir_argument_count(body); i++) {
            if (!ir_slice_has(slice, ir_argument(body, i).ptr))
                continue;
            ir_slice_add(slice, ir_operand(ir_terminator(loop, 0), i - 1));
            carried++;
        }
    }
    uint64_t roots = access_of(stream->load).roots;
    IR_EACH_OP(op, body)
        if (ir_slice_has(slice, op.ptr) && !can_run_ahead(p->ir, op, &roots))
            return false;
    return reads_can_move(p->ir, loop, roots);
}

static bool describe_stream(Planner *p, MlirOperation load, Stream *stream) {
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
    stream->is_small = (shape.rank < 2 && ir_contains(ir_parent(load), OP_MMA)) ||
                       shape_elements(&shape) * bytes < least_bytes;
    if (!stream->is_small && shape.extents[axis] * bytes < 2 * CHUNK_BYTES)
        return false;
    stream->tile = tile_get(p->ir, &shape, &shape, bytes, axis, MAX_SWIZZLE_BYTES);
    return true;
}

Streams streams_find(Planner *p, MlirOperation loop, bool small_too) {
    Streams candidates = {0}, streams = {0};
    Slice needed = ir_slice(p->ir, ir_body(loop, 0));
    int examined = 0;
    IR_EACH_OP(op, ir_body(loop, 0)) {
        Stream stream;
        Slice own = ir_slice(p->ir, ir_body(loop, 0));
        if (ir_opcode(op) != OP_LOAD || !describe_stream(p, op, &stream) || stream.is_small > small_too ||
            ++examined > MAX_EXAMINED_LOADS || !stream_slice(p, loop, &stream, &own))
            continue;
        stream_slice(p, loop, &stream, &needed);
        VEC_PUSH(p->ir->arena, &candidates, stream);
    }
    /* A load that gives another's addresses must be done by the time that one starts. */
    VEC_EACH(stream, &candidates)
        if (!ir_slice_has(&needed, stream->load.ptr))
            VEC_PUSH(p->ir->arena, &streams, *stream);
    return streams;
}
