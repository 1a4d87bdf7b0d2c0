"""Matrix products."""

import math

from torch import Tensor

from ..products import matrices, product
from .elementwise import broadcast_unequal


def has_even_rows(x: Tensor) -> bool:
    """Whether the rows of all its matrices can be seen as those of one."""
    axes = [(n, stride) for n, stride in zip(x.shape[:-1], x.stride(), strict=False) if n != 1]
    return all([outer == n * stride for (_, outer), (n, stride) in zip(axes, axes[1:], strict=False)])


def multiply(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`matmul`, plus a bias that broadcasts to its result."""
    if left.dtype != right.dtype or (bias is not None and bias.dtype != left.dtype):
        raise TypeError(f"the operands of a product must all be {left.dtype}")
    if not left.dim() or not right.dim() or left.shape[-1] != right.shape[-min(2, right.dim())]:
        raise ValueError(f"the shapes {list(left.shape)} and {list(right.shape)} cannot be multiplied")
    a, b = left if left.dim() > 1 else left[None], right if right.dim() > 1 else right[:, None]
    batch, (m, k), n = broadcast_unequal((a.shape[:-2], b.shape[:-2])), a.shape[-2:], b.shape[-1]
    result = left.new_empty((*batch, *[m] * (left.dim() > 1), *[n] * (right.dim() > 1)))
    addend = None if bias is None else bias.expand(result.shape).view(*batch, m, n)
    if batch and b.dim() == 2 and has_even_rows(a) and (addend is None or has_even_rows(addend)):
        batch, m = (), math.prod(batch) * m
        a, addend = a.view(m, k), None if addend is None else addend.view(m, n)
    if batch:
        a, b = a.expand(*batch, m, k), b.expand(*batch, k, n)
    product(
        matrices(a), matrices(b), matrices(result.view(*batch, m, n)), batch, m, n, k, left.dtype,
        beta=addend is not None, addend=None if addend is None else matrices(addend),
    )  # fmt: skip
    return result


def matmul(self: Tensor, other: Tensor) -> Tensor:
    return multiply(self, other)


def mm(self: Tensor, mat2: Tensor) -> Tensor:
    if self.dim() != 2 or mat2.dim() != 2:
        raise ValueError("mm needs two matrices")
    return multiply(self, mat2)


def bmm(self: Tensor, mat2: Tensor) -> Tensor:
    if self.dim() != 3 or mat2.dim() != 3 or self.shape[0] != mat2.shape[0]:
        raise ValueError("bmm needs two batches of as many matrices")
    return multiply(self, mat2)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return multiply(input, weight.t(), bias)
