/* Finding where a file defines each name, without running it. */
#include "frontend/files/files.h"

#include <string.h>

typedef struct Collector {
    Scope *scope;
    const Ast *statement;
    const Condition *condition;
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

/* `value` may be NULL. In `a, b = pair`, each name is a subscript of the value. */
static void define_target(const Collector *collector, const Ast *target, Ast *value) {
    if (target->kind == AST_NAME)
        define(collector, target->name, value);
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

/* What a loop sets is known only by running it. */
static void define_computed(void *collector, const char *name, bool by_loop) {
    (void)by_loop;
    define(collector, name, NULL);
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
    definition->inner = inner;
    if (node->kind == AST_FUNCTION) {
        VEC_PUSH(arena_of(collector), &inner->module->functions, definition);
        VEC_EACH(parameter, &node->definition.parameters)
            define(&(Collector){inner, .statement = *parameter}, (*parameter)->parameter.name, NULL);
    }
    scope_collect(inner, node->definition.body);
}

static void collect_under(Collector collector, const Ast *test, bool holds, AstList statements) {
    Condition condition = {test, holds, collector.condition};
    collector.condition = arena_copy(arena_of(&collector), &condition, sizeof condition);
    collect_all(collector, statements);
}

static void collect(Collector collector, const Ast *node) {
    collector.statement = node;
    switch (node->kind) {
    case AST_FUNCTION:
    case AST_CLASS: define_body(&collector, node); break;
    case AST_IMPORT:
    case AST_IMPORT_FROM: define_imports(&collector, node); break;
    case AST_ASSIGN:
        VEC_EACH(target, &node->assign.targets)
            define_target(&collector, *target, node->assign.value);
        break;
    case AST_ANNOTATED_ASSIGN:
        if (node->annotated.value)
            define_target(&collector, node->annotated.target, node->annotated.value);
        break;
    case AST_AUGMENTED_ASSIGN:
        define_target(&collector, node->binary.left,
                      new_node(&collector, (Ast){AST_BINARY, .span = node->span, .binary = node->binary}));
        break;
    case AST_IF:
        collect_under(collector, node->branch.test, true, node->branch.body);
        collect_under(collector, node->branch.test, false, node->branch.otherwise);
        break;
    case AST_TRY:
        collect_under(collector, NULL, true, node->try_block.body);
        collect_under(collector, NULL, true, node->try_block.otherwise);
        VEC_EACH(handler, &node->try_block.handlers)
            collect_under(collector, NULL, false, (*handler)->handler.body);
        collect_all(collector, node->try_block.finally);
        break;
    case AST_WITH: collect_all(collector, node->with.body); break;
    case AST_FOR:
    case AST_WHILE:
        collect_under(collector, NULL, true, node->kind == AST_FOR ? node->loop.body : node->branch.body);
        eval_each_store(node, define_computed, &collector);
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
