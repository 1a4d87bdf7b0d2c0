"""Signal processing. A complex number is a last axis of two: the real part, and the imaginary one."""

import math

import torch
import triton
import triton.language as tl

from .parts import BLOCK, blocks, own_block, own_row, require_dense, require_shape, row_warps, row_width, span

FILTERED_QUADS, MOST_TAPS = 256, 64
FFT_LENGTH, FFT_ROWS = 256, 8


@triton.jit
def load_pairs(x, first, count, PAIRS: tl.constexpr):
    """As one run, so that the accesses are wide."""
    i = 2 * tl.cast(first, tl.int64) + tl.arange(0, 2 * PAIRS)
    return tl.split(tl.reshape(tl.load(x + i, mask=i < 2 * tl.cast(count, tl.int64)), (PAIRS, 2)))


@triton.jit
def haar_kernel(x, approximation, detail, count):
    i, live = own_block(count)
    even, odd = load_pairs(x, tl.program_id(0).to(tl.int64) * BLOCK, count, BLOCK)
    tl.store(approximation + i, (even + odd) * 0.7071067811865476, mask=live)
    tl.store(detail + i, (even - odd) * 0.7071067811865476, mask=live)


def haar_wavelet(signals: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    require_dense(signals)
    rows, length = signals.shape
    if length % 2:
        raise ValueError(f"a signal's length must be even, but is {length}")
    approximation, detail = signals.new_empty((rows, length // 2)), signals.new_empty((rows, length // 2))
    haar_kernel[blocks(detail.numel())](signals, approximation, detail, detail.numel(), num_warps=8)
    return approximation, detail


@triton.jit
def decibels_kernel(spectrum, out, floor, count):
    i, live = own_block(count)
    real, imaginary = load_pairs(spectrum, tl.program_id(0).to(tl.int64) * BLOCK, count, BLOCK)
    power = tl.maximum(real * real + imaginary * imaginary, floor)
    tl.store(out + i, 3.010299956639812 * tl.log2(power), mask=live)


def power_in_decibels(spectrum: torch.Tensor, floor: float) -> torch.Tensor:
    require_shape((*spectrum.shape[:-1], 2), spectrum)
    out = spectrum.new_empty(spectrum.shape[:-1])
    decibels_kernel[blocks(out.numel())](spectrum, out, floor, out.numel(), num_warps=8)
    return out


@triton.jit
def weighted(samples, taps, NEWEST: tl.constexpr, TAPS: tl.constexpr):
    total = tl.zeros_like(samples[0])
    for tap in tl.static_range(TAPS):
        total += tl.load(taps + tap) * samples[NEWEST - tap]
    return total


@triton.jit
def fir_kernel(x, taps, out, count, TAPS: tl.constexpr, QUADS: tl.constexpr):
    """A thread makes four neighbouring outputs, from aligned groups of four samples."""
    BEHIND: tl.constexpr = (TAPS + 2) // 4
    i = span(tl.program_id(0), 4 * QUADS)
    samples = ()
    for group in tl.static_range(-BEHIND, 1):
        at = i + 4 * group
        quads = tl.reshape(tl.load(x + at, mask=(at >= 0) & (at < count), other=0.0), (QUADS, 2, 2))
        even, odd = tl.split(quads)
        first, third = tl.split(even)
        second, fourth = tl.split(odd)
        samples += (first, second, third, fourth)
    NOW: tl.constexpr = 4 * BEHIND
    even = tl.join(weighted(samples, taps, NOW, TAPS), weighted(samples, taps, NOW + 2, TAPS))
    odd = tl.join(weighted(samples, taps, NOW + 1, TAPS), weighted(samples, taps, NOW + 3, TAPS))
    tl.store(out + i, tl.reshape(tl.join(even, odd), i.shape), mask=i < count)


def fir_filter(signal: torch.Tensor, taps: torch.Tensor) -> torch.Tensor:
    require_dense(signal, taps)
    if len(taps) > MOST_TAPS:
        raise ValueError(f"there may be {MOST_TAPS} taps, but there are {len(taps)}")
    out = torch.empty_like(signal)
    fir_kernel[(triton.cdiv(len(out), 4 * FILTERED_QUADS),)](
        signal, taps, out, len(out), len(taps), FILTERED_QUADS, num_warps=4
    )
    return out


@triton.jit
def compose(first_gain, first_offset, second_gain, second_offset):
    return first_gain * second_gain, first_offset * second_gain + second_offset


@triton.jit
def iir_kernel(x, out, pole, length, WIDTH: tl.constexpr):
    """Each sample is a map y -> pole * y + offset, and composing maps is associative."""
    at, live = own_row(length, WIDTH)
    offsets = (1 - pole) * tl.load(x + at, mask=live, other=0.0)
    _, smoothed = tl.associative_scan((tl.full((WIDTH,), pole, tl.float32), offsets), 0, compose)
    tl.store(out + at, smoothed, mask=live)


def iir_filter(signals: torch.Tensor, pole: float) -> torch.Tensor:
    require_dense(signals)
    (rows, length), out = signals.shape, torch.empty_like(signals)
    width = row_width(length)
    iir_kernel[(rows,)](signals, out, pole, length, width, num_warps=row_warps(width, 8))
    return out


@triton.constexpr_function
def root_part(power, order, part):
    return (math.cos, math.sin)[part](-2 * math.pi * power / order)


@triton.jit
def times(z, real, imaginary):
    return z[0] * real - z[1] * imaginary, z[0] * imaginary + z[1] * real


@triton.jit
def butterfly(points, J: tl.constexpr, RUN: tl.constexpr):
    """Point J, once the transforms of length RUN have been merged in pairs."""
    FROM: tl.constexpr = J // (2 * RUN) * RUN + J % RUN
    even, odd = points[FROM], points[FROM + 8]
    if J % RUN:
        odd = times(odd, root_part(J % RUN, 2 * RUN, 0), root_part(J % RUN, 2 * RUN, 1))
    SIGN: tl.constexpr = -1.0 if J & RUN else 1.0
    return even[0] + SIGN * odd[0], even[1] + SIGN * odd[1]


@triton.jit
def transform_16(points):
    """Stockham's FFT of a tuple of complex blocks, so each thread has transforms of its own."""
    for stage in tl.static_range(4):
        merged = ()
        for j in tl.static_range(16):
            merged += (butterfly(points, j, 1 << stage),)
        points = merged
    return points


@triton.jit
def transposed_16(blocks):
    """Exchanges the tuple's index with the blocks' last axis."""
    ROWS: tl.constexpr = blocks[0].shape[0]
    for level in tl.static_range(4):
        joined = ()
        for j in tl.static_range(8 >> level):
            joined += (tl.join(blocks[2 * j], blocks[2 * j + 1]),)
        blocks = joined
    # Joins put the index's lowest bit first, and splits take the last axis first.
    cube = tl.reshape(tl.permute(blocks[0], (0, 5, 4, 3, 2, 1)), (ROWS, 16, 2, 2, 2, 2))
    blocks = (cube,)
    for level in tl.static_range(4):
        lower, upper = (), ()
        for j in tl.static_range(1 << level):
            halves = tl.split(blocks[j])
            lower, upper = lower + (halves[0],), upper + (halves[1],)
        blocks = lower + upper
    return blocks


@triton.jit
def fft_kernel(x, out, rows, ROWS: tl.constexpr):
    """256 points are a square of 16 by 16: transform its columns, turn each point, and transform its rows."""
    row = span(tl.program_id(0), ROWS)[:, None]
    at, live = row * 512 + tl.arange(0, 32)[None, :], row < rows
    points = ()
    for j in tl.static_range(16):
        points += (tl.split(tl.reshape(tl.load(x + at + 32 * j, mask=live, other=0.0), (ROWS, 16, 2))),)
    points = transform_16(points)

    angle = tl.arange(0, 16)[None, :] * (-2 * 3.141592653589793 / 256)
    root = (tl.cos(angle), tl.sin(angle))
    reals, imaginaries, turn = (points[0][0],), (points[0][1],), root
    for j in tl.static_range(1, 16):
        real, imaginary = times(points[j], turn[0], turn[1])
        reals, imaginaries = reals + (real,), imaginaries + (imaginary,)
        turn = times(turn, root[0], root[1])
    reals, imaginaries = transposed_16(reals), transposed_16(imaginaries)

    points = ()
    for j in tl.static_range(16):
        points += ((reals[j], imaginaries[j]),)
    points = transform_16(points)
    for j in tl.static_range(16):
        tl.store(out + at + 32 * j, tl.interleave(points[j][0], points[j][1]), mask=live)


def fft(frames: torch.Tensor) -> torch.Tensor:
    require_shape((len(frames), FFT_LENGTH, 2), frames)
    out = torch.empty_like(frames)
    fft_kernel[(triton.cdiv(len(out), FFT_ROWS),)](frames, out, len(out), FFT_ROWS, num_warps=FFT_ROWS // 4)
    return out
