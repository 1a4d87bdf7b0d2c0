/* Temporary folders. */
#pragma once

#include "runtime/internal.h"

/* A new private folder in `parent`, or in the system's place for NULL. On failure NULL, and errno says why.
 */
const char *scratch_create(Arena *arena, const char *parent);
/* With all that is in it. Does nothing for NULL. */
void scratch_remove(const char *folder);
