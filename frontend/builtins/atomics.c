/* Atomic read-modify-write operations. Apart from addition, the IR's atomics work on integers. */
#include "frontend/builtins/builtin.h"

#include <string.h>

typedef struct Ordering {
    const char *sem, *scope;
} Ordering;

static Ordering read_ordering(const Call *call) {
    const char *sem = call_choice(call, "sem", "acquire release acq_rel relaxed");
    const char *scope = call_choice(call, "scope", "gpu cta sys");
    return (Ordering){*sem ? sem : "acq_rel", *scope ? scope : "gpu"};
}

/* The operands are the pointer, the values, and for tt.atomic_rmw a mask or NULL. */
static const Value *emit(Evaluator *ev, const char *kind, Ordering ordering, const Value *const operands[3]) {
    if (ev->failed)
        return NULL;
    bool swaps = strcmp(kind, "cas") == 0;
    Dtype dtype = operands[1]->dtype;
    Dtype bits = strcmp(kind, "fadd") == 0 ? dtype : dtype_integer(dtype_bits(dtype), false);
    MlirValue handles[3] = {tensor_cast(ev, operands[0], dtype_pointer_to(bits))->handle,
                            tensor_bitcast(ev, operands[1], bits)->handle};
    if (operands[2])
        handles[2] = (swaps ? tensor_bitcast(ev, operands[2], bits) : operands[2])->handle;
    MlirOperation op = ir_emit_op(eval_builder(ev), swaps ? OP_ATOMIC_CAS : OP_ATOMIC_RMW,
                                  ir_type(handles[1]), operands[2] ? 3 : 2, handles);
    if (!swaps)
        ir_set_string_attr(op, "kind", kind);
    ir_set_string_attr(op, "sem", ordering.sem);
    ir_set_string_attr(op, "scope", ordering.scope);
    return tensor_bitcast(ev, tensor_wrap(ev, ir_result(op, 0), bits), dtype);
}

/* Floats with a clear sign bit are ordered as signed integers, and the others in reverse as unsigned ones. */
static const Value *float_extreme(Evaluator *ev, bool is_max, Ordering ordering,
                                  const Value *const operands[3]) {
    const Value *bits = tensor_bitcast(ev, operands[1], dtype_integer(dtype_bits(operands[1]->dtype), false));
    const Value *negative = tensor_binary(ev, AST_OP_LESS, bits, value_int(ev, 0));
    const Value *masks[] = {eval_unary(ev, AST_OP_NOT, negative), negative}, *old[2];
    const char *kinds[] = {is_max ? "max" : "min", is_max ? "umin" : "umax"};
    for (int i = 0; i < 2; i++) {
        const Value *mask = operands[2] ? tensor_binary(ev, AST_OP_AND, operands[2], masks[i]) : masks[i];
        old[i] = emit(ev, kinds[i], ordering, (const Value *[]){operands[0], operands[1], mask});
    }
    return tensor_where(ev, negative, old[1], old[0]);
}

static bool is_extreme(const char *kind) {
    return strcmp(kind, "max") == 0 || strcmp(kind, "min") == 0;
}

static bool supports(const char *kind, Dtype dtype) {
    if (strcmp(kind, "cas") == 0)
        return dtype_bits(dtype) >= 16;
    if (strcmp(kind, "add") == 0 && dtype_is_half(dtype))
        return true;
    return dtype_bits(dtype) >= 32 && (!dtype.pointer_depth || strcmp(kind, "xchg") == 0);
}

static const Value *update(const Call *call, Ordering ordering, const Value *const operands[3]) {
    Evaluator *ev = call->ev;
    const char *kind = call->builtin->data;
    if (ev->failed)
        return NULL;
    Dtype dtype = dtype_pointee(operands[0]->dtype);
    if (!supports(kind, dtype))
        return call_fail(call, NULL, "cannot work on %s", dtype_name(ev->arena, dtype));
    if (is_extreme(kind) && dtype_is_float(dtype))
        return float_extreme(ev, strcmp(kind, "max") == 0, ordering, operands);
    if (is_extreme(kind) && dtype.is_unsigned)
        kind = arena_printf(ev->arena, "u%s", kind);
    else if (strcmp(kind, "add") == 0 && dtype_is_float(dtype))
        kind = "fadd";
    return emit(ev, kind, ordering, operands);
}

const Value *atomic_accumulate(const Call *call, const Value *pointer, const Value *value,
                               const Value *mask) {
    const char *kind = call->builtin->data;
    if (call->ev->failed)
        return NULL;
    if (is_extreme(kind) && dtype_is_half(value->dtype))
        return builtin_call(call->ev, "_atomic_half_extreme", 4,
                            (const Value *[]){pointer, value, mask, value_bool(strcmp(kind, "max") == 0)});
    return update(call, (Ordering){"relaxed", "gpu"}, (const Value *[]){pointer, value, mask}) ? value_none
                                                                                               : NULL;
}

static const Value *atomic(Evaluator *ev, const Call *call) {
    const Value *operands[3] = {call_pointer(call, "pointer")};
    memory_check_writable(call, "pointer", operands[0]);
    bool swaps = strcmp(call->builtin->data, "cas") == 0;
    operands[1] = memory_operand(call, swaps ? "cmp" : "val", operands[0]);
    operands[2] = swaps ? memory_operand(call, "val", operands[0]) : memory_mask(call, operands[0]);
    const Value *old = update(call, read_ordering(call), operands), *given = call_value(call, "val");
    /* Triton's swap casts nothing, and its result has the signedness of `val`. */
    if (old && swaps && given->kind == VALUE_TENSOR && dtype_is(given->dtype, old->dtype.scalar) &&
        dtype_is_int(old->dtype))
        return tensor_cast(ev, old, given->dtype);
    return old;
}

#define ATOMIC(kind) {"atomic_" kind, TL_AND_METHOD, "pointer val mask? sem? scope?", atomic, .data = kind}

const Builtin atomic_builtins[] = {
    ATOMIC("add"),
    ATOMIC("max"),
    ATOMIC("min"),
    ATOMIC("and"),
    ATOMIC("or"),
    ATOMIC("xor"),
    ATOMIC("xchg"),
    {"atomic_cas", TL_AND_METHOD, "pointer cmp val sem? scope?", atomic, .data = "cas"},
    {0},
};
