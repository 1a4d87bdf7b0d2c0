/* Assertions, and what a user promises the compiler. */
#include "runtime/check/checker.h"

#include <inttypes.h>
#include <string.h>

typedef struct Promise {
    const char *kind;
    Shape shape; /* of one element for a scalar */
    int values[IR_MAX_RANK];
    int bits;
    int unit; /* the distance between contiguous values */
    bool is_pointer;
} Promise;

static void check_assertion(Instance *instance, const Step *step) {
    const Element *condition = check_input(instance, step, 0);
    for (Spot spot = {instance, step, 0}; spot.element < step->count; spot.element++) {
        if (!check_is_defined(spot, condition[spot.element].mark, "is asserted"))
            return;
        if (!condition[spot.element].bits) {
            const char *message = step->data;
            check_fail(spot, "assertion failed%s%s", *message ? ": " : "", message);
            return;
        }
    }
}

static void check_assumption(Instance *instance, const Step *step) {
    const Element *condition = check_input(instance, step, 0);
    for (int i = 0; i < step->count && check_is_running(instance); i++)
        if (!condition[i].bits && !mark_of_doubt(condition[i].mark))
            check_fail((Spot){instance, step, i}, "false promise: the condition of tl.assume does not hold");
}

static bool differ_by(const Promise *p, Element before, Element x, int distance) {
    return mark_of_doubt(mark_either(before.mark, x.mark)) ||
           zero_extend(before.bits + distance, p->bits) == x.bits;
}

/* A block's multiple is that of the first value in each run of contiguous ones. */
static bool starts_run(const Promise *p, const Element *x, int i) {
    for (int number = 0; number < p->shape.rank; number++) {
        Axis axis = check_axis(&p->shape, number);
        if (i / axis.inner % axis.extent && differ_by(p, x[i - axis.inner], x[i], p->unit))
            return false;
    }
    return !mark_of_doubt(x[i].mark);
}

static void fail_multiple(Spot spot, const Promise *p, int64_t value, int multiple) {
    if (strcmp(p->kind, "descriptor") == 0 && p->is_pointer)
        check_fail(spot, "misaligned tensor descriptor: its base is %d bytes past a multiple of %d",
                   (int)((uint64_t)value % multiple), multiple);
    else if (strcmp(p->kind, "descriptor") == 0)
        check_fail(spot,
                   "misaligned tensor descriptor: a stride of %" PRId64
                   " elements is not a multiple of 16 bytes",
                   value);
    else if (p->is_pointer)
        check_fail(spot,
                   "false promise: tl.multiple_of is given an address that is %d bytes past a multiple of %d",
                   (int)((uint64_t)value % multiple), multiple);
    else
        check_fail(spot, "false promise: tl.multiple_of is given %" PRId64 ", which is not a multiple of %d",
                   value, multiple);
}

static void check_multiples(Instance *instance, const Step *step) {
    const Promise *p = step->data;
    const Element *x = check_input(instance, step, 0);
    for (int axis = 0; axis < p->shape.rank; axis++) {
        for (int i = 0; i < step->count && p->values[axis] > 1; i++) {
            int64_t value = sign_extend(x[i].bits, p->bits);
            if (value % p->values[axis] && starts_run(p, x, i)) {
                fail_multiple((Spot){instance, step, i}, p, value, p->values[axis]);
                return;
            }
        }
    }
}

/* In each aligned group, every value is `unit` more than the one before. */
static void check_groups(Instance *instance, const Step *step) {
    const Promise *p = step->data;
    const Element *x = check_input(instance, step, 0);
    for (int number = 0; number < p->shape.rank; number++) {
        Axis axis = check_axis(&p->shape, number);
        for (int i = 0; i < step->count && p->values[number] > 1; i++) {
            if (i / axis.inner % axis.extent % p->values[number] == 0 ||
                differ_by(p, x[i - axis.inner], x[i], p->unit))
                continue;
            check_fail((Spot){instance, step, i},
                       "false promise: tl.%s is given groups of %d, but this element is %" PRId64
                       "%s more than the one before it",
                       p->kind, p->values[number], sign_extend(x[i].bits - x[i - axis.inner].bits, p->bits),
                       p->is_pointer ? " bytes" : "");
            return;
        }
    }
}

static void check_nothing(Instance *instance, const Step *step) {
    (void)instance, (void)step;
}

static void prepare_hint(CheckedKernel *code, Step *step, const char *kind) {
    MlirValue x = ir_operand(step->op, 0);
    Promise p = {kind, ir_is_block(x) ? ir_shape(x) : (Shape){1, {1}}, .bits = scalar_bits(ir_scalar(x)),
                 .is_pointer = ir_scalar(x) == SCALAR_POINTER};
    ir_array_attr(step->op, "values", p.values, IR_MAX_RANK);
    bool is_constancy = strcmp(kind, "max_constancy") == 0;
    p.unit = is_constancy ? 0 : p.is_pointer ? ir_pointee_bytes(x) : 1;
    step->data = KEEP(code, Promise, p);
    step->run = scalar_is_float(ir_scalar(x))                         ? check_nothing
                : is_constancy || strcmp(kind, "max_contiguous") == 0 ? check_groups
                                                                      : check_multiples;
}

bool check_prepare_promise(CheckedKernel *code, Step *step) {
    Opcode opcode = ir_opcode(step->op);
    const char *kind = ir_string_attr(step->op, "kind");
    if (opcode == OP_ASSERT) {
        step->run = check_assertion;
        step->data = ir_string_attr(step->op, "message");
    } else if (opcode == OP_ASSUME || (opcode == OP_PROMISE && strcmp(kind, "assume") == 0)) {
        step->run = check_assumption;
    } else if (opcode == OP_PROMISE) {
        prepare_hint(code, step, kind);
    }
    return step->run;
}
