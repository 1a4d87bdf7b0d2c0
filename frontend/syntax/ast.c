/* What each kind of node is called, and where it keeps its children. */
#include "frontend/syntax/ast.h"

enum { MAX_FIELDS = 5 };

typedef struct KindInfo {
    const char *name;
    AstField fields[MAX_FIELDS + 1];
} KindInfo;

#define ONE(member, field) {#field, offsetof(Ast, member.field), false}
#define MANY(member, field) {#field, offsetof(Ast, member.field), true}
#define VALUE {"value", offsetof(Ast, value), false}
#define ELEMENTS {"element", offsetof(Ast, elements), true}
#define OPERANDS ONE(binary, left), ONE(binary, right)
#define BRANCH ONE(branch, test), MANY(branch, body), MANY(branch, otherwise)
#define COMPREHENSION ONE(comprehension, element), MANY(comprehension, clauses)
#define DEFINITION                                                                                           \
    MANY(definition, decorators), MANY(definition, type_parameters), MANY(definition, parameters),           \
        ONE(definition, returns), MANY(definition, body)

static const KindInfo kinds[AST_KIND_COUNT] = {
    [AST_MODULE] = {"module", {MANY(block, body)}},
    [AST_FUNCTION] = {"function definition", {DEFINITION}},
    [AST_CLASS] = {"class definition", {DEFINITION}},
    [AST_TYPE_ALIAS] = {"type alias", {MANY(alias, type_parameters), ONE(alias, value)}},
    [AST_EXPRESSION] = {"expression statement", {VALUE}},
    [AST_ASSIGN] = {"assignment", {MANY(assign, targets), ONE(assign, value)}},
    [AST_AUGMENTED_ASSIGN] = {"augmented assignment", {OPERANDS}},
    [AST_ANNOTATED_ASSIGN] = {"annotated assignment",
                              {ONE(annotated, target), ONE(annotated, annotation), ONE(annotated, value)}},
    [AST_IF] = {"'if' statement", {BRANCH}},
    [AST_WHILE] = {"'while' loop", {BRANCH}},
    [AST_FOR] = {"'for' loop",
                 {ONE(loop, target), ONE(loop, iterable), MANY(loop, body), MANY(loop, otherwise)}},
    [AST_WITH] = {"'with' statement", {MANY(with, items), MANY(with, body)}},
    [AST_TRY] = {"'try' statement",
                 {MANY(try_block, body), MANY(try_block, handlers), MANY(try_block, otherwise),
                  MANY(try_block, finally)}},
    [AST_MATCH] = {"'match' statement", {ONE(match, subject), MANY(match, cases)}},
    [AST_RETURN] = {"'return' statement", {VALUE}},
    [AST_RAISE] = {"'raise' statement", {ONE(raise, exception), ONE(raise, cause)}},
    [AST_ASSERT] = {"'assert' statement", {ONE(assertion, test), ONE(assertion, message)}},
    [AST_DELETE] = {"'del' statement", {ELEMENTS}},
    [AST_IMPORT] = {"'import' statement", {MANY(import, aliases)}},
    [AST_IMPORT_FROM] = {"'from' import", {MANY(import, aliases)}},
    [AST_GLOBAL] = {"'global' statement", {ELEMENTS}},
    [AST_NONLOCAL] = {"'nonlocal' statement", {ELEMENTS}},
    [AST_PASS] = {"'pass' statement", {}},
    [AST_BREAK] = {"'break' statement", {}},
    [AST_CONTINUE] = {"'continue' statement", {}},

    [AST_NAME] = {"name", {}},
    [AST_INTEGER] = {"integer", {}},
    [AST_FLOAT] = {"float", {}},
    [AST_IMAGINARY] = {"imaginary number", {}},
    [AST_STRING] = {"string", {}},
    [AST_BYTES] = {"bytes literal", {}},
    [AST_FSTRING] = {"f-string", {ELEMENTS}},
    [AST_TRUE] = {"True", {}},
    [AST_FALSE] = {"False", {}},
    [AST_NONE] = {"None", {}},
    [AST_ELLIPSIS] = {"ellipsis", {}},
    [AST_TUPLE] = {"tuple", {ELEMENTS}},
    [AST_LIST] = {"list", {ELEMENTS}},
    [AST_SET] = {"set", {ELEMENTS}},
    [AST_DICT] = {"dict", {ELEMENTS}},
    [AST_LIST_COMPREHENSION] = {"list comprehension", {COMPREHENSION}},
    [AST_SET_COMPREHENSION] = {"set comprehension", {COMPREHENSION}},
    [AST_DICT_COMPREHENSION] = {"dict comprehension", {COMPREHENSION}},
    [AST_GENERATOR] = {"generator expression", {COMPREHENSION}},
    [AST_UNARY] = {"unary operation", {ONE(unary, operand)}},
    [AST_BINARY] = {"binary operation", {OPERANDS}},
    [AST_LOGICAL] = {"logical operation", {OPERANDS}},
    [AST_COMPARE] = {"comparison", {ONE(compare, left), MANY(compare, comparisons)}},
    [AST_CONDITIONAL] = {"conditional expression",
                         {ONE(conditional, test), ONE(conditional, then), ONE(conditional, otherwise)}},
    [AST_WALRUS] = {"':=' expression", {OPERANDS}},
    [AST_LAMBDA] = {"lambda", {MANY(lambda, parameters), ONE(lambda, body)}},
    [AST_CALL] = {"function call", {ONE(call, callee), MANY(call, arguments)}},
    [AST_ATTRIBUTE] = {"attribute", {ONE(attribute, object)}},
    [AST_SUBSCRIPT] = {"subscript", {ONE(subscript, object), ONE(subscript, index)}},
    [AST_SLICE] = {"slice", {ONE(slice, lower), ONE(slice, upper), ONE(slice, step)}},
    [AST_STARRED] = {"'*' unpacking", {VALUE}},
    [AST_DOUBLE_STARRED] = {"'**' unpacking", {VALUE}},
    [AST_AWAIT] = {"'await' expression", {VALUE}},
    [AST_YIELD] = {"'yield' expression", {VALUE}},
    [AST_YIELD_FROM] = {"'yield from' expression", {VALUE}},

    [AST_AS] = {"binding", {ONE(as, value), ONE(as, target)}},
    [AST_PARAMETER] = {"parameter", {ONE(parameter, annotation), ONE(parameter, default_value)}},
    [AST_KEYWORD] = {"keyword argument", {ONE(keyword, value)}},
    [AST_PAIR] = {"pair", {ONE(pair, key), ONE(pair, value)}},
    [AST_COMPARISON] = {"operator", {ONE(unary, operand)}},
    [AST_CLAUSE] = {"'for' clause", {ONE(clause, target), ONE(clause, iterable), MANY(clause, conditions)}},
    [AST_FORMATTED] = {"replacement field", {ONE(formatted, value), ONE(formatted, format)}},
    [AST_HANDLER] = {"'except' clause", {ONE(handler, type), MANY(handler, body)}},
    [AST_CASE] = {"'case' clause",
                  {ONE(match_case, pattern), ONE(match_case, guard), MANY(match_case, body)}},
};

const char *ast_kind_name(AstKind kind) {
    return kinds[kind].name;
}

const char *ast_operator_spelling(AstOperator op) {
#define SPELLING(name, spelling) spelling,
    static const char *const spellings[] = {AST_OPERATORS(SPELLING)};
    return spellings[op];
}

const AstField *ast_fields(AstKind kind) {
    return kinds[kind].fields;
}

AstList ast_field_children(const Ast *node, const AstField *field) {
    void *member = (char *)node + field->offset;
    if (field->is_list)
        return *(AstList *)member;
    Ast **child = member;
    return (AstList){.items = child, .count = *child != NULL};
}

bool ast_each_child(const Ast *node, AstVisitor *visit, void *context) {
    for (const AstField *field = ast_fields(node->kind); field->name; field++) {
        AstList children = ast_field_children(node, field);
        VEC_EACH(child, &children)
            if (!visit(*child, context))
                return false;
    }
    return true;
}
