/* Printing and assertions in one thread. The caller decides which threads run them. */
#pragma once

#include "lowering/emit/code.h"

/* As printf, with arguments that have had C's default promotions. */
void emit_print(Code *code, const char *format, int count, LLVMValueRef *args);
/* Promotes a value for emit_print, and returns its conversion, such as "%u". `hex` shows its bits. */
const char *emit_print_argument(Code *code, LLVMValueRef *in_out_value, Scalar scalar, bool is_signed,
                                bool hex);
/* Unless `holds`, stops the kernel with the message and the op's file and line. */
void emit_assert(Code *code, MlirOperation op, LLVMValueRef holds, const char *message);
/* A pointer to the text, in the default address space. */
LLVMValueRef emit_string(const Code *code, const char *text);
