"""A stable sort.

Each element becomes an integer: a key that orders as the value does, above the element's position. No two are
equal, so any sort of them is stable. Tiles are sorted in registers by a bitonic network. Longer rows are then
merged in passes, each of which doubles the sorted runs.
"""

from typing import Any

import torch
import triton
import triton.language as tl

from ..overlap import admit_next, await_previous, early_start
from .elementwise import triton_type
from .slice_tiles import power_of_two
from .slices import element, slices_of, wrapped

LONGEST_TILE = 4096
MANY_ELEMENTS = 1 << 18
# A tile's length and a thread's share of it, by the bytes of an item. Few elements get small tiles.
FIRST_TILES = {4: (4096, 32), 8: (2048, 16)}
MERGED_TILES = {4: (2048, 32), 8: (1024, 16)}
SMALL_FIRST_TILE, SMALL_MERGED_TILE = (1024, 4), (512, 4)
PROBES = tl.constexpr(32)


@triton.jit
def flip_negatives(bits):
    """Takes a float's bits to an integer of the same order, and back."""
    SIGN: tl.constexpr = bits.dtype.primitive_bitwidth - 1
    return bits ^ ((bits >> SIGN) & ((1 << SIGN) - 1))


@triton.jit
def key_of(value, DESCENDING: tl.constexpr, WORD: tl.constexpr):
    """An int32. A 64-bit value has two, and WORD picks one. Both zeros are one key, and so are all NaNs."""
    WIDTH: tl.constexpr = value.dtype.primitive_bitwidth
    key = value
    if value.dtype.is_floating():
        bits = value.to(tl.core.get_int_dtype(WIDTH, True), bitcast=True)
        key = tl.where(value != value, (1 << WIDTH - 1) - 1, tl.where(value == 0, 0, flip_negatives(bits)))
    if WIDTH == 64:
        key = key >> 32 if WORD == 1 else key ^ (1 << 31)
    key = key.to(tl.int32)
    return ~key if DESCENDING else key


@triton.jit
def index_bit(BIT: tl.constexpr):
    return tl.reshape(tl.arange(0, 2), [2] + [1] * BIT)


@triton.jit
def merge_bitonic(cube, BITS: tl.constexpr, OWN: tl.constexpr):
    """The cube has an axis of two for each bit of the index. Bitonic runs of 2**BITS come out rising.

    The bits set in OWN are expected to lie within a thread, where one comparison serves both of a pair.
    """
    for bit in tl.static_range(BITS - 1, -1, -1):
        pair = tl.xor_sum(cube, len(cube.shape) - 1 - bit, keep_dims=True)
        other, is_upper = cube ^ pair, index_bit(bit) == 1
        if cube.dtype == tl.int32:
            cube = tl.where(is_upper, tl.maximum(cube, other), tl.minimum(cube, other))
        elif OWN >> bit & 1:
            least = tl.min(cube, len(cube.shape) - 1 - bit, keep_dims=True)
            cube = tl.where(is_upper, pair ^ least, least)
        else:
            cube = tl.where((other < cube) != is_upper, other, cube)
    return cube


@triton.jit
def sort_runs(items, BITS: tl.constexpr, OWN: tl.constexpr):
    """Every other run must fall. Its bits are inverted instead, so that all comparisons go one way."""
    cube = tl.reshape(items, [items.numel >> BITS] + [2] * BITS)
    for run in tl.static_range(1, BITS):
        falls = -index_bit(run).to(cube.dtype)
        cube = merge_bitonic(cube ^ falls, run, OWN) ^ falls
    return tl.reshape(merge_bitonic(cube, BITS, OWN), [items.numel >> BITS, 1 << BITS])


@triton.jit
def item_of(key, position, ITEM: tl.constexpr):
    return key.to(ITEM) << ITEM.primitive_bitwidth // 2 | position.to(ITEM)


@triton.jit
def parts_of(item):
    HALF: tl.constexpr = item.dtype.primitive_bitwidth // 2
    return (item >> HALF).to(tl.int32), (item & (1 << HALF) - 1).to(tl.int32)


@triton.constexpr_function
def padding(dtype):
    return dtype.get_int_max_value()


@triton.jit
def store_sorted(key, origin, tensors, strides, extents, row, position, inside, DESCENDING: tl.constexpr):
    """The values are rebuilt from their keys, or fetched where a key does not tell them apart."""
    x, values, indices, order = tensors
    TYPE: tl.constexpr = x.dtype.element_ty
    WIDTH: tl.constexpr = TYPE.primitive_bitwidth
    key, origin = ~key if DESCENDING else key, origin.to(position.dtype)
    if order is not None:
        origin = tl.load(element(order, strides[1], extents, row, origin), mask=inside).to(position.dtype)
    source = element(x, strides[0], extents, row, origin)
    if WIDTH == 64:
        value = tl.load(source, mask=inside)
    elif TYPE.is_floating():
        value = flip_negatives(key.to(tl.core.get_int_dtype(WIDTH, True))).to(TYPE, bitcast=True)
        value = tl.load(source, mask=inside & ((value == 0) | (value != value)), other=value)
    else:
        value = key.to(TYPE)
    tl.store(element(values, strides[1], extents, row, position), value, mask=inside)
    tl.store(element(indices, strides[1], extents, row, position), origin, mask=inside)


@triton.jit
def tile_kernel(
    tensors, runs, strides, extents,
    DESCENDING: tl.constexpr, ROWS: tl.constexpr, BITS: tl.constexpr, OWN: tl.constexpr, INDEX: tl.constexpr,
):  # fmt: skip
    admit_next()
    x, _, _, order = tensors
    ITEM: tl.constexpr = tl.int32 if x.dtype.element_ty.primitive_bitwidth <= 16 else tl.int64
    tiles = tl.cdiv(extents.length, 1 << BITS)
    program = tl.program_id(0).to(INDEX)
    row = program // tiles * ROWS + tl.arange(0, ROWS)[:, None]
    first, within = program % tiles << BITS, tl.arange(0, 1 << BITS)[None, :]
    position = first + within
    inside = (row < extents.slices) & (position < extents.length)

    source = position
    if order is not None:
        source = tl.load(element(order, strides[1], extents, row, position), mask=inside).to(INDEX)
    value = tl.load(element(x, strides[0], extents, row, source), mask=inside)
    items = item_of(key_of(value, DESCENDING, 0 if order is None else 1), within, ITEM)
    key, origin = parts_of(sort_runs(tl.where(inside, items, padding(ITEM)), BITS, OWN))

    if runs is None:
        store_sorted(key, origin, tensors, strides, extents, row, position, inside, DESCENDING)
    else:
        items = item_of(key, first + origin, runs.dtype.element_ty)
        tl.store(runs + row * extents.length + position, items, mask=inside)


@triton.jit
def count_from_left(left, left_length, right, right_length, taken):
    """How many of the first `taken` of two runs' merge come from the left one. A round has many probes."""
    low, high = tl.maximum(taken - right_length, 0), tl.minimum(taken, left_length)
    while tl.max(high - low) > 0:
        step = tl.cdiv(high - low, PROBES)
        probe = low + step * (tl.arange(0, PROBES)[None, :] + 1) - 1
        is_open = (step > 0) & (probe < high)
        is_taken = tl.load(left + probe, is_open, 0) < tl.load(right + taken - 1 - probe, is_open, 0)
        low += step * tl.sum(is_taken.to(tl.int32), 1, keep_dims=True)
        high = tl.maximum(low, tl.minimum(high, low + step - 1))
    return low


@triton.jit(do_not_specialize=["run"])
def merge_kernel(
    tensors,
    runs,
    merged,
    strides,
    extents,
    run,
    DESCENDING: tl.constexpr,
    BITS: tl.constexpr,
    INDEX: tl.constexpr,
):
    """A program makes one tile of the merge of two runs. The last pass has no `merged`."""
    admit_next()
    await_previous()
    tiles = tl.cdiv(extents.length, 1 << BITS)
    program = tl.program_id(0).to(INDEX)
    row, first = program // tiles, program % tiles << BITS
    start = first // run // 2 * 2 * run
    left_length = tl.minimum(run, extents.length - start)
    right_length = tl.minimum(run, extents.length - start - left_length)
    left = runs + row * extents.length + start
    right = left + left_length

    taken = tl.minimum(first - start + (tl.arange(0, 2)[:, None] << BITS), left_length + right_length)
    from_left = count_from_left(left, left_length, right, right_length, taken)
    left_begin, left_end, right_end = tl.min(from_left), tl.max(from_left), tl.max(taken - from_left)

    # The left part rising, and then the right part falling, are a bitonic run. Padding goes between them.
    within = tl.arange(0, 1 << BITS)
    is_left = within < left_end - left_begin
    right_begin = first - start - left_begin
    backwards = right_begin + (1 << BITS) - 1 - within
    source = left + tl.where(is_left, left_begin + within, left_length + backwards)
    items = tl.load(source, mask=is_left | (backwards < right_end), other=padding(runs.dtype.element_ty))
    items = tl.reshape(merge_bitonic(tl.reshape(items, [2] * BITS), BITS, 0), items.shape)

    position = first + within
    inside = position < extents.length
    if merged is None:
        key, origin = parts_of(items)
        store_sorted(key, origin, tensors, strides, extents, row, position, inside, DESCENDING)
    else:
        tl.store(merged + row * extents.length + position, items, mask=inside)


def sort_by_word(tensors: tuple[Any, ...], dim: int, descending: bool) -> None:
    x, values = tensors[:2]
    plan = slices_of((x, values), (dim,), "unsplit")
    count, length, index = plan.extents.slices, plan.extents.length, plan.tile.index_type
    extents, is_small = plan.extents._replace(steps=1), count * length < MANY_ELEMENTS
    run, own = SMALL_FIRST_TILE if is_small else FIRST_TILES[4 if x.itemsize <= 2 else 8]
    runs = None
    if length <= LONGEST_TILE:
        run = max(2, power_of_two(length))
        own = max(2, run // 512) if is_small else own
    else:
        is_narrow = x.itemsize <= 2 and length <= 1 << 16
        runs = x.new_empty((count, length), dtype=torch.int32 if is_narrow else torch.int64)
    rows = max(1, 32 * own // run)
    tile_kernel[(triton.cdiv(count, rows) * triton.cdiv(length, run),)](
        tensors, runs, plan.strides, extents, descending, rows, run.bit_length() - 1, own - 1, index,
        num_warps=rows * run // (32 * own),
    )  # fmt: skip
    while runs is not None:
        tile, own = SMALL_MERGED_TILE if is_small else MERGED_TILES[runs.itemsize]
        merged = torch.empty_like(runs) if 2 * run < length else None
        merge_kernel[(count * triton.cdiv(length, tile),)](
            tensors, runs, merged, plan.strides, extents, run, descending, tile.bit_length() - 1, index,
            num_warps=tile // (32 * own), **early_start(x.device),
        )  # fmt: skip
        runs, run = merged, 2 * run


def sort_stable(
    self: torch.Tensor, *, stable: bool | None, dim: int = -1, descending: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    dim = wrapped(dim, self.dim())
    triton_type(self.dtype)
    if self.dim() and self.shape[dim] >= 1 << 31:
        raise NotImplementedError("a sorted dimension must have fewer than 2**31 elements")
    values, order = torch.empty_like(self), None
    # 64-bit values are sorted by their low words, and then by their high ones.
    for _ in range(triton.cdiv(self.itemsize, 4)):
        indices = torch.empty_like(values, dtype=torch.int64)
        if self.numel():
            sort_by_word((self, values, indices, order), dim, descending)
        order = indices
    return values, indices
