"""Rows and columns in another order."""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl

from .rows import Tile, element, parts_of_rows, plan_over, plan_tiles, rows_of, whole_rows

MOST_TENSORS = 256  # in one launch, whose arguments have 4 KB
GATHERED_BYTES = 1 << 15


@triton.jit
def pick(pointers, index):
    """By halving, since a tuple has no run-time index."""
    HALF: tl.constexpr = len(pointers) // 2
    if HALF == 0:
        found = pointers[0]
    elif index < HALF:
        found = pick(pointers[:HALF], index)
    else:
        found = pick(pointers[HALF:], index - HALF)
    return found


@triton.jit
def copy_rows_kernel(
    sources, target, source_strides, target_strides, source_rows, target_rows, map_stride, count, width,
    TILE: tl.constexpr,
):  # fmt: skip
    source = pick(sources, tl.program_id(1))
    row, column, inside = parts_of_rows(tl.program_id(0), count, width, TILE)
    row, column = row.to(tl.int64), column.to(tl.int64)
    old = tl.load(source_rows + row * map_stride, mask=row < count, other=0).to(tl.int64)
    new = row if target_rows is None else tl.load(target_rows + row * map_stride, mask=row < count, other=0)
    values = tl.load(source + old * source_strides[0] + column * source_strides[1], mask=inside)
    start = source if target is None else target
    tl.store(start + new.to(tl.int64) * target_strides[0] + column * target_strides[1], values, mask=inside)


def copy_rows(
    sources: Sequence[torch.Tensor], target: torch.Tensor | None, source_rows: torch.Tensor,
    target_rows: torch.Tensor | None,
) -> None:  # fmt: skip
    """From a matrix to `target`, or else within each of several matrices. The two maps have one stride."""
    first = sources[0]
    last = first if target is None else target
    forms = {(each.dtype, each.shape[1], each.stride()) for each in sources}
    if len(forms) > 1 or (first.dtype, first.shape[1]) != (last.dtype, last.shape[1]):
        raise ValueError("the tensors differ in their dtype, or in the size or the strides of their blocks")
    plan = plan_tiles(len(source_rows) * len(sources), first.shape[1], first.itemsize)
    tiles = triton.cdiv(len(source_rows), plan.tile.rows) * triton.cdiv(plan.width, plan.tile.columns)
    for start in range(0, len(sources), MOST_TENSORS):
        some = tuple(sources[start : start + MOST_TENSORS])
        copy_rows_kernel[tiles, len(some)](
            some, target, first.stride(), last.stride(), source_rows, target_rows, source_rows.stride(0),
            len(source_rows), plan.width, plan.tile, num_warps=plan.warps,
        )  # fmt: skip


def shuffle_rows(input_tensor: torch.Tensor, dst2src_map: torch.Tensor) -> torch.Tensor:
    out = input_tensor.new_empty((len(dst2src_map), input_tensor.shape[1]))
    copy_rows([input_tensor], out, dst2src_map, None)
    return out


@triton.jit
def permute_kernel(out, x, order, count, width, TILE: tl.constexpr, WHOLE: tl.constexpr):
    """Rows that fit are read in order, and permuted in shared memory."""
    if WHOLE:
        row, column, inside = whole_rows(tl.program_id(0), count, width, TILE)
    else:
        row, column, inside = parts_of_rows(tl.program_id(0), count, width, TILE)
    source = tl.load(order + column, mask=column < width, other=0)
    values = tl.load(element(x, row, column if WHOLE else source), mask=inside)
    if WHOLE:
        values = tl.gather(values, tl.broadcast_to(source, values.shape), 1)
    tl.store(element(out, row, column), values, mask=inside)


def permute_cols(a: torch.Tensor, perm: torch.Tensor) -> torch.Tensor:
    if perm.shape != a.shape[-1:]:
        raise ValueError(f"perm must have {a.shape[-1]} elements")
    out, whole = a.new_empty(a.shape), len(perm) * a.itemsize <= GATHERED_BYTES
    plan = plan_over(a, whole)
    # Two rows or more share the reading of the permutation, which is the larger.
    tile = Tile(max(plan.tile.rows, 2), plan.tile.columns)
    permute_kernel[(triton.cdiv(plan.count, tile.rows) * triton.cdiv(plan.width, tile.columns),)](
        rows_of(out), rows_of(a), perm.contiguous(), plan.count, plan.width, tile, whole, num_warps=plan.warps
    )
    return out
