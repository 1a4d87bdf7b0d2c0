"""Code objects, against what clang and lld make."""

import re

import pytest

from harness import EXAMPLES, execute

TARGETS = ["gfx90a", "gfx942", "gfx1100", "gfx1201"]

MIXED = """
import triton
import triton.language as tl

@triton.jit
def mixed(a: tl.int8, out: tl.pointer_type(tl.float64), b: tl.int16, c: tl.float32,
          d: tl.int64, e: tl.float64):
    tl.store(out + tl.program_id(0), a.to(tl.int64) + b + d + tl.num_programs(0) + e + c)
"""
MIXED_IN_C = """
__attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(THREADS, THREADS)))
void mixed(char a, __attribute__((address_space(1))) double *out, short b, float c, long d, double e) {
    int programs = *(__attribute__((address_space(4))) int *)__builtin_amdgcn_implicitarg_ptr();
    out[__builtin_amdgcn_workgroup_id_x()] = a + b + d + programs + e + c;
}
"""
REPORTS = """
import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def reports(x: tl.pointer_type(tl.float64), n: tl.int32):
    i = tl.arange(0, 128)
    value = libdevice.tan(tl.load(x + i, mask=i < n))
    tl.device_assert(value < n, "too large")
    tl.device_print("value", value)
"""


def source(folder, text, name="kernel.tk"):
    (folder / name).write_text(text)
    return folder / name


def code_object(tcc, path, target, output, *words):
    tcc("compile", path, "--target", target, "--emit", "hsaco", "-o", output, *words)
    assert not execute("llvm-readobj-22", "--all", output).stderr
    return output


def metadata(path):
    """Without what depends on the instructions, or on the source language."""
    lines = execute("llvm-readobj-22", "--notes", path).stdout.partition("amdhsa.kernels")[2].splitlines()
    return [line for line in lines if not re.search(r"gpr_count|uniform_work_group_size", line)]


def descriptor(path, kernel):
    text = execute("llvm-objdump-22", "-D", f"--disassemble-symbols={kernel}.kd", path).stdout
    return dict(re.findall(r"\.amdhsa_(\w+) (\d+)", text))


@pytest.mark.parametrize("target", TARGETS)
def test_arguments_and_descriptor_agree_with_clang(tcc, tmp_path, target):
    ours = code_object(tcc, source(tmp_path, MIXED), target, tmp_path / "ours")
    theirs, threads = tmp_path / "theirs", 256 if target.startswith("gfx9") else 128
    execute(
        *(
            "clang-22",
            "--target=amdgcn-amd-amdhsa",
            f"-mcpu={target}",
            "-mcode-object-version=5",
            "-nogpulib",
        ),
        *(
            "-O2",
            f"-DTHREADS={threads}",
            "-c",
            source(tmp_path, MIXED_IN_C, "mixed.c"),
            "-o",
            tmp_path / "c.o",
        ),
    )
    execute("ld.lld-22", "-shared", tmp_path / "c.o", "-o", theirs)
    assert "hidden_block_count_x" in str(metadata(ours))
    assert metadata(ours) == metadata(theirs)
    fields = [descriptor(path, "mixed") for path in (ours, theirs)]
    for name in ("next_free_vgpr", "next_free_sgpr", "accum_offset", "inst_pref_size"):
        for each in fields:
            each.pop(name, None)
    assert fields[0] and fields[0] == fields[1]
    identity = slice(0, 24), slice(48, 52)  # the ABI, the type and the machine; the chip's flags
    assert [ours.read_bytes()[part] for part in identity] == [theirs.read_bytes()[part] for part in identity]


def loaded_image(path):
    """What a loader would map: the bytes by address, and the address of each symbol."""
    data, image = path.read_bytes(), bytearray(1 << 20)
    listing = execute("llvm-readelf-22", "--segments", "--dyn-syms", path).stdout
    for fields in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", listing):
        offset, address, size = (int(field, 16) for field in fields)
        image[address : address + size] = data[offset : offset + size]
    return image, {name: int(at, 16) for at, name in re.findall(r"\d: (\w{16}) .* (\S+)\n", listing)}


def referenced(path):
    """What each s_getpc_b64 and its two additions point at."""
    image, _ = loaded_image(path)
    code = execute("llvm-objdump-22", "-d", path).stdout
    pattern = (
        r"s_add(?:_co)?_u32 \w+, \w+, (\w+) +// (\w+): \w+ \w+\n(?:.*s_wait.*\n)?.*s_add(?:c|_co_ci)_u32"
    )
    places = [(int(at, 16) + int(distance, 0)) % 2**32 for distance, at in re.findall(pattern, code)]
    return [bytes(image[place : place + 8]) for place in places]


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_links_as_lld_does(tcc, tmp_path, target):
    path, theirs = source(tmp_path, REPORTS), tmp_path / "theirs"
    ours = code_object(tcc, path, target, tmp_path / "ours", "--debug")
    assembly = tcc("compile", path, "--target", target, "--debug").stdout
    assemble = "llvm-mc-22", "--triple=amdgcn-amd-amdhsa", f"--mcpu={target}", "--filetype=obj"
    execute(*assemble, "-o", tmp_path / "kernel.o", input=assembly)
    execute("ld.lld-22", "-shared", "--no-undefined", tmp_path / "kernel.o", "-o", theirs)
    assert b"too larg" in referenced(ours)
    assert referenced(ours) == referenced(theirs)
    assert "hidden_hostcall_buffer" in str(metadata(ours))
    image, symbols = loaded_image(ours)
    entry_offset = image[symbols["reports.kd"] + 16 :][:8]
    assert symbols["reports.kd"] + int.from_bytes(entry_offset, "little", signed=True) == symbols["reports"]
    assert symbols["reports"] % 256 == 0 and symbols["reports.kd"] % 64 == 0


@pytest.mark.parametrize("target", TARGETS)
def test_plain_kernel_needs_no_library_or_hidden_arguments(tcc, tmp_path, target, monkeypatch):
    monkeypatch.delenv("TCC_KERNEL_CHECK_FACTS")
    monkeypatch.setenv("TCC_KERNEL_OCML", "")
    lines = metadata(code_object(tcc, EXAMPLES / "softmax.tk", target, tmp_path / "softmax"))
    assert "softmax.kd" in str(lines)
    assert "hidden" not in str(lines)


def test_missing_library_is_named(tcc, tmp_path):
    words = "compile", source(tmp_path, REPORTS), "--target", "gfx942"
    assert "rocm-device-libs" in tcc(*words, status=1, env={"TCC_KERNEL_OCML": ""}).stderr


@pytest.mark.parametrize(
    "target, stage", [("gfx942", "ptx"), ("gfx942", "cubin"), ("sm_90", "amdgcn"), ("sm_90", "hsaco")]
)
def test_another_vendors_stage_is_refused(tcc, target, stage):
    done = tcc("compile", EXAMPLES / "add.tk", "--target", target, "--emit", stage, status=2)
    assert f"--emit {stage} is not for {target}" in done.stderr
