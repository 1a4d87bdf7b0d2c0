/* Python files as a source of names. Nothing is executed: a name's definitions are found in the text, and the
 * one that applies is evaluated when a kernel needs it. */
#pragma once

#include "frontend/eval/evaluator.h"

/* An `if` or `try` around a definition. */
typedef struct Condition {
    const Ast *test; /* NULL where only running the file would tell */
    bool holds;      /* the truth under which the definition happens */
    const struct Condition *outer;
} Condition;

typedef struct Definition {
    const Ast *statement;
    const Ast *part; /* the expression assigned, or the alias imported; NULL if host code computes it */
    const Condition *condition;
    struct Scope *scope, *inner; /* where it stands, and its own body if it is a function or a class */
    Function *function;          /* made on first use */
    struct Definition *earlier;
    bool is_resolving;
} Definition;

/* The body of a module, a function or a class. */
typedef struct Scope {
    Module *module;
    struct Scope *outer;
    const Ast *node;
    Table latest; /* the last Definition of each name */
    VEC(const char *) names;
    VEC(Definition *) star_imports;
    bool counts_members; /* it is an enum, so `auto()` follows `last_member` */
    const char *last_member;
    int last_search;     /* the latest StarSearch that came here */
    struct Place *whole; /* the handle of a module or a class, made on first use */
} Scope;

/* What the resolver's handles point at: a scope, as it is once the text before `offset` has run. Without a
 * scope, it is something of the host's that no file here defines. */
typedef struct Place {
    Scope *scope;
    uint32_t offset;
    const char *host_name;
} Place;

struct Module {
    Frontend *frontend;
    const char *path, *directory;
    const char *root; /* the directory that holds its outermost package; found on first use */
    bool is_package;  /* its submodules are in `directory` */
    Scope scope;
    Table may_change;            /* the globals that its functions may change, each with a node that does */
    VEC(Definition *) functions; /* every `def` */
    FunctionList jit_functions;  /* of the file that was opened first */
};

/* A name's way through `import *`, which visits each file once however they import each other. */
typedef struct StarSearch {
    const char *name;
    int number;
} StarSearch;

typedef struct Files {
    Resolver resolver;
    Frontend *frontend;
    VEC(const char *) include_dirs;
    Table modules; /* by real path */
    Table stems;   /* what each path without an ending was found to be: a module, or none */
    Table places;  /* every handle that was given out */
    Table patched; /* each `name` of a `module.name = ...` in any file, with its node */
    size_t imported_bytes;
    StarSearch search;
    int search_count, depth;
} Files;

/* ---- modules.c ---- */

/* Finds a dotted name as an import in `from` would; `level` counts its leading dots. NULL if there is no such
 * file, or, with `*out_failed`, after reporting that it cannot be read. */
Module *module_import(Module *from, int level, const char *name, bool *out_failed);
Module *module_submodule(Module *package, const char *name, bool *out_failed);

/* ---- scopes.c ---- */

void scope_collect(Scope *scope, AstList statements);
/* Whether a class has a base of that name, in whatever module. */
bool scope_has_base(const Ast *class_node, const char *name);

/* ---- definitions.c ---- */

Place *files_place(Files *files, Place place);
Place *files_place_before(Files *files, Scope *scope, const Ast *node);
/* A module or a class, whose attributes are the scope's names. */
Object files_scope_object(Files *files, Scope *scope, const char *description);
/* A host function is one with `is_host`. */
const Function *files_function(Files *files, Definition *definition);
Object files_class(Files *files, const Definition *definition);
bool files_is_aggregate(Files *files, const Scope *scope);
Object files_field_names(Files *files, const Ast *class_node);

/* ---- resolver.c ---- */

Files *files_create(Frontend *frontend);
/* Offers the names that are visible from a handle, if it is one of a file's. */
void files_suggest(Frontend *frontend, void *handle, Suggestion *suggestion);
