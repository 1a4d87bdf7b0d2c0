/* Functions of an fp32 or an fp64 that need no library. They are within 2 ulp over the whole range, except
 * that exp and exp2 of an fp32 are the chip's approximation, as in Triton. */
#pragma once

#include "lowering/emit/code.h"

LLVMValueRef math_exp(const Code *code, LLVMValueRef x);
LLVMValueRef math_exp2(const Code *code, LLVMValueRef x);
LLVMValueRef math_log(const Code *code, LLVMValueRef x);
LLVMValueRef math_log2(const Code *code, LLVMValueRef x);
LLVMValueRef math_sin(const Code *code, LLVMValueRef x);
LLVMValueRef math_cos(const Code *code, LLVMValueRef x);
LLVMValueRef math_erf(const Code *code, LLVMValueRef x);
/* Exact, and with the sign of x, as C's fmod. */
LLVMValueRef math_remainder(const Code *code, LLVMValueRef x, LLVMValueRef y);
