"""Moves elements between a plain tensor and an indexed one. Every indexing operator is a case of this.

The indexed tensor is seen with the plain one's shape, and a stride of zero wherever an index chooses the
element. The indices, which broadcast to that shape too, then add their own offsets.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from .elementwise import broadcast_shape, copy, triton_type
from .scan import cumsum
from .walk import address, index_type, load_at, locate, plan, store_at, unravel

Indices = Sequence[torch.Tensor | None]
MASKS = (torch.bool, torch.uint8)
ASSERTING = {"debug": True, "sanitize_overflow": False}
MASK_BLOCK = 1024
MANY_ELEMENTS = 1 << 22


class Choice(NamedTuple):
    """An index, and the axis that it chooses along."""

    chosen: torch.Tensor
    extent: int
    stride: int


@triton.jit
def read(indexed, plain, strides, coordinates, inside):
    store_at(plain, strides, coordinates, inside, tl.load(indexed, mask=inside))


@triton.jit
def write(indexed, plain, strides, coordinates, inside):
    tl.store(indexed, load_at(plain, strides, coordinates, inside), mask=inside)


@triton.jit
def add(indexed, plain, strides, coordinates, inside):
    tl.atomic_add(indexed, load_at(plain, strides, coordinates, inside), mask=inside, sem="relaxed")


@triton.jit
def multiply(indexed, plain, strides, coordinates, inside):
    """No atomic multiplies, and a swap has no mask: an element that is done swaps a value for itself."""
    factor = load_at(plain, strides, coordinates, inside)
    BITS: tl.constexpr = tl.core.get_int_dtype(factor.dtype.primitive_bitwidth, True)
    target = indexed.to(tl.pointer_type(BITS))
    seen, is_pending = tl.load(target, volatile=True), inside
    while tl.max(is_pending.to(tl.int32)) > 0:
        product = (seen.to(factor.dtype, bitcast=True) * factor).to(factor.dtype).to(BITS, bitcast=True)
        found = tl.atomic_cas(target, seen, tl.where(is_pending, product, seen), sem="relaxed")
        seen, is_pending = found, is_pending & (found != seen)


@triton.jit
def checked(index, extent, inside):
    is_valid = index.to(tl.uint64) < extent
    tl.device_assert(is_valid | ~inside, "an index is out of range")
    return tl.where(is_valid, index, 0)


@triton.jit
def move_kernel(
    plain, indexed, choices, strides, extents,
    MOVE: tl.constexpr, WRAPS: tl.constexpr, UNMASKED: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr, INDEX: tl.constexpr,
):  # fmt: skip
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    offset = address(tl.zeros(inside.shape, INDEX), strides[1], coordinates)
    for i in tl.static_range(len(choices)):
        chosen = load_at(choices[i].chosen, strides[2 + i], coordinates, inside)
        if WRAPS:
            chosen += tl.where(chosen < 0, choices[i].extent, 0)
        offset += checked(chosen, choices[i].extent, inside).to(INDEX) * choices[i].stride
    if UNMASKED:
        offset = tl.where(inside, offset, 0)
    MOVE(indexed + offset, plain, strides[0], coordinates, inside)


def check_types(
    function: Any, plain: torch.Tensor, indexed: torch.Tensor, indices: Sequence[torch.Tensor]
) -> None:
    if plain.dtype != indexed.dtype:
        raise TypeError(f"the values are {plain.dtype}, and the indexed tensor is {indexed.dtype}")
    if any([each.dtype not in (torch.int32, torch.int64) for each in indices]):
        raise TypeError("indices must be int32 or int64")
    if function in (add, multiply) and plain.itemsize < (2 if plain.is_floating_point() else 4):
        raise NotImplementedError(f"there are no atomics for {plain.dtype}")
    triton_type(plain.dtype)


def move(
    function: Any,
    plain: torch.Tensor,
    indexed: torch.Tensor,
    strides: Sequence[int],
    choices: Sequence[Choice],
    wraps: bool,
) -> None:
    """`strides` are the indexed tensor's along the plain one's axes. `wraps` allows negative indices."""
    check_types(function, plain, indexed, [each.chosen for each in choices])
    if not plain.numel():
        return
    if not indexed.numel():
        raise IndexError("a tensor with no elements cannot be indexed")
    layouts = [(plain.shape, plain.stride()), (plain.shape, tuple(strides))]
    layouts += [(each.chosen.shape, each.chosen.stride()) for each in choices]
    is_by_element = any([each.chosen.shape[-1:] > (1,) for each in choices])
    walk = plan(
        plain.shape,
        tuple(layouts),
        (4 if plain.numel() >= MANY_ELEMENTS else 8) if is_by_element else plain.itemsize,
    )
    reach = sum([n * stride for n, stride in zip(indexed.shape, indexed.stride(), strict=True)])
    move_kernel[(walk.programs,)](
        plain, indexed, tuple(choices), walk.strides, walk.extents,
        function, wraps, function is multiply,
        walk.rows, walk.columns, walk.index_type if index_type(reach) == tl.int32 else tl.int64,
        **ASSERTING,
    )  # fmt: skip


@triton.jit
def nonzero_kernel(counts, out, total, size, extents, BLOCK: tl.constexpr, INDEX: tl.constexpr):
    """An element is set where the running count rises."""
    i = tl.program_id(0).to(INDEX) * BLOCK + tl.arange(0, BLOCK)
    before = tl.load(counts + i - 1, mask=(i > 0) & (i < size), other=0)
    is_set = tl.load(counts + i, mask=i < size, other=0) > before
    coordinates = unravel(i, extents)
    for axis in tl.static_range(len(extents)):
        tl.store(out + axis * tl.cast(total, tl.int64) + before, coordinates[axis], mask=is_set)


def nonzero(mask: torch.Tensor) -> Sequence[torch.Tensor]:
    """The coordinates of the elements that are set, one tensor for each axis."""
    size = mask.numel()
    dtype = torch.int32 if index_type(size) == tl.int32 else torch.int64
    flags = mask if mask.dtype == torch.bool and mask.is_contiguous() else as_flags(mask)
    counts = cumsum(flags.view(-1), 0, dtype=dtype)
    total = int(counts[-1].item()) if size else 0
    out = mask.new_empty((mask.dim(), total), dtype=dtype)
    if total:
        nonzero_kernel[(triton.cdiv(size, MASK_BLOCK),)](
            counts, out, total, size, tuple(mask.shape), MASK_BLOCK, triton_type(dtype)
        )
    return list(out.unbind())


def as_flags(mask: torch.Tensor) -> torch.Tensor:
    return copy(mask.new_empty(mask.shape, dtype=torch.bool), mask)


def indices_by_axis(x: torch.Tensor, indices: Indices) -> dict[int, torch.Tensor]:
    """A mask stands for an index along each of its axes."""
    found: dict[int, torch.Tensor] = {}
    axis = 0
    for each in indices:
        is_mask = each is not None and each.dtype in MASKS
        end = axis + (each.dim() if each is not None and is_mask else 1)
        if end > x.dim():
            raise IndexError(f"there are too many indices for {x.dim()} dimensions")
        if each is not None:
            if is_mask and (each.shape != x.shape[axis:end] or not each.dim()):
                raise IndexError(f"a mask of {list(each.shape)} does not fit {list(x.shape)} at {axis}")
            found.update(enumerate(nonzero(each) if is_mask else [each], axis))
        axis = end
    if not found:
        raise IndexError("at least one index must be a tensor")
    return found


def advanced(x: torch.Tensor, indices: Indices) -> tuple[list[int], list[int], list[Choice]]:
    """The shape of x[indices], and the strides and choices for `move`."""
    by_axis = indices_by_axis(x, indices)
    chosen_shape = broadcast_shape(list(by_axis.values()))
    # Indices side by side keep their place. Any others go first.
    place = min(by_axis) if max(by_axis) - min(by_axis) < len(by_axis) else 0
    kept = [axis for axis in range(x.dim()) if axis not in by_axis]
    shape, strides = [x.shape[axis] for axis in kept], [x.stride(axis) for axis in kept]
    shape[place:place], strides[place:place] = chosen_shape, [0] * len(chosen_shape)
    trailing = (..., *[None] * (len(kept) - place))
    return (
        shape,
        strides,
        [Choice(each[trailing], x.shape[axis], x.stride(axis)) for axis, each in by_axis.items()],
    )
