"""Mixtures of experts: sorting tokens into blocks by expert, and adding up the experts' outputs."""

from typing import NamedTuple

import triton
import triton.language as tl
from torch import Tensor

from ..overlap import admit_next, await_previous, early_start
from .rows import require_contiguous

CHUNK = 1024
MOST_PROGRAMS = 128  # each reads all the others' counts


class Routes(NamedTuple):
    ids: Tensor
    expert_map: Tensor | None
    token_loras: Tensor | None = None
    lora_ids: Tensor | None = None
    is_enabled: Tensor | None = None


@triton.jit
def adapter_of(routes):
    """The one that this program works for, or -1 if it has nothing to do."""
    lora = 0
    if routes.lora_ids is not None:
        lora = tl.load(routes.lora_ids + tl.program_id(1))
        lora = tl.where(tl.load(routes.is_enabled + lora, mask=lora >= 0, other=0) != 0, lora, -1)
    return lora


@triton.jit
def load_chunk(routes, lora, chunk, count, topk, experts, CHUNK: tl.constexpr):
    """Its slots' experts, and which of them count."""
    slot = chunk * CHUNK + tl.arange(0, CHUNK)
    owner = tl.load(routes.ids + slot, mask=slot < count, other=experts).to(tl.int32)
    if routes.expert_map is not None:
        owner = tl.load(routes.expert_map + owner, mask=(owner >= 0) & (owner < experts), other=-1)
    is_kept = (owner >= 0) & (owner < experts)
    if routes.token_loras is not None:
        is_kept &= tl.load(routes.token_loras + slot // topk, mask=slot < count, other=-1) == lora
    return tl.where(is_kept, owner, 0), is_kept


@triton.jit
def count_kernel(routes, counts, count, topk, experts, rounds, EXPERTS: tl.constexpr, CHUNK: tl.constexpr):
    admit_next()
    lora = adapter_of(routes)
    if lora >= 0:
        own = tl.zeros((EXPERTS,), tl.int32)
        for step in range(rounds):
            owner, is_kept = load_chunk(
                routes, lora, tl.program_id(0) * rounds + step, count, topk, experts, CHUNK
            )
            own += tl.histogram(owner, EXPERTS, mask=is_kept)
        row = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
        tl.store(counts + row * EXPERTS + tl.arange(0, EXPERTS), own)


@triton.jit
def sum_counts(counts, EXPERTS: tl.constexpr):
    """Each expert's slots in all, and those of the programs before this one."""
    ROWS: tl.constexpr = 4096 // EXPERTS
    counts += tl.program_id(1) * tl.num_programs(0) * EXPERTS + tl.arange(0, EXPERTS)[None, :]
    totals, earlier = tl.zeros((ROWS, EXPERTS), tl.int32), tl.zeros((ROWS, EXPERTS), tl.int32)
    for first in range(0, tl.num_programs(0), ROWS):
        row = first + tl.arange(0, ROWS)[:, None]
        some = tl.load(counts + row * EXPERTS, mask=row < tl.num_programs(0), other=0)
        totals += some
        earlier += tl.where(row < tl.program_id(0), some, 0)
    return tl.sum(totals, 0), tl.sum(earlier, 0)


@triton.jit
def fill_rest(out, start, end, value, BLOCK: tl.constexpr):
    """The programs along the grid's first axis share the work."""
    for first in range(start // BLOCK * BLOCK + tl.program_id(0) * BLOCK, end, tl.num_programs(0) * BLOCK):
        i = first + tl.arange(0, BLOCK)
        tl.store(out + i, value, mask=(i >= start) & (i < end))


@triton.jit
def align_kernel(
    routes, counts, slots, blocks, total, count, topk, experts, rounds, slot_count, block_count,
    BLOCK_SIZE: tl.constexpr, PADDING: tl.constexpr, EXPERTS: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """A counting sort, in which a program sorts its chunks on their own. A lone chunk needs no `counts`."""
    lora = adapter_of(routes)
    await_previous()
    if lora >= 0:
        slots += tl.cast(lora, tl.int64) * slot_count
        blocks += tl.cast(lora, tl.int64) * block_count
        if counts is None:
            owner, is_kept = load_chunk(routes, lora, 0, count, topk, experts, CHUNK)
            sizes, earlier = tl.histogram(owner, EXPERTS, mask=is_kept), 0
        else:
            sizes, earlier = sum_counts(counts, EXPERTS)
        padded = tl.cdiv(sizes, BLOCK_SIZE) * BLOCK_SIZE
        starts, end = tl.cumsum(padded, 0) - padded, tl.sum(padded)
        for first in range(tl.program_id(0) * PADDING, BLOCK_SIZE, tl.num_programs(0) * PADDING):
            beyond = sizes[:, None] + first + tl.arange(0, PADDING)[None, :]
            tl.store(slots + starts[:, None] + beyond, count, mask=beyond < padded[:, None])
        fill_rest(slots, end, slot_count, count, CHUNK)
        fill_rest(blocks, end // BLOCK_SIZE, block_count, 0 if routes.lora_ids is None else -1, CHUNK)
        tl.store(total + lora, end, mask=tl.program_id(0) == 0)

        cursors, i = starts + earlier, tl.arange(0, CHUNK)
        for chunk in range(tl.program_id(0) * rounds, (tl.program_id(0) + 1) * rounds):
            owner, is_kept = load_chunk(routes, lora, chunk, count, topk, experts, CHUNK)
            own = tl.histogram(owner, EXPERTS, mask=is_kept)
            keys = tl.sort(tl.where(is_kept, owner, EXPERTS) * CHUNK + i)
            cursors += own
            position = tl.gather(cursors - tl.cumsum(own, 0), keys // CHUNK % EXPERTS, 0) + i
            is_live = keys < EXPERTS * CHUNK
            tl.store(slots + position, chunk * CHUNK + keys % CHUNK, mask=is_live)
            tl.store(
                blocks + position // BLOCK_SIZE, keys // CHUNK, mask=is_live & (position % BLOCK_SIZE == 0)
            )


def align(
    routes: Routes, experts: int, block_size: int, slots: Tensor, blocks: Tensor, total: Tensor,
    slot_count: int, block_count: int, adapters: int = 1,
) -> None:  # fmt: skip
    require_contiguous(*routes, slots, blocks, total)
    if experts > 1024 or slot_count >= 1 << 30:
        raise ValueError("there can be at most 1024 experts, and under 2^30 slots")
    count, topk, bins = routes.ids.numel(), routes.ids.shape[-1], max(32, triton.next_power_of_2(experts))
    chunk = min(CHUNK, max(256, triton.next_power_of_2(count)))
    chunks = max(1, triton.cdiv(count, chunk))
    rounds = triton.cdiv(chunks, MOST_PROGRAMS)
    grid, counts, options = (triton.cdiv(chunks, rounds), adapters), None, {}
    if chunks > 1:
        counts, options = slots.new_empty((*grid, bins)), early_start(slots.device)
        count_kernel[grid](routes, counts, count, topk, experts, rounds, bins, chunk, num_warps=8)
    align_kernel[grid](
        routes, counts, slots, blocks, total, count, topk, experts, rounds, slot_count, block_count,
        block_size, min(8, triton.next_power_of_2(block_size)), bins, chunk, num_warps=8, **options,
    )  # fmt: skip


def moe_align_block_size(
    topk_ids: Tensor, num_experts: int, block_size: int, sorted_token_ids: Tensor, experts_ids: Tensor,
    num_tokens_post_pad: Tensor, expert_map: Tensor | None = None,
) -> None:  # fmt: skip
    slot_count = len(sorted_token_ids)
    align(
        Routes(topk_ids, expert_map), num_experts, block_size, sorted_token_ids, experts_ids,
        num_tokens_post_pad, slot_count, min(len(experts_ids), triton.cdiv(slot_count, block_size)),
    )  # fmt: skip


def moe_lora_align_block_size(
    topk_ids: Tensor, token_lora_mapping: Tensor, num_experts: int, block_size: int, max_loras: int,
    max_num_tokens_padded: int, max_num_m_blocks: int, sorted_token_ids: Tensor, experts_ids: Tensor,
    num_tokens_post_pad: Tensor, adapter_enabled: Tensor, lora_ids: Tensor, expert_map: Tensor | None = None,
) -> None:  # fmt: skip
    align(
        Routes(topk_ids, expert_map, token_lora_mapping, lora_ids, adapter_enabled), num_experts, block_size,
        sorted_token_ids, experts_ids, num_tokens_post_pad, max_num_tokens_padded, max_num_m_blocks,
        adapters=max_loras,
    )  # fmt: skip


@triton.jit
def batched_align_kernel(
    counts, slots, blocks, total, tokens, room,
    BLOCK_SIZE: tl.constexpr, EXPERTS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """A program writes a piece of its expert's list, and the same piece of that expert's room if unused."""
    expert, experts, each = tl.program_id(0), tl.num_programs(0), tl.arange(0, EXPERTS)
    padded = tl.cdiv(tl.load(counts + each, mask=each < experts, other=0), BLOCK_SIZE) * BLOCK_SIZE
    start, end, count = tl.sum(tl.where(each < expert, padded, 0)), tl.sum(padded), tl.load(counts + expert)
    start = tl.multiple_of(start, BLOCK_SIZE & -BLOCK_SIZE)
    end = tl.multiple_of(end, BLOCK_SIZE & -BLOCK_SIZE)
    i = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    is_listed = i < tl.cdiv(count, BLOCK_SIZE) * BLOCK_SIZE
    tl.store(slots + start + i, tl.where(i < count, expert * tokens + i, experts * tokens), mask=is_listed)
    tl.store(blocks + (start + i) // BLOCK_SIZE, expert, mask=is_listed & (i % BLOCK_SIZE == 0))
    spare = expert * room + i
    is_spare = (i < room) & (spare >= end)
    tl.store(slots + spare, experts * tokens, mask=is_spare)
    tl.store(blocks + spare // BLOCK_SIZE, -1, mask=is_spare & (i % BLOCK_SIZE == 0))
    tl.store(total, end, mask=expert + tl.program_id(1) == 0)


def batched_moe_align_block_size(
    max_tokens_per_batch: int, block_size: int, expert_num_tokens: Tensor, sorted_ids: Tensor,
    expert_ids: Tensor, num_tokens_post_pad: Tensor,
) -> None:  # fmt: skip
    require_contiguous(expert_num_tokens, sorted_ids, expert_ids)
    experts, room = len(expert_num_tokens), triton.cdiv(max_tokens_per_batch, block_size) * block_size
    if len(sorted_ids) != experts * room or len(expert_ids) * block_size != experts * room:
        raise ValueError("sorted_ids and expert_ids must have room for every expert's blocks, and no more")
    block = min(2048, max(128, triton.next_power_of_2(room)))
    batched_align_kernel[(experts, max(1, triton.cdiv(room, block)))](
        expert_num_tokens, sorted_ids, expert_ids, num_tokens_post_pad, max_tokens_per_batch, room,
        block_size, triton.next_power_of_2(experts), block,
    )  # fmt: skip


@triton.jit
def sum_kernel(input, output, hidden, TOPK: tl.constexpr, BLOCK: tl.constexpr):
    pieces = tl.cdiv(hidden, BLOCK)
    token, i = (
        (tl.program_id(0) // pieces).to(tl.int64),
        tl.program_id(0) % pieces * BLOCK + tl.arange(0, BLOCK),
    )
    total = tl.zeros((BLOCK,), tl.float32)
    for choice in tl.static_range(TOPK):
        total += tl.load(input + (token * TOPK + choice) * hidden + i, mask=i < hidden)
    tl.store(output + token * hidden + i, total, mask=i < hidden)


def moe_sum(input: Tensor, output: Tensor) -> None:
    require_contiguous(input, output)
    if input.dim() != 3 or output.numel() != len(input) * input.shape[2]:
        raise ValueError("input must be [tokens, topk, hidden], and output [tokens, hidden]")
    tokens, topk, hidden = input.shape
    block = min(1024, max(256, triton.next_power_of_2(hidden)))
    sum_kernel[(tokens * triton.cdiv(hidden, block),)](
        input, output, hidden, topk, block, num_warps=block // 256
    )
