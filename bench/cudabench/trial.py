"""One job: a candidate against a task's checker, on its published inputs and on fresh ones."""

import random
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ..judge.channel import Mailbox, Message
from ..judge.device import Device
from ..judge.failure import Failure
from ..judge.nursery import RemoteWorker
from ..judge.trial import Wait
from ..suites.tolerance import RIGHT, Finding, wrong
from .answer_key import AnswerKey
from .catalogue import CASES
from .contestant import OUT_OF_MEMORY, Contestant, Run
from .kernels import Kernels
from .operator_entry import inputs_folder
from .problems import necessary_work
from .program import Program, ProgramEnded
from .records import BadInput
from .task import Task

PUBLISHED = 0
LARGE_BYTES = 100e6  # twice an H100's L2
PYTHON_LINE = re.compile(
    rb"^(\xef\xbb\xbf)?(@triton\.|import \w|from [\w.]+ import |def \w+\()", re.MULTILINE
)
INCLUDE_LINE = re.compile(rb'#include *[<"]')
USES_GPU = re.compile(r"""["']cuda\b|\.cuda\(""")


class TaskTrial:
    def __init__(
        self, job: Message, worker: RemoteWorker, device: Device, mailbox: Mailbox, wait: Wait
    ) -> None:
        self._job, self._worker, self._device, self._mailbox, self._wait = job, worker, device, mailbox, wait
        try:
            self._task = Task.parse(job["task"])
        except BadInput as error:
            raise Failure("unable", f"the task is not valid: {error}") from None
        self._contestant: Contestant | None = None
        self.records: dict[int, dict[str, Any]] = {}
        self.case_name: str | None = None

    def notes(self) -> list[str]:
        return sorted(self._contestant.notes) if self._contestant else []

    def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="tcc-kernel-task-", ignore_cleanup_errors=True) as folder:
            try:
                self._run_in(Path(folder))
            except OSError as error:
                raise Failure("unable", f"cannot keep the task's files: {error}") from None

    def _run_in(self, root: Path) -> None:
        path = self._job["candidate"]
        source = Path(path).read_bytes() if path else b""
        contestant = self._contestant = (
            Kernels(path, self._worker, self._mailbox, root)
            if PYTHON_LINE.search(source) and not INCLUDE_LINE.search(source)
            else Program(source, self._worker, self._device, root)
        )
        self._wait("host")
        contestant.build()
        # Samples of one task run side by side, and must not share their fresh inputs.
        shift = random.Random(f"{self._job['seed']} {self._task.name} {source!r}").randrange(1, 2**31)
        key = None
        for case, name in enumerate(CASES[: self._job.get("max_cases") or None]):
            self.case_name = name
            if key:
                shutil.rmtree(key.inputs)
            key = None  # it may hold gigabytes
            self._wait("share" if USES_GPU.search(self._task.generator) else "host", charged=False)
            with self._worker.stopped():
                key = AnswerKey(self._task, case, root, inputs_folder(root, case), case and shift)
            if not self._verify(contestant, key):
                return
        assert key
        self._check_kernels_matter(contestant, key)
        if self._job["timed"]:
            self._time(contestant, key)

    def _mark(self, key: AnswerKey, run: Run, is_strict: bool = False) -> tuple[Finding, bool]:
        """With the checker's own verdict. Its bound may be within the rounding, so it rules only once."""
        self._wait("host", charged=False)
        with self._worker.stopped():
            complaint, far, is_near = key.mark(run.outputs)
        shutil.rmtree(run.outputs, ignore_errors=True)
        fault = run.damage or (None if is_near and not is_strict else complaint)
        if reasons := [each for each in (fault, far) if each]:
            return wrong("; ".join(filter(None, [run.trouble, *reasons]))), not complaint
        return RIGHT, not complaint

    def _verify(self, contestant: Contestant, key: AnswerKey) -> bool:
        self._wait("share")
        run = contestant.run(key)
        finding, passes = self._mark(key, run, is_strict=key.case == PUBLISHED)
        if finding.error > 1 and run.trouble and OUT_OF_MEMORY in run.trouble:
            raise Failure("memory", run.trouble)  # other jobs may have taken it
        self.records[key.case] = finding._asdict() | {
            "name": CASES[key.case],
            "size": "large" if key.task.bytes >= LARGE_BYTES else "medium",
            "public": passes or key.case != PUBLISHED,
            "timing": None,
        }
        if finding.error <= 1 and not run.launches:
            raise Failure("violation", "it gives the right result without launching a kernel")
        return finding.error <= 1

    def _check_kernels_matter(self, contestant: Contestant, key: AnswerKey) -> None:
        self._wait("share")
        try:
            idle = contestant.run(key, launches=False)
        except Failure as failure:
            # Host code that needs a kernel's result cannot go on.
            if failure.kind in ("exception", "memory") or isinstance(failure, ProgramEnded):
                return
            raise
        if not key.is_untouched(idle.outputs) and self._mark(key, idle)[0].error <= 1:
            raise Failure("violation", "it gives the right result even when its kernels are not run")

    def _time(self, contestant: Contestant, key: AnswerKey) -> None:
        self._wait("alone")
        times, run = contestant.time(key)
        self._wait("alone", charged=False)
        counters = contestant.read_counters(key)
        finding, _ = self._mark(key, run)
        self.records[key.case]["timing"] = (
            necessary_work(key.task) | finding._asdict() | {"candidate": times, "counters": counters}
        )
