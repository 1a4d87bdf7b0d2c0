#include "lowering/emit/shared.h"

#include <sys/param.h>

SharedView shared_view(Emitter *e, const Layout *layout, const SharedViewSpec *spec) {
    bool matrices =
        !spec->vectors_only && shared_allows_matrices(e->code.target, layout, spec->writes, spec->padded);
    SharedView view = {e,
                       layout,
                       *spec->map,
                       shared_access(layout, spec->map, matrices, spec->order),
                       spec->padded,
                       spec->base,
                       .element = spec->element,
                       .loaded = emit_array(e, layout->count)};
    Linear swizzled = linear_compose(&view.map.swizzled, &view.access.address),
           added = linear_compose(&view.map.added, &view.access.address);
    view.swizzled = emit_xor_map(e, e->thread, &swizzled);
    view.swizzled_reach = linear_reach(&swizzled);
    view.added = code_binary(&e->code, LLVMAdd, spec->base, emit_sum_map(e, e->thread, &added));
    return view;
}

static LLVMValueRef advance(const Emitter *e, LLVMValueRef pointer, LLVMValueRef bytes) {
    return LLVMBuildGEP2(e->code.builder, code_int_type(&e->code, 8), pointer, &bytes, 1, "");
}

LLVMValueRef shared_pointer(const Emitter *e, LLVMValueRef offset) {
    return advance(e, e->shared_memory, offset);
}

/* Only the bits that the thread's part can have need an XOR. The rest become the instruction's own offset. */
LLVMValueRef shared_address(const SharedView *view, Bits index) {
    const Code *code = &view->emitter->code;
    Bits mixed = linear_apply(&view->map.swizzled, index) & view->swizzled_reach;
    LLVMValueRef offset =
        code_binary(code, LLVMAdd, view->added, code_with(code, LLVMXor, view->swizzled, mixed));
    return advance(view->emitter, shared_pointer(view->emitter, offset),
                   code_i32(code, shared_offset(&view->map, index) - mixed));
}

static int stored_bytes(const Code *code, LLVMTypeRef element) {
    return MAX(1, code_bits(code, element) / 8);
}

void shared_load_vector(const Emitter *e, LLVMValueRef address, LLVMTypeRef element, int count,
                        LLVMValueRef *out_elements) {
    const Code *code = &e->code;
    int bytes = count * stored_bytes(code, element),
        word_bytes = MAX(stored_bytes(code, element), MIN(bytes, 4));
    LLVMTypeRef word = code_int_type(code, 8 * word_bytes);
    LLVMValueRef words[CHUNK_BYTES];
    LLVMValueRef loaded = LLVMBuildLoad2(
        code->builder, bytes > word_bytes ? LLVMVectorType(word, bytes / word_bytes) : word, address, "");
    LLVMSetAlignment(loaded, bytes);
    for (int i = 0; i < bytes / word_bytes; i++)
        words[i] = code_member(code, loaded, i);
    emit_unpack(code, words, element, count, out_elements);
}

void shared_store_vector(const Emitter *e, LLVMValueRef address, const LLVMValueRef *elements, int count) {
    const Code *code = &e->code;
    LLVMValueRef words[CHUNK_BYTES],
        packed = code_vector(code, words, emit_pack(code, elements, count, words));
    LLVMSetAlignment(LLVMBuildStore(code->builder, packed, address), code_bits(code, LLVMTypeOf(packed)) / 8);
}

static LLVMValueRef in_memory(const SharedView *view, Bits index) {
    return view->padded ? NULL
                        : emit_is_element(view->emitter, &view->layout->shape, &view->access.address, index);
}

LLVMValueRef shared_read(SharedView *view, Bits index) {
    Emitter *e = view->emitter;
    const Linear *group = &view->access.group;
    int number = layout_register(view->layout, index), count = 1 << group->count;
    if (number < 0)
        return LLVMConstNull(view->element);
    if (view->loaded[number])
        return view->loaded[number];
    Bits leader = view->layout->indices[number] & ~linear_reach(group);
    /* What padding holds does not matter, but where it is read from does. */
    LLVMValueRef valid = in_memory(view, leader), address = shared_address(view, leader),
                 elements[CHUNK_BYTES], words[CHUNK_BYTES];
    if (valid)
        address = code_select(&e->code, valid, address, shared_pointer(e, view->base));
    if (view->access.matrices) {
        e->hooks->load_matrices(&e->code, &view->access, address, words);
        emit_unpack(&e->code, words, view->element, count, elements);
    } else {
        shared_load_vector(e, address, view->element, count, elements);
    }
    for (int i = 0; i < count; i++) {
        int other = layout_register(view->layout, leader | linear_apply(group, i));
        if (other >= 0)
            view->loaded[other] = elements[i];
    }
    return view->loaded[number];
}

void shared_write(SharedView *view, LLVMValueRef *values, Bits fixed, Bits index) {
    Emitter *e = view->emitter;
    const Layout *layout = view->layout;
    const Linear *group = &view->access.group;
    Branch owners = code_if(&e->code, emit_thread_clear(e, layout_copy_bits(layout)));
    for (int number = 0; number < layout->count; number++) {
        Bits leader = layout->indices[number];
        if ((leader & linear_reach(group)) || ((leader ^ index) & fixed & layout->registers))
            continue;
        LLVMValueRef elements[CHUNK_BYTES], words[CHUNK_BYTES];
        for (int i = 0; i < 1 << group->count; i++)
            elements[i] = emit_element(layout, values, leader | linear_apply(group, i));
        Branch valid = code_if(&e->code, in_memory(view, leader));
        if (view->access.matrices) {
            emit_pack(&e->code, elements, 1 << group->count, words);
            e->hooks->store_matrices(&e->code, &view->access, shared_address(view, leader), words);
        } else {
            shared_store_vector(e, shared_address(view, leader), elements, 1 << group->count);
        }
        code_end_if(&e->code, &valid);
    }
    code_end_if(&e->code, &owners);
}
