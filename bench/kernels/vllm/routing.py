"""Chooses each token's experts. A score and its expert make one integer key, so a choice is one maximum."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .rows import require_contiguous

INDEX_MASK = tl.constexpr(0xFFFF)


@triton.jit
def keys_of(values, index):
    """In the values' order, with the lower index ahead in a tie."""
    if values.dtype.primitive_bitwidth == 16:
        bits = values.to(tl.int16, bitcast=True).to(tl.int32)
        ordered = tl.where(bits < 0, -(bits & 0x7FFF), bits)
    else:
        bits = values.to(tl.int32, bitcast=True)
        ordered = tl.where(bits < 0, -(bits & 0x7FFFFFFF), bits).to(tl.int64)
    return (ordered << 16) | (INDEX_MASK - index)


@triton.jit
def index_of(keys):
    return INDEX_MASK - (keys & INDEX_MASK).to(tl.int32)


@triton.jit
def best_keys(keys, COUNT: tl.constexpr, SLOTS: tl.constexpr):
    """Each row's greatest, in order, and the last of those."""
    last = tl.max(keys, 1, keep_dims=True)
    best = tl.broadcast_to(last, (keys.shape[0], SLOTS))
    for slot in range(1, COUNT):
        # Without a sign, the differences from the keys that were taken wrap around to the least ones.
        last += tl.max((keys - last).to(unsigned(keys.dtype)), 1, keep_dims=True).to(keys.dtype)
        best = tl.where(tl.arange(0, SLOTS) == slot, last, best)
    return best, last


@triton.constexpr_function
def unsigned(dtype):
    return tl.uint32 if dtype.primitive_bitwidth == 32 else tl.uint64


def rows_and_warps(tokens: int, width: int) -> tuple[int, int]:
    """Many experts to a thread take fewer shuffles, once there are tokens enough to fill the GPU."""
    per_thread = 32 if tokens * width >= 1 << 22 else 8
    return max(1, 64 * per_thread // width), 2


@triton.jit
def topk_softmax_kernel(
    logits, weights, ids, sources, tokens, experts,
    RENORMALIZE: tl.constexpr, TOPK: tl.constexpr,
    SLOTS: tl.constexpr, ROWS: tl.constexpr, WIDTH: tl.constexpr,
):  # fmt: skip
    token = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    expert, slot = tl.arange(0, WIDTH)[None, :], tl.arange(0, SLOTS)[None, :]
    row, is_live = logits + token * experts, (token < tokens) & (slot < TOPK)
    values = tl.load(row + expert, mask=(token < tokens) & (expert < experts), other=float("-inf"))
    best, _ = best_keys(keys_of(values, expert), TOPK, SLOTS)
    chosen = tl.load(row + index_of(best), mask=is_live, other=float("-inf")).to(tl.float32)
    greatest = tl.max(chosen, 1, keep_dims=True)
    shares = tl.exp(chosen - greatest)
    total = tl.sum(shares if RENORMALIZE else tl.exp(values - greatest), 1, keep_dims=True)
    tl.store(weights + token * TOPK + slot, shares / total, mask=is_live)
    tl.store(ids + token * TOPK + slot, index_of(best), mask=is_live)
    tl.store(sources + token * TOPK + slot, slot * tokens + token, mask=is_live)


def topk_softmax(
    topk_weights: Tensor, topk_ids: Tensor, token_expert_indices: Tensor, gating_output: Tensor,
    renormalize: bool = False,
) -> None:  # fmt: skip
    require_contiguous(topk_weights, topk_ids, token_expert_indices, gating_output)
    experts, topk = gating_output.shape[-1], topk_weights.shape[-1]
    if not 0 < topk <= experts <= 1 << 14:
        raise ValueError(f"cannot choose {topk} of {experts} experts")
    tokens, width = gating_output.numel() // experts, triton.next_power_of_2(experts)
    rows, warps = rows_and_warps(tokens, width)
    topk_softmax_kernel[(triton.cdiv(tokens, rows),)](
        gating_output, topk_weights, topk_ids, token_expert_indices, tokens, experts,
        renormalize, topk, triton.next_power_of_2(topk), rows, width, num_warps=warps,
    )  # fmt: skip


@triton.jit
def scored(values, IS_SIGMOID: tl.constexpr):
    return tl.sigmoid(values.to(tl.float32)).to(values.dtype) if IS_SIGMOID else values


@triton.jit
def finite_or_least(values):
    return tl.where(tl.abs(values) < float("inf"), values, float("-inf"))


@triton.jit
def merge_two_best(first_a, second_a, first_b, second_b):
    runner_up = tl.maximum(tl.minimum(first_a, first_b), tl.maximum(second_a, second_b))
    return tl.maximum(first_a, first_b), runner_up


@triton.jit
def grouped_topk_kernel(
    scores, bias, weights, ids, factor, tokens, groups, size,
    IS_SIGMOID: tl.constexpr, RENORMALIZE: tl.constexpr, KEPT: tl.constexpr, TOPK: tl.constexpr,
    SLOTS: tl.constexpr, ROWS: tl.constexpr, GROUPS: tl.constexpr, SIZE: tl.constexpr,
):  # fmt: skip
    LEAST: tl.constexpr = float("-inf")
    token = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    group, member = tl.arange(0, GROUPS)[None, :], tl.arange(0, SIZE)[None, None, :]
    expert, exists = group[:, :, None] * size + member, (group[:, :, None] < groups) & (member < size)
    row = scores + token * groups * size
    values = tl.load(row[:, :, None] + expert, mask=(token[:, :, None] < tokens) & exists, other=0.0)
    biased = scored(values, IS_SIGMOID) + tl.load(bias + expert, mask=exists, other=LEAST)

    wide = biased.to(tl.float32)
    first, second = tl.reduce((wide, tl.full(wide.shape, LEAST, tl.float32)), 2, merge_two_best)
    merits = finite_or_least((first + second).to(biased.dtype))
    group_keys = keys_of(merits, group)
    _, least_kept = best_keys(group_keys, KEPT, 1)
    is_routed = tl.sum((merits > LEAST).to(tl.int32), 1, keep_dims=True) >= KEPT
    is_candidate = (group_keys >= least_kept)[:, :, None] & (tl.abs(values) < float("inf"))
    keys = keys_of(tl.where(is_candidate, biased, LEAST), tl.where(exists, expert, INDEX_MASK))
    best, _ = best_keys(keys.reshape(ROWS, GROUPS * SIZE), TOPK, SLOTS)

    slot = tl.arange(0, SLOTS)[None, :]
    is_live = (token < tokens) & (slot < TOPK)
    shares = scored(tl.load(row + index_of(best), mask=is_live, other=0.0), IS_SIGMOID).to(tl.float32)
    if RENORMALIZE:
        shares /= tl.sum(tl.where(is_live, shares, 0.0), 1, keep_dims=True) + 1e-20
    tl.store(weights + token * TOPK + slot, tl.where(is_routed, shares * factor, 1 / TOPK), mask=is_live)
    tl.store(ids + token * TOPK + slot, tl.where(is_routed, index_of(best), slot), mask=is_live)


def grouped_topk(
    scores: Tensor, num_expert_group: int, topk_group: int, topk: int, renormalize: bool,
    routed_scaling_factor: float, bias: Tensor, scoring_func: int = 0,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    require_contiguous(scores, bias)
    tokens, experts = scores.shape
    size = experts // num_expert_group
    if experts % num_expert_group or topk_group > num_expert_group or not 0 < topk <= experts <= 1 << 14:
        raise ValueError(
            f"cannot choose {topk} of {experts} experts in {topk_group} of {num_expert_group} groups"
        )
    if scoring_func not in (0, 1) or bias.dtype != scores.dtype:
        raise ValueError("scoring_func must be 0 or 1, and the bias have the scores' type")
    weights, ids = (scores.new_empty((tokens, topk), dtype=each) for each in (torch.float32, torch.int32))
    shape = triton.next_power_of_2(num_expert_group), triton.next_power_of_2(size)
    rows, warps = rows_and_warps(tokens, shape[0] * shape[1])
    grouped_topk_kernel[(triton.cdiv(tokens, rows),)](
        scores, bias, weights, ids, float(routed_scaling_factor), tokens, num_expert_group, size,
        scoring_func == 1, renormalize, topk_group, topk, triton.next_power_of_2(topk), rows, *shape,
        num_warps=warps,
    )  # fmt: skip
    return weights, ids
