"""A Triton program that knows nothing of tcc-kernel. It prints what it finds."""

import importlib.metadata
import multiprocessing
import subprocess
import sys

import numpy as np
import triton
import triton.language as tl
from neighbour import square
from triton.language.extra.cuda import libdevice
from triton.runtime.jit import JITFunction


@triton.jit
def kernel(x):
    tl.store(x, square(libdevice.popc(tl.load(x))))


def launch(value):
    x = np.array([value], np.int32)
    kernel[(1,)](x)
    return int(x[0])


if __name__ == "__main__":
    print(sys.argv[1:], triton.__version__, importlib.metadata.version("triton"))
    print(isinstance(kernel, JITFunction), hasattr(tl, "libdevice"), hasattr(tl.math, "tanh"), launch(7))
    try:
        import triton.language.extra.intel
    except ModuleNotFoundError as error:
        print(error.name)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(launch, [15]), flush=True)
    subprocess.run([sys.executable, "-c", "from triton.runtime import Config; print(Config.__module__)"])
    sys.exit(3)
