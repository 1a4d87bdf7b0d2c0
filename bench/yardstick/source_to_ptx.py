"""Print, as JSON, the milliseconds from source to PTX of whichever compiler answers to `import triton`."""

import json
import os
import tempfile
import time

import triton
from signatures import SIGNATURES, Signature, ast_source
from triton.backends.compiler import GPUTarget


def skip_ptxas() -> None:
    """Triton's compile ends in ptxas. Ours leaves that to the driver."""
    if triton.jit.__module__.startswith("triton"):
        from triton.backends.nvidia.compiler import CUDABackend

        CUDABackend.make_cubin = lambda *_: b""


def compile_ms(signature: Signature) -> float:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        began = time.perf_counter()
        options = {"num_warps": signature.warps}
        kernel = triton.compile(ast_source(signature, "fp8e4nv"), GPUTarget("cuda", 90, 32), options)
        assert ".entry" in kernel.asm["ptx"]
        return 1e3 * (time.perf_counter() - began)


def main() -> None:
    os.environ["TCC_KERNEL_CACHE_DIR"] = ""
    skip_ptxas()
    compile_ms(SIGNATURES[0])  # The first compile also pays for imports.
    print(json.dumps({signature.name: compile_ms(signature) for signature in SIGNATURES}))


if __name__ == "__main__":
    main()
