"""The kernels of kernels/ against their NumPy references, and the mistakes of bad/ and faulty/."""

import re
import shlex
from argparse import Namespace
from pathlib import Path

import pytest

import check
from harness import COMMAND, TIMEOUT, execute

HERE = Path(__file__).parent
MAIN_TARGETS = ["sm_80", "sm_90", "gfx942"]
OTHER_TARGETS = ["sm_75", "sm_86", "sm_89", "sm_100", "sm_120", "gfx90a", "gfx1100", "gfx1201"]
# Chips differ most in their matrix instructions and conversions.
ON_EVERY_TARGET = ["lang_dot_kinds", "lang_narrow_floats"]


def stems_and_targets():
    """Only the core cases are quick, and most cases meet the other targets only in `make sweep`."""
    for stem in sorted(path.stem for path in (HERE / "kernels").glob("*.tk")):
        for target in MAIN_TARGETS + OTHER_TARGETS:
            # The MFMA of gfx90a flushes subnormal halves, which some of the other cases' tolerances notice.
            if (target == "gfx90a" and not stem.startswith("core_")) or ("gfx" in target and "ptx" in stem):
                continue
            is_main = target in MAIN_TARGETS
            marks = [] if is_main and stem.startswith("core_") else [pytest.mark.slow]
            marks += [] if is_main or stem in ON_EVERY_TARGET else [pytest.mark.sweep]
            yield pytest.param(stem, target, marks=marks)


def jobs_of(stem):
    jobs, broken = check.collect([HERE / "kernels"], stem)
    assert jobs and not broken
    return jobs


@pytest.mark.parametrize(("stem", "target"), list(stems_and_targets()))
def test_runs_on_the_simulator(stem, target):
    options = Namespace(tcc=str(COMMAND), device=f"sim:{target}", timeout=TIMEOUT, check=target == "sm_90")
    problems = {
        job.name: check.attempt(lambda job: check.tcc_run(options, job), job) for job in jobs_of(stem)
    }
    assert not any(problems.values()), "\n".join(f"{name}: {text}" for name, text in problems.items() if text)


@pytest.mark.slow
@pytest.mark.parametrize(("stem", "target"), list(stems_and_targets()))
def test_becomes_machine_code(tcc, tmp_path, stem, target):
    flags = [] if target in ("sm_80", "gfx1100") else ["--guard"]
    binary = tmp_path / "kernel.elf"
    one_for_each_kernel = {job.case.kernel: job for job in jobs_of(stem)}
    for kernel, job in one_for_each_kernel.items():
        tcc(
            "compile",
            *job.specialised_words(),
            *("--target", target, *flags),
            "--emit",
            "cubin" if target.startswith("sm") else "hsaco",
            "-o",
            binary,
            env={"TCC_KERNEL_CHECK_FACTS": None},
        )
        assert binary.read_bytes().startswith(b"\x7fELF")
        assert kernel.encode() in binary.read_bytes()
        if target.startswith("gfx"):
            done = execute("llvm-readobj-22", "--all", binary)
            assert f"{kernel}.kd" in done.stdout and not done.stderr


def assert_blames_the_marked_line(path, messages):
    line = next(i for i, text in enumerate(path.read_text().splitlines(), 1) if "# error here" in text)
    assert re.search(rf"^{re.escape(str(path))}:{line}:\d+: error: .+\n.+\n *\^", messages, re.M), messages


@pytest.mark.parametrize("path", sorted((HERE / "bad").glob("*.tk")), ids=lambda path: path.stem)
def test_bad_source_is_refused(tcc, tmp_path, path):
    output = tmp_path / "kernel.ptx"
    done = tcc("compile", path, "--target", "sm_90", "-o", output, status=1)
    assert_blames_the_marked_line(path, done.stderr)
    assert not output.exists()


@pytest.mark.parametrize("target", MAIN_TARGETS)
@pytest.mark.parametrize("path", sorted((HERE / "faulty").glob("*.tk")), ids=lambda path: path.stem)
def test_fault_is_found(tcc, path, target):
    arguments = shlex.split(path.read_text().splitlines()[0].removeprefix("# args:"))
    assert_blames_the_marked_line(
        path, tcc("run", path, "--check", "--target", target, *arguments, status=1).stderr
    )
