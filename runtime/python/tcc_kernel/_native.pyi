"""The extension. Its sources are in runtime/python/native."""

from collections.abc import Callable
from typing import Any, Literal

from ._objects import Encoded
from ._resolver import Resolver

version: str

# Threads, shared bytes, registers, spilled bytes and warnings.
Lowered = tuple[int, int, int, int, bytes]

HookName = Literal[
    "current_stream",  # (the GPU's number) -> a CUstream
    "arrays_stream",  # see _arguments.py for this and the next
    "describe",
    "host_buffers",  # see _hosting.py
    "watch_launch",  # see _launch_hooks.py; None while there is no hook
    "make_error",  # see _diagnostics.py for this and the next
    "argument_error",
    "constexpr_type",
    "tensor_type",  # instances of exactly this type or the next are read through set_exchange's capsule
    "weight_type",
]

class Launcher:
    _kernels: dict[bytes, Kernel] | None
    def run(self, *args: Any, **kwargs: Any) -> Any: ...
    def __getitem__(self, grid: Any) -> Callable[..., Any]: ...

class Kernel:
    _device: int
    _launch_flags: int
    _bindings: tuple[object, ...]
    def _launch(self, grid: object, stream: int | None, /, *values: object) -> None: ...
    def _load(self, device: object, /) -> Lowered: ...
    def _assemble(self) -> tuple[Lowered, str]: ...
    def _print(self, stage: int, /) -> str: ...
    def _parameter_names(self) -> list[str]: ...
    def _weight(self) -> int: ...
    def _is_current(self) -> bool: ...

def set_hook(name: HookName, hook: object, /) -> object: ...
def set_exchange(capsule: object, /) -> None: ...
def builtins() -> list[tuple[str, bool]]: ...
def open_device(name: str, checks: bool, /) -> tuple[object, str]: ...
def synchronize(device: object, /) -> None: ...
def gpu_is_present(backend: str, /) -> bool: ...
def describe_gpu(backend: str, index: int, /) -> tuple[str, str | None, int, int, int, int, int]: ...
def gpu_clocks(backend: str, index: int, /) -> tuple[int, int]: ...
def describe_target(name: str, /) -> tuple[str, int, int, int]: ...
def cache_directory() -> str | None: ...
def recall(key: str, /) -> str | None: ...
def remember(key: str, content: str, /) -> None: ...
def find_ptxas() -> str: ...
def prepare(
    launcher: Launcher,
    function: Encoded,
    resolver: Resolver,
    parameter_count: int,
    names: tuple[str, ...],
    defaults: dict[str, object],
    /,
) -> None: ...
def translate(
    kernel: Kernel,
    function: Encoded,
    resolver: Resolver,
    arguments: tuple[Encoded | str, ...],
    target: str,
    dot_precision: str | None,
    num_warps: int,
    num_stages: int,
    max_registers: int,
    waves_per_eu: int,
    matrix_instr_nonkdim: int,
    flags: int,
    /,
) -> None: ...
