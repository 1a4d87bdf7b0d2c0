"""The `tcc-kernel` command of a wheel, whose program is inside the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "bin" / "tcc-kernel", ["tcc-kernel", *sys.argv[1:]])
