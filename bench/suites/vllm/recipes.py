"""Cases whose arguments depend on one another, and so come from a function of a few parameters."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ..call import Call
from ..cases import INT32, Unseen, name_of, realize
from ..draw import Draw
from ..entry import Case, Size
from ..outputs import tensors


def recipe(make: Callable[..., Mapping[str, Any]]) -> Callable[..., Case]:
    """`make(draw, m, n)` becomes `make(size, m=1, n=Unseen(2, 9))`, a case named by its parameters."""

    def case(size: Size = "small", /, **parameters: Any) -> Case:
        def arguments(draw: Draw) -> Mapping[str, Any]:
            extents: dict[Unseen, int] = {}
            return make(draw, **{name: realize(value, draw, extents) for name, value in parameters.items()})

        shown = {name: getattr(value, "__name__", value) for name, value in parameters.items()}
        return Case(name_of(shown), arguments, size)

    return case


def random_words(draw: Draw, *shape: int) -> torch.Tensor:
    return draw.integers(shape, INT32, -(2**31), 2**31)


def filled(draw: Draw, *shape: int, value: int = -7, dtype: torch.dtype = INT32) -> torch.Tensor:
    """By default with a value that no operator writes."""
    return torch.full(shape, value, dtype=dtype, device=draw.device)


def lengths_of(draw: Draw, batch: int, lengths: Sequence[int]) -> list[int]:
    """As they are if `batch` is 0, or else so many between the two."""
    return [draw.extent(*lengths) for _ in range(batch)] if batch else list(lengths)


def int32(draw: Draw, values: Sequence[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.int32, device=draw.device)


def bounds_of(draw: Draw, lengths: Sequence[int]) -> torch.Tensor:
    return int32(draw, [0, *itertools.accumulate(lengths)])


def bytes_of(*names: str) -> Callable[[Call], float]:
    """Of these arguments. One that is read and written is named twice."""
    return lambda call: sum(each.nbytes for name in names for each in tensors({name: call[name]}).values())


def argument_bytes(call: Call) -> int:
    """For an operator that reads nothing that it writes."""
    return sum(each.nbytes for each in tensors(call.given).values())
