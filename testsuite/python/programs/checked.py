"""Launches under TCC_KERNEL_CHECK=1. The argument names the function to call."""

import sys
import types
import warnings

import numpy as np

import tcc_kernel as triton
import tcc_kernel.language as tl
from tcc_kernel.errors import ArgumentError, DeviceError


@triton.jit
def double(x, out, n):
    i = tl.arange(0, 64)
    tl.device_assert(n <= 64, "one block")
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def product(a, b, c, K):
    i = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        total += tl.dot(
            tl.load(a + i[:, None] * K + k + i[None, :]), tl.load(b + (k + i[:, None]) * 64 + i[None, :])
        )
    tl.store(c + i[:, None] * 64 + i[None, :], total)


@triton.jit
def follow(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 1.0)


def refusal(kind, kernel, *arguments):
    try:
        kernel[(1,)](*arguments)
    except kind as error:
        return str(error)
    raise AssertionError("nothing was reported")


def on_the_host():
    x, out = np.arange(60, dtype=np.float32), np.zeros(64, np.float32)
    assert "x[60]: 1 element past the end" in refusal(DeviceError, double, x, out, 64)
    assert "assertion failed: one block" in refusal(DeviceError, double, x, out, 65)
    assert not out.any()
    double[(1,)](x, out, 60)
    assert (out[:60] == 2 * x).all()
    frozen = np.frombuffer(bytes(256), np.float32)
    assert "out[0], which is read-only" in refusal(DeviceError, double, x, frozen, 60)


def views_of(whole, n):
    assert "and inside 'out'" in refusal(DeviceError, double, whole[:32], whole[32:96], 33)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            double[(1,)](whole[:n], whole[64:], n + 1)
        double[(1,)](whole[64:], whole[64:], 64)
    (warning,) = caught
    assert "within the storage" in str(warning.message) and warning.filename == __file__


def views():
    import torch

    views_of(np.zeros(128, np.float32), 32)
    views_of(torch.zeros(128), 48)


def on_gpu(array):
    """The mock GPU's memory is the host's."""
    return types.SimpleNamespace(__cuda_array_interface__=array.__array_interface__)


def on_the_mock_gpu():
    x = np.arange(64, dtype=np.float32)
    double[(1,)](on_gpu(x), on_gpu(x), 64)
    assert (x == 2 * np.arange(64)).all()
    assert "x[60]" in refusal(DeviceError, double, on_gpu(x[:60]), on_gpu(x.copy()), 64)
    a, c = np.ones((64, 128), np.float16), np.zeros((64, 64), np.float32)
    product[(1,)](on_gpu(a), on_gpu(a), on_gpu(c), 128)
    assert (c == 128).all()
    assert "pointers from integers" in refusal(ArgumentError, follow, on_gpu(np.zeros(1, np.int64)))


globals()[sys.argv[1]]()
