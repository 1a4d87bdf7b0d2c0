/* Memory runs at full speed only while several megabytes are on their way. A kernel falls short of that if it
 * has few programs, or if its loads are narrow. It then asks the second-level cache for what the loop's next
 * pass will load, or else what a later program will. That is only a hint, so no order needs keeping. */
#include "lowering/analysis/guard.h"
#include "lowering/layout/access.h"
#include "lowering/plan/free_values.h"
#include "lowering/plan/streams.h"

/* With more than ENOUGH_BYTES on their way, the cache drops lines before they are used. */
enum { ENOUGH_BYTES = 8 << 20, NARROW_BYTES = 2, MOST_NARROW_LOADS = 16, MOST_UNROLLED_BYTES = 64 };
enum { FEWEST_LINES = 4, MAX_DEPTH = 96 };

/* Builds a load's addresses as they will be later on. */
typedef struct Foresight {
    IrBuilder *b;
    MlirOperation scope;  /* the loop, or the kernel */
    const Table *changes; /* from what steps on to its later value */
    Table copies;
    Table thinned; /* (block, axis) */
    int spacing;   /* of the elements that start a line */
    bool moves, failed;
} Foresight;

static MlirValue later(Foresight *f, MlirValue value, int depth) {
    if (table_get(f->changes, value.ptr)) {
        f->moves = true;
        ir_map(&f->copies, value, ir_mapped(f->changes, value));
    }
    if (table_get(&f->copies, value.ptr) || !ir_defined_inside(value, f->scope) ||
        ir_param_of(f->b->ir, value))
        return ir_mapped(&f->copies, value);
    MlirOperation op = ir_definer(value);
    f->failed |= !ir_has_trait(op, TRAIT_PURE) || ir_region_count(op) || depth == MAX_DEPTH;
    for (int i = 0; !f->failed && i < ir_operand_count(op); i++)
        later(f, ir_operand(op, i), depth + 1);
    if (!f->failed)
        ir_clone(f->b, op, &f->copies);
    return ir_mapped(&f->copies, value);
}

static MlirValue thin(Foresight *f, MlirValue block, int axis);

static MlirValue thin_afresh(Foresight *f, MlirOperation op, int axis) {
    Shape shape = ir_shape(ir_result(op, 0));
    shape.extents[axis] = (shape.extents[axis] + f->spacing - 1) / f->spacing;
    MlirType type = ir_block_type(ir_element_type(ir_type(ir_result(op, 0))), &shape);
    if (ir_opcode(op) == OP_MAKE_RANGE) {
        MlirValue steps = ir_binary(f->b, OP_MULI, ir_make_range(f->b, 0, shape.extents[0]),
                                    ir_int(f->b, type, f->spacing));
        return ir_binary(f->b, OP_ADDI, steps, ir_int(f->b, type, ir_int_attr(op, "start")));
    }
    /* What the user promised of neighbours is not true of these. */
    if (ir_opcode(op) == OP_HINT)
        return thin(f, ir_operand(op, 0), axis);
    int source = ir_has_trait(op, TRAIT_VIEW) ? view_source_axis(op, axis) : axis;
    f->failed |= source == AXIS_MIXED;
    ValueList operands = ir_operands(f->b->ir, op);
    VEC_EACH(operand, &operands)
        if (ir_is_block(*operand) && source >= 0)
            *operand = thin(f, *operand, source);
    if (f->failed)
        return ir_result(op, 0);
    MlirOperation copy = ir_emit_op(f->b, ir_opcode(op), type, operands.count, operands.items);
    ir_copy_attrs(copy, op);
    mlirOperationRemoveAttributeByName(copy, ir_string_ref("tt.repeats"));
    return ir_result(copy, 0);
}

/* Index arithmetic, with only the elements along `axis` that start a line. */
static MlirValue thin(Foresight *f, MlirValue block, int axis) {
    const char *key = (const char *)block.ptr + axis;
    MlirValue known = {table_get(&f->thinned, key)};
    if (known.ptr || ir_shape(block).extents[axis] == 1)
        return known.ptr ? known : block;
    known = thin_afresh(f, ir_definer(block), axis);
    table_set(&f->thinned, key, known.ptr);
    return known;
}

static int64_t block_bytes(MlirOperation access) {
    Shape shape = ir_shape(access_pointer(access));
    return shape_elements(&shape) * ir_pointee_bytes(access_pointer(access));
}

/* Does nothing if the addresses cannot be foreseen, or stay as they are. */
static void prefetch(IrBuilder *b, MlirOperation scope, const Table *changes, MlirOperation load) {
    MlirValue operands[] = {access_pointer(load), access_mask(load)};
    Foresight f = {b,
                   scope,
                   changes,
                   .copies.arena = b->ir->arena,
                   .thinned.arena = b->ir->arena,
                   .spacing = LINE_BYTES / ir_pointee_bytes(operands[0])};
    Shape shape = ir_shape(operands[0]);
    int count = operands[1].ptr ? 2 : 1;
    b->location = ir_unnamed_location(mlirOperationGetLocation(load));
    for (int i = 0; i < count; i++) {
        operands[i] = later(&f, operands[i], 0);
        f.failed |= !f.moves;
    }
    for (int i = 0; i < count && !f.failed; i++)
        operands[i] = thin(&f, operands[i], index_axis_of(&shape, access_of(load).first));
    if (!f.failed)
        ir_emit_effect(b, OP_PREFETCH, count, operands);
}

/* The loads directly in a block that read whole lines, at addresses that come from scalars. */
typedef struct Reads {
    OpList loads;
    int64_t bytes;
    bool are_narrow;
} Reads;

static bool reads_lines(const FreeValues *free_values, MlirOperation load) {
    MlirValue pointers = access_pointer(load), mask = access_mask(load);
    Access access = access_of(load);
    Shape shape = ir_shape(pointers);
    return !ir_int_attr(load, "volatile") && !access.repeats &&
           block_bytes(load) >= FEWEST_LINES * LINE_BYTES &&
           access.run * ir_pointee_bytes(pointers) >= LINE_BYTES &&
           index_coordinate(&shape, access.first, index_axis_of(&shape, access.first)) == 1 &&
           is_index_arithmetic(free_values, pointers) &&
           (!mask.ptr || is_index_arithmetic(free_values, mask));
}

static Reads find_reads(Planner *p, const FreeValues *free_values, MlirBlock block) {
    Reads reads = {.are_narrow = true};
    IR_EACH_OP(op, block) {
        if (ir_opcode(op) != OP_LOAD || !reads_lines(free_values, op))
            continue;
        VEC_PUSH(p->ir->arena, &reads.loads, op);
        reads.bytes += block_bytes(op);
        reads.are_narrow &= access_of(op).hoped * ir_pointee_bytes(access_pointer(op)) <= NARROW_BYTES;
    }
    reads.are_narrow &= reads.bytes >> thread_bit_count(p->threads) <= MOST_NARROW_LOADS * NARROW_BYTES;
    return reads;
}

static void prefetch_all(IrBuilder *b, MlirValue wanted, MlirOperation scope, const Table *changes,
                         const Reads *reads) {
    IrBuilder hints = ir_in_new_block(b), none = ir_in_new_block(b);
    VEC_EACH(load, &reads->loads)
        prefetch(&hints, scope, changes, *load);
    ir_emit_effect(&hints, OP_YIELD, 0, NULL);
    ir_emit_effect(&none, OP_YIELD, 0, NULL);
    ir_if(b, wanted, hints.block, none.block);
}

static MlirValue has_few_programs(IrBuilder *b, int64_t bytes_each) {
    MlirValue programs = ir_i32(b, 1);
    for (int axis = 0; axis < GRID_AXES; axis++)
        programs = ir_binary(b, OP_MULI, programs, ir_grid_query(b, OP_NUM_PROGRAMS, axis));
    return ir_cmpi(b, CMP_ULE, programs, ir_i32(b, (int32_t)(ENOUGH_BYTES / bytes_each)));
}

/* The assembler overlaps the passes of a short, plain loop by itself, and a hint would get in its way. */
static bool is_unrolled(const Planner *p, MlirOperation loop, const Reads *reads) {
    return !ir_contains(loop, OP_REDUCE) && !ir_contains(loop, OP_SCAN) &&
           reads->bytes >> thread_bit_count(p->threads) <= MOST_UNROLLED_BYTES;
}

static void read_next_pass(Planner *p, const FreeValues *free_values, MlirOperation loop) {
    MlirBlock body = ir_body(loop, 0);
    Reads reads = find_reads(p, free_values, body);
    if (!reads.loads.count || is_unrolled(p, loop, &reads) || ir_contains(loop, OP_MMA) ||
        stream_stages(p, loop) > 1)
        return;
    MlirValue variable = ir_argument(body, 0), step = ir_operand(loop, 2);
    IrBuilder b = ir_after_value(p->ir, variable);
    Table changes = {.arena = p->ir->arena};
    for (int i = 0; i < ir_argument_count(body); i++) {
        MlirValue carried = ir_argument(body, i), gain = i ? induction_step(carried) : step;
        if (gain.ptr)
            ir_map(&changes, carried,
                   ir_binary(&b, ir_scalar(carried) == SCALAR_POINTER ? OP_ADDPTR : OP_ADDI, carried, gain));
    }
    MlirValue wanted = ir_cmpi(&b, CMP_UGT, ir_binary(&b, OP_SUBI, ir_operand(loop, 1), variable), step);
    if (!reads.are_narrow)
        wanted = ir_binary(&b, OP_ANDI, wanted, has_few_programs(&b, reads.bytes));
    prefetch_all(&b, wanted, loop, &changes, &reads);
}

/* The program that it reads for starts when half of ENOUGH_BYTES more have gone through the cache. */
static void read_for_later_program(Planner *p, const FreeValues *free_values) {
    Ir *ir = p->ir;
    Reads reads = find_reads(p, free_values, ir_body(ir->kernel, 0));
    if (!reads.loads.count || !reads.are_narrow || ir_contains(ir->kernel, OP_MMA))
        return;
    int64_t traffic = 0;
    OpList ops = ir_collect(ir, ir->kernel, OP_NONE);
    VEC_EACH(op, &ops)
        traffic += is_access(*op) ? block_bytes(*op) : 0;
    IrBuilder b = ir_before(ir, mlirBlockGetFirstOperation(ir_body(ir->kernel, 0)));
    MlirValue id = ir_binary(&b, OP_ADDI, ir_grid_query(&b, OP_PROGRAM_ID, 0),
                             ir_i32(&b, (int32_t)(1 + ENOUGH_BYTES / 2 / traffic)));
    Table changes = {.arena = ir->arena};
    VEC_EACH(op, &ops)
        if (ir_opcode(*op) == OP_PROGRAM_ID && !ir_int_attr(*op, "axis"))
            ir_map(&changes, ir_result(*op, 0), id);
    prefetch_all(&b, ir_cmpi(&b, CMP_ULT, id, ir_grid_query(&b, OP_NUM_PROGRAMS, 0)), ir->kernel, &changes,
                 &reads);
}

void plan_read_ahead(Planner *p) {
    if (!(p->target->features & FEATURE_READ_AHEAD) || !p->options->use_guard || p->plan->tensor_map_count)
        return;
    FreeValues table = free_values(p->ir);
    OpList loops = ir_collect(p->ir, p->ir->kernel, OP_FOR);
    VEC_EACH(loop, &loops)
        if (ir_is_innermost(*loop))
            read_next_pass(p, &table, *loop);
    if (!loops.count && !ir_contains(p->ir->kernel, OP_WHILE))
        read_for_later_program(p, &table);
}
