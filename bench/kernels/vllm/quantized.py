"""Rounding to int8 and fp8, and the formats of a quantised cache."""

import torch
import triton
import triton.language as tl

FP8 = torch.float8_e4m3fn
CACHE_TYPES = {"fp8": FP8, "fp8_e4m3": FP8, "fp8_e5m2": torch.float8_e5m2}
GREATEST_FP8 = tl.constexpr(448.0)
# Adding it leaves a small number's nearest integer in the low bits, with no conversion instruction.
ROUNDER = tl.constexpr(1.5 * 2**23)


def as_stored(cache: torch.Tensor, kv_cache_dtype: str) -> torch.Tensor:
    """A cache of bytes as the floats that they are."""
    if kv_cache_dtype == "auto":
        return cache
    if kv_cache_dtype not in CACHE_TYPES or cache.itemsize != 1:
        raise ValueError(f"a cache of {cache.dtype} cannot hold {kv_cache_dtype!r}")
    return cache.view(CACHE_TYPES[kv_cache_dtype])


@triton.jit
def divided(x, scale):
    """By a divisor that many elements share. One correction makes a product as good as a true division."""
    inverse = tl.div_rn(tl.full(scale.shape, 1.0, tl.float32), scale)
    quotient = x * inverse
    rest = tl.fma(-quotient, scale, x)
    return tl.where(tl.abs(rest) > 0, tl.fma(rest, inverse, quotient), quotient)


@triton.jit
def rounded(x, TYPE: tl.constexpr):
    """To the nearest value of the type, even beyond its range."""
    if tl.int8 == TYPE:
        result = (tl.clamp(x, -128.0, 127.0) + ROUNDER).to(tl.int32, bitcast=True).to(tl.int8)
    else:
        result = x.to(TYPE)
    return result


@triton.jit
def scale_for(magnitude, bound, LEAST: tl.constexpr, TYPE: tl.constexpr):
    """The one that takes `magnitude`, or what `bound` points to if that is less, to the type's greatest."""
    if bound is not None:
        magnitude = tl.minimum(magnitude, tl.load(bound))
    greatest = tl.full(magnitude.shape, 127.0 if tl.int8 == TYPE else GREATEST_FP8, tl.float32)
    return tl.maximum(tl.div_rn(magnitude, greatest), LEAST)
