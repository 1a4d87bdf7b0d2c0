/* What a kernel promises about its values: hints for the address analysis, and assumptions. */
#include "frontend/builtins/builtin.h"

void hint_record(Evaluator *ev, const Value *x, const char *kind, const int *values, int count) {
    if (!x || !ev->frontend->options->debug)
        return;
    MlirOperation op = ir_emit_effect(eval_builder(ev), OP_PROMISE, 1, &x->handle);
    ir_set_string_attr(op, "kind", kind);
    ir_set_array_attr(op, "values", values, count);
}

const Value *hint_promise(Evaluator *ev, const Value *x, const char *attribute, const int *values,
                          int count) {
    if (!x)
        return NULL;
    MlirOperation op = ir_emit_op(eval_builder(ev), OP_HINT, ir_type(x->handle), 1, &x->handle);
    ir_set_array_attr(op, attribute, values, count);
    return tensor_wrap(ev, ir_result(op, 0), x->dtype);
}

/* A hint as a statement holds for the variables that have its operand, as in Triton. */
static void replace_in_variables(Evaluator *ev, const Value *old, const Value *hinted) {
    int count = ev->frame->routine->locals.count;
    eval_spend(ev, count / 32);
    for (int slot = 0; slot < count; slot++)
        if (ev->frame->flow.variables[slot].value == old)
            ev->frame->flow.variables[slot].value = hinted;
}

static int usable_promise(__int128 promised) {
    return promised < 1 || promised > INT32_MAX ? 1 : (int)promised;
}

static const Value *hint(Evaluator *ev, const Call *call) {
    const Value *input = call_value(call, "input");
    __int128 promised;
    if (ev->frontend->options->debug && value_is_integer(input) &&
        value_known_int(call_value(call, "values"), &promised))
        hint_record(ev, tensor_from(ev, input), call->builtin->name, (int[]){usable_promise(promised)}, 1);
    if (value_is_number(input) || input->kind == VALUE_BLOCK_POINTER)
        return input;
    const Value *x = call_tensor(call, "input"), *list = call_list(call, "values");
    if (!x)
        return NULL;
    int rank = tensor_shape(x).rank, count = rank ? rank : 1, values[IR_MAX_RANK];
    if (list->count != count)
        return call_fail(call, "values", "needs one number for each axis of %s", value_describe(ev, x));
    for (int i = 0; i < count; i++) {
        if (!value_known_int(list->items[i], &promised))
            return call_expected(call, "values", "compile-time integers");
        values[i] = usable_promise(promised);
    }
    hint_record(ev, x, call->builtin->name, values, count);
    /* Only the power of two in a promise is of use. */
    for (int i = 0; i < count; i++)
        values[i] &= -values[i];
    /* What was measured of a real argument is the whole truth. */
    const IrParam *parameter = ir_param_of(ev->builder.ir, x->handle);
    if (parameter && parameter->measured)
        return x;
    const Value *hinted = hint_promise(ev, x, call->builtin->data, values, count);
    replace_in_variables(ev, x, hinted);
    return hinted;
}

/* Nothing is learnt from a constant, or from a promise about a block. */
static const Value *assume(Evaluator *ev, const Call *call) {
    const Value *condition = call_value(call, "cond");
    bool is_constant = value_is_number(condition);
    if (is_constant && !ev->frontend->options->debug)
        return value_none;
    condition = tensor_cast(ev, call_tensor(call, "cond"), DTYPE_BOOL);
    hint_record(ev, condition, "assume", NULL, 0);
    if (condition && !is_constant && !ir_is_block(condition->handle))
        ir_emit_effect(eval_builder(ev), OP_ASSUME, 1, &condition->handle);
    return value_none;
}

const Builtin promise_builtins[] = {
    {"multiple_of", HOME_TL, "input values", hint, .data = "divisibility"},
    {"max_contiguous", HOME_TL, "input values", hint, .data = "contiguity"},
    {"max_constancy", HOME_TL, "input values", hint, .data = "constancy"},
    {"assume", HOME_TL, "cond", .handler = assume},
    {0},
};
