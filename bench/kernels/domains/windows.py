"""A formula on the square window around each element of a plane. The edges repeat outwards.

A thread has one column of several rows. So a warp's loads are contiguous at any sideways shift, and a row
that is loaded once serves all the windows that overlap it.
"""

import math

import torch
import triton
import triton.language as tl

from .parts import require_dense

ROWS, COLUMNS = 16, 128


@triton.jit
def own_patch(height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The plane, the first row and the columns."""
    across, down = tl.cdiv(width, COLUMNS), tl.cdiv(height, ROWS)
    strip, column = tl.program_id(0) // across, tl.program_id(0) % across * COLUMNS + tl.arange(0, COLUMNS)
    return (strip // down).to(tl.int64), strip % down * ROWS, column


@triton.jit
def store_patch(out, results, plane, top, column, height, width):
    """Stores come after all the loads, which could not otherwise be in flight together."""
    out += (plane * height + top) * width + column
    for row in tl.static_range(len(results)):
        tl.store(out + row * width, results[row], mask=(top + row < height) & (column < width))


def patches(out: torch.Tensor, rows: int, columns: int) -> tuple[int]:
    *planes, height, width = out.shape
    return (math.prod(planes) * triton.cdiv(height, rows) * triton.cdiv(width, columns),)


@triton.jit
def clamped(index, extent):
    return tl.minimum(tl.maximum(index, 0), extent - 1)


@triton.jit
def window_kernel(
    x, out, height, width, number, FORMULA: tl.constexpr, SIDE: tl.constexpr, STRIDE: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    out_height, out_width = tl.cdiv(height, STRIDE), tl.cdiv(width, STRIDE)
    plane, top, column = own_patch(out_height, out_width, ROWS, COLUMNS)
    x += plane * height * width
    lines = ()
    for row in tl.static_range((ROWS - 1) * STRIDE + SIDE):
        start = clamped(top * STRIDE + row - SIDE // 2, height) * width
        line = ()
        for shift in tl.static_range(SIDE):
            line += (tl.load(x + (start + clamped(column * STRIDE + shift - SIDE // 2, width))),)
        lines += (line,)
    results = ()
    for row in tl.static_range(ROWS):
        results += (FORMULA(lines[row * STRIDE : row * STRIDE + SIDE], number),)
    store_patch(out, results, plane, top, column, out_height, out_width)


def require_planes(x: torch.Tensor) -> None:
    require_dense(x)
    if x.shape[-2] * x.shape[-1] >= 1 << 31:
        raise ValueError("a plane must have fewer than 2**31 elements")


def over_windows(
    formula: triton.JITFunction, x: torch.Tensor, side: int, stride: int = 1, number: float = 0.0
) -> torch.Tensor:
    """`formula` takes the window as a tuple of rows, and `number`."""
    require_planes(x)
    *planes, height, width = x.shape
    out = x.new_empty((*planes, triton.cdiv(height, stride), triton.cdiv(width, stride)))
    # Strided windows share fewer rows, so a tall patch would only take more registers.
    rows = ROWS // stride**2
    window_kernel[patches(out, rows, COLUMNS)](
        x, out, height, width, number, formula, side, stride, rows, COLUMNS, num_warps=COLUMNS // 32
    )
    return out
