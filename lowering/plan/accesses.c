/* Records on each access how wide it can be, for certain and with luck, and on arithmetic where its result
 * repeats. */
#include "lowering/analysis/facts.h"
#include "lowering/analysis/forms.h"
#include "lowering/hooks.h"
#include "lowering/layout/access.h"
#include "lowering/plan/passes.h"

#include <sys/param.h>

typedef struct Analyses {
    FactTable hoped, proven;
    FormTable forms;
} Analyses;

/* Lanes should lie along the smallest step, even where it is not 1. */
static Bits find_first_bit(const Facts *pointers, int element_bytes) {
    Bits best = 1;
    uint64_t smallest = UINT64_MAX;
    EACH_BIT(bit, pointers->known) {
        int64_t step = pointers->steps[bits_position(bit)];
        uint64_t size = step < 0 ? 1 - (uint64_t)step : (uint64_t)step;
        if (size && size < smallest && size <= 8U * element_bytes) {
            best = bit;
            smallest = size;
        }
    }
    return best;
}

/* A vector must be all elements or all padding. */
static int unpadded_run(const Shape *shape, Bits first, int limit) {
    int run = 1;
    for (; run < limit && (index_all_bits(shape) & first * run); run *= 2) {
        int axis = index_axis_of(shape, first * run);
        if (shape->extents[axis] % (2 * index_coordinate(shape, first * run, axis)))
            break;
    }
    return run;
}

static int aligned_run(const Facts *pointers, Bits first, int element_bytes, int limit) {
    int run = MIN(limit, facts_run(pointers, first, element_bytes));
    while (run > 1 && facts_zeros(pointers, first * (run - 1)) < log2_ceil((int64_t)run * element_bytes))
        run /= 2;
    return run;
}

static int constant_run(const FactTable *table, MlirValue mask, Bits first, int limit) {
    return mask.ptr ? MIN(limit, facts_run(facts_of(table, mask), first, 0)) : limit;
}

/* Whether the mask is `i < n`, where `i` counts up through each run without wrapping. */
static bool only_falls(const FactTable *proven, MlirValue mask, Bits first, int run) {
    MlirOperation test = ir_definer(mask);
    return ir_opcode(test) == OP_CMPI && ir_int_attr(test, "predicate") == CMP_SLT &&
           constant_run(proven, ir_operand(test, 1), first, run) == run &&
           aligned_run(facts_of(proven, ir_operand(test, 0)), first, 1, run) == run;
}

static Access describe(Planner *p, Analyses *analyses, MlirOperation op) {
    MlirValue pointer = access_pointer(op), mask = access_mask(op);
    const Facts *hope = facts_of(&analyses->hoped, pointer), *proof = facts_of(&analyses->proven, pointer);
    Shape shape = ir_shape(pointer);
    int bytes = ir_pointee_bytes(pointer);
    bool atomic = ir_opcode(op) == OP_ATOMIC_RMW || ir_opcode(op) == OP_ATOMIC_CAS;

    Access access = {.first = find_first_bit(hope, bytes), .roots = proof->roots};
    if (ir_opcode(op) == OP_LOAD)
        access.repeats = facts_constant_bits(facts_of(&analyses->proven, ir_result(op, 0)));
    access.run = facts_run(hope, access.first, bytes);
    access.distinct = facts_run(proof, 1, bytes) >= shape_elements(&shape);
    int limit = atomic ? p->target->hooks->atomic_vector(p->target, op) : CHUNK_BYTES / bytes;
    limit = unpadded_run(&shape, access.first, limit);
    access.vector = aligned_run(proof, access.first, bytes, limit);
    access.hoped = MAX(access.vector, aligned_run(hope, access.first, bytes, limit));
    /* A hope that cannot be tested would only spread each narrow access over many lines. */
    if (access.hoped > access.vector && !form_of(&analyses->forms, pointer))
        access.hoped = access.vector;

    int hoped_mask_run = constant_run(&analyses->hoped, mask, access.first, access.hoped);
    IrBuilder b = ir_before(p->ir, op);
    /* Bounds are met by most tiles. Any other mask may cut any vector. */
    if (hoped_mask_run < access.hoped && !form_test_all(&analyses->forms, &b, mask).ptr)
        access.hoped = hoped_mask_run;
    access.mask_hoped = hoped_mask_run == access.hoped;
    access.vector = MIN(access.vector, access.hoped);
    access.mask_run = constant_run(&analyses->proven, mask, access.first, access.vector);
    access.mask_falls =
        access.mask_run < access.vector && only_falls(&analyses->proven, mask, access.first, access.vector);
    /* Atomics are seldom vectors, but neighbours can still share a predicate. */
    if (atomic && mask.ptr)
        access.same_mask =
            access.first * (constant_run(&analyses->proven, mask, access.first, CHUNK_BYTES / bytes) - 1);
    return access;
}

/* A comparison or a quotient can be the same across a run in which its operands differ. */
static void note_repeats(const FactTable *proven, MlirOperation op) {
    Bits repeats = facts_constant_bits(facts_of(proven, ir_result(op, 0))), obvious = ~0U;
    for (int i = 0; i < ir_operand_count(op); i++)
        obvious &= facts_constant_bits(facts_of(proven, ir_operand(op, i)));
    if (repeats & ~obvious)
        ir_set_int_attr(op, "tt.repeats", repeats);
}

void plan_accesses(Planner *p) {
    Analyses analyses = {.hoped = facts_hope(p->ir), .forms = {.ir = p->ir, .forms.arena = p->ir->arena}};
    analyses.proven = facts_prove(&analyses.hoped);
    OpList ops = ir_collect(p->ir, p->ir->kernel, OP_NONE);
    VEC_EACH(op, &ops) {
        if (ir_has_trait(*op, TRAIT_ELEMENTWISE) && ir_result_count(*op) == 1)
            note_repeats(&analyses.proven, *op);
        if (!is_access(*op))
            continue;
        Access access = describe(p, &analyses, *op);
        access_record(*op, &access);
    }
}
