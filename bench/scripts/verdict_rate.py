"""How many verdicts a minute a warm Verifier gives, and whether its memory stays flat.

    python bench/scripts/verdict_rate.py --reuse-workers --compilers tcc triton --mixes all pointwise

The compilers take turns at the same candidates, which small_candidates.py describes.
The status is 1 if any candidate gets a verdict that it does not deserve.
"""

import argparse
import contextlib
import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from small_candidates import CASES, KINDS, Candidate, mixture, write

from tcc_kernel.bench import Verifier


def resident_bytes(pid: int) -> int:
    """Of a process and its descendants. A page that several share is counted once."""
    try:
        mappings = Path(f"/proc/{pid}/smaps").read_text()
        lists = [each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(1024 * int(line.split()[1]) for line in mappings.splitlines() if line.startswith("Pss:"))
    return own + sum(resident_bytes(int(child)) for child in " ".join(lists).split())


def judge(verifier: Verifier, candidates: list[Candidate]) -> None:
    results = verifier.verify((each.operator, each.source) for each in candidates)
    for candidate, result in zip(candidates, results, strict=True):
        if result.verdict != candidate.verdict:
            sys.exit(f"this should be {candidate.verdict}: {result}")


def warm_up(verifier: Verifier) -> None:
    """Each worker compiles, Triton builds its launchers, and then each job meets every operator."""
    jobs, solutions = verifier.description["jobs"], list(itertools.chain(*KINDS.values()))
    first = [
        write(solutions[index % len(solutions)], "correct") for index in range(max(jobs, len(solutions)))
    ]
    judge(verifier, first)
    for candidate in first[: len(solutions)]:
        judge(verifier, [candidate] * jobs)


def measure(verifier: Verifier, mix: str, candidates: list[Candidate], stages: int | None) -> float:
    """Gives the verdicts a minute. Memory is measured only with `stages`, since that is slow."""
    compiler, seconds, done = verifier.description["versions"]["compiler"], 0.0, 0
    for stage in range(stages or 1):
        batch = candidates[stage :: stages or 1]
        start = time.perf_counter()
        judge(verifier, batch)
        seconds, done = seconds + time.perf_counter() - start, done + len(batch)
        memory = f", {1e-6 * resident_bytes(verifier.pid):.0f} MB" if stages else ""
        rate = f"{done} verdicts in {seconds:.1f} s, {60 * done / seconds:.0f} a minute"
        print(f"{mix}, {compiler}: {rate}{memory}", flush=True)
    return 60 * done / seconds


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=500, help="of candidates in each mix")
    parser.add_argument("--mixes", nargs="+", choices=("all", *KINDS), default=["all"])
    parser.add_argument("--stages", type=int, help="how often memory is measured")
    parser.add_argument("--compilers", nargs="+", choices=("tcc", "triton"), default=["tcc"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--reuse-workers", action="store_true")
    return parser.parse_args()


def main() -> None:
    options = read_options()

    def start(compiler: str) -> Verifier:
        return Verifier(
            options.device,
            compiler=compiler,
            timing=False,
            reuse_workers=options.reuse_workers,
            jobs=options.jobs,
            max_cases=CASES,
        )

    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
        verifiers = [stack.enter_context(each) for each in threads.map(start, options.compilers)]
        list(threads.map(warm_up, verifiers))
        print("{device_model}, {jobs} at once".format(**verifiers[0].description))
        for mix in options.mixes:
            candidates = mixture(list(KINDS) if mix == "all" else [mix], options.count)
            rates = [measure(each, mix, candidates, options.stages) for each in verifiers]
            if len(rates) == 2:
                print(f"{mix}: {rates[0] / rates[1]:.2f} times as many")


if __name__ == "__main__":
    main()
