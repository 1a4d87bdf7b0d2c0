/* What a kernel may ask of the target, and of the compiler's time. docs/limits.md has the figures.
 * Each check reports an error and returns false if the kernel asks for more. */
#pragma once

#include "ir/ir.h"
#include "lowering/target.h"

enum { MAX_LENGTH = 15000 };

/* Of block IR: its operations, weighted so that the time of planning follows the count. */
int64_t limits_length(const Ir *ir);
bool limits_check_length(const Ir *ir);
/* Of block IR too. It spares the planning of a kernel whose code would be far too long. */
bool limits_check_least_code(Ir *ir, int threads);
/* These are of layout IR. Blocks are unrolled into registers, so the first bounds the time in LLVM. */
bool limits_check_thread_code(Ir *ir);
bool limits_check_shared_memory(Ir *ir, const Target *target, int needed_bytes);

/* Gives the answer of `work`, which is run with `bytes` of stack however little the caller's thread has. */
bool limits_call_with_stack(const Ir *ir, size_t bytes, bool (*work)(void *context), void *context);
