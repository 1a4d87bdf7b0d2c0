import json

import pytest


@pytest.fixture
def explain(tcc):
    """Gives the facts. Registers are left unknown unless `env` says otherwise, which saves running ptxas."""

    def run(*words, env=None):
        settings = {"TCC_KERNEL_PTXAS": "", "TCC_KERNEL_CHECK_FACTS": None} | (env or {})
        return json.loads(tcc("explain", *words, "--json", env=settings).stdout)

    return run


@pytest.fixture
def kernel_file(tmp_path):
    """Writes a kernel `k` with these parameters and lines. Its first line is line 4 of the file."""

    def write(parameters, *lines, name="kernel.tk"):
        body = "".join(f"    {line}\n" for line in lines)
        path = tmp_path / name
        path.write_text(f"import triton, triton.language as tl\n@triton.jit\ndef k({parameters}):\n{body}")
        return path

    return write
