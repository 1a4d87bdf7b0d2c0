/* Python's rules on a finished tree: what can be a target, the order of arguments and parameters, and where
 * `*x`, `return`, `break`, `yield` and `await` may stand. */
#include "frontend/syntax/parser.h"
#include "ir/table.h"

#include <string.h>

/* Where a node stands. */
typedef struct Place {
    Parser *parser;
    const Ast *parent;
    bool in_function, in_loop, may_await;
} Place;

/* How a target is used, and which targets that use allows beyond a name, an attribute and a subscript. */
typedef struct TargetUse {
    const char *verb;
    bool allows_sequence, allows_star;
} TargetUse;

static const TargetUse assigned = {"assign to", true, true}, deleted = {"delete", true, false},
                       updated = {"update", false, false}, annotated = {"annotate", false, false};

static bool check_target(Parser *parser, const Ast *target, const TargetUse *use);

static bool check_targets(Parser *parser, AstList targets, const TargetUse *use) {
    bool seen_star = false;
    VEC_EACH(entry, &targets) {
        const Ast *target = *entry;
        if (target->kind == AST_STARRED && use->allows_star) {
            if (seen_star)
                return syntax_fail(parser, target->span, "only one target of an unpacking can have a '*'");
            seen_star = true;
            target = target->value;
        }
        if (!check_target(parser, target, use))
            return false;
    }
    return true;
}

static bool check_target(Parser *parser, const Ast *target, const TargetUse *use) {
    AstKind kind = target->kind;
    if (kind == AST_NAME || kind == AST_ATTRIBUTE || kind == AST_SUBSCRIPT)
        return true;
    if ((kind == AST_TUPLE || kind == AST_LIST) && use->allows_sequence)
        return check_targets(parser, target->elements, use);
    bool is_constant = kind == AST_TRUE || kind == AST_FALSE || kind == AST_NONE;
    return syntax_fail(parser, target->span, "cannot %s %s%s", use->verb, is_constant ? "" : "this ",
                       ast_kind_name(kind));
}

static bool check_unique(Parser *parser, Table *seen, const Ast *node, const char *name) {
    if (table_find(seen, name, strlen(name)))
        return syntax_fail(parser, node->span, "duplicate %s '%s'", ast_kind_name(node->kind), name);
    table_insert(seen, name, strlen(name), node);
    return true;
}

static bool check_arguments(Parser *parser, AstList arguments) {
    Table seen = {.arena = parser->arena};
    bool after_keyword = false, after_double_star = false;
    VEC_EACH(entry, &arguments) {
        const Ast *argument = *entry;
        if (argument->kind == AST_KEYWORD) {
            after_keyword = true;
            if (!check_unique(parser, &seen, argument, argument->keyword.name))
                return false;
        } else if (argument->kind == AST_DOUBLE_STARRED) {
            after_double_star = true;
        } else if (after_double_star || (after_keyword && argument->kind != AST_STARRED)) {
            return syntax_fail(parser, argument->span, "a positional argument cannot follow %s",
                               after_double_star ? "'**' unpacking" : "a keyword argument");
        }
    }
    return true;
}

static bool check_parameters(Parser *parser, AstList parameters) {
    Table seen = {.arena = parser->arena};
    bool after_default = false;
    VEC_EACH(entry, &parameters) {
        const Ast *node = *entry;
        const char *name = node->parameter.name;
        AstParameterKind kind = node->parameter.kind;
        bool has_default = node->parameter.default_value != NULL;
        if (!check_unique(parser, &seen, node, name))
            return false;
        if (has_default && (kind == AST_EXTRA_POSITIONAL || kind == AST_EXTRA_KEYWORDS))
            return syntax_fail(parser, node->span, "a '*' or '**' parameter cannot have a default");
        if (after_default && !has_default && kind <= AST_POSITIONAL_OR_KEYWORD)
            return syntax_fail(parser, node->span,
                               "parameter '%s' has no default, but follows one that has a default", name);
        after_default |= has_default;
    }
    return true;
}

static bool check_handlers(Parser *parser, AstList handlers) {
    for (int i = 0; i < handlers.count; i++) {
        const Ast *node = handlers.items[i];
        if (!node->handler.type && i + 1 < handlers.count)
            return syntax_fail(parser, node->span, "a bare 'except:' must be the last");
        if (node->handler.is_group != handlers.items[0]->handler.is_group)
            return syntax_fail(parser, node->span, "one 'try' cannot have both 'except' and 'except*'");
    }
    return true;
}

static bool is_imaginary(const Ast *number) {
    return (number->kind == AST_UNARY ? number->unary.operand : number)->kind == AST_IMAGINARY;
}

static bool check_mapping_pattern(Parser *parser, AstList items) {
    for (int i = 0; i < items.count; i++) {
        const Ast *item = items.items[i];
        if (item->kind == AST_DOUBLE_STARRED && i + 1 < items.count)
            return syntax_fail(parser, item->span, "'**' must come last in a pattern");
        if (item->kind == AST_PAIR && item->pair.key->kind == AST_NAME)
            return syntax_fail(parser, item->span, "a key in a pattern must be a literal or a dotted name");
    }
    return true;
}

static bool check_pattern(const Ast *node, void *parser) {
    if (node->kind == AST_FSTRING)
        return syntax_fail(parser, node->span, "an f-string cannot be a pattern");
    if (node->kind == AST_BINARY && node->binary.op != AST_OP_BIT_OR &&
        (is_imaginary(node->binary.left) || !is_imaginary(node->binary.right)))
        return syntax_fail(parser, node->span,
                           "a sum in a pattern must be a real number and an imaginary one");
    if (node->kind == AST_DICT && !check_mapping_pattern(parser, node->elements))
        return false;
    return ast_each_child(node, check_pattern, parser);
}

static bool check_parts(Parser *parser, const Ast *node) {
    switch (node->kind) {
    case AST_ASSIGN: return check_targets(parser, node->assign.targets, &assigned);
    case AST_AUGMENTED_ASSIGN: return check_target(parser, node->binary.left, &updated);
    case AST_ANNOTATED_ASSIGN: return check_target(parser, node->annotated.target, &annotated);
    case AST_DELETE: return check_targets(parser, node->elements, &deleted);
    case AST_FOR: return check_target(parser, node->loop.target, &assigned);
    case AST_CLAUSE: return check_target(parser, node->clause.target, &assigned);
    case AST_AS: return !node->as.target || check_target(parser, node->as.target, &assigned);
    case AST_CALL: return check_arguments(parser, node->call.arguments);
    case AST_LAMBDA: return check_parameters(parser, node->lambda.parameters);
    case AST_TYPE_ALIAS: return check_parameters(parser, node->alias.type_parameters);
    case AST_CASE: return check_pattern(node->match_case.pattern, parser);
    case AST_TRY: return check_handlers(parser, node->try_block.handlers);
    case AST_CLASS:
        return check_parameters(parser, node->definition.type_parameters) &&
               check_arguments(parser, node->definition.parameters);
    case AST_FUNCTION:
        return check_parameters(parser, node->definition.type_parameters) &&
               check_parameters(parser, node->definition.parameters);
    default: return true;
    }
}

static bool takes_starred(const Ast *parent) {
    switch (parent ? parent->kind : AST_MODULE) {
    case AST_TUPLE:
    case AST_LIST:
    case AST_SET:
    case AST_CALL:
    case AST_CLASS: return true;
    case AST_PARAMETER: return parent->parameter.kind == AST_EXTRA_POSITIONAL;
    default: return false;
    }
}

/* What the node must be inside of and is not; NULL if it is in a right place. */
static const char *missing_surroundings(const Ast *node, const Place *place) {
    if ((node->kind == AST_AWAIT || (node->is_async && node->kind != AST_FUNCTION)) && !place->may_await)
        return "an async function";
    switch (node->kind) {
    case AST_RETURN:
    case AST_YIELD:
    case AST_YIELD_FROM: return place->in_function ? NULL : "a function";
    case AST_BREAK:
    case AST_CONTINUE: return place->in_loop ? NULL : "a loop";
    case AST_STARRED:
        return takes_starred(place->parent) && !node->parenthesized ? NULL : "a tuple, list, set or call";
    default: return NULL;
    }
}

/* Only a body is inside its function or loop: defaults, decorators and a loop's `else` are not. */
static Place place_inside(const Ast *node, const AstField *field, Place place) {
    place.parent = node;
    place.may_await |= node->kind == AST_GENERATOR;
    bool is_loop = node->kind == AST_FOR || node->kind == AST_WHILE;
    bool is_function = node->kind == AST_FUNCTION || node->kind == AST_LAMBDA;
    if (!(is_loop || is_function || node->kind == AST_CLASS) || strcmp(field->name, "body") != 0)
        return place;
    place.in_loop = is_loop;
    if (!is_loop) {
        place.in_function = is_function;
        place.may_await = node->is_async;
    }
    return place;
}

static bool check_node(const Ast *node, const Place *place) {
    const char *missing = missing_surroundings(node, place);
    if (missing)
        return syntax_fail(place->parser, node->span, "this %s%s is outside %s",
                           node->is_async ? "async " : "", ast_kind_name(node->kind), missing);
    if (!check_parts(place->parser, node))
        return false;
    for (const AstField *field = ast_fields(node->kind); field->name; field++) {
        Place inside = place_inside(node, field, *place);
        AstList children = ast_field_children(node, field);
        VEC_EACH(child, &children)
            if (!check_node(*child, &inside))
                return false;
    }
    return true;
}

bool syntax_check(Parser *parser, const Ast *tree) {
    return check_node(tree, &(Place){.parser = parser});
}
