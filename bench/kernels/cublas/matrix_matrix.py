"""Products of general and symmetric matrices."""

from functools import partial

import torch
from torch import Tensor, complex64, complex128, float16, float32, float64

from ..products import Matrices, product
from .general_product import Form, general_product
from .operands import LEFT, Matrix, kept, matrix, transposed

TYPE_CODES = {0: float32, 4: complex64}


def real_matrices(x: Matrix) -> Matrices:
    strides = (1, x.leading) if x.by_columns else (x.leading, 1)
    return Matrices(x.data, (1 if x.data.dtype == torch.int64 else x.stride,), *strides)


def gemm_strided(
    dtype: torch.dtype, transa: int | str, transb: int | str, m: int, n: int, k: int,
    alpha: complex, A: Tensor, lda: int, strideA: int, B: Tensor, ldb: int, strideB: int,
    beta: complex, C: Tensor, ldc: int, strideC: int, batchCount: int,
) -> Tensor:  # fmt: skip
    a, b = matrix(A, dtype, lda, transa, strideA), matrix(B, dtype, ldb, transb, strideB)
    c = matrix(C, dtype, ldc, "N", strideC)
    if dtype.is_complex:
        general_product(a, b, c, batchCount, m, n, k, alpha, beta, Form())
    else:
        out = real_matrices(c)
        product(
            real_matrices(a), real_matrices(b), out, (batchCount,), m, n, k, dtype, alpha.real, beta.real, out
        )
    return C


def gemm(
    dtype: torch.dtype, transa: int | str, transb: int | str, m: int, n: int, k: int,
    alpha: complex, A: Tensor, lda: int, B: Tensor, ldb: int,
    beta: complex, C: Tensor, ldc: int, batchCount: int = 1,
) -> Tensor:  # fmt: skip
    """Of one pair of matrices, or of arrays of addresses."""
    return gemm_strided(
        dtype, transa, transb, m, n, k, alpha, A, lda, 0, B, ldb, 0, beta, C, ldc, 0, batchCount
    )


def syrk(
    dtype: torch.dtype, uplo: int, trans: int, n: int, k: int,
    alpha: complex, A: Tensor, lda: int, beta: complex, C: Tensor, ldc: int,
) -> Tensor:  # fmt: skip
    a = matrix(A, dtype, lda, trans)
    if a.is_conjugate:
        raise ValueError("a symmetric update takes no conjugate transpose")
    general_product(a, transposed(a), matrix(C, dtype, ldc), 1, n, n, k, alpha, beta, Form(out=kept(uplo)))
    return C


def check_types(dtype: torch.dtype, *codes: int) -> None:
    if any(TYPE_CODES.get(code) != dtype for code in codes):
        raise NotImplementedError(f"all the matrices must be {dtype}, but their type codes are {codes}")


cublasHgemmBatched = partial(gemm, float16)
cublasSgemm_v2 = cublasSgemmBatched_64 = partial(gemm, float32)
cublasDgemmBatched = partial(gemm, float64)
cublasCgemm_v2 = partial(gemm, complex64)
cublasZgemmBatched = partial(gemm, complex128)
cublasHgemmStridedBatched = partial(gemm_strided, float16)
cublasSgemmStridedBatched = partial(gemm_strided, float32)
cublasDgemmStridedBatched = cublasDgemmStridedBatched_64 = partial(gemm_strided, float64)
cublasCgemmStridedBatched = cublasCgemmStridedBatched_64 = partial(gemm_strided, complex64)
cublasZgemmStridedBatched = partial(gemm_strided, complex128)
cublasSsyrk_v2 = partial(syrk, float32)


def cublasSgemmEx(
    transa: str, transb: str, m: int, n: int, k: int, alpha: float, A: Tensor, Atype: int, lda: int,
    B: Tensor, Btype: int, ldb: int, beta: float, C: Tensor, Ctype: int, ldc: int,
) -> Tensor:  # fmt: skip
    check_types(float32, Atype, Btype, Ctype)
    return gemm(float32, transa, transb, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc)


def cublasCsyrkEx(
    uplo: int, trans: int, n: int, k: int, alpha: complex, A: Tensor, Atype: int, lda: int,
    beta: complex, C: Tensor, Ctype: int, ldc: int,
) -> Tensor:  # fmt: skip
    check_types(complex64, Atype, Ctype)
    return syrk(complex64, uplo, trans, n, k, alpha, A, lda, beta, C, ldc)


def cublasCsymm_v2(
    side: int, uplo: int, m: int, n: int,
    alpha: complex, A: Tensor, lda: int, B: Tensor, ldb: int, beta: complex, C: Tensor, ldc: int,
) -> Tensor:  # fmt: skip
    a, b, c = matrix(A, complex64, lda), matrix(B, complex64, ldb), matrix(C, complex64, ldc)
    if side == LEFT:
        general_product(a, b, c, 1, m, n, m, alpha, beta, Form(left=kept(uplo)))
    else:
        general_product(b, a, c, 1, m, n, n, alpha, beta, Form(right=kept(uplo)))
    return C
