/* Copies of whole tiles by the copy engine. */
#include "lowering/emit/shared.h"

void emit_tensor_map_prefetch(Emitter *e) {
    if (!e->plan->tensor_map_count)
        return;
    Branch last = code_if(&e->code, code_compare(&e->code, LLVMIntEQ, e->thread, e->plan->threads - 1));
    for (int map = 0; map < e->plan->tensor_map_count; map++)
        e->hooks->prefetch_tensor_map(&e->code, map);
    code_end_if(&e->code, &last);
}

/* A tile is copied a box at a time. A box is one panel wide, and has all the rows or half of them. */
typedef struct Boxes {
    Emitter *emitter;
    MlirOperation op;
    int tile_operand;
    const Tile *tile;
    int map, rows, per_panel, count;
} Boxes;

static Boxes boxes_of(Emitter *e, MlirOperation op) {
    Boxes boxes = {e, op, ir_opcode(op) == OP_TENSOR_LOAD, .map = (int)ir_int_attr(op, "map")};
    boxes.tile = tile_of(e->ir, ir_operand(op, boxes.tile_operand));
    boxes.rows = (int)e->plan->tensor_maps[boxes.map].box[1];
    boxes.per_panel = boxes.tile->shape.extents[!boxes.tile->inner_axis] / boxes.rows;
    boxes.count = tile_filled_panels(boxes.tile) * boxes.per_panel;
    return boxes;
}

static TensorCopy box_at(const Boxes *boxes, LLVMValueRef number) {
    Emitter *e = boxes->emitter;
    const Code *code = &e->code;
    const Tile *tile = boxes->tile;
    TensorCopy copy = {.map = boxes->map, .rank = e->plan->tensor_maps[boxes->map].rank};
    for (int axis = 0; axis < copy.rank; axis++)
        copy.coordinates[axis] = emit_scalar(e, ir_operand(boxes->op, boxes->tile_operand + 1 + axis));
    LLVMValueRef panel = code_with(code, LLVMUDiv, number, boxes->per_panel);
    LLVMValueRef row =
        code_with(code, LLVMMul, code_with(code, LLVMURem, number, boxes->per_panel), boxes->rows);
    copy.coordinates[0] =
        code_binary(code, LLVMAdd, copy.coordinates[0],
                    code_with(code, LLVMMul, panel, tile->swizzle_bytes / tile->map.element_bytes));
    copy.coordinates[1] = code_binary(code, LLVMAdd, copy.coordinates[1], row);
    LLVMValueRef offset =
        code_with(code, LLVMMul, code_binary(code, LLVMAdd, code_with(code, LLVMMul, panel, tile->rows), row),
                  tile->swizzle_bytes);
    copy.shared = shared_pointer(
        e, code_binary(code, LLVMAdd, emit_scalar(e, ir_operand(boxes->op, boxes->tile_operand)), offset));
    return copy;
}

static void load_boxes(const Boxes *boxes, bool multicast) {
    Emitter *e = boxes->emitter;
    LLVMValueRef first = multicast ? emit_rank_in_pair(e) : code_i32(&e->code, 0);
    for (int number = 0; number < boxes->count; number += multicast ? 2 : 1) {
        TensorCopy copy = box_at(boxes, code_with(&e->code, LLVMAdd, first, number));
        copy.multicast = multicast;
        e->hooks->load_tensor(&e->code, &copy, emit_filling_barrier(e, boxes->op));
    }
}

void emit_tensor_load(Emitter *e, MlirOperation op) {
    Boxes boxes = boxes_of(e, op);
    MlirValue shared = ir_operand(op, 2 + e->plan->tensor_maps[boxes.map].rank);
    if (shared.ptr) {
        Branch together = code_if(&e->code, emit_scalar(e, shared));
        load_boxes(&boxes, true);
        code_end_if(&e->code, &together);
    }
    Branch alone =
        code_if(&e->code, shared.ptr ? LLVMBuildNot(e->code.builder, emit_scalar(e, shared), "") : NULL);
    load_boxes(&boxes, false);
    code_end_if(&e->code, &alone);
}

void emit_tensor_store(Emitter *e, MlirOperation op) {
    Boxes boxes = boxes_of(e, op);
    Branch first = emit_in_first_thread(e);
    for (int number = 0; number < boxes.count; number++) {
        TensorCopy copy = box_at(&boxes, code_i32(&e->code, number));
        e->hooks->store_tensor(&e->code, &copy);
    }
    e->hooks->commit_tensor_stores(&e->code);
    code_end_if(&e->code, &first);
}

void emit_tensor_wait(Emitter *e, MlirOperation op) {
    Branch first = emit_in_first_thread(e);
    e->hooks->wait_tensor_stores(&e->code, ir_int_attr(op, "reads_only"));
    code_end_if(&e->code, &first);
}
