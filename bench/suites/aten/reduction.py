"""Reductions, and the operators that are built round one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ..call import Call
from ..cases import (
    BF16,
    BOOL,
    FP16,
    FP32,
    FP64,
    INF,
    INT16,
    INT32,
    INT64,
    NAN,
    Input,
    Unseen,
    among,
    case,
    channels_last,
    gapped,
    integers,
    normal,
    special,
    transposed,
    unaligned,
)
from ..entry import Case, Size, per_element
from ..tolerance import Close, Exact
from .schema import aten

ROWS, COLUMNS = Unseen(3, 40), Unseen(41, 300)


def reduced_length(call: Call) -> int:
    x, dims = call["self"], call.given.get("dim")
    return int(math.prod(x.shape[dim] for dim in dims) if dims and x.dim() else x.numel())


def typical_term(x: torch.Tensor) -> float:
    sample = x.reshape(-1)[:4096].double().abs().nan_to_num(0, 0)
    return float(sample.median()) if sample.numel() else 0


def sum_tolerance(call: Call) -> Close:
    """A sum may cancel by chance, so its scale comes from its terms."""
    terms = max(reduced_length(call), 1)
    return Close(terms, typical_term(call["self"]) * math.sqrt(terms), public_terms=terms)


def mean_tolerance(call: Call) -> Close:
    terms = max(reduced_length(call), 1)
    return Close(terms, typical_term(call["self"]) / math.sqrt(terms))


def cases_over_dims(overload: str) -> Iterator[Case]:
    yield case(overload, self=Input((301, 53)), dim=[1])
    yield case(overload, self=Input((ROWS, COLUMNS), FP16), dim=[0], keepdim=True)
    yield case(overload, self=Input((5, 301, 3), BF16), dim=[1])
    yield case(overload, self=Input((3, 35, 41), FP32, normal(1e-12), transposed), dim=[-1, 0])
    yield case(overload, self=Input((5, 7, 3, 9), FP64, normal(1e12), gapped), dim=[1, 3], keepdim=True)
    yield case(overload, self=Input((2, 9001), FP32, normal(1, 3), unaligned), dim=[1])
    yield case(overload, self=Input((4500, 8)), dim=[0])
    yield case(overload, self=Input((90, 2), FP16, special), dim=[1])
    yield case(overload, self=Input((3, 0, 5)), dim=[2])
    yield case(overload, self=Input(()), dim=[0])
    yield case(overload, "medium", self=Input((4096, 256), FP16), dim=[1])
    yield case(overload, "medium", self=Input((4096, 256)), dim=[0])


def sum_cases(overload: str) -> Iterator[Case]:
    yield from cases_over_dims(overload)
    yield case(overload, self=Input((3, 0, 5)), dim=[1])
    yield case(overload, self=Input((37, 53), FP16), dim=None, keepdim=True, dtype=FP32)
    yield case(overload, self=Input((37, 53), INT16), dim=[0], dtype=FP64)
    yield case(self=Input((33333,)))
    yield case(self=Input((ROWS, COLUMNS), BF16, layout=gapped), dtype=FP32)
    yield case("default", "medium", self=Input((4096, 256), BF16))
    yield case("default", "large", self=Input((200, 40999, 3)))
    yield case(overload, "large", self=Input((200, 40999, 3), FP16), dim=[1])
    yield case(overload, "large", self=Input((4096, 8192), BF16), dim=[0])


def integer_sum_cases() -> Iterator[Case]:
    yield from sum_cases("dim_IntList")
    yield case("dim_IntList", self=Input((37, 53), INT32, integers(1 << 29, 1 << 31)), dim=[1])
    yield case(self=Input((37, 53), BOOL))


def amin_cases() -> Iterator[Case]:
    yield from cases_over_dims("default")
    yield case(self=Input((37, 53), BF16, normal(1, 9)))
    yield case(self=Input((37, 53), INT64, integers(1 << 40, 1 << 62)), dim=[0])
    yield case("out", self=Input((16, 17, 8), FP16), dim=[1], out=Input((16, 8), FP16))
    yield case("out", self=Input((16, 17, 8)), dim=[2], keepdim=True, out=Input((16, 17, 1), layout=gapped))
    yield case("default", "medium", self=Input((32, 64, 128), BF16), dim=[0, 2])
    yield case("default", "large", self=Input((4096, 8192), FP16), dim=[1])
    yield case("default", "large", self=Input((64, 512, 1024)), dim=[1])
    yield case("default", "large", self=Input((4096, 8192), BF16))


def argmax_cases() -> Iterator[Case]:
    ties = integers(-9, -1)
    yield case(self=Input((301, 53)), dim=1)
    yield case(self=Input((ROWS, COLUMNS), FP16), dim=0, keepdim=True)
    yield case(self=Input((5, 301, 3), BF16, ties), dim=-2)
    yield case(self=Input((3, 35, 41), FP32, integers(0, 900), transposed))
    yield case(self=Input((5, 7, 3, 9), FP64, layout=gapped), keepdim=True)
    yield case(self=Input((3, 9001), FP32, integers(0, 3000), unaligned), dim=1)
    yield case(self=Input((4500, 8), FP32, integers(0, 2000)), dim=0)
    yield case(self=Input((90, 7), FP16, special), dim=1)
    yield case(self=Input((90, 3), FP32, among(-INF, -INF, -0.0, 0.0)), dim=1)
    yield case(self=Input((37, 53), INT32, ties), dim=1)
    yield case(self=Input((3, 0, 4)), dim=2)
    yield case(self=Input(()))
    yield case("default", "medium", self=Input((4096, 256), FP16), dim=1)
    yield case("default", "medium", self=Input((200, 2560, 3)), dim=1)
    yield case("default", "medium", self=Input((4096, 256), BF16))
    yield case("default", "large", self=Input((256, 128256), BF16), dim=-1)
    yield case("default", "large", self=Input((4096, 8192), FP16), dim=0)
    yield case("default", "large", self=Input((200, 40999, 3)))


def softmax_cases(overload: str, plain: dict[str, Any], to_fp32: dict[str, Any]) -> Iterator[Case]:
    def softmax(x: Input, dim: int, size: Size = "small") -> Case:
        return case(overload, size, self=x, dim=dim, **plain)

    yield softmax(Input((37, 53)), 1)
    yield softmax(Input((ROWS, COLUMNS), FP16), 0)
    yield softmax(Input((5, 301, 3), BF16), -2)
    yield softmax(Input((3, 35, 41), FP32, normal(3, 1000), transposed), 2)
    yield softmax(Input((5, 7, 3, 9), FP64, normal(3, -1000), gapped), 1)
    yield softmax(Input((2, 2500), FP16, layout=unaligned), 1)
    yield softmax(Input((33333,), FP32, among(-INF, -INF, 0, 1, 2.5)), 0)
    yield softmax(Input((4200, 5), BF16), 0)
    yield softmax(Input((90, 4), FP32, among(-INF, -INF, -INF, 0, 1, 2, 3, INF, NAN)), 1)
    yield softmax(Input((3, 0, 5)), 1)
    yield softmax(Input(()), 0)
    yield softmax(Input((4096, 256), FP16), 1, "medium")
    yield softmax(Input((200, 2560, 3)), 1, "medium")
    yield softmax(Input((8192, 4096), BF16), -1, "large")
    yield softmax(Input((128, 128256)), -1, "large")
    yield case(overload, "large", self=Input((64, 512, 1024), FP16), dim=1, **to_fp32)


def softmax_int_cases() -> Iterator[Case]:
    yield from softmax_cases("int", {}, {"dtype": FP32})
    yield case("int", self=Input((37, 53), BF16), dim=1, dtype=FP32)


def softmax_tolerance(call: Call) -> Close:
    return Close(terms=call["self"].shape[call["dim"]] if call["self"].dim() else 1)


def pairwise_distance_cases() -> Iterator[Case]:
    def distance(x: Input, size: Size = "small", **options: Any) -> Case:
        return case("default", size, x1=x, x2=x, **options)

    yield distance(Input((301, 53)))
    yield distance(Input((ROWS, COLUMNS), FP16), p=1.0, keepdim=True)
    yield distance(Input((3, 35, 41), BF16, layout=transposed), p=3.0, eps=0.5)
    yield distance(Input((37, 53), FP32, normal(1e-6), gapped))
    yield distance(Input((37, 53), FP32, integers(0, 3)), p=0.0, eps=0.0)
    yield distance(Input((37, 53), FP32, normal(1e9), unaligned), p=INF)
    yield distance(Input((37, 53), FP64), p=-INF, eps=0.25)
    yield distance(Input((37, 53), FP32, integers(0, 9)), p=-1.5, eps=0.5)
    yield distance(Input((90, 2), FP32, special), p=0.5)
    yield distance(Input((33333,)), p=1.5)
    yield distance(Input((3, 0)))
    yield distance(Input(()))
    yield case(x1=Input((7, 1, 53)), x2=Input((9, 53), FP16))
    yield distance(Input((512, 256)), "medium")
    yield distance(Input((128, 256), FP16), "medium", p=1.0)
    yield distance(Input((32768, 768), FP16), "large")
    yield distance(Input((4096, 4096)), "large", p=3.0)


def renorm_cases() -> Iterator[Case]:
    """The limits are near the typical norm, so that some slices are scaled and some are not."""
    yield case(self=Input((37, 53)), p=2, dim=0, maxnorm=7.2)
    yield case(self=Input((24, COLUMNS), FP16), p=1, dim=1, maxnorm=19)
    yield case(self=Input((5, 31, 9), BF16), p=3, dim=-2, maxnorm=4.1)
    yield case(self=Input((3, 35, 41), FP32, normal(1e-7), transposed), p=2, dim=2, maxnorm=1e-6)
    yield case(self=Input((5, 7, 3, 9), FP64, normal(1e9), gapped), p=0.5, dim=1, maxnorm=1e13)
    yield case(self=Input((37, 53), layout=unaligned), p=INF, dim=0, maxnorm=2.4)
    yield case(self=Input((4200, 5)), p=2, dim=1, maxnorm=64.5)
    yield case(self=Input((90, 2), FP32, special), p=2, dim=0, maxnorm=2)
    yield case(self=Input((37, 53)), p=2, dim=1, maxnorm=0)
    yield case(self=Input((3, 0, 5)), p=2, dim=0, maxnorm=1)
    yield case(
        "out", self=Input((37, 53), FP16), p=2, dim=1, maxnorm=6, out=Input((37, 53), FP16, layout=gapped)
    )
    yield case("default", "medium", self=Input((512, 512)), p=2, dim=0, maxnorm=22.5)
    yield case("default", "medium", self=Input((128, 256), FP16), p=1, dim=1, maxnorm=100)
    yield case("default", "large", self=Input((32768, 1024), BF16), p=2, dim=0, maxnorm=32)
    yield case("default", "large", self=Input((4096, 4096)), p=2, dim=1, maxnorm=64)


def renorm_tolerance(call: Call) -> Close:
    return Close(terms=call["self"].numel() // call["self"].shape[call["dim"]])


def upsample_cases() -> Iterator[Case]:
    def upsample(gradient: Input, small: Sequence[int], size: Size = "small", **options: Any) -> Case:
        overload = "grad_input" if "grad_input" in options else "default"
        sizes = {"output_size": gradient.shape[2:], "input_size": (*gradient.shape[:2], *small)}
        return case(overload, size, grad_output=gradient, **sizes, **options)

    yield upsample(Input((2, 3, 18, 22)), (9, 11))
    yield upsample(Input((2, Unseen(2, 7), 12, 24), FP16), (8, 16))
    yield upsample(Input((2, 5, 21, 25), BF16, layout=channels_last), (7, 5))
    yield upsample(Input((1, 3, 23, 19), FP32, normal(1e-12), gapped), (7, 11))
    yield upsample(Input((2, 3, 6, 9), FP64, layout=transposed), (16, 9))
    yield upsample(Input((2, 3, 17, 12), layout=unaligned), (7, 7), scales_h=2.5, scales_w=1.75)
    yield upsample(Input((2, 3, 8, 10), FP16, special), (4, 10))
    yield upsample(Input((2, 3, 9, 14)), (1, 1))
    yield upsample(Input((0, 3, 8, 10)), (4, 5))
    yield upsample(Input((2, 3, 8, 10), BF16), (4, 5), grad_input=Input((2, 3, 4, 5), BF16))
    yield upsample(Input((1, 32, 128, 256)), (64, 128), "medium")
    yield upsample(Input((4, 8, 24, 48), FP16), (16, 32), "medium")
    yield upsample(Input((8, 256, 128, 128), FP16), (64, 64), "large")
    yield upsample(Input((8, 256, 96, 96)), (64, 64), "large")
    yield upsample(Input((8, 256, 128, 128), BF16, layout=channels_last), (64, 64), "large")


OPERATORS = [
    aten(
        "sum", "default dim_IntList", "The sum of all elements, or along some dimensions.",
        integer_sum_cases, tolerance=sum_tolerance, flops=per_element("self", 1),
    ),
    aten(
        "mean", "default dim", "The mean of all elements, or along some dimensions.",
        lambda: sum_cases("dim"), tolerance=mean_tolerance, flops=per_element("self", 1),
    ),
    aten(
        "amin", "default out", "The least element along some dimensions, or NaN if there is one.",
        amin_cases, tolerance=lambda call: Exact(),
    ),
    aten(
        "argmax", "default", "The position of the first greatest element, where NaN is the greatest of all.",
        argmax_cases, tolerance=lambda call: Exact(),
    ),
    aten(
        "softmax", "int", "Softmax along a dimension, after an optional conversion.",
        softmax_int_cases, tolerance=softmax_tolerance, flops=per_element("self", 4),
    ),
    aten(
        "_softmax", "default", "Softmax along a dimension. With half_to_float, fp16 gives fp32.",
        lambda: softmax_cases("default", {"half_to_float": False}, {"half_to_float": True}),
        reference=lambda self, dim, half_to_float: self.softmax(dim),
        tolerance=softmax_tolerance, flops=per_element("self", 4),
    ),
    aten(
        "pairwise_distance", "default", "The p-norm of x1 - x2 + eps along the last dimension.",
        pairwise_distance_cases, tolerance=lambda call: Close(terms=math.prod(call["x1"].shape[-1:])),
        flops=per_element("x1", 4),
    ),
    aten(
        "renorm", "default out",
        "Scales each slice self.select(dim, i) whose p-norm is above maxnorm by maxnorm / (norm + 1e-7).",
        renorm_cases, tolerance=renorm_tolerance, flops=per_element("self", 3),
    ),
    aten(
        "upsample_nearest2d_backward", "default grad_input",
        "Sums the gradients of the pixels that were copied from each input pixel.",
        upsample_cases, flops=per_element("grad_output", 1),
    ),
]  # fmt: skip
