"""Products of a general, symmetric or band matrix with a vector."""

from functools import lru_cache, partial

import torch
import triton
import triton.language as tl
from torch import Tensor, complex64, complex128, float32, float64

from ..constants import MULTIPROCESSORS, SECTOR_BYTES
from ..overlap import admit_next, await_previous, early_start
from .operands import (
    Matrix,
    Vector,
    fitted,
    itemsize,
    kept,
    load_tile,
    load_vector,
    matrix,
    member_start,
    operation,
    scalar,
    store_vector,
    triangle_tile,
    vector,
)
from .parts import add, multiply, multiply_add, number, only, select, summed, transpose, zeros
from .vectors import map_vectors

TILE_BYTES = 32768
WARP_BYTES = 2048
LINE_BYTES = 128
BYTES_IN_FLIGHT = 1 << 23  # enough to keep the memory busy
SYMMETRIC_TILE, SYMMETRIC_WARPS = 32, 2
NARROW_BAND_TILE = 512
WIDE_BAND, WIDE_BAND_TILE = 64, (16, 64, 4)


@triton.jit
def gemv_kernel(
    a, x, y, alpha_real: tl.float64, alpha_imaginary: tl.float64,
    beta_real: tl.float64, beta_imaginary: tl.float64,
    M, K, READS: tl.constexpr, BM: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """Without an `x`, it sums the rows that the previous launch wrote. The old `y` arrives meanwhile."""
    member, first = tl.program_id(0) // tl.cdiv(M, BM), tl.program_id(0) % tl.cdiv(M, BM) * BM
    a_start, y_start = member_start(a, member), member_start(y, member)
    if x is not None:
        x_start = member_start(x, member)
    i = first + tl.arange(0, BM)[:, None]
    total = zeros(BM, BK, a)
    if READS:
        old = load_vector(y_start, y, i, i < M)
    if x is None:
        await_previous()
    for step in range(0, K, BK):
        k = step + tl.arange(0, BK)[None, :]
        tile = load_tile(a_start, a, first, step, M, K, BM, BK)
        total = (
            add(total, tile) if x is None else multiply_add(tile, load_vector(x_start, x, k, k < K), total)
        )
    result = multiply(number(alpha_real, alpha_imaginary, y), summed(total, 1))
    if READS:
        result = multiply_add(number(beta_real, beta_imaginary, y), old, result)
    store_vector(y_start, y, i, i < M, result)


@triton.jit
def symv_kernel(a, x, shares, n, TILE: tl.constexpr):
    """Reads each tile of the lower triangle once, and uses it on both sides of the diagonal.

    A member of `shares` is what one block of x adds to the product.
    """
    admit_next()
    down, across = triangle_tile(tl.program_id(0), tl.cdiv(n, TILE))
    i, j = down * TILE + tl.arange(0, TILE)[:, None], across * TILE + tl.arange(0, TILE)[None, :]
    tile = load_tile(a.data, a, down * TILE, across * TILE, n, n, TILE, TILE)
    x_across, x_down = load_vector(x.data, x, j, j < n), load_vector(x.data, x, i, i < n)
    direct = summed(multiply(only(i >= j, tile), x_across), 1)
    mirrored = summed(multiply(only(i > j, tile), x_down), 0)
    if down == across:
        direct = add(direct, transpose(mirrored))
    else:
        store_vector(member_start(shares, down), shares, j, j < n, mirrored)
    store_vector(member_start(shares, across), shares, i, i < n, direct)


@triton.jit
def add_band_terms(total, band, leading, row, column, x, j, n, live):
    inside = (j >= 0) & (j < n)
    values = load_vector(band.data, band, column.to(tl.int64) * leading + row, live & inside)
    return select(live, multiply_add(values, load_vector(x.data, x, j, inside), total), total)


@triton.jit
def band_kernel(
    band, x, y, alpha: tl.float64, beta: tl.float64, n, k, leading, main,
    DIRECT: tl.constexpr, MIRRORED: tl.constexpr, IS_UNIT: tl.constexpr, READS: tl.constexpr,
    IS_WIDE: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """Multiplies by the stored triangle, its transpose, or both. The band's row `main` is the diagonal.

    A wide band is read by columns, which are contiguous. A narrow one is read by diagonals, which wastes no
    lanes on the zeros around it.
    """
    admit_next()
    first = tl.program_id(0) * BN
    i = first + tl.arange(0, BN)[:, None]
    direct, mirrored = zeros(BN, BK, x), zeros(BN, BK, x)
    if READS:
        old = load_vector(y.data, y, i, i < n)
    if IS_UNIT:
        own = load_vector(x.data, x, i, i < n)
    for step in range(0, k + (BN if IS_WIDE and DIRECT else 1), BK):
        depth = step + tl.arange(0, BK)[None, :]
        if DIRECT:
            j = (first + BN - 1 if IS_WIDE else i) + main - depth
            row = i - j + main if IS_WIDE else depth
            live = (i < n) & (row >= 0) & (row <= k)
            if IS_UNIT or MIRRORED:
                live &= row != main
            direct = add_band_terms(direct, band, leading, row, j, x, j, n, live)
        if MIRRORED:
            live = (i < n) & (depth <= k)
            if IS_UNIT:
                live &= depth != main
            mirrored = add_band_terms(mirrored, band, leading, depth, i, x, i + depth - main, n, live)
    total = summed(direct if DIRECT else mirrored, 1)
    if DIRECT and MIRRORED:
        total = add(total, summed(mirrored, 1))
    result = multiply(number(alpha, 0.0, y), add(total, own) if IS_UNIT else total)
    if READS:
        result = multiply_add(number(beta, 0.0, y), old, result)
    store_vector(y.data, y, i, i < n, result)


@lru_cache(maxsize=1024)
def gemv_tile(size: int, by_columns: bool, m: int, k: int, count: int) -> tuple[int, int, int]:
    """Rows, depth and warps."""
    if by_columns:
        # Rows are given up until the GPU is full, but a whole sector is always read.
        rows = fitted(4 * LINE_BYTES // size, m)
        while rows * size > SECTOR_BYTES and count * triton.cdiv(m, rows) < 1.9 * MULTIPROCESSORS:
            rows //= 2
        share = fitted(TILE_BYTES, 2 * BYTES_IN_FLIGHT // (count * triton.cdiv(m, rows)), WARP_BYTES)
        depth = fitted(share // (rows * size), k)
    else:
        # A warp has rows of its own, and reads more of fewer if there are not enough to go round.
        depth = fitted(fitted(TILE_BYTES // size, BYTES_IN_FLIGHT // (count * m * size), 512 // size), k)
        rows = fitted(WARP_BYTES // (depth * size), m)
    return rows, depth, fitted(8, rows * depth * size // WARP_BYTES)


def multiply_vectors(
    a: Matrix, x: Vector | None, y: Vector, alpha: complex, beta: complex, m: int, k: int, count: int = 1
) -> None:
    if not count * m:
        return
    rows, depth, warps = gemv_tile(itemsize(a), a.by_columns.value, m, k, count)
    gemv_kernel[(count * triton.cdiv(m, rows),)](
        a, x, y, *scalar(alpha), *scalar(beta), m, k if alpha else 0, beta != 0, rows, depth,
        num_warps=warps, **{} if x else early_start(y.data.device),
    )  # fmt: skip


def gemv_strided(
    dtype: torch.dtype, trans: int | str, m: int, n: int, alpha: complex, A: Tensor, lda: int, strideA: int,
    x: Tensor, incx: int, stridex: int, beta: complex, y: Tensor, incy: int, stridey: int, batchCount: int,
) -> Tensor:  # fmt: skip
    a = matrix(A, dtype, lda, trans, strideA)
    outputs, inputs = (m, n) if a.by_columns else (n, m)
    if m and n:
        vectors = vector(x, dtype, inputs, incx, stridex), vector(y, dtype, outputs, incy, stridey)
        multiply_vectors(a, *vectors, alpha, beta, outputs, inputs, batchCount)
    return y


def gemv(
    dtype: torch.dtype, trans: int | str, m: int, n: int, alpha: complex, A: Tensor, lda: int,
    x: Tensor, incx: int, beta: complex, y: Tensor, incy: int, batchCount: int = 1,
) -> Tensor:  # fmt: skip
    """Of one matrix, or of arrays of addresses."""
    return gemv_strided(dtype, trans, m, n, alpha, A, lda, 0, x, incx, 0, beta, y, incy, 0, batchCount)


cublasSgemvBatched = partial(gemv, float32)
cublasDgemv_v2 = cublasDgemvBatched = partial(gemv, float64)
cublasCgemv_v2 = cublasCgemvBatched_64 = partial(gemv, complex64)
cublasZgemvBatched = partial(gemv, complex128)
cublasSgemvStridedBatched = partial(gemv_strided, float32)
cublasDgemvStridedBatched = partial(gemv_strided, float64)
cublasCgemvStridedBatched = partial(gemv_strided, complex64)
cublasZgemvStridedBatched = partial(gemv_strided, complex128)


def cublasCsymv_v2(
    uplo: int, n: int, alpha: complex, A: Tensor, lda: int,
    x: Tensor, incx: int, beta: complex, y: Tensor, incy: int,
) -> Tensor:  # fmt: skip
    lower = matrix(A, complex64, lda, "T" if kept(uplo) > 0 else "N")
    blocks = triton.cdiv(n, SYMMETRIC_TILE)
    pitch = blocks * SYMMETRIC_TILE
    shares = torch.empty((blocks, pitch), dtype=complex64, device=y.device)
    symv_kernel[(blocks * (blocks + 1) // 2,)](
        lower,
        vector(x, complex64, n, incx),
        vector(shares, complex64, n, 1, pitch),
        n,
        SYMMETRIC_TILE,
        num_warps=SYMMETRIC_WARPS,
    )
    multiply_vectors(
        matrix(shares, complex64, pitch), None, vector(y, complex64, n, incy), alpha, beta, n, blocks
    )
    return y


def multiply_band(
    band: Vector, leading: int, uplo: int, n: int, k: int, x: Vector, y: Vector, alpha: float, beta: float,
    direct: bool, mirrored: bool, is_unit: bool,
) -> None:  # fmt: skip
    is_wide = k >= WIDE_BAND
    if is_wide:
        rows, depth, warps = WIDE_BAND_TILE
    else:
        depth, warps = fitted(4, k + 1), 4
        rows = fitted(NARROW_BAND_TILE // depth, n // MULTIPROCESSORS, 128 // depth)
    band_kernel[(triton.cdiv(n, rows),)](
        band, x, y, float(alpha), float(beta), n, k, leading, k if kept(uplo) > 0 else 0,
        direct, mirrored, is_unit, beta != 0, is_wide, rows, depth, num_warps=warps,
    )  # fmt: skip


def cublasDsbmv_v2(
    uplo: int, n: int, k: int, alpha: float, A: Tensor, lda: int,
    x: Tensor, incx: int, beta: float, y: Tensor, incy: int,
) -> Tensor:  # fmt: skip
    vectors = vector(x, float64, n, incx), vector(y, float64, n, incy)
    multiply_band(vector(A, float64, lda * n), lda, uplo, n, k, *vectors, alpha, beta, True, True, False)
    return y


def cublasStbmv_v2(
    uplo: int, trans: int, diag: int, n: int, k: int, A: Tensor, lda: int, x: Tensor, incx: int
) -> Tensor:
    """Programs read their neighbours' elements of x, so the product is made elsewhere and copied back."""
    values, direct = vector(x, float32, n, incx), operation(trans) == "N"
    result = vector(torch.empty(n, dtype=float32, device=x.device), float32, n)
    multiply_band(
        vector(A, float32, lda * n), lda, uplo, n, k, values, result, 1, 0, direct, not direct, bool(diag)
    )
    map_vectors("copy", n, result, values, **early_start(x.device))
    return x
