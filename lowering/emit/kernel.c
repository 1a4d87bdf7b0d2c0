/* The kernel's function: its parameters, and what every op may take for granted. */
#include "lowering/emit/kernel.h"

#include "lowering/emit/lines.h"
#include "lowering/emit/threads.h"
#include "lowering/layout/access.h"

static void declare_function(Emitter *e) {
    Code *code = &e->code;
    MlirBlock body = ir_body(e->ir->kernel, 0);
    int count = ir_argument_count(body);
    VEC(LLVMTypeRef) types = {0};
    for (int i = 0; i < count; i++) {
        Scalar scalar = ir_scalar(ir_argument(body, i));
        VEC_PUSH(e->ir->arena, &types, code_type(code, scalar == SCALAR_I1 ? SCALAR_I8 : scalar));
    }
    for (int axis = 0; e->plan->persistent && axis < GRID_AXES; axis++)
        VEC_PUSH(e->ir->arena, &types, code_int_type(code, 32));
    code->first_tensor_map = types.count;
    for (int i = 0; i < e->plan->tensor_map_count; i++)
        VEC_PUSH(e->ir->arena, &types, LLVMPointerTypeInContext(code->context, 0));
    LLVMTypeRef signature = LLVMFunctionType(code_void_type(code), types.items, types.count, false);
    code->function = LLVMAddFunction(code->module, lower_symbol(e->ir), signature);
    e->hooks->declare_kernel(code, e->plan);
    LLVMPositionBuilderAtEnd(code->builder, code_new_block(code, "entry"));
    for (int i = 0; i < count; i++)
        emit_define(e, ir_argument(body, i))[0] =
            code_reinterpret(code, LLVMGetParam(code->function, i), emit_type(e, ir_argument(body, i)));
}

static bool needs_uniform_warp(const Emitter *e) {
    OpList ops = ir_collect(e->ir, e->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops)
        if (ir_opcode(*op) == OP_WARP_GROUP || matrix_is_async(e->code.target, *op))
            return true;
    return false;
}

static void find_loaded_runs(Emitter *e) {
    e->loaded_runs.arena = e->ir->arena;
    OpList loads = ir_collect(e->ir, e->ir->kernel, OP_LOAD);
    VEC_EACH(load, &loads) {
        Access access = access_of(*load);
        if (access.vector > 1)
            table_set(&e->loaded_runs, emit_layout(e, ir_result(*load, 0)),
                      arena_copy(e->ir->arena, &access.first, sizeof access.first));
    }
}

bool emit_kernel(Code *code, const LaunchPlan *plan) {
    Ir *ir = code->ir;
    Emitter e = {
        *code, ir, code->target->hooks, plan, {.arena = ir->arena}, .barrier_threads = plan->threads};
    int warp_size = code->target->warp_size;
    e.scalar_layout = layout_get(ir, &(Shape){0},
                                 &(Linear){.count = log2_ceil((int64_t)code->options->num_warps * warp_size)},
                                 log2_ceil(warp_size));
    e.shared_memory = LLVMAddGlobalInAddressSpace(code->module, LLVMArrayType2(code_int_type(code, 8), 0),
                                                  "shared_memory", ADDRESS_SPACE_SHARED);
    LLVMSetAlignment(e.shared_memory, TILE_ALIGNMENT);
    find_loaded_runs(&e);
    declare_function(&e);
    e.lines = lines_begin(&e.code);
    e.thread = e.hooks->thread_id(&e.code);
    if (needs_uniform_warp(&e))
        e.warp_start = emit_shuffle(&e, e.thread, code_i32(code, 0), false);
    emit_tensor_map_prefetch(&e);
    emit_block(&e, ir_body(ir->kernel, 0));
    LLVMBuildRetVoid(code->builder);
    lines_end(e.lines);
    *code = e.code;
    return !e.failed;
}
