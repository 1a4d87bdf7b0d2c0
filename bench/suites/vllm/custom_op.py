"""A vLLM operator's entry. Its baseline is vLLM's own function where installed, or else the reference."""

import importlib
import importlib.util
from collections.abc import Callable, Iterable
from typing import Any

import torch

from ..call import Signature
from ..entry import Baseline, Case, Operator, Overload

FP8 = torch.float8_e4m3fn
VLLM = Baseline("vLLM", runs_on=lambda device: device.type == "cuda")
REFERENCE = Baseline("PyTorch reference", is_library=False)
IS_INSTALLED = importlib.util.find_spec("vllm") is not None


def library_function(name: str) -> Callable[..., Any]:
    """vLLM is imported by the first call, so that it never is in a candidate's process."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = getattr(importlib.import_module("vllm._custom_ops"), name)(*args, **kwargs)
        # Having worked in place, it may return a new view of the argument, where a reference returns that.
        arguments = [each for each in args if isinstance(each, torch.Tensor)]
        return next(
            (each for each in arguments if torch.is_tensor(result) and result.is_set_to(each)), result
        )

    return call


def custom_op(
    reference: Callable[..., Any],
    signature: str,
    summary: str,
    cases: Callable[[], Iterable[Case]],
    **details: Any,
) -> Operator:
    """The operator has its reference's name. `details` are the rest of Operator's fields.

    A reference is called with its floats in double precision, and as a baseline with them as they are.
    """
    name = reference.__name__
    baseline, function = (VLLM, library_function(name)) if IS_INSTALLED else (REFERENCE, reference)
    overload = Overload((name,), Signature.parse(signature), function, reference)
    return Operator(f"vllm13::{name}", summary, baseline, {"default": overload}, cases, **details)


def computed(tensor: torch.Tensor) -> torch.Tensor:
    """In the precision that a reference works in: fp32, unless it was given fp64."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()
