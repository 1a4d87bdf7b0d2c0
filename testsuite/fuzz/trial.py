"""One kernel and its launch: evaluating it with NumPy, running it with tcc-kernel, and comparing the two."""

import ast
import itertools
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
from numpy_blocks import INT32, Block, Shape, Undefined, require
from numpy_language import program_globals
from numpy_memory import Buffer, Pointer

IMPORTS = "import triton\nimport triton.language as tl\n\n\n"
GUARD_ELEMENTS = 64
MOST_LINES_RUN = 10000
TIMEOUT_SECONDS = 120


def buffer_name(parameter: str) -> str:
    """`again7_x3_int32` is another argument for the buffer `x3_int32`."""
    return re.sub(r"^again\d+_", "", parameter)


class Launch:
    """The buffers of an evaluation, and what each program sees. Parameters not in `scalars` are pointers."""

    def __init__(self, grid: Shape, scalars: dict[str, int]) -> None:
        self.scalars = scalars
        self.buffers: dict[str, Buffer] = {}
        self.programs = [program_globals(grid, coordinates) for coordinates in np.ndindex(grid)]

    def argument(self, name: str, program: int) -> Block | Pointer:
        if name in self.scalars:
            return Block(self.scalars[name], INT32)
        name = buffer_name(name)
        if name not in self.buffers:
            self.buffers[name] = Buffer(name)
        return Pointer(self.buffers[name], program, np.zeros((), np.int64))


@dataclass(frozen=True)
class Trial:
    source: str  # jit functions with no imports; the last is `kernel`
    scalars: dict[str, int]
    grid: Shape
    num_warps: int
    num_stages: int
    check_facts: bool  # which changes the code, and so is not always on
    is_portable: bool  # it does not count on zeros for masked-off elements, so --check must pass it

    def parameters(self) -> list[str]:
        return [parameter.arg for parameter in ast.parse(self.source).body[-1].args.args]

    def evaluate(self, **more_globals: Any) -> dict[str, Buffer]:
        launch, parameters = Launch(self.grid, self.scalars), self.parameters()
        code = compile(self.source, "kernel.tk", "exec")
        for program, names in enumerate(launch.programs):
            names.update(more_globals)
            with np.errstate(all="ignore"):
                exec(code, names)
                names["kernel"](*(launch.argument(name, program) for name in parameters))
        return launch.buffers

    def is_defined(self) -> bool:
        """For a kernel that has been edited, and so may be anything that parses."""
        lines_run = itertools.count()

        def limit(frame: FrameType, _event: str, _argument: object) -> Callable[..., Any] | None:
            if frame.f_code.co_name != "kernel":
                return None
            require(next(lines_run) < MOST_LINES_RUN, "a loop does not end")
            return limit

        outer_tracer = sys.gettrace()
        sys.settrace(limit)
        try:
            self.evaluate()
        except (Undefined, SyntaxError, NameError, TypeError, ValueError, IndexError, AttributeError):
            return False
        finally:
            sys.settrace(outer_tracer)
        return True


@dataclass(frozen=True)
class Fault:
    kind: str  # the same for faults that are probably one bug
    detail: str


@dataclass(frozen=True)
class Runner:
    tool: str
    device: str

    def command(self, trial: Trial, buffers: dict[str, Buffer]) -> Iterator[str]:
        yield from ("env", "TCC_KERNEL_VERIFY=1", "TCC_KERNEL_CHECK_RACES=1")
        yield f"TCC_KERNEL_CHECK_FACTS={'1' * trial.check_facts}"
        yield from (self.tool, "run", "kernel.tk", "--kernel", "kernel", "--device", self.device)
        yield from ("--grid", ",".join(map(str, trial.grid)))
        yield from ("--num-warps", str(trial.num_warps), "--num-stages", str(trial.num_stages))
        if self.device.startswith("sim") and trial.is_portable:
            yield "--check"
        holders: dict[str, str] = {}
        for name in trial.parameters():
            if name in trial.scalars:
                yield f"{name}={trial.scalars[name]}"
            elif (holder := holders.setdefault(buffer_name(name), name)) != name:
                yield f"{name}=same:{holder}"
            else:
                yield f"{name}={buffer_name(name)}.npy"
        for name, buffer in buffers.items():
            if buffer.is_written:
                yield from ("--save", f"{holders[name]}={name}.got.npy")

    def run_in(self, trial: Trial, folder: Path) -> Fault | None:
        """Leaves the kernel, headed by its command line, with its inputs and the expected outputs."""
        buffers = trial.evaluate()
        for name, buffer in buffers.items():
            buffer.extend(max(1, len(buffer.values) + GUARD_ELEMENTS * buffer.is_written))
            np.save(folder / f"{name}.npy", buffer.initial(len(buffer.values)))
            if buffer.is_written:
                np.save(folder / f"{name}.expected.npy", buffer.values)
        command = list(self.command(trial, buffers))
        (folder / "kernel.tk").write_text(f"# {shlex.join(command)}\n{IMPORTS}{trial.source}\n")
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return Fault("timeout", f"no result after {TIMEOUT_SECONDS} s")
        if done.returncode:
            return Fault(f"exit {done.returncode}: {error_kind(done.stderr)}", done.stderr[-2000:])
        for name, buffer in buffers.items():
            if buffer.is_written and (fault := compare(name, folder)):
                return fault
        return None

    def run(self, trial: Trial) -> Fault | None:
        with tempfile.TemporaryDirectory() as folder:
            return self.run_in(trial, Path(folder))


def error_kind(messages: str) -> str:
    """The first error, without its place or its numbers."""
    first = re.search(r"(?:error: |ERROR: |Assertion )(.*)", messages)
    return re.sub(r"\w*\d\w*", "#", first[1])[:80] if first else "no message"


def compare(name: str, folder: Path) -> Fault | None:
    got, expected = (np.load(folder / f"{name}.{which}.npy") for which in ("got", "expected"))
    wrong = np.flatnonzero(got != expected)
    if wrong.size == 0:
        return None
    first = wrong[0]
    detail = f"{wrong.size} wrong in {name}; element {first} is {got[first]}, not {expected[first]}"
    return Fault("wrong result", detail)
