#include "lowering/analysis/facts.h"

#include "ir/dataflow.h"
#include "ir/rewrite.h"

#include <string.h>
#include <sys/param.h>

enum { ALL_ZEROS = 64, HOPED_ZEROS = 4, OTHER_ROOT = 63, GRID_X_BITS = 31, GRID_YZ_BITS = 16 };

/* Rounds over the kernel. A chain of values that a loop hands on could need one for each link. */
enum { PATIENT_ROUNDS = 6, MOST_ROUNDS = 10 };

static const Facts nothing = {.magnitude = ANY_MAGNITUDE, .roots = 1ULL << OTHER_ROOT};

const Facts *facts_of(const FactTable *table, MlirValue value) {
    const Facts *facts = table_get(&table->facts, value.ptr);
    return facts ? facts : &nothing;
}

static int trailing_zeros(int64_t value) {
    return value ? __builtin_ctzll(value) : ALL_ZEROS;
}

static int64_t step_of(const Facts *facts, Bits bit) {
    return facts->steps[bits_position(bit)];
}

static void set_step(Facts *facts, Bits bit, int64_t step) {
    facts->known |= bit;
    facts->steps[bits_position(bit)] = step;
}

Bits facts_constant_bits(const Facts *facts) {
    Bits constant = 0;
    EACH_BIT(bit, facts->known)
        constant |= step_of(facts, bit) ? 0 : bit;
    return constant;
}

int facts_zeros(const Facts *facts, Bits within) {
    int zeros = facts->zeros;
    EACH_BIT(bit, facts->known & ~within)
        zeros = MIN(zeros, trailing_zeros(step_of(facts, bit)));
    return zeros;
}

int facts_run(const Facts *facts, Bits first, int64_t unit) {
    int run = 1;
    while ((facts->known & first * run) && step_of(facts, first * run) == unit * run)
        run *= 2;
    return run;
}

/* Forgets the steps outside `bits`. That makes more elements leaders. */
static Facts keep_only(Facts facts, Bits bits) {
    facts.zeros = facts_zeros(&facts, bits);
    EACH_BIT(bit, facts.known & ~bits)
        facts.steps[bits_position(bit)] = 0;
    facts.known &= bits;
    return facts;
}

static Facts constant_along(Bits bits, int zeros, int magnitude) {
    return (Facts){
        .known = bits, .zeros = MIN(zeros, ALL_ZEROS), .magnitude = magnitude, .roots = nothing.roots};
}

/* Splits each value into a multiple of 2^width, and a part below 2^width that is the sum of its small steps,
 * for the greatest such width up to `*width`. Returns the bits that change only the small part, or nothing at
 * all. */
static Bits split_low(const Facts *facts, int *width) {
    for (*width = MIN(MIN(*width, facts->zeros), 62);; --*width) {
        int64_t limit = 1LL << *width, sum = 0;
        Bits low = 0;
        bool splits = true;
        EACH_BIT(bit, facts->known) {
            int64_t step = step_of(facts, bit);
            if (step >= 0 && step < limit) {
                low |= bit;
                splits &= !__builtin_add_overflow(sum, step, &sum) && sum < limit;
            } else {
                splits &= step % limit == 0;
            }
        }
        if (splits)
            return low;
    }
}

/* What holds of both. */
static Facts meet(const Facts *a, const Facts *b) {
    Bits agreed = 0;
    EACH_BIT(bit, a->known & b->known)
        agreed |= step_of(a, bit) == step_of(b, bit) ? bit : 0;
    Facts facts = keep_only(*a, agreed);
    facts.zeros = MIN(facts.zeros, facts_zeros(b, agreed));
    facts.magnitude = MAX(a->magnitude, b->magnitude);
    facts.roots |= b->roots;
    return facts;
}

static Facts scaled(Facts facts, int64_t factor) {
    EACH_BIT(bit, facts.known)
        set_step(&facts, bit, (int64_t)((uint64_t)step_of(&facts, bit) * factor));
    facts.zeros = MIN(ALL_ZEROS, facts.zeros + trailing_zeros(factor));
    facts.magnitude = factor < 0 ? ANY_MAGNITUDE : facts.magnitude + log2_ceil(factor);
    return facts;
}

static Facts sum(const Facts *a, const Facts *b) {
    Facts facts = keep_only(*a, b->known);
    EACH_BIT(bit, facts.known)
        set_step(&facts, bit, (int64_t)((uint64_t)step_of(a, bit) + step_of(b, bit)));
    facts.zeros = MIN(facts.zeros, facts_zeros(b, facts.known));
    facts.magnitude = MAX(a->magnitude, b->magnitude) + 1;
    return facts;
}

/* An op's operands, as the rules see them. */
typedef struct Inputs {
    const FactTable *table;
    MlirOperation op;
    const Facts *x, *y;
    Bits constant; /* the bits along which no operand changes */
    int width;     /* of the first operand */
    bool hoped;
} Inputs;

static Facts extended(const Facts *x, int width, bool is_signed, bool hoped) {
    if (x->magnitude < width || (hoped && width > 1))
        return *x;
    int low_width = width - 1;
    Facts facts = keep_only(*x, split_low(x, &low_width));
    facts.magnitude = is_signed ? ANY_MAGNITUDE : width;
    return facts;
}

static Facts product(const Inputs *in) {
    int64_t factor;
    if (ir_match_int(ir_operand(in->op, 1), &factor))
        return scaled(*in->x, factor);
    if (ir_match_int(ir_operand(in->op, 0), &factor))
        return scaled(*in->y, factor);
    return constant_along(in->constant, facts_zeros(in->x, 0) + facts_zeros(in->y, 0),
                          in->x->magnitude + in->y->magnitude);
}

/* A negative run straddles two quotients, since signed division truncates. */
static Facts divided(const Inputs *in, bool is_signed, bool remainder) {
    int64_t divisor;
    if (remainder && in->hoped && !ir_match_int(ir_operand(in->op, 1), &divisor) &&
        in->x->known != facts_constant_bits(in->x))
        return *in->x;
    bool natural = !is_signed || in->hoped || in->x->magnitude < in->width;
    int width = natural ? MIN(facts_zeros(in->y, 0), in->width - 1) : 0;
    Bits low = split_low(in->x, &width) & facts_constant_bits(in->y);
    bool positive = ir_match_int(ir_operand(in->op, 1), &divisor) && divisor > 0;
    if (!remainder) {
        /* An exact division by a power of two is a shift, whatever the sign. */
        bool shifts = positive && (divisor & (divisor - 1)) == 0;
        int zeros = shifts ? MIN(facts_zeros(in->x, 0), in->width) - trailing_zeros(divisor) : 0;
        return constant_along(low, MAX(0, zeros), positive ? in->x->magnitude : ANY_MAGNITUDE);
    }
    Facts facts = keep_only(*in->x, low);
    facts.zeros = MIN(facts.zeros, facts_zeros(in->y, 0));
    facts.magnitude = positive && natural ? log2_ceil(divisor) : ANY_MAGNITUDE;
    return facts;
}

static Facts shifted_right(const Inputs *in) {
    int64_t amount;
    if (!ir_match_int(ir_operand(in->op, 1), &amount) || amount < 0 || amount >= in->width)
        return constant_along(in->constant, 0, ANY_MAGNITUDE);
    int width = (int)amount;
    Bits low = split_low(in->x, &width);
    int magnitude = in->x->magnitude < in->width ? MAX(0, in->x->magnitude - (int)amount) : ANY_MAGNITUDE;
    return constant_along(low, MAX(0, MIN(facts_zeros(in->x, 0), in->width) - (int)amount), magnitude);
}

static Facts masked(const Inputs *in) {
    int64_t mask;
    int magnitude = MIN(in->x->magnitude, in->y->magnitude);
    if (in->width == 1 || !ir_match_int(ir_operand(in->op, 1), &mask))
        return constant_along(in->constant, MAX(facts_zeros(in->x, 0), facts_zeros(in->y, 0)), magnitude);
    int width = trailing_zeros(~mask);
    Facts facts = keep_only(*in->x, split_low(in->x, &width));
    facts.zeros = MAX(facts.zeros, trailing_zeros(mask));
    facts.magnitude = magnitude;
    return facts;
}

/* `x < y` is the same across an aligned run of x, if y is a multiple of the run's length. */
static Facts compared(const Inputs *in) {
    IntPredicate predicate = ir_int_attr(in->op, "predicate");
    if (predicate == CMP_EQ || predicate == CMP_NE)
        return constant_along(in->constant, 0, ANY_MAGNITUDE);
    bool runs_left =
        predicate == CMP_SLT || predicate == CMP_SGE || predicate == CMP_ULT || predicate == CMP_UGE;
    const Facts *run = runs_left ? in->x : in->y, *bound = runs_left ? in->y : in->x;
    int width = MIN(facts_zeros(bound, 0), in->width - 1);
    return constant_along(split_low(run, &width) & facts_constant_bits(bound), 0, ANY_MAGNITUDE);
}

/* Whether the value has runs along `axis` that are hoped for but not proven. */
static bool may_hide_runs(const Inputs *in, const Facts *facts, int axis) {
    Shape shape = ir_shape(ir_operand(in->op, 0));
    if (in->hoped || !shape.rank)
        return false;
    const Facts *hope = facts_of(in->table->hopes, ir_operand(in->op, 0));
    return index_place(&shape, axis, 1) & hope->known & ~facts_constant_bits(hope) & ~facts->known;
}

static Facts hinted(const Inputs *in) {
    Facts facts = *in->x;
    MlirValue value = ir_operand(in->op, 0);
    Shape shape = ir_shape(value);
    int lengths[IR_MAX_RANK], unit = ir_scalar(value) == SCALAR_POINTER ? ir_pointee_bytes(value) : 1;
    const char *runs[] = {"constancy", "contiguity"};
    for (int rising = 0; rising < 2; rising++)
        for (int axis = MIN(ir_array_attr(in->op, runs[rising], lengths, IR_MAX_RANK), shape.rank) - 1;
             axis >= 0; axis--)
            EACH_BIT(bit, index_place(&shape, axis, MAX(1, (int)bits_lowest(lengths[axis])) - 1))
                set_step(&facts, bit, (int64_t)rising * unit * index_coordinate(&shape, bit, axis));
    /* The promise is about the first element of each run, so it is of no use until the runs are known. */
    for (int axis = ir_array_attr(in->op, "divisibility", lengths, IR_MAX_RANK) - 1; axis >= 0; axis--)
        if (lengths[axis] > 0 && !may_hide_runs(in, &facts, axis))
            facts.zeros = MAX(facts.zeros, trailing_zeros(lengths[axis]));
    return facts;
}

static Facts viewed(const Inputs *in) {
    Linear map;
    if (!index_source_map(in->op, &map))
        return keep_only(*in->x, 0);
    Facts source = keep_only(*in->x, linear_reach(&map)), facts = source;
    memset(facts.steps, 0, sizeof facts.steps);
    facts.known = 0;
    for (int i = 0; i < map.count; i++)
        if (!map.images[i] || (map.images[i] & source.known))
            set_step(&facts, 1U << i, map.images[i] ? step_of(&source, map.images[i]) : 0);
    return facts;
}

static Facts of_constant(int64_t value) {
    return constant_along(0, trailing_zeros(value),
                          value < 0 || value == INT64_MAX ? ANY_MAGNITUDE : log2_ceil(value + 1));
}

static Facts of_range(MlirOperation op, Bits all) {
    int64_t start = ir_int_attr(op, "start");
    Facts facts =
        constant_along(0, trailing_zeros(start), start < 0 ? ANY_MAGNITUDE : log2_ceil(start + all + 1));
    EACH_BIT(bit, all)
        set_step(&facts, bit, bit);
    return facts;
}

static Facts moved_pointer(const Inputs *in) {
    int width = scalar_bits(ir_scalar(ir_operand(in->op, 1)));
    Facts offset = width < 64 ? extended(in->y, width, true, in->hoped) : *in->y;
    offset = scaled(offset, ir_pointee_bytes(ir_operand(in->op, 0)));
    return sum(in->x, &offset);
}

/* An address from a table of them is as likely to be aligned as a parameter is. */
static Facts as_pointer(const Inputs *in) {
    Facts facts = *in->x;
    MlirValue address = ir_operand(in->op, 0);
    if (in->hoped && !ir_is_block(address) && ir_definer_opcode(address) == OP_LOAD)
        facts.zeros = MAX(facts.zeros, HOPED_ZEROS);
    return facts;
}

/* One of the two, chosen afresh wherever the condition changes. */
static Facts either(const Facts *x, const Facts *y, Bits chosen_alike) {
    return keep_only(meet(x, y), chosen_alike);
}

static Facts of_result(const Inputs *in, MlirValue result) {
    Shape shape = ir_shape(result);
    Bits all = index_all_bits(&shape);
    int64_t constant;
    Opcode opcode = ir_opcode(in->op);
    switch (opcode) {
    case OP_CONSTANT: return ir_match_int(result, &constant) ? of_constant(constant) : nothing;
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS:
        return constant_along(0, 0, ir_int_attr(in->op, "axis") ? GRID_YZ_BITS : GRID_X_BITS);
    case OP_MAKE_RANGE: return of_range(in->op, all);
    case OP_SPLAT:
        return (Facts){
            .known = all, .zeros = in->x->zeros, .magnitude = in->x->magnitude, .roots = in->x->roots};
    case OP_ADDI: return sum(in->x, in->y);
    case OP_SUBI: {
        Facts negated = scaled(*in->y, -1);
        return sum(in->x, &negated);
    }
    case OP_MULI: return product(in);
    case OP_SHLI:
        if (ir_match_int(ir_operand(in->op, 1), &constant) && constant >= 0 && constant < in->width - 1)
            return scaled(*in->x, 1LL << constant);
        break;
    case OP_DIVSI:
    case OP_DIVUI: return divided(in, opcode == OP_DIVSI, false);
    case OP_REMSI:
    case OP_REMUI: return divided(in, opcode == OP_REMSI, true);
    case OP_SHRSI:
    case OP_SHRUI: return shifted_right(in);
    case OP_ANDI: return masked(in);
    case OP_ORI:
    case OP_XORI:
    case OP_MINSI:
    case OP_MINUI:
    case OP_MAXSI:
    case OP_MAXUI: return either(in->x, in->y, in->constant);
    case OP_SELECT:
        return either(in->y, facts_of(in->table, ir_operand(in->op, 2)), facts_constant_bits(in->x));
    case OP_CMPI: return compared(in);
    case OP_EXTSI:
    case OP_EXTUI: return extended(in->x, in->width, opcode == OP_EXTSI, in->hoped);
    case OP_TRUNCI:
    case OP_UNSPLAT:
    case OP_PTR_TO_INT: return *in->x;
    case OP_INT_TO_PTR: return as_pointer(in);
    case OP_BITCAST:
        if (ir_scalar(result) == SCALAR_POINTER)
            return *in->x;
        break;
    case OP_ADDPTR: return moved_pointer(in);
    case OP_HINT: return hinted(in);
    case OP_BROADCAST:
    case OP_RESHAPE:
    case OP_TRANS:
    case OP_SPLIT: return viewed(in);
    case OP_LOAD:
        return ir_int_attr(in->op, "volatile") ? nothing : constant_along(in->constant, 0, ANY_MAGNITUDE);
    case OP_INLINE_ASM: return nothing;
    default: break;
    }
    if (ir_has_trait(in->op, TRAIT_ELEMENTWISE) && ir_operand_count(in->op))
        return constant_along(in->constant, 0, ANY_MAGNITUDE);
    Facts facts = nothing;
    for (int i = 0; i < ir_operand_count(in->op); i++)
        facts.roots |= facts_of(in->table, ir_operand(in->op, i))->roots;
    return facts;
}

static void record(FactTable *table, MlirValue value, Facts facts) {
    int width = scalar_bits(ir_scalar(value));
    EACH_BIT(bit, facts.known)
        set_step(&facts, bit, sign_extend(step_of(&facts, bit), width));
    if (facts.magnitude >= width)
        facts.magnitude = ANY_MAGNITUDE;
    Facts *slot = table_get(&table->facts, value.ptr);
    if (!slot)
        table_set(&table->facts, value.ptr, slot = ARENA_NEW(table->ir->arena, Facts, 1));
    *slot = facts;
}

static void describe_params(FactTable *table) {
    for (int i = 0; i < table->ir->params.count; i++) {
        const IrParam *param = &table->ir->params.items[i];
        MlirValue value = ir_argument(ir_body(table->ir->kernel, 0), i);
        bool is_pointer = ir_scalar(value) == SCALAR_POINTER;
        Facts facts = {.zeros = log2_ceil(param->divisibility),
                       .magnitude = ANY_MAGNITUDE,
                       .roots = is_pointer ? 1ULL << i % OTHER_ROOT : nothing.roots};
        if (!table->hopes && !param->measured)
            facts.zeros = MAX(facts.zeros, HOPED_ZEROS);
        record(table, value, facts);
    }
}

static void describe_induction(FactTable *table, MlirOperation loop) {
    const Facts *lower = facts_of(table, ir_operand(loop, 0)), *upper = facts_of(table, ir_operand(loop, 1));
    MlirValue variable = ir_argument(ir_body(loop, 0), 0);
    int magnitude = MIN(upper->magnitude, scalar_bits(ir_scalar(variable)) - 1);
    record(table, variable,
           constant_along(0, MIN(lower->zeros, facts_of(table, ir_operand(loop, 2))->zeros),
                          lower->magnitude == ANY_MAGNITUDE ? ANY_MAGNITUDE : magnitude));
}

/* In arithmetic on integers, any operand may be the address. */
static uint64_t roots_of_integer(const FactTable *table, MlirOperation op) {
    uint64_t roots = 0;
    for (int i = 0; i < ir_operand_count(op); i++)
        roots |= facts_of(table, ir_operand(op, i))->roots & ~nothing.roots;
    return roots ? roots : nothing.roots;
}

static void transfer(void *context, MlirOperation op) {
    FactTable *table = context;
    if (ir_opcode(op) == OP_FUNC) {
        table->rounds++;
        describe_params(table);
    }
    if (ir_opcode(op) == OP_FOR)
        describe_induction(table, op);
    if (ir_has_trait(op, TRAIT_NESTED) || !ir_result_count(op))
        return;
    Inputs in = {
        table, op,           facts_of(table, ir_operand(op, 0)), facts_of(table, ir_operand(op, 1)), ~0U,
        0,     !table->hopes};
    for (int i = 0; i < ir_operand_count(op); i++)
        in.constant &= facts_constant_bits(facts_of(table, ir_operand(op, i)));
    in.width = ir_operand_count(op) ? scalar_bits(ir_scalar(ir_operand(op, 0))) : 0;
    for (int i = 0; i < ir_result_count(op); i++) {
        Facts facts = of_result(&in, ir_result(op, i));
        if (ir_has_trait(op, TRAIT_ELEMENTWISE) && ir_scalar(ir_result(op, i)) != SCALAR_POINTER)
            facts.roots = roots_of_integer(table, op);
        record(table, ir_result(op, i), facts);
    }
}

static bool join(void *context, MlirValue to, MlirValue from) {
    FactTable *table = context;
    const Facts *old = table_get(&table->facts, to.ptr);
    if (!old) {
        record(table, to, *facts_of(table, from));
        return true;
    }
    Facts facts = meet(old, facts_of(table, from));
    /* A sum that grows at every pass would take as many passes as it has bits. */
    if (facts.magnitude > old->magnitude && mlirValueIsABlockArgument(to))
        facts.magnitude = ANY_MAGNITUDE;
    /* So would a number that is halved. */
    if (facts.zeros < old->zeros && table->rounds > PATIENT_ROUNDS)
        facts.zeros = 0;
    if (table->rounds > MOST_ROUNDS && ir_is_loop(ir_owner(to)))
        facts = (Facts){.magnitude = ANY_MAGNITUDE, .roots = UINT64_MAX};
    bool changed = facts.known != old->known || facts.zeros != old->zeros ||
                   facts.magnitude != old->magnitude || facts.roots != old->roots;
    record(table, to, facts);
    return changed;
}

static FactTable infer(Ir *ir, const FactTable *hopes) {
    FactTable table = {ir, hopes, .facts.arena = ir->arena};
    ir_solve(ir, &(Dataflow){&table, transfer, join});
    return table;
}

FactTable facts_hope(Ir *ir) {
    return infer(ir, NULL);
}

FactTable facts_prove(const FactTable *hopes) {
    return infer(hopes->ir, hopes);
}
