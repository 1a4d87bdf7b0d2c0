"""Routines that give each element of a matrix a few operations: rank updates, sums and scaling."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import torch

from .operands import LEFT, LOWER, RIGHT, UPPER, Arguments, Operand, blended, operated, stored, with_triangle
from .routine import Meaning, Problem, large, medium, routine, small

ANY = range(20, 90)


def full_side(dtype: torch.dtype) -> int:
    """Of a square matrix of about 128 MB."""
    return math.isqrt((1 << 27) // dtype.itemsize) // 256 * 256


def ger_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    yield small(m=37, n=21, pad=3, incx=2, incy=3)
    yield from (small(m=m, n=n) for m, n in [(1, 1), (0, 5), (64, 32), (1, 301), (523, 3)])
    yield small(m=ANY, n=ANY, incx=3)
    yield small(m=16, n=33, incy=2, alpha=0)
    yield small(m=33, n=18, scalex=1e15, scaley=1e-15)
    yield medium(m=1024, n=1024)
    yield medium(m=497, n=4113, incx=2, incy=2)
    yield large(m=full_side(dtype), n=full_side(dtype))
    yield large(m=full_side(dtype) - 299, n=full_side(dtype) + 17, incx=2, incy=2)


def syr2_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo in (LOWER, UPPER):
        yield small(n=37, uplo=uplo, pad=3, incx=2, incy=3)
        yield from (small(n=n, uplo=uplo) for n in (1, 64, 135, ANY))
    yield small(n=0)
    yield medium(n=1024, uplo=UPPER)
    yield medium(n=1024, uplo=LOWER, incx=2, incy=2)
    yield large(n=4096, uplo=LOWER)
    yield large(n=5333, uplo=UPPER, incx=2, incy=2)


def geam_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for transa, transb in itertools.product("TN", "NT"):
        yield small(m=37, n=71, transa=transa, transb=transb, pad=3)
    yield from (small(m=m, n=n) for m, n in [(1, 1), (0, 5), (64, 32), (523, 3)])
    yield small(m=ANY, n=ANY, transb="T", poison="C")
    yield small(m=32, n=48, transa="T", beta=0, poison="B")
    yield medium(m=1024, n=1024)
    yield medium(m=1024, n=1024, transa="T")
    yield large(m=4096, n=6144)
    yield large(m=4096, n=6144, transb="T")
    yield large(m=5333, n=4113, transa="T", transb="T")


def dgmm_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for mode in (LEFT, RIGHT):
        yield small(m=37, n=21, mode=mode, pad=3, incx=2)
        yield from (small(m=m, n=n, mode=mode) for m, n in [(1, 1), (64, 32), (523, 3), (ANY, ANY)])
    yield small(m=5, n=0)
    yield medium(m=1024, n=1024, mode=LEFT)
    yield medium(m=1024, n=1024, mode=RIGHT, incx=3)
    yield large(m=4096, n=8192, mode=RIGHT)
    yield large(m=5333, n=5333, mode=LEFT, incx=2)


def area(given: Arguments) -> float:
    return float(given["m"] * given["n"])


def geam(given: Arguments, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    return blended(given, operated(a, given["transa"]), operated(b, given["transb"]))


def syr2(given: Arguments, x: torch.Tensor, y: torch.Tensor, a: torch.Tensor) -> torch.Tensor:
    return with_triangle(a, a + given["alpha"] * (x * y.mT + y * x.mT), given["uplo"])


GER = Meaning(
    "A += alpha * x * y^T, where A is m by n.",
    lambda given: [Operand("x", given["m"]), Operand("y", given["n"]), Operand("A", given["m"], given["n"])],
    lambda given, x, y, a: a + given["alpha"] * x * y.mT,
    ger_problems,
    products=area,
)
GERC = replace(
    GER,
    summary="A += alpha * x * y^H, where A is m by n.",
    compute=lambda given, x, y, a: a + given["alpha"] * x * y.mH,
)
SYR2 = Meaning(
    "One triangle of A += alpha * (x * y^T + y * x^T).",
    lambda given: [Operand("x", n := given["n"]), Operand("y", n), Operand("A", n, n, is_triangle=True)],
    syr2,
    syr2_problems,
    products=lambda given: given["n"] ** 2,
)
GEAM = Meaning(
    "C = alpha * op(A) + beta * op(B), where C is m by n.",
    lambda given: [
        stored("A", given["transa"], given["m"], given["n"]),
        stored("B", given["transb"], given["m"], given["n"]),
        Operand("C", given["m"], given["n"]),
    ],
    geam,
    geam_problems,
    products=area,
    overwrites=True,
)
DGMM = Meaning(
    "C = diag(x) * A if mode is 0, or A * diag(x) if it is 1. A and C are m by n.",
    lambda given: [
        Operand("A", given["m"], given["n"]),
        Operand("x", given["m" if given["mode"] == LEFT else "n"]),
        Operand("C", given["m"], given["n"]),
    ],
    lambda given, a, x, c: a * (x if given["mode"] == LEFT else x.mT),
    dgmm_problems,
    products=lambda given: area(given) / 2,
    overwrites=True,
)

RANK_UPDATE = "int n, Scalar alpha, Tensor x, int incx, Tensor y, int incy, Tensor! A, int lda"

OPERATORS = [
    routine("cublasSger_v2", f"int m, {RANK_UPDATE}", GER),
    routine("cublasCgeru_v2", f"int m, {RANK_UPDATE}", GER),
    routine("cublasZgerc_v2", f"int m, {RANK_UPDATE}", GERC),
    routine("cublasDsyr2_v2", f"int uplo, {RANK_UPDATE}", SYR2),
    routine(
        "cublasSgeam",
        "int transa, int transb, int m, int n, Scalar alpha, Tensor A, int lda, "
        "Scalar beta, Tensor B, int ldb, Tensor! C, int ldc",
        GEAM,
    ),
    routine(
        "cublasSdgmm",
        "int mode, int m, int n, Tensor A, int lda, Tensor x, int incx, Tensor! C, int ldc",
        DGMM,
    ),
]
