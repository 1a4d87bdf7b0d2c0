"""Jit functions, their decorators and the devices."""

from . import cache, errors
from ._tensors import MockTensor, TensorWrapper, reinterpret
from .autotuner import Autotuner, Config, Heuristics, autotune, heuristics
from .driver import driver
from .errors import OutOfResources
from .jit import JITFunction, KernelInterface

__all__ = [
    "Autotuner",
    "Config",
    "Heuristics",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "autotune",
    "cache",
    "driver",
    "errors",
    "heuristics",
    "reinterpret",
]
