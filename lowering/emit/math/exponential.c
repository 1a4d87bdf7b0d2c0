/* exp, exp2, log, log2 and erf. fit_coefficients.py says what each polynomial stands for. */
#include "lowering/emit/math/coefficients.h"
#include "lowering/emit/math/functions.h"
#include "lowering/emit/scalar_hooks.h"

#include <math.h>

/* NaN stays. */
static LLVMValueRef clamp(const Code *code, LLVMValueRef x, double limit) {
    LLVMValueRef beyond = code_compare_float(code, LLVMRealOGT, real_abs(code, x), limit);
    return code_select(code, beyond, CODE_INTRINSIC(code, "llvm.copysign", code_float_like(x, limit), x), x);
}

/* An fp64 times 2^exponent, in two steps so that the result can be subnormal or infinite. */
static LLVMValueRef scale(const Code *code, LLVMValueRef x, LLVMValueRef exponent) {
    LLVMValueRef half = code_with(code, LLVMAShr, exponent, 1);
    LLVMValueRef steps[] = {half, code_binary(code, LLVMSub, exponent, half)};
    RealFormat format = real_format(x);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        LLVMValueRef biased = code_reinterpret(
            code, code_with(code, LLVMAdd, steps[i], (uint64_t)format.bias), code_int_type(code, 64));
        LLVMValueRef power = code_with(code, LLVMShl, biased, (uint64_t)format.mantissa_bits);
        x = real_multiply(code, x, code_reinterpret(code, power, LLVMTypeOf(x)));
    }
    return x;
}

LLVMValueRef math_exp(const Code *code, LLVMValueRef x) {
    if (!real_is_f64(x))
        return emit_approximation(code, APPROXIMATE_EXP2_SUBNORMAL, real_with(code, LLVMFMul, x, M_LOG2E));
    x = clamp(code, x, 800);
    Rounded exponent = real_round_product(code, x, M_LOG2E);
    LLVMValueRef rest = real_reduce(code, x, exponent.real, &ln2_parts);
    return scale(code, real_polynomial(code, rest, &exp_terms), exponent.integer);
}

LLVMValueRef math_exp2(const Code *code, LLVMValueRef x) {
    if (!real_is_f64(x))
        return emit_approximation(code, APPROXIMATE_EXP2, x);
    x = clamp(code, x, 1100);
    Rounded exponent = real_round_product(code, x, 1);
    LLVMValueRef rest = code_binary(code, LLVMFSub, x, exponent.real);
    return scale(code, real_polynomial(code, rest, &exp2_terms), exponent.integer);
}

/* x = 2^exponent * (1 + fraction), and log(1 + fraction) = fraction + factor * cofactor. */
typedef struct Logarithm {
    LLVMValueRef exponent, fraction, factor, cofactor;
} Logarithm;

/* Of an fp64 near 1: the chip's fp32 estimate, and one step that cubes its error. */
static LLVMValueRef reciprocal(const Code *code, LLVMValueRef x) {
    LLVMValueRef narrow = code_cast(code, LLVMFPTrunc, x, code_type(code, SCALAR_F32));
    LLVMValueRef estimate =
        code_cast(code, LLVMFPExt, emit_approximation(code, APPROXIMATE_RECIPROCAL, narrow), LLVMTypeOf(x));
    LLVMValueRef error = real_fma(code, real_negate(code, x), estimate, code_float_like(x, 1));
    return real_fma(code, real_fma(code, error, error, error), estimate, estimate);
}

/* 1 + fraction is between the square roots of 1/2 and 2. */
static Logarithm split_logarithm(const Code *code, LLVMValueRef x) {
    RealFormat format = real_format(x);
    uint64_t mantissa_bits = (uint64_t)format.mantissa_bits;
    LLVMValueRef subnormal = code_compare_float(code, LLVMRealOLT, x, ldexp(1, 1 - format.bias));
    LLVMValueRef bits =
        real_bits(code, code_select(code, subnormal, real_with(code, LLVMFMul, x, 0x1p64), x));
    LLVMValueRef above = code_binary(code, LLVMSub, bits, real_bits(code, code_float_like(x, M_SQRT1_2)));
    LLVMValueRef exponent = code_with(code, LLVMAShr, above, mantissa_bits);
    LLVMValueRef mantissa =
        code_binary(code, LLVMSub, bits, code_with(code, LLVMShl, exponent, mantissa_bits));
    exponent = code_reinterpret(code, exponent, code_int_type(code, 32));
    exponent = code_select(code, subnormal, code_with(code, LLVMSub, exponent, 64), exponent);

    LLVMValueRef fraction = real_with(code, LLVMFSub, code_reinterpret(code, mantissa, LLVMTypeOf(x)), 1);
    Logarithm parts = {.exponent = code_cast(code, LLVMSIToFP, exponent, LLVMTypeOf(x)),
                       .fraction = fraction};
    if (real_is_f64(x)) {
        parts.factor =
            real_multiply(code, fraction, reciprocal(code, real_with(code, LLVMFAdd, fraction, 2)));
        LLVMValueRef square = real_multiply(code, parts.factor, parts.factor);
        parts.cofactor =
            real_fma(code, square, real_polynomial(code, square, &atanh_terms), real_negate(code, fraction));
    } else {
        parts.factor = fraction;
        parts.cofactor = real_multiply(code, fraction, real_polynomial(code, fraction, &log_terms));
    }
    return parts;
}

/* Replaces the result for zero, negative numbers, infinity and NaN. */
static LLVMValueRef finish_logarithm(const Code *code, LLVMValueRef x, LLVMValueRef result) {
    LLVMValueRef infinity = code_float_like(x, INFINITY);
    LLVMValueRef ordinary =
        LLVMBuildICmp(code->builder, LLVMIntULT, real_bits(code, x), real_bits(code, infinity), "");
    result = code_select(code, ordinary, result, real_fma(code, x, infinity, infinity));
    return code_select(code, code_compare_float(code, LLVMRealOEQ, x, 0), code_float_like(x, -INFINITY),
                       result);
}

LLVMValueRef math_log(const Code *code, LLVMValueRef x) {
    Logarithm parts = split_logarithm(code, x);
    LLVMValueRef of_mantissa = real_fma(code, parts.factor, parts.cofactor, parts.fraction);
    return finish_logarithm(code, x, real_fma_with(code, parts.exponent, M_LN2, of_mantissa));
}

LLVMValueRef math_log2(const Code *code, LLVMValueRef x) {
    Logarithm parts = split_logarithm(code, x);
    const double *log2e = log2e_parts[real_is_f64(x)].values;
    LLVMValueRef sum = real_with(code, LLVMFMul, parts.fraction, log2e[1]);
    sum = real_fma_with(code, real_multiply(code, parts.factor, parts.cofactor), log2e[0], sum);
    sum = real_fma_with(code, parts.fraction, log2e[0], sum);
    return finish_logarithm(code, x, code_binary(code, LLVMFAdd, sum, parts.exponent));
}

LLVMValueRef math_erf(const Code *code, LLVMValueRef x) {
    bool is_f64 = real_is_f64(x);
    LLVMValueRef near_zero =
        real_fma(code, x, real_polynomial(code, real_multiply(code, x, x), &erf_terms[is_f64]), x);

    LLVMValueRef size = real_abs(code, x);
    LLVMValueRef capped =
        CODE_INTRINSIC(code, "llvm.minimumnum", size, code_float_like(x, erf_reaches_one[is_f64]));
    LLVMValueRef exponent = real_polynomial(code, real_with(code, LLVMFSub, capped, 1), &erfc_terms[is_f64]);
    LLVMValueRef near_one = code_binary(code, LLVMFSub, code_float_like(x, 1), math_exp2(code, exponent));
    near_one = CODE_INTRINSIC(code, "llvm.copysign", near_one, x);
    return code_select(code, code_compare_float(code, LLVMRealOGE, size, 1), near_one, near_zero);
}
