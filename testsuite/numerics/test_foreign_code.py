"""Inline assembly and libdevice: their results, and an error at the call for each mistake."""

import numpy as np
import pytest
from numerics.elementwise import Kernel, assert_same, random_bits

CALL_LINE = "elementwise.tk:11:"


def assembly(text, constraints, args="x, y", dtype="int32", pack=1):
    return f"tl.inline_asm_elementwise({text!r}, {constraints!r}, [{args}], tl.{dtype}, True, {pack})"


@pytest.mark.parametrize("per_thread", [1, 8])
def test_assembly_packs_elements(tmp_path, per_thread):
    x, y = random_bits(np.uint8, 4096).reshape(2, -1)
    words, halves = "x.to(tl.int32), y.to(tl.int32)", "x.to(tl.float16), y.to(tl.float16)"
    expected = {
        assembly("xor.b32 $0, $1, $2;", "=r,r,r", dtype="uint8", pack=4): x ^ y,
        assembly("xor.b16 $0, $1, $2;", "=h,h,h", dtype="uint8", pack=2): x ^ y,
        assembly("xor.b32 ${0}, $1, $2;", "=r, r, r", dtype="uint8"): x ^ y,
        assembly("add.f16x2 $0, $1, $2;", "=r,r,r", halves, "float16", 2): x.astype(np.float16) + y,
        assembly("add.s32 $0, $0, $2;", "=r,0,r", words): x.astype(np.int32) + y,
        assembly("sub.s32 $0, $2, $4; sub.s32 $1, $3, $5;", "=&r,=r,r,r,r,r", words, pack=2): x.astype(
            np.int32
        )
        - y,
    }
    kernel = Kernel([x, y], {text: values.dtype.type for text, values in expected.items()}, per_thread)
    for text, got in kernel.run(tmp_path, "sm_90").items():
        assert_same(text, [x, y], got, expected[text])
    kernel.compile(tmp_path, "sm_90", "--emit", "cubin", "-o", tmp_path / "kernel.cubin")


def error_of(folder, text, dtype=np.int32, **settings):
    errors = (
        Kernel([np.zeros(1, dtype)] * 2, {text: dtype}).compile(folder, "sm_90", status=1, **settings).stderr
    )
    assert CALL_LINE in errors
    return errors


ADD = "add.s32 $0, $1, $2;"


@pytest.mark.parametrize(
    "call, message",
    [
        (assembly(ADD, "=r,r"), "1 output and 2 input registers, but its constraints name 1 and 1"),
        (assembly(ADD, ""), "its constraints name 0 and 0"),
        (assembly(ADD, "=r,r,r", pack=2), "2 output and 4 input registers"),
        (assembly(ADD, "r,=r,r"), "must come before"),
        (assembly(ADD, "=r,r,v"), "unknown constraint 'v'"),
        (assembly(ADD, "=,r,r"), "unknown constraint '='"),
        (assembly(ADD, "=r,0,0"), "must name an output"),
        (assembly(ADD, "=r,r,7"), "must name an output"),
        (assembly(ADD, "=r,r,n"), "needs a constant integer"),
        (assembly(ADD, "=h,r,r", dtype="float32"), "$0 needs 32 bits"),
        (assembly(ADD, "=r,r,r", dtype="float16", pack=3), "does not fill whole registers"),
        (assembly("add.s32 $0, $1, $3;", "=r,r,r"), "uses $3, but its last operand is $2"),
        (assembly("bra $L1;", "=r,r,r"), "write '$$'"),
        (assembly("mov.b32 $0, ${1", "=r,r,r"), "write '$$'"),
        (assembly("mov.b32 $0, $", "=r,r,r"), "write '$$'"),
    ],
)
def test_bad_assembly(tmp_path, call, message):
    assert message in error_of(tmp_path, call)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_libdevice(tmp_path, dtype):
    x, y = np.random.default_rng(0).uniform(0.1, 4, (2, 1024)).astype(dtype)
    expected = {
        "libdevice.tanh(x)": np.tanh(x),
        "libdevice.pow(x, y)": x**y,
        "libdevice.atan2(x, y)": np.arctan2(x, y),
    }
    kernel = Kernel([x, y], dict.fromkeys(expected, dtype))
    for text, got in kernel.run(tmp_path, "sm_90").items():
        np.testing.assert_allclose(got, expected[text], rtol=8 * np.finfo(dtype).eps)
    kernel.compile(tmp_path, "sm_90", "--emit", "cubin", "-o", tmp_path / "kernel.cubin")


def test_damaged_libdevice(tmp_path):
    (tmp_path / "libdevice.bc").write_text("not bitcode")
    env = {"TCC_KERNEL_LIBDEVICE": tmp_path / "libdevice.bc"}
    assert "cannot read" in error_of(tmp_path, "libdevice.tanh(x)", np.float32, env=env)


def test_missing_libdevice(tmp_path):
    env = {"TCC_KERNEL_LIBDEVICE": ""}
    assert "pip install" in error_of(tmp_path, "libdevice.tanh(x)", np.float32, env=env)


@pytest.mark.parametrize(
    "symbol, message",
    [
        ("__nv_nothing", "has no function '__nv_nothing'"),
        ("elementwise", "has no function 'elementwise'"),
        ("llvm.fma.f32", "has no function 'llvm.fma.f32'"),
        ("__nv_powf", "which is float (float, float)"),
    ],
)
def test_bad_library_call(tmp_path, symbol, message):
    call = f"tl.core.extern_elementwise('', '', [x], {{(tl.float32,): ('{symbol}', tl.float32)}}, True)"
    assert message in error_of(tmp_path, call, np.float32)
