"""Differences of any order in one pass, without joining what goes before and after to the input."""

import functools
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from .elementwise import triton_type
from .slices import wrapped
from .walk import Layout, address, counting_along, locate, store_at, walk_over

# The kernel's length grows with the square of the order.
MOST_ORDERS_AT_ONCE = 8


@triton.jit
def load_joined(
    parts, strides, steps, lengths, coordinates, inside, position, SHIFT: tl.constexpr, TYPE: tl.constexpr
):
    """The elements SHIFT further along the parts, laid end to end."""
    value = tl.zeros(inside.shape, TYPE)
    start = tl.cast(0, coordinates[0].dtype)
    for i in tl.static_range(len(parts)):
        pointer = address(parts[i], strides[i], coordinates) + (SHIFT - start) * steps[i]
        pointer = tl.broadcast_to(pointer, inside.shape)
        if len(parts) == 1:
            value = tl.load(pointer, mask=inside).to(TYPE)
        else:
            is_here = inside & (position + SHIFT >= start) & (position + SHIFT < start + lengths[i])
            value = tl.where(is_here, tl.load(pointer, mask=is_here).to(TYPE), value)
        start = start + lengths[i]
    return value


@triton.jit
def diff_kernel(
    out,
    parts,
    strides,
    steps,
    lengths,
    extents,
    ORDER: tl.constexpr,
    TYPE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INDEX: tl.constexpr,
):
    """As in PyTorch, each order is rounded to TYPE. For bools, a difference is the exclusive or."""
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    position = address(0, strides[1], coordinates)
    values = ()
    for shift in tl.static_range(ORDER + 1):
        value = load_joined(parts, strides[2:], steps, lengths, coordinates, inside, position, shift, TYPE)
        values = values + (value,)
    for order in tl.static_range(ORDER):
        differences = ()
        for i in tl.static_range(ORDER - order):
            differences = differences + (values[i + 1] - values[i],)
        values = differences
    store_at(out, strides[0], coordinates, inside, *values)


def new_joined(parts: Sequence[Tensor], dim: int, shorter_by: int = 0) -> Tensor:
    """Room for the parts, laid end to end."""
    shapes = [each.shape for each in parts]
    before, after = shapes[0][:dim], shapes[0][dim + 1 :]
    if any([len(each) <= dim or each[:dim] != before or each[dim + 1 :] != after for each in shapes]):
        raise ValueError(f"the shapes {list(map(list, shapes))} must agree, except along the dimension {dim}")
    length = max(sum([each[dim] for each in shapes]) - shorter_by, 0)
    dtype = functools.reduce(torch.promote_types, {each.dtype for each in parts})
    return parts[0].new_empty((*before, length, *after), dtype=dtype)


def write_differences(out: Tensor, parts: Sequence[Tensor], order: int, dim: int) -> Tensor:
    """Those of order 0 are the parts themselves."""
    if out.numel():
        position = counting_along(out.shape, dim) if len(parts) > 1 else 0
        walk = walk_over(out.shape, (out, position, *[Layout(out.shape, each.stride()) for each in parts]))
        lengths = tuple([each.shape[dim] for each in parts])
        steps = tuple([each.stride(dim) for each in parts])
        reach = (sum(lengths) + order) * max(steps)
        index = tl.int64 if reach >= 2**31 else walk.index_type
        diff_kernel[(walk.programs,)](
            out,
            tuple(parts),
            walk.strides,
            steps,
            lengths,
            walk.extents,
            order,
            triton_type(out.dtype),
            walk.rows,
            walk.columns,
            index,
        )
    return out


def differences(parts: Sequence[Tensor], order: int, dim: int) -> Tensor:
    return write_differences(new_joined(parts, dim, order), parts, order, dim)


def diff(
    self: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    if n < 0 or not self.dim():
        raise ValueError("diff needs at least one dimension, and an order that is not negative")
    dim = wrapped(dim, self.dim())
    parts = [each for each in (prepend, self, append) if each is not None] if n else [self]
    while n > MOST_ORDERS_AT_ONCE:
        parts, n = [differences(parts, MOST_ORDERS_AT_ONCE, dim)], n - MOST_ORDERS_AT_ONCE
    return differences(parts, n, dim)
