"""How a candidate's outputs are judged. docs/judging.md gives the reasons for the numbers."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from .call import Call
from .outputs import Outputs, widened

UNBOUNDED = 1e30
# In units of the dtype's epsilon. The wide types have room for hardware's approximate functions.
ROUNDINGS = {torch.float64: 64, torch.float32: 64, torch.float16: 1, torch.bfloat16: 1}
ROUNDINGS_OF_A_SUM = 4
BASELINE_FACTOR, MOST_BASELINE_ERROR = 2, 16
CHUNK = 1 << 23
SAMPLE, SEARCHED = 1 << 16, 1 << 18
FALSE_ALARM = 1e-9


class Finding(NamedTuple):
    error: float  # over its bound, so that above 1 is wrong
    detail: str | None = None


RIGHT = Finding(0.0)


def wrong(detail: str) -> Finding:
    return Finding(UNBOUNDED, detail)


def worst(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda each: each.error, default=RIGHT)


class Expected(NamedTuple):
    call: Call  # as it was before anything ran
    before: dict[str, torch.Tensor]  # its tensors, by name
    baseline: Outputs
    reference: dict[str, Any]  # in double precision; empty unless the tolerance is Close


def position(name: str, tensor: torch.Tensor, flat: int) -> str:
    index = []
    for extent in reversed(tensor.shape):
        flat, coordinate = divmod(flat, extent)
        index.append(coordinate)
    return f"{name}{index[::-1]}" if index else name


def real_parts(tensor: torch.Tensor) -> torch.Tensor:
    """Flat, and in a dtype that has arithmetic."""
    flat = tensor.resolve_conj().resolve_neg().reshape(-1)
    if flat.is_complex():
        return torch.view_as_real(flat).reshape(-1)
    return flat.float() if flat.is_floating_point() and flat.itemsize == 1 else flat


def same(got: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    return (got == expected) | ((got != got) & (expected != expected))


def describe(name: str, got: torch.Tensor, expected: torch.Tensor, part: int) -> str:
    flat = part // 2 if got.is_complex() else part
    values = [each.reshape(-1)[flat].item() for each in (got, expected)]
    return f"{position(name, got, flat)} is {values[0]:.9g}, expected {values[1]:.9g}"


def compare_exactly(name: str, got: Any, expected: Any) -> Finding:
    if not isinstance(expected, torch.Tensor):
        is_same = got == expected or (got != got and expected != expected)
        return RIGHT if is_same else wrong(f"{name} is {got!r}, expected {expected!r}")
    differs = ~same(real_parts(got), real_parts(expected))
    count = int(differs.sum())
    if not count:
        return RIGHT
    return wrong(f"{describe(name, got, expected, int(differs.byte().argmax()))} ({count} differ)")


def compare_strides(name: str, got: Outputs, expected: Outputs) -> Finding:
    shape = expected.values[name].shape
    ours, theirs = got.layouts[name].strides, expected.layouts[name].strides
    if 0 in shape or all(a == b or extent == 1 for a, b, extent in zip(ours, theirs, shape, strict=True)):
        return RIGHT
    return wrong(f"{name} has the strides {ours}, expected {theirs}")


class Tolerance:
    """By the time that `findings` is called, the names, dtypes and shapes are known to be the baseline's."""

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        raise NotImplementedError


@dataclass(frozen=True)
class Exact(Tolerance):
    """Equal to the baseline's."""

    strides: bool = False

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        for name, value in expected.baseline.values.items():
            yield compare_exactly(name, got.values[name], value)
            if self.strides and name in got.layouts:
                yield compare_strides(name, got, expected.baseline)


class View(Exact):
    """The same elements of the same argument as the baseline's, or equal to it where that made a copy."""

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        yield from super().findings(got, expected)
        for name, layout in expected.baseline.layouts.items():
            if layout.alias and expected.baseline.values[name].numel():
                yield compare_strides(name, got, expected.baseline)
                if got.layouts[name][1:] != layout[1:]:
                    yield wrong(f"{name} is not a view of {layout.alias} at the offset {layout.offset}")


class Unwritten(Tolerance):
    """Only allocated, so it has strides and no values."""

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        return (compare_strides(name, got, expected.baseline) for name in expected.baseline.layouts)


def typical_magnitude(reference: torch.Tensor, before: torch.Tensor | None) -> float:
    """The median one of the elements that were computed. A mean would be ruled by a few large ones."""
    step = max(1, reference.numel() // SAMPLE) | 1
    sample = reference[::step]
    counts = sample.isfinite() & (sample != 0)
    if before is not None:
        counts &= sample != before[::step]
    chosen = sample[counts].abs()
    return float(chosen.median()) if chosen.numel() else 0.0


def worst_relative_error(got: torch.Tensor, reference: torch.Tensor, scale: float) -> tuple[float, int]:
    """The greatest |got - reference| / (|reference| + scale), and where it is."""
    found = (0.0, 0)
    for start in range(0, got.numel(), CHUNK):
        ours, theirs = got[start : start + CHUNK], reference[start : start + CHUNK]
        errors = ((ours - theirs).abs() / (theirs.abs() + scale)).nan_to_num(UNBOUNDED, UNBOUNDED)
        error, index = errors.masked_fill(same(ours, theirs.to(ours.dtype)), 0).max(0)
        found = max(found, (float(error), start + int(index)))
    return found


@dataclass(frozen=True)
class Close(Tolerance):
    """|got - reference| <= rate * (|reference| + scale) for floats. All else must equal the baseline's.

    The rate comes from the dtype and the length of the sums, or from the baseline's error if that is more.
    """

    terms: int = 1  # in the longest sum behind an element
    scale: float = 0  # at least the typical element's; give it where there are too few to be typical
    public_terms: int = 1  # the public benchmark's R

    def rate(self, dtype: torch.dtype) -> float:
        summed_in = torch.float64 if dtype == torch.float64 else torch.float32
        of_sums = ROUNDINGS_OF_A_SUM * math.sqrt(self.terms) * torch.finfo(summed_in).eps
        return float(ROUNDINGS.get(dtype, 1) * torch.finfo(dtype).eps + of_sums)

    def compare(self, name: str, got: torch.Tensor, expected: Expected) -> Finding:
        dtype = got.dtype.to_real()
        reference = expected.reference[name].to(widened(got.dtype))
        parts = real_parts(reference).double()
        before = expected.before.get(name)
        scale = max(self.scale, typical_magnitude(parts, None if before is None else real_parts(before)))
        scale += torch.finfo(dtype).tiny
        error, where = worst_relative_error(real_parts(got), parts, scale)
        rate = self.rate(dtype)
        if error > rate:
            theirs, _ = worst_relative_error(real_parts(expected.baseline.values[name]), parts, scale)
            rate = max(rate, BASELINE_FACTOR * min(theirs, MOST_BASELINE_ERROR * rate))
        if error <= rate:
            return Finding(error / rate)
        bound = rate * (abs(float(parts[where])) + scale)
        return Finding(
            min(error / rate, UNBOUNDED), f"{describe(name, got, reference, where)} within {bound:.2g}"
        )

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        for name, value in expected.baseline.values.items():
            if isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex()):
                yield self.compare(name, got.values[name], expected)
            else:
                yield compare_exactly(name, got.values[name], value)


@dataclass(frozen=True)
class Random(Tolerance):
    """Judged by distribution. The judge also checks that a seed repeats the draw, and the next differs."""

    tests: Callable[[Call, dict[str, Any]], Iterable[Finding]]

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        yield from self.tests(expected.call, got.values)


def independence(what: str, centred: torch.Tensor, resolution: float) -> Iterator[Finding]:
    """Finds numbers that repeat, as when programs draw the same: at any short distance, or a power of two."""
    count, head = centred.numel(), centred[:SEARCHED].cpu()
    near = torch.fft.irfft(torch.fft.rfft(head, 2 * head.numel()).abs().square())[1 : head.numel()]
    lags = {1 << bit for bit in range(count.bit_length() - 1)}
    if near.numel():
        lags.add(1 + int((near.abs() / torch.arange(near.numel(), 0, -1).sqrt()).argmax()))
    for lag in sorted(lags):
        mean = abs(float((centred[lag:] * centred[:-lag]).mean()))
        # Azuma's inequality, over all the distances that were searched.
        bound = math.sqrt(math.log(2 * count / FALSE_ALARM) / (8 * (count - lag))) + resolution**2
        yield Finding(mean / bound, f"{what} is correlated at a distance of {lag} elements")


def uniformity(what: str, samples: torch.Tensor, resolution: float = 0) -> Iterator[Finding]:
    """Whether samples are uniform on [0, 1] and independent. Rounding may move each by `resolution`."""
    flat = samples.reshape(-1).double()
    count = flat.numel()
    if not count:
        return
    # The Dvoretzky-Kiefer-Wolfowitz inequality.
    ranks = (torch.arange(count, device=flat.device) + 0.5) / count
    distance = float((flat.sort().values - ranks).abs().max().nan_to_num(UNBOUNDED))
    bound = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * count)) + resolution
    yield Finding(
        distance / bound, f"{what} is {distance:.3g} from its distribution, where {bound:.3g} is allowed"
    )
    yield from independence(what, flat - 0.5, resolution)
