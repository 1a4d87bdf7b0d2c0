"""What reaches the CUDA driver. The programs are in programs/on_mock_gpu.py."""

import os
import sys
from pathlib import Path

import pytest

from harness import BUILD

PROGRAM = Path(__file__).parent / "programs" / "on_mock_gpu.py"


@pytest.fixture
def run(gpu):
    def run_function(name, env=None, **options):
        env = {"PYTHONPATH": BUILD / "python"} | (env or {})
        return gpu.run(PROGRAM, name, program=sys.executable, env=env, unloads=False, **options)

    return run_function


def field(gpu, name):
    return [line.partition(f"{name}=")[2].split()[0] for line in gpu.calls("launch")]


def test_arguments_and_options(gpu, run):
    printed = run("arguments").stdout
    assert gpu.calls("launch") == [
        "grid=2,3,1 threads=128,1,1 shared=0 stream=0 : 1000 30 3f800000",
        "grid=4,1,1 threads=128,1,1 shared=0 stream=0 : 2000 20 c0000000",
        "grid=5,1,1 threads=128,1,1 shared=0 stream=77 : 2000 10 0",
        "grid=6,1,1 threads=32,1,1 shared=0 stream=0 cooperative=1 dependent=1 : 2000 0",
    ]
    assert len(gpu.calls("load")) == 2
    assert printed.startswith(
        "37 6 {'max_shared_mem': 232448, 'max_num_regs': 65536, 'multiprocessor_count': 132"
    )
    assert printed.endswith("'sm_clock_rate': 1980000, 'mem_clock_rate': 2619000, 'mem_bus_width': 5120}\n")


def test_each_thread_has_its_stream_and_needs_no_context(gpu, run):
    run("streams")
    assert field(gpu, "stream") == ["11", "22", "0"]
    assert gpu.calls("capture") == ["relaxed", "strict"]


def test_a_kernel_joins_the_stream_that_an_array_names(gpu, run):
    done = run("streams_of_arrays", status=1)
    assert "must use one stream, not 0xb and 0x16" in done.stderr
    assert field(gpu, "stream") == done.stdout.split() == ["0", "11", "11", "22", "44"]


def test_a_second_process_lowers_nothing(gpu, run):
    cache = gpu.folder / "cache"
    run("streams")
    entries = {path: path.stat().st_ino for path in cache.rglob("*")}
    run("streams")
    assert entries and {path: path.stat().st_ino for path in cache.rglob("*")} == entries


def test_the_memory_chooses_the_device(gpu, run):
    done = run("places", status=1)
    assert done.stdout == "[5. 5. 5. 5.]\n"
    assert [line.partition(":")[2] for line in gpu.calls("launch")] == [" 1000 10 0 3000"]
    assert "'other' is on the CPU and others are on a GPU" in done.stderr


@pytest.mark.parametrize(
    "failure, error",
    [
        ("cuLaunchKernelEx:700", "DeviceError: an illegal memory"),
        ("cuLaunchKernelEx:701", "OutOfResources: "),
    ],
)
def test_the_drivers_errors_are_raised_at_the_launch(run, failure, error):
    lines = run("arguments", env={"MOCK_FAIL": failure}, status=1).stderr
    assert error in lines.rpartition("File ")[2]
    assert "in arguments" in lines.rpartition("File ")[2]


def test_the_assemblers_complaint_is_a_ptxas_error(run):
    lines = run("arguments", env={"MOCK_FAIL": "cuModuleLoadDataEx:218"}, status=1).stderr
    assert "PTXASError: the driver cannot assemble the kernel (it is for CUDA 12.4):\nline 7" in lines


def test_tuning_loads_every_config_and_later_only_the_best(gpu, run):
    for loads in (4, 1):
        run("tuning")
        assert (len(gpu.calls("load")), field(gpu, "threads")) == (loads, ["128,1,1"])


def test_a_kernel_runs_and_is_tuned_on_its_tensors_gpu(gpu, run):
    done = run("several_gpus", env={"MOCK_GPUS": 2}, status=1)
    assert (gpu.calls("context"), field(gpu, "stream")) == (["1", "0"], ["100", "0", "100", "100"])
    assert done.stdout == "{1} 0\n"
    assert "on one GPU, but 'out' is on GPU 1 and 'other' is on GPU 0" in done.stderr


def test_the_simulator_leaves_the_driver_alone(gpu, run):
    """A child of fork() cannot use a driver that its parent has started."""
    run("simulated_only")
    assert gpu.calls("init") == []


def test_a_broken_driver_is_named_when_the_simulator_takes_its_place(run):
    done = run("without_memory", env={"MOCK_FAIL": "cuInit:803", "CUDA_VISIBLE_DEVICES": None})
    assert done.stderr.startswith("warning: cuda is passed over") and done.stderr.count("restart") == 1


def test_the_simulators_choice_does_not_serve_a_gpu(run):
    assert run("simulated_first").stdout == "0\n4\n"


def test_peak_rates(run, tmp_path):
    (program := tmp_path / "nvidia-smi").write_text(
        '#!/bin/sh\n[ "$2" = --query-gpu=clocks.max.sm,clocks.max.mem ] && echo 1980, 2619\n'
    )
    program.chmod(0o755)
    printed = run("peaks", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}).stdout
    assert printed == "3352 [1980, 2619]\n270\n17\n"


def test_a_capture_takes_the_first_config_or_the_remembered_one(gpu, run):
    printed = run("tuning_in_a_capture").stdout
    assert printed.startswith(f"{PROGRAM}: 'fill' cannot be tuned while") and printed.endswith(" {}\n")
    assert (field(gpu, "threads"), gpu.calls("synchronize")) == (["32,1,1"], [])
    run("tuning")
    assert "cannot be tuned" not in run("tuning_in_a_capture").stdout
    assert field(gpu, "threads") == ["128,1,1"]
