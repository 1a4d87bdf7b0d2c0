/* Square matrix products by cuBLASLt, which is opened with dlopen. Call these in the device's context. */
#pragma once

#include "runtime/internal.h"

typedef struct Precision {
    const char *name;
    const char *element; /* of the operands, as bench/array.h names it */
    double deviation;    /* that suits random operands */
    int result_bytes;
    int operand_type, result_type, scale_type, compute_type; /* as cuBLAS numbers them */
} Precision;

/* NULL past the last. */
const Precision *cublas_precision_at(int index);

typedef struct Cublas Cublas;

tcc_status *cublas_open(Arena *arena, Cublas **out_cublas);
/* Accepts NULL. */
void cublas_close(Cublas *cublas);
size_t cublas_version(const Cublas *cublas);

typedef struct Product {
    const Precision *precision;
    int size;
    bool inner_contiguous; /* in both operands ("TN"); otherwise all three matrices are row-major ("NN") */
    const void *a, *b;
    void *c;
} Product;

/* Times the algorithm that cuBLAS prefers. Gives 0 if it has none for this product on this device. */
tcc_status *cublas_time(Cublas *cublas, tcc_device *device, const Product *product, double *out_seconds);
