"""Writing block pointers and tensor descriptors. A kernel gets one or the other for the same array."""

from collections.abc import Sequence

from kernel_writer import Writer
from numpy_blocks import Shape

ALIGNMENT = 16  # in elements, which suits a descriptor of any type


def as_tuple(items: Sequence[object]) -> str:
    return f"({', '.join(map(str, items))},)"


class Window:
    """`base` as an array of these extents, whose axes lie in `order` from the contiguous one out."""

    def __init__(self, w: Writer, base: str, extents: Shape, block: Shape, order: Shape) -> None:
        self.w, self.base, self.block, self.order = w, base, block, order
        self.is_descriptor = order == tuple(reversed(range(len(order)))) and w.chance(0.5)
        strides, self.span = [""] * len(order), 1
        for axis in order:
            strides[axis] = (
                "1" if axis == order[0] and (self.is_descriptor or w.chance(0.7)) else w.number(self.span)
            )
            size = self.span * max(1, extents[axis])
            self.span = w.padded(size)
            if self.is_descriptor:
                self.span = -(-self.span // ALIGNMENT) * ALIGNMENT
        self.array = f"{as_tuple([w.number(extent) for extent in extents])}, {as_tuple(strides)}"
        self.descriptor = None

    def open(self, start: str = "") -> "Window":
        """`start` is added to the base, and is a multiple of `span` or of the alignment."""
        self.base += start
        if self.is_descriptor:
            self.descriptor = self.w.let(
                "d", f"tl.make_tensor_descriptor({self.base}, {self.array}, {self.block})"
            )
        return self

    def pointer(self, offsets: Sequence[str]) -> str:
        return (
            f"tl.make_block_ptr({self.base}, {self.array}, {as_tuple(offsets)}, {self.block}, {self.order})"
        )

    def load_through(self, pointer: str) -> str:
        axes = tuple(axis for axis in range(len(self.block)) if not self.w.is_odd(0.15))
        padding = ', padding_option="zero"' * self.w.chance(0.5)
        return f"tl.load({pointer}, boundary_check={axes}{padding})" if axes else f"tl.load({pointer})"

    def load(self, offsets: Sequence[str]) -> str:
        if self.descriptor:
            return f"{self.descriptor}.load({as_tuple(offsets)})"
        return self.load_through(self.pointer(offsets))

    def store(self, offsets: Sequence[str], value: object, method: str = "store") -> None:
        if self.descriptor:
            self.w.line(f"{self.descriptor}.{method}({as_tuple(offsets)}, {value})")
        else:
            axes = tuple(range(len(self.block)))
            self.w.line(f"tl.store({self.pointer(offsets)}, {value}, boundary_check={axes})")


def any_window(w: Writer, base: str, block: Shape) -> Window:
    rank = len(block)
    order = w.sample(range(rank), rank) if w.chance(0.25) else reversed(range(rank))
    return Window(w, base, tuple(w.bound(extent * w.randint(1, 2)) for extent in block), block, tuple(order))


def any_offsets(w: Writer, block: Shape) -> list[str]:
    """Often partly outside the array, at either end."""
    return [
        w.choice(
            [
                *["0"] * 3,
                w.number(w.choice([extent, 16, w.randint(1, 9), -16, -w.randint(1, 3)])),
                f"pid % 2 * {extent}",
                *(f"{counter} * {w.choice([1, 16, extent])}" for counter in w.counters),
            ]
        )
        for extent in block
    ]
