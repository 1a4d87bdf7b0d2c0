/* Follows one program of an example launch through the layout IR, computing its integers and pointers.
 *
 * What the kernel loads, or derives from floats, is made up: it is scattered, and comparisons of it hold. */
#pragma once

#include "ir/ir.h"
#include "lowering/explain/explanation.h"
#include "lowering/explain/inputs.h"
#include "lowering/layout/index.h"

/* The example's buffers are this many bits of address apart, from the first parameter's up. */
enum { BUFFER_SPACING_BITS = 40 };

typedef struct Sample {
    Bits varying; /* the index bits that an element may depend on */
    bool made_up;
    uint64_t arguments; /* as in Inputs */
    int64_t *elements;
    size_t capacity;
} Sample;

static inline int64_t sample_at(const Sample *sample, Bits index) {
    return sample->elements[index & sample->varying];
}

typedef struct Follower {
    Ir *ir;
    const ExampleLaunch *example;
    /* Called for each op that runs, once its operands have their samples. */
    void (*visit)(void *context, MlirOperation op);
    void *context;

    Table samples;
    VEC(Sample) in_transit;
    int64_t work;                /* roughly in elements computed. Past a limit, loops end early */
    int64_t held;                /* the elements of all samples. Past a limit, the program ends early */
    uint64_t deciding_arguments; /* those that branches and loops depended on */
    bool guessed_control, cut_short;
} Follower;

/* The parameter as a launch would pass it. */
uint64_t example_word(const Ir *ir, const ExampleLaunch *example, int parameter);

void follow_kernel(Follower *follower);
/* Of an integer or a pointer, or a block of them. */
const Sample *follow_sample(const Follower *follower, MlirValue value);
