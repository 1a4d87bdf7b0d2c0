"""Choosing each token's experts. They come best first, and of two that tie the lower one wins."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..cases import BF16, FP16, FP32, INF, INT32, INT64, Unseen
from ..draw import Draw
from ..entry import Case
from ..outputs import Outputs
from ..tolerance import Close, Expected, Finding
from .custom_op import computed, custom_op
from .recipes import argument_bytes, filled, recipe


def best(values: Tensor, count: int) -> Tensor:
    """Adding zero makes the two zeros tie in any sort."""
    return (values + 0.0).argsort(dim=-1, descending=True, stable=True)[..., :count]


def topk_softmax(
    topk_weights: Tensor, topk_ids: Tensor, token_expert_indices: Tensor, gating_output: Tensor,
    renormalize: bool = False,
) -> None:  # fmt: skip
    tokens, topk = topk_ids.shape
    chosen = best(gating_output, topk)
    weights = computed(gating_output).softmax(1).gather(1, chosen)
    topk_weights.copy_(weights / weights.sum(1, keepdim=True) if renormalize else weights)
    topk_ids.copy_(chosen)
    token_expert_indices.copy_(torch.arange(topk * tokens, device=chosen.device).view(topk, tokens).T)


def on_grid(values: Tensor, steps: int) -> Tensor:
    """So that two values tie, or else differ by far more than any rounding."""
    return (values * steps).round() / steps


@recipe
def softmax_case(
    draw: Draw, tokens: int, experts: int, topk: int, dtype: torch.dtype = FP32, renormalize: bool = False,
    ids: torch.dtype = INT32, steps: int = 4096, mean: float = 0, masked: bool = False,
) -> dict[str, Any]:  # fmt: skip
    logits = on_grid(draw.normal((tokens, experts), FP32, 2, mean), steps)
    if masked:
        logits[:, 1::3] = -INF
    return {
        "topk_weights": filled(draw, tokens, topk, dtype=FP32),
        "topk_ids": filled(draw, tokens, topk, dtype=ids),
        "token_expert_indices": filled(draw, tokens, topk),
        "gating_output": logits.to(dtype),
        **({"renormalize": True} if renormalize else {}),
    }


def softmax_cases() -> Iterator[Case]:
    yield softmax_case(tokens=67, experts=20, topk=3)
    yield softmax_case(tokens=1, experts=8, topk=8)
    yield softmax_case(tokens=Unseen(20, 60), experts=64, topk=4, renormalize=True, mean=200)
    yield softmax_case(tokens=33, experts=128, topk=8, dtype=BF16, renormalize=True, ids=INT64)
    yield softmax_case(tokens=40, experts=16, topk=4, dtype=FP16, steps=1)
    yield softmax_case(tokens=7, experts=384, topk=6, masked=True)
    yield softmax_case(tokens=130, experts=8, topk=1)
    yield softmax_case("medium", tokens=1024, experts=8, topk=2)
    yield softmax_case("medium", tokens=4096, experts=64, topk=4)
    yield softmax_case("large", tokens=131072, experts=128, topk=8, dtype=BF16, renormalize=True)
    yield softmax_case("large", tokens=262144, experts=64, topk=2)


def grouped_topk(
    scores: Tensor, num_expert_group: int, topk_group: int, topk: int, renormalize: bool,
    routed_scaling_factor: float, bias: Tensor, scoring_func: int = 0,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    values = computed(scores).sigmoid().to(scores.dtype) if scoring_func else scores
    biased = (values + bias).unflatten(1, (num_expert_group, -1))
    merits = biased.topk(2).values.sum(2).nan_to_num(-INF, -INF, -INF)
    groups = best(merits, topk_group)
    is_kept = torch.zeros_like(merits, dtype=torch.bool).scatter_(1, groups, True)
    chosen = best(biased.where(is_kept[..., None], -INF).flatten(1).where(scores.isfinite(), -INF), topk)
    weights = computed(values.gather(1, chosen))
    if renormalize:
        weights = weights / (weights.sum(1, keepdim=True) + 1e-20)
    is_routed = merits.gather(1, groups[:, -1:]) > -INF
    chosen = chosen.where(is_routed, torch.arange(topk, device=scores.device))
    return (weights * routed_scaling_factor).where(is_routed, 1 / topk), chosen.int()


class CloseToBaseline(Close):
    """Roundings decide which experts win, so in double precision the weights would be those of others."""

    def findings(self, got: Outputs, expected: Expected) -> Iterator[Finding]:
        return super().findings(got, expected._replace(reference=expected.baseline.values))


@recipe
def grouped_case(
    draw: Draw, tokens: int, experts: int, groups: int, kept: int, topk: int, dtype: torch.dtype = FP16,
    sigmoid: bool = False, renormalize: bool = False, factor: float = 1.0, masked: bool = False,
) -> dict[str, Any]:  # fmt: skip
    # No sigmoid of these logits lies near the middle between two values of a half type.
    logits = on_grid(draw.normal((tokens, experts), FP32).clamp(-3.5, 3.5), 8)
    scores = logits if sigmoid else draw.uniform((tokens, experts), FP32)
    if masked:
        scores[:, 1::3] = scores[::4] = -INF
    return {
        "scores": scores.to(dtype),
        "num_expert_group": groups,
        "topk_group": kept,
        "topk": topk,
        "renormalize": renormalize,
        "routed_scaling_factor": factor,
        "bias": draw.normal((experts,), dtype, 0.1),
        **({"scoring_func": 1} if sigmoid else {}),
    }


def grouped_cases() -> Iterator[Case]:
    deepseek = {"experts": 256, "groups": 8, "kept": 4, "topk": 8, "sigmoid": True, "renormalize": True}
    yield grouped_case(tokens=67, experts=60, groups=5, kept=2, topk=3, factor=2.5)
    yield grouped_case(tokens=Unseen(10, 30), dtype=BF16, factor=2.5, **deepseek)
    yield grouped_case(tokens=1, experts=32, groups=4, kept=1, topk=1, dtype=BF16)
    yield grouped_case(tokens=9, experts=384, groups=1, kept=1, topk=8, sigmoid=True)
    yield grouped_case(tokens=21, experts=160, groups=8, kept=3, topk=6, dtype=FP32, renormalize=True)
    yield grouped_case(tokens=33, experts=64, groups=32, kept=16, topk=32, dtype=BF16)
    yield grouped_case(tokens=18, experts=64, groups=4, kept=2, topk=4, factor=0.5, masked=True)
    yield grouped_case("medium", tokens=1024, experts=512, groups=8, kept=2, topk=2, renormalize=True)
    yield grouped_case("medium", tokens=1024, dtype=BF16, **deepseek)
    yield grouped_case("large", tokens=65536, dtype=BF16, factor=2.5, **deepseek)
    yield grouped_case("large", tokens=32768, experts=512, groups=8, kept=2, topk=2)


OPERATORS = [
    custom_op(
        topk_softmax,
        "Tensor! topk_weights, Tensor! topk_ids, Tensor! token_expert_indices, Tensor gating_output, "
        "bool renormalize=False",
        "topk_ids [tokens, k] gets the experts with each row's k greatest logits, best first and ties to "
        "the lower. topk_weights gets their shares of the row's softmax, scaled to sum to one if "
        "renormalize. token_expert_indices[t, j] is j * tokens + t.",
        softmax_cases,
        traffic=argument_bytes,
    ),
    custom_op(
        grouped_topk,
        "Tensor scores, int num_expert_group, int topk_group, int topk, bool renormalize, "
        "float routed_scaling_factor, Tensor bias, int scoring_func=0",
        "Ranks experts by score (its sigmoid if scoring_func is 1) plus bias, and groups by the sum of "
        "their two best, rounding each step to the scores' type; ties go to the lower. Groups are equal "
        "runs of two experts or more. An expert whose score is not finite, or a group whose sum is not, "
        "ranks last. Returns the fp32 unbiased weights, renormalised if asked and then scaled, and the "
        "int32 ids of the topk best in the topk_group best groups, best first. A token with fewer finite "
        "groups than that gets the first topk experts, each with the weight 1 / topk.",
        grouped_cases,
        tolerance=lambda call: CloseToBaseline(),
    ),
]
