"""Vision."""

import torch
import triton
import triton.language as tl

from .parts import BLOCK, blocks, require_shape, span
from .windows import over_windows, own_patch, patches, require_planes, store_patch

RESIZED_ROWS, RESIZED_COLUMNS = 4, 128
LONGEST_RESIZED_SIDE = 32767


@triton.jit
def luma(red, green, blue):
    return (77 * red + 150 * green + 29 * blue + 128) >> 8


@triton.jit
def byte_of(words, NUMBER: tl.constexpr):
    return (words[NUMBER // 4] >> NUMBER % 4 * 8) & 255


@triton.jit
def grayscale_kernel(image, out, pixels, IS_ALIGNED: tl.constexpr):
    """Three words hold four pixels, which make one word. The last block goes byte by byte."""
    if IS_ALIGNED and tl.program_id(0) < pixels // (4 * BLOCK):
        quad = span(tl.program_id(0), BLOCK)
        at = image.to(tl.pointer_type(tl.int32)) + 3 * quad
        words = (tl.load(at), tl.load(at + 1), tl.load(at + 2))
        grays = tl.zeros((BLOCK,), tl.int32)
        for j in tl.static_range(4):
            grays |= (
                luma(byte_of(words, 3 * j), byte_of(words, 3 * j + 1), byte_of(words, 3 * j + 2)) << 8 * j
            )
        tl.store(out.to(tl.pointer_type(tl.int32)) + quad, grays)
    else:
        for part in range(4):
            pixel = span(4 * tl.program_id(0) + part, BLOCK)
            red, live = image + 3 * pixel, pixel < pixels
            gray = luma(
                tl.load(red, live).to(tl.int32),
                tl.load(red + 1, live).to(tl.int32),
                tl.load(red + 2, live).to(tl.int32),
            )
            tl.store(out + pixel, gray, mask=live)


def grayscale(images: torch.Tensor) -> torch.Tensor:
    require_shape((*images.shape[:-1], 3), images)
    out = images.new_empty(images.shape[:-1])
    grayscale_kernel[blocks(triton.cdiv(out.numel(), 4))](
        images, out, out.numel(), images.data_ptr() % 4 == 0, num_warps=8, num_stages=1
    )
    return out


@triton.jit
def binomial(five):
    return (five[0] + five[4]) * 0.0625 + (five[1] + five[3]) * 0.25 + five[2] * 0.375


@triton.jit
def blurred(window, _):
    """The windows of a column share their rows' sums."""
    sums = ()
    for row in tl.static_range(5):
        sums += (binomial(window[row]),)
    return binomial(sums)


def gaussian_blur(images: torch.Tensor) -> torch.Tensor:
    return over_windows(blurred, images, 5)


@triton.jit
def gradient_magnitude(window, _):
    above, level, below = window
    across = (above[2] - above[0]) + 2 * (level[2] - level[0]) + (below[2] - below[0])
    down = (below[0] - above[0]) + 2 * (below[1] - above[1]) + (below[2] - above[2])
    return tl.sqrt(across * across + down * down)


def sobel(images: torch.Tensor) -> torch.Tensor:
    return over_windows(gradient_magnitude, images, 3)


@triton.jit
def greatest_of(three):
    return tl.maximum(tl.maximum(three[0], three[1], tl.PropagateNan.ALL), three[2], tl.PropagateNan.ALL)


@triton.jit
def greatest(window, _):
    return greatest_of((greatest_of(window[0]), greatest_of(window[1]), greatest_of(window[2])))


def max_pool(images: torch.Tensor) -> torch.Tensor:
    return over_windows(greatest, images, 3, stride=2)


@triton.jit
def source_of(index, extent, new_extent):
    """The two neighbours, and the second one's weight. In floats, a far position would lose its fraction."""
    position = tl.maximum((2 * index + 1) * extent - new_extent, 0).to(tl.uint32)
    unit = tl.cast(2 * new_extent, tl.uint32)
    first = (position // unit).to(tl.int32)
    weight = (position % unit).to(tl.float32) * (1 / unit.to(tl.float32))
    return tl.minimum(first, extent - 1), tl.minimum(first + 1, extent - 1), weight


@triton.jit
def mix(first, second, weight):
    return first + weight * (second - first)


@triton.jit
def resize_kernel(x, out, height, width, new_height, new_width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    plane, top, column = own_patch(new_height, new_width, ROWS, COLUMNS)
    x += plane * height * width
    left, right, across = source_of(column, width, new_width)
    results = ()
    for row in tl.static_range(ROWS):
        above, below, down = source_of(top + row, height, new_height)
        upper = mix(tl.load(x + (above * width + left)), tl.load(x + (above * width + right)), across)
        lower = mix(tl.load(x + (below * width + left)), tl.load(x + (below * width + right)), across)
        results += (mix(upper, lower, down),)
    store_patch(out, results, plane, top, column, new_height, new_width)


def bilinear_resize(images: torch.Tensor, height: int, width: int) -> torch.Tensor:
    require_planes(images)
    if max(height, width, *images.shape[-2:]) > LONGEST_RESIZED_SIDE:
        raise ValueError(f"a side may have at most {LONGEST_RESIZED_SIDE} pixels")
    out = images.new_empty((*images.shape[:-2], height, width))
    resize_kernel[patches(out, RESIZED_ROWS, RESIZED_COLUMNS)](
        images, out, *images.shape[-2:], height, width, RESIZED_ROWS, RESIZED_COLUMNS,
        num_warps=RESIZED_COLUMNS // 32,
    )  # fmt: skip
    return out
