"""Reductions, and the operators that are built round one."""

import math
from collections.abc import Sequence

import torch
import triton
from torch import Tensor

from .elementwise import broadcast_shape, checked_out, copy, floating, promoted
from .folds import fold, nearest_axis, nearest_copies
from .norms import limit_norms, norm_of
from .reducer import Reduction, add, extremes, find_greatest, least, reduce
from .slices import wrapped
from .softmaxes import softmax_as

Dims = Sequence[int] | int | None


@triton.jit
def divided(total, numbers):
    return total / numbers[0]


SUM = Reduction(add, 0)
MEAN = Reduction(add, 0, finish=divided)


def reduced_axes(x: Tensor, dim: Dims) -> tuple[int, ...]:
    """None, or none, means all."""
    dims = [wrapped(each, x.dim()) for each in ([dim] if isinstance(dim, int) else dim or range(x.dim()))]
    if len(set(dims)) < len(dims):
        raise ValueError(f"a dimension appears twice in {dim}")
    return tuple(dims) if x.dim() else ()


def reduced_shape(shape: Sequence[int], dims: Sequence[int], keepdim: bool) -> list[int]:
    return [1 if axis in dims else n for axis, n in enumerate(shape) if keepdim or axis not in dims]


def require_elements(shape: Sequence[int], dims: Sequence[int], what: str) -> None:
    if any([shape[axis] == 0 for axis in dims]):
        raise IndexError(f"there is no {what} along a dimension with no elements")


def sum_dim_IntList(
    self: Tensor, dim: Dims, keepdim: bool = False, *, dtype: torch.dtype | None = None
) -> Tensor:
    dims = reduced_axes(self, dim)
    dtype = dtype or (self.dtype if self.is_floating_point() or self.is_complex() else torch.int64)
    return reduce(
        SUM, (self,), dims, self.new_empty(reduced_shape(self.shape, dims, keepdim), dtype=dtype), dtype
    )


def sum(self: Tensor, *, dtype: torch.dtype | None = None) -> Tensor:
    return sum_dim_IntList(self, None, dtype=dtype)


def mean_dim(self: Tensor, dim: Dims, keepdim: bool = False, *, dtype: torch.dtype | None = None) -> Tensor:
    dims, dtype = reduced_axes(self, dim), dtype or self.dtype
    if floating(dtype) != dtype:
        raise TypeError(f"a mean needs floats, not {dtype}")
    out = self.new_empty(reduced_shape(self.shape, dims, keepdim), dtype=dtype)
    return reduce(MEAN, (self,), dims, out, dtype, (math.prod([self.shape[axis] for axis in dims]),))


def mean(self: Tensor, *, dtype: torch.dtype | None = None) -> Tensor:
    return mean_dim(self, None, dtype=dtype)


def amin_out(self: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor) -> Tensor:
    dims = reduced_axes(self, dim)
    require_elements(self.shape, dims, "least element")
    if not checked_out(out, reduced_shape(self.shape, dims, keepdim), self.dtype).is_contiguous():
        return copy(out, amin(self, dim, keepdim))
    return reduce(Reduction(least, extremes(self.dtype)[1]), (self,), dims, out, self.dtype)


def amin(self: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    out = self.new_empty(reduced_shape(self.shape, reduced_axes(self, dim), keepdim))
    return amin_out(self, dim, keepdim, out=out)


def argmax(self: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    dims = reduced_axes(self, dim)
    require_elements(self.shape, dims, "greatest element")
    return find_greatest(
        self, dims, self.new_empty(reduced_shape(self.shape, dims, keepdim), dtype=torch.int64)
    )


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    shape, dtype = broadcast_shape((x1, x2)), floating(promoted(x1, x2))
    dims = (len(shape) - 1,) if shape else ()
    if p < 0 or p == math.inf:
        require_elements(shape, dims, f"norm of order {p}")
    out = x1.new_empty(reduced_shape(shape, dims, keepdim), dtype=dtype)
    return reduce(norm_of(p), (x1.expand(shape), x2.expand(shape)), dims, out, dtype, (p, eps))


def renorm_out(self: Tensor, p: float, dim: int, maxnorm: float, *, out: Tensor) -> Tensor:
    if not (p > 0 and maxnorm >= 0 and self.dim() > 1 and self.is_floating_point()):
        raise ValueError("renorm needs floats in two or more dimensions, p > 0 and maxnorm >= 0")
    return limit_norms(self, p, wrapped(dim, self.dim()), maxnorm, checked_out(out, self.shape, self.dtype))


def renorm(self: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    return renorm_out(self, p, dim, maxnorm, out=self.new_empty(self.shape))


def softmax_int(self: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return softmax_as(self, dim, dtype or self.dtype)


def _softmax(self: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return softmax_as(self, dim, torch.float32 if half_to_float else self.dtype)


def upsample_nearest2d_backward_grad_input(
    grad_output: Tensor,
    output_size: Sequence[int],
    input_size: Sequence[int],
    scales_h: float | None = None,
    scales_w: float | None = None,
    *,
    grad_input: Tensor,
) -> Tensor:
    if len(input_size) != 4 or grad_output.shape != (*input_size[:2], *output_size) or 0 in input_size[2:]:
        raise ValueError(f"{list(grad_output.shape)} is no gradient from {input_size} to {output_size}")
    rows = nearest_axis(input_size[2], output_size[0], scales_h)
    columns = nearest_axis(input_size[3], output_size[1], scales_w)
    fold(
        nearest_copies, grad_output, checked_out(grad_input, input_size, grad_output.dtype), 2, rows + columns
    )
    return grad_input


def upsample_nearest2d_backward(
    grad_output: Tensor,
    output_size: Sequence[int],
    input_size: Sequence[int],
    scales_h: float | None = None,
    scales_w: float | None = None,
) -> Tensor:
    is_channels_last = not grad_output.is_contiguous() and grad_output.stride(1) == 1
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    out = torch.empty(input_size, dtype=grad_output.dtype, device=grad_output.device, memory_format=layout)
    return upsample_nearest2d_backward_grad_input(
        grad_output, output_size, input_size, scales_h, scales_w, grad_input=out
    )
