"""Ctrl-C. The programs are in programs/interrupted.py."""

import signal
from pathlib import Path

import pytest

from harness import heed_interrupts

PROGRAM = Path(__file__).parent / "programs" / "interrupted.py"


@pytest.mark.parametrize(
    "name, checks, printed",
    [("simulation", 0, "3 15\n"), ("simulation", 1, "3 15\n"), ("compiling", 0, ""), ("tuning", 0, "")],
)
def test_the_program_ends(python, name, checks, printed):
    env = {"TCC_KERNEL_CHECK": checks, "TCC_KERNEL_SIM_LIMIT_SCALE": "inf"}
    done = python(PROGRAM, name, env=env, status=-signal.SIGINT, preexec_fn=heed_interrupts)
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert done.stdout == printed
