/* Embeds the library's text, and parses each function when it is first named.
 * A function begins with its decorators, in the first column. Those named `_like_this` are private, and
 * `@tensor_method` makes one a method too. */
#include "frontend/builtins/library.h"

#include "frontend/builtins/builtin.h"
#include "frontend/syntax/parse.h"

#include <string.h>

#define LIBRARY_FILES(X)                                                                                     \
    X(core, HOME_CORE)                                                                                       \
    X(standard, HOME_TL)                                                                                     \
    X(sorting, HOME_TL) X(random, HOME_TL) X(products, HOME_TL) X(cuda, HOME_CUDA) X(hip, HOME_HIP)

#define EMBED(name, home)                                                                                    \
    __asm__(".pushsection .rodata\n"                                                                         \
            "library_text_" #name ": .incbin \"frontend/library/" #name ".tk\"\n"                            \
            ".byte 0\n"                                                                                      \
            ".popsection");                                                                                  \
    extern const char library_text_##name[] __attribute__((visibility("hidden")));
LIBRARY_FILES(EMBED)

typedef struct LibraryFile {
    const char *path, *text;
    Home home;
} LibraryFile;

#define FILE_ROW(name, home) {"<library>/" #name ".tk", library_text_##name, home},
static const LibraryFile files[] = {LIBRARY_FILES(FILE_ROW)};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void index_file(Arena *arena, Library *library, const LibraryFile *file) {
    LibraryFunction *current = NULL;
    int number = 1;
    for (const char *line = file->text; *line; line = strchr(line, '\n') + 1, number++) {
        if (*line == '@' && (!current || current->function.name)) {
            current = ARENA_NEW(arena, LibraryFunction, 1);
            current->function =
                (Function){.path = file->path, .text = line, .first_line = number, .handle = current};
            VEC_PUSH(arena, &library->functions, current);
        }
        if (!current)
            continue;
        current->length = strchr(line, '\n') + 1 - current->function.text;
        if (starts_with(line, "@tensor_method"))
            current->homes |= HOME_TENSOR;
        if (starts_with(line, "@triton.constexpr_function"))
            current->function.is_host = true;
        if (starts_with(line, "def ")) {
            const char *name = line + strlen("def ");
            current->function.name = arena_copy(arena, name, strcspn(name, "("));
            current->homes |= *name == '_' ? HOME_LIBRARY | (file->home & HOME_CORE) : file->home;
        }
    }
}

const Library *library_index(Frontend *frontend) {
    if (!frontend->library) {
        frontend->library = ARENA_NEW(frontend->arena, Library, 1);
        for (int i = 0; i < COUNT_OF(files); i++)
            index_file(frontend->arena, frontend->library, &files[i]);
    }
    return frontend->library;
}

const Value *library_value(Evaluator *ev, LibraryFunction *entry) {
    Function *function = &entry->function;
    if (!function->definition) {
        function->definition = parse_function(ev->frontend->diags, function->path, function->text,
                                              entry->length, function->first_line);
        if (!function->definition)
            return eval_fail(ev, "the library's `%s` is damaged, which is a bug in the compiler",
                             function->name);
        ((Source *)function->definition->span.source)->built_in = true;
    }
    return value_new(ev, (Value){VALUE_FUNCTION, .function = function});
}

const Value *library_global(Evaluator *ev, const char *name) {
    if (strcmp(name, "tl") == 0)
        return builtin_find_path(ev, "triton.language.core");
    return strcmp(name, "triton") == 0 ? builtin_find_path(ev, name) : builtin_find(ev, HOME_LIBRARY, name);
}
