"""The Walsh-Hadamard transform, by butterflies in fp32."""

import torch
import triton
import triton.language as tl

from .rows import element, load_floats, plan_over, rows_of, whole_rows


@triton.jit
def butterflies(x, DISTANCE: tl.constexpr):
    """The sums and differences of elements that are DISTANCE apart."""
    pairs = tl.reshape(x, (x.numel // (2 * DISTANCE), 2, DISTANCE))
    # A sum over two elements is one exchange between threads, wherever they lie.
    sums = tl.sum(pairs, 1, keep_dims=True)
    return tl.reshape(tl.where(tl.arange(0, 2)[None, :, None] == 0, sums, sums - 2 * pairs), x.shape)


@triton.jit
def hadamard_kernel(out, x, factor, count, TILE: tl.constexpr, STAGES: tl.constexpr):
    row, column, inside = whole_rows(tl.program_id(0), count, TILE.columns, TILE)
    values = load_floats(x, row, column, inside)
    for stage in tl.static_range(STAGES):
        values = butterflies(values, 1 << stage)
    tl.store(element(out, row, column), values * factor, mask=inside)


def hadacore_transform(x: torch.Tensor, inplace: bool = True) -> torch.Tensor:
    plan = plan_over(x, whole=True)
    if plan.width != plan.tile.columns:
        raise ValueError(f"the length of a row must be a power of two, not {plan.width}")
    out = x if inplace else x.new_empty(x.shape)
    hadamard_kernel[plan.grid](
        rows_of(out), rows_of(x), plan.width**-0.5, plan.count, plan.tile, plan.width.bit_length() - 1,
        num_warps=plan.warps,
    )  # fmt: skip
    return out
