/* Which thread and which register hold each element of a block.
 *
 * Each bit of a thread's id sets one bit of the index, or none: then the threads that differ in it hold
 * copies. The bits that no thread sets choose the register, so the threads' map is the whole layout, and an
 * index is always a thread's part plus a register's part. Equal layouts are the same object. */
#pragma once

#include "lowering/layout/encoding.h"
#include "lowering/layout/index.h"

typedef struct Layout {
    Encoding encoding;
    Shape shape;
    Linear threads; /* lanes first, then warps */
    int lane_bits;
    Bits registers;
    int count;     /* of the registers that hold more than padding */
    Bits *indices; /* each such register's part of the index, ascending */
    int *numbers;  /* for layout_register */
} Layout;

/* The threads that a layout spreads over. */
typedef struct ThreadBits {
    int lanes, warps;
} ThreadBits;

static inline int thread_bit_count(ThreadBits threads) {
    return threads.lanes + threads.warps;
}

const Layout *layout_get(Ir *ir, const Shape *shape, const Linear *threads, int lane_bits);
/* Consecutive threads hold consecutive vectors of `vector` elements, starting from the index bit `first`. */
const Layout *layout_blocked(Ir *ir, const Shape *shape, ThreadBits threads, Bits first, int vector);
/* Each thread keeps the index bits `held`. Threads take the bits `along` first, and then the lowest others.
 */
const Layout *layout_along(Ir *ir, const Shape *shape, ThreadBits threads, Bits held, Bits along);
/* The layout in which each thread holds the elements of `shape` that `map` gives for its elements of
 * `layout`. */
const Layout *layout_mapped(Ir *ir, const Layout *layout, const Linear *map, const Shape *shape);

/* NULL for a scalar, a tile, or a block that has no layout yet. */
const Layout *layout_of(const Ir *ir, MlirValue value);
MlirType layout_type(Ir *ir, const Layout *layout, MlirType like);

/* The register that holds `index` in whichever thread has it, or -1 if it holds only padding. */
int layout_register(const Layout *layout, Bits index);
/* The bits of the index that lanes set, and those that warps set. */
Bits layout_lane_reach(const Layout *layout);
Bits layout_warp_reach(const Layout *layout);
/* The bits of a thread's id that set one of the index bits `set`. */
Bits layout_thread_bits(const Layout *layout, Bits set);
/* The bits of a thread's id that set nothing. A thread with none of them set owns its elements. */
Bits layout_copy_bits(const Layout *layout);
/* How many of the elements that run on from the index bit `first` one thread holds, up to `limit`. */
int layout_run(const Layout *layout, Bits first, int limit);
