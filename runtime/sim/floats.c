/* Rounding in software, for the formats and modes that the host lacks. */
#include "runtime/sim/floats.h"

#include <math.h>

const FloatFormat sim_f16 = {5, 10, SPECIALS_IEEE, 0}, sim_bf16 = {8, 7, SPECIALS_IEEE, 0};
const FloatFormat sim_f32 = {8, 23, SPECIALS_IEEE, 0}, sim_f64 = {11, 52, SPECIALS_IEEE, 0};

typedef union Single {
    float value;
    uint32_t bits;
} Single;

typedef union Double {
    double value;
    uint64_t bits;
} Double;

static int bias(const FloatFormat *format) {
    return (1 << (format->exponent_bits - 1)) - 1;
}

static uint32_t sign_bit(const FloatFormat *format) {
    return 1U << (format->exponent_bits + format->mantissa_bits);
}

static uint32_t largest_code(const FloatFormat *format) {
    if (format->specials == SPECIALS_IEEE)
        return sign_bit(format) - (1U << format->mantissa_bits) - 1;
    return sign_bit(format) - (format->specials == SPECIALS_NAN_ONLY ? 2 : 1);
}

double sim_round(double x, Rounding rounding) {
    static double (*const functions[])(double) = {[ROUND_EVEN] = roundeven,
                                                  [ROUND_AWAY] = round,
                                                  [ROUND_TO_ZERO] = trunc,
                                                  [ROUND_DOWN] = floor,
                                                  [ROUND_UP] = ceil};
    return functions[rounding](x);
}

static uint32_t encode_magnitude(const FloatFormat *format, double x, Rounding rounding, bool saturate) {
    uint32_t largest = largest_code(format);
    uint32_t overflow = largest + (!saturate && format->specials == SPECIALS_IEEE);
    if (isinf(x))
        return overflow;
    int least_exponent = 1 - bias(format), exponent = x == 0 ? least_exponent : ilogb(x);
    if (exponent < least_exponent)
        exponent = least_exponent;
    uint64_t steps = (uint64_t)fabs(sim_round(ldexp(x, format->mantissa_bits - exponent), rounding));
    uint64_t code = ((uint64_t)(exponent - least_exponent) << format->mantissa_bits) + steps;
    if (code <= largest)
        return code;
    return rounding == ROUND_TO_ZERO || rounding == (x < 0 ? ROUND_UP : ROUND_DOWN) ? largest : overflow;
}

uint64_t sim_encode_float(const FloatFormat *format, double x, Rounding rounding, bool saturate) {
    if (format == &sim_f64)
        return (Double){x}.bits;
    if (isnan(x))
        return (sign_bit(format) - 1) << format->unused_bits;
    if (format == &sim_f32 && rounding == ROUND_EVEN && !saturate)
        return (Single){(float)x}.bits;
    uint32_t sign = signbit(x) ? sign_bit(format) : 0;
    return (sign | encode_magnitude(format, x, rounding, saturate)) << format->unused_bits;
}

/* Moves the fields to where a float has them, and multiplies to make up for the different bias. */
static inline float widen(const FloatFormat *format, uint32_t bits) {
    uint32_t code = bits >> format->unused_bits, magnitude = code & (sign_bit(format) - 1);
    Single result = {.bits = magnitude << (sim_f32.mantissa_bits - format->mantissa_bits)};
    result.value *= (Single){.bits = (2 * bias(&sim_f32) - bias(format)) << sim_f32.mantissa_bits}.value;
    if (magnitude > largest_code(format))
        result.value =
            format->specials == SPECIALS_IEEE && magnitude == largest_code(format) + 1 ? INFINITY : NAN;
    result.bits |= code & sign_bit(format) ? sign_bit(&sim_f32) : 0;
    return result.value;
}

double sim_decode_float(const FloatFormat *format, uint64_t bits) {
    if (format == &sim_f64)
        return (Double){.bits = bits}.value;
    return format == &sim_f32 ? (Single){.bits = bits}.value : widen(format, bits);
}

void sim_decode_floats(const FloatFormat *format, const uint32_t *words, int word_count, float *out_values) {
    const FloatFormat local = *format; /* so that what derives from it is computed once */
    int bits = 1 + local.exponent_bits + local.mantissa_bits + local.unused_bits;
    for (int i = 0; i < word_count; i++)
        for (int shift = 0; shift < 32; shift += bits)
            *out_values++ = widen(&local, words[i] >> shift);
}
