"""A random kernel being written, and the values and addresses that its statements are made of."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from numpy_blocks import BF16, BOOL, FLOATS, FP16, FP32, INT32, INTEGERS, STORABLE, DType, Shape

COMMON_TYPES = [*STORABLE, BF16, *FLOATS, FP16, FP32, FP32, INT32, INT32, INT32]
NUMBERS = [dtype for dtype in COMMON_TYPES if dtype != BOOL]
POWERS_OF_TWO = [1, 2, 4, 8, 16, 16, 32, 32, 64, 64, 128, 256, 1024]
OTHER_EXTENTS = [3, 5, 6, 7, 12, 17, 24, 31, 33, 48, 80, 96, 100, 129, 176, 192, 781]
MOST_ELEMENTS = 4096


@dataclass(frozen=True)
class Value:
    text: str
    dtype: DType
    shape: Shape

    def __str__(self) -> str:
        return self.text

    def to(self, dtype: DType) -> "Value":
        """Makes integers small or floats positive first, where the cast would otherwise be undefined."""
        text = self.text
        if self.dtype == dtype:
            return self
        if dtype.is_float and self.dtype in INTEGERS and self.dtype.bits > 8:
            text = (
                f"({text} % 13)"
                if self.dtype.bits == 16
                else f"(({text} & 15) - {8 * (self.dtype.kind == 'i')})"
            )
        elif self.dtype.is_float and dtype.kind == "u":
            text = f"tl.abs({text})"
        return Value(f"{text}.to({dtype})", dtype, self.shape)


@dataclass(frozen=True)
class Access:
    offsets: str
    mask: str | None
    span: int  # covers the offsets of a store

    @property
    def masked(self) -> str:
        return f", mask={self.mask}" if self.mask else ""


def along(text: str, axis: int, rank: int) -> str:
    """A vector, turned to lie along one axis."""
    return text if rank == 1 else f"{text}[{', '.join(':' if i == axis else 'None' for i in range(rank))}]"


class Writer(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.lines: list[str] = []
        self.parameters: list[str] = []
        self.scalars: dict[str, int] = {}
        self.visible: list[Value] = []
        self.counters: list[str] = []  # of the enclosing loops
        self.depth = 0
        self.names = 0
        self.grid = self.choice([(1,), (1,), (2,), (3,), (2, 2), (2, 3), (2, 3), (4, 2)])
        # Statements meet more often if they share a few extents. Half of the kernels have only Triton's.
        self.any_extent = self.chance(0.5)
        self.extents = self.choices(POWERS_OF_TWO + OTHER_EXTENTS * self.any_extent, k=4)
        self.aligned = self.choice([0.1, 0.6, 1])
        self.wants_copy_engine = False
        self.is_portable = self.chance(0.5)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def is_odd(self, probability: float) -> bool:
        """A chance of something that rules the copy engine out. Together, they would nearly always do so."""
        return self.chance(probability / 4 if self.wants_copy_engine else probability)

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def line(self, text: str) -> None:
        self.lines.append("    " * self.depth + text)

    def let(self, stem: str, text: str) -> str:
        name = self.name(stem)
        self.line(f"{name} = {text}")
        return name

    def define(self, text: str, dtype: DType, shape: Sequence[int]) -> Value:
        self.visible.append(Value(self.let("v", text), dtype, tuple(shape)))
        return self.visible[-1]

    def define_pair(self, text: str, dtypes: Sequence[DType], shape: Sequence[int]) -> None:
        pair = [Value(self.name("v"), dtype, tuple(shape)) for dtype in dtypes]
        self.line(f"{pair[0]}, {pair[1]} = {text}")
        self.visible += pair

    @contextmanager
    def nested(self, header: str, counter: str | None = None) -> Iterator[None]:
        self.line(header)
        outside = self.visible, self.counters
        self.visible, self.counters = list(self.visible), self.counters + [counter] * bool(counter)
        self.depth += 1
        yield
        self.depth -= 1
        self.visible, self.counters = outside

    def buffer(self, dtype: DType) -> str:
        self.parameters.append(f"{self.name('x')}_{dtype.name}")
        return self.parameters[-1]

    def alias(self, buffer: str) -> str:
        """Another argument for the same buffer. Only a barrier orders accesses through the two."""
        self.parameters.append(f"{self.name('again')}_{buffer}")
        return self.parameters[-1]

    def counter_step(self, counter: str, step: int, limit: str | int) -> str:
        """The end of a pass, for a counter that a loop carries. It stays at zero or above."""
        size = self.number(step)
        if not self.is_odd(0.5):
            return f"{counter} += {size}" + " * (1 + pid % 2)" * self.chance(0.3)
        return self.choice(
            [
                f"{counter} = ({counter} + {size}) % {limit}",
                f"{counter} = tl.where({counter} + {size} < {limit}, {counter} + {size}, 0)",
                f"{counter} += {counter} // 2 // {size} * {size} + {size}",
                f"{counter} ^= {size}",
            ]
        )

    def number(self, value: int) -> str:
        """A literal, or a parameter that has the value."""
        if self.chance(0.4):
            return str(value)
        self.parameters.append(self.name("n"))
        self.scalars[self.parameters[-1]] = value
        return self.parameters[-1]

    def padded(self, size: int) -> int:
        if self.chance(self.aligned):
            return -(-size // 16) * 16 + self.choice([0, 0, 16])
        return size + self.choice([0, 0, 1, 2, 3, 4, 8])

    def bound(self, reach: int) -> int:
        """A size that cuts the last of `reach` indices off, or just fails to."""
        near = max(1, self.choice([reach, reach - 1, reach + 1, self.randint(1, reach), reach - 16]))
        return near // 16 * 16 if near > 16 and self.chance(self.aligned) else near

    def shape(self, rank: int | None = None) -> Shape:
        extents = self.choices(self.extents, k=self.choice([1, 1, 2, 2, 2, 3]) if rank is None else rank)
        while math.prod(extents) > MOST_ELEMENTS:
            extents[self.randrange(len(extents))] = self.choice([1, 2, 4, 8])
        return tuple(extents)

    def axis(self, shape: Shape) -> int:
        """Seldom one of a single element, along which little can go wrong."""
        return self.choices(range(len(shape)), [1 if extent == 1 else 8 for extent in shape])[0]

    def recent(self, values: Sequence[Value]) -> Value:
        return self.choice(values[-3:] if self.chance(0.7) else values)

    def block(self, types: Sequence[DType] = COMMON_TYPES) -> Value:
        """Some variable that is no scalar."""
        blocks = [value for value in self.visible if value.shape]
        if not blocks or self.chance(0.1):
            return self.load(self.choice(types), self.shape())
        value = self.recent(blocks)
        return value if value.dtype in types else value.to(self.choice(types))

    def operand(self, dtype: DType, shape: Shape) -> Value:
        """A value that broadcasts to the shape."""
        fitting = [stretched for value in self.visible for stretched in placements(value, shape)]
        if fitting and self.chance(0.75):
            return self.recent(fitting).to(dtype)
        if shape and self.chance(0.25):
            axis = self.randrange(len(shape))
            index = along(f"tl.arange(0, {shape[axis]})", axis, len(shape))
            return Value(index, INT32, tuple(n if i == axis else 1 for i, n in enumerate(shape))).to(dtype)
        return self.load(dtype, shape)

    def value(self, dtype: DType, shape: Shape) -> Value:
        value = self.operand(dtype, shape)
        return value if value.shape == shape else Value(f"tl.broadcast_to({value}, {shape})", dtype, shape)

    def masked_load(self, access: Access) -> str:
        has_other = access.mask and (self.is_portable or self.chance(0.3))
        return access.masked + (f", other={self.randrange(2)}" if has_other else "")

    def load(self, dtype: DType, shape: Shape, pointer: str | None = None) -> Value:
        stored = dtype if dtype in STORABLE else FP16
        access = self.access(shape, distinct=pointer is not None)
        text = f"tl.load({pointer or self.buffer(stored)} + {access.offsets}{self.masked_load(access)})"
        return self.define(text, stored, shape).to(dtype)

    def store(self, value: Value) -> None:
        stored = value.dtype if value.dtype in STORABLE else FP32
        access = self.access(value.shape, distinct=True)
        if self.chance(0.4):  # a mask can hide a wrong element
            access = replace(access, mask=None)
        base = f"{self.buffer(stored)} + pid * {self.number(access.span)}"
        self.line(f"tl.store({base} + {access.offsets}, {value}{access.masked})")

    def index(self, extent: int, distinct: bool) -> tuple[str, str, int]:
        """One axis: the index that masks test, the one that addresses use, and how far they reach."""
        text, reach = f"tl.arange(0, {extent})", extent
        if self.chance(0.3):
            text, reach = f"pid * {extent} + {text}", extent * math.prod(self.grid)
        elif self.chance(0.2):
            start = 16 if self.chance(self.aligned) else self.randint(1, 9)
            text = self.choice([f"tl.arange({start}, {start + extent})", f"{self.number(start)} + {text}"])
            reach += start
        if self.counters and not distinct and self.chance(0.5):
            text = f"{self.choice(self.counters)} * {self.choice([1, extent])} + {text}"
        index = self.let("i", text)
        if self.chance(0.75):
            return index, index, reach
        if distinct or self.chance(0.2):
            return index, f"({reach - 1} - {index})", reach
        return index, self.folded(index, reach), reach

    def folded(self, index: str, reach: int) -> str:
        """An index for loads that is not linear, or looks as if it were not."""
        size = self.bound(reach) if self.chance(0.7) else self.choice([2, 3, 4, 8])
        n, step, shift = self.number(size), self.choice([2, 3, 4, 16]), self.choice([1, 4, 16])
        huge = self.number(2**31 - 16 * self.randint(1, 4))
        return self.choice(
            [
                *[f"({index} % {n})"] * 4,
                *[f"({index} // {step})"] * 2,
                f"({index} // {n} * {self.padded(size)} + {index} % {n})",
                f"({index} ^ {shift})",
                f"({index} & {2**step - 1})",
                f"tl.minimum({index}, {size - 1})",
                f"tl.where({index} < {n}, {index}, 0)",
                # Dividends below zero, and sums that wrap.
                f"(({index} - {shift}) % {n} + 16)",
                f"(({index} + {self.number(-shift)}) % {n} + 16)",
                f"(({index} + {self.number(-shift)}) // {step} + 16)",
                f"({index} + {huge} - {huge})",
                f"(({index} + {huge}) % {n} + {size})",
                f"({index} + 240).to(tl.uint8).to(tl.int32)",
                f"(({index} + 112).to(tl.int8).to(tl.int32) + 128)",
            ]
        )

    def axis_mask(self, index: str, reach: int) -> str:
        size = self.number(self.bound(reach))
        if self.chance(0.6):
            return f"({index} < {size})"
        low = self.choice([n for n in (1, 4, 16) if n < reach] + [reach // 2])
        return self.choice(
            [
                f"({index} <= {size})",
                f"({size} > {index})",
                f"({index} - {size} < 0)",
                f"(~({index} >= {size}))",
                f"({index} >= {low})",
                f"(({index} >= {low}) & ({index} < {size}))",
                f"(({index} < {low}) | ({index} > {size}))",
                f"({index} + {self.number(-low)} >= 0)",
                f"({index} + {self.number(2**31 - 1 - reach // 32 * 16)} > 0)",
                f"({index} * 2 < {size})",
                f"({index} != {low})",
                f"({index} % {self.choice([2, 3, 8])} != 1)",
                f"({index} // 4 * 4 < {size})",
            ]
        )

    def mask(self, axes: Sequence[tuple[str, int]], shape: Shape) -> str | None:
        if self.chance(0.3):
            return None
        terms = [self.axis_mask(index, reach) for index, reach in axes if self.chance(0.8)]
        if len(axes) > 1 and self.chance(0.15):
            first, second = (index for index, _ in self.sample(axes, 2))
            terms.append(f"({first} {self.choice(['>=', '<', '+ 3 >'])} {second})")
        if self.chance(0.1):
            terms.append(f"(pid != {self.number(self.randrange(3))})")
        fitting = [stretched for value in self.visible for stretched in placements(value, shape)]
        if fitting and self.chance(0.1):
            terms.append(self.recent(fitting).to(BOOL).text)
        return self.choice([" & "] * 7 + [" | "]).join(terms) or None

    def access(self, shape: Shape, distinct: bool) -> Access:
        rank = len(shape)
        order = self.sample(range(rank), rank) if self.chance(0.3) else range(rank - 1, -1, -1)
        stride = 1 if self.chance(0.9) else self.choice([2, 3])
        widening = ".to(tl.int64)" if self.chance(0.1) else ""
        terms, axes = [], []
        for axis in order:
            tested, used, reach = self.index(shape[axis], distinct)
            axes.append((along(tested, axis, rank), reach))
            scale = "" if stride == 1 and self.chance(0.7) else f" * {self.number(stride)}"
            if used == tested and not self.counters and self.chance(0.05):
                scale = f" * {self.number(-stride)} + {stride * (reach - 1)}"
            terms.insert(0, along(used, axis, rank) + widening + scale)
            stride = self.padded(stride * reach)
        start = self.choice([0, 0, 16]) if self.chance(self.aligned) else self.randint(1, 8)
        if start or not terms:
            terms.insert(self.randint(0, len(terms)), self.number(start))
        offsets = " + ".join(terms)
        if rank and self.chance(0.3):
            offsets = self.let("offsets", offsets)
            axes = [(offsets, stride)] if self.chance(0.4) else axes
        return Access(offsets, self.mask(axes, shape), self.padded(stride + start))


def placements(value: Value, shape: Shape) -> Iterator[Value]:
    """The ways in which a value broadcasts to a shape, with at most one more axis."""
    if not value.shape or (len(value.shape) == len(shape) and broadcasts(value.shape, shape)):
        yield value
    elif len(value.shape) == len(shape) - 1:
        for axis in range(len(shape)):
            expanded = (*value.shape[:axis], 1, *value.shape[axis:])
            if broadcasts(expanded, shape):
                index = ", ".join("None" if i == axis else ":" for i in range(len(shape)))
                yield Value(f"{value}[{index}]", value.dtype, expanded)


def broadcasts(small: Shape, large: Shape) -> bool:
    return all(extent in (1, goal) for extent, goal in zip(small, large, strict=True))
