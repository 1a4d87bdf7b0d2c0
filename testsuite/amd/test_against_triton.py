"""The table of bench/yardstick/amd_code.py must go on holding."""

import sys

import pytest

from harness import COMMAND, ROOT, execute


@pytest.mark.slow
def test_code_is_as_lean_as_tritons(tmp_path):
    env = {"TRITON_CACHE_DIR": tmp_path, "TCC_KERNEL_CHECK_FACTS": None}
    table = execute(sys.executable, ROOT / "bench/yardstick/amd_code.py", "--tcc", COMMAND, env=env).stdout
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
    assert len(rows) > 20
    assert {row[0]: row[-1] for row in rows if row[-1]} == {}
