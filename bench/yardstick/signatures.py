"""The yardstick's kernels as a launch would specialise them, for benchmarks that compile without a GPU."""

from dataclasses import dataclass
from typing import Any

import kernels
from triton.compiler import ASTSource

Argument = str | int | float  # a string is a pointer's element type


@dataclass
class Signature:
    name: str
    kernel: str
    arguments: list[Argument]
    warps: int = 4


def matmul(
    name: str, dtype: str, sizes: list[int], tile: list[int], warps: int, nt: bool = False
) -> Signature:
    _, n, k = sizes
    strides = [k, 1, 1, k] if nt else [k, 1, n, 1]
    result = "bf16" if dtype.startswith("fp8") else dtype
    return Signature(name, "matmul", [dtype, dtype, result, *sizes, *strides, *tile], warps)


CUBE = [4096] * 3
SIGNATURES = [
    Signature("add", "add", [*["fp32"] * 3, 1 << 26, 1024]),
    Signature("add, odd length", "add", [*["fp16"] * 3, (1 << 27) + 1, 4096], 8),
    Signature("swiglu", "swiglu", [*["bf16"] * 3, 1 << 27, 4096], 8),
    Signature("softmax 4096", "softmax", ["fp16", "fp16", 4096, 4096]),
    Signature("softmax 781", "softmax", ["fp16", "fp16", 781, 1024]),
    Signature("layer norm", "layer_norm", [*["bf16"] * 4, 5120, 1e-5, 8192], 8),
    Signature("log-sum-exp", "log_sum_exp", ["bf16", "fp32", 50257, 2048]),
    Signature("column sum", "column_sum", ["fp32", "fp32", 16384, 8192, 128, 32]),
    Signature("cumsum", "row_cumsum", ["fp32", "fp32", 4096, 4096]),
    Signature("transpose", "transpose", ["fp16", "fp16", 8192, 16384, 64]),
    Signature("scatter-add", "scatter_add", ["fp32", "i64", "fp32", 1024, 1024]),
    Signature("gemv", "gemv", [*["fp16"] * 3, 16384, 16384, 4, 1024]),
    matmul("fp16 64x128x64", "fp16", [1024] * 3, [64, 128, 64], 4),
    matmul("fp16 128x128x64", "fp16", CUBE, [128, 128, 64], 4),
    matmul("fp16 128x256x64", "fp16", CUBE, [128, 256, 64], 8),
    matmul("bf16 128x256x64 NT", "bf16", [8192] * 3, [128, 256, 64], 8, nt=True),
    matmul("bf16 128x256x64 ragged", "bf16", [4000, 5000, 3000], [128, 256, 64], 8),
    matmul("bf16 64x64x128 skinny", "bf16", [64, 14336, 4096], [64, 64, 128], 4, nt=True),
    matmul("fp32 128x128x32 NT", "fp32", CUBE, [128, 128, 32], 8, nt=True),
    matmul("fp32 128x128x32", "fp32", CUBE, [128, 128, 32], 8),
    matmul("fp8 128x256x128 NT", "fp8", CUBE, [128, 256, 128], 8, nt=True),
    Signature("bf16 128x256x64 descriptors", "matmul_persistent", [*["bf16"] * 3, *CUBE, 128, 256, 64], 8),
    Signature("attention d128", "attention", [*["bf16"] * 4, 8192, 0.1, 128, False, 128, 64]),
    Signature("attention d128 causal", "attention", [*["bf16"] * 4, 8192, 0.1, 128, True, 128, 64]),
    Signature("attention d64", "attention", [*["bf16"] * 4, 4096, 0.1, 64, False, 128, 64]),
]


def spell(value: Argument, is_constant: bool) -> str:
    """As in a --signature."""
    if isinstance(value, str):
        return f"*{value}:16"
    if is_constant or value == 1:
        return repr(value)
    return "fp32" if isinstance(value, float) else "i32" if value % 16 else "i32:16"


def spell_arguments(signature: Signature, fp8: str) -> dict[str, str]:
    """By parameter. `fp8` is the target's own format."""
    parameters = getattr(kernels, signature.kernel).params
    return {
        parameter.name: spell(fp8 if value == "fp8" else value, parameter.is_constexpr)
        for parameter, value in zip(parameters, signature.arguments, strict=True)
    }


def ast_source(signature: Signature, fp8: str, pointer_facts: tuple[list[Any], ...] = ()) -> Any:
    """Pointers are promised `pointer_facts` besides their alignment."""
    types, constants, facts = {}, {}, {}
    for index, (name, word) in enumerate(spell_arguments(signature, fp8).items()):
        value = signature.arguments[index]
        types[name] = "constexpr" if word == repr(value) else word.removesuffix(":16")
        if word == repr(value):
            constants[name] = value
        elif word.endswith(":16"):
            facts[index,] = [["tt.divisibility", 16], *(pointer_facts if word.startswith("*") else ())]
    return ASTSource(getattr(kernels, signature.kernel), types, constants, facts)
