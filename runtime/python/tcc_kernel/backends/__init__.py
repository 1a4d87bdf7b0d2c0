"""The vendors whose chips kernels are compiled for, under Triton's names."""

from . import compiler

__all__ = ["backends", "compiler"]

backends = {"amd": compiler, "nvidia": compiler}
