"""The p-norms as reductions, and the rescaling of slices by them. The numbers are p and one more."""

import math

import torch
import triton
import triton.language as tl

from .elementwise import arithmetic_type, elementwise, encode_number
from .reducer import Reduction, add, collapse, computed_in, decode_numbers, greatest, least, reduce, unchanged
from .slices import element, own_slices, positions, slices_of


@triton.jit
def magnitude(values, numbers):
    """Of one tensor's element, or of two tensors' difference plus the second number."""
    return tl.abs(values[0] if len(values) == 1 else values[0] - values[1] + numbers[1])


@triton.jit
def is_nonzero(values, numbers):
    return (magnitude(values, numbers) != 0).to(values[0].dtype)


@triton.jit
def square(values, numbers):
    size = magnitude(values, numbers)
    return size * size


@triton.jit
def power(values, numbers):
    return tl.exp2(tl.log2(magnitude(values, numbers)) * numbers[0])


@triton.jit
def square_root(total, numbers):
    return tl.sqrt(total)


@triton.jit
def root(total, numbers):
    return tl.exp2(tl.log2(total) / numbers[0])


NORMS = {
    0: Reduction(add, 0, is_nonzero, unchanged),
    1: Reduction(add, 0, magnitude, unchanged),
    2: Reduction(add, 0, square, square_root),
    math.inf: Reduction(greatest, 0, magnitude, unchanged),
    -math.inf: Reduction(least, math.inf, magnitude, unchanged),
}
ANY_NORM = Reduction(add, 0, power, root)


def norm_of(p: float) -> Reduction:
    return NORMS.get(p, ANY_NORM)


@triton.jit
def limited(x, norm, limit):
    return x * tl.where(norm > limit, limit / (norm + 1e-7), 1.0)


@triton.jit
def limit_kernel(
    x, out, strides, extents, numbers,
    PREPARE: tl.constexpr, COMBINE: tl.constexpr, FINISH: tl.constexpr,
    COMPUTE: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    numbers = decode_numbers(numbers, COMPUTE)
    number, exists, _ = own_slices(extents, TILE)
    position = positions(0, TILE)
    inside = exists & (position < extents.length)
    values = tl.load(element(x, strides[0], extents, number, position), mask=inside, other=0.0).to(COMPUTE)
    norm = FINISH(collapse(PREPARE((values,), numbers), TILE.axis, COMBINE), numbers)
    tl.store(element(out, strides[1], extents, number, position), limited(values, norm, numbers[1]), inside)


def limit_norms(x: torch.Tensor, p: float, dim: int, limit: float, out: torch.Tensor) -> torch.Tensor:
    """Slices that fit in a tile are read once."""
    if not x.numel():
        return out
    dims = tuple([axis for axis in range(x.dim()) if axis != dim])
    plan, norm, compute = slices_of((x, out), dims, "whole"), norm_of(p), computed_in(x.dtype)
    if plan.tile.length < plan.extents.length:
        norms = x.new_empty([n if axis == dim else 1 for axis, n in enumerate(x.shape)], dtype=compute)
        reduce(norm, (x,), dims, norms, compute, (p,))
        return elementwise(limited, x, norms, limit, dtype=compute, out=out)
    limit_kernel[(plan.programs,)](
        x, out, plan.strides, plan.extents, (encode_number(p, compute), encode_number(limit, compute)),
        norm.prepare, norm.combine, norm.finish, arithmetic_type(x.dtype), plan.tile, num_warps=plan.warps,
    )  # fmt: skip
    return out
