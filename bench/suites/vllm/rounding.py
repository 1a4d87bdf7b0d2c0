"""Rounding to int8 and fp8, and the tolerances of operators that round more than once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from ..call import Call
from ..outputs import Outputs, leaves
from ..tolerance import RIGHT, Close, Expected, Finding, describe, same, wrong
from .custom_op import FP8

CACHE_TYPES = {"fp8": FP8, "fp8_e4m3": FP8, "fp8_e5m2": torch.float8_e5m2}
# Room for a reciprocal, an approximate division or square root, and the order of a sum.
FP32_SLACK = 32 * torch.finfo(torch.float32).eps


def greatest(dtype: torch.dtype) -> float:
    return float(torch.finfo(dtype).max if dtype.is_floating_point else torch.iinfo(dtype).max)


def rounded(steps: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """To the nearest value of the type, even beyond its range."""
    if dtype.is_floating_point:
        return steps.clamp(-greatest(dtype), greatest(dtype)).to(dtype)
    return steps.round().clamp_(-greatest(dtype) - 1, greatest(dtype)).to(dtype)


@dataclass(frozen=True)
class Rounded(Close):
    """Where vLLM rounds to a 16-bit type `roundings` times before the result, a candidate may too."""

    roundings: int = 0

    def rate(self, dtype: torch.dtype) -> float:
        return float(super().rate(dtype) + self.roundings * torch.finfo(dtype).eps / 2)


def as_e4m3(tensor: torch.Tensor) -> torch.Tensor:
    return (tensor.view(FP8) if tensor.dtype == torch.uint8 else tensor).float()


@dataclass(frozen=True, kw_only=True)
class Quantized(Close):
    """Every output lies between two references: with what is to be rounded `slack` smaller, and larger.

    So an element may be a step off only where its exact value is that close to a rounding boundary.
    The reference multiplies such values, and the scales that it finds, by its keyword `stretch`.
    """

    reference: Callable[..., Any]
    slack: float = FP32_SLACK
    decode: Callable[[torch.Tensor], torch.Tensor] = as_e4m3  # an output as ordered numbers

    def stretched(self, call: Call, got: Outputs, stretch: float) -> dict[str, Any]:
        written = {name: each.clone() for name, each in call.written().items()}
        args, kwargs = replace(call, given={**call.given, **written}).spelled()
        return dict(leaves("result", self.reference(*args, **kwargs, stretch=stretch))) | written

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        ends = [self.stretched(expected.call, got, 1 + sign * self.slack) for sign in (-1, 1)]
        for name in expected.baseline.layouts:
            ours = self.decode(got.values[name])
            # `canonical` may have cut rows of padding off.
            one, other = (self.decode(each[name])[: len(ours)] for each in ends)
            is_right = same(ours, one) | ((ours >= one.minimum(other)) & (ours <= one.maximum(other)))
            count = int((~is_right).sum())
            where = int(is_right.byte().argmin()) if count else 0
            yield wrong(f"{describe(name, ours, one, where)} ({count} differ)") if count else RIGHT
