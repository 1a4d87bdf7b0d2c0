/* AMD's instructions for elementwise code. */
#include "lowering/amd/amd.h"

static LLVMValueRef approximate(const Code *code, Approximation function, LLVMValueRef x) {
    static const char *const intrinsics[] = {
        [APPROXIMATE_EXP2] = "llvm.amdgcn.exp2",      [APPROXIMATE_EXP2_SUBNORMAL] = "llvm.exp2",
        [APPROXIMATE_RECIPROCAL] = "llvm.amdgcn.rcp", [APPROXIMATE_SQRT] = "llvm.amdgcn.sqrt",
        [APPROXIMATE_RSQRT] = "llvm.amdgcn.rsq",
    };
    /* v_rsq_f64 gets only half of the bits right. */
    if (function == APPROXIMATE_RSQRT_F64)
        return code_binary(code, LLVMFDiv, code_float_like(x, 1), CODE_INTRINSIC(code, "llvm.sqrt", x));
    return CODE_INTRINSIC(code, intrinsics[function], x);
}

/* With this allowance, LLVM multiplies the significand by a reciprocal that is good to 1 ulp. */
static LLVMValueRef divide(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef quotient = code_binary(code, LLVMFDiv, x, y);
    if (LLVMIsAInstruction(quotient))
        code_set_metadata(code, quotient, "fpmath", code_float_like(x, 2.5));
    return quotient;
}

static LLVMValueRef float_to_int(const Code *code, LLVMValueRef x, int bits, bool is_signed) {
    const char *name = arena_printf(code->ir->arena, "llvm.fpto%ci.sat.i%d.f%d", is_signed ? 's' : 'u', bits,
                                    code_bits(code, LLVMTypeOf(x)));
    return code_call(code, name, code_int_type(code, bits), 1, &x);
}

/* The same instructions work on AMD's own formats in one chip, and on the OCP's in another. */
typedef struct NativeFormat {
    int generation;
    Scalar scalar;
    const char *name;
    double largest;
} NativeFormat;

static const NativeFormat native_formats[] = {
    {GFX942, SCALAR_E4M3_B8, "fp8", 240},
    {GFX942, SCALAR_E5M2_B16, "bf8", 57344},
    {GFX1201, SCALAR_E4M3, "fp8", 448},
    {GFX1201, SCALAR_E5M2, "bf8", 57344},
};

static LLVMValueRef widen(const Code *code, const NativeFormat *format, LLVMValueRef x) {
    const char *name = arena_printf(code->ir->arena, "llvm.amdgcn.cvt.f32.%s", format->name);
    LLVMValueRef word = code_reinterpret(code, x, code_int_type(code, 32)), results[2];
    for (int i = 0; i < code_lanes(x); i++)
        results[i] =
            code_call(code, name, code_type(code, SCALAR_F32), 2, (LLVMValueRef[]){word, code_i32(code, i)});
    return code_vector(code, results, code_lanes(x));
}

/* The instruction does not saturate. */
static LLVMValueRef narrow(const Code *code, const NativeFormat *format, LLVMValueRef x) {
    LLVMValueRef too_large =
        code_compare_float(code, LLVMRealOGT, CODE_INTRINSIC(code, "llvm.fabs", x), format->largest);
    x = code_select(code, too_large,
                    CODE_INTRINSIC(code, "llvm.copysign", code_float_like(x, format->largest), x), x);
    LLVMValueRef args[] = {code_member(code, x, 0), code_member(code, x, 1), code_i32(code, 0),
                           code_int(code, 1, false)};
    LLVMValueRef word =
        code_call(code, arena_printf(code->ir->arena, "llvm.amdgcn.cvt.pk.%s.f32", format->name),
                  code_int_type(code, 32), COUNT_OF(args), args);
    return code_reinterpret(code, word, code_type_like(x, code_int_type(code, 8)));
}

static LLVMValueRef convert_float(const Code *code, LLVMValueRef x, Scalar from, Scalar to,
                                  Rounding rounding) {
    for (int i = 0; i < COUNT_OF(native_formats); i++) {
        const NativeFormat *format = &native_formats[i];
        if (format->generation != code->target->generation)
            continue;
        if (from == format->scalar && to == SCALAR_F32)
            return widen(code, format, x);
        if (from == SCALAR_F32 && to == format->scalar && rounding == ROUND_NEAREST_EVEN)
            return narrow(code, format, x);
    }
    return NULL;
}

const ScalarHooks amd_scalar_hooks = {
    .approximate = approximate,
    .divide = divide,
    .float_to_int = float_to_int,
    .convert_float = convert_float,
    .asm_letters = "vsr",
    .library_advice =
        "install ROCm's device libraries (rocm-device-libs), or run `pip install triton`, to get ocml.bc and ockl.bc",
    .configure_library = amd_configure_library,
    .library_symbol = amd_library_symbol,
    .library_stand_in = amd_library_stand_in,
    .print = amd_print,
    .fail_assertion = amd_fail_assertion,
};
