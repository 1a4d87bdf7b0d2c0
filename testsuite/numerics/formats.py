"""The float formats, each defined by the list of its values, so that rounding is a search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Format:
    name: str
    bits: int
    mantissa_bits: int
    bias: int
    specials: str  # "ieee"; where NaN is, if there is no infinity: "ones" or "sign"; or "none"

    @property
    def storage(self):
        return np.dtype(f"u{self.bits // 8}").type

    def from_bits(self, text):
        return f"{text}.to(tl.{self.name}, bitcast=True)"

    def to_bits(self, text):
        return f"{text}.to(tl.uint{self.bits}, bitcast=True)"

    @cached_property
    def ladder(self):
        """What each code without its sign would stand for if there were no special values."""
        exponent, mantissa = np.divmod(np.arange(2 ** (self.bits - 1)), 2**self.mantissa_bits)
        significand = mantissa + (exponent > 0) * 2.0**self.mantissa_bits
        return np.ldexp(significand, np.maximum(exponent, 1) - self.bias - self.mantissa_bits)

    @property
    def largest_code(self):
        """Triton keeps the last code of float8e4b15 out of use, although it can be read."""
        reserved = {"ieee": 2**self.mantissa_bits, "ones": 1, "sign": 0, "none": 1}[self.specials]
        return len(self.ladder) - 1 - reserved

    @cached_property
    def values(self):
        """By code."""
        sizes = self.ladder.copy()
        if self.specials in ("ieee", "ones"):
            sizes[self.largest_code + 1 :] = np.nan
        if self.specials == "ieee":
            sizes[self.largest_code + 1] = np.inf
        values = np.concatenate([sizes, -sizes])
        if self.specials == "sign":
            values[len(sizes)] = np.nan
        return values

    @property
    def boundaries(self):
        """Every value at which some rounding changes its result."""
        return np.concatenate([self.ladder, (self.ladder[:-1] + self.ladder[1:]) / 2])

    def round(self, x, toward_zero=False):
        """fp8 saturates. `x` may be wider than float64."""
        size = np.abs(x)
        overflows = self.bits == 16 and not toward_zero
        ladder = self.ladder[: self.largest_code + 1 + overflows].astype(x.dtype)
        code = np.searchsorted(ladder, size, "right") - 1
        if not toward_zero:
            above = np.minimum(code + 1, len(ladder) - 1)
            middle = (ladder[code] + ladder[above]) / 2
            code = np.where((size > middle) | (size == middle) & (code % 2 == 1), above, code)
        result = self.values[code]
        if self.specials == "ieee" and toward_zero:
            result[np.isinf(x)] = np.inf
        result = np.copysign(result, x).astype(np.float64)
        result[np.isnan(x)] = ladder[-1] if self.specials == "none" else np.nan
        return result + 0.0 if self.specials == "sign" else result


FP16 = Format("float16", 16, 10, 15, "ieee")
BF16 = Format("bfloat16", 16, 7, 127, "ieee")
FP8 = [
    Format("float8e4nv", 8, 3, 7, "ones"),
    Format("float8e5", 8, 2, 15, "ieee"),
    Format("float8e4b8", 8, 3, 8, "sign"),
    Format("float8e5b16", 8, 2, 16, "sign"),
    Format("float8e4b15", 8, 3, 15, "none"),
]
NARROW = [FP16, BF16, *FP8]
