/* A free value is a block that is cheaper to compute afresh in any layout than to convert: index arithmetic,
 * and cheap work on broadcasts. It has no layout of its own. */
#pragma once

#include "ir/rewrite.h"

typedef struct FreeValues {
    Ir *ir;
    Table known;
} FreeValues;

/* Classifies the blocks that the kernel has now. */
FreeValues free_values(Ir *ir);
bool is_free(const FreeValues *table, MlirValue value);
/* Whether it is free, and made from scalars alone. */
bool is_index_arithmetic(const FreeValues *table, MlirValue value);
