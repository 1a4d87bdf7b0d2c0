"""How each packed format gives a tile of BN columns by BK rows, as floats with the columns first.

suites/vllm/packing.py defines the formats, and names the digits into which the reshapes here split an index.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl


class Weights(NamedTuple):
    words: torch.Tensor
    scales: torch.Tensor  # with a row for each group
    zeros: torch.Tensor | None = None  # fields like the weights', or floats like the scales
    groups: torch.Tensor | None = None  # of each row, where they are not equal runs
    positions: torch.Tensor | None = None  # of the weights that a sparse matrix keeps
    bias: torch.Tensor | None = None


class Codes(NamedTuple):
    bits: int
    zero: int = 0  # added to any that is stored
    is_shuffled: bool = False
    is_grouped: bool = True


class Format(NamedTuple):
    """Two jit functions."""

    tile: Any  # gives the codes plus `lift`
    places: Any  # for the tile's rows: their columns, and where in a row their scales and zeros are
    least_depth: int = 16


@triton.constexpr_function
def lift(bits, dtype):
    """The float whose last place is worth one, if a field fits in its mantissa."""
    return 1024 if dtype.is_fp16() else 128 if bits < 8 else 0


def lifted_pair(dtype: torch.dtype) -> int:
    """The bits of two `lift`s. As an argument they stay in a register, where one step masks and lifts."""
    return 0x64006400 if dtype == torch.float16 else 0x43004300


@triton.jit
def lifted_fields(words, weights, lifts, BITS: tl.constexpr):
    """Each field plus `lift`, along two new axes: its step within a half of its word, and that half."""
    DTYPE: tl.constexpr = weights.scales.dtype.element_ty
    pairs = (tl.expand_dims(words, -1) >> BITS * tl.arange(0, 16 // BITS)) & ((1 << BITS) - 1) * 0x10001
    if lift(BITS, DTYPE):
        pairs |= lifts
        values = tl.join(pairs.to(tl.int16), (pairs >> 16).to(tl.int16)).to(DTYPE, bitcast=True)
    else:
        floats = (tl.join(pairs & 0xFFFF, pairs >> 16) | 0x4B000000).to(tl.float32, bitcast=True)
        values = (floats - (1 << 23)).to(DTYPE)
    return values


@triton.jit
def evens_first(i, BITS: tl.constexpr):
    """Where field i is in words that have their even fields in the low half."""
    within = i % (32 // BITS)
    return i - within + within % 2 * (16 // BITS) + within // 2


@triton.jit
def paired(tile):
    """A thread holds rows eight apart. This makes those neighbouring columns, which it reads together."""
    return tile.reshape(tile.shape[0] // 16, 8, 2, tile.shape[1]).permute(0, 2, 1, 3).reshape(tile.shape)


@triton.jit
def paired_column(row):
    return row // 16 * 16 + row % 8 * 2 + row % 16 // 8


@triton.jit
def load_words(words, pitch, first_row, first_column, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row, column = first_row + tl.arange(0, ROWS)[:, None], first_column + tl.arange(0, COLUMNS)[None, :]
    return tl.load(words + row * pitch + column, mask=column < pitch, other=0)


@triton.jit
def awq_tile(weights, pitch, lifts, n, k, N, CODES: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    first = n // BN * (BN // 8)  # visibly aligned, as the copy engine needs
    words = load_words(weights.words, pitch, k, first, BK, BN // 8)
    return paired(lifted_fields(words, weights, lifts, 4).reshape(BK, BN).T)


@triton.jit
def awq_places(row, CODES: tl.constexpr):
    n = paired_column(row)
    return n, n, evens_first(n, 4)


@triton.jit
def gptq_tile(weights, pitch, lifts, n, k, N, CODES: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    words = load_words(weights.words, pitch, k // (32 // CODES.bits), n, BK * CODES.bits // 32, BN)
    lifted = lifted_fields(words.T, weights, lifts, CODES.bits)
    if not CODES.is_shuffled:
        lifted = lifted.permute(0, 1, 3, 2)
    return paired(lifted.reshape(BN, BK))


@triton.jit
def gptq_places(row, CODES: tl.constexpr):
    n = paired_column(row)
    return n, n, n


@triton.jit
def marlin_fields(weights, pitch, lifts, n, k, BITS: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """By K, N, lane, thread, part, right, upper and pair."""
    words = load_words(weights.words, pitch, k // 16, n * (BITS // 2), BK // 16, BN * BITS // 2)
    return lifted_fields(words, weights, lifts, BITS).reshape(BK // 16, BN // 64, 8, 4, 4, 2, 2, 2)


@triton.jit
def marlin_tile(weights, pitch, lifts, n, k, N, CODES: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    lifted = marlin_fields(weights, pitch, lifts, n, k, CODES.bits, BN, BK)
    return lifted.permute(1, 4, 5, 2, 0, 6, 3, 7).reshape(BN, BK)


@triton.jit
def marlin_channel_place(n):
    return n // 32 * 32 + n % 8 // 2 * 8 + n % 32 // 8 * 2 + n % 2


@triton.jit
def marlin_places(n, CODES: tl.constexpr):
    place = n // 64 * 64 + n % 8 * 8 + n % 64 // 8
    return n, place if CODES.is_grouped else marlin_channel_place(n), evens_first(place, CODES.bits)


@triton.jit
def sparse_tile(weights, pitch, lifts, n, k, N, CODES: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Triton has no sparse product, so the zeros are put back."""
    lifted = marlin_fields(weights, pitch, lifts, n, k // 2, CODES.bits, BN, BK // 2)
    first, second = lifted.permute(1, 4, 5, 2, 0, 6, 3, 7).reshape(BN, BK // 4, 1, 2).split()
    words = load_words(weights.positions, N, k // 32, n, BK // 32, BN)
    # By K, N, high, lane, low, upper, right and thread.
    kept = (words[:, :, None] >> 4 * tl.arange(0, 8)).reshape(BK // 32, BN // 64, 2, 8, 2, 2, 2, 4)
    kept, place = kept.permute(1, 2, 4, 6, 3, 0, 5, 7).reshape(BN, BK // 4, 1), tl.arange(0, 4)
    dense = tl.where(kept & 12 == 4 * place, second, lift(CODES.bits, first.dtype) + CODES.zero + 0.0)
    return tl.where(kept & 3 == place, first, dense).reshape(BN, BK)


@triton.jit
def sparse_places(row, CODES: tl.constexpr):
    start = row // 64 * 64 + row % 8 * 8
    n = start + row % 16 // 8 * 4 + row % 64 // 16
    return n, start + row % 64 // 8 if CODES.is_grouped else n, n


@triton.jit
def allspark_tile(weights, pitch, lifts, n, k, N, CODES: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    row, column = n // 4 + tl.arange(0, BN // 4)[:, None], k + tl.arange(0, BK)[None, :]
    words = tl.load(weights.words + row * pitch + column, mask=row < tl.cdiv(N, 32) * 8, other=0)
    # By N, lane, K, thread, part, pair and upper.
    lifted = lifted_fields(words, weights, lifts, 8).reshape(BN // 32, 8, BK // 16, 4, 4, 2, 2)
    return lifted.permute(0, 4, 1, 2, 6, 3, 5).reshape(BN, BK)


@triton.jit
def allspark_places(n, CODES: tl.constexpr):
    place = n // 32 * 32 + n % 8 * 4 + n % 32 // 8
    return n, place, place


AWQ, GPTQ = Format(awq_tile, awq_places), Format(gptq_tile, gptq_places)
MARLIN, SPARSE_MARLIN = Format(marlin_tile, marlin_places), Format(sparse_tile, sparse_places, 32)
ALLSPARK = Format(allspark_tile, allspark_places)
