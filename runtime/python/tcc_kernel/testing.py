"""Timing functions, comparing results and printing benchmark tables."""

import importlib
import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _devices
from ._peaks import get_dram_gbps, get_max_simd_tflops, get_max_tensorcore_tflops, nvsmi
from ._perf_report import Benchmark, Mark, perf_report

__all__ = [
    "Benchmark",
    "Mark",
    "assert_close",
    "do_bench",
    "do_bench_cudagraph",
    "get_dram_gbps",
    "get_max_simd_tflops",
    "get_max_tensorcore_tflops",
    "nvsmi",
    "perf_report",
]

# Larger than any GPU's L2 cache.
_FLUSH_BYTES = 256 << 20
_TRIAL_RUNS, _REPLAYS, _MOST_RUNS = 5, 10, 100_000

_SUMMARIES: dict[str, Callable[[list[float]], Any]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}


def _quantile(ordered: list[float], fraction: float) -> float:
    if not 0 <= fraction <= 1:
        raise ValueError(f"a quantile is from 0 to 1, unlike {fraction}")
    above, below = math.modf(fraction * (len(ordered) - 1))
    return ordered[int(below)] * (1 - above) + ordered[int(below) + (above > 0)] * above


def _summarize(times: list[float], quantiles: Sequence[float] | None, mode: str) -> Any:
    if mode not in _SUMMARIES:
        raise ValueError(f"return_mode is one of {', '.join(_SUMMARIES)}, not {mode!r}")
    if quantiles is None:
        return _SUMMARIES[mode](times)
    values = [_quantile(sorted(times), fraction) for fraction in quantiles]
    return values[0] if len(values) == 1 else values


def _runs_in(milliseconds: float, each: float) -> int:
    return max(1, int(min(milliseconds / each, _MOST_RUNS))) if each > 0 else _MOST_RUNS


def _forget_gradients(tensors: Iterable[Any] | None) -> None:
    for tensor in tensors or ():
        tensor.grad = None


def _device_times(
    cuda: Any, fn: Callable[[], object], count: int, before: Callable[[], object]
) -> list[float]:
    events = [(cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)) for _ in range(count)]
    for start, end in events:
        before()
        start.record()
        fn()
        end.record()
    cuda.synchronize()
    return [start.elapsed_time(end) for start, end in events]


def _host_times(fn: Callable[[], object], rep: float, grad_to_none: Iterable[Any] | None) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + rep / 1e3
    while not times or time.perf_counter() < deadline:
        _forget_gradients(grad_to_none)
        began = time.perf_counter()
        fn()
        _devices.synchronize_default_stream()
        times.append(1e3 * (time.perf_counter() - began))
    return times


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """The GPU's time for `fn` in milliseconds, each run starting with a cold L2 cache.

    It warms up for about `warmup` ms and measures for about `rep`. With no GPU in PyTorch's charge, it gives
    the host's time.
    """
    fn()
    if not _devices.torch_cuda():
        _devices.synchronize_default_stream()
        return _summarize(_host_times(fn, rep, grad_to_none), quantiles, return_mode)
    torch = _devices.imported_torch()
    flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")

    def prepare() -> None:
        _forget_gradients(grad_to_none)
        flush.zero_()

    def prepare_and_run() -> None:
        prepare()
        fn()

    flush.zero_()
    each = statistics.fmean(_device_times(torch.cuda, prepare_and_run, _TRIAL_RUNS, lambda: None))
    for _ in range(_runs_in(warmup, each)):
        fn()
    return _summarize(_device_times(torch.cuda, fn, _runs_in(rep, each), prepare), quantiles, return_mode)


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: float = 20,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """The GPU's time for `fn` in milliseconds, from a graph of about `rep` ms that calls it many times."""
    cuda = importlib.import_module("torch").cuda
    stream = cuda.Stream()
    stream.wait_stream(cuda.current_stream())
    with cuda.stream(stream):
        fn()
        count = _runs_in(rep, statistics.fmean(_device_times(cuda, fn, _TRIAL_RUNS, lambda: None)))
        graph = cuda.CUDAGraph()
        # PyTorch's own stream for captures stays on the GPU that was current at the first.
        with cuda.graph(graph, stream=stream):
            for _ in range(count):
                _forget_gradients(grad_to_none)
                fn()
        times = _device_times(cuda, graph.replay, _REPLAYS, lambda: None)
    return _summarize([total / count for total in times], quantiles, return_mode)


def assert_close(x: Any, y: Any, atol: Any = None, rtol: Any = None, err_msg: str = "") -> None:
    """Compares tensors, arrays or numbers. A tolerance may be a function of x's dtype."""
    numpy = importlib.import_module("numpy")

    def tolerance(given: Any, default: float) -> Any:
        return default if given is None else given(x.dtype) if callable(given) else given

    def as_array(value: Any) -> Any:
        if not hasattr(value, "detach"):
            return value
        # NumPy lacks the narrow floats.
        return (value.cdouble() if value.is_complex() else value.double()).numpy(force=True)

    numpy.testing.assert_allclose(
        as_array(x), as_array(y), atol=tolerance(atol, 1e-2), rtol=tolerance(rtol, 0.0), err_msg=err_msg
    )
