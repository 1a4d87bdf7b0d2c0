"""The `tcc-kernel` command of a wheel, whose program is inside the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.environ.setdefault("TCC_KERNEL_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / "tcc-kernel", ["tcc-kernel", *sys.argv[1:]])
