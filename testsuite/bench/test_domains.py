"""Runs domains_checks.py in a process where `import triton` gives this compiler."""

import sys
from pathlib import Path

from harness import BUILD, execute


def test_the_domains_sizes_references_and_prompts():
    words = ("-m", "tcc_kernel", "-m", "pytest", "-q", Path(__file__).with_name("domains_checks.py"))
    assert " passed" in execute(sys.executable, *words, env={"PYTHONPATH": BUILD / "python"}).stdout
