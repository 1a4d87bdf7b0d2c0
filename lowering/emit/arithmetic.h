/* Arithmetic on one element. Every operand value is allowed: padding holds garbage, and must do no harm. */
#pragma once

#include "lowering/emit/code.h"

/* Shifts by the width or more shift everything out. Division by zero gives some number. */
LLVMValueRef emit_integer_arithmetic(const Code *code, Opcode opcode, const LLVMValueRef *args);

/* Whether the op has instructions for fp16 and bf16, and so also takes pairs of them. */
bool arithmetic_takes_halves(Opcode opcode);
LLVMValueRef emit_float_arithmetic(const Code *code, Opcode opcode, Scalar type, const LLVMValueRef *args);
/* fp32 division that leaves two multiplications for each further dividend of the same divisor. */
LLVMValueRef emit_division_by_shared(const Code *code, LLVMValueRef x, LLVMValueRef y);
