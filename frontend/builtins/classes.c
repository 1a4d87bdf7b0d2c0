/* isinstance, and the classes that it knows. */
#include "frontend/builtins/builtin.h"

#include <string.h>

/* Those that a value's kind decides. */
static const struct {
    const char *name;
    ValueKind kind;
} plain_classes[] = {
    {"bool", VALUE_BOOL},
    {"int", VALUE_BOOL},
    {"int", VALUE_INT},
    {"int", VALUE_HUGE_INT},
    {"float", VALUE_FLOAT},
    {"str", VALUE_STRING},
    {"tuple", VALUE_TUPLE},
    {"list", VALUE_TUPLE},
    {"dict", VALUE_DICT},
    {"slice", VALUE_SLICE},
    {"dtype", VALUE_DTYPE},
    {"tensor", VALUE_TENSOR},
    {"tensor", VALUE_BLOCK_POINTER},
    {"tensor_descriptor", VALUE_DESCRIPTOR},
    {"tensor_descriptor_base", VALUE_DESCRIPTOR},
};

static bool is_instance(Evaluator *ev, const Value *value, const Value *class_value) {
    /* A kernel's isinstance sees through tl.constexpr. Python's does not. */
    if (builtin_is(class_value, "constexpr"))
        return ev->frame->is_python && !ev->frame->is_host && value->kind != VALUE_TENSOR &&
               !value_has_items(value);
    if (builtin_is(class_value, "base_value"))
        return value->kind == VALUE_TENSOR || value_has_items(value);
    /* A kernel has only tuples. */
    if (builtin_is(class_value, "list") && !ev->frame->is_python)
        return false;
    if (value->kind == VALUE_AGGREGATE)
        return constant_equal(ev, value->items[AGGREGATE_CLASS], class_value);
    if (class_value->kind == VALUE_OPAQUE)
        return value->kind != VALUE_TENSOR && value_to_object(ev, value, &(Object){0}) &&
               object_operator(ev, class_value, "__instancecheck__", value) == value_bool(true);
    if (class_value->kind == VALUE_TUPLE_TYPE)
        return value->kind == VALUE_TUPLE && value->tuple_type && value->tuple_type->string &&
               strcmp(value->tuple_type->string, class_value->object->string) == 0;
    if (class_value->kind != VALUE_BUILTIN)
        return false;
    if (builtin_is(class_value, "constexpr_type") || builtin_is(class_value, "tuple_type"))
        return value->kind == VALUE_TUPLE && value->tuple_type == class_value->builtin->data;
    if (value->kind == VALUE_DTYPE && builtin_is(class_value, "pointer_type"))
        return value->block.shape ? value->block.is_pointer : value->dtype.pointer_depth > 0;
    if (value->kind == VALUE_DTYPE && builtin_is(class_value, "block_type"))
        return value->block.shape && !value->block.is_pointer;
    for (int i = 0; i < COUNT_OF(plain_classes); i++)
        if (plain_classes[i].kind == value->kind && builtin_is(class_value, plain_classes[i].name))
            return true;
    return false;
}

static const Value *isinstance(Evaluator *ev, const Call *call) {
    const Value *value = call_value(call, "object"), *classes = call_list(call, "classinfo");
    for (int i = 0; i < classes->count; i++)
        if (is_instance(ev, value, classes->items[i]))
            return value_bool(true);
    return value_bool(false);
}

const Builtin class_builtins[] = {
    {"isinstance", HOME_PYTHON | RUNS_ON_HOST, "object classinfo", .handler = isinstance},

    /* These serve only in annotations and comparisons, and as classes. */
    {"base_value", .homes = HOME_CORE},
    {"const", .homes = HOME_TL},
    {"void", .homes = HOME_TL},
    {"tensor_descriptor", .homes = HOME_TL},
    {"tensor_descriptor_type", .homes = HOME_TL},
    {"tensor_descriptor_base", .homes = HOME_CORE},
    {0},
};
