"""Cuts tensors into slices along some axes, and the slices into tiles: for reductions, scans and softmax.

A tile has some of the slices on one axis, and a stretch of their length on the other. Whichever is
contiguous in memory comes last.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
import triton
import triton.language as tl

from .walk import Axis, address, index_type, merged, unravel

MULTIPROCESSORS = 132
ENOUGH_PROGRAMS = 1024
WARP_LOADS = 4
WARP_BYTES = WARP_LOADS * 32 * 16
SECTOR_BYTES = 32
ROW_BYTES = 256
LONGEST_UNSPLIT_BYTES = 1 << 17  # a lone program reads this in the time that a second launch takes
SMALL_TENSOR_BYTES = 1 << 23
LARGEST_TILE_BYTES = 1 << 17  # in registers

# "whole" asks for whole slices in a tile if they fit. A long "scan" has a program for each tile.
Purpose = Literal["reduce", "unsplit", "whole", "scan"]
REDUCING = ("reduce", "unsplit")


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


def power_of_two(n: int) -> int:
    return 1 << max(n - 1, 0).bit_length()


def fewest_slices(inner: int, count: int, length: int, itemsize: int, purpose: Purpose) -> int:
    """Neighbours in memory are read together: fewer of them where that gives a small tensor more programs."""
    slices, least = min(power_of_two(inner), ROW_BYTES // itemsize), SECTOR_BYTES // itemsize
    is_small = count * length * itemsize <= SMALL_TENSOR_BYTES
    while slices > least and is_small and count < slices * MULTIPROCESSORS * 0.9:
        slices //= 2
    fitting = LARGEST_TILE_BYTES // (max(itemsize, 4) * power_of_two(length))
    return min(slices, max(least, fitting // 2)) if purpose == "whole" and fitting >= least else slices


def tile_shape(slices: int, count: int, length: int, itemsize: int, purpose: Purpose) -> tuple[int, int, int]:
    """The slices and the length in a tile, and the warps."""
    whole, per_warp = power_of_two(length), WARP_BYTES // max(itemsize, 2)
    programs = triton.cdiv(count, slices)
    if slices * whole <= 4 * per_warp:
        # Short slices are taken several at a time.
        most = max(per_warp, min(4 * per_warp, power_of_two(count * whole // ENOUGH_PROGRAMS)))
        return max(slices, min(most // whole, power_of_two(count))), whole, 4
    if purpose == "whole" and slices * whole * max(itemsize, 4) <= LARGEST_TILE_BYTES:
        return slices, whole, min(16, slices * whole // per_warp)
    is_short = slices * length * itemsize <= LONGEST_UNSPLIT_BYTES
    if purpose == "scan":
        warps = 8
    elif programs >= 4 * MULTIPROCESSORS or (programs < MULTIPROCESSORS * 0.9 and not is_short):
        warps = 4
    else:
        warps = 8 if programs >= 2 * MULTIPROCESSORS else 16
    warps = min(warps, slices * whole // per_warp)
    return slices, warps * per_warp // slices, warps


def count_splits(programs: int, tiles: int, tile_bytes: int, purpose: Purpose) -> int:
    if purpose == "scan":
        return 1 if programs >= ENOUGH_PROGRAMS // 2 or tiles <= 2 else tiles
    if purpose == "unsplit" or programs >= MULTIPROCESSORS * 0.9:
        return 1
    return 1 if tiles * tile_bytes <= LONGEST_UNSPLIT_BYTES else min(tiles, ENOUGH_PROGRAMS // programs)


def count_parts(slices: int, stretch: int, warps: int, itemsize: int, is_across: bool) -> int:
    """A part has a widest load for each thread, and long rows."""
    loads = slices * stretch * itemsize * WARP_LOADS // (warps * WARP_BYTES)
    return max(1, min(loads, WARP_LOADS, stretch if is_across else stretch * itemsize // ROW_BYTES))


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
    slices = fewest_slices(inner, count, length, itemsize, purpose) if is_across else 1
    slices, stretch, warps = tile_shape(slices, count, length, itemsize, purpose)
    used = slices // inner * inner if is_across and inner < min(slices, 16) else slices

    programs, tiles = triton.cdiv(count, used), max(1, triton.cdiv(length, stretch))
    steps = triton.cdiv(tiles, count_splits(programs, tiles, slices * stretch * itemsize, purpose))
    splits = triton.cdiv(tiles, steps)
    parts = count_parts(slices, stretch, warps, itemsize, is_across) if purpose in REDUCING else 1
    spans = (sum(n * stride for n, stride in zip(shape, each, strict=True)) for each in strides)
    index = index_type(max(count * splits, splits * steps * stretch, *spans))
    across_extents, along_extents = (tuple(max(axis.extent, 1) for axis in axes) for axes in (across, along))
    return Slicing(
        programs * splits,
        warps,
        Tile(0 if is_across else 1, slices, used, stretch // parts, parts, index),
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
