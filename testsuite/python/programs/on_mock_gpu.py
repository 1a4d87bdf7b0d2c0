"""Launches on the mock GPU, which runs nothing. The argument names the function to call."""

import contextlib
import sys
import threading
import types
import warnings

import numpy as np

import tcc_kernel as triton
import tcc_kernel.language as tl

current = threading.local()


@contextlib.contextmanager
def on_device(index):
    earlier, current.device = current.device, index
    yield
    current.device = earlier


def pretend_pytorch(capturing=False):
    """As much of it as a launch asks. Each thread has its own current streams, numbered 100 apart."""
    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        init=list,
        current_device=lambda: getattr(current, "device", 0),
        device=on_device,
        is_current_stream_capturing=lambda: capturing,
    )
    extension = types.SimpleNamespace(_cuda_getCurrentRawStream=lambda device: current.stream + 100 * device)
    sys.modules["torch"] = types.ModuleType("torch")
    vars(sys.modules["torch"]).update(
        cuda=cuda, _C=extension, Tensor=None, nn=types.SimpleNamespace(Parameter=None)
    )
    current.stream = current.device = 0


def tensor(address, gpu=0, **facts):
    """Its address is 0 only if it is empty."""
    answers = {
        "data_ptr": address,
        "get_device": gpu,
        "numel": address,
        "storage_offset": 0,
        "element_size": 4,
    }
    methods = {name: lambda answer=answer: answer for name, answer in answers.items()}
    return types.SimpleNamespace(
        **methods | {"dtype": "torch.float32", "is_cuda": True, "untyped_storage": None} | facts
    )


def array_on(stream):
    return types.SimpleNamespace(
        __cuda_array_interface__={"data": (0x2000, False), "typestr": "<f4", "stream": stream}
    )


@triton.jit
def fill(out, n, value, other=None, BLOCK: tl.constexpr = 128):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, value, mask=i < n)


def arguments():
    array = array_on(None)
    kernel = fill[(2, 3)](tensor(0x1000), 48, 1.0)
    fill[(4,)](array, 32, -2.0)
    kernel[(5, 1, 1)](array, 16, 0.0, None, 128, stream=77)
    fill[(6,)](array, 1, 0.0, num_warps=1, launch_pdl=True, launch_cooperative_grid=True)
    print(kernel.n_regs, kernel.n_spills, triton.runtime.driver.active.utils.get_device_properties(0))


def streams():
    def launch(stream):
        current.stream = stream
        fill[(1,)](tensor(0x1000), 16, 0.0)

    pretend_pytorch()
    launch(11)
    for stream in (22, 0):
        thread = threading.Thread(target=launch, args=[stream])
        thread.start()
        thread.join()


def streams_of_arrays():
    pretend_pytorch()
    triton.knobs.runtime.launch_exit_hook = lambda facts: print(facts.get()["stream"])
    fill[(1,)](array_on(1), 16, 0.0, tensor(0x1000))
    current.stream = 11
    fill[(1,)](array_on(None), 16, 0.0)
    fill[(1,)](array_on(11), 16, 0.0, tensor(0x1000))
    kernel = fill[(1,)](array_on(22), 16, 0.0, array_on(None))
    kernel[(1,)](array_on(22), 16, 0.0, array_on(33), stream=44)
    fill[(1,)](array_on(22), 16, 0.0, tensor(0x1000))


def places():
    on_host = np.zeros(4, np.float32)
    fill[(1,)](on_host, 4, 5.0)
    print(on_host)
    fill[(1,)](tensor(0x1000), 16, 0.0, tensor(0x3000, is_cuda=False, is_cpu=True, is_pinned=lambda: True))
    fill[(1,)](tensor(0x1000), 16, 0.0, on_host)


def tuner(**options):
    configs = [triton.Config({"BLOCK": block}, num_warps=block // 32) for block in (32, 64, 128, 256)]
    return triton.autotune(configs, ["n"], **options)(fill)


def tuning():
    times = iter([3, 2, 1, 4])
    tuner(do_bench=lambda launch, quantiles: next(times))[(1,)](tensor(0x1000), 16, 0.0)


def several_gpus():
    pretend_pytorch()
    fill[(1,)](tensor(0x1000, gpu=1), 16, 0.0, tensor(0, gpu=0))
    fill[(1,)](tensor(0x1000, gpu=0), 16, 0.0)
    with on_device(1):
        fill[(1,)](tensor(0, gpu=0), 16, 0.0)
    timed_on = set()
    tuned = tuner(do_bench=lambda launch, quantiles: timed_on.add(current.device) or 1)
    tuned[(1,)](tensor(0x1000, gpu=1), 16, 0.0)
    print(timed_on, current.device)
    fill[(1,)](tensor(0x1000, gpu=1), 16, 0.0, tensor(0x2000, gpu=0))


def simulated_only():
    tuner()[(1,)](np.zeros(16, np.float32), 16, 0.0)


def without_memory():
    fill.warmup(triton.MockTensor(tl.float32), 16, 0.0)


def simulated_first():
    """With no PyTorch, `do_bench` reads the host's clock."""
    kernel = tuner(rep=1)
    for out in np.zeros(16, np.float32), tensor(0x1000):
        kernel[(1,)](out, 16, 0.0)
        print(len(getattr(kernel, "configs_timings", ())))


def peaks():
    print(round(triton.testing.get_dram_gbps()), triton.testing.nvsmi(["clocks.max.sm", "clocks.max.mem"]))
    print(round(triton.testing.get_max_tensorcore_tflops(tl.float16, 1e6)))
    print(round(triton.testing.get_max_simd_tflops("torch.float32", 1e6)))


def tuning_in_a_capture():
    pretend_pytorch(capturing=True)
    with warnings.catch_warnings(record=True) as caught:
        (kernel := tuner())[(1,)](tensor(0x1000), 16, 0.0)
    print(*(f"{warning.filename}: {warning.message}" for warning in caught), kernel.cache)


globals()[sys.argv[1]]()
