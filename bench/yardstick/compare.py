"""Print one run of measure.py against the vendor libraries and against another compiler's run."""

import statistics
from collections import defaultdict
from typing import Any

# Rows where Triton is over twice as slow as the vendor. They would dominate a mean.
CLIFFS = {"mem/add-odd-length", "gemm/bf16-ragged", "gemm/tf32-4096"}
Run = dict[str, Any]
Ratios = tuple[float, float, float]  # speed against the vendor, speed and compile time against the peer


def ratios(row: Run, other: Run) -> Ratios:
    return row["vendor_ms"] / row["ms"], other["ms"] / row["ms"], other["compile_ms"] / row["compile_ms"]


def copy_share(run: Run, row: Run) -> float:
    return float(row["moved"] / row["ms"] / 1e6 / run["copy_gb_per_s"])


def means(rows: dict[str, Ratios]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for name, row in rows.items():
        for group in (name.split("/")[0], "all", *(() if name in CLIFFS else ("all but cliffs",))):
            groups[group].append(row)
    return {
        group: [statistics.geometric_mean(c) for c in zip(*groups[group], strict=True)]
        for group in sorted(groups)
    }


def report(run: Run, peer: Run) -> bool:
    """Returns whether every row was correct in both runs."""
    print(f"{run['compiler']} against {peer['compiler']} on {run['device']}; ratios above 1 are wins")
    print(f"{'':28}{'ms':>8}{'rate':>14}{'x vendor':>10}{'x peer':>8}{'compile ms':>12}{'x peer':>8}")
    good = {}
    for name, other in peer["rows"].items():
        row = run["rows"].get(name, {"failed": "not run"})
        if reason := row.get("failed") or other.get("failed"):
            print(f"{name:28}FAILED {reason}")
            continue
        vendor, speed, build = good[name] = ratios(row, other)
        rate = (
            f"{row['flops'] / row['ms'] / 1e9:.0f} TFLOP/s"
            if row["flops"]
            else f"{copy_share(run, row):.0%} of copy"
        )
        print(
            f"{name:28}{row['ms']:8.3f}{rate:>14}{vendor:10.2f}{speed:8.2f}{row['compile_ms']:12.0f}{build:8.1f}"
        )
    for group, (vendor, speed, build) in means(good).items():
        print(f"{'geomean, ' + group:50}{vendor:10.2f}{speed:8.2f}{build:20.1f}")
    for kernel, us in run["launch_us"].items():
        print(f"launching {kernel}: {us:.1f} us, {peer['launch_us'][kernel] / us:.1f} x peer")
    print(f"copy: {run['copy_gb_per_s']:.0f} GB/s; {len(peer['rows']) - len(good)} rows failed")
    return len(good) == len(peer["rows"])
