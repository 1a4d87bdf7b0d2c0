/* Rings. Each thread keeps its own cursors, so the IR carries no stage numbers. */
#include "lowering/emit/shared.h"

typedef enum Cursor { CURSOR_PRODUCER, CURSOR_CONSUMER, CURSOR_COUNT } Cursor;

static MlirOperation ring_of(MlirOperation op) {
    return ir_definer(ir_operand(op, 0));
}

static LLVMValueRef stage_at(const Emitter *e, MlirOperation op, Cursor cursor) {
    return LLVMBuildLoad2(e->code.builder, code_int_type(&e->code, 32),
                          emit_values(e, ir_operand(op, 0))[cursor], "");
}

static void advance(const Emitter *e, MlirOperation op, Cursor cursor) {
    const Code *code = &e->code;
    LLVMValueRef next = code_with(code, LLVMAdd, stage_at(e, op, cursor), 1);
    next = code_select(code, code_compare(code, LLVMIntEQ, next, ir_int_attr(ring_of(op), "stages")),
                       code_i32(code, 0), next);
    LLVMBuildStore(code->builder, next, emit_values(e, ir_operand(op, 0))[cursor]);
}

static void define_tiles(Emitter *e, MlirOperation op, Cursor cursor) {
    LLVMValueRef stage =
        code_with(&e->code, LLVMMul, stage_at(e, op, cursor), ir_int_attr(ring_of(op), "stage_bytes"));
    int64_t offset = ir_int_attr(ring_of(op), "offset");
    for (int i = 0; i < ir_result_count(op); i++) {
        emit_define(e, ir_result(op, i))[0] = code_with(&e->code, LLVMAdd, stage, offset);
        offset += round_up(tile_of(e->ir, ir_result(op, i))->bytes, TILE_ALIGNMENT);
    }
}

void emit_ring_alloc(Emitter *e, MlirOperation op) {
    LLVMValueRef *cursors = emit_array(e, CURSOR_COUNT);
    for (int i = 0; i < CURSOR_COUNT; i++) {
        cursors[i] = code_variable(&e->code, code_int_type(&e->code, 32));
        LLVMBuildStore(e->code.builder, code_i32(&e->code, 0), cursors[i]);
    }
    emit_alias(e, ir_result(op, 0), cursors);
}

void emit_ring_acquire(Emitter *e, MlirOperation op) {
    define_tiles(e, op, CURSOR_PRODUCER);
}

void emit_ring_commit(Emitter *e, MlirOperation op) {
    e->hooks->commit_copies(&e->code);
    advance(e, op, CURSOR_PRODUCER);
}

void emit_ring_wait(Emitter *e, MlirOperation op) {
    e->hooks->wait_copies(&e->code, (int)ir_int_attr(op, "pending"));
    if (ir_int_attr(op, "fence"))
        e->hooks->fence_async(&e->code);
    define_tiles(e, op, CURSOR_CONSUMER);
    advance(e, op, CURSOR_CONSUMER);
}

void emit_ring_release(Emitter *e, MlirOperation op) {
    (void)e, (void)op;
}
