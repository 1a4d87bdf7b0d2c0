/* The part of cuBLASLt and hipBLASLt that is used here. Their calls differ only by a prefix, but many of
 * their constants differ. Handles are `void *`, enumerations `int`, and every call returns 0 or an error's
 * number. */
#pragma once

#include "runtime/internal.h"

/* Both number these alike. */
enum {
    BLAS_F32 = 0,
    BLAS_F64 = 1,
    BLAS_F16 = 2,
    BLAS_I8 = 3,
    BLAS_I32 = 10,
    BLAS_BF16 = 14,
    BLAS_E4M3 = 28,
    BLAS_E4M3_FNUZ = 1000,

    BLAS_MAX_WORKSPACE_BYTES = 1,
};

typedef enum Compute { COMPUTE_F64, COMPUTE_F32, COMPUTE_TF32, COMPUTE_I32, COMPUTE_COUNT } Compute;

/* Has room for either library's MatmulHeuristicResult_t. Both start with the algorithm. */
typedef struct BlasChoice {
    _Alignas(8) int32_t words[24];
} BlasChoice;

/* X(name without the prefix, parameters...) */
#define BLAS_ENTRY_POINTS(X)                                                                                 \
    X(Create, void **)                                                                                       \
    X(Destroy, void *)                                                                                       \
    X(MatmulDescCreate, void **, int, int)                                                                   \
    X(MatmulDescDestroy, void *)                                                                             \
    X(MatmulDescSetAttribute, void *, int, const void *, size_t)                                             \
    X(MatrixLayoutCreate, void **, int, uint64_t, uint64_t, int64_t)                                         \
    X(MatrixLayoutDestroy, void *)                                                                           \
    X(MatmulPreferenceCreate, void **)                                                                       \
    X(MatmulPreferenceDestroy, void *)                                                                       \
    X(MatmulPreferenceSetAttribute, void *, int, const void *, size_t)                                       \
    X(MatmulAlgoGetHeuristic, void *, void *, void *, void *, void *, void *, void *, int, BlasChoice *,     \
      int *)                                                                                                 \
    X(Matmul, void *, void *, const void *, const void *, void *, const void *, void *, const void *,        \
      const void *, void *, void *, void *, const BlasChoice *, void *, size_t, void *)

typedef struct BlasVendor {
    const char *backend, *prefix, *least_version;
    ToolkitFile file;
    const char *libraries[2]; /* as the dynamic linker may know them */
    int transpose_a;          /* the attribute */
    int operations[2];        /* as it is, and transposed */
    int computes[COMPUTE_COUNT];
    int refusals[3]; /* the errors by which some version says that the device lacks a type or a layout */
    int state_word;  /* of a BlasChoice, whose other words mean something only if this is 0 */
    /* Given the library's GetVersion. */
    size_t (*read_version)(void *function, void *handle);
} BlasVendor;
