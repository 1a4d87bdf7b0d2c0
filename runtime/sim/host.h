/* Compiling a rewritten module for the host, with ORC. */
#pragma once

#include "runtime/sim/machine.h"

/* NULL on failure. */
LLVMOrcLLJITRef sim_create_jit(SimFailure *failure);
/* Takes over the module and its context. */
bool sim_add_module(LLVMOrcLLJITRef jit, LLVMModuleRef module, LLVMContextRef context, SimFailure *failure);
/* The first look-up compiles the module. */
bool sim_find_symbol(LLVMOrcLLJITRef jit, const char *name, uint64_t *out_address, SimFailure *failure);
