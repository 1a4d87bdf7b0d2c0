/* The table from ops to their emitters, and the emitters that are too small for a file. */
#include "lowering/emit/debug.h"
#include "lowering/emit/elementwise.h"
#include "lowering/emit/lines.h"
#include "lowering/emit/threads.h"

#include <assert.h>

void emit_scalar_region(Emitter *e, MlirOperation op, LLVMValueRef *arguments, LLVMValueRef *out_results) {
    MlirBlock body = ir_body(op, 0);
    for (int i = 0; i < ir_argument_count(body); i++)
        emit_alias(e, ir_argument(body, i), &arguments[i]);
    emit_block(e, body);
    lines_mark(e->lines, op);
    for (int i = 0; i < ir_result_count(op); i++)
        out_results[i] = emit_scalar(e, ir_operand(ir_terminator(op, 0), i));
}

static void emit_map(Emitter *e, MlirOperation op) {
    int count = emit_layout(e, ir_result(op, 0))->count;
    LLVMValueRef *inputs = emit_array(e, ir_operand_count(op)), *outputs = emit_array(e, ir_result_count(op));
    for (int i = 0; i < ir_result_count(op); i++)
        emit_define(e, ir_result(op, i));
    for (int number = 0; number < count; number++) {
        for (int i = 0; i < ir_operand_count(op); i++)
            inputs[i] = emit_values(e, ir_operand(op, i))[number];
        emit_scalar_region(e, op, inputs, outputs);
        for (int i = 0; i < ir_result_count(op); i++)
            emit_values(e, ir_result(op, i))[number] = outputs[i];
    }
}

/* Registers that are known to be equal become one, and the work for the others is then dead. */
static void merge_repeats(Emitter *e, MlirOperation op) {
    Bits repeats = ir_int_attr(op, "tt.repeats");
    if (!repeats)
        return;
    const Layout *layout = emit_layout(e, ir_result(op, 0));
    LLVMValueRef *values = emit_values(e, ir_result(op, 0)), holds = NULL;
    for (int number = 0; number < layout->count; number++) {
        LLVMValueRef first = emit_element(layout, values, layout->indices[number] & ~repeats);
        if (e->code.options->check_facts && first != values[number])
            holds = code_both(&e->code, holds,
                              LLVMBuildICmp(e->code.builder, LLVMIntEQ, first, values[number], ""));
        values[number] = first;
    }
    if (holds)
        emit_assert(&e->code, op, holds, FALSE_FACT);
}

static void emit_arithmetic(Emitter *e, MlirOperation op) {
    if (emit_range_bound(e, op)) {
        merge_repeats(e, op);
        return;
    }
    int operand_count = ir_operand_count(op), result_count = ir_result_count(op);
    int count = result_count    ? emit_layout(e, ir_result(op, 0))->count
                : operand_count ? emit_layout(e, ir_operand(op, 0))->count
                                : 1;
    LLVMValueRef **arrays = ARENA_NEW(e->ir->arena, LLVMValueRef *, operand_count + result_count);
    for (int i = 0; i < operand_count + result_count; i++)
        arrays[i] = i < operand_count ? emit_values(e, ir_operand(op, i))
                                      : emit_define(e, ir_result(op, i - operand_count));
    if (!e->failed && emit_elementwise(&e->code, op, count, arrays, arrays + operand_count)) {
        merge_repeats(e, op);
        return;
    }
    /* The ops around this one still need values, though the module will be thrown away. */
    e->failed = true;
    for (int i = 0; i < result_count; i++)
        for (int number = 0; number < count; number++)
            arrays[operand_count + i][number] = LLVMConstNull(emit_type(e, ir_result(op, i)));
}

static void emit_constant_op(Emitter *e, MlirOperation op) {
    emit_define(e, ir_result(op, 0))[0] = emit_constant(&e->code, op);
}

static void emit_grid_query(Emitter *e, MlirOperation op) {
    int axis = (int)ir_int_attr(op, "axis");
    LLVMValueRef *result = emit_define(e, ir_result(op, 0));
    if (ir_opcode(op) == OP_PROGRAM_ID)
        *result = e->hooks->program_id(&e->code, axis);
    else if (e->plan->persistent && !ir_int_attr(op, "resident"))
        *result = LLVMGetParam(e->code.function, e->ir->params.count + axis);
    else
        *result = e->hooks->program_count(&e->code, axis);
}

static void emit_barrier_op(Emitter *e, MlirOperation op) {
    if (ir_int_attr(op, "cluster"))
        e->hooks->cluster_barrier(&e->code);
    else
        emit_barrier(e);
}

/* An op that is not here is elementwise, or has no code of its own: a terminator, or an assumption. */
static void (*const emitters[OP_COUNT])(Emitter *, MlirOperation) = {
    [OP_FOR] = emit_for,
    [OP_WHILE] = emit_while,
    [OP_IF] = emit_if,
    [OP_WARP_GROUP] = emit_warp_group,
    [OP_WARP_LOOP] = emit_warp_loop,
    [OP_TAKE_TURN] = emit_turn,
    [OP_PASS_TURN] = emit_turn,
    [OP_CONSTANT] = emit_constant_op,
    [OP_MAP_ELEMENTS] = emit_map,
    [OP_PROGRAM_ID] = emit_grid_query,
    [OP_NUM_PROGRAMS] = emit_grid_query,
    [OP_MAKE_RANGE] = emit_make_range,
    [OP_SPLAT] = emit_splat,
    [OP_UNSPLAT] = emit_splat,
    [OP_STRIDED_PTR] = emit_strided_ptr,
    [OP_BROADCAST] = emit_view,
    [OP_RESHAPE] = emit_view,
    [OP_TRANS] = emit_view,
    [OP_SPLIT] = emit_view,
    [OP_JOIN] = emit_join,
    [OP_GATHER] = emit_gather,
    [OP_CONVERT] = emit_convert,
    [OP_REDUCE] = emit_reduce,
    [OP_SCAN] = emit_scan,
    [OP_HISTOGRAM] = emit_histogram,
    [OP_LOAD] = emit_load,
    [OP_STORE] = emit_store,
    [OP_PREFETCH] = emit_prefetch,
    [OP_ATOMIC_RMW] = emit_atomic,
    [OP_ATOMIC_CAS] = emit_atomic,
    [OP_BARRIER] = emit_barrier_op,
    [OP_PRINT] = emit_print_op,
    [OP_ASSERT] = emit_assert_op,
    [OP_TILE_ALLOC] = emit_tile_alloc,
    [OP_TILE_STORE] = emit_tile_store,
    [OP_TILE_LOAD] = emit_tile_load,
    [OP_TILE_COPY] = emit_tile_copy,
    [OP_MMA] = emit_mma,
    [OP_MMA_WAIT] = emit_mma_wait,
    [OP_RING_ALLOC] = emit_ring_alloc,
    [OP_RING_ACQUIRE] = emit_ring_acquire,
    [OP_RING_COMMIT] = emit_ring_commit,
    [OP_RING_AWAIT] = emit_ring_await,
    [OP_RING_WAIT] = emit_ring_wait,
    [OP_RING_RELEASE] = emit_ring_release,
    [OP_RING_DRAIN] = emit_ring_drain,
    [OP_TENSOR_LOAD] = emit_tensor_load,
    [OP_TENSOR_STORE] = emit_tensor_store,
    [OP_TENSOR_WAIT] = emit_tensor_wait,
};

void emit_block(Emitter *e, MlirBlock block) {
    IR_EACH_OP(op, block) {
        Opcode opcode = ir_opcode(op);
        lines_mark(e->lines, op);
        if (emitters[opcode])
            emitters[opcode](e, op);
        else if (ir_has_trait(op, TRAIT_ELEMENTWISE))
            emit_arithmetic(e, op);
        else
            assert(ir_has_trait(op, TRAIT_TERMINATOR) || opcode == OP_ASSUME);
    }
}
