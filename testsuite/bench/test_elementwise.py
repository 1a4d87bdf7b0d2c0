"""The solutions import `triton`, so their checks have a process of their own."""

import sys
from pathlib import Path

from harness import BUILD, execute


def test_what_the_judges_cases_do_not_reach():
    checks = Path(__file__).with_name("elementwise_checks.py")
    execute(
        sys.executable, "-m", "tcc_kernel", "-m", "pytest", "-q", checks, env={"PYTHONPATH": BUILD / "python"}
    )
