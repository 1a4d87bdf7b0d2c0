"""What a trial needs of a candidate, whichever its language."""

from pathlib import Path
from typing import NamedTuple, Protocol

from ..judge.channel import Message
from .answer_key import AnswerKey

OUT_OF_MEMORY = "out of memory"  # in CUDA's words


class Run(NamedTuple):
    outputs: Path  # a folder with a file for each
    launches: int
    trouble: str | None = None  # what went wrong on the way, which may explain a wrong result
    damage: str | None = None  # what makes it wrong, whatever its outputs are


class Contestant(Protocol):
    notes: set[str]

    def build(self) -> None: ...

    def run(self, key: AnswerKey, launches: bool = True) -> Run: ...

    def time(self, key: AnswerKey) -> tuple[Message, Run]:
        """The times as the runner reads them, and the run that gave their median."""

    def read_counters(self, key: AnswerKey) -> dict[str, float] | None:
        """Where it cannot, a note says why."""
