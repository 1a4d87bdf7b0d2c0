/* Every binary float format as a row of data, and exact conversions to and from double on the host. */
#pragma once

#include "ir/types.h"

#include <stdint.h>

typedef enum Specials {
    SPECIALS_IEEE,          /* the top exponent holds the infinities and NaNs */
    SPECIALS_ONE_NAN,       /* all ones is NaN, and there is no infinity */
    SPECIALS_NAN_FOR_MINUS, /* minus zero's code is NaN, and there is no infinity */
    SPECIALS_NONE,
} Specials;

typedef struct FloatFormat {
    int bits, mantissa_bits, bias;
    uint32_t largest; /* the code of the largest finite value */
    Specials specials;
    int unused_bits; /* below the mantissa, and not counted in `bits` */
} FloatFormat;

typedef enum Rounding { ROUND_EVEN, ROUND_AWAY, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

extern const FloatFormat float_e4m3, float_e5m2, float_e4m3_b8, float_e5m2_b16;
extern const FloatFormat float_f16, float_bf16, float_tf32, float_f32, float_f64;

const FloatFormat *float_format(Scalar scalar);
/* To an integer. */
double float_round(double x, Rounding rounding);
/* Overflow gives the largest finite value with `saturate`, and else infinity or, failing that, NaN. */
uint64_t float_encode(const FloatFormat *format, double x, Rounding rounding, bool saturate);
/* Bits above the format's are ignored. */
double float_decode(const FloatFormat *format, uint64_t bits);
/* The same, much faster, for all the elements of 32-bit words. The format is no wider than float. */
void float_decode_words(const FloatFormat *format, const uint32_t *words, int word_count, float *out_values);

/* As a kernel's own cast rounds: to nearest, where 8-bit types saturate and wider ones overflow. */
static inline uint64_t float_cast(const FloatFormat *format, double x) {
    return float_encode(format, x, ROUND_EVEN, format->bits == 8);
}
