/* What a kernel says to the host, however its vendor passes it on. Strings are given by address. */
#pragma once

#include "runtime/sim/machine.h"

/* Reads the argument at the cursor, of 4 or 8 bytes, and moves the cursor on. */
typedef uint64_t TakeArgument(Thread *thread, uint64_t *cursor, uint32_t size);

void sim_print(Thread *thread, uint64_t format_address, TakeArgument *take, uint64_t cursor);
_Noreturn void sim_fail_assertion(Thread *thread, uint64_t message_address);
