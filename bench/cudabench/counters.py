"""The paper's Performance-Score, from Nsight Compute's counters of a program's own run."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterable

INSTRUCTIONS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum.per_cycle_elapsed"
METRICS = {
    **{name: INSTRUCTIONS.format(name) for name in ("fadd", "fmul", "ffma")},
    "clock": "smsp__cycles_elapsed.avg.per_second",
    "peak_ffma": "sm__sass_thread_inst_executed_op_ffma_pred_on.sum.peak_sustained",
    "peak_clock": "sm__cycles_elapsed.avg.per_second",
    "traffic": "dram__bytes.sum.per_second",
    "peak_bytes": "dram__bytes.sum.peak_sustained",
    "memory_clock": "dram__cycles_elapsed.avg.per_second",
}
# Left to itself it would lock the clocks, of a card that others may be using.
OPTIONS = [
    "--clock-control",
    "none",
    "--csv",
    "--print-units",
    "base",
    "--metrics",
    ",".join(METRICS.values()),
]


def score_kernel(values: dict[str, list[float]]) -> tuple[float, dict[str, float]]:
    """With its FLOPs a second. Each counter is averaged over the kernel's launches."""
    mean = {name: statistics.fmean(values[metric]) for name, metric in METRICS.items()}
    flops = (mean["fadd"] + mean["fmul"] + 2 * mean["ffma"]) * mean["clock"]
    compute = flops / (2 * mean["peak_ffma"] * mean["peak_clock"])
    bandwidth = mean["traffic"] / (mean["peak_bytes"] * mean["memory_clock"])
    return flops, {
        "score": max(compute, bandwidth),
        "compute_efficiency": compute,
        "bandwidth_utilization": bandwidth,
    }


def score(log: Iterable[str]) -> dict[str, float] | None:
    """Of the kernel with the most FLOPs a second, or with none, the most traffic. None if counters lack."""
    kernels: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    try:
        for row in csv.DictReader(line for line in log if line.startswith('"')):
            value = float(row["Metric Value"].replace(",", ""))
            kernels[row["Kernel Name"]][row["Metric Name"]].append(value)
        scores = map(score_kernel, kernels.values())
        return max(scores, key=lambda each: (each[0], each[1]["bandwidth_utilization"]))[1]
    except (KeyError, ValueError, AttributeError, ZeroDivisionError, csv.Error):
        return None
