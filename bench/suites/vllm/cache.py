"""Writing new tokens into a paged cache. The rest of the family is in cache_copies.py."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import BF16, FP16, FP32, INT64, Layout, Unseen, sliced
from ..draw import Draw, Shape
from ..entry import Case
from ..tolerance import Exact, Tolerance
from . import cache_copies
from .custom_op import FP8, computed, custom_op
from .paging import QUANTIZED_CACHE, block_table, cache_of, located, scale_of
from .quant import quantized_groups
from .recipes import bounds_of, lengths_of, recipe
from .rounding import CACHE_TYPES, Quantized, as_e4m3, rounded

# The bytes of an entry of "fp8_ds_mla": e4m3 values, a scale for each 128 of them, and the rotary part.
GROUPED_PARTS = (512, 16, 128)


def put(cache: torch.Tensor, entries: torch.Tensor, slots: torch.Tensor) -> None:
    """The cache's first axes are the block and the slot."""
    (tokens,) = (slots >= 0).nonzero(as_tuple=True)
    slots, block = slots[tokens], cache.shape[1]
    cache[slots // block, slots % block] = entries[tokens].view(len(tokens), *cache.shape[2:])


def stored(x: torch.Tensor, kv_cache_dtype: str, scale: torch.Tensor, stretch: float) -> torch.Tensor:
    if kv_cache_dtype == "auto":
        return x
    return rounded((computed(x) / scale).mul_(stretch), CACHE_TYPES[kv_cache_dtype]).view(torch.uint8)


def reshape_and_cache_flash(
    key: torch.Tensor, value: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor,
    slot_mapping: torch.Tensor, kv_cache_dtype: str, k_scale: torch.Tensor, v_scale: torch.Tensor,
    *, stretch: float = 1,
) -> None:  # fmt: skip
    put(key_cache, stored(key, kv_cache_dtype, k_scale, stretch), slot_mapping)
    put(value_cache, stored(value, kv_cache_dtype, v_scale, stretch), slot_mapping)


def reshape_and_cache(
    key: torch.Tensor, value: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor,
    *rest: Any, stretch: float = 1,
) -> None:  # fmt: skip
    reshape_and_cache_flash(
        key, value, key_cache.movedim(3, 1), value_cache.movedim(3, 1), *rest, stretch=stretch
    )


def concat_and_cache_mla(
    kv_c: torch.Tensor, k_pe: torch.Tensor, kv_cache: torch.Tensor, slot_mapping: torch.Tensor,
    kv_cache_dtype: str, scale: torch.Tensor, *, stretch: float = 1,
) -> None:  # fmt: skip
    if kv_cache_dtype == "fp8_ds_mla":
        values, scales = quantized_groups(kv_c, FP8, 128, torch.finfo(FP32).tiny, None, stretch)
        parts = (values, scales.float(), k_pe if k_pe.itemsize == 2 else k_pe.bfloat16())
        entries = torch.cat([each.view(torch.uint8) for each in parts], 1)
    else:
        entries = stored(torch.cat((kv_c, k_pe), 1), kv_cache_dtype, scale, stretch)
    put(kv_cache, entries, slot_mapping)


def slots_of(draw: Draw, tokens: int, block: int, prompts: int) -> tuple[torch.Tensor, int]:
    """With the number of blocks. Prompts fill their blocks in order; other tokens go anywhere."""
    if not prompts:
        blocks = 2 * math.ceil(tokens / block) + 1
        slots = draw.permutation(blocks * block)[:tokens]
        slots[2::11] = -1
        return slots, blocks
    cuts = [0, *sorted(lengths_of(draw, prompts - 1, (0, tokens))), tokens]
    lengths = [end - start for start, end in itertools.pairwise(cuts)]
    table, blocks = block_table(draw, lengths, block)
    pages, offsets = located(table, bounds_of(draw, lengths), tokens, block)
    return pages.to(INT64) * block + offsets, blocks


def new_tokens(
    draw: Draw, caches: Callable[[int, int, int, int, int], tuple[Shape, Shape]], dtype: torch.dtype,
    tokens: int, heads: int, head: int, block: int = 16, kind: str = "auto", prompts: int = 0, spare: int = 0,
    layout: Layout = lambda tensor: tensor, order: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    """There are `spare` more keys than slots."""
    slots, blocks = slots_of(draw, tokens, block, prompts)
    key, value = (
        layout(draw.normal((tokens + spare, heads * head), dtype)).unflatten(1, (heads, head)) for _ in "kv"
    )
    shapes = caches(blocks, block, heads, head, 16 // dtype.itemsize if kind == "auto" else 16)
    key_cache, value_cache = (order(cache_of(draw, shape, dtype, kind)) for shape in shapes)
    return {
        "key": key, "value": value, "key_cache": key_cache, "value_cache": value_cache, "slot_mapping": slots,
        "kv_cache_dtype": kind, "k_scale": scale_of(draw), "v_scale": scale_of(draw),
    }  # fmt: skip


@recipe
def split_features(draw: Draw, **options: Any) -> dict[str, Any]:
    def shapes(blocks: int, block: int, heads: int, head: int, run: int) -> tuple[Shape, Shape]:
        return (blocks, heads, head // run, block, run), (blocks, heads, head, block)

    return new_tokens(draw, shapes, **options)


@recipe
def whole_features(draw: Draw, **options: Any) -> dict[str, Any]:
    def shapes(blocks: int, block: int, heads: int, head: int, run: int) -> tuple[Shape, Shape]:
        return (blocks, block, heads, head), (blocks, block, heads, head)

    return new_tokens(draw, shapes, **options)


def heads_first(cache: torch.Tensor) -> torch.Tensor:
    return cache.transpose(1, 2).contiguous().transpose(1, 2)


def key_value_cases(make: Callable[..., Case], *own: Case) -> Iterator[Case]:
    yield make(dtype=FP16, tokens=13, heads=3, head=40, block=8)
    yield make(dtype=BF16, tokens=Unseen(17, 40), heads=2, head=64, prompts=3, layout=sliced)
    yield make(dtype=FP32, tokens=5, heads=1, head=80, block=32, spare=3)
    yield make(dtype=FP16, tokens=19, heads=2, head=32, kind="fp8")
    yield make(dtype=FP32, tokens=9, heads=3, head=48, block=4, kind="fp8_e4m3", prompts=2)
    yield make(dtype=BF16, tokens=1, heads=9, head=128, block=2)
    yield from own
    yield make("medium", dtype=FP16, tokens=1024, heads=16, head=128)
    yield make("medium", dtype=BF16, tokens=128, heads=8, head=64)
    yield make("large", dtype=BF16, tokens=32768, heads=8, head=128, prompts=24)
    yield make("large", dtype=FP16, tokens=9000, heads=32, head=128, block=32, kind="fp8", prompts=5)


def flash_cases() -> Iterator[Case]:
    reordered = whole_features(dtype=FP16, tokens=11, heads=3, head=64, block=4, order=heads_first)
    return key_value_cases(whole_features, reordered)


@recipe
def latent_tokens(
    draw: Draw, dtype: torch.dtype, tokens: int, latent: int = 512, rotary: int = 64, block: int = 16,
    kind: str = "auto", prompts: int = 0, spare: int = 0, layout: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    slots, blocks = slots_of(draw, tokens, block, prompts)
    entry = sum(GROUPED_PARTS) if kind == "fp8_ds_mla" else latent + rotary
    return {
        "kv_c": layout(draw.normal((tokens + spare, latent), dtype)),
        "k_pe": layout(draw.normal((tokens + spare, rotary), dtype)),
        "kv_cache": layout(cache_of(draw, (blocks, block, entry), dtype, kind)),
        "slot_mapping": slots, "kv_cache_dtype": kind, "scale": scale_of(draw),
    }  # fmt: skip


def latent_cases() -> Iterator[Case]:
    make = latent_tokens
    yield make(dtype=FP16, tokens=13, latent=72, rotary=24, block=4)
    yield make(dtype=BF16, tokens=Unseen(3, 9), block=2, prompts=2, layout=sliced)
    yield make(dtype=FP32, tokens=7, latent=33, rotary=50, block=3, spare=2)
    yield make(dtype=FP16, tokens=12, latent=128, rotary=32, kind="fp8")
    yield make(dtype=BF16, tokens=9, block=2, kind="fp8_ds_mla")
    yield make(dtype=FP16, tokens=1, latent=256, rotary=128)
    yield make("medium", dtype=FP16, tokens=1024)
    yield make("medium", dtype=BF16, tokens=512, latent=256, rotary=128)
    yield make("large", dtype=BF16, tokens=120000, block=64, prompts=30)
    yield make("large", dtype=FP16, tokens=130000, kind="fp8", prompts=100)


def grouped_numbers(cache: torch.Tensor) -> torch.Tensor:
    values, scales, rotary = cache.split(GROUPED_PARTS, -1)
    return torch.cat((as_e4m3(values), scales.view(FP32), rotary.float()), -1)


def exact_unless_quantized(reference: Callable[..., None]) -> Callable[[Call], Tolerance]:
    def tolerance(call: Call) -> Tolerance:
        kind = call["kv_cache_dtype"]
        decode = grouped_numbers if kind == "fp8_ds_mla" else as_e4m3
        return Exact() if kind == "auto" else Quantized(reference=reference, decode=decode)

    return tolerance


def written_bytes(*sources: str) -> Callable[[Call], float]:
    """Of the tokens that have a slot: in these arguments, and in the caches."""

    def traffic(call: Call) -> float:
        slots, caches = call["slot_mapping"], call.written().values()
        entry = sum(call[name][0].numel() for name in sources)
        size = call[sources[0]].itemsize + next(iter(caches)).itemsize
        return float(int((slots >= 0).sum()) * entry * size + slots.nbytes)

    return traffic


KEYS_AND_VALUES = (
    "Tensor key, Tensor value, Tensor! key_cache, Tensor! value_cache, Tensor slot_mapping, str "
    "kv_cache_dtype, Tensor k_scale, Tensor v_scale"
)
SLOTS = (
    "Token t goes to slot slot_mapping[t] % block_size of block slot_mapping[t] // block_size, unless that "
    f"number is negative or slot_mapping is too short to have it. {QUANTIZED_CACHE}: the values over their "
    "scale, saturating."
)

OPERATORS = [
    custom_op(
        reshape_and_cache, KEYS_AND_VALUES,
        "Stores keys and values [token, head, D] in key_cache [block, head, D / x, block_size, x] and "
        f"value_cache [block, head, D, block_size]. {SLOTS}",
        lambda: key_value_cases(split_features), tolerance=exact_unless_quantized(reshape_and_cache),
        traffic=written_bytes("key", "value"),
    ),
    custom_op(
        reshape_and_cache_flash, KEYS_AND_VALUES,
        "Stores keys and values [token, head, D] in caches [block, block_size, head, D], which may be "
        f"strided. {SLOTS}",
        flash_cases, tolerance=exact_unless_quantized(reshape_and_cache_flash),
        traffic=written_bytes("key", "value"),
    ),
    custom_op(
        concat_and_cache_mla,
        "Tensor kv_c, Tensor k_pe, Tensor! kv_cache, Tensor slot_mapping, str kv_cache_dtype, Tensor scale",
        "Stores each row of kv_c, followed by that of k_pe, in kv_cache [block, block_size, entry]. "
        f"{SLOTS} It may also be 'fp8_ds_mla', which ignores scale. An entry then has 656 bytes: kv_c's 512 "
        "values over their scales as e4m3, the fp32 scale max(max|x| / 448, 2**-126) of each 128 of them, "
        "and k_pe's 64 values of 16 bits unchanged.",
        latent_cases, tolerance=exact_unless_quantized(concat_and_cache_mla),
        traffic=written_bytes("kv_c", "k_pe"),
    ),
    *cache_copies.COPIES,
]  # fmt: skip
