"""Reading a file's globals and imports without running it."""

import re

import pytest

HEADER = "import triton\nimport triton.language as tl\n"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(HEADER + text)


def compile_showing(tcc, root, host_code, expression, status=0, path="main.py"):
    write(root, {path: f"{host_code}\n@triton.jit\ndef kernel():\n    tl.static_print({expression})\n"})
    return tcc("compile", root / path, "--kernel", "kernel", "--emit", "block", status=status).stderr


def shown(stderr):
    return re.findall(r": note: (.*)", stderr)[-1]


@pytest.mark.parametrize(
    ("host_code", "expression", "expected"),
    [
        ("import torch\nX = torch.ones(3)\nY = 4\nprint(X)", "Y", "4"),
        ("X = 1\nY = X + 1\nX = Y * 10\nX += 1", "X, Y", "21 2"),
        ("A, (B, C) = 1, (2, 3)\nD = E = tl.constexpr(A + C)", "B, D, E.value", "2 4 4"),
        ("X: tl.constexpr = (1, 'a')\nT = tl.float16", "X, T", "(1, 'a') fp16"),
        ("F = False\nif F:\n    X = 1\nelif not F:\n    X = 2\nelse:\n    X = 3", "X", "2"),
        ("X = 1\nif __name__ == '__main__':\n    X = 2", "X", "1"),
        ("try:\n    from tl_old import exp\nexcept ImportError:\n    exp = tl.exp", "exp", "tl.exp"),
        ("try:\n    from triton.language.math import tanh\nexcept ImportError:\n    tanh = 5", "tanh", "5"),
        (
            "from triton.language import *\nfrom math import pi as half_turn",
            "int32, half_turn > 3",
            "int32 True",
        ),
        ("X = 1\nfor i in (1, 2):\n    def f():\n        X = 2\n    g([X for X in 'a'])", "X", "1"),
        ("X = (1,)\nif __name__ == '__main__':\n    X.append(2)", "X", "(1,)"),
        ("X = [1]\ndef f(X):\n    X.append(2)\n    tl.sort(X)\nimport os\nos.X = 2", "X", "(1,)"),
        ("W = 6\nX = f'0f{1065353216:08X} {2.5!r:>{W}}'", "X", "0f3F800000    2.5"),
        ("from enum import *\nclass E(IntEnum):\n A = auto()\n B = 5\n C = auto()", "E.A, E.C", "1 6"),
        ("import tcc_kernel.language as own", "own.load is tl.load", "True"),
        ("import enum\nclass Mode(enum.IntEnum):\n    A = 0\n    B = A + 1", "Mode.B, Mode.A.value", "1 0"),
        (
            "import typing\nclass P(typing.NamedTuple):\n    x: int\n    y: int = 7",
            "P(1), P(y=2, x=3).y",
            "P(x=1, y=7) 2",
        ),
        ("from collections import namedtuple\nP = namedtuple('P', 'x, y')", "P(1, 2).y", "2"),
        (
            "@triton.constexpr_function\ndef f(n):\n    k = 0\n"
            "    while n > 1:\n        n //= 2\n        k += 1\n    return k",
            "f(40)",
            "5",
        ),
        (
            "def double(x):\n    return 2 * x\nX = double(4)\nfast = triton.jit(double)",
            "X, fast(1)",
            "8 int32",
        ),
        ("X = 1\ndef f(x=X):\n    return x, X\nX = 2", "f()", "(1, 2)"),
        ("class C:\n    N = 3\n    def f(x=N):\n        return x", "C.f()", "3"),
    ],
)
def test_globals(tcc, tmp_path, host_code, expression, expected):
    stderr = compile_showing(tcc, tmp_path, host_code, expression)
    assert shown(stderr) == expected
    assert "warning" not in stderr


def test_a_kernels_header_has_the_names_of_its_own_line(tcc, tmp_path):
    text = """from __future__ import annotations
T, N = tl.int8, 1
@triton.jit
def kernel(x: T, y: Later, B: tl.constexpr = N):
    tl.static_print(x, y, B, N)
T, N, Later = tl.int16, 2, tl.int64
"""
    (tmp_path / "main.py").write_text(text.replace("\n", "\n" + HEADER, 1))
    assert shown(tcc("compile", tmp_path / "main.py", "--emit", "block").stderr) == "int8 int64 1 2"


def test_a_choice_by_host_code_is_reported(tcc, tmp_path):
    stderr = compile_showing(tcc, tmp_path, "import os\nif os.getenv('X'):\n    X = 1\nelse:\n    X = 2", "X")
    assert "main.py:5:5: warning: host code chooses among several definitions of `X`" in stderr
    assert shown(stderr) == "1"


@pytest.mark.parametrize(
    ("host_code", "place"),
    [
        ("X = (1,)\ndef setup():\n    global X\n    X = 2", "5:12"),
        ("X = [1]\ndef setup():\n    X.append(2)", "5:5"),
        ("X = [1]\ndef setup():\n    X[0] = 2", "5:5"),
        ("import config\nconfig.X = 2\nX = config.X", "4:1"),
        ("import config\ndef setup():\n    config.X = 2\nfrom config import X", "5:5"),
    ],
)
def test_a_global_that_host_code_may_change_is_reported(tcc, tmp_path, host_code, place):
    write(tmp_path, {"config.py": "X = (1,)"})
    stderr = compile_showing(tcc, tmp_path, host_code + "\nY = X", "X, Y")
    assert re.findall(r"main.py:(\S+): warning: host code may change `X`", stderr) == [place]
    assert shown(stderr) == "(1,) (1,)"


def test_comparing_definitions_calls_nothing(tcc, tmp_path):
    text = "class A:\n def __eq__(a): pass\nclass B: pass\nif host():\n X = A\nelse:\n X = B"
    assert shown(compile_showing(tcc, tmp_path, text, "X")) == "the class A"


@pytest.mark.parametrize(
    ("host_code", "message"),
    [
        ("import torch\nX = torch.cuda.device_count()", "there is no file for `torch`"),
        ("for X in range(3):\n    pass", "`X` gets its value from host code (line 3)"),
        ("X = 1\nwhile f():\n    if g():\n        X = 2", "`X` gets its value from host code (line 6)"),
        ("X = [1]\nX.append(2)", "`X` gets its value from host code (line 4)"),
        ("X = {}\nfor k in 'ab':\n    X[k] = 1", "`X` gets its value from host code (line 5)"),
        ("class C:\n    A = 1\nC.A = 2\nX = C.A", "`A` gets its value from host code (line 5)"),
        ("X = 1\nwith open('f') as X:\n    pass", "`X` gets its value from host code (line 4)"),
        ("X = '%q' % 1", "the format '%q' is not supported"),
        ("X = '%d %d' % 1", "takes 2 values, not 1"),
        ("X = 'a\\0b'", "U+0000"),
        ("X = X + 1", "`X` is not defined"),
        ("def f():\n    return X\nX = f()", "past the limit"),
        ("from triton.language import X", "triton.language has no `X`"),
        ("from main import X", "has no `X`"),
        ("from broken import X", "broken.py:3:"),
        ("XX = XY = 1\nclass C:\n    X = 1", "`X` is not defined"),
    ],
)
def test_globals_that_have_no_value(tcc, tmp_path, host_code, message):
    write(tmp_path, {"broken.py": "X = (\n"})
    assert message in compile_showing(tcc, tmp_path, host_code, "X", status=1)


def test_imports_in_a_package(tcc, tmp_path):
    files = {
        "pkg/__init__.py": "from . import util\nfrom .util import *\n",
        "pkg/util.py": "from pkg.ops import main\nA, B, C, D = 1, 2, 3, 4\n",
        "pkg/ops/__init__.py": "",
        "pkg/ops/near.tk": "E = 5\n",
    }
    write(tmp_path, files)
    imports = "import pkg.util\nfrom .. import util as u, C\nfrom pkg.util import D\nfrom .near import E"
    stderr = compile_showing(tcc, tmp_path, imports, "pkg.util.A, u.B, C, D, E", path="pkg/ops/main.py")
    assert shown(stderr) == "1 2 3 4 5"


@pytest.mark.parametrize(
    ("host_code", "expected"),
    [
        ("A = B = _C = 0\nfrom plain import *", "1 2 0"),
        ("from plain import *\nA = _C = 0", "0 2 0"),
        ("A = B = _C = 0\nfrom listed import *", "1 0 3"),
        ("A = B = _C = 0\nif False:\n    from plain import *\nfrom torch import *", "0 0 0"),
        ("A = B = _C = 0\nfrom ring0 import *", "1 2 0"),
    ],
)
def test_import_of_all_names(tcc, tmp_path, host_code, expected):
    ring = "".join(f"from ring{i} import *\n" for i in range(12))
    write(tmp_path, {f"ring{i}.py": "from plain import *\n" * (i == 5) + ring for i in range(12)})
    values = "A, B, _C = 1, 2, 3\n"
    write(tmp_path, {"plain.py": values, "listed.py": values + "__all__ = ['A']\n__all__ += ['_C']"})
    assert shown(compile_showing(tcc, tmp_path, host_code, "A, B, int(_C)")) == expected


def test_the_kernel_is_the_function_that_no_other_uses(tcc, tmp_path):
    text = """
from triton import jit
import numba

@numba.jit
def other_compiler(x): pass

def make(size):
    WIDTH = 8

    @jit
    def helper(p):
        return p + tl.arange(0, WIDTH)

    @triton.autotune(configs=[triton.Config({}, num_warps=size)], key=[])
    @triton.heuristics({"EVEN": lambda args: True})
    @triton.jit(do_not_specialize=["n"])
    def outer(p: "*fp32", n: int, scale: "tl.float16", B: "tl.constexpr" = 2):
        tl.store(helper(p), n * scale * B)
"""
    write(tmp_path, {"main.py": text})
    header = tcc("compile", tmp_path / "main.py", "--emit", "block", "--generic").stdout.splitlines()[0]
    assert re.match(r"func.func @outer\(%p: !tt.ptr<f32>.*, %n: i32, %scale: f16\)", header)
