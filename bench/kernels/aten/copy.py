"""Operators that only move elements. `options` are PyTorch's: dtype, layout, device and memory_format."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .differences import new_joined, write_differences
from .elementwise import checked_out, copy, fill, launch, refuse_overlap
from .formulas import negate
from .slices import wrapped
from .walk import (
    Layout,
    address,
    counting_along,
    index_type,
    load_at,
    locate,
    run_length,
    store_at,
    unravel,
    walk_over,
)

MOST_PIECES_AT_ONCE, MOST_INTERLEAVED = 16, 8
INTERLEAVED_BYTES = 8  # in a run, at most


def copy_values(out: Tensor, source: Tensor) -> Tensor:
    """`copy` that also takes complex numbers, and lazily conjugated or negated tensors."""
    if out.device != source.device:
        if not (source.is_cpu and source.dim() == 0 and not source.is_complex()):
            raise NotImplementedError("a kernel cannot copy from one device to another")
        return fill(out, source.item())
    if out.is_complex():
        copy_values(out.real, source.real)
        copy_values(out.imag, source.imag) if source.is_complex() else fill(out.imag, 0)
    elif source.is_complex():
        raise NotImplementedError("complex numbers cannot be copied to a tensor of real ones")
    elif out.is_neg() != source.is_neg():
        launch(negate, out, (source.expand(out.shape),), source.dtype)
    else:
        copy(out, source)
    return out


def copy_(self: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    refuse_overlap(checked_out(self, self.shape, self.dtype), (src,))
    return copy_values(self, src)


def _to_copy(self: Tensor, *, non_blocking: bool = False, **options: Any) -> Tensor:
    return copy_values(torch.empty_like(self, **options), self)


def clone(self: Tensor, *, memory_format: torch.memory_format | None = None) -> Tensor:
    return _to_copy(self, memory_format=memory_format)


def contiguous(self: Tensor, *, memory_format: torch.memory_format = torch.contiguous_format) -> Tensor:
    return (
        self if self.is_contiguous(memory_format=memory_format) else clone(self, memory_format=memory_format)
    )


def to_dtype(
    self: Tensor,
    dtype: torch.dtype,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: torch.memory_format | None = None,
) -> Tensor:
    has_format = memory_format in (None, torch.preserve_format) or self.is_contiguous(
        memory_format=memory_format
    )
    if dtype == self.dtype and has_format and not copy:
        return self
    return _to_copy(self, dtype=dtype, memory_format=memory_format)


# ---- Joining and turning ----


@triton.jit
def pieces_kernel(
    outs, sources, out_strides, source_strides, extents, ends, BLOCKS: tl.constexpr, INDEX: tl.constexpr
):
    """Several copies in one launch. Each has its own walk, and the programs up to its end."""
    program, start = tl.program_id(0), 0
    for i in tl.static_range(len(outs)):
        if (program >= start) & (program < ends[i]):
            coordinates, inside = locate(program - start, extents[i], BLOCKS[i][0], BLOCKS[i][1], INDEX)
            values = load_at(sources[i], source_strides[i], coordinates, inside)
            store_at(outs[i], out_strides[i], coordinates, inside, values)
        start = ends[i]


def copy_pieces(outs: Sequence[Tensor], sources: Sequence[Tensor], layouts: Sequence[Any] = ()) -> None:
    """`layouts` stand in for the sources' own."""
    pieces = [each for each in zip(outs, sources, layouts or sources, strict=True) if each[0].numel()]
    for first in range(0, len(pieces), MOST_PIECES_AT_ONCE):
        outs, sources, layouts = zip(*pieces[first : first + MOST_PIECES_AT_ONCE], strict=True)
        walks = [walk_over(out.shape, (out, layout)) for out, layout in zip(outs, layouts, strict=True)]
        ends = tuple(itertools.accumulate([each.programs for each in walks]))
        pieces_kernel[(ends[-1],)](
            outs,
            sources,
            *zip(*[each.strides for each in walks], strict=True),
            tuple([each.extents for each in walks]),
            ends,
            tuple([(each.rows, each.columns) for each in walks]),
            tl.int64 if any([each.index_type is tl.int64 for each in walks]) else tl.int32,
        )


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    if not tensors or not all([each.dim() for each in tensors]):
        raise ValueError("cat needs tensors, each with at least one dimension")
    # An empty vector goes with any shape, and still counts for the dtype.
    shape = next((each.shape for each in tensors if each.shape != (0,)), None)
    if shape is None:
        return new_joined(tensors, 0)
    dim = wrapped(dim, len(shape))
    pieces = [
        each.view(*shape[:dim], 0, *shape[dim + 1 :]) if each.shape == (0,) else each for each in tensors
    ]
    out, lengths = new_joined(pieces, dim), [each.shape[dim] for each in pieces]
    # Copies of such short runs would each write a part of every sector, so a program reads all the pieces.
    if max(lengths) * out.stride(dim) * out.itemsize <= INTERLEAVED_BYTES and len(pieces) <= MOST_INTERLEAVED:
        return write_differences(out, pieces, 0, dim)
    copy_pieces(out.split_with_sizes(lengths, dim), pieces)
    return out


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return cat([each.unsqueeze(dim) for each in tensors], dim)


def rot90(self: Tensor, k: int = 1, dims: Sequence[int] = (0, 1), *, out: Tensor | None = None) -> Tensor:
    """As in PyTorch, a new result is a transposed view of a flipped copy."""
    first, second = (wrapped(each, self.dim()) for each in dims)
    if first == second:
        raise ValueError("rot90 needs two different dimensions")
    turned = (lambda x: x.transpose(first, second)) if k % 2 else (lambda x: x)
    out = turned(torch.empty_like(self)) if out is None else checked_out(out, turned(self).shape, self.dtype)
    if out.numel():
        # A flip starts at the far end, and has a negative stride.
        start, strides = self, list(self.stride())
        for dim in ((), (second,), (first, second), (first,))[k % 4]:
            start, strides[dim] = start.narrow(dim, -1, 1), -strides[dim]
        copy_pieces([turned(out)], [start], [Layout(self.shape, tuple(strides))])
    return out


# ---- Spreading ----


@triton.jit
def select_backward_kernel(
    out, gradient, strides, extents, index, ROWS: tl.constexpr, COLUMNS: tl.constexpr, INDEX: tl.constexpr
):
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    is_selected = inside & (address(0, strides[2], coordinates) == index)
    pointer = tl.broadcast_to(address(gradient, strides[1], coordinates), inside.shape)
    store_at(out, strides[0], coordinates, inside, tl.load(pointer, mask=is_selected, other=0))


def select_backward(
    grad_output: Tensor, input_sizes: Sequence[int], dim: int, index: int, *, out: Tensor | None = None
) -> Tensor:
    out = (
        grad_output.new_empty(input_sizes)
        if out is None
        else checked_out(out, input_sizes, grad_output.dtype)
    )
    gradient = grad_output.expand(out.select(dim, index).shape).unsqueeze(dim)
    if out.numel():
        walk = walk_over(out.shape, (out, gradient, counting_along(out.shape, dim % out.dim())))
        select_backward_kernel[(walk.programs,)](
            out,
            gradient,
            walk.strides,
            walk.extents,
            index % out.shape[dim],
            walk.rows,
            walk.columns,
            walk.index_type,
        )
    return out


@triton.jit
def im2col_kernel(
    out,
    images,
    strides,
    extents,
    size,
    patches,
    dilation,
    padding,
    step,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
    INDEX: tl.constexpr,
):
    """A program has one row of the kernel for a run of patches, so it divides once for WIDTH elements."""
    image, channel, i, block = unravel(tl.program_id(0).to(INDEX), extents)
    count = patches[0] * patches[1]
    patch = block * BLOCK + tl.arange(0, BLOCK)
    patch_row, patch_column = unravel(patch, patches)
    row = patch_row * step[0] + i * dilation[0] - padding[0]
    has_row = (patch < count) & (row >= 0) & (row < size[0])
    pixels = images + image * strides[0] + channel * strides[1] + row * strides[2]
    values = ()
    for j in tl.static_range(WIDTH):
        column = patch_column * step[1] + j * dilation[1] - padding[1]
        is_inside = has_row & (column >= 0) & (column < size[1])
        values = values + (tl.load(pixels + column * strides[3], mask=is_inside, other=0),)
    first = ((image * extents[1] + channel) * extents[2] + i) * WIDTH
    for j in tl.static_range(WIDTH):
        tl.store(out + (first + j) * count + patch, values[j], mask=patch < count)


def im2col(
    self: Tensor,
    kernel_size: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    stride: Sequence[int],
    *,
    out: Tensor | None = None,
) -> Tensor:
    if self.dim() not in (3, 4) or min(*kernel_size, *dilation, *stride) < 1 or min(padding) < 0:
        raise ValueError("im2col needs 3 or 4 dimensions, positive sizes and steps, and no negative padding")
    images = self if self.dim() == 4 else self.unsqueeze(0)
    batch, channels, *size = images.shape
    axes = zip(size, kernel_size, dilation, padding, stride, strict=True)
    patches = tuple([(n + 2 * pad - gap * (width - 1) - 1) // step + 1 for n, width, gap, pad, step in axes])
    if min(patches) < 1:
        raise ValueError("the kernel is larger than the padded image")
    count = math.prod(patches)
    shape = (*self.shape[:-3], channels * math.prod(kernel_size), count)
    if out is not None and not checked_out(out, shape, self.dtype).is_contiguous():
        return copy(out, im2col(self, kernel_size, dilation, padding, stride))
    out = self.new_empty(shape) if out is None else out
    if out.numel():
        block = min(run_length(0, self.itemsize), max(triton.next_power_of_2(count), 32))
        extents = (batch, channels, kernel_size[0], triton.cdiv(count, block))
        reach = max(
            out.numel(), sum([n * step for n, step in zip(images.shape, images.stride(), strict=True)])
        )
        geometry = map(tuple, (size, patches, dilation, padding, stride))
        im2col_kernel[(math.prod(extents),)](
            out, images, images.stride(), extents, *geometry, kernel_size[1], block, index_type(reach)
        )
    return out


rot90_out, select_backward_out, im2col_out = rot90, select_backward, im2col
