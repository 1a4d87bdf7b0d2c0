"""Products of 8-bit activations with 8-bit weights, each with scales of its own."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..cases import BF16, FP16, FP32, INT8, INT32, Unseen, sliced
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close
from .custom_op import FP8, custom_op
from .recipes import recipe

SCALED_BLOCK = 128


def scaled(matrix: Tensor, scales: Tensor) -> Tensor:
    """Each scale stands for a block of the matrix, which may be a row, a column or all of it."""
    scales = torch.atleast_2d(scales)
    for axis, extent in enumerate(matrix.shape):
        if scales.shape[axis] not in (1, extent):
            scales = scales.repeat_interleave(SCALED_BLOCK, axis).narrow(axis, 0, extent)
    return matrix.to(scales.dtype) * scales


def cutlass_scaled_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: torch.dtype, bias: Tensor | None = None
) -> Tensor:
    total = scaled(a.flatten(0, -2), scale_a) @ scaled(b, scale_b)
    return (total if bias is None else total + bias).to(out_dtype).unflatten(0, a.shape[:-1])


def cutlass_scaled_mm_azp(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: torch.dtype, azp_adj: Tensor,
    azp: Tensor | None = None, bias: Tensor | None = None,
) -> Tensor:  # fmt: skip
    total = a.flatten(0, -2).to(scale_a.dtype) @ b.to(scale_a.dtype)
    total -= azp_adj.view(1, -1) * (1 if azp is None else azp.view(-1, 1))
    total *= scale_a.view(-1, 1) * scale_b.view(1, -1)
    return (total if bias is None else total + bias).to(out_dtype).unflatten(0, a.shape[:-1])


@recipe
def product_case(
    draw: Draw, m: int, k: int, n: int, dtype: torch.dtype = INT8, out: torch.dtype = FP16,
    scales: str = "row, column", bias: bool = False, azp: str | None = None,
    batch: int = 0, padded: bool = False,
) -> dict[str, Any]:  # fmt: skip
    def operand(*shape: int) -> Tensor:
        if dtype == INT8:
            return draw.integers(shape, INT8, -128, 128)
        return draw.normal(shape, FP16, 50).clamp(-448, 448).to(dtype)

    a, b = operand(m, k), operand(n, k)
    a, b = (sliced(a), sliced(b)) if padded else (a, b)
    # Both are made transposed, as vLLM wants scales by blocks.
    shape_a = (k // SCALED_BLOCK, m) if scales == "blocks" else (1, m if "row" in scales else 1)
    shape_b = (n if "column" in scales else 1, 1)
    if scales == "blocks":
        shape_b = (n // SCALED_BLOCK, k // SCALED_BLOCK)
    arguments = {
        "a": a.unflatten(0, (batch, -1)) if batch else a,
        "b": b.T,
        "scale_a": draw.uniform(shape_a, FP32, 0.005, 0.02).T,
        "scale_b": draw.uniform(shape_b, FP32, 0.0005, 0.002).T,
        "out_dtype": out,
    }
    if azp:
        arguments["azp_adj"] = b.sum(1, dtype=INT32) * (1 if azp == "row" else 37)
    if azp == "row":
        arguments["azp"] = draw.integers((m, 1), INT32, -128, 128)
    return arguments | ({"bias": draw.normal((n,), out)} if bias else {})


def plain_cases() -> Iterator[Case]:
    yield product_case(m=13, k=144, n=48, bias=True)
    yield product_case(m=1, k=1024, n=128, out=BF16, scales="tensor")
    yield product_case(m=Unseen(65, 90), k=256, n=80, scales="row")
    yield product_case(m=24, k=64, n=160, out=BF16, scales="column", bias=True, batch=3)
    yield product_case(m=33, k=128, n=32, padded=True)
    yield product_case(m=19, k=77, n=45, out=BF16)
    yield product_case(m=20, k=272, n=64, dtype=FP8, out=BF16, bias=True)
    yield product_case(m=12, k=384, n=256, dtype=FP8, out=BF16, scales="blocks")
    yield product_case("medium", m=128, k=512, n=512, scales="tensor")
    yield product_case("medium", m=1024, k=4096, n=4096, bias=True)
    yield product_case("large", m=16, k=8192, n=8192)
    yield product_case("large", m=4096, k=8192, n=4096, out=BF16, bias=True)
    yield product_case("large", m=4096, k=8192, n=4096, dtype=FP8, out=BF16)


def zero_point_cases() -> Iterator[Case]:
    yield product_case(m=13, k=144, n=48, azp="row", bias=True)
    yield product_case(m=1, k=1024, n=128, azp="tensor", out=BF16, scales="tensor")
    yield product_case(m=Unseen(65, 90), k=256, n=80, azp="row", scales="row")
    yield product_case(m=24, k=64, n=160, azp="tensor", out=BF16, scales="column", bias=True, batch=3)
    yield product_case(m=33, k=128, n=32, azp="row", padded=True)
    yield product_case("medium", m=128, k=256, n=256, azp="tensor", bias=True)
    yield product_case("medium", m=256, k=512, n=512, azp="row")
    yield product_case("large", m=16, k=8192, n=8192, azp="tensor")
    yield product_case("large", m=4096, k=8192, n=4096, azp="row", out=BF16, bias=True)


product = functools.partial(
    custom_op,
    tolerance=lambda call: Close(terms=len(call["b"])),
    flops=lambda call: 2 * call["a"].numel() * call["b"].shape[1],
    precision=lambda call: "int8" if call["a"].dtype == INT8 else "fp8",
)
OPERANDS = (
    "a is [M, K], or has several axes for M, which the result keeps. b is [K, N] and column-major. scale_a "
    "is [1, 1] or [M, 1], and scale_b is [1, 1] or [1, N]."
)

OPERATORS = [
    product(
        cutlass_scaled_mm,
        "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, dtype out_dtype, Tensor? bias=None",
        f"Returns (scale_a * a) @ (scale_b * b) + bias, for int8 or e4m3. {OPERANDS} Or else both scales "
        "are for blocks, of 1 by 128 in a and 128 by 128 in b, and may be column-major.",
        plain_cases,
    ),
    product(
        cutlass_scaled_mm_azp,
        "Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, dtype out_dtype, Tensor azp_adj, "
        "Tensor? azp=None, Tensor? bias=None",
        f"Returns scale_a * scale_b * (a @ b - azp * azp_adj) + bias, for int8. {OPERANDS} azp is int32 [M, "
        "1], or None for 1, and azp_adj is int32 [N].",
        zero_point_cases,
    ),
]
