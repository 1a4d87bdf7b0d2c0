"""tcc-kernel from Python, with Triton's interface: `import tcc_kernel as triton`, or see `install`."""

from . import _extensions, _native, backends, compiler, knobs, language, runtime, testing, tools
from ._alias import install
from ._sizes import cdiv, next_power_of_2
from .compiler import CompilationError, compile
from .errors import TritonError
from .runtime import (
    Config,
    JITFunction,
    KernelInterface,
    MockTensor,
    OutOfResources,
    TensorWrapper,
    autotune,
    heuristics,
    reinterpret,
)
from .runtime._allocation import set_allocator
from .runtime.jit import constexpr_function, jit

# Libraries choose their code by this, so it is the version of Triton that the package answers as.
__version__ = "3.6.0"
tcc_kernel_version = _native.version

language._namespace.populate(_extensions.DECORATORS)

__all__ = [
    "CompilationError",
    "Config",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "TritonError",
    "autotune",
    "backends",
    "cdiv",
    "compile",
    "compiler",
    "constexpr_function",
    "heuristics",
    "install",
    "jit",
    "knobs",
    "language",
    "next_power_of_2",
    "reinterpret",
    "runtime",
    "set_allocator",
    "testing",
    "tools",
]
