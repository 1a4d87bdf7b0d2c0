/* The driver for forward analyses over structured control flow. */
#pragma once

#include "ir/ir.h"

typedef struct Dataflow {
    void *context;
    /* Sets what is known of the op's results and of the arguments of its blocks, other than those that
     * control flow passes in. It is called before the op's regions are visited. */
    void (*transfer)(void *context, MlirOperation op);
    /* Weakens what is known of `to`, if anything, so that it holds of `from` too. Returns whether it changed.
     */
    bool (*join)(void *context, MlirValue to, MlirValue from);
} Dataflow;

/* Visits the kernel in program order until nothing changes. */
void ir_solve(const Ir *ir, const Dataflow *flow);
