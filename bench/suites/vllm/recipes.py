"""Cases whose arguments depend on one another, and so come from a function of a few parameters."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from ..aten.cases import INT32, Unseen, name_of, realize
from ..draw import Draw
from ..entry import Case, Size


def recipe(make: Callable[..., Mapping[str, Any]]) -> Callable[..., Case]:
    """`make(draw, m, n)` becomes `make(size, m=1, n=Unseen(2, 9))`, a case named by its parameters."""

    def case(size: Size = "small", /, **parameters: Any) -> Case:
        def arguments(draw: Draw) -> Mapping[str, Any]:
            extents: dict[Unseen, int] = {}
            return make(draw, **{name: realize(value, draw, extents) for name, value in parameters.items()})

        return Case(name_of(parameters), arguments, size)

    return case


def random_words(draw: Draw, *shape: int) -> torch.Tensor:
    return draw.integers(shape, INT32, -(2**31), 2**31)


def filled(draw: Draw, *shape: int, value: int = -7, dtype: torch.dtype = INT32) -> torch.Tensor:
    """By default with a value that no operator writes."""
    return torch.full(shape, value, dtype=dtype, device=draw.device)
