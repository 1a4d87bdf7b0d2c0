/* Python's ranges, as a list of constants or as the upward count that scf.for makes. */
#include "frontend/eval/flow.h"

enum { POSITIVE_SEARCH_DEPTH = 4 };

const Value *range_items(Evaluator *ev, const Value *range) {
    __int128 bounds[3];
    for (int i = RANGE_START; i <= RANGE_STEP; i++) {
        if (!value_known_int(range->items[i], &bounds[i]))
            return eval_fail(ev, "a range that is unrolled needs compile-time integers, not %s",
                             value_describe(ev, range->items[i]));
        if (bounds[i] < INT64_MIN || bounds[i] > UINT64_MAX)
            return tensor_from(ev, range->items[i]);
    }
    __int128 start = bounds[RANGE_START], step = bounds[RANGE_STEP];
    __int128 count = (bounds[RANGE_STOP] - start + step - (step > 0 ? 1 : -1)) / step;
    if (count > LIMIT_ITEMS)
        return eval_fail(ev, "a range of %s passes cannot be unrolled; the limit is %d",
                         value_str(ev, value_int(ev, count)), LIMIT_ITEMS);
    Values items = {0};
    for (int i = 0; i < count && eval_spend(ev, 1); i++)
        VEC_PUSH(ev->arena, &items, value_int(ev, start + i * step));
    return value_tuple(ev, items.count, items.items);
}

/* Recognises the usual steps of a persistent kernel, such as `tl.num_programs(0) * BLOCK`. */
static bool is_positive(MlirValue value, int depth) {
    int64_t constant;
    if (ir_match_int(value, &constant))
        return constant > 0;
    MlirOperation op = ir_definer(value);
    switch (depth > 0 ? ir_opcode(op) : OP_NONE) {
    case OP_NUM_PROGRAMS: return true;
    case OP_EXTSI:
    case OP_EXTUI:
    case OP_HINT: return is_positive(ir_operand(op, 0), depth - 1);
    case OP_MULI:
        return is_positive(ir_operand(op, 0), depth - 1) && is_positive(ir_operand(op, 1), depth - 1);
    default: return false;
    }
}

/* For a step of unknown sign, count the passes. Differences are taken unsigned, so none overflows. */
static void count_passes(Evaluator *ev, Counter *counter, bool has_unsigned_bounds) {
    Dtype dtype = counter->step->dtype, natural = dtype_integer(dtype_bits(dtype), true);
    const Value *zero = value_int(ev, 0), *one = value_int(ev, 1);
    const Value *start = counter->lower, *stop = counter->upper, *step = counter->step;
    const Value *falls = tensor_binary(ev, AST_OP_LESS, step, zero);
    Dtype compared = has_unsigned_bounds ? natural : dtype;
    const Value *low = tensor_cast(ev, tensor_where(ev, falls, stop, start), compared);
    const Value *high = tensor_cast(ev, tensor_where(ev, falls, start, stop), compared);
    const Value *runs = tensor_binary(ev, AST_OP_AND, tensor_binary(ev, AST_OP_LESS, low, high),
                                      tensor_cast(ev, step, DTYPE_BOOL));
    const Value *distance = tensor_cast(ev, tensor_binary(ev, AST_OP_SUBTRACT, high, low), natural);
    const Value *stride =
        tensor_cast(ev, tensor_where(ev, runs, tensor_map(ev, OP_ABSI, 1, &step), one), natural);
    const Value *later =
        tensor_binary(ev, AST_OP_FLOOR_DIVIDE, tensor_binary(ev, AST_OP_SUBTRACT, distance, one), stride);
    const Value *passes = tensor_where(ev, runs, tensor_binary(ev, AST_OP_ADD, later, one), zero);
    counter->origin = start;
    counter->scale = step;
    counter->lower = tensor_constant(ev, zero, dtype);
    counter->upper = tensor_cast(ev, passes, dtype);
    counter->step = tensor_constant(ev, one, dtype);
}

/* Counts up from the stop to the start, and mirrors the count. */
static void mirror(Evaluator *ev, Counter *counter) {
    const Value *start = counter->lower, *stop = counter->upper;
    counter->origin = tensor_binary(ev, AST_OP_ADD, start, stop);
    counter->scale = tensor_constant(ev, value_int(ev, -1), start->dtype);
    counter->lower = stop;
    counter->upper = start;
    counter->step = eval_unary(ev, AST_OP_NEGATE, counter->step);
}

bool range_counter(Evaluator *ev, const Value *range, Counter *out_counter) {
    const Value *bounds[3];
    Dtype dtype = DTYPE_BOOL;
    for (int i = RANGE_START; i <= RANGE_STEP; i++) {
        bounds[i] = tensor_scalar(ev, range->items[i], "a bound of a range");
        if (!bounds[i])
            return false;
        dtype = dtype_promote_integers(dtype, bounds[i]->dtype);
    }
    /* The counter is signed, and wide enough for every bound short of a uint64. */
    Dtype counted = DTYPE_OF(dtype_bits(dtype) + dtype.is_unsigned > 32 ? SCALAR_I64 : SCALAR_I32);
    Counter counter = {tensor_cast(ev, bounds[RANGE_START], counted),
                       tensor_cast(ev, bounds[RANGE_STOP], counted),
                       tensor_cast(ev, bounds[RANGE_STEP], counted), .variable_dtype = dtype};
    __int128 step;
    bool falls = value_known_int(counter.step, &step) && step < 0;
    bool is_uint64 = dtype.is_unsigned && dtype_bits(dtype) == 64;
    if (falls)
        mirror(ev, &counter);
    else if (is_uint64 || !is_positive(counter.step->handle, POSITIVE_SEARCH_DEPTH))
        count_passes(ev, &counter, is_uint64);
    *out_counter = counter;
    return !ev->failed;
}

const Value *range_variable(Evaluator *ev, const Counter *counter, const Value *count) {
    if (counter->origin && ir_is_int(counter->scale->handle, -1))
        count = tensor_binary(ev, AST_OP_SUBTRACT, counter->origin, count);
    else if (counter->origin)
        count = tensor_binary(ev, AST_OP_ADD, counter->origin,
                              tensor_binary(ev, AST_OP_MULTIPLY, count, counter->scale));
    return tensor_cast(ev, count, counter->variable_dtype);
}
