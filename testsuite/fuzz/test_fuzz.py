"""A quick, fixed set of random kernels. sweep.py runs any number of them."""

import sys
from pathlib import Path

import pytest

import harness

SWEEP = Path(__file__).with_name("sweep.py")


def sweep(tool, out, *words, status):
    return harness.execute(sys.executable, SWEEP, "--tool", tool, "--out", out, *words, status=status)


@pytest.mark.parametrize(
    "target, first_seed, count",
    [
        *[("sm_90", 0, 50), ("sm_80", 1000, 30), ("sm_75", 2000, 10), ("sm_120", 3000, 10)],
        *[("gfx942", 4000, 30), ("gfx1100", 5000, 20), ("gfx1201", 6000, 10)],
    ],
)
def test_random_kernels(tmp_path, target, first_seed, count):
    words = "--device", f"sim:{target}", "--first-seed", first_seed, "--count", count, "--shrink", 0
    done = sweep(harness.COMMAND, tmp_path, *words, status=None)
    assert f"{count} passed, 0 failed" in done.stdout, done.stdout + done.stderr


def test_a_wrong_result_is_found_and_shrunk(tmp_path):
    faulty = tmp_path / "faulty"
    faulty.write_text(
        "#!/bin/sh\nsed 's/tl.maximum/tl.minimum/g' kernel.tk > swapped.tk\nshift 2\n"
        f'exec "{harness.COMMAND}" run swapped.tk "$@"\n'
    )
    faulty.chmod(0o755)
    done = sweep(faulty, tmp_path, "--count", 20, status=1)
    assert "wrong result" in done.stdout
    (kernel,) = tmp_path.glob("*/kernel.tk")
    body = kernel.read_text().partition("def kernel")[2]
    assert "tl.maximum" in body
    assert len(body.splitlines()) < 10
