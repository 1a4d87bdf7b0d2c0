/* The exact remainder of floats, by long division with digits as large as a float's integers allow. */
#include "lowering/emit/math/functions.h"
#include "lowering/emit/math/real.h"

#include <math.h>

/* A variable of a loop whose one block is being written. */
static LLVMValueRef loop_variable(const Code *code, LLVMValueRef initial, LLVMBasicBlockRef before) {
    LLVMValueRef phi = LLVMBuildPhi(code->builder, LLVMTypeOf(initial), "");
    LLVMAddIncoming(phi, &initial, &before, 1);
    return phi;
}

/* Returns the block before the loop. */
static LLVMBasicBlockRef begin_loop(const Code *code) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(code->builder), body = code_new_block(code, "loop");
    LLVMBuildBr(code->builder, body);
    LLVMPositionBuilderAtEnd(code->builder, body);
    return before;
}

static void repeat_while(const Code *code, LLVMValueRef condition, int count, LLVMValueRef *variables,
                         LLVMValueRef *next) {
    LLVMBasicBlockRef body = LLVMGetInsertBlock(code->builder), after = code_new_block(code, "done");
    for (int i = 0; i < count; i++)
        LLVMAddIncoming(variables[i], &next[i], &body, 1);
    LLVMBuildCondBr(code->builder, condition, body, after);
    LLVMPositionBuilderAtEnd(code->builder, after);
}

static LLVMValueRef less(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildFCmp(code->builder, LLVMRealOLT, x, y, "");
}

/* The divisor times the power of the radix that leaves one digit of quotient. */
static LLVMValueRef leading_place(const Code *code, LLVMValueRef dividend, LLVMValueRef divisor,
                                  double radix) {
    LLVMValueRef place = loop_variable(code, divisor, begin_loop(code));
    LLVMValueRef next = real_with(code, LLVMFMul, place, radix);
    repeat_while(code, code_both(code, less(code, place, next), less(code, next, dividend)), 1, &place,
                 &next);
    return place;
}

/* The rounded quotient is right or one too large, and either way the fma is exact. */
static LLVMValueRef remove_digit(const Code *code, LLVMValueRef rest, LLVMValueRef place) {
    LLVMValueRef quotient = code_binary(code, LLVMFDiv, rest, place);
    LLVMValueRef digit = CODE_INTRINSIC(code, "llvm.trunc", quotient);
    rest = real_fma(code, real_negate(code, digit), place, rest);
    return code_select(code, code_compare_float(code, LLVMRealOLT, rest, 0),
                       code_binary(code, LLVMFAdd, rest, place), rest);
}

/* A zero divisor, an infinite dividend or a NaN ends both loops and gives NaN. */
static LLVMValueRef long_division(const Code *code, const LLVMValueRef *params) {
    LLVMValueRef dividend = real_abs(code, params[0]), divisor = real_abs(code, params[1]);
    double radix = ldexp(1, real_format(dividend).mantissa_bits - 1);
    LLVMValueRef first_place = leading_place(code, dividend, divisor, radix);

    LLVMBasicBlockRef before = begin_loop(code);
    LLVMValueRef rest = loop_variable(code, dividend, before),
                 place = loop_variable(code, first_place, before);
    LLVMValueRef next[] = {remove_digit(code, rest, place), real_with(code, LLVMFMul, place, 1 / radix)};
    repeat_while(code, less(code, divisor, place), 2, (LLVMValueRef[]){rest, place}, next);

    LLVMValueRef size = code_select(code, less(code, dividend, divisor), dividend, next[0]);
    return CODE_INTRINSIC(code, "llvm.copysign", size, params[0]);
}

LLVMValueRef math_remainder(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    const char *name = real_is_f64(x) ? "tcc$remainder_f64" : "tcc$remainder_f32";
    return code_call_outlined(code, name, long_division, LLVMTypeOf(x), 2, (LLVMValueRef[]){x, y});
}
