"""Seeded random nests of branches, loops and early exits give what Python gives for the same text."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

FUNCTIONS, INPUTS, DEPTH = 8, 12, 3


def statements(rng, depth, in_loop):
    return [line for _ in range(rng.randint(1, 3)) for line in statement(rng, depth, in_loop)]


def statement(rng, depth, in_loop):
    target, source = rng.sample("abc", 2)
    test = f"{source} % {rng.randint(2, 4)} == {rng.randint(0, 1)}"
    exit_ = rng.choice(["return a + b * 3 + c * 7", *["break", "continue"] * in_loop])
    kind = rng.randrange(10 if depth else 4)
    if kind < 3:
        return [f"{target} = ({target} * 3 + {source} + {rng.randint(1, 9)}) % 1009"]
    if kind == 3:
        return [f"if {test}:", f"    {exit_}"]

    def body(in_loop, last=None):
        return ["    " + line for line in statements(rng, depth - 1, in_loop) + [last] * bool(last)]

    if kind < 6:
        ending = rng.choice([None, exit_])
        return [f"if {rng.choice([test, test, 'True'])}:", *body(in_loop, ending), "else:", *body(in_loop)]
    count = f"k{depth}"
    if kind == 6:
        return [f"{count} = 0", f"while {count} < 3:", f"    {count} += 1", *body(True)]
    bounds = rng.choice([f"range({source} % 4)", f"range(4, 0, -1 - {source} % 2)", "tl.static_range(2)"])
    return [f"for {count} in {bounds}:", f"    {target} += {count}", *body(True)]


@pytest.mark.parametrize("seed", range(6))
def test_against_python(tcc, tmp_path, seed):
    rng = random.Random(seed)
    bodies = [["b, c = 1, 2", *statements(rng, DEPTH, False), "return a + b + c"] for _ in range(FUNCTIONS)]
    text = "".join(
        f"@triton.jit\ndef f{i}(a):\n" + "".join(f"    {line}\n" for line in body)
        for i, body in enumerate(bodies)
    )
    names = {"triton": SimpleNamespace(jit=lambda f: f), "tl": SimpleNamespace(static_range=range)}
    exec(text, names)
    expected = [names[f"f{i}"](a) for a in range(INPUTS) for i in range(FUNCTIONS)]

    source, results = tmp_path / "nest.tk", tmp_path / "out.npy"
    stores = "".join(f"    tl.store(out + a * {FUNCTIONS} + {i}, f{i}(a))\n" for i in range(FUNCTIONS))
    source.write_text(
        f"import triton\nimport triton.language as tl\n{text}"
        f"@triton.jit\ndef kernel(out):\n    a = tl.program_id(0)\n{stores}"
    )
    options = ("--grid", INPUTS, "--num-warps", 1, "--device", "sim:sm_80", "--save", f"out={results}")
    tcc("run", source, *options, f"out=zeros:i32:{len(expected)}")
    assert np.load(results).tolist() == expected
