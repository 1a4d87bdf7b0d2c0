/* The resolver of files: what a name's definitions come to. */
#include "frontend/builtins/builtin.h"
#include "frontend/files/files.h"

#include <string.h>

enum { STEPS_PER_CONDITION = 4, NAMES_PER_STEP = 8 };

typedef enum Certainty { NEVER, PERHAPS, SURELY } Certainty;

static Resolution find_in_scope(Files *files, Place place, const char *name, Object *out);

static Resolution answer(Resolution resolution, const char *message, Object *out) {
    *out = (Object){.string = message};
    return resolution;
}

static Resolution found(Object object, Object *out) {
    *out = object;
    return RESOLVE_FOUND;
}

static Resolution module_object(Files *files, Module *module, Object *out) {
    const char *description = arena_printf(files->frontend->arena, "the module %s", module->path);
    return found(files_scope_object(files, &module->scope, description), out);
}

/* ---- Imports ---- */

static Resolution import_module(Files *files, Module *from, int level, const char *name, Object *out) {
    if (level == 0 && builtin_owns_path(name))
        return found((Object){OBJECT_BUILTIN, .string = name}, out);
    bool failed = false;
    Module *module = module_import(from, level, name, &failed);
    if (module)
        return module_object(files, module, out);
    if (failed)
        return answer(RESOLVE_FAILED, NULL, out);
    name = name ? name : ".";
    return found((Object){OBJECT_OPAQUE,
                          .string = arena_printf(files->frontend->arena, "the module %s", name),
                          .handle = files_place(files, (Place){.host_name = name})},
                 out);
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
    if (strcmp(name, AGGREGATE_FIELDS) == 0 && files_is_aggregate(files, place->scope))
        return found(files_field_names(files, place->scope->node), out);
    Resolution resolution = find_in_scope(files, *place, name, out);
    if (resolution != RESOLVE_MISSING || place->scope->outer)
        return resolution;
    bool failed = false;
    Module *submodule = module_submodule(place->scope->module, name, &failed);
    return submodule ? module_object(files, submodule, out)
                     : answer(failed ? RESOLVE_FAILED : RESOLVE_MISSING, NULL, out);
}

static Resolution import_source(Files *files, const Definition *definition, Object *out) {
    const Ast *node = definition->statement;
    return import_module(files, definition->scope->module, node->import.level, node->import.module, out);
}

/* Replaces the module in `out` by its member. */
static Resolution import_member(Files *files, const char *name, Object *out) {
    const char *missing = arena_printf(files->frontend->arena, "%s has no `%s`", out->string, name);
    if (out->kind == OBJECT_OPAQUE) {
        Resolution resolution = attribute(&files->resolver, out->handle, name, out);
        return resolution == RESOLVE_MISSING ? answer(RESOLVE_MISSING, missing, out) : resolution;
    }
    out->string = arena_printf(files->frontend->arena, "%s.%s", out->string, name);
    Evaluator ev = eval_start(files->frontend);
    return builtin_find_path(&ev, out->string) ? RESOLVE_FOUND : answer(RESOLVE_MISSING, missing, out);
}

static Resolution resolve_import(Files *files, const Definition *definition, Object *out) {
    const char *name = definition->part->as.value->name;
    if (definition->statement->kind == AST_IMPORT_FROM) {
        Resolution resolution = import_source(files, definition, out);
        if (resolution == RESOLVE_FOUND)
            resolution = import_member(files, name, out);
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
        return found(files_class(files, definition), out);
    if (node->kind == AST_FUNCTION)
        return found((Object){OBJECT_FUNCTION, .function = files_function(files, definition)}, out);
    if (node->kind == AST_IMPORT || node->kind == AST_IMPORT_FROM) {
        definition->is_resolving = true;
        Resolution resolution = resolve_import(files, definition, out);
        definition->is_resolving = false;
        return resolution;
    }
    return found((Object){OBJECT_EXPRESSION, .expression = definition->part,
                          .handle = files_place_before(files, definition->scope, node)},
                 out);
}

static Certainty certainty_of(Files *files, const Definition *definition) {
    Certainty certainty = SURELY;
    for (const Condition *condition = definition->condition; condition; condition = condition->outer) {
        const Ast *test = condition->test;
        files->frontend->steps += STEPS_PER_CONDITION;
        const Value *value =
            test ? eval_try_host_expression(files->frontend, test,
                                            files_place_before(files, definition->scope, test))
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
    Attempt attempt = eval_begin_attempt(files->frontend);
    Object object = {0};
    Resolution resolution = resolve_definition(files, definition, name, &object);
    const Value *value = eval_end_attempt(&attempt, value_resolved(&attempt.ev, resolution, &object));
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

/* Once for each name in `changes`. */
static void warn_of_change(Files *files, Table *changes, const char *name) {
    const Ast *mention = table_find(changes, name, strlen(name));
    if (!mention)
        return;
    diag_warning(
        files->frontend->diags, mention->span,
        "host code may change `%s` here, but it is never run; the value from the file's top level is used",
        name);
    table_insert(changes, name, strlen(name), NULL);
}

static Resolution find_defined(Files *files, Place place, const char *name, Object *out) {
    VEC(Definition *) latest_first = {0}, candidates = {0};
    Definition *sure = NULL, *definition = table_find(&place.scope->latest, name, strlen(name));
    Evaluator ev = eval_start(files->frontend);
    for (; definition && !sure; definition = definition->earlier) {
        ev.span = definition->statement->span;
        if (!eval_spend(&ev, 1))
            return answer(RESOLVE_FAILED, NULL, out);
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
    if (!place.scope->outer)
        warn_of_change(files, &place.scope->module->may_change, name);
    const Ast *patch = place.scope->outer ? NULL : table_find(&files->patched, name, strlen(name));
    if (patch && patch->span.source != place.scope->node->span.source)
        warn_of_change(files, &files->patched, name);
    return resolve_definition(files, choose(files, candidates.items, candidates.count, name), name, out);
}

/* Whether `import *` takes the name. An `__all__` that needs host code is passed over. */
static bool is_exported(Files *files, Scope *scope, const char *name) {
    Definition *list = table_find(&scope->latest, "__all__", strlen("__all__"));
    const Value *names = list && !list->is_resolving ? try_definition(files, list, "__all__") : NULL;
    if (!names || names->kind != VALUE_TUPLE)
        return *name != '_';
    files->frontend->steps += names->count / NAMES_PER_STEP;
    for (int i = 0; i < names->count; i++)
        if (names->items[i]->kind == VALUE_STRING && strcmp(names->items[i]->string, name) == 0)
            return true;
    return false;
}

/* A module of the host's offers nothing. */
static Resolution import_starred(Files *files, const Definition *definition, const char *name, Object *out) {
    Resolution resolution = import_source(files, definition, out);
    if (resolution != RESOLVE_FOUND)
        return resolution;
    if (out->kind == OBJECT_OPAQUE) {
        Scope *scope = ((const Place *)out->handle)->scope;
        if (!scope || scope->last_search == files->search.number || !is_exported(files, scope, name))
            return RESOLVE_MISSING;
    } else if (*name == '_') {
        return RESOLVE_MISSING;
    }
    return import_member(files, name, out);
}

/* Among the `import *` statements that end after `begin`, and no later than `end`. */
static Resolution find_starred(Files *files, Scope *scope, uint32_t begin, uint32_t end, const char *name,
                               Object *out) {
    StarSearch outer = files->search;
    if (outer.name != name)
        files->search = (StarSearch){name, ++files->search_count};
    scope->last_search = files->search.number;
    files->frontend->steps += scope->star_imports.count;
    Resolution resolution = RESOLVE_MISSING;
    for (int i = scope->star_imports.count - 1; i >= 0 && resolution == RESOLVE_MISSING; i--) {
        Definition *definition = scope->star_imports.items[i];
        uint32_t offset = definition->statement->span.end;
        if (offset <= begin || offset > end || definition->is_resolving)
            continue;
        definition->is_resolving = true;
        if (certainty_of(files, definition) != NEVER)
            resolution = import_starred(files, definition, name, out);
        definition->is_resolving = false;
    }
    files->search = outer;
    return resolution == RESOLVE_MISSING ? answer(RESOLVE_MISSING, NULL, out) : resolution;
}

/* Where the last statement that names it before the place ends; 0 if there is none. */
static uint32_t last_named(Files *files, Place place, const char *name) {
    const Definition *definition = table_find(&place.scope->latest, name, strlen(name));
    for (; definition && definition->statement->span.end > place.offset; definition = definition->earlier)
        files->frontend->steps++;
    return definition ? definition->statement->span.end : 0;
}

static Resolution find_in_scope(Files *files, Place place, const char *name, Object *out) {
    Evaluator ev = eval_start(files->frontend);
    ev.span = place.scope->node ? place.scope->node->span : ev.span;
    if (files->depth >= LIMIT_LOOK_UPS)
        eval_fail(&ev, "finding `%s` passes the limit of %d nested imports and conditions", name,
                  LIMIT_LOOK_UPS);
    if (!eval_check_stack(&ev, 1) || !eval_spend_on_text(&ev, name))
        return answer(RESOLVE_FAILED, NULL, out);
    files->depth++;
    uint32_t named = last_named(files, place, name);
    Resolution resolution = find_starred(files, place.scope, named, place.offset, name, out);
    if (resolution == RESOLVE_MISSING)
        resolution = find_defined(files, place, name, out);
    if (resolution == RESOLVE_MISSING)
        resolution = find_starred(files, place.scope, 0, named, name, out);
    files->depth--;
    return resolution;
}

static Resolution look_up(Resolver *self, void *handle, const char *name, Object *out) {
    Files *files = (Files *)self;
    /* A file is read as a module, so what it does as a script is left out. */
    if (strcmp(name, "__name__") == 0)
        return found((Object){OBJECT_STRING, .string = "module"}, out);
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
    *files = (Files){{look_up, attribute, .call = call},    frontend,
                     .modules = {.arena = frontend->arena}, .stems = {.arena = frontend->arena},
                     .patched = {.arena = frontend->arena}, .places = {.arena = frontend->arena}};
    return files;
}

void files_suggest(Frontend *frontend, void *handle, Suggestion *suggestion) {
    const Place *place = table_get(&frontend->files->places, handle);
    for (const Scope *scope = place ? place->scope : NULL; scope; scope = scope->outer)
        VEC_EACH(name, &scope->names)
            suggestion_consider(suggestion, *name);
}
