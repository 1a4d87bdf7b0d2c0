"""Products of general and symmetric matrices."""

import itertools
from collections.abc import Iterator

import torch

from .operands import (
    LEFT,
    LOWER,
    RIGHT,
    UPPER,
    Arguments,
    Operand,
    blended,
    operated,
    order,
    stored,
    symmetric,
    with_triangle,
)
from .routine import Meaning, Problem, large, medium, routine, small

ANY = range(10, 70)


def gemm_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for transa, transb in itertools.product("NTC" if dtype.is_complex else "NT", repeat=2):
        yield small(m=37, n=21, k=45, transa=transa, transb=transb, batchCount=2, pad=3)
    yield from (small(m=m, n=n, k=k) for m, n, k in [(1, 1, 1), (0, 5, 3), (9, 5, 0)])
    yield small(m=64, n=32, k=48, batchCount=3, beta=0, poison="C")
    # With an even k, cuBLAS may take the members of a batch to be aligned.
    yield small(m=ANY, n=ANY, k=51 if is_batched else ANY, transb="T", batchCount=2, alpha=1, beta=1)
    scale = 64 if dtype == torch.float16 else 1e15
    yield small(m=5, n=18, k=300, transa="T", scaleA=scale, scaleB=1 / scale)
    yield small(m=16, n=16, k=16, alpha=0)
    yield medium(m=128, n=256, k=64, batchCount=4, beta=0)
    yield medium(m=256, n=256, k=256, transa="T", batchCount=2)
    if is_batched:
        elements = (1 << 26) // dtype.itemsize
        yield large(m=1024, n=1024, k=1024, batchCount=elements >> 20, beta=0)
        yield large(m=520, n=504, k=488, transa="T", batchCount=elements >> 18)
        yield large(m=128, n=128, k=128, transb="T", batchCount=elements >> 14, beta=0)
    else:
        side = 2048 if dtype.is_complex else 4096
        yield large(m=side, n=side, k=2048, beta=0)
        yield large(m=2048, n=2048, k=1024, transa="C" if dtype.is_complex else "T")
        yield large(m=5333, n=4113, k=71 if dtype.is_complex else 497, transb="T")


def symm_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for side, uplo in itertools.product((LEFT, RIGHT), (LOWER, UPPER)):
        yield small(m=45, n=37, side=side, uplo=uplo, pad=3)
    yield from (small(m=m, n=n) for m, n in [(1, 1), (0, 5), (ANY, ANY)])
    yield small(m=32, n=64, side=RIGHT, uplo=UPPER, beta=0, poison="C")
    yield medium(m=128, n=128, side=LEFT, uplo=UPPER)
    yield medium(m=160, n=160, side=RIGHT, uplo=UPPER)
    yield large(m=2048, n=2048, side=LEFT, uplo=LOWER, beta=0)
    yield large(m=3001, n=1031, side=RIGHT, uplo=UPPER)


def syrk_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo, trans in itertools.product((LOWER, UPPER), "NT"):
        yield small(n=135, k=21, uplo=uplo, trans=trans, pad=3)
    yield from (small(n=n, k=k) for n, k in [(1, 1), (0, 5), (9, 0), (ANY, ANY)])
    yield small(n=96, k=16, uplo=UPPER, beta=0, poison="C")
    yield medium(n=1024, k=71, uplo=UPPER)
    yield medium(n=1024, k=497, uplo=LOWER, trans="T")
    yield large(n=4096, k=1024 if dtype.is_complex else 4096, uplo=LOWER, beta=0)
    yield large(n=5333, k=497, uplo=UPPER, trans="T")


def gemm(given: Arguments, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    return blended(given, operated(a, given["transa"]) @ operated(b, given["transb"]), c)


def symm(given: Arguments, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    whole = symmetric(a, given["uplo"])
    return blended(given, whole @ b if given["side"] == LEFT else b @ whole, c)


def syrk(given: Arguments, a: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
    factor = operated(a, given["trans"])
    return with_triangle(c, blended(given, factor @ factor.mT, c), given["uplo"])


GEMM = Meaning(
    "C = alpha * op(A) * op(B) + beta * C, where op(A) is m by k and op(B) is k by n.",
    lambda given: [
        stored("A", given["transa"], given["m"], given["k"]),
        stored("B", given["transb"], given["k"], given["n"]),
        Operand("C", given["m"], given["n"]),
    ],
    gemm,
    gemm_problems,
    terms=lambda given: given["k"],
    products=lambda given: given["m"] * given["n"] * given["k"],
)
SYMM = Meaning(
    "C = alpha * A * B + beta * C, or with B * A on the right side. "
    "B and C are m by n. A is symmetric and read from one triangle.",
    lambda given: [
        Operand("A", order(given), order(given), is_triangle=True),
        Operand("B", given["m"], given["n"]),
        Operand("C", given["m"], given["n"]),
    ],
    symm,
    symm_problems,
    terms=order,
    products=lambda given: given["m"] * given["n"] * order(given),
)
SYRK = Meaning(
    "One triangle of C = alpha * op(A) * op(A)^T + beta * C, where op(A) is n by k.",
    lambda given: [
        stored("A", given["trans"], given["n"], given["k"]),
        Operand("C", given["n"], given["n"], is_triangle=True),
    ],
    syrk,
    syrk_problems,
    terms=lambda given: given["k"],
    products=lambda given: given["n"] * (given["n"] + 1) / 2 * given["k"],
    operations=("none", "transpose"),
)

PLAIN = "Scalar alpha, Tensor A, int lda, Tensor B, int ldb, Scalar beta, Tensor! C, int ldc"
BY_LETTERS = "char transa, char transb, int m, int n, int k"
BY_CODES = "int transa, int transb, int m, int n, int k"
ARRAYS = (
    f"{BY_LETTERS}, Scalar alpha, Addresses Aarray, int lda, Addresses Barray, int ldb, "
    "Scalar beta, Addresses! Carray, int ldc, int batchCount"
)
STRIDED = (
    "Scalar alpha, Tensor A, int lda, long strideA, Tensor B, int ldb, long strideB, "
    "Scalar beta, Tensor! C, int ldc, long strideC, int batchCount"
)
TYPED = (
    f"{BY_LETTERS}, Scalar alpha, Tensor A, int Atype, int lda, Tensor B, int Btype, int ldb, "
    "Scalar beta, Tensor! C, int Ctype, int ldc"
)
RANK_K = "int uplo, int trans, int n, int k, Scalar alpha"
GEMM_SIGNATURES = {
    **dict.fromkeys(["Sgemm_v2", "Cgemm_v2"], f"{BY_LETTERS}, {PLAIN}"),
    "SgemmEx": TYPED,
    **dict.fromkeys(["HgemmBatched", "SgemmBatched_64", "DgemmBatched", "ZgemmBatched"], ARRAYS),
    **dict.fromkeys([f"{each}gemmStridedBatched" for each in "HSDZ"], f"{BY_CODES}, {STRIDED}"),
    **dict.fromkeys(
        ["CgemmStridedBatched", "CgemmStridedBatched_64", "DgemmStridedBatched_64"],
        f"{BY_LETTERS}, {STRIDED}",
    ),
}

OPERATORS = [
    *(routine(f"cublas{name}", signature, GEMM, GEMM.terms) for name, signature in GEMM_SIGNATURES.items()),
    routine("cublasCsymm_v2", f"int side, int uplo, int m, int n, {PLAIN}", SYMM, order),
    routine(
        "cublasSsyrk_v2", f"{RANK_K}, Tensor A, int lda, Scalar beta, Tensor! C, int ldc", SYRK, SYRK.terms
    ),
    routine(
        "cublasCsyrkEx",
        f"{RANK_K}, Tensor A, int Atype, int lda, Scalar beta, Tensor! C, int Ctype, int ldc",
        SYRK,
        SYRK.terms,
    ),
]
