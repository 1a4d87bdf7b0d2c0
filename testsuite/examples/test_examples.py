"""Each example compiles with no further argument, and gives NumPy's answer."""

import numpy as np
import pytest

from harness import EXAMPLES, build_c_program, execute


def layer_norm(x, weight, bias):
    return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias


ROWS = "--grid 3 x=randn:fp32:3x781 out=zeros:fp32:3x781 columns=781"
# Each has its arguments, its result's name, that result from the arrays in their order, and a tolerance.
RUNS = {
    "add": ("--grid 2 x=randn:fp32:1500 y=randn:fp32:1500 out=zeros:fp32:1500 n=1500", "out", np.add, 1e-6),
    "softmax": (ROWS, "out", lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-7),
    "layer_norm": (f"{ROWS} weight=randn:fp32:781 bias=randn:fp32:781", "out", layer_norm, 1e-5),
    "cumsum": (f"{ROWS} BLOCK=256", "out", lambda x: x.cumsum(1), 1e-4),
    "histogram": (
        "--grid 3 x=randn:i32:2500 counts=zeros:i32:2 n=2500 BINS=2",
        "counts",
        lambda x: [np.sum(x == 0), np.sum(x == 1)],
        0,
    ),
    "matmul": (
        "--grid 6 a=randn:fp16:300x72 b=randn:fp16:72x136 c=zeros:fp16:300x136 M=300 N=136 K=72 GROUP=2",
        "c",
        np.matmul,
        2e-2,
    ),
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.tk")), ids=lambda path: path.stem)
def test_compiles_as_it_is(tcc, path):
    done = tcc("compile", path)
    assert f".entry {path.stem}(" in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize("name", RUNS)
def test_agrees_with_numpy(tcc, tmp_path, name):
    arguments, result, reference, tolerance = RUNS[name]
    names = [word.partition("=")[0] for word in arguments.split() if ":" in word]
    saves = [f"--save={array}={tmp_path}/{array}.npy" for array in names]
    tcc("run", EXAMPLES / f"{name}.tk", *arguments.split(), *saves)
    arrays = {array: np.load(tmp_path / f"{array}.npy").astype(np.float64) for array in names}
    got = arrays.pop(result)
    np.testing.assert_allclose(got, reference(*arrays.values()), rtol=0, atol=tolerance)


def test_the_c_program(tmp_path):
    program = build_c_program(tmp_path / "add", EXAMPLES / "add.c")
    assert "3000 of 3000 sums are right" in execute(program, EXAMPLES / "add.tk").stdout
