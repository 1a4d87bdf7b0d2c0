"""Tensors made from numbers. `options` are PyTorch's: dtype, layout, device, pin_memory and memory_format."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .elementwise import (
    Number,
    Operand,
    arithmetic_type,
    checked_out,
    copy,
    decode_number,
    encode_number,
    fill,
    on_device,
)
from .walk import index_type, locate, run_length, store_at, unravel, walk_over


def filled(out: Tensor, value: Number, shape: Sequence[int] | None = None) -> Tensor:
    return fill(checked_out(out, out.shape if shape is None else shape, out.dtype), value)


def dtype_of(*numbers: Number) -> torch.dtype:
    if any(isinstance(each, float) for each in numbers):
        return torch.get_default_dtype()
    return torch.bool if all(isinstance(each, bool) for each in numbers) else torch.int64


def fill_(self: Tensor, value: Operand) -> Tensor:
    if isinstance(value, Tensor) and value.dim():
        raise ValueError("fill_ needs a value with no dimensions")
    (_, value), _ = on_device((self, value))
    return (
        copy(checked_out(self, self.shape, self.dtype), value)
        if isinstance(value, Tensor)
        else filled(self, value)
    )


def zero_(self: Tensor) -> Tensor:
    return fill(self, 0)


def full(
    size: Sequence[int], fill_value: Number, *, dtype: torch.dtype | None = None, **options: Any
) -> Tensor:
    return fill(torch.empty(size, dtype=dtype or dtype_of(fill_value), **options), fill_value)


def zeros(size: Sequence[int], **options: Any) -> Tensor:
    return fill(torch.empty(size, **options), 0)


def zeros_like(self: Tensor, **options: Any) -> Tensor:
    return fill(torch.empty_like(self, **options), 0)


def ones_like(self: Tensor, **options: Any) -> Tensor:
    return fill(torch.empty_like(self, **options), 1)


def new_ones(self: Tensor, size: Sequence[int], **options: Any) -> Tensor:
    return fill(self.new_empty(size, **options), 1)


def new_ones_out(self: Tensor, size: Sequence[int], *, out: Tensor) -> Tensor:
    return filled(out, 1, size)


def scalar_tensor(s: Number, **options: Any) -> Tensor:
    return fill(torch.empty((), **options), s)


def scalar_tensor_out(s: Number, *, out: Tensor) -> Tensor:
    return filled(out, s, ())


fill__Scalar = fill__Tensor = fill_


@triton.jit
def arange_kernel(out, extents, start, step, COMPUTE: tl.constexpr, BLOCK: tl.constexpr, INDEX: tl.constexpr):
    coordinates, inside = locate(tl.program_id(0), extents, 1, BLOCK, INDEX)
    values = decode_number(start, COMPUTE) + decode_number(step, COMPUTE) * coordinates[0].to(COMPUTE)
    store_at(out, (1,), coordinates, inside, values)


def arange_start_step(
    start: Number, end: Number, step: Number = 1, *, dtype: torch.dtype | None = None, **options: Any
) -> Tensor:
    dtype = dtype or dtype_of(start, end, step)
    if dtype == torch.int64:
        start, end, step = int(start), int(end), int(step)
    if not (step and math.isfinite(end - start) and (end - start) * step >= 0):
        raise ValueError(f"a step of {step} does not lead from {start} to {end}")
    count = -int((start - end) // step) if dtype == torch.int64 else math.ceil((end - start) / step)
    out = torch.empty(count, dtype=dtype, **options)
    if count:
        walk = walk_over(out.shape, (out,))
        numbers = (encode_number(start, dtype), encode_number(step, dtype))
        arange_kernel[(walk.programs,)](
            out, walk.extents, *numbers, arithmetic_type(dtype), walk.columns, walk.index_type
        )
    return out


@triton.jit
def affine_grid_kernel(
    grid,
    theta,
    theta_strides,
    extents,
    count,
    blocks,
    ALIGN_CORNERS: tl.constexpr,
    COMPUTE: tl.constexpr,
    BLOCK: tl.constexpr,
    INDEX: tl.constexpr,
):
    """A program stays within one image's `count` numbers, so it needs only one matrix."""
    RANK: tl.constexpr = len(extents)
    image, block = unravel(tl.program_id(0).to(INDEX), (0, blocks))
    position = block * BLOCK + tl.arange(0, BLOCK)
    point, component = unravel(position, (0, RANK))
    coordinates = unravel(point, extents)
    result = tl.zeros((BLOCK,), COMPUTE)
    for row in tl.static_range(RANK):
        entries = theta + image * theta_strides[0] + row * theta_strides[1]
        value = tl.load(entries + RANK * theta_strides[2]).to(COMPUTE)
        for axis in tl.static_range(RANK):
            last = tl.cast(extents[axis] - 1, COMPUTE)
            spacing = 2 / (tl.maximum(last, 1) if ALIGN_CORNERS else last + 1)
            slope = tl.load(entries + (RANK - 1 - axis) * theta_strides[2]).to(COMPUTE) * spacing
            value = value + slope * (coordinates[axis].to(COMPUTE) - 0.5 * last)
        result = tl.where(component == row, value, result)
    tl.store(grid + image * count + position, result, mask=position < count)


def affine_grid_generator(
    theta: Tensor, size: Sequence[int], align_corners: bool, *, out: Tensor | None = None
) -> Tensor:
    images, _, *extents = size
    rank = len(extents)
    if rank not in (2, 3) or theta.shape != (images, rank, rank + 1):
        raise ValueError(f"theta of the shape {list(theta.shape)} does not fit the size {list(size)}")
    if not theta.is_floating_point():
        raise TypeError(f"an affine grid needs floats, not {theta.dtype}")
    shape = (images, *extents, rank)
    if out is not None and not checked_out(out, shape, theta.dtype).is_contiguous():
        return copy(out, affine_grid_generator(theta, size, align_corners))
    grid = theta.new_empty(shape) if out is None else out
    if grid.numel():
        count, block = math.prod(shape[1:]), run_length(grid.numel(), grid.itemsize)
        blocks = triton.cdiv(count, block)
        affine_grid_kernel[(images * blocks,)](
            grid,
            theta,
            theta.stride(),
            tuple(extents),
            count,
            blocks,
            align_corners,
            arithmetic_type(theta.dtype),
            block,
            index_type(max(grid.numel(), images * theta.stride(0))),
        )
    return grid


affine_grid_generator_out = affine_grid_generator
