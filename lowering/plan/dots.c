/* Turns each tt.dot into a tt.mma: picks its instruction, and puts its operands in shared memory. */
#include "lowering/layout/access.h"
#include "lowering/layout/matrix.h"
#include "lowering/plan/passes.h"
#include "lowering/plan/vector_reads.h"

#include <sys/param.h>

/* What a thread needs beside one instruction's accumulators, and what all the threads of a program share. */
enum { SPARE_REGISTERS = 40, REGISTER_FILE = 65536 };

typedef struct DotPlanner {
    Planner *planner;
    Table tiles;     /* (value, tile) -> the tile that holds the value */
    Table from_dots; /* values computed elementwise from a dot's result -> that dot */
} DotPlanner;

/* `sum += tl.dot(a, b)` accumulates in place. With fp8, the separate addition is there to keep precision. */
static void absorb_addition(Ir *ir, MlirOperation dot) {
    MlirOperation add = ir_only_user(ir_result(dot, 0));
    if ((ir_opcode(add) != OP_ADDF && ir_opcode(add) != OP_ADDI) || !ir_is_zero(ir_operand(dot, 2)) ||
        scalar_is_fp8(ir_scalar(ir_operand(dot, 0))) ||
        mlirOperationGetBlock(add).ptr != mlirOperationGetBlock(dot).ptr)
        return;
    mlirOperationSetOperand(dot, 2, ir_operand(add, ir_same(ir_operand(add, 0), ir_result(dot, 0))));
    IrBuilder b = ir_before(ir, add);
    ir_move(dot, &b);
    ir_replace(add, ir_result(dot, 0));
}

/* Marks the dots whose result is another's left operand, and that other. */
static void mark_chains(DotPlanner *d) {
    Ir *ir = d->planner->ir;
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        const void *source = NULL;
        for (int i = 0; !source && i < ir_operand_count(*op) && ir_has_trait(*op, TRAIT_ELEMENTWISE); i++)
            source = table_get(&d->from_dots, ir_operand(*op, i).ptr);
        if (ir_opcode(*op) == OP_DOT) {
            MlirOperation first = {table_get(&d->from_dots, ir_operand(*op, 0).ptr)};
            if (first.ptr) {
                ir_set_int_attr(first, "whole_rows", true);
                ir_set_int_attr(*op, "whole_rows", true);
            }
            source = op->ptr;
        }
        if (source)
            table_set(&d->from_dots, ir_result(*op, 0).ptr, source);
    }
}

static bool swaps_last_axes(MlirOperation op) {
    int order[IR_MAX_RANK],
        rank = ir_opcode(op) == OP_TRANS ? ir_array_attr(op, "order", order, IR_MAX_RANK) : 0;
    return rank >= 2 && order[rank - 1] == rank - 2 && order[rank - 2] == rank - 1;
}

/* The axis along which the value arrives from memory, or else the last before any transposition. */
static int arriving_axis(MlirValue value) {
    int rank = ir_shape(value).rank;
    MlirOperation op = ir_definer(value);
    if (swaps_last_axes(op))
        return other_matrix_axis(rank, arriving_axis(ir_operand(op, 0)));
    int axis = access_source_axis(value);
    return axis == NO_AXIS ? rank - 1 : MAX(rank - 2, axis);
}

static bool is_loaded(MlirValue value) {
    MlirOperation op = ir_definer(value);
    return swaps_last_axes(op) ? is_loaded(ir_operand(op, 0)) : ir_opcode(op) == OP_LOAD;
}

static bool suits(const Planner *p, const MatrixInstruction *instruction, MlirOperation dot, Scalar a,
                  Scalar b) {
    Shape shape = ir_shape(ir_result(dot, 0));
    if (instruction->a != a || instruction->b != b ||
        instruction->accumulator != ir_scalar(ir_result(dot, 0)))
        return false;
    if (a == SCALAR_F32 && !ir_string_attr_is(dot, "input_precision", "tf32") &&
        !(instruction->traits & MATRIX_WHOLE_F32))
        return false;
    MlirValue left = ir_operand(dot, MATRIX_A);
    if ((instruction->traits & MATRIX_ALONG_M) &&
        (!is_loaded(left) || arriving_axis(left) || ir_int_attr(dot, "whole_rows")))
        return false;
    if (instruction->traits & MATRIX_LARGE)
        return matrix_is_filled(instruction, dot, p->threads) &&
               (!p->options->matrix_rows || p->options->matrix_rows >= instruction->m);
    return !instruction->widest_n || (shape.rank == 2 && p->threads.warps >= GROUP_WARP_BITS &&
                                      shape.extents[0] % (instruction->m << GROUP_WARP_BITS) == 0 &&
                                      shape.extents[1] % instruction->n == 0);
}

static const MatrixInstruction *find_instruction(const Planner *p, MlirOperation dot, Scalar a, Scalar b) {
    const MatrixInstruction *const *row = p->target->matrix_instructions;
    while (*row && !suits(p, *row, dot, a, b))
        row++;
    return *row;
}

/* The operands are widened, exactly, to what the instruction takes; with none, to the accumulator's type. */
static const MatrixInstruction *choose_instruction(const Planner *p, MlirOperation dot) {
    Scalar a = ir_scalar(ir_operand(dot, 0)), b = ir_scalar(ir_operand(dot, 1));
    const MatrixInstruction *instruction = find_instruction(p, dot, a, b);
    if (!instruction && scalar_is_fp8(a))
        instruction = find_instruction(p, dot, SCALAR_F16, SCALAR_F16);
    return instruction;
}

/* A target with no instruction for fp16 sums keeps them in fp32, and rounds once. */
static void widen_sum(const Planner *p, MlirOperation dot) {
    MlirValue sum = ir_result(dot, 0);
    if (ir_scalar(sum) != SCALAR_F16 || choose_instruction(p, dot))
        return;
    IrBuilder b = ir_before(p->ir, dot);
    MlirValue operands[] = {ir_operand(dot, MATRIX_A), ir_operand(dot, MATRIX_B),
                            ir_convert_float(&b, ir_operand(dot, MATRIX_C), SCALAR_F32)};
    MlirOperation wide = ir_emit_op(&b, OP_DOT, ir_type(operands[MATRIX_C]), COUNT_OF(operands), operands);
    ir_copy_attrs(wide, dot);
    ir_replace(dot, ir_convert_float(&b, ir_result(wide, 0), SCALAR_F16));
}

static MlirValue pad_with_zeros(IrBuilder *b, MlirValue x, int axis, int multiple) {
    Shape shape = ir_shape(x);
    int extent = shape.extents[axis];
    if (extent % multiple == 0)
        return x;
    shape.extents[axis] = round_up(extent, multiple);
    MlirValue index = ir_axis_index(b, &shape, axis), last = ir_int(b, ir_type(index), extent - 1);
    MlirType type = ir_block_type(ir_element_type(ir_type(x)), &shape);
    MlirOperation gather =
        ir_emit_op(b, OP_GATHER, type, 2, (MlirValue[]){x, ir_binary(b, OP_MINSI, index, last)});
    ir_set_int_attr(gather, "axis", axis);
    return ir_select(b, ir_cmpi(b, CMP_SLE, index, last), ir_result(gather, 0), ir_zero(b, type));
}

/* The tile is filled where the value is made, which may be outside the loop that multiplies it. */
static MlirValue put_in_tile(DotPlanner *d, MlirValue value, const Tile *tile, bool fence) {
    Ir *ir = d->planner->ir;
    IrBuilder b = ir_after_value(ir, value);
    MlirOperation source = ir_definer(value);
    if (swaps_last_axes(source)) {
        MlirValue inner = put_in_tile(d, ir_operand(source, 0), tile_transposed(ir, tile), fence);
        MlirOperation view = ir_emit_op(&b, OP_TRANS, tile_type(tile, ir_type(value)), 1, &inner);
        ir_copy_attrs(view, source);
        return ir_result(view, 0);
    }
    const void *key[] = {value.ptr, tile};
    MlirOperation store = {table_find(&d->tiles, (const void *)key, sizeof key)};
    if (!store.ptr) {
        MlirValue memory = ir_emit(&b, OP_TILE_ALLOC, tile_type(tile, ir_type(value)), 0, NULL);
        store = ir_emit_effect(&b, OP_TILE_STORE, 2, (MlirValue[]){memory, value});
        table_insert(&d->tiles, (const void *)key, sizeof key, store.ptr);
    }
    if (fence)
        ir_set_int_attr(store, "fence", true);
    if (fence && arriving_axis(value) != tile->inner_axis)
        ir_set_int_attr(store, "across", true);
    return ir_operand(store, 0);
}

typedef struct Product {
    const MatrixInstruction *instruction;
    const Layout *accumulator;
    bool async;
    int columns; /* of one asynchronous instruction */
} Product;

static int instruction_columns(const Planner *p, const Product *product) {
    int budget = REGISTER_FILE >> thread_bit_count(p->threads), widest = product->instruction->widest_n;
    if (p->options->max_registers)
        budget = MIN(budget, p->options->max_registers);
    while (widest > 2 * product->instruction->n && widest / 2 + SPARE_REGISTERS > budget)
        widest /= 2;
    return MIN(widest, matrix_warp_columns(product->accumulator));
}

static MlirValue place_operand(DotPlanner *d, IrBuilder *b, const Product *product, MatrixOperand operand,
                               MlirValue value) {
    Shape shape = ir_shape(value), reach = shape;
    int bytes = scalar_bytes(ir_scalar(value)), k_axis = shape.rank - (operand == MATRIX_A ? 1 : 2);
    int inner_axis = arriving_axis(value), widest_bytes = MAX_SWIZZLE_BYTES;
    /* Only 16-bit operands can be transposed by the instruction. */
    bool readable = !product->async || bytes == 2 || inner_axis == k_axis;
    if (operand == MATRIX_A && !is_loaded(value) && product->instruction)
        return value;
    if (product->async && operand == MATRIX_A) {
        Bits group_rows =
            layout_warp_reach(product->accumulator) & index_axis_bits(&product->accumulator->shape, 0);
        reach.extents[0] = round_up(shape.extents[0], product->instruction->m << bits_count(group_rows));
    }
    if (product->instruction && !(d->planner->target->features & FEATURE_LOAD_MATRIX))
        return operand == MATRIX_A && stays_in_registers(b->before, value)
                   ? value
                   : put_in_tile(d, value, tile_for_vector_reads(b->ir, value, k_axis, inner_axis != k_axis),
                                 false);
    /* ldmatrix gains little on whole words, so a computed operand is spared its trip through a tile. */
    if (product->instruction && !product->async && bytes >= 4 && !is_loaded(value))
        return value;
    if (!readable && operand == MATRIX_B)
        inner_axis = k_axis;
    if (product->async && operand == MATRIX_B && inner_axis != k_axis)
        widest_bytes = MIN(widest_bytes, (int)bits_lowest(product->columns) * bytes);
    const Tile *form = tile_get(b->ir, &shape, &reach, bytes, inner_axis, widest_bytes);
    if (product->instruction && !product->async && bytes == 4 && inner_axis != k_axis)
        form = tile_reversed(b->ir, form);
    MlirValue tile = put_in_tile(d, value, form, product->async);
    return !readable && operand == MATRIX_A ? ir_emit(b, OP_TILE_LOAD, ir_type(value), 1, &tile) : tile;
}

static MlirValue prepare_operand(IrBuilder *b, MlirOperation dot, const MatrixInstruction *instruction,
                                 MatrixOperand operand) {
    MlirValue value = ir_operand(dot, operand);
    Scalar scalar = !instruction          ? ir_scalar(ir_result(dot, 0))
                    : operand == MATRIX_A ? instruction->a
                                          : instruction->b;
    value = scalar_is_float(scalar) ? ir_convert_float(b, value, scalar) : ir_resize_int(b, value, scalar);
    return pad_with_zeros(b, value, ir_shape(value).rank - (operand == MATRIX_A ? 1 : 2),
                          instruction ? instruction->k : 1);
}

static MlirValue plan_dot(DotPlanner *d, MlirOperation dot) {
    Planner *p = d->planner;
    IrBuilder b = ir_before(p->ir, dot);
    MlirType type = ir_type(ir_result(dot, 0));
    Shape shape = ir_type_shape(type);
    Product product = {.instruction = choose_instruction(p, dot)};
    product.accumulator = matrix_accumulator_layout(p->ir, product.instruction, &shape, p->threads,
                                                    ir_int_attr(dot, "whole_rows"));
    product.async = product.instruction && product.instruction->widest_n;
    product.columns = product.async ? instruction_columns(p, &product) : 0;

    MlirValue operands[] = {NO_VALUE, NO_VALUE, ir_operand(dot, MATRIX_C)};
    for (MatrixOperand operand = MATRIX_A; operand <= MATRIX_B; operand++)
        operands[operand] =
            place_operand(d, &b, &product, operand, prepare_operand(&b, dot, product.instruction, operand));
    MlirOperation mma = ir_emit_op(&b, OP_MMA, type, COUNT_OF(operands), operands);
    ir_set_string_attr(mma, "instruction", product.instruction ? product.instruction->name : "fma");
    ir_set_int_attr(mma, "whole_rows", ir_int_attr(dot, "whole_rows"));
    if (!product.async)
        return ir_result(mma, 0);
    ir_set_int_attr(mma, "columns", product.columns);
    MlirValue waited[] = {ir_result(mma, 0), operands[MATRIX_B], operands[MATRIX_A]};
    MlirOperation wait =
        ir_emit_op(&b, OP_MMA_WAIT, type, tile_of(p->ir, operands[MATRIX_A]) ? 3 : 2, waited);
    ir_set_int_attr(wait, "pending", 0);
    return ir_result(wait, 0);
}

/* An asynchronous instruction reads an 8- or 32-bit right operand only along k, but takes its left one from
 * registers, where any order can be loaded. So a right operand that arrives the other way swaps sides. */
static void swap_sides(const Planner *p, MlirOperation dot) {
    const MatrixInstruction *instruction = choose_instruction(p, dot);
    MlirValue left = ir_operand(dot, MATRIX_A), right = ir_operand(dot, MATRIX_B);
    if (!instruction || !instruction->widest_n || scalar_bytes(ir_scalar(right)) == 2 || !is_loaded(left) ||
        !is_loaded(right) || arriving_axis(left) != 1 || arriving_axis(right) != 1 ||
        ir_shape(right).extents[1] % (instruction->m << GROUP_WARP_BITS))
        return;
    static const int order[] = {1, 0};
    IrBuilder b = ir_before(p->ir, dot);
    MlirValue operands[] = {right, left, ir_operand(dot, MATRIX_C)};
    for (int i = 0; i < COUNT_OF(operands); i++)
        operands[i] = ir_trans(&b, operands[i], order);
    MlirOperation swapped = ir_emit_op(&b, OP_DOT, ir_type(operands[MATRIX_C]), COUNT_OF(operands), operands);
    ir_copy_attrs(swapped, dot);
    ir_replace(dot, ir_trans(&b, ir_result(swapped, 0), order));
}

void plan_dots(Planner *p) {
    DotPlanner d = {p, {.arena = p->ir->arena}, {.arena = p->ir->arena}};
    OpList dots = ir_collect(p->ir, p->ir->kernel, OP_DOT);
    if (!dots.count)
        return;
    VEC_EACH(dot, &dots) {
        absorb_addition(p->ir, *dot);
        widen_sum(p, *dot);
    }
    dots = ir_collect(p->ir, p->ir->kernel, OP_DOT);
    VEC_EACH(dot, &dots)
        swap_sides(p, *dot);
    mark_chains(&d);
    dots = ir_collect(p->ir, p->ir->kernel, OP_DOT);
    VEC_EACH(dot, &dots)
        ir_replace(*dot, plan_dot(&d, *dot));
}
