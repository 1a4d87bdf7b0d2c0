/* Rings. Each thread keeps its own cursors, so the IR carries no stage numbers.
 *
 * A ring that the copy engine fills has two barriers for each stage. `full` flips when the producer has
 * arrived and its bytes have landed; `empty` flips when every consumer warp of the cluster has arrived. */
#include "lowering/emit/shared.h"

/* A cursor is a stage, and the parity of the laps that it has made. */
typedef enum Cursor { CURSOR_PRODUCER, CURSOR_CONSUMER, CURSOR_RELEASER, CURSOR_COUNT } Cursor;
typedef enum CursorPart { STAGE, PARITY, PART_COUNT } CursorPart;
typedef enum StageBarrier { FULL, EMPTY } StageBarrier;

static MlirOperation ring_of(MlirOperation op) {
    return ir_definer(ir_operand(op, 0));
}

static bool uses_engine(MlirOperation op) {
    return ir_int_attr(ring_of(op), "tensor_copies");
}

static LLVMValueRef variable(const Emitter *e, MlirOperation op, Cursor cursor, CursorPart part) {
    return emit_values(e, ir_operand(op, 0))[cursor * PART_COUNT + part];
}

static LLVMValueRef read_cursor(const Emitter *e, MlirOperation op, Cursor cursor, CursorPart part) {
    return LLVMBuildLoad2(e->code.builder, code_int_type(&e->code, 32), variable(e, op, cursor, part), "");
}

static void advance(const Emitter *e, MlirOperation op, Cursor cursor) {
    const Code *code = &e->code;
    LLVMValueRef next = code_with(code, LLVMAdd, read_cursor(e, op, cursor, STAGE), 1),
                 parity = read_cursor(e, op, cursor, PARITY);
    LLVMValueRef wraps = code_compare(code, LLVMIntEQ, next, ir_int_attr(ring_of(op), "stages"));
    LLVMBuildStore(code->builder, code_select(code, wraps, code_i32(code, 0), next),
                   variable(e, op, cursor, STAGE));
    LLVMBuildStore(code->builder, code_select(code, wraps, code_with(code, LLVMXor, parity, 1), parity),
                   variable(e, op, cursor, PARITY));
}

static LLVMValueRef barrier_at(const Emitter *e, MlirOperation ring, LLVMValueRef stage, StageBarrier which) {
    LLVMValueRef offset = code_with(&e->code, LLVMMul, stage, (uint64_t)2 * MBARRIER_BYTES);
    return shared_pointer(e,
                          code_with(&e->code, LLVMAdd, offset,
                                    ir_int_attr(ring, "barrier_offset") + (int64_t)which * MBARRIER_BYTES));
}

static LLVMValueRef stage_barrier(const Emitter *e, MlirOperation op, Cursor cursor, StageBarrier which) {
    return barrier_at(e, ring_of(op), read_cursor(e, op, cursor, STAGE), which);
}

static void define_tiles(Emitter *e, MlirOperation op, Cursor cursor) {
    LLVMValueRef stage = code_with(&e->code, LLVMMul, read_cursor(e, op, cursor, STAGE),
                                   ir_int_attr(ring_of(op), "stage_bytes"));
    int64_t offset = ir_int_attr(ring_of(op), "offset");
    for (int i = 0; i < ir_result_count(op); i++) {
        emit_define(e, ir_result(op, i))[0] = code_with(&e->code, LLVMAdd, stage, offset);
        offset += round_up(tile_of(e->ir, ir_result(op, i))->bytes, TILE_ALIGNMENT);
    }
}

void emit_ring_alloc(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    LLVMValueRef *variables = emit_array(e, CURSOR_COUNT * PART_COUNT);
    for (int i = 0; i < CURSOR_COUNT * PART_COUNT; i++) {
        variables[i] = code_variable(code, code_int_type(code, 32));
        /* The producer starts on the other parity, so that its first lap does not wait. */
        LLVMBuildStore(code->builder, code_i32(code, i == CURSOR_PRODUCER * PART_COUNT + PARITY),
                       variables[i]);
    }
    emit_alias(e, ir_result(op, 0), variables);
    if (ir_int_attr(op, "fence"))
        e->hooks->fence_async(code);
    if (!ir_int_attr(op, "tensor_copies"))
        return;
    Branch first = emit_in_first_thread(e);
    for (int stage = 0; stage < ir_int_attr(op, "stages"); stage++) {
        e->hooks->initialize_barrier(code, barrier_at(e, op, code_i32(code, stage), FULL), 1);
        e->hooks->initialize_barrier(code, barrier_at(e, op, code_i32(code, stage), EMPTY),
                                     code->options->num_warps * e->plan->cluster);
    }
    if (ir_opcode(ir_next(op)) != OP_RING_ALLOC)
        e->hooks->fence_async(code);
    code_end_if(code, &first);
}

static void await_empty(const Emitter *e, MlirOperation op) {
    e->hooks->await_phase(&e->code, stage_barrier(e, op, CURSOR_PRODUCER, EMPTY),
                          read_cursor(e, op, CURSOR_PRODUCER, PARITY));
}

void emit_ring_acquire(Emitter *e, MlirOperation op) {
    if (uses_engine(op)) {
        await_empty(e, op);
        e->hooks->arrive(&e->code, emit_filling_barrier(e, op), NULL, (int)ir_int_attr(op, "expected_bytes"));
    }
    define_tiles(e, op, CURSOR_PRODUCER);
}

LLVMValueRef emit_filling_barrier(const Emitter *e, MlirOperation op) {
    return stage_barrier(e, op, CURSOR_PRODUCER, FULL);
}

void emit_ring_commit(Emitter *e, MlirOperation op) {
    if (!uses_engine(op))
        e->hooks->commit_copies(&e->code);
    advance(e, op, CURSOR_PRODUCER);
}

void emit_ring_await(Emitter *e, MlirOperation op) {
    if (uses_engine(op))
        e->hooks->await_phase(&e->code, stage_barrier(e, op, CURSOR_CONSUMER, FULL),
                              read_cursor(e, op, CURSOR_CONSUMER, PARITY));
    else
        e->hooks->wait_copies(&e->code, (int)ir_int_attr(op, "pending"));
}

void emit_ring_wait(Emitter *e, MlirOperation op) {
    if (!ir_int_attr(op, "awaited"))
        emit_ring_await(e, op);
    define_tiles(e, op, CURSOR_CONSUMER);
    advance(e, op, CURSOR_CONSUMER);
}

void emit_ring_release(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    /* One lane speaks for its warp, whose ordinary loads must be done, and be ordered before the next copy.
     */
    if (ir_int_attr(op, "after_loads")) {
        e->hooks->fence_async(&e->code);
        e->hooks->synchronize_warp(&e->code);
    }
    LLVMValueRef barrier = stage_barrier(e, op, CURSOR_RELEASER, EMPTY);
    LLVMValueRef speaks = emit_thread_clear(e, code->target->warp_size - e->plan->cluster);
    if (e->plan->cluster > 1) {
        /* Two lanes tell the two programs. A program that has no partner left tells itself twice. */
        LLVMValueRef rank = code_select(code, emit_scalar(e, ir_operand(op, 1)),
                                        code_with(code, LLVMAnd, e->thread, 1), emit_rank_in_pair(e));
        e->hooks->arrive_in_cluster(code, barrier, speaks, rank);
    } else {
        e->hooks->arrive(code, barrier, speaks, 0);
    }
    advance(e, op, CURSOR_RELEASER);
}

void emit_ring_drain(Emitter *e, MlirOperation op) {
    for (int stage = 0; stage < ir_int_attr(ring_of(op), "stages"); stage++) {
        await_empty(e, op);
        advance(e, op, CURSOR_PRODUCER);
    }
}
