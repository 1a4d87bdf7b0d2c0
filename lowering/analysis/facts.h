/* What is known at compile time about the integers, pointers and masks of a kernel.
 *
 * For some bits of an element's index, setting the bit is known to add a fixed step to the value, modulo its
 * width: 0 along a broadcast, 1, 2, 4... along a contiguous run. An element with none of those bits set is a
 * leader, and each value is its leader's plus its steps. Being per bit, this passes through every view
 * intact. */
#pragma once

#include "ir/ir.h"
#include "lowering/layout/index.h"

enum { ANY_MAGNITUDE = 64 };

typedef struct Facts {
    Bits known;
    int64_t steps[MAX_BITS]; /* a pointer's are in bytes */
    int zeros;               /* trailing zero bits of every leader */
    int magnitude;           /* every value is at least 0 and below 2 to this power; or ANY_MAGNITUDE */
    uint64_t roots;          /* the parameters that a pointer may derive from, one bit each, modulo 63 */
} Facts;

typedef struct FactTable {
    Ir *ir;
    const struct FactTable *hopes; /* NULL if these are the hopes */
    Table facts;
    int rounds; /* over the kernel, so far */
} FactTable;

/* What probably holds: unmeasured arguments are aligned, nothing wraps, dividends are not negative, and `i %
 * n` is `i`. It picks layouts, and says which run-time tests are worth making. */
FactTable facts_hope(Ir *ir);
FactTable facts_prove(const FactTable *hopes);
/* Nothing is known of a value that was made after the inference. */
const Facts *facts_of(const FactTable *table, MlirValue value);

/* The bits along which the value does not change. */
Bits facts_constant_bits(const Facts *facts);
/* The trailing zero bits of every element that has none of the bits `within` set. */
int facts_zeros(const Facts *facts, Bits within);
/* How many elements from the index bit `first` on are `unit` apart. */
int facts_run(const Facts *facts, Bits first, int64_t unit);
