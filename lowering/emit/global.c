/* Loads, stores, atomics and copies on global memory, a vector at a time. */
#include "lowering/emit/debug.h"
#include "lowering/emit/shared.h"
#include "lowering/layout/access.h"

#include <string.h>
#include <sys/param.h>

/* Walks the vectors that a thread holds of an access. */
typedef struct Vectors {
    Emitter *emitter;
    MlirOperation op;
    const Layout *layout;
    Bits first;
    int width, mask_run;
    Bits same_mask;
    bool mask_falls, owners_only;
    LLVMValueRef *pointers, *masks;
    LLVMValueRef extent;        /* as in GlobalAccess */
    int number;                 /* of the register that the walk has reached */
    int registers[CHUNK_BYTES]; /* those of the current vector */
} Vectors;

static Vectors walk(Emitter *e, MlirOperation op) {
    Access access = access_of(op);
    MlirValue mask = access_mask(op);
    Vectors v = {e, op, emit_layout(e, access_pointer(op)), access.first, .number = -1};
    v.width = access_width(e->ir, op, v.layout);
    v.mask_run = MIN(v.width, access.mask_run);
    v.same_mask = access.same_mask;
    v.mask_falls = access.mask_falls;
    v.owners_only = ir_has_trait(op, TRAIT_WRITES | TRAIT_ACTS);
    v.pointers = emit_values(e, access_pointer(op));
    v.masks = mask.ptr ? emit_values(e, mask) : NULL;
    return v;
}

static LLVMValueRef part_predicate(const Vectors *v, int element) {
    Bits index = v->layout->indices[v->number];
    LLVMValueRef acts = v->owners_only
                            ? emit_owns(v->emitter, v->layout, index)
                            : emit_is_element(v->emitter, &v->layout->shape, &v->layout->threads, index);
    int mask = layout_register(v->layout, v->layout->indices[v->registers[element]] & ~v->same_mask);
    return code_both(&v->emitter->code, acts, v->masks ? v->masks[mask] : NULL);
}

/* Asserts what the address analysis claimed of this vector. */
static void check_facts(const Vectors *v) {
    Code *code = &v->emitter->code;
    LLVMTypeRef address = code_int_type(code, 64);
    LLVMValueRef holds = NULL, first = code_reinterpret(code, v->pointers[v->number], address);
    for (int i = 1; i < v->width; i++) {
        LLVMValueRef distance =
            code_binary(code, LLVMSub, code_reinterpret(code, v->pointers[v->registers[i]], address), first);
        LLVMValueRef follows =
            code_compare(code, LLVMIntEQ, distance, (uint64_t)i * ir_pointee_bytes(access_pointer(v->op)));
        holds =
            code_both(code, holds, code_select(code, part_predicate(v, i), follows, code_int(code, 1, 1)));
        if (v->masks)
            holds = code_both(code, holds,
                              LLVMBuildICmp(code->builder, LLVMIntEQ, v->masks[v->registers[i]],
                                            v->masks[v->registers[i & -v->mask_run]], ""));
    }
    holds = code_select(
        code,
        emit_is_element(v->emitter, &v->layout->shape, &v->layout->threads, v->layout->indices[v->number]),
        holds, code_int(code, 1, 1));
    emit_assert(code, v->op, holds, FALSE_FACT);
}

static bool next_vector(Vectors *v) {
    do
        v->number++;
    while (v->number < v->layout->count && (v->layout->indices[v->number] & v->first * (v->width - 1)));
    if (v->number == v->layout->count)
        return false;
    for (int i = 0; i < v->width; i++)
        v->registers[i] = layout_register(v->layout, v->layout->indices[v->number] | v->first * i);
    if (v->width > 1 && v->emitter->code.options->check_facts)
        check_facts(v);
    return true;
}

static void gather_registers(const Vectors *v, LLVMValueRef *values, LLVMValueRef *out_elements) {
    for (int i = 0; i < v->width; i++)
        out_elements[i] = values[v->registers[i]];
}

/* From element `start` of the current vector on. */
static GlobalAccess access_at(const Vectors *v, int start, LLVMValueRef predicate, int count) {
    const Emitter *e = v->emitter;
    uint64_t bytes = ir_pointee_bytes(access_pointer(v->op));
    GlobalAccess access = {v->op, v->pointers[v->number], predicate, .count = count, .extent = v->extent};
    if (start)
        access.pointer = LLVMBuildGEP2(e->code.builder, code_int_type(&e->code, 8), access.pointer,
                                       (LLVMValueRef[]){code_int(&e->code, 64, start * bytes)}, 1, "");
    MlirOperation sum = access_near_sum(v->op);
    if (sum.ptr) {
        access.base = emit_scalar(e, ir_operand(sum, 0));
        LLVMValueRef first =
            code_with(&e->code, LLVMMul, emit_values(e, ir_operand(sum, 1))[v->number], bytes);
        access.offset = code_with(&e->code, LLVMAdd, first, start * bytes);
    }
    return access;
}

/* Loads into `elements`, or stores them, in one instruction. */
static void move_part(const Vectors *v, int start, int count, LLVMValueRef predicate,
                      LLVMValueRef *elements) {
    const Emitter *e = v->emitter;
    LLVMValueRef words[CHUNK_BYTES];
    GlobalAccess access = access_at(v, start, predicate, emit_pack(&e->code, elements + start, count, words));
    if (ir_opcode(v->op) == OP_STORE) {
        e->hooks->store(&e->code, &access, words);
    } else {
        e->hooks->load(&e->code, &access, words);
        emit_unpack(&e->code, words, LLVMTypeOf(elements[0]), count, elements + start);
    }
}

/* In bytes. Only a positive bound can cut a vector, and it then lies within the buffer. */
static LLVMValueRef bound_extent(const Vectors *v) {
    return code_with(&v->emitter->code, LLVMMul, emit_scalar(v->emitter, access_buffer_bound(v->op)),
                     ir_pointee_bytes(access_pointer(v->op)));
}

/* Only the thread whose vector a bound cuts moves it in parts, and the buffer's range check masks those. */
static void move_bounded_vector(const Vectors *v, LLVMValueRef *elements) {
    const Code *code = &v->emitter->code;
    LLVMValueRef parts[CHUNK_BYTES], words[CHUNK_BYTES], part_words[CHUNK_BYTES];
    memcpy(parts, elements, v->width * sizeof *parts);
    int last = v->width - v->mask_run;
    LLVMValueRef whole = part_predicate(v, last);
    move_part(v, 0, v->width, whole, elements);
    /* Packed, or unpacking would wait for the load before the branch. */
    int count = emit_pack(code, elements, v->width, words);

    Branch cut = code_if(code, code_both(code, part_predicate(v, 0), LLVMBuildNot(code->builder, whole, "")));
    Vectors checked = *v;
    checked.extent = bound_extent(v);
    for (int start = 0; start < last; start += v->mask_run)
        move_part(&checked, start, v->mask_run, part_predicate(v, start), parts);
    emit_pack(code, parts, v->width, part_words);
    code_end_if(code, &cut);
    for (int i = 0; i < count; i++)
        words[i] = code_merge(code, &cut, part_words[i], words[i]);
    emit_unpack(code, words, LLVMTypeOf(elements[0]), v->width, elements);
}

/* A vector that the mask cuts is moved in parts instead. */
static void move_vector(const Vectors *v, LLVMValueRef *elements) {
    if (v->mask_run < v->width && access_buffer_bound(v->op).ptr) {
        move_bounded_vector(v, elements);
        return;
    }
    const Code *code = &v->emitter->code;
    /* Under a bound, the last part is on only if all are. */
    int last = v->width - v->mask_run;
    LLVMValueRef whole = NULL;
    for (int start = v->mask_falls ? last : 0; start <= last; start += v->mask_run)
        whole = code_both(code, whole, part_predicate(v, start));
    move_part(v, 0, v->width, whole, elements);
    for (int start = 0; whole && last && start < (v->mask_falls ? last : v->width); start += v->mask_run)
        move_part(v, start, v->mask_run,
                  code_both(code, LLVMBuildNot(code->builder, whole, ""), part_predicate(v, start)),
                  elements);
}

static void define_result(Emitter *e, MlirOperation op, LLVMValueRef *results) {
    MlirValue result = ir_result(op, 0);
    if (access_shares_result(e->ir, op))
        emit_exchange(e, op, emit_layout(e, result), results, result);
    else
        emit_alias(e, result, results);
}

void emit_load(Emitter *e, MlirOperation op) {
    Vectors v = walk(e, op);
    MlirValue other = ir_operand(op, 2);
    LLVMValueRef *results = emit_array(e, v.layout->count), elements[CHUNK_BYTES];
    Bits repeats = access_of(op).repeats & ~(v.first * (v.width - 1));
    while (next_vector(&v)) {
        if (v.layout->indices[v.number] & repeats)
            continue;
        for (int i = 0; i < v.width; i++)
            elements[i] = other.ptr ? emit_values(e, other)[v.registers[i]]
                                    : LLVMConstNull(emit_type(e, ir_result(op, 0)));
        move_vector(&v, elements);
        for (int i = 0; i < v.width; i++)
            results[v.registers[i]] = elements[i];
    }
    for (int number = 0; number < v.layout->count; number++)
        results[number] = emit_element(v.layout, results, v.layout->indices[number] & ~repeats);
    define_result(e, op, results);
}

void emit_store(Emitter *e, MlirOperation op) {
    LLVMValueRef elements[CHUNK_BYTES];
    for (Vectors v = walk(e, op); next_vector(&v);) {
        gather_registers(&v, emit_values(e, ir_operand(op, 1)), elements);
        move_vector(&v, elements);
    }
}

void emit_prefetch(Emitter *e, MlirOperation op) {
    MlirValue pointer = ir_operand(op, 0), mask = ir_operand(op, 1);
    const Layout *layout = emit_layout(e, pointer);
    for (int number = 0; number < layout->count; number++) {
        LLVMValueRef acts = code_both(&e->code, emit_owns(e, layout, layout->indices[number]),
                                      mask.ptr ? emit_values(e, mask)[number] : NULL);
        e->hooks->prefetch(&e->code, &(GlobalAccess){op, emit_values(e, pointer)[number], acts, .count = 1});
    }
}

/* One fence orders all of a thread's elements, where an ordered instruction would pay for one each. */
static void fence_owners(const Vectors *v) {
    const Emitter *e = v->emitter;
    Branch branch = code_if(&e->code, emit_thread_clear(e, layout_copy_bits(v->layout)));
    e->hooks->fence(&e->code, ir_string_attr(v->op, "scope"));
    code_end_if(&e->code, &branch);
}

void emit_atomic(Emitter *e, MlirOperation op) {
    Vectors v = walk(e, op);
    LLVMValueRef *results = emit_array(e, v.layout->count), elements[CHUNK_BYTES];
    if (access_releases(op))
        fence_owners(&v);
    while (next_vector(&v)) {
        gather_registers(&v, emit_values(e, ir_operand(op, 1)), elements);
        if (ir_opcode(op) == OP_ATOMIC_CAS)
            elements[1] = emit_values(e, ir_operand(op, 2))[v.number];
        GlobalAccess access = access_at(&v, 0, part_predicate(&v, 0), v.width);
        results[v.number] = e->hooks->atomic(&e->code, &access, elements);
    }
    if (access_acquires(op))
        fence_owners(&v);
    define_result(e, op, results);
}

void emit_tile_copy(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    MlirValue tile = ir_operand(op, 0);
    const SharedMap *map = &tile_of(e->ir, tile)->map;
    Vectors v = walk(e, op);
    SharedView view = shared_view(
        e, v.layout, &(SharedViewSpec){emit_scalar(e, tile), map, emit_type(e, tile), .vectors_only = true});
    v.owners_only = false;
    bool async = v.width * map->element_bytes >= SMALLEST_ASYNC_BYTES;
    /* Without asynchronous copies, every load goes before the first store, so that they are in flight
     * together. */
    LLVMValueRef *loaded = emit_array(e, v.layout->count * v.width);
    for (Vectors loads = v; !async && next_vector(&loads);) {
        LLVMValueRef *elements = loaded + (ptrdiff_t)loads.number * v.width;
        for (int i = 0; i < v.width; i++)
            elements[i] = LLVMConstNull(view.element);
        move_vector(&loads, elements);
    }
    Branch owners = code_if(code, emit_thread_clear(e, layout_copy_bits(v.layout)));
    while (next_vector(&v)) {
        Bits index = v.layout->indices[v.number];
        Branch valid = code_if(code, emit_is_element(e, &v.layout->shape, &v.layout->threads, index));
        GlobalAccess access =
            access_at(&v, 0, v.masks ? v.masks[v.number] : NULL, v.width * map->element_bytes);
        if (async)
            e->hooks->copy_async(code, &access, shared_address(&view, index));
        else
            shared_store_vector(e, shared_address(&view, index), loaded + (ptrdiff_t)v.number * v.width,
                                v.width);
        code_end_if(code, &valid);
    }
    code_end_if(code, &owners);
    if (!async && ir_int_attr(op, "fence"))
        e->hooks->fence_async(code);
}
