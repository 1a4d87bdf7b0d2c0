"""Reading and writing by index."""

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
    INT32,
    INT64,
    Input,
    Unseen,
    among,
    case,
    gapped,
    integers,
    named,
    normal,
    special,
    transposed,
    unaligned,
)
from ..draw import Draw, Shape
from ..entry import Case, Size
from ..tolerance import Close, Exact, Tolerance
from .schema import aten

Extents = Sequence[int | Unseen]
SOME = Unseen(3, 40)
# Sums and products of these are exact in half types, so the order of repeated indices does not matter.
SMALL_INTEGERS, POWERS_OF_TWO = integers(-4, 5), among(-2, -1, 0.5, 2)


def below(end: int, shape: Extents, dtype: torch.dtype = INT64, negative: bool = False) -> Input:
    return Input(shape, dtype, integers(-end if negative else 0, end))


def distinct(end: int, shape: Extents, dim: int = 0) -> Input:
    """Along `dim`, since it is left open which of two writes to one place wins."""

    def values(draw: Draw, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
        keys = draw.uniform((*shape[:dim], end, *shape[dim + 1 :]), FP32)
        return keys.argsort(dim=dim, stable=True).narrow(dim, 0, shape[dim]).contiguous()

    return Input(shape, INT64, named(f"distinct below {end}", values))


def exact(call: Call) -> Exact:
    return Exact()


def selected_bytes(x: torch.Tensor, indices: Sequence[torch.Tensor | None]) -> int:
    """Of the elements that advanced indices pick, and of the indices."""
    given = [each for each in indices if each is not None]
    return int(torch.ops.aten.index(x, indices).nbytes * 2 + sum(each.nbytes for each in given))


def lookup_bytes(x: torch.Tensor, index: torch.Tensor, count: int) -> int:
    """For a result of `count` elements. No more of the source is needed than there is."""
    return int((count + min(count, x.numel())) * x.itemsize + index.nbytes)


def gather_cases() -> Iterator[Case]:
    def gather(x: Input, dim: int, shape: Extents, size: Size = "small") -> Case:
        return case("default", size, self=x, dim=dim, index=below(x.shape[dim], shape))  # type: ignore[arg-type]

    yield gather(Input((37, 53)), 1, (35, 61))
    yield gather(Input((29, SOME), FP16), 0, (41, SOME))
    yield gather(Input((9, 35, 11), BF16, layout=transposed), -2, (7, 20, 10))
    yield gather(Input((5, 7, 3, 9), FP64, layout=gapped), 3, (4, 7, 2, 20))
    yield gather(Input((1031,), FP16, special, unaligned), 0, (700,))
    yield gather(Input((16, 128), INT64), 1, (16, 64))
    yield gather(Input((3, 4)), 1, (3, 0))
    yield case(self=Input((37, 53)), dim=0, index=below(37, (20, 53), INT32).but(layout=transposed))
    yield case(self=Input(()), dim=0, index=below(1, ()))
    yield gather(Input((512, 128, 32), FP16), 1, (300, 100, 20), "medium")
    yield gather(Input((1024, 64, 16)), 0, (512, 64, 16), "medium")
    yield gather(Input((4096, 4096)), 1, (4096, 4096), "large")
    yield gather(Input((256, 256, 256), BF16), 1, (256, 256, 256), "large")


def scatter_cases() -> Iterator[Case]:
    def write(x: Input, dim: int, index: Input, size: Size = "small") -> Case:
        return case("src", size, self=x, dim=dim, index=index, src=x.but(shape=index.shape))

    def combine(reduce: str, x: Input, dim: int, index: Input, size: Size = "small") -> Case:
        return case("reduce", size, self=x, dim=dim, index=index, src=x.but(shape=index.shape), reduce=reduce)

    yield write(Input((37, 53)), 1, distinct(53, (35, 31), 1))
    yield write(Input((29, SOME), FP16, special, unaligned), 0, distinct(29, (20, SOME)))
    yield write(Input((9, 35, 11), BF16, layout=transposed), -2, distinct(35, (7, 20, 10), 1))
    yield case(
        "src", self=Input((37, 53), layout=gapped), dim=0, index=distinct(37, (9, 50)), src=Input((11, 60))
    )
    yield write(Input((3, 4)), 1, below(4, (3, 0)))
    yield write(Input(()), 0, below(1, ()))
    yield combine("add", Input((37, 53)), 1, below(53, (35, 90)))
    yield combine("add", Input((9, 35, 11), FP16, SMALL_INTEGERS, gapped), 0, below(9, (20, 30, 7)))
    yield combine("add", Input((37, 53), BF16), 0, distinct(37, (20, 53)))
    yield combine("multiply", Input((37, 53)), 0, below(37, (60, 50)))
    yield combine("multiply", Input((37, 53), FP16, POWERS_OF_TWO), 1, below(53, (30, 60)))
    yield write(Input((512, 128, 32), FP16), 1, distinct(128, (128, 16, 4), 1), "medium")
    yield combine("add", Input((1024, 64, 16)), 0, below(1024, (256, 32, 8)), "medium")
    yield combine("multiply", Input((1024, 64, 16), BF16), 2, distinct(16, (256, 32, 8), 2), "medium")
    yield write(Input((4096, 8192), BF16), 1, distinct(8192, (4096, 1024), 1), "large")
    yield combine("add", Input((4096, 4096)), 1, below(4096, (4096, 2048)), "large")


def index_select_cases() -> Iterator[Case]:
    yield case(self=Input((37, 53)), dim=0, index=below(37, (41,)))
    yield case(self=Input((SOME, 53), FP16), dim=1, index=below(53, (Unseen(41, 90),), INT32))
    yield case(self=Input((9, 35, 11), BF16, layout=transposed), dim=-2, index=below(35, (20,)))
    yield case(self=Input((5, 7, 3, 9), FP64, layout=gapped), dim=2, index=below(3, (8,)).but(layout=gapped))
    yield case(self=Input((1031,), FP16, special, unaligned), dim=0, index=below(1031, (700,)))
    yield case(self=Input((16, 128), INT32), dim=0, index=below(16, (9,)))
    yield case(self=Input((7, 9)), dim=1, index=below(9, ()))
    yield case(self=Input((7, 9)), dim=1, index=below(9, (0,)))
    yield case(self=Input(()), dim=0, index=below(1, (1,)))
    yield case("default", "medium", self=Input((4096, 256), FP16), dim=0, index=below(4096, (3276,)))
    yield case("default", "medium", self=Input((4096, 256)), dim=1, index=below(256, (204,)))
    yield case("default", "large", self=Input((32768, 1024), BF16), dim=0, index=below(32768, (26214,)))
    yield case("default", "large", self=Input((200, 40999, 3)), dim=1, index=below(40999, (32799,)))


def index_select_bytes(call: Call) -> int:
    x, index = call["self"], call["index"]
    return lookup_bytes(x, index, x.numel() // x.shape[call["dim"]] * index.numel())


def embedding_cases() -> Iterator[Case]:
    yield case(weight=Input((37, 53)), indices=below(37, (3, 7)))
    yield case(weight=Input((29, Unseen(41, 300)), FP16), indices=below(29, (SOME,), INT32))
    yield case(weight=Input((16, 128), BF16), indices=below(16, (2, 3, 4)), padding_idx=3)
    yield case(weight=Input((37, 53), layout=transposed), indices=below(37, (5, 7)).but(layout=transposed))
    yield case(
        weight=Input((37, 53), FP16, special, gapped), indices=below(37, (9,)), scale_grad_by_freq=True
    )
    yield case(weight=Input((37, 64), FP64, layout=unaligned), indices=below(37, ()), sparse=True)
    yield case(weight=Input((37, 1)), indices=below(37, (300,)))
    yield case(weight=Input((37, 53)), indices=below(37, (2, 0)))
    yield case("default", "medium", weight=Input((4096, 4096), FP16), indices=below(4096, (4, 8)))
    yield case("default", "medium", weight=Input((4096, 256)), indices=below(4096, (2, 4)))
    yield case("default", "large", weight=Input((32000, 4096), BF16), indices=below(32000, (4, 2048)))
    yield case("default", "large", weight=Input((1 << 20, 64)), indices=below(1 << 20, (4096, 64)))


def embedding_bytes(call: Call) -> int:
    return lookup_bytes(call["weight"], call["indices"], call["indices"].numel() * call["weight"].shape[1])


def index_cases() -> Iterator[Case]:
    def index(x: Input, *indices: Input | None, size: Size = "small") -> Case:
        return case("Tensor", size, self=x, indices=indices)

    yield index(Input((37, 53)), below(37, (3, 7), negative=True))
    yield index(Input((37, 53), FP16), below(37, (SOME, 1)), below(53, (19,), negative=True))
    yield index(Input((9, 35, 11), BF16, layout=transposed), None, below(35, (4, 5), INT32))
    yield index(Input((5, 7, 3, 9), layout=gapped), None, below(7, (6,)), None, below(9, (2, 6)))
    yield index(Input((5, 7, 3, 9), FP64), None, below(7, (6,)), below(3, ()))
    yield index(Input((1031,), FP16, special, unaligned), below(1031, (700,)))
    yield index(Input((37, 53)), Input((37, 53), BOOL, layout=transposed))
    yield index(Input((5, 31, 9), INT32), None, Input((31,), BOOL))
    yield index(Input((5, 31, 9)), Input((5, 31), BOOL), below(9, (1,)))
    yield index(Input((7, 9)), Input((7,), BOOL, among(0)))
    yield index(Input((7, 9)), below(7, (0,)))
    yield index(Input((64, 64, 64), FP16), below(64, (2, 8)), below(64, (2, 8)), size="medium")
    yield index(
        Input((256, 256, 256)), below(256, (2, 128)), below(256, (128,)), below(256, (128,)), size="medium"
    )
    yield index(Input((256, 512, 512), BF16), below(256, (2, 64)), size="large")
    yield index(Input((512, 512, 64)), below(512, (512, 1)), below(512, (512,)), size="large")
    yield index(Input((4096, 4096), FP16), None, below(4096, (4096,)), size="large")


def index_put_cases(**options: Any) -> Iterator[Case]:
    def put(
        x: Input, indices: Sequence[Input | None], shape: Extents, size: Size = "small", **more: Any
    ) -> Case:
        return case("default", size, self=x, indices=indices, values=x.but(shape=shape), **more)

    adding = {"accumulate": True, **options}
    yield put(Input((37, 53)), [distinct(37, (21,))], (21, 53))
    yield put(
        Input((41, 53), FP16, special), [distinct(41, (SOME,)), below(53, (SOME,), negative=True)], (SOME,)
    )
    yield put(Input((9, 35, 11), BF16, layout=transposed), [None, distinct(35, (20,))], (20, 1))
    yield put(Input((5, 7, 3, 9), layout=gapped), [None, distinct(7, (6,)), None, below(9, (6,))], (6, 5, 3))
    yield put(Input((16, 16, 4), FP16), [Input((16, 16, 4), BOOL)], ())
    yield put(Input((16, 16, 4), layout=unaligned), [Input((16, 16), BOOL)], (4,))
    yield put(Input((7, 9)), [below(7, (0,))], (9,))
    yield put(
        Input((37, 53), FP32, normal(1e-12)), [below(37, (90,), INT32, negative=True)], (90, 53), **adding
    )
    yield put(Input((9, 11), FP16, SMALL_INTEGERS), [below(9, (20, 1)), below(11, (15,))], (20, 15), **adding)
    yield put(Input((37, 64), BF16), [distinct(37, (21,))], (64,), **adding)
    yield put(Input((100,), INT64), [below(100, (300,))], (), **adding)
    yield put(Input((37, 53), FP64), [Input((37, 53), BOOL)], (), **adding)
    cube = [distinct(256, (128,)), below(256, (128,)), below(256, (128,))]
    yield put(Input((256, 256, 256), FP16), cube, (128,), "medium")
    yield put(Input((64, 64, 64)), [below(64, (2, 8))] * 3, (2, 8), "medium", **adding)
    yield put(Input((32768, 1024), BF16), [distinct(32768, (16384,))], (16384, 1024), "large")
    yield put(Input((32768, 512)), [below(32768, (32768,))], (32768, 512), "large", **adding)


def index_put_tolerance(call: Call) -> Tolerance:
    return Close() if call["accumulate"] else Exact()


def index_put_bytes(call: Call) -> int:
    return selected_bytes(call["self"], call["indices"])


def reflection_cases() -> Iterator[Case]:
    def fold(x: Input, left: int, right: int, size: Size = "small", **out: Input) -> Case:
        gradient = x.but(shape=(*x.shape[:-1], left + x.shape[-1] + right))  # type: ignore[operator]
        overload = "grad_input" if out else "default"
        return case(overload, size, grad_output=gradient, self=x, padding=(left, right), **out)

    yield fold(Input((3, 7, 53)), 5, 9)
    yield fold(Input((SOME, 64), FP16), 8, 0)
    yield fold(Input((2, 3, 8), BF16, layout=transposed), 7, 7)
    yield fold(Input((2, 9, 31), FP32, normal(1e-12), gapped), 0, 30)
    yield fold(Input((2, 9, 31), FP64, layout=unaligned), -3, 4)
    yield fold(Input((2, 9, 31), FP16, special), 2, -5)
    yield fold(Input((5, 1)), 0, 0)
    yield fold(Input((0, 3, 8)), 1, 2)
    yield fold(Input((4, 16, 64), BF16), 3, 1, grad_input=Input((4, 16, 64), BF16))
    yield fold(Input((32, 64, 512)), 3, 5, "medium")
    yield fold(Input((4, 16, 64), FP16), 1, 1, "medium")
    yield fold(Input((32, 256, 4096), BF16), 3, 3, "large")
    yield fold(Input((16, 64, 16384)), 256, 256, "large")


OPERATORS = [
    aten(
        "gather", "default", "Picks elements, with the index in place of the coordinate along a dimension.",
        gather_cases, tolerance=exact,
        traffic=lambda call: lookup_bytes(call["self"], call["index"], call["index"].numel()),
    ),
    aten(
        "scatter", "src reduce", "A copy, with src written, added or multiplied in along a dimension.",
        scatter_cases, tolerance=lambda call: Close() if "reduce" in call.given else Exact(),
    ),
    aten(
        "index_select", "default", "Takes whole slices along a dimension.",
        index_select_cases, tolerance=exact, traffic=index_select_bytes,
    ),
    aten(
        "embedding", "default", "Looks up rows of a table. The options concern only the gradient.",
        embedding_cases, tolerance=exact, traffic=embedding_bytes,
    ),
    aten(
        "index", "Tensor", "Advanced indexing by integers, by masks, and by None for a whole axis.",
        index_cases, tolerance=exact, traffic=lambda call: selected_bytes(call["self"], call["indices"]),
    ),
    aten(
        "index_put_", "default", "Writes or adds values in place, at advanced indices.",
        index_put_cases, tolerance=index_put_tolerance, traffic=index_put_bytes,
    ),
    aten(
        "_index_put_impl_", "default",
        "Writes or adds values in place, at advanced indices. With unsafe, they need no check.",
        lambda: index_put_cases(unsafe=True), tolerance=index_put_tolerance, traffic=index_put_bytes,
    ),
    aten(
        "reflection_pad1d_backward", "default grad_input",
        "Folds the gradient of a mirrored padding back onto the row.",
        reflection_cases, traffic=lambda call: call["grad_output"].nbytes + call["self"].nbytes,
    ),
]  # fmt: skip
