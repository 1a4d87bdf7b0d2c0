"""Vision."""

import torch
from torch.nn import functional

from ..cases import FP32
from ..draw import Draw
from ..entry import per_element
from ..tolerance import Exact
from .problem import Problem, operators

BINOMIAL = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)
PLANES = "images is fp32 [planes, height, width]."
# From a thumbnail to 66 planes of full HD.
PLANE_SIZES = ((1, 48, 64), (3, 192, 256), (3, 720, 1280), (15, 1080, 1920), (66, 1080, 1920))
RAGGED_PLANES = ((2, 19, 141), (1, 1, 3))
BY_COLUMNS = (
    "Memory is the limit. Give each thread one column of several rows, so that a warp's loads are contiguous "
    "and each loaded row serves several outputs. Clamp the coordinates in place of padding."
)


def planes(draw: Draw, planes: int, height: int, width: int) -> tuple[torch.Tensor]:
    return (draw.uniform((planes, height, width), FP32),)


def filtered(images: torch.Tensor, weights: tuple[float, ...], axis: int) -> torch.Tensor:
    """Along one axis, which shrinks by one less than the number of weights."""
    length = images.shape[axis] - len(weights) + 1
    total = images.narrow(axis, 0, length) * weights[0]
    for shift, weight in enumerate(weights[1:], 1):
        if weight:
            total.add_(images.narrow(axis, shift, length), alpha=weight)
    return total


def grayscale(images: torch.Tensor) -> torch.Tensor:
    red, green, blue = images.unbind(-1)
    total = red.int().mul_(77).add_(green, alpha=150).add_(blue, alpha=29).add_(128)
    return total.bitwise_right_shift_(8).byte()


def gaussian_blur(images: torch.Tensor) -> torch.Tensor:
    return filtered(filtered(functional.pad(images, (2, 2, 2, 2), "replicate"), BINOMIAL, 2), BINOMIAL, 1)


def sobel(images: torch.Tensor) -> torch.Tensor:
    padded = functional.pad(images, (1, 1, 1, 1), "replicate")
    across, down = (filtered(filtered(padded, (-1, 0, 1), axis), (1, 2, 1), 3 - axis) for axis in (2, 1))
    return across.hypot_(down)


def max_pool(images: torch.Tensor) -> torch.Tensor:
    return functional.max_pool2d(images, 3, 2, 1)


def bilinear_resize(images: torch.Tensor, height: int, width: int) -> torch.Tensor:
    return functional.interpolate(images[None], (height, width), mode="bilinear")[0]


OPERATORS = operators(
    Problem(
        grayscale,
        "Tensor images",
        line="Convert RGB images to gray, as (77 R + 150 G + 29 B + 128) >> 8.",
        interface="images is uint8 [count, height, width, 3]. The result is uint8 [count, height, width].",
        algorithm="Each pixel is three neighbouring bytes: red, green and blue. Widen them before the sum.",
        details="Memory is the limit, but not if bytes are loaded one by one. Load three 32-bit words, which "
        "hold four pixels, and store one. Do the last pixels byte by byte.",
        make=lambda draw, count, height, width: (
            draw.integers((count, height, width, 3), torch.uint8, 0, 256),
        ),
        sizes=((1, 64, 96), (1, 480, 640), (2, 1080, 1920), (32, 1080, 1920), (132, 1080, 1920)),
        ragged=((2, 37, 67), (1, 1, 3)),
        tolerance=lambda call: Exact(),
    ),
    Problem(
        gaussian_blur,
        "Tensor images",
        line="Blur images with the 5x5 binomial approximation of a Gaussian, repeating the edges.",
        interface=f"{PLANES} The result is alike.",
        algorithm="Filter the rows with the weights (1, 4, 6, 4, 1) / 16, centred, and then the columns. A "
        "coordinate outside the image is clamped to it.",
        details=f"{BY_COLUMNS} Keep the rows' sums in registers, so that both passes are one kernel.",
        make=planes,
        sizes=PLANE_SIZES,
        ragged=RAGGED_PLANES,
        flops=per_element("images", 14),
        batched=1,
    ),
    Problem(
        sobel,
        "Tensor images",
        line="Compute the magnitude of the 3x3 Sobel gradient, repeating the edges.",
        interface=f"{PLANES} The result is alike.",
        algorithm="gx is the right column of the window minus the left one, weighted (1, 2, 1), and gy "
        "likewise for the rows. The result is sqrt(gx^2 + gy^2). A coordinate outside the image is clamped "
        "to it.",
        details=BY_COLUMNS,
        make=planes,
        sizes=PLANE_SIZES,
        ragged=RAGGED_PLANES,
        flops=per_element("images", 12),
        batched=1,
    ),
    Problem(
        max_pool,
        "Tensor images",
        line="Apply 3x3 max pooling with a stride of 2 and a padding of 1.",
        interface=f"{PLANES} The result is fp32 [planes, ceil(height / 2), ceil(width / 2)].",
        algorithm="result[p, i, j] is the greatest of images[p, 2i - 1 .. 2i + 1, 2j - 1 .. 2j + 1], leaving "
        "out what lies outside the image.",
        details=BY_COLUMNS,
        make=lambda draw, planes, height, width: (draw.normal((planes, height, width), FP32),),
        sizes=((1, 64, 80), (4, 224, 224), (16, 512, 512), (200, 512, 512), (840, 512, 512)),
        ragged=((2, 19, 270), (1, 1, 3)),
        tolerance=lambda call: Exact(),
    ),
    Problem(
        bilinear_resize,
        "Tensor images, int height, int width",
        line="Resize images by bilinear interpolation between pixel centres, with no antialiasing.",
        interface="images is fp32 [planes, old_height, old_width]. The result is fp32 [planes, height, "
        "width]. No side is above 32767.",
        algorithm="Column j lies at max((j + 0.5) * old_width / width - 0.5, 0) of the source, and rows "
        "likewise. Mix the four pixels around that place by its fractions, clamping them to the image.",
        details="Memory is the limit. Give each thread one column of several rows, and find its two source "
        "columns and their weights once. Integers keep the fractions exact far from the origin.",
        make=lambda draw, planes, old_height, old_width, height, width: (
            draw.uniform((planes, old_height, old_width), FP32),
            height,
            width,
        ),
        sizes=(
            (1, 48, 96, 32, 64),
            (3, 192, 384, 128, 256),
            (2, 1080, 1920, 720, 1280),
            (21, 1080, 1920, 720, 1280),
            (90, 1080, 1920, 720, 1280),
        ),
        ragged=((2, 23, 37, 13, 131), (1, 3, 50, 7, 9)),
        flops=lambda call: 9 * len(call["images"]) * call["height"] * call["width"],
    ),
)
