"""What the product asks of the CUDA driver and cuBLAS, seen by a mock of both."""

import json
import re
from pathlib import Path

import pytest

from harness import EXAMPLES, ROOT, execute

HERE = Path(__file__).parent
WRAP = HERE / "wrap.tk"
ADD = [
    "run",
    EXAMPLES / "add.tk",
    "--grid",
    "3,2",
    "x=arange:fp32:4",
    "y=ones:fp32:5",
    "out=zeros:fp32:6",
    "n=19",
]


def test_info_describes_the_gpu_without_a_context(gpu):
    output = gpu.run("info", env={"MOCK_GENERATION": 87}).stdout
    assert "Mock GPU 0, sm_87, 132 multiprocessors, 0.1 GB, driver for CUDA 12.4, target sm_86" in output
    assert "(default: sm_86)" in output
    assert gpu.calls("context") == []


def test_compile_asks_the_driver_only_for_a_default_target(gpu):
    assert ".target sm_89" in gpu.run("compile", EXAMPLES / "add.tk", env={"MOCK_GENERATION": 89}).stdout
    gpu.run("compile", EXAMPLES / "add.tk", "--target", "sm_80")
    assert gpu.calls("init") == []


def test_run_launches_once_with_the_arguments(gpu):
    done = gpu.run(*ADD, "--num-warps", 8, "--launch-pdl", "--print", "x")
    assert done.stderr == "running on cuda:0 (Mock GPU 0)\n"
    assert done.stdout == "x = [0, 1, 2, 3]\n"
    x, y, out = (line.split()[0] for line in gpu.calls("allocate"))
    assert gpu.calls("launch") == [
        f"grid=3,2,1 threads=256,1,1 shared=0 stream=0 dependent=1 : {x} {y} {out} 13"
    ]
    assert gpu.calls("capture") == ["relaxed", "strict"] * 2


def test_older_code_runs_on_a_newer_gpu_but_not_the_reverse(gpu):
    gpu.run(*ADD, "--device", "cuda", "--target", "sm_80")
    assert gpu.calls("load") == ["sm_80"]
    done = gpu.run(*ADD, "--device", "cuda", "--target", "sm_90", env={"MOCK_GENERATION": 80}, status=2)
    assert "code for sm_90 does not run on cuda:0" in done.stderr


def test_code_for_sm_90_runs_on_no_later_gpu(gpu):
    done = gpu.run(*ADD, "--device", "cuda", "--target", "sm_90", env={"MOCK_GENERATION": 100}, status=2)
    assert "code for sm_90 does not run on cuda:0" in done.stderr


def test_code_that_cannot_wait_for_the_previous_kernel_does_not_start_early(gpu):
    gpu.run(*ADD, "--device", "cuda", "--target", "sm_80", "--launch-pdl")
    assert "dependent" not in gpu.calls("launch")[0]


@pytest.mark.parametrize(
    ("generation", "release", "version"),
    [(90, 2, "8.2"), (90, 9, "8.3"), (89, 0, "8.0"), (80, 0, "7.8"), (100, 6, "8.5"), (120, 8, "8.7")],
)
def test_an_older_driver_is_given_its_own_version_of_ptx(gpu, generation, release, version):
    gpu.run(*ADD, env={"MOCK_GENERATION": generation, "MOCK_RELEASE": release})
    assert gpu.calls("version") == [version]


@pytest.mark.parametrize(("value", "levels"), [("", []), ("false", []), ("1", ["0"]), ("On", ["0"])])
def test_the_assembler_optimises_unless_told_not_to(gpu, value, levels):
    gpu.run(*ADD, env={"DISABLE_PTXAS_OPT": value})
    assert gpu.calls("level") == levels


def test_a_kernel_that_moves_registers_between_warps_is_always_optimised(gpu):
    arrays = [f"{name}=zeros:fp16:256x256" for name in "abc"]
    extents = [f"{name}=256" for name in "MNK"]
    gpu.run("run", EXAMPLES / "matmul.tk", "--grid", 4, *arrays, *extents, env={"DISABLE_PTXAS_OPT": "1"})
    assert gpu.calls("load") == ["sm_90a"] and gpu.calls("level") == []


@pytest.mark.parametrize(("pointers", "status"), [(512, 0), (513, 1)])
def test_parameters_are_held_to_what_every_driver_takes(tcc, tmp_path, pointers, status):
    parameters = ", ".join(f"p{i}: tl.pointer_type(tl.int8)" for i in range(pointers))
    (tmp_path / "k.tk").write_text(
        f"import triton\nimport triton.language as tl\n@triton.jit\ndef k({parameters}):\n    pass\n"
    )
    done = tcc("compile", tmp_path / "k.tk", "--target", "sm_80", status=status)
    assert ("take 4104 bytes, and the limit is 4096" in done.stderr) == bool(status)


@pytest.mark.parametrize(("start", "variant", "loads"), [(3, "fast", 1), (-3, "general", 2)])
def test_the_general_variant_is_made_once_and_only_if_the_guard_fails(gpu, start, variant, loads):
    done = gpu.run("run", WRAP, "--grid", 1, "out=zeros:i32:4", f"start={start}", "n=2", "--time")
    assert f"{variant} variant" in done.stdout
    assert len(gpu.calls("load")) == loads + 1  # and the kernel that flushes the cache


@pytest.mark.parametrize(("start", "expected"), [(3, [1, 0, 1, 0]), (-3, [-1, 0, -1, 0])])
def test_both_variants_are_right_on_the_simulator(tcc, start, expected):
    done = tcc("run", WRAP, "--grid", 1, "out=zeros:i32:4", f"start={start}", "n=2", "--print", "out")
    assert done.stdout == f"out = {expected}\n"


def test_time_leaves_out_the_flush_and_the_restoring_copies(gpu):
    output = gpu.run(*ADD, "--time").stdout
    assert re.match(r"time: 2\.00000 ms .* 128 threads, 37 registers, 24 bytes spilled", output)
    assert gpu.calls("flush") == [str(512 << 20)] * (len(gpu.calls("launch")) - 1)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("cuInit:100", "mock failure (CUDA_ERROR_MOCK from cuInit)"),
        ("cuInit:3", "a forked process"),
        ("cuInit:34", "stubs folder"),
        ("cuInit:803", "restart the machine"),
        ("cuDevicePrimaryCtxRetain:46", "compute mode"),
        ("cuDevicePrimaryCtxRetain:2", "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuMemAlloc:2", "CUDA_ERROR_OUT_OF_MEMORY from cuMemAlloc"),
        ("cuModuleLoadDataEx:218", "line 7: the mock's complaint"),
        ("cuModuleGetFunction:500", "cuModuleGetFunction"),
        ("cuLaunchKernelEx:701", "cuLaunchKernelEx"),
        ("cuMemcpyDtoH:700", "an illegal memory access"),
        ("cuStreamSynchronize:700", "run with --check"),
        *((f"cuStreamSynchronize:{result}", "can no longer use the GPU") for result in (702, 714, 718)),
        ("cuEventCreate:2", "cuEventCreate"),
    ],
)
def test_a_failure_is_reported_and_saves_no_unfinished_result(gpu, tmp_path, failure, message):
    saved = tmp_path / "out.npy"
    done = gpu.run(
        *ADD, "--device", "cuda", "--time", "--save", f"out={saved}", env={"MOCK_FAIL": failure}, status=1
    )
    assert message in done.stderr
    assert saved.exists() == ("Event" in failure)  # which only timing uses


SMALL_ADD = [*ADD[:-1], "n=4", "--grid", 1]
SIMULATING = "running on sim:sm_90 (the simulator)\n"


@pytest.mark.parametrize("words", [[], ["--target", "sm_90"]])
@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"MOCK_FAIL": "cuInit:100"}, "the NVIDIA driver has no device that it can use"),
        ({"MOCK_FAIL": "cuInit:803"}, "restart the machine"),
        ({"MOCK_GENERATION": 61}, "is sm_61, and there is no target"),
    ],
)
def test_auto_says_why_it_passes_over_a_driver(gpu, words, env, reason):
    printed = gpu.run(*SMALL_ADD, *words, env=env | {"CUDA_VISIBLE_DEVICES": None}).stderr
    assert printed.startswith("warning: cuda is passed over: ") and printed.endswith(SIMULATING)
    assert printed.count(reason) == 1


def test_auto_says_that_a_driver_is_damaged(gpu, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    printed = gpu.run(*SMALL_ADD, env={"LD_LIBRARY_PATH": tmp_path, "CUDA_VISIBLE_DEVICES": None}).stderr
    assert re.match(r"warning: .* no NVIDIA driver that can be loaded: .*file too short\n", printed)


@pytest.mark.parametrize("visible", ["", "-1"])
def test_auto_is_quiet_about_gpus_that_the_user_hides(gpu, visible):
    env = {"MOCK_FAIL": "cuInit:100", "CUDA_VISIBLE_DEVICES": visible}
    assert gpu.run(*SMALL_ADD, env=env).stderr == SIMULATING


def test_a_missing_gpu_is_named(gpu):
    assert "there is no cuda:1" in gpu.run(*ADD, "--device", "cuda:1", status=1).stderr


def test_a_plan_with_clusters_and_tensor_maps(gpu, tmp_path):
    program = tmp_path / "program"
    execute("cc", f"-I{ROOT}", HERE / "launch_by_plan.c", ROOT / "lowering/launch_plan.c", "-o", program)
    gpu.run(program=program)
    assert gpu.calls("map") == [
        "bytes=2 swizzle=128 1000/0/64 300/2048/128",
        "bytes=8 swizzle=32 10/0/4 20/80/2 30/1600/1",
    ]
    assert gpu.calls("launch") == [
        "grid=4,3,2 threads=384,1,1 shared=200000 stream=5 "
        "cluster=2,1,1 cooperative=1 dependent=1 : 7 a000 b000"
    ]


@pytest.mark.slow
def test_peak_measures_every_dtype(gpu):
    report = json.loads(gpu.run("bench", "peak", "--size", 500, "--json").stdout)
    rate = pytest.approx(2 * 500**3 / 1e-3 / 1e12)
    both = {"row_major": rate, "k_contiguous": rate}
    assert report == {
        "format": 1,
        "device_model": "Mock GPU 0",
        "copy_gb_per_s": pytest.approx(2 * 8e6 / 1e-3 / 1e9),
        "blas": "cuBLAS",
        "blas_version": 120405,
        "gemm_size": 500,
        "gemm_tflops": dict.fromkeys(["fp64", "fp32", "tf32", "fp16", "bf16", "int8"], both)
        | {"fp8": {"row_major": None, "k_contiguous": rate}},
    }
    assert list(dict.fromkeys(gpu.calls("matmul"))) == list("0123456")


def test_peak_as_text(gpu):
    output = gpu.run("bench", "peak", "--size", 2000, "--dtype", "fp8").stdout
    assert re.search(r"copy +16 GB/s.*\nfp8 +none +16\.0\n", output, re.S)


def test_peak_keeps_each_rows_precision_whatever_the_environment_says(gpu):
    env = {
        "NVIDIA_TF32_OVERRIDE": 0,
        "CUBLAS_EMULATE_SINGLE_PRECISION": 1,
        "CUBLAS_EMULATE_DOUBLE_PRECISION": 1,
    }
    gpu.run("bench", "peak", "--size", 64, "--dtype", "tf32", "--no-rest", env=env)
    assert gpu.calls("matmul")


@pytest.mark.parametrize(("vendor", "not_supported"), [("gpu", 15), ("amd_gpu", 7)])
def test_peak_runs_no_algorithm_that_comes_with_a_bad_state(request, vendor, not_supported):
    mock, env = request.getfixturevalue(vendor), {"MOCK_FAIL": f"state:{not_supported}"}
    output = mock.run("bench", "peak", "--size", 64, "--dtype", "fp16", "--no-rest", env=env).stdout
    assert re.search(r"fp16 +none +none", output) and mock.calls("matmul") == []


def test_the_bench_says_why_it_passes_over_a_driver(gpu):
    env = {"MOCK_FAIL": "cuInit:803", "CUDA_VISIBLE_DEVICES": None, "TCC_KERNEL_PYTHON": "false"}
    done = gpu.run("bench", "serve", env=env, input="", status=None)
    assert done.stderr.startswith("warning: cuda is passed over")


def test_peak_without_cublas_still_gives_the_bandwidth(gpu):
    done = gpu.run("bench", "peak", env={"TCC_KERNEL_CUBLAS_LT": gpu.folder / "absent.so"}, status=1)
    assert "16 GB/s" in done.stdout
    assert "pip install nvidia-cublas" in done.stderr
