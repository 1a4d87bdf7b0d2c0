"""`driver.active`: the current GPU or, if there is none, the simulator."""

import importlib
import os
from collections.abc import Callable
from typing import Any

from .. import _devices, _native, testing


class _Utilities:
    @staticmethod
    def get_device_properties(device: int | None = None) -> dict[str, int]:
        """Clock rates are in kHz."""
        if _devices.has_gpu():
            gpu = _devices.describe_gpu(_devices.current_gpu() if device is None else device)
        else:
            # One multiprocessor for each core, so that persistent kernels start few programs.
            _, generation, _, shared_bytes = _native.describe_target(
                _devices.open_device(_devices.SIMULATOR).target
            )
            gpu = _devices.Gpu("simulator", generation, os.cpu_count() or 1, shared_bytes, 1 << 16, 0, 0, 0)
        return {
            "max_shared_mem": gpu.max_shared_bytes,
            "max_num_regs": gpu.max_registers,
            "multiprocessor_count": gpu.multiprocessors,
            "warpSize": _devices.current_target().warp_size,
            "sm_clock_rate": gpu.clock_khz,
            "mem_clock_rate": gpu.memory_clock_khz,
            "mem_bus_width": gpu.memory_bus_bits,
        }


class _Driver:
    utils = _Utilities()
    get_current_target = staticmethod(_devices.current_target)
    get_current_device = staticmethod(_devices.current_gpu)

    @staticmethod
    def get_current_stream(device: int | None = None) -> int:
        return _devices.current_stream(_devices.current_gpu() if device is None else device)

    @staticmethod
    def get_device_interface() -> Any:
        torch = importlib.import_module("torch")
        return torch.cuda if torch.cuda.is_available() else torch.cpu

    @staticmethod
    def get_active_torch_device() -> Any:
        torch = importlib.import_module("torch")
        return (
            torch.device("cuda", _devices.current_gpu()) if torch.cuda.is_available() else torch.device("cpu")
        )

    @staticmethod
    def get_benchmarker() -> Callable[..., Any]:
        return testing.do_bench


class _Drivers:
    active = default = _Driver()


driver = _Drivers()
