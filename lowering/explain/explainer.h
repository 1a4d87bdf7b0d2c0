/* What the parts of an explanation share while it is being made. */
#pragma once

#include "ir/rewrite.h"
#include "lowering/explain/follow.h"
#include "lowering/layout/layout.h"
#include "lowering/lower.h"

/* The kernel's ops are visited twice over: each of them once, to describe it, and then as the example runs
 * them, to count. */
typedef struct Explainer {
    Ir *ir;
    const LowerOptions *options;
    Explanation *out;
    Follower follower;
    bool is_counting;
    const Layout *scalar_layout;
    OpList ops;
    Table slots; /* op -> its item of `ops` */
    Table spreads, accesses;
    OpList global_accesses; /* an op for each AccessFact of global memory */
    Table fact_of;          /* op -> that fact */
} Explainer;

Origin explain_origin(const Explainer *e, MlirOperation op);
/* The same for an op, its copies, and whatever any plan of the kernel makes of it. */
const void *explain_place(MlirOperation op);
/* A scalar is a block of rank 0 that every thread has a copy of. */
const Layout *explain_layout(const Explainer *e, MlirValue value);
Basis explain_basis(const Explainer *e, const Shape *shape, Bits set);
/* NULL for a value that has no layout. */
const Spread *explain_spread(Explainer *e, MlirValue value);
Spread *explain_new_spread(Explainer *e, const Shape *shape, const Linear *registers, const Linear *threads);

/* Copies of an op, as in an unrolled loop, share a fact if their instructions are alike. Returns whether it
 * is new. */
bool explain_find_access(Explainer *e, MlirOperation op, const AccessFact *wanted, AccessFact **out_fact);
void explain_count_request(Explainer *e, AccessFact *fact, WarpAccess *request, int warp);

/* "interior" or "edge" if the access has two versions, and else NULL. */
const char *explain_version(MlirOperation op);
bool explain_is_edge(MlirOperation op);
/* How many of the layout's warps each real one stands in for. */
int explain_passes(MlirOperation op);
/* The bytes that one instruction moves for a thread. */
int explain_width(const Ir *ir, MlirOperation op);

/* These ignore the ops that are not theirs. */
void explain_global(Explainer *e, MlirOperation op);
void explain_shared(Explainer *e, MlirOperation op);
void explain_structure(Explainer *e);
/* Gives the accesses to global memory their reasons and remedies. `block_ir` is the kernel before planning.
 */
void explain_advise(Explainer *e, MlirOperation block_ir);
