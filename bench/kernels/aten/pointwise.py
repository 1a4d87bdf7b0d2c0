"""Pointwise operators: each names its formula, its operands and their common dtype."""

import math
from collections.abc import Callable
from typing import Any

import torch
import triton.language as tl
from torch import Tensor

from . import formulas, functions
from .differences import diff as diff
from .elementwise import Number, Operand, elementwise, floating, promoted
from .loss import MEAN

Wrapper = Callable[..., Tensor]

DIVISIONS = {"trunc": formulas.divide_toward_zero, "floor": formulas.divide_downward}
# Beyond it, the reflection formula overflows fp32 before the result does.
HIGHEST_POLYGAMMA = 25


def unary(formula: Any, makes_floats: bool = True, widen: bool = True) -> Wrapper:
    def wrapper(self: Tensor, *, out: Tensor | None = None) -> Tensor:
        dtype = floating(self.dtype) if makes_floats else self.dtype
        return elementwise(formula, self, dtype=dtype, out=out, widen=widen)

    return wrapper


def binary(formula: Any) -> Wrapper:
    def wrapper(self: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
        return elementwise(formula, self, other, dtype=promoted(self, other), out=out)

    return wrapper


def comparison(formula: Any) -> Wrapper:
    def wrapper(self: Tensor, other: Operand) -> Tensor:
        dtype = promoted(self, other)
        return elementwise(formula, self, other, dtype=dtype, result_dtype=torch.bool, widen=False)

    return wrapper


acosh = acosh_out = unary(functions.acosh)
asin = asin_out = unary(functions.asin)
bitwise_not = unary(formulas.invert, makes_floats=False, widen=False)
cos = unary(formulas.cos)
cosh = cosh_out = unary(functions.cosh)
erfc = erfc_out = unary(functions.erfc)
floor = floor_out = unary(formulas.floor, makes_floats=False)
hardsigmoid = hardsigmoid_out = unary(formulas.hardsigmoid)
i0 = i0_out = unary(functions.i0)
log10 = log10_out = unary(formulas.log10)
mish = mish_out = unary(formulas.mish)
neg = unary(formulas.negate, makes_floats=False)
rsqrt = unary(functions.rsqrt)
sgn = sgn_out = unary(formulas.sign, makes_floats=False)
silu = unary(formulas.silu)
sin = unary(formulas.sin)
special_entr = special_entr_out = unary(formulas.entropy)

floor_divide = binary(formulas.divide_downward)
fmax = fmax_out = binary(formulas.fmax)
logaddexp2 = logaddexp2_out = binary(formulas.logaddexp2)
mish_backward = binary(formulas.mish_gradient)
mul_Tensor = binary(formulas.multiply)

eq_Tensor = eq_Scalar = comparison(formulas.equal)
gt_Tensor = gt_Scalar = comparison(formulas.greater)
le_Tensor = le_Scalar = comparison(formulas.less_or_equal)


def add_Tensor(self: Operand, other: Operand, *, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    dtype = promoted(self, other)
    if isinstance(alpha, float) and not dtype.is_floating_point:
        raise TypeError(f"alpha must not be a float for {dtype}")
    return elementwise(formulas.add, self, other, alpha, dtype=dtype, out=out)


def add__Tensor(self: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    return add_Tensor(self, other, alpha=alpha, out=self)


def sub_Tensor(self: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    return add_Tensor(self, other, alpha=-alpha)


def rsub(self: Tensor, other: Operand, alpha: Number = 1, *, out: Tensor | None = None) -> Tensor:
    return add_Tensor(other, self, alpha=-alpha, out=out)


rsub_Tensor = rsub_Scalar = rsub_Tensor_out = rsub_Scalar_out = rsub


def div(
    self: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None
) -> Tensor:
    dtype = promoted(self, other)
    if rounding_mode is None:
        return elementwise(formulas.divide, self, other, dtype=floating(dtype), out=out)
    if rounding_mode not in DIVISIONS:
        raise ValueError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    return elementwise(DIVISIONS[rounding_mode], self, other, dtype=dtype, out=out)


def div_(self: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    return div(self, other, rounding_mode=rounding_mode, out=self)


div_Tensor = div_Tensor_mode = div
div__Tensor = div__Tensor_mode = div_


def pow_Tensor_Tensor(self: Operand, exponent: Operand) -> Tensor:
    return elementwise(formulas.raise_to, self, exponent, dtype=promoted(self, exponent))


pow_Scalar = pow_Tensor_Tensor


def pow_Tensor_Scalar(self: Tensor, exponent: Number) -> Tensor:
    dtype = promoted(self, exponent)
    if exponent < 0 and not dtype.is_floating_point:
        raise ValueError("integers cannot be raised to a negative integer")
    if exponent in formulas.POWERS:
        return elementwise(formulas.POWERS[exponent], self, dtype=dtype)
    return pow_Tensor_Tensor(self, exponent)


def square(self: Tensor, *, out: Tensor | None = None) -> Tensor:
    return elementwise(formulas.square, self, dtype=promoted(self, 2), out=out)


def heaviside(self: Tensor, values: Tensor, *, out: Tensor | None = None) -> Tensor:
    return elementwise(formulas.heaviside, self, values, dtype=promoted(self, values), out=out)


def logit(self: Tensor, eps: float | None = None, *, out: Tensor | None = None) -> Tensor:
    if eps is None or eps < 0:
        return elementwise(formulas.logit, self, dtype=floating(self.dtype), out=out)
    return elementwise(formulas.clamped_logit, self, eps, dtype=floating(self.dtype), out=out)


def polygamma(n: int, self: Tensor, *, out: Tensor | None = None) -> Tensor:
    if n < 0:
        raise ValueError("polygamma needs an order that is not negative")
    if n > HIGHEST_POLYGAMMA or self.dtype == torch.float64:
        raise NotImplementedError(
            f"polygamma has no kernel for fp64, or for orders above {HIGHEST_POLYGAMMA}"
        )
    order = (tl.constexpr(n),)
    return elementwise(functions.polygamma, self, dtype=floating(self.dtype), out=out, constants=order)


heaviside_out, logit_out, polygamma_out, square_out = heaviside, logit, polygamma, square


def masked_fill_(self: Tensor, mask: Tensor, value: Operand) -> Tensor:
    if mask.dtype != torch.bool or (isinstance(value, Tensor) and value.dim()):
        raise TypeError("masked_fill_ needs a mask of bools and a single value")
    return elementwise(formulas.masked_fill, self, mask, value, dtype=self.dtype, out=self, widen=False)


masked_fill__Scalar = masked_fill__Tensor = masked_fill_


def prelu(self: Tensor, weight: Tensor) -> Tensor:
    channels = self.shape[1] if self.dim() > 1 else 1
    if weight.dim() > 1 or weight.numel() not in (1, channels):
        raise ValueError(f"prelu needs one weight, or one for each of {channels} channels")
    slopes = weight.view(weight.numel(), *[1] * (self.dim() - 2)) if self.dim() else weight.view(())
    return elementwise(formulas.leaky_relu, self, slopes, dtype=self.dtype)


def gradient(formula: Any, grad_output: Tensor, *operands: Operand, out: Tensor | None) -> Tensor:
    return elementwise(formula, grad_output, *operands, dtype=promoted(grad_output, *operands), out=out)


def log_sigmoid_backward(
    grad_output: Tensor, self: Tensor, buffer: Tensor, *, grad_input: Tensor | None = None
) -> Tensor:
    return gradient(formulas.log_sigmoid_gradient, grad_output, self, out=grad_input)


def softplus_backward(
    grad_output: Tensor, self: Tensor, beta: Number, threshold: Number, *, grad_input: Tensor | None = None
) -> Tensor:
    return gradient(formulas.softplus_gradient, grad_output, self, beta, threshold, out=grad_input)


def smooth_l1_loss_backward(
    grad_output: Tensor,
    self: Tensor,
    target: Tensor,
    reduction: int,
    beta: float,
    *,
    grad_input: Tensor | None = None,
) -> Tensor:
    weight = 1 / max(self.numel(), 1) if reduction == MEAN else 1
    numbers = (beta, 1 / beta if beta else math.inf, weight)
    return gradient(formulas.smooth_l1_gradient, grad_output, self, target, *numbers, out=grad_input)


def rrelu_with_noise_backward(
    grad_output: Tensor,
    self: Tensor,
    noise: Tensor,
    lower: Number,
    upper: Number,
    training: bool,
    self_is_result: bool,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if training:
        return gradient(formulas.multiply, grad_output, noise, out=out)
    if self_is_result and lower + upper < 0:
        raise ValueError("with a negative slope, the result does not tell the input's sign")
    return gradient(formulas.leaky_relu_gradient, grad_output, self, (lower + upper) / 2, out=out)


log_sigmoid_backward_grad_input = log_sigmoid_backward
softplus_backward_grad_input = softplus_backward
smooth_l1_loss_backward_grad_input = smooth_l1_loss_backward
rrelu_with_noise_backward_out = rrelu_with_noise_backward
