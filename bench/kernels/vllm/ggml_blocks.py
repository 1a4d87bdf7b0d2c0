"""GGUF blocks of 32 weights, and activations in blocks to match.

A block of weights is aligned to two bytes only, so it is read as uint16.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..overlap import admit_next, await_previous, early_start
from .rows import require_contiguous


class Blocks(NamedTuple):
    """Rows of aligned int8 codes, in the order of `load_codes`, with two fp32 numbers for each block."""

    codes: Tensor
    scales: Tensor
    extras: Tensor  # the offsets of weights, or the sums of activations
    row_stride: int  # of those two
    block_stride: int


class Type(NamedTuple):
    bits: int
    has_minimum: bool
    words: int  # in a block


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


def checked_type(W: Tensor, quant_type: int, rows: int, columns: int) -> Type:
    if quant_type not in TYPES:
        raise NotImplementedError(f"the GGUF type {quant_type} is not Q4_0, Q4_1, Q5_0, Q5_1 or Q8_0")
    require_contiguous(W)
    if columns % 32 or W.nbytes < rows * (columns // 32) * 2 * TYPES[quant_type].words:
        raise ValueError(f"W does not hold {rows} rows of {columns} values in whole blocks")
    return TYPES[quant_type]


def empty_blocks(like: Tensor, rows: int, width: int, by_rows: bool) -> Blocks:
    scales, extras = (like.new_empty(rows * width, dtype=torch.float32) for _ in range(2))
    strides = (width, 1) if by_rows else (1, rows)
    return Blocks(like.new_empty((rows, 32 * width), dtype=torch.int8), scales, extras, *strides)


@triton.jit
def quantize_kernel(x, out, count, width, BLOCKS: tl.constexpr):
    admit_next()
    block, i = tl.program_id(0) * BLOCKS + tl.arange(0, BLOCKS)[:, None], tl.arange(0, 32)
    start, source = block.to(tl.int64) * 32, i // 4 * 2 + i % 2 + i // 2 % 2 * 16
    values = tl.load(x + start + source, mask=block < count, other=0.0).to(tl.float32)
    step = tl.div_rn(tl.max(tl.abs(values), 1, keep_dims=True), 127.0)
    sizes = tl.where(step > 0, tl.floor(tl.div_rn(tl.abs(values), step) + 0.5), 0.0)
    tl.store(out.codes + start + i, tl.where(values < 0, -sizes, sizes).to(tl.int8), mask=block < count)
    at = block // width * out.row_stride + block % width * out.block_stride
    tl.store(out.scales + at, step.to(tl.float16), mask=block < count)
    tl.store(out.extras + at, tl.sum(values, 1, keep_dims=True).to(tl.float16), mask=block < count)


def quantized(X: Tensor, by_rows: bool) -> Blocks:
    """The next launch may start early."""
    require_contiguous(X)
    count, width = X.numel() // 32, X.shape[1] // 32
    out, blocks = empty_blocks(X, len(X), width, by_rows), 8 if count < 1 << 14 else 64
    quantize_kernel[(triton.cdiv(count, blocks),)](X, out, count, width, blocks)
    return out


@triton.jit
def realign_kernel(weights, out, N, width, TYPE: tl.constexpr, ROWS: tl.constexpr, BLOCKS: tl.constexpr):
    n = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None, None]
    block, i = tl.program_id(1) * BLOCKS + tl.arange(0, BLOCKS)[None, :, None], tl.arange(0, 8)
    blocks = weights + (tl.minimum(n, N - 1) * width + tl.minimum(block, width - 1)) * TYPE.words
    is_live, codes = (n < N) & (block < width), out.codes.to(tl.pointer_type(tl.int32))
    tl.store(codes + (n * width + block) * 8 + i, load_codes(blocks, i, TYPE), mask=is_live)
    scale, offset = load_scales(blocks, TYPE)
    tl.store(out.scales + block * out.block_stride + n, scale, mask=is_live)
    if TYPE.bits < 8:
        tl.store(out.extras + block * out.block_stride + n, offset, mask=is_live)
    await_previous()


def realigned(W: Tensor, kind: Type, rows: int, width: int) -> Blocks:
    """It runs beside the launch before it, and ends after that."""
    out = empty_blocks(W, rows, width, by_rows=False)
    realign_kernel[(triton.cdiv(rows, 8), triton.cdiv(width, 16))](
        W.view(torch.uint16), out, rows, width, kind, 8, 16, **early_start(W.device)
    )
    return out
