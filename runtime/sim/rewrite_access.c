/* LLVM's own loads, stores and atomics. Each works on a copy in the frame, and a handler moves the bytes. */
#include "runtime/sim/memory.h"
#include "runtime/sim/rewrite.h"

#include <llvm-c/Target.h>
#include <string.h>

enum { WIDEST_ACCESS_BYTES = 16 };
enum { SLOT_ADDRESS, SLOT_SOURCE, SLOT_VALUE, SLOT_LENGTH = SLOT_VALUE };

typedef struct Access {
    Space space, source_space;
    uint32_t size, alignment;
    AccessKind read, write;
    const char *name;
} Access;

static Place locate(Thread *thread) {
    const Access *access = thread->site->data;
    return sim_locate(thread, access->space, thread->frame[SLOT_ADDRESS], access->size, access->alignment,
                      access->name);
}

static void fetch(Thread *thread) {
    const Access *access = thread->site->data;
    if (access->read == ACCESS_POLL)
        sim_poll(thread, thread->frame[SLOT_ADDRESS]);
    sim_read(thread, locate(thread), &thread->frame[SLOT_VALUE], access->read);
}

static void commit(Thread *thread) {
    const Access *access = thread->site->data;
    sim_write(thread, locate(thread), &thread->frame[SLOT_VALUE], access->write);
}

static Space space_of(LLVMValueRef pointer) {
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
    return space == ADDRESS_SPACE_SHARED   ? SPACE_SHARED
           : space == ADDRESS_SPACE_GLOBAL ? SPACE_GLOBAL
                                           : SPACE_GENERIC;
}

void sim_rewrite_access(Rewriter *rewriter) {
    LLVMValueRef instruction = rewriter->instruction;
    bool is_load = LLVMIsALoadInst(instruction), is_store = LLVMIsAStoreInst(instruction);
    bool is_ordered = LLVMIsAtomic(instruction) || LLVMGetVolatile(instruction);
    int pointer_index = is_store ? 1 : 0;
    LLVMValueRef pointer = LLVMGetOperand(instruction, pointer_index);
    LLVMTypeRef type = LLVMTypeOf(is_load ? instruction : LLVMGetOperand(instruction, 1 - pointer_index));
    uint32_t alignment = LLVMGetAlignment(instruction);
    Access *access = ARENA_NEW(&rewriter->kernel->arena, Access, 1);
    *access = (Access){.space = space_of(pointer),
                       .size = LLVMStoreSizeOfType(LLVMGetModuleDataLayout(rewriter->module), type),
                       .alignment = alignment < WIDEST_ACCESS_BYTES ? alignment : WIDEST_ACCESS_BYTES,
                       .read = is_ordered ? ACCESS_POLL : ACCESS_LOAD,
                       .write = is_ordered ? ACCESS_ATOMIC : ACCESS_STORE,
                       .name = is_load    ? "load"
                               : is_store ? "store"
                                          : "atomic"};
    int words = SLOT_VALUE + (int)(access->size + 7) / 8;

    sim_put(rewriter, SLOT_ADDRESS, pointer);
    if (!is_store)
        sim_call(rewriter, fetch, access, words);
    LLVMSetOperand(instruction, pointer_index, sim_frame_word(rewriter, SLOT_VALUE));
    LLVMSetAlignment(instruction, WIDEST_ACCESS_BYTES);
    static const char invariant[] = "invariant.load"; /* which the frame is not */
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(rewriter->context, invariant, strlen(invariant)),
                    NULL);
    if (is_load || is_store)
        LLVMSetOrdering(instruction, LLVMAtomicOrderingNotAtomic);
    LLVMSetAtomicSingleThread(instruction, false);
    LLVMPositionBuilderBefore(rewriter->builder, LLVMGetNextInstruction(instruction));
    if (!is_load)
        sim_call(rewriter, commit, access, words);
}

static Place locate_byte(Thread *thread, Space space, int slot, uint64_t index, const char *what) {
    return sim_locate(thread, space, thread->frame[slot] + index, 1, 1, what);
}

static void fill_block(Thread *thread) {
    const Access *access = thread->site->data;
    for (uint64_t i = 0; i < thread->frame[SLOT_LENGTH]; i++)
        sim_write(thread, locate_byte(thread, access->space, SLOT_ADDRESS, i, "store"),
                  &thread->frame[SLOT_SOURCE], ACCESS_STORE);
}

static void copy_block(Thread *thread) {
    const Access *access = thread->site->data;
    uint64_t length = thread->frame[SLOT_LENGTH];
    bool upward = thread->frame[SLOT_ADDRESS] <= thread->frame[SLOT_SOURCE];
    for (uint64_t done = 0; done < length; done++) {
        uint64_t i = upward ? done : length - 1 - done;
        uint8_t byte;
        sim_read(thread, locate_byte(thread, access->source_space, SLOT_SOURCE, i, "load"), &byte,
                 ACCESS_LOAD);
        sim_write(thread, locate_byte(thread, access->space, SLOT_ADDRESS, i, "store"), &byte, ACCESS_STORE);
    }
}

void sim_rewrite_block_access(Rewriter *rewriter, bool is_fill) {
    LLVMValueRef call = rewriter->instruction;
    Access *access = ARENA_NEW(&rewriter->kernel->arena, Access, 1);
    access->space = space_of(LLVMGetOperand(call, SLOT_ADDRESS));
    if (!is_fill)
        access->source_space = space_of(LLVMGetOperand(call, SLOT_SOURCE));
    for (int slot = SLOT_ADDRESS; slot <= SLOT_LENGTH; slot++)
        sim_put(rewriter, slot, LLVMGetOperand(call, slot));
    sim_call(rewriter, is_fill ? fill_block : copy_block, access, SLOT_LENGTH + 1);
    sim_replace(rewriter, NULL);
}
