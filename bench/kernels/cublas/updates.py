"""Routines that give each element of a matrix a few operations: rank updates, sums and scaling."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor, complex64, complex128, float32, float64

from .operands import (
    LEFT,
    Matrix,
    Vector,
    fitted,
    itemsize,
    kept,
    load_tile,
    load_vector,
    matrix,
    scalar,
    store_tile,
    tile_meets,
    vector,
)
from .parts import conjugate, multiply, multiply_add, number, zeros

TILE_BYTES = 8192
COLUMN_BYTES = 1024
TRANSPOSED_TILE = 64


@triton.jit
def tile_origin(m, BM: tl.constexpr, BN: tl.constexpr):
    down = tl.cdiv(m, BM)
    return tl.program_id(0) % down * BM, tl.program_id(0) // down * BN


@triton.jit
def outer_factors(x, y, i, j, m, n, BM: tl.constexpr, BN: tl.constexpr):
    rows, columns = i + tl.arange(0, BM)[:, None], j + tl.arange(0, BN)[None, :]
    return load_vector(x.data, x, rows, rows < m), load_vector(y.data, y, columns, columns < n)


@triton.jit
def rank_update_kernel(
    x, y, a, alpha_real: tl.float64, alpha_imaginary: tl.float64, m, n,
    CONJUGATE: tl.constexpr, KEEP: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
):  # fmt: skip
    """If only a triangle is kept, the update is symmetric."""
    i, j = tile_origin(m, BM, BN)
    alpha = number(alpha_real, alpha_imaginary, a)
    if KEEP == 0 or tile_meets(i, j, BM, BN, KEEP):
        value = load_tile(a.data, a, i, j, m, n, BM, BN)
        column, row = outer_factors(x, y, i, j, m, n, BM, BN)
        value = multiply_add(column, multiply(alpha, conjugate(row) if CONJUGATE else row), value)
        if KEEP != 0:
            column, row = outer_factors(y, x, i, j, m, n, BM, BN)
            value = multiply_add(column, multiply(alpha, row), value)
        store_tile(a.data, a, i, j, m, n, value, KEEP)


@triton.jit
def geam_kernel(a, b, c, alpha: tl.float64, beta: tl.float64, m, n, BM: tl.constexpr, BN: tl.constexpr):
    i, j = tile_origin(m, BM, BN)
    value = zeros(BM, BN, c)
    if a is not None:
        value = multiply(number(alpha, 0.0, c), load_tile(a.data, a, i, j, m, n, BM, BN))
    if b is not None:
        value = multiply_add(number(beta, 0.0, c), load_tile(b.data, b, i, j, m, n, BM, BN), value)
    store_tile(c.data, c, i, j, m, n, value)


@triton.jit
def dgmm_kernel(a, x, c, m, n, IS_LEFT: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    i, j = tile_origin(m, BM, BN)
    value = load_tile(a.data, a, i, j, m, n, BM, BN)
    k = i + tl.arange(0, BM)[:, None] if IS_LEFT else j + tl.arange(0, BN)[None, :]
    store_tile(c.data, c, i, j, m, n, multiply(value, load_vector(x.data, x, k, k < (m if IS_LEFT else n))))


def column_tile(a: Matrix, m: int) -> tuple[int, int]:
    rows = fitted(COLUMN_BYTES // itemsize(a), m, 16)
    return rows, TILE_BYTES // itemsize(a) // rows


def grid(m: int, n: int, tile: tuple[int, int]) -> tuple[int]:
    return (triton.cdiv(m, tile[0]) * triton.cdiv(n, tile[1]),)


def update(
    m: int, n: int, alpha: complex, x: Vector, y: Vector, a: Matrix, conjugates: bool, keep: int
) -> None:
    tile = column_tile(a, m)
    if alpha:
        rank_update_kernel[grid(m, n, tile)](x, y, a, *scalar(alpha), m, n, conjugates, keep, *tile)


def ger(
    dtype: torch.dtype, conjugates: bool,
    m: int, n: int, alpha: complex, x: Tensor, incx: int, y: Tensor, incy: int, A: Tensor, lda: int,
) -> Tensor:  # fmt: skip
    factors = vector(x, dtype, m, incx), vector(y, dtype, n, incy)
    update(m, n, alpha, *factors, matrix(A, dtype, lda), conjugates, 0)
    return A


cublasSger_v2 = partial(ger, float32, False)
cublasCgeru_v2 = partial(ger, complex64, False)
cublasZgerc_v2 = partial(ger, complex128, True)


def cublasDsyr2_v2(
    uplo: int, n: int, alpha: float, x: Tensor, incx: int, y: Tensor, incy: int, A: Tensor, lda: int
) -> Tensor:
    factors = vector(x, float64, n, incx), vector(y, float64, n, incy)
    update(n, n, alpha, *factors, matrix(A, float64, lda), False, kept(uplo))
    return A


def cublasSgeam(
    transa: int, transb: int, m: int, n: int,
    alpha: float, A: Tensor, lda: int, beta: float, B: Tensor, ldb: int, C: Tensor, ldc: int,
) -> Tensor:  # fmt: skip
    a = matrix(A, float32, lda, transa) if alpha else None
    b = matrix(B, float32, ldb, transb) if beta else None
    c = matrix(C, float32, ldc)
    transposes = any(not each.by_columns for each in (a, b) if each)
    tile = (TRANSPOSED_TILE, TRANSPOSED_TILE) if transposes else column_tile(c, m)
    geam_kernel[grid(m, n, tile)](
        a, b, c, float(alpha), float(beta), m, n, *tile, num_warps=8 if transposes else 4
    )
    return C


def cublasSdgmm(
    mode: int, m: int, n: int, A: Tensor, lda: int, x: Tensor, incx: int, C: Tensor, ldc: int
) -> Tensor:
    a, c = matrix(A, float32, lda), matrix(C, float32, ldc)
    diagonal, tile = vector(x, float32, m if mode == LEFT else n, incx), column_tile(c, m)
    dgmm_kernel[grid(m, n, tile)](a, diagonal, c, m, n, mode == LEFT, *tile)
    return C
