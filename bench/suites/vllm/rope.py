"""Rotary position embedding."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import BF16, FP16, FP32, INT64, Layout, Unseen, sliced
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close
from .custom_op import computed, custom_op
from .recipes import recipe


def rotated(heads: torch.Tensor, angles: torch.Tensor, is_neox: bool) -> torch.Tensor:
    """`angles` has each token's cosines, and then its sines."""
    cosine, sine = computed(angles).unsqueeze(-2).chunk(2, -1)
    shape, axis = ((2, -1), -2) if is_neox else ((-1, 2), -1)
    x, y = heads.unflatten(-1, shape).unbind(axis)
    return torch.stack((x * cosine - y * sine, y * cosine + x * sine), axis).flatten(-2)


def rotary_embedding(
    positions: torch.Tensor, query: torch.Tensor, key: torch.Tensor | None, head_size: int,
    cos_sin_cache: torch.Tensor, is_neox: bool,
) -> None:  # fmt: skip
    for each in (query, key):
        if each is not None:
            heads = each.view(*positions.shape, -1, head_size)[..., : cos_sin_cache.shape[1]]
            heads.copy_(rotated(heads, cos_sin_cache[positions], is_neox))


def rotation_table(draw: Draw, positions: int, width: int, dtype: torch.dtype) -> torch.Tensor:
    angles = draw.uniform((positions, width // 2), FP32, 0, 2 * math.pi)
    return torch.cat((angles.cos(), angles.sin()), 1).to(dtype)


@recipe
def tokens_and_heads(
    draw: Draw, dtype: torch.dtype, tokens: list[int], heads: list[int], head: int, neox: bool,
    turned: int = 0, flat: bool = True, layout: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    positions = max(math.prod(tokens), 50)
    query, key = (
        layout(draw.normal((*tokens, count * head) if flat else (*tokens, count, head), dtype))
        if count
        else None
        for count in heads
    )
    return {
        "positions": draw.integers(tokens, INT64, 0, positions),
        "query": query,
        "key": key,
        "head_size": head,
        "cos_sin_cache": rotation_table(draw, positions, turned or head, dtype),
        "is_neox": neox,
    }


def cases() -> Iterator[Case]:
    make = tokens_and_heads
    yield make(dtype=FP32, tokens=[7], heads=[6, 3], head=32, neox=True)
    yield make(dtype=FP16, tokens=[Unseen(2, 12)], heads=[4, 1], head=64, neox=False)
    yield make(dtype=BF16, tokens=[2, 3], heads=[2, 2], head=80, neox=True, turned=20)
    yield make(dtype=FP32, tokens=[2, 5], heads=[3, 1], head=48, neox=False, turned=24, flat=False)
    yield make(dtype=FP16, tokens=[9], heads=[3, 0], head=128, neox=True, layout=sliced)
    yield make(dtype=BF16, tokens=[5], heads=[4, 2], head=96, neox=False, flat=False, layout=sliced)
    yield make(dtype=FP32, tokens=[1], heads=[1, 1], head=2, neox=True)
    yield make("medium", dtype=FP16, tokens=[1024], heads=[16, 16], head=64, neox=True)
    yield make("medium", dtype=FP32, tokens=[5333], heads=[4, 4], head=32, neox=False)
    yield make("large", dtype=BF16, tokens=[12288], heads=[32, 8], head=128, neox=True)
    yield make("large", dtype=FP16, tokens=[8, 2000], heads=[32, 32], head=64, neox=False)


def tolerance(call: Call) -> Close:
    """vLLM rounds both products, which may cancel."""
    return Close(scale=max(float(each.abs().max()) for each in call.written().values()))


def traffic(call: Call) -> float:
    heads = sum(each.numel() for each in call.written().values()) // call["head_size"]
    return float((2 * heads + call["positions"].unique().numel()) * call["cos_sin_cache"][0].nbytes)


ROTATION = (
    "Pairs (x, y) of a head's first R features become (x*cos - y*sin, y*cos + x*sin). The row of "
    "cos_sin_cache [position, R] at the token's position holds R/2 cosines, then the sines. Pair i is the "
    "features i and i + R/2 if is_neox, or else 2i and 2i + 1."
)

OPERATORS = [
    custom_op(
        rotary_embedding,
        "Tensor positions, Tensor! query, Tensor!? key, int head_size, Tensor cos_sin_cache, bool is_neox",
        "Rotates query and key, which have the axes of positions, then heads * head_size features as one "
        f"axis or two. {ROTATION}",
        cases, tolerance=tolerance, traffic=traffic,
    ),
]  # fmt: skip
