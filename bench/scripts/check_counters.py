"""Compares the counts of `tcc-kernel explain` with what Nsight Compute measures on an NVIDIA GPU.

    python bench/scripts/check_counters.py

It needs `tcc-kernel` and `ncu` on the PATH, PyTorch and tcc_kernel. The status is 1 if any count differs.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import tcc_kernel

tcc_kernel.install()

import counter_kernels  # noqa: E402

METRICS = {
    "global load requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global load sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global store requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global store sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "shared load wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "shared load conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "shared store wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
    "shared store conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "registers": "launch__registers_per_thread",
}


def explain(launch: counter_kernels.Launch, program: int) -> Any:
    words = ["tcc-kernel", "explain", counter_kernels.__file__, "--kernel", launch.kernel, "--json"]
    words += ["x=*fp32:16", "out=*fp32:16", f"--grid={launch.programs}", f"--program={program}"]
    words += [f"--example={name}={value}" for name, value in launch.integers.items()]
    return json.loads(subprocess.check_output(words))


def predict(launch: counter_kernels.Launch) -> Counter[str]:
    counts = Counter[str]()
    for program in range(launch.programs):
        facts = explain(launch, program)
        counts["registers"] = facts["registers"]
        for finding in facts["findings"]:
            if finding["type"] == "global":
                counts[f"global {finding['kind']} requests"] += finding["requests"]
                counts[f"global {finding['kind']} sectors"] += finding["sectors"]
            elif finding["type"] == "shared":
                counts[f"shared {finding['kind']} wavefronts"] += finding["wavefronts"]
                counts[f"shared {finding['kind']} conflicts"] += finding["wavefronts"] - finding["ideal"]
    return counts


def launch_all() -> None:
    import torch

    x, out = (torch.empty(counter_kernels.BUFFER_ELEMENTS, device="cuda") for _ in range(2))
    for launch in counter_kernels.LAUNCHES:
        getattr(counter_kernels, launch.kernel)[(launch.programs,)](x, out, **launch.integers)
    torch.cuda.synchronize()


def measure() -> dict[tuple[str, str], int]:
    """By kernel and metric."""
    words = ["ncu", "--csv", "--clock-control=none", f"--metrics={','.join(METRICS.values())}"]
    done = subprocess.run(
        [*words, sys.executable, Path(__file__), "--launch"], stdout=subprocess.PIPE, text=True
    )
    rows = list(csv.DictReader(line for line in done.stdout.splitlines() if line.startswith('"')))
    if done.returncode or not rows:
        sys.exit(f"ncu measured nothing:\n{done.stdout}")
    return {
        (row["Kernel Name"], row["Metric Name"]): int(row["Metric Value"].replace(",", "")) for row in rows
    }


def compare() -> int:
    measured = measure()
    differences = 0
    print(f"{'kernel':12} {'count':24} {'explain':>8} {'ncu':>8}")
    for launch in counter_kernels.LAUNCHES:
        predicted = predict(launch)
        for name, metric in METRICS.items():
            ours, theirs = predicted[name], measured[launch.kernel, metric]
            differences += ours != theirs
            if ours or theirs:
                print(
                    f"{launch.kernel:12} {name:24} {ours:8} {theirs:8}{'' if ours == theirs else '  differs'}"
                )
    print(f"{differences} of {len(counter_kernels.LAUNCHES) * len(METRICS)} counts differ")
    return 1 if differences else 0


if __name__ == "__main__":
    if sys.argv[1:] == ["--launch"]:
        launch_all()
    else:
        sys.exit(compare())
