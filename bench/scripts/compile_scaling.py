#!/usr/bin/env python3
"""How the CPU time and memory of a compile grow: each kernel at a usual size, and at some times that.

    bench/scripts/compile_scaling.py --times 10 --stages ptx simt explain

"Growth" is the ratio of the times over the ratio of the sizes, so 1 or less is linear.
"""

import argparse
import fnmatch
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from compile_time import COMMAND

HEAD = """import triton
import triton.language as tl

@triton.jit
def kernel(p: tl.pointer_type(tl.float32), q: tl.pointer_type(tl.float32), h: tl.pointer_type(tl.float16),
           n: tl.int32):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    x = tl.load(p + i, i < n)
    rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    tile = rows * n + columns
"""
TAIL = "    tl.store(q + i, x, i < n)\n"
PRODUCT = "c = tl.dot(tl.load(h + tile + k * 64), tl.load(h + tile + (k + n) * 64), c)"


def unrolled(body: str, before: str = "", after: str = "") -> Callable[[int], str]:
    """`body` is repeated, with `j` counting."""
    return lambda size: f"{before}\nfor j in tl.static_range({size}):\n{indent(body, '    ')}\n{after}"


def products(body: str) -> Callable[[int], str]:
    return unrolled(body, "c = tl.zeros((64, 64), tl.float32)", "tl.store(q + tile, c)")


def in_a_loop(write: Callable[[int], str]) -> Callable[[int], str]:
    return lambda size: "for k in range(n):\n" + indent(write(size), "    ")


def nested(opening: str) -> Callable[[int], str]:
    level = opening + "\n    x = x * 3 + tl.load(p + i + {0} * 1024)\n"
    return lambda size: "".join(indent(level.format(depth), "    " * depth) for depth in range(size))


def deeply(write: Callable[[int], str], levels: int = 95) -> Callable[[int], str]:
    """Inside nearly as many loops as Python allows."""
    loops = "".join(f"{' ' * depth}for k{depth} in range(n):\n" for depth in range(levels))
    return lambda size: loops + indent(write(size), " " * levels)


def carried(size: int) -> str:
    """Each pass, and each round of analysis, hands every pointer on to the next variable."""
    start = "".join(f"a{j} = p + {j} * 1024\n" for j in range(size))
    steps = "".join(f"a{j} = a{j - 1} + n\n" for j in range(size - 1, 0, -1))
    return f"{start}for k in range(n):\n" + indent(f"x += tl.load(a{size - 1} + i)\n{steps}a0 += 1", "    ")


def staged_loads(size: int) -> str:
    """In a loop that is pipelined, since it has a product."""
    loads = unrolled("c += tl.load(p + rows + (j + k) * n)")(size)
    return products(f"for k in range(n):\n    {PRODUCT}\n{indent(loads, '    ')}")(1)


def staged_blocks(size: int) -> str:
    """Each address is a step from the one before, so each load depends on most of the loop."""
    loads = unrolled("at += n\nx += tl.load(at, i < n, 0)", "at = p + i + k")(size)
    return "for k in tl.range(n, num_stages=2):\n" + indent(loads, "    ")


def stored_products(size: int) -> str:
    """After a loop that the copy engine serves, so that it is offered each store too."""
    stores = unrolled("tl.store(q + tile + j * 64, c + j)")(size)
    return products(f"for k in range(n):\n    {PRODUCT}")(1) + "\n" + stores


def cubes(axes: int) -> Callable[[int], str]:
    """Each step turns a cube with two elements along each axis another way, and so needs a new layout."""
    cube = f"y = tl.load(p + tl.arange(0, {1 << axes})).reshape({(2,) * axes})\n"
    orders = random.Random(0)
    return lambda size: (
        cube
        + "".join(f"y = (y * y).permute({orders.sample(range(axes), axes)})\n" for _ in range(size))
        + "x += tl.sum(y)"
    )


def row(formula: str, work: str = "") -> Callable[[int], str]:
    return lambda size: (
        f"at = tl.arange(0, {size})\ny = tl.load(p + at, at < n)\n{work}\ntl.store(q + at, {formula}, at < n)"
    )


def square(formula: str, pointer: str = "p") -> Callable[[int], str]:
    return lambda size: (
        f"at = tl.arange(0, {size})[:, None] * n + columns\ny = tl.load({pointer} + at)\n"
        f"tl.store(q + at, {formula})"
    )


KERNELS = {
    "length/arithmetic": (100, unrolled("x = x * x + j")),
    "length/scalars": (100, unrolled("n = (n * n + j) // 3")),
    "length/offsets": (30, unrolled("i = i + n")),
    "length/loads": (16, unrolled("x += tl.load(p + i + j * n, i < n)")),
    "length/loads-in-a-loop": (16, in_a_loop(unrolled("x += tl.load(p + i + (j + k) * n, i < n)"))),
    "length/stepped-loads": (16, unrolled("at += n\nx += tl.load(at, i < n)", "at = p + i")),
    "length/scalar-loads": (30, unrolled("x *= tl.load(p + j)")),
    "length/stores": (16, unrolled("tl.store(q + i + j * n, x + j, i < n)")),
    "length/updates": (16, unrolled("tl.store(q + i + j * n, tl.load(q + i + j) + x)")),
    "length/atomics": (16, unrolled("x = tl.atomic_add(q + i + j * n, x)")),
    "length/reductions": (16, unrolled("x -= tl.sum(x * x)")),
    "length/scans": (8, unrolled("x = tl.cumsum(x * x)")),
    "length/transposes": (8, unrolled("y += y.T", "y = tl.load(p + tile)", "tl.store(q + tile, y)")),
    "length/products": (4, products(f"k = j\n{PRODUCT}")),
    "length/product-loops": (2, products(f"for k in range(j, n):\n    {PRODUCT}")),
    "length/stored-products": (2, stored_products),
    "length/staged-loads": (8, staged_loads),
    "length/staged-blocks": (8, staged_blocks),
    "length/pairs": (16, unrolled("tl.store(q + j, tl.sum(tl.load(p + j * 2 + tl.arange(0, 2))))")),
    "length/branches": (16, unrolled("if n > j:\n    x += tl.load(p + i + j * 1024)")),
    "length/loops": (8, unrolled("for k in range(j, n):\n    x += tl.load(p + i + k * 1024)")),
    "length/carried": (8, carried),
    "length/deep-arithmetic": (100, deeply(unrolled("x = x * x + n"))),
    "length/deep-invariants": (100, deeply(unrolled("s = s * s + n", "s = n", "x += s"))),
    "length/deep-updates": (16, deeply(unrolled("tl.store(q + i + j * n, tl.load(q + i + j) + tl.sum(x))"))),
    "length/cubes": (8, cubes(7)),
    "length/shapes": (8, unrolled("x += tl.sum(tl.arange(0, 32768 - j) * n)")),
    "length/dead-code": (100, unrolled("x = x * x + j\nunused = ((x * x + j) * x + j) * x + j")),
    "length/prints": (4, unrolled("tl.device_print(f'x{j}', x)")),
    "depth/branches": (4, nested("if n > {0}:")),
    "depth/loops": (4, nested("for k{0} in range(n):")),
    "tile/pointwise": (2048, row("y * tl.sigmoid(y)")),
    "tile/softmax": (4096, row("tl.softmax(y)")),
    "tile/scan": (2048, row("tl.cumsum(y)")),
    "tile/loop": (2048, row("y", "for k in range(n):\n    y += tl.load(p + k * n + at, at < n)")),
    "tile/sort": (256, row("tl.sort(y)")),
    "tile/gather": (1024, row("tl.gather(y, at ^ n, 0)")),
    "tile/column-sum": (64, square("y - tl.sum(y, 0)[None, :]")),
    "tile/product": (64, square("tl.dot(y, tl.load(h + tile))", "h")),
    "tile/exact-product": (16, square("tl.dot(y, tl.load(p + tile), input_precision='ieee')")),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    failure: str


def measure(options: argparse.Namespace, body: str, stage: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.tk")
        source.write_text(f"{HEAD}{indent(body, '    ')}\n{TAIL}")
        command = ["explain", "-o", "page.html"] if stage == "explain" else ["compile", "--guard"]
        command += [] if stage == "explain" else ["--emit", stage, "-o", "output"]
        arguments = ["p=*fp32:16", "q=*fp32:16", "h=*fp16:16", "n=i32:16", "--target", options.target]
        limit = ["prlimit", f"--cpu={options.seconds}"]
        with Path(folder, "messages").open("w+") as messages:
            words = [*limit, options.tcc, *command, source.name, *arguments]
            process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=messages)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            messages.seek(0)
            failure = messages.readline().partition("error: ")[2].strip() or "killed"
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, failure * bool(process.returncode))


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Adds the options that `measure` reads, and keeps the cache and the assembler out of its times."""
    parser.formatter_class = argparse.RawTextHelpFormatter
    parser.add_argument("--tcc", default=str(COMMAND), metavar="PATH")
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--only", default="*", metavar="GLOB")
    parser.add_argument("--seconds", type=int, default=20, help="of CPU time, after which a run is killed")
    os.environ["TCC_KERNEL_CACHE_DIR"] = os.environ["TCC_KERNEL_PTXAS"] = ""
    return parser.parse_args()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", default=["ptx"], help="of --emit, or `explain`")
    parser.add_argument("--times", type=int, default=10, help="a tile's is rounded down to a power of two")
    options = parse_options(parser)
    print(f"{'kernel':24} {'stage':8} {'size':>7} {'ms':>6} {'larger':>7} {'ms':>6} {'MB':>5} {'growth':>6}")
    for name in fnmatch.filter(KERNELS, options.only):
        size, write = KERNELS[name]
        times = 1 << options.times.bit_length() - 1 if name.startswith("tile/") else options.times
        for stage in options.stages:
            usual, large = (measure(options, write(each), stage) for each in (size, size * times))
            print(
                f"{name:24} {stage:8} {size:7} {1e3 * usual.seconds:6.0f} {size * times:7}"
                f" {1e3 * large.seconds:6.0f} {large.megabytes:5.0f}"
                f" {large.seconds / usual.seconds / times:6.1f} {large.failure[:80]}",
                flush=True,
            )


if __name__ == "__main__":
    main()
