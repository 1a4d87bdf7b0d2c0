#!/usr/bin/env python3
"""Compile kernels.tk for gfx942 with tcc-kernel and with real Triton, and compare the code in a table.

Needs the `triton` package, and no GPU. Both compilers are told what a launch would tell them: which
arguments are multiples of 16 or equal to 1, and that every buffer is smaller than 2 GB.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TARGET = "gfx942"
KERNELS = Path(__file__).with_name("kernels.tk")
STAGES = 2  # Triton's default on AMD
ALLOWANCE = 1.15
COLUMNS = ["Kernel", "Spills", "MFMAs", "Widest load", "Instructions", "Without edges", "Registers", "Misses"]

Argument = str | int | float  # a string is a pointer's element type


@dataclass
class Workload:
    name: str
    kernel: str
    arguments: list[Argument]
    warps: int = 4


def matmul(
    name: str, dtype: str, sizes: list[int], tile: list[int], warps: int, nt: bool = False
) -> Workload:
    _, n, k = sizes
    strides = [k, 1, 1, k] if nt else [k, 1, n, 1]
    result = "bf16" if dtype.startswith("fp8") else dtype
    return Workload(name, "matmul", [dtype, dtype, result, *sizes, *strides, *tile], warps)


CUBE = [4096] * 3
WORKLOADS = [
    Workload("add", "add", [*["fp32"] * 3, 1 << 26, 1024]),
    Workload("add, odd length", "add", [*["fp16"] * 3, (1 << 27) + 1, 4096], 8),
    Workload("swiglu", "swiglu", [*["bf16"] * 3, 1 << 27, 4096], 8),
    Workload("softmax 4096", "softmax", ["fp16", "fp16", 4096, 4096]),
    Workload("softmax 781", "softmax", ["fp16", "fp16", 781, 1024]),
    Workload("layer norm", "layer_norm", [*["bf16"] * 4, 5120, 1e-5, 8192], 8),
    Workload("log-sum-exp", "log_sum_exp", ["bf16", "fp32", 50257, 2048]),
    Workload("column sum", "column_sum", ["fp32", "fp32", 16384, 8192, 128, 32]),
    Workload("cumsum", "row_cumsum", ["fp32", "fp32", 4096, 4096]),
    Workload("transpose", "transpose", ["fp16", "fp16", 8192, 16384, 64]),
    Workload("scatter-add", "scatter_add", ["fp32", "i64", "fp32", 1024, 1024]),
    Workload("gemv", "gemv", [*["fp16"] * 3, 16384, 16384, 4, 1024]),
    matmul("fp16 64x128x64", "fp16", [1024] * 3, [64, 128, 64], 4),
    matmul("fp16 128x128x64", "fp16", CUBE, [128, 128, 64], 4),
    matmul("fp16 128x256x64", "fp16", CUBE, [128, 256, 64], 8),
    matmul("bf16 128x256x64 NT", "bf16", [8192] * 3, [128, 256, 64], 8, nt=True),
    matmul("bf16 128x256x64 ragged", "bf16", [4000, 5000, 3000], [128, 256, 64], 8),
    matmul("bf16 64x64x128 skinny", "bf16", [64, 14336, 4096], [64, 64, 128], 4, nt=True),
    matmul("fp32 128x128x32 NT", "fp32", CUBE, [128, 128, 32], 8, nt=True),
    matmul("fp32 128x128x32", "fp32", CUBE, [128, 128, 32], 8),
    matmul("fp8 128x256x128 NT", "fp8e4b8", CUBE, [128, 256, 128], 8, nt=True),
    Workload("bf16 128x256x64 descriptors", "matmul_persistent", [*["bf16"] * 3, *CUBE, 128, 256, 64], 8),
    Workload("attention d128", "attention", [*["bf16"] * 4, 8192, 0.1, 128, False, 128, 64]),
    Workload("attention d128 causal", "attention", [*["bf16"] * 4, 8192, 0.1, 128, True, 128, 64]),
    Workload("attention d64", "attention", [*["bf16"] * 4, 4096, 0.1, 64, False, 128, 64]),
]


def spell(value: Argument, is_constant: bool) -> str:
    """As in a --signature."""
    if isinstance(value, str):
        return f"*{value}:16"
    if is_constant or value == 1:
        return repr(value)
    return "fp32" if isinstance(value, float) else "i32" if value % 16 else "i32:16"


def compile_both(tcc: str, kernels: ModuleType, workload: Workload) -> tuple[str, str]:
    function = getattr(kernels, workload.kernel)
    words, signature, constants, attributes = [], {}, {}, {}
    for index, (parameter, value) in enumerate(zip(function.params, workload.arguments, strict=True)):
        word = spell(value, parameter.is_constexpr)
        words.append(f"{parameter.name}={word}")
        signature[parameter.name] = "constexpr" if word == repr(value) else word.removesuffix(":16")
        if word == repr(value):
            constants[parameter.name] = value
        elif word.endswith(":16"):
            attributes[index,] = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * word.startswith("*")
    options = ["--target", TARGET, "--num-warps", str(workload.warps), "--num-stages", str(STAGES), "--guard"]
    command = [tcc, "compile", str(KERNELS), "--kernel", workload.kernel, *options, *words]
    theirs = triton.compile(
        ASTSource(function, signature, constants, attributes),
        target=GPUTarget("hip", TARGET, 64),
        options={"num_warps": workload.warps, "num_stages": STAGES},
    )
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout, theirs.asm["amdgcn"]


@dataclass(eq=False)
class Block:
    opcodes: list[str] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)


def basic_blocks(assembly: str) -> list[Block]:
    labels: dict[str, Block] = {}
    blocks = [Block()]
    for line in assembly[: assembly.index(".amdhsa_kernel")].splitlines():
        block = blocks[-1]
        if label := re.match(r"(\.LBB\w+):", line):
            blocks.append(labels.setdefault(label[1], Block()))
            block.successors.append(blocks[-1])
        elif instruction := re.match(r"\t([a-z]\w+)(?: (\.LBB\w+))?", line):
            opcode, target = instruction.groups()
            block.opcodes.append(opcode)
            if target:
                block.successors.append(labels.setdefault(target, Block()))
            if target or opcode == "s_endpgm":
                blocks.append(Block())
            if opcode.startswith("s_cbranch"):
                block.successors.append(blocks[-1])
    reached = reached_from(blocks[0], set(blocks))
    return [blocks[0], *(block for block in blocks[1:] if block in reached)]


def reached_from(start: Block, within: set[Block]) -> set[Block]:
    reached: set[Block] = set()
    stack = [start]
    while stack:
        new = within.intersection(stack.pop().successors) - reached
        reached |= new
        stack += new
    return reached


def innermost_loops(blocks: list[Block]) -> list[list[Block]]:
    reach = {block: reached_from(block, set(blocks)) for block in blocks}
    loops, seen = [], set()
    for block in blocks:
        loop = [other for other in blocks if other in reach[block] and block in reach[other]]
        if loop and block not in seen:
            seen.update(loop)
            entries = {successor for outer in blocks if outer not in loop for successor in outer.successors}
            loops += innermost_loops([inner for inner in loop if inner not in entries]) or [loop]
    return loops


@dataclass
class Counts:
    """Of the first innermost loop with the most products, or of the whole kernel if it has no loop."""

    spills: int
    products: int
    load_bits: int
    instructions: int
    interior: int  # the instructions without those for edges
    registers: int


def access_bits(opcode: str, kind: str = "load") -> int:
    access = re.match(rf"(?:global|buffer)_(?:{kind})_[us]?(byte|short|dword)x?(\d?)", opcode)
    return {"byte": 8, "short": 16, "dword": 32}[access[1]] * int(access[2] or 1) if access else 0


def is_edge(block: Block, widest: int) -> bool:
    """Whether it is the narrow version of an access, which only tiles at an array's edge run."""
    return 0 < max((access_bits(opcode, "load|store") for opcode in block.opcodes), default=0) < widest


def products(blocks: list[Block]) -> int:
    return sum(opcode.startswith("v_mfma") for block in blocks for opcode in block.opcodes)


def count(assembly: str) -> Counts:
    blocks = basic_blocks(assembly)
    loop = max(innermost_loops(blocks) or [blocks], key=products)
    widest = max(access_bits(opcode) for block in loop for opcode in block.opcodes)
    metadata = dict(re.findall(r"\.(vgpr_count|vgpr_spill_count): +(\d+)", assembly))
    return Counts(
        spills=int(metadata["vgpr_spill_count"]),
        products=products(loop),
        load_bits=widest,
        instructions=sum(len(block.opcodes) for block in loop),
        interior=sum(len(block.opcodes) for block in loop if not is_edge(block, widest)),
        registers=int(metadata["vgpr_count"]),
    )


def shortfalls(ours: Counts, theirs: Counts) -> list[str]:
    holds = {
        "spills": not ours.spills or theirs.spills,
        "products": ours.products == theirs.products,
        "loads": ours.load_bits >= theirs.load_bits,
        "instructions": ours.instructions <= ALLOWANCE * theirs.instructions,
        "registers": ours.registers <= ALLOWANCE * theirs.registers,
    }
    return [name for name, held in holds.items() if not held]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tcc", default="build/bin/tcc-kernel")
    parser.add_argument("--only", default="*", help="a pattern for the rows' names")
    parser.add_argument("--keep", type=Path, help="a folder for the assembly")
    options = parser.parse_args()
    kernels = sys.modules["kernels"] = ModuleType("kernels")
    SourceFileLoader("kernels", str(KERNELS)).exec_module(kernels)
    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|")
    for workload in (row for row in WORKLOADS if fnmatchcase(row.name, options.only)):
        texts = compile_both(options.tcc, kernels, workload)
        for compiler, text in zip(("tcc", "triton"), texts if options.keep else (), strict=False):
            (options.keep / f"{workload.name.replace(' ', '-')}.{compiler}.s").write_text(text)
        ours, theirs = map(count, texts)
        cells = [f"{value} / {vars(theirs)[name]}" for name, value in vars(ours).items()]
        print("|", " | ".join([workload.name, *cells, ", ".join(shortfalls(ours, theirs))]), "|", flush=True)


if __name__ == "__main__":
    main()
