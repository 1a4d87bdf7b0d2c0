"""Absurd kernels meet a stated limit, even on a small stack."""

import resource

import pytest

STACK_BYTES = 1 << 20


def limit_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))


def recursion_through(expression):
    return f"@triton.jit\ndef f(x):\n    return {expression}\n"


@pytest.mark.parametrize(
    ("helpers", "body"),
    [
        ("", "x = 2**10**9"),
        ("", "x = 1 << 10**9"),
        ("", "x = 'a' * 10**9"),
        ("", "x = (0,) * 10**9"),
        ("", "x = tl.arange(0, 2**30)"),
        ("", "x = tl.zeros((2**16,) * 5, tl.int8)"),
        ("", "x = tl.zeros((1,) * 30, tl.int8)"),
        ("", "x = tl.arange(0, 2048)[:, None] + tl.arange(0, 2048)"),
        ("", "t = ()\nfor i in tl.static_range(99):\n t = (t,)"),
        ("", "t = ()\nfor i in tl.static_range(30):\n t = (t, t)"),
        ("", "s = 'ab'\nfor i in tl.static_range(99):\n s += s"),
        ("", "for i in tl.static_range(9999):\n for j in tl.static_range(9999):\n  pass"),
        ("", "for i in tl.static_range(9999):\n for j in tl.static_range(9999):\n  n = n * n + tl.load(p)"),
        ("", "for i in tl.static_range(60000):\n if n > i:\n  return"),
        ("", "for i in tl.static_range(60000):\n x = tl.sort(tl.arange(0, 1024))"),
        ("", "x = [0 for i in range(9999) for j in range(9999)]"),
        ("", "if n > 0:\n return\n" * 200),
        ("@triton.constexpr_function\ndef f():\n    while True:\n        pass\n", "f()"),
        (recursion_through("f(x)"), "f(n)"),
        (recursion_through("f(x - 1) + f(x - 1) if x else 0"), "f(100)"),
        (recursion_through("f(x - 1) if x > 0 else x"), "f(n)"),
        (recursion_through("-" * 90 + "f(x)"), "f(n)"),
        (recursion_through("tl.abs(" * 60 + "f(x)" + ")" * 60), "f(n)"),
        (recursion_through("(" * 60 + "f(x)" + " if x else x)" * 60), "f(n)"),
        ("A0 = 0\n" + "".join(f"A{i + 1} = A{i} + 1\n" for i in range(5000)), "x = A5000"),
    ],
    ids=lambda text: text[-40:],
)
def test_limit(tcc, tmp_path, helpers, body):
    source = tmp_path / "kernel.tk"
    source.write_text(
        f"import triton\nimport triton.language as tl\n{helpers}\n"
        "@triton.jit\ndef kernel(p: tl.pointer_type(tl.int32), n: tl.int32):\n"
        + "".join(f"    {line}\n" for line in body.splitlines())
    )
    stderr = tcc("compile", source, "--kernel", "kernel", status=1, preexec_fn=limit_stack).stderr
    assert "limit" in stderr.splitlines()[0]
