"""Judging sources from Python, against judges that stay warm. The verdicts are `tcc-kernel bench serve`'s."""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import IO, Any

from tcc_kernel._command import program

Message = dict[str, Any]


class VerifierError(RuntimeError):
    """A job could not be judged. It says nothing of the candidate."""


@dataclass(frozen=True, kw_only=True)
class Result:
    operator: str
    verdict: str
    compiled: bool
    public: bool  # whether it passes the public benchmark's tolerance
    message: str | None
    case: str | None  # the one that failed
    speedup: float | None  # if it is correct: the geometric mean over the cases timed against a baseline
    details: Message = field(repr=False)  # the whole line that `bench serve` printed

    @property
    def correct(self) -> bool:
        return self.verdict == "correct"


def read_result(reply: Message) -> Result:
    timings = [each["timing"] for each in reply["cases"] if each["timing"] and reply["verdict"] == "correct"]
    ratios = [
        each["baseline"]["device"] / each["candidate"]["device"] for each in timings if each["baseline"]
    ]
    fields = {name: reply[name] for name in ("operator", "verdict", "compiled", "public", "message", "case")}
    return Result(**fields, speedup=statistics.geometric_mean(ratios) if ratios else None, details=reply)


class Connection:
    """The server's process. Its thread refers only to this, so a Verifier that is dropped can close it."""

    def __init__(self, arguments: list[str]) -> None:
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - _obituary closes it
        self.process = subprocess.Popen(
            [program(), "bench", "serve", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={"TCC_KERNEL_PYTHON": sys.executable, **os.environ},
            start_new_session=True,  # Ctrl-C is for the caller to handle
        )
        assert self.process.stdin and self.process.stdout
        self._jobs: IO[bytes] = self.process.stdin
        self._replies: IO[bytes] = self.process.stdout
        self._owner = os.getpid()
        self._ids = itertools.count()
        self._waiting: dict[int, Future[Result]] = {}
        self._ending: str | None = None
        self._bookkeeping, self._writing = threading.Lock(), threading.Lock()
        self.greeting: Future[Message] = Future()
        self._reader = threading.Thread(target=self._read_replies, daemon=True)
        self._reader.start()

    def submit(self, job: Message) -> Future[Result]:
        if os.getpid() != self._owner:
            raise VerifierError("a Verifier cannot be used after a fork")
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        number = next(self._ids)
        # The first line end closes a line that Ctrl-C cut short.
        line = f"\n{json.dumps(job | {'id': number})}\n".encode()
        with self._bookkeeping:
            if self._ending:
                raise VerifierError(self._ending)
            self._waiting[number] = future
        # If the server has ended, the reader tells the future why.
        with self._writing, contextlib.suppress(BrokenPipeError, ValueError):
            self._jobs.write(line)
            self._jobs.flush()
        return future

    def _deliver(self, reply: Message) -> None:
        if reply.get("event") == "ready":
            self.greeting.set_result(reply)
        elif reply["id"] is None:
            return
        elif "error" in reply:
            self._waiting.pop(reply["id"]).set_exception(
                VerifierError(f"{reply['operator']}: {reply['error']}")
            )
        else:
            self._waiting.pop(reply["id"]).set_result(read_result(reply))

    def _obituary(self) -> str:
        status = self.process.wait()
        with self._writing, contextlib.suppress(BrokenPipeError):
            self._jobs.close()
        with self._errors, self._replies:
            self._errors.seek(0)
            return self._errors.read().strip() or f"`tcc-kernel bench serve` ended with status {status}"

    def _read_replies(self) -> None:
        for line in self._replies:
            if line.endswith(b"\n"):
                self._deliver(json.loads(line))
        obituary = self._obituary()
        with self._bookkeeping:
            self._ending = self._ending or obituary
        futures: list[Future[Any]] = [self.greeting, *self._waiting.values()]
        for future in futures:
            if not future.done():
                future.set_exception(VerifierError(self._ending))

    def close(self) -> None:
        if os.getpid() != self._owner:
            return
        self._ending = self._ending or "the Verifier is closed"
        self.process.terminate()
        if threading.current_thread() is not self._reader:
            self._reader.join()


class Verifier:
    """Starts the judges, and waits until they can take jobs. Any thread may use it.

    The arguments are the options of `bench run`. Sources are code that runs with the caller's rights.
    """

    def __init__(
        self,
        device: str = "auto",
        *,
        compiler: str = "tcc",
        timing: bool = True,
        reuse_workers: bool = False,
        jobs: int | None = None,
        timeout: float | None = None,
        memory: float | None = None,
        max_cases: int | None = None,
        env: Sequence[str] = (),
        executor: str = "local",
    ) -> None:
        options: Message = {"device": device, "compiler": compiler, "executor": executor, "jobs": jobs}
        options |= {"timeout": timeout, "memory": memory, "max-cases": max_cases}
        arguments = [f"--{name}={value}" for name, value in options.items() if value is not None]
        arguments += [f"--env={each}" for each in ([env] if isinstance(env, str) else env)]
        switches = {"--no-timing": not timing, "--reuse-workers": reuse_workers}
        self._connection = Connection(arguments + [name for name, is_on in switches.items() if is_on])
        self._finalizer = weakref.finalize(self, self._connection.close)
        try:
            self.description: Message = self._connection.greeting.result()
        except BaseException:
            self.close()
            raise

    def submit(
        self, operator: str, source: str, *, seed: int | None = None, task: Message | None = None
    ) -> Future[Result]:
        """It blocks only while the judges are far behind. With a `task` of CUDABench's, any name will do."""
        if not isinstance(source, str):
            raise TypeError(f"a source is text, not {type(source).__name__}")
        return self._connection.submit({"operator": operator, "source": source, "seed": seed, "task": task})

    def submit_own(self, operator: str, *, seed: int | None = None) -> Future[Result]:
        """The project's own solution."""
        return self._connection.submit({"operator": operator, "source": None, "seed": seed})

    def verify(self, batch: Iterable[tuple[str, str]], *, seed: int | None = None) -> list[Result]:
        """The result of each (operator, source), in order."""
        futures = [self.submit(operator, source, seed=seed) for operator, source in batch]
        return [each.result() for each in futures]

    @property
    def is_running(self) -> bool:
        return self._connection.process.returncode is None

    @property
    def pid(self) -> int:
        """Of the process from which all the judges descend."""
        return self._connection.process.pid

    def close(self) -> None:
        """Stops the judges. Jobs that are still pending fail."""
        self._finalizer()

    def __enter__(self) -> "Verifier":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
