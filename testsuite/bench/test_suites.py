"""The suites' own checks, and the choice of vLLM's baseline. test_judge.py runs their cases."""

import importlib.util
import sys
from pathlib import Path

import pytest

from harness import BUILD, execute

STAND_IN = "def hadacore_transform(x, inplace=True): return x.fill_(7).view(x.shape)"
PROBE = """
import sys, torch
from tcc_kernel.bench import suites
operator, x = suites.entries("vllm")["vllm13::hadacore_transform"].operator, torch.ones(1, 4)
assert "vllm._custom_ops" not in sys.modules
assert operator.overloads["default"].baseline(x) is x
print(operator.baseline.name, operator.baseline.is_library, x[0].tolist())
"""


@pytest.mark.parametrize("part", ["aten", "elementwise", "cublas", "vllm", "domains"])
def test_what_the_judges_cases_do_not_reach(part):
    """In a process apart, where `import triton` gives this compiler."""
    checks = Path(__file__).with_name(f"{part}_checks.py")
    words = ("-m", "tcc_kernel", "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", checks)
    assert " passed" in execute(sys.executable, *words, env={"PYTHONPATH": BUILD / "python"}).stdout


def test_the_baseline_is_vllm_once_it_is_installed(tmp_path):
    (tmp_path / "vllm").mkdir()
    (tmp_path / "vllm/__init__.py").touch()
    (tmp_path / "vllm/_custom_ops.py").write_text(STAND_IN)
    done = execute(sys.executable, "-c", PROBE, env={"PYTHONPATH": f"{BUILD / 'python'}:{tmp_path}"})
    assert done.stdout == "vLLM True [7.0, 7.0, 7.0, 7.0]\n"


@pytest.mark.skipif(importlib.util.find_spec("vllm") is not None, reason="vLLM is installed")
def test_the_reference_is_no_library():
    done = execute(sys.executable, "-c", PROBE, env={"PYTHONPATH": BUILD / "python"})
    assert done.stdout == "PyTorch reference False [2.0, 0.0, 0.0, 0.0]\n"
