"""Stands in for vLLM's ScalarType, for the unsigned integers that Marlin takes. vLLM reads only `id`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScalarType:
    mantissa: int
    bias: int = 0  # what is stored is the value plus this
    exponent = 0
    signed = False

    @property
    def size_bits(self) -> int:
        return self.mantissa

    @property
    def id(self) -> int:
        """vLLM's packing of the fields. The top one says that NaNs, if there were any, would be IEEE's."""
        return self.mantissa << 8 | self.bias << 17 | 1 << 50

    def min(self) -> int:
        return -self.bias

    def max(self) -> int:
        return (1 << self.mantissa) - 1 - self.bias

    def has_bias(self) -> bool:
        return self.bias != 0

    def is_signed(self) -> bool:
        return False

    def is_integer(self) -> bool:
        return True

    def is_floating_point(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"uint{self.mantissa}" + (f"b{self.bias}" if self.bias else "")


UINT4, UINT4B8, UINT8B128 = ScalarType(4), ScalarType(4, 8), ScalarType(8, 128)
