/* LLVM leaves some results undefined, and there the host differs from a GPU, or traps. This spells out the
 * GPU's. */
#include "runtime/sim/rewrite.h"

#include <string.h>

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static LLVMTypeRef element_type(LLVMTypeRef type) {
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

static LLVMValueRef splat(const Rewriter *rewriter, LLVMTypeRef type, uint64_t value) {
    LLVMValueRef element = LLVMConstInt(element_type(type), value, false);
    if (!is_vector(type))
        return element;
    unsigned count = LLVMGetVectorSize(type);
    LLVMValueRef *elements = ARENA_NEW(rewriter->scratch, LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        elements[i] = element;
    return LLVMConstVector(elements, count);
}

static LLVMValueRef call_intrinsic(const Rewriter *rewriter, const char *name, LLVMTypeRef *overloads,
                                   int overload_count, LLVMValueRef *args, int count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(rewriter->module, id, overloads, overload_count);
    return LLVMBuildCall2(rewriter->builder, LLVMGlobalGetValueType(callee), callee, args, count, "");
}

/* Division by zero gives all ones, and the least integer over -1 wraps. */
static LLVMValueRef divide(const Rewriter *rewriter, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    LLVMBuilderRef builder = rewriter->builder;
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef zero = LLVMConstNull(type), ones = LLVMConstAllOnes(type);
    if (LLVMIsAConstantInt(y) && y != zero && y != ones)
        return NULL;
    LLVMValueRef by_zero = LLVMBuildICmp(builder, LLVMIntEQ, y, zero, ""), unsafe = by_zero;
    if (opcode == LLVMSDiv || opcode == LLVMSRem) {
        LLVMValueRef by_minus_one = LLVMBuildICmp(builder, LLVMIntEQ, y, ones, "");
        x = LLVMBuildSelect(builder, by_minus_one, LLVMBuildNeg(builder, x, ""), x, "");
        unsafe = LLVMBuildOr(builder, by_zero, by_minus_one, "");
    }
    y = LLVMBuildSelect(builder, unsafe, splat(rewriter, type, 1), y, "");
    return LLVMBuildSelect(builder, by_zero, ones, LLVMBuildBinOp(builder, opcode, x, y, ""), "");
}

/* A long shift moves every bit out, unless its count wraps. No GPU shifts in less than 16 bits. */
static LLVMValueRef shift(const Rewriter *rewriter, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    LLVMBuilderRef builder = rewriter->builder;
    LLVMTypeRef type = LLVMTypeOf(x);
    unsigned bits = LLVMGetIntTypeWidth(element_type(type));
    if (LLVMIsAConstantInt(y) && bits <= 64 && LLVMConstIntGetZExtValue(y) < bits)
        return NULL;
    if (rewriter->kernel->model->wraps_shifts) {
        unsigned register_bits = 16;
        while (register_bits < bits)
            register_bits *= 2;
        y = LLVMBuildAnd(builder, y, splat(rewriter, type, register_bits - 1), "");
    }
    LLVMValueRef longest = splat(rewriter, type, bits - 1);
    LLVMValueRef too_long = LLVMBuildICmp(builder, LLVMIntUGT, y, longest, "");
    LLVMValueRef result =
        LLVMBuildBinOp(builder, opcode, x, LLVMBuildSelect(builder, too_long, longest, y, ""), "");
    return opcode == LLVMAShr ? result : LLVMBuildSelect(builder, too_long, LLVMConstNull(type), result, "");
}

static LLVMValueRef convert_saturating(const Rewriter *rewriter, const char *intrinsic) {
    LLVMValueRef x = LLVMGetOperand(rewriter->instruction, 0);
    LLVMTypeRef types[] = {LLVMTypeOf(rewriter->instruction), LLVMTypeOf(x)};
    return call_intrinsic(rewriter, intrinsic, types, 2, &x, 1);
}

/* The host would go through float, and round twice. */
static LLVMValueRef narrow_multiply_add(const Rewriter *rewriter, LLVMTypeRef type) {
    LLVMTypeRef wide = LLVMDoubleTypeInContext(rewriter->context);
    if (is_vector(type))
        wide = LLVMVectorType(wide, LLVMGetVectorSize(type));
    LLVMValueRef args[3];
    for (int i = 0; i < COUNT_OF(args); i++)
        args[i] = LLVMBuildFPExt(rewriter->builder, LLVMGetOperand(rewriter->instruction, i), wide, "");
    return LLVMBuildFPTrunc(rewriter->builder, call_intrinsic(rewriter, "llvm.fma", &wide, 1, args, 3), type,
                            "");
}

static LLVMValueRef rewrite_intrinsic(const Rewriter *rewriter) {
    LLVMValueRef call = rewriter->instruction;
    const char *name = sim_value_name(LLVMGetCalledValue(call));
    LLVMTypeRef type = LLVMTypeOf(call);
    /* The host's code generator lacks this for vectors of narrow floats, and it changes only a NaN's payload.
     */
    if (sim_starts_with(name, "llvm.canonicalize."))
        return LLVMGetOperand(call, 0);
    bool is_minimum = sim_starts_with(name, "llvm.minnum.");
    if (is_minimum || sim_starts_with(name, "llvm.maxnum.")) {
        /* These put -0 below +0, as a GPU does. */
        LLVMValueRef args[] = {LLVMGetOperand(call, 0), LLVMGetOperand(call, 1)};
        return call_intrinsic(rewriter, is_minimum ? "llvm.minimumnum" : "llvm.maximumnum", &type, 1, args,
                              2);
    }
    LLVMTypeKind kind = LLVMGetTypeKind(element_type(type));
    if ((kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind) &&
        (sim_starts_with(name, "llvm.fma.") || sim_starts_with(name, "llvm.fmuladd.")))
        return narrow_multiply_add(rewriter, type);
    return NULL;
}

static LLVMValueRef find_replacement(const Rewriter *rewriter) {
    LLVMValueRef instruction = rewriter->instruction;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        return divide(rewriter, opcode, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1));
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return shift(rewriter, opcode, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1));
    case LLVMFPToSI: return convert_saturating(rewriter, "llvm.fptosi.sat");
    case LLVMFPToUI: return convert_saturating(rewriter, "llvm.fptoui.sat");
    case LLVMCall: return rewrite_intrinsic(rewriter);
    default: return NULL;
    }
}

bool sim_rewrite_arithmetic(Rewriter *rewriter) {
    LLVMValueRef replacement = find_replacement(rewriter);
    if (replacement)
        sim_replace(rewriter, replacement);
    return replacement;
}
