/* The algebra under every layout: linear maps over GF(2). Threads, registers, views and swizzles all move the
 * bits of an element's index about, and so are such maps. */
#pragma once

#include "ir/integers.h"

/* An index, or a set of an index's bits. */
typedef uint32_t Bits;

enum { MAX_BITS = 32 };

/* `images[i]` is what input bit i adds, by XOR, to the output. */
typedef struct Linear {
    int count;
    Bits images[MAX_BITS];
} Linear;

/* `bit` takes each bit of `set` in turn, lowest first. */
#define EACH_BIT(bit, set)                                                                                   \
    for (Bits bit##_rest = (set), bit; ((bit) = bits_lowest(bit##_rest)); bit##_rest ^= (bit))

static inline Bits bits_lowest(Bits set) {
    return set & -set;
}

static inline int bits_count(Bits set) {
    return __builtin_popcount(set);
}

/* The position of the lowest bit, and so the logarithm of a power of two. */
static inline int bits_position(Bits set) {
    return __builtin_ctz(set);
}

/* The bits of `index` that lie in `set`, packed together; and the reverse. */
Bits bits_extract(Bits index, Bits set);
Bits bits_deposit(Bits packed, Bits set);

Bits linear_apply(const Linear *map, Bits input);
void linear_push(Linear *map, Bits image);
/* Every output bit that some input reaches. */
Bits linear_reach(const Linear *map);
/* `second` after `first`. */
Linear linear_compose(const Linear *second, const Linear *first);
/* The inverse of a map whose images are distinct single bits or zero, over `count` bits. */
Linear linear_transpose(const Linear *map, int count);
