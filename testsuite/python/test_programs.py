"""Whole programs: answering as `triton`, the unpacked tarball, and the examples."""

import os
import runpy
import sysconfig
from pathlib import Path

import pytest

from harness import BUILD, EXAMPLES

PROGRAMS = Path(__file__).parent / "programs"
ALIAS_OUTPUT = """['--word'] 3.6.0 3.6.0
True False False 9
triton.language.extra.intel
[16]
tcc_kernel.runtime.autotuner
"""
DYNAMO = """import tcc_kernel
tcc_kernel.install()
import torch, torch._dynamo, torch._inductor.runtime.triton_compat as compat
print(torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1)).item(), compat.triton.__name__)"""


@pytest.fixture
def without_triton(tmp_path):
    """An environment in which `python -S` has every package but Triton."""
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith("triton"):
            (tmp_path / entry.name).symlink_to(entry)
    return {"PYTHONPATH": os.pathsep.join(map(str, (BUILD / "python", tmp_path)))}


def test_a_script_and_its_children(python, without_triton):
    done = python("-S", "-m", "tcc_kernel", PROGRAMS / "alias.py", "--word", env=without_triton, status=3)
    assert done.stdout == ALIAS_OUTPUT


def test_a_module_beside_real_triton(python):
    assert python("-m", "tcc_kernel", "-m", "alias", "--word", cwd=PROGRAMS, status=3).stdout == ALIAS_OUTPUT


@pytest.mark.slow
def test_dynamo_still_works(python):
    assert python("-c", DYNAMO).stdout == "2.0 tcc_kernel\n"


def test_importing_needs_neither_pytorch_nor_triton(python):
    code = "import sys, tcc_kernel; print({'torch', 'triton', 'numpy'} & set(sys.modules))"
    assert python("-c", code).stdout == "set()\n"


def test_install_comes_too_late(python):
    done = python("-c", "import triton, tcc_kernel; tcc_kernel.install()", status=1)
    assert "Triton has been imported already" in done.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "usage:"),
        (["-m"], "usage:"),
        (["absent.py"], "no file 'absent.py'"),
        (["-m", "absent"], "no module"),
    ],
)
def test_wrong_usage(python, words, message):
    assert message in python("-m", "tcc_kernel", *words, status=2).stderr


@pytest.mark.slow
def test_the_tarball_has_the_package(python, installed):
    env = {"PYTHONPATH": installed / "python"}
    assert (
        python("-m", "tcc_kernel", PROGRAMS / "alias.py", "--word", env=env, status=3).stdout == ALIAS_OUTPUT
    )


@pytest.mark.filterwarnings("error::tcc_kernel.errors.KernelWarning")
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_examples(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert "agree with PyTorch's" in capsys.readouterr().out
