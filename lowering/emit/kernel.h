#pragma once

#include "lowering/emit/code.h"

/* Adds the kernel to `code->module`, as `code->function`. Returns false after reporting an error. */
bool emit_kernel(Code *code, const LaunchPlan *plan);
