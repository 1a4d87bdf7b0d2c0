"""Level 1: copies, sums and products of vectors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from .operands import Arguments, Operand
from .routine import Meaning, Problem, large, medium, routine, small


def problems(dtype: torch.dtype, names: list[str]) -> Iterator[Problem]:
    def steps(incx: int, incy: int) -> dict[str, int]:
        return {"incx": incx, "incy": incy} if "y" in names else {"incx": incx}

    yield small(n=777, **steps(2, 3))
    for n, incx, incy in [
        (1, 1, 1),
        (0, 1, 1),
        (32, 1, 2),
        (71, 3, 1),
        (4096, 1, 1),
        (4113, 1, 1),
        (20011, 1, 1),
    ]:
        yield small(n=n, **steps(incx, incy))
    yield small(n=range(100, 3000), **steps(2, 2))
    yield medium(n=1024, **steps(1, 1))
    yield medium(n=5333, **steps(2, 3))
    count = (1 << 27) // dtype.itemsize
    yield large(n=count, **steps(1, 1))
    yield large(n=count // 2 - 3, **steps(2, 1))


def meaning(summary: str, operands: str, compute: Callable[..., Any], **details: Any) -> Meaning:
    names = operands.split()
    return Meaning(
        summary,
        lambda given: [Operand(name, 1 if name == "result" else given["n"]) for name in names],
        compute,
        lambda dtype, is_batched: problems(dtype, names),
        **details,
    )


def length(given: Arguments) -> int:
    return int(given["n"])


COPY = meaning("y = x.", "x y", lambda given, x, y: x, overwrites=True, is_exact=True)
SWAP = meaning("Exchanges x and y.", "x y", lambda given, x, y: (y, x), is_exact=True)
SCAL = meaning("x *= alpha.", "x", lambda given, x: given["alpha"] * x, products=lambda given: given["n"] / 2)
AXPY = meaning("y += alpha * x.", "x y", lambda given, x, y: y + given["alpha"] * x, products=length)
DOT = meaning(
    "result = the sum of x * y.",
    "x y result",
    lambda given, x, y, result: (x * y).sum(1, keepdim=True),
    # Sums this long are taken as trees, so their error does not grow with the length.
    terms=lambda given: math.isqrt(given["n"]),
    magnitude=lambda given: math.sqrt(given["n"]) / 2,
    products=length,
    overwrites=True,
)
DOTC = replace(
    DOT,
    summary="result = the sum of conj(x) * y.",
    compute=lambda given, x, y, result: (x.conj() * y).sum(1, keepdim=True),
)
ASUM = meaning(
    "result = the sum of |x|.",
    "x result",
    lambda given, x, result: x.abs().sum(1, keepdim=True),
    terms=DOT.terms,
    products=lambda given: given["n"] / 2,
    overwrites=True,
)

X, Y = "Tensor x, int incx", "Tensor y, int incy"
NEW_X, NEW_Y = "Tensor! x, int incx", "Tensor! y, int incy"

OPERATORS = [
    routine("cublasCcopy_v2", f"int n, {X}, {NEW_Y}", COPY),
    routine("cublasDcopy_v2", f"int n, {X}, {NEW_Y}", COPY),
    routine("cublasZswap_v2", f"int n, {NEW_X}, {NEW_Y}", SWAP),
    routine("cublasSscal_v2", f"int n, Scalar alpha, {NEW_X}", SCAL),
    routine("cublasSaxpy_v2", f"int n, Scalar alpha, {X}, {NEW_Y}", AXPY),
    routine("cublasDaxpy_v2", f"int n, Scalar alpha, {X}, {NEW_Y}", AXPY),
    routine("cublasSdot_v2", f"int n, {X}, {Y}, Tensor! result", DOT),
    routine("cublasCdotu_v2", f"int n, {X}, {Y}, Tensor! result", DOT),
    routine("cublasZdotc_v2", f"int n, {X}, {Y}, Tensor! result", DOTC),
    routine("cublasDasum_v2", f"int n, {X}, Tensor! result", ASUM),
]
