/* The built-in modules, and finding what they hold: rows of the families' tables, the library and dtypes. */
#include "frontend/builtins/builtin.h"
#include "frontend/builtins/library.h"

#include <string.h>

#define LANGUAGE "triton.language"
#define OWN_PACKAGE "tcc_kernel"

/* A name's own module is the first that has it. */
static const BuiltinModule modules[] = {
    {"triton", HOME_TRITON | HOME_DECORATORS},
    {LANGUAGE, HOME_TL},
    {LANGUAGE ".core", HOME_TL | HOME_CORE},
    {LANGUAGE ".standard", HOME_TL | HOME_CORE},
    {LANGUAGE ".random", HOME_TL | HOME_CORE},
    {LANGUAGE ".math", HOME_MATH},
    {LANGUAGE ".target_info", HOME_TARGET_INFO},
    {LANGUAGE ".PropagateNan", HOME_PROPAGATE_NAN},
    {LANGUAGE ".core.PropagateNan", HOME_PROPAGATE_NAN},
    {LANGUAGE ".extra", 0},
    {LANGUAGE ".extra.libdevice", HOME_LIBDEVICE},
    {LANGUAGE ".extra.cuda", HOME_CUDA},
    {LANGUAGE ".extra.cuda.libdevice", HOME_LIBDEVICE},
    {LANGUAGE ".extra.hip", HOME_HIP},
    {LANGUAGE ".extra.hip.libdevice", HOME_LIBDEVICE},
    {"builtins", HOME_PYTHON},
    {"math", HOME_PYTHON_MATH},
    {"collections", HOME_COLLECTIONS},
};

static const Builtin *const families[] = {
    atomic_builtins, block_builtins,   class_builtins,     collection_builtins, debug_builtins,
    dot_builtins,    foreign_builtins, host_math_builtins, libdevice_builtins,  math_builtins,
    memory_builtins, promise_builtins, python_builtins,    reduction_builtins,  string_builtins,
    target_builtins, type_builtins,    window_builtins,
};

/* One of the three is set. */
typedef struct Member {
    const char *name;
    const Builtin *builtin;
    LibraryFunction *function;
    const NamedDtype *dtype;
} Member;

typedef void MemberVisitor(void *context, const Member *member);

static void each_member(Frontend *frontend, unsigned homes, MemberVisitor *visit, void *context) {
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const Builtin *row = families[i]; row->name; row++)
            if (row->homes & homes)
                visit(context, &(Member){row->name, .builtin = row});
    VEC_EACH(function, &library_index(frontend)->functions)
        if ((*function)->homes & homes)
            visit(context, &(Member){(*function)->function.name, .function = *function});
    for (const NamedDtype *row = named_dtypes; homes & HOME_TL && row->name; row++)
        visit(context, &(Member){row->member, .dtype = row});
}

/* The members of some homes, by name. */
static void index_member(void *table, const Member *member) {
    Table *members = table;
    table_insert(members, member->name, strlen(member->name),
                 arena_copy(members->arena, member, sizeof *member));
}

static const Member *find_member(Frontend *frontend, unsigned homes, const char *name) {
    Table *members = table_find(&frontend->members, &homes, sizeof homes);
    if (!members) {
        members = ARENA_NEW(frontend->arena, Table, 1);
        members->arena = frontend->arena;
        each_member(frontend, homes, index_member, members);
        table_insert(&frontend->members, &homes, sizeof homes, members);
    }
    return table_find(members, name, strlen(name));
}

const Value *builtin_find(Evaluator *ev, unsigned homes, const char *name) {
    const Member *member = find_member(ev->frontend, homes, name);
    if (!member)
        return NULL;
    if (member->function)
        return library_value(ev, member->function);
    if (member->dtype)
        return value_dtype(ev, member->dtype->dtype);
    return value_new(ev, (Value){VALUE_BUILTIN, .builtin = member->builtin});
}

/* `parent` is NULL for a top-level module. */
static const Value *find_module(Evaluator *ev, const char *parent, const char *name) {
    size_t length = parent ? strlen(parent) : 0;
    for (int i = 0; i < COUNT_OF(modules); i++) {
        const char *path = modules[i].name;
        bool is_inside = !parent || (strncmp(path, parent, length) == 0 && path[length] == '.');
        if (is_inside && strcmp(path + (parent ? length + 1 : 0), name) == 0)
            return value_new(ev, (Value){VALUE_MODULE, .module = &modules[i]});
    }
    return NULL;
}

const Value *builtin_module_member(Evaluator *ev, const BuiltinModule *module, const char *name) {
    const Value *member = builtin_find(ev, module->home, name);
    if (!member)
        return find_module(ev, module->name, name);
    if (member->kind == VALUE_BUILTIN && member->builtin->homes & IS_PROPERTY)
        return member->builtin->handler(ev, &(Call){ev, .builtin = member->builtin});
    return member;
}

static bool has_root(const char *path, const char *root) {
    return strcspn(path, ".") == strlen(root) && strncmp(path, root, strlen(root)) == 0;
}

bool builtin_owns_path(const char *path) {
    for (int i = 0; i < COUNT_OF(modules); i++)
        if (has_root(path, modules[i].name))
            return true;
    return has_root(path, OWN_PACKAGE);
}

const Value *builtin_find_path(Evaluator *ev, const char *path) {
    char *rest = arena_copy(ev->arena, path, strlen(path));
    const char *root = strsep(&rest, ".");
    const Value *value = find_module(ev, NULL, strcmp(root, OWN_PACKAGE) == 0 ? "triton" : root);
    while (value && rest)
        value =
            value->kind == VALUE_MODULE ? builtin_module_member(ev, value->module, strsep(&rest, ".")) : NULL;
    return value;
}

const Value *builtin_by_path(Evaluator *ev, const char *path) {
    const Value *value = builtin_find_path(ev, path);
    return value ? value : eval_fail(ev, "`%s` does not exist in kernels", path);
}

static const char *member_path(Evaluator *ev, unsigned homes, const char *name) {
    for (int i = 0; i < COUNT_OF(modules); i++)
        if (modules[i].home & homes)
            return arena_printf(ev->arena, "%s.%s", modules[i].name, name);
    return name;
}

const char *builtin_path(Evaluator *ev, const Value *value) {
    if (value->kind == VALUE_MODULE)
        return value->module->name;
    if (value->kind == VALUE_BUILTIN)
        return member_path(ev, value->builtin->homes, value->builtin->name);
    const Function *function = value->kind == VALUE_FUNCTION ? value->function : NULL;
    if (!function || !function->definition || !function->definition->span.source->built_in)
        return NULL;
    return member_path(ev, ((const LibraryFunction *)function->handle)->homes, function->name);
}

static const char *shorten(Evaluator *ev, const char *path) {
    if (strncmp(path, LANGUAGE, strlen(LANGUAGE)) == 0)
        return arena_printf(ev->arena, "tl%s", path + strlen(LANGUAGE));
    bool is_bare = !strchr(path, '.') || has_root(path, "builtins");
    return is_bare ? arena_printf(ev->arena, "`%s`", strchr(path, '.') ? strchr(path, '.') + 1 : path) : path;
}

const char *builtin_title(Evaluator *ev, const Builtin *builtin) {
    return shorten(ev, member_path(ev, builtin->homes, builtin->name));
}

const char *builtin_callee_title(Evaluator *ev, const Value *callee) {
    if (callee->kind == VALUE_METHOD)
        callee = callee->items[0];
    const char *path = builtin_path(ev, callee);
    return shorten(ev, path ? path : value_str(ev, callee));
}

const char *builtin_entry_title(Evaluator *ev) {
    const LibraryFunction *entry = NULL;
    for (const Frame *frame = ev->frame; frame && frame->routine->in_library; frame = frame->caller)
        entry = frame->routine->handle;
    return entry ? shorten(ev, member_path(ev, entry->homes, entry->function.name)) : NULL;
}

static void consider_member(void *suggestion, const Member *member) {
    suggestion_consider(suggestion, member->name);
}

void builtin_suggest(Evaluator *ev, unsigned homes, Suggestion *suggestion) {
    each_member(ev->frontend, homes, consider_member, suggestion);
}

bool builtin_is(const Value *value, const char *name) {
    return value->kind == VALUE_BUILTIN && strcmp(value->builtin->name, name) == 0;
}

const Value *builtin_call(Evaluator *ev, const char *name, int count, const Value *const *arguments) {
    return eval_call_values(ev, builtin_find(ev, *name == '_' ? HOME_LIBRARY : HOME_TL, name), count,
                            arguments);
}

typedef struct Listing {
    Evaluator ev;
    const BuiltinModule *module;
    void (*visit)(void *context, const char *name, BuiltinKind kind);
    void *context;
} Listing;

static void list_member(void *context, const Member *member) {
    Listing *listing = context;
    BuiltinKind kind = member->dtype ? BUILTIN_DTYPE : BUILTIN_FUNCTION;
    if (member->builtin && member->builtin->homes & IS_PROPERTY) {
        bool is_dtype =
            builtin_module_member(&listing->ev, listing->module, member->name)->kind == VALUE_DTYPE;
        kind = is_dtype ? BUILTIN_DTYPE : BUILTIN_CONSTANT;
    }
    listing->visit(listing->context,
                   arena_printf(listing->ev.arena, "%s.%s", listing->module->name, member->name), kind);
}

void frontend_each_builtin(Frontend *frontend,
                           void (*visit)(void *context, const char *name, BuiltinKind kind), void *context) {
    for (int i = 0; i < COUNT_OF(modules); i++) {
        if (!has_root(modules[i].name, "triton"))
            continue;
        visit(context, modules[i].name, BUILTIN_MODULE);
        Listing listing = {eval_start(frontend), &modules[i], visit, context};
        each_member(frontend, modules[i].home & ~HOME_DECORATORS, list_member, &listing);
    }
}
