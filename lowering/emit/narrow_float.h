/* Floats of 8 and 16 bits in software, for chips that lack a conversion. All take a value or a pair. */
#pragma once

#include "lowering/emit/scalar_hooks.h"

/* fp16 holds every value of every fp8 format. */
LLVMValueRef fp8_to_f16(const Code *code, LLVMValueRef x, Scalar from);
/* Saturates, except that rounding toward zero keeps an infinity where the format has one. */
LLVMValueRef narrow_from_f32(const Code *code, LLVMValueRef x, Scalar to, Rounding rounding);
LLVMValueRef fp8_abs(const Code *code, LLVMValueRef x, Scalar format);
/* Makes 16 bits of each byte, with `low` or `high` as the other byte; the one that is negative is unused. */
LLVMValueRef widen_bytes(const Code *code, LLVMValueRef bytes, int low, int high);
/* code_with on all the 16-bit lanes at once, as one integer: nothing may carry or shift between lanes. */
LLVMValueRef lanes_with(const Code *code, LLVMOpcode opcode, LLVMValueRef lanes, unsigned constant);
