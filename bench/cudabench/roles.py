"""What a trial needs of a candidate, whichever its language, and of the problem, wherever it is from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from ..judge.channel import Message
from ..judge.failure import Failure
from ..suites.tolerance import Finding

OUT_OF_MEMORY = "out of memory"  # in CUDA's words


class Key(Protocol):
    """One draw of the inputs, and what a candidate must make of them."""

    case: int
    size: str
    inputs: Path  # a folder with a file for each
    marking_access: str  # what `mark` needs of the device

    def mark(self, outputs: Path, is_first: bool) -> tuple[Finding, bool]:
        """With the public benchmark's verdict."""

    def is_untouched(self, outputs: Path) -> bool:
        """Whether they show no computing, though they may be right."""

    def work(self) -> Message: ...


class Exam(Protocol):
    cases: Sequence[str]
    drawing_access: str

    def draw(self, case: int, root: Path, seed: int) -> Key: ...


class Run(NamedTuple):
    outputs: Path  # a folder with a file for each
    launches: int
    trouble: str | None = None  # what went wrong on the way, which may explain a wrong result
    damage: str | None = None  # what makes it wrong, whatever its outputs are


class Contestant(Protocol):
    notes: set[str]

    def build(self) -> None: ...

    def run(self, key: Key, launches: bool = True) -> Run: ...

    def time(self, key: Key) -> tuple[Message, Run]:
        """The times as the runner reads them, and the run that gave their median."""

    def read_counters(self, key: Key) -> dict[str, float] | None:
        """Where it cannot, a note says why."""


def inputs_folder(root: Path, case: int) -> Path:
    return root / f"inputs_{case}"


def is_written(output: Path) -> bool:
    """A link could lead to the expected file."""
    if output.is_symlink():
        raise Failure("violation", f"data/{output.name} is a link")
    return output.is_file()
