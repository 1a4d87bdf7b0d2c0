"""Linear algebra."""

import torch
import triton
import triton.language as tl

from ..products import matrices, product
from .parts import blocks, own_block, require_dense, require_shape, span

VECTOR_ROWS, VECTOR_COLUMNS = 4, 1024
TRANSPOSED_TILE = 64
SPARSE_ROWS, SPARSE_LANES = 64, 8


@triton.jit
def axpy_kernel(alpha, x, y, out, count):
    i, live = own_block(count)
    tl.store(out + i, alpha * tl.load(x + i, mask=live) + tl.load(y + i, mask=live), mask=live)


def axpy(alpha: float, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    require_shape(x.shape, x, y)
    out = torch.empty_like(x)
    axpy_kernel[blocks(x.numel())](alpha, x, y, out, x.numel(), num_warps=8)
    return out


def matrix_product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    require_shape((k, n), b)
    out = a.new_empty((m, n))
    product(matrices(a), matrices(b), matrices(out), (), m, n, k, a.dtype)
    return out


@triton.jit
def matrix_vector_kernel(a, x, out, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row = span(tl.program_id(0), ROWS)
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for first in range(0, columns, COLUMNS):
        column = first + tl.arange(0, COLUMNS)[None, :]
        inside = (row[:, None] < rows) & (column < columns)
        tile = tl.load(a + row[:, None] * columns + column, mask=inside, other=0.0)
        sums += tile * tl.load(x + column, mask=column < columns, other=0.0)
    tl.store(out + row, tl.sum(sums, 1), mask=row < rows)


def matrix_vector(a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    require_dense(a)
    require_shape(a.shape[1:], x)
    out = a.new_empty(len(a))
    matrix_vector_kernel[(triton.cdiv(len(a), VECTOR_ROWS),)](
        a, x, out, *a.shape, VECTOR_ROWS, VECTOR_COLUMNS, num_warps=8, num_stages=1
    )
    return out


@triton.jit
def transpose_kernel(a, out, rows, columns, TILE: tl.constexpr):
    down = tl.cdiv(rows, TILE)
    row, column = span(tl.program_id(0) % down, TILE)[:, None], span(tl.program_id(0) // down, TILE)[None, :]
    inside = (row < rows) & (column < columns)
    tl.store(out + column * rows + row, tl.load(a + row * columns + column, mask=inside), mask=inside)


def transpose(a: torch.Tensor) -> torch.Tensor:
    require_dense(a)
    (rows, columns), tile = a.shape, TRANSPOSED_TILE
    out = a.new_empty((columns, rows))
    transpose_kernel[(triton.cdiv(rows, tile) * triton.cdiv(columns, tile),)](
        a, out, rows, columns, tile, num_warps=8
    )
    return out


@triton.jit
def sparse_kernel(offsets, columns, values, x, out, rows, ROWS: tl.constexpr, LANES: tl.constexpr):
    row = span(tl.program_id(0), ROWS)
    start = tl.load(offsets + row, mask=row < rows, other=0)
    length = tl.load(offsets + row + 1, mask=row < rows, other=0) - start
    sums = tl.zeros((ROWS, LANES), tl.float32)
    for first in range(0, tl.max(length), LANES):
        place = first + tl.arange(0, LANES)[None, :]
        at, live = start[:, None] + place, place < length[:, None]
        column, value = tl.load(columns + at, mask=live, other=0), tl.load(values + at, mask=live, other=0.0)
        sums += value * tl.load(x + column, mask=live, other=0.0)
    tl.store(out + row, tl.sum(sums, 1), mask=row < rows)


def sparse_matrix_vector(
    offsets: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, x: torch.Tensor
) -> torch.Tensor:
    require_dense(offsets, x)
    require_shape(values.shape, columns, values)
    out = x.new_empty(len(offsets) - 1)
    sparse_kernel[(triton.cdiv(len(out), SPARSE_ROWS),)](
        offsets, columns, values, x, out, len(out), SPARSE_ROWS, SPARSE_LANES, num_stages=1
    )
    return out
