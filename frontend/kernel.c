/* A kernel's parameters, and building it for a set of arguments. */
#include "frontend/builtins/builtin.h"
#include "frontend/syntax/parse.h"

#include <string.h>

enum { DESCRIPTOR_BASE_ALIGNMENT = 16 };

static bool mentions(Span span, const char *word) {
    return memmem(span.source->text + span.begin, span.end - span.begin, word, strlen(word));
}

/* A string annotation is a type as a signature spells it, or the text of an expression. */
static const Value *evaluate_annotation(Evaluator *ev, const Ast *annotation, const Function *kernel) {
    void *header = kernel->header_handle;
    const Value *value = header ? eval_try_host_expression(ev->frontend, annotation, header) : NULL;
    /* Under `from __future__ import annotations`, it may name what comes later. */
    value = value ?: eval_try_host_expression(ev->frontend, annotation, kernel->handle);
    if (!value || value->kind != VALUE_STRING)
        return value;
    Dtype dtype;
    if (dtype_parse(value->string, &dtype))
        return value_dtype(ev, dtype);
    Diags ignored = {.arena = ev->arena};
    const Ast *tree = parse_expression(&ignored, "<annotation>", value->string, strlen(value->string));
    return tree ? eval_try_host_expression(ev->frontend, tree, kernel->handle) : NULL;
}

static void read_annotation(Evaluator *ev, const Ast *annotation, const Function *kernel,
                            Parameter *parameter) {
    static const struct {
        const char *name;
        Dtype dtype;
    } python_types[] = {{"int", {.scalar = SCALAR_I32}},
                        {"float", {.scalar = SCALAR_F32}},
                        {"bool", {SCALAR_I1, .is_unsigned = true}}};
    const Value *value = evaluate_annotation(ev, annotation, kernel);
    /* Triton goes by the text, so `Optional[tl.constexpr]` counts too. */
    parameter->is_constexpr =
        mentions(annotation->span, "constexpr") || (value && builtin_is(value, "constexpr"));
    if (!value && !parameter->is_constexpr && mentions(annotation->span, "tl."))
        diag_warning(ev->frontend->diags, annotation->span, "this annotation is not a type, and is ignored");
    if (!value)
        return;
    parameter->read_only = builtin_is(value, "const");
    parameter->has_type = value->kind == VALUE_DTYPE && !value->block.shape;
    parameter->type = value->dtype;
    for (int i = 0; i < COUNT_OF(python_types); i++)
        if (builtin_is(value, python_types[i].name)) {
            parameter->has_type = true;
            parameter->type = python_types[i].dtype;
        }
}

static Parameter read_parameter(Evaluator *ev, const Function *kernel, int index, const Ast *node) {
    Parameter parameter = {node->parameter.name, node->span, .default_value = {.kind = OBJECT_UNSET}};
    const Object *types = kernel->annotated_types;
    if (types && index < types->count && types->items[index].kind == OBJECT_DTYPE &&
        !types->items[index].count) {
        parameter.has_type = true;
        parameter.type = types->items[index].dtype;
    } else if (node->parameter.annotation) {
        read_annotation(ev, node->parameter.annotation, kernel, &parameter);
    }
    for (const char *const *name = kernel->unspecialized; name && *name; name++)
        parameter.do_not_specialize |= strcmp(*name, parameter.name) == 0;
    /* A default that needs host code leaves the parameter to be given. */
    Attempt attempt = eval_begin_attempt(ev->frontend);
    const Value *value = eval_end_attempt(
        &attempt, node->parameter.default_value ? eval_default(&attempt.ev, kernel, index) : NULL);
    if (value && !value_to_object(ev, value, &parameter.default_value))
        parameter.default_value = (Object){.kind = OBJECT_UNSET};
    return parameter;
}

bool frontend_parameters(Frontend *frontend, const Function *kernel, ParameterList *out_parameters) {
    const ParameterList *known = table_get(&frontend->parameters, kernel->handle);
    if (known) {
        *out_parameters = *known;
        return true;
    }
    Evaluator ev = eval_start(frontend);
    const Routine *routine = eval_routine(&ev, kernel);
    if (!routine)
        return false;
    *out_parameters = (ParameterList){0};
    VEC_EACH(entry, &routine->tree->definition.parameters) {
        const Ast *node = *entry;
        if (node->parameter.kind == AST_EXTRA_POSITIONAL || node->parameter.kind == AST_EXTRA_KEYWORDS)
            return diag_error(frontend->diags, node->span,
                              "a kernel cannot take a variable number of arguments; pass a tuple");
        Parameter parameter = read_parameter(&ev, kernel, out_parameters->count, node);
        eval_point_at(&ev, node->span);
        if (!eval_spend(&ev, 1))
            return false;
        VEC_PUSH(frontend->arena, out_parameters, parameter);
    }
    table_set(&frontend->parameters, kernel->handle,
              arena_copy(frontend->arena, out_parameters, sizeof *out_parameters));
    return true;
}

Object frontend_implied_argument(const Parameter *parameter) {
    const Object *fallback = &parameter->default_value;
    Object run_time = {OBJECT_RUN_TIME, .dtype = parameter->type, .divisibility = 1};
    if (parameter->is_constexpr || (!parameter->has_type && fallback->kind != OBJECT_BOOL &&
                                    fallback->kind != OBJECT_INT && fallback->kind != OBJECT_FLOAT))
        return *fallback;
    if (parameter->has_type)
        return run_time;
    if (fallback->kind == OBJECT_INT) {
        bool is_narrow = fallback->integer >= INT32_MIN && fallback->integer <= INT32_MAX;
        run_time.dtype = dtype_integer(is_narrow ? 32 : 64, fallback->integer > INT64_MAX);
    } else {
        run_time.dtype = fallback->kind == OBJECT_BOOL ? DTYPE_BOOL : DTYPE_OF(SCALAR_F32);
    }
    return run_time;
}

/* The Ir's parameters are declared in one walk over the arguments, and handed out in a second. */
typedef struct Binder {
    Evaluator *ev;
    VEC(IrParam) params;
    MlirBlock body;
    int next;
} Binder;

static void declare(Binder *binder, const char *name, Dtype dtype, int divisibility, bool measured) {
    VEC_PUSH(binder->ev->arena, &binder->params,
             {name, tensor_type(binder->ev, dtype, NULL), divisibility > 1 ? divisibility : 1, measured});
}

static void declare_argument(Binder *binder, const char *name, const Object *argument) {
    Arena *arena = binder->ev->arena;
    if (argument->kind == OBJECT_RUN_TIME)
        declare(binder, name, argument->dtype, argument->divisibility, argument->measured);
    for (int i = 0; argument->kind == OBJECT_TUPLE && i < argument->count; i++)
        declare_argument(binder, arena_printf(arena, "%s_%d", name, i), &argument->items[i]);
    if (argument->kind != OBJECT_DESCRIPTOR)
        return;
    declare(binder, name, dtype_pointer_to(argument->dtype), DESCRIPTOR_BASE_ALIGNMENT, true);
    for (int axis = 0; axis < argument->count; axis++)
        declare(binder, arena_printf(arena, "%s_shape_%d", name, axis), DTYPE_OF(SCALAR_I32), 1, false);
    for (int axis = 0; axis < argument->count; axis++)
        declare(binder, arena_printf(arena, "%s_stride_%d", name, axis), DTYPE_OF(SCALAR_I64), 1, false);
}

static const Value *take(Binder *binder, Dtype dtype) {
    return tensor_wrap(binder->ev, ir_argument(binder->body, binder->next++), dtype);
}

static const Value *take_several(Binder *binder, int count, Scalar scalar) {
    Values items = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(binder->ev->arena, &items, take(binder, DTYPE_OF(scalar)));
    return value_tuple(binder->ev, count, items.items);
}

static const Value *bind_descriptor(Binder *binder, const Object *argument) {
    Evaluator *ev = binder->ev;
    const Value *base = take(binder, dtype_pointer_to(argument->dtype));
    const Value *extents = take_several(binder, argument->count, SCALAR_I32);
    const Value *strides = take_several(binder, argument->count, SCALAR_I64);
    Shape block;
    call_shape_of(
        ev,
        value_from_object(ev, &(Object){OBJECT_TUPLE, .items = argument->items, .count = argument->count}),
        &block);
    return window_descriptor(ev, base, extents, strides, &block, argument->pads_with_nan);
}

static const Value *bind_argument(Binder *binder, const Parameter *parameter, const Object *argument) {
    Evaluator *ev = binder->ev;
    if (parameter->is_constexpr && (argument->kind == OBJECT_RUN_TIME || argument->kind == OBJECT_DESCRIPTOR))
        return eval_fail(ev, "`%s` is a tl.constexpr, so it needs a constant", parameter->name);
    if (argument->kind == OBJECT_DESCRIPTOR)
        return bind_descriptor(binder, argument);
    if (argument->kind == OBJECT_RUN_TIME) {
        Dtype dtype = argument->dtype;
        dtype.is_unsigned |= dtype.scalar == SCALAR_I1;
        dtype.read_only |= parameter->read_only && dtype.pointer_depth;
        return take(binder, dtype);
    }
    if (argument->kind != OBJECT_TUPLE)
        return value_from_object(ev, argument);
    const Value **items = ARENA_NEW(ev->arena, const Value *, argument->count);
    for (int i = 0; i < argument->count; i++)
        items[i] = bind_argument(binder, parameter, &argument->items[i]);
    return argument->fields ? value_named_tuple(ev, argument, items)
                            : value_tuple(ev, argument->count, items);
}

static const Object *complete_arguments(Evaluator *ev, ParameterList parameters, const Object *arguments) {
    Object *complete = ARENA_NEW(ev->arena, Object, parameters.count);
    Text missing = {.arena = ev->arena};
    for (int i = 0; i < parameters.count; i++) {
        complete[i] = arguments[i].kind == OBJECT_UNSET ? frontend_implied_argument(&parameters.items[i])
                                                        : arguments[i];
        if (complete[i].kind == OBJECT_UNSET)
            text_printf(&missing, "%s`%s`", missing.length ? ", " : "", parameters.items[i].name);
    }
    if (missing.length)
        eval_fail(ev, "the kernel needs a type or a value for %s", missing.chars);
    return ev->failed ? NULL : complete;
}

bool frontend_build(Frontend *frontend, const Function *kernel, const Object *arguments, int count,
                    const FrontendOptions *options, Ir *ir) {
    ParameterList parameters;
    if (!frontend_parameters(frontend, kernel, &parameters))
        return false;
    FrontendOptions *own = arena_copy(frontend->arena, options, sizeof *options);
    own->debug |= kernel->is_debug;
    frontend->options = own;
    Evaluator evaluator = eval_start(frontend), *ev = &evaluator;
    Span whole = eval_routine(ev, kernel)->tree->span;
    ev->builder.ir = ir;
    ev->span = (Span){whole.source, whole.begin, whole.begin};
    if (count != parameters.count)
        return eval_fail(ev, "`%s` takes %d arguments, not %d", kernel->name, parameters.count, count);
    arguments = complete_arguments(ev, parameters, arguments);
    if (!arguments)
        return false;

    Binder binder = {.ev = ev};
    for (int i = 0; i < count; i++)
        declare_argument(&binder, parameters.items[i].name, &arguments[i]);
    MlirLocation location = ir_location(ir, ev->span);
    ev->builder.block = binder.body =
        ir_create_kernel(ir, kernel->name, location, binder.params.items, binder.params.count);
    const Value **values = ARENA_NEW(ev->arena, const Value *, count);
    for (int i = 0; i < count && !ev->failed; i++) {
        ev->span = parameters.items[i].span;
        values[i] = bind_argument(&binder, &parameters.items[i], &arguments[i]);
    }
    ev->span = (Span){whole.source, whole.begin, whole.begin};
    if (ev->failed || !eval_inline(ev, kernel, values))
        return false;
    ir_emit_effect(eval_builder(ev), OP_RETURN, 0, NULL);
    return !ev->failed;
}
