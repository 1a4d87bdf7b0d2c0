/* An element's index is its coordinates packed into one word, the last axis lowest, each axis padded to a
 * power of two. */
#pragma once

#include "ir/ops.h"
#include "ir/types.h"
#include "lowering/layout/linear.h"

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
