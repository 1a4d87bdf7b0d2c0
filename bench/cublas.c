/* Loading cuBLASLt, and timing its matrix products. */
#include "bench/cublas.h"

#include "bench/cublas_api.h"

#include <dlfcn.h>

/* What NVIDIA advises for Hopper. */
enum { WORKSPACE_BYTES = 32 << 20 };

/* Sums are kept in 32 bits or more, as tl.dot keeps them. */
static const Precision precisions[] = {
    {"fp64", "fp64", 1, 8, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    {"fp32", "fp32", 1, 4, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"tf32", "fp32", 1, 4, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    {"fp16", "fp16", 1, 2, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"bf16", "bf16", 1, 2, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"fp8", "fp8e4nv", 1, 2, CUDA_R_8F_E4M3, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"int8", "i8", 24, 4, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I},
};

const Precision *cublas_precision_at(int index) {
    return index < COUNT_OF(precisions) ? &precisions[index] : NULL;
}

struct Cublas {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    CUBLAS_ENTRY_POINTS(X)
#undef X
    void *handle;
};

static tcc_status *call_status(const Cublas *cublas, const char *call, int result) {
    return result == CUBLAS_STATUS_SUCCESS ? NULL
                                           : tcc_status_create(TCC_DEVICE_ERROR, "%s failed: %s", call,
                                                               cublas->cublasLtGetStatusString(result));
}

#define CUBLAS_TRY(cublas, name, ...) TCC_TRY(call_status(cublas, #name, (cublas)->name(__VA_ARGS__)))

/* The file that the toolkit search finds, or else what the dynamic linker knows. */
static void *open_library(Arena *arena) {
    const char *names[] = {tcc_toolkit_find(TOOLKIT_CUBLAS_LT, arena), "libcublasLt.so.13",
                           "libcublasLt.so.12"};
    if (names[0])
        return dlopen(names[0], RTLD_NOW);
    void *library = dlopen(names[1], RTLD_NOW);
    return library ? library : dlopen(names[2], RTLD_NOW);
}

tcc_status *cublas_open(Arena *arena, Cublas **out_cublas) {
    void *library = open_library(arena);
    if (!library)
        return tcc_status_add_note(tcc_toolkit_missing(TOOLKIT_CUBLAS_LT), "%s", dlerror());
    Cublas *cublas = ARENA_NEW(arena, Cublas, 1);
#define X(result, name, ...)                                                                                 \
    if (!(cublas->name = dlsym(library, #name)))                                                             \
        return tcc_status_create(TCC_UNAVAILABLE, "cuBLAS lacks " #name "; version 12 or later is needed");
    CUBLAS_ENTRY_POINTS(X)
#undef X
    CUBLAS_TRY(cublas, cublasLtCreate, &cublas->handle);
    *out_cublas = cublas;
    return NULL;
}

void cublas_close(Cublas *cublas) {
    if (cublas)
        cublas->cublasLtDestroy(cublas->handle);
}

size_t cublas_version(const Cublas *cublas) {
    return cublas->cublasLtGetVersion();
}

typedef struct Matmul {
    const Cublas *cublas;
    const Product *product;
    void *description, *operand_layout, *result_layout, *preference, *workspace;
    cublasLtMatmulHeuristicResult_t choice;
} Matmul;

static tcc_status *describe(Matmul *matmul) {
    const Cublas *cublas = matmul->cublas;
    const Precision *precision = matmul->product->precision;
    int size = matmul->product->size;
    int32_t transpose = matmul->product->inner_contiguous ? CUBLAS_OP_T : CUBLAS_OP_N;
    uint64_t workspace_bytes = WORKSPACE_BYTES;
    CUBLAS_TRY(cublas, cublasLtMatmulDescCreate, &matmul->description, precision->compute_type,
               precision->scale_type);
    CUBLAS_TRY(cublas, cublasLtMatmulDescSetAttribute, matmul->description, CUBLASLT_MATMUL_DESC_TRANSA,
               &transpose, sizeof transpose);
    CUBLAS_TRY(cublas, cublasLtMatrixLayoutCreate, &matmul->operand_layout, precision->operand_type, size,
               size, size);
    CUBLAS_TRY(cublas, cublasLtMatrixLayoutCreate, &matmul->result_layout, precision->result_type, size, size,
               size);
    CUBLAS_TRY(cublas, cublasLtMatmulPreferenceCreate, &matmul->preference);
    CUBLAS_TRY(cublas, cublasLtMatmulPreferenceSetAttribute, matmul->preference,
               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes);
    return NULL;
}

static tcc_status *multiply(void *context) {
    const Matmul *matmul = context;
    const Product *product = matmul->product;
    int type = product->precision->scale_type;
    uint64_t zero = 0;
    tcc_argument one = type == CUDA_R_64F   ? (tcc_argument){.fp64 = 1}
                       : type == CUDA_R_32F ? (tcc_argument){.fp32 = 1}
                                            : (tcc_argument){.integer = 1};
    CUBLAS_TRY(matmul->cublas, cublasLtMatmul, matmul->cublas->handle, matmul->description, &one, product->a,
               matmul->operand_layout, product->b, matmul->operand_layout, &zero, product->c,
               matmul->result_layout, product->c, matmul->result_layout, &matmul->choice.algo,
               matmul->workspace, WORKSPACE_BYTES, NULL);
    return NULL;
}

static tcc_status *choose_and_time(Matmul *matmul, tcc_device *device, double *out_seconds) {
    const Cublas *cublas = matmul->cublas;
    TCC_TRY(describe(matmul));
    int count = 0;
    int result = cublas->cublasLtMatmulAlgoGetHeuristic(
        cublas->handle, matmul->description, matmul->operand_layout, matmul->operand_layout,
        matmul->result_layout, matmul->result_layout, matmul->preference, 1, &matmul->choice, &count);
    /* Versions of cuBLAS differ in how they refuse a type or a layout that the device lacks. */
    if (result != CUBLAS_STATUS_NOT_SUPPORTED && result != CUBLAS_STATUS_ARCH_MISMATCH &&
        result != CUBLAS_STATUS_INVALID_VALUE)
        TCC_TRY(call_status(cublas, "cublasLtMatmulAlgoGetHeuristic", result));
    if (result != CUBLAS_STATUS_SUCCESS || count == 0)
        return NULL;
    TCC_TRY(tcc_device_allocate(device, WORKSPACE_BYTES, &matmul->workspace));
    return tcc_device_time(device, &(Workload){.run = multiply, .context = matmul}, out_seconds);
}

tcc_status *cublas_time(Cublas *cublas, tcc_device *device, const Product *product, double *out_seconds) {
    Matmul matmul = {.cublas = cublas, .product = product};
    *out_seconds = 0;
    tcc_status *status = choose_and_time(&matmul, device, out_seconds);
    tcc_device_free(device, matmul.workspace);
    if (matmul.preference)
        cublas->cublasLtMatmulPreferenceDestroy(matmul.preference);
    if (matmul.result_layout)
        cublas->cublasLtMatrixLayoutDestroy(matmul.result_layout);
    if (matmul.operand_layout)
        cublas->cublasLtMatrixLayoutDestroy(matmul.operand_layout);
    if (matmul.description)
        cublas->cublasLtMatmulDescDestroy(matmul.description);
    return status;
}
