/* Integer and float arithmetic with the GPU's meaning, and none of LLVM's poison or undefined behaviour. */
#include "lowering/emit/arithmetic.h"

#include "lowering/emit/casts.h"
#include "lowering/emit/math/functions.h"
#include "lowering/emit/narrow_float.h"

#include <assert.h>

/* The ops that are one LLVM instruction or one intrinsic. */
typedef struct Direct {
    LLVMOpcode instruction;
    const char *intrinsic;
    bool takes_halves;
} Direct;

static const Direct direct_ops[OP_COUNT] = {
    [OP_ADDI] = {.instruction = LLVMAdd},
    [OP_SUBI] = {.instruction = LLVMSub},
    [OP_MULI] = {.instruction = LLVMMul},
    [OP_ANDI] = {.instruction = LLVMAnd},
    [OP_ORI] = {.instruction = LLVMOr},
    [OP_XORI] = {.instruction = LLVMXor},
    [OP_MINSI] = {.intrinsic = "llvm.smin"},
    [OP_MINUI] = {.intrinsic = "llvm.umin"},
    [OP_MAXSI] = {.intrinsic = "llvm.smax"},
    [OP_MAXUI] = {.intrinsic = "llvm.umax"},
    [OP_ADDF] = {.instruction = LLVMFAdd, .takes_halves = true},
    [OP_SUBF] = {.instruction = LLVMFSub, .takes_halves = true},
    [OP_MULF] = {.instruction = LLVMFMul, .takes_halves = true},
    [OP_FMA] = {.intrinsic = "llvm.fma", .takes_halves = true},
    [OP_MINNUMF] = {.intrinsic = "llvm.minimumnum", .takes_halves = true},
    [OP_MAXNUMF] = {.intrinsic = "llvm.maximumnum", .takes_halves = true},
    [OP_MINIMUMF] = {.intrinsic = "llvm.minimum", .takes_halves = true},
    [OP_MAXIMUMF] = {.intrinsic = "llvm.maximum", .takes_halves = true},
    [OP_ABSF] = {.intrinsic = "llvm.fabs", .takes_halves = true},
    [OP_FLOOR] = {.intrinsic = "llvm.floor"},
    [OP_CEIL] = {.intrinsic = "llvm.ceil"},
    [OP_PRECISE_DIVF] = {.instruction = LLVMFDiv},
    [OP_PRECISE_SQRT] = {.intrinsic = "llvm.sqrt"},
};

static int arity(Opcode opcode) {
    return ir_op_info(opcode)->most_operands;
}

static LLVMValueRef emit_direct(const Code *code, Opcode opcode, const LLVMValueRef *args) {
    const Direct *direct = &direct_ops[opcode];
    if (direct->intrinsic)
        return code_call_overloaded(code, direct->intrinsic, arity(opcode), (LLVMValueRef *)args);
    assert(direct->instruction);
    return code_binary(code, direct->instruction, args[0], args[1]);
}

static LLVMValueRef shift(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef amount) {
    uint64_t last_bit = LLVMGetIntTypeWidth(LLVMTypeOf(x)) - 1;
    LLVMValueRef in_range = code_compare(code, LLVMIntULE, amount, last_bit);
    if (opcode == LLVMAShr)
        return code_binary(code, opcode, x, code_select(code, in_range, amount, code_int_like(x, last_bit)));
    return code_select(code, in_range, code_binary(code, opcode, x, amount), code_int_like(x, 0));
}

/* LLVM reasons backwards from a divisor never being 0, and never being -1 under the least integer. The
 * substitute depends on the divisor alone, so that dividends still share the work on it. */
static LLVMValueRef divide(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    bool is_signed = opcode == LLVMSDiv || opcode == LLVMSRem;
    LLVMValueRef one = code_int_like(y, 1);
    LLVMValueRef unsafe = is_signed ? code_compare(code, LLVMIntULE, code_with(code, LLVMAdd, y, 1), 1)
                                    : code_compare(code, LLVMIntEQ, y, 0);
    LLVMValueRef result = code_binary(code, opcode, x, code_select(code, unsafe, one, y));
    return opcode == LLVMSDiv ? code_binary(code, LLVMMul, result, code_select(code, unsafe, y, one))
                              : result;
}

static LLVMValueRef multiply_high(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(x));
    LLVMTypeRef wide = code_int_type(code, 2 * (int)bits);
    LLVMValueRef product =
        code_binary(code, LLVMMul, code_reinterpret(code, x, wide), code_reinterpret(code, y, wide));
    return code_reinterpret(code, code_with(code, LLVMLShr, product, bits), LLVMTypeOf(x));
}

LLVMValueRef emit_integer_arithmetic(const Code *code, Opcode opcode, const LLVMValueRef *args) {
    switch (opcode) {
    case OP_SHLI: return shift(code, LLVMShl, args[0], args[1]);
    case OP_SHRUI: return shift(code, LLVMLShr, args[0], args[1]);
    case OP_SHRSI: return shift(code, LLVMAShr, args[0], args[1]);
    case OP_DIVSI: return divide(code, LLVMSDiv, args[0], args[1]);
    case OP_DIVUI: return divide(code, LLVMUDiv, args[0], args[1]);
    case OP_REMSI: return divide(code, LLVMSRem, args[0], args[1]);
    case OP_REMUI: return divide(code, LLVMURem, args[0], args[1]);
    case OP_MULHIUI: return multiply_high(code, args[0], args[1]);
    case OP_ABSI: return CODE_INTRINSIC(code, "llvm.abs", args[0], code_int(code, 1, false));
    default: return emit_direct(code, opcode, args);
    }
}

bool arithmetic_takes_halves(Opcode opcode) {
    return direct_ops[opcode].takes_halves;
}

/* Both sides are scaled where the divisor or its reciprocal would be subnormal. */
LLVMValueRef emit_division_by_shared(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef size = CODE_INTRINSIC(code, "llvm.fabs", y), scale = code_float_like(y, 1);
    scale = code_select(code, code_compare_float(code, LLVMRealOGT, size, 0x1p126), code_float_like(y, 0.25),
                        scale);
    scale = code_select(code, code_compare_float(code, LLVMRealOLT, size, 0x1p-126),
                        code_float_like(y, 0x1p24), scale);
    LLVMValueRef reciprocal =
        emit_approximation(code, APPROXIMATE_RECIPROCAL, code_binary(code, LLVMFMul, y, scale));
    return code_binary(code, LLVMFMul, code_binary(code, LLVMFMul, x, scale), reciprocal);
}

static LLVMValueRef emit_fusible(const Code *code, Opcode opcode, const LLVMValueRef *args) {
    LLVMValueRef result = emit_direct(code, opcode, args);
    if (code->options->fuse_multiply_add && LLVMIsAInstruction(result))
        LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
    return result;
}

static LLVMValueRef emit_through_f32(const Code *code, Opcode opcode, Scalar type, const LLVMValueRef *args) {
    LLVMValueRef wide[3] = {0};
    for (int i = 0; i < arity(opcode); i++)
        wide[i] = cast_float(code, args[i], type, SCALAR_F32, ROUND_NEAREST_EVEN);
    return cast_float(code, emit_float_arithmetic(code, opcode, SCALAR_F32, wide), SCALAR_F32, type,
                      ROUND_NEAREST_EVEN);
}

LLVMValueRef emit_float_arithmetic(const Code *code, Opcode opcode, Scalar type, const LLVMValueRef *args) {
    if (scalar_is_fp8(type) && opcode == OP_ABSF)
        return fp8_abs(code, args[0], type);
    if (scalar_is_fp8(type) || (scalar_bits(type) == 16 && !arithmetic_takes_halves(opcode)))
        return emit_through_f32(code, opcode, type, args);
    bool is_f64 = type == SCALAR_F64;
    LLVMValueRef x = args[0];
    switch (opcode) {
    case OP_ADDF:
    case OP_SUBF:
    case OP_MULF: return emit_fusible(code, opcode, args);
    case OP_DIVF:
        return is_f64 ? emit_direct(code, OP_PRECISE_DIVF, args)
                      : code->target->scalar_hooks->divide(code, x, args[1]);
    case OP_SQRT:
        return is_f64 ? emit_direct(code, OP_PRECISE_SQRT, args)
                      : emit_approximation(code, APPROXIMATE_SQRT, x);
    case OP_RSQRT: return emit_approximation(code, is_f64 ? APPROXIMATE_RSQRT_F64 : APPROXIMATE_RSQRT, x);
    case OP_REMF: return math_remainder(code, x, args[1]);
    case OP_EXP: return math_exp(code, x);
    case OP_EXP2: return math_exp2(code, x);
    case OP_LOG: return math_log(code, x);
    case OP_LOG2: return math_log2(code, x);
    case OP_SIN: return math_sin(code, x);
    case OP_COS: return math_cos(code, x);
    case OP_ERF: return math_erf(code, x);
    default: return emit_direct(code, opcode, args);
    }
}
