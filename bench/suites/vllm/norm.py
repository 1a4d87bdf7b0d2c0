"""RMS norms."""

from collections.abc import Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import BF16, FP16, FP32, INT64, Input, Unseen, case, normal, sliced, transposed, unaligned
from ..draw import Draw
from ..entry import Case, Size
from .custom_op import computed, custom_op
from .recipes import bytes_of, recipe
from .rope import ROTATION, rotated, rotation_table
from .rounding import Rounded

# Tiny ones show whether epsilon counts.
INPUTS: list[tuple[Size, Input, float]] = [
    ("small", Input((13, 97)), 1e-6),
    ("small", Input((Unseen(2, 9), Unseen(100, 600)), FP16), 1e-5),
    ("small", Input((2, 3, 256), BF16), 1e-6),
    ("small", Input((9, 128), FP16, normal(1e-3), sliced), 1e-5),
    ("small", Input((5, 64), FP16, normal(2000)), 1e-6),
    ("small", Input((7, 33), FP32, normal(1e12)), 0.5),
    ("small", Input((2, 5120), BF16, normal(1, 3)), 1e-6),
    ("small", Input((1, 1), FP32), 1.0),
    ("medium", Input((1024, 4096), FP16), 1e-6),
    ("medium", Input((128, 512), BF16), 1e-5),
]


def normalized(x: torch.Tensor, weight: torch.Tensor, epsilon: float) -> torch.Tensor:
    x = computed(x)
    return (x * (x.square().mean(-1, keepdim=True) + epsilon).rsqrt()).mul_(weight)


def rms_norm(out: torch.Tensor, input: torch.Tensor, weight: torch.Tensor, epsilon: float) -> None:
    out.copy_(normalized(input, weight, epsilon))


def added(x: torch.Tensor, residual: torch.Tensor | None) -> torch.Tensor:
    """The residual becomes the sum too."""
    if residual is None:
        return x
    total = computed(x) + residual
    residual.copy_(total)
    return total


def fused_add_rms_norm(
    input: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, epsilon: float
) -> None:
    input.copy_(normalized(added(input, residual), weight, epsilon))


def weight_for(x: Input) -> Input:
    return Input(x.shape[-1:], x.dtype)


def norm_cases() -> Iterator[Case]:
    others: list[tuple[Size, Input, float]] = [
        ("small", Input((3, 4, 2, 64), BF16, layout=sliced), 1e-6),
        ("small", Input((35, 41), FP16, layout=transposed), 1e-6),
        ("small", Input((11, 51), FP32, layout=unaligned), 1e-6),
        ("large", Input((8192, 8192), BF16), 1e-6),
        ("large", Input((6000, 5120), FP32), 1e-5),
    ]
    for size, x, epsilon in in_order([*INPUTS, *others]):
        yield case(
            "default", size, input=x, out=Input(x.shape, x.dtype), weight=weight_for(x), epsilon=epsilon
        )


def fused_add_cases() -> Iterator[Case]:
    large: list[tuple[Size, Input, float]] = [
        ("large", Input((8192, 4096), BF16), 1e-6),
        ("large", Input((5333, 7168), FP16), 1e-5),
    ]
    for size, x, epsilon in [*INPUTS, *large]:
        yield case(
            "default", size, input=x, residual=x.but(layout=None), weight=weight_for(x), epsilon=epsilon
        )


def in_order(inputs: list[tuple[Size, Input, float]]) -> list[tuple[Size, Input, float]]:
    return sorted(inputs, key=lambda each: ("small", "medium", "large").index(each[0]))


def fused_qk_norm_rope(
    qkv: torch.Tensor, num_heads_q: int, num_heads_k: int, num_heads_v: int, head_dim: int, eps: float,
    q_weight: torch.Tensor, k_weight: torch.Tensor, cos_sin_cache: torch.Tensor, is_neox: bool,
    position_ids: torch.Tensor,
) -> None:  # fmt: skip
    query, key, _ = qkv.unflatten(1, (-1, head_dim)).split((num_heads_q, num_heads_k, num_heads_v), 1)
    for heads, weight in ((query, q_weight), (key, k_weight)):
        heads.copy_(rotated(normalized(heads, weight, eps), cos_sin_cache[position_ids], is_neox))


@recipe
def packed_heads(
    draw: Draw, dtype: torch.dtype, tokens: int, heads: list[int], head: int, neox: bool,
    table: torch.dtype | None = None, deviation: float = 1,
) -> dict[str, Any]:  # fmt: skip
    positions = max(tokens, 50)
    return {
        "qkv": draw.normal((tokens, sum(heads) * head), dtype, deviation),
        **dict(zip(("num_heads_q", "num_heads_k", "num_heads_v"), heads, strict=True)),
        "head_dim": head,
        "eps": 1e-5,
        "q_weight": draw.normal((head,), dtype),
        "k_weight": draw.normal((head,), dtype),
        "cos_sin_cache": rotation_table(draw, positions, head, table or dtype),
        "is_neox": neox,
        "position_ids": draw.integers((tokens,), INT64, 0, positions),
    }


def qk_cases() -> Iterator[Case]:
    yield packed_heads(dtype=FP16, tokens=5, heads=[3, 2, 1], head=64, neox=True)
    yield packed_heads(dtype=BF16, tokens=Unseen(2, 9), heads=[4, 1, 1], head=128, neox=False)
    yield packed_heads(dtype=BF16, tokens=1, heads=[2, 2, 2], head=256, neox=True, table=FP32)
    yield packed_heads(dtype=FP16, tokens=7, heads=[1, 1, 3], head=64, neox=False, deviation=2e-3)
    yield packed_heads(dtype=FP16, tokens=3, heads=[5, 3, 3], head=128, neox=True, deviation=3000)
    yield packed_heads("medium", dtype=FP16, tokens=1024, heads=[16, 16, 16], head=128, neox=False)
    yield packed_heads("medium", dtype=BF16, tokens=1024, heads=[32, 16, 8], head=128, neox=True)
    yield packed_heads("large", dtype=BF16, tokens=12288, heads=[32, 8, 8], head=128, neox=True)
    yield packed_heads("large", dtype=FP16, tokens=12000, heads=[64, 8, 8], head=64, neox=False)


def qk_traffic(call: Call) -> float:
    rotated_bytes = (call["num_heads_q"] + call["num_heads_k"]) * call["head_dim"] * call["qkv"].itemsize
    rows = call["position_ids"].unique().numel()
    return float(2 * len(call["qkv"]) * rotated_bytes + rows * call["cos_sin_cache"][0].nbytes)


def norm_tolerance(roundings: int, call: Call) -> Rounded:
    return Rounded(call["input"].shape[-1], roundings=roundings)


OPERATORS = [
    custom_op(
        rms_norm, "Tensor! out, Tensor input, Tensor weight, float epsilon",
        "out = input * rsqrt(mean(input**2) + epsilon) * weight, with the mean along the last axis.",
        norm_cases, tolerance=lambda call: norm_tolerance(1, call),
        traffic=bytes_of("out", "input", "weight"),
    ),
    custom_op(
        fused_add_rms_norm, "Tensor! input, Tensor! residual, Tensor weight, float epsilon",
        "residual becomes s = input + residual, and input becomes s * rsqrt(mean(s**2) + epsilon) * weight, "
        "with the mean along the last axis.",
        fused_add_cases, tolerance=lambda call: norm_tolerance(2, call),
    ),
    custom_op(
        fused_qk_norm_rope,
        "Tensor! qkv, int num_heads_q, int num_heads_k, int num_heads_v, int head_dim, float eps, Tensor "
        "q_weight, Tensor k_weight, Tensor cos_sin_cache, bool is_neox, Tensor position_ids",
        "A row of qkv holds a token's query, key and value heads. Each query and key head x becomes x * "
        f"rsqrt(mean(x**2) + eps) times its weight, and is then rotated, with R = head_dim. {ROTATION} The "
        "values stay.",
        qk_cases, tolerance=lambda call: Rounded(call["head_dim"]), traffic=qk_traffic,
    ),
]  # fmt: skip
