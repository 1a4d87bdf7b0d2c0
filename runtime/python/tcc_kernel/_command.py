"""The `tcc-kernel` command of a wheel, whose program is inside the package."""

import os
import sys
from pathlib import Path


def program() -> Path:
    """In a build or an installation, it is in bin/ beside python/."""
    package = Path(__file__).resolve().parent
    inside = package / "bin" / "tcc-kernel"
    return inside if inside.exists() else package.parents[1] / "bin" / "tcc-kernel"


def main() -> None:
    os.environ.setdefault("TCC_KERNEL_PYTHON", sys.executable)
    os.execv(program(), ["tcc-kernel", *sys.argv[1:]])
