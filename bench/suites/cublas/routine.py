"""A cuBLAS routine's entry, from its name, its signature, and the meaning that it shares with others."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ...native import cublas
from ..call import Call, Signature
from ..draw import Draw
from ..entry import Baseline, Case, Operator, Overload, Size
from ..tolerance import Close, Exact, Tolerance
from .operands import OPERATIONS, Arguments, Operand

Count = Callable[[Arguments], int]
CUBLAS = Baseline("cuBLAS", runs_on=lambda device: device.type == "cuda" and torch.version.cuda is not None)
shared_handle = functools.cache(cublas.create_handle)


class Precision(NamedTuple):
    dtype: torch.dtype
    scalar_kind: str  # as native/cublas.pyi has it
    type_code: int  # cudaDataType
    peak: str
    # The usual alpha and beta. A scalar that is passed in less precision than its own changes them.
    alpha: complex
    beta: complex


# By the letter after "cublas".
PRECISIONS = {
    "H": Precision(torch.float16, "h", 2, "fp16", 0.75, -1.25),
    "S": Precision(torch.float32, "s", 0, "fp32", 0.7, -1.3),
    "D": Precision(torch.float64, "d", 1, "fp64", 0.7, -1.3),
    "C": Precision(torch.complex64, "s", 4, "fp32", 0.7 - 0.4j, -1.3 + 0.6j),
    "Z": Precision(torch.complex128, "d", 5, "fp64", 0.7 - 0.4j, -1.3 + 0.6j),
}
KINDS = {"int": "i", "long": "l", "char": "o", "Tensor": "p", "Addresses": "p"}
DEFAULTS = {"pad": 0, "batchCount": 1, "side": 0, "uplo": 0, "diag": 0, "mode": 0}


class Problem(NamedTuple):
    """The numbers among a case's arguments, with a range for one that is drawn, and how its data is stored.

    `pad` is room between columns, `scaleA` the magnitude of A, and `poison` an operand that holds NaN.
    """

    size: Size
    options: Arguments


def small(**options: Any) -> Problem:
    return Problem("small", options)


def medium(**options: Any) -> Problem:
    return Problem("medium", options)


def large(**options: Any) -> Problem:
    return Problem("large", options)


@dataclass(frozen=True)
class Meaning:
    summary: str
    operands: Callable[[Arguments], Sequence[Operand]]
    # From the arguments and each operand's values, the new values of those that are written.
    compute: Callable[..., torch.Tensor | tuple[torch.Tensor, ...]]
    # Given the dtype, and whether the routine takes a batch.
    problems: Callable[[torch.dtype, bool], Iterable[Problem]]
    terms: Count = lambda arguments: 1  # in an element's sum
    products: Callable[[Arguments], float] = lambda arguments: 0  # in one member of the batch
    overwrites: bool = False  # it never reads what it writes
    is_exact: bool = False
    operations: Sequence[str] = ("none", "transpose", "conjugate transpose")  # that `trans` may ask for
    # Of an ordinary element of the result. By default, that of a sum of random products.
    magnitude: Callable[[Arguments], float] | None = None


class Routine:
    def __init__(self, name: str, signature: str, meaning: Meaning, public_terms: Count) -> None:
        self.name, self.meaning, self.public_terms = name, meaning, public_terms
        self.precision = PRECISIONS[name[len("cublas")]]
        self.signature = Signature.parse(signature)
        self.types = {part.split()[1]: part.split()[0].rstrip("!") for part in signature.split(", ")}
        self.written = [
            each.name.removesuffix("array") for each in self.signature.parameters if each.is_written
        ]
        self.returned = next(i for i, each in enumerate(self.signature.parameters) if each.is_written)

    def bind(self, library: str) -> Callable[..., None]:
        kinds = KINDS | {"Scalar": self.precision.scalar_kind} | ({"int": "l"} if "_64" in self.name else {})
        handle = shared_handle(library, "result" in self.types)
        return cublas.bind(handle, self.name, "".join(map(kinds.__getitem__, self.types.values())))

    @functools.cached_property
    def bound(self) -> Callable[..., None]:
        """In the library that PyTorch has loaded."""
        return self.bind(f"libcublas.so.{torch.version.cuda.partition('.')[0]}")

    def baseline(self, *values: Any) -> Any:
        self.bound(*values)
        return values[self.returned]

    def reference(self, *values: Any) -> Any:
        arguments = dict(zip(self.types, values, strict=True))
        operands = self.meaning.operands(arguments)
        results = self.meaning.compute(arguments, *(each.read(arguments) for each in operands))
        written = (each for each in operands if each.name in self.written)
        for operand, result in zip(
            written, results if isinstance(results, tuple) else [results], strict=True
        ):
            operand.write(arguments, result)
        return values[self.returned]

    def make(self, given: Arguments, draw: Draw) -> dict[str, Any]:
        precision = self.precision
        options: dict[str, Any] = DEFAULTS | {"alpha": precision.alpha, "beta": precision.beta}
        for name, value in given.items():
            options[name] = draw.extent(value.start, value.stop) if isinstance(value, range) else value
        for name, kind in self.types.items():
            if name.startswith("trans"):
                letter = options.get(name, "N")
                options[name] = letter if kind == "char" else OPERATIONS.index(letter)
            elif name.endswith("type"):
                options[name] = precision.type_code
            elif kind == "Scalar":
                options[name] = (complex if precision.dtype.is_complex else float)(options[name])
        for operand in self.meaning.operands(options):
            options |= operand.drawn(draw, precision.dtype, options, f"{operand.name}array" in self.types)
            if options.get("poison") == operand.name:
                operand.write(options, torch.full((), math.nan, device=draw.device))
        return {name: options[name] for name in self.types}

    def cases(self) -> Iterator[Case]:
        is_batched = "batchCount" in self.types
        for size, given in self.meaning.problems(self.precision.dtype, is_batched):
            options = {name: value for name, value in given.items() if is_batched or name != "batchCount"}
            words = (
                f"{name}={'any' if isinstance(value, range) else value}" for name, value in options.items()
            )
            yield Case(" ".join(words), functools.partial(self.make, options), size)

    def tolerance(self, call: Call) -> Tolerance:
        if self.meaning.is_exact:
            return Exact()
        terms = max(1, self.meaning.terms(call.given))
        usual = math.hypot(abs(call.given.get("alpha", 1)) * math.sqrt(terms), abs(call.given.get("beta", 0)))
        magnitude = self.meaning.magnitude(call.given) if self.meaning.magnitude else usual / 2
        return Close(terms, magnitude, max(1, self.public_terms(call.given)))

    def flops(self, call: Call) -> float:
        each = 8 if self.precision.dtype.is_complex else 2
        return float(each * self.meaning.products(call.given) * call.given.get("batchCount", 1))

    def traffic(self, call: Call) -> float:
        rereads = not self.meaning.overwrites and call.given.get("beta") != 0
        operands = self.meaning.operands(call.given)
        elements = sum(
            each.elements * (2 if rereads and each.name in self.written else 1) for each in operands
        )
        return float(elements * call.given.get("batchCount", 1) * self.precision.dtype.itemsize)


def routine(name: str, signature: str, meaning: Meaning, public_terms: Count = lambda given: 1) -> Operator:
    """`public_terms` scales the public benchmark's tolerance."""
    made = Routine(name, signature, meaning, public_terms)
    return Operator(
        f"cublas::{name}",
        f"{meaning.summary} {conventions(made)}",
        CUBLAS,
        {"default": Overload([name], made.signature, made.baseline, made.reference)},
        made.cases,
        made.tolerance,
        made.flops,
        made.traffic,
        lambda call: made.precision.peak,
    )


# By the parameter that calls for them.
CONVENTIONS = {
    "lda": "Matrices are column-major in flat buffers: row i of column j is at i + j * lda.",
    "incx": "A vector's element x(i) is at i * incx, and increments are positive.",
    "Aarray": "Addresses are int64 tensors of device pointers, one for each member of the batch, and aligned "
    "only to an element.",
    "strideA": "The members of the batch are a stride of elements apart.",
    "alpha": "Scalars are Python numbers.",
    "beta": "If beta is 0, what it multiplies does not count, and may hold NaN.",
    "side": "side is 0 for left, 1 for right.",
    "uplo": "uplo is 0 for lower, 1 for upper.",
    "diag": "If diag is 1, the diagonal counts as ones, whatever is stored there.",
    "Atype": "Types are cudaDataType codes, and always the elements'.",
    "result": "result has one element.",
}


def conventions(made: Routine) -> str:
    sentences = [f"Elements are {str(made.precision.dtype).removeprefix('torch.')}."]
    sentences += [text for name, text in CONVENTIONS.items() if name in made.types]
    if kind := made.types.get("trans", made.types.get("transa")):
        codes = map(repr, OPERATIONS if kind == "char" else range(3))
        choices = zip(codes, made.meaning.operations, strict=False)
        sentences.append(f"op is {', '.join(f'{code} for {what}' for code, what in choices)}.")
    returned = made.signature.parameters[made.returned].name
    return " ".join([*sentences, f"Whatever else a buffer holds must stay. Returns the argument {returned}."])
