"""Attention over a paged cache, the merging of two results, and the lists of a sparse pattern."""

import torch
import triton
import triton.language as tl

from .paged_attention import paged_attention_v1, paged_attention_v2
from .rows import element, load_floats, parts_of_rows, plan_over, rows_of

__all__ = ["convert_vertical_slash_indexes", "merge_attn_states", "paged_attention_v1", "paged_attention_v2"]

LISTS = tl.constexpr(32)  # in a program: one for each thread of a warp


@triton.jit
def load_level(levels, head, token, exists):
    """Either infinity says that there was nothing to attend to."""
    level = load_floats(levels, head, token, exists)
    return tl.where(level == float("inf"), -float("inf"), level)


@triton.jit
def merge_states_kernel(
    out, out_levels, prefix, prefix_levels, suffix, suffix_levels, heads, count, width, TILE: tl.constexpr
):
    row, column, inside = parts_of_rows(tl.program_id(0), count, width, TILE)
    head, token, exists = row % heads, row // heads, row < count
    first, second = load_floats(prefix, row, column, inside), load_floats(suffix, row, column, inside)
    first_level = load_level(prefix_levels, head, token, exists)
    second_level = load_level(suffix_levels, head, token, exists)
    greatest = tl.maximum(first_level, second_level)
    is_empty = greatest == -float("inf")
    first_weight, second_weight = tl.exp(first_level - greatest), tl.exp(second_level - greatest)
    total = first_weight + second_weight
    merged = first * (first_weight / total) + second * (second_weight / total)
    tl.store(element(out, row, column), tl.where(is_empty, first, merged), mask=inside)
    if out_levels is not None:
        level = tl.where(is_empty, greatest, greatest + tl.log(total))
        is_first = tl.program_id(0) % tl.cdiv(width, TILE.columns) == 0
        tl.store(element(out_levels, head, token), level, mask=exists & is_first)


def merge_attn_states(
    output: torch.Tensor, prefix_output: torch.Tensor, prefix_lse: torch.Tensor, suffix_output: torch.Tensor,
    suffix_lse: torch.Tensor, output_lse: torch.Tensor | None = None,
) -> None:  # fmt: skip
    if not output.shape == prefix_output.shape == suffix_output.shape:
        raise ValueError("the three outputs must have one shape")
    tokens, heads, _ = output.shape
    levels = [
        each if each is None else rows_of(each.view(heads, tokens))
        for each in (output_lse, prefix_lse, suffix_lse)
    ]
    plan = plan_over(output)
    merge_states_kernel[plan.grid](
        rows_of(output), levels[0], rows_of(prefix_output), levels[1], rows_of(suffix_output), levels[2],
        heads, plan.count, plan.width, plan.tile, num_warps=plan.warps,
    )  # fmt: skip


@triton.jit
def take_columns(cursor, columns, verticals, count, start, end, active):
    """Passes the verticals before `end`, and lists those that the range from `start` does not cover."""
    taken, listed, vertical = cursor
    passes = active & (taken < count) & (vertical < end)
    while tl.max(passes.to(tl.int32)) > 0:
        is_outside = passes & (vertical < start)
        tl.store(columns + listed, vertical, mask=is_outside)
        listed += is_outside.to(tl.int32)
        taken += passes.to(tl.int32)
        vertical = tl.load(verticals + tl.minimum(taken, count - 1))
        passes = active & (taken < count) & (vertical < end)
    return taken, listed, vertical


@triton.jit
def clear(start, count):
    for first in range(0, count, 4 * LISTS):
        index = first + tl.arange(0, 4 * LISTS)
        tl.store(start + index, 0, mask=index < count)


@triton.jit
def sparse_lists_kernel(
    block_counts, blocks, column_counts, columns, query_lengths, key_lengths, verticals, slashes,
    heads, rows, vertical_count, slash_count, height, width, CAUSAL: tl.constexpr,
):  # fmt: skip
    """Each thread has a row of query blocks. Slashes extend its range of keys, or else start another."""
    pattern, row = tl.program_id(0).to(tl.int64), tl.program_id(1) * LISTS + tl.arange(0, LISTS)
    queries, keys = tl.load(query_lengths + pattern // heads), tl.load(key_lengths + pattern // heads)
    verticals, slashes = verticals + pattern * vertical_count, slashes + pattern * slash_count
    place, has_queries = pattern * rows + row, (row < rows) & (row * height < queries)
    own_blocks, own_columns = blocks + place * slash_count, columns + place * vertical_count
    limit = (row + 1) * height + (keys - queries if CAUSAL else keys)

    first, owned = (
        pattern * rows + tl.program_id(1) * LISTS,
        tl.minimum(rows - tl.program_id(1) * LISTS, LISTS),
    )
    clear(blocks + first * slash_count, owned * slash_count)
    clear(columns + first * vertical_count, owned * vertical_count)
    tl.debug_barrier()

    zeros = tl.zeros((LISTS,), tl.int32)
    start, end, next_block, listed = zeros, zeros, zeros, zeros
    has_begun, is_open = zeros != 0, has_queries
    cursor = (zeros, zeros, zeros + tl.load(verticals))
    for index in range(slash_count):
        slash = tl.load(slashes + index)
        reach = tl.maximum(limit - slash, height)
        if not CAUSAL:
            is_open &= ~has_begun | (slash >= row * height)
        counts = is_open & (has_begun | (slash < limit) | (index == slash_count - 1))
        is_new = counts & (~has_begun | (reach > end + height))
        is_missing = counts & ~has_begun & (slash > limit)
        start = tl.where(is_missing, limit if CAUSAL else keys, tl.where(is_new, reach - height, start))
        end = tl.where(is_new, start + tl.where(is_missing, width, height), end)
        end += tl.where(counts & ~is_new & (reach > end), height, 0)
        next_block = tl.where(is_new, start, next_block)
        has_begun |= counts
        adds = counts & (next_block < tl.minimum(end, keys))
        tl.store(own_blocks + listed, next_block, mask=adds)
        listed += adds.to(tl.int32)
        next_block += tl.where(adds, width, 0)
        cursor = take_columns(cursor, own_columns, verticals, vertical_count, start, end, counts)
    if not CAUSAL:
        cursor = take_columns(cursor, own_columns, verticals, vertical_count, keys, keys + width, has_queries)
    tl.store(block_counts + place, listed, mask=row < rows)
    tl.store(column_counts + place, cursor[1], mask=row < rows)


def convert_vertical_slash_indexes(
    q_seqlens: torch.Tensor, kv_seqlens: torch.Tensor, vertical_indexes: torch.Tensor,
    slash_indexes: torch.Tensor, context_size: int, block_size_M: int, block_size_N: int, causal: bool = True,
) -> tuple[torch.Tensor, ...]:  # fmt: skip
    (batch, heads, slashes), verticals = slash_indexes.shape, vertical_indexes.shape[2]
    if block_size_N < block_size_M or not slashes or not verticals:
        raise ValueError(
            "blocks must be at least as wide as high, and a pattern needs a slash and a vertical"
        )
    rows = triton.cdiv(context_size, block_size_M)
    lists = tuple(
        [q_seqlens.new_empty((batch, heads, rows, *last)) for last in ((), (slashes,), (), (verticals,))]
    )
    inputs = [each.contiguous() for each in (q_seqlens, kv_seqlens, vertical_indexes, slash_indexes)]
    sparse_lists_kernel[batch * heads, triton.cdiv(rows, LISTS.value)](
        *lists, *inputs, heads, rows, verticals, slashes, block_size_M, block_size_N, causal, num_warps=1
    )
    return lists
