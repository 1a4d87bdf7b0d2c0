/* Finding the vendors' few files that are of use, in a CUDA toolkit, in ROCm or in PyPI packages. */
#include "runtime/files.h"
#include "runtime/internal.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

typedef struct Vendor {
    const char *toolkit;      /* in words */
    const char *variables[2]; /* name a toolkit's root */
    const char *usual_roots;  /* a pattern, from / */
    const char *package_root; /* a pattern, from site-packages */
} Vendor;

static const Vendor nvidia = {
    "a CUDA toolkit", {"CUDA_HOME", "CUDA_PATH"}, "usr/local/cuda", "{triton/backends/nvidia,nvidia/*}"};
static const Vendor amd = {
    "ROCm", {"ROCM_PATH", "ROCM_HOME"}, "{opt/rocm,usr/lib/x86_64-linux-gnu}", "triton/backends/amd"};

typedef struct Wanted {
    const Vendor *vendor;
    const char *name;
    const char *variable; /* names the file itself, and ends the search */
    const char *pattern;  /* under a toolkit's root */
    const char *package;  /* NULL if it comes only with the toolkit */
} Wanted;

static const Wanted wanted_files[TOOLKIT_FILE_COUNT] = {
    [TOOLKIT_LIBDEVICE] = {&nvidia, "libdevice", "TCC_KERNEL_LIBDEVICE",
                           "{lib,nvvm/libdevice}/libdevice.10.bc", "nvidia-cuda-nvcc-cu12"},
    [TOOLKIT_PTXAS] = {&nvidia, "ptxas", "TCC_KERNEL_PTXAS", "bin/ptxas", "nvidia-cuda-nvcc-cu12"},
    [TOOLKIT_CUBLAS_LT] = {&nvidia, "cuBLAS", "TCC_KERNEL_CUBLAS_LT",
                           "lib{64,,/x86_64-linux-gnu}/libcublasLt.so.1[2-9]", "nvidia-cublas-cu12"},
    [TOOLKIT_OCML] = {&amd, "ocml", "TCC_KERNEL_OCML", "{{,lib/}amdgcn/bitcode,lib}/ocml.bc", "triton"},
    [TOOLKIT_HIP] = {&amd, "HIP", "TCC_KERNEL_HIP", "{lib/,lib64/,}libamdhip64.so.[67]", NULL},
    [TOOLKIT_HIPBLAS_LT] = {&amd, "hipBLAS", "TCC_KERNEL_HIPBLAS_LT", "{lib/,lib64/,}libhipblaslt.so.[01]",
                            NULL},
};

typedef struct Search {
    Arena *arena;
    const Wanted *wanted;
    const char *found;
} Search;

/* `root` is a plain path, and `below` a pattern. Of several matches, the last is the newest version. */
static void try_root(Search *search, const char *root, const char *below) {
    if (search->found || !root || !*root)
        return;
    Text pattern = {.arena = search->arena};
    for (; *root; root++)
        text_printf(&pattern, "%s%c", strchr("*?[]{}\\", *root) ? "\\" : "", *root);
    text_printf(&pattern, "%s/%s", below, search->wanted->pattern);
    glob_t matches;
    if (glob(pattern.chars, GLOB_BRACE, NULL, &matches) == 0)
        search->found = arena_printf(search->arena, "%s", matches.gl_pathv[matches.gl_pathc - 1]);
    globfree(&matches);
}

static void try_python_prefix(Search *search, const char *prefix) {
    try_root(search, prefix,
             arena_printf(search->arena, "/lib/python3*/{site,dist}-packages/%s",
                          search->wanted->vendor->package_root));
}

/* A wheel puts this library two folders below site-packages. */
static void try_own_wheel(Search *search) {
    Dl_info library;
    if (dladdr(wanted_files, &library))
        try_root(
            search,
            arena_copy(search->arena, library.dli_fname, basename(library.dli_fname) - library.dli_fname),
            arena_printf(search->arena, "../../%s", search->wanted->vendor->package_root));
}

/* The program may be the Python of an environment that was not activated. */
static void try_own_program(Search *search) {
    const char *program = program_invocation_name;
    if (strchr(program, '/'))
        try_python_prefix(search,
                          arena_printf(search->arena, "%.*s..", (int)(basename(program) - program), program));
}

/* Each folder on the PATH may be the bin/ of a toolkit or of a Python installation. */
static void try_program_folders(Search *search) {
    const char *path = getenv("PATH");
    char *rest = arena_printf(search->arena, "%s", path ? path : "");
    for (const char *folder; !search->found && (folder = strsep(&rest, ":"));) {
        if (*folder != '/' || strcmp(basename(folder), "bin") != 0)
            continue;
        const char *prefix = arena_copy(search->arena, folder, strlen(folder) - strlen("/bin"));
        try_root(search, prefix, "");
        try_python_prefix(search, prefix);
    }
}

const char *tcc_toolkit_find(ToolkitFile file, Arena *arena) {
    const char *chosen = getenv(wanted_files[file].variable), *home = getenv("HOME");
    if (chosen)
        return *chosen ? arena_printf(arena, "%s", chosen) : NULL;
    Search search = {arena, &wanted_files[file], NULL};
    const Vendor *vendor = search.wanted->vendor;
    for (int i = 0; i < COUNT_OF(vendor->variables); i++)
        try_root(&search, getenv(vendor->variables[i]), "");
    try_root(&search, "/", vendor->usual_roots);
    try_own_wheel(&search);
    try_own_program(&search);
    try_python_prefix(&search, getenv("VIRTUAL_ENV"));
    try_program_folders(&search);
    try_python_prefix(&search, home ? arena_printf(arena, "%s/.local", home) : NULL);
    try_python_prefix(&search, files_user_cache(arena, "tcc-kernel-dev/venv"));
    return search.found;
}

const char *tcc_toolkit_name(ToolkitFile file) {
    return wanted_files[file].name;
}

tcc_status *tcc_toolkit_missing(ToolkitFile file) {
    const Wanted *wanted = &wanted_files[file];
    if (!wanted->package)
        return tcc_status_create(
            TCC_UNAVAILABLE, "%s was not found: install %s, or set %s to it, or %s to the file", wanted->name,
            wanted->vendor->toolkit, wanted->vendor->variables[0], wanted->variable);
    return tcc_status_create(TCC_UNAVAILABLE,
                             "%s was not found: run `pip install %s`, or set %s to %s, or %s "
                             "to the file",
                             wanted->name, wanted->package, wanted->vendor->variables[0],
                             wanted->vendor->toolkit, wanted->variable);
}
