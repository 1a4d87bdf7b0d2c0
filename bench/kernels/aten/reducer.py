"""Reduces tensors along any axes. Where there are too few slices to fill the GPU, it takes two launches."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from ..overlap import admit_next, await_previous, early_start
from .elementwise import ARITHMETIC_TYPES, Number, decode_number, encode_number, triton_type
from .slice_tiles import Purpose
from .slices import (
    Slicing,
    contiguous_strides,
    element,
    own_slices,
    plan_slices,
    positions,
    slice_start,
)


@triton.jit
def add(a, b):
    return a + b


@triton.jit
def least(a, b):
    return tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def greatest(a, b):
    return tl.maximum(a, b, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def collapse(x, AXIS: tl.constexpr, COMBINE: tl.constexpr):
    """Triton's `reduce` takes a function only by its own name."""
    if add == COMBINE:
        result = tl.reduce(x, AXIS, add, keep_dims=True)
    elif least == COMBINE:
        result = tl.reduce(x, AXIS, least, keep_dims=True)
    else:
        result = tl.reduce(x, AXIS, greatest, keep_dims=True)
    return result


@triton.jit
def first_value(values, numbers):
    return values[0]


@triton.jit
def unchanged(total, numbers):
    return total


class Reduction(NamedTuple):
    combine: Any  # add, least or greatest
    neutral: Number
    prepare: Any = first_value  # makes one term of an element of each tensor
    finish: Any = unchanged


@triton.jit
def decode_numbers(numbers, TYPE: tl.constexpr):
    decoded = ()
    for i in tl.static_range(len(numbers)):
        decoded = decoded + (decode_number(numbers[i], TYPE),)
    return decoded


@triton.jit
def load_parts(tensors, strides, extents, number, exists, first, TILE: tl.constexpr):
    """For each part, its tile of each tensor, and which of the elements exist."""
    parts = ()
    for part in tl.static_range(tl.constexpr(TILE.parts)):
        position = positions(first + part, TILE)
        inside = exists & (position < extents.length)
        values = ()
        for i in tl.static_range(len(tensors)):
            values = values + (tl.load(element(tensors[i], strides[i], extents, number, position), inside),)
        parts = parts + ((values, inside),)
    return parts


@triton.jit
def reduce_kernel(
    tensors, strides, out, out_strides, extents, numbers,
    PREPARE: tl.constexpr, COMBINE: tl.constexpr, FINISH: tl.constexpr, NEUTRAL: tl.constexpr,
    COMMON: tl.constexpr, COMPUTE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    admit_next()
    await_previous()
    numbers = decode_numbers(numbers, COMPUTE)
    number, exists, split = own_slices(extents, TILE)
    totals = tl.full((number + positions(0, TILE)).shape, NEUTRAL, COMPUTE)
    for step in range(extents.steps):
        first = (split * extents.steps + step) * TILE.parts
        parts = load_parts(tensors, strides, extents, number, exists, first, TILE)
        for part in tl.static_range(tl.constexpr(TILE.parts)):
            values, inside = parts[part]
            term = PREPARE([value.to(COMMON).to(COMPUTE) for value in values], numbers)
            totals = COMBINE(totals, tl.where(inside, term, NEUTRAL))
    result = FINISH(collapse(totals, TILE.axis, COMBINE), numbers)
    at = slice_start(out + split * extents.slices, out_strides, extents, number)
    tl.store(at, result.to(out.dtype.element_ty), mask=exists)


@triton.jit
def argmax_kernel(
    x, strides, origins, out, out_values, out_strides, extents,
    LEAST: tl.constexpr, COMPUTE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """If `x` holds the splits' greatest values, `origins` holds their positions."""
    admit_next()
    await_previous()
    number, exists, split = own_slices(extents, TILE)
    best = tl.full((number + positions(0, TILE)).shape, LEAST, COMPUTE)
    best_tile = tl.zeros(best.shape, TILE.index_type) + split * extents.steps * TILE.parts
    for step in range(extents.steps):
        first = (split * extents.steps + step) * TILE.parts
        parts = load_parts((x,), (strides,), extents, number, exists, first, TILE)
        for part in tl.static_range(tl.constexpr(TILE.parts)):
            values, inside = parts[part]
            value = values[0].to(COMPUTE)
            # NaN is the greatest of all.
            is_better = inside & ~(value <= best) & (best == best)
            best, best_tile = tl.where(is_better, value, best), tl.where(is_better, first + part, best_tile)
    top = collapse(best, TILE.axis, greatest)
    found = tl.where((best == top) | (best != best), positions(best_tile, TILE), extents.length)
    found = tl.min(found, TILE.axis, keep_dims=True)
    if origins is not None:
        found = tl.load(element(origins, strides, extents, number, found), mask=exists)
    at = slice_start(split * extents.slices, out_strides, extents, number)
    tl.store(out + at, found, mask=exists)
    if out_values is not None:
        tl.store(out_values + at, top, mask=exists)


def computed_in(dtype: torch.dtype) -> torch.dtype:
    return ARITHMETIC_TYPES.get(dtype, dtype)


def extremes(dtype: torch.dtype) -> tuple[Number, Number]:
    if dtype.is_floating_point:
        return -math.inf, math.inf
    limits = torch.iinfo(computed_in(dtype))
    return limits.min, limits.max


def plan_reduction(
    tensors: Sequence[torch.Tensor], dims: tuple[int, ...], purpose: Purpose, in_order: bool = False
) -> Slicing:
    """The last strides are those of a contiguous result."""
    shape = tensors[0].shape
    result = contiguous_strides([1 if axis in dims else extent for axis, extent in enumerate(shape)])
    result = tuple([0 if axis in dims else stride for axis, stride in enumerate(result)])
    strides = (*[each.stride() for each in tensors], result)
    return plan_slices(shape, dims, strides, tensors[0].itemsize, purpose, in_order)


def reduce(
    reduction: Reduction,
    tensors: Sequence[torch.Tensor],
    dims: tuple[int, ...],
    out: torch.Tensor,
    dtype: torch.dtype,
    numbers: Sequence[Number] = (),
    purpose: Purpose = "reduce",
) -> torch.Tensor:
    """The tensors have one shape, and are first converted to `dtype`. `out` is contiguous."""
    if not out.numel():
        return out
    plan, compute = plan_reduction(tensors, dims, purpose), computed_in(dtype)
    splits = plan.extents.splits
    target = out if splits == 1 else torch.empty((splits, out.numel()), dtype=compute, device=out.device)
    reduce_kernel[(plan.programs,)](
        tuple(tensors), plan.strides[:-1], target, plan.strides[-1], plan.extents,
        tuple([encode_number(each, compute) for each in numbers]),
        reduction.prepare, reduction.combine, reduction.finish if splits == 1 else unchanged,
        reduction.neutral, triton_type(dtype), triton_type(compute), plan.tile, num_warps=plan.warps,
        **early_start(out.device) if purpose == "unsplit" else {},
    )  # fmt: skip
    if splits == 1:
        return out
    return reduce(reduction._replace(prepare=first_value), (target,), (0,), out, compute, numbers, "unsplit")


def find_greatest(
    x: torch.Tensor, dims: tuple[int, ...], out: torch.Tensor, origins: torch.Tensor | None = None
) -> torch.Tensor:
    if not out.numel():
        return out
    plan = plan_reduction((x,), dims, "reduce" if origins is None else "unsplit", in_order=True)
    found, values = out, None
    if plan.extents.splits > 1:
        found = out.new_empty((plan.extents.splits, out.numel()))
        values = x.new_empty(found.shape)
    argmax_kernel[(plan.programs,)](
        x, plan.strides[0], origins, found, values, plan.strides[1], plan.extents,
        extremes(x.dtype)[0], triton_type(computed_in(x.dtype)), plan.tile, num_warps=plan.warps,
        **{} if origins is None else early_start(out.device),
    )  # fmt: skip
    return out if values is None else find_greatest(values, (0,), out, found)
