"""How GPTQ, AWQ, ExLlama, Marlin and AllSpark store a K by N matrix of small integers, and its scales.

Each layout splits the indices into digits and reorders those. In a tensor core's operand, `lane` is the
column of eight that four threads hold, `thread` is one of the four, and `pair` is half of a register.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch


class Order(NamedTuple):
    """The digits, most significant first. One without a radix takes what is left of its axis."""

    plain: str  # with a `|` between the axes
    stored: str

    def _digits(self, shape: tuple[int, ...]) -> dict[str, int]:
        radices: dict[str, int] = {}
        for axis, extent in zip(self.plain.split("|"), shape, strict=True):
            given = {name: radix for name, _, radix in (each.partition(":") for each in axis.split())}
            rest = extent // math.prod(int(radix) for radix in given.values() if radix)
            radices |= {name: int(radix) if radix else rest for name, radix in given.items()}
        return radices

    def store(self, plain: torch.Tensor) -> torch.Tensor:
        """The result is flat."""
        digits = self._digits(plain.shape)
        axes = [list(digits).index(name) for name in self.stored.split()]
        return plain.reshape(*digits.values()).permute(axes).flatten()

    def restore(self, stored: torch.Tensor, *shape: int) -> torch.Tensor:
        digits, names = self._digits(shape), self.stored.split()
        axes = [names.index(name) for name in digits]
        return stored.reshape([digits[name] for name in names]).permute(axes).reshape(shape)

    def formula(self, matrix: str, rows: str = "K") -> str:
        """`store` as a statement gives it, for a matrix of that name with so many rows and N columns."""
        extents: dict[str, str] = {}
        for axis, extent in zip(self.plain.split("|"), (rows, "N"), strict=True):
            rest, *inner = axis.split()
            radices = dict(each.split(":") for each in inner)
            tile = math.prod(map(int, radices.values()))
            extents |= {rest: f"{extent} // {tile}" if inner else extent, **radices}
        axes = tuple(map(list(extents).index, self.stored.split()))
        return f"{matrix}.reshape({', '.join(extents.values())}).permute{axes}.flatten()"


def fields(words: torch.Tensor, bits: int) -> torch.Tensor:
    """Flat, as uint8, from each word's lowest bits up."""
    shifts = torch.arange(0, 8, bits, dtype=torch.uint8, device=words.device)
    return ((words.flatten().view(torch.uint8)[:, None] >> shifts) & (2**bits - 1)).flatten()


def words(values: torch.Tensor, bits: int) -> torch.Tensor:
    """The inverse of `fields`, as int32."""
    shifts = torch.arange(0, 8, bits, dtype=torch.uint8, device=values.device)
    return (values.view(-1, 8 // bits) << shifts).sum(1, dtype=torch.uint8).view(torch.int32)


def gptq(bits: int, is_shuffled: bool = False) -> Order:
    """A word holds consecutive rows. ExLlama's shuffle puts the even ones in its low half, below 8 bits."""
    return Order(
        f"K step:{16 // bits} pair:2 | N", "K N pair step" if is_shuffled and bits < 8 else "K N step pair"
    )


def awq(bits: int) -> Order:
    """A word holds consecutive columns, the even ones in its low half."""
    return Order(f"K | N step:{16 // bits} pair:2", "K N pair step")


def marlin(bits: int) -> Order:
    """Tiles of 16 by 64."""
    in_word = "pair right upper" if bits == 4 else "right pair upper"
    return Order("K upper:2 thread:4 pair:2 | N part:4 right:2 lane:8", f"K N lane thread part {in_word}")


def sparse_marlin(bits: int) -> Order:
    """Of the kept rows."""
    return Order("K upper:2 thread:4 pair:2 | N lane:8 right:2 part:4", marlin(bits).stored)


def marlin_for_bytes(bits: int) -> Order:
    """Tiles of 32 by 32, for 8-bit activations."""
    in_word = "quad upper" if bits == 4 else "upper quad"
    return Order(
        "K upper:2 thread:4 quad:4 | N part:2 right:2 lane:8", f"K N lane thread part right {in_word}"
    )


def marlin_zeros(bits: int) -> Order:
    return Order(f"G | N word:{bits // 4} step:{16 // bits} right:2 lane:8", "G N lane word right step")


MARLIN_GROUP_SCALES = Order("G | N part:8 lane:8", "G N lane part")
MARLIN_CHANNEL_SCALES = Order("G | N part:4 thread:4 pair:2", "G N thread part pair")  # and the bias
SPARSE_GROUP_SCALES = Order("G | N right:2 part:4", "G N part right")
# For each kept weight, its row among four, in two bits.
SPARSE_POSITIONS = Order(
    "K upper:2 thread:4 pair:2 | N lane:8 right:2 high:2 low:2", "K N high lane low upper right thread pair"
)
ALLSPARK = Order("K upper:2 thread:4 pair:2 | N part:4 lane:8", "N lane K thread part upper pair")
ALLSPARK_SCALES = Order("G | N part:4 lane:8", "G N lane part")

# For the operators' statements.
PACKED = "Fields are packed from each word's lowest bits up."


def by_width(order: Callable[[int], Order], matrix: str, rows: str = "K") -> str:
    return f"{order(4).formula(matrix, rows)} at 4 bits, or {order(8).formula(matrix, rows)} at 8"
