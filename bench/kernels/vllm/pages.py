"""Moving tokens' entries between packed tensors and a paged cache, in either direction.

A cache is seen as [block, slot, head, feature], or with the features split in two, in any order in memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from .quantized import as_stored, divided
from .rows import plan_tiles

SECTOR_BYTES = 32
CROSSED_TOKENS = 16


class Move(NamedTuple):
    packed: torch.Tensor  # [token, head, feature], or with no heads
    cache: torch.Tensor
    scale: torch.Tensor | None = None  # of a quantised cache


class Form(NamedTuple):
    """Of a move. A model has few of these, so they are constants."""

    width: int
    head: int
    run: int  # the inner part of the features
    packed_strides: tuple[int, ...]
    cache_strides: tuple[int, ...]
    # A tile is [pieces, tokens, columns]. With narrow pieces, neighbouring threads take neighbouring tokens.
    pieces: int
    columns: int


class Plan(NamedTuple):
    grid: tuple[int]
    forms: tuple[Form, ...]
    tokens: int
    parts: int  # the programs that share a token
    warps: int


def move(packed: torch.Tensor, cache: torch.Tensor, kv_cache_dtype: str, scale: torch.Tensor) -> Move:
    return Move(packed, as_stored(cache, kv_cache_dtype), None if kv_cache_dtype == "auto" else scale)


def form_of(packed: torch.Tensor, cache: torch.Tensor, pieces: int, columns: int) -> Form:
    width = packed.shape[1:].numel()
    if cache.shape[2:].numel() != width or (cache.dim() > 3 and cache.shape[2] != packed.shape[1]):
        raise ValueError(
            f"entries of {list(packed.shape[1:])} do not fit a cache's of {list(cache.shape[2:])}"
        )
    token, *inner = packed.stride()
    block, slot, *outer, step = cache.stride()
    return Form(
        width, packed.shape[-1], cache.shape[-1], (token, *[0, *inner][-2:]),
        (block, slot, *[*outer, 0, 0][:2], step), pieces, min(columns, triton.next_power_of_2(width)),
    )  # fmt: skip


def plan_moves(moves: Sequence[Move], count: int, crossed: bool = False) -> Plan:
    """`crossed` is for a cache in which tokens lie closer together than features."""
    packed = moves[0].packed
    width = max(each.packed.shape[1:].numel() for each in moves)
    plan = plan_tiles(count, width, packed.itemsize)
    tokens, pieces, columns = plan.tile.rows, 1, plan.tile.columns
    if crossed:
        tokens, columns = CROSSED_TOKENS, SECTOR_BYTES // packed.itemsize
        pieces = plan.tile.rows * plan.tile.columns // (tokens * columns)
    forms = tuple([form_of(each.packed, each.cache, pieces, columns) for each in moves])
    parts = triton.cdiv(width, pieces * columns)
    return Plan((triton.cdiv(count, tokens) * parts,), forms, tokens, parts, plan.warps)


def unzipped(moves: Sequence[Move]) -> tuple[object, ...]:
    """The packed tensors, the caches, and the scales if there are any."""
    packed, caches, scales = zip(*moves, strict=True)
    return packed, caches, None if scales[0] is None else scales


@triton.jit
def own_tokens(TOKENS: tl.constexpr, PARTS: tl.constexpr):
    return tl.program_id(0) // PARTS * TOKENS + tl.arange(0, TOKENS)[None, :, None]


@triton.jit
def transfer(
    packed, caches, scales, token, block, slot, exists,
    FORMS: tl.constexpr, PARTS: tl.constexpr, INTO_CACHE: tl.constexpr,
):  # fmt: skip
    """All loads come before the first store, so that they are in flight together."""
    targets, values, masks = (), (), ()
    for i in tl.static_range(len(packed)):
        outer, inner, inside = addresses(packed[i], caches[i], token, block, slot, exists, FORMS[i], PARTS)
        value = tl.load(outer if INTO_CACHE else inner, mask=inside)
        if scales is not None:
            value = value.to(tl.float32)
            value = divided(value, tl.load(scales[i])) if INTO_CACHE else value * tl.load(scales[i])
        targets, values, masks = (
            targets + (inner if INTO_CACHE else outer,),
            values + (value,),
            masks + (inside,),
        )
    for i in tl.static_range(len(packed)):
        tl.store(targets[i], values[i], mask=masks[i])


@triton.jit
def addresses(packed, cache, token, block, slot, exists, FORM: tl.constexpr, PARTS: tl.constexpr):
    piece = tl.program_id(0) % PARTS * FORM.pieces + tl.arange(0, FORM.pieces)[:, None, None]
    column = piece * FORM.columns + tl.arange(0, FORM.columns)[None, None, :]
    head, feature = (column // FORM.head).to(tl.int64), column % FORM.head
    outer = packed + token.to(tl.int64) * FORM.packed_strides[0]
    outer += head * FORM.packed_strides[1] + feature.to(tl.int64) * FORM.packed_strides[2]
    inner = cache + block.to(tl.int64) * FORM.cache_strides[0] + slot.to(tl.int64) * FORM.cache_strides[1]
    inner += head * FORM.cache_strides[2]
    inner += feature // FORM.run * FORM.cache_strides[3] + feature % FORM.run * FORM.cache_strides[4]
    return outer, inner, exists & (column < FORM.width)


@triton.jit
def scatter_kernel(
    packed, caches, scales, slots, count,
    BLOCK: tl.constexpr, FORMS: tl.constexpr, TOKENS: tl.constexpr, PARTS: tl.constexpr,
):  # fmt: skip
    token = own_tokens(TOKENS, PARTS)
    slot = tl.load(slots + token, mask=token < count, other=-1)
    transfer(packed, caches, scales, token, slot // BLOCK, slot % BLOCK, slot >= 0, FORMS, PARTS, True)


def scatter(moves: Sequence[Move], slots: torch.Tensor, crossed: bool = False) -> None:
    """A token with a negative slot is padding."""
    if any(len(each.packed) < len(slots) for each in moves):
        raise ValueError(f"there are fewer tokens than the {len(slots)} of slot_mapping")
    plan = plan_moves(moves, len(slots), crossed)
    scatter_kernel[plan.grid](
        *unzipped(moves), slots.contiguous(), len(slots), moves[0].cache.shape[1], plan.forms, plan.tokens,
        plan.parts, num_warps=plan.warps,
    )  # fmt: skip


@triton.jit
def sequence_of(token, bounds, batch, STEPS: tl.constexpr):
    """The last one that starts at or before the token, by bisection."""
    sequence = tl.zeros_like(token)
    for step in tl.static_range(STEPS - 1, -1, -1):
        further = tl.minimum(sequence + (1 << step), batch - 1)
        sequence = tl.where(tl.load(bounds + further) <= token, further, sequence)
    return sequence


@triton.jit
def gather_kernel(
    packed, caches, scales, table, table_stride, bounds, starts, sequences, batch, count,
    BLOCK: tl.constexpr, FORMS: tl.constexpr, TOKENS: tl.constexpr, PARTS: tl.constexpr, STEPS: tl.constexpr,
):  # fmt: skip
    token = own_tokens(TOKENS, PARTS)
    if sequences is None:
        sequence = sequence_of(token, bounds, batch, STEPS)
    else:
        sequence = tl.load(sequences + token, mask=token < count, other=0)
    position = token - tl.load(bounds + sequence)
    exists = (token < count) & (position >= 0) & (token < tl.load(bounds + sequence + 1))
    if starts is not None:
        position += tl.load(starts + sequence)
    block = tl.load(table + sequence.to(tl.int64) * table_stride + position // BLOCK, mask=exists, other=0)
    transfer(packed, caches, scales, token, block, position % BLOCK, exists, FORMS, PARTS, False)


def gather(
    moves: Sequence[Move], table: torch.Tensor, bounds: torch.Tensor, batch: int, count: int,
    starts: torch.Tensor | None = None, sequences: torch.Tensor | None = None,
) -> None:  # fmt: skip
    """Sequence i has the tokens from bounds[i] to bounds[i + 1], which the cache holds from starts[i] on."""
    if batch >= len(bounds) or any(len(each.packed) < count for each in moves):
        raise ValueError(f"there is no room for {batch} sequences of {count} tokens in all")
    if not batch:
        return
    plan, table = plan_moves(moves, count), table if table.stride(1) == 1 else table.contiguous()
    lists = [each if each is None else each.contiguous() for each in (bounds, starts, sequences)]
    gather_kernel[plan.grid](
        *unzipped(moves), table, table.stride(0), *lists, batch, count, moves[0].cache.shape[1], plan.forms,
        plan.tokens, plan.parts, (batch - 1).bit_length(), num_warps=plan.warps,
    )  # fmt: skip
