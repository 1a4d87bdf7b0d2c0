/* Loads and stores through pointers. */
#include "frontend/builtins/builtin.h"

static void set_cache_options(const Call *call, MlirOperation op, const char *modifiers) {
    const char *cache = call_choice(call, "cache_modifier", modifiers);
    const char *evict = call_choice(call, "eviction_policy", "evict_first evict_last");
    if (*cache)
        ir_set_string_attr(op, "cache", cache);
    if (*evict)
        ir_set_string_attr(op, "evict", evict);
}

const Value *memory_load(Evaluator *ev, const Call *call, const Value *pointer, const Value *mask,
                         const Value *other) {
    if (ev->failed)
        return NULL;
    Dtype element = dtype_pointee(pointer->dtype), stored = dtype_in_memory(element);
    Shape shape = tensor_shape(pointer);
    MlirType type = tensor_type(ev, stored, &shape);
    MlirValue operands[3] = {pointer->handle};
    if (mask) {
        operands[1] = mask->handle;
        operands[2] = other ? other->handle : ir_zero(eval_builder(ev), type);
    }
    MlirOperation op = ir_emit_op(eval_builder(ev), OP_LOAD, type, mask ? 3 : 1, operands);
    if (call) {
        set_cache_options(call, op, ".ca .cg .cv");
        if (call_flag(call, "volatile"))
            ir_set_int_attr(op, "volatile", 1);
        if (ev->frontend->options->debug && call_has(call, "mask") && !other)
            ir_set_int_attr(op, "implied_other", 1);
    }
    return tensor_cast(ev, tensor_wrap(ev, ir_result(op, 0), stored), element);
}

const Value *memory_store(Evaluator *ev, const Call *call, const Value *pointer, const Value *value,
                          const Value *mask) {
    if (ev->failed)
        return NULL;
    MlirValue operands[] = {pointer->handle, value->handle, mask ? mask->handle : NO_VALUE};
    MlirOperation op = ir_emit_effect(eval_builder(ev), OP_STORE, mask ? 3 : 2, operands);
    if (call)
        set_cache_options(call, op, ".wb .cg .cs .wt");
    return value_none;
}

static const Value *as_element(const Call *call, const char *name, const Value *pointer) {
    Dtype stored = dtype_in_memory(dtype_pointee(pointer->dtype));
    const Value *value = call_value(call, name);
    if (value_is_integer(value) && dtype_is_fp8(stored))
        return tensor_constant(call->ev, value, stored);
    return tensor_cast(call->ev, call_tensor(call, name), stored);
}

/* A write cannot enlarge its pointer. */
static const Value *in_shape_of(const Call *call, const char *name, const Value *x, const Value *pointer) {
    if (!x)
        return NULL;
    Shape shape = tensor_shape(pointer), given = tensor_shape(x);
    if (!tensor_can_broadcast(&given, &shape))
        return call_fail(call, name, "is given `%s` of shape %s for %s", name,
                         value_shape_text(call->ev, &given),
                         shape.rank ? arena_printf(call->ev->arena, "pointers of shape %s",
                                                   value_shape_text(call->ev, &shape))
                                    : "a single pointer");
    return tensor_broadcast_to(call->ev, x, &shape);
}

const Value *memory_operand(const Call *call, const char *name, const Value *pointer) {
    return pointer ? in_shape_of(call, name, as_element(call, name, pointer), pointer) : NULL;
}

const Value *memory_mask(const Call *call, const Value *pointer) {
    return pointer ? in_shape_of(call, "mask", call_mask(call, "mask"), pointer) : NULL;
}

bool memory_check_writable(const Call *call, const char *name, const Value *pointer) {
    if (pointer && pointer->dtype.read_only)
        call_fail(call, name, "cannot write through a pointer that is annotated tl.const");
    return !call->ev->failed;
}

static void refuse_window_option(const Call *call, const char *name) {
    if (call_flag(call, name))
        call_fail(call, name, "takes `%s` only with a block pointer; use `mask`", name);
}

static const Value *load(Evaluator *ev, const Call *call) {
    if (call_value(call, "pointer")->kind == VALUE_BLOCK_POINTER)
        return window_load(ev, call);
    const Value *operands[3] = {call_pointer(call, "pointer"), call_mask(call, "mask")};
    refuse_window_option(call, "boundary_check");
    refuse_window_option(call, "padding_option");
    if (!operands[1] && call_has(call, "other"))
        call_fail(call, "other", "takes `other` only with a `mask`");
    if (ev->failed)
        return NULL;
    if (call_has(call, "other"))
        operands[2] = as_element(call, "other", operands[0]);
    if (!ir_is_block(operands[0]->handle)) {
        in_shape_of(call, "mask", operands[1], operands[0]);
        in_shape_of(call, "other", operands[2], operands[0]);
    }
    if (ev->failed || !tensor_broadcast(ev, operands[2] ? 3 : operands[1] ? 2 : 1, operands))
        return NULL;
    return memory_load(ev, call, operands[0], operands[1], operands[2]);
}

static const Value *store(Evaluator *ev, const Call *call) {
    if (call_value(call, "pointer")->kind == VALUE_BLOCK_POINTER)
        return window_store(ev, call);
    const Value *pointer = call_pointer(call, "pointer");
    refuse_window_option(call, "boundary_check");
    memory_check_writable(call, "pointer", pointer);
    const Value *value = memory_operand(call, "value", pointer);
    return memory_store(ev, call, pointer, value, memory_mask(call, pointer));
}

const Builtin memory_builtins[] = {
    {"load", HOME_TL,
     "pointer mask? other? boundary_check? padding_option? cache_modifier? eviction_policy? volatile?",
     .handler = load},
    {"store", TL_AND_METHOD | HOME_BLOCK_POINTER,
     "pointer value mask? boundary_check? cache_modifier? eviction_policy?", .handler = store},
    {0},
};
