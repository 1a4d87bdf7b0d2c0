/* Making statuses inside the library, and reading the options structs that callers pass. */
#pragma once

#include "runtime/internal.h"

/* The diagnostics so far, rendered. */
tcc_status *status_from_diags(tcc_code code, const Diags *diags) __attribute__((returns_nonnull));

/* Copies a caller's options, whose struct may be older and smaller than ours, or newer and larger. */
tcc_status *status_read_options(void *out_options, size_t size, const void *given);
