"""Triton's values in NumPy, for programs whose result has exactly one right value.

Whatever a compiler may do in more than one way (round a sum, divide by zero) raises `Undefined`, so results
can be compared with no tolerance. Operands have one type already, except that int64 takes an int32.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

# Floats are small multiples of this, so that float64 holds each sum and product exactly.
QUANTUM, FLOAT_LIMIT = 2.0**-8, 2.0**18


class Undefined(Exception):
    """The program is ill-typed, or has no single right result."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Undefined(reason)


@dataclass(frozen=True)
class DType:
    name: str
    kind: str  # as in NumPy: b, i, u or f
    bits: int
    precision: int = 0
    largest: float = FLOAT_LIMIT

    def __str__(self) -> str:
        return f"tl.{self.name}"

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def in_memory(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{(self.bits + 7) // 8}")


BOOL = DType("int1", "b", 1)
INTEGERS = [DType(f"{sign}int{bits}", sign or "i", bits) for sign in ("", "u") for bits in (8, 16, 32, 64)]
INT8, _, INT32, INT64, _, _, UINT32, _ = INTEGERS
FP16, FP32, FP64 = FLOATS = [
    DType("float16", "f", 16, 11, 65504),
    DType("float32", "f", 32, 24),
    DType("float64", "f", 64, 53),
]
BF16 = DType("bfloat16", "f", 16, 8)
FP8 = [DType("float8e4nv", "f", 8, 4, 448), DType("float8e5", "f", 8, 3, 57344)]
STORABLE = [BOOL, *INTEGERS, *FLOATS]
DTYPES = {dtype.name: dtype for dtype in [*STORABLE, BF16, *FP8]}


def round_to(values: Array, precision: int) -> Array:
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(np.ldexp(fraction, precision)), exponent - precision)


def quantum(values: Array) -> float:
    """The largest power of two that divides all of these floats."""
    bits = int(np.bitwise_or.reduce((values / QUANTUM).astype(np.int64), axis=None))
    return (bits & -bits or 1) * QUANTUM


def divide(x: Array, y: Array) -> Array:
    require(np.all(y > 0), "a divisor is not positive")
    return (x - np.fmod(x, y)) // y


def remainder(x: Array, y: Array) -> Array:
    require(np.all(y > 0), "a divisor is not positive")
    return np.fmod(x, y)


def shifter(shift: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def checked(x: Array, y: Array) -> Array:
        require(np.all((y >= 0) & (y < 8 * x.itemsize)), "a shift is too long")
        return shift(x, y)

    return checked


Operator = Callable[["Block", Any], "Block"]


def arithmetic(function: Callable[[Array, Array], Array], kinds: str) -> tuple[Operator, Operator]:
    """The operator, and its reflection."""

    def forward(x: Block, y: Any) -> Block:
        if not isinstance(y, Block | int | float):
            return NotImplemented
        require(x.dtype.kind in kinds, "the operator does not take this type")
        x = x.widened_for(y)
        return Block(function(x.values, x.matching(y).values), x.dtype)

    return forward, lambda x, y: forward(x.matching(y), x)


def comparison(function: Callable[[Array, Array], Array]) -> Operator:
    return lambda x, y: Block(function(x.values, x.widened_for(y).matching(y).values), BOOL)


class Block:
    """A scalar or a block. Floats of every type are held as float64."""

    def __init__(self, values: Any, dtype: DType) -> None:
        self.dtype = dtype
        self.values: Array = np.asarray(values).astype(np.float64 if dtype.is_float else dtype.in_memory)
        if dtype.is_float:
            require(np.all(np.abs(self.values) <= dtype.largest), "a float is too large")
            require(np.all(self.values / QUANTUM == np.rint(self.values / QUANTUM)), "a float is too fine")
            require(np.all(round_to(self.values, dtype.precision) == self.values), "a float is not exact")

    @property
    def shape(self) -> Shape:
        return self.values.shape

    def rearranged(self, values: Array) -> Block:
        return Block(values, self.dtype)

    def widened_for(self, other: Block | float) -> Block:
        meets_int64 = isinstance(other, Block) and other.dtype == INT64
        return self.to(INT64) if self.dtype == INT32 and meets_int64 else self

    def matching(self, other: Block | float) -> Block:
        if isinstance(other, Block):
            other = other.widened_for(self)
            require(other.dtype == self.dtype, "the operands' types differ")
            return other
        constant = Block(other, self.dtype)
        require(constant.values.item() == other, "a constant does not fit")
        return constant

    def to(self, dtype: DType) -> Block:
        if dtype.is_float:
            return Block(round_to(self.values.astype(np.float64), dtype.precision), dtype)
        converted = Block(self.values, dtype)
        if self.dtype.is_float and dtype != BOOL:
            require(np.all(converted.values == np.trunc(self.values)), "a float does not fit an integer")
        return converted

    def __getitem__(self, index: Any) -> Block:
        return self.rearranged(self.values[index])

    def __bool__(self) -> bool:
        require(self.shape == (), "a condition is not a scalar")
        return bool(self.values)

    def __index__(self) -> int:
        require(self.shape == () and self.dtype == INT32, "a bound is not an int32")
        return int(self.values)

    def __neg__(self) -> Block:
        return 0 - self

    def __invert__(self) -> Block:
        return self.rearranged(~self.values)

    __add__, __radd__ = arithmetic(operator.add, "iuf")
    __sub__, __rsub__ = arithmetic(operator.sub, "iuf")
    __mul__, __rmul__ = arithmetic(operator.mul, "iuf")
    __floordiv__, __rfloordiv__ = arithmetic(divide, "iu")
    __mod__, __rmod__ = arithmetic(remainder, "iu")
    __and__, __rand__ = arithmetic(operator.and_, "biu")
    __or__, __ror__ = arithmetic(operator.or_, "biu")
    __xor__, __rxor__ = arithmetic(operator.xor, "biu")
    __lshift__, __rlshift__ = arithmetic(shifter(operator.lshift), "iu")
    __rshift__, __rrshift__ = arithmetic(shifter(operator.rshift), "iu")
    __lt__, __le__, __eq__ = map(comparison, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(comparison, (operator.gt, operator.ge, operator.ne))
    __hash__ = None
