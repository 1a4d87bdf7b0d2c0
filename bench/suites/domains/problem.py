"""A problem, and the five operators that it makes: one for each size."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..call import Call, Signature
from ..entry import Baseline, Case, Operator, Overload
from ..tolerance import Close, Tolerance

# Most problems take PyTorch several operators, so a speedup says little, and the roofline score counts.
BASELINE = Baseline("PyTorch's operators, unfused", is_library=False)
FIRST_LARGE_SIZE, HUGE_SIZE = 4, 5
CHUNK_ELEMENTS = 1 << 22
SUMMED_BLOCK = 1024

Extents = tuple[int, ...]


def in_chunks(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """Calls it on slices of the first `count` arguments' first axis, so that its temporaries stay small."""

    def chunked(*arguments: Any) -> Any:
        length = len(arguments[0])
        step = max(1, CHUNK_ELEMENTS * length // arguments[0].numel())
        wholes: list[torch.Tensor] = []
        for start in range(0, length, step):
            result = function(*(each[start : start + step] for each in arguments[:count]), *arguments[count:])
            parts = [result] if isinstance(result, torch.Tensor) else result or []
            wholes = wholes or [each.new_empty((length, *each.shape[1:])) for each in parts]
            for whole, part in zip(wholes, parts, strict=True):
                whole[start : start + step] = part
        return wholes[0] if len(wholes) == 1 else tuple(wholes) or None

    return chunked


def long_sum(name: str) -> Callable[[Call], Tolerance]:
    """Along that argument's first axis: blocks are summed and then their sums, each in any order."""
    return lambda call: Close(SUMMED_BLOCK + len(call[name]) // SUMMED_BLOCK)


@dataclass(frozen=True)
class Problem:
    """Each level of prompt has the texts of those above it: `line`, then `algorithm`, then `details`."""

    function: Callable[..., Any]  # gives the name, and is both the baseline and the reference
    signature: str
    line: str  # what to compute
    interface: str  # the tensors' dtypes and shapes, in the names of `make`'s extents
    algorithm: str
    details: str
    make: Callable[..., Sequence[Any]]  # the arguments in order, from a Draw and the extents
    sizes: tuple[Extents, Extents, Extents, Extents, Extents]
    ragged: Sequence[Extents]  # verified with every size
    flops: Callable[[Call], float] = lambda call: 0
    tolerance: Callable[[Call], Tolerance] = lambda call: Close()
    precision: str = "fp32"
    batched: int = 0  # so many leading arguments have a first axis whose items do not affect each other

    def named(self, extents: Extents) -> str:
        _, *names = inspect.signature(self.make).parameters
        return ", ".join(f"{name}={extent}" for name, extent in zip(names, extents, strict=True))

    def cases(self, size: int) -> Iterator[Case]:
        names = [each.name for each in Signature.parse(self.signature).parameters]

        def drawn(extents: Extents) -> Callable[..., dict[str, Any]]:
            return lambda draw: dict(zip(names, self.make(draw, *extents), strict=True))

        extents = self.sizes[size - 1]
        for each in (*self.ragged, extents) if size == 1 else self.ragged:
            yield Case(self.named(each), drawn(each))
        yield Case(
            f"size {size}: {self.named(extents)}",
            drawn(extents),
            "large" if size >= FIRST_LARGE_SIZE else "medium",
            is_huge=size == HUGE_SIZE,
        )

    def descriptions(self, size: int) -> tuple[str, ...]:
        facts = (
            f"{self.interface} Tensors are contiguous, not empty, and have fewer than 2^31 elements. It is "
            f"timed with {self.named(self.sizes[size - 1])}, and must be right for other extents too."
        )
        texts = (self.line, self.algorithm, self.details)
        return tuple("\n\n".join((*texts[:count], facts)) for count in (3, 2, 1))

    def operator(self, size: int) -> Operator:
        name = self.function.__name__
        reference = in_chunks(self.function, self.batched) if self.batched else self.function
        return Operator(
            f"domains::{name}_{size}",
            self.line,
            BASELINE,
            {"default": Overload([name], Signature.parse(self.signature), self.function, reference)},
            functools.partial(self.cases, size),
            self.tolerance,
            self.flops,
            precision=lambda call: self.precision,
            size_class=size,
            descriptions=self.descriptions(size),
        )


def operators(*problems: Problem) -> list[Operator]:
    return [each.operator(size) for each in problems for size in range(1, len(each.sizes) + 1)]
