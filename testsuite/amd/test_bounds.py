"""A mask `offsets < n` on a buffer: full vectors, and the range check for the one vector that `n` cuts."""

import numpy as np
import pytest

SOURCE = """
import triton
import triton.language as tl

@triton.jit
def copy(x, padded, cut, n, OTHER: tl.constexpr):
    i = tl.program_id(0) * 2048 + tl.arange(0, 2048)
    tl.store(padded + i, tl.load(x + i, i < n, OTHER))
    tl.store(cut + i, i + 1, i < n)
"""
SIZE = 4096


@pytest.fixture
def kernel(tmp_path):
    (tmp_path / "copy.tk").write_text(SOURCE)
    return tmp_path / "copy.tk"


@pytest.mark.parametrize("target, other", [("gfx942", 0), ("gfx942", 7), ("gfx1100", 7)])
@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_only_elements_below_the_bound_are_touched(tcc, tmp_path, kernel, target, other, dtype):
    numbers = np.arange(1, SIZE + 1).astype(dtype)
    np.save(tmp_path / "zeros.npy", np.zeros_like(numbers))
    results = {name: tmp_path / f"{name}.npy" for name in ("padded", "cut")}
    words = [f"x={tmp_path}/x.npy", f"OTHER={other}"]
    for name, path in results.items():
        words += f"{name}={tmp_path}/zeros.npy", "--save", f"{name}={path}"
    for n in (-(2**31) + 1, -3, 3, 2049, 2056, SIZE - 1, 2**31 - 1):
        np.save(tmp_path / "x.npy", numbers[: max(n, 1)])
        tcc("run", kernel, "--device", f"sim:{target}", "--grid", 2, *words, f"n={n}")
        live = np.arange(SIZE) < n
        np.testing.assert_array_equal(np.load(results["padded"]), np.where(live, numbers, other))
        np.testing.assert_array_equal(np.load(results["cut"]), np.where(live, numbers, 0))


def test_a_vector_is_loaded_whole_or_without_its_last_element(tcc, kernel):
    words = "x=*i16:16", "padded=*i16:16", "cut=*i16:16", "n=i32", "OTHER=0"
    env = {"TCC_KERNEL_CHECK_FACTS": None}
    text = tcc("compile", kernel, "--target", "gfx942", "--guard", *words, env=env).stdout
    assert (text.count("buffer_load_dwordx4"), text.count("buffer_load_ushort")) == (1, 7)
