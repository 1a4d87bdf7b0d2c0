/* The shared memory that an op needs while it runs. Such an op writes it, meets a barrier, and reads it. */
#pragma once

#include "ir/ir.h"
#include "lowering/target.h"

int scratch_bytes(Ir *ir, const Target *target, MlirOperation op);
