"""The simulator, on hand-written LLVM IR.

Each file in kernels/ is a correct kernel. Its comments give the launch and the start of the output, and say
how to break it and what the simulator must then report:

    ; launch: threads=64 shared=256
    ; gives: [63 - i for i in range(64)]
    call void @barrier()    ; without it: race: .* a barrier is missing
    ; with `i32 4)` as `i32 6)`: misaligned: .*
"""

import re
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
KERNELS = sorted((HERE / "kernels").glob("*.ll"))
SEEDS = (1, 2, 3)


def words(done):
    return [int(word) for word in done.stdout.split()]


def expected_words(text):
    start = [word for part in re.findall(r"; gives: (.*)", text) for word in eval(part)]
    return start + [0] * (1024 - len(start))


def broken_kernels():
    for path in KERNELS:
        lines = path.read_text().splitlines(keepends=True)
        for number, line in enumerate(lines):
            name = f"{path.stem}:{number + 1}"
            if found := re.search(r"; without it: (.*)", line):
                yield pytest.param("".join(lines[:number] + lines[number + 1 :]), found[1], id=name)
            elif found := re.search(r"; with `(.*)` as `(.*)`: (.*)", line):
                text = "".join(each for each in lines if "; with `" not in each)
                assert text.count(found[1]) == 1, name
                yield pytest.param(text.replace(found[1], found[2]), found[3], id=name)


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_correct_kernel(simulate, path):
    text = path.read_text()
    for seed in SEEDS:
        assert words(simulate(text, seed)) == expected_words(text)
    assert words(simulate(text, ignore_races=1)) == expected_words(text)


@pytest.mark.parametrize(("text", "report"), list(broken_kernels()))
def test_broken_kernel(simulate, text, report):
    for seed in SEEDS[: 1 if report.startswith("deadlock") else None]:
        assert re.match(report, simulate(text, seed, status=1).stderr, re.DOTALL)


def test_a_copy_that_nobody_waits_for_leaves_poison(simulate):
    text = re.sub(r".*cp.async.wait_group.*", "", (HERE / "kernels/async_copy.ll").read_text())
    assert words(simulate(text, ignore_races=1))[:64] == [0xFFFFFFFF] * 64


@pytest.mark.parametrize(
    ("correct", "broken", "poisoned"),
    [
        ("(float %d0,", "(float %early0,", 128),
        ("wait_group.sync.aligned 0;", "wait_group.sync.aligned 1;", 512),
    ],
)
def test_a_sum_that_no_wait_has_retired_is_nan(simulate, correct, broken, poisoned):
    text = (HERE / "kernels/wgmma.ll").read_text()
    out = words(simulate(text.replace(correct, broken).replace("cvt.rni.s32.f32", "mov.b32"), ignore_races=1))
    assert np.isnan(np.array(out, "u4").view("f4")).sum() == poisoned


def test_the_seed_orders_the_warps(simulate):
    text = """define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %me = call i32 @thread()
      call void @set(ptr addrspace(1) %out, i32 0, i32 %me)
      ret void
    }"""
    assert len({words(simulate(text, seed, threads=256))[0] // 32 for seed in range(1, 9)}) > 2
    assert "TCC_KERNEL_SIM_SEED is 'x'" in simulate(text, "x", status=1).stderr


def test_printing(simulate):
    text = """@format = private addrspace(1) constant [24 x i8] c"%d %5.2f %llx %s 100%%\\0A\\00"
    @word = private constant [5 x i8] c"text\\00"
    declare i32 @vprintf(ptr, ptr)
    define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
      %values = alloca {i32, double, i64, ptr}
      store {i32, double, i64, ptr} {i32 -7, double 2.5, i64 4294967296, ptr @word}, ptr %values
      call i32 @vprintf(ptr addrspacecast (ptr addrspace(1) @format to ptr), ptr %values)
      ret void
    }"""
    assert simulate(text).stderr == "-7  2.50 100000000 text 100%\n" * 32


@pytest.mark.parametrize("path", sorted((HERE / "scalars").glob("*.txt")), ids=lambda path: path.stem)
def test_scalar_results(simulate, path):
    """Each line is one result on the file's target. As many low bits are compared as it has digits for."""
    lines = path.read_text().splitlines()
    cases = [tuple(part.strip() for part in line.split("=>")) for line in lines if "=>" in line]
    body = ""
    for i, (code, _) in enumerate(cases):
        if "$0" in code:
            kind, code = "i64", f'call i64 asm "{code}", "=l"()'
        else:
            kind, code = code.split(": ")
        body += f"""%result{i} = {code}
          %place{i} = getelementptr i64, ptr addrspace(1) %out, i32 {i}
          store {kind} %result{i}, ptr addrspace(1) %place{i}\n"""
    text = f"define void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {{ {body} ret void }}"
    out = words(simulate(text, target=path.stem, threads=64 if path.stem == "gfx942" else 32))
    results = [f"{high:08x}{low:08x}" for low, high in zip(out[::2], out[1::2], strict=True)]
    assert [(code, results[i][-len(value) :]) for i, (code, value) in enumerate(cases)] == cases
