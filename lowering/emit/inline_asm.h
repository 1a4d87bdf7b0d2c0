/* The user's own assembly: tt.elementwise_inline_asm. */
#pragma once

#include "lowering/emit/code.h"

/* As emit_elementwise. Reports whatever LLVM would not accept in the text or the constraints. */
bool emit_inline_asm(const Code *code, MlirOperation op, int count, LLVMValueRef *const *operands,
                     LLVMValueRef *const *results);
