/* Moving a thread's elements to and from shared memory, by the widest instructions that the layout allows. */
#pragma once

#include "lowering/emit/threads.h"

/* A block's place in shared memory, as the threads of one layout see it. */
typedef struct SharedView {
    Emitter *emitter;
    const Layout *layout;
    SharedMap map;
    SharedAccess access;
    bool padded;                        /* the memory has room for the layout's padding too */
    LLVMValueRef base, swizzled, added; /* the last two are the thread's parts of an offset */
    Bits swizzled_reach;
    LLVMTypeRef element;
    LLVMValueRef *loaded; /* by register */
} SharedView;

typedef struct SharedViewSpec {
    LLVMValueRef base; /* a byte offset */
    const SharedMap *map;
    LLVMTypeRef element;
    bool padded, writes, vectors_only;
    const Linear *order; /* as for shared_access */
} SharedViewSpec;

SharedView shared_view(Emitter *e, const Layout *layout, const SharedViewSpec *spec);
LLVMValueRef shared_pointer(const Emitter *e, LLVMValueRef offset);
/* The pointer that this thread gives for the register's part `index`. */
LLVMValueRef shared_address(const SharedView *view, Bits index);

/* Loads the element, and the others that come with it, unless that was done already. */
LLVMValueRef shared_read(SharedView *view, Bits index);
/* Stores the registers whose index has the value `index` in the bits `fixed`. Only owners store. */
void shared_write(SharedView *view, LLVMValueRef *values, Bits fixed, Bits index);

/* `count` neighbouring elements, at an address aligned to their size in all. */
void shared_load_vector(const Emitter *e, LLVMValueRef address, LLVMTypeRef element, int count,
                        LLVMValueRef *out_elements);
void shared_store_vector(const Emitter *e, LLVMValueRef address, const LLVMValueRef *elements, int count);
