"""Moves packed weights from one layout to another. suites/vllm/packing.py defines the layouts."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..overlap import admit_next, await_previous, early_start
from .rows import require_contiguous
from .unpacking import evens_first

BLOCK = 1024


@triton.jit
def load_codes(
    source, perm, first_k, first_n, N,
    BITS: tl.constexpr, IS_AWQ: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    PACK: tl.constexpr = 32 // BITS
    field, k = tl.arange(0, PACK), first_k + tl.arange(0, ROWS)[:, None]
    n = first_n + tl.arange(0, COLUMNS)[None, :]
    if IS_AWQ:
        width, column = N // 64 * (64 // PACK), first_n // PACK + tl.arange(0, COLUMNS // PACK)[None, :]
        words = tl.load(source + k * width + column, mask=column < width, other=0)
        codes = words[:, :, None] >> BITS * evens_first(field, BITS)
    elif perm is None:
        row = first_k // PACK + tl.arange(0, ROWS // PACK)[:, None]
        codes = tl.load(source + row * N + n, mask=n < N, other=0)[:, None, :] >> BITS * field[:, None]
    else:
        bit = tl.load(perm + k) * BITS
        codes = tl.load(source + (bit >> 5) * N + n, mask=n < N, other=0) >> (bit & 31)
    return codes.reshape(ROWS, COLUMNS) & (1 << BITS) - 1


@triton.jit
def marlin_repack_kernel(
    source, perm, out, K, N,
    BITS: tl.constexpr, IS_AWQ: tl.constexpr, IS_A_8BIT: tl.constexpr, TILES: tl.constexpr,
):  # fmt: skip
    PACK: tl.constexpr = 32 // BITS
    ROWS: tl.constexpr = 32 if IS_A_8BIT else 16
    COLUMNS: tl.constexpr = TILES * 1024 // ROWS
    expert, first_k, first_n = tl.program_id(2), tl.program_id(0) * ROWS, tl.program_id(1) * COLUMNS
    start = expert.to(tl.int64) * (K // 16 * (16 // PACK) * N)
    if perm is not None:
        perm += expert * K
    codes = load_codes(source + start, perm, first_k, first_n, N, BITS, IS_AWQ, ROWS, COLUMNS)
    # By N, lane, thread, part, right, upper, and then pair or quad.
    codes = codes.reshape(2, 4, ROWS // 8, TILES, 64 // ROWS, 2, 8).permute(3, 6, 1, 4, 5, 0, 2)
    field = tl.arange(0, PACK)
    if not IS_A_8BIT:
        field = evens_first(field, BITS)
    elif BITS == 4:
        field = field % 4 * 2 + field // 4
    words = tl.sum(codes.reshape(TILES * 1024 // PACK, PACK) << BITS * field, 1)
    i = first_n * (ROWS // PACK) + tl.arange(0, TILES * 1024 // PACK)
    tl.store(out + start + first_k // PACK * N + i, words, mask=i < N * (ROWS // PACK))


def marlin_repack(
    source: Tensor, perm: Tensor | None, k: int, n: int, bits: int, is_a_8bit: bool, is_awq: bool
) -> Tensor:
    height = 32 if is_a_8bit else 16
    if bits not in (4, 8) or k % height or n % 64 or k * n * bits >= 32 << 31:
        raise ValueError(
            f"Marlin takes 4 or 8 bits, in under 2^31 words that are whole tiles of {height} by 64"
        )
    if 32 * source.numel() != len(source) * k * n * bits:
        raise ValueError(f"each expert's weights must have {k} rows of {n} columns")
    require_contiguous(source, perm)
    out = source.new_empty((len(source), k // 16, n * bits // 2))
    tiles = 32 // bits
    marlin_repack_kernel[(k // height, triton.cdiv(n * height, 1024 * tiles), len(source))](
        source, perm, out, k, n, bits, is_awq, is_a_8bit, tiles
    )
    return out


def gptq_marlin_moe_repack(
    b_q_weight: Tensor, perm: Tensor, size_k: int, size_n: int, num_bits: int, is_a_8bit: bool = False
) -> Tensor:
    return marlin_repack(
        b_q_weight, perm if perm.numel() else None, size_k, size_n, num_bits, is_a_8bit, False
    )


def awq_marlin_moe_repack(
    b_q_weight: Tensor, perm: Tensor, size_k: int, size_n: int, num_bits: int, is_a_8bit: bool = False
) -> Tensor:
    return marlin_repack(b_q_weight, None, size_k, size_n, num_bits, is_a_8bit, True)


@triton.jit
def gather_rows_kernel(words, perm, out, N, BITS: tl.constexpr, BLOCK: tl.constexpr):
    """Programs that run together share their columns, so the rows that each needs stay in the cache."""
    PACK: tl.constexpr = 32 // BITS
    admit_next()
    row, n = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    packed = tl.zeros((BLOCK,), tl.int32)
    for field in tl.static_range(PACK):
        k = tl.load(perm + row * PACK + field)
        word = tl.load(words + (k // PACK).to(tl.int64) * N + n, mask=n < N)
        packed |= ((word >> k % PACK * BITS) & ((1 << BITS) - 1)) << field * BITS
    tl.store(out + row * N + n, packed, mask=n < N)


@triton.jit
def swap_bits(words, MASK: tl.constexpr, DISTANCE: tl.constexpr):
    difference = (words ^ (words >> DISTANCE)) & MASK
    return words ^ difference ^ (difference << DISTANCE)


@triton.jit
def shuffle_kernel(source, out, count, BITS: tl.constexpr, BLOCK: tl.constexpr):
    await_previous()
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    words = tl.load(source + i, mask=i < count)
    if BITS == 2:
        words = swap_bits(words, 0x0C0C0C0C, 2)
    if BITS < 8:
        words = swap_bits(swap_bits(words, 0x00F000F0, 4), 0x0000FF00, 8)
    tl.store(out + i, words, mask=i < count)


def gptq_shuffle(q_weight: Tensor, q_perm: Tensor, bit: int) -> None:
    if bit not in (2, 4, 8):
        raise NotImplementedError(f"GPTQ weights must have 2, 4 or 8 bits, not {bit}")
    require_contiguous(q_weight, q_perm)
    (rows, n), source, options = q_weight.shape, q_weight, {}
    if q_perm.numel() and not q_perm.is_meta:
        if q_perm.numel() < rows * 32 // bit:
            raise ValueError("q_perm must have an entry for each row of the unpacked weights")
        source, options = torch.empty_like(q_weight), early_start(q_weight.device)
        gather_rows_kernel[(rows, triton.cdiv(n, BLOCK))](q_weight, q_perm, source, n, bit, BLOCK)
    elif bit == 8:
        return
    shuffle_kernel[(triton.cdiv(rows * n, BLOCK),)](source, q_weight, rows * n, bit, BLOCK, **options)


@triton.jit
def recoded(codes, zeros):
    """Four codes at once, each in a byte of its own, whose fifth bit shows whether it was below its zero."""
    differences = (codes | 0x10101010) - zeros
    is_above = ((differences >> 4) & 0x01010101) * 15
    return (differences & is_above) | (~codes & ~is_above & 0x0F0F0F0F)


@triton.jit
def recode_kernel(source, zeros, out, group_words, width, BLOCK: tl.constexpr):
    NIBBLES: tl.constexpr = 0x0F0F0F0F
    blocks = tl.cdiv(group_words, BLOCK)
    group, i = (
        (tl.program_id(0) // blocks).to(tl.int64),
        tl.program_id(0) % blocks * BLOCK + tl.arange(0, BLOCK),
    )
    words = tl.load(source + group * group_words + i, mask=i < group_words)
    zero = tl.full((), -0x77777778, tl.int32) if zeros is None else tl.load(zeros + group * width + i % width)
    low, high = recoded(words & NIBBLES, zero & NIBBLES), recoded(words >> 4 & NIBBLES, zero >> 4 & NIBBLES)
    tl.store(out + group * group_words + i, low | high << 4, mask=i < group_words)


def marlin_int4_fp8_preprocess(
    qweight: Tensor, qzeros_or_none: Tensor | None = None, inplace: bool = False
) -> Tensor:
    require_contiguous(qweight, qzeros_or_none)
    groups, width = (1, 1) if qzeros_or_none is None else qzeros_or_none.shape
    group_words = qweight.numel() // groups
    if qweight.numel() % (groups * width) or group_words >= 1 << 30:
        raise ValueError("qweight must have as many rows for each row of zeros, in under 2^30 words")
    out = qweight if inplace else torch.empty_like(qweight)
    recode_kernel[(groups * triton.cdiv(group_words, BLOCK),)](
        qweight, qzeros_or_none, out, group_words, width, BLOCK
    )
    return out


@triton.jit
def scale_table_kernel(scales, out, count, BLOCK: tl.constexpr):
    i, entry = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, 8)[None, :]
    multiples = tl.load(scales + i, mask=i < count).to(tl.float32) * (entry - 8)
    tl.store(out + i * 8 + entry, multiples.to(tl.float8e4nv), mask=i < count)


def cutlass_pack_scale_fp8(scales: Tensor) -> Tensor:
    if scales.dtype != torch.float8_e4m3fn:
        raise TypeError(f"the scales must be float8_e4m3fn, not {scales.dtype}")
    require_contiguous(scales)
    out = scales.new_empty(8 * scales.numel())
    scale_table_kernel[(triton.cdiv(scales.numel(), BLOCK),)](scales, out, scales.numel(), BLOCK)
    return out
