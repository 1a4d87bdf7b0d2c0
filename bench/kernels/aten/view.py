"""Operators that mostly need no kernel, since they describe memory anew. A few of their forms must copy."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .copy import clone, copy_pieces
from .elementwise import checked_out

_local_scalar_dense = item = Tensor.item
as_strided = Tensor.as_strided
empty_strided = torch.empty_strided
expand = Tensor.expand
expand_as = Tensor.expand_as
narrow = Tensor.narrow
new_empty_strided = Tensor.new_empty_strided
select_int = Tensor.select
t = Tensor.t
unsafe_split_Tensor = Tensor.unsafe_split
unsafe_split_with_sizes = Tensor.unsafe_split_with_sizes
unsqueeze = Tensor.unsqueeze


def empty_strided_out(size: Sequence[int], stride: Sequence[int], *, out: Tensor) -> Tensor:
    return checked_out(out, size, out.dtype)


def new_empty_strided_out(self: Tensor, size: Sequence[int], stride: Sequence[int], *, out: Tensor) -> Tensor:
    return checked_out(out, size, out.dtype)


def reshape(self: Tensor, shape: Sequence[int]) -> Tensor:
    try:
        return self.view(shape)
    except RuntimeError:
        return clone(self, memory_format=torch.contiguous_format).view(shape)


def resolve_conj(self: Tensor) -> Tensor:
    return clone(self) if self.is_conj() else self


def resolve_neg(self: Tensor) -> Tensor:
    return clone(self) if self.is_neg() else self


def copy_chunks(chunks: Sequence[Tensor], out: Sequence[Tensor]) -> None:
    if len(out) != len(chunks):
        raise ValueError(f"there are {len(chunks)} chunks, but {len(out)} tensors for them")
    copy_pieces([checked_out(a, b.shape, b.dtype) for a, b in zip(out, chunks, strict=True)], chunks)


def unsafe_split_Tensor_out(self: Tensor, split_size: int, dim: int = 0, *, out: Sequence[Tensor]) -> None:
    copy_chunks(self.unsafe_split(split_size, dim), out)


def unsafe_split_with_sizes_out(
    self: Tensor, split_sizes: Sequence[int], dim: int = 0, *, out: Sequence[Tensor]
) -> None:
    copy_chunks(self.unsafe_split_with_sizes(split_sizes, dim), out)
