"""Triangular solves."""

import itertools
from collections.abc import Iterator

import torch

from .operands import LEFT, LOWER, RIGHT, UPPER, Arguments, Operand, letter, operated, order, triangle
from .routine import Meaning, Problem, large, medium, routine, small

ANY = range(10, 70)


def trsv_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo, trans, diag in itertools.product((LOWER, UPPER), "NT", (0, 1)):
        yield small(n=141, uplo=uplo, trans=trans, diag=diag, pad=3, incx=2)
    yield from (small(n=n, uplo=UPPER) for n in (0, 1, 64, ANY))
    yield medium(n=1024, uplo=UPPER)
    yield medium(n=1024, uplo=UPPER, trans="T", diag=1, incx=2)
    yield large(n=8192, uplo=LOWER)
    yield large(n=5333, uplo=LOWER, trans="T", incx=2)


def trsm_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    modes = itertools.product("NTC" if dtype.is_complex else "NT", (LEFT, RIGHT), (LOWER, UPPER))
    for (trans, side, uplo), diag in zip(modes, itertools.cycle([0, 1, 0])):
        m, n = (45, 13) if side == LEFT else (13, 45)
        yield small(m=m, n=n, side=side, uplo=uplo, trans=trans, diag=diag, batchCount=2, pad=3)
    yield from (small(m=m, n=n, uplo=UPPER) for m, n in [(1, 1), (0, 4), (ANY, ANY), (135, 5)])
    yield small(m=7, n=150, side=RIGHT, uplo=UPPER, diag=1, pad=1)
    yield medium(m=64, n=32 if is_batched else 16, uplo=UPPER, batchCount=4)
    yield medium(m=64 if is_batched else 48, n=32 if is_batched else 8, uplo=LOWER, trans="T", diag=1)
    if is_batched:
        elements = (1 << 26) // dtype.itemsize
        yield large(m=64, n=64, uplo=LOWER, batchCount=elements >> 12)
        yield large(m=250, n=500, side=RIGHT, uplo=UPPER, trans="T", batchCount=elements >> 18)
    else:
        yield large(m=2048, n=4096, uplo=LOWER)
        yield large(m=1031, n=3001, side=RIGHT, uplo=UPPER, trans="T")


def solution(given: Arguments, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.linalg.solve_triangular(
        operated(triangle(a, given["uplo"]), given["trans"]).resolve_conj(),
        given.get("alpha", 1) * b,
        upper=(given["uplo"] == UPPER) == (letter(given["trans"]) == "N"),
        left=given.get("side", LEFT) == LEFT,
        unitriangular=bool(given["diag"]),
    )


def divisor(side: int) -> Operand:
    return Operand("A", side, side, is_triangle=True, is_divisor=True)


TRSV = Meaning(
    "Overwrites x with the solution z of op(A) * z = x, where A is triangular.",
    lambda given: [divisor(given["n"]), Operand("x", given["n"])],
    solution,
    trsv_problems,
    terms=lambda given: given["n"],
    products=lambda given: given["n"] ** 2 / 2,
    magnitude=lambda given: 0.25,
)
TRSM = Meaning(
    "Overwrites B with the solution X of op(A) * X = alpha * B, or X * op(A) on the right side. "
    "B is m by n, and A is triangular.",
    lambda given: [divisor(order(given)), Operand("B", given["m"], given["n"])],
    solution,
    trsm_problems,
    terms=order,
    products=lambda given: given["m"] * given["n"] * order(given) / 2,
    magnitude=TRSV.magnitude,
)

MODES = "int uplo, int trans, int diag"
SYSTEM = f"int side, {MODES}, int m, int n, Scalar alpha"
ARRAYS = f"{SYSTEM}, Addresses Aarray, int lda, Addresses! Barray, int ldb, int batchCount"

OPERATORS = [
    routine("cublasStrsv_v2", f"{MODES}, int n, Tensor A, int lda, Tensor! x, int incx", TRSV),
    routine("cublasStrsm_v2", f"{SYSTEM}, Tensor A, int lda, Tensor! B, int ldb", TRSM, order),
    routine("cublasDtrsmBatched", ARRAYS, TRSM, order),
    routine("cublasZtrsmBatched", ARRAYS, TRSM, order),
]
