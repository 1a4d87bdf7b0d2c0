"""BLAS's storage. A tensor is only a buffer, and other arguments say where an operand is in it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ..call import Addresses
from ..draw import Draw

Arguments = Mapping[str, Any]
LOWER, UPPER = 0, 1
LEFT, RIGHT = 0, 1
OPERATIONS = "NTC"


@dataclass(frozen=True)
class Operand:
    """The operand A is the argument `A` or `Aarray`, with `lda` and `strideA`. A vector x has `incx`."""

    name: str
    rows: int
    columns: int | None = None  # a vector has none
    is_triangle: bool = False  # only one is referred to
    is_divisor: bool = False  # it must be well conditioned

    @property
    def step_name(self) -> str:
        return f"inc{self.name}" if self.columns is None else f"ld{self.name.lower()}"

    @property
    def elements(self) -> int:
        if self.is_triangle:
            return self.rows * (self.rows + 1) // 2
        return self.rows * (1 if self.columns is None else self.columns)

    def argument(self, arguments: Arguments) -> Any:
        return arguments[self.name] if self.name in arguments else arguments[f"{self.name}array"]

    def _windows(self, arguments: Arguments) -> tuple[torch.Tensor, torch.Tensor]:
        """The matrix that would start at each element of the buffer, and where the batch's members do."""
        given, step = self.argument(arguments), arguments.get(self.step_name, 1)
        if not isinstance(given, Addresses):
            members = torch.arange(arguments.get("batchCount", 1), device=given.device)
            given = Addresses(given, members * arguments.get(f"stride{self.name}", 0))
        shape, strides = ((self.rows, 1), (step, 1))
        if self.columns is not None:
            shape, strides = (self.rows, self.columns), (1, step)
        starts = int(given.offsets.max()) + 1
        return given.buffer.as_strided((starts, *shape), (1, *strides)), given.offsets

    def read(self, arguments: Arguments) -> torch.Tensor:
        """A copy, as a batch of matrices in at least single precision. A vector is a column."""
        windows, offsets = self._windows(arguments)
        return windows[offsets].to(torch.promote_types(windows.dtype, torch.float32))

    def write(self, arguments: Arguments, values: torch.Tensor) -> None:
        windows, offsets = self._windows(arguments)
        windows[offsets] = values.to(windows.dtype)

    def drawn(self, draw: Draw, dtype: torch.dtype, options: Arguments, is_array: bool) -> dict[str, Any]:
        """Its arguments. `pad` is the room after each column and each member, which also unaligns them."""
        count, pad = options["batchCount"], options["pad"]
        step = options.get(self.step_name, 1) if self.columns is None else max(1, self.rows + pad)
        stride = max(1, step * (self.rows if self.columns is None else self.columns) + pad)
        deviation = 0.5 / math.sqrt(max(1, self.rows)) if self.is_divisor else 1
        buffer = draw.normal([count * stride], dtype, deviation * options.get(f"scale{self.name}", 1))
        if self.is_divisor:
            diagonals = buffer.as_strided((count, self.rows), (stride, step + 1))
            diagonals += 1.5 * draw.normal(diagonals.shape, dtype).sgn()
        storage = {self.step_name: step, f"stride{self.name}": stride}
        if is_array:
            return storage | {f"{self.name}array": Addresses(buffer, draw.permutation(count) * stride)}
        return storage | {self.name: buffer}


def letter(trans: int | str) -> str:
    return trans if isinstance(trans, str) else OPERATIONS[trans]


def stored(name: str, trans: int | str, rows: int, columns: int) -> Operand:
    """The operand that has this shape after the operation."""
    return Operand(name, rows, columns) if letter(trans) == "N" else Operand(name, columns, rows)


def operated(matrices: torch.Tensor, trans: int | str) -> torch.Tensor:
    return {"N": matrices, "T": matrices.mT, "C": matrices.mH}[letter(trans)]


def triangle(matrices: torch.Tensor, uplo: int, strictly: bool = False) -> torch.Tensor:
    return matrices.triu(int(strictly)) if uplo == UPPER else matrices.tril(-int(strictly))


def symmetric(matrices: torch.Tensor, uplo: int) -> torch.Tensor:
    return triangle(matrices, uplo) + triangle(matrices, uplo, strictly=True).mT


def with_triangle(old: torch.Tensor, new: torch.Tensor, uplo: int) -> torch.Tensor:
    return torch.where(triangle(torch.ones_like(old, dtype=torch.bool), uplo), new, old)


def blended(arguments: Arguments, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
    """With a beta of 0 the old values are not referred to, and may be NaN."""
    scaled = arguments["alpha"] * new
    return scaled + arguments["beta"] * old if arguments["beta"] else scaled


def order(arguments: Arguments) -> int:
    """Of a square matrix on one side of an m by n one."""
    return int(arguments["m" if arguments["side"] == LEFT else "n"])
