#include "lowering/plan/vector_reads.h"

#include "ir/rewrite.h"

#include <sys/param.h>

/* Readers take 8 of the first 16 rows at once. Writers that transpose take 8 rows that are a vector apart. */
enum { READERS_ROWS = 16, WRITERS = 8, SEARCH_DEPTH = 8 };

static void ask_for_patches(MlirValue value, int depth) {
    MlirOperation op = ir_definer(value);
    if (ir_opcode(op) == OP_LOAD)
        ir_set_int_attr(op, "patches", true);
    else if (depth < SEARCH_DEPTH && (ir_opcode(op) == OP_TRANS || ir_has_trait(op, TRAIT_ELEMENTWISE)))
        for (int i = 0; i < ir_operand_count(op); i++)
            ask_for_patches(ir_operand(op, i), depth + 1);
}

const Tile *tile_for_vector_reads(Ir *ir, MlirValue value, int k_axis, bool arrives_across) {
    Shape shape = ir_shape(value);
    int bytes = scalar_bytes(ir_scalar(value)), rows = READERS_ROWS;
    if (arrives_across) {
        ask_for_patches(value, 0);
        rows = MAX(rows, WRITERS * CHUNK_BYTES / bytes);
    }
    return tile_mixed(ir, tile_get(ir, &shape, &shape, bytes, k_axis, MAX_SWIZZLE_BYTES), rows);
}

/* With whole rows in each warp, no two warps hold the same elements. */
bool stays_in_registers(MlirOperation dot, MlirValue value) {
    MlirOperation loop = ir_enclosing_loop(dot);
    return loop.ptr && ir_int_attr(dot, "whole_rows") && !ir_defined_inside(value, loop);
}
