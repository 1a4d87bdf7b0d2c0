"""These tests hold Triton and the built package in one process, each under its own name."""

import sys

from harness import BUILD

sys.path.insert(0, str(BUILD / "python"))
