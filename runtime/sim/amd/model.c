/* The AMD model's entry points: binding calls to rows, and the state of a program. */
#include "runtime/sim/amd/amd.h"
#include "runtime/sim/rewrite.h"

#include <llvm-c/Target.h>

static const struct {
    const char *target;
    Chip chip;
} chips[] = {
    {"gfx90a", CHIP_CDNA2}, {"gfx942", CHIP_CDNA3}, {"gfx1100", CHIP_RDNA3}, {"gfx1201", CHIP_RDNA4}};

/* 0 if it is not modelled. */
static Chip find_chip(const Target *target) {
    for (int i = 0; i < COUNT_OF(chips); i++)
        if (!strcmp(chips[i].target, target->name))
            return chips[i].chip;
    return 0;
}

/* CDNA 3 has 8-bit formats of its own, with no infinity and no minus zero. */
const FloatFormat *sim_amd_format(Chip chip, Element element) {
    static const FloatFormat *const formats[] = {[ELEMENT_FP8] = &float_e4m3,  [ELEMENT_BF8] = &float_e5m2,
                                                 [ELEMENT_F16] = &float_f16,   [ELEMENT_BF16] = &float_bf16,
                                                 [ELEMENT_XF32] = &float_tf32, [ELEMENT_F32] = &float_f32,
                                                 [ELEMENT_F64] = &float_f64};
    if (chip == CHIP_CDNA3 && (element == ELEMENT_FP8 || element == ELEMENT_BF8))
        return element == ELEMENT_FP8 ? &float_e4m3_b8 : &float_e5m2_b16;
    return formats[element];
}

static const AmdOp *find_op(Arena *arena, LLVMValueRef callee) {
    static const AmdOp *const families[] = {sim_amd_program_ops, sim_amd_lane_ops, sim_amd_scalar_ops,
                                            sim_amd_buffer_ops, sim_amd_matrix_ops};
    unsigned id = LLVMGetIntrinsicID(callee);
    if (!id)
        return sim_amd_find_message_op(sim_value_name(callee));
    for (int i = 0; i < COUNT_OF(families); i++) {
        for (const AmdOp *op = families[i]; op->name; op++) {
            const char *name = arena_printf(arena, "llvm.amdgcn.%s", op->name);
            if (LLVMLookupIntrinsicID(name, strlen(name)) == id)
                return op;
        }
    }
    return NULL;
}

static AmdOperand place_operand(const Rewriter *rewriter, AmdCall *call, LLVMTypeRef type) {
    AmdOperand operand = {.slot = call->frame_words};
    if (LLVMTypeIsSized(type))
        operand.bytes = (int)LLVMStoreSizeOfType(LLVMGetModuleDataLayout(rewriter->module), type);
    call->frame_words += (operand.bytes + 7) / 8;
    switch (LLVMGetTypeKind(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type)) {
    case LLVMHalfTypeKind: operand.format = &float_f16; break;
    case LLVMBFloatTypeKind: operand.format = &float_bf16; break;
    case LLVMFloatTypeKind: operand.format = &float_f32; break;
    case LLVMDoubleTypeKind: operand.format = &float_f64; break;
    default: break;
    }
    return operand;
}

static bool bind(Rewriter *rewriter, LLVMValueRef callee, AmdCall *call) {
    const Target *target = rewriter->kernel->target;
    const char *name = sim_value_name(callee);
    *call = (AmdCall){.op = find_op(rewriter->scratch, callee),
                      .chip = find_chip(target),
                      .operand_count = (int)LLVMCountParams(callee)};
    if (!call->op || !call->chip || call->operand_count > AMD_MAX_OPERANDS)
        return sim_refuse(rewriter, "the simulator does not model %s on %s", name, target->name);
    if (call->op->chips && !(call->op->chips & call->chip))
        return sim_refuse(rewriter, "%s has no instruction for %s", target->name, name);
    call->result = place_operand(rewriter, call, LLVMGetReturnType(LLVMGlobalGetValueType(callee)));
    for (int i = 0; i < call->operand_count; i++)
        call->operands[i] = place_operand(rewriter, call, LLVMTypeOf(LLVMGetParam(callee, i)));
    return !call->op->is_well_formed || call->op->is_well_formed(call) ||
           sim_refuse(rewriter, "the simulator does not model %s with these types on %s", name, target->name);
}

static void run_alone(Thread *thread) {
    const AmdCall *call = thread->site->data;
    call->op->run(thread, call);
}

/* Lanes meet only at the same site: on the chip, they share one program counter. */
static void run_collective(Thread *thread) {
    if (!sim_meet(thread, ~(LaneMask)0, thread->site))
        return;
    run_alone(thread);
    sim_part(thread);
}

static LLVMValueRef make_buffer(const Rewriter *rewriter, int bytes) {
    LLVMPositionBuilderBefore(rewriter->builder, rewriter->frame);
    LLVMTypeRef type = LLVMArrayType2(LLVMInt64TypeInContext(rewriter->context), bytes / sizeof(uint64_t));
    LLVMValueRef buffer = LLVMBuildAlloca(rewriter->builder, type, "");
    LLVMSetAlignment(buffer, SIM_COPY_BYTES);
    LLVMPositionBuilderBefore(rewriter->builder, rewriter->instruction);
    return buffer;
}

static bool rewrite_call(Rewriter *rewriter, LLVMValueRef instruction) {
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    if (LLVMIsAInlineAsm(callee))
        return sim_refuse(rewriter, "the simulator does not model AMDGPU inline assembly");
    AmdCall *call = table_get(&rewriter->programs, callee);
    if (!call) {
        call = ARENA_NEW(&rewriter->kernel->arena, AmdCall, 1);
        if (!bind(rewriter, callee, call))
            return false;
        table_set(&rewriter->programs, callee, call);
    }
    if (call->op->buffer_bytes)
        sim_put(rewriter, call->result.slot, make_buffer(rewriter, call->op->buffer_bytes));
    if (call->op->run) {
        for (int i = 0; i < call->operand_count; i++)
            sim_put(rewriter, call->operands[i].slot, LLVMGetOperand(instruction, i));
        sim_call(rewriter, call->op->is_collective ? run_collective : run_alone, call, call->frame_words);
    }
    sim_finish_call(rewriter);
    return true;
}

static void start_cluster(Cluster *cluster) {
    Arena *arena = &cluster->launch->arena;
    Program *program = cluster->programs;
    if (!program->state) {
        program->state = ARENA_NEW(arena, AmdProgram, 1);
        for (int i = 0; i < cluster->thread_count; i++)
            cluster->threads[i].state = ARENA_NEW(arena, AmdThread, 1);
    }
    AmdProgram *state = program->state;
    sim_barrier_reset(cluster, &state->barrier);
    state->unacquired = 0;
    for (int i = 0; i < cluster->thread_count; i++)
        ((AmdThread *)cluster->threads[i].state)->released = 0;
}

const Model sim_amd_model = {
    .backend = "hip",
    .wraps_shifts = true,
    .rewrite_call = rewrite_call,
    .rewrite_fence = sim_amd_rewrite_fence,
    .start_cluster = start_cluster,
    .end_thread = sim_amd_leave_barrier,
};
