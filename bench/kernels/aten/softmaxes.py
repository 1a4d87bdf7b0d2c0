"""Softmax. A slice that fits in a tile is read once, and any other twice."""

import torch
import triton
import triton.language as tl

from ..overlap import admit_next, await_previous, early_start
from .elementwise import arithmetic_type, triton_type
from .reducer import computed_in
from .slice_tiles import power_of_two
from .slices import element, own_slices, positions, slices_of, wrapped

MINUS_INFINITY = tl.constexpr(-float("inf"))


@triton.jit
def load_scores(x, out, strides, extents, number, exists, tile, COMPUTE: tl.constexpr, TILE: tl.constexpr):
    """Also where their results go, and which exist."""
    position = positions(tile, TILE)
    inside = exists & (position < extents.length)
    scores = tl.load(element(x, strides[0], extents, number, position), mask=inside)
    scores = tl.where(inside, scores.to(out.dtype.element_ty).to(COMPUTE), MINUS_INFINITY)
    return scores, element(out, strides[1], extents, number, position), inside


@triton.jit
def whole_kernel(x, out, strides, extents, COMPUTE: tl.constexpr, TILE: tl.constexpr):
    number, exists, _ = own_slices(extents, TILE)
    scores, target, inside = load_scores(x, out, strides, extents, number, exists, 0, COMPUTE, TILE)
    weights = tl.exp(scores - tl.max(scores, TILE.axis, keep_dims=True))
    tl.store(target, weights * (1 / tl.sum(weights, TILE.axis, keep_dims=True)), mask=inside)


@triton.jit
def weight(score, top):
    """A stretch may be all -inf in a slice that is not."""
    return tl.exp(score - tl.where(top == MINUS_INFINITY, 0.0, top))


@triton.jit
def long_kernel(
    x, out, partials, strides, extents,
    MEASURES: tl.constexpr, WRITES: tl.constexpr, SPLITS: tl.constexpr,
    COMPUTE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """Where programs share a slice, one launch measures their parts and the next writes the result."""
    admit_next()
    await_previous()
    number, exists, split = own_slices(extents, TILE)
    first = split * extents.steps
    if MEASURES:
        top = tl.full(number.shape, MINUS_INFINITY, COMPUTE)
        total = tl.zeros(number.shape, COMPUTE)
        for step in range(extents.steps):
            scores = load_scores(x, out, strides, extents, number, exists, first + step, COMPUTE, TILE)[0]
            new_top = tl.maximum(top, tl.max(scores, TILE.axis, keep_dims=True))
            total = total * weight(top, new_top) + tl.sum(weight(scores, new_top), TILE.axis, keep_dims=True)
            top = new_top
    else:
        part = tl.expand_dims(tl.arange(0, SPLITS), 1 - TILE.axis)
        at, is_part = partials + 2 * (part * extents.slices + number), exists & (part < extents.splits)
        tops = tl.load(at, mask=is_part, other=MINUS_INFINITY)
        top = tl.max(tops, TILE.axis, keep_dims=True)
        total = tl.sum(tl.load(at + 1, is_part, 0.0) * weight(tops, top), TILE.axis, keep_dims=True)
    if WRITES:
        # Backwards, since what was read last is still in the cache.
        for step in range(extents.steps):
            tile = first + extents.steps - 1 - step
            scores, target, inside = load_scores(
                x, out, strides, extents, number, exists, tile, COMPUTE, TILE
            )
            tl.store(target, tl.exp(scores - top) * (1 / total), mask=inside)
    else:
        tl.store(partials + 2 * (split * extents.slices + number), top, mask=exists)
        tl.store(partials + 2 * (split * extents.slices + number) + 1, total, mask=exists)


def softmax_as(x: torch.Tensor, dim: int, dtype: torch.dtype) -> torch.Tensor:
    if not triton_type(dtype).is_floating():
        raise TypeError(f"softmax needs floats, not {dtype}")
    dims, out = (wrapped(dim, x.dim()),), x.new_empty(x.shape, dtype=dtype)
    if not x.numel():
        return out
    plan, compute = slices_of((x, out), dims, "whole"), arithmetic_type(dtype)
    extents, grid = plan.extents, (plan.programs,)
    if plan.tile.length >= extents.length:
        whole_kernel[grid](x, out, plan.strides, extents, compute, plan.tile, num_warps=plan.warps)
        return out
    partials, phases = None, [(True, True)]
    if extents.splits > 1:
        partials = x.new_empty((extents.splits, extents.slices, 2), dtype=computed_in(dtype))
        phases = [(True, False), (False, True)]
    for measures, writes in phases:
        long_kernel[grid](
            x, out, partials, plan.strides, extents,
            measures, writes, power_of_two(extents.splits), compute, plan.tile, num_warps=plan.warps,
            **{} if measures else early_start(x.device),
        )  # fmt: skip
    return out
