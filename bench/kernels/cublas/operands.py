"""BLAS's vectors and column-major matrices as kernel arguments, and the jit functions that access them.

Steps and strides count whole elements. Indices are 2D blocks, so a vector is loaded as a row or a column.
"""

import functools
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from ..products import ELEMENTS
from .parts import conjugate, deinterleave, transpose

LOWER, UPPER = 0, 1
LEFT, RIGHT = 0, 1
OPERATIONS = {"N": "N", "T": "T", "C": "C", "n": "N", "t": "T", "c": "C", 0: "N", 1: "T", 2: "C"}
YES, NO = tl.constexpr(True), tl.constexpr(False)


class Vector(NamedTuple):
    data: torch.Tensor  # real numbers, or the int64 addresses of a batch's members
    stride: int  # between the members
    element: tl.constexpr  # the type of a part
    parts: tl.constexpr
    first: int  # with a negative step, a vector starts at the end of its storage
    step: int


class Matrix(NamedTuple):
    data: torch.Tensor
    stride: int
    element: tl.constexpr
    parts: tl.constexpr
    leading: int
    by_columns: tl.constexpr  # they are contiguous; otherwise the rows are
    is_conjugate: tl.constexpr


def itemsize(x: Vector | Matrix) -> int:
    return int(x.element.value.primitive_bitwidth // 8 * x.parts.value)


@functools.cache
def element_and_parts(dtype: torch.dtype) -> tuple[Any, Any]:
    return tl.constexpr(ELEMENTS[dtype.to_real()]), tl.constexpr(1 + dtype.is_complex)


def storage(data: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    if data.dtype not in (dtype, torch.int64):
        raise TypeError(f"this routine takes {dtype}, not {data.dtype}")
    return torch.view_as_real(data) if data.is_complex() else data


def vector(data: torch.Tensor, dtype: torch.dtype, length: int, step: int = 1, stride: int = 0) -> Vector:
    return Vector(storage(data, dtype), stride, *element_and_parts(dtype), max(0, (1 - length) * step), step)


def operation(trans: int | str) -> str:
    if trans not in OPERATIONS:
        raise ValueError(f"an operation is 'N', 'T' or 'C', or 0, 1 or 2, not {trans!r}")
    return OPERATIONS[trans]


def matrix(
    data: torch.Tensor, dtype: torch.dtype, leading: int, trans: int | str = "N", stride: int = 0
) -> Matrix:
    """op(A)"""
    letter = operation(trans)
    flags = YES if letter == "N" else NO, YES if letter == "C" and dtype.is_complex else NO
    return Matrix(storage(data, dtype), stride, *element_and_parts(dtype), leading, *flags)


def transposed(x: Matrix) -> Matrix:
    return Matrix(*x[:5], NO if x.by_columns else YES, x.is_conjugate)


def scalar(value: complex) -> tuple[float, float]:
    """For two parameters that are annotated as fp64, without which they would arrive as fp32."""
    return float(value.real), float(value.imag)


def fitted(block: int, extent: int, least: int = 1) -> int:
    """The power of two `block`, or a smaller one that covers the extent."""
    return max(least, min(block, 1 << max(0, extent - 1).bit_length()))


@triton.jit
def member_start(x, member):
    if x.data.dtype.element_ty == tl.int64:
        start = tl.load(x.data + member).to(tl.pointer_type(x.element))
    else:
        start = x.data + tl.cast(member, tl.int64) * x.stride * x.parts
    return start


@triton.jit
def element_pointers(start, x, i):
    at = start + (x.first + i.to(tl.int64) * x.step) * x.parts
    return at[:, :, None] + tl.arange(0, 2)[None, None, :] if x.parts == 2 else at


@triton.jit
def load_vector(start, x, i, live):
    block = tl.load(element_pointers(start, x, i), mask=live[:, :, None] if x.parts == 2 else live, other=0.0)
    return tl.split(block) if x.parts == 2 else (block,)


@triton.jit
def store_vector(start, x, i, live, value):
    if x.parts == 2:
        tl.store(element_pointers(start, x, i), tl.join(value[0], value[1]), mask=live[:, :, None])
    else:
        tl.store(element_pointers(start, x, i), value[0], mask=live)


@triton.jit
def line_pointers(start, x, first_line, first, lines, length, LINES: tl.constexpr, LENGTH: tl.constexpr):
    """Part of some contiguous rows or columns, as real numbers, so that accesses can be wide."""
    line = first_line + tl.arange(0, LINES)[:, None]
    place = first * x.parts + tl.arange(0, LENGTH * x.parts)[None, :]
    return (
        start + line.to(tl.int64) * x.leading * x.parts + place,
        (line < lines) & (place < length * x.parts),
        line,
        place,
    )


@triton.jit
def load_lines(start, x, first_line, first, lines, length, LINES: tl.constexpr, LENGTH: tl.constexpr):
    at, live, _, _ = line_pointers(start, x, first_line, first, lines, length, LINES, LENGTH)
    block = tl.load(at, mask=live, other=0.0)
    return deinterleave(block) if x.parts == 2 else (block,)


@triton.jit
def load_tile(start, x, i, j, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """From the row `i` and the column `j` on. Outside the matrix it is zero."""
    if x.by_columns:
        value = transpose(load_lines(start, x, j, i, columns, rows, COLUMNS, ROWS))
    else:
        value = load_lines(start, x, i, j, rows, columns, ROWS, COLUMNS)
    return conjugate(value) if x.is_conjugate else value


@triton.jit
def store_lines(start, x, first_line, first, lines, length, value, KEEP: tl.constexpr):
    at, live, line, place = line_pointers(
        start, x, first_line, first, lines, length, value[0].shape[0], value[0].shape[1]
    )
    if KEEP > 0:
        live &= place >= line * x.parts
    if KEEP < 0:
        live &= place < (line + 1) * x.parts
    tl.store(at, tl.interleave(value[0], value[1]) if x.parts == 2 else value[0], mask=live)


@triton.jit
def store_tile(start, x, i, j, rows, columns, value, KEEP: tl.constexpr = 0):
    """A KEEP of 1 stores only the upper triangle, and -1 only the lower."""
    if x.by_columns:
        store_lines(start, x, j, i, columns, rows, transpose(value), -KEEP)
    else:
        store_lines(start, x, i, j, rows, columns, value, KEEP)


@triton.jit
def tile_meets(i, j, ROWS: tl.constexpr, COLUMNS: tl.constexpr, KEEP: tl.constexpr):
    """Whether `store_tile` would store any of it."""
    return j + COLUMNS > i if KEEP > 0 else i + ROWS > j


@triton.jit
def triangle_tile(tile, side):
    """The row and the column of one of a lower triangle's tiles. A short row is paired with a long one."""
    pair, place = tile // (side + 1), tile % (side + 1)
    is_short = place <= pair
    return tl.where(is_short, pair, side - 1 - pair), tl.where(
        is_short, place, tl.maximum(place - pair - 1, 0)
    )


def kept(uplo: int) -> int:
    """As KEEP."""
    if uplo not in (LOWER, UPPER):
        raise ValueError(f"uplo is 0 for lower or 1 for upper, not {uplo!r}")
    return 1 if uplo == UPPER else -1
