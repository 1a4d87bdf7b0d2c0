"""What the product asks of HIP and hipBLASLt, seen by a mock of both. test_cuda.py covers what is shared."""

import json
import re
import shutil
import sys

import pytest

from harness import BUILD, EXAMPLES, build_c_program

ADD = [
    "run",
    EXAMPLES / "add.tk",
    "--grid",
    "3,2",
    "x=arange:fp32:4",
    "y=ones:fp32:4",
    "out=zeros:fp32:4",
    "n=4",
]
CHIPS = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32}


def test_info_describes_each_gpu(amd_gpu):
    output = amd_gpu.run("info").stdout
    for i in range(2):
        assert (
            f"hip:{i}      Mock Instinct {i}, gfx942, 304 multiprocessors, 0.1 GB, driver for HIP 6.3,"
            in output
        )
    assert "(default: gfx942)" in output


@pytest.mark.parametrize("chip", CHIPS)
def test_auto_launches_a_code_object_for_the_chip(amd_gpu, chip):
    done = amd_gpu.run(*ADD, "--print", "x", "--launch-pdl", env={"MOCK_CHIP": chip})
    assert done.stderr == "running on hip:0 (Mock Instinct 0)\n"
    assert done.stdout == "x = [0, 1, 2, 3]\n"
    x, y, out = (line.split()[0] for line in amd_gpu.calls("allocate"))
    threads = 4 * CHIPS[chip]
    assert amd_gpu.calls("launch") == [
        f"grid=3,2,1 threads={threads},1,1 shared=0 stream=0 : {x} {y} {out} 4"
    ]
    assert amd_gpu.calls("capture") == ["relaxed", "strict"] * 2
    assert amd_gpu.calls("cooperative") == []


def test_the_second_gpu_is_current_only_during_calls(amd_gpu):
    amd_gpu.run(*ADD, "--device", "hip:1", "--launch-cooperative-grid")
    assert {line.split(" on ")[1] for line in amd_gpu.calls("allocate")} == {"1"}
    assert amd_gpu.calls("load") == ["on 1"]
    assert amd_gpu.calls("cooperative") == ["launch"]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--device", "hip:2"], 1, "there is no hip:2"),
        (["--device", "hip:x"], 2, "'hip:' needs a GPU's number"),
        (["--device", "hip", "--check"], 2, "only the simulator"),
        (["--device", "hip", "--target", "gfx90a"], 2, "code for gfx90a does not run on hip:0"),
        (["--device", "hip", "--target", "sm_80"], 2, "code for sm_80 does not run on hip:0"),
        (["--grid", 1 << 24], 1, "2^32 or more threads wide"),
    ],
)
def test_refusals(amd_gpu, words, status, message):
    assert message in amd_gpu.run(*ADD, *words, status=status).stderr


def test_a_chip_with_no_target(amd_gpu):
    env = {"MOCK_CHIP": "gfx1030"}
    assert (
        "is gfx1030, and there is no target" in amd_gpu.run(*ADD, "--device", "hip", env=env, status=1).stderr
    )
    assert "running on sim:sm_90" in amd_gpu.run(*ADD, env=env).stderr


@pytest.mark.parametrize(
    ("failure", "reason"),
    [("hipGetDeviceCount:100", "hipGetDeviceCount"), ("hipInit:100", "render and video")],
)
def test_auto_says_why_it_takes_the_simulator(amd_gpu, failure, reason):
    printed = amd_gpu.run(*ADD, env={"MOCK_FAIL": failure, "HIP_VISIBLE_DEVICES": None}).stderr
    assert re.match(f"warning: hip is passed over: .*{reason}.*running on sim", printed, re.S)


def test_a_refused_code_object_is_no_error_of_assembly(amd_gpu):
    done = amd_gpu.run(*ADD, env={"MOCK_FAIL": "hipModuleLoadDataEx:218"}, status=1)
    assert "(hipErrorMock from hipModuleLoadDataEx)" in done.stderr and amd_gpu.calls("forget") == ["218"]


def test_auto_simulates_another_vendors_target(gpu, amd_gpu):
    assert "running on sim:sm_80" in amd_gpu.run(*ADD, "--target", "sm_80").stderr
    assert "running on sim:gfx942" in gpu.run(*ADD, "--target", "gfx942").stderr


def test_the_library_is_found_through_rocm_path(amd_gpu, tmp_path):
    (tmp_path / "rocm/lib").mkdir(parents=True)
    shutil.copy(amd_gpu.library, tmp_path / "rocm/lib")
    env = {"LD_LIBRARY_PATH": None, "TCC_KERNEL_HIP": None, "ROCM_PATH": tmp_path / "rocm"}
    assert "running on hip:0" in amd_gpu.run(*ADD, env=env).stderr


def test_time(amd_gpu):
    output = amd_gpu.run(*ADD, "--time").stdout
    assert re.match(r"time: 2\.00000 ms .* 256 threads, 41 registers, 16 bytes spilled", output)
    assert amd_gpu.calls("flush") == [str(1 << 30)] * (len(amd_gpu.calls("launch")) - 1)


@pytest.mark.parametrize(
    "call",
    [
        "hipInit",
        "hipSetDevice",
        "hipMalloc",
        "hipModuleLoadDataEx",
        "hipModuleGetFunction",
        "hipModuleLaunchKernel",
        "hipStreamSynchronize",
        "hipMemcpyDtoH",
        "hipEventCreateWithFlags",
    ],
)
def test_a_failure_is_reported_and_not_left_for_others(amd_gpu, tmp_path, call):
    words = "--device", "hip:1", "--time", "--save", f"out={tmp_path}/out.npy"
    done = amd_gpu.run(*ADD, *words, env={"MOCK_FAIL": f"{call}:2"}, status=1)
    assert f"mock failure (hipErrorOutOfMemory from {call})" in done.stderr
    assert amd_gpu.calls("forget") == ["2"]
    assert (tmp_path / "out.npy").exists() == ("Event" in call)  # which only timing uses


def test_the_c_api(amd_gpu, tmp_path):
    program = build_c_program(tmp_path / "add", EXAMPLES / "add.c")
    assert "hip:0" in amd_gpu.run(EXAMPLES / "add.tk", program=program, status=None).stdout
    assert len(amd_gpu.calls("launch")) == 1


@pytest.mark.slow
def test_peak_measures_every_dtype(amd_gpu):
    report = json.loads(amd_gpu.run("bench", "peak", "--size", 500, "--json").stdout)
    rate = pytest.approx(2 * 500**3 / 1e-3 / 1e12)
    both = {"row_major": rate, "k_contiguous": rate}
    assert (report["device_model"], report["blas"], report["blas_version"]) == (
        "Mock Instinct 0",
        "hipBLAS",
        1000,
    )
    assert report["gemm_tflops"] == dict.fromkeys(["fp64", "fp32", "tf32", "fp16", "bf16", "fp8"], both) | {
        "int8": {"row_major": None, "k_contiguous": rate}
    }
    assert list(dict.fromkeys(amd_gpu.calls("matmul"))) == list("0123456")


def test_peak_takes_the_chips_own_fp8(amd_gpu):
    words = "bench", "peak", "--device", "hip:1", "--size", 2000, "--dtype", "fp8"
    assert re.search(
        r"hipBLAS 1000 .*\nfp8 +16\.0 +16\.0\n",
        amd_gpu.run(*words, env={"MOCK_CHIP": "gfx1201"}).stdout,
        re.S,
    )
    assert amd_gpu.calls("blas") == ["on 1"]


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"TCC_KERNEL_HIPBLAS_LT": "/absent.so"}, "hipBLAS was not found: install ROCm"),
        (
            {"MOCK_FAIL": "hipblasLtMatmulAlgoGetHeuristic:6"},
            "hipblasLtMatmulAlgoGetHeuristic failed with status 6",
        ),
    ],
)
def test_peak_without_products_still_gives_the_bandwidth(amd_gpu, env, message):
    done = amd_gpu.run("bench", "peak", "--size", 64, env=env, status=1)
    assert "16 GB/s" in done.stdout
    assert message in done.stderr


PYTHON_LAUNCH = """
import tcc_kernel as triton
import tcc_kernel.language as tl

class Array:
    __cuda_array_interface__ = {"shape": (8,), "typestr": "<f4", "data": (0x7000, False), "version": 2}

@triton.jit
def fill(out, n):
    tl.store(out + tl.arange(0, 8), n)

fill[(5,)](Array(), 3)
print(triton.runtime.driver.active.get_current_target())
"""


@pytest.mark.parametrize("is_pytorchs", [False, True])
def test_python(amd_gpu, tmp_path, is_pytorchs):
    """PyTorch for ROCm has the library in its own folder, where the dynamic linker does not look."""
    (tmp_path / "script.py").write_text(PYTHON_LAUNCH)
    env = {"PYTHONPATH": BUILD / "python"}
    if is_pytorchs:
        (tmp_path / "torch/lib").mkdir(parents=True)
        (tmp_path / "torch/__init__.py").touch()
        shutil.copy(amd_gpu.library, tmp_path / "torch/lib/libamdhip64.so")
        env["LD_LIBRARY_PATH"] = None
    done = amd_gpu.run(tmp_path / "script.py", program=sys.executable, env=env, unloads=False)
    assert done.stdout == "GPUTarget(backend='hip', arch='gfx942', warp_size=64)\n"
    assert amd_gpu.calls("launch") == ["grid=5,1,1 threads=256,1,1 shared=0 stream=0 : 7000 3"]
