/* Floats of 8 and 16 bits in software, with the results of sm_90's instructions. */
#include "lowering/emit/narrow_float.h"

#include <math.h>

typedef enum Specials {
    SPECIALS_IEEE,         /* the top exponent holds infinity and NaN */
    SPECIALS_ONES_ARE_NAN, /* no infinity */
    SPECIALS_SIGN_IS_NAN,  /* no infinity, and NaN in the place of -0 */
    SPECIALS_NONE,
} Specials;

typedef struct Format {
    int mantissa_bits, bias;
    double largest;
    Specials specials;
    unsigned nan; /* what a NaN becomes */
} Format;

static const Format formats[] = {
    [SCALAR_E4M3] = {3, 7, 448, SPECIALS_ONES_ARE_NAN, 0x7f},
    [SCALAR_E5M2] = {2, 15, 57344, SPECIALS_IEEE, 0x7f},
    [SCALAR_E4M3_B8] = {3, 8, 240, SPECIALS_SIGN_IS_NAN, 0x80},
    [SCALAR_E5M2_B16] = {2, 16, 57344, SPECIALS_SIGN_IS_NAN, 0x80},
    [SCALAR_E4M3_B15] = {3, 15, 1.75, SPECIALS_NONE, 0x7e},
    [SCALAR_F16] = {10, 15, 65504, SPECIALS_IEEE, 0x7fff},
    [SCALAR_BF16] = {7, 127, 0x1.fep127, SPECIALS_IEEE, 0x7fff},
};

enum { F16_BIAS = 15, F32_BIAS = 127, F32_MANTISSA_BITS = 23 };

LLVMValueRef widen_bytes(const Code *code, LLVMValueRef bytes, int low, int high) {
    LLVMTypeRef result = code_type_like(bytes, code_int_type(code, 16));
    if (code_lanes(bytes) == 1) {
        LLVMValueRef wide =
            code_with(code, LLVMShl, code_cast(code, LLVMZExt, bytes, result), low < 0 ? 0 : 8);
        return code_with(code, LLVMOr, wide, (uint64_t)(low < 0 ? high << 8 : low));
    }
    /* One byte permutation. */
    static const uint32_t orders[2][4] = {{2, 0, 2, 1}, {0, 2, 1, 2}};
    LLVMValueRef order[4];
    for (int i = 0; i < 4; i++)
        order[i] = code_i32(code, orders[low < 0][i]);
    LLVMValueRef filler = code_int_like(bytes, (uint64_t)(low < 0 ? high : low));
    return code_reinterpret(
        code, LLVMBuildShuffleVector(code->builder, bytes, filler, LLVMConstVector(order, 4), ""), result);
}

LLVMValueRef lanes_with(const Code *code, LLVMOpcode opcode, LLVMValueRef lanes, unsigned constant) {
    LLVMValueRef word = code_reinterpret(code, lanes, code_int_type(code, 16 * code_lanes(lanes)));
    bool shifts = opcode == LLVMShl || opcode == LLVMLShr;
    word = code_with(code, opcode, word, shifts ? constant : constant * 0x10001U);
    return code_reinterpret(code, word, LLVMTypeOf(lanes));
}

/* The magnitudes are in the high bytes of 16-bit lanes. */
static LLVMValueRef magnitude_to_f16(const Code *code, LLVMValueRef magnitude, const Format *format) {
    LLVMTypeRef type = code_type_like(magnitude, code_type(code, SCALAR_F16));
    LLVMValueRef halved = lanes_with(code, LLVMLShr, magnitude, 1);
    if (format->bias > F16_BIAS) {
        LLVMValueRef stays_normal = code_compare(code, LLVMIntUGE, magnitude, 2 << 10);
        LLVMValueRef bits =
            code_select(code, stays_normal, code_with(code, LLVMSub, magnitude, 1 << 10), halved);
        return code_reinterpret(code, bits, type);
    }
    if (format->specials == SPECIALS_ONES_ARE_NAN) {
        /* Only all ones carry into the exponent's top bit, which makes an fp16 NaN of them. */
        LLVMValueRef carry = lanes_with(code, LLVMAnd, lanes_with(code, LLVMAdd, halved, 0x80), 0x4000);
        halved = code_binary(code, LLVMOr, halved, carry);
    }
    LLVMValueRef value = code_reinterpret(code, halved, type);
    if (format->bias == F16_BIAS)
        return value;
    return code_binary(code, LLVMFMul, value, code_float_like(value, ldexp(1, F16_BIAS - format->bias)));
}

LLVMValueRef fp8_to_f16(const Code *code, LLVMValueRef x, Scalar from) {
    const Format *format = &formats[from];
    LLVMTypeRef type = code_type_like(x, code_type(code, SCALAR_F16));
    LLVMValueRef bits = widen_bytes(code, x, 0, -1);
    if (from == SCALAR_E5M2)
        return code_reinterpret(code, bits, type);
    LLVMValueRef magnitude = magnitude_to_f16(code, lanes_with(code, LLVMAnd, bits, 0x7f00), format);
    LLVMValueRef sign = lanes_with(code, LLVMAnd, bits, 0x8000);
    LLVMValueRef result =
        code_binary(code, LLVMOr, code_reinterpret(code, magnitude, LLVMTypeOf(bits)), sign);
    if (format->specials == SPECIALS_SIGN_IS_NAN)
        result =
            code_select(code, code_compare(code, LLVMIntEQ, x, 0x80), code_int_like(result, 0x7fff), result);
    return code_reinterpret(code, result, type);
}

static LLVMValueRef f32_bits(const Code *code, LLVMValueRef x) {
    return code_reinterpret(code, x, code_type_like(x, code_int_type(code, 32)));
}

/* Adding a power of two whose last place is the result's makes the adder do the rounding. */
static LLVMValueRef round_magnitude(const Code *code, LLVMValueRef x, const Format *format) {
    unsigned dropped = (unsigned)(F32_MANTISSA_BITS - format->mantissa_bits);
    uint32_t least_normal = (uint32_t)(F32_BIAS + 1 - format->bias) << F32_MANTISSA_BITS;
    LLVMValueRef exponent = code_with(code, LLVMAnd, f32_bits(code, x), 0x7f800000);
    exponent = CODE_INTRINSIC(code, "llvm.umax", exponent, code_int_like(exponent, least_normal));
    LLVMValueRef power = code_with(code, LLVMAdd, exponent, dropped << F32_MANTISSA_BITS);
    LLVMValueRef sum = code_binary(code, LLVMFAdd, x, code_reinterpret(code, power, LLVMTypeOf(x)));
    /* The sum's low bits are the significand, whose leading 1 completes the exponent. */
    LLVMValueRef significand = code_with(code, LLVMAnd, f32_bits(code, sum), 0xffff);
    LLVMValueRef above_least =
        code_with(code, LLVMLShr, code_with(code, LLVMSub, exponent, least_normal), dropped);
    return code_binary(code, LLVMAdd, significand, above_least);
}

static LLVMValueRef truncate_magnitude(const Code *code, LLVMValueRef x, const Format *format) {
    LLVMValueRef bits =
        code_with(code, LLVMSub, f32_bits(code, x), (uint32_t)(F32_BIAS - format->bias) << F32_MANTISSA_BITS);
    LLVMValueRef normal =
        code_with(code, LLVMLShr, bits, (unsigned)(F32_MANTISSA_BITS - format->mantissa_bits));
    if (format->bias == F32_BIAS)
        return normal;
    LLVMValueRef last_places = code_binary(
        code, LLVMFMul, x, code_float_like(x, ldexp(1, format->bias - 1 + format->mantissa_bits)));
    LLVMValueRef subnormal = code_cast(code, LLVMFPToUI, last_places, LLVMTypeOf(bits));
    return code_select(code, code_compare_float(code, LLVMRealOLT, x, ldexp(1, 1 - format->bias)), subnormal,
                       normal);
}

LLVMValueRef narrow_from_f32(const Code *code, LLVMValueRef x, Scalar to, Rounding rounding) {
    const Format *format = &formats[to];
    unsigned width = (unsigned)scalar_bits(to), sign_bit = 1U << (width - 1);
    LLVMValueRef absolute = CODE_INTRINSIC(code, "llvm.fabs", x);
    LLVMValueRef in_range = code_compare_float(code, LLVMRealOLT, absolute, format->largest);
    LLVMValueRef clamped = code_select(code, in_range, absolute, code_float_like(x, format->largest));
    LLVMValueRef magnitude =
        (rounding == ROUND_NEAREST_EVEN ? round_magnitude : truncate_magnitude)(code, clamped, format);
    if (rounding == ROUND_TOWARD_ZERO && format->specials == SPECIALS_IEEE) {
        LLVMValueRef infinity = code_int_like(magnitude, sign_bit - (1U << format->mantissa_bits));
        magnitude =
            code_select(code, code_compare_float(code, LLVMRealOEQ, absolute, INFINITY), infinity, magnitude);
    }
    LLVMValueRef sign =
        code_with(code, LLVMAnd, code_with(code, LLVMLShr, f32_bits(code, x), 32 - width), sign_bit);
    LLVMValueRef bits = code_binary(code, LLVMOr, magnitude, sign);
    if (format->specials == SPECIALS_SIGN_IS_NAN)
        bits = code_select(code, code_compare(code, LLVMIntEQ, magnitude, 0), magnitude, bits);
    bits = code_select(code, code_compare_float(code, LLVMRealUNO, x, 0), code_int_like(bits, format->nan),
                       bits);
    bits = code_cast(code, LLVMTrunc, bits, code_type_like(x, code_int_type(code, (int)width)));
    return code_reinterpret(code, bits, code_type_like(x, code_type(code, to)));
}

LLVMValueRef fp8_abs(const Code *code, LLVMValueRef x, Scalar format) {
    LLVMValueRef magnitude = code_with(code, LLVMAnd, x, 0x7f);
    if (formats[format].specials != SPECIALS_SIGN_IS_NAN)
        return magnitude;
    return code_select(code, code_compare(code, LLVMIntEQ, x, 0x80), x, magnitude);
}
