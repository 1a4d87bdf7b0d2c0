"""Kernels with varied patterns of access, and a launch of each, for check_counters.py."""

from dataclasses import dataclass

import triton
import triton.language as tl

BUFFER_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Launch:
    """Each kernel takes two aligned buffers of fp32, `x` and `out`, and then these integers."""

    kernel: str
    programs: int
    integers: dict[str, int]


@triton.jit
def coalesced(x, out, n):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + offsets, tl.load(x + offsets, mask=offsets < n), mask=offsets < n)


@triton.jit
def strided(x, out, stride):
    offsets = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(out + offsets * 2, tl.load(x + offsets * stride))


@triton.jit
def misaligned(x, out, shift, n):
    offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + 4 + offsets, tl.load(x + shift + offsets, mask=offsets < n), mask=offsets < n)


@triton.jit
def transposed(x, out, rows):
    row = tl.program_id(0) * 64 + tl.arange(0, 64)
    column = tl.arange(0, 64)
    tile = tl.load(x + row[:, None] * 64 + column[None, :], mask=row[:, None] < rows)
    tl.store(out + column[:, None] * rows + row[None, :], tl.trans(tile), mask=row[None, :] < rows)


@triton.jit
def conflicting(x, out, step):
    offsets = tl.arange(0, 1024)
    tl.store(out + offsets, tl.gather(tl.load(x + offsets), offsets * step % 1024, 0))


@triton.jit
def reducing(x, out, columns):
    offsets = tl.program_id(0) * 8 * columns + tl.arange(0, 8)[:, None] * columns + tl.arange(0, 512)[None, :]
    rows = tl.load(x + offsets)
    tl.store(out + offsets, rows / tl.sum(rows, axis=1, keep_dims=True))


LAUNCHES = [
    Launch("coalesced", 3, {"n": 2501}),
    Launch("strided", 2, {"stride": 5}),
    Launch("misaligned", 2, {"shift": 3, "n": 2000}),
    Launch("transposed", 2, {"rows": 112}),
    Launch("conflicting", 1, {"step": 6}),
    Launch("reducing", 2, {"columns": 520}),
]
