"""The exceptions of launching and tuning, where Triton has them."""

from ..errors import AutotunerError, OutOfResources, PTXASError

__all__ = ["AutotunerError", "OutOfResources", "PTXASError"]
