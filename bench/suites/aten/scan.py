"""Running sums."""

from collections.abc import Iterator

from ..call import Call
from ..cases import (
    BF16,
    BOOL,
    FP16,
    FP32,
    FP64,
    INT16,
    INT32,
    Input,
    Unseen,
    case,
    gapped,
    integers,
    normal,
    special,
    transposed,
    unaligned,
)
from ..entry import Case
from ..tolerance import Close
from .schema import aten


def cumsum_cases() -> Iterator[Case]:
    yield case(self=Input((37, 53)), dim=1)
    yield case(self=Input((Unseen(3, 40), Unseen(41, 300)), FP16), dim=0)
    yield case(self=Input((5, 301, 3), BF16), dim=-2)
    yield case(self=Input((3, 35, 41), FP32, normal(1e-12), transposed), dim=2)
    yield case(self=Input((5, 7, 3, 9), FP64, normal(1e12), gapped), dim=1)
    yield case(self=Input((Unseen(4100, 8000),), FP32, normal(1, 1), unaligned), dim=0)
    yield case(self=Input((13001,)), dim=0)
    yield case(self=Input((2100, 5), INT32, integers(1 << 29, 1 << 31)), dim=0)
    yield case(self=Input((37, 53), INT16), dim=1, dtype=INT16)
    yield case(self=Input((37, 53), BOOL), dim=0)
    yield case(self=Input((37, 53), FP16), dim=1, dtype=FP32)
    yield case(self=Input((90, 5), FP32, special), dim=1)
    yield case(self=Input((3, 0, 5)), dim=1)
    yield case(self=Input(()), dim=0)
    yield case("default", "medium", self=Input((4096, 256), FP16), dim=1)
    yield case("default", "medium", self=Input((16, 1025, 255)), dim=1)
    yield case("default", "medium", self=Input((2637,), INT32), dim=0)
    yield case("default", "large", self=Input((1 << 25,)), dim=0)
    yield case("default", "large", self=Input((8192, 4096), BF16), dim=1)
    yield case("default", "large", self=Input((200, 40999, 3)), dim=1)


def cumsum_tolerance(call: Call) -> Close:
    terms = call["self"].shape[call["dim"]] if call["self"].dim() else 1
    return Close(terms, public_terms=terms)


OPERATORS = [
    aten(
        "cumsum", "default", "The running sum along a dimension. Integers give int64 by default.",
        cumsum_cases, tolerance=cumsum_tolerance, flops=lambda call: call["self"].numel(),
    ),
]  # fmt: skip
