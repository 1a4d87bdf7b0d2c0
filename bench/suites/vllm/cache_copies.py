"""Copying from a paged cache: whole blocks, or the tokens of sequences."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import BF16, FP16, FP32, INT32, Layout, Unseen, sliced
from ..draw import Draw
from ..entry import Case
from ..outputs import tensors
from ..tolerance import Close, Exact
from .custom_op import computed, custom_op
from .paging import QUANTIZED_CACHE, block_table, cache_of, located, scale_of
from .recipes import bounds_of, bytes_of, int32, lengths_of, recipe
from .rounding import CACHE_TYPES

BYTES = torch.uint8


def swap_blocks(src: torch.Tensor, dst: torch.Tensor, block_mapping: torch.Tensor) -> None:
    sources, targets = block_mapping.to(src.device).unbind(1)
    dst[targets] = src[sources]


def copy_blocks_mla(kv_caches: list[torch.Tensor], block_mapping: torch.Tensor) -> None:
    for cache in kv_caches:
        swap_blocks(cache, cache, block_mapping)


def copy_blocks(
    key_caches: list[torch.Tensor], value_caches: list[torch.Tensor], block_mapping: torch.Tensor
) -> None:
    copy_blocks_mla([*key_caches, *value_caches], block_mapping)


def pairs_of(draw: Draw, blocks: int, pairs: int, sources: int) -> torch.Tensor:
    """No block is written twice, or both read and written. Fewer sources than pairs are used in turn."""
    order = draw.permutation(blocks)
    turns = torch.arange(pairs, device=draw.device) % (sources or pairs)
    return torch.stack((order[pairs + turns], order[:pairs]), 1)


@recipe
def layered(
    draw: Draw, dtype: torch.dtype, layers: int, cache: list[int], pairs: int, sources: int = 0
) -> dict[str, Any]:
    keys, values = ([draw.values(cache, dtype) for _ in range(layers)] for _ in "kv")
    return {
        "key_caches": keys,
        "value_caches": values,
        "block_mapping": pairs_of(draw, cache[0], pairs, sources),
    }


@recipe
def joint(
    draw: Draw, dtype: torch.dtype, layers: int, cache: list[int], pairs: int, sources: int = 0
) -> dict[str, Any]:
    caches = [draw.values(cache, dtype) for _ in range(layers)]
    return {"kv_caches": caches, "block_mapping": pairs_of(draw, cache[0], pairs, sources)}


@recipe
def two_caches(
    draw: Draw, dtype: torch.dtype, cache: list[int], pairs: int, sources: int = 0
) -> dict[str, Any]:
    old, new = draw.permutation(cache[0]), draw.permutation(cache[0] + 1)
    mapping = torch.stack((old[torch.arange(pairs, device=draw.device) % (sources or pairs)], new[:pairs]), 1)
    target = draw.values((cache[0] + 1, *cache[1:]), dtype)
    return {"src": draw.values(cache, dtype), "dst": target, "block_mapping": mapping}


def small_copies(make: Callable[..., Case]) -> Iterator[Case]:
    yield make(dtype=FP16, layers=2, cache=[9, 3, 40], pairs=3)
    yield make(dtype=BF16, layers=3, cache=[11, 2, Unseen(20, 90)], pairs=7, sources=2)
    yield make(dtype=FP32, layers=1, cache=[4, 2, 576], pairs=2)
    yield make(dtype=BYTES, layers=5, cache=[5, 4, 48], pairs=1)


def layered_cases() -> Iterator[Case]:
    yield from small_copies(layered)
    yield layered(dtype=FP16, layers=1, cache=[6, 2, 4, 8, 8], pairs=2)
    yield layered("medium", dtype=FP16, layers=1, cache=[128, 16, 128, 32], pairs=16)
    yield layered("medium", dtype=FP16, layers=1, cache=[64, 4, 64, 32], pairs=8)
    yield layered("large", dtype=BF16, layers=16, cache=[256, 8, 128, 16], pairs=128)
    yield layered("large", dtype=FP16, layers=2, cache=[320, 40, 80, 32], pairs=150)


def joint_cases() -> Iterator[Case]:
    yield from small_copies(joint)
    yield joint("medium", dtype=FP16, layers=1, cache=[256, 64, 576], pairs=32)
    yield joint("medium", dtype=FP16, layers=1, cache=[128, 16, 576], pairs=16)
    yield joint("large", dtype=BF16, layers=27, cache=[128, 64, 576], pairs=64)
    yield joint("large", dtype=FP16, layers=4, cache=[3400, 16, 576], pairs=1700)


def swap_cases() -> Iterator[Case]:
    yield two_caches(dtype=FP16, cache=[9, 3, 40], pairs=5)
    yield two_caches(dtype=BF16, cache=[11, 2, Unseen(20, 90)], pairs=7, sources=2)
    yield two_caches(dtype=FP32, cache=[3, 2, 4, 16, 8], pairs=3)
    yield two_caches(dtype=BYTES, cache=[1, 16, 64], pairs=1)
    yield two_caches("medium", dtype=FP16, cache=[512, 32, 128], pairs=256)
    yield two_caches("medium", dtype=BF16, cache=[32, 64, 256], pairs=16)
    yield two_caches("large", dtype=BF16, cache=[1280, 16, 32, 128], pairs=1200)
    yield two_caches("large", dtype=FP16, cache=[2200, 64, 576], pairs=2000)


def block_bytes(call: Call) -> float:
    mapping = call["block_mapping"]
    blocks = len(mapping) + len(mapping[:, 0].unique())
    return float(blocks * sum(each[0].nbytes for each in tensors(call.written()).values()))


def cp_gather_cache(
    src_cache: torch.Tensor, dst: torch.Tensor, block_table: torch.Tensor, cu_seq_lens: torch.Tensor,
    batch_size: int, seq_starts: torch.Tensor | None = None,
) -> None:  # fmt: skip
    count = int(cu_seq_lens[batch_size])
    dst[:count] = src_cache[located(block_table, cu_seq_lens, count, src_cache.shape[1], seq_starts)]


def gather_and_maybe_dequant_cache(
    src_cache: torch.Tensor, dst: torch.Tensor, block_table: torch.Tensor, cu_seq_lens: torch.Tensor,
    token_to_seq: torch.Tensor, num_tokens: int, kv_cache_dtype: str, scale: torch.Tensor,
    seq_starts: torch.Tensor | None = None,
) -> None:  # fmt: skip
    entries = src_cache[located(block_table, cu_seq_lens, num_tokens, src_cache.shape[1], seq_starts)]
    if kv_cache_dtype != "auto":
        entries = computed(entries.view(CACHE_TYPES[kv_cache_dtype])) * scale
    dst[:num_tokens] = entries


def cp_gather_indexer_k_quant_cache(
    kv_cache: torch.Tensor, dst_k: torch.Tensor, dst_scale: torch.Tensor, block_table: torch.Tensor,
    cu_seq_lens: torch.Tensor,
) -> None:  # fmt: skip
    block = kv_cache.shape[1]
    places = located(block_table, cu_seq_lens, len(dst_k), block)
    regions = kv_cache.flatten(1).split((block * dst_k.shape[1], block * dst_scale.shape[1]), 1)
    for packed, region in zip((dst_k, dst_scale), regions, strict=True):
        packed.copy_(region.unflatten(1, (block, -1))[places])


def sequences(
    draw: Draw, dtype: torch.dtype, lengths: list[int], entry: list[int], block: int, batch: int = 0,
    kind: str = "auto", starts: bool = False, spare: int = 0, layout: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    """`dst` has `spare` more rows than there are tokens."""
    lengths = lengths_of(draw, batch, lengths)
    skipped = [draw.extent(0, 2 * block) * starts for _ in lengths]
    table, blocks = block_table(draw, [a + b for a, b in zip(lengths, skipped, strict=True)], block)
    return {
        "src_cache": layout(cache_of(draw, (blocks, block, *entry), dtype, kind)),
        "dst": layout(draw.values((sum(lengths) + spare, *entry), dtype)),
        "block_table": table,
        "cu_seq_lens": bounds_of(draw, lengths),
        "seq_starts": int32(draw, skipped) if starts else None,
    }


@recipe
def plain_sequences(draw: Draw, **options: Any) -> dict[str, Any]:
    given = sequences(draw, **options)
    return given | {"batch_size": len(given["block_table"])}


@recipe
def latent_sequences(draw: Draw, kind: str = "auto", spare: int = 0, **options: Any) -> dict[str, Any]:
    given = sequences(draw, entry=[576], kind=kind, spare=spare, **options)
    count, bounds = len(given["dst"]) - spare, given["cu_seq_lens"]
    owners = torch.searchsorted(bounds, torch.arange(count, dtype=INT32, device=draw.device), right=True) - 1
    return given | {
        "token_to_seq": owners.int(),
        "num_tokens": count,
        "kv_cache_dtype": kind,
        "scale": scale_of(draw),
    }


@recipe
def indexer_sequences(
    draw: Draw, lengths: list[int], head: int, block: int, batch: int = 0
) -> dict[str, Any]:
    lengths, scale_bytes = lengths_of(draw, batch, lengths), head // 128 * 4
    table, blocks = block_table(draw, lengths, block)
    return {
        "kv_cache": draw.integers((blocks, block, head + scale_bytes), BYTES, 0, 256),
        "dst_k": draw.values((sum(lengths), head), BYTES),
        "dst_scale": draw.values((sum(lengths), scale_bytes), BYTES),
        "block_table": table,
        "cu_seq_lens": bounds_of(draw, lengths),
    }


def gather_cases() -> Iterator[Case]:
    make = plain_sequences
    yield make(dtype=FP16, lengths=[5, 11, 3], entry=[3, 24], block=4)
    yield make(dtype=BF16, batch=7, lengths=[1, 9], entry=[64], block=3, starts=True, spare=2)
    yield make(dtype=FP32, lengths=[0, 4, 0, 0, 17, 0], entry=[33], block=8, layout=sliced)
    yield make(dtype=BYTES, lengths=[6], entry=[576], block=2, starts=True)
    yield make(dtype=FP16, lengths=[1, 2], entry=[9, 128], block=1)
    yield make("medium", dtype=FP16, batch=8, lengths=[256, 512], entry=[8, 256], block=32)
    yield make("medium", dtype=FP16, batch=4, lengths=[64, 128], entry=[4, 128], block=16)
    yield make("large", dtype=BF16, batch=60, lengths=[1000, 3000], entry=[576], block=64, starts=True)
    yield make("large", dtype=FP16, batch=128, lengths=[100, 900], entry=[8, 128], block=16)


def dequant_cases() -> Iterator[Case]:
    make = latent_sequences
    yield make(dtype=FP16, lengths=[3, 5, 1], block=2)
    yield make(dtype=BF16, batch=4, lengths=[1, 4], block=3, starts=True, spare=2)
    yield make(dtype=FP32, lengths=[0, 4, 0, 2], block=4, kind="fp8", layout=sliced)
    yield make(dtype=BF16, lengths=[7], block=4, kind="fp8", starts=True)
    yield make("medium", dtype=FP16, batch=8, lengths=[512, 1024], block=64)
    yield make("medium", dtype=FP16, batch=4, lengths=[128, 256], block=32)
    yield make("large", dtype=FP16, batch=60, lengths=[1000, 3000], block=16)
    yield make("large", dtype=BF16, batch=32, lengths=[3000, 5000], block=64, kind="fp8", starts=True)


def indexer_cases() -> Iterator[Case]:
    make = indexer_sequences
    yield make(lengths=[5, 11, 3], head=128, block=4)
    yield make(batch=7, lengths=[1, 20], head=256, block=16)
    yield make(lengths=[0, 4, 0, 0, 70, 0], head=128, block=64)
    yield make(lengths=[1], head=384, block=4)
    yield make("medium", batch=8, lengths=[512, 1024], head=256, block=64)
    yield make("medium", batch=4, lengths=[128, 256], head=128, block=32)
    yield make("large", batch=64, lengths=[8000, 24000], head=128, block=64)
    yield make("large", batch=250, lengths=[1000, 3000], head=256, block=16)


def gathered_bytes(call: Call) -> float:
    return float(int(call["cu_seq_lens"][-1]) * (call["src_cache"][0, 0].nbytes + call["dst"][0].nbytes))


PAIRS = "for each row (s, d) of block_mapping. No block is written twice, or both read and written."
PACKED = (
    "Sequence i gets the rows from cu_seq_lens[i] up to cu_seq_lens[i + 1]. Its token p is in slot p % "
    "block_size of block block_table[i, p // block_size]"
)
FROM_STARTS = f"{PACKED}, with p counted from seq_starts[i] if given. Any other rows of dst stay."

COPIES = [
    custom_op(
        copy_blocks, "Tensor[]! key_caches, Tensor[]! value_caches, Tensor block_mapping",
        f"In every layer's two caches, cache[d] = cache[s] {PAIRS}",
        layered_cases, tolerance=lambda call: Exact(), traffic=block_bytes,
    ),
    custom_op(
        copy_blocks_mla, "Tensor[]! kv_caches, Tensor block_mapping",
        f"In every layer's cache, cache[d] = cache[s] {PAIRS}",
        joint_cases, tolerance=lambda call: Exact(), traffic=block_bytes,
    ),
    custom_op(
        swap_blocks, "Tensor src, Tensor! dst, Tensor block_mapping",
        "dst[d] = src[s] for each row (s, d) of block_mapping, and no d repeats. block_mapping is in the "
        "host's memory, and the other two are on the GPU.",
        swap_cases, tolerance=lambda call: Exact(), traffic=block_bytes, on_host=["block_mapping"],
    ),
    custom_op(
        cp_gather_cache,
        "Tensor src_cache, Tensor! dst, Tensor block_table, Tensor cu_seq_lens, int batch_size, Tensor? "
        "seq_starts=None",
        f"Copies sequences from src_cache [block, block_size, ...] to dst [token, ...]. {FROM_STARTS}",
        gather_cases, tolerance=lambda call: Exact(), traffic=gathered_bytes,
    ),
    custom_op(
        gather_and_maybe_dequant_cache,
        "Tensor src_cache, Tensor! dst, Tensor block_table, Tensor cu_seq_lens, Tensor token_to_seq, int "
        "num_tokens, str kv_cache_dtype, Tensor scale, Tensor? seq_starts=None",
        "Copies num_tokens tokens from src_cache [block, block_size, 576] to dst [token, 576]. "
        f"{FROM_STARTS} token_to_seq has each row's i. {QUANTIZED_CACHE}, which are multiplied by scale.",
        dequant_cases, tolerance=lambda call: Exact() if call["kv_cache_dtype"] == "auto" else Close(),
        traffic=gathered_bytes,
    ),
    custom_op(
        cp_gather_indexer_k_quant_cache,
        "Tensor kv_cache, Tensor! dst_k, Tensor! dst_scale, Tensor block_table, Tensor cu_seq_lens",
        "Copies bytes from kv_cache [block, block_size, K + S] to dst_k [token, K] and dst_scale [token, "
        "S], where 4 divides K and S. Whatever its shape says, a block holds the K bytes of all its keys, "
        f"and then the S bytes of all their scales. {PACKED}.",
        indexer_cases, tolerance=lambda call: Exact(),
        traffic=bytes_of("dst_k", "dst_k", "dst_scale", "dst_scale"),
    ),
]  # fmt: skip
