"""TCC_KERNEL_CHECK=1. The programs, and what they assert, are in programs/checked.py."""

import sys
from pathlib import Path

import pytest

from harness import BUILD

PROGRAM = Path(__file__).parent / "programs" / "checked.py"
CHECKING = {"TCC_KERNEL_CHECK": 1, "PYTHONPATH": BUILD / "python"}


@pytest.mark.parametrize("name", ["on_the_host", "views"])
def test_host_memory(python, name):
    assert not python(PROGRAM, name, env=CHECKING).stderr


def test_a_gpus_memory_is_checked_on_copies(gpu):
    gpu.run(PROGRAM, "on_the_mock_gpu", program=sys.executable, env=CHECKING, unloads=False)
    assert gpu.calls("launch") == [] and gpu.calls("synchronize")
