/* Finding where a file defines each name, without running it. */
#include "frontend/files/files.h"

#include <string.h>

typedef struct Collector {
    Scope *scope;
    const Ast *statement;
    const Condition *condition;
    bool in_loop;
    const Condition *around_loop; /* of the outermost loop */
} Collector;

static void collect_all(Collector collector, AstList statements);

static Arena *arena_of(const Collector *collector) {
    return collector->scope->module->frontend->arena;
}

static Definition *define(const Collector *collector, const char *name, const Ast *part) {
    Scope *scope = collector->scope;
    Definition *definition = ARENA_NEW(arena_of(collector), Definition, 1);
    *definition = (Definition){collector->statement, part, collector->condition, scope,
                               .earlier = table_find(&scope->latest, name, strlen(name))};
    if (strcmp(name, "*") == 0) {
        VEC_PUSH(arena_of(collector), &scope->star_imports, definition);
        return definition;
    }
    if (!definition->earlier)
        VEC_PUSH(arena_of(collector), &scope->names, name);
    table_insert(&scope->latest, name, strlen(name), definition);
    return definition;
}

static Ast *new_node(const Collector *collector, Ast node) {
    return arena_copy(arena_of(collector), &node, sizeof node);
}

/* What a loop sets is known only by running it, whichever of its paths would be taken. */
static void define_value(const Collector *collector, const char *name, const Ast *value) {
    Definition *definition = define(collector, name, collector->in_loop ? NULL : value);
    if (collector->in_loop)
        definition->condition = collector->around_loop;
}

static const Definition *latest_definition(const Scope *scope, const Ast *node) {
    return node->kind == AST_NAME ? table_find(&scope->latest, node->name, strlen(node->name)) : NULL;
}

static bool is_assigned(const Definition *definition) {
    AstKind kind = definition ? definition->statement->kind : AST_PASS;
    return kind == AST_ASSIGN || kind == AST_ANNOTATED_ASSIGN || kind == AST_AUGMENTED_ASSIGN;
}

/* After `table[i] = x` or `table.append(x)`, the value that `table` was given is no longer its value. */
static void note_change(const Collector *collector, const Ast *changed) {
    while (changed->kind == AST_SUBSCRIPT)
        changed = changed->subscript.object;
    const Definition *definition = latest_definition(collector->scope, changed);
    Module *module = collector->scope->module;
    if (is_assigned(definition))
        define_value(collector, changed->name, NULL);
    else if (!definition && is_assigned(latest_definition(&module->scope, changed)))
        table_insert(&module->may_change, changed->name, strlen(changed->name), changed);
}

static void note_changing_call(const Collector *collector, const Ast *node) {
    static const char *const methods[] = {"add",        "append", "clear",   "discard", "extend",
                                          "insert",     "pop",    "popitem", "remove",  "reverse",
                                          "setdefault", "sort",   "update"};
    const Ast *callee = node->kind == AST_CALL ? node->call.callee : node;
    for (int i = 0; callee != node && callee->kind == AST_ATTRIBUTE && i < COUNT_OF(methods); i++)
        if (strcmp(callee->attribute.name, methods[i]) == 0)
            note_change(collector, callee->attribute.object);
}

/* `Sizes.BLOCK = 64`, of a class or of a module. */
static void note_member_change(Collector collector, const Ast *target) {
    const Ast *object = target->attribute.object;
    const char *name = target->attribute.name;
    Module *module = collector.scope->module;
    const Definition *own = latest_definition(collector.scope, object);
    const Definition *definition = own ?: latest_definition(&module->scope, object);
    AstKind kind = definition ? definition->statement->kind : AST_PASS;
    if (kind == AST_IMPORT || kind == AST_IMPORT_FROM) {
        table_insert(&module->frontend->files->patched, name, strlen(name), target);
    } else if (own && kind == AST_CLASS) {
        collector.scope = own->inner;
        define_value(&collector, name, NULL);
    }
}

/* `value` may be NULL. In `a, b = pair`, each name is a subscript of the value. */
static void define_target(const Collector *collector, const Ast *target, Ast *value) {
    if (target->kind == AST_NAME)
        define_value(collector, target->name, value);
    if (target->kind == AST_SUBSCRIPT)
        note_change(collector, target);
    if (target->kind == AST_ATTRIBUTE)
        note_member_change(*collector, target);
    if (target->kind == AST_STARRED)
        define_target(collector, target->value, NULL);
    if (target->kind != AST_TUPLE && target->kind != AST_LIST)
        return;
    for (int i = 0; i < target->elements.count; i++) {
        const Ast *element = target->elements.items[i];
        value = element->kind == AST_STARRED ? NULL : value;
        Ast *index = new_node(collector, (Ast){AST_INTEGER, .span = element->span, .integer.value = i});
        define_target(collector, element,
                      value ? new_node(collector,
                                       (Ast){AST_SUBSCRIPT, .span = value->span, .subscript = {value, index}})
                            : NULL);
    }
}

/* `name`, or `anything.name`. */
static bool ends_in_name(const Ast *node, const char *name) {
    const char *last = node->kind == AST_NAME        ? node->name
                       : node->kind == AST_ATTRIBUTE ? node->attribute.name
                                                     : "";
    return strcmp(last, name) == 0;
}

bool scope_has_base(const Ast *class_node, const char *name) {
    VEC_EACH(base, &class_node->definition.parameters)
        if (ends_in_name(*base, name))
            return true;
    return false;
}

/* In an enum, `auto()` is one more than the member before. */
static Ast *assigned_value(const Collector *collector, Ast *value) {
    Scope *scope = collector->scope;
    if (!scope->counts_members || value->kind != AST_CALL || !ends_in_name(value->call.callee, "auto"))
        return value;
    Ast *one = new_node(collector, (Ast){AST_INTEGER, .span = value->span, .integer.value = 1});
    if (!scope->last_member)
        return one;
    Ast *before = new_node(collector, (Ast){AST_NAME, .span = value->span, .name = scope->last_member});
    return new_node(collector, (Ast){AST_BINARY, .span = value->span, .binary = {AST_OP_ADD, before, one}});
}

static void define_assigned(const Collector *collector, const Ast *node) {
    Ast *value = assigned_value(collector, node->assign.value);
    VEC_EACH(target, &node->assign.targets) {
        define_target(collector, *target, value);
        if ((*target)->kind == AST_NAME && *(*target)->name != '_')
            collector->scope->last_member = (*target)->name;
    }
}

static void define_imports(const Collector *collector, const Ast *node) {
    VEC_EACH(alias, &node->import.aliases) {
        const char *name = ((*alias)->as.target ? (*alias)->as.target : (*alias)->as.value)->name;
        define(collector, arena_copy(arena_of(collector), name, strcspn(name, ".")), *alias);
    }
}

static void define_body(const Collector *collector, const Ast *node) {
    Definition *definition = define(collector, node->definition.name, node);
    Scope *inner = ARENA_NEW(arena_of(collector), Scope, 1);
    *inner =
        (Scope){collector->scope->module, collector->scope, node, .latest = {.arena = arena_of(collector)}};
    inner->counts_members =
        node->kind == AST_CLASS && (scope_has_base(node, "Enum") || scope_has_base(node, "IntEnum"));
    definition->inner = inner;
    if (node->kind == AST_FUNCTION) {
        VEC_PUSH(arena_of(collector), &inner->module->functions, definition);
        VEC_EACH(parameter, &node->definition.parameters)
            define(&(Collector){inner, .statement = *parameter}, (*parameter)->parameter.name, NULL);
    }
    scope_collect(inner, node->definition.body);
}

static Collector under(Collector collector, const Ast *test, bool holds) {
    Condition condition = {test, holds, collector.condition};
    collector.condition = arena_copy(arena_of(&collector), &condition, sizeof condition);
    return collector;
}

/* For statements that only running the file would tell of. */
static void collect_perhaps(Collector collector, AstList statements) {
    collect_all(under(collector, NULL, true), statements);
}

/* A loop follows the `elif`s, since the frames here are too large for a long chain. */
static void collect_if(Collector collector, const Ast *node) {
    AstList rest;
    do {
        collect_all(under(collector, node->branch.test, true), node->branch.body);
        collector = under(collector, node->branch.test, false);
        rest = node->branch.otherwise;
        node = rest.count == 1 ? rest.items[0] : NULL;
    } while (node && node->kind == AST_IF);
    collect_all(collector, rest);
}

static void collect_loop(Collector collector, const Ast *target, AstList body, AstList otherwise) {
    if (!collector.in_loop)
        collector.around_loop = collector.condition;
    collector.in_loop = true;
    if (target)
        define_target(&collector, target, NULL);
    collect_perhaps(collector, body);
    collect_perhaps(collector, otherwise);
}

static void collect_with(Collector collector, const Ast *node) {
    VEC_EACH(item, &node->with.items)
        if ((*item)->as.target)
            define_target(&collector, (*item)->as.target, NULL);
    collect_all(collector, node->with.body);
}

static void collect(Collector collector, const Ast *node) {
    collector.statement = node;
    switch (node->kind) {
    case AST_FUNCTION:
    case AST_CLASS: define_body(&collector, node); break;
    case AST_IMPORT:
    case AST_IMPORT_FROM: define_imports(&collector, node); break;
    case AST_ASSIGN: define_assigned(&collector, node); break;
    case AST_ANNOTATED_ASSIGN:
        if (node->annotated.value)
            define_target(&collector, node->annotated.target, node->annotated.value);
        break;
    case AST_AUGMENTED_ASSIGN:
        define_target(&collector, node->binary.left,
                      new_node(&collector, (Ast){AST_BINARY, .span = node->span, .binary = node->binary}));
        break;
    case AST_IF: collect_if(collector, node); break;
    case AST_TRY:
        collect_perhaps(collector, node->try_block.body);
        collect_perhaps(collector, node->try_block.otherwise);
        VEC_EACH(handler, &node->try_block.handlers)
            collect_perhaps(collector, (*handler)->handler.body);
        collect_all(collector, node->try_block.finally);
        break;
    case AST_MATCH:
        VEC_EACH(entry, &node->match.cases)
            collect_perhaps(collector, (*entry)->match_case.body);
        break;
    case AST_WITH: collect_with(collector, node); break;
    case AST_FOR: collect_loop(collector, node->loop.target, node->loop.body, node->loop.otherwise); break;
    case AST_WHILE: collect_loop(collector, NULL, node->branch.body, node->branch.otherwise); break;
    case AST_EXPRESSION: note_changing_call(&collector, node->value); break;
    case AST_GLOBAL:
        VEC_EACH(name, &node->elements)
            table_insert(&collector.scope->module->may_change, (*name)->name, strlen((*name)->name), *name);
        break;
    case AST_DELETE:
        VEC_EACH(target, &node->elements)
            if ((*target)->kind == AST_SUBSCRIPT)
                note_change(&collector, *target);
        break;
    default: break;
    }
}

static void collect_all(Collector collector, AstList statements) {
    VEC_EACH(statement, &statements)
        collect(collector, *statement);
}

void scope_collect(Scope *scope, AstList statements) {
    collect_all((Collector){.scope = scope}, statements);
}
