"""Without --check, the simulator still stops at a wild access, with its line, and at a deadlock."""

import re
from pathlib import Path

import pytest

KERNEL = """import triton
import triton.language as tl

@triton.jit
def kernel(x, n):
    i = tl.arange(0, 256)
    p = {pointer}
    {statement}
"""
POINTERS = {
    "null": "(n * 0).to(tl.int64).to(tl.pointer_type(tl.int32))",
    "low": "(n * 128).to(tl.int64).to(tl.pointer_type(tl.int32))",
    "all_ones": "(n * 0 - 16).to(tl.int64).to(tl.pointer_type(tl.int32))",
    "huge_offset": "x + (n.to(tl.int64) << 36)",
    "beyond_48_bits": "x + (n.to(tl.int64) << 54)",
    "just_before": "x - n",
}
ASSEMBLY = 'tl.inline_asm_elementwise("{}", "=r,l", [p], tl.int32, False, 1)'
STATEMENTS = {
    "load": "tl.store(x + i, tl.load(p + i, mask=i < 16 * n))",
    "store": "tl.store(p + i, i)",
    "atomic": "tl.atomic_add(p + i, 1)",
    "swap": "tl.atomic_cas(p, 0, 1)",
    "descriptor": "tl.make_tensor_descriptor(p, (n, 16), (16, 1), (16, 16)).store((0, 0), i.reshape(16, 16))",
    "ptx_store": ASSEMBLY.format("st.global.u32 [$1], 1; mov.u32 $0, 0;"),
    "ptx_generic": ASSEMBLY.format("atom.add.u32 $0, [$1], 1;"),
}


def combinations():
    for name, statement in STATEMENTS.items():
        for place, pointer in POINTERS.items():
            for target in ["sm_90"] + ["gfx942"] * ("ptx" not in name):
                yield pytest.param(pointer, statement, target, id=f"{name}-{place}-{target}")


@pytest.mark.parametrize(("pointer", "statement", "target"), list(combinations()))
def test_wild_access_is_an_error(tcc, tmp_path, pointer, statement, target):
    path = tmp_path / "wild.tk"
    path.write_text(KERNEL.format(pointer=pointer, statement=statement))
    done = tcc("run", path, "--device", f"sim:{target}", "--grid", 1, "x=zeros:i32:256", "n=16", status=1)
    assert re.search(r"wild.tk:8:\d+: error: out-of-bounds", done.stderr), done.stderr


PRODUCT = """import triton
import triton.language as tl

@triton.jit
def kernel(a, b, c, K):
    i = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        left = tl.load(a + i[:, None] * K + k + i[None, :])
        total += tl.dot(left, tl.load(b + (k + i[:, None]) * 64 + i[None, :]))
    tl.store(c + i[:, None] * 64 + i[None, :], total)
"""


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
@pytest.mark.parametrize(("short", "line"), [("a", 9), ("b", 10), ("c", 11)])
def test_copy_engines_and_buffers_stop_too(tcc, tmp_path, target, short, line):
    path = tmp_path / "wild.tk"
    path.write_text(PRODUCT)
    sizes = {"a": 64 * 256, "b": 256 * 64, "c": 64 * 64}
    arrays = [f"{name}=ones:fp16:{size - 64 * (name == short)}" for name, size in sizes.items()]
    done = tcc("run", path, "--device", f"sim:{target}", "--grid", 1, *arrays, "K=256", status=1)
    assert re.search(rf"wild.tk:{line}:\d+: error: out-of-bounds", done.stderr), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("target", "warps"), [("sm_90", 1), ("sm_90", 4), ("gfx942", 1)])
def test_a_barrier_holds_all_programs_that_fit_and_no_more(tcc, target, warps):
    fit = 135168 // (warps * (64 if target == "gfx942" else 32))
    command = ["run", Path(__file__).with_name("races.tk"), "--kernel=barrier_for_more_than_fit"]
    command += [f"--device=sim:{target}", f"--num-warps={warps}", "count=zeros:i32:1"]
    assert tcc(*command, f"--grid={fit}", "--print=count").stdout.split()[-1] == f"[{fit}]"
    done = tcc(*command, f"--grid={fit + 7}", status=1)
    assert re.search("deadlock: .* 7 more programs do not fit at once", done.stderr), done.stderr


GIVES_UP = """import triton
import triton.language as tl

@triton.jit
def kernel(flag, tries):
    spins = 0
    while (tl.load(flag, volatile=True) == 0) & (spins < tries):
        spins += 1
    tl.atomic_xchg(flag, 1)
"""


def test_a_wait_that_gives_up_is_no_deadlock_in_a_large_grid(tcc, tmp_path):
    path = tmp_path / "waits.tk"
    path.write_text(GIVES_UP)
    done = tcc("run", path, "--grid=5000", "--device=sim", "flag=zeros:i32:1", "tries=200", "--print=flag")
    assert done.stdout.split()[-1] == "[1]"
