"""Runs a listing of `--emit simt` as the C++ that it is."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from harness import execute

HERE = Path(__file__).parent


@dataclass
class Outcome:
    arrays: dict
    events: list  # the first thread's shuffles and barriers, such as ("xor", 16)


def with_fragments(line):
    return re.sub(r"&(\w+)((?:\[[^]]*\])+)", r"Fragment{&\1\2, sizeof \1[0] / sizeof \1\2}", line)


def literal(value):
    return float.hex(value) if isinstance(value, float) else f"(long){int(value) % 2**64}UL"


@pytest.fixture
def run_listing(tmp_path):
    def run(listing, grid, arguments):
        threads, lanes = re.search(r"is (\d+) threads, in warps of (\d+)", listing).groups()
        name, parameters = re.search(r"__global__ void (\w+)\((.*)\)", listing).groups()
        names = re.findall(r"(\w+?)(?:_1)?(?:,|$)", parameters)
        names = [each if each in arguments else f"{each}_1" for each in names]
        arrays = {each: arguments[each] for each in names if isinstance(arguments[each], np.ndarray)}
        for each, array in arrays.items():
            array.tofile(tmp_path / each)
        words = [f'File("{each}")' if each in arrays else literal(arguments[each]) for each in names]
        code = "\n".join(with_fragments(line) if " mma_m" in line else line for line in listing.splitlines())
        extents = ", ".join(map(str, (*grid, 1, 1)[:3]))
        passed = ", ".join(f"p{i}" for i in range(len(words)))
        (tmp_path / "listing.cc").write_text(
            f'#include "cuda_on_host.h"\nnamespace gpu {{\nnamespace listing {{\n{code}\n}}\n}}\n'
            f"using namespace gpu;\n{' '.join(f'auto p{i} = {word};' for i, word in enumerate(words))}\n"
            f"void body() {{ listing::{name}({passed}); }}\n"
            f"int main() {{ launch({{{extents}}}, {threads}, {lanes}, body); }}\n"
        )
        flags = ["-std=gnu++20", "-w", "-fwrapv", "-fsigned-char", f"-I{HERE}"]
        execute("c++", *flags, "listing.cc", "-o", "listing", cwd=tmp_path)
        log = execute(tmp_path / "listing", cwd=tmp_path).stdout
        return Outcome(
            {each: np.fromfile(tmp_path / each, array.dtype) for each, array in arrays.items()},
            [(kind, int(number)) for kind, number in map(str.split, log.splitlines())],
        )

    return run
