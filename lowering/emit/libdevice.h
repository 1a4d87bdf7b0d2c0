/* The vendor's library of mathematical functions, which tt.extern_elementwise calls. */
#pragma once

#include "lowering/emit/code.h"

/* One element of a tt.extern_elementwise. libdevice_link finds out whether there is such a function. */
LLVMValueRef libdevice_call(const Code *code, MlirOperation op, LLVMValueRef *args);
/* Links in the functions that the module calls, marked for inlining. `out_linked` says whether there were
 * any. */
bool libdevice_link(Code *code, bool *out_linked);
/* Links another of the vendor's libraries, which `what` needs. The path is NULL if it was not found. */
bool libdevice_link_file(const Code *code, const char *path, const char *what);
