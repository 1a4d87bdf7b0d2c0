/* What reductions and scans share: partial results, which may be absent, and combining them across threads.
 */
#pragma once

#include "lowering/emit/shared.h"
#include "lowering/layout/steps.h"

enum { MAX_WARPS = 64 };

/* One value for each of the op's operands. A user's combiner has no identity, so a partial result of no
 * elements is marked absent instead: `present` is a predicate, NULL if it always holds. With no values, it
 * never does. */
typedef struct Partial {
    LLVMValueRef *values;
    LLVMValueRef present;
} Partial;

typedef struct Combiner {
    Emitter *emitter;
    MlirOperation op;
    const Layout *layout;
    int width;             /* the number of operands */
    Opcode opcode;         /* as combiner_opcode gives it */
    LLVMValueRef identity; /* of that op, or NULL */
    Partial *partials;     /* by register; after a step, only those with none of its bits set count */
} Combiner;

/* Starts with the operands' elements. Padding is absent, unless `keep_padding`. */
Combiner combiner_start(Emitter *e, MlirOperation op, bool keep_padding);
Partial combiner_at(const Combiner *c, Bits index);

Partial partial_combine(const Combiner *c, Partial earlier, Partial later);
Partial partial_when(const Combiner *c, LLVMValueRef condition, Partial partial);
Partial partial_select(const Combiner *c, LLVMValueRef condition, Partial x, Partial y);
Partial partial_shuffle(const Combiner *c, Partial partial, LLVMValueRef lane, bool relative);

/* For a step over warps: publishes the thread's partials and waits for the others'; then reads, for one
 * register, the partial of each warp of the step, in the order of the index. */
void combiner_publish(const Combiner *c, const Step *step);
void combiner_collect(const Combiner *c, const Step *step, Bits index, bool keep_padding,
                      Partial *out_partials);
