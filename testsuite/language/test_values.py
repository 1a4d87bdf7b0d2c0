"""Runs the examples in the docstrings of values/*.tk on the simulator.

An example is a line `ARGUMENTS -> EXPECTED`. The arguments are written as on the command line; those named in
capitals are constants, and no other is specialised. EXPECTED is Python with NumPy as `np`. It is compared
with all that the function returns, flattened: exactly, or to a relative tolerance given after `~`.
"""

import ast
import shlex
from pathlib import Path

import numpy as np
import pytest

VALUES = Path(__file__).parent / "values"
UNWRITTEN = -12345.5

CALLER = """
import triton
import triton.language as tl
from {module} import {function}

@triton.jit
def write(out, value):
    if isinstance(value, tuple):
        for item in value:
            out = write(out, item)
        return out
    tl.store(out + tl.arange(0, value.numel), tl.ravel(value).to(tl.float64))
    return out + value.numel

@triton.jit(do_not_specialize={run_time})
def caller(results, {parameters}):
    write(results, {function}({keywords}))
"""


def examples():
    for path in sorted(VALUES.glob("*.tk")):
        for node in ast.parse(path.read_text()).body:
            text = ast.get_docstring(node) if isinstance(node, ast.FunctionDef) else None
            lines = [line.split("->") for line in (text or "").splitlines() if "->" in line]
            for index, (arguments, expected) in enumerate(lines):
                name = f"{path.stem}:{node.name}:{index}"
                yield pytest.param(path.stem, node.name, shlex.split(arguments), expected, id=name)


def flatten(value):
    if isinstance(value, tuple | list):
        return np.concatenate([flatten(item) for item in value])
    return np.asarray(value, np.float64).ravel()


@pytest.mark.parametrize(("module", "function", "arguments", "expected"), list(examples()))
def test_example(tcc, tmp_path, module, function, arguments, expected):
    formula, _, tolerance = expected.partition(" ~ ")
    wanted = np.append(flatten(eval(formula, {"np": np, "inf": np.inf, "nan": np.nan})), UNWRITTEN)
    names = [argument.split("=")[0] for argument in arguments]
    source, results = tmp_path / "caller.tk", tmp_path / "results.npy"
    source.write_text(
        CALLER.format(
            module=module,
            function=function,
            run_time=[name for name in names if not name.isupper()],
            parameters=", ".join(name + ": tl.constexpr" * name.isupper() for name in names),
            keywords=", ".join(f"{name}={name}" for name in names),
        )
    )
    np.save(results, np.full(wanted.size, UNWRITTEN))
    options = ("-I", VALUES, "--grid", 1, "--device", "sim:sm_80", "--save", f"results={results}")
    tcc("run", source, *options, f"results={results}", *arguments)
    np.testing.assert_allclose(np.load(results), wanted, rtol=float(tolerance or 0))
