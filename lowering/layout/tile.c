#include "lowering/layout/tile.h"

#include <sys/param.h>

enum { MIN_SWIZZLE_BYTES = 32, MATRIX_LANE_BITS = 5 };

uint32_t shared_offset(const SharedMap *map, Bits index) {
    uint32_t offset = linear_apply(&map->swizzled, index);
    EACH_BIT(bit, index)
        offset += map->added.images[bits_position(bit)];
    return offset;
}

SharedMap shared_row_major(const Shape *shape, int element_bytes) {
    SharedMap map = {.swizzled.count = index_bit_count(shape), .element_bytes = element_bytes};
    EACH_BIT(bit, index_all_bits(shape))
        linear_push(&map.added, index_weight(shape, bit) * element_bytes);
    return map;
}

static int row_axis(const Shape *shape, int inner_axis) {
    return shape->rank < 2 ? NO_AXIS : other_matrix_axis(shape->rank, inner_axis);
}

/* Each further bit of the row moves a chunk among the banks as some of the first three do. Any three
 * neighbouring bits are independent, and so are the bits 0, 1 and 3. */
static void mix_rows(Tile *tile) {
    static const Bits like[] = {1, 2, 4, 5, 2, 1, 4};
    Bits rows = index_axis_bits(&tile->shape, row_axis(&tile->shape, tile->inner_axis));
    int first = bits_position(rows);
    Bits *swizzled = tile->map.swizzled.images + first, *added = tile->map.added.images + first;
    for (int i = 0; i < MIN(COUNT_OF(like), MIN(bits_count(rows), log2_ceil(tile->mixed_rows))); i++) {
        swizzled[i] = shared_offset(&tile->map, like[i] << first) % MAX_SWIZZLE_BYTES;
        added[i] -= added[i] % MAX_SWIZZLE_BYTES;
    }
}

/* PTX 9.7.15.5.1.2: address bits 4 and up are XORed with bits 7 and up. */
static void fill_map(Tile *tile) {
    const Shape *shape = &tile->shape;
    uint32_t width = tile->swizzle_bytes, panel_bytes = tile->rows * width;
    EACH_BIT(bit, index_all_bits(shape)) {
        int axis = index_axis_of(shape, bit);
        uint32_t step = index_coordinate(shape, bit, axis), bytes = step * tile->map.element_bytes;
        uint32_t swizzled = 0, added = step * tile->panels * panel_bytes;
        if (axis == tile->inner_axis) {
            swizzled = bytes % width;
            added = bytes / width * panel_bytes;
        } else if (axis == row_axis(shape, tile->inner_axis)) {
            added = step * width;
            swizzled = added / MAX_SWIZZLE_BYTES * CHUNK_BYTES % width;
            if (swizzled && tile->reversed)
                swizzled = width / 2 * CHUNK_BYTES / swizzled;
        }
        linear_push(&tile->map.swizzled, swizzled);
        linear_push(&tile->map.added, added);
    }
}

static const Tile *intern(Ir *ir, Tile tile) {
    struct {
        Shape shape;
        int numbers[8];
    } key = {tile.shape,
             {tile.inner_axis, tile.swizzle_bytes, tile.rows, tile.panels, tile.bytes, tile.map.element_bytes,
              tile.mixed_rows, tile.reversed}};
    Tile *known = table_find(&ir->encodings, &key, sizeof key);
    if (known)
        return known;
    tile.encoding.kind = ENCODING_TILE;
    tile.map = (SharedMap){.element_bytes = tile.map.element_bytes};
    fill_map(&tile);
    if (tile.mixed_rows)
        mix_rows(&tile);
    known = arena_copy(ir->arena, &tile, sizeof tile);
    table_insert(&ir->encodings, &key, sizeof key, known);
    encoding_register(ir, &known->encoding,
                      arena_printf(ir->arena, "shared memory, axis %d contiguous, %d-byte swizzle, %d bytes",
                                   tile.inner_axis, tile.swizzle_bytes, tile.bytes));
    return known;
}

const Tile *tile_get(Ir *ir, const Shape *shape, const Shape *reach, int element_bytes, int inner_axis,
                     int widest_bytes) {
    Tile tile = {.shape = *shape,
                 .inner_axis = inner_axis,
                 .reversed = element_bytes == 8,
                 .map.element_bytes = element_bytes};
    int row_bytes = round_up(reach->extents[inner_axis] * element_bytes, MIN_SWIZZLE_BYTES);
    tile.swizzle_bytes = MAX(MIN_SWIZZLE_BYTES, MIN((int)bits_lowest(row_bytes), widest_bytes));
    tile.panels = row_bytes / tile.swizzle_bytes;
    tile.rows = shape->rank < 2 ? 1 : round_up(reach->extents[row_axis(shape, inner_axis)], SWIZZLE_ROWS);
    tile.bytes = (shape->rank == TILE_MAX_RANK ? reach->extents[0] : 1) * tile.rows * row_bytes;
    return intern(ir, tile);
}

const Tile *tile_mixed(Ir *ir, const Tile *tile, int rows) {
    Tile mixed = *tile;
    mixed.mixed_rows = tile->rows > SWIZZLE_ROWS ? rows : 0;
    return intern(ir, mixed);
}

const Tile *tile_reversed(Ir *ir, const Tile *tile) {
    Tile reversed = *tile;
    reversed.reversed = true;
    return intern(ir, reversed);
}

const Tile *tile_transposed(Ir *ir, const Tile *tile) {
    Tile swapped = *tile;
    swapped.inner_axis = row_axis(&tile->shape, tile->inner_axis);
    swapped.shape.extents[swapped.inner_axis] = tile->shape.extents[tile->inner_axis];
    swapped.shape.extents[tile->inner_axis] = tile->shape.extents[swapped.inner_axis];
    return intern(ir, swapped);
}

const Tile *tile_of(const Ir *ir, MlirValue value) {
    return encoding_of(ir, value, ENCODING_TILE);
}

MlirType tile_type(const Tile *tile, MlirType like) {
    return ir_encoded_type(ir_element_type(like), &tile->shape, tile->encoding.attribute);
}

/* The bit among `set` that moves an element by exactly `bytes`, while no other bit moves one by an odd
 * multiple. */
static Bits bit_moving(const SharedMap *map, Bits set, uint32_t bytes) {
    Bits found = 0;
    for (int i = 0; i < map->swizzled.count; i++)
        found |= (map->swizzled.images[i] | map->added.images[i]) & bytes ? 1U << i : 0;
    return bits_count(found) == 1 && (found & set) && shared_offset(map, found) == bytes ? found : 0;
}

static Linear vector_bits(const Layout *layout, const SharedMap *map, uint32_t most_bytes) {
    Linear group = {0};
    Bits bit;
    for (uint32_t bytes = map->element_bytes;
         bytes < most_bytes && (bit = bit_moving(map, layout->registers, bytes)); bytes *= 2)
        linear_push(&group, bit);
    return group;
}

/* A matrix is 8 rows of 16 bytes. Plainly, a lane holds a word of the row that its top three bits name.
 * Transposed, it holds a half from each of two rows, and its top three bits name the column. */
static bool match_matrix(const Layout *layout, const SharedMap *map, SharedAccess *access, Linear *rows) {
    const Bits *lanes = layout->threads.images;
    access->group = vector_bits(layout, map, WORD_BYTES);
    if (map->element_bytes << access->group.count == WORD_BYTES && bit_moving(map, lanes[0], 4) &&
        bit_moving(map, lanes[1], 8)) {
        *rows = (Linear){3, {lanes[2], lanes[3], lanes[4]}};
        return true;
    }
    Bits pair = lanes[0] >> 1 & layout->registers;
    access->group = (Linear){1, {pair}};
    access->transposed = true;
    *rows = (Linear){3, {pair, lanes[0], lanes[1]}};
    return map->element_bytes == 2 && shared_offset(map, pair) && bit_moving(map, lanes[2], 2) &&
           bit_moving(map, lanes[3], 4) && bit_moving(map, lanes[4], 8);
}

/* Whether the registers that differ in `bit` hold padding alike, so that one instruction can move both. */
static bool pairs_up(const Layout *layout, Bits bit) {
    int axis = index_axis_of(&layout->shape, bit);
    return layout->shape.extents[axis] % (2 * index_coordinate(&layout->shape, bit, axis)) == 0;
}

bool shared_allows_matrices(const Target *target, const Layout *layout, bool writes, bool padded) {
    bool stores_copies = writes && (layout_copy_bits(layout) & ((1U << layout->lane_bits) - 1));
    return (target->features & (writes ? FEATURE_STORE_MATRIX : FEATURE_LOAD_MATRIX)) && !stores_copies &&
           (padded || index_is_valid(&layout->shape, index_all_bits(&layout->shape)));
}

SharedAccess shared_access(const Layout *layout, const SharedMap *map, bool allow_matrices,
                           const Linear *order) {
    SharedAccess access = {.address = layout->threads};
    Linear rows;
    if (!allow_matrices || layout->lane_bits != MATRIX_LANE_BITS ||
        !match_matrix(layout, map, &access, &rows))
        return (SharedAccess){.group = vector_bits(layout, map, CHUNK_BYTES), .address = layout->threads};
    Linear candidates = order ? *order : (Linear){0};
    EACH_BIT(bit, layout->registers & ~linear_reach(&candidates))
        linear_push(&candidates, bit);
    access.matrices = 1;
    for (int i = 0; i < candidates.count && rows.count < MATRIX_LANE_BITS; i++) {
        Bits bit = candidates.images[i] & layout->registers & ~linear_reach(&access.group);
        /* A bit with no offset tells the rounds of a conversion apart. */
        if (!shared_offset(map, bit) || !pairs_up(layout, bit))
            continue;
        linear_push(&access.group, bit);
        linear_push(&rows, bit);
        access.matrices *= 2;
    }
    for (int lane = 0; lane < MATRIX_LANE_BITS; lane++)
        access.address.images[lane] = rows.images[lane];
    return access;
}
