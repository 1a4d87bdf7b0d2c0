/* Constant folding and local identities, one op at a time. */
#pragma once

#include "ir/ir.h"

/* A simpler value equal to the op's one result, or NO_VALUE. Whatever it needs is built before the op. */
MlirValue ir_fold(Ir *ir, MlirOperation op);
