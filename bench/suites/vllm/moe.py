"""Mixtures of experts: sorting tokens into blocks by expert, and adding up the experts' outputs.

A slot is an index into the flattened topk_ids.
"""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..call import Call
from ..cases import BF16, FP16, FP32, INT32, INT64, Input, Unseen, case, magnitudes, unaligned
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close, Exact
from .custom_op import custom_op
from .recipes import argument_bytes, filled, recipe


def align(
    owners: Tensor, experts: int, block_size: int, slots: Tensor, blocks: Tensor, total: Tensor, idle: int
) -> None:
    """`owners` has each slot's expert, or -1. `idle` marks the blocks that are left over."""
    kept = ((owners >= 0) & (owners < experts)).nonzero().flatten()
    sorted_owners, order = owners[kept].long().sort(stable=True)
    counts = sorted_owners.bincount(minlength=experts)
    padding = -counts % block_size
    positions = torch.arange(len(kept), device=owners.device) + (padding.cumsum(0) - padding)[sorted_owners]
    slots.fill_(len(owners))[positions] = kept[order].int()
    blocks.fill_(idle)[positions // block_size] = sorted_owners.int()
    total.copy_((counts + padding).sum())


def local_experts(topk_ids: Tensor, expert_map: Tensor | None) -> Tensor:
    return (topk_ids if expert_map is None else expert_map[topk_ids]).flatten()


def moe_align_block_size(
    topk_ids: Tensor, num_experts: int, block_size: int, sorted_token_ids: Tensor, experts_ids: Tensor,
    num_tokens_post_pad: Tensor, expert_map: Tensor | None = None,
) -> None:  # fmt: skip
    owners = local_experts(topk_ids, expert_map)
    align(owners, num_experts, block_size, sorted_token_ids, experts_ids, num_tokens_post_pad, idle=0)


def moe_lora_align_block_size(
    topk_ids: Tensor, token_lora_mapping: Tensor, num_experts: int, block_size: int, max_loras: int,
    max_num_tokens_padded: int, max_num_m_blocks: int, sorted_token_ids: Tensor, experts_ids: Tensor,
    num_tokens_post_pad: Tensor, adapter_enabled: Tensor, lora_ids: Tensor, expert_map: Tensor | None = None,
) -> None:  # fmt: skip
    owners = local_experts(topk_ids, expert_map)
    adapters, enabled = token_lora_mapping.repeat_interleave(topk_ids.shape[1]), adapter_enabled.tolist()
    slots, blocks = sorted_token_ids.view(max_loras, -1), experts_ids.view(max_loras, -1)
    for lora in lora_ids[:max_loras].tolist():
        if lora >= 0 and enabled[lora]:
            own = owners.where(adapters == lora, -1)
            align(own, num_experts, block_size, slots[lora], blocks[lora], num_tokens_post_pad[lora], idle=-1)


def batched_moe_align_block_size(
    max_tokens_per_batch: int, block_size: int, expert_num_tokens: Tensor, sorted_ids: Tensor,
    expert_ids: Tensor, num_tokens_post_pad: Tensor,
) -> None:  # fmt: skip
    experts, device = len(expert_num_tokens), expert_num_tokens.device
    is_used = torch.arange(max_tokens_per_batch, device=device) < expert_num_tokens[:, None]
    owners = torch.arange(experts, device=device)[:, None].where(is_used, -1).flatten()
    align(owners, experts, block_size, sorted_ids, expert_ids, num_tokens_post_pad, idle=-1)


def sorted_within_experts(call: Call, values: dict[str, Any]) -> dict[str, Any]:
    """An expert's slots may come in any order, but before its padding."""
    adapters = call.given.get("max_loras", 1)
    slots = values["sorted_token_ids"].view(adapters, -1)
    owners = values["experts_ids"].view(adapters, -1).repeat_interleave(call["block_size"], 1)
    kinds = 2 * owners[:, : slots.shape[1]] + (slots == call["topk_ids"].numel())
    runs = (kinds.diff(prepend=kinds[:, :1]) != 0).cumsum(1)
    return values | {"sorted_token_ids": slots.gather(1, ((runs << 32) + slots).argsort()).flatten()}


def draw_routes(draw: Draw, tokens: int, topk: int, experts: int, skew: float = 1) -> Tensor:
    """Each token's experts are distinct, and some experts are more popular than others."""
    appeal = draw.normal((tokens, experts), FP32) + draw.normal((experts,), FP32, 0.3 * skew)
    return appeal.topk(topk).indices.int()


@recipe
def align_case(
    draw: Draw, tokens: int, topk: int, experts: int, block: int, dtype: torch.dtype = INT32,
    skew: float = 1, mapped: bool = False, loras: int = 0,
) -> dict[str, Any]:  # fmt: skip
    length = tokens * topk + experts * (block - 1)
    length += -length % block if loras else 0
    blocks, copies = -(-length // block), max(loras, 1)
    arguments = {
        "topk_ids": draw_routes(draw, tokens, topk, experts, skew).to(dtype),
        "num_experts": experts,
        "block_size": block,
        "sorted_token_ids": filled(draw, copies * length),
        "experts_ids": filled(draw, copies * blocks),
        "num_tokens_post_pad": filled(draw, copies),
    }
    if mapped:
        arguments["expert_map"] = (draw.permutation(experts, INT32) - experts // 2).clamp(min=-1)
    if loras:
        # From three adapters on one is not listed, and from four on another is switched off.
        order = draw.permutation(loras, INT32)
        listed = torch.cat([order, filled(draw, 1, value=-1)])
        enabled = filled(draw, loras + 1, value=1)
        listed[2:3], enabled[order[3:4]] = -1, 0
        arguments |= {
            "token_lora_mapping": draw.integers((tokens,), INT32, -1, loras),
            "max_loras": loras,
            "max_num_tokens_padded": length,
            "max_num_m_blocks": blocks,
            "adapter_enabled": enabled,
            "lora_ids": listed,
        }
    return arguments


def align_cases() -> Iterator[Case]:
    yield align_case(tokens=133, topk=3, experts=11, block=16)
    yield align_case(tokens=1, topk=8, experts=256, block=8)
    yield align_case(tokens=Unseen(700, 900), topk=4, experts=64, block=32)
    yield align_case(tokens=200, topk=2, experts=8, block=64, dtype=INT64, skew=20)
    yield align_case(tokens=150, topk=4, experts=24, block=4, mapped=True)
    yield align_case(tokens=500, topk=6, experts=160, block=48, mapped=True)
    yield align_case(tokens=64, topk=1, experts=1, block=1)
    yield align_case("medium", tokens=1024, topk=2, experts=8, block=16)
    yield align_case("medium", tokens=11575, topk=4, experts=32, block=32)
    yield align_case("large", tokens=16384, topk=10, experts=64, block=64)
    yield align_case("large", tokens=131072, topk=8, experts=256, block=128)


def lora_cases() -> Iterator[Case]:
    yield align_case(tokens=133, topk=3, experts=11, block=8, loras=2)
    yield align_case(tokens=3, topk=2, experts=8, block=4, loras=4)
    yield align_case(tokens=Unseen(600, 700), topk=4, experts=64, block=16, loras=3)
    yield align_case(tokens=100, topk=2, experts=16, block=4, loras=5, dtype=INT64, skew=20)
    yield align_case(tokens=150, topk=4, experts=24, block=4, loras=1, mapped=True)
    yield align_case("medium", tokens=128, topk=4, experts=16, block=4, loras=2)
    yield align_case("medium", tokens=256, topk=4, experts=16, block=8, loras=4)
    yield align_case("large", tokens=16384, topk=8, experts=128, block=64, loras=8)
    yield align_case("large", tokens=65536, topk=2, experts=8, block=16, loras=16)


@recipe
def batched_case(draw: Draw, experts: int, tokens: int, block: int) -> dict[str, Any]:
    blocks = experts * -(-tokens // block)
    # Some experts are empty, and some are full.
    counts = draw.integers((experts,), INT32, -tokens // 8, tokens + tokens // 8 + 1).clamp(0, tokens)
    return {
        "max_tokens_per_batch": tokens,
        "block_size": block,
        "expert_num_tokens": counts,
        "sorted_ids": filled(draw, blocks * block),
        "expert_ids": filled(draw, blocks),
        "num_tokens_post_pad": filled(draw, 1),
    }


def batched_cases() -> Iterator[Case]:
    yield batched_case(experts=11, tokens=37, block=8)
    yield batched_case(experts=Unseen(33, 60), tokens=32, block=4)
    yield batched_case(experts=3, tokens=1500, block=48)
    yield batched_case(experts=1, tokens=9, block=1)
    yield batched_case(experts=130, tokens=5, block=16)
    yield batched_case("medium", experts=32, tokens=128, block=8)
    yield batched_case("medium", experts=128, tokens=256, block=16)
    yield batched_case("large", experts=256, tokens=16384, block=128)
    yield batched_case("large", experts=32, tokens=65536, block=64)


def moe_sum(input: Tensor, output: Tensor) -> None:
    torch.sum(input, 1, out=output)


def sum_cases() -> Iterator[Case]:
    def summed(size: Any, tokens: Any, topk: int, hidden: Any, dtype: torch.dtype, **traits: Any) -> Case:
        input, output = Input((tokens, topk, hidden), dtype, **traits), Input((tokens, hidden), dtype)
        return case("default", size, input=input, output=output)

    yield summed("small", 13, 3, 53, FP32)
    yield summed("small", Unseen(3, 20), 2, Unseen(40, 90), FP16)
    yield summed("small", 1, 8, 2048, BF16)
    yield summed("small", 37, 4, 32, FP16, layout=unaligned)
    yield summed("small", 5, 1, 96, BF16)
    yield summed("small", 9, 2, 64, FP32, values=magnitudes(1e-20, 1e20, signed=False))
    yield summed("medium", 1024, 2, 512, FP16)
    yield summed("medium", 1024, 4, 4096, BF16)
    yield summed("large", 5333, 4, 4096, FP16)
    yield summed("large", 2048, 8, 7168, BF16)


aligning = functools.partial(custom_op, tolerance=lambda call: Exact())


def lora_traffic(call: Call) -> float:
    """Only the parts of the active adapters are written."""
    listed = call["lora_ids"][: call["max_loras"]]
    share = int(call["adapter_enabled"][listed[listed >= 0]].sum()) / call["max_loras"]
    outputs = sum(each.nbytes for each in call.written().values())
    return float(argument_bytes(call) - (1 - share) * outputs)


ALIGNED = (
    "sorted_token_ids lists the indices into the flattened topk_ids by rising expert, in any order within "
    "one. Each expert's are padded to whole blocks, and the rest is filled, with topk_ids.numel(). "
    "num_tokens_post_pad gets the length before that rest. expert_map first renumbers the experts, which "
    "are at most 1024, and its -1 drops one. experts_ids has an element for each block of the list, and "
    "gets its expert"
)

OPERATORS = [
    aligning(
        moe_align_block_size,
        "Tensor topk_ids, int num_experts, int block_size, Tensor! sorted_token_ids, Tensor! experts_ids, "
        "Tensor! num_tokens_post_pad, Tensor? expert_map=None",
        f"Sorts tokens into blocks by expert. {ALIGNED}, or 0 for the rest.",
        align_cases,
        canonical=sorted_within_experts,
        traffic=argument_bytes,
    ),
    aligning(
        moe_lora_align_block_size,
        "Tensor topk_ids, Tensor token_lora_mapping, int num_experts, int block_size, int max_loras, "
        "int max_num_tokens_padded, int max_num_m_blocks, Tensor! sorted_token_ids, Tensor! experts_ids, "
        "Tensor! num_tokens_post_pad, Tensor adapter_enabled, Tensor lora_ids, Tensor? expert_map=None",
        "Sorts tokens into blocks by expert, for each adapter a among lora_ids[:max_loras] that is not -1 "
        "and has adapter_enabled[a]. Only tokens t with token_lora_mapping[t] == a count. Each output is "
        f"max_loras equal parts, of which a gets part a, and the others stay. Within a part, {ALIGNED}, or "
        "-1 for the rest.",
        lora_cases,
        canonical=sorted_within_experts,
        traffic=lora_traffic,
    ),
    aligning(
        batched_moe_align_block_size,
        "int max_tokens_per_batch, int block_size, Tensor expert_num_tokens, Tensor! sorted_ids, "
        "Tensor! expert_ids, Tensor! num_tokens_post_pad",
        "Lists e * max_tokens_per_batch + i for each expert e and i below its count, and pads each expert's "
        "to whole blocks, and the rest, with experts * max_tokens_per_batch. Writes each block's expert (-1 "
        "for the rest) and the padded total.",
        batched_cases,
        traffic=argument_bytes,
    ),
    custom_op(
        moe_sum,
        "Tensor input, Tensor! output",
        "Sums input [tokens, topk, hidden] over topk.",
        sum_cases,
        tolerance=lambda call: Close(terms=call["input"].shape[1]),
        traffic=argument_bytes,
    ),
]
