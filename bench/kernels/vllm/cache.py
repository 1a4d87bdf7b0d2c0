"""Writing, reading and copying the blocks of a paged cache."""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl

from .index import copy_rows
from .pages import Move, gather, move, scatter
from .quantized import divided, scale_for
from .rows import element, load_floats, rows_of

# An entry of "fp8_ds_mla": four groups of e4m3, their scales in fp32, and the rotary part as it is.
GROUPS, GROUP, ROTARY = tl.constexpr(4), tl.constexpr(128), tl.constexpr(64)
GROUPED_ENTRY_BYTES = 656
GROUPED_TOKENS = 8


def reshape_and_cache(
    key: torch.Tensor, value: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor,
    slot_mapping: torch.Tensor, kv_cache_dtype: str, k_scale: torch.Tensor, v_scale: torch.Tensor,
) -> None:  # fmt: skip
    keys = move(key, key_cache.movedim(3, 1), kv_cache_dtype, k_scale)
    values = move(value, value_cache.movedim(3, 1), kv_cache_dtype, v_scale)
    scatter((keys, values), slot_mapping, crossed=True)


def reshape_and_cache_flash(
    key: torch.Tensor, value: torch.Tensor, key_cache: torch.Tensor, value_cache: torch.Tensor,
    slot_mapping: torch.Tensor, kv_cache_dtype: str, k_scale: torch.Tensor, v_scale: torch.Tensor,
) -> None:  # fmt: skip
    keys = move(key, key_cache, kv_cache_dtype, k_scale)
    scatter((keys, move(value, value_cache, kv_cache_dtype, v_scale)), slot_mapping)


@triton.jit
def grouped_entries_kernel(
    latent, rotary, cache, strides, slots, count, BLOCK: tl.constexpr, TOKENS: tl.constexpr
):
    token = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS)[:, None]
    slot = tl.load(slots + token, mask=token < count, other=-1)
    column, feature = tl.arange(0, GROUPS * GROUP)[None, :], tl.arange(0, ROTARY)[None, :]
    groups = tl.reshape(load_floats(latent, token, column, token < count), (TOKENS, GROUPS, GROUP))
    tail = tl.load(element(rotary, token, feature), mask=token < count)
    scale = scale_for(tl.max(tl.abs(groups), 2), None, 2.0**-126, tl.float8e4nv)
    steps = tl.reshape(divided(groups, scale[:, :, None]), (TOKENS, GROUPS * GROUP))

    entry = cache + slot // BLOCK * strides[0] + slot % BLOCK * strides[1]
    scales = (entry + GROUPS * GROUP).to(tl.pointer_type(tl.float32))
    tl.store(entry + column, steps, mask=slot >= 0)
    tl.store(scales + tl.arange(0, GROUPS)[None, :], scale, mask=slot >= 0)
    tl.store((scales + GROUPS).to(tl.pointer_type(tail.dtype)) + feature, tail, mask=slot >= 0)


def scatter_grouped(
    latent: torch.Tensor, rotary: torch.Tensor, cache: torch.Tensor, slots: torch.Tensor
) -> None:
    cache = cache.view(torch.float8_e4m3fn)
    sizes = (latent.shape[1], rotary.shape[1], rotary.itemsize, cache.shape[2], cache.stride(2))
    if sizes != (GROUPS.value * GROUP.value, ROTARY.value, 2, GROUPED_ENTRY_BYTES, 1):
        raise ValueError("fp8_ds_mla needs 512 and 64 features of 16 bits, and entries of 656 bytes")
    grouped_entries_kernel[(triton.cdiv(len(slots), GROUPED_TOKENS),)](
        rows_of(latent), rows_of(rotary), cache, cache.stride()[:2], slots.contiguous(), len(slots),
        cache.shape[1], GROUPED_TOKENS,
    )  # fmt: skip


def concat_and_cache_mla(
    kv_c: torch.Tensor, k_pe: torch.Tensor, kv_cache: torch.Tensor, slot_mapping: torch.Tensor,
    kv_cache_dtype: str, scale: torch.Tensor,
) -> None:  # fmt: skip
    if kv_cache_dtype == "fp8_ds_mla":
        scatter_grouped(kv_c, k_pe, kv_cache, slot_mapping)
        return
    latent, rotary = kv_cache.split((kv_c.shape[1], k_pe.shape[1]), 2)
    scatter(
        (move(kv_c, latent, kv_cache_dtype, scale), move(k_pe, rotary, kv_cache_dtype, scale)), slot_mapping
    )


def flat(tensor: torch.Tensor, kept: int) -> torch.Tensor:
    """With all axes after the first `kept` as one. Unlike `flatten`, this never copies."""
    return tensor.view(*tensor.shape[:kept], tensor.shape[kept:].numel())


def cp_gather_cache(
    src_cache: torch.Tensor, dst: torch.Tensor, block_table: torch.Tensor, cu_seq_lens: torch.Tensor,
    batch_size: int, seq_starts: torch.Tensor | None = None,
) -> None:  # fmt: skip
    gather(
        [Move(flat(dst, 1), flat(src_cache, 2))], block_table, cu_seq_lens, batch_size, len(dst), seq_starts
    )


def gather_and_maybe_dequant_cache(
    src_cache: torch.Tensor, dst: torch.Tensor, block_table: torch.Tensor, cu_seq_lens: torch.Tensor,
    token_to_seq: torch.Tensor, num_tokens: int, kv_cache_dtype: str, scale: torch.Tensor,
    seq_starts: torch.Tensor | None = None,
) -> None:  # fmt: skip
    entries = move(flat(dst, 1), flat(src_cache, 2), kv_cache_dtype, scale)
    gather([entries], block_table, cu_seq_lens, len(cu_seq_lens) - 1, num_tokens, seq_starts, token_to_seq)


def cp_gather_indexer_k_quant_cache(
    kv_cache: torch.Tensor, dst_k: torch.Tensor, dst_scale: torch.Tensor, block_table: torch.Tensor,
    cu_seq_lens: torch.Tensor,
) -> None:  # fmt: skip
    """A block holds the keys of all its tokens, and then their scales."""
    keys, scales, block = dst_k.view(torch.uint8), dst_scale.view(torch.int32), kv_cache.shape[1]
    regions = flat(kv_cache.view(torch.uint8), 1).split(
        (block * keys.shape[1], 4 * block * scales.shape[1]), 1
    )
    moves = [
        Move(packed, region.view(packed.dtype).unflatten(1, (block, -1)))
        for packed, region in zip((keys, scales), regions, strict=True)
    ]
    gather(moves, block_table, cu_seq_lens, len(block_table), len(keys))


def copy_blocks_mla(kv_caches: Sequence[torch.Tensor], block_mapping: torch.Tensor) -> None:
    if kv_caches:
        copy_rows([flat(each, 1) for each in kv_caches], None, *block_mapping.unbind(1))


def copy_blocks(
    key_caches: Sequence[torch.Tensor], value_caches: Sequence[torch.Tensor], block_mapping: torch.Tensor
) -> None:
    copy_blocks_mla([*key_caches, *value_caches], block_mapping)


def swap_blocks(src: torch.Tensor, dst: torch.Tensor, block_mapping: torch.Tensor) -> None:
    if src.device != dst.device:
        raise ValueError("src and dst must be on one device; no kernel reaches the host's memory")
    pairs = block_mapping.to(src.device, non_blocking=True)
    copy_rows([flat(src, 1)], flat(dst, 1), *pairs.unbind(1))
