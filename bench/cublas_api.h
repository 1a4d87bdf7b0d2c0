/* The part of cuBLASLt that is used here. Names and values are those of cublasLt.h. Handles are `void *`, and
 * enumerations `int`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_R_8I = 3,
    CUDA_R_32I = 10,
    CUDA_R_16BF = 14,
    CUDA_R_8F_E4M3 = 28,

    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_64F = 70,
    CUBLAS_COMPUTE_32I = 72,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77,

    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_NOT_SUPPORTED = 15,

    CUBLAS_OP_N = 0,
    CUBLAS_OP_T = 1,
    CUBLASLT_MATMUL_DESC_TRANSA = 3,
    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
};

typedef struct cublasLtMatmulAlgo_t {
    uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef struct cublasLtMatmulHeuristicResult_t {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    int state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;

/* X(result, name, parameters...) */
#define CUBLAS_ENTRY_POINTS(X)                                                                               \
    X(size_t, cublasLtGetVersion, void)                                                                      \
    X(const char *, cublasLtGetStatusString, int)                                                            \
    X(int, cublasLtCreate, void **)                                                                          \
    X(int, cublasLtDestroy, void *)                                                                          \
    X(int, cublasLtMatmulDescCreate, void **, int, int)                                                      \
    X(int, cublasLtMatmulDescDestroy, void *)                                                                \
    X(int, cublasLtMatmulDescSetAttribute, void *, int, const void *, size_t)                                \
    X(int, cublasLtMatrixLayoutCreate, void **, int, uint64_t, uint64_t, int64_t)                            \
    X(int, cublasLtMatrixLayoutDestroy, void *)                                                              \
    X(int, cublasLtMatmulPreferenceCreate, void **)                                                          \
    X(int, cublasLtMatmulPreferenceDestroy, void *)                                                          \
    X(int, cublasLtMatmulPreferenceSetAttribute, void *, int, const void *, size_t)                          \
    X(int, cublasLtMatmulAlgoGetHeuristic, void *, void *, void *, void *, void *, void *, void *, int,      \
      cublasLtMatmulHeuristicResult_t *, int *)                                                              \
    X(int, cublasLtMatmul, void *, void *, const void *, const void *, void *, const void *, void *,         \
      const void *, const void *, void *, void *, void *, const cublasLtMatmulAlgo_t *, void *, size_t,      \
      void *)
