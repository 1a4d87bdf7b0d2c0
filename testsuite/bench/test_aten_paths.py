"""The solutions replace `triton`, so their own tests run in a process apart."""

import sys
from pathlib import Path

from harness import BUILD, execute


def test_the_paths_that_small_cases_do_not_take():
    checks = Path(__file__).with_name("aten_paths.py")
    words = ("-m", "tcc_kernel", "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", checks)
    assert " passed" in execute(sys.executable, *words, env={"PYTHONPATH": BUILD / "python"}).stdout
