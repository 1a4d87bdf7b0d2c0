/* What a file's functions and classes are to a kernel, and the handles of its scopes. */
#include "frontend/builtins/builtin.h"
#include "frontend/files/files.h"

#include <string.h>

Place *files_place(Files *files, Place place) {
    Place *handle = arena_copy(files->frontend->arena, &place, sizeof place);
    table_set(&files->places, handle, handle);
    return handle;
}

Place *files_place_before(Files *files, Scope *scope, const Ast *node) {
    return files_place(files, (Place){scope, .offset = node->span.begin});
}

/* A scope has one handle, so that it equals itself. */
Object files_scope_object(Files *files, Scope *scope, const char *description) {
    if (!scope->whole)
        scope->whole = files_place(files, (Place){scope, .offset = UINT32_MAX});
    return (Object){OBJECT_OPAQUE, .string = description, .handle = scope->whole};
}

/* NULL if the decorator has no such keyword, or its value needs host code. */
static const Value *decorator_option(Files *files, const Ast *decorator, const char *name, void *handle) {
    for (int i = 0; decorator->kind == AST_CALL && i < decorator->call.arguments.count; i++) {
        const Ast *argument = decorator->call.arguments.items[i];
        if (argument->kind == AST_KEYWORD && strcmp(argument->keyword.name, name) == 0)
            return eval_try_host_expression(files->frontend, argument->keyword.value, handle);
    }
    return NULL;
}

static void read_jit_options(Files *files, const Ast *decorator, Function *function) {
    const Value *debug = decorator_option(files, decorator, "debug", function->header_handle);
    function->is_debug = debug && value_is_integer(debug) && debug->integer;
    VEC(const char *) names = {0};
    const AstList *parameters = &function->definition->definition.parameters;
    const Value *list = decorator_option(files, decorator, "do_not_specialize", function->header_handle);
    for (int i = 0; list && list->kind == VALUE_TUPLE && i < list->count; i++) {
        const Value *item = list->items[i];
        if (item->kind == VALUE_STRING)
            VEC_PUSH(files->frontend->arena, &names, item->string);
        else if (item->kind == VALUE_INT && item->integer >= 0 && item->integer < parameters->count)
            VEC_PUSH(files->frontend->arena, &names, parameters->items[item->integer]->parameter.name);
    }
    VEC_PUSH(files->frontend->arena, &names, NULL);
    function->unspecialized = names.items;
}

/* The decorator of a function or a class that is, or calls, that builtin. NULL if there is none. */
static const Ast *find_decorator(Files *files, Scope *scope, const Ast *node, const char *builtin) {
    VEC_EACH(decorator, &node->definition.decorators) {
        const Ast *name = (*decorator)->kind == AST_CALL ? (*decorator)->call.callee : *decorator;
        const Value *value =
            eval_try_host_expression(files->frontend, name, files_place_before(files, scope, *decorator));
        if (value && builtin_is(value, builtin))
            return *decorator;
    }
    return NULL;
}

bool files_is_aggregate(Files *files, const Scope *scope) {
    return scope->node->kind == AST_CLASS && find_decorator(files, scope->outer, scope->node, "_aggregate");
}

/* Decorators other than `jit`, such as autotune and heuristics, act on the host and are passed over. */
const Function *files_function(Files *files, Definition *definition) {
    if (definition->function)
        return definition->function;
    const Ast *node = definition->statement;
    Scope *scope = definition->scope, *visible = scope;
    while (visible->node->kind == AST_CLASS)
        visible = visible->outer;
    Function *function = definition->function = ARENA_NEW(files->frontend->arena, Function, 1);
    const Source *source = node->span.source;
    *function = (Function){node->definition.name,
                           source->path,
                           arena_copy(files->frontend->arena, source->text + node->span.begin,
                                      node->span.end - node->span.begin),
                           diag_position(source, node->span.begin).line,
                           files_place(files, (Place){visible, .offset = UINT32_MAX}),
                           .definition = node,
                           .header_handle = files_place_before(files, scope, node)};
    const Ast *jit = find_decorator(files, scope, node, "jit");
    if (jit) {
        read_jit_options(files, jit, function);
        return function;
    }
    function->is_extension = files_is_aggregate(files, scope) ||
                             find_decorator(files, scope, node, "extern") ||
                             find_decorator(files, scope, node, "builtin") ||
                             find_decorator(files, scope, node, "constexpr_function");
    function->is_host = !function->is_extension;
    return function;
}

static bool is_field(const Ast *statement) {
    return statement->kind == AST_ANNOTATED_ASSIGN && statement->annotated.target->kind == AST_NAME;
}

Object files_field_names(Files *files, const Ast *class_node) {
    VEC(Object) names = {0};
    VEC_EACH(statement, &class_node->definition.body)
        if (is_field(*statement))
            VEC_PUSH(files->frontend->arena, &names,
                     {OBJECT_STRING, .string = (*statement)->annotated.target->name});
    return (Object){OBJECT_TUPLE, .items = names.items, .count = names.count};
}

/* Any other class, such as an enum, is a namespace of constants. */
Object files_class(Files *files, const Definition *definition) {
    Arena *arena = files->frontend->arena;
    const Ast *node = definition->statement;
    if (!scope_has_base(node, "NamedTuple"))
        return files_scope_object(files, definition->inner,
                                  arena_printf(arena, "the class %s", node->definition.name));
    VEC(const char *) fields = {0};
    VEC(Object) defaults = {0};
    VEC_EACH(entry, &node->definition.body) {
        const Ast *field = *entry;
        if (!is_field(field))
            continue;
        VEC_PUSH(arena, &fields, field->annotated.target->name);
        VEC_PUSH(arena, &defaults,
                 {field->annotated.value ? OBJECT_EXPRESSION : OBJECT_UNSET,
                  .expression = field->annotated.value,
                  .handle = files_place_before(files, definition->scope, node)});
    }
    return (Object){OBJECT_TUPLE_TYPE, .string = node->definition.name, .items = defaults.items,
                    .fields = fields.items, .count = fields.count};
}
