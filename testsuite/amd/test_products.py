"""Every row of AMD's matrix instructions: that it is chosen, and that its sums are exact on the simulator."""

import numpy as np
import pytest

KERNEL = """
import triton
import triton.language as tl

@triton.jit
def product(a, b, c, depth, A: tl.constexpr, B: tl.constexpr, PRECISION: tl.constexpr,
            M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    m, n, k = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, K)
    sums = tl.zeros((M, N), c.dtype.element_ty)
    for start in range(0, depth, K):
        left = tl.load(a + m * depth + (start + k)[None, :]).to(A)
        right = tl.load(b + (start + k)[:, None] * N + n).to(B)
        sums = tl.dot(left, right, sums, input_precision=PRECISION, out_dtype=sums.dtype)
    tl.store(c + m * N + n, sums)
"""
# With four warps, these fill the instructions of 32x32, of 16x32, and of 16x16 with a long and a short k.
BLOCKS = [(64, 64, 32), (16, 128, 64), (16, 64, 64), (16, 16, 16)]
# The target, the operands, the precision, the sums, and the end of the instruction's name.
KINDS = [
    ("gfx90a", "float16", "float16", "ieee", "f4", "f16"),
    ("gfx90a", "bfloat16", "bfloat16", "ieee", "f4", "bf16_1k"),
    ("gfx90a", "int8", "int8", "ieee", "i4", "i8"),
    ("gfx90a", "float32", "float32", "tf32", "f4", "f32"),
    ("gfx90a", "float64", "float64", "ieee", "f8", "f64"),
    ("gfx942", "float16", "float16", "ieee", "f4", "_f16"),
    ("gfx942", "float16", "float16", "ieee", "f2", "_f16"),
    ("gfx942", "bfloat16", "bfloat16", "ieee", "f4", "_bf16"),
    ("gfx942", "int8", "int8", "ieee", "i4", "_i8"),
    ("gfx942", "float32", "float32", "ieee", "f4", "_f32"),
    ("gfx942", "float32", "float32", "tf32", "f4", "_xf32"),
    ("gfx942", "float64", "float64", "ieee", "f8", "_f64"),
    ("gfx942", "float8e4b8", "float8e4b8", "ieee", "f4", "_fp8_fp8"),
    ("gfx942", "float8e4b8", "float8e5b16", "ieee", "f4", "_bf8_fp8"),
    ("gfx942", "float8e5b16", "float8e4b8", "ieee", "f4", "_fp8_bf8"),
    ("gfx942", "float8e5b16", "float8e5b16", "ieee", "f4", "_bf8_bf8"),
    ("gfx942", "float8e4nv", "float8e5", "ieee", "f4", "_f16"),
    ("gfx1100", "float16", "float16", "ieee", "f4", "_f16"),
    ("gfx1100", "bfloat16", "bfloat16", "ieee", "f4", "_bf16"),
    ("gfx1100", "int8", "int8", "ieee", "i4", "_iu8"),
    ("gfx1201", "float16", "float16", "ieee", "f4", "_f16"),
    ("gfx1201", "bfloat16", "bfloat16", "ieee", "f4", "_bf16"),
    ("gfx1201", "int8", "int8", "ieee", "i4", "_iu8"),
    ("gfx1201", "float8e4nv", "float8e4nv", "ieee", "f4", "_fp8_fp8"),
    ("gfx1201", "float8e4nv", "float8e5", "ieee", "f4", "_bf8_fp8"),
    ("gfx1201", "float8e5", "float8e4nv", "ieee", "f4", "_fp8_bf8"),
    ("gfx1201", "float8e5", "float8e5", "ieee", "f4", "_bf8_bf8"),
]


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "product.tk").write_text(KERNEL)
    return "product.tk"


def constants(a_type, b_type, precision, block):
    sizes = (f"{name}={size}" for name, size in zip("MNK", block, strict=True))
    return [f"A=tl.{a_type}", f"B=tl.{b_type}", f"PRECISION={precision!r}", *sizes]


def assembly(tcc, kernel, target, *words, sums="fp32"):
    types = "a=*fp32:16", "b=*fp32:16", f"c=*{sums}:16", "depth=i32:16"
    return tcc(
        "compile", kernel, "--target", target, *types, *words, env={"TCC_KERNEL_CHECK_FACTS": None}
    ).stdout


def opcodes(text, *prefixes):
    return [word for word in text.split() if word.startswith(prefixes)]


@pytest.mark.parametrize("block", BLOCKS, ids=str)
@pytest.mark.parametrize("target, a_type, b_type, precision, sums, ending", KINDS)
def test_product(tcc, kernel, block, target, a_type, b_type, precision, sums, ending):
    if sums == "f8":
        block = *block[:2], 16
    rows, columns, depth = *block[:2], 3 * block[2]
    random = np.random.default_rng(0)
    a, b = (random.integers(-4, 5, shape).astype(np.float32) for shape in ((rows, depth), (depth, columns)))
    for name, array in (("a", a), ("b", b), ("c", np.zeros((rows, columns), sums))):
        np.save(name, array)
    words = constants(a_type, b_type, precision, block)
    arguments = "a=a.npy", "b=b.npy", "c=c.npy", f"depth={depth}", "--save", "c=c.npy"
    tcc("run", kernel, "--device", f"sim:{target}", "--grid", 1, *arguments, *words)
    np.testing.assert_array_equal(np.load("c.npy"), a @ b)
    element = {"f2": "fp16", "f4": "fp32", "f8": "fp64", "i4": "i32"}[sums]
    used = opcodes(assembly(tcc, kernel, target, *words, sums=element), "v_mfma", "v_wmma")
    assert used and all(opcode.endswith(ending) for opcode in used)


HALVES = constants("float16", "float16", "ieee", (128, 128, 32))


def test_launch_options(tcc, kernel):
    def products(*options):
        return set(opcodes(assembly(tcc, kernel, "gfx942", *HALVES, *options), "v_mfma"))

    assert products("--kpack", 2, "--schedule-hint", "attention") == {"v_mfma_f32_32x32x8_f16"}
    assert products("--matrix-instr-nonkdim", 16) == {"v_mfma_f32_16x16x16_f16"}
    registers = (
        assembly(tcc, kernel, "gfx942", *HALVES, "--waves-per-eu", 8).split(".vgpr_count:")[1].split()[0]
    )
    assert int(registers) <= 512 // 8


@pytest.mark.parametrize("stages, copies", [(1, 1), (2, 2)])
def test_next_pass_is_loaded_ahead(tcc, kernel, stages, copies):
    text = assembly(tcc, kernel, "gfx942", *HALVES, "--num-stages", stages, "--guard")
    assert len(opcodes(text, "buffer_load_dwordx4")) == copies * 2 * 128 * 32 // (256 * 4)
    assert not opcodes(text, "global_load")
