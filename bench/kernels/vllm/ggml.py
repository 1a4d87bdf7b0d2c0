"""GGUF weights whose blocks hold 32 values. A block is aligned to two bytes only, so it is read as uint16."""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..overlap import admit_next, await_previous, early_start
from ..product_tiles import MULTIPROCESSORS
from .packed_product import add_partials, count_splits, partials_for, require_contiguous, store_sums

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
def load_scales(blocks, TYPE: tl.constexpr):
    """A weight is its code times the first, plus the second."""
    scale = tl.load(blocks).to(tl.float16, bitcast=True).to(tl.float32)
    if TYPE.has_minimum:
        offset = tl.load(blocks + 1).to(tl.float16, bitcast=True).to(tl.float32)
    else:
        offset = scale * (0 if TYPE.bits == 8 else -(1 << TYPE.bits - 1))
    return scale, offset


@triton.jit
def load_codes(blocks, i, TYPE: tl.constexpr):
    """For i below 8, a word whose bytes are the codes 2i, 2i + 1, 2i + 16 and 2i + 17."""
    last = tl.load(blocks + TYPE.words - 8 + i).to(tl.int32)
    if TYPE.bits == 8:
        codes = tl.load(blocks + 1 + i).to(tl.int32) | last << 16
    else:
        codes = (last | last << 12) & 0x0F0F0F0F
    if TYPE.bits == 5:
        low = tl.load(blocks + TYPE.words - 10).to(tl.int32) >> 2 * i & 3
        high = tl.load(blocks + TYPE.words - 9).to(tl.int32) >> 2 * i & 3
        codes |= (low | high << 16) * 0x810 & 0x10101010
    return codes


@triton.jit
def signed_byte(words, index):
    return words << 24 - 8 * index >> 24


@triton.jit
def dequantize_kernel(weights, out, count, TYPE: tl.constexpr, BLOCKS: tl.constexpr):
    first = tl.program_id(0).to(tl.int64) * BLOCKS
    block, left = tl.arange(0, BLOCKS)[:, None], tl.minimum(count - first, BLOCKS).to(tl.int32)
    blocks = weights + first * TYPE.words + tl.minimum(block, left - 1) * TYPE.words
    scale, offset = load_scales(blocks, TYPE)
    codes = signed_byte(load_codes(blocks, tl.arange(0, 8), TYPE)[:, :, None], tl.arange(0, 4))
    values = codes.reshape(BLOCKS, 8, 2, 2).permute(0, 2, 1, 3).reshape(BLOCKS, 32) * scale
    if TYPE.has_minimum:
        values = values.to(tl.float16).to(tl.float32)
    at = out + first * 32 + block * 32 + tl.arange(0, 32)
    tl.store(at, (values + offset).to(tl.float16).to(tl.float32), mask=block < left)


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
    dequantize_kernel[(triton.cdiv(count, 128),)](W.view(torch.uint16), out, count, kind, 128)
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
def add_dot_of_bytes(a, b, total):
    if tl.target_info.is_cuda():
        total = tl.inline_asm_elementwise(
            "dp4a.s32.s32 $0, $1, $2, $3;", "=r,r,r,r", [a, b, total], tl.int32, True, 1
        )
    else:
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
    SHARERS: tl.constexpr = 4 if TYPE.bits == 8 else 2  # threads to a block
    slot, first_n = tl.program_id(0) % slots, tl.program_id(0) // slots * ROWS
    expert = 0 if experts is None else tl.load(experts + slot)
    weights += (tl.cast(expert, tl.int64) * N + first_n) * width * TYPE.words
    rows = tl.minimum(tl.arange(0, ROWS), N - 1 - first_n)[:, None] * (width * TYPE.words)
    first_x, thread = (slot // top_k).to(tl.int64) * width, tl.arange(0, BLOCKS * SHARERS)[None, :]
    codes = x.codes.to(tl.pointer_type(tl.int32)) + first_x * 8
    total = tl.zeros((ROWS, BLOCKS * SHARERS), tl.float32)
    await_previous()
    for first in range(0, width, BLOCKS):
        block, is_live = tl.minimum(first + thread // SHARERS, width - 1), first + thread // SHARERS < width
        blocks, sums = weights + rows + block * TYPE.words, tl.zeros(total.shape, tl.int32)
        for part in tl.static_range(0, 8, SHARERS):
            i = part + thread % SHARERS
            sums = add_dot_of_bytes(load_codes(blocks, i, TYPE), tl.load(codes + block * 8 + i), sums)
        scale, offset = load_scales(blocks, TYPE)
        total += scale * (sums * tl.load(x.steps + first_x + block, mask=is_live, other=0.0))
        if TYPE.bits < 8:
            total += offset * (tl.load(x.sums + first_x + block, mask=is_live, other=0.0) / SHARERS)
    n = first_n + tl.arange(0, ROWS)
    tl.store(out + slot.to(tl.int64) * N + n, tl.sum(total, 1), mask=n < N)


def vector_product(
    W: Tensor, X: Tensor, experts: Tensor | None, quant_type: int, row: int, top_k: int, tokens: int
) -> Tensor:
    kind, slots, width = checked_type(W, quant_type, row, X.shape[1]), tokens * top_k, X.shape[1] // 32
    require_contiguous(experts)
    out = X.new_empty((slots, row))
    rows = 8 if slots * row >= 32 * MULTIPROCESSORS else 2
    blocks = (32 if kind.bits == 8 else 64) * (1 if rows == 8 or width <= 64 else 2)
    vector_kernel[(slots * triton.cdiv(row, rows),)](
        W.view(torch.uint16), quantized(X), experts, out, row, width, top_k, slots,
        kind, rows, blocks, **early_start(X.device),
    )  # fmt: skip
    return out


def ggml_mul_mat_vec_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return vector_product(W, X, None, quant_type, row, 1, len(X))


def ggml_moe_a8_vec(
    X: Tensor, W: Tensor, topk_ids: Tensor, top_k: int, quant_type: int, row: int, tokens: int
) -> Tensor:
    return vector_product(W, X, topk_ids, quant_type, row, top_k, tokens)


@triton.jit
def add_block(total, blocks, x, x_blocks, is_live, TYPE: tl.constexpr):
    """An integer product of its own, since each block along K has its own scales."""
    codes = (load_codes(blocks, tl.arange(0, 8), TYPE)[:, :, None] >> 8 * tl.arange(0, 4)).to(tl.int8)
    theirs = tl.load(x.codes + x_blocks * 32 + tl.arange(0, 32)[:, None], mask=is_live, other=0)
    sums = tl.dot(codes.reshape(total.shape[0], 32), theirs).to(tl.float32)
    scale, offset = load_scales(blocks, TYPE)
    total += scale * (sums * tl.load(x.steps + x_blocks, mask=is_live, other=0.0))
    if TYPE.bits < 8:
        total += offset * tl.load(x.sums + x_blocks, mask=is_live, other=0.0)
    return total


@triton.jit
def matrix_kernel(
    weights, x, lists, out, partials, M, N, width, top_k, tiles_m, steps,
    TYPE: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    """The product is transposed. A step takes DEPTH blocks, so that their loads are in flight together."""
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
        rows = weights + (tl.cast(expert, tl.int64) * N + tl.minimum(n, N - 1)[:, None]) * width * TYPE.words
        columns, is_live = (m // top_k).to(tl.int64)[None, :] * width, m[None, :] < M
        total = tl.zeros((BN, BM), tl.float32)
        for step in range(tl.program_id(1) * steps, (tl.program_id(1) + 1) * steps):
            for each in tl.static_range(DEPTH):
                block = step * DEPTH + each
                total = add_block(total, rows + block * TYPE.words, x, columns + block, is_live, TYPE)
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
        depth = math.gcd(width, 4 if tile == 16 else 2)
        splits = count_splits(tiles, width // depth, 6 * MULTIPROCESSORS)
        partials = partials_for(out, splits)
        matrix_kernel[(tiles, splits)](
            W.view(torch.uint16), quantized(X), lists, out, partials, slots, row, width, top_k, tiles_m,
            width // (depth * splits), kind, tile, 64, depth, **early_start(X.device),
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
