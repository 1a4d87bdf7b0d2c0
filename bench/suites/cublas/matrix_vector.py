"""Products of a general, symmetric or band matrix with a vector."""

import itertools
from collections.abc import Iterator

import torch
from torch.nn.functional import pad

from .operands import LOWER, UPPER, Arguments, Operand, blended, letter, operated, symmetric
from .routine import Meaning, Problem, large, medium, routine, small

ANY = range(20, 150)


def gemv_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    last = "C" if dtype.is_complex else "T"
    yield small(m=131, n=37, batchCount=3, pad=3, incx=2, incy=3)
    for trans in "TC" if dtype.is_complex else "T":
        yield small(m=45, n=70, trans=trans, batchCount=2, pad=1, incx=3, incy=2)
    yield small(m=1, n=1)
    yield small(m=0, n=0)
    yield small(m=64, n=32, batchCount=4, beta=0, poison="y")
    yield small(m=ANY, n=ANY, trans=last, batchCount=2, alpha=1, beta=1)
    yield small(m=3, n=2100, batchCount=2, scaleA=1e15, scalex=1e-15)
    yield small(m=4200, n=3, trans="T", beta=0, poison="y")
    yield small(m=16, n=16, batchCount=2, alpha=0)
    yield medium(m=128, n=256, batchCount=4)
    yield medium(m=256, n=256, trans="T", batchCount=2, beta=0)
    elements = (1 << 28) // dtype.itemsize
    if is_batched:
        yield large(m=1024, n=1024, batchCount=elements >> 20, beta=0)
        yield large(m=500, n=333, trans=last, batchCount=elements // (500 * 333))
        yield large(m=64, n=64, batchCount=elements >> 12)
    else:
        yield large(m=8192, n=elements // 8192, beta=0)
        yield large(m=5333, n=elements // 5333, trans=last)


def symv_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo in (LOWER, UPPER):
        yield small(n=135, uplo=uplo, pad=3, incx=2, incy=3)
        yield from (small(n=n, uplo=uplo) for n in (1, ANY))
        yield small(n=64, uplo=uplo, beta=0, poison="y")
    yield small(n=0)
    yield medium(n=1024, uplo=UPPER)
    yield medium(n=1024, uplo=LOWER, incx=2, incy=2)
    yield large(n=6144, uplo=LOWER, beta=0)
    yield large(n=5333, uplo=UPPER, incx=2, incy=2)


def sbmv_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo in (UPPER, LOWER):
        yield small(n=301, k=5, uplo=uplo, pad=3, incx=2, incy=3)
        yield from (small(n=n, k=k, uplo=uplo) for n, k in [(1, 2), (71, 0), (ANY, 40), (150, 90)])
        yield small(n=256, k=2, uplo=uplo, beta=0, poison="y")
    yield small(n=0, k=1)
    yield medium(n=1024, k=2, uplo=UPPER)
    yield medium(n=5333, k=2, uplo=UPPER, incx=2, incy=2)
    # The bands are wide because cuBLAS's time grows with the square of n, however narrow they are.
    yield large(n=16384, k=1023, uplo=UPPER)
    yield large(n=20011, k=500, uplo=LOWER, beta=0)


def tbmv_problems(dtype: torch.dtype, is_batched: bool) -> Iterator[Problem]:
    for uplo, trans, diag in itertools.product((LOWER, UPPER), "NT", (0, 1)):
        yield small(n=601, k=5, uplo=uplo, trans=trans, diag=diag, pad=3, incx=2)
    yield from (
        small(n=n, k=k, uplo=UPPER) for n, k in [(0, 1), (1, 2), (71, 0), (ANY, 40), (9001, 2), (150, 90)]
    )
    yield small(n=130, k=70, uplo=LOWER, trans="T", diag=1)
    yield medium(n=1024, k=2, uplo=UPPER)
    yield medium(n=5333, k=2, uplo=LOWER, trans="T", diag=1, incx=2)
    yield large(n=8192, k=2047, uplo=LOWER)
    yield large(n=12007, k=1500, uplo=UPPER, trans="T")


def gemv_operands(given: Arguments) -> list[Operand]:
    m, n = given["m"], given["n"]
    outputs, inputs = (m, n) if letter(given["trans"]) == "N" else (n, m)
    return [Operand("A", m, n), Operand("x", inputs), Operand("y", outputs)]


def gemv(given: Arguments, a: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return blended(given, operated(a, given["trans"]) @ x, y) if a.numel() else y


def band(given: Arguments) -> Operand:
    return Operand("A", given["k"] + 1, given["n"])


def band_product(given: Arguments, a: torch.Tensor, x: torch.Tensor, transposed: bool) -> torch.Tensor:
    """With the stored triangle. Row r of the band's column j is the element (j + r - main, j)."""
    n, k, main = given["n"], given["k"], main_row(given)
    if transposed:
        return (a * pad(x[..., 0], (main, k - main + 1)).unfold(1, n, 1)[:, : k + 1]).sum(1)[..., None]
    # Cutting the rows one element shorter moves each one further along than the last.
    skewed = pad(a * x.mT, (0, k + 1)).flatten(1)[:, : (k + 1) * (n + k)].unflatten(1, (k + 1, n + k))
    return skewed.sum(1)[:, main : main + n, None]


def main_row(given: Arguments) -> int:
    return int(given["k"]) if given["uplo"] == UPPER else 0


def sbmv(given: Arguments, a: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    a[:, main_row(given)] /= 2
    return blended(given, band_product(given, a, x, False) + band_product(given, a, x, True), y)


def tbmv(given: Arguments, a: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    if given["diag"]:
        a[:, main_row(given)] = 1
    return band_product(given, a, x, letter(given["trans"]) != "N")


BAND_STORAGE = (
    "A(i, j) is stored in column j of a matrix of k + 1 rows: in row i - j for the lower triangle, or k + i "
    "- j for the upper."
)

GEMV = Meaning(
    "y = alpha * op(A) * x + beta * y, where A is m by n. If m or n is 0, y stays.",
    gemv_operands,
    gemv,
    gemv_problems,
    terms=lambda given: gemv_operands(given)[1].rows,
    products=lambda given: given["m"] * given["n"],
)
SYMV = Meaning(
    "y = alpha * A * x + beta * y, where A is symmetric and read from one triangle.",
    lambda given: [Operand("A", n := given["n"], n, is_triangle=True), Operand("x", n), Operand("y", n)],
    lambda given, a, x, y: blended(given, symmetric(a, given["uplo"]) @ x, y),
    symv_problems,
    terms=lambda given: given["n"],
    products=lambda given: given["n"] ** 2,
)
SBMV = Meaning(
    "y = alpha * A * x + beta * y, where A is symmetric, with k diagonals on each side, and read from one "
    f"triangle. {BAND_STORAGE}",
    lambda given: [band(given), Operand("x", given["n"]), Operand("y", given["n"])],
    sbmv,
    sbmv_problems,
    terms=lambda given: 2 * given["k"] + 1,
    products=lambda given: given["n"] * (2 * given["k"] + 1),
)
TBMV = Meaning(
    f"x = op(A) * x, where A is triangular, with k diagonals beside the main one. {BAND_STORAGE}",
    lambda given: [band(given), Operand("x", given["n"])],
    tbmv,
    tbmv_problems,
    terms=lambda given: given["k"] + 1,
    products=lambda given: given["n"] * (given["k"] + 1),
)

PLAIN = "Scalar alpha, Tensor A, int lda, Tensor x, int incx, Scalar beta, Tensor! y, int incy"
SINGLE = f"char trans, int m, int n, {PLAIN}"
ARRAYS = (
    "char trans, int m, int n, Scalar alpha, Addresses Aarray, int lda, Addresses xarray, int incx, "
    "Scalar beta, Addresses! yarray, int incy, int batchCount"
)
STRIDED = (
    "int trans, int m, int n, Scalar alpha, Tensor A, int lda, long strideA, "
    "Tensor x, int incx, long stridex, Scalar beta, Tensor! y, int incy, long stridey, int batchCount"
)

OPERATORS = [
    *(routine(f"cublas{each}gemv_v2", SINGLE, GEMV) for each in "DC"),
    *(routine(f"cublas{each}gemvBatched", ARRAYS, GEMV, GEMV.terms) for each in "SDZ"),
    routine("cublasCgemvBatched_64", ARRAYS, GEMV, GEMV.terms),
    *(routine(f"cublas{each}gemvStridedBatched", STRIDED, GEMV, GEMV.terms) for each in "SDCZ"),
    routine("cublasCsymv_v2", f"int uplo, int n, {PLAIN}", SYMV, SYMV.terms),
    routine("cublasDsbmv_v2", f"int uplo, int n, int k, {PLAIN}", SBMV, lambda given: given["n"]),
    routine(
        "cublasStbmv_v2",
        "int uplo, int trans, int diag, int n, int k, Tensor A, int lda, Tensor! x, int incx",
        TBMV,
    ),
]
