"""GGUF weights whose blocks hold 32 values. A block is aligned to two bytes only, so it is read as int16."""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from ..overlap import admit_next, await_previous, early_start
from ..product_tiles import MULTIPROCESSORS
from .packed_product import add_partials, count_splits, partials_for, require_contiguous, store_sums

Tensor = torch.Tensor
SLOTS_PER_BLOCK = tl.constexpr(4)  # of the lists that ggml_moe_a8 gets


class Type(NamedTuple):
    bits: int
    has_minimum: bool
    words: int  # in a block


class Activations(NamedTuple):
    """Each block's int8 codes, in the order of `load_codes`, and its step and sum, which fp16 can hold."""

    codes: Tensor
    steps: Tensor
    sums: Tensor


TYPES = {
    2: Type(4, False, 9),
    3: Type(4, True, 10),
    6: Type(5, False, 11),
    7: Type(5, True, 12),
    8: Type(8, False, 17),
}


@triton.jit
def load_scales(blocks, mask, TYPE: tl.constexpr):
    """A weight is its code times the first, plus the second."""
    scale = tl.load(blocks, mask=mask, other=0).to(tl.float16, bitcast=True).to(tl.float32)
    if TYPE.has_minimum:
        offset = tl.load(blocks + 1, mask=mask, other=0).to(tl.float16, bitcast=True).to(tl.float32)
    else:
        offset = scale * (0 if TYPE.bits == 8 else -(1 << TYPE.bits - 1))
    return scale, offset


@triton.jit
def load_codes(blocks, mask, TYPE: tl.constexpr):
    """Along a new axis of 8, words whose bytes are the codes 2i, 2i + 1, 2i + 16 and 2i + 17."""
    blocks, mask, i = tl.expand_dims(blocks, -1), tl.expand_dims(mask, -1), tl.arange(0, 8)
    last = tl.load(blocks + TYPE.words - 8 + i, mask=mask, other=0).to(tl.uint16).to(tl.int32)
    if TYPE.bits == 8:
        codes = tl.load(blocks + 1 + i, mask=mask, other=0).to(tl.uint16).to(tl.int32) | last << 16
    else:
        codes = (last | last << 12) & 0x0F0F0F0F
    if TYPE.bits == 5:
        low = tl.load(blocks + TYPE.words - 10, mask=mask, other=0).to(tl.int32) >> 2 * i & 3
        high = tl.load(blocks + TYPE.words - 9, mask=mask, other=0).to(tl.int32) >> 2 * i & 3
        codes |= (low | high << 16) * 0x810 & 0x10101010
    return codes


@triton.jit
def signed_byte(words, index):
    return words << 24 - 8 * index >> 24


@triton.jit
def dequantize_kernel(weights, out, count, TYPE: tl.constexpr, BLOCKS: tl.constexpr):
    block = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)
    blocks = weights + block * TYPE.words
    scale, offset = load_scales(blocks[:, None], block[:, None] < count, TYPE)
    codes = signed_byte(load_codes(blocks, block < count, TYPE)[:, :, None], tl.arange(0, 4))
    values = codes.reshape(BLOCKS, 8, 2, 2).permute(0, 2, 1, 3).reshape(BLOCKS, 32) * scale
    if TYPE.has_minimum:
        values = values.to(tl.float16).to(tl.float32)
    at = out + block[:, None] * 32 + tl.arange(0, 32)
    tl.store(at, (values + offset).to(tl.float16).to(tl.float32), mask=block[:, None] < count)


def checked_type(W: Tensor, quant_type: int, rows: int, columns: int) -> Type:
    if quant_type not in TYPES:
        raise NotImplementedError(f"the GGUF type {quant_type} is not Q4_0, Q4_1, Q5_0, Q5_1 or Q8_0")
    require_contiguous(W)
    if columns % 32 or W.nbytes < rows * (columns // 32) * 2 * TYPES[quant_type].words:
        raise ValueError(f"W does not hold {rows} rows of {columns} values in whole blocks")
    return TYPES[quant_type]


def ggml_dequantize(W: Tensor, quant_type: int, m: int, n: int, dtype: torch.dtype | None) -> Tensor:
    kind, count = checked_type(W, quant_type, 1, m * n), m * n // 32
    out = W.new_empty((m, n), dtype=dtype or torch.float16)
    dequantize_kernel[(triton.cdiv(count, 128),)](W.view(torch.int16), out, count, kind, 128)
    return out


@triton.jit
def quantize_kernel(x, out, count, BLOCKS: tl.constexpr):
    admit_next()
    block, i = tl.program_id(0).to(tl.int64) * BLOCKS + tl.arange(0, BLOCKS)[:, None], tl.arange(0, 32)
    source = i // 4 * 2 + i % 2 + i // 2 % 2 * 16
    values = tl.load(x + block * 32 + source, mask=block < count, other=0.0).to(tl.float32)
    step = tl.div_rn(tl.max(tl.abs(values), 1, keep_dims=True), 127.0)
    sizes = tl.where(step > 0, tl.floor(tl.div_rn(tl.abs(values), step) + 0.5), 0.0)
    tl.store(out.codes + block * 32 + i, tl.where(values < 0, -sizes, sizes).to(tl.int8), mask=block < count)
    tl.store(out.steps + block, step.to(tl.float16), mask=block < count)
    tl.store(out.sums + block, tl.sum(values, 1, keep_dims=True).to(tl.float16), mask=block < count)


def quantized(X: Tensor) -> Activations:
    require_contiguous(X)
    count = X.numel() // 32
    out = Activations(torch.empty_like(X, dtype=torch.int8), *X.new_empty((2, count), dtype=torch.float32))
    blocks = 8 if count < 1 << 14 else 64
    quantize_kernel[(triton.cdiv(count, blocks),)](X, out, count, blocks)
    return out


@triton.jit
def dot_of_bytes(a, b):
    if tl.target_info.is_cuda():
        total = tl.inline_asm_elementwise("dp4a.s32.s32 $0, $1, $2, 0;", "=r,r,r", [a, b], tl.int32, True, 1)
    else:
        total = 0
        for index in tl.static_range(4):
            total += signed_byte(a, index) * signed_byte(b, index)
    return total


@triton.jit
def vector_kernel(
    weights,
    x,
    experts,
    out,
    N,
    width,
    top_k,
    slots,
    TYPE: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCKS: tl.constexpr,
):
    """Programs that run together take the same rows for all the slots, and share them in the cache."""
    slot, n = tl.program_id(0) % slots, tl.program_id(0) // slots * ROWS + tl.arange(0, ROWS)
    expert = 0 if experts is None else tl.load(experts + slot)
    weights += (tl.cast(expert, tl.int64) * N + tl.program_id(0) // slots * ROWS) * width * TYPE.words
    rows, first_x = tl.arange(0, ROWS)[:, None] * width, (slot // top_k).to(tl.int64) * width
    codes = x.codes.to(tl.pointer_type(tl.int32)) + first_x * 8 + tl.arange(0, 8)
    total = tl.zeros((ROWS, BLOCKS, 8), tl.float32)
    await_previous()
    for first in range(0, width, BLOCKS):
        block = first + tl.arange(0, BLOCKS)[None, :]
        blocks, is_live = weights + (rows + block) * TYPE.words, (n[:, None] < N) & (block < width)
        block = block[:, :, None]
        theirs = tl.load(codes + block * 8, mask=block < width, other=0)
        sums = dot_of_bytes(load_codes(blocks, is_live, TYPE), theirs).to(tl.float32)
        scale, offset = load_scales(blocks[:, :, None], is_live[:, :, None], TYPE)
        total += scale * (sums * tl.load(x.steps + first_x + block, mask=block < width, other=0.0))
        if TYPE.bits < 8:
            total += offset * (tl.load(x.sums + first_x + block, mask=block < width, other=0.0) / 8)
    tl.store(out + slot.to(tl.int64) * N + n, tl.sum(total.reshape(ROWS, BLOCKS * 8), 1), mask=n < N)


def vector_product(
    W: Tensor, X: Tensor, experts: Tensor | None, quant_type: int, row: int, top_k: int, tokens: int
) -> Tensor:
    kind, slots, width = checked_type(W, quant_type, row, X.shape[1]), tokens * top_k, X.shape[1] // 32
    require_contiguous(experts)
    out = X.new_empty((slots, row))
    rows = 8 if slots * row >= 32 * MULTIPROCESSORS else 2
    vector_kernel[(slots * triton.cdiv(row, rows),)](
        W.view(torch.int16), quantized(X), experts, out, row, width, top_k, slots,
        kind, rows, min(256 // rows, max(16, triton.next_power_of_2(width))), **early_start(X.device),
    )  # fmt: skip
    return out


def ggml_mul_mat_vec_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return vector_product(W, X, None, quant_type, row, 1, len(X))


def ggml_moe_a8_vec(
    X: Tensor, W: Tensor, topk_ids: Tensor, top_k: int, quant_type: int, row: int, tokens: int
) -> Tensor:
    return vector_product(W, X, topk_ids, quant_type, row, top_k, tokens)


@triton.jit
def matrix_kernel(
    weights, x, lists, out, partials, M, N, width, top_k, tiles_m, steps,
    TYPE: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
):  # fmt: skip
    """One integer product for each block along K, since each has its own scales. The result is transposed."""
    tile_m, n = tl.program_id(0) % tiles_m, tl.program_id(0) // tiles_m * BN + tl.arange(0, BN)
    if lists is None:
        m, expert = tile_m * BM + tl.arange(0, BM), 0
    else:
        slots, experts, length = lists
        i = tile_m * SLOTS_PER_BLOCK + tl.arange(0, BM)
        m = tl.load(slots + i, mask=tl.arange(0, BM) < SLOTS_PER_BLOCK, other=M)
        expert = tl.where(tile_m * SLOTS_PER_BLOCK < tl.load(length), tl.load(experts + tile_m), -1)
    await_previous()
    if expert >= 0:
        rows = weights + (tl.cast(expert, tl.int64) * N + n) * width * TYPE.words
        columns, is_live = (m // top_k).to(tl.int64)[None, :] * width, m[None, :] < M
        total = tl.zeros((BN, BM), tl.float32)
        for block in range(tl.program_id(1) * steps, (tl.program_id(1) + 1) * steps):
            blocks = rows + block * TYPE.words
            codes = (load_codes(blocks, n < N, TYPE)[:, :, None] >> 8 * tl.arange(0, 4)).to(tl.int8)
            theirs = tl.load(
                x.codes + (columns + block) * 32 + tl.arange(0, 32)[:, None], mask=is_live, other=0
            )
            sums = tl.dot(codes.reshape(BN, 32), theirs).to(tl.float32)
            scale, offset = load_scales(blocks[:, None], n[:, None] < N, TYPE)
            total += scale * (sums * tl.load(x.steps + columns + block, mask=is_live, other=0.0))
            if TYPE.bits < 8:
                total += offset * tl.load(x.sums + columns + block, mask=is_live, other=0.0)
        store_sums(out, partials, total, m[None, :], n[:, None], M, N)


def matrix_product(
    W: Tensor, X: Tensor, lists: tuple[Tensor, ...] | None, quant_type: int, row: int, top_k: int, tokens: int
) -> Tensor:
    kind, slots, width = checked_type(W, quant_type, row, X.shape[1]), tokens * top_k, X.shape[1] // 32
    out = X.new_empty((slots, row))
    if out.numel():
        tile = 16 if lists else min(64, max(16, triton.next_power_of_2(slots)))
        tiles_m = len(lists[0]) // SLOTS_PER_BLOCK.value if lists else triton.cdiv(slots, tile)
        tiles = tiles_m * triton.cdiv(row, 64)
        splits = count_splits(tiles, width, 12 * MULTIPROCESSORS)
        partials = partials_for(out, splits)
        matrix_kernel[(tiles, splits)](
            W.view(torch.int16), quantized(X), lists, out, partials, slots, row, width, top_k, tiles_m,
            width // splits, kind, tile, 64, **early_start(X.device),
        )  # fmt: skip
        add_partials(out, partials)
    return out


def ggml_mul_mat_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return matrix_product(W, X, None, quant_type, row, 1, len(X))


def ggml_moe_a8(
    X: Tensor, W: Tensor, sorted_token_ids: Tensor, expert_ids: Tensor, num_tokens_post_padded: Tensor,
    quant_type: int, row: int, top_k: int, tokens: int,
) -> Tensor:  # fmt: skip
    lists = sorted_token_ids, expert_ids, num_tokens_post_padded
    require_contiguous(*lists)
    return matrix_product(W, X, lists, quant_type, row, top_k, tokens)
