#include "lowering/layout/access.h"

#include "ir/rewrite.h"
#include "lowering/layout/tile.h"

#include <sys/param.h>

enum { MAX_VISITS = 64 };
/* The second-level cache merges a part of a sector with the rest, which is several times slower. A few such
 * writes do not matter. */
enum { PARTIAL_WRITE_COST = 4, FEW_BYTES = 512 };

bool is_access(MlirOperation op) {
    return ir_has_trait(op, TRAIT_READS | TRAIT_WRITES) && ir_opcode(op) <= OP_TILE_COPY;
}

int access_pointer_index(MlirOperation op) {
    return ir_opcode(op) == OP_TILE_COPY;
}

MlirValue access_pointer(MlirOperation op) {
    return ir_operand(op, access_pointer_index(op));
}

int access_mask_index(MlirOperation op) {
    return ir_opcode(op) == OP_LOAD ? 1 : ir_opcode(op) == OP_ATOMIC_CAS ? 3 : 2;
}

MlirValue access_mask(MlirOperation op) {
    return ir_operand(op, access_mask_index(op));
}

MlirOperation access_near_sum(MlirOperation op) {
    MlirOperation sum = ir_definer(access_pointer(op));
    return ir_opcode(sum) == OP_ADDPTR && ir_int_attr(sum, "near") ? sum : NO_OP;
}

MlirValue access_bound(MlirOperation op, MlirValue offsets) {
    MlirOperation test = access_mask(op).ptr ? ir_definer(access_mask(op)) : NO_OP;
    bool is_bound = ir_opcode(test) == OP_CMPI && ir_int_attr(test, "predicate") == CMP_SLT &&
                    mlirValueEqual(ir_operand(test, 0), offsets) &&
                    ir_definer_opcode(ir_operand(test, 1)) == OP_SPLAT;
    return is_bound ? ir_operand(ir_definer(ir_operand(test, 1)), 0) : NO_VALUE;
}

MlirValue access_buffer_bound(MlirOperation op) {
    MlirOperation sum = access_near_sum(op);
    return sum.ptr ? access_bound(op, ir_operand(sum, 1)) : NO_VALUE;
}

Access access_of(MlirOperation op) {
    return (Access){.first = 1U << ir_int_attr(op, "first_bit"),
                    .run = (int)ir_int_attr(op, "run"),
                    .hoped = (int)ir_int_attr(op, "hoped"),
                    .vector = (int)ir_int_attr(op, "vector"),
                    .mask_run = (int)ir_int_attr(op, "mask_run"),
                    .mask_hoped = ir_int_attr(op, "mask_hoped"),
                    .mask_falls = ir_int_attr(op, "mask_falls"),
                    .same_mask = ir_int_attr(op, "same_mask"),
                    .distinct = ir_int_attr(op, "distinct"),
                    .repeats = ir_int_attr(op, "repeats"),
                    .roots = ir_int_attr(op, "roots")};
}

void access_record(MlirOperation op, const Access *access) {
    ir_set_int_attr(op, "first_bit", bits_position(access->first));
    ir_set_int_attr(op, "run", access->run);
    ir_set_int_attr(op, "hoped", access->hoped);
    ir_set_int_attr(op, "vector", access->vector);
    ir_set_int_attr(op, "mask_run", access->mask_run);
    ir_set_int_attr(op, "mask_hoped", access->mask_hoped);
    ir_set_int_attr(op, "mask_falls", access->mask_falls);
    ir_set_int_attr(op, "same_mask", access->same_mask);
    ir_set_int_attr(op, "distinct", access->distinct);
    ir_set_int_attr(op, "repeats", access->repeats);
    ir_set_int_attr(op, "roots", (int64_t)access->roots);
}

/* Each thread holds the vectors of a few neighbouring rows, which it can then write as vectors of a column.
 * Lanes fill a cache line before they go on to further rows. */
static const Layout *patch_layout(Ir *ir, const Shape *shape, ThreadBits threads, Bits vector, int bytes) {
    Bits first = bits_lowest(vector), spare = index_all_bits(shape) & ~vector;
    Bits along = index_axis_bits(shape, index_axis_of(shape, first));
    Bits across =
        (index_axis_bits(shape, shape->rank - 1) | index_axis_bits(shape, shape->rank - 2)) & ~along;
    int count = thread_bit_count(threads);
    for (int held = bytes; held < CHUNK_BYTES && bits_count(spare) > count; held *= 2)
        spare ^= bits_lowest(spare & across);
    Bits line = along & first * (LINE_BYTES / bytes - 1);
    Linear map = {0};
    while (map.count < count) {
        Bits bit = bits_lowest(spare & line ? spare & line : spare & across ? spare & across : spare);
        linear_push(&map, bit);
        spare ^= bit;
    }
    return layout_get(ir, shape, &map, threads.lanes);
}

const Layout *access_best_layout(Ir *ir, MlirOperation op, ThreadBits threads) {
    Access access = access_of(op);
    Shape shape = ir_shape(access_pointer(op));
    int share = 1 << MAX(0, index_bit_count(&shape) - thread_bit_count(threads));
    /* A copy of less than a word cannot be asynchronous, which is worth leaving some threads idle for. */
    if (ir_opcode(op) == OP_TILE_COPY)
        share = MAX(share, 4 / ir_pointee_bytes(access_pointer(op)));
    int vector = MIN(access.hoped, share);
    if (vector > 1 && ir_int_attr(op, "patches"))
        return patch_layout(ir, &shape, threads, access.first * (vector - 1),
                            ir_pointee_bytes(access_pointer(op)));
    return layout_blocked(ir, &shape, threads, access.first, vector);
}

int access_width(const Ir *ir, MlirOperation op, const Layout *layout) {
    Access access = access_of(op);
    bool keeps_width = (ir_opcode(op) == OP_LOAD || ir_opcode(op) == OP_STORE) &&
                       (!access_near_sum(op).ptr || access_buffer_bound(op).ptr);
    int width = layout_run(layout, access.first, keeps_width ? access.vector : access.mask_run);
    if (ir_opcode(op) != OP_TILE_COPY)
        return width;
    Linear in_tile = shared_access(layout, &tile_of(ir, ir_operand(op, 0))->map, false, NULL).group;
    return in_tile.images[0] == access.first ? MIN(width, 1 << in_tile.count) : 1;
}

static bool splits_sectors(MlirOperation op, const Layout *layout, int width) {
    Access access = access_of(op);
    int bytes = ir_pointee_bytes(access_pointer(op));
    Bits together = layout_lane_reach(layout) | access.first * (width - 1);
    return ir_opcode(op) == OP_STORE && access.run * bytes >= SECTOR_BYTES &&
           shape_elements(&layout->shape) * bytes > FEW_BYTES &&
           (access.first * (SECTOR_BYTES / bytes - 1) & ~together);
}

int64_t access_cost(MlirOperation op, const Layout *layout) {
    Access access = access_of(op);
    /* A run that is known to be short, as in `i % n`, mostly goes on along its axis. */
    Bits along =
        access.run > 1 ? index_axis_bits(&layout->shape, index_axis_of(&layout->shape, access.first)) : 0;
    Bits line = access.first * (LINE_BYTES / ir_pointee_bytes(access_pointer(op)) - 1);
    int lines =
        1 << bits_count(layout_lane_reach(layout) & ~(line & (along | access.first * (access.run - 1))));
    int width = layout_run(layout, access.first, access.hoped);
    return (int64_t)lines * layout->count / width *
           (splits_sectors(op, layout, width) ? PARTIAL_WRITE_COST : 1);
}

static int source_axis(MlirValue value, int *visits) {
    Shape shape = ir_shape(value);
    MlirOperation op = ir_definer(value);
    if (!shape.rank || ++*visits > MAX_VISITS)
        return NO_AXIS;
    if (ir_opcode(op) == OP_LOAD)
        return index_axis_of(&shape, access_of(op).first);
    int axis = NO_AXIS;
    bool transposes = ir_opcode(op) == OP_TRANS,
         passes_on = transposes || ir_has_trait(op, TRAIT_ELEMENTWISE);
    for (int i = 0; passes_on && axis == NO_AXIS && i < ir_operand_count(op); i++)
        axis = source_axis(ir_operand(op, i), visits);
    for (int i = 0; transposes && axis != NO_AXIS && i < shape.rank; i++)
        if (view_source_axis(op, i) == axis)
            return i;
    return transposes ? NO_AXIS : axis;
}

int access_source_axis(MlirValue value) {
    return source_axis(value, &(int){0});
}

bool access_shares_result(const Ir *ir, MlirOperation op) {
    if (!ir_result_count(op) || ir_is_unused(ir_result(op, 0)) ||
        !ir_has_trait(op, TRAIT_WRITES | TRAIT_ACTS))
        return false;
    const Layout *layout = layout_of(ir, ir_result(op, 0));
    return !layout || layout_copy_bits(layout);
}

bool access_releases(MlirOperation op) {
    return ir_string_attr_is(op, "sem", "release") || ir_string_attr_is(op, "sem", "acq_rel");
}

bool access_acquires(MlirOperation op) {
    bool asked = ir_string_attr_is(op, "sem", "acquire") || ir_string_attr_is(op, "sem", "acq_rel");
    /* A program that ignores what it read has learnt nothing that could order its later accesses. */
    return asked && !ir_is_unused(ir_result(op, 0));
}
