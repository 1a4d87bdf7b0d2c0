"""What the judge does only on a GPU, with PyTorch's "meta" device or a clock of the test's in its place."""

import contextlib
import sys
import time
from types import SimpleNamespace

import pytest
import torch

import tcc_kernel
from tcc_kernel.bench import suites
from tcc_kernel.bench.judge.burst import candidates_burst
from tcc_kernel.bench.judge.commons import Commons
from tcc_kernel.bench.judge.device import Device
from tcc_kernel.bench.judge.failure import Failure, kind_of
from tcc_kernel.bench.judge.guard import Guard
from tcc_kernel.bench.judge.inputs import Seeds, draw_call
from tcc_kernel.bench.judge.placement import Placement
from tcc_kernel.bench.judge.stopwatch import Stopwatch
from tcc_kernel.bench.suites.call import Call, Signature


@pytest.mark.parametrize(
    ("name", "on_host"),
    [("aten::cat", 0), ("aten::full", 0), ("cublas::cublasDgemmBatched", 0), ("vllm13::swap_blocks", 1)],
)
def test_a_small_case_is_drawn_on_the_host_and_placed_on_the_device(monkeypatch, name, on_host):
    # PyTorch cannot slice a storage on that device.
    monkeypatch.setattr(Placement, "_between_bands", lambda _, block: block.untyped_storage())
    operator = suites.find(name).operator
    call = draw_call(operator, next(iter(operator.cases())), Device("cuda:0"), Seeds(1, 2))
    placement = Placement(call, torch.device("meta"))
    arguments = torch.utils._pytree.tree_leaves((placement.args, placement.kwargs))
    devices = [getattr(each, "device", each) for each in arguments]
    kinds = [each.type for each in devices if isinstance(each, torch.device)]
    assert "meta" in kinds and kinds.count("cpu") == on_host


@pytest.mark.parametrize("dtype", [torch.float16, torch.complex64])
def test_a_download_of_floats_is_refused(dtype):
    guard = Guard(Device("cpu"), [], None)
    with pytest.raises(Failure, match="copies data to the host"):
        guard._check_move("_to_copy", torch.empty(65, dtype=dtype, device="meta"), torch.empty(65))


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (
            tcc_kernel.OutOfResources("out of memory (CUDA_ERROR_OUT_OF_MEMORY from cuModuleLoadDataEx)"),
            "memory",
        ),
        (tcc_kernel.OutOfResources("'k' needs 300000 bytes of shared memory"), "compile"),
        (torch.OutOfMemoryError("in another vendor's words"), "memory"),
        (torch.AcceleratorError("in another vendor's words"), "fault"),
    ],
)
def test_a_devices_errors_are_told_apart(error, kind):
    assert kind_of(error, "exception") == kind


def test_a_stream_that_is_left_current_spoils_a_worker(monkeypatch):
    """Or the next candidate would be blamed for launching on it."""
    monkeypatch.setitem(sys.modules, "triton", tcc_kernel)
    streams = ["default"]
    commons = Commons(SimpleNamespace(current_stream=lambda: streams[-1]), [])
    assert commons.is_intact()
    streams.append("side")
    assert not commons.is_intact()


def test_a_kernel_that_is_slow_on_drifted_values_is_not_late(monkeypatch):
    """A call takes 1 ms on its first values and 9 ms on others, and restoring them takes 2 ms."""
    clock, restore = [0.0], Placement.restore

    def halve(x):
        clock[0] += 1e-3 if x[0] == 1 else 9e-3
        x /= 2

    def slowly_restore(placement):
        clock[0] += 2e-3
        restore(placement)

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(Placement, "restore", slowly_restore)
    call = Call(Signature.parse("Tensor! x"), {"x": torch.ones(4)})
    theirs, ours = (Stopwatch(halve, call, Device("cpu"), None, contextlib.nullcontext) for _ in range(2))

    def ask(do, calls, restores):
        ours.burst(calls, restores)
        return {"host": 0}

    burst = candidates_burst(SimpleNamespace(ask=ask, stopped=contextlib.nullcontext), 1e-3, theirs)
    assert burst["burst_wall"] == pytest.approx(1e-3 * burst["burst_calls"])
