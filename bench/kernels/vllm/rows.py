"""A tensor as rows along its last axis, and the tiles that programs take of them."""

import functools
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from ..aten.walk import unravel
from ..constants import ENOUGH_PROGRAMS

SMALL_TILE_BYTES, TILE_BYTES = 2048, 8192
BYTES_PER_WARP = 2048
LONGEST_WHOLE_ROW = 1 << 16
LONGEST_EXTENT = 1 << 30  # rows and columns are numbered in 32 bits


class Rows(NamedTuple):
    data: torch.Tensor
    extents: tuple[int, ...]  # of the axes that count the rows
    strides: tuple[int, ...]
    step: int  # within a row


class Tile(NamedTuple):
    rows: int
    columns: int


class Plan(NamedTuple):
    grid: tuple[int]
    count: int
    width: int
    tile: Tile
    warps: int


def require_contiguous(*tensors: torch.Tensor | None) -> None:
    if not all(each is None or each.is_contiguous() for each in tensors):
        raise ValueError("as in vLLM, the tensors must be contiguous")


def rows_of(x: torch.Tensor) -> Rows:
    if x.is_contiguous():
        return Rows(x, (0,), (x.shape[-1],), 1)
    *strides, step = x.stride()
    # The first extent is never needed, and a constant one saves compiles.
    return Rows(x, (0, *x.shape[1:-1]), tuple(strides) or (0,), step)


def optional_rows(x: torch.Tensor | None) -> Rows | None:
    return None if x is None else rows_of(x)


@functools.lru_cache(maxsize=1024)
def plan_tiles(count: int, width: int, itemsize: int, whole: bool = False) -> Plan:
    """With `whole`, a tile holds its rows from end to end."""
    if whole and width > LONGEST_WHOLE_ROW:
        raise ValueError(f"rows of {width} elements are not supported; the limit is {LONGEST_WHOLE_ROW}")
    if max(count, width) > LONGEST_EXTENT:
        raise ValueError(f"{count} rows of {width} elements are not supported; the limit is 2**30 of either")
    is_large = count * width * itemsize >= ENOUGH_PROGRAMS * TILE_BYTES
    elements = (TILE_BYTES if is_large else SMALL_TILE_BYTES) // itemsize
    columns = triton.next_power_of_2(max(width if whole else min(width, elements), 1))
    rows = max(elements // columns, 1)
    warps = min(max(rows * columns * itemsize // BYTES_PER_WARP, 4), 32)
    programs = triton.cdiv(count, rows) * triton.cdiv(width, columns)
    return Plan((programs,), count, width, Tile(rows, columns), warps)


def plan_over(x: torch.Tensor, whole: bool = False) -> Plan:
    return plan_tiles(x.shape[:-1].numel(), x.shape[-1], x.itemsize, whole)


@triton.jit
def whole_rows(index, count, width, TILE: tl.constexpr):
    """A tile's rows and columns, and which of its elements exist."""
    row = index * TILE.rows + tl.arange(0, TILE.rows)[:, None]
    column = tl.arange(0, TILE.columns)[None, :]
    return row, column, (row < count) & (column < width)


@triton.jit
def parts_of_rows(index, count, width, TILE: tl.constexpr):
    parts = tl.cdiv(width, TILE.columns)
    row = index // parts * TILE.rows + tl.arange(0, TILE.rows)[:, None]
    column = index % parts * TILE.columns + tl.arange(0, TILE.columns)[None, :]
    return row, column, (row < count) & (column < width)


@triton.jit
def element(x, row, column):
    coordinates = unravel(row, x.extents)
    start = x.data
    for axis in tl.static_range(len(coordinates)):
        start = start + coordinates[axis].to(tl.int64) * x.strides[axis]
    return start + column.to(tl.int64) * x.step


@triton.jit
def load_floats(x, row, column, inside):
    return tl.load(element(x, row, column), mask=inside, other=0.0).to(tl.float32)
