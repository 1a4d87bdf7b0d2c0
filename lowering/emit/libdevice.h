/* The vendor's library of mathematical functions, which tt.extern_elementwise calls. */
#pragma once

#include "lowering/emit/code.h"

/* One element of a tt.extern_elementwise. libdevice_link finds out whether there is such a function. */
LLVMValueRef libdevice_call(const Code *code, MlirOperation op, LLVMValueRef *args);
/* Links in the functions that the module calls, marked for inlining. `out_linked` says whether there were
 * any. */
bool libdevice_link(Code *code, bool *out_linked);
