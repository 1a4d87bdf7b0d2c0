#!/usr/bin/env python3
"""Compare tcc-kernel with Triton and the vendor's libraries, on the same kernels and in one sitting.

Needs PyTorch and Triton, `tcc_kernel` installed or on PYTHONPATH, and but for --compile-only a Hopper GPU.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import compare

HERE = Path(__file__).parent
OURS, TRITON = [sys.executable, "-m", "tcc_kernel"], [sys.executable]


def compare_compiles() -> None:
    ours, theirs = (
        json.loads(subprocess.check_output([*python, HERE / "source_to_ptx.py"])) for python in (OURS, TRITON)
    )
    print(f"{'source to PTX':32}{'ms':>8}{'Triton ms':>12}{'x':>8}")
    for name, ms in ours.items():
        print(f"{name:32}{ms:8.1f}{theirs[name]:12.1f}{theirs[name] / ms:8.1f}")
    print(f"{'geomean':52}{statistics.geometric_mean(theirs[name] / ms for name, ms in ours.items()):8.1f}")


def compare_runs(folder: Path, only: str) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    results = [folder / "tcc-kernel.json", folder / "triton.json"]
    for python, result in zip((OURS, TRITON), results, strict=True):
        subprocess.run([*python, HERE / "measure.py", result, "--only", only], check=True)
    return compare.report(*(json.loads(result.read_text()) for result in results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", metavar="GLOB", help="rows to time, such as 'gemm/*'")
    parser.add_argument("--compile-only", action="store_true", help="time only the way from source to PTX")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="keep the figures here, as JSON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        correct = options.compile_only or compare_runs(options.output or Path(scratch), options.only)
    compare_compiles()
    return 0 if correct else 1


if __name__ == "__main__":
    sys.exit(main())
