/* Constant folding and local identities, one op at a time. */
#pragma once

#include "ir/integers.h"
#include "ir/ir.h"

/* An elementwise op on integers, read once so that it can be applied to many elements. */
typedef struct IntOp {
    Opcode opcode;
    int bits; /* of the first operand */
    IntPredicate predicate;
} IntOp;

IntOp ir_int_op(MlirOperation op);
/* Fails for any other op, and where the answer is the GPU's to give: division by zero or by -1, and shifts
 * past the width. Only as many low bits of the answer count as the result has. */
bool ir_compute_ints(IntOp op, int64_t x, int64_t y, uint64_t *out);

/* A simpler value equal to the op's one result, or NO_VALUE. Whatever it needs is built before the op. */
MlirValue ir_fold(Ir *ir, MlirOperation op);
