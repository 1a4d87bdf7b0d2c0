#!/usr/bin/env python3
"""The slowest refusal of each kind of kernel in compile_scaling.py, over all its sizes.

    bench/scripts/refusal_time.py --target gfx942

Each kernel ends in a pipelined product that cannot fit in shared memory. That is the last limit to be met,
after every attempt at planning, so the slowest size is the largest that no earlier limit stops.
"""

import argparse
import fnmatch
import sys
from collections.abc import Callable

from compile_scaling import KERNELS, Cost, measure, parse_options

TOO_LARGE = """
at = tl.arange(0, 512)[:, None] * n + tl.arange(0, 512)
c = tl.zeros((512, 512), tl.float32)
for k in tl.range(n, num_stages=32):
    c = tl.dot(tl.load(h + at + k * 512), tl.load(h + at - k * 512), c)
tl.store(q + at, c)
"""
BISECTIONS = 5


def try_sizes(options: argparse.Namespace, size: int, write: Callable[[int], str]) -> dict[int, Cost]:
    costs = {}

    def is_planned(size: int) -> bool:
        costs[size] = measure(options, write(size) + TOO_LARGE, "llvm")
        return "shared memory" in costs[size].failure

    while is_planned(size):
        size *= 2
    if len(costs) == 1:
        sys.exit(f"the usual size was not planned: {costs[size].failure}")
    step = size // 2
    for _ in range(BISECTIONS):
        step //= 2
        if step:
            size += step if "shared memory" in costs[size].failure else -step
            is_planned(size)
    return costs


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__))
    print(f"{'kernel':24} {'size':>7} {'ms':>6} {'most MB':>7}  refusal")
    for name in fnmatch.filter(KERNELS, options.only):
        costs = try_sizes(options, *KERNELS[name])
        size = max(costs, key=lambda size: costs[size].seconds)
        seconds, _, failure = costs[size]
        megabytes = max(cost.megabytes for cost in costs.values())
        print(f"{name:24} {size:7} {1000 * seconds:6.0f} {megabytes:7.0f}  {failure[:70]}", flush=True)


if __name__ == "__main__":
    main()
