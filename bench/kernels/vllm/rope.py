"""Rotary embedding, after an RMS norm of each head if asked. One launch takes queries and keys."""

import torch
import triton
import triton.language as tl

from .rows import element, load_floats, optional_rows, plan_tiles, rows_of


@triton.jit
def load_pairs(x, row, exists, PAIRS: tl.constexpr, BLOCK: tl.constexpr, NEOX: tl.constexpr):
    """The first and the second of each pair: from the two halves, or else neighbours."""
    if NEOX:
        pair = tl.arange(0, BLOCK)[None, :]
        first = load_floats(x, row, pair, exists & (pair < PAIRS))
        second = load_floats(x, row, PAIRS + pair, exists & (pair < PAIRS))
    else:
        column = tl.arange(0, 2 * BLOCK)[None, :]
        both = load_floats(x, row, column, exists & (column < 2 * PAIRS))
        first, second = tl.split(tl.reshape(both, (row.shape[0], BLOCK, 2)))
    return first, second


@triton.jit
def store_pairs(x, row, exists, first, second, PAIRS: tl.constexpr, BLOCK: tl.constexpr, NEOX: tl.constexpr):
    if NEOX:
        pair = tl.arange(0, BLOCK)[None, :]
        tl.store(element(x, row, pair), first, mask=exists & (pair < PAIRS))
        tl.store(element(x, row, PAIRS + pair), second, mask=exists & (pair < PAIRS))
    else:
        column = tl.arange(0, 2 * BLOCK)[None, :]
        tl.store(element(x, row, column), tl.interleave(first, second), mask=exists & (column < 2 * PAIRS))


@triton.jit
def rotate(
    index, x, heads, weight, epsilon, positions, tokens, table,
    ROWS: tl.constexpr, PAIRS: tl.constexpr, BLOCK: tl.constexpr, NEOX: tl.constexpr,
):  # fmt: skip
    row = index * ROWS + tl.arange(0, ROWS)[:, None]
    token = row // heads
    exists = token < tokens
    position = tl.load(positions + token, mask=exists, other=0).to(tl.int32)
    first, second = load_pairs(x, row, exists, PAIRS, BLOCK, NEOX)
    cosine, sine = load_pairs(table, position, exists, PAIRS, BLOCK, True)
    if weight is not None:
        factor = tl.rsqrt(tl.sum(first * first + second * second, 1, keep_dims=True) / (2 * PAIRS) + epsilon)
        weights = load_pairs(weight, tl.zeros((1, 1), tl.int32), True, PAIRS, BLOCK, NEOX)
        first, second = first * factor * weights[0], second * factor * weights[1]
    first, second = first * cosine - second * sine, second * cosine + first * sine
    store_pairs(x, row, exists, first, second, PAIRS, BLOCK, NEOX)


@triton.jit
def rope_kernel(
    query, query_heads, query_weight, key, key_heads, key_weight, epsilon, positions, tokens, table,
    ROWS: tl.constexpr, PAIRS: tl.constexpr, BLOCK: tl.constexpr, NEOX: tl.constexpr,
):  # fmt: skip
    index, for_query = tl.program_id(0), tl.cdiv(tokens * query_heads, ROWS)
    if index < for_query:
        rotate(
            index,
            query,
            query_heads,
            query_weight,
            epsilon,
            positions,
            tokens,
            table,
            ROWS,
            PAIRS,
            BLOCK,
            NEOX,
        )
    elif key is not None:
        index -= for_query
        rotate(index, key, key_heads, key_weight, epsilon, positions, tokens, table, ROWS, PAIRS, BLOCK, NEOX)


def rotate_heads(
    positions: torch.Tensor, query: torch.Tensor, key: torch.Tensor | None, table: torch.Tensor,
    is_neox: bool, weights: tuple[torch.Tensor | None, torch.Tensor | None] = (None, None),
    epsilon: float = 0.0,
) -> None:  # fmt: skip
    """`query` and `key` have the axes of `positions`, then heads and features."""
    width, tokens = table.shape[1], positions.numel()
    if query.shape[:-2] != positions.shape or width > query.shape[-1] or width % 2:
        raise ValueError("the positions or the table of cosines and sines do not fit the heads")
    query_heads, key_heads = query.shape[-2], 0 if key is None else key.shape[-2]
    plan = plan_tiles(tokens * (query_heads + key_heads), width, query.itemsize, whole=True)
    rows = 2 * plan.tile.rows if is_neox and plan.tile.rows * plan.tile.columns < 2048 else plan.tile.rows
    rope_kernel[(triton.cdiv(tokens * query_heads, rows) + triton.cdiv(tokens * key_heads, rows),)](
        rows_of(query), query_heads, optional_rows(weights[0]),
        optional_rows(key), key_heads, optional_rows(weights[1]), epsilon,
        positions.contiguous(), tokens, rows_of(table), rows, width // 2, plan.tile.columns // 2, is_neox,
        num_warps=plan.warps,
    )  # fmt: skip


def rotary_embedding(
    positions: torch.Tensor, query: torch.Tensor, key: torch.Tensor | None, head_size: int,
    cos_sin_cache: torch.Tensor, is_neox: bool,
) -> None:  # fmt: skip
    if positions.numel():
        shape = (*positions.shape, -1, head_size)
        rotate_heads(
            positions, query.view(shape), key if key is None else key.view(shape), cos_sin_cache, is_neox
        )
