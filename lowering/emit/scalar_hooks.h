/* What elementwise code and debugging need from a vendor, beyond LLVM's own instructions. */
#pragma once

#include "lowering/emit/code.h"

typedef enum Rounding { ROUND_NEAREST_EVEN, ROUND_TOWARD_ZERO } Rounding;

/* The chip's fast functions of an fp32, good to about 2 ulp. They may take subnormal numbers for zero. */
typedef enum Approximation {
    APPROXIMATE_EXP2,
    APPROXIMATE_EXP2_SUBNORMAL, /* gives subnormal results too */
    APPROXIMATE_RECIPROCAL,
    APPROXIMATE_SQRT,
    APPROXIMATE_RSQRT,
    APPROXIMATE_RSQRT_F64, /* of any fp64 */
} Approximation;

typedef struct ScalarHooks {
    LLVMValueRef (*approximate)(const Code *code, Approximation function, LLVMValueRef x);
    /* fp32, within 2 ulp over the whole range. */
    LLVMValueRef (*divide)(const Code *code, LLVMValueRef x, LLVMValueRef y);
    /* Truncates an fp32 or fp64 to 16, 32 or 64 bits, and saturates. */
    LLVMValueRef (*float_to_int)(const Code *code, LLVMValueRef x, int bits, bool is_signed);
    /* Converts a value or a pair in one instruction that LLVM would not choose; NULL if there is none. */
    LLVMValueRef (*convert_float)(const Code *code, LLVMValueRef x, Scalar from, Scalar to,
                                  Rounding rounding);

    /* The letters that name registers in the constraints of inline assembly, and what each holds.
     * Without `asm_registers`, each is one 32-bit register or a pair, as its operand needs. */
    const char *asm_letters;
    const Scalar *asm_registers;

    const char *library_advice; /* how to get the library of tt.extern_elementwise */
    void (*configure_library)(const Code *code);
    /* Optional, for a library other than libdevice: its name for one of libdevice's functions, and the code
     * of those that it lacks (NULL for any other). */
    const char *(*library_symbol)(Arena *arena, const char *symbol);
    LLVMValueRef (*library_stand_in)(const Code *code, const char *symbol, LLVMTypeRef type,
                                     LLVMValueRef *args);

    /* The strings are pointers in the default address space, and the arguments are promoted as in C. */
    void (*print)(const Code *code, LLVMValueRef format, int count, LLVMValueRef *args);
    void (*fail_assertion)(const Code *code, LLVMValueRef message, LLVMValueRef file, int line,
                           LLVMValueRef function);
} ScalarHooks;

static inline LLVMValueRef emit_approximation(const Code *code, Approximation function, LLVMValueRef x) {
    return code->target->scalar_hooks->approximate(code, function, x);
}
