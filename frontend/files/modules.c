/* Opening files as modules, and finding what they import. */
#include "frontend/files/files.h"
#include "frontend/syntax/parse.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What a call to the file system costs. */
enum { STEPS_PER_PROBE = 32, PATH_BYTES_PER_STEP = 8 };

void frontend_add_include_dir(Frontend *frontend, const char *directory) {
    VEC_PUSH(frontend->arena, &frontend->files->include_dirs, arena_printf(frontend->arena, "%s", directory));
}

/* A directory with no __init__.py has no tree. */
static Module *new_module(Frontend *frontend, const char *path, const Ast *tree) {
    Arena *arena = frontend->arena;
    Module *module = ARENA_NEW(arena, Module, 1);
    path = arena_printf(arena, "%s", path);
    *module =
        (Module){frontend,
                 path,
                 tree ? dirname(arena_printf(arena, "%s", path)) : path,
                 .is_package = !tree || strcmp(basename(arena_printf(arena, "%s", path)), "__init__.py") == 0,
                 .scope = {module, NULL, tree, .latest = {.arena = arena}},
                 .may_change = {.arena = arena}};
    if (tree)
        scope_collect(&module->scope, tree->block.body);
    return module;
}

static int probe(Frontend *frontend, const char *path, struct stat *out_status) {
    frontend->steps += STEPS_PER_PROBE + (int64_t)strlen(path) / PATH_BYTES_PER_STEP;
    return stat(path, out_status);
}

/* A file is one module by whatever path it is reached. */
static const char *real_path(Frontend *frontend, const char *path) {
    char real[PATH_MAX];
    return arena_printf(frontend->arena, "%s", realpath(path, real) ? real : path);
}

/* Reads each function's decorators, which may take any amount of evaluation. */
static bool find_jit_functions(Module *module) {
    Frontend *frontend = module->frontend;
    frontend->memory_limit = frontend->arena->used + LIMIT_MEMORY_BYTES;
    Evaluator ev = eval_start(frontend);
    VEC_EACH(definition, &module->functions) {
        const Function *function = files_function(frontend->files, *definition);
        eval_point_at(&ev, (*definition)->statement->span);
        if (!eval_spend(&ev, 1))
            return false;
        if (function_is_jit(function))
            VEC_PUSH(frontend->arena, &module->jit_functions, function);
    }
    return true;
}

Module *frontend_open_text(Frontend *frontend, const char *path, const char *text, size_t length) {
    const Ast *tree = parse_module(frontend->diags, path, text, length);
    Module *module = tree ? new_module(frontend, path, tree) : NULL;
    return module && find_jit_functions(module) ? module : NULL;
}

Module *frontend_open_file(Frontend *frontend, const char *path) {
    const Ast *tree = parse_file(frontend->diags, path);
    if (!tree)
        return NULL;
    Module *module = new_module(frontend, path, tree);
    const char *key = real_path(frontend, path);
    table_insert(&frontend->files->modules, key, strlen(key), module);
    return find_jit_functions(module) ? module : NULL;
}

static Module *import_file(Frontend *frontend, const char *path, size_t bytes) {
    frontend->files->imported_bytes += bytes;
    if (frontend->files->imported_bytes > LIMIT_IMPORTED_BYTES) {
        diag_error(frontend->diags, (Span){0}, "with '%s', the imported files pass the limit of %d MiB", path,
                   LIMIT_IMPORTED_BYTES >> 20);
        return NULL;
    }
    const Ast *tree = parse_file(frontend->diags, path);
    return tree ? new_module(frontend, path, tree) : NULL;
}

/* `stem` is a path without its ending. */
static Module *search_stem(Frontend *frontend, const char *stem, bool *out_failed) {
    static const char *const endings[] = {"/__init__.py", ".py", ".tk", ""};
    for (int i = 0; i < COUNT_OF(endings); i++) {
        const char *path = arena_printf(frontend->arena, "%s%s", stem, endings[i]);
        bool is_directory = !*endings[i];
        struct stat status;
        if (probe(frontend, path, &status) != 0 ||
            !(is_directory ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
            continue;
        const char *key = real_path(frontend, path);
        Module *module = table_find(&frontend->files->modules, key, strlen(key));
        if (!module)
            module =
                is_directory ? new_module(frontend, path, NULL) : import_file(frontend, path, status.st_size);
        table_insert(&frontend->files->modules, key, strlen(key), module);
        *out_failed = !module;
        return module;
    }
    return NULL;
}

static Module *open_stem(Frontend *frontend, const char *stem, bool *out_failed) {
    size_t length = strlen(stem);
    frontend->steps += (int64_t)length / PATH_BYTES_PER_STEP;
    Module **known = table_find(&frontend->files->stems, stem, length);
    if (known)
        return *known;
    Module *module = search_stem(frontend, stem, out_failed);
    if (!*out_failed)
        table_insert(&frontend->files->stems, stem, length,
                     arena_copy(frontend->arena, &module, sizeof module));
    return module;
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

static const char *package_root(Frontend *frontend, const char *directory) {
    Arena *arena = frontend->arena;
    char real[PATH_MAX];
    struct stat status;
    char *root = realpath(directory, real);
    while (root && strcmp(root, "/") != 0 &&
           probe(frontend, arena_printf(arena, "%s/__init__.py", root), &status) == 0)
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
    if (!from->root)
        from->root = package_root(frontend, directory);
    return open_in(frontend, from->root, name, out_failed);
}

FunctionList frontend_functions(const Module *module) {
    return module->jit_functions;
}
