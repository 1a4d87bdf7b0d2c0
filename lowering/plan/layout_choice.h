/* Which layout each block gets. Choosing is apart from rewriting the IR to match. */
#pragma once

#include "lowering/plan/free_values.h"
#include "lowering/plan/passes.h"

typedef struct LayoutChoice {
    Planner *planner;
    FreeValues free_values;
    Table of_values; /* for every block that is neither free nor a tile */
    Table of_ops;    /* the layout that an op works in: its result's, or for a reduction or a store, its
                        operand's */
} LayoutChoice;

LayoutChoice choose_layouts(Planner *p);
/* Whether the value is a block in registers. */
bool needs_layout(const Ir *ir, MlirValue value);
/* What an op that works in `layout` needs of an operand. NULL if any layout will do. */
const Layout *operand_layout(const Planner *p, MlirOperation op, int index, const Layout *layout);
/* For a block that nothing has a preference about. */
const Layout *default_layout(const Planner *p, MlirValue value);
