"""The running sum, which reads its input once.

Where slices are few and long, each tile has a program. It posts its total on a board, and adds up those that
come before it: the tiles of its own group, and the earlier groups. No tile waits for a chain of others, and
the order of the additions is always the same. Programs start in order, so those awaited are running.
"""

import math

import torch
import triton
import triton.language as tl

from ..overlap import admit_next, await_previous, early_start
from .elementwise import arithmetic_type, triton_type
from .slice_tiles import power_of_two
from .slices import element, own_slices, positions, slices_of, wrapped

CLEARED_BLOCK = 1024
# A word on the board has 32 bits of a total, and this bit once it is written.
POSTED = tl.constexpr(1 << 32)


@triton.jit
def clear_kernel(board, words, BLOCK: tl.constexpr):
    """The scan starts at once, and reads its input meanwhile."""
    admit_next()
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(board + i, 0, mask=i < words)


@triton.jit
def post(board, slot, total, mask):
    WORDS: tl.constexpr = total.dtype.primitive_bitwidth // 32
    bits = total.to(tl.uint32 if WORDS == 1 else tl.uint64, bitcast=True).to(tl.int64)
    for word in tl.static_range(WORDS):
        value = (bits >> 32 * word) & (POSTED - 1) | POSTED
        tl.atomic_xchg(board + slot * WORDS + word, value, mask=mask, sem="relaxed")


@triton.jit
def await_sum(board, slots, mask, COMPUTE: tl.constexpr, AXIS: tl.constexpr):
    WORDS: tl.constexpr = COMPUTE.primitive_bitwidth // 32
    bits = tl.zeros(slots.shape, tl.int64)
    for word in tl.static_range(WORDS):
        seen = tl.load(board + slots * WORDS + word, mask=mask, other=POSTED, volatile=True)
        while tl.min((seen >> 32).to(tl.int32)) == 0:
            seen = tl.load(board + slots * WORDS + word, mask=mask, other=POSTED, volatile=True)
        bits |= (seen - POSTED) << 32 * word
    totals = bits.to(tl.int32 if WORDS == 1 else tl.int64).to(COMPUTE, bitcast=True)
    return tl.sum(totals, AXIS, keep_dims=True)


@triton.jit
def sum_before(board, total, number, exists, tile, extents, GROUP: tl.constexpr, AXIS: tl.constexpr):
    """The board has a row for each tile and then one for each group, with a slot for each slice."""
    group, place = tile // GROUP, tile % GROUP
    other = tl.expand_dims(tl.arange(0, GROUP), 1 - AXIS)
    await_previous()
    post(board, tile * extents.slices + number, total, exists)
    slots = (group * GROUP + other) * extents.slices + number
    before = await_sum(board, slots, exists & (other < place), total.dtype, AXIS)
    post(
        board,
        (extents.splits + group) * extents.slices + number,
        before + total,
        exists & (place == GROUP - 1),
    )
    if group > 0:
        slots = (extents.splits + other) * extents.slices + number
        before += await_sum(board, slots, exists & (other < group), total.dtype, AXIS)
    return before


@triton.jit
def cumsum_kernel(
    x, out, board, strides, extents, COMPUTE: tl.constexpr, GROUP: tl.constexpr, TILE: tl.constexpr
):
    number, exists, split = own_slices(extents, TILE)
    before = tl.zeros(number.shape, COMPUTE)
    for step in range(extents.steps):
        position = positions(split + step, TILE)
        inside = exists & (position < extents.length)
        values = tl.load(element(x, strides[0], extents, number, position), mask=inside, other=0)
        values = values.to(out.dtype.element_ty).to(COMPUTE)
        total = tl.sum(values, TILE.axis, keep_dims=True)
        if board is not None:
            before = sum_before(board, total, number, exists, split, extents, GROUP, TILE.axis)
        sums = (tl.cumsum(values, TILE.axis) + before).to(out.dtype.element_ty)
        tl.store(element(out, strides[1], extents, number, position), sums, mask=inside)
        before += total


def cumsum(self: torch.Tensor, dim: int, *, dtype: torch.dtype | None = None) -> torch.Tensor:
    dtype = dtype or (self.dtype if self.is_floating_point() or self.is_complex() else torch.int64)
    dims, out = (wrapped(dim, self.dim()),), self.new_empty(self.shape, dtype=dtype)
    compute = tl.int32 if triton_type(dtype).is_int() and dtype.itemsize < 4 else arithmetic_type(dtype)
    if not self.numel():
        return out
    plan = slices_of((self, out), dims, "scan")
    tiles, board, options = plan.extents.splits, None, {}
    group = max(power_of_two(math.isqrt(tiles - 1) + 1), min(power_of_two(tiles), 512 // plan.tile.slices))
    if tiles > 1:
        words = (tiles + group) * plan.extents.slices * compute.primitive_bitwidth // 32
        board, options = self.new_empty(words, dtype=torch.int64), early_start(self.device)
        clear_kernel[(triton.cdiv(words, CLEARED_BLOCK),)](board, words, CLEARED_BLOCK)
    cumsum_kernel[(plan.programs,)](
        self,
        out,
        board,
        plan.strides,
        plan.extents,
        compute,
        group,
        plan.tile,
        num_warps=plan.warps,
        **options,
    )
    return out
