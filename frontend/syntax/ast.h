/* The syntax tree of Python 3.12. It has the shape of Python's own `ast`, and lives in an arena. None is
 * deeper than LIMIT_TREE_DEPTH, or than the stack of the thread that parsed it holds, so a walker may
 * recurse. */
#pragma once

#include "frontend/source_limits.h"
#include "ir/diag.h"

/* Each kind names the member of `Ast` that holds its parts. */
typedef enum AstKind {
    AST_MODULE, /* block.body */

    /* Statements. */
    AST_FUNCTION,         /* definition; the span starts at `def`, after the decorators */
    AST_CLASS,            /* definition; `parameters` holds the bases and keywords, as a call's arguments */
    AST_TYPE_ALIAS,       /* alias */
    AST_EXPRESSION,       /* value */
    AST_ASSIGN,           /* assign: `a = b = value` */
    AST_AUGMENTED_ASSIGN, /* binary: `left op= right` */
    AST_ANNOTATED_ASSIGN, /* annotated */
    AST_IF,               /* branch; an `elif` is an AST_IF alone in `otherwise` */
    AST_WHILE,            /* branch */
    AST_FOR,              /* loop */
    AST_WITH,             /* with */
    AST_TRY,              /* try_block */
    AST_MATCH,            /* match */
    AST_RETURN,           /* value, or NULL */
    AST_RAISE,            /* raise */
    AST_ASSERT,           /* assertion */
    AST_DELETE,           /* elements */
    AST_IMPORT,           /* import.aliases */
    AST_IMPORT_FROM,      /* import */
    AST_GLOBAL,           /* elements, each an AST_NAME */
    AST_NONLOCAL,         /* elements, each an AST_NAME */
    AST_PASS,
    AST_BREAK,
    AST_CONTINUE,

    /* Expressions. Parentheses make no node, and are in the span of only a tuple or a generator. */
    AST_NAME,      /* name */
    AST_INTEGER,   /* integer; never negative, since a minus sign is an AST_UNARY */
    AST_FLOAT,     /* real */
    AST_IMAGINARY, /* real */
    AST_STRING,    /* string */
    AST_BYTES,     /* string */
    AST_FSTRING,   /* elements, each an AST_STRING or an AST_FORMATTED */
    AST_TRUE,
    AST_FALSE,
    AST_NONE,
    AST_ELLIPSIS,
    AST_TUPLE,              /* elements */
    AST_LIST,               /* elements */
    AST_SET,                /* elements */
    AST_DICT,               /* elements, each an AST_PAIR or an AST_DOUBLE_STARRED */
    AST_LIST_COMPREHENSION, /* comprehension */
    AST_SET_COMPREHENSION,  /* comprehension */
    AST_DICT_COMPREHENSION, /* comprehension; the element is an AST_PAIR */
    AST_GENERATOR,          /* comprehension */
    AST_UNARY,              /* unary */
    AST_BINARY,             /* binary */
    AST_LOGICAL,            /* binary: `and`, `or`; a chain nests to the left */
    AST_COMPARE,            /* compare */
    AST_CONDITIONAL,        /* conditional */
    AST_WALRUS,             /* binary: `left := right` */
    AST_LAMBDA,             /* lambda */
    AST_CALL,               /* call */
    AST_ATTRIBUTE,          /* attribute */
    AST_SUBSCRIPT,          /* subscript */
    AST_SLICE,              /* slice */
    AST_STARRED,            /* value */
    AST_DOUBLE_STARRED,     /* value */
    AST_AWAIT,              /* value */
    AST_YIELD,              /* value, or NULL */
    AST_YIELD_FROM,         /* value */

    /* Patterns. All their other parts are as in expressions. */
    AST_AS, /* as: `pattern as name`, and an item of a `with` or an import */

    /* Parts of other nodes. */
    AST_PARAMETER,  /* parameter; a type parameter too, whose bound is its annotation */
    AST_KEYWORD,    /* keyword */
    AST_PAIR,       /* pair */
    AST_COMPARISON, /* unary: one operator of an AST_COMPARE and the operand after it */
    AST_CLAUSE,     /* clause */
    AST_FORMATTED,  /* formatted */
    AST_HANDLER,    /* handler */
    AST_CASE,       /* match_case */
    AST_KIND_COUNT
} AstKind;

/* The name after AST_OP_, and the spelling. */
#define AST_OPERATORS(X)                                                                                     \
    X(ADD, "+")                                                                                              \
    X(SUBTRACT, "-")                                                                                         \
    X(MULTIPLY, "*")                                                                                         \
    X(MATMUL, "@")                                                                                           \
    X(DIVIDE, "/")                                                                                           \
    X(FLOOR_DIVIDE, "//")                                                                                    \
    X(MODULO, "%")                                                                                           \
    X(POWER, "**")                                                                                           \
    X(SHIFT_LEFT, "<<")                                                                                      \
    X(SHIFT_RIGHT, ">>")                                                                                     \
    X(BIT_AND, "&")                                                                                          \
    X(BIT_OR, "|")                                                                                           \
    X(BIT_XOR, "^")                                                                                          \
    X(EQUAL, "==")                                                                                           \
    X(NOT_EQUAL, "!=")                                                                                       \
    X(LESS, "<")                                                                                             \
    X(LESS_EQUAL, "<=")                                                                                      \
    X(GREATER, ">")                                                                                          \
    X(GREATER_EQUAL, ">=")                                                                                   \
    X(IS, "is")                                                                                              \
    X(IS_NOT, "is not")                                                                                      \
    X(IN, "in")                                                                                              \
    X(NOT_IN, "not in")                                                                                      \
    X(AND, "and")                                                                                            \
    X(OR, "or")                                                                                              \
    X(NOT, "not")                                                                                            \
    X(NEGATE, "-")                                                                                           \
    X(PLUS, "+")                                                                                             \
    X(INVERT, "~")

#define AST_OPERATOR_ENUMERATOR(name, spelling) AST_OP_##name,
typedef enum AstOperator { AST_OPERATORS(AST_OPERATOR_ENUMERATOR) AST_OPERATOR_COUNT } AstOperator;

/* In the order in which they may appear. The markers `/` and `*` make no node. */
typedef enum AstParameterKind {
    AST_POSITIONAL_ONLY,
    AST_POSITIONAL_OR_KEYWORD,
    AST_EXTRA_POSITIONAL, /* *args */
    AST_KEYWORD_ONLY,
    AST_EXTRA_KEYWORDS, /* **kwargs */
} AstParameterKind;

typedef struct Ast Ast;
typedef VEC(Ast *) AstList;

/* Names are NFKC-normalised UTF-8. A part that the source may leave out is NULL or empty when it does. */
struct Ast {
    AstKind kind;
    uint16_t depth; /* 1 for a leaf */
    bool is_async;  /* a function, `for`, `with` or clause */
    bool parenthesized;
    Span span;
    union {
        const char *name;
        Ast *value;
        AstList elements;
        double real;
        struct {
            __int128 value;
            bool too_large; /* 2^127 or more, and then `value` means nothing */
        } integer;
        struct {
            const char *chars; /* UTF-8 unless AST_BYTES; a zero byte follows it, and it may hold some */
            size_t length;
            bool has_named_escape; /* `\N{...}` is left as written: there is no table of Unicode's names */
        } string;
        struct {
            AstOperator op;
            Ast *operand;
        } unary;
        struct {
            AstOperator op;
            Ast *left, *right;
        } binary;
        struct {
            Ast *left;
            AstList comparisons; /* AST_COMPARISON */
        } compare;
        struct {
            Ast *test, *then, *otherwise;
        } conditional;
        struct {
            Ast *callee;
            AstList arguments; /* as written: expressions, AST_STARRED, AST_KEYWORD, AST_DOUBLE_STARRED */
        } call;
        struct {
            const char *name;
            Ast *value;
        } keyword;
        struct {
            Ast *object;
            const char *name;
        } attribute;
        struct {
            Ast *object, *index; /* `x[a, b]` has an AST_TUPLE index */
        } subscript;
        struct {
            Ast *lower, *upper, *step;
        } slice;
        struct {
            Ast *key, *value;
        } pair;
        struct {
            Ast *element;
            AstList clauses; /* AST_CLAUSE */
        } comprehension;
        struct {
            Ast *target, *iterable;
            AstList conditions;
        } clause;
        struct {
            Ast *value;
            char conversion; /* 'r', 's', 'a' or 0; `{x=}` is the text "x=" and then `{x!r}` */
            Ast *format;     /* AST_FSTRING */
        } formatted;
        struct {
            AstList parameters;
            Ast *body;
        } lambda;
        struct {
            const char *name;
            AstParameterKind kind;
            Ast *annotation, *default_value;
        } parameter;
        struct {
            const char *name;
            AstList decorators, type_parameters, parameters;
            Ast *returns;
            AstList body;
        } definition;
        struct {
            const char *name;
            AstList type_parameters;
            Ast *value;
        } alias;
        struct {
            AstList targets;
            Ast *value;
        } assign;
        struct {
            Ast *target, *annotation, *value;
        } annotated;
        struct {
            AstList body;
        } block;
        struct {
            Ast *test;
            AstList body, otherwise;
        } branch;
        struct {
            Ast *target, *iterable;
            AstList body, otherwise;
        } loop;
        struct {
            AstList items; /* AST_AS, whose target may be NULL */
            AstList body;
        } with;
        struct {
            Ast *value, *target;
        } as;
        struct {
            AstList body, handlers, otherwise, finally;
        } try_block;
        struct {
            Ast *type;
            const char *name;
            bool is_group; /* `except*` */
            AstList body;
        } handler;
        struct {
            Ast *subject;
            AstList cases;
        } match;
        struct {
            Ast *pattern, *guard;
            AstList body;
        } match_case;
        struct {
            Ast *exception, *cause;
        } raise;
        struct {
            Ast *test, *message;
        } assertion;
        struct {
            const char *module; /* dotted; NULL in `from . import x` */
            int level;          /* how many dots lead it */
            AstList aliases;    /* AST_AS of an AST_NAME ("a.b", "x" or "*") and an AST_NAME or NULL */
        } import;
    };
};

/* For messages, such as "function call" or "'while' loop". */
const char *ast_kind_name(AstKind kind);
const char *ast_operator_spelling(AstOperator op);

/* A member of a node that holds children. */
typedef struct AstField {
    const char *name;
    size_t offset;
    bool is_list;
} AstField;

/* The fields of a kind, up to one with no name. */
const AstField *ast_fields(AstKind kind);
AstList ast_field_children(const Ast *node, const AstField *field);

/* Calls `visit` on each direct child, and stops with false as soon as a call returns false. */
typedef bool AstVisitor(const Ast *child, void *context);
bool ast_each_child(const Ast *node, AstVisitor *visit, void *context);

/* The tree as indented text, one node a line. */
const char *ast_print(Arena *arena, const Ast *node);
