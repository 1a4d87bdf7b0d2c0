/* Opening files as modules, finding what they import, and choosing a kernel from one. */
#include "frontend/files/files.h"
#include "frontend/syntax/parse.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What reading a file costs in steps, so that imports cannot go on for ever. */
enum { BYTES_PER_STEP = 16 };

void frontend_add_include_dir(Frontend *frontend, const char *directory) {
    VEC_PUSH(frontend->arena, &frontend->files->include_dirs, arena_printf(frontend->arena, "%s", directory));
}

/* A directory with no __init__.py has no tree. */
static Module *new_module(Frontend *frontend, const char *path, const Ast *tree) {
    Arena *arena = frontend->arena;
    Module *module = ARENA_NEW(arena, Module, 1);
    path = arena_printf(arena, "%s", path);
    *module = (Module){frontend, path, tree ? dirname(arena_printf(arena, "%s", path)) : path,
                       .is_package = !tree || strstr(path, "__init__.py"),
                       .scope = {module, NULL, tree, .latest = {.arena = arena}}};
    if (tree)
        scope_collect(&module->scope, tree->block.body);
    return module;
}

Module *frontend_open_text(Frontend *frontend, const char *path, const char *text, size_t length) {
    const Ast *tree = parse_module(frontend->diags, path, text, length);
    return tree ? new_module(frontend, path, tree) : NULL;
}

static Module *open_path(Frontend *frontend, const char *path, bool is_directory) {
    char real[PATH_MAX];
    const char *key = realpath(path, real) ? real : path;
    Module *module = table_find(&frontend->files->modules, key, strlen(key));
    if (module)
        return module;
    const Ast *tree = is_directory ? NULL : parse_file(frontend->diags, path);
    if (!tree && !is_directory)
        return NULL;
    module = new_module(frontend, path, tree);
    table_insert(&frontend->files->modules, key, strlen(key), module);
    return module;
}

Module *frontend_open_file(Frontend *frontend, const char *path) {
    return open_path(frontend, path, false);
}

/* `stem` is a path without its ending. */
static Module *open_stem(Frontend *frontend, const char *stem, bool *out_failed) {
    static const char *const endings[] = {"/__init__.py", ".py", ".tk", ""};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const char *path = arena_printf(frontend->arena, "%s%s", stem, endings[i]);
        bool is_directory = !*endings[i];
        struct stat status;
        frontend->steps += 20;
        if (stat(path, &status) != 0 || !(is_directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
            continue;
        Module *module = open_path(frontend, path, is_directory);
        *out_failed = !module;
        if (!module && status.st_size <= PARSE_MAX_SOURCE_BYTES)
            frontend->steps += (int)status.st_size / BYTES_PER_STEP;
        return module;
    }
    return NULL;
}

static Module *open_in(Frontend *frontend, const char *directory, const char *name, bool *out_failed) {
    if (!name)
        return open_stem(frontend, arena_printf(frontend->arena, "%s/.", directory), out_failed);
    char *stem = arena_printf(frontend->arena, "%s/%s", directory, name);
    for (char *dot = stem + strlen(directory); (dot = strchr(dot, '.'));)
        *dot = '/';
    return open_stem(frontend, stem, out_failed);
}

Module *module_submodule(Module *package, const char *name, bool *out_failed) {
    return package->is_package ? open_in(package->frontend, package->directory, name, out_failed) : NULL;
}

/* The directory that holds the outermost package around `directory`, if there is one. */
static const char *package_root(Arena *arena, const char *directory) {
    char real[PATH_MAX];
    struct stat status;
    char *root = realpath(directory, real);
    while (root && strcmp(root, "/") != 0 && stat(arena_printf(arena, "%s/__init__.py", root), &status) == 0)
        root = dirname(root);
    return arena_printf(arena, "%s", root ? root : directory);
}

Module *module_import(Module *from, int level, const char *name, bool *out_failed) {
    Frontend *frontend = from->frontend;
    const char *directory = from->directory;
    for (int i = 1; i < level && strlen(directory) < PATH_MAX; i++)
        directory = arena_printf(frontend->arena, "%s/..", directory);
    Module *module = open_in(frontend, directory, name, out_failed);
    if (module || *out_failed || level > 0)
        return module;
    VEC_EACH(include_dir, &frontend->files->include_dirs) {
        module = open_in(frontend, *include_dir, name, out_failed);
        if (module || *out_failed)
            return module;
    }
    return open_in(frontend, package_root(frontend->arena, directory), name, out_failed);
}

FunctionList frontend_functions(const Module *module) {
    FunctionList list = {0};
    VEC_EACH(definition, &module->functions) {
        module->frontend->steps = 0;
        const Function *function = files_function(module->frontend->files, *definition);
        if (function_is_jit(function))
            VEC_PUSH(module->frontend->arena, &list, function);
    }
    return list;
}

typedef struct Mentions {
    Table names;
    const char *own_name;
} Mentions;

static bool note_mentions(const Ast *node, void *context) {
    Mentions *mentions = context;
    if (node->kind == AST_NAME && strcmp(node->name, mentions->own_name) != 0)
        table_insert(&mentions->names, node->name, strlen(node->name), node);
    return ast_each_child(node, note_mentions, context);
}

/* One function for each name that no other function mentions. */
static FunctionList unused_functions(Arena *arena, FunctionList functions) {
    Mentions mentions = {.names = {.arena = arena}};
    VEC_EACH(function, &functions) {
        mentions.own_name = (*function)->name;
        note_mentions((*function)->definition, &mentions);
    }
    FunctionList unused = {0};
    VEC_EACH(function, &functions) {
        const char *name = (*function)->name;
        if (!table_find(&mentions.names, name, strlen(name)))
            VEC_PUSH(arena, &unused, *function);
        table_insert(&mentions.names, name, strlen(name), name);
    }
    return unused;
}

static const char *list_names(Arena *arena, FunctionList functions) {
    Text text = {.arena = arena};
    VEC_EACH(function, &functions)
        text_printf(&text, "%s%s", text.length ? ", " : "", (*function)->name);
    return text.chars;
}

/* What the name means at the end of the file comes first; then a function nested in host code. */
static const Function *find_kernel(const Module *module, FunctionList functions, const char *name) {
    Frontend *frontend = module->frontend;
    Place *place = files_place(frontend->files, (Place){(Scope *)&module->scope, .offset = UINT32_MAX});
    Ast reference = {AST_NAME, .span = module->scope.node->span, .name = name};
    frontend->steps = 0;
    const Value *value =
        eval_try_host_expression(frontend, arena_copy(frontend->arena, &reference, sizeof reference), place);
    if (value && value->kind == VALUE_FUNCTION && function_is_jit(value->function))
        return value->function;
    for (int i = functions.count - 1; i >= 0; i--)
        if (strcmp(functions.items[i]->name, name) == 0)
            return functions.items[i];
    return NULL;
}

const Function *frontend_choose_kernel(const Module *module, const char *name) {
    Arena *arena = module->frontend->arena;
    Diags *diags = module->frontend->diags;
    FunctionList functions = frontend_functions(module), unused = unused_functions(arena, functions);
    if (!name && unused.count == 1)
        name = unused.items[0]->name;
    const Function *kernel = name ? find_kernel(module, functions, name) : NULL;
    if (kernel)
        return kernel;
    Span start = {module->scope.node->span.source, 0, 0};
    if (functions.count == 0)
        diag_error(
            diags, start,
            "there is no kernel here: a kernel is a function under @triton.jit, after `import triton`");
    else if (name)
        diag_error(diags, (Span){0}, "%s has no jit function `%s`; it has %s", module->path, name,
                   list_names(arena, functions));
    else
        diag_error(diags, (Span){0}, "%s has several kernels, so name one (--kernel): %s", module->path,
                   list_names(arena, unused.count ? unused : functions));
    return NULL;
}
