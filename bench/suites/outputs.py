"""What a call gave and wrote, by name: "result", "result[1]", or that of a written argument."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .call import Addresses


class Layout(NamedTuple):
    strides: tuple[int, ...]
    alias: str | None  # the argument whose storage it shares
    offset: int  # within that storage, in elements


class Outputs(NamedTuple):
    values: dict[str, Any]  # tensors, and numbers
    layouts: dict[str, Layout]  # of the tensors, as the call left them


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Addresses):
        yield name, value.buffer
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from leaves(f"{name}[{index}]", item)
    elif value is not None:
        yield name, value


def tensors(arguments: Any) -> dict[str, torch.Tensor]:
    """Those in a mapping of arguments."""
    found = (leaf for name, value in arguments.items() for leaf in leaves(name, value))
    return {name: value for name, value in found if isinstance(value, torch.Tensor)}


def widened(dtype: torch.dtype) -> torch.dtype:
    """What a reference computes in. Floats of one byte are a storage format, and stay."""
    if dtype.is_complex:
        return torch.complex128
    return torch.float64 if dtype.is_floating_point and dtype.itemsize > 1 else dtype
