"""How many verdicts a minute a warm Verifier gives, and whether its memory stays flat.

    python bench/scripts/verdict_rate.py --count 10000 --reuse-workers --compilers tcc triton

Every candidate's kernel is new to the compilers' caches. Of each ten, six are right, three are wrong and one
does not compile. The status is 1 if any gets another verdict.
"""

import argparse
import contextlib
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tcc_kernel.bench import Verifier

TEMPLATE = """
import torch
import triton
import triton.language as tl

@triton.jit
def kernel(source, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < min(n, {salt})
    x = tl.load(source + at, inside).to(tl.float32)
    tl.store(out + at, {formula}, inside)

def {name}(self):
    self = self.contiguous()
    out = torch.empty_like(self)
    kernel[(triton.cdiv(self.numel(), 1024),)](self, out, self.numel(), 1024)
    return out
"""
FORMULAS = {"neg": "-x", "square": "x * x", "silu": "x * tl.sigmoid(x)"}
FLAWS = [("", "correct")] * 6 + [(" + 0.1", "wrong")] * 3 + [(" + undefined", "compile_error")]


def make_candidate(index: int) -> tuple[str, str, str]:
    """Its operator, its source, and the verdict that it deserves."""
    name, formula = list(FORMULAS.items())[index % len(FORMULAS)]
    flaw, verdict = FLAWS[index % len(FLAWS)]
    salt = random.randrange(1 << 30, 1 << 31)
    return f"aten::{name}", TEMPLATE.format(name=name, formula=formula + flaw, salt=salt), verdict


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants. A page that several share is counted once."""
    try:
        mappings = Path(f"/proc/{pid}/smaps").read_text()
        lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(1024 * int(line.split()[1]) for line in mappings.splitlines() if line.startswith("Pss:"))
    return own + sum(resident_bytes(int(child)) for child in " ".join(lists).split())


def judge(verifier: Verifier, indices: range) -> int:
    """Gives the number of unexpected verdicts."""
    candidates = [make_candidate(index) for index in indices]
    results = verifier.verify((operator, source) for operator, source, _ in candidates)
    unexpected = [
        each for each, (*_, verdict) in zip(results, candidates, strict=True) if each.verdict != verdict
    ]
    for result in unexpected:
        print(result, file=sys.stderr)
    return len(unexpected)


def warm_up(verifier: Verifier) -> int:
    """Triton builds its launchers, and PyTorch loads its kernels."""
    return judge(verifier, range(2 * verifier.description["jobs"]))


def measure(verifier: Verifier, count: int, stages: int) -> int:
    jobs, compiler = verifier.description["jobs"], verifier.description["versions"]["compiler"]
    print(f"{compiler} on {verifier.description['model']}, {jobs} at once")
    print(f"{'verdicts':>9} {'a minute':>9} {'MB':>7}")
    unexpected, seconds = 0, 0.0
    for stage in range(stages):
        indices = range(count * stage // stages, count * (stage + 1) // stages)
        start = time.perf_counter()
        unexpected += judge(verifier, indices)
        seconds += time.perf_counter() - start
        megabytes = 1e-6 * resident_bytes(verifier.pid)
        print(f"{indices.stop:9} {60 * indices.stop / seconds:9.0f} {megabytes:7.0f}", flush=True)
    return unexpected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--stages", type=int, default=5, help="how often memory is measured")
    parser.add_argument("--compilers", nargs="+", choices=("tcc", "triton"), default=["tcc"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--max-cases", type=int, default=3)
    parser.add_argument("--reuse-workers", action="store_true")
    options = parser.parse_args()

    def start(compiler: str) -> Verifier:
        return Verifier(
            options.device,
            compiler=compiler,
            timing=False,
            reuse_workers=options.reuse_workers,
            jobs=options.jobs,
            max_cases=options.max_cases,
        )

    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
        verifiers = [stack.enter_context(each) for each in threads.map(start, options.compilers)]
        unexpected = sum(threads.map(warm_up, verifiers))
        unexpected += sum(measure(each, options.count, options.stages) for each in verifiers)
    return int(unexpected > 0)


if __name__ == "__main__":
    sys.exit(main())
