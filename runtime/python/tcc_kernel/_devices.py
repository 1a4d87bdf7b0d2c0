"""The devices that kernels run on, and which GPU and stream are current. PyTorch decides, if it is in use."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
from contextvars import ContextVar
from typing import Any, NamedTuple

from . import _native
from .backends.compiler import GPUTarget
from .errors import DeviceError

SIMULATOR = -1
REGISTER_FILE = 1 << 16

# Of the kernel that is being translated, for the Python functions that it calls.
compiling_for: ContextVar[str | None] = ContextVar("compiling_for", default=None)


class Device(NamedTuple):
    handle: object
    target: str


class Gpu(NamedTuple):
    model: str
    target: str | None
    generation: int
    multiprocessors: int
    max_shared_bytes: int
    max_registers: int
    memory_bus_bits: int


def imported_torch() -> Any:
    """PyTorch if the program uses it, else None."""
    return sys.modules.get("torch")


def _load_pytorchs_hip() -> bool:
    """PyTorch for ROCm has its own HIP runtime. Kernels must use it, even before PyTorch is imported."""
    torch = imported_torch()
    if getattr(getattr(torch, "version", None), "hip", None):
        return True
    spec = None if "torch" in sys.modules else importlib.util.find_spec("torch")
    if spec and spec.origin:
        with contextlib.suppress(OSError):
            ctypes.CDLL(os.path.join(os.path.dirname(spec.origin), "lib", "libamdhip64.so"))
            return True
    return False


@functools.cache
def gpu_backend() -> str:
    """That of the first GPU that can run kernels, unless PyTorch is for ROCm."""
    if _load_pytorchs_hip():
        return "hip"
    return next(filter(_native.gpu_is_present, ("cuda", "hip")), "cuda")


@functools.cache
def is_checking() -> bool:
    """Whether every launch is checked on the simulator, wherever its tensors are."""
    return os.environ.get("TCC_KERNEL_CHECK", "").lower() not in ("", "0", "false", "off", "no")


@functools.cache
def open_device(index: int) -> Device:
    if index != SIMULATOR:
        return Device(*_native.open_device(f"{gpu_backend()}:{index}", False))
    stood_in_for = describe_gpu(current_gpu()).target if is_checking() and has_gpu() else None
    target = os.environ.get("TCC_KERNEL_SIM_TARGET") or stood_in_for or "sm_90"
    return Device(*_native.open_device(f"sim:{target}", is_checking()))


@functools.cache
def describe_gpu(index: int) -> Gpu:
    return Gpu(*_native.describe_gpu(gpu_backend(), index))


@functools.cache
def clocks_khz(index: int) -> tuple[int, int]:
    """Of the cores and of the memory."""
    return _native.gpu_clocks(gpu_backend(), index)


@functools.cache
def has_gpu() -> bool:
    try:
        describe_gpu(0)
    except DeviceError:
        return False
    return True


@functools.cache
def _has_gpu_in_charge(torch: Any) -> bool:
    """If so, launches ask PyTorch's extension for their stream from now on."""
    if not torch.cuda.is_available():
        return False
    torch.cuda.init()
    _native.set_hook("current_stream", torch._C._cuda_getCurrentRawStream)
    return True


def torch_cuda() -> Any:
    """`torch.cuda` if the program uses PyTorch and that has a GPU, else None."""
    torch = imported_torch()
    return torch.cuda if torch and _has_gpu_in_charge(torch) else None


def current_gpu() -> int:
    cuda = torch_cuda()
    return int(cuda.current_device()) if cuda else 0


def current_stream(index: int) -> int:
    return int(imported_torch()._C._cuda_getCurrentRawStream(index)) if torch_cuda() else 0


def using(device: int) -> contextlib.AbstractContextManager[object]:
    """Makes a GPU current for a while."""
    cuda = device != SIMULATOR and torch_cuda()
    return cuda.device(device) if cuda else contextlib.nullcontext()


def default_device() -> int:
    return current_gpu() if has_gpu() else SIMULATOR


def stand_in_for(device: int) -> int:
    """The device that runs what is launched on this one."""
    return SIMULATOR if is_checking() else device


def is_capturing() -> bool:
    """Whether the current stream is recording a CUDA graph."""
    cuda = torch_cuda()
    return bool(cuda and cuda.is_current_stream_capturing())


def synchronize_default_stream() -> None:
    if has_gpu():
        _native.synchronize(open_device(current_gpu()).handle)


def gpu_target(name: str) -> GPUTarget:
    backend, generation, warp_size, _ = _native.describe_target(name)
    return GPUTarget(backend, generation if backend == "cuda" else name, warp_size)


def current_target() -> GPUTarget:
    if name := compiling_for.get():
        return gpu_target(name)
    if has_gpu() and gpu_backend() == "cuda":
        return GPUTarget("cuda", describe_gpu(current_gpu()).generation, 32)
    return gpu_target(open_device(stand_in_for(default_device())).target)


_native.set_hook("current_stream", current_stream)
