/* Global memory, in LLVM's own loads, stores, atomics and fences. */
#include "ir/rewrite.h"
#include "lowering/amd/amd.h"

#include <string.h>

bool amd_is_volatile(MlirOperation op) {
    return ir_int_attr(op, "volatile") || ir_string_attr_is(op, "cache", ".cv") ||
           ir_string_attr_is(op, "cache", ".wt");
}

bool amd_is_streamed(MlirOperation op) {
    return ir_string_attr_is(op, "cache", ".cs") ||
           (ir_opcode(op) != OP_STORE && ir_string_attr_is(op, "cache", ".cg"));
}

static void qualify(const Code *code, MlirOperation op, LLVMValueRef instruction, LLVMTypeRef type) {
    LLVMSetAlignment(instruction, code_bits(code, type) / 8);
    LLVMSetVolatile(instruction, amd_is_volatile(op));
    if (amd_is_streamed(op))
        code_set_metadata(code, instruction, "nontemporal", code_i32(code, 1));
}

static LLVMValueRef zero_chunk(const Code *code) {
    static const char name[] = "tcc$zeros";
    LLVMValueRef zeros = LLVMGetNamedGlobal(code->module, name);
    if (zeros)
        return zeros;
    LLVMTypeRef type = LLVMArrayType2(code_int_type(code, 8), CHUNK_BYTES);
    zeros = LLVMAddGlobalInAddressSpace(code->module, type, name, ADDRESS_SPACE_GLOBAL);
    LLVMSetInitializer(zeros, LLVMConstNull(type));
    LLVMSetGlobalConstant(zeros, true);
    LLVMSetLinkage(zeros, LLVMPrivateLinkage);
    LLVMSetAlignment(zeros, CHUNK_BYTES);
    return zeros;
}

/* Lanes that are to get zeros read them from memory. Without a branch around each, loads can be scheduled. */
static LLVMValueRef load(const Code *code, const GlobalAccess *access, LLVMValueRef other) {
    LLVMValueRef pointer = access->pointer;
    bool reads_zeros = access->predicate && LLVMIsNull(other) && !amd_is_volatile(access->op);
    if (reads_zeros)
        pointer = code_select(code, access->predicate, pointer, zero_chunk(code));
    Branch branch = code_if(code, reads_zeros ? NULL : access->predicate);
    LLVMValueRef loaded = LLVMBuildLoad2(code->builder, LLVMTypeOf(other), pointer, "");
    qualify(code, access->op, loaded, LLVMTypeOf(other));
    code_end_if(code, &branch);
    return code_merge(code, &branch, loaded, other);
}

void amd_load(const Code *code, const GlobalAccess *access, LLVMValueRef *words) {
    LLVMValueRef loaded =
        (access->base ? amd_buffer_load : load)(code, access, code_vector(code, words, access->count));
    for (int i = 0; i < access->count; i++)
        words[i] = code_member(code, loaded, i);
}

void amd_store(const Code *code, const GlobalAccess *access, LLVMValueRef *words) {
    LLVMValueRef value = code_vector(code, words, access->count);
    if (access->base) {
        amd_buffer_store(code, access, value);
        return;
    }
    Branch branch = code_if(code, access->predicate);
    qualify(code, access->op, LLVMBuildStore(code->builder, value, access->pointer), LLVMTypeOf(value));
    code_end_if(code, &branch);
}

static unsigned scope_id(const Code *code, const char *scope) {
    const char *name = strcmp(scope, "cta") == 0 ? "workgroup" : strcmp(scope, "gpu") == 0 ? "agent" : "";
    return LLVMGetSyncScopeID(code->context, name, strlen(name));
}

void amd_order(const Code *code, LLVMAtomicOrdering ordering, const char *scope) {
    LLVMBuildFenceSyncScope(code->builder, ordering, scope_id(code, scope), "");
}

void amd_fence(const Code *code, const char *scope) {
    amd_order(code, LLVMAtomicOrderingAcquireRelease, scope);
}

/* Where the chip cannot add a pair of halves, LLVM writes one compare-and-swap loop for the two. */
int amd_atomic_vector(const Target *target, MlirOperation op) {
    (void)target;
    MlirValue old = ir_result(op, 0);
    return ir_string_attr_is(op, "kind", "fadd") && scalar_bits(ir_scalar(old)) == 16 && ir_is_unused(old)
               ? 2
               : 1;
}

static LLVMValueRef as_integer(const Code *code, LLVMValueRef x) {
    return code_reinterpret(code, x, code_int_type(code, code_bits(code, LLVMTypeOf(x))));
}

static LLVMValueRef modify(const Code *code, const GlobalAccess *access, LLVMValueRef value, unsigned scope) {
    static const char *const kinds[] = {[LLVMAtomicRMWBinOpXchg] = "xchg", [LLVMAtomicRMWBinOpAdd] = "add",
                                        [LLVMAtomicRMWBinOpAnd] = "and",   [LLVMAtomicRMWBinOpOr] = "or",
                                        [LLVMAtomicRMWBinOpXor] = "xor",   [LLVMAtomicRMWBinOpMax] = "max",
                                        [LLVMAtomicRMWBinOpMin] = "min",   [LLVMAtomicRMWBinOpUMax] = "umax",
                                        [LLVMAtomicRMWBinOpUMin] = "umin", [LLVMAtomicRMWBinOpFAdd] = "fadd"};
    LLVMAtomicRMWBinOp kind = 0;
    while (!kinds[kind] || !ir_string_attr_is(access->op, "kind", kinds[kind]))
        kind++;
    LLVMValueRef old = LLVMBuildAtomicRMWSyncScope(
        code->builder, kind, access->pointer,
        kind == LLVMAtomicRMWBinOpFAdd ? value : as_integer(code, value), LLVMAtomicOrderingMonotonic, scope);
    /* The chip's own instructions may flush subnormal sums, and not all of them reach the host's memory. */
    if (!ir_string_attr_is(access->op, "scope", "sys")) {
        code_set_metadata(code, old, "amdgpu.no.fine.grained.memory", NULL);
        code_set_metadata(code, old, "amdgpu.ignore.denormal.mode", NULL);
    }
    return old;
}

static LLVMValueRef swap(const Code *code, const GlobalAccess *access, LLVMValueRef *values, unsigned scope) {
    LLVMValueRef expected = as_integer(code, values[0]), value = as_integer(code, values[1]);
    return code_member(code,
                       LLVMBuildAtomicCmpXchgSyncScope(code->builder, access->pointer, expected, value,
                                                       LLVMAtomicOrderingMonotonic,
                                                       LLVMAtomicOrderingMonotonic, scope),
                       0);
}

LLVMValueRef amd_atomic(const Code *code, const GlobalAccess *access, LLVMValueRef *values) {
    if (access->base)
        return amd_buffer_add(code, access, values[0]);
    LLVMTypeRef type = LLVMTypeOf(values[0]);
    unsigned scope = scope_id(code, ir_string_attr(access->op, "scope"));
    Branch branch = code_if(code, access->predicate);
    LLVMValueRef old = ir_opcode(access->op) == OP_ATOMIC_CAS
                           ? swap(code, access, values, scope)
                           : modify(code, access, code_vector(code, values, access->count), scope);
    old = code_reinterpret(code, code_member(code, old, 0), type);
    code_end_if(code, &branch);
    return code_merge(code, &branch, old, LLVMConstNull(type));
}
