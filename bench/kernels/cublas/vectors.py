"""Level 1: copies, sums and products of vectors."""

from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, complex64, complex128, float32, float64

from ..constants import ENOUGH_PROGRAMS
from ..overlap import admit_next, await_previous, early_start
from .operands import Vector, fitted, itemsize, load_vector, scalar, store_vector, vector
from .parts import add, conjugate, multiply, multiply_add, number, summed, zeros

BLOCK_BYTES = 4096
# One program sums this much in less time than a second launch would take.
SHORT_BYTES = 1 << 15


@triton.jit
def map_kernel(
    x, y, alpha_real: tl.float64, alpha_imaginary: tl.float64, n, OPERATION: tl.constexpr, BLOCK: tl.constexpr
):
    await_previous()
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[None, :]
    live, alpha = i < n, number(alpha_real, alpha_imaginary, x)
    value = load_vector(x.data, x, i, live)
    if OPERATION == "scale":
        value = multiply(alpha, value)
    if OPERATION == "add":
        value = multiply_add(alpha, value, load_vector(y.data, y, i, live))
    if OPERATION == "swap":
        store_vector(x.data, x, i, live, load_vector(y.data, y, i, live))
    store_vector(y.data, y, i, live, value)


@triton.jit
def sum_kernel(x, y, sums, n, OPERATION: tl.constexpr, BLOCK: tl.constexpr):
    """Each program gives one of `sums`."""
    admit_next()
    await_previous()
    total = zeros(1, BLOCK, x)
    for block in range(tl.program_id(0), tl.cdiv(n, BLOCK), tl.num_programs(0)):
        i = block * BLOCK + tl.arange(0, BLOCK)[None, :]
        value = load_vector(x.data, x, i, i < n)
        if OPERATION == "magnitude":
            value = (tl.abs(value[0]),)
        if OPERATION == "conjugate":
            value = conjugate(value)
        total = (
            add(total, value) if y is None else multiply_add(value, load_vector(y.data, y, i, i < n), total)
        )
    place = tl.program_id(0) + tl.zeros((1, 1), tl.int32)
    store_vector(sums.data, sums, place, place >= 0, summed(total, 1))


def map_vectors(operation: str, n: int, x: Vector, y: Vector, alpha: complex = 0, **options: Any) -> None:
    # A short vector is spread thinly, since a multiprocessor fetches only so much at a time.
    block = fitted(BLOCK_BYTES // itemsize(x), n // ENOUGH_PROGRAMS, 128)
    if n > 0:
        map_kernel[(triton.cdiv(n, block),)](x, y, *scalar(alpha), n, operation, block, **options)


def sum_in_one_program(
    operation: str, n: int, x: Vector, y: Vector | None, result: Vector, **options: Any
) -> None:
    block = fitted(SHORT_BYTES // itemsize(x), n, 128)
    sum_kernel[(1,)](
        x, y, result, n, operation, block, num_warps=fitted(16, block * itemsize(x) // 1024), **options
    )


def sum_vectors(
    operation: str, dtype: torch.dtype, n: int, x: Vector, y: Vector | None, result: Tensor
) -> Tensor:
    if n * max(abs(x.step), 1) * dtype.itemsize > SHORT_BYTES:
        block = fitted(2 * BLOCK_BYTES // dtype.itemsize, n // ENOUGH_PROGRAMS, 256)
        programs = min(triton.cdiv(n, block), ENOUGH_PROGRAMS)
        sums = vector(torch.empty(programs, dtype=dtype, device=result.device), dtype, programs)
        sum_kernel[(programs,)](x, y, sums, n, operation, block)
        sum_in_one_program(
            "plain", programs, sums, None, vector(result, dtype, 1), **early_start(result.device)
        )
    else:
        sum_in_one_program(operation, n, x, y, vector(result, dtype, 1))
    return result


def copy(dtype: torch.dtype, n: int, x: Tensor, incx: int, y: Tensor, incy: int) -> Tensor:
    map_vectors("copy", n, vector(x, dtype, n, incx), vector(y, dtype, n, incy))
    return y


def axpy(dtype: torch.dtype, n: int, alpha: float, x: Tensor, incx: int, y: Tensor, incy: int) -> Tensor:
    if alpha:
        map_vectors("add", n, vector(x, dtype, n, incx), vector(y, dtype, n, incy), alpha)
    return y


def dot(
    operation: str, dtype: torch.dtype, n: int, x: Tensor, incx: int, y: Tensor, incy: int, result: Tensor
) -> Tensor:
    return sum_vectors(operation, dtype, n, vector(x, dtype, n, incx), vector(y, dtype, n, incy), result)


def cublasZswap_v2(n: int, x: Tensor, incx: int, y: Tensor, incy: int) -> Tensor:
    map_vectors("swap", n, vector(x, complex128, n, incx), vector(y, complex128, n, incy))
    return x


def cublasSscal_v2(n: int, alpha: float, x: Tensor, incx: int) -> Tensor:
    if incx > 0:
        values = vector(x, float32, n, incx)
        map_vectors("scale", n, values, values, alpha)
    return x


def cublasDasum_v2(n: int, x: Tensor, incx: int, result: Tensor) -> Tensor:
    return sum_vectors("magnitude", float64, n if incx > 0 else 0, vector(x, float64, n, incx), None, result)


cublasCcopy_v2 = partial(copy, complex64)
cublasDcopy_v2 = partial(copy, float64)
cublasSaxpy_v2 = partial(axpy, float32)
cublasDaxpy_v2 = partial(axpy, float64)
cublasSdot_v2 = partial(dot, "plain", float32)
cublasCdotu_v2 = partial(dot, "plain", complex64)
cublasZdotc_v2 = partial(dot, "conjugate", complex128)
