"""On the simulator, CPU tensors pose as a GPU's, since candidates assert `x.is_cuda` and ask for "cuda"."""

import contextlib
import sys
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
# Of an H100.
PROPERTIES = SimpleNamespace(
    name="simulator", major=9, minor=0, multi_processor_count=132, warp_size=32, total_memory=80 << 30
)
STREAM = SimpleNamespace(cuda_stream=0, device=GPU, synchronize=lambda: None)
ANSWERS = {torch.Tensor.is_cuda: True, torch.Tensor.is_cpu: False, torch.Tensor.device: GPU}


def on_host(value: Any) -> Any:
    names_gpu = isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda"
    return CPU if names_gpu else value


class Pose(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        attribute = getattr(func, "__self__", None) if func.__name__ == "__get__" else None
        if attribute in ANSWERS:
            return ANSWERS[attribute]
        if func is torch.Tensor.cuda:
            return args[0]
        if func is torch.Tensor.get_device:
            return GPU.index
        if func is not torch.device:
            args, kwargs = map(on_host, args), {name: on_host(each) for name, each in (kwargs or {}).items()}
            if isinstance(kwargs.get("device"), int):
                kwargs["device"] = CPU
        return func(*args, **(kwargs or {}))


def answer_for_the_gpu(module: str) -> None:
    """For the rest of the process. Only `module` is told that CUDA is available: the compiler asks too."""
    is_available = torch.cuda.is_available
    torch.cuda.is_available = lambda: sys._getframe(1).f_globals.get("__name__") == module or is_available()
    sys.modules["triton"].runtime.driver.active.get_active_torch_device = lambda: GPU
    answers = {
        "current_device": 0,
        "current_stream": STREAM,
        "device_count": 1,
        "get_device_capability": (PROPERTIES.major, PROPERTIES.minor),
        "get_device_name": PROPERTIES.name,
        "get_device_properties": PROPERTIES,
        "set_device": None,
        "synchronize": None,
        "device": contextlib.nullcontext(),
        "device_of": contextlib.nullcontext(),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
