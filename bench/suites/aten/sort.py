"""Sorting."""

from collections.abc import Iterator
from typing import Any

from ..cases import (
    BF16,
    FP16,
    FP32,
    FP64,
    INT16,
    INT32,
    INT64,
    Input,
    Unseen,
    case,
    gapped,
    integers,
    magnitudes,
    special,
    transposed,
    unaligned,
)
from ..entry import Case, Size
from ..tolerance import Exact
from .schema import aten


def sort(x: Input, size: Size = "small", **options: Any) -> Case:
    return case("stable", size, self=x, stable=True, **options)


def sort_cases() -> Iterator[Case]:
    yield sort(Input((9, 53)))
    yield sort(Input((Unseen(3, 9), Unseen(41, 300)), FP16), descending=True)
    yield sort(Input((5, 31, 3), BF16, integers(-5, 5), transposed), dim=1)
    yield sort(Input((37, 9), FP32, magnitudes(1e-42, 1e38), gapped), dim=0, descending=True)
    yield sort(Input((4, 50), FP32, special))
    yield sort(Input((4, 50), FP16, special), descending=True)
    yield sort(Input((4, 50), INT16, integers(-(1 << 15), 1 << 15), unaligned))
    yield sort(Input((4, 50), INT32, integers(-(1 << 31), 1 << 31)), descending=True)
    yield sort(Input((4, 50), INT64, integers(-(1 << 34), 1 << 34)))
    yield sort(Input((4, 50), FP64), descending=True)
    yield sort(Input((9333,), BF16))
    yield sort(Input((4, 1)))
    yield sort(Input((3, 0)))
    yield sort(Input(()))
    yield sort(Input((8, 256), INT32), "medium")
    yield sort(Input((4, 9333), FP16), "medium", descending=True)
    yield sort(Input((8, 131072)), "medium")
    yield sort(Input((64, 262144)), "large")
    yield sort(Input((16384, 1024), FP16), "large")
    yield sort(Input((512, 32768), BF16), "large", descending=True)


OPERATORS = [
    aten(
        "sort", "stable", "A stable sort, with NaN greatest: the values and their old positions.",
        sort_cases, tolerance=lambda call: Exact(),
    ),
]  # fmt: skip
