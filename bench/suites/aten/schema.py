"""An ATen operator's entry, from PyTorch's own schemas."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from ..call import REQUIRED, Parameter, Signature
from ..entry import Baseline, Case, Operator, Overload

ATEN = Baseline("ATen")
FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def signature_of(schema: Any) -> Signature:
    parameters = tuple(
        Parameter(
            each.name,
            each.default_value if each.has_default_value() else REQUIRED,
            each.kwarg_only,
            each.is_write,
        )
        for each in schema.arguments
    )
    return Signature(str(schema).partition("(")[2].rpartition(") ->")[0], parameters)


def overload_of(name: str, overload: str, reference: Callable[..., Any] | None) -> Overload:
    function = getattr(getattr(torch.ops.aten, name), overload)
    wrappers = (name, f"{name}_default") if overload == "default" else (f"{name}_{overload}", name)
    return Overload(wrappers, signature_of(function._schema), function, reference or function)


def aten(
    name: str,
    overloads: str,
    summary: str,
    cases: Callable[[], Iterable[Case]],
    reference: Callable[..., Any] | None = None,
    **details: Any,
) -> Operator:
    """`overloads` are separated by spaces, and `details` are the rest of Operator's fields."""
    found = {each: overload_of(name, each, reference) for each in overloads.split()}
    return Operator(f"aten::{name}", summary, ATEN, found, cases, **details)
