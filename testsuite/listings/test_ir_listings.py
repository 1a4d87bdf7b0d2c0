"""`--emit block` and `--emit layout`: names, source lines and the legend, and the generic form."""

import re

import numpy as np
import pytest

from harness import EXAMPLES, execute

HEAD = "import triton\nimport triton.language as tl\n\n\n"
ALIGNED_MATMUL = [EXAMPLES / "matmul.tk", "a=*fp16:16", "b=*fp16:16", "c=*fp16:16", "N=i32:16", "K=i32:16"]


@pytest.fixture
def listing_of(tcc, tmp_path):
    def emit(body, stage="block"):
        lines = "".join(f"    {line}\n" for line in body.splitlines())
        (tmp_path / "kernel.tk").write_text(f"{HEAD}@triton.jit\ndef kernel(p, n):\n{lines}")
        return tcc(
            "compile", tmp_path / "kernel.tk", "p=*fp32", "n=i32", "-t", "sm_90", "--emit", stage
        ).stdout

    return emit


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = tl.load(p)\nx = x * 0.1\ntl.store(p, x)", "%x_1 = arith.mulf %x, 0.1 : f32"),
        ("x_1 = tl.load(p)\nx = x_1 + x_1\nx = x * x\ntl.store(p, x)", "%x_2 = arith.mulf %x, %x : f32"),
        (
            "a, b = tl.split(tl.load(p + tl.arange(0, 8).reshape(4, 2)))\ntl.store(p, tl.sum(a - b))",
            "%a, %b = tt.split",
        ),
        (
            "s = 0.0\nfor k in range(n):\n    s += tl.load(p + k)\ntl.store(p, s)",
            "%k = 0 to %n step 1 (%s_1 = 0.0)",
        ),
        ("while n > 1:\n    n = n // 3\ntl.store(p, n)", "%n_1 = scf.while (%n_2 = %n) : i32 {"),
        ("x = tl.load(p)\nif n > 0:\n    x = x + 1\ntl.store(p, x)", "%x_1 = scf.if"),
        (
            "größe = tl.load(p, mask=n > 0, other=2.0)\ntl.store(p, größe)",
            "%größe = tt.load %p, mask %0, other 2.0",
        ),
    ],
)
def test_values_have_their_variables_names(listing_of, body, expected):
    assert expected in listing_of(body)


def test_the_versions_of_an_access_keep_its_name_and_their_test_has_none(tcc):
    text = tcc("compile", EXAMPLES / "softmax.tk", "-t", "sm_90", "--emit", "layout").stdout
    assert re.findall(r"%row\w* = (\S+)", text) == ["scf.if", "tt.load", "tt.load"]


def test_each_op_is_under_its_source_line(tcc, tmp_path):
    (tmp_path / "helpers.py").write_text(f"{HEAD}@triton.jit\ndef twice(x):\n    return x + x\n")
    (tmp_path / "main.py").write_text(
        f"from helpers import twice\n{HEAD}@triton.jit\ndef kernel(p):\n"
        "    x = tl.load(p)\n    tl.store(p, twice(x))\n"
    )
    assert tcc("compile", tmp_path / "main.py", "p=*fp16:16", "--emit", "block").stdout == (
        "func.func @kernel(%p: *f16:16) {\n"
        "    // 8: x = tl.load(p)\n"
        "    %x = tt.load %p : f16\n"
        "    // helpers.py:7: return x + x\n"
        "    %0 = arith.addf %x, %x : f16\n"
        "    // 9: tl.store(p, twice(x))\n"
        "    tt.store %p, %0\n"
        "}\n"
    )


@pytest.mark.parametrize("stage", ["block", "layout", "simt"])
def test_the_users_text_cannot_drive_a_terminal(listing_of, stage):
    text = listing_of('tl.device_print("\\x1b[2J\\n", n)  # \x1b[31m' + "é" * 200, stage)
    assert "[2J" in text and "[31m" in text
    assert all(line.isprintable() and len(line) < 200 for line in text.splitlines())


@pytest.mark.parametrize("target", ["sm_90", "sm_80", "gfx942"])
def test_the_legend_has_each_layout_once_and_its_formulas_cover_the_block(tcc, target):
    text = tcc("compile", *ALIGNED_MATMUL, "-t", target, "--emit", "layout").stdout
    legend, _, code = text.partition("func.func")
    assert sorted(re.findall(r"#(\w+):", legend)) == sorted(set(re.findall(r"\] #(\w+)", code)))
    lanes = int(re.search(r"lane is thread % (\d+)", legend)[1])
    for name, formulas, rest in re.findall(r"#(layout\d+): a thread holds (\[.*\])(.*)", legend):
        limits = {"thread": 4 * lanes} | {counter: int(n) for counter, n in re.findall(r"(\w) < (\d+)", rest)}
        values = dict(zip(limits, np.indices(list(limits.values())), strict=True))
        values["warp"], values["lane"] = divmod(values["thread"], lanes)
        holders = np.zeros(eval(re.search(rf"(\[[\d, ]+\]) #{name}\b", code)[1]), int)
        coordinates = eval(formulas.replace("/", "//"), values)
        np.add.at(holders, tuple(axis + 0 * values["thread"] for axis in coordinates), 1)
        copies = re.search(r"(\d+) threads hold each", rest)
        assert (holders == (int(copies[1]) if copies else 1)).all(), name


@pytest.mark.parametrize(
    "words",
    [
        [*ALIGNED_MATMUL, "-t", "sm_90", "--guard"],
        [*ALIGNED_MATMUL, "-t", "gfx942"],
        [EXAMPLES / "cumsum.tk", "-t", "sm_80"],
    ],
)
@pytest.mark.parametrize("stage", ["block", "layout"])
def test_mlir_opt_reads_the_generic_form(tcc, words, stage):
    text = tcc("compile", *words, "--emit", stage, "--generic").stdout
    again = execute("mlir-opt-22", "--allow-unregistered-dialect", input=text).stdout
    ops = re.compile(r'"tt\.\w+"|\b(?:arith|scf|math)\.\w+')
    assert ops.findall(again) == ops.findall(text) != []


def test_names_and_dumps_leave_the_code_alone(tcc, tmp_path):
    source = (EXAMPLES / "cumsum.tk").read_text()
    (tmp_path / "renamed.tk").write_text(source.replace("carried", "c").replace("offsets", "places"))
    plain = tcc("compile", EXAMPLES / "cumsum.tk", "-t", "sm_90", env={"TCC_KERNEL_CHECK_FACTS": None}).stdout
    words = ["-t", "sm_90", "--dump-dir", tmp_path / "dumps"]
    assert (
        tcc("compile", tmp_path / "renamed.tk", *words, env={"TCC_KERNEL_CHECK_FACTS": None}).stdout == plain
    )
