/* Putting off Ctrl-C and its like until we have cleaned up. Whatever waits for long checks for them. */
#pragma once

#include "runtime/internal.h"

void interruption_defer(void);
bool interruption_is_pending(void);
/* A failure, if one is pending. */
tcc_status *interruption_check(void);
/* One that is pending ends the process now. */
void interruption_allow(void);
