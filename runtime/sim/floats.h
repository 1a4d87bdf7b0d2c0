/* Every binary float format as a row of data, and exact conversions to and from double. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum Specials { SPECIALS_IEEE, SPECIALS_NAN_ONLY, SPECIALS_NONE } Specials;

typedef struct FloatFormat {
    int exponent_bits, mantissa_bits;
    Specials specials;
    int unused_bits; /* below the mantissa */
} FloatFormat;

typedef enum Rounding { ROUND_EVEN, ROUND_AWAY, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

extern const FloatFormat sim_f16, sim_bf16, sim_f32, sim_f64;

double sim_round(double x, Rounding rounding);
/* With `saturate`, or if the format has no infinity, overflow gives the largest finite value. */
uint64_t sim_encode_float(const FloatFormat *format, double x, Rounding rounding, bool saturate);
/* Bits above the format's are ignored. */
double sim_decode_float(const FloatFormat *format, uint64_t bits);
/* The same, much faster, for all the elements of 32-bit words. The format is no wider than float. */
void sim_decode_floats(const FloatFormat *format, const uint32_t *words, int word_count, float *out_values);
