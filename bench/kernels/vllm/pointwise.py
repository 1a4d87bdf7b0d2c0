"""The penalty on tokens that a sequence has had already."""

import torch
import triton
import triton.language as tl

from .rows import element, load_floats, parts_of_rows, plan_over, rows_of


@triton.jit
def penalty_kernel(logits, in_prompt, in_output, penalties, count, width, TILE: tl.constexpr):
    row, column, inside = parts_of_rows(tl.program_id(0), count, width, TILE)
    values = load_floats(logits, row, column, inside)
    seen = tl.load(element(in_prompt, row, column), mask=inside, other=0)
    seen |= tl.load(element(in_output, row, column), mask=inside, other=0)
    penalty = tl.load(penalties + row, mask=row < count, other=1.0).to(tl.float32)
    factor = tl.where(seen, tl.where(values > 0, 1 / penalty, penalty), 1.0)
    tl.store(element(logits, row, column), values * factor, mask=inside)


def apply_repetition_penalties_cuda(
    logits: torch.Tensor,
    prompt_mask: torch.Tensor,
    output_mask: torch.Tensor,
    repetition_penalties: torch.Tensor,
) -> None:
    if not logits.shape == prompt_mask.shape == output_mask.shape or len(repetition_penalties) != len(logits):
        raise ValueError("the masks must have the shape of the logits, and each row a penalty")
    plan = plan_over(logits)
    penalty_kernel[plan.grid](
        rows_of(logits), rows_of(prompt_mask), rows_of(output_mask), repetition_penalties.contiguous(),
        plan.count, plan.width, plan.tile, num_warps=plan.warps,
    )  # fmt: skip
