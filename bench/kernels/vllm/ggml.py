"""GGUF weights. A few tokens meet them where they lie; for many, they are realigned for tensor cores."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..constants import MULTIPROCESSORS
from ..overlap import await_previous, early_start
from .ggml_blocks import checked_type, load_codes, load_scales, quantized, realigned, signed_byte
from .packed_product import add_partials, count_splits, partials_for, store_sums
from .rows import require_contiguous

SLOTS_PER_BLOCK = 4  # of the lists that ggml_moe_a8 gets
FEW_TOKENS = 8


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


def ggml_dequantize(W: Tensor, quant_type: int, m: int, n: int, dtype: torch.dtype | None) -> Tensor:
    kind, count = checked_type(W, quant_type, 1, m * n), m * n // 32
    out = W.new_empty((m, n), dtype=dtype or torch.float16)
    dequantize_kernel[(triton.cdiv(count, 128),)](W.view(torch.uint16), out, count, kind, 128)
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
def add_blocks(totals, rows, x, starts, first, width, TYPE: tl.constexpr, SHARERS: tl.constexpr):
    """For each token, whose blocks begin at its one of `starts`. SHARERS threads share a block."""
    thread = tl.arange(0, totals[0].shape[1])[None, :]
    block, is_live = tl.minimum(first + thread // SHARERS, width - 1), first + thread // SHARERS < width
    scale, offset = load_scales(rows + block * TYPE.words, TYPE)
    parts, results = (), ()
    for part in tl.static_range(0, 8, SHARERS):
        parts += (load_codes(rows + block * TYPE.words, part + thread % SHARERS, TYPE),)
    for token in tl.static_range(len(totals)):
        at, sums = starts[token] + block, tl.zeros(scale.shape, tl.int32)
        theirs = x.codes.to(tl.pointer_type(tl.int32)) + at.to(tl.int64) * 8 + thread % SHARERS
        for part in tl.static_range(len(parts)):
            sums = add_dot_of_bytes(parts[part], tl.load(theirs + part * SHARERS), sums)
        total = totals[token] + scale * (sums * tl.load(x.scales + at, mask=is_live, other=0.0))
        if TYPE.bits < 8:
            total += offset * (tl.load(x.extras + at, mask=is_live, other=0.0) / SHARERS)
        results += (total,)
    return results


@triton.jit
def vector_kernel(
    weights, x, experts, listed, length, out, N, width, top_k, count, groups,
    TYPE: tl.constexpr, SLOTS: tl.constexpr, ROWS: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """A group of slots has one expert. Programs that run together share their rows in the cache."""
    SHARERS: tl.constexpr = 4 if TYPE.bits == 8 else 2
    group, first_n = tl.program_id(0) % groups, tl.program_id(0) // groups * ROWS
    expert = 0 if experts is None else tl.load(experts + group)
    if listed is not None:
        expert = tl.where(group * SLOTS < tl.load(length), expert, -1)
    slots, starts, totals = (), (), ()
    for each in tl.static_range(SLOTS):
        slot = group * SLOTS + each if listed is None else tl.load(listed + group * SLOTS + each)
        slots += (slot,)
        starts += (tl.minimum(slot, count - 1) // top_k * width,)
        totals += (tl.zeros((ROWS, THREADS), tl.float32),)
    await_previous()
    if expert >= 0:
        weights += (tl.cast(expert, tl.int64) * N + first_n) * width * TYPE.words
        rows = weights + tl.minimum(tl.arange(0, ROWS), N - 1 - first_n)[:, None] * (width * TYPE.words)
        for first in range(0, width, THREADS // SHARERS):
            totals = add_blocks(totals, rows, x, starts, first, width, TYPE, SHARERS)
        n = first_n + tl.arange(0, ROWS)
        for each in tl.static_range(SLOTS):
            is_live = (n < N) & (slots[each] < count)
            tl.store(out + slots[each].to(tl.int64) * N + n, tl.sum(totals[each], 1), mask=is_live)


def vector_product(
    W: Tensor, X: Tensor, quant_type: int, row: int, top_k: int, tokens: int, group_size: int,
    experts: Tensor | None = None, listed: Tensor | None = None, length: Tensor | None = None,
) -> Tensor:  # fmt: skip
    kind, slots, width = checked_type(W, quant_type, row, X.shape[1]), tokens * top_k, X.shape[1] // 32
    require_contiguous(experts, listed)
    out = X.new_empty((slots, row))
    if out.numel():
        groups = triton.cdiv(slots, group_size) if listed is None else len(listed) // group_size
        rows = 8 if groups * row >= 32 * MULTIPROCESSORS else 2
        programs = groups * triton.cdiv(row, rows)
        # A lone warp has the least to add up at the end, if there are enough of them.
        warps = 1 if programs >= 24 * MULTIPROCESSORS or width <= 16 else 2 if width <= 32 else 4
        vector_kernel[(programs,)](
            W.view(torch.uint16), quantized(X, by_rows=True), experts, listed, length, out, row, width, top_k,
            slots, groups, kind, group_size, rows, 32 * warps, num_warps=warps, **early_start(X.device),
        )  # fmt: skip
    return out


@triton.jit
def matrix_kernel(
    weights, x, out, partials, M, N, K, steps,
    HAS_OFFSETS: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, DEPTH: tl.constexpr,
):  # fmt: skip
    """The product is transposed. Each block along K has its own scales, and so its own integer product."""
    tile_m, tile_n = tl.program_id(0) % tl.cdiv(M, BM), tl.program_id(0) // tl.cdiv(M, BM)
    m, n = tile_m * BM + tl.arange(0, BM)[None, :], tile_n * BN + tl.arange(0, BN)[:, None]
    total = tl.zeros((BN, BM), tl.float32)
    for step in range(steps):
        for each in tl.static_range(DEPTH):
            block = (tl.program_id(1) * steps + step) * DEPTH + each
            k = block * 32 + tl.arange(0, 32)
            left = tl.load(weights.codes + n.to(tl.int64) * K + k[None, :], mask=n < N, other=0)
            right = tl.load(x.codes + m.to(tl.int64) * K + k[:, None], mask=m < M, other=0)
            scaled = tl.dot(left, right) * tl.load(x.scales + block * M + m, mask=m < M, other=0.0)
            total += scaled * tl.load(weights.scales + block * N + n, mask=n < N, other=0.0)
            if HAS_OFFSETS:
                offsets = tl.load(weights.extras + block * N + n, mask=n < N, other=0.0)
                total += offsets * tl.load(x.extras + block * M + m, mask=m < M, other=0.0)
    store_sums(out, partials, total, m, n, M, N)


def ggml_mul_mat_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    tokens, k = X.shape
    if tokens <= FEW_TOKENS or not row:
        return vector_product(
            W, X, quant_type, row, 1, tokens, min(4, triton.next_power_of_2(max(tokens, 1)))
        )
    kind, out = checked_type(W, quant_type, row, k), X.new_empty((tokens, row))
    tile = min(64, triton.next_power_of_2(tokens))
    tiles, depth = triton.cdiv(tokens, tile) * triton.cdiv(row, 64), math.gcd(k // 32, 4 if tile == 16 else 2)
    splits = count_splits(tiles, k // (32 * depth), 6 * MULTIPROCESSORS)
    partials, x = partials_for(out, splits), quantized(X, by_rows=False)
    matrix_kernel[(tiles, splits)](
        realigned(W, kind, row, k // 32), x, out, partials, tokens, row, k, k // (32 * depth * splits),
        kind.bits < 8, tile, 64, depth,
    )  # fmt: skip
    add_partials(out, partials)
    return out


def ggml_mul_mat_vec_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return ggml_mul_mat_a8(W, X, quant_type, row)


def ggml_moe_a8_vec(
    X: Tensor, W: Tensor, topk_ids: Tensor, top_k: int, quant_type: int, row: int, tokens: int
) -> Tensor:
    return vector_product(W, X, quant_type, row, top_k, tokens, 1, topk_ids)


def ggml_moe_a8(
    X: Tensor, W: Tensor, sorted_token_ids: Tensor, expert_ids: Tensor, num_tokens_post_padded: Tensor,
    quant_type: int, row: int, top_k: int, tokens: int,
) -> Tensor:  # fmt: skip
    lists = expert_ids, sorted_token_ids, num_tokens_post_padded
    return vector_product(W, X, quant_type, row, top_k, tokens, SLOTS_PER_BLOCK, *lists)
