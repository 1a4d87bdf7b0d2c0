"""The key blocks and columns that a pattern of verticals and slashes leaves to each block of queries."""

from collections.abc import Iterator
from typing import Any

import torch

from ..cases import FP32, INT32
from ..draw import Draw
from ..entry import Case
from ..tolerance import Exact
from .custom_op import custom_op
from .recipes import int32, recipe


def listed(values: torch.Tensor, is_kept: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The number kept along the last axis, and those values in order before zeros."""
    order = (~is_kept).byte().argsort(dim=-1, stable=True)
    return is_kept.sum(-1).int(), (values * is_kept).gather(-1, order).int()


def ranges(reaches: torch.Tensor, height: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The start and the end of the current range after each slash. A reach of 0 changes nothing."""
    end, ends = torch.full_like(reaches[..., 0], -height), []
    for reach in reaches.unbind(-1):
        end = reach.where(reach > end + height, end + height * (reach > end.clamp(min=0)))
        ends.append(end)
    after = torch.stack(ends, -1)
    is_new = after.diff(prepend=torch.full_like(after[..., :1], -height)) > height
    return ((after - height) * is_new).cummax(-1).values, after


def convert_vertical_slash_indexes(
    q_seqlens: torch.Tensor, kv_seqlens: torch.Tensor, vertical_indexes: torch.Tensor,
    slash_indexes: torch.Tensor, context_size: int, block_size_M: int, block_size_N: int, causal: bool = True,
) -> tuple[torch.Tensor, ...]:  # fmt: skip
    height, width = block_size_M, block_size_N
    queries, keys = q_seqlens.view(-1, 1, 1, 1), kv_seqlens.view(-1, 1, 1, 1)
    top = torch.arange(0, context_size, height, device=keys.device)[:, None]
    slashes, limit = slash_indexes[:, :, None], top + height + (keys - queries if causal else keys)

    # From the first slash that the block reaches, or else the last.
    counts = (slashes < limit).cumsum(-1) > 0
    counts[..., -1] = True
    is_later = counts.cumsum(-1) > 1
    is_missing = (counts & ~is_later & (slashes > limit)).any(-1, keepdim=True)
    if not causal:
        counts &= (is_later & (slashes < top)).cumsum(-1) == 0
    starts, ends = ranges((limit - slashes).clamp(min=height) * counts, height)
    beyond = limit if causal else keys
    starts, ends = starts.where(~is_missing, beyond), ends.where(~(is_missing & counts), beyond + width)

    # A slash adds at most one block to its range: the last.
    last = starts + (ends.minimum(keys) - starts - 1) // width * width
    last = last.where(last >= starts, -1).cummax(-1).values
    adds = last.diff(prepend=torch.full_like(last[..., :1], -1)) > 0

    verticals = vertical_indexes[:, :, None].expand(*ends.shape[:3], -1)
    passed_by = torch.searchsorted(ends, verticals.cummax(-1).values.long(), right=True)
    start = torch.cat((starts, (keys * (not causal)).expand_as(starts[..., :1])), -1).gather(-1, passed_by)
    return *listed(last, adds & (top < queries)), *listed(verticals, (verticals < start) & (top < queries))


@recipe
def pattern(
    draw: Draw, queries: list[int], keys: list[int], heads: int, verticals: int, slashes: int,
    block: list[int], causal: bool = True, ordered: bool = True,
) -> dict[str, Any]:  # fmt: skip
    lengths = int32(draw, keys)

    def indexes(count: int, ends: torch.Tensor, descending: bool) -> torch.Tensor:
        chosen = (draw.uniform((len(keys), heads, count), FP32, 0, 0.999) * ends[:, None, None]).to(INT32)
        return chosen.sort(descending=descending).values if ordered else chosen

    return {
        "q_seqlens": int32(draw, queries), "kv_seqlens": lengths,
        "vertical_indexes": indexes(verticals, lengths, False),
        "slash_indexes": indexes(slashes, lengths if causal else lengths + max(queries), True),
        "context_size": max(queries), "block_size_M": block[0], "block_size_N": block[1], "causal": causal,
    }  # fmt: skip


def cases() -> Iterator[Case]:
    few: dict[str, Any] = {"heads": 3, "verticals": 9, "slashes": 7}
    yield pattern(queries=[50, 37], keys=[90, 37], **few, block=[4, 4])
    yield pattern(queries=[70, 9], keys=[120, 64], **few, block=[8, 8], causal=False)
    yield pattern(queries=[140], keys=[140], heads=4, verticals=5, slashes=1, block=[4, 4])
    yield pattern(queries=[30, 64], keys=[200, 64], **few, block=[4, 8])
    yield pattern(queries=[16, 16], keys=[32, 32], **few, block=[8, 8], ordered=False)
    yield pattern(queries=[40], keys=[60], **few, block=[2, 4], causal=False, ordered=False)
    yield pattern(queries=[700], keys=[900], heads=2, verticals=1, slashes=40, block=[64, 64])
    yield pattern(
        "medium",
        queries=[64] * 16,
        keys=[128] * 16,
        heads=64,
        verticals=64,
        slashes=64,
        block=[16, 16],
    )
    yield pattern("medium", queries=[16] * 4, keys=[32] * 4, heads=16, verticals=16, slashes=16, block=[8, 8])
    yield pattern(
        "large",
        queries=[65536] * 2,
        keys=[65536] * 2,
        heads=32,
        verticals=128,
        slashes=64,
        block=[64, 64],
    )
    yield pattern(
        "large", queries=[32768] * 4, keys=[50000] * 4, heads=28, verticals=100, slashes=100,
        block=[64, 64], causal=False,
    )  # fmt: skip


CONVERSION = custom_op(
    convert_vertical_slash_indexes,
    "Tensor q_seqlens, Tensor kv_seqlens, Tensor vertical_indexes, Tensor slash_indexes, int context_size, "
    "int block_size_M, int block_size_N, bool causal=True",
    "Returns the int32 block_count, block_offset, column_count and column_index. For each [batch, head, "
    "block of M of the context_size queries], they have a count and a list as long as the slashes, then the "
    "same for the verticals. The indexes are [batch, head, at least one], and N >= M. All else is 0, as are "
    "blocks that start at or past q_seqlen. Let L be the block's start plus M plus kv_seqlen, less q_seqlen "
    "if causal. Slashes s count in their order, from the first below L (or else the last); if not causal, "
    "only up to and without a later one that is below the block's start. Each reaches r = max(L - s, M). "
    "The first, and any with r > end + M, starts the range [start, end) = [r - M, r); else r > end adds M "
    "to end. If the first is above L, its range is the N keys from L (from kv_seqlen if not causal). Each "
    "range, cut at kv_seqlen, is listed as offsets from its start in steps of N. After each slash that "
    "counts, the next verticals are passed while they are below end, and listed if below start. Those left "
    "at last are listed only if not causal.",
    cases, tolerance=lambda call: Exact(),
)  # fmt: skip
