"""Compiled kernels, and compiling one without a launch."""

from . import errors
from .compiler import ASTSource, CompiledKernel, compile
from .errors import CompilationError

__all__ = ["ASTSource", "CompilationError", "CompiledKernel", "compile", "errors"]
