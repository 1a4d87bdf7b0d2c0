"""Arguments that are structures, and the language's own output at run time."""

import re

HEADER = "import triton\nimport triton.language as tl\n@triton.jit\n"


def write(tmp_path, text):
    source = tmp_path / "kernel.tk"
    source.write_text(HEADER + text)
    return source


def test_a_host_descriptor_is_its_base_extents_and_strides(tcc, tmp_path):
    source = write(tmp_path, "def kernel(d):\n    d.store([0, 0], d.load([8, 0]))\n")
    header = tcc(
        "compile", source, "d=tensordesc<fp16[8,16]>", "--emit=block", "--generic"
    ).stdout.splitlines()[0]
    assert re.findall(r"%(\w+): ([\w!.<>]+)", header) == [
        ("d", "!tt.ptr<f16>"),
        ("d_shape_0", "i32"),
        ("d_shape_1", "i32"),
        ("d_stride_0", "i64"),
        ("d_stride_1", "i64"),
    ]


def test_printing_values_of_several_shapes(tcc, tmp_path):
    text = (
        "def kernel(n):\n    print('n', n.to(tl.uint32), n + tl.arange(0, 2))\n    tl.device_print('end')\n"
    )
    output = tcc("run", write(tmp_path, text), "--grid", 1, "--device", "sim", "n=-5").stdout
    assert sorted(re.findall(r"n: (\S+)", output)) == ["-4", "-5", "4294967291"]
    assert "end" in output


def test_assertions_count_only_in_debug_mode_and_under_their_mask(tcc, tmp_path):
    text = """def kernel(n):
    i = tl.arange(0, 8)
    tl.device_assert(i < 4, "masked", mask=i < 4)
    assert n < 3, f"over {1 + 2}"
"""
    command = ("run", write(tmp_path, text), "--grid", 1, "--device", "sim")
    tcc(*command, "n=5")
    tcc(*command, "n=2", "--debug")
    assert "over 3" in tcc(*command, "n=5", "--debug", status=1).stderr
    (tmp_path / "kernel.tk").write_text(HEADER.replace("jit", "jit(debug=True)") + text)
    assert "over 3" in tcc(*command, "n=5", status=1).stderr


def test_special_registers_and_dependent_launch(tcc, tmp_path):
    text = """def kernel(p: "*i64"):
    tl.extra.cuda.gdc_wait()
    tl.store(p, tl.extra.cuda.globaltimer() + tl.extra.cuda.smid())
    tl.extra.cuda.gdc_launch_dependents()
"""
    source = write(tmp_path, text)
    hopper, ampere = (tcc("compile", source, "--target", target).stdout for target in ("sm_90", "sm_80"))
    assert "griddepcontrol.wait" in hopper and "griddepcontrol.launch_dependents" in hopper
    assert "%globaltimer" in ampere and "%smid" in ampere and "griddepcontrol" not in ampere
