"""Takes the judge's place as TCC_KERNEL_PYTHON. A candidate is a script that calls the methods of a Job."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

NAMES = {
    "aten": ["_softmax", "add", "add_", "mul", "softmax"],
    "cublas": ["cublasSgemm_v2", "cublasSgemmBatched", "cublasSgemmBatched_64"],
    "domains": ["mul"],
    "vllm": ["rms_norm"],
}


def describe(suite, name):
    prefix = "vllm13" if suite == "vllm" else suite
    return {
        "name": f"{prefix}::{name}",
        "suite": suite,
        "family": "family",
        "summary": f"computes {name}. More follows.",
        "signatures": {name: "Tensor self"},
        "is_view": False,
        "baseline": "library",
        "baseline_is_library": True,
        "cases": {"small": 3, "medium": 1, "large": 1},
    }


def send(**message):
    print(json.dumps(message), flush=True)


def timing(device=(1e-3,), calls=10, wall=0.0, **more):
    times = {"host": 1e-5, "burst_calls": calls, "burst_wall": wall}
    work = {"flops": 1.0, "bytes": 1.0, "precision": "fp32", "error": 0.5, "detail": None}
    return work | {"baseline": times | {"device": [2e-3]}, "candidate": times | {"device": device}} | more


class Job:
    def __init__(self, request, device):
        self.request, self.device = request, device
        self.cases, self.failure, self.held = [], None, None

    def log(self, word):
        """One write, so that the lines of several judges keep their order."""
        if path := os.environ.get("TCC_KERNEL_TEST_LOG"):
            with open(path, "a") as file:
                name = Path(self.request["candidate"] or self.request["operator"]).stem
                file.write(f"{word} {name} {self.device}\n")

    def release(self):
        if self.held:
            self.log(f"-{self.held}")
        self.held = None

    def wait(self, access):
        self.release()
        send(**{"event": "wait", "for": access})
        assert json.loads(sys.stdin.readline()) == {"go": True}
        self.held = access
        self.log(f"+{access}")

    def until(self, condition):
        while not condition():
            time.sleep(0.01)

    def case(self, error=0.5, public=True, timing=None, detail=None):
        name, size = f"case {len(self.cases)}", "large" if timing else "small"
        self.cases.append(
            dict(name=name, size=size, error=error, detail=detail, public=public, timing=timing)
        )

    def fail(self, kind, message="it failed"):
        self.failure = {"kind": kind, "case": None, "message": message}

    def work(self, code):
        """In a worker that the runner is told of, with a process between, as the real judge has."""
        script = f"""import os, subprocess, sys
worker = subprocess.Popen([sys.executable, "-c", {code!r}], preexec_fn=os.setpgrp)
print('{{"event": "worker", "pid": %d}}' % worker.pid, flush=True)
sys.exit(worker.wait() != 0)"""
        if subprocess.run([sys.executable, "-c", script], stdin=subprocess.DEVNULL).returncode:
            self.fail("died")

    def run(self):
        self.log("start")
        if path := self.request["candidate"]:
            exec(
                Path(path).read_bytes(), {"job": self, "timing": timing, "os": os, "Path": Path, "time": time}
            )
        if not self.cases and not self.failure:
            self.case()
        self.release()
        send(event="done", compiled=True, failure=self.failure, notes=[], cases=self.cases)


OPERATORS = [describe(suite, name) for suite, names in NAMES.items() for name in names]


def judge(channel, device):
    for stream in (sys.stdin, sys.stdout):
        os.dup2(channel.fileno(), stream.fileno())
    if device == "absent" or Path("no more judges").exists():
        send(event="unable", message="there is no such chip")
        return
    model = device.partition(":")[0]
    send(
        event="ready", device_model=model, timed=model != "sim", versions={"python": "3"}, operators=OPERATORS
    )
    for line in sys.stdin:
        Job(json.loads(line), device).run()


def main():
    if sys.argv[2] != "tcc_kernel.bench.judge":
        os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
    if "--list" in sys.argv:
        print(json.dumps(OPERATORS))
        return
    from tcc_kernel.bench.judge import forker

    forker.serve(forker.take_channel(), judge)


main()
