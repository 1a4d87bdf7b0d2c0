#include "lowering/emit/threads.h"

#include <sys/param.h>

enum { WORD_BITS = 32 };

/* Input bits whose images keep doubling are moved by one mask and one multiplication. */
static LLVMValueRef emit_runs(const Emitter *e, LLVMValueRef input, const Linear *map, LLVMOpcode combine) {
    const Code *code = &e->code;
    LLVMValueRef result = NULL;
    for (int first = 0, end; first < map->count; first = end) {
        Bits image = map->images[first];
        for (end = first + 1; end < map->count && map->images[end] == image << (end - first);)
            end++;
        if (!image)
            continue;
        LLVMValueRef field =
            code_with(code, LLVMAnd, code_with(code, LLVMLShr, input, first), (1ULL << (end - first)) - 1);
        field = code_with(code, LLVMMul, field, image);
        result = result ? code_binary(code, combine, result, field) : field;
    }
    return result ? result : code_i32(code, 0);
}

LLVMValueRef emit_sum_map(const Emitter *e, LLVMValueRef input, const Linear *map) {
    return emit_runs(e, input, map, LLVMAdd);
}

LLVMValueRef emit_xor_map(const Emitter *e, LLVMValueRef input, const Linear *map) {
    /* Multiplying by an image of several bits would carry, so peel off one bit of every image at a time. */
    LLVMValueRef result = NULL;
    for (Linear rest = *map, layer = *map; !result || linear_reach(&rest);) {
        for (int i = 0; i < map->count; i++) {
            layer.images[i] = bits_lowest(rest.images[i]);
            rest.images[i] ^= layer.images[i];
        }
        LLVMValueRef part = emit_runs(e, input, &layer, LLVMXor);
        result = result ? code_binary(&e->code, LLVMXor, result, part) : part;
    }
    return result;
}

LLVMValueRef emit_thread_bits(const Emitter *e, const Linear *threads, Bits set) {
    Linear packed = {0};
    for (int i = 0; i < threads->count; i++)
        linear_push(&packed, bits_extract(threads->images[i], set));
    return emit_runs(e, e->thread, &packed, LLVMOr);
}

LLVMValueRef emit_coordinate(const Emitter *e, const Shape *shape, const Linear *threads, Bits index,
                             int axis) {
    return code_with(&e->code, LLVMOr, emit_thread_bits(e, threads, index_axis_bits(shape, axis)),
                     index_coordinate(shape, index, axis));
}

LLVMValueRef emit_is_element(const Emitter *e, const Shape *shape, const Linear *threads, Bits index) {
    LLVMValueRef valid = NULL;
    Bits farthest = index | linear_reach(threads);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (index_coordinate(shape, farthest, axis) < shape->extents[axis])
            continue;
        LLVMValueRef coordinate = emit_coordinate(e, shape, threads, index, axis);
        valid =
            code_both(&e->code, valid, code_compare(&e->code, LLVMIntULT, coordinate, shape->extents[axis]));
    }
    return valid;
}

LLVMValueRef emit_thread_clear(const Emitter *e, Bits thread_bits) {
    return thread_bits
               ? code_compare(&e->code, LLVMIntEQ, code_with(&e->code, LLVMAnd, e->thread, thread_bits), 0)
               : NULL;
}

LLVMValueRef emit_owns(const Emitter *e, const Layout *layout, Bits index) {
    return code_both(&e->code, emit_thread_clear(e, layout_copy_bits(layout)),
                     emit_is_element(e, &layout->shape, &layout->threads, index));
}

LLVMValueRef emit_element(const Layout *layout, LLVMValueRef *values, Bits index) {
    int number = layout_register(layout, index);
    return number < 0 ? LLVMConstNull(LLVMTypeOf(values[0])) : values[number];
}

Branch emit_in_first_thread(const Emitter *e) {
    return code_if(&e->code, code_compare(&e->code, LLVMIntEQ, e->thread, 0));
}

LLVMValueRef emit_rank_in_pair(const Emitter *e) {
    return code_with(&e->code, LLVMAnd, e->hooks->program_id(&e->code, 0), 1);
}

void emit_barrier(const Emitter *e) {
    e->hooks->barrier(&e->code, e->barrier, e->barrier_threads);
}

LLVMValueRef emit_shuffle(const Emitter *e, LLVMValueRef value, LLVMValueRef lane, bool relative) {
    const Code *code = &e->code;
    if (LLVMIsConstant(value))
        return value;
    LLVMTypeRef word = code_int_type(code, WORD_BITS);
    int count = code_bits(code, LLVMTypeOf(value)) > WORD_BITS ? 2 : 1;
    LLVMValueRef whole = code_reinterpret(code, value, count > 1 ? LLVMVectorType(word, count) : word),
                 words[2];
    for (int i = 0; i < count; i++)
        words[i] = e->hooks->shuffle(code, code_member(code, whole, i), lane, relative);
    return code_reinterpret(code, code_vector(code, words, count), LLVMTypeOf(value));
}

/* A boolean takes a byte. */
static LLVMTypeRef stored_type(const Code *code, LLVMTypeRef element) {
    return code_bits(code, element) == 1 ? code_int_type(code, 8) : element;
}

static int elements_per_word(const Code *code, LLVMTypeRef stored, int count) {
    return MAX(1, MIN(count, WORD_BITS / code_bits(code, stored)));
}

int emit_pack(const Code *code, const LLVMValueRef *elements, int count, LLVMValueRef *out_words) {
    LLVMTypeRef stored = stored_type(code, LLVMTypeOf(elements[0]));
    int share = elements_per_word(code, stored, count);
    LLVMTypeRef word = code_int_type(code, share * code_bits(code, stored));
    for (int i = 0; i < count / share; i++) {
        LLVMValueRef parts[WORD_BITS / 8];
        for (int j = 0; j < share; j++)
            parts[j] = code_reinterpret(code, elements[i * share + j], stored);
        out_words[i] = code_reinterpret(code, code_vector(code, parts, share), word);
    }
    return count / share;
}

void emit_unpack(const Code *code, const LLVMValueRef *words, LLVMTypeRef element, int count,
                 LLVMValueRef *out_elements) {
    LLVMTypeRef stored = stored_type(code, element);
    int share = elements_per_word(code, stored, count);
    for (int i = 0; i < count / share; i++) {
        LLVMValueRef parts =
            code_reinterpret(code, words[i], share > 1 ? LLVMVectorType(stored, share) : stored);
        for (int j = 0; j < share; j++)
            out_elements[i * share + j] = code_reinterpret(code, code_member(code, parts, j), element);
    }
}
