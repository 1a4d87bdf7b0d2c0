/* Choosing a target: by its name, or for a GPU. */
#pragma once

#include "lowering/target.h"
#include "runtime/internal.h"

#define DEFAULT_TARGET "sm_90"

tcc_status *targets_find(const char *name, const Target **out_target);
/* Whether a GPU whose own target is `device` runs code for the other. */
bool targets_can_run(const Target *device, const Target *code);
/* The newest that a GPU of this generation runs, or NULL. */
const Target *targets_best_for(const char *backend, int generation);
