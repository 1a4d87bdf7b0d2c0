"""Attention over a paged cache, and the merging of two results. The family ends in sparse_pattern.py."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import (
    BF16,
    FP16,
    FP32,
    INF,
    NAN,
    Input,
    Layout,
    Unseen,
    Values,
    among,
    case,
    normal,
    sliced,
)
from ..draw import Draw
from ..entry import Case, Size
from . import sparse_pattern
from .custom_op import computed, custom_op
from .paging import QUANTIZED_CACHE, block_table, cache_of, located, scale_of
from .recipes import bounds_of, bytes_of, int32, lengths_of, recipe
from .rounding import CACHE_TYPES, Rounded

PARTITION = 512
SCRATCH = ("exp_sum", "max_logits", "tmp_out")
SPARSITY = (
    "tp_rank", "blocksparse_local_blocks", "blocksparse_vert_stride", "blocksparse_block_size",
    "blocksparse_head_sliding_step",
)  # fmt: skip
NAN_BYTE = 0x7F


def unpaged(cache: torch.Tensor, tables: torch.Tensor, kind: str, like: torch.Tensor) -> torch.Tensor:
    """As [sequence, head, token, feature]."""
    blocks = cache.movedim(3, 2)[tables].transpose(1, 2)
    blocks = blocks if kind == "auto" else blocks.view(CACHE_TYPES[kind])
    return blocks.to(like.dtype, memory_format=torch.contiguous_format).flatten(4).flatten(2, 3)


def paged_attention_v1(
    out: torch.Tensor, query: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor,
    num_kv_heads: int, scale: float, block_tables: torch.Tensor, seq_lens: torch.Tensor, block_size: int,
    max_seq_len: int, alibi_slopes: torch.Tensor | None, kv_cache_dtype: str, k_scale: torch.Tensor,
    v_scale: torch.Tensor, tp_rank: int = 0, blocksparse_local_blocks: int = 0,
    blocksparse_vert_stride: int = 0, blocksparse_block_size: int = 64,
    blocksparse_head_sliding_step: int = 0,
) -> None:  # fmt: skip
    q, is_quantized = computed(query).unflatten(1, (num_kv_heads, -1)), kv_cache_dtype != "auto"
    scores = (
        q
        @ unpaged(key_cache, block_tables, kv_cache_dtype, q).mT
        * (scale * k_scale if is_quantized else scale)
    )
    token, last = torch.arange(scores.shape[3], device=q.device), seq_lens[:, None, None, None] - 1
    is_seen = token <= last
    if alibi_slopes is not None:
        scores += alibi_slopes.view(num_kv_heads, -1, 1) * (token - last)
    if blocksparse_vert_stride > 1:
        step, span = blocksparse_head_sliding_step, token // blocksparse_block_size
        heads = query.shape[1] if step >= 0 else num_kv_heads
        shift = (tp_rank * heads + torch.arange(heads, device=q.device)).view(num_kv_heads, -1, 1) * abs(step)
        is_local = span > last // blocksparse_block_size - blocksparse_local_blocks
        is_seen = is_seen & (is_local | ((span + shift + 1) % blocksparse_vert_stride == 0))
    values = unpaged(value_cache, block_tables, kv_cache_dtype, q).masked_fill_((token > last).mT, 0)
    result = scores.where(is_seen, -INF).softmax(3) @ values
    out.copy_((result * v_scale if is_quantized else result).flatten(1, 2))


def paged_attention_v2(
    out: torch.Tensor, exp_sum: torch.Tensor, max_logits: torch.Tensor, tmp_out: torch.Tensor, *rest: Any
) -> None:
    paged_attention_v1(out, *rest)


def decoding(
    draw: Draw, dtype: torch.dtype, lengths: list[int], heads: list[int], head: int, block: int = 16,
    batch: int = 0, kind: str = "auto", alibi: bool = False, sparsity: list[int] | None = None,
    sharpness: float = 1, layout: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    """`heads` are those of queries and of keys. Slots that hold no token are NaN."""
    lengths, run = lengths_of(draw, batch, lengths), 16 // dtype.itemsize if kind == "auto" else 16
    table, blocks = block_table(draw, lengths, block)
    keys = cache_of(draw, (blocks, heads[1], head // run, block, run), dtype, kind)
    values = cache_of(draw, (blocks, heads[1], head, block), dtype, kind)
    is_free = torch.ones((blocks, block), dtype=torch.bool, device=draw.device)
    is_free[located(table, bounds_of(draw, lengths), sum(lengths), block)] = False
    keys.masked_fill_(is_free[:, None, None, :, None], NAN if kind == "auto" else NAN_BYTE)
    values.masked_fill_(is_free[:, None, None, :], NAN if kind == "auto" else NAN_BYTE)
    return {
        "out": draw.normal((len(lengths), heads[0], head), dtype),
        "query": layout(draw.normal((len(lengths), heads[0] * head), dtype)).unflatten(1, (-1, head)),
        "key_cache": keys, "value_cache": values, "num_kv_heads": heads[1],
        "scale": sharpness / math.sqrt(head), "block_tables": table, "seq_lens": int32(draw, lengths),
        "block_size": block, "max_seq_len": max(lengths),
        "alibi_slopes": draw.uniform(heads[:1], FP32, 0.01, 0.2) if alibi else None, "kv_cache_dtype": kind,
        "k_scale": scale_of(draw), "v_scale": scale_of(draw),
        **(dict(zip(SPARSITY, sparsity, strict=True)) if sparsity else {}),
    }  # fmt: skip


@recipe
def decoding_with_scratch(draw: Draw, **options: Any) -> dict[str, Any]:
    given = decoding(draw, **options)
    out = given["out"]
    shape = (*out.shape[:2], math.ceil(given["max_seq_len"] / PARTITION))
    scratch = (
        draw.normal(shape, FP32),
        draw.normal(shape, FP32),
        draw.normal((*shape, out.shape[2]), out.dtype),
    )
    return given | dict(zip(SCRATCH, scratch, strict=True))


def small_decodings(make: Callable[..., Case]) -> Iterator[Case]:
    yield make(dtype=FP16, lengths=[33, 140], heads=[6, 2], head=64)
    yield make(dtype=BF16, batch=2, lengths=[20, 90], heads=[2, 2], head=80, block=32, layout=sliced)
    yield make(dtype=FP32, lengths=[1, 16, 21], heads=[2, 1], head=32, block=8, alibi=True)
    yield make(dtype=FP16, lengths=[600, 130], heads=[4, 1], head=32)
    yield make(dtype=BF16, lengths=[70], heads=[3, 1], head=128, kind="fp8", alibi=True)
    yield make(dtype=FP16, lengths=[64, 5], heads=[17, 1], head=32, sharpness=30)
    yield make(dtype=FP16, lengths=[150], heads=[4, 2], head=32, sparsity=[1, 2, 3, 16, 1])
    yield make(dtype=BF16, lengths=[200], heads=[4, 2], head=32, sparsity=[0, 1, 4, 32, -1])


def v1_cases() -> Iterator[Case]:
    make = recipe(decoding)
    yield from small_decodings(make)
    yield make("medium", dtype=FP16, batch=16, lengths=[510, 512], heads=[16, 4], head=128)
    yield make("medium", dtype=BF16, batch=71, lengths=[126, 128], heads=[8, 8], head=80, block=32)
    yield make("large", dtype=BF16, batch=80, lengths=[768, 1280], heads=[32, 8], head=128)
    yield make("large", dtype=FP16, batch=96, lengths=[256, 512], heads=[32, 32], head=64, block=32)


def v2_cases() -> Iterator[Case]:
    make = decoding_with_scratch
    yield from small_decodings(make)
    yield make("medium", dtype=FP16, batch=8, lengths=[512, 1024], heads=[16, 8], head=128)
    yield make("medium", dtype=BF16, batch=4, lengths=[128, 256], heads=[8, 8], head=64)
    yield make("large", dtype=BF16, batch=8, lengths=[8192, 12288], heads=[64, 8], head=128)
    yield make("large", dtype=FP16, batch=6, lengths=[3000, 4096], heads=[32, 32], head=128, block=32)


def paged_tolerance(call: Call) -> Rounded:
    """The weights are rounded before they meet the values. That error shrinks as more tokens share it."""
    head = call["query"].shape[2]
    is_even = (
        call["alibi_slopes"] is None
        and call["blocksparse_vert_stride"] <= 1
        and call["scale"] ** 2 * head < 2
    )
    shared = int(call["seq_lens"].min()) if is_even else 1
    return Rounded(call["max_seq_len"] + head, scale=1 / math.sqrt(shared), roundings=4)


def cached_elements(call: Call) -> int:
    return int(2 * call["seq_lens"].sum() * call["num_kv_heads"] * call["query"].shape[2])


PAGED: dict[str, Any] = {
    "tolerance": paged_tolerance,
    "traffic": lambda call: cached_elements(call) * call["key_cache"].itemsize + 2 * call["query"].nbytes,
    "flops": lambda call: 2 * cached_elements(call) * call["query"].shape[1] // call["num_kv_heads"],
    "precision": lambda call: {FP16: "fp16", BF16: "bf16", FP32: "fp32"}[call["query"].dtype],
}


def merge_attn_states(
    output: torch.Tensor, prefix_output: torch.Tensor, prefix_lse: torch.Tensor, suffix_output: torch.Tensor,
    suffix_lse: torch.Tensor, output_lse: torch.Tensor | None = None,
) -> None:  # fmt: skip
    levels = torch.stack((prefix_lse, suffix_lse))
    levels = levels.where(levels != INF, -INF)
    total, (first, second) = levels.logsumexp(0), levels.softmax(0).mT[..., None]
    merged = (prefix_output * first).addcmul_(suffix_output, second)
    output.copy_(merged.where(total.T[..., None] != -INF, prefix_output))
    if output_lse is not None:
        output_lse.copy_(total)


def merge_case(
    x: Input, size: Size = "small", levels: Values | None = None, gives_levels: bool = True
) -> Case:
    lse = Input((x.shape[1], x.shape[0]), FP32, levels or normal(3))
    outputs = {"output": x, "prefix_output": x, "suffix_output": x, "prefix_lse": lse, "suffix_lse": lse}
    return case("default", size, **outputs, **({"output_lse": lse} if gives_levels else {}))


def merge_cases() -> Iterator[Case]:
    yield merge_case(Input((7, 3, 40)))
    yield merge_case(Input((Unseen(2, 9), 4, 64), FP16), gives_levels=False)
    yield merge_case(Input((5, 5, 128), BF16, layout=sliced))
    yield merge_case(Input((13, 6, 16), FP16), levels=among(INF, -INF, 0.5, -2))
    yield merge_case(Input((9, 2, 32), FP32, normal(1e-9)), levels=normal(2, 500))
    yield merge_case(Input((1, 1, 576)))
    yield merge_case(Input((64, 32, 128), FP16), "medium", gives_levels=False)
    yield merge_case(Input((16, 32, 64)), "medium", gives_levels=False)
    yield merge_case(Input((3000, 128, 128), BF16), "large")
    yield merge_case(Input((8192, 32, 96)), "large", gives_levels=False)


PAGED_SIGNATURE = (
    "Tensor query, Tensor key_cache, Tensor value_cache, int num_kv_heads, float scale, Tensor block_tables, "
    "Tensor seq_lens, int block_size, int max_seq_len, Tensor? alibi_slopes, str kv_cache_dtype, Tensor "
    "k_scale, Tensor v_scale, int tp_rank=0, int blocksparse_local_blocks=0, int blocksparse_vert_stride=0, "
    "int blocksparse_block_size=64, int blocksparse_head_sliding_step=0"
)
PAGED_SUMMARY = (
    "out[s, h] = softmax(scale * K @ query[s, h]) @ V over the seq_lens[s] tokens of sequence s, which are "
    "from 1 to max_seq_len. Consecutive heads share a key head. Token t is in slot t % block_size of block "
    "block_tables[s, t // block_size] of key_cache [block, kv_head, D / x, block_size, x] and value_cache "
    "[block, kv_head, D, block_size]; other slots may hold NaN. x features are 16 bytes, and block_size is "
    f"a power of two. alibi_slopes[h] * (t - seq_lens[s] + 1) is added to a score. {QUANTIZED_CACHE}, to be "
    "multiplied by k_scale or v_scale. If blocksparse_vert_stride > 1, the tokens are cut into spans of "
    "blocksparse_block_size, a multiple of block_size. A head then sees only the last "
    "blocksparse_local_blocks spans, and each span j where that stride divides j + 1 + (tp_rank * heads + "
    "h) * |blocksparse_head_sliding_step|; with a negative step, heads and h are the keys'."
)

OPERATORS = [
    custom_op(paged_attention_v1, f"Tensor! out, {PAGED_SIGNATURE}", PAGED_SUMMARY, v1_cases, **PAGED),
    custom_op(
        paged_attention_v2,
        f"Tensor! out, Tensor! exp_sum, Tensor! max_logits, Tensor! tmp_out, {PAGED_SIGNATURE}",
        f"{PAGED_SUMMARY} exp_sum and max_logits [s, h, part] and tmp_out [s, h, part, D] are scratch space "
        "for parts of 512 tokens, and may be left with anything.",
        v2_cases, **PAGED,
        canonical=lambda call, values: {name: each for name, each in values.items() if name not in SCRATCH},
    ),
    custom_op(
        merge_attn_states,
        "Tensor! output, Tensor prefix_output, Tensor prefix_lse, Tensor suffix_output, Tensor suffix_lse, "
        "Tensor!? output_lse=None",
        "Blends two results of attention [token, head, D] by the softmax of their log-sum-exps [head, "
        "token], and gives the log-sum-exp of both. +inf counts as -inf. Where both are that, the output is "
        "prefix_output.",
        merge_cases,
        traffic=bytes_of(
            "output", "prefix_output", "suffix_output", "prefix_lse", "suffix_lse", "output_lse"
        ),
    ),
    sparse_pattern.CONVERSION,
]  # fmt: skip
