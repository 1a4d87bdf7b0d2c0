"""Arithmetic on sizes, for host code. Kernels have the compiler's own versions."""

import operator
from typing import Any, SupportsIndex

from .language._namespace import stands_for


@stands_for("triton.cdiv")
def cdiv(x: Any, y: Any) -> Any:
    """x / y, rounded up. It works on tensors too."""
    return (x + y - 1) // y


@stands_for("triton.next_power_of_2")
def next_power_of_2(n: SupportsIndex) -> int:
    """The least power of two that is at least n, and 0 for 0."""
    size = operator.index(n)
    return 1 << (size - 1).bit_length() if size > 0 else 0
