"""Activations times packed weights, for any format that a jit function can unpack a tile of.

The product is computed transposed. So the weights are the left operand, which tensor cores take from
registers, and the few tokens of a decoding step lie along the side that may be narrow.
"""

import functools
import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from ..constants import MULTIPROCESSORS
from ..overlap import early_start
from ..products import ELEMENTS, finish_kernel, grouped_tile, matrices
from .index import permute_cols
from .rows import require_contiguous
from .unpacking import Codes, Format, Weights, lift, lifted_pair, marlin_channel_place

DEEPEST_TILE = 128


class Tiling(NamedTuple):
    m: int
    n: int
    k: int
    splits: int  # of K, each with a program of its own
    warps: int
    stages: int


@triton.jit
def store_sums(out, partials, total, m, n, M, N):
    """The grid's second axis splits K. If it does, the sums go to `partials`."""
    at = m.to(tl.int64) * N + n
    if partials is None:
        tl.store(out + at, total, mask=(m < M) & (n < N))
    else:
        tl.store(partials + tl.program_id(1).to(tl.int64) * M * N + at, total, mask=(m < M) & (n < N))


def partials_for(out: torch.Tensor, splits: int) -> torch.Tensor | None:
    return out.new_empty((splits, out.numel()), dtype=torch.float32) if splits > 1 else None


def add_partials(out: torch.Tensor, partials: torch.Tensor | None) -> None:
    if partials is not None:
        splits, count = partials.shape
        finish_kernel[(triton.cdiv(count, 256), 1)](
            partials, matrices(out.view(1, count)), None, 1.0, 0.0, (), 1, count, splits,
            ELEMENTS[out.dtype], tl.int32, triton.next_power_of_2(splits), 256, **early_start(out.device),
        )  # fmt: skip


def count_splits(tiles: int, steps: int, programs: int) -> int:
    """The most that divide the steps and stay within so many programs. A short sum is not worth a launch."""
    most = min(programs // tiles, steps // 2 if steps >= 8 else 1, 16)
    return max(each for each in range(1, max(most, 1) + 1) if steps % each == 0)


@functools.lru_cache(maxsize=1024)
def choose_tiling(m: int, n: int, k: int, depth: int, is_compact: bool) -> Tiling:
    if triton.cdiv(m, 256) * triton.cdiv(n, 128) >= MULTIPROCESSORS and m > 128:
        is_deep = depth == DEEPEST_TILE and is_compact  # or else three stages do not fit
        return Tiling(256, 128, depth, 1, 8, 3) if is_deep else Tiling(256, 128, min(depth, 64), 1, 8, 4)
    tokens = min(
        max(16, triton.next_power_of_2(m)), 128 if m * n >= 1 << 19 else 64 if m * n >= 1 << 18 else 32
    )
    tiles = triton.cdiv(m, tokens) * triton.cdiv(n, 64)
    if tokens == 128 and tiles >= 0.9 * MULTIPROCESSORS:
        return Tiling(tokens, 64, depth, 1, 4, 4)
    # Unpacking waits on memory and on the tensor cores in turn, which only other programs can hide.
    resident = 6 if tokens <= 32 else 2
    return Tiling(tokens, 64, depth, count_splits(tiles, k // depth, resident * MULTIPROCESSORS), 4, 3)


@triton.jit
def warm_factors(weights, first_group, last_group, first_n, N, BITS: tl.constexpr, BN: tl.constexpr):
    """Caches those of up to 32 groups. Otherwise each step waits for memory, however deep the pipeline."""
    group = first_group + tl.arange(0, 32)[:, None]
    n = first_n + 16 * tl.arange(0, BN // 16)[None, :]
    is_live = (group <= last_group) & (n < N)
    tl.load(weights.scales + group * N + n, mask=is_live, volatile=True)
    if weights.zeros is not None:
        tl.load(
            weights.zeros + (group * N + n) // zeros_in_one(weights.zeros.dtype, BITS),
            mask=is_live,
            volatile=True,
        )


@triton.constexpr_function
def zeros_in_one(pointer, bits):
    return 32 // bits if pointer.element_ty.is_int() else 1


@triton.jit
def load_factors(weights, places, step, N, BITS: tl.constexpr, GROUP_STEPS: tl.constexpr, BK: tl.constexpr):
    """The scales of a step along K, and its zeros or the words that have them."""
    n, scale_place, zero_place = places
    if weights.groups is None:
        start = step // GROUP_STEPS * N
    else:
        start = tl.load(weights.groups + step * BK + tl.arange(0, BK))[None, :] * N
    scales = tl.load(weights.scales + start + scale_place, mask=n < N, other=0.0)
    zeros = 0
    if weights.zeros is not None:
        PACK: tl.constexpr = zeros_in_one(weights.zeros.dtype, BITS)
        zeros = tl.load(weights.zeros + start // PACK + zero_place // PACK, mask=n < N, other=0)
    return scales, zeros


@triton.jit
def dequantized(lifted, scales, zeros, zero_place, CODES: tl.constexpr):
    """Differences of integers are exact, so a weight is rounded once, or twice if its zero is a float."""
    middle = lift(CODES.bits, scales.dtype) + CODES.zero
    if zeros.dtype.is_int():
        field = zeros >> (zero_place % (32 // CODES.bits) * CODES.bits).to(tl.int32) & (1 << CODES.bits) - 1
        codes = lifted - (field + middle).to(scales.dtype)
    else:
        codes = lifted - tl.cast(middle, scales.dtype) - zeros
    return codes * scales


@triton.jit
def packed_product_kernel(
    a, weights, out, partials, a_stride, pitch, lifts, M, N, steps,
    TILE: tl.constexpr, PLACES: tl.constexpr, CODES: tl.constexpr, GROUP_STEPS: tl.constexpr,
    INDEX: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    tile_m, tile_n = grouped_tile(tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN))
    m, first_n = tile_m.to(INDEX) * BM + tl.arange(0, BM)[None, :], tile_n.to(INDEX) * BN
    places = PLACES(first_n + tl.arange(0, BN)[:, None], CODES)
    n, _, zero_place = places
    first_step = tl.cast(0 if partials is None else tl.program_id(1) * steps, INDEX)
    total = tl.zeros((BN, BM), tl.float32)
    if weights.groups is None and BM <= 128:  # wide tiles come in many rows, which share these
        last_group = (first_step + steps - 1) // GROUP_STEPS
        warm_factors(weights, first_step // GROUP_STEPS, last_group, first_n, N, CODES.bits, BN)
    scales, zeros = load_factors(weights, places, first_step, N, CODES.bits, GROUP_STEPS, BK)
    for step in range(steps):
        # These are too small for the compiler to pipeline, so they are asked for a step ahead.
        following = first_step + tl.minimum(step + 1, steps - 1)
        next_scales, next_zeros = load_factors(weights, places, following, N, CODES.bits, GROUP_STEPS, BK)
        k = (first_step + step) * BK
        tokens = tl.load(a + m * a_stride + k + tl.arange(0, BK)[:, None], mask=m < M, other=0.0)
        lifted = TILE(weights, pitch, lifts, first_n, k, N, CODES, BN, BK)
        total = tl.dot(dequantized(lifted, scales, zeros, zero_place, CODES), tokens, total)
        scales, zeros = next_scales, next_zeros
    if weights.bias is not None:
        total += tl.load(weights.bias + marlin_channel_place(n), mask=(n < N) & (first_step == 0), other=0.0)
    store_sums(out, partials, total, m, n, M, N)


def packed_product(
    a: torch.Tensor, n: int, weights: Weights, form: Format, codes: Codes,
    order: torch.Tensor | None = None, out: torch.Tensor | None = None,
) -> torch.Tensor:  # fmt: skip
    """a[:, order] @ weights. If groups are equal runs of rows, a tile lies within one."""
    m, k = a.shape
    if a.dtype not in (torch.float16, torch.bfloat16) or weights.scales.dtype != a.dtype or a.stride(1) != 1:
        raise TypeError("the activations must have contiguous rows, and they and the scales be fp16 or bf16")
    require_contiguous(*weights, order, out)
    kept = k if weights.positions is None else k // 2
    if 8 * weights.words.nbytes < kept * n * codes.bits or weights.scales.shape[1] < n:
        raise ValueError(f"the weights and their scales do not hold {k} rows of {n} columns")
    group_size = k // len(weights.scales) if weights.groups is None else k
    depth = math.gcd(group_size, DEEPEST_TILE)
    if depth < form.least_depth or not k or k % group_size:
        raise ValueError(f"K must divide into groups that are multiples of {form.least_depth}")
    out = a.new_empty((m, n)) if out is None else out
    if not m * n:
        return out
    if order is not None:
        a = permute_cols(a, order)
    is_compact = codes.bits < 8 and weights.groups is None and weights.positions is None
    tiling = choose_tiling(m, n, k, depth, is_compact)
    partials = partials_for(out, tiling.splits)
    index = tl.int32 if max(m * a.stride(0), n * k) < 1 << 30 else tl.int64
    packed_product_kernel[(triton.cdiv(m, tiling.m) * triton.cdiv(n, tiling.n), tiling.splits)](
        a, weights, out, partials, a.stride(0), weights.words.shape[1], lifted_pair(a.dtype),
        m, n, k // (tiling.k * tiling.splits),
        form.tile, form.places, codes, group_size // tiling.k, index, tiling.m, tiling.n, tiling.k,
        num_warps=tiling.warps, num_stages=tiling.stages,
    )  # fmt: skip
    add_partials(out, partials)
    return out
