/* Where a thread is in a block, and moving values between threads and between element sizes. */
#pragma once

#include "lowering/emit/emitter.h"

/* The XOR, or the sum, of the map's images over the bits of `input`. */
LLVMValueRef emit_xor_map(const Emitter *e, LLVMValueRef input, const Linear *map);
LLVMValueRef emit_sum_map(const Emitter *e, LLVMValueRef input, const Linear *map);

/* The thread's part of the index bits `set`, packed together. */
LLVMValueRef emit_thread_bits(const Emitter *e, const Linear *threads, Bits set);
/* An element's coordinate, given its register's part of the index. */
LLVMValueRef emit_coordinate(const Emitter *e, const Shape *shape, const Linear *threads, Bits index,
                             int axis);

/* Predicates, which are NULL where they always hold. */
LLVMValueRef emit_is_element(const Emitter *e, const Shape *shape, const Linear *threads, Bits index);
/* Whether the thread's id has none of those bits. */
LLVMValueRef emit_thread_clear(const Emitter *e, Bits thread_bits);
/* Whether the register holds an element, and this is the one thread that acts on it. */
LLVMValueRef emit_owns(const Emitter *e, const Layout *layout, Bits index);

/* The register that holds `index`, or zero if it holds only padding. */
LLVMValueRef emit_element(const Layout *layout, LLVMValueRef *values, Bits index);

Branch emit_in_first_thread(const Emitter *e);
/* 0 or 1, in a cluster of two programs. */
LLVMValueRef emit_rank_in_pair(const Emitter *e);

void emit_barrier(const Emitter *e);
/* Of a value of any type. */
LLVMValueRef emit_shuffle(const Emitter *e, LLVMValueRef value, LLVMValueRef lane, bool relative);

/* Elements as they lie in memory: in 32-bit words, but wider or narrower if that is all there is. Returns how
 * many. */
int emit_pack(const Code *code, const LLVMValueRef *elements, int count, LLVMValueRef *out_words);
void emit_unpack(const Code *code, const LLVMValueRef *words, LLVMTypeRef element, int count,
                 LLVMValueRef *out_elements);
