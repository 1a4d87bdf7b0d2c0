/* The walk over a module's instructions, and the making of sites. */
#include "runtime/sim/rewrite.h"

#include <llvm-c/Target.h>
#include <string.h>

enum {
    HANDLER_STACK_BYTES = 128 << 10,
    SPILL_SLOT_BYTES = 16,
    BLOCK_LENGTH = 128,
    MAX_STACK_BYTES = 64 << 20,
};

const char *sim_value_name(LLVMValueRef value) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

bool sim_starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

static Location locate_instruction(Rewriter *rewriter) {
    LLVMValueRef instruction = rewriter->instruction;
    int line = instruction ? (int)LLVMGetDebugLocLine(instruction) : 0;
    if (!line)
        return (Location){0};
    unsigned length;
    const char *name = LLVMGetDebugLocFilename(instruction, &length);
    char *file = length ? table_find(&rewriter->files, name, length) : "";
    if (!file) {
        file = arena_copy(&rewriter->kernel->arena, name, length);
        table_insert(&rewriter->files, name, length, file);
    }
    return (Location){file, line, (int)LLVMGetDebugLocColumn(instruction)};
}

bool sim_refuse(Rewriter *rewriter, const char *format, ...) {
    va_list args;
    va_start(args, format);
    sim_describe(rewriter->failure, SIM_UNSUPPORTED, locate_instruction(rewriter), format, args);
    va_end(args);
    return false;
}

/* Sites */

static LLVMTypeRef word_type(const Rewriter *rewriter) {
    return LLVMInt64TypeInContext(rewriter->context);
}

static uint64_t type_bits(const Rewriter *rewriter, LLVMTypeRef type) {
    return LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(rewriter->module), type);
}

LLVMValueRef sim_frame_word(Rewriter *rewriter, int slot) {
    LLVMValueRef index = LLVMConstInt(word_type(rewriter), slot, false);
    return slot ? LLVMBuildGEP2(rewriter->builder, word_type(rewriter), rewriter->frame, &index, 1, "")
                : rewriter->frame;
}

bool sim_fits_word(const Rewriter *rewriter, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return LLVMTypeIsSized(type) && kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind &&
           type_bits(rewriter, type) <= 64;
}

void sim_put(Rewriter *rewriter, int slot, LLVMValueRef value) {
    LLVMBuilderRef builder = rewriter->builder;
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type_bits(rewriter, type) < 64) {
        LLVMTypeRef integer = LLVMIntTypeInContext(rewriter->context, type_bits(rewriter, type));
        value =
            LLVMBuildZExt(builder, LLVMBuildBitCast(builder, value, integer, ""), word_type(rewriter), "");
    }
    LLVMSetAlignment(LLVMBuildStore(builder, value, sim_frame_word(rewriter, slot)), sizeof(uint64_t));
}

static LLVMValueRef take(Rewriter *rewriter, int slot, LLVMTypeRef type) {
    LLVMBuilderRef builder = rewriter->builder;
    if (type == LLVMInt1TypeInContext(rewriter->context))
        return LLVMBuildTrunc(builder, take(rewriter, slot, word_type(rewriter)), type, "");
    LLVMValueRef value = LLVMBuildLoad2(builder, type, sim_frame_word(rewriter, slot), "");
    LLVMSetAlignment(value, sizeof(uint64_t));
    return value;
}

static LLVMValueRef host_pointer(const Rewriter *rewriter, uintptr_t address) {
    return LLVMConstIntToPtr(LLVMConstInt(word_type(rewriter), address, false),
                             LLVMPointerTypeInContext(rewriter->context, 0));
}

void sim_call(Rewriter *rewriter, Handler *handler, const void *data, int frame_words) {
    SimKernel *kernel = rewriter->kernel;
    Site *site = ARENA_NEW(&kernel->arena, Site, 1);
    *site = (Site){kernel, handler, data, locate_instruction(rewriter), kernel->sites.count};
    VEC_PUSH(&kernel->arena, &kernel->sites, site);
    if (rewriter->frame_words < frame_words)
        rewriter->frame_words = frame_words;

    LLVMValueRef args[] = {LLVMConstInt(word_type(rewriter), (uintptr_t)site, false), rewriter->frame,
                           rewriter->instructions_run};
    LLVMTypeRef parameters[] = {LLVMTypeOf(args[0]), LLVMTypeOf(args[1]), LLVMTypeOf(args[2])};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(rewriter->context), parameters, 3, false);
    LLVMBuildCall2(rewriter->builder, type, host_pointer(rewriter, (uintptr_t)sim_enter), args, 3, "");
}

void sim_replace(Rewriter *rewriter, LLVMValueRef value) {
    if (value)
        LLVMReplaceAllUsesWith(rewriter->instruction, value);
    LLVMInstructionEraseFromParent(rewriter->instruction);
}

/* Members go straight to those who extract them: the host's code generator copies a whole struct at each
 * step. */
static LLVMValueRef take_struct(Rewriter *rewriter, LLVMTypeRef type) {
    LLVMValueRef whole = LLVMGetPoison(type);
    bool is_used_whole = false;
    for (LLVMUseRef use = LLVMGetFirstUse(rewriter->instruction); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAExtractValueInst(user))
            LLVMReplaceAllUsesWith(user, take(rewriter, (int)*LLVMGetIndices(user), LLVMTypeOf(user)));
        else
            is_used_whole = true;
    }
    for (int i = 0; is_used_whole && i < (int)LLVMCountStructElementTypes(type); i++) {
        LLVMValueRef member = take(rewriter, i, LLVMStructGetTypeAtIndex(type, i));
        whole = LLVMBuildInsertValue(rewriter->builder, whole, member, i, "");
    }
    return whole;
}

void sim_finish_call(Rewriter *rewriter) {
    LLVMTypeRef type = LLVMTypeOf(rewriter->instruction);
    switch (LLVMGetTypeKind(type)) {
    case LLVMVoidTypeKind: sim_replace(rewriter, NULL); break;
    case LLVMStructTypeKind: sim_replace(rewriter, take_struct(rewriter, type)); break;
    default: sim_replace(rewriter, take(rewriter, 0, type));
    }
}

/* Instructions */

static void trap(Thread *thread) {
    sim_fault(thread, SIM_ILLEGAL, "the kernel reached %s", (const char *)thread->site->data);
}

static bool is_target_intrinsic(const char *name) {
    return sim_starts_with(name, "llvm.nvvm.") || sim_starts_with(name, "llvm.amdgcn.");
}

static bool rewrite_call(Rewriter *rewriter) {
    LLVMValueRef call = rewriter->instruction, callee = LLVMGetCalledValue(call);
    if (!LLVMIsAInlineAsm(callee) && !LLVMIsAFunction(callee))
        return sim_refuse(rewriter, "the simulator does not model indirect calls");
    const char *name = sim_value_name(callee);
    if (LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee))
        return true;
    if (!sim_starts_with(name, "llvm.") || is_target_intrinsic(name))
        return rewriter->kernel->model->rewrite_call(rewriter, call);

    if (sim_starts_with(name, "llvm.mem")) {
        sim_rewrite_block_access(rewriter, sim_starts_with(name, "llvm.memset"));
    } else if (!strcmp(name, "llvm.trap") || !strcmp(name, "llvm.debugtrap")) {
        sim_call(rewriter, trap, "a trap", 0);
        sim_replace(rewriter, NULL);
    } else if (sim_starts_with(name, "llvm.masked.")) {
        return sim_refuse(rewriter, "the simulator does not model %s", name);
    }
    return true;
}

static bool rewrite_instruction(Rewriter *rewriter) {
    LLVMValueRef instruction = rewriter->instruction;
    if (LLVMCanValueUseFastMathFlags(instruction))
        LLVMSetFastMathFlags(instruction, LLVMFastMathNone);
    if (sim_rewrite_arithmetic(rewriter))
        return true;
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMCall: return rewrite_call(rewriter);
    case LLVMLoad:
    case LLVMStore:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: sim_rewrite_access(rewriter); return true;
    case LLVMFence:
        if (rewriter->kernel->model->rewrite_fence)
            rewriter->kernel->model->rewrite_fence(rewriter);
        sim_replace(rewriter, NULL);
        return true;
    case LLVMUnreachable: sim_call(rewriter, trap, "code that should be unreachable", 0); return true;
    case LLVMAlloca:
        return LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ||
               sim_refuse(rewriter, "the simulator does not model local arrays of varying size");
    default: return true;
    }
}

typedef VEC(LLVMValueRef) Instructions;

/* They are listed first, since rewriting adds more that must be left alone. */
static Instructions list_instructions(LLVMValueRef function, Arena *arena) {
    Instructions all = {0};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef each = LLVMGetFirstInstruction(block); each; each = LLVMGetNextInstruction(each))
            VEC_PUSH(arena, &all, each);
    return all;
}

/* What the host does with a call into a library, or as slowly, counts as many instructions. */
static int weigh(LLVMValueRef instruction) {
    enum { SLOW = 32 };
    LLVMTypeRef type = LLVMTypeOf(instruction);
    bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    LLVMTypeKind kind = LLVMGetTypeKind(is_vector ? LLVMGetElementType(type) : type);
    bool is_narrow = kind == LLVMHalfTypeKind || kind == LLVMBFloatTypeKind;
    bool is_slow = LLVMGetInstructionOpcode(instruction) == LLVMFRem ||
                   (is_narrow && (LLVMIsABinaryOperator(instruction) || LLVMIsAFPTruncInst(instruction))) ||
                   (LLVMIsAIntrinsicInst(instruction) && (is_narrow || kind == LLVMDoubleTypeKind));
    return (is_slow ? SLOW : 1) * (is_vector ? (int)LLVMGetVectorSize(type) : 1);
}

/* Each block adds its length to the count, which the next site passes on to the budget. */
static void count_instructions(const Rewriter *rewriter, const Instructions *all) {
    LLVMBuilderRef builder = rewriter->builder;
    int length = 0;
    VEC_EACH(instruction, all) {
        length += weigh(*instruction);
        if (!LLVMIsATerminatorInst(*instruction))
            continue;
        LLVMPositionBuilderBefore(builder, *instruction);
        LLVMValueRef count = LLVMBuildLoad2(builder, word_type(rewriter), rewriter->instructions_run, "");
        count = LLVMBuildAdd(builder, count, LLVMConstInt(word_type(rewriter), length, false), "");
        LLVMBuildStore(builder, count, rewriter->instructions_run);
        length = 0;
    }
}

static bool rewrite_function(Rewriter *rewriter, LLVMValueRef function) {
    Instructions all = list_instructions(function, rewriter->scratch);
    LLVMPositionBuilderBefore(rewriter->builder, all.items[0]);
    rewriter->frame = LLVMBuildAlloca(rewriter->builder, word_type(rewriter), "");
    LLVMSetAlignment(rewriter->frame, SPILL_SLOT_BYTES);
    rewriter->frame_words = 1;
    rewriter->instructions_run = LLVMBuildAlloca(rewriter->builder, word_type(rewriter), "");
    LLVMBuildStore(rewriter->builder, LLVMConstNull(word_type(rewriter)), rewriter->instructions_run);
    count_instructions(rewriter, &all);
    sim_rewrite_loops(rewriter, function);
    VEC_EACH(instruction, &all) {
        LLVMPositionBuilderBefore(rewriter->builder, rewriter->instruction = *instruction);
        if (!rewrite_instruction(rewriter))
            return false;
    }
    rewriter->instruction = NULL;
    LLVMSetOperand(rewriter->frame, 0, LLVMConstInt(word_type(rewriter), rewriter->frame_words, false));
    return true;
}

static bool stays_at_top(LLVMValueRef instruction) {
    return LLVMIsAPHINode(instruction) || LLVMIsAAllocaInst(instruction);
}

static bool is_long(LLVMBasicBlockRef block) {
    int count = 0;
    for (LLVMValueRef each = LLVMGetFirstInstruction(block); each && count <= BLOCK_LENGTH;
         each = LLVMGetNextInstruction(each))
        count += !stays_at_top(each);
    return count > BLOCK_LENGTH;
}

/* Code generation takes time that is quadratic in a block's length. The block keeps only its terminator, so
 * that its successors' phis stay true, and the rest moves to a chain of short blocks before it. */
static void split_block(const Rewriter *rewriter, LLVMBasicBlockRef block) {
    LLVMBuilderRef builder = rewriter->builder;
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    LLVMInstructionRemoveFromParent(terminator);
    LLVMBasicBlockRef part = LLVMInsertBasicBlockInContext(rewriter->context, block, "");
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(part));
    LLVMPositionBuilderAtEnd(builder, part);
    int count = 0;
    for (LLVMValueRef each; (each = LLVMGetFirstInstruction(block));) {
        LLVMInstructionRemoveFromParent(each);
        LLVMInsertIntoBuilder(builder, each);
        if (!stays_at_top(each) && ++count % BLOCK_LENGTH == 0) {
            part = LLVMInsertBasicBlockInContext(rewriter->context, block, "");
            LLVMBuildBr(builder, part);
            LLVMPositionBuilderAtEnd(builder, part);
        }
    }
    LLVMBuildBr(builder, block);
    LLVMPositionBuilderAtEnd(builder, block);
    LLVMInsertIntoBuilder(builder, terminator);
}

static void split_long_blocks(const Rewriter *rewriter, LLVMValueRef function) {
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        if (is_long(block))
            split_block(rewriter, block);
}

/* Unoptimised code may give every value stack slots of its own. */
static uint64_t bound_stack_use(const Rewriter *rewriter, LLVMValueRef instruction) {
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(rewriter->module);
    if (LLVMIsAAllocaInst(instruction))
        return LLVMGetAlignment(instruction) + LLVMABISizeOfType(layout, LLVMGetAllocatedType(instruction)) *
                                                   LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0));
    LLVMTypeRef type = LLVMTypeOf(instruction);
    return LLVMTypeIsSized(type) ? SPILL_SLOT_BYTES + 4 * LLVMABISizeOfType(layout, type) : 0;
}

static uint64_t bound_frame_size(const Rewriter *rewriter, LLVMValueRef function) {
    uint64_t bytes = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef each = LLVMGetFirstInstruction(block); each; each = LLVMGetNextInstruction(each))
            bytes += bound_stack_use(rewriter, each);
    return bytes;
}

bool sim_rewrite_functions(Rewriter *rewriter) {
    uint64_t stack_bytes = HANDLER_STACK_BYTES;
    for (LLVMValueRef each = LLVMGetFirstFunction(rewriter->module); each; each = LLVMGetNextFunction(each)) {
        if (LLVMIsDeclaration(each))
            continue;
        if (!rewrite_function(rewriter, each))
            return false;
        split_long_blocks(rewriter, each);
        stack_bytes += bound_frame_size(rewriter, each);
    }
    if (stack_bytes > MAX_STACK_BYTES)
        return sim_refuse(rewriter,
                          "the kernel is too large to simulate: a thread may need over %d MiB of stack",
                          MAX_STACK_BYTES >> 20);
    rewriter->kernel->stack_bytes = (size_t)1 << (64 - __builtin_clzll(stack_bytes - 1));
    return true;
}
