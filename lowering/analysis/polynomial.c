#include "lowering/analysis/polynomial.h"

#include "lowering/layout/index.h"

enum { MAX_VISITS = 1024, MAX_DEPTH = 48, MAX_RANK = 3 };

static const Polynomial invalid = {.invalid = true};

static bool same_product(const Term *a, const Term *b) {
    if (a->axis != b->axis || a->count != b->count)
        return false;
    /* Factors stay in the order that they came in, so that the code built from them does not vary between
     * runs. */
    unsigned matched = 0;
    for (int i = 0, j; i < a->count; i++) {
        for (j = 0; j < b->count && ((matched >> j & 1) || !ir_same(a->factors[i], b->factors[j]));)
            j++;
        if (j == b->count)
            return false;
        matched |= 1U << j;
    }
    return true;
}

static void add_term(Polynomial *sum, const Term *term, int64_t scale) {
    int64_t coefficient;
    sum->invalid |= __builtin_mul_overflow(term->coefficient, scale, &coefficient);
    Term *slot = sum->terms, *end = sum->terms + sum->count;
    while (slot < end && !same_product(slot, term))
        slot++;
    if (slot < end) {
        sum->invalid |= __builtin_add_overflow(slot->coefficient, coefficient, &slot->coefficient);
        if (!slot->coefficient)
            *slot = sum->terms[--sum->count];
    } else if (sum->count == MAX_TERMS) {
        sum->invalid = true;
    } else if (coefficient) {
        *slot = *term;
        slot->coefficient = coefficient;
        sum->count++;
    }
}

static Polynomial single(Term term) {
    return (Polynomial){.count = term.coefficient != 0, .terms = {term}};
}

Polynomial polynomial_constant(int64_t value) {
    return single((Term){.coefficient = value, .axis = NO_AXIS});
}

Polynomial polynomial_add(const Polynomial *x, int64_t scale, const Polynomial *y) {
    Polynomial sum = *x;
    sum.invalid |= y->invalid;
    for (int i = 0; i < y->count; i++)
        add_term(&sum, &y->terms[i], scale);
    return sum;
}

Polynomial polynomial_multiply(const Polynomial *x, const Polynomial *y) {
    Polynomial product = {.invalid = x->invalid || y->invalid};
    for (const Term *a = x->terms; a < x->terms + x->count; a++) {
        for (const Term *b = y->terms; b < y->terms + y->count; b++) {
            if (a->count + b->count > MAX_FACTORS || (a->axis != NO_AXIS && b->axis != NO_AXIS))
                return invalid;
            Term term = *a;
            term.axis = a->axis == NO_AXIS ? b->axis : a->axis;
            for (int i = 0; i < b->count; i++)
                term.factors[term.count++] = b->factors[i];
            add_term(&product, &term, b->coefficient);
        }
    }
    return product;
}

bool polynomial_equal(const Polynomial *x, const Polynomial *y) {
    Polynomial difference = polynomial_add(x, -1, y);
    return !difference.invalid && !difference.count;
}

bool polynomial_is(const Polynomial *x, int64_t constant) {
    Polynomial y = polynomial_constant(constant);
    return polynomial_equal(x, &y);
}

Polynomial polynomial_along(const Polynomial *x, int axis) {
    Polynomial part = {.invalid = x->invalid};
    for (int i = 0; i < x->count; i++) {
        Term term = x->terms[i];
        term.axis = NO_AXIS;
        add_term(&part, &term, x->terms[i].axis == axis);
    }
    return part;
}

static bool is_induction_variable(MlirValue value) {
    return mlirValueIsABlockArgument(value) && ir_opcode(ir_owner(value)) == OP_FOR && !ir_position(value);
}

static int factor_range(Guard *guard, MlirValue factor) {
    return is_induction_variable(factor) ? guard_pass_number(guard, ir_owner(factor))
                                         : guard_range(guard, factor);
}

static bool is_exact(Guard *guard, MlirValue factor) {
    return guard_is_exact(guard, factor_range(guard, factor));
}

Polynomial polynomial_part(Guard *guard, const Polynomial *x, bool exact) {
    Polynomial part = {.invalid = x->invalid};
    for (const Term *term = x->terms; term < x->terms + x->count; term++) {
        bool all_exact = true;
        for (int i = 0; i < term->count; i++)
            all_exact &= is_exact(guard, term->factors[i]);
        add_term(&part, term, all_exact == exact);
    }
    return part;
}

static int term_range(Guard *guard, const Term *term, bool exact_factors_only) {
    int node = guard_constant(guard, term->coefficient);
    for (int i = 0; i < term->count; i++)
        if (!exact_factors_only || is_exact(guard, term->factors[i]))
            node = guard_combine(guard, PLAN_MULTIPLY, node, factor_range(guard, term->factors[i]));
    return node;
}

int polynomial_range(Guard *guard, const Polynomial *x) {
    int node = x->invalid ? NO_NODE : guard_constant(guard, 0);
    for (int i = 0; i < x->count; i++)
        node = guard_combine(guard, PLAN_ADD, node, term_range(guard, &x->terms[i], false));
    return node;
}

bool polynomial_require_multiple(Guard *guard, const Polynomial *x, int multiple) {
    for (const Term *term = x->terms; term < x->terms + x->count; term++)
        if (term->coefficient % multiple &&
            !guard_require(guard, (PlanCheck){term_range(guard, term, true), multiple, INT64_MIN, INT64_MAX}))
            return false;
    return !x->invalid;
}

MlirValue polynomial_build(IrBuilder *b, const Polynomial *x) {
    MlirValue sum = ir_i64(b, 0);
    for (const Term *term = x->terms; term < x->terms + x->count; term++) {
        MlirValue product = ir_i64(b, term->coefficient);
        for (int i = 0; i < term->count; i++) {
            MlirValue factor = term->factors[i];
            MlirOperation loop = ir_owner(factor);
            if (is_induction_variable(factor))
                factor = ir_binary(b, OP_DIVUI, ir_binary(b, OP_SUBI, factor, ir_operand(loop, 0)),
                                   ir_operand(loop, 2));
            product = ir_binary(b, OP_MULI, ir_resize_int(b, factor, SCALAR_I64), product);
        }
        sum = ir_binary(b, OP_ADDI, sum, product);
    }
    return sum;
}

/* Taking IR apart. `axes` gives, for each axis of the value, the axis of the whole block that it runs along.
 */

typedef struct Reader {
    Guard *guard;
    Bounds *wraps;
    int depth, visits;
} Reader;

static Polynomial read_value(Reader *r, MlirValue value, const int *axes);

static Polynomial factor(MlirValue value) {
    return single((Term){1, NO_AXIS, 1, {value}});
}

/* Elements that fit their type can be further apart than it can say, but only along an axis of two. A form
 * widens that stride, and so needs it not to wrap either. */
static bool require_strides_fit(Guard *guard, MlirValue value, int range) {
    Shape shape = ir_shape(value);
    int64_t most = INT64_MAX >> (64 - scalar_bits(ir_scalar(value)));
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.extents[axis] == 2)
            return guard_require(
                guard, (PlanCheck){guard_combine(guard, PLAN_SUBTRACT, range, range), 1, -most, most});
    return true;
}

/* A narrow integer is its polynomial only if it did not wrap, which having a range makes the guard check. */
static Polynomial read_unwrapped(Reader *r, MlirValue value, const int *axes) {
    int range = guard_range(r->guard, value);
    return range != NO_NODE && require_strides_fit(r->guard, value, range) ? read_value(r, value, axes)
                                                                           : invalid;
}

static Polynomial read_argument(Reader *r, MlirValue value) {
    MlirOperation loop = ir_owner(value);
    MlirValue step = is_induction_variable(value) ? ir_operand(loop, 2) : induction_step(value);
    if (!step.ptr)
        return factor(value);
    Polynomial start = read_value(r, ir_first_value(value), NULL);
    Polynomial passes = factor(ir_argument(ir_body(loop, 0), 0)), each = read_unwrapped(r, step, NULL);
    Polynomial gain = polynomial_multiply(&passes, &each);
    return polynomial_add(&start, ir_scalar(value) == SCALAR_POINTER ? ir_pointee_bytes(value) : 1, &gain);
}

static bool view_axes(MlirOperation view, const int *axes, int *out_axes) {
    Shape from = ir_shape(ir_operand(view, 0)), to = ir_shape(ir_result(view, 0));
    if (from.rank > MAX_RANK)
        return false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        out_axes[axis] = NO_AXIS;
    for (int axis = 0; axis < to.rank; axis++) {
        int source = view_source_axis(view, axis);
        if (source == AXIS_MIXED)
            return false;
        if (source != AXIS_NEW)
            out_axes[source] = axes[axis];
    }
    return true;
}

static Polynomial read_wrap(Reader *r, MlirOperation op, const int *axes) {
    MlirValue dividend = ir_operand(op, 0), divisor = ir_operand(op, 1);
    if (!r->wraps || ir_definer_opcode(divisor) != OP_SPLAT ||
        ir_definer_opcode(ir_operand(ir_definer(divisor), 0)) == OP_CONSTANT)
        return invalid;
    if (!guard_require(r->guard, (PlanCheck){guard_range(r->guard, dividend), 1, 0, INT64_MAX}))
        return invalid;
    Polynomial index = read_unwrapped(r, dividend, axes), limit = read_unwrapped(r, divisor, axes);
    VEC_PUSH(r->guard->ir->arena, r->wraps, polynomial_add(&index, -1, &limit));
    return index;
}

static Polynomial read_result(Reader *r, MlirOperation op, const int *axes) {
    Opcode opcode = ir_opcode(op);
    MlirValue result = ir_result(op, 0), first = ir_operand(op, 0), second = ir_operand(op, 1);
    Polynomial x, y;
    int inner_axes[MAX_RANK];
    switch (opcode) {
    case OP_MAKE_RANGE:
        x = polynomial_constant(ir_int_attr(op, "start"));
        y = single((Term){.coefficient = axes[0] != NO_AXIS, .axis = axes[0]});
        return polynomial_add(&x, 1, &y);
    case OP_SPLAT:
    case OP_HINT: return read_value(r, first, axes);
    case OP_EXTSI: return read_unwrapped(r, first, axes);
    case OP_ADDI:
    case OP_SUBI:
    case OP_MULI:
        x = read_value(r, first, axes);
        y = read_value(r, second, axes);
        return opcode == OP_MULI ? polynomial_multiply(&x, &y)
                                 : polynomial_add(&x, opcode == OP_ADDI ? 1 : -1, &y);
    case OP_ADDPTR:
        x = read_value(r, first, axes);
        y = ir_scalar(second) == SCALAR_I64 ? read_value(r, second, axes) : read_unwrapped(r, second, axes);
        return polynomial_add(&x, ir_pointee_bytes(first), &y);
    case OP_TRUNCI: return read_value(r, first, axes);
    default:
        if (!ir_is_block(result))
            return factor(result);
        if (opcode == OP_REMSI || opcode == OP_REMUI)
            return read_wrap(r, op, axes);
        return ir_has_trait(op, TRAIT_VIEW) && view_axes(op, axes, inner_axes)
                   ? read_value(r, first, inner_axes)
                   : invalid;
    }
}

static Polynomial read_value(Reader *r, MlirValue value, const int *axes) {
    int64_t constant;
    if (ir_match_int(value, &constant))
        return polynomial_constant(constant);
    MlirOperation op = ir_definer(value);
    if (++r->visits > MAX_VISITS || r->depth == MAX_DEPTH || ir_scalar(value) == SCALAR_I1 ||
        (ir_is_block(value) && !op.ptr) || (op.ptr && ir_result_count(op) > 1))
        return invalid;
    r->depth++;
    Polynomial polynomial = op.ptr ? read_result(r, op, axes) : read_argument(r, value);
    r->depth--;
    return polynomial;
}

static const int own_axes[MAX_RANK] = {0, 1, 2};

Polynomial polynomial_of(Guard *guard, MlirValue value, Bounds *wraps) {
    return ir_shape(value).rank > MAX_RANK
               ? invalid
               : read_value(&(Reader){.guard = guard, .wraps = wraps}, value, own_axes);
}

static bool read_comparison(Reader *r, MlirOperation op, const int *axes, Bounds *bounds) {
    IntPredicate predicate = ir_opcode(op) == OP_CMPI ? ir_int_attr(op, "predicate") : CMP_EQ;
    if (predicate < CMP_SLT || predicate > CMP_SGE)
        return false;
    int lesser = predicate == CMP_SGT || predicate == CMP_SGE;
    Polynomial low = read_unwrapped(r, ir_operand(op, lesser), axes),
               high = read_unwrapped(r, ir_operand(op, !lesser), axes);
    Polynomial gap = polynomial_add(&low, -1, &high),
               slack = polynomial_constant(predicate == CMP_SLE || predicate == CMP_SGE);
    VEC_PUSH(r->guard->ir->arena, bounds, polynomial_add(&gap, -1, &slack));
    return !gap.invalid;
}

static bool read_bounds(Reader *r, MlirValue mask, const int *axes, Bounds *bounds, int depth) {
    MlirOperation op = ir_definer(mask);
    int inner_axes[MAX_RANK];
    if (++r->visits > MAX_VISITS || depth == MAX_DEPTH)
        return false;
    if (ir_has_trait(op, TRAIT_VIEW))
        return view_axes(op, axes, inner_axes) &&
               read_bounds(r, ir_operand(op, 0), inner_axes, bounds, depth + 1);
    if (ir_opcode(op) == OP_ANDI)
        return read_bounds(r, ir_operand(op, 0), axes, bounds, depth + 1) &&
               read_bounds(r, ir_operand(op, 1), axes, bounds, depth + 1);
    return read_comparison(r, op, axes, bounds);
}

bool polynomial_bounds(Guard *guard, MlirValue mask, Bounds *out_bounds) {
    return ir_shape(mask).rank <= MAX_RANK &&
           read_bounds(&(Reader){.guard = guard}, mask, own_axes, out_bounds, 0);
}
