"""Cuts tensors into slices along some axes, and the slices into tiles: for reductions, scans and softmax.

A tile has some of the slices on one axis, and a stretch of their length on the other. Whichever is
contiguous in memory comes last.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from .slice_tiles import Purpose, Work, choose_cut, count_parts
from .walk import Axis, address, index_type, merged, unravel


class Tile(NamedTuple):
    axis: int  # along which the slices run
    slices: int
    used: int  # of the slices: a multiple of the innermost extent, if that is short
    length: int
    parts: int  # a reduction loads this many tiles at once, and keeps running totals for only one
    index_type: Any


class Extents(NamedTuple):
    across: tuple[int, ...]  # of the axes that number the slices
    along: tuple[int, ...]
    slices: int
    length: int
    steps: int  # the tiles, or sets of parts, that a program takes
    splits: int  # the programs that share a slice


class Strides(NamedTuple):
    across: tuple[int, ...]
    along: tuple[int, ...]


class Slicing(NamedTuple):
    programs: int
    warps: int
    tile: Tile
    extents: Extents
    strides: tuple[Strides, ...]  # of each tensor


def wrapped(dim: int, rank: int) -> int:
    """A scalar counts as having one axis."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"the dimension {dim} is not within [{-rank}, {rank - 1}]")
    return dim % rank


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def merged_axes(
    shape: Sequence[int], strides: Sequence[Sequence[int]], chosen: Sequence[int], in_order: bool
) -> list[Axis]:
    """Positions along the result count as they do along the chosen axes only if `in_order` is given."""
    ranks = contiguous_strides([shape[axis] for axis in chosen]) if in_order else [0] * len(chosen)
    axes = [
        Axis(shape[axis], (rank, *(each[axis] for each in strides)))
        for axis, rank in zip(chosen, ranks, strict=True)
        if shape[axis] != 1
    ]
    return [Axis(axis.extent, axis.strides[1:]) for axis in merged(axes)] or [Axis(1, (0,) * len(strides))]


@functools.lru_cache(maxsize=1024)
def plan_slices(
    shape: tuple[int, ...],
    dims: tuple[int, ...],
    strides: tuple[tuple[int, ...], ...],
    itemsize: int,
    purpose: Purpose,
    in_order: bool = False,
) -> Slicing:
    """The first tensor's strides decide the order of the walk."""
    across = merged_axes(shape, strides, [axis for axis in range(len(shape)) if axis not in dims], False)
    along = merged_axes(shape, strides, [axis for axis in range(len(shape)) if axis in dims], in_order)
    count, length = (math.prod(axis.extent for axis in axes) for axes in (across, along))
    inner = across[-1].extent
    is_across = inner > 1 and (length == 1 or across[-1].strides[0] < along[-1].strides[0])
    work = Work(purpose, count, length, inner if is_across else 1, itemsize)
    cut = choose_cut(work)
    used = cut.slices // inner * inner if is_across and inner < min(cut.slices, 16) else cut.slices

    tiles, parts = max(1, triton.cdiv(length, cut.length)), count_parts(work, cut)
    steps = triton.cdiv(tiles, cut.splits)
    splits = triton.cdiv(tiles, steps)
    spans = (sum(n * stride for n, stride in zip(shape, each, strict=True)) for each in strides)
    index = index_type(max(count * splits, splits * steps * cut.length, *spans))
    across_extents, along_extents = (tuple(max(axis.extent, 1) for axis in axes) for axes in (across, along))
    return Slicing(
        triton.cdiv(count, used) * splits,
        cut.warps,
        Tile(0 if is_across else 1, cut.slices, used, cut.length // parts, parts, index),
        Extents(across_extents, along_extents, count, length, steps, splits),
        tuple(
            Strides(*(tuple(axis.strides[tensor] for axis in axes) for axes in (across, along)))
            for tensor in range(len(strides))
        ),
    )


def slices_of(tensors: Sequence[torch.Tensor], dims: tuple[int, ...], purpose: Purpose) -> Slicing:
    """For tensors of one shape."""
    strides = tuple([each.stride() for each in tensors])
    return plan_slices(tensors[0].shape, dims, strides, max([each.itemsize for each in tensors]), purpose)


@triton.jit
def own_slices(extents, TILE: tl.constexpr):
    """The numbers of this program's slices, which of them exist, and the program's place among the splits."""
    groups = tl.cdiv(extents.slices, TILE.used)
    program = tl.program_id(0).to(TILE.index_type)
    # Programs that follow each other read what lies side by side.
    if TILE.axis == 0 and TILE.used == TILE.slices:
        group, split = program % groups, program // groups
    else:
        group, split = program // extents.splits, program % extents.splits
    within = tl.expand_dims(tl.arange(0, TILE.slices), TILE.axis)
    number = group * TILE.used + within
    exists = number < extents.slices
    if TILE.used < TILE.slices:
        exists &= within < TILE.used
    return number, exists, split


@triton.jit
def positions(tile, TILE: tl.constexpr):
    return tl.cast(tile, TILE.index_type) * TILE.length + tl.expand_dims(
        tl.arange(0, TILE.length), 1 - TILE.axis
    )


@triton.jit
def slice_start(tensor, strides, extents, number):
    return address(tensor, strides.across, unravel(number, extents.across))


@triton.jit
def element(tensor, strides, extents, number, position):
    start = slice_start(tensor, strides, extents, number)
    return address(start, strides.along, unravel(position, extents.along))
