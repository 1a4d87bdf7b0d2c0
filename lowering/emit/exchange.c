/* The ops that move elements between threads: conversions, gathers, histograms, and tiles. */
#include "lowering/emit/shared.h"
#include "lowering/layout/conversion.h"

static LLVMValueRef scratch_offset(const Emitter *e, MlirOperation op) {
    return code_i32(&e->code, (uint32_t)ir_int_attr(op, "offset"));
}

/* The lane that holds, in `from`, this thread's element `index` of `to`. Where lanes hold copies, it is the
 * nearest. */
static LLVMValueRef source_lane(const Emitter *e, const Layout *from, const Layout *to, Bits index) {
    Linear lanes = from->threads;
    lanes.count = from->lane_bits;
    Linear holder = linear_transpose(&lanes, index_bit_count(&from->shape)),
           map = linear_compose(&holder, &to->threads);
    for (int i = 0; i < lanes.count; i++)
        map.images[i] |= lanes.images[i] ? 0 : 1U << i;
    return code_with(&e->code, LLVMXor, emit_xor_map(e, e->thread, &map), linear_apply(&holder, index));
}

static void convert_in_warp(Emitter *e, MlirOperation op, const Conversion *plan) {
    const Layout *from = emit_layout(e, ir_operand(op, 0)), *to = emit_layout(e, ir_result(op, 0));
    LLVMValueRef *values = emit_values(e, ir_operand(op, 0)), *results = emit_define(e, ir_result(op, 0));
    LLVMValueRef choice = emit_thread_bits(e, &to->threads, plan->chosen);
    for (int number = 0; number < to->count; number++) {
        Bits index = to->indices[number];
        LLVMValueRef lane = plan->moves_lanes ? source_lane(e, from, to, index) : NULL;
        for (Bits option = 0; option < 1U << bits_count(plan->chosen); option++) {
            LLVMValueRef value = emit_element(from, values, index | bits_deposit(option, plan->chosen));
            value = lane ? emit_shuffle(e, value, lane, false) : value;
            results[number] = option
                                  ? code_select(&e->code, code_compare(&e->code, LLVMIntEQ, choice, option),
                                                value, results[number])
                                  : value;
        }
    }
}

static LLVMValueRef in_round(const Emitter *e, const Layout *layout, Bits rounds, Bits round) {
    Bits set = rounds & ~layout->registers;
    return set ? code_compare(&e->code, LLVMIntEQ, emit_thread_bits(e, &layout->threads, set),
                              bits_extract(round, set))
               : NULL;
}

static void convert_through_shared(Emitter *e, MlirOperation op, const Conversion *plan) {
    const Layout *from = emit_layout(e, ir_operand(op, 0)), *to = emit_layout(e, ir_result(op, 0));
    LLVMValueRef *results = emit_define(e, ir_result(op, 0));
    SharedViewSpec spec = {scratch_offset(e, op), &plan->map, emit_type(e, ir_result(op, 0)), .padded = true,
                           .writes = true};
    SharedView writer = shared_view(e, from, &spec);
    spec.writes = false;
    for (Bits count = 0; count < 1U << bits_count(plan->rounds); count++) {
        Bits round = bits_deposit(count, plan->rounds);
        if (count)
            emit_barrier(e);
        Branch writing = code_if(&e->code, in_round(e, from, plan->rounds, round));
        shared_write(&writer, emit_values(e, ir_operand(op, 0)), plan->rounds, round);
        code_end_if(&e->code, &writing);
        emit_barrier(e);
        SharedView reader = shared_view(e, to, &spec);
        LLVMValueRef reading = in_round(e, to, plan->rounds, round);
        for (int number = 0; number < to->count; number++) {
            if ((to->indices[number] ^ round) & plan->rounds & to->registers)
                continue;
            LLVMValueRef value = shared_read(&reader, to->indices[number]);
            results[number] =
                results[number] ? code_select(&e->code, reading, value, results[number]) : value;
        }
    }
}

void emit_convert(Emitter *e, MlirOperation op) {
    MlirValue result = ir_result(op, 0);
    Conversion plan = conversion_plan(e->code.target, emit_layout(e, ir_operand(op, 0)),
                                      emit_layout(e, result), scalar_bytes(ir_scalar(result)));
    (plan.through_shared ? convert_through_shared : convert_in_warp)(e, op, &plan);
}

static void write_block(Emitter *e, const Layout *layout, LLVMValueRef *values, LLVMValueRef base,
                        const SharedMap *map) {
    SharedView view =
        shared_view(e, layout, &(SharedViewSpec){base, map, LLVMTypeOf(values[0]), .writes = true});
    shared_write(&view, values, 0, 0);
}

static void read_block(Emitter *e, MlirValue result, LLVMValueRef base, const SharedMap *map) {
    const Layout *layout = emit_layout(e, result);
    SharedView view =
        shared_view(e, layout, &(SharedViewSpec){.base = base, .map = map, .element = emit_type(e, result)});
    for (int number = 0; number < layout->count; number++)
        shared_read(&view, layout->indices[number]);
    emit_alias(e, result, view.loaded);
}

static SharedMap row_major(MlirValue value) {
    Shape shape = ir_shape(value);
    return shared_row_major(&shape, scalar_bytes(ir_scalar(value)));
}

void emit_exchange(Emitter *e, MlirOperation op, const Layout *from, LLVMValueRef *values, MlirValue result) {
    SharedMap target = row_major(result), source = shared_row_major(&from->shape, target.element_bytes);
    write_block(e, from, values, scratch_offset(e, op), &source);
    emit_barrier(e);
    read_block(e, result, scratch_offset(e, op), &target);
}

static LLVMValueRef as_offset(const Code *code, LLVMValueRef integer) {
    return code_reinterpret(code, integer, code_int_type(code, 32));
}

void emit_gather(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    MlirValue source = ir_operand(op, 0), result = ir_result(op, 0);
    const Layout *layout = emit_layout(e, result);
    Shape shape = ir_shape(source);
    SharedMap map = row_major(source);
    write_block(e, emit_layout(e, source), emit_values(e, source), scratch_offset(e, op), &map);
    emit_barrier(e);
    LLVMValueRef *indices = emit_values(e, ir_operand(op, 1)), *results = emit_define(e, result);
    for (int number = 0; number < layout->count; number++) {
        LLVMValueRef position = code_i32(code, 0);
        for (int axis = 0; axis < shape.rank; axis++) {
            LLVMValueRef coordinate =
                axis == ir_int_attr(op, "axis")
                    ? as_offset(code, indices[number])
                    : emit_coordinate(e, &layout->shape, &layout->threads, layout->indices[number], axis);
            position = code_binary(code, LLVMAdd, code_with(code, LLVMMul, position, shape.extents[axis]),
                                   coordinate);
        }
        /* Neither padding nor a wild index may read outside the scratch. */
        position = code_call_overloaded(
            code, "llvm.umin", 2, (LLVMValueRef[]){position, code_i32(code, shape_elements(&shape) - 1)});
        LLVMValueRef offset = code_binary(code, LLVMAdd, scratch_offset(e, op),
                                          code_with(code, LLVMMul, position, map.element_bytes));
        shared_load_vector(e, shared_pointer(e, offset), emit_type(e, result), 1, &results[number]);
    }
}

void emit_histogram(Emitter *e, MlirOperation op) {
    const Code *code = &e->code;
    MlirValue bins = ir_result(op, 0), mask = ir_operand(op, 1);
    const Layout *layout = emit_layout(e, ir_operand(op, 0)), *bin_layout = emit_layout(e, bins);
    SharedMap map = row_major(bins);
    LLVMValueRef *zeros = emit_array(e, bin_layout->count), *values = emit_values(e, ir_operand(op, 0));
    for (int number = 0; number < bin_layout->count; number++)
        zeros[number] = code_i32(code, 0);
    write_block(e, bin_layout, zeros, scratch_offset(e, op), &map);
    emit_barrier(e);
    for (int number = 0; number < layout->count; number++) {
        LLVMValueRef value = code_reinterpret(code, values[number], code_int_type(code, 64));
        LLVMValueRef counts = code_both(code, emit_owns(e, layout, layout->indices[number]),
                                        mask.ptr ? emit_values(e, mask)[number] : NULL);
        Branch branch =
            code_if(code, code_both(code, counts,
                                    code_compare(code, LLVMIntULT, value, bin_layout->shape.extents[0])));
        LLVMValueRef offset =
            code_binary(code, LLVMAdd, scratch_offset(e, op),
                        code_with(code, LLVMMul, as_offset(code, value), map.element_bytes));
        LLVMBuildAtomicRMW(code->builder, LLVMAtomicRMWBinOpAdd, shared_pointer(e, offset), code_i32(code, 1),
                           LLVMAtomicOrderingMonotonic, false);
        code_end_if(code, &branch);
    }
    emit_barrier(e);
    read_block(e, bins, scratch_offset(e, op), &map);
}

void emit_tile_alloc(Emitter *e, MlirOperation op) {
    emit_define(e, ir_result(op, 0))[0] = scratch_offset(e, op);
}

void emit_tile_store(Emitter *e, MlirOperation op) {
    MlirValue tile = ir_operand(op, 0), value = ir_operand(op, 1);
    write_block(e, emit_layout(e, value), emit_values(e, value), emit_scalar(e, tile),
                &tile_of(e->ir, tile)->map);
    if (ir_int_attr(op, "fence"))
        e->hooks->fence_async(&e->code);
}

void emit_tile_load(Emitter *e, MlirOperation op) {
    MlirValue tile = ir_operand(op, 0);
    read_block(e, ir_result(op, 0), emit_scalar(e, tile), &tile_of(e->ir, tile)->map);
}
