"""The gradients of copies. Each input element gathers those of its copies, so no atomics are needed."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl

from .elementwise import arithmetic_type
from .walk import address, index_type, locate, run_length, store_at


@triton.jit
def replaced(coordinates, AXIS: tl.constexpr, coordinate):
    return coordinates[:AXIS] + (coordinate,) + coordinates[AXIS + 1 :]


@triton.jit
def reflections(gradient, strides, coordinates, inside, numbers, AXES: tl.constexpr, COMPUTE: tl.constexpr):
    width, padded_width, left = numbers
    i = coordinates[AXES[0]]
    row = address(gradient, strides, replaced(coordinates, AXES[0], 0))
    total = tl.zeros(inside.shape, COMPUTE)
    sources = (i + left, left - i, left + 2 * (width - 1) - i)
    masks = (inside, inside & (i > 0), inside & (i < width - 1))
    for copy in tl.static_range(3):
        exists = masks[copy] & (sources[copy] >= 0) & (sources[copy] < padded_width)
        total += tl.load(row + sources[copy] * strides[AXES[0]], mask=exists, other=0.0).to(COMPUTE)
    return total


@triton.jit
def first_copy(i, scale, extent):
    return tl.minimum(tl.ceil(i.to(tl.float32) * scale).to(i.dtype), extent)


@triton.jit
def nearest_copies(
    gradient, strides, coordinates, inside, numbers, AXES: tl.constexpr, COMPUTE: tl.constexpr
):
    height, y_scale, most_rows, width, x_scale, most_columns = numbers
    y, x = coordinates[AXES[0]], coordinates[AXES[1]]
    top, left = first_copy(y, y_scale, height), first_copy(x, x_scale, width)
    rows, columns = first_copy(y + 1, y_scale, height) - top, first_copy(x + 1, x_scale, width) - left
    corner = address(gradient, strides, replaced(replaced(coordinates, AXES[0], top), AXES[1], left))
    total = tl.zeros(inside.shape, COMPUTE)
    # Two by two, so that four loads are in flight at once.
    for first_row in range(0, most_rows, 2):
        for first_column in range(0, most_columns, 2):
            for i in tl.static_range(4):
                row, column = first_row + i // 2, first_column + i % 2
                at = corner + row * strides[AXES[0]] + column * strides[AXES[1]]
                total += tl.load(at, mask=inside & (row < rows) & (column < columns), other=0.0).to(COMPUTE)
    return total


@triton.jit
def fold_kernel(
    gradient, strides, out, out_strides, extents, numbers,
    GATHER: tl.constexpr, AXES: tl.constexpr, COMPUTE: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, INDEX: tl.constexpr,
):  # fmt: skip
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    total = GATHER(gradient, strides, coordinates, inside, numbers, AXES, COMPUTE)
    store_at(out, out_strides, coordinates, inside, total)


def fold_tile(count: int, height: int, width: int) -> tuple[int, int]:
    """Short rows share their columns' arithmetic in a tile. A tile of one row is a run of elements."""
    size = run_length(count, 4)
    columns = triton.next_power_of_2(width)
    return (size // columns, columns) if columns <= size // 4 and height * columns >= size else (1, size)


def fold(gather: Any, gradient: torch.Tensor, out: torch.Tensor, rank: int, numbers: Sequence[float]) -> None:
    """`gather` is told where the last `rank` axes are, once all are in the order of `out`'s memory."""
    if not out.numel():
        return
    order = sorted(range(out.dim()), key=out.stride, reverse=True)
    axes = tuple([order.index(axis) for axis in range(out.dim() - rank, out.dim())])
    gradient, out = gradient.permute(order), out.permute(order)
    *outer, height, width = out.shape
    rows, columns = fold_tile(out.numel(), height, width)
    programs = math.prod(outer) * triton.cdiv(height, rows) * triton.cdiv(width, columns)
    reach = max([each.untyped_storage().nbytes() // each.itemsize for each in (gradient, out)])
    fold_kernel[(programs if rows > 1 else triton.cdiv(out.numel(), columns),)](
        gradient, gradient.stride(), out, out.stride(), tuple(out.shape), tuple(numbers),
        gather, axes, arithmetic_type(out.dtype), rows, columns, index_type(2 * max(reach, out.numel())),
    )  # fmt: skip


def nearest_axis(input_extent: int, output_extent: int, given: float | None) -> tuple[int, float, int]:
    """The output's extent, ATen's fp32 scale, and the most copies that an element has."""
    (scale,) = struct.unpack(
        "f", struct.pack("f", given if given and given > 0 else output_extent / input_extent)
    )
    is_exact = scale.is_integer() and output_extent < 1 << 24
    most = int(scale) if is_exact else int(scale + output_extent * 2**-22) + 1
    return output_extent, scale, min(output_extent, most)
