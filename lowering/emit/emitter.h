/* Layout IR to per-thread LLVM IR. Every decision has been made; each op becomes the code of one thread.
 *
 * A block is an array of LLVM values, one for each register of its layout. A scalar is a block of rank 0 that
 * every thread has a copy of. A tile is its byte offset in shared memory. */
#pragma once

#include "ir/rewrite.h"
#include "lowering/hooks.h"

#define FALSE_FACT "a fact that the compiler inferred here, or was promised, is false"

typedef struct Emitter {
    Code code;
    Ir *ir;
    const TargetHooks *hooks;
    const LaunchPlan *plan;
    Table values;
    const Layout *scalar_layout;
    LLVMValueRef shared_memory;
    /* Relative to the enclosing warp group. `warp_start` is the id of the warp's first thread, in a form that
     * the assembler knows to be uniform, and is NULL in a kernel that has no use for it. */
    LLVMValueRef thread, warp_start;
    int barrier, barrier_threads;
    Table loaded_runs; /* layout -> the index bit from which a load in it is contiguous */
    struct LineInfo *lines;
    bool failed;
} Emitter;

const Layout *emit_layout(const Emitter *e, MlirValue value);
LLVMValueRef *emit_values(const Emitter *e, MlirValue value);
LLVMValueRef emit_scalar(const Emitter *e, MlirValue value);
/* The array, to be filled in. */
LLVMValueRef *emit_define(Emitter *e, MlirValue value);
void emit_alias(Emitter *e, MlirValue value, LLVMValueRef *registers);
LLVMValueRef *emit_array(const Emitter *e, int count);
LLVMTypeRef emit_type(const Emitter *e, MlirValue value);

void emit_block(Emitter *e, MlirBlock block);
/* Runs the op's region on scalars, and gives what it yields. */
void emit_scalar_region(Emitter *e, MlirOperation op, LLVMValueRef *arguments, LLVMValueRef *out_results);

/* Each family of ops has a file. */
void emit_for(Emitter *e, MlirOperation op);
void emit_while(Emitter *e, MlirOperation op);
void emit_if(Emitter *e, MlirOperation op);
void emit_warp_group(Emitter *e, MlirOperation op);
void emit_warp_loop(Emitter *e, MlirOperation op);
void emit_turn(Emitter *e, MlirOperation op);

void emit_make_range(Emitter *e, MlirOperation op);
/* Returns false if the op is no such comparison. */
bool emit_range_bound(Emitter *e, MlirOperation op);
void emit_splat(Emitter *e, MlirOperation op);
void emit_strided_ptr(Emitter *e, MlirOperation op);
void emit_view(Emitter *e, MlirOperation op);
void emit_join(Emitter *e, MlirOperation op);

void emit_load(Emitter *e, MlirOperation op);
void emit_store(Emitter *e, MlirOperation op);
void emit_prefetch(Emitter *e, MlirOperation op);
void emit_atomic(Emitter *e, MlirOperation op);
void emit_tile_copy(Emitter *e, MlirOperation op);

void emit_convert(Emitter *e, MlirOperation op);
void emit_gather(Emitter *e, MlirOperation op);
void emit_histogram(Emitter *e, MlirOperation op);
/* Passes a block through the op's scratch, as a row-major array that only its owners write. */
void emit_exchange(Emitter *e, MlirOperation op, const Layout *from, LLVMValueRef *values, MlirValue result);
void emit_tile_alloc(Emitter *e, MlirOperation op);
void emit_tile_store(Emitter *e, MlirOperation op);
void emit_tile_load(Emitter *e, MlirOperation op);

void emit_reduce(Emitter *e, MlirOperation op);
void emit_scan(Emitter *e, MlirOperation op);

void emit_mma(Emitter *e, MlirOperation op);
void emit_mma_wait(Emitter *e, MlirOperation op);

void emit_ring_alloc(Emitter *e, MlirOperation op);
void emit_ring_acquire(Emitter *e, MlirOperation op);
void emit_ring_commit(Emitter *e, MlirOperation op);
void emit_ring_await(Emitter *e, MlirOperation op);
void emit_ring_wait(Emitter *e, MlirOperation op);
void emit_ring_release(Emitter *e, MlirOperation op);
void emit_ring_drain(Emitter *e, MlirOperation op);
/* Where copies into the stage that the producer holds count their bytes. `op` takes the ring first. */
LLVMValueRef emit_filling_barrier(const Emitter *e, MlirOperation op);

void emit_tensor_map_prefetch(Emitter *e);
void emit_tensor_load(Emitter *e, MlirOperation op);
void emit_tensor_store(Emitter *e, MlirOperation op);
void emit_tensor_wait(Emitter *e, MlirOperation op);

void emit_print_op(Emitter *e, MlirOperation op);
void emit_assert_op(Emitter *e, MlirOperation op);
