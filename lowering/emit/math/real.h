/* Short-hands for writing formulas over fp32 or fp64. Nothing here is fused unless it says so. */
#pragma once

#include "lowering/emit/code.h"

typedef struct RealFormat {
    int bits, mantissa_bits, bias;
} RealFormat;

/* Coefficients from the constant term up, or the parts of a constant from the largest down. */
typedef struct Terms {
    int count;
    const double *values;
} Terms;

#define TERMS(...)                                                                                           \
    {                                                                                                        \
        COUNT_OF(((const double[]){__VA_ARGS__})), (const double[]) {                                        \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

/* Also the index into tables that have a row for fp32 and one for fp64. */
static inline bool real_is_f64(LLVMValueRef x) {
    return LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMDoubleTypeKind;
}

static inline RealFormat real_format(LLVMValueRef x) {
    return real_is_f64(x) ? (RealFormat){64, 52, 1023} : (RealFormat){32, 23, 127};
}

static inline LLVMValueRef real_bits(const Code *code, LLVMValueRef x) {
    return code_reinterpret(code, x, code_int_type(code, real_format(x).bits));
}

static inline LLVMValueRef real_with(const Code *code, LLVMOpcode opcode, LLVMValueRef x, double constant) {
    return code_binary(code, opcode, x, code_float_like(x, constant));
}

static inline LLVMValueRef real_multiply(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    return code_binary(code, LLVMFMul, x, y);
}

static inline LLVMValueRef real_fma(const Code *code, LLVMValueRef x, LLVMValueRef y, LLVMValueRef addend) {
    return CODE_INTRINSIC(code, "llvm.fma", x, y, addend);
}

static inline LLVMValueRef real_fma_with(const Code *code, LLVMValueRef x, double factor,
                                         LLVMValueRef addend) {
    return real_fma(code, x, code_float_like(x, factor), addend);
}

static inline LLVMValueRef real_abs(const Code *code, LLVMValueRef x) {
    return CODE_INTRINSIC(code, "llvm.fabs", x);
}

static inline LLVMValueRef real_negate(const Code *code, LLVMValueRef x) {
    return LLVMBuildFNeg(code->builder, x, "");
}

static inline LLVMValueRef real_polynomial(const Code *code, LLVMValueRef x, const Terms *terms) {
    LLVMValueRef sum = code_float_like(x, terms->values[terms->count - 1]);
    for (int i = terms->count - 2; i >= 0; i--)
        sum = real_fma(code, sum, x, code_float_like(x, terms->values[i]));
    return sum;
}

/* x - multiple * period, where the period is in several parts so that nothing is lost when they cancel. */
static inline LLVMValueRef real_reduce(const Code *code, LLVMValueRef x, LLVMValueRef multiple,
                                       const Terms *period) {
    for (int i = 0; i < period->count; i++)
        x = real_fma_with(code, multiple, -period->values[i], x);
    return x;
}

typedef struct Rounded {
    LLVMValueRef real, integer; /* the integer is an i32; of an fp32, only its low 22 bits count */
} Rounded;

/* The integer nearest to x * factor: adding a number whose last place is 1 leaves it in the low bits. */
static inline Rounded real_round_product(const Code *code, LLVMValueRef x, double factor) {
    double shifter = real_is_f64(x) ? 0x1.8p52 : 0x1.8p23;
    LLVMValueRef sum = real_fma_with(code, x, factor, code_float_like(x, shifter));
    return (Rounded){real_with(code, LLVMFSub, sum, shifter),
                     code_reinterpret(code, sum, code_int_type(code, 32))};
}
