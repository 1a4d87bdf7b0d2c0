/* How the work is shared out: layouts, the steps of reductions and scans, products, pipelines and roles. */
#include "ir/names.h"
#include "lowering/explain/explainer.h"
#include "lowering/hooks.h"
#include "lowering/layout/conversion.h"
#include "lowering/layout/matrix.h"
#include "lowering/layout/steps.h"

#include <sys/param.h>

typedef struct Surveyor {
    Explainer *explainer;
    Ir *ir;
    Explanation *out;
    ValueNames names;
    Table seen;      /* what has been said of a place already */
    Table pipelines; /* by loop */
} Surveyor;

/* Unrolling and versions repeat an op. Gives what was said of an earlier copy, or else remembers `fact`. */
static void *said_before(Surveyor *s, MlirOperation op, const void *detail, const void *fact) {
    const void *key[] = {explain_place(op), ir_op_info(ir_opcode(op)), detail};
    void *earlier = table_find(&s->seen, (const void *)key, sizeof key);
    if (!earlier)
        table_insert(&s->seen, (const void *)key, sizeof key, fact);
    return earlier;
}

static void describe_value(Surveyor *s, MlirOperation op, MlirValue value) {
    const Spread *spread = explain_spread(s->explainer, value);
    Scalar scalar = spread ? ir_scalar(value) : SCALAR_I1;
    if (spread && !ir_constant_text(s->ir->arena, value))
        VEC_PUSH(s->ir->arena, &s->out->values,
                 {explain_origin(s->explainer, op), ir_value_name(&s->names, value),
                  scalar == SCALAR_POINTER ? "pointer" : scalar_name(scalar), spread});
}

static void describe_values(Surveyor *s, MlirOperation op) {
    for (int i = 0; i < ir_result_count(op); i++)
        describe_value(s, op, ir_result(op, i));
    for (int region = 0; region < ir_region_count(op); region++)
        for (int i = 0; i < ir_argument_count(ir_body(op, region)); i++)
            describe_value(s, op, ir_argument(ir_body(op, region), i));
}

/* ---- Reductions, scans and conversions ---- */

static const char *describe_lanes(const Surveyor *s, MlirOperation op, int rounds) {
    Arena *arena = s->ir->arena;
    const Target *target = s->out->target;
    Opcode opcode = combiner_opcode(op);
    int count = 1 << rounds, row = s->out->chip->row_lanes;
    bool scans = ir_opcode(op) == OP_SCAN;
    bool by_target = !scans && opcode != OP_NONE && count == target->warp_size &&
                     target->hooks->can_reduce_warp(target, opcode, ir_scalar(ir_operand(op, 0)));
    if (by_target && !row)
        return arena_printf(arena, "One instruction combines all %d lanes of a warp.", count);
    if (by_target)
        return arena_printf(
            arena,
            "Rows of %d lanes combine theirs in %d rounds of exchanges, and then every lane combines the %d rows.",
            row, log2_ceil(row), count / row);
    return arena_printf(arena, "%d lanes of a warp %s theirs in %d round%s of exchanges.", count,
                        scans ? "scan" : "combine", rounds, rounds == 1 ? "" : "s");
}

static const char *describe_step(const Surveyor *s, MlirOperation op, const Step *step) {
    Arena *arena = s->ir->arena;
    int rounds = bits_count(step->bits), count = 1 << rounds, bytes = 0;
    bool scans = ir_opcode(op) == OP_SCAN;
    if (step->kind == STEP_REGISTERS) {
        const Layout *layout = layout_of(s->ir, ir_operand(op, 0));
        int held = 0;
        for (int i = 0; i < count; i++)
            held += layout_register(layout, bits_deposit(i, step->bits)) >= 0;
        return arena_printf(arena, "Each thread %s %d of its own registers.", scans ? "scans" : "combines",
                            held);
    }
    if (step->kind == STEP_LANES)
        return describe_lanes(s, op, rounds);
    for (int i = 0; i < ir_operand_count(op); i++)
        bytes += steps_array_bytes(op, i, step->slots);
    return arena_printf(arena,
                        "%d warps write theirs to %d bytes of shared memory, meet at a barrier, and each %s.",
                        count, bytes, scans ? "combines those before it" : "combines them all");
}

static void describe_combination(Surveyor *s, MlirOperation op) {
    static const char *const kinds[] = {
        [STEP_REGISTERS] = "registers", [STEP_LANES] = "lanes", [STEP_WARPS] = "warps"};
    const Layout *layout = layout_of(s->ir, ir_operand(op, 0));
    if (said_before(s, op, layout, op.ptr))
        return;
    CombineFact fact = {explain_origin(s->explainer, op), ir_opcode(op) == OP_SCAN ? "scan" : "reduction",
                        (int)ir_int_attr(op, "axis"),
                        .spread = explain_spread(s->explainer, ir_operand(op, 0))};
    Steps plan = steps_plan(layout, op);
    for (const Step *step = plan.steps; step < plan.steps + plan.count; step++)
        VEC_PUSH(s->ir->arena, &fact.steps,
                 {kinds[step->kind], 1 << bits_count(step->bits),
                  explain_basis(s->explainer, &layout->shape, step->bits), describe_step(s, op, step)});
    VEC_PUSH(s->ir->arena, &s->out->combines, fact);
}

static void describe_conversion(Surveyor *s, MlirOperation op) {
    MlirValue from = ir_operand(op, 0), to = ir_result(op, 0);
    if (said_before(s, op, layout_of(s->ir, from), op.ptr))
        return;
    Conversion plan = conversion_plan(s->out->target, layout_of(s->ir, from), layout_of(s->ir, to),
                                      scalar_bytes(ir_scalar(to)));
    VEC_PUSH(s->ir->arena, &s->out->conversions,
             {explain_origin(s->explainer, op),
              plan.through_shared ? "shared memory"
              : plan.moves_lanes  ? "shuffles"
                                  : "registers",
              explain_spread(s->explainer, from), explain_spread(s->explainer, to)});
}

/* ---- Pipelines and roles ---- */

static void add_stage(Surveyor *s, MlirOperation op, const char *means, int stages, int64_t bytes) {
    MlirOperation loop = ir_enclosing_loop(op);
    PipelineFact *fact = loop.ptr ? table_get(&s->pipelines, loop.ptr) : NULL;
    if (loop.ptr && !fact) {
        fact = ARENA_NEW(s->ir->arena, PipelineFact, 1);
        *fact = (PipelineFact){explain_origin(s->explainer, loop), means, stages, 0};
        table_set(&s->pipelines, loop.ptr, fact);
        VEC_PUSH(s->ir->arena, &s->out->pipelines, fact);
    }
    if (fact)
        fact->stage_bytes += (int)bytes;
}

static void describe_ring_wait(Surveyor *s, MlirOperation op) {
    MlirOperation ring = ir_definer(ir_operand(op, 0));
    add_stage(s, op, ir_int_attr(ring, "tensor_copies") ? "TMA" : "cp.async",
              (int)ir_int_attr(ring, "stages"), ir_int_attr(ring, "stage_bytes"));
}

/* A prefetch loads blocks for the next pass, or else passes on what the loop carried. */
static void describe_prefetch(Surveyor *s, MlirOperation op) {
    int64_t bytes = 0;
    for (int i = 0; ir_int_attr(op, "likely") && ir_contains(op, OP_LOAD) && i < ir_result_count(op); i++) {
        MlirValue idle = ir_operand(ir_terminator(op, 1), i);
        Shape shape = ir_shape(idle);
        if (mlirValueIsABlockArgument(idle) && !ir_contains(op, OP_TILE_COPY))
            bytes += shape_elements(&shape) * scalar_bytes(ir_scalar(idle));
    }
    if (bytes)
        add_stage(s, op, "registers", 2, bytes);
}

static void describe_role(Surveyor *s, MlirOperation op) {
    VEC_PUSH(s->ir->arena, &s->out->roles,
             {ir_int_attr(op, "single_thread") ? "producer" : "consumer", (int)ir_int_attr(op, "first_warp"),
              (int)ir_int_attr(op, "warps"), (int)ir_int_attr(op, "registers")});
}

/* ---- Products ---- */

static const Spread *fragment_spread(Surveyor *s, const Fragment *fragment) {
    if (!fragment)
        return NULL;
    Shape shape = {2, {1, 1}};
    for (int i = 0; i < MAX_FRAGMENT_BITS; i++) {
        shape.extents[0] +=
            fragment->lanes[i].row + (i < fragment->element_bits ? fragment->elements[i].row : 0);
        shape.extents[1] +=
            fragment->lanes[i].column + (i < fragment->element_bits ? fragment->elements[i].column : 0);
    }
    Linear lanes = {0}, elements = matrix_fragment_elements(fragment, &shape);
    for (int i = 0; i < s->explainer->scalar_layout->lane_bits; i++)
        linear_push(&lanes, index_place(&shape, 0, fragment->lanes[i].row) |
                                index_place(&shape, 1, fragment->lanes[i].column));
    return explain_new_spread(s->explainer, &shape, &elements, &lanes);
}

static bool has_wider_instruction(const Target *target, const MatrixInstruction *instruction) {
    for (const MatrixInstruction *const *row = target->matrix_instructions; *row; row++)
        if ((*row)->widest_n && (*row)->a == instruction->a &&
            (*row)->accumulator == instruction->accumulator)
            return !instruction->widest_n;
    return false;
}

static const char *reason_for_instruction(const Surveyor *s, MlirOperation op,
                                          const MatrixInstruction *instruction) {
    const Target *target = s->out->target;
    if (instruction && has_wider_instruction(target, instruction))
        return "The faster wgmma needs at least 4 warps, and a product of two axes with a multiple of 64 rows and of 8 "
               "columns (16 for int8).";
    if (instruction)
        return NULL;
    bool could_be_tf32 = (target->features & FEATURE_TF32) && ir_scalar(ir_result(op, 0)) == SCALAR_F32;
    return arena_printf(
        s->ir->arena,
        "No matrix instruction of %s takes these types at this precision, so ordinary multiply-adds do the work.%s",
        target->name, could_be_tf32 ? " There is one for input_precision=\"tf32\"." : "");
}

static void measure_steps(Surveyor *s, MlirOperation op, const MatrixInstruction *instruction,
                          DotFact *fact) {
    const Layout *layout = layout_of(s->ir, ir_result(op, 0));
    if (!instruction) {
        fact->step[0] = fact->step[1] = fact->step[2] = fact->step_warps = 1;
        fact->steps = layout->count * fact->block[2];
        return;
    }
    bool is_async = instruction->widest_n;
    fact->step_warps = is_async ? 1 << GROUP_WARP_BITS : 1;
    fact->step[0] = instruction->m * fact->step_warps;
    fact->step[1] = is_async ? (int)ir_int_attr(op, "columns") : instruction->n;
    fact->step[2] = instruction->k;
    int sums_in_step = MAX(1, instruction->m * fact->step[1] >> layout->lane_bits);
    fact->steps = howmany(layout->count, sums_in_step) * (fact->block[2] / instruction->k);
    fact->fragments[MATRIX_A] = fragment_spread(
        s, is_async && tile_of(s->ir, ir_operand(op, MATRIX_A)) ? NULL : instruction->a_fragment);
    fact->fragments[MATRIX_B] = fragment_spread(s, instruction->b_fragment);
    fact->fragments[MATRIX_C] = fragment_spread(s, instruction->c_fragment);
}

static void describe_dot(Surveyor *s, MlirOperation op) {
    const MatrixInstruction *instruction = matrix_instruction_of(s->out->target, op);
    DotFact *fact = ARENA_NEW(s->ir->arena, DotFact, 1),
            *earlier = said_before(s, op, layout_of(s->ir, ir_result(op, 0)), fact);
    const PipelineFact *pipeline = table_get(&s->pipelines, ir_enclosing_loop(op).ptr);
    if (earlier) {
        earlier->pipeline = pipeline ? pipeline : earlier->pipeline;
        return;
    }
    Shape a = ir_shape(ir_operand(op, MATRIX_A)), c = ir_shape(ir_result(op, 0));
    *fact = (DotFact){explain_origin(s->explainer, op),
                      instruction ? instruction->name : "fma",
                      reason_for_instruction(s, op, instruction),
                      {c.extents[c.rank - 2], c.extents[c.rank - 1], a.extents[a.rank - 1]},
                      .accumulator = explain_spread(s->explainer, ir_result(op, 0)),
                      .pipeline = pipeline};
    for (MatrixOperand which = MATRIX_A; which <= MATRIX_B; which++)
        fact->sources[which] = !tile_of(s->ir, ir_operand(op, which)) ? "registers"
                               : matrix_is_async(s->out->target, op)  ? "shared memory"
                                                                      : "shared memory, through registers";
    measure_steps(s, op, instruction, fact);
    VEC_PUSH(s->ir->arena, &s->out->dots, fact);
}

static void (*const describers[OP_COUNT])(Surveyor *, MlirOperation) = {
    [OP_REDUCE] = describe_combination,  [OP_SCAN] = describe_combination, [OP_CONVERT] = describe_conversion,
    [OP_RING_WAIT] = describe_ring_wait, [OP_IF] = describe_prefetch,      [OP_WARP_GROUP] = describe_role,
};

void explain_structure(Explainer *e) {
    Surveyor s = {e, e->ir, e->out, ir_value_names(e->ir), {.arena = e->ir->arena}, {.arena = e->ir->arena}};
    OpList products = ir_collect(e->ir, e->ir->kernel, OP_MMA);
    VEC_EACH(op, &e->ops) {
        describe_values(&s, *op);
        if (describers[ir_opcode(*op)])
            describers[ir_opcode(*op)](&s, *op);
    }
    VEC_EACH(product, &products)
        describe_dot(&s, *product);
}
