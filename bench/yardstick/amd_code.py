#!/usr/bin/env python3
"""Compile kernels.py for gfx942 with tcc-kernel and with real Triton, and compare the code in a table.

Needs the `triton` package, and no GPU. Both compilers are told what a launch would tell them: which
arguments are multiples of 16 or equal to 1, and that every buffer is smaller than 2 GB.
"""

import argparse
import re
import subprocess
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import kernels
import triton
from signatures import SIGNATURES, Signature, ast_source, spell_arguments
from triton.backends.compiler import GPUTarget

TARGET = "gfx942"
FP8 = "fp8e4b8"
STAGES = 2  # Triton's default on AMD
ALLOWANCE = 1.15
COLUMNS = ["Kernel", "Spills", "MFMAs", "Widest load", "Instructions", "Without edges", "Registers", "Misses"]


def compile_both(tcc: str, signature: Signature) -> tuple[str, str]:
    words = [f"{name}={word}" for name, word in spell_arguments(signature, FP8).items()]
    options = [
        "--target",
        TARGET,
        "--num-warps",
        str(signature.warps),
        "--num-stages",
        str(STAGES),
        "--guard",
    ]
    command = [tcc, "compile", kernels.__file__, "--kernel", signature.kernel, *options, *words]
    theirs = triton.compile(
        ast_source(signature, FP8, (["tt.pointer_range", 32],)),
        target=GPUTarget("hip", TARGET, 64),
        options={"num_warps": signature.warps, "num_stages": STAGES},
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
    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|")
    for signature in (row for row in SIGNATURES if fnmatchcase(row.name, options.only)):
        texts = compile_both(options.tcc, signature)
        for compiler, text in zip(("tcc", "triton"), texts if options.keep else (), strict=False):
            (options.keep / f"{signature.name.replace(' ', '-')}.{compiler}.s").write_text(text)
        ours, theirs = map(count, texts)
        cells = [f"{value} / {vars(theirs)[name]}" for name, value in vars(ours).items()]
        print("|", " | ".join([signature.name, *cells, ", ".join(shortfalls(ours, theirs))]), "|", flush=True)


if __name__ == "__main__":
    main()
