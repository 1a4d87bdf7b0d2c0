/* The structure of addresses and masks, in terms of run-time scalars.
 *
 * A form says that a block is `base + sum(strides[axis] * coordinate)`, modulo its width, wherever the
 * uniform condition `holds` is true. The scalars are built into the IR as they are needed; unused ones are
 * dead code. */
#pragma once

#include "ir/rewrite.h"

enum { FORM_MAX_RANK = 5 };

typedef struct Form {
    Shape shape;
    MlirValue base;                   /* a pointer, for a block of pointers */
    MlirValue strides[FORM_MAX_RANK]; /* then these count elements, in i64 */
    MlirValue holds;
} Form;

typedef struct FormTable {
    Ir *ir;
    Table forms;
    int depth;
} FormTable;

/* NULL if the block has no such form. */
const Form *form_of(FormTable *table, MlirValue block);

/* The tt.strided_ptr that is the pointers wherever their form holds. */
MlirValue form_build_pointers(IrBuilder *b, const Form *pointers);

/* These build a uniform test, and give NO_VALUE if there is none to make. A test may be false needlessly. */

/* Whether every element of the mask is true. */
MlirValue form_test_all(FormTable *table, IrBuilder *b, MlirValue mask);
/* Whether the mask is the same across each aligned run of `run` elements along `axis`. */
MlirValue form_test_runs(FormTable *table, IrBuilder *b, MlirValue mask, int axis, int run);
/* Whether such runs of the pointers are contiguous, and aligned to their size. */
MlirValue form_test_vectors(IrBuilder *b, const Form *pointers, int axis, int run);
