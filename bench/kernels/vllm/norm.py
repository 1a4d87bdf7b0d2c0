"""RMS norms. A row is read once, and stays in registers."""

import torch
import triton
import triton.language as tl

from .rope import rotate_heads
from .rows import element, load_floats, optional_rows, plan_over, rows_of, whole_rows


@triton.jit
def normalized(x, residual, weight, epsilon, width, row, column, inside):
    """A residual is added first, and becomes the sum."""
    values = load_floats(x, row, column, inside)
    weights = load_floats(weight, tl.zeros((1, 1), tl.int32), column, column < width)
    if residual is not None:
        values += load_floats(residual, row, column, inside)
        tl.store(element(residual, row, column), values, mask=inside)
    return values * tl.rsqrt(tl.sum(values * values, 1, keep_dims=True) / width + epsilon) * weights


@triton.jit
def norm_kernel(out, x, residual, weight, epsilon, count, width, TILE: tl.constexpr):
    row, column, inside = whole_rows(tl.program_id(0), count, width, TILE)
    values = normalized(x, residual, weight, epsilon, width, row, column, inside)
    tl.store(element(out, row, column), values, mask=inside)


def check_norm(x: torch.Tensor, weight: torch.Tensor, *alike: torch.Tensor | None) -> None:
    if weight.shape != x.shape[-1:] or any(each is not None and each.shape != x.shape for each in alike):
        raise ValueError(f"the weight, the output or the residual does not fit an input of {list(x.shape)}")


def normalize(
    out: torch.Tensor, x: torch.Tensor, residual: torch.Tensor | None, weight: torch.Tensor, epsilon: float
) -> None:
    check_norm(x, weight, out, residual)
    plan = plan_over(x, whole=True)
    norm_kernel[plan.grid](
        rows_of(out), rows_of(x), optional_rows(residual), rows_of(weight), epsilon,
        plan.count, plan.width, plan.tile, num_warps=plan.warps,
    )  # fmt: skip


def rms_norm(out: torch.Tensor, input: torch.Tensor, weight: torch.Tensor, epsilon: float) -> None:
    normalize(out, input, None, weight, epsilon)


def fused_add_rms_norm(
    input: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor, epsilon: float
) -> None:
    normalize(input, input, residual, weight, epsilon)


def fused_qk_norm_rope(
    qkv: torch.Tensor, num_heads_q: int, num_heads_k: int, num_heads_v: int, head_dim: int, eps: float,
    q_weight: torch.Tensor, k_weight: torch.Tensor, cos_sin_cache: torch.Tensor, is_neox: bool,
    position_ids: torch.Tensor,
) -> None:  # fmt: skip
    if not q_weight.shape == k_weight.shape == cos_sin_cache.shape[1:] == (head_dim,):
        raise ValueError(f"the weights and the rows of cos_sin_cache must have {head_dim} elements")
    counts = (num_heads_q, num_heads_k, num_heads_v)
    query, key, _ = qkv.view(len(qkv), sum(counts), head_dim).split(counts, 1)
    rotate_heads(position_ids, query, key, cos_sin_cache, is_neox, (q_weight, k_weight), eps)
