"""What AMD's targets do in their own way: libdevice, buffers, atomics' scopes and inline assembly."""

import numpy as np
import pytest
from numerics.elementwise import Kernel, assert_same, random_bits

EXACT_FLOATS = """
    floor(x) ceil(x) trunc(x) rint(x) nearbyint(x) round(x) abs(x) copysign(x,y) fdim(x,y) fmod(x,y) logb(x)
    remainder(x,y) nextafter(x,y) ilogb(x) ldexp(x,3) scalbn(x,-2) llrint(x) llround(x) isnan(x) isinf(x)
    signbit(x)!=0 add_rn(x,y) sub_rn(x,y) mul_rn(x,y) div_rn(x,y) rcp_rn(x) fma(x,y,x) fma_rn(x,y,y)
    sqrt_rn(x*x) {real}2int_rn(x) {real}2int_rd(x) {real}2uint_ru(x) {real}2ll_rz(x) {real}2ull_rd(x)
"""
OF_ONE_TYPE = {
    np.float32: "finitef(x) saturatef(x) float_as_int(x) int_as_float(libdevice.float_as_int(x))",
    np.float64: """isfinited(x) double2float_rn(x) double2float_rz(x) double2loint(x)
        double_as_longlong(x)>>12 hiloint2double(libdevice.double2hiint(x),libdevice.double2loint(y))""",
}
INEXACT = """
    sqrt rsqrt cbrt rcbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan sinpi cospi asin acos atan
    sinh cosh tanh asinh atanh erf erfinv erfc erfcx erfcinv normcdf normcdfinv lgamma tgamma j0 j1 y0 y1
    cyl_bessel_i0 cyl_bessel_i1 atan2(x,y) hypot(x,y) rhypot(x,y) pow(x,y) pow(x,3) norm3d(x,y,x)
    rnorm3d(x,y,x) norm4d(x,y,x,y) rnorm4d(x,y,x,y)
"""
FAST = """
    fast_sinf fast_cosf fast_tanf fast_expf fast_exp10f fast_logf fast_log2f fast_log10f fast_tanhf rsqrt_rn
    fast_powf(x,y) fast_dividef(x,y)
"""
INTEGERS = {
    np.int32: """abs clz(x>>7) popc ffs(x&y) brev byte_perm(x,y,y&0x7777) mulhi(x,y) mul24(x,y) hadd(x,y)
        rhadd(x,y) sad(x,y,y.to(tl.uint32)) int2float_rn int2double_rn""",
    np.uint32: "mulhi(x,y) mul24(x,y) hadd(x,y) rhadd(x,y) sad(x,y,y) uint2float_rn uint2double_rn",
    np.int64: "abs clz(x>>7) popc ffs(x&y) brev mulhi(x,y) ll2float_rn ll2double_rn",
    np.uint64: "mulhi(x,y) ull2float_rn ull2double_rn",
}


def on_both_vendors(folder, inputs, calls, result):
    """NVIDIA's own libdevice is the reference."""
    texts = [f"libdevice.{call if '(' in call else call + '(x)'}" for call in calls.split()]
    kernel = Kernel(inputs, dict.fromkeys(texts, result), per_thread=1)
    kernel.compile(folder, "gfx1100", "--emit", "hsaco", "-o", folder / "kernel.hsaco")
    got, expected = kernel.run(folder, "gfx942"), kernel.run(folder, "sm_90")
    return [(text, got[text], expected[text]) for text in texts]


@pytest.mark.parametrize("dtype, real", [(np.float32, "float"), (np.float64, "double")])
def test_exact_libdevice_functions(tmp_path, dtype, real):
    x, y = np.random.default_rng(0).uniform(-9, 9, (2, 256)).astype(dtype)
    x[:8] = 0.5, 1.5, 2.5, -0.5, -2.5, 1, -1, 1e6
    calls = EXACT_FLOATS.format(real=real) + OF_ONE_TYPE[dtype]
    for text, got, expected in on_both_vendors(tmp_path, [x, y], calls, np.float64):
        assert_same(text, [x, y], got, expected)


@pytest.mark.parametrize(
    "dtype, calls", [(np.float32, INEXACT + FAST), (np.float64, INEXACT)], ids=["32", "64"]
)
def test_inexact_libdevice_functions(tmp_path, dtype, calls):
    inputs = list(np.random.default_rng(0).uniform(0.05, 0.95, (2, 128)).astype(dtype))
    tolerance = 16 * np.finfo(dtype).eps
    for text, got, expected in on_both_vendors(tmp_path, inputs, calls, dtype):
        np.testing.assert_allclose(got, expected, tolerance, tolerance, err_msg=text)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_libdevice_functions(tmp_path, dtype):
    x, y = random_bits(dtype, 512).reshape(2, -1).copy()
    x[:3] = 0, 1, np.iinfo(dtype).max
    for text, got, expected in on_both_vendors(tmp_path, [x, y], INTEGERS[dtype], dtype):
        assert_same(text, [x, y], got, expected)


def compile_call(folder, text, target="gfx942", dtype=np.float32, options=(), **settings):
    return Kernel([np.zeros(1, dtype)] * 2, {text: dtype}).compile(folder, target, *options, **settings)


def test_function_that_ocml_lacks(tmp_path):
    errors = compile_call(tmp_path, "libdevice.jn(2, x)", status=1).stderr
    assert "elementwise.tk:11:" in errors and "has no function '__ocml_jn_f32'" in errors


def assembly(text, constraints):
    return f"tl.inline_asm_elementwise({text!r}, {constraints!r}, [x, y], tl.float32, True, 1)"


def test_inline_assembly(tmp_path):
    assert "v_min3_f32" in compile_call(tmp_path, assembly("v_min3_f32 $0, $1, $2, 1.0", "=v,v,v")).stdout
    errors = compile_call(tmp_path, assembly("add.f32 $0, $1, $2;", "=f,f,f"), status=1).stderr
    assert "unknown constraint '=f'" in errors


def test_inline_assembly_that_does_not_assemble(tmp_path):
    call = assembly("v_nothing $0, $1, $2", "=v,v,v")
    errors = compile_call(tmp_path, call, options=("--emit", "hsaco"), status=1).stderr
    assert "invalid instruction" in errors and "internal" not in errors


@pytest.mark.parametrize(
    "scope, writes_back", [("cta", []), ("gpu", ["buffer_wbl2 sc1"]), ("sys", ["buffer_wbl2 sc0 sc1"])]
)
def test_release_reaches_its_scope(tmp_path, scope, writes_back, monkeypatch):
    monkeypatch.delenv("TCC_KERNEL_CHECK_FACTS")
    text = compile_call(tmp_path, f"tl.atomic_add(in0 + i, y, sem='release', scope={scope!r})").stdout
    assert [line.strip() for line in text.splitlines() if "buffer_wbl2" in line] == writes_back


@pytest.mark.parametrize("back", [0, 5])
def test_offsets_outside_a_buffer(tcc, tmp_path, back):
    """A negative offset fails the guard, and the launch falls to whole addresses."""
    (tmp_path / "shift.tk").write_text(
        "import triton\nimport triton.language as tl\n\n@triton.jit\ndef shift(x, out, back):\n"
        "    i = tl.arange(0, 64)\n    tl.store(out + i, tl.load(x + 8 + (i - back)))\n"
    )
    words = "x=arange:i32:128", "out=zeros:i32:64", f"back={back}", "--save", f"out={tmp_path}/out.npy"
    tcc("run", tmp_path / "shift.tk", "--device", "sim:gfx942", "--grid", 1, *words)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), np.arange(64) + 8 - back)
