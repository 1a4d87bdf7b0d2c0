/* Square matrix products by cuBLASLt or hipBLASLt, which is opened with dlopen. Call these within
 * tcc_device_call. */
#pragma once

#include "bench/blas_api.h"

typedef struct Precision {
    const char *name;
    const char *element; /* of the operands, as bench/array.h names it */
    double deviation;    /* that suits random operands */
    int result_bytes;
    int operand_type, result_type, scale_type;
    Compute compute;
} Precision;

/* As that target has it. NULL past the last. */
const Precision *blas_precision_at(const char *target, int index);

typedef struct Blas Blas;

tcc_status *blas_open(const tcc_device *device, Arena *arena, Blas **out_blas);
/* Accepts NULL. */
void blas_close(Blas *blas);
/* "cuBLAS" or "hipBLAS" */
const char *blas_name(const Blas *blas);
size_t blas_version(const Blas *blas);

typedef struct Product {
    const Precision *precision;
    int size;
    bool inner_contiguous; /* in both operands ("TN"); otherwise all three matrices are row-major ("NN") */
    const void *a, *b;
    void *c;
} Product;

/* Times the algorithm that the library prefers. Gives 0 if it has none for this product on this device. */
tcc_status *blas_time(Blas *blas, tcc_device *device, const Product *product, double *out_seconds);
