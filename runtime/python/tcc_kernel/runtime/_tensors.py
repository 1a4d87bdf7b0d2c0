"""Stand-ins for tensors."""

from typing import Any

from .._arguments import element_type
from ..language._types import dtype_of


class MockTensor:
    """An aligned tensor with no memory, to compile for."""

    def __init__(self, dtype: object, shape: list[int] | None = None) -> None:
        self.dtype, self.shape = dtype, shape or [1]

    @staticmethod
    def wrap_dtype(argument: Any) -> Any:
        is_torch_dtype = (type(argument).__module__, type(argument).__name__) == ("torch", "dtype")
        return MockTensor(argument) if is_torch_dtype else argument

    @staticmethod
    def data_ptr() -> int:
        return 0


class TensorWrapper:
    """A tensor's memory, with elements of another type. All else is the tensor's own."""

    def __init__(self, base: Any, dtype: object) -> None:
        self.base, self.dtype = base, dtype

    def __getattr__(self, name: str) -> Any:
        if name == "base":
            raise AttributeError(name)
        return getattr(self.base, name)

    def __str__(self) -> str:
        return f"TensorWrapper[{self.dtype}]({self.base})"

    def cpu(self) -> "TensorWrapper":
        return TensorWrapper(self.base.cpu(), self.dtype)

    def to(self, device: object) -> "TensorWrapper":
        return TensorWrapper(self.base.to(device), self.dtype)

    def clone(self) -> "TensorWrapper":
        return TensorWrapper(self.base.clone(), self.dtype)

    def copy_(self, other: "TensorWrapper") -> None:
        self.base.copy_(other.base)


def reinterpret(tensor: Any, dtype: object) -> Any:
    """The same memory, seen as elements of `dtype`."""
    base = tensor.base if isinstance(tensor, TensorWrapper) else tensor
    return base if element_type(base) is dtype_of(dtype) else TensorWrapper(base, dtype)
