"""These tests import the built package. What calls install() or needs the mock GPU has its own process."""

import sys

import pytest

from harness import BUILD, execute


@pytest.fixture(scope="session")
def python():
    """Runs Python with the package on its path: `python("-m", "tcc_kernel", path).stdout`."""

    def run(*words, env=None, **options):
        return execute(sys.executable, *words, env={"PYTHONPATH": BUILD / "python"} | (env or {}), **options)

    return run
