/* Conversions to and from floats. Each rounds once, and gives the same result on every chip. */
#pragma once

#include "lowering/emit/scalar_hooks.h"

/* Of a value or a pair. Rounding to fp8 saturates. */
LLVMValueRef cast_float(const Code *code, LLVMValueRef x, Scalar from, Scalar to, Rounding rounding);
/* `x` is an element of `source`, or a pair of them. How `source` was made may allow a faster way. */
LLVMValueRef cast_int_to_float(const Code *code, LLVMValueRef x, MlirValue source, bool is_signed, Scalar to);
/* Saturates; but as in Triton's code, a byte is the low half of the 16-bit result. */
LLVMValueRef cast_float_to_int(const Code *code, LLVMValueRef x, Scalar from, Scalar to, bool is_signed);
