/* AMD's hooks, and the ones among them that are about threads. */
#include "lowering/amd/amd.h"
#include "lowering/emit/arithmetic.h"

#include <llvm-c/Target.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

enum { ADDRESS_SPACE_CONSTANT = 4 };
/* What a compute unit of CDNA has, and a workgroup processor of RDNA. Warps are counted for each SIMD unit.
 */
enum { SIMD_UNITS = 4, CDNA_MOST_WARPS = 8, RDNA_MOST_WARPS = 16 };
enum { CDNA_SHARED_BYTES = 64 << 10, RDNA_SHARED_BYTES = 128 << 10 };

/* Data-parallel primitives let an ordinary instruction read another lane of its row. */
enum { ROW_LANES = 16, ALL_ROWS = 0xf, ALL_BANKS = 0xf };
enum { DPP_XOR_1 = 0xb1, DPP_XOR_2 = 0x4e, DPP_XOR_7 = 0x141, DPP_XOR_8 = 0x128, DPP_XOR_15 = 0x140 };
/* ds_swizzle works within 32 lanes. Its pattern is masks to AND, OR and XOR the lane with. */
enum { SWIZZLE_LANES = 32, SWIZZLE_XOR_SHIFT = 10 };

static void register_backend(void) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
}

static void initialize_backend(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_backend);
}

static void annotate(const Code *code, const char *name, const char *value) {
    code_annotate(code, LLVMAttributeFunctionIndex, name, value);
}

/* The least and the most on a SIMD unit. LLVM cannot see dynamic shared memory, and would give up overlapping
 * loads with products to save registers for warps that never fit. */
static const char *resident_warps(const Code *code, const LaunchPlan *plan) {
    bool is_cdna = code->target->generation < GFX1100;
    int programs = (is_cdna ? CDNA_SHARED_BYTES : RDNA_SHARED_BYTES) / MAX(1, plan->shared_bytes);
    int warps = code->options->num_warps, limit = is_cdna ? CDNA_MOST_WARPS : RDNA_MOST_WARPS;
    int least = MIN(limit, MAX(code->options->resident_warps, howmany(warps, SIMD_UNITS)));
    int most = MIN(limit, MAX(least, howmany(programs * warps, SIMD_UNITS)));
    return arena_printf(code->ir->arena, "%d,%d", least, most);
}

static void declare_kernel(const Code *code, const LaunchPlan *plan) {
    static const char version[] = "amdhsa_code_object_version";
    const LowerOptions *options = code->options;
    Arena *arena = code->ir->arena;
    LLVMAddModuleFlag(code->module, LLVMModuleFlagBehaviorError, version, strlen(version),
                      LLVMValueAsMetadata(code_i32(code, CODE_OBJECT_VERSION)));
    LLVMSetFunctionCallConv(code->function, LLVMAMDGPUKERNELCallConv);
    LLVMSetVisibility(code->function, LLVMProtectedVisibility);
    annotate(code, "amdgpu-flat-work-group-size", arena_printf(arena, "%d,%d", plan->threads, plan->threads));
    annotate(code, "uniform-work-group-size", "true");
    annotate(code, "amdgpu-waves-per-eu", resident_warps(code, plan));
    /* On CDNA, LLVM allows as many accumulator registers again. */
    if (options->max_registers)
        annotate(
            code, "amdgpu-num-vgpr",
            arena_printf(arena, "%d", options->max_registers / (code->target->generation < GFX1100 ? 2 : 1)));
}

static LLVMValueRef read_id(const Code *code, const char *what, int axis) {
    return code_call(code, arena_printf(code->ir->arena, "llvm.amdgcn.%s.id.%c", what, 'x' + axis),
                     code_int_type(code, 32), 0, NULL);
}

static LLVMValueRef thread_id(const Code *code) {
    return read_id(code, "workitem", 0);
}

static LLVMValueRef program_id(const Code *code, int axis) {
    return read_id(code, "workgroup", axis);
}

/* The hidden arguments start with the grid's extents. */
static LLVMValueRef program_count(const Code *code, int axis) {
    LLVMTypeRef word = code_int_type(code, 32);
    LLVMValueRef hidden = code_call(code, "llvm.amdgcn.implicitarg.ptr",
                                    LLVMPointerTypeInContext(code->context, ADDRESS_SPACE_CONSTANT), 0, NULL);
    LLVMValueRef index = code_i32(code, axis);
    return LLVMBuildLoad2(code->builder, word, LLVMBuildGEP2(code->builder, word, hidden, &index, 1, ""), "");
}

/* s_barrier alone orders no memory. */
static void barrier(const Code *code, int number, int threads) {
    (void)number, (void)threads;
    amd_order(code, LLVMAtomicOrderingRelease, "cta");
    code_call(code, "llvm.amdgcn.s.barrier", code_void_type(code), 0, NULL);
    amd_order(code, LLVMAtomicOrderingAcquire, "cta");
}

static LLVMValueRef read_in_row(const Code *code, LLVMValueRef word, int control) {
    return CODE_INTRINSIC(code, "llvm.amdgcn.update.dpp", LLVMGetPoison(LLVMTypeOf(word)), word,
                          code_i32(code, control), code_i32(code, ALL_ROWS), code_i32(code, ALL_BANKS),
                          code_int(code, 1, true));
}

static LLVMValueRef shuffle(const Code *code, LLVMValueRef word, LLVMValueRef lane, bool relative) {
    static const int controls[SWIZZLE_LANES] = {[1] = DPP_XOR_1, [2] = DPP_XOR_2, [8] = DPP_XOR_8};
    lane = code_with(code, LLVMAnd, lane, code->target->warp_size - 1);
    uint64_t constant = LLVMIsAConstantInt(lane) ? LLVMConstIntGetZExtValue(lane) : UINT64_MAX;
    if (!relative && LLVMIsAConstantInt(lane))
        return CODE_INTRINSIC(code, "llvm.amdgcn.readlane", word, lane);
    if (constant < SWIZZLE_LANES && controls[constant])
        return read_in_row(code, word, controls[constant]);
    if (constant < SWIZZLE_LANES)
        return code_call(
            code, "llvm.amdgcn.ds.swizzle", LLVMTypeOf(word), 2,
            (LLVMValueRef[]){word, code_i32(code, constant << SWIZZLE_XOR_SHIFT | (SWIZZLE_LANES - 1))});
    if (relative)
        lane = code_binary(code, LLVMXor, lane,
                           code_with(code, LLVMAnd, thread_id(code), code->target->warp_size - 1));
    return code_call(code, "llvm.amdgcn.ds.bpermute", LLVMTypeOf(word), 2,
                     (LLVMValueRef[]){code_with(code, LLVMShl, lane, 2), word});
}

static LLVMValueRef combine(const Code *code, Opcode opcode, LLVMValueRef x, LLVMValueRef word) {
    LLVMValueRef args[] = {x, code_reinterpret(code, word, LLVMTypeOf(x))};
    return LLVMTypeOf(x) == LLVMTypeOf(word) ? emit_integer_arithmetic(code, opcode, args)
                                             : emit_float_arithmetic(code, opcode, SCALAR_F32, args);
}

static bool can_reduce_warp(const Target *target, Opcode opcode, Scalar scalar) {
    (void)target, (void)opcode;
    return scalar_bits(scalar) == 32;
}

/* Within each row, and then over the rows by way of scalar registers, so nothing waits for the LDS unit. */
static LLVMValueRef reduce_warp(const Code *code, Opcode opcode, LLVMValueRef x) {
    static const int controls[] = {DPP_XOR_1, DPP_XOR_2, DPP_XOR_7, DPP_XOR_15};
    LLVMTypeRef word = code_int_type(code, 32);
    for (int i = 0; i < COUNT_OF(controls); i++)
        x = combine(code, opcode, x, read_in_row(code, code_reinterpret(code, x, word), controls[i]));
    LLVMValueRef total = NULL;
    for (int lane = 0; lane < code->target->warp_size; lane += ROW_LANES) {
        LLVMValueRef row = shuffle(code, code_reinterpret(code, x, word), code_i32(code, lane), false);
        total = total ? combine(code, opcode, total, row) : code_reinterpret(code, row, LLVMTypeOf(x));
    }
    return total;
}

const TargetHooks amd_hooks = {
    .initialize_backend = initialize_backend,
    .codegen_level = LLVMCodeGenLevelAggressive,
    .declare_kernel = declare_kernel,
    .comment = ";",
    .library_passes = "",
    .finish_module = amd_link_reports,
    /* The attributor finds which hidden arguments the kernel can do without. */
    .finishing_passes = "always-inline,globaldce,amdgpu-attributor",
    .link_object = amd_link_object,
    .thread_id = thread_id,
    .program_id = program_id,
    .program_count = program_count,
    .barrier = barrier,
    .shuffle = shuffle,
    .can_reduce_warp = can_reduce_warp,
    .reduce_warp = reduce_warp,
    .load = amd_load,
    .store = amd_store,
    .takes_buffer = amd_takes_buffer,
    .atomic_vector = amd_atomic_vector,
    .atomic = amd_atomic,
    .fence = amd_fence,
    .multiply = amd_multiply,
};
