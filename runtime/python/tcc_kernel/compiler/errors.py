"""The compiler's exceptions, where Triton has them."""

from ..errors import CompilationError, CompileTimeAssertionFailure

__all__ = ["CompilationError", "CompileTimeAssertionFailure"]
