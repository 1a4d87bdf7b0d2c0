"""Runs a kernel and keeps what the compiler made of it. TCC_KERNEL_TEST_DEVICE=cuda uses a Hopper GPU."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest


@dataclass
class Outcome:
    arrays: dict
    layout_ir: str
    llvm_ir: str
    used_general_variant: bool
    messages: str


@pytest.fixture
def launch(tcc, tmp_path):
    def run(file, kernel, grid, *options, **arguments):
        device = os.environ.get("TCC_KERNEL_TEST_DEVICE", "sim:sm_90")
        words = ["--kernel", kernel, "--grid", ",".join(map(str, grid)), "--device", device, *options]
        arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
        for name, value in arguments.items():
            words.append(f"{name}={tmp_path / name}.npy" if name in arrays else f"{name}={value!r}")
        for name, value in arrays.items():
            np.save(tmp_path / name, np.ascontiguousarray(value))
            words += ["--save", f"{name}={tmp_path / name}.npy"]
        dumps = tmp_path / "dumps"
        done = tcc("run", Path(__file__).parent / file, *words, "--dump-dir", dumps, "--generic")
        last_dump = max(dumps.glob("[0-9]*-barriers.mlir"), key=lambda path: int(path.name.split("-")[0]))
        return Outcome(
            {name: np.load(tmp_path / f"{name}.npy") for name in arrays},
            last_dump.read_text(),
            next(dumps.glob("[0-9]*.ll")).read_text(),
            any(dumps.glob("general-*")),
            done.stderr,
        )

    return run
