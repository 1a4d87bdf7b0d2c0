#include "lowering/explain/follow.h"

#include "ir/fold.h"
#include "ir/rewrite.h"
#include "lowering/layout/access.h"
#include "lowering/plan/rings.h"

enum { WORK_LIMIT = 1 << 26, OP_WORK = 64, HELD_LIMIT = 1 << 25 };
/* Made-up values are below the first, and those that all threads share are multiples of the second. */
enum { SCATTER_RANGE = 1 << 20, SCALAR_MULTIPLE = 256 };

/* `index` takes each value that has only bits of `set`. */
#define EACH_INDEX(index, set)                                                                               \
    for (Bits index = 0, index##_more = true; index##_more; index##_more = (index = (index - (set)) & (set)))

uint64_t example_word(const Ir *ir, const ExampleLaunch *example, int parameter) {
    bool is_pointer = ir_type_scalar(ir->params.items[parameter].type) == SCALAR_POINTER;
    return example->arguments[parameter].value + (is_pointer ? (parameter + 1ULL) << BUFFER_SPACING_BITS : 0);
}

static bool is_followed(const Follower *f, MlirValue value) {
    return !is_shared(f->ir, value) && !scalar_is_float(ir_scalar(value));
}

/* Integers are kept sign-extended, but true is 1. */
static int64_t narrowed(uint64_t value, int bits) {
    return bits == 1 ? (int64_t)(value & 1) : sign_extend(value, bits);
}

static Sample *sample_of(Follower *f, MlirValue value) {
    Sample *sample = table_get(&f->samples, value.ptr);
    if (!sample)
        table_set(&f->samples, value.ptr, sample = ARENA_NEW(f->ir->arena, Sample, 1));
    return sample;
}

/* The elements are left to be filled in. */
static Sample *clear(Follower *f, Sample *sample, Bits varying) {
    if (sample->capacity <= varying) {
        sample->capacity = (size_t)varying + 1;
        sample->elements = ARENA_NEW(f->ir->arena, int64_t, sample->capacity);
        f->held += (int64_t)sample->capacity;
    }
    *sample = (Sample){.varying = varying, .elements = sample->elements, .capacity = sample->capacity};
    f->work += 1 << bits_count(varying);
    return sample;
}

static Sample *reset(Follower *f, MlirValue value, Bits varying) {
    return clear(f, sample_of(f, value), varying);
}

static Sample *set_scalar(Follower *f, MlirValue value, uint64_t number) {
    Sample *sample = reset(f, value, 0);
    sample->elements[0] = narrowed(number, scalar_bits(ir_scalar(value)));
    return sample;
}

const Sample *follow_sample(const Follower *f, MlirValue value) {
    return table_get(&f->samples, value.ptr);
}

static void inherit(Sample *result, const Sample *operand) {
    result->made_up |= operand->made_up;
    result->arguments |= operand->arguments;
}

static Sample *copy(Follower *f, Sample *sample, const Sample *from) {
    clear(f, sample, from->varying);
    inherit(sample, from);
    EACH_INDEX(index, from->varying)
        sample->elements[index] = from->elements[index];
    return sample;
}

/* ---- Ops without regions ---- */

static uint64_t scatter(uint64_t seed) {
    seed = (seed ^ seed >> 32) * 0x9e3779b97f4a7c15;
    return ((seed ^ seed >> 29) * 0xbf58476d1ce4e5b9 >> 32) % SCATTER_RANGE;
}

/* Loads of the same address agree. */
static void make_up(Follower *f, MlirOperation op, MlirValue result) {
    Shape shape = ir_shape(result);
    Scalar scalar = ir_scalar(result);
    const Sample *pointers = is_access(op) ? follow_sample(f, access_pointer(op)) : NULL;
    Sample *sample = reset(f, result,
                           scalar == SCALAR_I1 ? 0
                           : pointers          ? pointers->varying
                                               : index_all_bits(&shape));
    uint64_t multiple = sample->varying && scalar != SCALAR_POINTER ? 1 : SCALAR_MULTIPLE;
    int bits = scalar_bits(scalar);
    sample->made_up = true;
    EACH_INDEX(index, sample->varying) {
        uint64_t seed = pointers ? (uint64_t)sample_at(pointers, index) : index;
        sample->elements[index] = bits == 1 ? true : narrowed(scatter(seed) / multiple * multiple, bits);
    }
}

static bool compute_element(IntOp op, int pointee_bytes, const int64_t x[3], uint64_t *out) {
    switch (op.opcode) {
    case OP_SELECT: *out = x[0] ? x[1] : x[2]; return true;
    case OP_ADDPTR: *out = x[0] + (uint64_t)x[1] * pointee_bytes; return true;
    case OP_ABSI: *out = x[0] < 0 ? -(uint64_t)x[0] : (uint64_t)x[0]; return true;
    case OP_HINT:
    case OP_BITCAST:
    case OP_PTR_TO_INT:
    case OP_INT_TO_PTR: *out = x[0]; return true;
    default: return ir_compute_ints(op, x[0], x[1], out);
    }
}

static bool compute_elementwise(Follower *f, MlirOperation op) {
    const Sample *operands[3];
    int count = ir_operand_count(op);
    Bits varying = 0;
    if (!count || count > COUNT_OF(operands) || ir_result_count(op) != 1)
        return false;
    for (int i = 0; i < count; i++) {
        if (!is_followed(f, ir_operand(op, i)))
            return false;
        operands[i] = follow_sample(f, ir_operand(op, i));
        varying |= operands[i]->varying;
    }
    IntOp arithmetic = ir_int_op(op);
    int bits = scalar_bits(ir_scalar(ir_result(op, 0)));
    int pointee_bytes = arithmetic.opcode == OP_ADDPTR ? ir_pointee_bytes(ir_operand(op, 0)) : 0;
    Sample *result = reset(f, ir_result(op, 0), varying);
    for (int i = 0; i < count; i++)
        inherit(result, operands[i]);
    if (result->made_up && arithmetic.opcode == OP_CMPI)
        return false;
    EACH_INDEX(index, varying) {
        int64_t x[COUNT_OF(operands)] = {0};
        uint64_t answer;
        for (int i = 0; i < count; i++)
            x[i] = sample_at(operands[i], index);
        if (!compute_element(arithmetic, pointee_bytes, x, &answer))
            return false;
        result->elements[index] = narrowed(answer, bits);
    }
    return true;
}

/* Also tt.split, whose results differ in the lowest bit of the operand's index. */
static bool compute_view(Follower *f, MlirOperation op) {
    const Sample *source = follow_sample(f, ir_operand(op, 0));
    Linear map;
    if (!index_source_map(op, &map))
        return false;
    Bits varying = 0;
    for (int i = 0; i < map.count; i++)
        varying |= map.images[i] & source->varying ? 1U << i : 0;
    for (int half = 0; half < ir_result_count(op); half++) {
        Sample *result = reset(f, ir_result(op, half), varying);
        inherit(result, source);
        EACH_INDEX(index, varying)
            result->elements[index] = sample_at(source, linear_apply(&map, index) | half);
    }
    return true;
}

static bool compute_join(Follower *f, MlirOperation op) {
    const Sample *sides[] = {follow_sample(f, ir_operand(op, 0)), follow_sample(f, ir_operand(op, 1))};
    Sample *result = reset(f, ir_result(op, 0), (sides[0]->varying | sides[1]->varying) << 1 | 1);
    inherit(result, sides[0]);
    inherit(result, sides[1]);
    EACH_INDEX(index, result->varying)
        result->elements[index] = sample_at(sides[index & 1], index >> 1);
    return true;
}

/* `first`, plus each coordinate times its axis's step. */
static Sample *set_linear(Follower *f, MlirValue value, uint64_t first, const uint64_t *steps) {
    Shape shape = ir_shape(value);
    uint64_t by_bit[MAX_BITS];
    EACH_BIT(bit, index_all_bits(&shape)) {
        int axis = index_axis_of(&shape, bit);
        by_bit[bits_position(bit)] = steps[axis] * index_coordinate(&shape, bit, axis);
    }
    Sample *sample = reset(f, value, index_all_bits(&shape));
    sample->elements[0] = (int64_t)first;
    for (Bits index = 1; index <= sample->varying; index++)
        sample->elements[index] =
            (int64_t)(sample->elements[index & (index - 1)] + by_bit[bits_position(index)]);
    return sample;
}

static bool compute_range(Follower *f, MlirOperation op) {
    return set_linear(f, ir_result(op, 0), ir_int_attr(op, "start"), &(uint64_t){1});
}

static bool compute_strided(Follower *f, MlirOperation op) {
    MlirValue base = ir_operand(op, 0);
    uint64_t steps[IR_MAX_RANK] = {0};
    for (int i = 1; i < ir_operand_count(op); i++)
        steps[i - 1] = (uint64_t)sample_at(follow_sample(f, ir_operand(op, i)), 0) * ir_pointee_bytes(base);
    Sample *result = set_linear(f, ir_result(op, 0), sample_at(follow_sample(f, base), 0), steps);
    for (int i = 0; i < ir_operand_count(op); i++)
        inherit(result, follow_sample(f, ir_operand(op, i)));
    return true;
}

static bool compute_constant(Follower *f, MlirOperation op) {
    int64_t constant;
    return ir_match_int(ir_result(op, 0), &constant) && set_scalar(f, ir_result(op, 0), constant);
}

static bool compute_copy(Follower *f, MlirOperation op) {
    return copy(f, sample_of(f, ir_result(op, 0)), follow_sample(f, ir_operand(op, 0)));
}

/* A persistent kernel is followed as if each of the grid's programs had a resident one to itself. */
static bool compute_grid_query(Follower *f, MlirOperation op) {
    const uint32_t *grid = f->example->grid, *program = f->example->program;
    bool counts = ir_opcode(op) == OP_NUM_PROGRAMS;
    uint64_t answer = (counts ? grid : program)[ir_int_attr(op, "axis")];
    if (ir_int_attr(op, "resident"))
        answer =
            counts ? grid[0] * grid[1] * grid[2] : program[0] + grid[0] * (program[1] + grid[1] * program[2]);
    return set_scalar(f, ir_result(op, 0), answer);
}

static bool (*const rules[OP_COUNT])(Follower *, MlirOperation) = {
    [OP_CONSTANT] = compute_constant,
    [OP_PROGRAM_ID] = compute_grid_query,
    [OP_NUM_PROGRAMS] = compute_grid_query,
    [OP_MAKE_RANGE] = compute_range,
    [OP_STRIDED_PTR] = compute_strided,
    [OP_SPLAT] = compute_copy,
    [OP_UNSPLAT] = compute_copy,
    [OP_CONVERT] = compute_copy,
    [OP_BROADCAST] = compute_view,
    [OP_RESHAPE] = compute_view,
    [OP_TRANS] = compute_view,
    [OP_SPLIT] = compute_view,
    [OP_JOIN] = compute_join,
};

static void compute(Follower *f, MlirOperation op) {
    bool (*rule)(Follower *, MlirOperation) = rules[ir_opcode(op)];
    if (!rule && ir_has_trait(op, TRAIT_ELEMENTWISE))
        rule = compute_elementwise;
    if (rule && ir_result_count(op) && is_followed(f, ir_result(op, 0)) && rule(f, op))
        return;
    for (int i = 0; i < ir_result_count(op); i++)
        if (is_followed(f, ir_result(op, i)))
            make_up(f, op, ir_result(op, i));
}

/* ---- Control flow ---- */

static void run_block(Follower *f, MlirBlock block);

/* Nothing more is run then, so later values have no samples. */
static bool is_out_of_memory(Follower *f) {
    f->cut_short |= f->held > HELD_LIMIT;
    return f->held > HELD_LIMIT;
}

/* Passes the op's operands along their edges. All are read before any is written, since a loop may swap its
 * values. */
static void pass_on(Follower *f, MlirOperation op, bool guessed) {
    while (f->in_transit.count < ir_operand_count(op))
        VEC_PUSH(f->ir->arena, &f->in_transit, {0});
    for (int writes = 0; writes < 2; writes++) {
        for (int i = 0; i < ir_operand_count(op); i++) {
            if (is_out_of_memory(f))
                return;
            MlirValue value = ir_operand(op, i), targets[2];
            int count = is_followed(f, value) ? ir_flow_targets((Use){op, i}, targets) : 0;
            if (count && !writes)
                copy(f, &f->in_transit.items[i], follow_sample(f, value))->made_up |= guessed;
            for (int j = 0; writes && j < count; j++)
                copy(f, sample_of(f, targets[j]), &f->in_transit.items[i]);
        }
    }
}

static void run_region(Follower *f, MlirOperation op, int region, bool guessed) {
    run_block(f, ir_body(op, region));
    pass_on(f, ir_terminator(op, region), guessed);
}

static const Sample *decider(Follower *f, MlirValue value) {
    const Sample *sample = follow_sample(f, value);
    f->deciding_arguments |= sample->arguments;
    return sample;
}

static bool is_out_of_work(Follower *f) {
    f->cut_short |= f->work > WORK_LIMIT;
    return f->cut_short;
}

/* Of the compiler's own branches, only one side is taken even on a guess. */
static void run_if(Follower *f, MlirOperation op) {
    const Sample *condition = decider(f, ir_operand(op, 0));
    bool both = condition->made_up && !ir_int_attr(op, "likely");
    f->guessed_control |= both;
    if (both || !sample_at(condition, 0))
        run_region(f, op, 1, condition->made_up);
    if (both || sample_at(condition, 0))
        run_region(f, op, 0, condition->made_up);
}

static void run_for(Follower *f, MlirOperation op) {
    const Sample *lower = decider(f, ir_operand(op, 0)), *upper = decider(f, ir_operand(op, 1)),
                 *step = decider(f, ir_operand(op, 2));
    bool guessed = lower->made_up || upper->made_up || step->made_up;
    f->guessed_control |= guessed;
    pass_on(f, op, false);
    __int128 first = sample_at(lower, 0), end = guessed ? first + 1 : sample_at(upper, 0);
    for (__int128 i = first; i < end && (i == first || !is_out_of_work(f));
         i += guessed ? 1 : sample_at(step, 0)) {
        inherit(set_scalar(f, ir_argument(ir_body(op, 0), 0), (uint64_t)i), lower);
        run_region(f, op, 0, guessed);
    }
}

static void run_while(Follower *f, MlirOperation op) {
    pass_on(f, op, false);
    for (bool first = true;; first = false) {
        run_block(f, ir_body(op, 0));
        if (is_out_of_memory(f))
            return;
        const Sample *condition = decider(f, ir_operand(ir_terminator(op, 0), 0));
        bool guessed = condition->made_up, goes_on = guessed ? first : sample_at(condition, 0);
        f->guessed_control |= guessed;
        pass_on(f, ir_terminator(op, 0), guessed);
        if (!goes_on || (!first && is_out_of_work(f)))
            return;
        run_region(f, op, 1, guessed);
    }
}

static void run_block(Follower *f, MlirBlock block) {
    IR_EACH_OP(op, block) {
        if (is_out_of_memory(f))
            return;
        f->work += OP_WORK;
        f->visit(f->context, op);
        switch (ir_opcode(op)) {
        case OP_IF: run_if(f, op); break;
        case OP_FOR: run_for(f, op); break;
        case OP_WHILE: run_while(f, op); break;
        /* The layouts in a tt.warp_loop already have the warps of all its passes. */
        case OP_WARP_LOOP:
        case OP_WARP_GROUP: run_block(f, ir_body(op, 0)); break;
        default: compute(f, op);
        }
    }
}

void follow_kernel(Follower *f) {
    MlirBlock body = ir_body(f->ir->kernel, 0);
    f->samples.arena = f->ir->arena;
    for (int i = 0; i < ir_argument_count(body); i++)
        if (is_followed(f, ir_argument(body, i)))
            set_scalar(f, ir_argument(body, i), example_word(f->ir, f->example, i))->arguments =
                i < TRACED_PARAMETERS ? 1ULL << i : 0;
    run_block(f, body);
}
