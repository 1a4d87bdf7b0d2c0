#include "lowering/plan/rings.h"

#include "ir/names.h"

#include <mlir-c/BuiltinTypes.h>
#include <sys/param.h>

MlirValue ring_create(Planner *p, IrBuilder *b, int stages) {
    MlirType type = mlirOpaqueTypeGet(p->ir->context, ir_string_ref("tt"), ir_string_ref("ring"));
    MlirOperation ring = ir_emit_op(b, OP_RING_ALLOC, type, 0, NULL);
    ir_set_int_attr(ring, "stages", stages);
    p->deepest_ring = MAX(p->deepest_ring, stages);
    return ir_result(ring, 0);
}

void ring_make_room(MlirValue ring, const Streams *streams) {
    int stage_bytes = 0;
    VEC_EACH(stream, streams)
        stage_bytes += round_up(stream->tile->bytes, TILE_ALIGNMENT);
    ir_set_int_attr(ir_definer(ring), "stage_bytes",
                    MAX(stage_bytes, ir_int_attr(ir_definer(ring), "stage_bytes")));
}

int64_t ring_size(MlirOperation ring) {
    return ir_int_attr(ring, "stages") * ir_int_attr(ring, "stage_bytes");
}

MlirOperation ring_stage(IrBuilder *b, Opcode opcode, MlirValue ring, const Streams *streams) {
    MlirType *types = ARENA_NEW(b->ir->arena, MlirType, streams->count);
    for (int i = 0; i < streams->count; i++)
        types[i] = tile_type(streams->items[i].tile, ir_type(ir_result(streams->items[i].load, 0)));
    IrBuilder unnamed = *b;
    unnamed.location = ir_unnamed_location(b->location);
    MlirOperation stage = ir_create(&unnamed, &(OpSpec){opcode, &ring, 1, types, streams->count, NULL, 0});
    for (int i = 0; i < streams->count; i++) {
        const char *name = ir_variable_of(ir_result(streams->items[i].load, 0));
        if (name)
            ir_name_value(b->ir, ir_result(stage, i), name);
    }
    return stage;
}

void streams_redirect(Ir *ir, const Streams *streams, MlirOperation wait) {
    for (int i = 0; i < streams->count; i++) {
        const Stream *stream = &streams->items[i];
        MlirValue tile = ir_result(wait, i), value = ir_result(stream->load, 0);
        if (stream->store.ptr) {
            mlirValueReplaceAllUsesOfWith(ir_operand(stream->store, 0), tile);
            mlirOperationDestroy(stream->store);
        }
        IrBuilder b = ir_before(ir, stream->load);
        if (!ir_is_unused(value))
            mlirValueReplaceAllUsesOfWith(value, ir_emit(&b, OP_TILE_LOAD, ir_type(value), 1, &tile));
    }
}

MlirOperation tile_home(MlirValue tile) {
    MlirOperation op = ir_definer(tile);
    return ir_operand_count(op) ? tile_home(ir_operand(op, 0)) : op;
}

bool is_shared(const Ir *ir, MlirValue value) {
    return tile_of(ir, value) || ir_definer_opcode(value) == OP_RING_ALLOC;
}
