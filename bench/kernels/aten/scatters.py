"""A scatter in one launch: a program copies whole slices, and scatters into them while they are cached."""

from typing import Any

import torch
import triton
import triton.language as tl

from .indexing import ASSERTING, check_types, checked, multiply
from .slice_tiles import power_of_two
from .slices import element, own_slices, plan_slices, positions, slice_start
from .walk import counting_along, index_type


@triton.jit
def scatter_kernel(
    x, out, index, src, strides, extents, index_length, limits,
    MOVE: tl.constexpr, TILE: tl.constexpr, INDEX_TILE: tl.constexpr,
):  # fmt: skip
    """Where the index is shorter than `x`, it has a limit, and strides that give the coordinate."""
    number, exists, _ = own_slices(extents, TILE)
    for step in range(extents.steps):
        position = positions(step, TILE)
        inside = exists & (position < extents.length)
        values = tl.load(element(x, strides[0], extents, number, position), mask=inside)
        tl.store(element(out, strides[1], extents, number, position), values, mask=inside)
    tl.debug_barrier()

    for i in tl.static_range(len(limits)):
        exists &= slice_start(0, strides[4 + i], extents, number) < limits[i]
    for step in range(tl.cdiv(index_length, INDEX_TILE.length)):
        place = positions(step, INDEX_TILE)
        is_given = exists & (place < index_length)
        chosen = tl.load(element(index, strides[2], extents, number, place), mask=is_given, other=0)
        chosen = checked(chosen, extents.length, is_given).to(TILE.index_type)
        target = element(out, strides[1], extents, number, chosen)
        MOVE(target, slice_start(src, strides[3], extents, number), strides[3].along, (place,), is_given)


def scatter_by_slices(
    function: Any, x: torch.Tensor, out: torch.Tensor, dim: int, index: torch.Tensor, src: torch.Tensor
) -> bool:
    """Declines if a slice is too much for one program."""
    check_types(function, src, out, (index,))
    # A swap has no mask, so it would touch slices that other programs are still copying.
    if function is multiply or x.shape[dim] < max(2, index.shape[dim] / 2):
        return False
    limited = [axis for axis in range(x.dim()) if axis != dim and index.shape[axis] < x.shape[axis]]
    strides = [each.stride() for each in (x, out, index, src)]
    strides += [counting_along(x.shape, axis).strides for axis in limited]
    plan = plan_slices(x.shape, (dim,), tuple(strides), max(x.itemsize, 4), "reduce")
    if plan.extents.splits > 1:
        return False
    reach = max([each.untyped_storage().nbytes() // each.itemsize for each in (index, src)])
    tile = plan.tile._replace(length=plan.tile.length * plan.tile.parts, parts=1)
    if index_type(reach) == tl.int64:
        tile = tile._replace(index_type=tl.int64)
    scatter_kernel[(plan.programs,)](
        x, out, index, src, plan.strides, plan.extents, index.shape[dim],
        tuple([index.shape[axis] for axis in limited]),
        function, tile, tile._replace(length=min(tile.length, power_of_two(index.shape[dim]))),
        num_warps=plan.warps, **ASSERTING,
    )  # fmt: skip
    return True
