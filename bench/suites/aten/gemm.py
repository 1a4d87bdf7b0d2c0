"""Matrix products. PyTorch's default keeps fp32 in full precision, and so must a candidate."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ..call import Call
from ..cases import (
    BF16,
    FP16,
    FP32,
    FP64,
    Input,
    Unseen,
    case,
    gapped,
    normal,
    sliced,
    special,
    transposed,
    unaligned,
)
from ..entry import Case, Operator, Size
from ..tolerance import Close
from .reduction import typical_term
from .schema import aten

PRECISIONS = {FP16: "fp16", BF16: "bf16", FP32: "fp32", FP64: "fp64"}
M, N, K = Unseen(17, 70), Unseen(18, 90), Unseen(19, 130)

Form = tuple[Size, Any, Any, Any, Input]  # m, n, k, and what both operands are like


def like(dtype: torch.dtype, values: Any = None, layout: Any = None) -> Input:
    return Input((), dtype, values, layout)


COMMON_FORMS: list[Form] = [
    ("small", 37, 53, 71, like(FP32)),
    ("small", M, N, K, like(FP16)),
    ("small", 64, 64, 64, like(BF16, layout=sliced)),
    ("small", 35, 41, 19, like(FP32, normal(1e-12), transposed)),
    ("small", 9, 33, 40, like(FP32, normal(1e12, 2e12), gapped)),
    ("small", 17, 9, 33, like(FP64, layout=unaligned)),
    ("small", 3, 5, 4100, like(FP16)),
    ("small", 1, 1, 32, like(BF16)),
    ("small", 20, 20, 2, like(FP32, special)),
    ("small", 3, 5, 0, like(FP32)),
    ("small", 3, 0, 5, like(FP32)),
    ("medium", 15, 160, 1024, like(BF16)),
    ("medium", 495, 5333, 71, like(FP16)),
    ("medium", 495, 5333, 71, like(FP32)),
]


def operands(
    form: Form, left_batch: Sequence[int] = (), right_batch: Sequence[int] = ()
) -> tuple[Input, Input]:
    _, m, n, k, x = form
    return x.but(shape=(*left_batch, m, k)), x.but(shape=(*right_batch, k, n))


def mm_cases() -> Iterator[Case]:
    large: list[Form] = [
        ("large", 4096, 4096, 4096, like(FP16)),
        ("large", 4000, 5000, 3000, like(BF16)),
        ("large", 2048, 4096, 2048, like(FP32)),
    ]
    for form in COMMON_FORMS + large:
        left, right = operands(form)
        yield case("default", form[0], self=left, mat2=right)
    yield case(self=Input((37, 71), FP16), mat2=Input((71, 53), FP16, layout=transposed))


def bmm_cases() -> Iterator[Case]:
    batched: list[tuple[int, Form]] = [(4 if form[0] == "medium" else 2, form) for form in COMMON_FORMS]
    batched += [
        (0, ("small", 3, 4, 5, like(FP32))),
        (64, ("large", 1024, 1024, 1024, like(FP16))),
        (128, ("large", 1024, 128, 1024, like(BF16))),
        (32, ("large", 512, 512, 1024, like(FP32))),
    ]
    for batch, form in batched:
        left, right = operands(form, [batch], [batch])
        yield case("default", form[0], self=left, mat2=right)


def matmul_cases() -> Iterator[Case]:
    batches: list[tuple[Sequence[int], Sequence[int]]] = [([2], []), ([], [2]), ([2, 1], [2]), ([2], [2])]
    for number, form in enumerate(COMMON_FORMS):
        left, right = operands(form, *batches[number % len(batches)])
        yield case("default", form[0], self=left, other=right)
    yield case(self=Input((301,)), other=Input((301,)))
    yield case(self=Input((71,), FP16), other=Input((3, 71, 53), FP16))
    yield case(self=Input((3, 37, 71), layout=transposed), other=Input((71,)))
    yield case("default", "large", self=Input((8, 1024, 4096), BF16), other=Input((4096, 4096), BF16))
    yield case(
        "default", "large", self=Input((4, 16, 1024, 128), FP16), other=Input((4, 16, 128, 1024), FP16)
    )
    yield case("default", "large", self=Input((4, 1024, 2048)), other=Input((2048, 2048)))


def linear_cases() -> Iterator[Case]:
    large: list[Form] = [
        ("large", 8192, 4096, 4096, like(BF16)),
        ("large", 16, 28672, 4096, like(FP16)),
        ("large", 4096, 3072, 1024, like(FP32)),
    ]
    for size, m, n, k, x in COMMON_FORMS + large:
        yield case(
            "default", size, input=x.but(shape=(m, k)), weight=x.but(shape=(n, k)), bias=x.but(shape=(n,))
        )
    yield case(input=Input((2, 3, 7, 71), FP16), weight=Input((53, 71), FP16))
    yield case(input=Input((3, 7, 71), layout=transposed), weight=Input((53, 71)), bias=Input((53,)))
    yield case(input=Input((71,)), weight=Input((53, 71)), bias=Input((53,)))


def product(name: str, summary: str, cases: Callable[[], Iterator[Case]], left: str, right: str) -> Operator:
    def tolerance(call: Call) -> Close:
        k = max(call[left].shape[-1], 1)
        return Close(k, typical_term(call[left]) * typical_term(call[right]) * math.sqrt(k), public_terms=k)

    def flops(call: Call) -> float:
        a, b = call[left], call[right]
        shared = [n for n, other in zip(a.shape[-3::-1], b.shape[-3::-1], strict=False) if n == other]
        return float(2 * a.numel() * b.numel() / (a.shape[-1] * math.prod(shared)))

    return aten(
        name, "default", summary, cases,
        tolerance=tolerance, flops=flops, precision=lambda call: PRECISIONS[call[left].dtype],
    )  # fmt: skip


OPERATORS = [
    product("mm", "The product of two matrices.", mm_cases, "self", "mat2"),
    product("bmm", "The products of two batches of matrices.", bmm_cases, "self", "mat2"),
    product(
        "matmul",
        "The product of vectors or matrices, whose batches broadcast.",
        matmul_cases,
        "self",
        "other",
    ),
    product("linear", "input @ weight.T, plus an optional bias.", linear_cases, "input", "weight"),
]
