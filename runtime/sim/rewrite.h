/* Turning a GPU module into one for the host. Whatever the host cannot do as it stands becomes a site:
 * operands go into an array of words on the stack, the frame, a handler is called, and results are read back
 * from the frame. */
#pragma once

#include "ir/table.h"
#include "runtime/sim/machine.h"

#include <llvm-c/Core.h>

/* Both vendors number them so. */
enum { ADDRESS_SPACE_GLOBAL = 1, ADDRESS_SPACE_SHARED = 3 };

struct Rewriter {
    SimKernel *kernel;
    SimFailure *failure;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef instruction; /* the one being rewritten; the builder stands before it */
    LLVMValueRef frame;
    int frame_words;
    LLVMValueRef instructions_run; /* a word on the stack that counts those since the last site */
    Arena *scratch;                /* gone once the kernel is loaded */
    Table files;
    Table programs; /* what the model made of each piece of assembly or intrinsic */
};

/* Sets the kernel's sites and stack size. */
bool sim_rewrite_functions(Rewriter *rewriter);
/* Gives the GPU's result where the host would trap or differ. Returns false if the instruction needs nothing.
 */
bool sim_rewrite_arithmetic(Rewriter *rewriter);
void sim_rewrite_loops(Rewriter *rewriter, LLVMValueRef function);
void sim_rewrite_access(Rewriter *rewriter);
/* For memcpy, memmove and memset. */
void sim_rewrite_block_access(Rewriter *rewriter, bool is_fill);

/* Reports the instruction as not modelled, and returns false. */
bool sim_refuse(Rewriter *rewriter, const char *format, ...) PRINTF_LIKE(2, 3);
LLVMValueRef sim_frame_word(Rewriter *rewriter, int slot);
bool sim_fits_word(const Rewriter *rewriter, LLVMTypeRef type);
/* The value's bits, zero-extended. One that is wider than a word runs on into the next slots. */
void sim_put(Rewriter *rewriter, int slot, LLVMValueRef value);
/* `data` must live in the kernel's arena, or for ever. */
void sim_call(Rewriter *rewriter, Handler *handler, const void *data, int frame_words);
/* Erases the instruction. Its result, or each member of it, is taken from the first slots. */
void sim_finish_call(Rewriter *rewriter);
/* Erases the instruction. */
void sim_replace(Rewriter *rewriter, LLVMValueRef value);

const char *sim_value_name(LLVMValueRef value);
bool sim_starts_with(const char *text, const char *prefix);
