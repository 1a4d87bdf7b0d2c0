"""Lets a launch start while the one before it still runs, which hides about two microseconds on Hopper."""

import functools
from typing import Any

import torch
import triton
import triton.language as tl


@functools.cache
def early_start(device: torch.device) -> dict[str, Any]:
    """The options for a launch whose kernel calls `await_previous`, after another of the same call."""
    return {"launch_pdl": True} if device.type == "cuda" and tl.target_info.cuda_capability_geq(9) else {}


@triton.jit
def admit_next():
    if tl.target_info.cuda_capability_geq(9):
        tl.extra.cuda.gdc_launch_dependents()


@triton.jit
def await_previous():
    """It does nothing in a launch that did not start early."""
    if tl.target_info.cuda_capability_geq(9):
        tl.extra.cuda.gdc_wait()
