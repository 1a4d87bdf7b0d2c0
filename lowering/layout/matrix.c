#include "lowering/layout/matrix.h"

/* Without a matrix instruction, a thread computes patches of this many rows and columns. */
enum { PATCH = 4 };

const MatrixInstruction *matrix_instruction_of(const Target *target, MlirOperation mma) {
    const MatrixInstruction *const *row = target->matrix_instructions;
    while (*row && !ir_string_attr_is(mma, "instruction", (*row)->name))
        row++;
    return *row;
}

bool matrix_is_async(const Target *target, MlirOperation op) {
    const MatrixInstruction *instruction = ir_opcode(op) == OP_MMA ? matrix_instruction_of(target, op) : NULL;
    return instruction && instruction->widest_n;
}

bool matrix_is_filled(const MatrixInstruction *instruction, MlirOperation dot, ThreadBits threads) {
    Shape a = ir_shape(ir_operand(dot, MATRIX_A)), sum = ir_shape(ir_result(dot, 0));
    int last = sum.rank - 1;
    int per_piece = instruction->m * (ir_int_attr(dot, "whole_rows") ? sum.extents[last] : instruction->n);
    return sum.extents[last - 1] % instruction->m == 0 && sum.extents[last] % instruction->n == 0 &&
           a.extents[last] % instruction->k == 0 && shape_elements(&sum) / per_piece >> threads.warps;
}

/* Places beyond a small block wrap round, so the spare lanes and registers compute copies. */
static Bits place_index(const Shape *shape, Place place) {
    return index_place(shape, shape->rank - 2, place.row) | index_place(shape, shape->rank - 1, place.column);
}

static Linear place_all(const Shape *shape, const Place *places, int count) {
    Linear map = {0};
    for (int i = 0; i < count; i++)
        linear_push(&map, place_index(shape, places[i]));
    return map;
}

Linear matrix_fragment_elements(const Fragment *fragment, const Shape *shape) {
    return place_all(shape, fragment->elements, fragment->element_bits);
}

Bits matrix_fragment_rows(const MatrixInstruction *instruction, const Shape *shape) {
    Linear lanes = place_all(shape, instruction->c_fragment->lanes, MAX_FRAGMENT_BITS),
           elements = matrix_fragment_elements(instruction->c_fragment, shape);
    return (linear_reach(&lanes) | linear_reach(&elements)) & index_axis_bits(shape, shape->rank - 2);
}

/* The bits of an axis from the coordinate `from` up. */
static Bits bits_from(const Shape *shape, int axis, int from) {
    return index_place(shape, axis, -from);
}

/* Hands out the remaining bits so that what each warp or thread is left with is as near square as can be. */
static void spread(Linear *map, int count, const Shape *shape, int row_step, int column_step,
                   bool whole_rows) {
    Bits batches = shape->rank > 2 ? index_axis_bits(shape, 0) : 0;
    Bits rows = bits_from(shape, shape->rank - 2, row_step),
         columns = bits_from(shape, shape->rank - 1, column_step);
    while (map->count < count) {
        bool taller = row_step << bits_count(rows) > column_step << bits_count(columns);
        Bits *source = batches ? &batches : rows && (whole_rows || taller || !columns) ? &rows : &columns;
        linear_push(map, bits_lowest(*source));
        *source &= *source - 1;
    }
}

/* Groups go down the rows first, and then take halves of the columns, so that each has one wide instruction.
 */
static void spread_groups(Linear *map, int count, const Shape *shape, const MatrixInstruction *instruction) {
    Bits rows = index_axis_bits(shape, 0) & ~matrix_fragment_rows(instruction, shape);
    int columns = shape->extents[1];
    while (map->count < count) {
        bool can_halve = bits_count(columns) == 1 && columns / 2 >= 2 * instruction->n;
        linear_push(map, rows ? bits_lowest(rows) : can_halve ? index_place(shape, 1, columns /= 2) : 0);
        rows &= rows - 1;
    }
}

const Layout *matrix_accumulator_layout(Ir *ir, const MatrixInstruction *instruction, const Shape *shape,
                                        ThreadBits threads, bool whole_rows) {
    int count = thread_bit_count(threads);
    Linear map = {0};
    if (!instruction) {
        int patch = PATCH;
        while (patch > 1 && (int64_t)patch * patch << count > shape_elements(shape))
            patch /= 2;
        spread(&map, count, shape, patch, patch, false);
    } else {
        map = place_all(shape, instruction->c_fragment->lanes, threads.lanes);
        if (instruction->widest_n)
            spread_groups(&map, count, shape, instruction);
        else
            spread(&map, count, shape, instruction->m, instruction->n, whole_rows);
    }
    return layout_get(ir, shape, &map, threads.lanes);
}

const Layout *matrix_operand_layout(Ir *ir, const MatrixInstruction *instruction, const Layout *accumulator,
                                    MatrixOperand operand, const Shape *shape) {
    const Shape *result = &accumulator->shape;
    int absent = result->rank - (operand == MATRIX_A ? 1 : 2);
    Linear map = {0};
    if (instruction)
        map =
            place_all(shape, (operand == MATRIX_A ? instruction->a_fragment : instruction->b_fragment)->lanes,
                      accumulator->lane_bits);
    while (map.count < accumulator->threads.count) {
        Bits bit = accumulator->threads.images[map.count];
        int axis = index_axis_of(result, bit);
        linear_push(&map, axis == absent ? 0 : index_place(shape, axis, index_coordinate(result, bit, axis)));
    }
    return layout_get(ir, shape, &map, accumulator->lane_bits);
}

int matrix_warp_columns(const Layout *accumulator) {
    int last = accumulator->shape.rank - 1;
    Bits split = bits_lowest(layout_warp_reach(accumulator) & index_axis_bits(&accumulator->shape, last));
    return split ? (int)split : accumulator->shape.extents[last];
}
