/* Elementwise code from outside the language: inline assembly, and functions named by their symbols. */
#include "frontend/builtins/builtin.h"

static Shape common_shape(const Value *tensors) {
    return tensors->count ? tensor_shape(tensors->items[0]) : (Shape){0};
}

static const Value *inline_assembly(Evaluator *ev, const Call *call) {
    const char *text = call_string(call, "asm"), *constraints = call_string(call, "constraints");
    const Value *operands = tensor_broadcast_list(ev, call_list(call, "args")),
                *dtypes = call_list(call, "dtype");
    bool is_pure = call_flag(call, "is_pure"), are_dtypes = dtypes->count > 0;
    int pack = call_int(call, "pack");
    for (int i = 0; i < dtypes->count; i++)
        are_dtypes &= dtypes->items[i]->kind == VALUE_DTYPE;
    if (!are_dtypes)
        call_expected(call, "dtype", "a dtype or a tuple of dtypes");
    if (pack < 1)
        call_expected(call, "pack", "1 or more");
    if (ev->failed)
        return NULL;
    Shape shape = common_shape(operands);
    MlirOperation op;
    const Value *result =
        tensor_emit(ev, (OpSpec){.opcode = OP_INLINE_ASM}, operands, call_value(call, "dtype"), &shape, &op);
    ir_set_string_attr(op, "asm", text);
    ir_set_string_attr(op, "constraints", constraints);
    ir_set_int_attr(op, "pack", pack);
    if (!is_pure)
        ir_set_int_attr(op, "volatile", 1);
    return result;
}

const Value *foreign_call(Evaluator *ev, const char *symbol, const Value *arguments, Dtype result_dtype) {
    const Value *operands = arguments ? tensor_broadcast_list(ev, arguments) : NULL;
    if (!operands)
        return NULL;
    Shape shape = common_shape(operands);
    MlirOperation op;
    const Value *result =
        tensor_emit(ev, (OpSpec){.opcode = OP_EXTERN}, operands, value_dtype(ev, result_dtype), &shape, &op);
    ir_set_string_attr(op, "symbol", symbol);
    return result;
}

static const Value *extern_elementwise(Evaluator *ev, const Call *call) {
    const Value *arguments = tensor_broadcast_list(ev, call_list(call, "args"));
    const Value *overloads = call_value(call, "arg_type_symbol_dict");
    if (!arguments || overloads->kind != VALUE_DICT)
        return call_expected(call, "arg_type_symbol_dict", "a dict");
    Values dtypes = {0};
    for (int i = 0; i < arguments->count; i++)
        VEC_PUSH(ev->arena, &dtypes, value_dtype(ev, arguments->items[i]->dtype));
    const Value *key = value_tuple(ev, dtypes.count, dtypes.items);
    const Value *chosen = key ? constant_look_up(ev, overloads, key) : NULL;
    if (!chosen)
        return call_fail(call, "args", "has no symbol for %s", value_describe(ev, arguments));
    if (chosen->kind != VALUE_TUPLE || chosen->count != 2 || chosen->items[0]->kind != VALUE_STRING ||
        chosen->items[1]->kind != VALUE_DTYPE)
        return call_expected(call, "arg_type_symbol_dict", "a dict whose values are a symbol and a dtype");
    return foreign_call(ev, chosen->items[0]->string, arguments, chosen->items[1]->dtype);
}

const Builtin foreign_builtins[] = {
    {"inline_asm_elementwise", HOME_TL, "asm constraints args dtype is_pure pack",
     .handler = inline_assembly},
    {"extern_elementwise", HOME_CORE, "lib_name lib_path args arg_type_symbol_dict is_pure",
     .handler = extern_elementwise},
    {0},
};
