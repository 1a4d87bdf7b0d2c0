"""The vendors whose chips kernels are compiled for, under Triton's names."""

from . import compiler

backends = {"nvidia": compiler}
