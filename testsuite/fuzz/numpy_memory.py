"""Global memory for the NumPy evaluation. A buffer is as long as the program needs, and refuses races."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np
from numpy_blocks import BOOL, DTYPES, Array, Block, DType, Shape, require

LONGEST_BUFFER = 1 << 20
PATTERN_LENGTH = 10007  # a prime, so that no stride meets the same values again
NOBODY, SEVERAL = -1, -2


def pattern(name: str, dtype: DType) -> Array:
    """Small numbers; half of the integers are any of their type."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    if dtype == BOOL:
        return random.random(PATTERN_LENGTH) < 0.5
    small = random.integers(-3, 4, PATTERN_LENGTH).astype(dtype.in_memory)
    if dtype.is_float:
        return small
    wide = np.frombuffer(random.bytes(small.nbytes), small.dtype)
    return np.where(random.random(PATTERN_LENGTH) < 0.5, small, wide)


class Buffer:
    """The name ends in the element type, as in `x3_float16`, and decides the initial contents."""

    def __init__(self, name: str) -> None:
        self.dtype = DTYPES[name.rpartition("_")[2]]
        self.pattern = pattern(name, self.dtype)
        self.values = self.pattern[:0]
        self.users = np.zeros(0, np.int8)  # the program that touched each element
        self.is_written = False
        self.added = 0.0  # bounds the float atomics' partial sums

    def initial(self, length: int) -> Array:
        return np.resize(self.pattern, length)

    def extend(self, length: int) -> None:
        known = len(self.values)
        if length > known:
            self.values = np.concatenate([self.values, self.initial(length)[known:]])
            self.users = np.concatenate([self.users, np.full(length - known, NOBODY, np.int8)])

    def touch(self, offsets: Array, program: int) -> bool:
        """Returns whether no other program has touched these elements."""
        require(np.all((offsets >= 0) & (offsets < LONGEST_BUFFER)), "an access is out of bounds")
        self.extend(int(offsets.max(initial=0)) + 1)
        alone = (self.users[offsets] == NOBODY) | (self.users[offsets] == program)
        self.users[offsets] = np.where(alone, program, SEVERAL)
        return bool(alone.all())


@dataclass(frozen=True)
class Pointer:
    buffer: Buffer
    program: int
    offsets: Array

    def __add__(self, step: Block | int) -> Pointer:
        require(isinstance(step, int) or step.dtype.kind in "iu", "an offset is not an integer")
        offsets = step.values.astype(np.int64) if isinstance(step, Block) else step
        return Pointer(self.buffer, self.program, np.asarray(self.offsets + offsets))

    __radd__ = __add__

    @property
    def shape(self) -> Shape:
        return self.offsets.shape

    def active(self, mask: Block | None) -> Array:
        require(mask is None or mask.dtype == BOOL, "a mask is not boolean")
        return np.broadcast_to(True if mask is None else mask.values, self.shape)

    def operand(self, value: Block, active: Array) -> Array:
        return np.broadcast_to(value.to(self.buffer.dtype).values, self.shape)[active]


def are_distinct(offsets: Array) -> bool:
    return len(np.unique(offsets)) == len(offsets)


def load(pointer: Pointer, mask: Block | None = None, other: int | None = None) -> Block:
    require(mask is not None or other is None, "other needs a mask")
    buffer, active = pointer.buffer, pointer.active(mask)
    offsets = pointer.offsets[active]
    require(buffer.touch(offsets, pointer.program) or not buffer.is_written, "programs race")
    values = np.full(pointer.shape, other or 0, buffer.values.dtype)
    values[active] = buffer.values[offsets]
    return Block(values, buffer.dtype)


def store(pointer: Pointer, value: Block, mask: Block | None = None) -> None:
    buffer, active = pointer.buffer, pointer.active(mask)
    require(buffer.dtype != BOOL or value.dtype == BOOL, "only booleans are stored as booleans")
    offsets = pointer.offsets[active]
    require(buffer.touch(offsets, pointer.program) and are_distinct(offsets), "stores race")
    buffer.values[offsets] = pointer.operand(value, active)
    buffer.is_written = True


def atomic(
    update: np.ufunc | None, pointer: Pointer, value: Block, mask: Block | None = None, sem: str = ""
) -> Block | None:
    """Gives None where the old values depend on the order. With no update it is an exchange."""
    buffer, active = pointer.buffer, pointer.active(mask)
    offsets, operand = pointer.offsets[active], pointer.operand(value, active)
    ordered = buffer.touch(offsets, pointer.program) and are_distinct(offsets)
    old = np.zeros(pointer.shape, buffer.values.dtype)
    old[active] = buffer.values[offsets]
    buffer.is_written = True
    if update is None:
        require(ordered, "exchanges race")
        buffer.values[offsets] = operand
        return Block(old, buffer.dtype)
    if update is np.add and buffer.dtype.is_float:
        buffer.added += np.bincount(offsets, np.abs(operand)).max(initial=0)
        require(np.all(operand == np.rint(operand)), "an atomic sum is not of integers")
        require(buffer.added < 2 ** (buffer.dtype.precision - 1), "an atomic sum is not exact")
    update.at(buffer.values, offsets, operand.astype(buffer.values.dtype))
    return Block(old, buffer.dtype) if ordered else None
