"""A bench whose judge is stand_in_judge.py, which starts at once and does as each candidate's script says."""

import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import COMMAND, TIMEOUT, heed_interrupts, tcc


class Bench:
    """Commands run in `folder`, where the candidates are in candidates/ and the run is in run/."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        python = folder / "python"
        judge = Path(__file__).with_name("stand_in_judge.py")
        python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", str(judge)])} "$@"\n')
        python.chmod(0o755)
        (folder / "temporary").mkdir()
        (folder / "log").touch()
        self.env = {
            "TCC_KERNEL_PYTHON": str(python),
            "TCC_KERNEL_TEST_LOG": str(folder / "log"),
            "TMPDIR": str(folder / "temporary"),
        }

    def write(self, sources):
        for name, source in sources.items():
            path = self.folder / "candidates" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source if isinstance(source, bytes) else source.encode())

    def write_samples(self, *sources):
        self.write({f"aten__add.{sample}.py": source for sample, source in enumerate(sources)})

    def command(self, *words, env=None, **options):
        return tcc("bench", *words, env=self.env | (env or {}), cwd=self.folder, **options)

    RUN = ("run", "--suite", "all", "--candidates", "candidates", "-o", "run")

    def run(self, *words, **options):
        return self.command(*self.RUN, *words, **options)

    def start(self, *words, env=None, stderr=subprocess.PIPE):
        """Like `run`, but does not wait."""
        process = subprocess.Popen(
            [COMMAND, "bench", *self.RUN, *map(str, words)],
            env=os.environ | self.env | (env or {}),
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            text=True,
            preexec_fn=heed_interrupts,
        )
        self.started.append(process)
        return process

    def manifest(self, run="run"):
        return json.loads((self.folder / run / "run.json").read_text())

    def results(self, run="run"):
        results = (json.loads(path.read_text()) for path in (self.folder / run).glob("results/*.json"))
        return sorted(results, key=lambda each: (each["operator"], each["sample"]))

    def verdicts(self):
        return [each["verdict"] for each in self.results()]

    def log(self):
        """(what, candidate, device) for each start of a job, and each "+share", "-alone" and so on."""
        return [tuple(line.split()) for line in (self.folder / "log").read_text().splitlines()]

    def starts(self):
        return sorted(name for what, name, _ in self.log() if what == "start")

    def processes(self):
        """Those that have this bench's environment."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if self.env["TCC_KERNEL_TEST_LOG"].encode() in (process / "environ").read_bytes():
                    found.append(int(process.name))
            except OSError:
                continue
        return found

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT / 3
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def bench(tmp_path):
    """A test fails if it leaves a process behind."""
    bench = Bench(tmp_path)
    yield bench
    for process in bench.started:
        process.kill()
        process.communicate()
    bench.until(lambda: not bench.processes())
