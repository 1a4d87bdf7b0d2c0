/* Loading a vendor's BLAS, and timing its matrix products. */
#include "bench/blas.h"

#include <dlfcn.h>
#include <string.h>

/* What NVIDIA advises for Hopper. */
enum { WORKSPACE_BYTES = 32 << 20 };

/* Sums are kept in 32 bits or more, as tl.dot keeps them. */
static const Precision precisions[] = {
    {"fp64", "fp64", 1, 8, BLAS_F64, BLAS_F64, BLAS_F64, COMPUTE_F64},
    {"fp32", "fp32", 1, 4, BLAS_F32, BLAS_F32, BLAS_F32, COMPUTE_F32},
    {"tf32", "fp32", 1, 4, BLAS_F32, BLAS_F32, BLAS_F32, COMPUTE_TF32},
    {"fp16", "fp16", 1, 2, BLAS_F16, BLAS_F16, BLAS_F32, COMPUTE_F32},
    {"bf16", "bf16", 1, 2, BLAS_BF16, BLAS_BF16, BLAS_F32, COMPUTE_F32},
    {"fp8", "fp8e4nv", 1, 2, BLAS_E4M3, BLAS_BF16, BLAS_F32, COMPUTE_F32},
    {"int8", "i8", 24, 4, BLAS_I8, BLAS_I32, BLAS_I32, COMPUTE_I32},
};

const Precision *blas_precision_at(const char *target, int index) {
    static const Precision cdna3_fp8 = {"fp8",          "fp8e4b8", 1,        2,
                                        BLAS_E4M3_FNUZ, BLAS_BF16, BLAS_F32, COMPUTE_F32};
    if (index >= COUNT_OF(precisions))
        return NULL;
    return precisions[index].operand_type == BLAS_E4M3 && strcmp(target, "gfx942") == 0 ? &cdna3_fp8
                                                                                        : &precisions[index];
}

static size_t read_cublas_version(void *function, void *handle) {
    (void)handle;
    return ((size_t (*)(void))function)();
}

static size_t read_hipblas_version(void *function, void *handle) {
    int version = 0;
    ((int (*)(void *, int *))function)(handle, &version);
    return version;
}

/* The refusals are INVALID_VALUE, ARCH_MISMATCH and NOT_SUPPORTED. */
static const BlasVendor vendors[] = {
    {"cuda",
     "cublasLt",
     "version 12",
     TOOLKIT_CUBLAS_LT,
     {"libcublasLt.so.13", "libcublasLt.so.12"},
     .transpose_a = 3,
     .operations = {0, 1},
     .computes = {[COMPUTE_F32] = 68, [COMPUTE_F64] = 70, [COMPUTE_I32] = 72, [COMPUTE_TF32] = 77},
     .refusals = {7, 8, 15},
     .state_word = 18,
     .read_version = read_cublas_version},
    {"hip",
     "hipblasLt",
     "ROCm 6.0",
     TOOLKIT_HIPBLAS_LT,
     {"libhipblaslt.so.1", "libhipblaslt.so.0"},
     .transpose_a = 0,
     .operations = {111, 112},
     .computes = {[COMPUTE_F32] = 2, [COMPUTE_TF32] = 6, [COMPUTE_F64] = 7, [COMPUTE_I32] = 9},
     .refusals = {3, 8, 7},
     .state_word = 8,
     .read_version = read_hipblas_version},
};

struct Blas {
    const BlasVendor *vendor;
#define X(name, ...) int (*name)(__VA_ARGS__);
    BLAS_ENTRY_POINTS(X)
#undef X
    void *GetVersion;
    const char *(*GetStatusString)(int); /* hipBLASLt has none */
    void *handle;
};

static tcc_status *call_status(const Blas *blas, const char *call, int result) {
    return result ? tcc_status_create(TCC_DEVICE_ERROR, "%s%s failed with status %d%s%s",
                                      blas->vendor->prefix, call, result, blas->GetStatusString ? ": " : "",
                                      blas->GetStatusString ? blas->GetStatusString(result) : "")
                  : NULL;
}

#define BLAS_TRY(blas, name, ...) TCC_TRY(call_status(blas, #name, (blas)->name(__VA_ARGS__)))

/* The file that the toolkit search finds, or else what the dynamic linker knows. */
static void *open_library(const BlasVendor *vendor, Arena *arena) {
    const char *path = tcc_toolkit_find(vendor->file, arena);
    if (path)
        return dlopen(path, RTLD_NOW);
    void *library = dlopen(vendor->libraries[0], RTLD_NOW);
    return library ? library : dlopen(vendor->libraries[1], RTLD_NOW);
}

tcc_status *blas_open(const tcc_device *device, Arena *arena, Blas **out_blas) {
    const BlasVendor *vendor = vendors;
    while (strcmp(vendor->backend, tcc_target_find(tcc_device_target(device))->backend) != 0)
        vendor++;
    void *library = open_library(vendor, arena);
    if (!library)
        return tcc_status_add_note(tcc_toolkit_missing(vendor->file), "%s", dlerror());
    Blas *blas = ARENA_NEW(arena, Blas, 1);
    blas->vendor = vendor;
    blas->GetStatusString = dlsym(library, arena_printf(arena, "%sGetStatusString", vendor->prefix));
#define X(name, ...)                                                                                         \
    if (!(blas->name = dlsym(library, arena_printf(arena, "%s" #name, vendor->prefix))))                     \
        return tcc_status_create(TCC_UNAVAILABLE, "%s lacks %s" #name "; %s or later is needed",             \
                                 blas_name(blas), vendor->prefix, vendor->least_version);
    BLAS_ENTRY_POINTS(X)
    X(GetVersion)
#undef X
    BLAS_TRY(blas, Create, &blas->handle);
    *out_blas = blas;
    return NULL;
}

void blas_close(Blas *blas) {
    if (blas)
        blas->Destroy(blas->handle);
}

const char *blas_name(const Blas *blas) {
    return tcc_toolkit_name(blas->vendor->file);
}

size_t blas_version(const Blas *blas) {
    return blas->vendor->read_version(blas->GetVersion, blas->handle);
}

typedef struct Matmul {
    const Blas *blas;
    const Product *product;
    void *description, *operand_layout, *result_layout, *preference, *workspace;
    BlasChoice choice;
} Matmul;

static tcc_status *describe(Matmul *matmul) {
    const Blas *blas = matmul->blas;
    const Precision *precision = matmul->product->precision;
    int size = matmul->product->size;
    int32_t transpose = blas->vendor->operations[matmul->product->inner_contiguous];
    uint64_t workspace_bytes = WORKSPACE_BYTES;
    BLAS_TRY(blas, MatmulDescCreate, &matmul->description, blas->vendor->computes[precision->compute],
             precision->scale_type);
    BLAS_TRY(blas, MatmulDescSetAttribute, matmul->description, blas->vendor->transpose_a, &transpose,
             sizeof transpose);
    BLAS_TRY(blas, MatrixLayoutCreate, &matmul->operand_layout, precision->operand_type, size, size, size);
    BLAS_TRY(blas, MatrixLayoutCreate, &matmul->result_layout, precision->result_type, size, size, size);
    BLAS_TRY(blas, MatmulPreferenceCreate, &matmul->preference);
    BLAS_TRY(blas, MatmulPreferenceSetAttribute, matmul->preference, BLAS_MAX_WORKSPACE_BYTES,
             &workspace_bytes, sizeof workspace_bytes);
    return NULL;
}

static tcc_status *multiply(void *context) {
    const Matmul *matmul = context;
    const Product *product = matmul->product;
    int type = product->precision->scale_type;
    uint64_t zero = 0;
    tcc_argument one = type == BLAS_F64   ? (tcc_argument){.fp64 = 1}
                       : type == BLAS_F32 ? (tcc_argument){.fp32 = 1}
                                          : (tcc_argument){.integer = 1};
    BLAS_TRY(matmul->blas, Matmul, matmul->blas->handle, matmul->description, &one, product->a,
             matmul->operand_layout, product->b, matmul->operand_layout, &zero, product->c,
             matmul->result_layout, product->c, matmul->result_layout, &matmul->choice, matmul->workspace,
             WORKSPACE_BYTES, NULL);
    return NULL;
}

static tcc_status *choose_and_time(Matmul *matmul, tcc_device *device, double *out_seconds) {
    const Blas *blas = matmul->blas;
    TCC_TRY(describe(matmul));
    int count = 0;
    int result = blas->MatmulAlgoGetHeuristic(
        blas->handle, matmul->description, matmul->operand_layout, matmul->operand_layout,
        matmul->result_layout, matmul->result_layout, matmul->preference, 1, &matmul->choice, &count);
    if (!result && count)
        result = matmul->choice.words[blas->vendor->state_word];
    for (int i = 0; i < COUNT_OF(blas->vendor->refusals); i++)
        if (result == blas->vendor->refusals[i])
            return NULL;
    TCC_TRY(call_status(blas, "MatmulAlgoGetHeuristic", result));
    if (count == 0)
        return NULL;
    TCC_TRY(tcc_device_allocate(device, WORKSPACE_BYTES, &matmul->workspace));
    return tcc_device_time(device, &(Workload){.run = multiply, .context = matmul}, out_seconds);
}

tcc_status *blas_time(Blas *blas, tcc_device *device, const Product *product, double *out_seconds) {
    Matmul matmul = {.blas = blas, .product = product};
    *out_seconds = 0;
    tcc_status *status = choose_and_time(&matmul, device, out_seconds);
    tcc_device_free(device, matmul.workspace);
    if (matmul.preference)
        blas->MatmulPreferenceDestroy(matmul.preference);
    if (matmul.result_layout)
        blas->MatrixLayoutDestroy(matmul.result_layout);
    if (matmul.operand_layout)
        blas->MatrixLayoutDestroy(matmul.operand_layout);
    if (matmul.description)
        blas->MatmulDescDestroy(matmul.description);
    return status;
}
