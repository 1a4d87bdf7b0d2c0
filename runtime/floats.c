/* Rounding in software, for the formats and modes that the host lacks. */
#include "runtime/floats.h"

#include <math.h>

const FloatFormat float_e4m3 = {8, 3, 7, 0x7e, SPECIALS_ONE_NAN, 0};
const FloatFormat float_e5m2 = {8, 2, 15, 0x7b, SPECIALS_IEEE, 0};
const FloatFormat float_e4m3_b8 = {8, 3, 8, 0x7f, SPECIALS_NAN_FOR_MINUS, 0};
const FloatFormat float_e5m2_b16 = {8, 2, 16, 0x7f, SPECIALS_NAN_FOR_MINUS, 0};
static const FloatFormat float_e4m3_b15 = {8, 3, 15, 0x7e, SPECIALS_NONE, 0};
const FloatFormat float_f16 = {16, 10, 15, 0x7bff, SPECIALS_IEEE, 0};
const FloatFormat float_bf16 = {16, 7, 127, 0x7f7f, SPECIALS_IEEE, 0};
const FloatFormat float_tf32 = {19, 10, 127, 0x3fbff, SPECIALS_IEEE, 13};
const FloatFormat float_f32 = {32, 23, 127, 0x7f7fffff, SPECIALS_IEEE, 0};
const FloatFormat float_f64 = {.bits = 64, .mantissa_bits = 52, .bias = 1023};

typedef union Single {
    float value;
    uint32_t bits;
} Single;

typedef union Double {
    double value;
    uint64_t bits;
} Double;

const FloatFormat *float_format(Scalar scalar) {
    static const FloatFormat *const formats[] = {
        [SCALAR_E4M3] = &float_e4m3,         [SCALAR_E5M2] = &float_e5m2,
        [SCALAR_E4M3_B8] = &float_e4m3_b8,   [SCALAR_E5M2_B16] = &float_e5m2_b16,
        [SCALAR_E4M3_B15] = &float_e4m3_b15, [SCALAR_F16] = &float_f16,
        [SCALAR_BF16] = &float_bf16,         [SCALAR_F32] = &float_f32,
        [SCALAR_F64] = &float_f64,
    };
    return formats[scalar];
}

static uint32_t sign_bit(const FloatFormat *format) {
    return 1U << (format->bits - 1);
}

double float_round(double x, Rounding rounding) {
    static double (*const functions[])(double) = {[ROUND_EVEN] = roundeven,
                                                  [ROUND_AWAY] = round,
                                                  [ROUND_TO_ZERO] = trunc,
                                                  [ROUND_DOWN] = floor,
                                                  [ROUND_UP] = ceil};
    return functions[rounding](x);
}

static uint32_t encode_magnitude(const FloatFormat *format, double x, Rounding rounding, bool saturate) {
    enum { FRACTION_BITS = 52, ALL_DROPPED = FRACTION_BITS + 2 };
    uint64_t wide = (Double){fabs(x)}.bits, leading_one = (uint64_t)1 << FRACTION_BITS;
    int exponent = (int)(wide >> FRACTION_BITS) - float_f64.bias + format->bias;
    int dropped = FRACTION_BITS - format->mantissa_bits + (exponent < 1 ? 1 - exponent : 0);
    dropped = dropped < ALL_DROPPED ? dropped : ALL_DROPPED;
    uint64_t mantissa = wide ? wide % leading_one + leading_one : 0, half = (uint64_t)1 << (dropped - 1);

    bool truncates = rounding == ROUND_TO_ZERO || rounding == (x < 0 ? ROUND_UP : ROUND_DOWN);
    uint64_t nudge = rounding == ROUND_EVEN   ? half - 1 + (mantissa >> dropped & 1)
                     : rounding == ROUND_AWAY ? half
                     : truncates              ? 0
                                              : 2 * half - 1;
    uint64_t code = (mantissa + nudge) >> dropped;
    code += (uint64_t)(exponent > 1 ? exponent - 1 : 0) << format->mantissa_bits;
    if (code <= format->largest)
        return code;
    return format->largest + (!saturate && format->specials != SPECIALS_NONE && (!truncates || isinf(x)));
}

uint64_t float_encode(const FloatFormat *format, double x, Rounding rounding, bool saturate) {
    if (format == &float_f64)
        return (Double){x}.bits;
    bool has_minus_zero = format->specials != SPECIALS_NAN_FOR_MINUS;
    if (isnan(x))
        return (sign_bit(format) - has_minus_zero) << format->unused_bits;
    if (format == &float_f32 && rounding == ROUND_EVEN && !saturate)
        return (Single){(float)x}.bits;
    uint32_t code = encode_magnitude(format, x, rounding, saturate);
    uint32_t sign = (uint32_t)((Double){x}.bits >> 63) << (format->bits - 1);
    return (code || has_minus_zero ? sign | code : 0) << format->unused_bits;
}

/* Moves the fields to where a float has them, and multiplies to make up for the different bias. */
static inline float widen(const FloatFormat *format, uint32_t bits) {
    uint32_t code = bits >> format->unused_bits, magnitude = code & (sign_bit(format) - 1);
    uint32_t sign = code & sign_bit(format);
    Single result = {.bits = magnitude << (float_f32.mantissa_bits - format->mantissa_bits)};
    result.value *= (Single){.bits = (2 * float_f32.bias - format->bias) << float_f32.mantissa_bits}.value;
    if (magnitude > format->largest && format->specials != SPECIALS_NONE)
        result.value = format->specials == SPECIALS_IEEE && magnitude == format->largest + 1 ? INFINITY : NAN;
    if (format->specials == SPECIALS_NAN_FOR_MINUS && sign && !magnitude)
        return NAN;
    result.bits |= sign << (float_f32.bits - format->bits);
    return result.value;
}

double float_decode(const FloatFormat *format, uint64_t bits) {
    if (format == &float_f64)
        return (Double){.bits = bits}.value;
    return format == &float_f32 ? (Single){.bits = bits}.value : widen(format, bits);
}

void float_decode_words(const FloatFormat *format, const uint32_t *words, int word_count, float *out_values) {
    const FloatFormat local = *format; /* so that what derives from it is computed once */
    for (int i = 0; i < word_count; i++)
        for (int shift = 0; shift < 32; shift += local.bits + local.unused_bits)
            *out_values++ = widen(&local, words[i] >> shift);
}
