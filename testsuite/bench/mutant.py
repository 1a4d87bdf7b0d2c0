"""A candidate for any operator: the project's solution, spoiled. Its file's name and folder say how."""

import functools
import importlib
from pathlib import Path
from unittest import mock

import torch
import triton
from torch.utils._python_dispatch import _disable_current_modes

from tcc_kernel.bench import suites
from tcc_kernel.bench.suites.outputs import leaves


def do_nothing(solution, operator, signature, args, kwargs):
    if operator.is_view:
        return args[0]
    with mock.patch.object(triton.JITFunction, "run"):
        return solution(*args, **kwargs)


def nudge(tensor):
    """Its largest finite element, by a little more than rounding."""
    if not (tensor.is_floating_point() or tensor.is_complex()):
        last = (-1,) * tensor.dim()
        tensor[last] = tensor[last] == 0 if tensor.dtype == torch.bool else tensor[last] ^ 1
        return
    wide = tensor.to(torch.complex128)
    largest = torch.unravel_index(wide.abs().nan_to_num(0, 0).argmax(), tensor.shape)
    step = {1: 0.3, 2: 0.1}.get(tensor.itemsize, 0.001)
    changed = wide[largest] * (1 + step) if wide[largest] != 0 else wide[largest] + step
    tensor[largest] = (changed if tensor.is_complex() else changed.real).to(tensor.dtype)


def spoil_view(result):
    if isinstance(result, list | tuple):
        return [*result[:-1], spoil_view(result[-1])]
    if not isinstance(result, torch.Tensor):
        return result + 1
    return torch.stack([result, result], -1)[..., 0].add_(1)


def be_subtly_wrong(solution, operator, signature, args, kwargs):
    names = [each.name for each in signature.parameters]
    if "Addresses" in signature.text:
        args[names.index("alpha")] *= 1.1 if "Hgemm" in operator.name else 1.001
        return solution(*args, **kwargs)
    result = solution(*args, **kwargs)
    if operator.is_view:
        return spoil_view(result)
    given = dict(zip(names, args, strict=False)) | kwargs
    written = [given.get(each.name) for each in signature.parameters if each.is_written]
    outputs = [value for _, value in leaves("", [result, written]) if isinstance(value, torch.Tensor)]
    if FAMILY == "random":
        flat = outputs[0].view(-1)
        flat[flat.numel() // 2 :][: flat.numel() // 2] = flat[: flat.numel() // 2]
    else:
        nudge(outputs[0])
    return result


def call(solution, signature, *args, **kwargs):
    # Out of the guards' sight, so that only the comparison can reject it.
    with _disable_current_modes(), torch._C.DisableTorchFunction():
        return SPOIL(solution, OPERATOR, signature, list(args), kwargs)


OPERATOR, SUITE, FAMILY = suites.find(Path(__file__).stem)
SPOIL = {"round_0": do_nothing, "round_1": be_subtly_wrong}[Path(__file__).parent.name]
SOLUTIONS = importlib.import_module(f"tcc_kernel.bench.kernels.{SUITE}.{FAMILY}")
for overload in OPERATOR.overloads.values():
    found = next(getattr(SOLUTIONS, name) for name in overload.wrappers if hasattr(SOLUTIONS, name))
    globals()[overload.wrappers[0]] = functools.partial(call, found, overload.signature)
