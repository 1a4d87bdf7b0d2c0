"""A candidate that is a whole CUDA C++ program. The worker starts nvcc and it, so the job's limits hold."""

import contextlib
import functools
import math
import os
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch

from ..judge.channel import Message
from ..judge.device import Device
from ..judge.failure import Failure, Kind
from ..judge.remote_worker import RemoteWorker
from . import counters
from .roles import OUT_OF_MEMORY, Key, Run

INTERCEPTOR = Path(__file__).with_name("launches.cu")
TIMED_RUNS = 3
PROFILE_SECONDS = 600
# A loop that waits for a kernel's result never ends when the kernel is skipped.
IDLE_FACTOR, IDLE_SECONDS = 3, 5
# Or a kernel would be loaded between its events.
WHEN_TIMED = {"CUDA_MODULE_LOADING": "EAGER"}
# The driver opens contexts one at a time, and one with a single queue in under half the time.
WHEN_UNTIMED = {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
LOG_LINE = re.compile(r"^(kernel|move|error) (.*)$", re.MULTILINE)


def find_tool(name: str) -> str | None:
    """A variable that is set and empty hides it."""
    folders = [os.environ.get("PATH", ""), f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"]
    found = shutil.which(os.environ.get(f"TCC_KERNEL_{name.upper()}", name), path=os.pathsep.join(folders))
    return found and os.path.abspath(found)


@functools.cache
def compiled_interceptor(nvcc: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        command = [nvcc, "-c", str(INTERCEPTOR), "-o", "launches.o"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode:
            raise Failure("unable", f"{nvcc} does not work here:\n{done.stdout}{done.stderr}")
        return Path(folder, "launches.o").read_bytes()


def visible_device(device: Device) -> dict[str, str]:
    index, visible = device.torch.index or 0, os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[index] if visible else str(index)}


class ProgramEnded(Failure):
    """By a signal. The worker lives on."""


def check_ending(ending: Message) -> None:
    status, printed = ending["status"], ending["printed"]
    if status is None:
        raise Failure("exception", "the program did not end")
    if status < 0:
        cause = f"signal {-status} ({signal.strsignal(-status)})"
        raise ProgramEnded("died", f"the program was ended by {cause}\n{printed}".rstrip())
    if status:
        kind: Kind = "memory" if OUT_OF_MEMORY in printed else "exception"
        raise Failure(kind, f"the program exited with status {status}\n{printed}".rstrip())


class Program:
    def __init__(self, source: bytes, worker: RemoteWorker, device: Device, root: Path) -> None:
        self._source, self._worker, self._device, self._root = source, worker, device, root
        self._executable = str(root / "kernel")
        self._seconds = 0.0
        self.notes: set[str] = set()

    def _execute(
        self, command: list[str], folder: Path, seconds: float | None = None, **variables: str
    ) -> Message:
        variables |= visible_device(self._device)
        return self._worker.ask(
            "execute", command=command, folder=str(folder), variables=variables, seconds=seconds
        )

    def build(self) -> None:
        if not self._source.strip():
            raise Failure("compile", "the sample has no code")
        if not (nvcc := find_tool("nvcc")):
            raise Failure("unable", "CUDA C++ needs nvcc; put it on the PATH, or set TCC_KERNEL_NVCC")
        (self._root / "launches.o").write_bytes(compiled_interceptor(nvcc))
        (self._root / "kernel.cu").write_bytes(self._source)
        wrapped = re.findall(r"^WRAP\((\w+)", INTERCEPTOR.read_text(), re.MULTILINE)
        linking = ["launches.o", "-Xlinker", ",".join(f"--wrap={name}" for name in wrapped)]
        ending = self._execute([nvcc, "kernel.cu", "-o", "kernel", *linking], self._root)
        if ending["status"]:
            raise Failure("compile", ending["printed"])
        if self._device.is_simulator or torch.version.hip:
            raise Failure("unable", "it compiles, but CUDA C++ runs only on an NVIDIA GPU")

    def _new_folder(self, key: Key) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._root))
        shutil.copytree(key.inputs, folder / "data", copy_function=os.link)
        return folder

    def _run(self, key: Key, mode: str, seconds: float | None = None) -> tuple[float, Run]:
        folder = self._new_folder(key)
        (log := folder / "launches").touch()
        variables = {"TCC_KERNEL_LAUNCHES": mode, "TCC_KERNEL_LAUNCH_LOG": str(log)}
        variables |= WHEN_TIMED if mode == "time" else WHEN_UNTIMED
        check_ending(self._execute([self._executable], folder, seconds, **variables))
        calls, device_seconds = [], math.nan
        with contextlib.suppress(OSError, ValueError):
            calls = LOG_LINE.findall(log.read_text())
            device_seconds = sum(float(value) for kind, value in calls if kind != "error")
        errors = (f"a call of CUDA's failed: {value}" for kind, value in calls if kind == "error")
        launches = sum(kind == "kernel" for kind, _ in calls)
        return device_seconds, Run(folder / "data", launches, next(errors, None))

    def run(self, key: Key, launches: bool = True) -> Run:
        if not launches:
            return self._run(key, "skip", IDLE_SECONDS + IDLE_FACTOR * self._seconds)[1]
        start = time.monotonic()
        _, run = self._run(key, "count")
        self._seconds = time.monotonic() - start
        return run

    def time(self, key: Key) -> tuple[Message, Run]:
        runs = [self._run(key, "time") for _ in range(TIMED_RUNS)]
        times = [seconds for seconds, _ in runs]
        if not all(map(math.isfinite, times)):
            raise Failure("fault", "the device failed while the program was timed")
        return {"device": times, "host": 0}, statistics.median_high(runs)[1]

    def read_counters(self, key: Key) -> dict[str, float] | None:
        if not (ncu := find_tool("ncu")):
            self.notes.add("no counters: ncu was not found")
            return None
        folder = self._new_folder(key)
        (log := folder / "counters").touch()
        command = [ncu, *counters.OPTIONS, "--log-file", str(log), "--force-overwrite", self._executable]
        ending = self._execute(command, folder, PROFILE_SECONDS)
        lines = log.read_text(errors="replace").splitlines()
        if ending["status"] == 0 and (found := counters.score(lines)):
            return found
        errors = [each for each in lines + ending["printed"].splitlines() if each.startswith("==ERROR==")]
        reason = "ncu took too long" if ending["status"] is None else "ncu gave none"
        self.notes.add(f"no counters: {errors[0].removeprefix('==ERROR==').strip() if errors else reason}")
        return None
