/* The host's conversions between doubles and the bits of the GPU's float types. Inline, since arrays of
 * millions of elements go through them. */
#pragma once

#include "ir/types.h"

#include <math.h>
#include <string.h>

typedef enum FloatSpecials {
    SPECIALS_IEEE,          /* the top exponent holds the infinities and NaNs */
    SPECIALS_ONE_NAN,       /* all ones is NaN, and there is no infinity */
    SPECIALS_NAN_FOR_MINUS, /* minus zero's code is NaN, and there is no infinity */
    SPECIALS_NONE,
} FloatSpecials;

typedef struct FloatFormat {
    int bits, mantissa_bits, bias;
    uint32_t largest; /* the code of the largest finite value */
    FloatSpecials specials;
} FloatFormat;

/* For the types narrower than fp32. */
static inline const FloatFormat *narrow_float_format(Scalar scalar) {
    static const FloatFormat formats[] = {
        [SCALAR_E4M3] = {8, 3, 7, 0x7E, SPECIALS_ONE_NAN},
        [SCALAR_E5M2] = {8, 2, 15, 0x7B, SPECIALS_IEEE},
        [SCALAR_E4M3_B8] = {8, 3, 8, 0x7F, SPECIALS_NAN_FOR_MINUS},
        [SCALAR_E5M2_B16] = {8, 2, 16, 0x7F, SPECIALS_NAN_FOR_MINUS},
        [SCALAR_E4M3_B15] = {8, 3, 15, 0x7E, SPECIALS_NONE},
        [SCALAR_F16] = {16, 10, 15, 0x7BFF, SPECIALS_IEEE},
        [SCALAR_BF16] = {16, 7, 127, 0x7F7F, SPECIALS_IEEE},
    };
    return &formats[scalar];
}

/* Rounds to nearest, ties to even. As on the GPU, 8-bit types saturate and wider ones overflow. */
static inline uint64_t narrow_float_bits(Scalar scalar, double value) {
    uint64_t wide;
    memcpy(&wide, &value, sizeof wide);
    if (scalar == SCALAR_F64)
        return wide;
    if (scalar == SCALAR_F32) {
        union {
            float value;
            uint32_t bits;
        } single = {(float)value};
        return single.bits;
    }
    const FloatFormat *format = narrow_float_format(scalar);
    uint64_t sign_bit = 1U << (format->bits - 1), sign = wide >> 63 ? sign_bit : 0;
    if (isnan(value))
        return format->specials == SPECIALS_NAN_FOR_MINUS ? sign_bit : sign_bit - 1;
    int exponent = (int)(wide >> 52 & 0x7FF) - 1023 + format->bias;
    int dropped = 52 - format->mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
    uint64_t mantissa = (wide & ((1ULL << 52) - 1)) | 1ULL << 52, code = 0;
    if (dropped < 54)
        code = (mantissa + (1ULL << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
    if (exponent > 1)
        code += (uint64_t)(exponent - 1) << format->mantissa_bits;
    if (code > format->largest)
        code = format->largest + (format->bits > 8);
    return code || format->specials != SPECIALS_NAN_FOR_MINUS ? sign | code : 0;
}

/* For the types narrower than fp32. */
static inline double narrow_float_value(Scalar scalar, uint32_t bits) {
    const FloatFormat *format = narrow_float_format(scalar);
    uint32_t sign_bit = 1U << (format->bits - 1), code = bits & (sign_bit - 1);
    uint32_t unit = 1U << format->mantissa_bits;
    int exponent = (int)(code / unit);
    double value = ldexp(exponent ? unit + code % unit : code,
                         (exponent ? exponent : 1) - format->bias - format->mantissa_bits);
    if (format->specials == SPECIALS_NAN_FOR_MINUS && bits == sign_bit)
        return NAN;
    if (code > format->largest && format->specials != SPECIALS_NONE)
        value = format->specials == SPECIALS_IEEE && code == format->largest + 1 ? INFINITY : NAN;
    return bits & sign_bit ? -value : value;
}
