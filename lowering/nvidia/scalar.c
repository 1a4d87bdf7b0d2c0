/* NVIDIA's instructions for elementwise code, and its system calls for debugging. */
#include "lowering/nvidia/nvidia.h"

#include <string.h>

static LLVMValueRef approximate(const Code *code, Approximation function, LLVMValueRef x) {
    static const char *const intrinsics[] = {
        [APPROXIMATE_EXP2] = "llvm.nvvm.ex2.approx.ftz.f32",
        [APPROXIMATE_EXP2_SUBNORMAL] = "llvm.nvvm.ex2.approx.f32",
        [APPROXIMATE_RECIPROCAL] = "llvm.nvvm.rcp.approx.ftz.f",
        [APPROXIMATE_SQRT] = "llvm.nvvm.sqrt.approx.ftz.f",
        [APPROXIMATE_RSQRT] = "llvm.nvvm.rsqrt.approx.ftz.f",
        [APPROXIMATE_RSQRT_F64] = "llvm.nvvm.rsqrt.approx.d",
    };
    static const char *const with_subnormals[COUNT_OF(intrinsics)] = {
        [APPROXIMATE_EXP2] = "llvm.nvvm.ex2.approx.f32",
        [APPROXIMATE_SQRT] = "llvm.nvvm.sqrt.approx.f",
        [APPROXIMATE_RSQRT] = "llvm.nvvm.rsqrt.approx.f",
    };
    const char *name = code->options->keep_subnormals ? with_subnormals[function] : NULL;
    return code_call(code, name ? name : intrinsics[function], LLVMTypeOf(x), 1, &x);
}

static LLVMValueRef divide(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    return code_call(code, "llvm.nvvm.div.full", LLVMTypeOf(x), 2, (LLVMValueRef[]){x, y});
}

/* All are cvt.rzi, which has no intrinsic for 16 bits. */
static LLVMValueRef float_to_int(const Code *code, LLVMValueRef x, int bits, bool is_signed) {
    Arena *arena = code->ir->arena;
    LLVMTypeRef type = code_int_type(code, bits);
    int source_bits = code_bits(code, LLVMTypeOf(x));
    char source = source_bits == 64 ? 'd' : 'f';
    if (bits == 16) {
        const char *text =
            arena_printf(arena, "cvt.rzi.%c16.f%d $0, $1;", is_signed ? 's' : 'u', source_bits);
        return code_asm(code, ASM_PURE, text, source == 'd' ? "=h,d" : "=h,f", type, 1, &x);
    }
    const char *name =
        arena_printf(arena, "llvm.nvvm.%c2%s%s.rz", source, is_signed ? "" : "u", bits == 64 ? "ll" : "i");
    return code_call(code, name, type, 1, &x);
}

typedef struct PairConversion {
    Scalar from, to;
    Rounding rounding;
    int generation;
    const char *intrinsic;
} PairConversion;

static const PairConversion pair_conversions[] = {
    {SCALAR_F32, SCALAR_F16, ROUND_TOWARD_ZERO, 80, "llvm.nvvm.ff2f16x2.rz"},
    {SCALAR_F32, SCALAR_BF16, ROUND_TOWARD_ZERO, 80, "llvm.nvvm.ff2bf16x2.rz"},
    {SCALAR_F32, SCALAR_E4M3, ROUND_NEAREST_EVEN, 89, "llvm.nvvm.ff.to.e4m3x2.rn"},
    {SCALAR_F32, SCALAR_E5M2, ROUND_NEAREST_EVEN, 89, "llvm.nvvm.ff.to.e5m2x2.rn"},
    {SCALAR_F16, SCALAR_E4M3, ROUND_NEAREST_EVEN, 89, "llvm.nvvm.f16x2.to.e4m3x2.rn"},
    {SCALAR_F16, SCALAR_E5M2, ROUND_NEAREST_EVEN, 89, "llvm.nvvm.f16x2.to.e5m2x2.rn"},
    {SCALAR_E4M3, SCALAR_F16, ROUND_NEAREST_EVEN, 89, "llvm.nvvm.e4m3x2.to.f16x2.rn"},
};

/* The intrinsics hold two fp8 in an i16. */
static LLVMTypeRef pair_type(const Code *code, Scalar scalar) {
    return scalar_is_fp8(scalar) ? code_int_type(code, 16) : LLVMVectorType(code_type(code, scalar), 2);
}

static LLVMValueRef convert_pair(const Code *code, const PairConversion *conversion, LLVMValueRef x) {
    LLVMTypeRef type = pair_type(code, conversion->to);
    LLVMValueRef pair;
    if (conversion->from == SCALAR_F32) {
        LLVMValueRef high_and_low[] = {code_member(code, x, 1), code_member(code, x, 0)};
        pair = code_call(code, conversion->intrinsic, type, 2, high_and_low);
    } else {
        LLVMValueRef packed = code_reinterpret(code, x, pair_type(code, conversion->from));
        pair = code_call(code, conversion->intrinsic, type, 1, &packed);
    }
    return code_reinterpret(code, pair, code_type_like(x, code_type(code, conversion->to)));
}

static LLVMValueRef convert_float(const Code *code, LLVMValueRef x, Scalar from, Scalar to,
                                  Rounding rounding) {
    for (int i = 0; i < COUNT_OF(pair_conversions); i++) {
        const PairConversion *row = &pair_conversions[i];
        if (row->from == from && row->to == to && row->rounding == rounding &&
            code->target->generation >= row->generation)
            return convert_pair(code, row, x);
    }
    return NULL;
}

/* As in Triton, libdevice may take subnormal fp32 numbers for zero. */
static void configure_library(const Code *code) {
    const char *flag = "nvvm-reflect-ftz";
    LLVMAddModuleFlag(code->module, LLVMModuleFlagBehaviorOverride, flag, strlen(flag),
                      LLVMValueAsMetadata(code_i32(code, !code->options->keep_subnormals)));
}

/* vprintf reads its arguments from memory, each at its natural alignment. */
static void print(const Code *code, LLVMValueRef format, int count, LLVMValueRef *args) {
    LLVMValueRef buffer = LLVMConstNull(LLVMTypeOf(format));
    if (count > 0) {
        LLVMTypeRef *types = ARENA_NEW(code->ir->arena, LLVMTypeRef, count);
        for (int i = 0; i < count; i++)
            types[i] = LLVMTypeOf(args[i]);
        LLVMTypeRef record = LLVMStructTypeInContext(code->context, types, (unsigned)count, false);
        buffer = code_variable(code, record);
        for (int i = 0; i < count; i++)
            LLVMBuildStore(code->builder, args[i],
                           LLVMBuildStructGEP2(code->builder, record, buffer, (unsigned)i, ""));
    }
    code_call(code, "vprintf", code_int_type(code, 32), 2, (LLVMValueRef[]){format, buffer});
}

static void fail_assertion(const Code *code, LLVMValueRef message, LLVMValueRef file, int line,
                           LLVMValueRef function) {
    LLVMValueRef character_size = code_int(code, 64, 1);
    LLVMValueRef args[] = {message, file, code_i32(code, (uint32_t)line), function, character_size};
    code_call(code, "__assertfail", code_void_type(code), COUNT_OF(args), args);
}

const ScalarHooks nvidia_scalar_hooks = {
    .approximate = approximate,
    .divide = divide,
    .float_to_int = float_to_int,
    .convert_float = convert_float,
    .asm_letters = "bchrlNfd",
    .asm_registers = (const Scalar[]){SCALAR_I1, SCALAR_I16, SCALAR_I16, SCALAR_I32, SCALAR_I64, SCALAR_I64,
                                      SCALAR_F32, SCALAR_F64},
    .library_advice =
        "install the CUDA toolkit, or run `pip install nvidia-cuda-nvcc-cu12`, to get libdevice.10.bc",
    .configure_library = configure_library,
    .print = print,
    .fail_assertion = fail_assertion,
};
