/* Printing, assertions and barriers, at compile time and at run time. */
#include "frontend/builtins/builtin.h"

#include <string.h>

enum { STEPS_PER_NOTE = 100 };

static const Value *static_assertion(Evaluator *ev, const Call *call) {
    if (call_flag(call, "cond"))
        return value_none;
    const char *message = call_has(call, "msg") ? value_str(ev, call_value(call, "msg")) : "";
    return eval_fail(ev, "static assertion failed%s%s", *message ? ": " : "", message);
}

static const Value *note_values(Evaluator *ev, const Value *values, const char *separator) {
    Text text = {.arena = ev->arena};
    text_append(&text, "", 0);
    for (int i = 0; i < values->count && eval_spend_on_text(ev, separator); i++)
        text_printf(&text, "%s%s", i ? separator : "", value_str(ev, values->items[i]));
    if (eval_spend(ev, STEPS_PER_NOTE))
        diag_note(ev->frontend->diags, ev->span, "%s", text.chars);
    return value_none;
}

static const Value *static_print(Evaluator *ev, const Call *call) {
    return note_values(ev, call_value(call, "values"),
                       call_has(call, "sep") ? call_string(call, "sep") : " ");
}

static bool same_shape(const Value *a, const Value *b) {
    Shape first = tensor_shape(a), second = tensor_shape(b);
    return shape_equal(&first, &second);
}

static void emit_print(Evaluator *ev, const char *prefix, bool in_hex, int count,
                       const Value *const *values) {
    MlirValue *operands = ARENA_NEW(ev->arena, MlirValue, count);
    int *is_signed = ARENA_NEW(ev->arena, int, count);
    for (int i = 0; i < count; i++) {
        operands[i] = values[i]->handle;
        is_signed[i] = dtype_is_signed(values[i]->dtype);
    }
    MlirOperation op = ir_emit_effect(eval_builder(ev), OP_PRINT, count, operands);
    ir_set_string_attr(op, "prefix", prefix);
    ir_set_int_attr(op, "hex", in_hex);
    ir_set_array_attr(op, "signed", is_signed, count);
}

/* Before values, the prefix ends in a colon and a space. */
static const char *labelled(Evaluator *ev, const char *prefix) {
    int length = (int)strlen(prefix);
    length -= length > 0 && prefix[length - 1] == ' ';
    length -= length > 0 && prefix[length - 1] == ':';
    return arena_printf(ev->arena, "%.*s: ", length, prefix);
}

static const Value *device_print(Evaluator *ev, const Call *call) {
    const Value *arguments = call_value(call, "args");
    if (ev->frame->is_python) {
        const Value *first = call_value(call, "prefix");
        const Value *all = constant_binary(ev, AST_OP_ADD, value_tuple(ev, 1, &first), arguments);
        return all ? note_values(ev, all, " ") : NULL;
    }
    const char *prefix = call_string(call, "prefix");
    bool in_hex = call_flag(call, "hex");
    const Value **values = ARENA_NEW(ev->arena, const Value *, arguments->count);
    for (int i = 0; i < arguments->count; i++)
        values[i] = tensor_from(ev, arguments->items[i]);
    if (ev->failed)
        return NULL;
    if (arguments->count == 0)
        emit_print(ev, prefix, in_hex, 0, NULL);
    for (int first = 0, end = 0; first < arguments->count; first = end) {
        while (end < arguments->count && same_shape(values[first], values[end]))
            end++;
        emit_print(ev, labelled(ev, prefix), in_hex, end - first, values + first);
    }
    return value_none;
}

static const Value *device_assert(Evaluator *ev, const Call *call) {
    const Value *condition = call_tensor(call, "cond"), *mask = call_mask(call, "mask");
    if (!ev->frontend->options->debug)
        return value_none;
    condition = tensor_cast(ev, condition, DTYPE_BOOL);
    if (mask)
        condition = tensor_binary(ev, AST_OP_OR, condition, eval_unary(ev, AST_OP_NOT, mask));
    if (!condition)
        return NULL;
    MlirOperation op = ir_emit_effect(eval_builder(ev), OP_ASSERT, 1, &condition->handle);
    ir_set_string_attr(op, "message", call_string(call, "msg"));
    return value_none;
}

static const Value *barrier(Evaluator *ev, const Call *call) {
    (void)call;
    ir_emit_effect(eval_builder(ev), OP_BARRIER, 0, NULL);
    return value_none;
}

const Builtin debug_builtins[] = {
    {"static_assert", HOME_TL | RUNS_ON_HOST, "cond msg?", .handler = static_assertion},
    {"static_print", HOME_TL | RUNS_ON_HOST, "*values sep? end? file? flush?", .handler = static_print},
    {"device_print", HOME_TL, "prefix *args hex?", .handler = device_print},
    {"print", HOME_PYTHON | RUNS_ON_HOST, "prefix *args hex?", .handler = device_print},
    {"device_assert", HOME_TL, "cond msg? mask?", .handler = device_assert},
    {"debug_barrier", HOME_TL, "", .handler = barrier},
    {0},
};
