/* Small sums on integers that the C library lacks. */
#pragma once

#include <stdint.h>

static inline uint64_t zero_extend(uint64_t value, int bits) {
    return value << (64 - bits) >> (64 - bits);
}

static inline int64_t sign_extend(uint64_t value, int bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The least n for which 2^n is at least `value`. */
static inline int log2_ceil(int64_t value) {
    return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

static inline int round_up(int value, int multiple) {
    return (value + multiple - 1) / multiple * multiple;
}
