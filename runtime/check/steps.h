/* A kernel as the checker runs it: a flat list of steps, each of which works on whole blocks in a program's
 * frame. A program can stop between any two steps, so it needs no stack. */
#pragma once

#include "ir/fold.h"
#include "ir/rewrite.h"
#include "runtime/check/check.h"
#include "runtime/floats.h"
#include "runtime/sim/sim.h"

/* What is suspect about an element, the gravest last. */
typedef enum Suspicion {
    SUSPICION_NONE,
    SUSPICION_WRAPPED,   /* it comes from a sum or a product that overflowed int32 */
    SUSPICION_CANCELLED, /* it is defined unless an undefined float, such as one times zero, is not finite */
    SUSPICION_CLAMPED,   /* undefined, but kept within bounds, so that it may serve as an index */
    SUSPICION_UNDEFINED,
} Suspicion;

/* A suspicion, and the number of the step that gave rise to it. Of two marks, the greater wins. */
typedef uint32_t Mark;
enum { MARK_SUSPICION_SHIFT = 28, MARK_UNWRITTEN = 1 << 27 /* read from memory that nothing has written */ };

typedef struct Element {
    uint64_t bits; /* zero-extended */
    Mark mark;
    uint32_t origin; /* of a pointer: 1 + the parameter that it comes from, or 0 if that is not known */
} Element;

/* Where a value is in a frame, in elements. */
typedef struct Slot {
    size_t offset;
    int count;
} Slot;

typedef struct Instance Instance;
typedef struct Step Step;
typedef void Action(Instance *instance, const Step *step);

struct Step {
    Action *run;
    MlirOperation op;
    int number;
    int count; /* of elements to work on; 0 in a region that works on many lanes at once */
    const Slot *inputs, *outputs;
    int input_count, output_count;
    int target;       /* the number of the step to jump to */
    Slot state;       /* one element that is this step's alone */
    const void *data; /* the action's own */
};

enum { ROUTINE_LANES = 128 };

/* The region of a reduction, a scan or a map. Its steps run on up to `lanes` scalars at once. */
typedef struct Routine {
    int first, end, lanes;
    Slot *arguments, *results;
    Slot *copies; /* room for the op's operands */
} Routine;

struct CheckedKernel {
    Arena arena;
    Diags diags;
    const tcc_kernel *kernel;
    Ir ir;
    VEC(Step) steps;
    Slot *parameters;
    size_t frame_elements;
    bool polls, fences, prints; /* some step does */
    Table helpers;              /* see foreign.c */
    VEC(SimKernel *) loaded_helpers;
};

/* Each of these gives a step its action and its data, if the op is of its family. */
bool check_prepare_arithmetic(CheckedKernel *code, Step *step);
bool check_prepare_block(CheckedKernel *code, Step *step);
bool check_prepare_access(CheckedKernel *code, Step *step);
bool check_prepare_promise(CheckedKernel *code, Step *step);
/* For any elementwise op. */
void check_prepare_foreign(CheckedKernel *code, Step *step);
void check_prepare_combination(CheckedKernel *code, Step *step, const Routine *routine);

/* The data of the steps that enter a loop and that end its passes. */
typedef struct LoopFacts {
    int depth; /* in its nest, or 0 if the budget does not follow it */
    int bits;  /* of its counter */
    /* Of a `while` loop whose test compares a counter with a bound: */
    IntPredicate predicate;
    int counter_side;
    bool counts_down;
} LoopFacts;

/* Control flow (control.c). The comments list the inputs. */
Action check_copy;
Action check_carry;       /* a copy that notes whether it changed anything */
Action check_splat;       /* a scalar */
Action check_jump;        /* none */
Action check_jump_unless; /* a condition */
Action check_enter_for;   /* the counter, the bound and the step */
Action check_repeat_for;  /* the same */
Action check_enter_while; /* the values of its Counter, if it has one */
Action check_start_pass;  /* none */
Action check_end_pass;    /* none; the target is the step that starts a pass */

/* A copy of a value, to be a step's data. */
#define KEEP(code, Type, value) arena_copy(&(code)->arena, (Type[]){value}, sizeof(Type))

/* A block seen along one axis: how many elements the axes before it, it, and those after it span. */
typedef struct Axis {
    int outer, extent, inner;
} Axis;

static inline Axis check_axis(const Shape *shape, int axis) {
    Axis result = {1, 1, 1};
    for (int i = 0; i < shape->rank; i++)
        *(i < axis ? &result.outer : i == axis ? &result.extent : &result.inner) *= shape->extents[i];
    return result;
}

static inline Suspicion mark_suspicion(Mark mark) {
    return mark >> MARK_SUSPICION_SHIFT;
}

static inline Mark mark_from(Suspicion suspicion, const Step *step) {
    return (Mark)suspicion << MARK_SUSPICION_SHIFT | step->number;
}

static inline Mark mark_either(Mark a, Mark b) {
    return a > b ? a : b;
}

/* The mark, with a suspicion no graver than `limit`. */
static inline Mark mark_at_most(Mark mark, Suspicion limit) {
    return mark_suspicion(mark) > limit
               ? (Mark)limit << MARK_SUSPICION_SHIFT | mark % (1U << MARK_SUSPICION_SHIFT)
               : mark;
}

/* The mark if it casts doubt on whether the element is defined, and else none. */
static inline Mark mark_of_doubt(Mark mark) {
    return mark_suspicion(mark) > SUSPICION_WRAPPED ? mark : 0;
}
