"""KernelGenBench's own test, which compares with the library's result in the same dtype."""

from typing import Any

import torch

from ..suites.outputs import widened
from ..suites.tolerance import CHUNK, Close, Random, Tolerance, Unwritten, compare_exactly

ABSOLUTE = 1e-4
RELATIVE = {
    torch.float16: 1e-3,
    torch.bfloat16: 0.016,
    torch.float32: 1e-5,
    torch.float64: 1e-5,
    torch.complex32: 1e-3,
    torch.complex64: 1.3e-6,
    torch.complex128: 1e-6,
}


def is_close(got: torch.Tensor, expected: torch.Tensor, terms: int) -> bool:
    wide = widened(got.dtype)
    pairs = zip(got.reshape(-1).split(CHUNK), expected.reshape(-1).split(CHUNK), strict=True)
    return all(
        torch.allclose(a.to(wide), b.to(wide), RELATIVE[got.dtype], ABSOLUTE * terms, True) for a, b in pairs
    )


def passes(tolerance: Tolerance, got: dict[str, Any], baseline: dict[str, Any]) -> bool:
    """Random operators pass only by reproducing PyTorch's own stream."""
    if isinstance(tolerance, Unwritten):
        return True
    terms = tolerance.public_terms if isinstance(tolerance, Close) else int(isinstance(tolerance, Random))
    return all(
        is_close(got[name], value, terms)
        if terms and isinstance(value, torch.Tensor) and value.dtype in RELATIVE
        else compare_exactly(name, got[name], value).error <= 1
        for name, value in baseline.items()
    )
