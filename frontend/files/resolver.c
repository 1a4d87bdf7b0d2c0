/* The resolver of files: what a name's definitions come to. */
#include "frontend/builtins/builtin.h"
#include "frontend/files/files.h"

#include <string.h>

enum { MOST_NESTED_LOOK_UPS = 48 };

typedef enum Certainty { NEVER, PERHAPS, SURELY } Certainty;

static Resolution find_in_scope(Files *files, Place place, const char *name, Object *out);

static Resolution answer(Resolution resolution, const char *message, Object *out) {
    *out = (Object){.string = message};
    return resolution;
}

Place *files_place(Files *files, Place place) {
    Place *handle = arena_copy(files->frontend->arena, &place, sizeof place);
    table_set(&files->places, handle, handle);
    return handle;
}

static Place *place_before(Files *files, Scope *scope, const Ast *node) {
    return files_place(files, (Place){scope, .offset = node->span.begin});
}

/* A scope has one handle, so that it equals itself. */
static Resolution scope_object(Files *files, Scope *scope, const char *description, Object *out) {
    if (!scope->whole)
        scope->whole = files_place(files, (Place){scope, .offset = UINT32_MAX});
    *out = (Object){OBJECT_OPAQUE, .string = description, .handle = scope->whole};
    return RESOLVE_FOUND;
}

static Resolution module_object(Files *files, Module *module, Object *out) {
    return scope_object(files, &module->scope,
                        arena_printf(files->frontend->arena, "the module %s", module->path), out);
}

/* ---- Functions and classes ---- */

static const char *const *read_unspecialized(Files *files, const Ast *function, const Ast *decorator,
                                             Place *place) {
    VEC(const char *) names = {0};
    const AstList *parameters = &function->definition.parameters;
    for (int i = 0; decorator->kind == AST_CALL && i < decorator->call.arguments.count; i++) {
        const Ast *argument = decorator->call.arguments.items[i];
        if (argument->kind != AST_KEYWORD || strcmp(argument->keyword.name, "do_not_specialize") != 0)
            continue;
        const Value *list = eval_try_host_expression(files->frontend, argument->keyword.value, place);
        for (int j = 0; list && list->kind == VALUE_TUPLE && j < list->count; j++) {
            const Value *item = list->items[j];
            if (item->kind == VALUE_STRING)
                VEC_PUSH(files->frontend->arena, &names, item->string);
            else if (item->kind == VALUE_INT && item->integer >= 0 && item->integer < parameters->count)
                VEC_PUSH(files->frontend->arena, &names, parameters->items[item->integer]->parameter.name);
        }
    }
    VEC_PUSH(files->frontend->arena, &names, NULL);
    return names.items;
}

/* The decorator of a function or a class that is, or calls, that builtin. NULL if there is none. */
static const Ast *find_decorator(Files *files, Scope *scope, const Ast *node, const char *builtin) {
    VEC_EACH(decorator, &node->definition.decorators) {
        const Ast *name = (*decorator)->kind == AST_CALL ? (*decorator)->call.callee : *decorator;
        const Value *value =
            eval_try_host_expression(files->frontend, name, place_before(files, scope, *decorator));
        if (value && builtin_is(value, builtin))
            return *decorator;
    }
    return NULL;
}

static bool is_aggregate(Files *files, const Scope *scope) {
    return scope->node->kind == AST_CLASS && find_decorator(files, scope->outer, scope->node, "_aggregate");
}

/* Decorators other than `jit`, such as autotune and heuristics, act on the host and are passed over. */
const Function *files_function(Files *files, Definition *definition) {
    if (definition->function)
        return definition->function;
    const Ast *node = definition->statement;
    Scope *visible = definition->scope;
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
                           .definition = node};
    Scope *scope = definition->scope;
    const Ast *jit = find_decorator(files, scope, node, "jit");
    if (jit) {
        function->unspecialized = read_unspecialized(files, node, jit, place_before(files, scope, jit));
        return function;
    }
    function->is_extension = is_aggregate(files, scope) || find_decorator(files, scope, node, "extern") ||
                             find_decorator(files, scope, node, "builtin") ||
                             find_decorator(files, scope, node, "constexpr_function");
    function->is_host = !function->is_extension;
    return function;
}

static bool is_field(const Ast *statement) {
    return statement->kind == AST_ANNOTATED_ASSIGN && statement->annotated.target->kind == AST_NAME;
}

static Resolution field_names(Files *files, const Ast *class_node, Object *out) {
    VEC(Object) names = {0};
    VEC_EACH(statement, &class_node->definition.body)
        if (is_field(*statement))
            VEC_PUSH(files->frontend->arena, &names,
                     {OBJECT_STRING, .string = (*statement)->annotated.target->name});
    *out = (Object){OBJECT_TUPLE, .items = names.items, .count = names.count};
    return RESOLVE_FOUND;
}

static bool is_named_tuple_class(const Ast *node) {
    VEC_EACH(entry, &node->definition.parameters) {
        const Ast *base = *entry;
        const char *name = base->kind == AST_NAME        ? base->name
                           : base->kind == AST_ATTRIBUTE ? base->attribute.name
                                                         : "";
        if (strcmp(name, "NamedTuple") == 0)
            return true;
    }
    return false;
}

/* Any other class, such as an enum, is a namespace of constants. */
static Resolution resolve_class(Files *files, const Definition *definition, Object *out) {
    Arena *arena = files->frontend->arena;
    const Ast *node = definition->statement;
    if (!is_named_tuple_class(node))
        return scope_object(files, definition->inner,
                            arena_printf(arena, "the class %s", node->definition.name), out);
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
                  .handle = place_before(files, definition->scope, node)});
    }
    *out = (Object){OBJECT_TUPLE_TYPE, .string = node->definition.name, .items = defaults.items,
                    .fields = fields.items, .count = fields.count};
    return RESOLVE_FOUND;
}

/* ---- Imports ---- */

static Resolution import_module(Files *files, Module *from, int level, const char *name, Object *out) {
    if (level == 0 && builtin_owns_path(name)) {
        *out = (Object){OBJECT_BUILTIN, .string = name};
        return RESOLVE_FOUND;
    }
    bool failed = false;
    Module *module = module_import(from, level, name, &failed);
    if (module)
        return module_object(files, module, out);
    if (failed)
        return answer(RESOLVE_FAILED, NULL, out);
    name = name ? name : ".";
    *out = (Object){OBJECT_OPAQUE, .string = arena_printf(files->frontend->arena, "the module %s", name),
                    .handle = files_place(files, (Place){.host_name = name})};
    return RESOLVE_FOUND;
}

static Resolution attribute(Resolver *self, void *handle, const char *name, Object *out) {
    Files *files = (Files *)self;
    const Place *place = handle;
    if (!place->scope)
        return answer(
            RESOLVE_FAILED,
            arena_printf(files->frontend->arena,
                         "`%s.%s` is needed, but there is no file for `%s` beside this one or in an "
                         "include directory (-I), and host code is never run",
                         place->host_name, name, place->host_name),
            out);
    if (strcmp(name, AGGREGATE_FIELDS) == 0 && is_aggregate(files, place->scope))
        return field_names(files, place->scope->node, out);
    Resolution resolution = find_in_scope(files, *place, name, out);
    if (resolution != RESOLVE_MISSING || place->scope->outer)
        return resolution;
    bool failed = false;
    Module *submodule = module_submodule(place->scope->module, name, &failed);
    return submodule ? module_object(files, submodule, out)
                     : answer(failed ? RESOLVE_FAILED : RESOLVE_MISSING, NULL, out);
}

static Resolution import_name(Files *files, const Definition *definition, const char *name, Object *out) {
    const Ast *node = definition->statement;
    Resolution resolution =
        import_module(files, definition->scope->module, node->import.level, node->import.module, out);
    if (resolution != RESOLVE_FOUND)
        return resolution;
    const char *missing = arena_printf(files->frontend->arena, "%s has no `%s`", out->string, name);
    if (out->kind == OBJECT_OPAQUE) {
        resolution = attribute(&files->resolver, out->handle, name, out);
        return resolution == RESOLVE_MISSING ? answer(RESOLVE_MISSING, missing, out) : resolution;
    }
    out->string = arena_printf(files->frontend->arena, "%s.%s", out->string, name);
    Evaluator ev = eval_start(files->frontend);
    return builtin_find_path(&ev, out->string) ? RESOLVE_FOUND : answer(RESOLVE_MISSING, missing, out);
}

static Resolution resolve_import(Files *files, const Definition *definition, Object *out) {
    const char *name = definition->part->as.value->name;
    if (definition->statement->kind == AST_IMPORT_FROM) {
        Resolution resolution = import_name(files, definition, name, out);
        return resolution == RESOLVE_MISSING ? RESOLVE_FAILED : resolution;
    }
    if (!definition->part->as.target)
        name = arena_copy(files->frontend->arena, name, strcspn(name, "."));
    return import_module(files, definition->scope->module, 0, name, out);
}

/* ---- Choosing among definitions ---- */

static Resolution resolve_definition(Files *files, Definition *definition, const char *name, Object *out) {
    const Ast *node = definition->statement;
    if (!definition->part)
        return answer(RESOLVE_FAILED,
                      arena_printf(files->frontend->arena,
                                   "`%s` gets its value from host code (line %d), which is never run", name,
                                   diag_position(node->span.source, node->span.begin).line),
                      out);
    if (node->kind == AST_CLASS)
        return resolve_class(files, definition, out);
    if (node->kind == AST_FUNCTION) {
        *out = (Object){OBJECT_FUNCTION, .function = files_function(files, definition)};
        return RESOLVE_FOUND;
    }
    if (node->kind == AST_IMPORT || node->kind == AST_IMPORT_FROM) {
        definition->is_resolving = true;
        Resolution resolution = resolve_import(files, definition, out);
        definition->is_resolving = false;
        return resolution;
    }
    *out = (Object){OBJECT_EXPRESSION, .expression = definition->part,
                    .handle = place_before(files, definition->scope, node)};
    return RESOLVE_FOUND;
}

static Certainty certainty_of(Files *files, const Definition *definition) {
    Certainty certainty = SURELY;
    for (const Condition *condition = definition->condition; condition; condition = condition->outer) {
        const Ast *test = condition->test;
        const Value *value = test ? eval_try_host_expression(files->frontend, test,
                                                             place_before(files, definition->scope, test))
                                  : NULL;
        Evaluator ev = eval_start(files->frontend);
        if (!value || value->kind == VALUE_OPAQUE)
            certainty = PERHAPS;
        else if (constant_truth(&ev, value) != condition->holds)
            return NEVER;
    }
    return certainty;
}

/* NULL, with nothing reported, if the definition needs what is not here. */
static const Value *try_definition(Files *files, Definition *definition, const char *name) {
    Diags *diags = files->frontend->diags;
    int reported = diags->list.count, errors = diags->error_count;
    Evaluator ev = eval_start(files->frontend);
    Object object = {0};
    const Value *value = value_resolved(&ev, resolve_definition(files, definition, name, &object), &object);
    if (!value) {
        diags->list.count = reported;
        diags->error_count = errors;
    }
    bool is_hosts = value && value->kind == VALUE_OPAQUE && !((const Place *)value->object->handle)->scope;
    return is_hosts ? NULL : value;
}

/* Where host code would choose, takes the first that can be evaluated, and warns if another differs. */
static Definition *choose(Files *files, Definition **candidates, int count, const char *name) {
    Definition *chosen = candidates[0];
    const Value *value = NULL;
    for (int i = 0; count > 1 && i < count; i++) {
        const Value *other = try_definition(files, candidates[i], name);
        Evaluator ev = eval_start(files->frontend);
        if (other && !value) {
            chosen = candidates[i];
            value = other;
        } else if (other && !value_same_type(&ev, value, other)) {
            diag_warning(
                files->frontend->diags, chosen->statement->span,
                "host code chooses among several definitions of `%s`, and it is never run; this one is used",
                name);
            break;
        }
    }
    return chosen;
}

static Resolution find_defined(Files *files, Place place, const char *name, Object *out) {
    VEC(Definition *) latest_first = {0}, candidates = {0};
    Definition *sure = NULL, *definition = table_find(&place.scope->latest, name, strlen(name));
    for (; definition && !sure; definition = definition->earlier) {
        files->frontend->steps++;
        if (definition->statement->span.end > place.offset || definition->is_resolving)
            continue;
        Certainty certainty = certainty_of(files, definition);
        if (certainty == PERHAPS)
            VEC_PUSH(files->frontend->arena, &latest_first, definition);
        sure = certainty == SURELY ? definition : NULL;
    }
    for (int i = latest_first.count - 1; i >= 0; i--)
        VEC_PUSH(files->frontend->arena, &candidates, latest_first.items[i]);
    if (sure)
        VEC_PUSH(files->frontend->arena, &candidates, sure);
    if (candidates.count == 0)
        return answer(RESOLVE_MISSING, NULL, out);
    return resolve_definition(files, choose(files, candidates.items, candidates.count, name), name, out);
}

static Resolution find_starred(Files *files, const Scope *scope, const char *name, Object *out) {
    for (int i = scope->star_imports.count - 1; i >= 0 && *name != '_'; i--) {
        Definition *definition = scope->star_imports.items[i];
        if (definition->is_resolving)
            continue;
        definition->is_resolving = true;
        Resolution resolution = import_name(files, definition, name, out);
        definition->is_resolving = false;
        if (resolution == RESOLVE_FOUND || (resolution == RESOLVE_FAILED && !out->string))
            return resolution;
    }
    return answer(RESOLVE_MISSING, NULL, out);
}

static Resolution find_in_scope(Files *files, Place place, const char *name, Object *out) {
    if (files->depth >= MOST_NESTED_LOOK_UPS || files->frontend->steps > LIMIT_STEPS)
        return answer(
            RESOLVE_FAILED,
            arena_printf(files->frontend->arena, "finding `%s` takes too many imports and conditions", name),
            out);
    files->depth++;
    Resolution resolution = find_defined(files, place, name, out);
    if (resolution == RESOLVE_MISSING)
        resolution = find_starred(files, place.scope, name, out);
    files->depth--;
    return resolution;
}

static Resolution look_up(Resolver *self, void *handle, const char *name, Object *out) {
    Files *files = (Files *)self;
    /* A file is read as a module, so what it does as a script is left out. */
    if (strcmp(name, "__name__") == 0) {
        *out = (Object){OBJECT_STRING, .string = "module"};
        return RESOLVE_FOUND;
    }
    Resolution resolution = RESOLVE_MISSING;
    for (Place place = *(const Place *)handle; place.scope && resolution == RESOLVE_MISSING;
         place.scope = place.scope->outer) {
        resolution = find_in_scope(files, place, name, out);
        if (place.scope->node->kind == AST_FUNCTION)
            place.offset = UINT32_MAX;
    }
    return resolution;
}

static Resolution call(Resolver *self, void *handle, const HostCall *arguments, Object *out) {
    (void)self, (void)handle, (void)arguments;
    return answer(RESOLVE_FAILED, "this would make an object of a class, which only Python can do", out);
}

Files *files_create(Frontend *frontend) {
    Files *files = ARENA_NEW(frontend->arena, Files, 1);
    *files = (Files){{look_up, attribute, .call = call},
                     frontend,
                     .modules = {.arena = frontend->arena},
                     .places = {.arena = frontend->arena}};
    return files;
}

void files_suggest(Frontend *frontend, void *handle, Suggestion *suggestion) {
    const Place *place = table_get(&frontend->files->places, handle);
    for (const Scope *scope = place ? place->scope : NULL; scope; scope = scope->outer) {
        frontend->steps += scope->names.count;
        VEC_EACH(name, &scope->names)
            suggestion_consider(suggestion, *name);
    }
}
