"""Each packed format's tile of BN columns by BK rows, as scaled floats with the columns first.

suites/vllm/packing.py defines the formats, and names the digits into which the reshapes here split an index.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl


class Weights(NamedTuple):
    words: torch.Tensor
    scales: torch.Tensor
    zeros: torch.Tensor | None = None
    groups: torch.Tensor | None = None  # of each row, where they are not equal runs
    positions: torch.Tensor | None = None  # of the weights that a sparse matrix keeps


class Format(NamedTuple):
    bits: int
    zero: int = 0  # added to any that is stored
    is_shuffled: bool = False
    is_grouped: bool = True


@triton.constexpr_function
def lift(bits, dtype):
    """The float whose last place is worth one, if a field fits in its mantissa."""
    return 1024 if dtype.is_fp16() else 128 if bits < 8 else 0


@triton.jit
def lifted_fields(words, BITS: tl.constexpr, DTYPE: tl.constexpr):
    """Each field plus `lift`, along two new axes: its step within a half of its word, and that half.

    Setting an exponent above two fields at once takes one instruction, and no conversion.
    """
    pairs = (tl.expand_dims(words, -1) >> BITS * tl.arange(0, 16 // BITS)) & ((1 << BITS) - 1) * 0x10001
    if lift(BITS, DTYPE):
        pairs |= 0x64006400 if DTYPE.is_fp16() else 0x43004300
        values = tl.join(pairs.to(tl.int16), (pairs >> 16).to(tl.int16)).to(DTYPE, bitcast=True)
    else:
        values = tl.join(pairs & 0xFFFF, pairs >> 16).to(tl.float32).to(DTYPE)
    return values


@triton.jit
def scaled(lifted, zeros, scales, BITS: tl.constexpr):
    """The difference is exact, so a weight is rounded once."""
    return (lifted - tl.cast(zeros + lift(BITS, scales.dtype), scales.dtype)) * scales


@triton.jit
def load_fields(words, position, mask, BITS: tl.constexpr):
    word = tl.load(words + position // (32 // BITS), mask=mask, other=0)
    return (word >> (position % (32 // BITS) * BITS).to(tl.int32)) & ((1 << BITS) - 1)


@triton.jit
def evens_first(i, BITS: tl.constexpr):
    """Where field i is in words that have their even fields in the low half."""
    within = i % (32 // BITS)
    return i - within + within % 2 * (16 // BITS) + within // 2


@triton.jit
def groups_of(weights, first_k, group, BK: tl.constexpr):
    if weights.groups is not None:
        group = tl.load(weights.groups + first_k + tl.arange(0, BK))[None, :]
    return group


@triton.jit
def awq_tile(
    weights, first_n, first_k, group, N, K, FORMAT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    DTYPE: tl.constexpr = weights.scales.dtype.element_ty
    k, column = first_k + tl.arange(0, BK)[:, None], first_n // 8 + tl.arange(0, BN // 8)[None, :]
    words = tl.load(weights.words + k * (N // 8) + column, mask=column < N // 8, other=0)
    zeros = tl.load(weights.zeros + group * (N // 8) + column, mask=column < N // 8, other=0)
    n = first_n + tl.arange(0, BN)[None, :]
    scales = tl.load(weights.scales + group * N + n, mask=n < N, other=0.0)
    codes = lifted_fields(words, 4, DTYPE).reshape(BK, BN) - lifted_fields(zeros, 4, DTYPE).reshape(1, BN)
    return tl.trans(codes * scales)


@triton.jit
def gptq_tile(
    weights, first_n, first_k, group, N, K, FORMAT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    BITS: tl.constexpr = FORMAT.bits
    n, row = first_n + tl.arange(0, BN)[:, None], first_k // (32 // BITS) + tl.arange(0, BK * BITS // 32)
    words = tl.load(weights.words + row[None, :] * N + n, mask=n < N, other=0)
    lifted = lifted_fields(words, BITS, weights.scales.dtype.element_ty)
    if not FORMAT.is_shuffled:
        lifted = lifted.permute(0, 1, 3, 2)
    at = groups_of(weights, first_k, group, BK) * N + n
    zeros = load_fields(weights.zeros, at, n < N, BITS) + FORMAT.zero
    return scaled(lifted.reshape(BN, BK), zeros, tl.load(weights.scales + at, mask=n < N, other=0.0), BITS)


@triton.jit
def marlin_fields(weights, first_n, first_k, N, BITS: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """By K, N, lane, thread, part, right, upper and pair."""
    row = first_k // 16 + tl.arange(0, BK // 16)[:, None]
    column = first_n * (BITS // 2) + tl.arange(0, BN * BITS // 2)[None, :]
    width = N * (BITS // 2)
    words = tl.load(weights.words + row * width + column, mask=column < width, other=0)
    lifted = lifted_fields(words, BITS, weights.scales.dtype.element_ty)
    return lifted.reshape(BK // 16, BN // 64, 8, 4, 4, 2, 2, 2)


@triton.jit
def marlin_channel_position(n):
    return n // 32 * 32 + n % 8 // 2 * 8 + n % 32 // 8 * 2 + n % 2


@triton.jit
def marlin_tile(
    weights, first_n, first_k, group, N, K, FORMAT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    BITS: tl.constexpr = FORMAT.bits
    lifted = marlin_fields(weights, first_n, first_k, N, BITS, BN, BK).permute(1, 4, 5, 2, 0, 6, 3, 7)
    n, start = first_n + tl.arange(0, BN)[:, None], groups_of(weights, first_k, group, BK) * N
    position = n // 64 * 64 + n % 8 * 8 + n % 64 // 8
    zeros = FORMAT.zero
    if weights.zeros is not None:
        zeros = load_fields(weights.zeros, start + evens_first(position, BITS), n < N, BITS)
    if not FORMAT.is_grouped:
        position = marlin_channel_position(n)
    scales = tl.load(weights.scales + start + position, mask=n < N, other=0.0)
    return scaled(lifted.reshape(BN, BK), zeros, scales, BITS)


@triton.jit
def sparse_marlin_tile(
    weights, first_n, first_k, group, N, K, FORMAT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    """Triton has no sparse product, so the zeros are put back."""
    BITS: tl.constexpr = FORMAT.bits
    lifted = marlin_fields(weights, first_n, first_k // 2, N, BITS, BN, BK // 2).permute(
        1, 2, 5, 4, 0, 6, 3, 7
    )
    n = first_n + tl.arange(0, BN)[:, None]
    position = n // 8 * 8 + n % 4 * 2 + n % 8 // 4 if FORMAT.is_grouped else n
    scales = tl.load(weights.scales + group * N + position, mask=n < N, other=0.0)
    first, second = (
        scaled(lifted.reshape(BN, BK // 2), FORMAT.zero, scales, BITS).reshape(BN, BK // 4, 2).split()
    )

    row, column = first_k // 32 + tl.arange(0, BK // 32)[:, None], first_n + tl.arange(0, BN)[None, :]
    words = tl.load(weights.positions + row * N + column, mask=column < N, other=0)
    # By K, N, high, lane, low, upper, right and thread.
    kept = (words[:, :, None] >> 4 * tl.arange(0, 8)).reshape(BK // 32, BN // 64, 2, 8, 2, 2, 2, 4)
    kept = kept.permute(1, 3, 6, 2, 4, 0, 5, 7).reshape(BN, BK // 4, 1)
    place = tl.arange(0, 4)
    dense = tl.where((kept >> 2) & 3 == place, second[:, :, None], 0.0)
    return tl.where(kept & 3 == place, first[:, :, None], dense).reshape(BN, BK)


@triton.jit
def allspark_tile(
    weights, first_n, first_k, group, N, K, FORMAT: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    DTYPE: tl.constexpr = weights.scales.dtype.element_ty
    row, column = first_n // 4 + tl.arange(0, BN // 4)[:, None], first_k + tl.arange(0, BK)[None, :]
    words = tl.load(weights.words + row * K + column, mask=row < tl.cdiv(N, 32) * 8, other=0)
    # By N, lane, K, thread, part, pair and upper.
    lifted = lifted_fields(words, 8, DTYPE).reshape(BN // 32, 8, BK // 16, 4, 4, 2, 2)
    codes = lifted.permute(0, 4, 1, 2, 6, 3, 5).reshape(BN, BK) - (lift(8, DTYPE) + 128.0)
    n = first_n + tl.arange(0, BN)[:, None]
    position = n // 32 * 32 + n % 8 * 4 + n % 32 // 8
    if weights.zeros is not None:
        codes -= tl.load(weights.zeros + position, mask=n < N, other=0.0)
    return codes * tl.load(weights.scales + position, mask=n < N, other=0.0)
