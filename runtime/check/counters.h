/* The `while` loops whose number of passes is known when they start. */
#pragma once

#include "ir/rewrite.h"

/* The loop's test compares a counter with a bound, or else is a fixed condition, which is compared with 0. */
typedef struct Counter {
    IntPredicate predicate;
    MlirValue values[3]; /* known before the loop: both sides at first and the step, or only the condition */
    int value_count;
    int side; /* the counter's */
    bool counts_down;
} Counter;

/* From each such loop to its Counter. Moves what bounds and steps are computed from out of their loops. */
Table counters_find(Ir *ir);
