/* The algebra under every layout: linear maps over GF(2).
 *
 * An element's index is its coordinates packed into one word, the last axis lowest, each axis padded to a
 * power of two. Threads, registers, views and swizzles all move the bits of that word about, and so are
 * linear maps. */
#pragma once

#include "ir/ops.h"
#include "ir/types.h"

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

/* The least n for which 2^n is at least `value`. */
int log2_ceil(int64_t value);
int round_up(int value, int multiple);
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

int index_bit_count(const Shape *shape);
Bits index_all_bits(const Shape *shape);
Bits index_axis_bits(const Shape *shape, int axis);
int index_axis_of(const Shape *shape, Bits bit);
/* A coordinate wraps at the axis's padded extent. */
Bits index_place(const Shape *shape, int axis, int coordinate);
int index_coordinate(const Shape *shape, Bits index, int axis);
/* Whether the index is an element's, and not padding. */
bool index_is_valid(const Shape *shape, Bits index);
/* How far a bit of the index moves an element in a row-major array with no padding. */
int index_weight(const Shape *shape, Bits bit);

/* Maps the index of an element of the op's result to that of the operand's element that it comes from. Fails
 * for ops that are no such map, such as a reshape that moves elements across padding. For a reduction or a
 * split, it gives the first of the elements. */
bool index_source_map(MlirOperation op, Linear *out_map);

/* The operand's axis that an axis of a view's result runs along. A reshape that merges or cuts axes mixes
 * them. */
enum { AXIS_NEW = -1, AXIS_MIXED = -2 };
int view_source_axis(MlirOperation view, int axis);
