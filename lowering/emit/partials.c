#include "lowering/emit/partials.h"

#include <math.h>
#include <sys/param.h>

static LLVMValueRef identity_of(const Code *code, Opcode opcode, Scalar scalar) {
    int bits = scalar_bits(scalar);
    LLVMTypeRef type = code_type(code, scalar);
    switch (scalar_is_fp8(scalar) ? OP_NONE : opcode) {
    case OP_ADDI:
    case OP_ORI:
    case OP_XORI:
    case OP_MAXUI: return code_int(code, bits, 0);
    case OP_MULI: return code_int(code, bits, 1);
    case OP_ANDI:
    case OP_MINUI: return code_int(code, bits, UINT64_MAX);
    case OP_MAXSI: return code_int(code, bits, 1ULL << (bits - 1));
    case OP_MINSI: return code_int(code, bits, (1ULL << (bits - 1)) - 1);
    case OP_ADDF: return LLVMConstReal(type, -0.0);
    case OP_MULF: return LLVMConstReal(type, 1);
    case OP_MAXNUMF:
    case OP_MINNUMF: return LLVMConstReal(type, NAN);
    case OP_MAXIMUMF: return LLVMConstReal(type, -INFINITY);
    case OP_MINIMUMF: return LLVMConstReal(type, INFINITY);
    default: return NULL;
    }
}

static Partial new_partial(const Combiner *c, LLVMValueRef present) {
    return (Partial){emit_array(c->emitter, c->width), present};
}

/* Whether the index, with the thread's part of the bits `thread_bits`, lies inside the axis that is combined.
 */
static LLVMValueRef within_axis(const Combiner *c, Bits index, Bits thread_bits) {
    const Shape *shape = &c->layout->shape;
    Bits axis = index_axis_bits(shape, (int)ir_int_attr(c->op, "axis"));
    Linear threads = c->layout->threads;
    for (int i = 0; i < threads.count; i++)
        threads.images[i] &= axis & thread_bits;
    return emit_is_element(c->emitter, shape, &threads, index & axis);
}

Combiner combiner_start(Emitter *e, MlirOperation op, bool keep_padding) {
    Combiner c = {e,    op,  emit_layout(e, ir_operand(op, 0)), ir_operand_count(op), combiner_opcode(op),
                  NULL, NULL};
    c.identity = identity_of(&e->code, c.opcode, ir_scalar(ir_operand(op, 0)));
    c.partials = ARENA_NEW(e->ir->arena, Partial, c.layout->count);
    for (int number = 0; number < c.layout->count; number++) {
        Partial partial = new_partial(&c, NULL);
        for (int i = 0; i < c.width; i++)
            partial.values[i] = emit_values(e, ir_operand(op, i))[number];
        c.partials[number] = keep_padding
                                 ? partial
                                 : partial_when(&c, within_axis(&c, c.layout->indices[number], ~0U), partial);
    }
    return c;
}

Partial combiner_at(const Combiner *c, Bits index) {
    int number = layout_register(c->layout, index);
    return number < 0 ? (Partial){0} : c->partials[number];
}

Partial partial_when(const Combiner *c, LLVMValueRef condition, Partial partial) {
    const Code *code = &c->emitter->code;
    if (!condition || !partial.values)
        return partial;
    if (!c->identity)
        return (Partial){partial.values, code_both(code, condition, partial.present)};
    Partial result = new_partial(c, NULL);
    result.values[0] = code_select(code, condition, partial.values[0], c->identity);
    return result;
}

Partial partial_select(const Combiner *c, LLVMValueRef condition, Partial x, Partial y) {
    const Code *code = &c->emitter->code;
    if (!condition)
        return x;
    LLVMValueRef always = code_int(code, 1, 1);
    Partial result = new_partial(c, NULL);
    if (x.present || y.present)
        result.present =
            code_select(code, condition, x.present ? x.present : always, y.present ? y.present : always);
    for (int i = 0; i < c->width; i++)
        result.values[i] = code_select(code, condition, x.values[i], y.values[i]);
    return result;
}

Partial partial_combine(const Combiner *c, Partial earlier, Partial later) {
    if (!earlier.values || !later.values)
        return earlier.values ? earlier : later;
    LLVMValueRef *arguments = emit_array(c->emitter, 2 * c->width);
    for (int i = 0; i < c->width; i++) {
        arguments[i] = earlier.values[i];
        arguments[c->width + i] = later.values[i];
    }
    Partial both = new_partial(c, NULL);
    emit_scalar_region(c->emitter, c->op, arguments, both.values);
    Partial first = {earlier.values, NULL};
    return partial_select(c, earlier.present, partial_select(c, later.present, both, first), later);
}

Partial partial_shuffle(const Combiner *c, Partial partial, LLVMValueRef lane, bool relative) {
    Partial result =
        new_partial(c, partial.present ? emit_shuffle(c->emitter, partial.present, lane, relative) : NULL);
    for (int i = 0; i < c->width; i++)
        result.values[i] = emit_shuffle(c->emitter, partial.values[i], lane, relative);
    return result;
}

static LLVMValueRef slot_address(const Combiner *c, const Step *step, int operand, Bits index,
                                 Bits thread_bits) {
    const Emitter *e = c->emitter;
    int bytes = scalar_bytes(ir_scalar(ir_operand(c->op, operand))),
        offset = (int)ir_int_attr(c->op, "offset") + step->offset;
    for (int i = 0; i < operand; i++)
        offset += steps_array_bytes(c->op, i, step->slots);
    Linear slot = steps_slots(c->layout, step);
    Linear threads = c->layout->threads;
    for (int i = 0; i < threads.count; i++)
        threads.images[i] = linear_apply(&slot, threads.images[i] & thread_bits) * bytes;
    return shared_pointer(e, code_with(&e->code, LLVMAdd, emit_sum_map(e, e->thread, &threads),
                                       offset + linear_apply(&slot, index) * bytes));
}

void combiner_publish(const Combiner *c, const Step *step) {
    Emitter *e = c->emitter;
    const Layout *layout = c->layout;
    Bits combined = ~(step->bits | step->remaining);
    Branch owners = code_if(
        &e->code, emit_thread_clear(e, layout_copy_bits(layout) | layout_thread_bits(layout, combined)));
    for (int number = 0; number < layout->count; number++)
        for (int i = 0; i < c->width && !(layout->indices[number] & combined); i++)
            shared_store_vector(e, slot_address(c, step, i, layout->indices[number], ~0U),
                                &c->partials[number].values[i], 1);
    code_end_if(&e->code, &owners);
    emit_barrier(e);
}

void combiner_collect(const Combiner *c, const Step *step, Bits index, bool keep_padding,
                      Partial *out_partials) {
    Emitter *e = c->emitter;
    int count = 1 << bits_count(step->bits);
    for (int warp = 0; warp < count; warp++)
        out_partials[warp] = new_partial(c, NULL);
    for (int i = 0; i < c->width; i++) {
        MlirValue operand = ir_operand(c->op, i);
        int vector = MIN(count, CHUNK_BYTES / scalar_bytes(ir_scalar(operand)));
        for (int first = 0; first < count; first += vector) {
            LLVMValueRef values[CHUNK_BYTES],
                address = slot_address(c, step, i, index | bits_deposit(first, step->bits), step->remaining);
            shared_load_vector(e, address, emit_type(e, operand), vector, values);
            for (int j = 0; j < vector; j++)
                out_partials[first + j].values[i] = values[j];
        }
    }
    /* A partial is present if the first of its elements is. */
    for (int warp = 0; warp < count && !keep_padding && !c->identity; warp++)
        out_partials[warp].present = within_axis(c, index | bits_deposit(warp, step->bits), step->remaining);
}
