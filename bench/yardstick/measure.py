"""Time the workloads under whichever compiler answers to `import triton`, and write the figures as JSON."""

import argparse
import fnmatch
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# Both compilers start cold.
CACHE = tempfile.TemporaryDirectory()
os.environ["TRITON_CACHE_DIR"] = os.environ["TCC_KERNEL_CACHE_DIR"] = CACHE.name
os.environ["CUDA_CACHE_DISABLE"] = "1"

import kernels  # noqa: E402
import torch  # noqa: E402
import triton  # noqa: E402
from workloads import Workload, workloads  # noqa: E402

TOLERANCE = {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}
L2_FLUSH = torch.zeros(256 << 20, dtype=torch.uint8, device="cuda")


def device_ms(*calls: Callable[[], Any], rounds: int = 30) -> list[float]:
    """Median device time of each call. The calls take turns, so clock drift hits all alike."""
    events = [[(torch.cuda.Event(True), torch.cuda.Event(True)) for _ in calls] for _ in range(rounds)]
    for pairs in events:
        for call, (start, end) in zip(calls, pairs, strict=True):
            L2_FLUSH.max()  # Reading leaves the cache cold and clean, and lets the host run ahead.
            start.record()
            call()
            end.record()
    torch.cuda.synchronize()
    return [
        statistics.median(pairs[i][0].elapsed_time(pairs[i][1]) for pairs in events)
        for i in range(len(calls))
    ]


def checked_launch(work: Workload, config: dict[str, int], exact: torch.Tensor) -> tuple[float, float]:
    """The launch's host time in ms, and its worst element's error relative to that element and its row."""
    work.out.fill_(0 if work.accumulates else float("nan"))
    torch.cuda.synchronize()
    began = time.perf_counter()
    work.launch(**config)
    host_ms = 1e3 * (time.perf_counter() - began)
    scale = exact.abs() + exact.square().mean(-1, keepdim=True).sqrt()
    error = ((work.out.double() - exact).abs() / scale).max().item()
    if not error <= (work.tolerance or TOLERANCE[work.out.dtype]):
        raise ValueError(f"wrong result with {config}: error {error:.3g}")
    return host_ms, error


def measure(work: Workload) -> dict[str, Any]:
    exact = (work.exact or work.vendor)(*(t.double() for t in work.inputs))
    # The first config is left out of the compile time: Triton also builds its C launcher then.
    compile_ms = [checked_launch(work, config, exact)[0] for config in work.configs][1:]
    trials = device_ms(*(partial(work.launch, **config) for config in work.configs), rounds=10)
    best = work.configs[trials.index(min(trials))]
    time.sleep(0.5)  # The card leaves its power limit, so earlier work does not slow this row.
    ms, vendor_ms = device_ms(partial(work.launch, **best), partial(work.vendor, *work.inputs))
    _, error = checked_launch(work, best, exact)
    return {
        "ms": ms,
        "vendor_ms": vendor_ms,
        "flops": work.flops,
        "moved": work.moved,
        "error": error,
        "compile_ms": statistics.median(compile_ms),
        "config": best,
    }


def copy_gb_per_s() -> float:
    source, target = (torch.randn(1 << 27, device="cuda") for _ in range(2))
    return float(2 * source.nbytes / device_ms(partial(target.copy_, source))[0] / 1e6)


def host_us(launch: Callable[[], Any]) -> float:
    """Host time of one launch of a kernel that is already compiled."""
    batches = []
    for _ in range(21):
        torch.cuda.synchronize()
        began = time.perf_counter()
        for _ in range(200):
            launch()
        batches.append((time.perf_counter() - began) / 200 * 1e6)
    return statistics.median(batches)


def launch_us() -> dict[str, float]:
    x = torch.ones(256, device="cuda")
    a, b, c = (torch.ones(64, 64, device="cuda", dtype=torch.float16) for _ in range(3))
    return {
        "add": host_us(lambda: kernels.add[(1,)](x, x, x, 256, BLOCK=256)),
        "matmul": host_us(
            lambda: kernels.matmul[(1,)](a, b, c, 64, 64, 64, 64, 1, 64, 1, BM=64, BN=64, BK=64)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--only", default="*", metavar="GLOB")
    args = parser.parse_args()
    chosen = {name: build for name, build in workloads() if fnmatch.fnmatch(name, args.only)}
    if not chosen:
        parser.error(f"no row matches '{args.only}'")
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.uint8, device="cuda"))
    rows: dict[str, Any] = {}
    report = {
        "device": torch.cuda.get_device_name(),
        "compiler": triton.jit.__module__,
        "launch_us": launch_us(),
        "copy_gb_per_s": copy_gb_per_s(),
        "rows": rows,
    }
    for name, build in chosen.items():
        try:
            rows[name] = measure(build())
        except Exception as error:  # One failing row must not cost the others.
            rows[name] = {"failed": f"{type(error).__name__}: {error}"[:300]}
        args.output.write_text(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
