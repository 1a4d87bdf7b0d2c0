/* Calls: matching arguments to parameters, and inlining. */
#include "frontend/builtins/builtin.h"
#include "frontend/eval/flow.h"

#include <string.h>

enum { CALL_STEPS = 4 };

static bool is_variadic(const Formal *formal) {
    return formal->kind == AST_EXTRA_POSITIONAL || formal->kind == AST_EXTRA_KEYWORDS;
}

/* Extensions written in Triton's own style take its builder, and hand it on by name. Here it is None. */
static bool is_tritons_own(const char *name) {
    return strcmp(name, "_semantic") == 0 || strcmp(name, "_builder") == 0 || strcmp(name, "_generator") == 0;
}

static bool fail_keyword(Evaluator *ev, const Value *callee, const Signature *signature,
                         const Argument *argument) {
    Suggestion suggestion = {.wanted = argument->keyword};
    Text names = {.arena = ev->arena};
    text_append(&names, "", 0);
    VEC_EACH(formal, signature) {
        suggestion_consider(&suggestion, formal->name);
        text_printf(&names, "%s%s%s", names.length ? ", " : "; it takes ", is_variadic(formal) ? "*" : "",
                    formal->name);
    }
    return eval_fail_at(ev, argument->span, "%s has no parameter `%s`%s", builtin_callee_title(ev, callee),
                        argument->keyword, suggestion.best ? suggestion_text(ev, &suggestion) : names.chars);
}

static bool bind_keyword(Evaluator *ev, const Value *callee, const Signature *signature,
                         const Argument *argument, Argument *bound, Values *extra) {
    for (int i = 0; i < signature->count; i++) {
        const Formal *formal = &signature->items[i];
        if (!eval_spend_on_search(ev, i, argument->keyword))
            return false;
        if (is_variadic(formal) || strcmp(formal->name, argument->keyword) != 0)
            continue;
        if (bound[i].value)
            return eval_fail_at(ev, argument->span, "%s is given `%s` twice",
                                builtin_callee_title(ev, callee), formal->name);
        bound[i] = *argument;
        return true;
    }
    if (signature->count && signature->items[signature->count - 1].kind == AST_EXTRA_KEYWORDS) {
        VEC_PUSH(ev->arena, extra, value_string(ev, argument->keyword));
        VEC_PUSH(ev->arena, extra, argument->value);
        return true;
    }
    return is_tritons_own(argument->keyword) || fail_keyword(ev, callee, signature, argument);
}

static bool bind_positional(Evaluator *ev, const Value *callee, const Signature *signature,
                            ArgumentList arguments, Argument *bound) {
    int named = 0, given = 0;
    while (named < signature->count && signature->items[named].kind <= AST_POSITIONAL_OR_KEYWORD)
        named++;
    bool takes_rest = named < signature->count && signature->items[named].kind == AST_EXTRA_POSITIONAL;
    Values rest = {0};
    VEC_EACH(argument, &arguments) {
        if (argument->keyword)
            continue;
        if (given < named)
            bound[given++] = *argument;
        else if (takes_rest)
            VEC_PUSH(ev->arena, &rest, argument->value);
        else
            return eval_fail_at(ev, argument->span, "%s takes at most %d positional argument%s",
                                builtin_callee_title(ev, callee), named, named == 1 ? "" : "s");
    }
    if (takes_rest)
        bound[named] = (Argument){value_tuple(ev, rest.count, rest.items), .span = ev->span};
    return !ev->failed;
}

/* One argument for each parameter. An optional one that was not given has no value. */
static Argument *bind(Evaluator *ev, const Value *callee, const Signature *signature,
                      ArgumentList arguments) {
    Argument *bound = ARENA_NEW(ev->arena, Argument, signature->count);
    if (!eval_spend(ev, CALL_STEPS + signature->count / 2) ||
        !bind_positional(ev, callee, signature, arguments, bound))
        return NULL;
    Values extra = {0};
    VEC_EACH(argument, &arguments)
        if (argument->keyword && !bind_keyword(ev, callee, signature, argument, bound, &extra))
            return NULL;
    Text missing = {.arena = ev->arena};
    for (int i = 0; i < signature->count; i++) {
        const Formal *formal = &signature->items[i];
        if (formal->kind == AST_EXTRA_KEYWORDS)
            bound[i].value = value_compound(ev, VALUE_DICT, extra.count, extra.items);
        else if (!bound[i].value && is_tritons_own(formal->name))
            bound[i].value = value_none;
        else if (!bound[i].value && !formal->is_optional)
            text_printf(&missing, "%s`%s`", missing.length ? ", " : "", formal->name);
    }
    if (missing.length)
        eval_fail(ev, "%s is missing %s", builtin_callee_title(ev, callee), missing.chars);
    return ev->failed ? NULL : bound;
}

bool eval_push_frame(Evaluator *ev, Frame *frame) {
    frame->caller = ev->frame;
    frame->call_span = ev->span;
    frame->depth = ev->frame ? ev->frame->depth + 1 : 1;
    frame->flow = (Flow){WAY_ON, .variables = ARENA_NEW(ev->arena, Binding, frame->routine->locals.count)};
    if (frame->depth > LIMIT_CALL_DEPTH)
        eval_fail(ev, "%s past the limit of %d levels; %s", frame->name ? "calls nest" : "definitions nest",
                  LIMIT_CALL_DEPTH,
                  frame->name ? "every call is inlined, so recursion must end at compile time"
                              : "is this name defined by way of itself?");
    ev->frame = frame;
    ev->located = (Span){0};
    return eval_spend(ev, frame->routine->locals.count / 4);
}

void eval_pop_frame(Evaluator *ev) {
    ev->frame = ev->frame->caller;
    ev->located = (Span){0};
}

const Value *eval_inline(Evaluator *ev, const Function *function, const Value *const *parameters) {
    Routine *routine = eval_routine(ev, function);
    if (!routine)
        return NULL;
    Frame frame = {.routine = routine,
                   .name = function->name,
                   .is_python = function->is_host || function->is_extension,
                   .is_host = function->is_host || (ev->frame && ev->frame->is_host)};
    if (eval_push_frame(ev, &frame)) {
        const Ast *definition = routine->tree;
        for (int i = 0; i < routine->signature.count; i++)
            frame.flow.variables[i] = (Binding){parameters[i], definition->definition.parameters.items[i]};
        int mark = ev->guards.count;
        eval_statements(ev, definition->definition.body);
        flow_leave(ev, WAY_RETURN);
        flow_close_guards(ev, mark);
    }
    eval_pop_frame(ev);
    return ev->failed ? NULL : frame.flow.result ? frame.flow.result : value_none;
}

static const Value *fail_in_host_code(Evaluator *ev, const Value *callee) {
    return eval_fail(ev, "%s can be called only from a jit function", builtin_callee_title(ev, callee));
}

static bool check_constant_arguments(Evaluator *ev, const Value *callee, ArgumentList arguments) {
    VEC_EACH(argument, &arguments)
        if (!value_is_constant(ev, argument->value))
            return eval_fail_at(ev, argument->span, "%s runs at compile time, so it cannot take %s%s",
                                builtin_callee_title(ev, callee), value_describe(ev, argument->value),
                                builtin_path(ev, callee) ? "" : "; is it missing @triton.jit?");
    return true;
}

const Value *eval_default(Evaluator *ev, const Function *function, int index) {
    const Object *given = function->defaults;
    if (given && index < given->count && given->items[index].kind != OBJECT_UNSET)
        return value_from_object(ev, &given->items[index]);
    const Ast *parameter = eval_routine(ev, function)->tree->definition.parameters.items[index];
    return eval_host_expression(ev, parameter->parameter.default_value,
                                function->header_handle ?: function->handle);
}

static const Value *call_function(Evaluator *ev, const Value *callee, ArgumentList arguments) {
    const Function *function = callee->function;
    if (ev->frame->is_host && !function->is_host && !function->is_extension)
        return fail_in_host_code(ev, callee);
    if (function->is_host && !check_constant_arguments(ev, callee, arguments))
        return NULL;
    Routine *routine = eval_routine(ev, function);
    const Argument *bound = routine ? bind(ev, callee, &routine->signature, arguments) : NULL;
    if (!bound)
        return NULL;
    const Value **parameters = ARENA_NEW(ev->arena, const Value *, routine->signature.count);
    for (int i = 0; i < routine->signature.count; i++)
        parameters[i] = bound[i].value ? bound[i].value : eval_default(ev, function, i);
    return eval_inline(ev, function, parameters);
}

static const Value *call_builtin(Evaluator *ev, const Value *callee, ArgumentList arguments, bool is_method) {
    const Builtin *builtin = callee->builtin;
    if (!builtin->handler)
        return eval_fail(ev, "%s cannot be called here", builtin_callee_title(ev, callee));
    if (ev->frame->is_host && !(builtin->homes & RUNS_ON_HOST))
        return fail_in_host_code(ev, callee);
    const Signature *signature = builtin_signature(ev, builtin);
    Call call = {ev, builtin, signature, bind(ev, callee, signature, arguments), is_method};
    return call.arguments ? builtin->handler(ev, &call) : NULL;
}

static const Value *make_named_tuple(Evaluator *ev, const Value *callee, ArgumentList arguments) {
    const Object *type = callee->object;
    Signature signature = {0};
    for (int i = 0; i < type->count; i++)
        VEC_PUSH(
            ev->arena, &signature,
            {type->fields[i], AST_POSITIONAL_OR_KEYWORD, type->items && type->items[i].kind != OBJECT_UNSET});
    const Argument *bound = bind(ev, callee, &signature, arguments);
    if (!bound)
        return NULL;
    const Value **items = ARENA_NEW(ev->arena, const Value *, type->count);
    for (int i = 0; i < type->count; i++)
        items[i] = bound[i].value ? bound[i].value : value_from_object(ev, &type->items[i]);
    return value_named_tuple(ev, type, items);
}

/* To a method such as `"a".zfill`, an integer is the size of the result. */
static bool check_size(Evaluator *ev, const Argument *argument) {
    __int128 size;
    if (value_known_int(argument->value, &size) && (size < -LIMIT_ITEMS || size > LIMIT_ITEMS))
        eval_fail_at(ev, argument->span,
                     "an integer that a constant's method is given passes the limit of %d", LIMIT_ITEMS);
    return !ev->failed;
}

static const Value *call_opaque(Evaluator *ev, const Value *callee, ArgumentList arguments) {
    const Value *fields = opaque_member(ev, callee, AGGREGATE_FIELDS);
    if (fields && fields->kind == VALUE_TUPLE)
        return aggregate_create(ev, callee, fields, arguments);
    if (!eval_spend(ev, RESOLVER_STEPS * (1 + arguments.count)))
        return NULL;
    Object *objects = ARENA_NEW(ev->arena, Object, arguments.count);
    const char **keywords = ARENA_NEW(ev->arena, const char *, arguments.count);
    for (int i = 0; i < arguments.count; i++) {
        const Argument *argument = &arguments.items[i];
        keywords[i] = argument->keyword;
        if (callee->object->is_constants_method && !check_size(ev, argument))
            return NULL;
        if (value_to_object(ev, argument->value, &objects[i]))
            continue;
        const Value *extension = opaque_member(ev, callee, AS_EXTENSION);
        if (extension && extension->kind == VALUE_FUNCTION)
            return call_function(ev, extension, arguments);
        return eval_fail_at(ev, argument->span, "%s is not a jit function, so it cannot take %s",
                            value_describe(ev, callee), value_describe(ev, argument->value));
    }
    Resolver *resolver = ev->frontend->resolver;
    Object answer = {0};
    HostCall call = {objects, keywords, arguments.count};
    const Value *result =
        value_resolved(ev, resolver->call(resolver, callee->object->handle, &call, &answer), &answer);
    return result ? result : eval_fail(ev, "%s cannot be called", value_describe(ev, callee));
}

static const Value *call_method(Evaluator *ev, const Value *method, ArgumentList arguments) {
    ArgumentList all = {0};
    VEC_PUSH(ev->arena, &all, {method->items[1], .span = ev->span});
    VEC_EACH(argument, &arguments)
        VEC_PUSH(ev->arena, &all, *argument);
    const Value *callee = method->items[0];
    return callee->kind == VALUE_BUILTIN ? call_builtin(ev, callee, all, true) : eval_call(ev, callee, all);
}

const Value *eval_call(Evaluator *ev, const Value *callee, ArgumentList arguments) {
    if (ev->failed)
        return NULL;
    switch (callee->kind) {
    case VALUE_FUNCTION: return call_function(ev, callee, arguments);
    case VALUE_BUILTIN: return call_builtin(ev, callee, arguments, false);
    case VALUE_METHOD: return call_method(ev, callee, arguments);
    case VALUE_TUPLE_TYPE: return make_named_tuple(ev, callee, arguments);
    case VALUE_OPAQUE: return call_opaque(ev, callee, arguments);
    default: return eval_fail(ev, "%s cannot be called", value_describe(ev, callee));
    }
}

const Value *eval_call_values(Evaluator *ev, const Value *callee, int count, const Value *const *values) {
    ArgumentList arguments = {0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(ev->arena, &arguments, {values[i], .span = ev->span});
    const Value *result = eval_call(ev, callee, arguments);
    return ev->failed ? NULL : result;
}

static void add_argument(Evaluator *ev, const Ast *node, ArgumentList *arguments) {
    if (node->kind == AST_KEYWORD) {
        VEC_PUSH(ev->arena, arguments,
                 {eval_expression(ev, node->keyword.value), node->keyword.name, node->span});
    } else if (node->kind == AST_STARRED) {
        const Value *items = eval_unpacked(ev, node);
        for (int i = 0; items && i < items->count && eval_spend(ev, 1); i++)
            VEC_PUSH(ev->arena, arguments, {items->items[i], .span = node->span});
    } else if (node->kind == AST_DOUBLE_STARRED) {
        const Value *dict = eval_unpacked(ev, node);
        for (int i = 0; dict && i < dict->count && eval_spend(ev, 1); i += 2)
            VEC_PUSH(ev->arena, arguments, {dict->items[i + 1], value_str(ev, dict->items[i]), node->span});
    } else {
        VEC_PUSH(ev->arena, arguments, {eval_expression(ev, node), .span = node->span});
    }
}

const Value *eval_call_node(Evaluator *ev, const Ast *node) {
    bool is_discarded = node == ev->discarded;
    const Value *callee = eval_expression(ev, node->call.callee);
    if (!callee)
        return NULL;
    const char *advice = callee->kind == VALUE_FUNCTION ? callee->function->unused_result_advice : NULL;
    if (is_discarded && advice)
        return eval_fail(ev, "the result of %s must be used%s%s", builtin_callee_title(ev, callee),
                         *advice ? ": " : "", advice);
    ArgumentList arguments = {0};
    VEC_EACH(argument, &node->call.arguments) {
        add_argument(ev, *argument, &arguments);
        /* The message of an assertion that holds is never evaluated. */
        if (!ev->failed && arguments.count == 1 && builtin_is(callee, "static_assert") &&
            arguments.items[0].value == value_bool(true))
            return value_none;
    }
    return eval_call(ev, callee, arguments);
}
