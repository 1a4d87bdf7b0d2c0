/* Short-hands over the LLVM C API. */
#include "lowering/emit/code.h"

#include <assert.h>
#include <llvm-c/Target.h>
#include <string.h>

LLVMTypeRef code_type(const Code *code, Scalar scalar) {
    switch (scalar) {
    case SCALAR_F16: return LLVMHalfTypeInContext(code->context);
    case SCALAR_BF16: return LLVMBFloatTypeInContext(code->context);
    case SCALAR_F32: return LLVMFloatTypeInContext(code->context);
    case SCALAR_F64: return LLVMDoubleTypeInContext(code->context);
    case SCALAR_POINTER: return LLVMPointerTypeInContext(code->context, ADDRESS_SPACE_GLOBAL);
    default: return code_int_type(code, scalar_bits(scalar));
    }
}

LLVMTypeRef code_int_type(const Code *code, int bits) {
    return LLVMIntTypeInContext(code->context, (unsigned)bits);
}

LLVMTypeRef code_void_type(const Code *code) {
    return LLVMVoidTypeInContext(code->context);
}

static bool is_vector(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static bool is_pointer(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

static LLVMTypeRef element_type(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return is_vector(type) ? LLVMGetElementType(type) : type;
}

int code_bits(const Code *code, LLVMTypeRef type) {
    return (int)LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(code->module), type);
}

int code_lanes(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return is_vector(type) ? (int)LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef code_type_like(LLVMValueRef like, LLVMTypeRef element) {
    return is_vector(LLVMTypeOf(like)) ? LLVMVectorType(element, (unsigned)code_lanes(like)) : element;
}

static LLVMValueRef int_constant(LLVMTypeRef type, uint64_t value) {
    unsigned bits = LLVMGetIntTypeWidth(type);
    return LLVMConstInt(type, bits < 64 ? value & ((1ULL << bits) - 1) : value, false);
}

static LLVMValueRef splat_like(LLVMValueRef like, LLVMValueRef constant) {
    if (!is_vector(LLVMTypeOf(like)))
        return constant;
    int count = code_lanes(like);
    LLVMValueRef lanes[count];
    for (int i = 0; i < count; i++)
        lanes[i] = constant;
    return LLVMConstVector(lanes, (unsigned)count);
}

LLVMValueRef code_int(const Code *code, int bits, uint64_t value) {
    return int_constant(code_int_type(code, bits), value);
}

LLVMValueRef code_i32(const Code *code, uint32_t value) {
    return code_int(code, 32, value);
}

LLVMValueRef code_int_like(LLVMValueRef like, uint64_t value) {
    return splat_like(like, int_constant(element_type(like), value));
}

LLVMValueRef code_float_like(LLVMValueRef like, double value) {
    return splat_like(like, LLVMConstReal(element_type(like), value));
}

LLVMValueRef code_binary(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildBinOp(code->builder, opcode, x, y, "");
}

LLVMValueRef code_with(const Code *code, LLVMOpcode opcode, LLVMValueRef x, uint64_t constant) {
    LLVMValueRef y = code_int_like(x, constant);
    switch (opcode) {
    case LLVMAnd:
    case LLVMMul:
        if (LLVMIsNull(y))
            return y;
        if (y == code_int_like(x, opcode == LLVMAnd ? UINT64_MAX : 1))
            return x;
        break;
    case LLVMSDiv:
    case LLVMUDiv:
        if (constant == 1)
            return x;
        break;
    default:
        if (LLVMIsNull(y))
            return x;
    }
    return code_binary(code, opcode, x, y);
}

LLVMValueRef code_compare(const Code *code, LLVMIntPredicate predicate, LLVMValueRef x, uint64_t constant) {
    return LLVMBuildICmp(code->builder, predicate, x, code_int_like(x, constant), "");
}

LLVMValueRef code_compare_float(const Code *code, LLVMRealPredicate predicate, LLVMValueRef x,
                                double constant) {
    return LLVMBuildFCmp(code->builder, predicate, x, code_float_like(x, constant), "");
}

LLVMValueRef code_cast(const Code *code, LLVMOpcode opcode, LLVMValueRef x, LLVMTypeRef type) {
    return LLVMBuildCast(code->builder, opcode, x, type, "");
}

LLVMValueRef code_select(const Code *code, LLVMValueRef condition, LLVMValueRef x, LLVMValueRef y) {
    if (!condition || x == y)
        return x;
    if (LLVMIsAConstantInt(condition))
        return LLVMIsNull(condition) ? y : x;
    return LLVMBuildSelect(code->builder, condition, x, y, "");
}

LLVMValueRef code_both(const Code *code, LLVMValueRef x, LLVMValueRef y) {
    if (!x || !y || x == y)
        return x ? x : y;
    return code_binary(code, LLVMAnd, x, y);
}

/* The type with integers in the place of any pointers, which a bitcast does not take. */
static LLVMTypeRef without_pointers(const Code *code, LLVMTypeRef type) {
    if (is_vector(type))
        return LLVMVectorType(without_pointers(code, LLVMGetElementType(type)), LLVMGetVectorSize(type));
    return is_pointer(type) ? code_int_type(code, code_bits(code, type)) : type;
}

LLVMValueRef code_reinterpret(const Code *code, LLVMValueRef x, LLVMTypeRef type) {
    if (LLVMTypeOf(x) == type)
        return x;
    LLVMTypeRef from = without_pointers(code, LLVMTypeOf(x)), to = without_pointers(code, type);
    x = code_cast(code, LLVMPtrToInt, x, from);
    int from_bits = code_bits(code, from), to_bits = code_bits(code, to);
    if (from_bits != to_bits) {
        x = code_cast(code, LLVMBitCast, x, code_int_type(code, from_bits));
        x = code_cast(code, from_bits < to_bits ? LLVMZExt : LLVMTrunc, x, code_int_type(code, to_bits));
    }
    return code_cast(code, LLVMIntToPtr, code_cast(code, LLVMBitCast, x, to), type);
}

/* The vector whose members, in order, are exactly `values`; NULL if there is none. */
static LLVMValueRef source_vector(const Code *code, const LLVMValueRef *values, int count) {
    if (!LLVMIsAExtractElementInst(values[0]))
        return NULL;
    LLVMValueRef vector = LLVMGetOperand(values[0], 0);
    for (int i = 0; i < count; i++)
        if (!LLVMIsAExtractElementInst(values[i]) || LLVMGetOperand(values[i], 0) != vector ||
            LLVMGetOperand(values[i], 1) != code_i32(code, (uint32_t)i))
            return NULL;
    return code_lanes(vector) == count ? vector : NULL;
}

LLVMValueRef code_vector(const Code *code, const LLVMValueRef *values, int count) {
    if (count == 1)
        return values[0];
    LLVMValueRef vector = source_vector(code, values, count);
    if (vector)
        return vector;
    vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(values[0]), (unsigned)count));
    for (int i = 0; i < count; i++)
        vector = LLVMBuildInsertElement(code->builder, vector, values[i], code_i32(code, (uint32_t)i), "");
    return vector;
}

LLVMValueRef code_member(const Code *code, LLVMValueRef value, int index) {
    switch (LLVMGetTypeKind(LLVMTypeOf(value))) {
    case LLVMVectorTypeKind:
        return LLVMBuildExtractElement(code->builder, value, code_i32(code, (uint32_t)index), "");
    case LLVMStructTypeKind: return LLVMBuildExtractValue(code->builder, value, (unsigned)index, "");
    default: return value;
    }
}

static LLVMTypeRef signature(LLVMTypeRef result, int count, const LLVMValueRef *args) {
    LLVMTypeRef types[count + 1];
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    return LLVMFunctionType(result, types, (unsigned)count, false);
}

LLVMValueRef code_call(const Code *code, const char *name, LLVMTypeRef result, int count,
                       LLVMValueRef *args) {
    LLVMTypeRef type = signature(result, count, args);
    LLVMValueRef function = LLVMGetNamedFunction(code->module, name);
    if (!function)
        function = LLVMAddFunction(code->module, name, type);
    assert(LLVMGlobalGetValueType(function) == type);
    return LLVMBuildCall2(code->builder, type, function, args, (unsigned)count, "");
}

LLVMValueRef code_call_overloaded(const Code *code, const char *name, int count, LLVMValueRef *args) {
    return code_call_intrinsic(code, name, LLVMTypeOf(args[0]), count, args);
}

LLVMValueRef code_call_intrinsic(const Code *code, const char *name, LLVMTypeRef type, int count,
                                 LLVMValueRef *args) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    assert(id && LLVMIntrinsicIsOverloaded(id));
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(code->module, id, &type, 1);
    return LLVMBuildCall2(code->builder, LLVMGlobalGetValueType(function), function, args, (unsigned)count,
                          "");
}

/* A value of 0 for "memory" means that none is touched. */
static LLVMAttributeRef attribute(LLVMValueRef owner, const char *name) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(owner));
    return LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
}

void code_set_attribute(LLVMValueRef function, const char *name) {
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(function, name));
}

void code_annotate(const Code *code, LLVMAttributeIndex index, const char *name, const char *value) {
    LLVMAddAttributeAtIndex(
        code->function, index,
        LLVMCreateStringAttribute(code->context, name, strlen(name), value, strlen(value)));
}

void code_set_metadata(const Code *code, LLVMValueRef instruction, const char *kind, LLVMValueRef value) {
    LLVMMetadataRef item = value ? LLVMValueAsMetadata(value) : NULL;
    LLVMSetMetadata(
        instruction, LLVMGetMDKindIDInContext(code->context, kind, strlen(kind)),
        LLVMMetadataAsValue(code->context, LLVMMDNodeInContext2(code->context, &item, item != NULL)));
}

LLVMValueRef code_call_outlined(const Code *code, const char *name, FunctionBody *body, LLVMTypeRef result,
                                int count, LLVMValueRef *args) {
    if (!LLVMGetNamedFunction(code->module, name)) {
        Code inner = *code;
        inner.function = LLVMAddFunction(code->module, name, signature(result, count, args));
        LLVMSetLinkage(inner.function, LLVMInternalLinkage);
        static const char *const attributes[] = {"noinline", "nounwind", "willreturn", "memory"};
        for (int i = 0; i < COUNT_OF(attributes); i++)
            code_set_attribute(inner.function, attributes[i]);
        inner.builder = LLVMCreateBuilderInContext(code->context);
        LLVMPositionBuilderAtEnd(inner.builder, code_new_block(&inner, "entry"));
        LLVMValueRef params[count + 1];
        LLVMGetParams(inner.function, params);
        LLVMBuildRet(inner.builder, body(&inner, params));
        LLVMDisposeBuilder(inner.builder);
    }
    return code_call(code, name, result, count, args);
}

LLVMValueRef code_asm(const Code *code, AsmKind kind, const char *text, const char *constraints,
                      LLVMTypeRef result, int count, LLVMValueRef *args) {
    static const char *const attributes[][4] = {
        [ASM_PURE] = {"nounwind", "willreturn", "memory"},
        [ASM_ORDERED] = {"nounwind", "convergent"},
    };
    LLVMTypeRef type = signature(result, count, args);
    LLVMValueRef assembly = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                             kind == ASM_ORDERED, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(code->builder, type, assembly, args, (unsigned)count, "");
    for (const char *const *name = attributes[kind]; *name; name++)
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, attribute(call, *name));
    return call;
}

LLVMBasicBlockRef code_new_block(const Code *code, const char *name) {
    return LLVMAppendBasicBlockInContext(code->context, code->function, name);
}

LLVMValueRef code_variable(const Code *code, LLVMTypeRef type) {
    /* Only an alloca in the entry block is promoted to a register. */
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(code->context);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(code->function);
    LLVMPositionBuilder(builder, entry, LLVMGetFirstInstruction(entry));
    LLVMValueRef variable = LLVMBuildAlloca(builder, type, "");
    LLVMDisposeBuilder(builder);
    return variable;
}

Branch code_if(const Code *code, LLVMValueRef condition) {
    if (!condition)
        return (Branch){0};
    Branch branch = {.from = LLVMGetInsertBlock(code->builder)};
    branch.taken = code_new_block(code, "then");
    branch.join = code_new_block(code, "endif");
    LLVMBuildCondBr(code->builder, condition, branch.taken, branch.join);
    LLVMPositionBuilderAtEnd(code->builder, branch.taken);
    return branch;
}

void code_end_if(const Code *code, Branch *branch) {
    if (!branch->join)
        return;
    branch->taken = LLVMGetInsertBlock(code->builder);
    LLVMBuildBr(code->builder, branch->join);
    LLVMMoveBasicBlockAfter(branch->join, branch->taken);
    LLVMPositionBuilderAtEnd(code->builder, branch->join);
}

LLVMValueRef code_merge(const Code *code, const Branch *branch, LLVMValueRef inside, LLVMValueRef otherwise) {
    if (!branch->join)
        return inside;
    LLVMValueRef phi = LLVMBuildPhi(code->builder, LLVMTypeOf(inside), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){inside, otherwise},
                    (LLVMBasicBlockRef[]){branch->taken, branch->from}, 2);
    return phi;
}
