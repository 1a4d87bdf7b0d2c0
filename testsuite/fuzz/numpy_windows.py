"""Block pointers and tensor descriptors in NumPy: a block-shaped window on a strided array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import numpy_memory as memory
from numpy_blocks import BOOL, Block, Shape, require
from numpy_memory import Pointer

DESCRIPTOR_ALIGNMENT = 16

Numbers = Sequence[Block | int]


def integers(numbers: Numbers) -> Shape:
    return tuple(map(int, numbers))


@dataclass(frozen=True)
class Window:
    base: Pointer
    extents: Shape
    strides: Shape
    block: Shape
    offsets: Shape = ()

    def access(self, offsets: Numbers, checked_axes: Sequence[int]) -> tuple[Pointer, Block]:
        steps, inside = np.zeros(self.block, np.int64), np.ones(self.block, bool)
        for axis, (index, offset) in enumerate(zip(np.indices(self.block), integers(offsets), strict=True)):
            steps += (index + offset) * self.strides[axis]
            if axis in checked_axes:
                inside &= (index + offset >= 0) & (index + offset < self.extents[axis])
        return replace(self.base, offsets=self.base.offsets + steps), Block(inside, BOOL)

    def load(self, offsets: Numbers) -> Block:
        return memory.load(*self.access(offsets, range(len(self.block))))

    def store(self, offsets: Numbers, value: Block) -> None:
        pointer, inside = self.access(offsets, range(len(self.block)))
        memory.store(pointer, value, inside)

    def atomic_add(self, offsets: Numbers, value: Block) -> None:
        pointer, inside = self.access(offsets, range(len(self.block)))
        memory.atomic(np.add, pointer, value, inside)


def make_block_ptr(
    base: Pointer, shape: Numbers, strides: Numbers, offsets: Numbers, block: Shape, _order: Shape
) -> Window:
    return Window(base, integers(shape), integers(strides), block, integers(offsets))


def advance(window: Window, steps: Numbers) -> Window:
    return replace(window, offsets=tuple(map(sum, zip(window.offsets, integers(steps), strict=True))))


def make_tensor_descriptor(base: Pointer, shape: Numbers, strides: Numbers, block: Shape) -> Window:
    places = integers([base.offsets, *strides[:-1]])
    size = base.buffer.values.itemsize
    require(all(place * size % DESCRIPTOR_ALIGNMENT == 0 for place in places), "a descriptor is misaligned")
    return Window(base, integers(shape), integers(strides), block)


def load(
    source: Pointer | Window, boundary_check: Shape = (), padding_option: str = "", **masking: Block | int
) -> Block:
    if isinstance(source, Pointer):
        return memory.load(source, **masking)
    return memory.load(*source.access(source.offsets, boundary_check))


def store(
    target: Pointer | Window, value: Block, mask: Block | None = None, boundary_check: Shape = ()
) -> None:
    if isinstance(target, Window):
        target, mask = target.access(target.offsets, boundary_check)
    memory.store(target, value, mask)
