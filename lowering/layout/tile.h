/* Where each element of a block lies in shared memory. */
#pragma once

#include "lowering/layout/layout.h"
#include "lowering/target.h"

/* An element's byte offset is the XOR of `swizzled` over the bits of its index, plus the sum of `added`. */
typedef struct SharedMap {
    Linear swizzled, added;
    int element_bytes;
} SharedMap;

uint32_t shared_offset(const SharedMap *map, Bits index);
/* A row-major array with no padding. */
SharedMap shared_row_major(const Shape *shape, int element_bytes);

/* The form that ldmatrix, wgmma and TMA all take. The contiguous axis is cut into panels `swizzle_bytes`
 * wide. In a panel, rows follow each other, and their 16-byte chunks are permuted so that any 8 rows share no
 * bank. */
typedef struct Tile {
    Encoding encoding;
    Shape shape;
    int inner_axis; /* one of the last two; any axis before those two counts whole matrices */
    int swizzle_bytes;
    int mixed_rows;   /* 0, or as given to tile_mixed */
    bool reversed;    /* as by tile_reversed; a tile of doubles always is */
    int rows, panels; /* as allocated, which may be more than the shape needs */
    int bytes;
    SharedMap map;
} Tile;

/* Of the last two axes, the one that is not `axis`. */
static inline int other_matrix_axis(int rank, int axis) {
    return axis == rank - 1 ? rank - 2 : rank - 1;
}

/* The panels that the shape fills. Any others are only there for an instruction to reach into. */
static inline int tile_filled_panels(const Tile *tile) {
    return (int)(tile->shape.extents[tile->inner_axis] * tile->map.element_bytes / tile->swizzle_bytes);
}

enum {
    TILE_MAX_RANK = 3,
    TILE_ALIGNMENT = 1024,
    WORD_BYTES = 4,
    MBARRIER_BYTES = 8,
    CHUNK_BYTES = 16,
    MAX_SWIZZLE_BYTES = 128,
    SWIZZLE_ROWS = 8
};

/* `reach` is the shape, enlarged by whatever padding readers will touch. No panel is wider than
 * `widest_bytes`. */
const Tile *tile_get(Ir *ir, const Shape *shape, const Shape *reach, int element_bytes, int inner_axis,
                     int widest_bytes);
/* The tile with another swizzle, which no matrix instruction takes: the chunks' permutation repeats only
 * after `rows` rows, so that 8 rows that are 1, 2, 4, 8 or 16 apart share no bank. */
const Tile *tile_mixed(Ir *ir, const Tile *tile, int rows);
/* The tile in which the nearest rows move a chunk the furthest, for lanes that read 32 bytes from each of
 * four rows. No instruction that takes a whole tile knows that order. */
const Tile *tile_reversed(Ir *ir, const Tile *tile);
/* The same memory, with the last two axes swapped. */
const Tile *tile_transposed(Ir *ir, const Tile *tile);
/* NULL for anything but a tile. */
const Tile *tile_of(const Ir *ir, MlirValue value);
MlirType tile_type(const Tile *tile, MlirType like);

/* How the threads of a layout move their elements to or from shared memory. */
typedef struct SharedAccess {
    Linear group; /* the index bits of the elements that one instruction moves for a thread, in order */
    int matrices; /* 0 for a vector access, or how many 8x8 matrices each instruction moves */
    bool transposed;
    Linear address; /* from a thread's id to the index whose address it gives */
} SharedAccess;

/* Every lane takes part in a matrix instruction, so none may store a copy, nor hold padding unless the memory
 * is `padded` to have room for it. */
bool shared_allows_matrices(const Target *target, const Layout *layout, bool writes, bool padded);
/* `order` lists register bits that had best be moved together, and may be NULL. */
SharedAccess shared_access(const Layout *layout, const SharedMap *map, bool allow_matrices,
                           const Linear *order);
