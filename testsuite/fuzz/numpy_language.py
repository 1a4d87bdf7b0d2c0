"""The part of `triton.language` that random kernels use, in NumPy. Python itself runs the kernel's text."""

import builtins
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import numpy_memory as memory
import numpy_windows as windows
from numpy_blocks import (
    BF16,
    BOOL,
    DTYPES,
    FP32,
    FP64,
    INT8,
    INT32,
    UINT32,
    Array,
    Block,
    DType,
    Shape,
    quantum,
    require,
    round_to,
)

Blocks = Block | tuple[Block, ...]
TF32_PRECISION, FP8_ACCUMULATOR_PRECISION = 11, 13


def without_bf16(x: Block) -> Block:
    return x.to(FP32) if x.dtype == BF16 else x


def pairwise(function: np.ufunc, x: Block, y: Block) -> Block:
    return without_bf16(x.rearranged(function(x.values, x.matching(y).values)))


def where(condition: Block, x: Block, y: Block | int) -> Block:
    require(condition.dtype == BOOL, "a condition is not boolean")
    return x.rearranged(np.where(condition.values, x.values, x.matching(y).values))


def exp2(x: Block) -> Block:
    require(x.dtype == FP32 and np.all(x.values == np.rint(x.values)), "exp2 is not exact")
    return x.rearranged(np.exp2(x.values))


def summable(x: Block, axis: int | None) -> Block:
    """`x` in the type of its sum, which must be exact in any order."""
    if x.dtype.is_float:
        bound = np.abs(x.values).sum(axis).max()
        require(bound <= quantum(x.values) * 2**x.dtype.precision, "a sum is not exact")
        return x
    return x if x.dtype.bits >= 32 else x.to(INT32 if x.dtype.kind == "i" else UINT32)


def total(x: Block, axis: int | None = None, keep_dims: bool = False) -> Block:
    x = summable(x, axis)
    return x.rearranged(x.values.sum(axis, x.values.dtype, keepdims=keep_dims))


def extreme(function: np.ufunc, x: Block, axis: int | None = None, keep_dims: bool = False) -> Block:
    if x.dtype.bits < 32:
        x = x.to(FP32 if x.dtype.is_float else INT32)
    return x.rearranged(function.reduce(x.values, axis, keepdims=keep_dims))


def position(function: Callable[..., Array], x: Block, axis: int, keep_dims: bool = False) -> Block:
    return Block(function(x.values, axis, keepdims=keep_dims), INT32)


def xor_sum(x: Block, axis: int | None = None, keep_dims: bool = False) -> Block:
    return x.rearranged(np.bitwise_xor.reduce(x.values, axis, keepdims=keep_dims))


def cumsum(x: Block, axis: int, reverse: bool = False) -> Block:
    x = summable(without_bf16(x), axis)
    turn = partial(np.flip, axis=axis) if reverse else np.asarray
    return x.rearranged(turn(np.cumsum(turn(x.values), axis, x.values.dtype)))


def associative_scan(
    inputs: Blocks, axis: int, combine: Callable[..., Blocks], reverse: bool = False
) -> Blocks:
    def as_tuple(blocks: Blocks) -> tuple[Block, ...]:
        return blocks if isinstance(blocks, tuple) else (blocks,)

    order = slice(None, None, -1 if reverse else 1)
    rows = [x.rearranged(np.moveaxis(x.values, axis, 0)[order]) for x in as_tuple(inputs)]
    require(len({row.shape for row in rows}) == 1, "the operands' shapes differ")
    distance = 1
    while distance < rows[0].shape[0]:
        combined = as_tuple(combine(*(row[:-distance] for row in rows), *(row[distance:] for row in rows)))
        for row, later in zip(rows, combined, strict=True):
            row.values[distance:] = row.matching(later).values
        distance *= 2
    results = tuple(row.rearranged(np.moveaxis(row.values[order], 0, axis)) for row in rows)
    return results if isinstance(inputs, tuple) else results[0]


def reduce(inputs: Blocks, axis: int, combine: Callable[..., Blocks]) -> Blocks:
    scanned = associative_scan(inputs, axis, combine)
    last = (slice(None),) * axis + (-1,)
    return tuple(x[last] for x in scanned) if isinstance(scanned, tuple) else scanned[last]


def dot(
    a: Block, b: Block, acc: Block | None = None, input_precision: str = "", out_dtype: DType = FP32
) -> Block:
    require(a.dtype == b.dtype and a.shape[:-2] == b.shape[:-2], "the operands do not match")
    if a.dtype == INT8:
        product = Block(a.values.astype(np.float64) @ b.values, INT32)
        return product if acc is None else product + acc
    dtype = FP64 if a.dtype == FP64 else out_dtype
    start = np.zeros(1) if acc is None else acc.values
    require(all(np.all(round_to(x.values, TF32_PRECISION) == x.values) for x in (a, b)), "not exact in tf32")
    # Tensor cores align their terms and truncate them, so leave a bit to spare.
    precision = FP8_ACCUMULATOR_PRECISION if a.dtype.bits == 8 else dtype.precision - 1
    unit = min(quantum(a.values) * quantum(b.values), quantum(start) if start.any() else 1)
    bound = (np.abs(a.values) @ np.abs(b.values) + np.abs(start)).max()
    require(bound <= unit * 2**precision, "a dot is not exact")
    product = Block(a.values @ b.values + start, dtype)
    require(acc is None or (acc.dtype, acc.shape) == (dtype, product.shape), "the accumulator does not match")
    return product


def gather(x: Block, indices: Block, axis: int) -> Block:
    require(np.all((indices.values >= 0) & (indices.values < x.shape[axis])), "an index is out of range")
    return x.rearranged(np.take_along_axis(x.values, indices.values, axis))


def histogram(x: Block, bins: int) -> Block:
    require(np.all((x.values >= 0) & (x.values < bins)), "a value is outside the bins")
    return Block(np.bincount(x.values, minlength=bins), INT32)


def run_time_range(*bounds: Block | int, num_stages: int = 0) -> Iterator[Block]:
    steps = builtins.range(*bounds)
    require(len(steps) <= 64, "a loop is too long")
    return (Block(step, INT32) for step in steps)


def rearrangement(function: Callable[..., Array]) -> Callable[..., Block]:
    return lambda x, *args: x.rearranged(function(x.values, *args))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "arange": lambda start, end: Block(np.arange(start, end), INT32),
    "full": lambda shape, value, dtype: Block(np.full(shape, value), dtype),
    "zeros": lambda shape, dtype: Block(np.zeros(shape), dtype),
    "range": run_time_range,
    "static_range": builtins.range,
    "cdiv": lambda x, divisor: (x + (divisor - 1)) // divisor,
    "abs": rearrangement(np.abs),
    "minimum": partial(pairwise, np.minimum),
    "maximum": partial(pairwise, np.maximum),
    "where": where,
    "exp2": exp2,
    "sum": total,
    "min": partial(extreme, np.minimum),
    "max": partial(extreme, np.maximum),
    "argmin": partial(position, np.argmin),
    "argmax": partial(position, np.argmax),
    "xor_sum": xor_sum,
    "reduce": reduce,
    "cumsum": cumsum,
    "associative_scan": associative_scan,
    "histogram": histogram,
    "sort": rearrangement(np.sort),
    "flip": rearrangement(np.flip),
    "reshape": rearrangement(np.reshape),
    "permute": rearrangement(np.transpose),
    "trans": rearrangement(lambda values: values.swapaxes(-1, -2)),
    "broadcast_to": rearrangement(np.broadcast_to),
    "join": lambda x, y: x.rearranged(np.stack([x.values, x.matching(y).values], -1)),
    "split": lambda x: (x[..., 0], x[..., 1]),
    "gather": gather,
    "dot": dot,
    "load": windows.load,
    "store": windows.store,
    "make_block_ptr": windows.make_block_ptr,
    "advance": windows.advance,
    "make_tensor_descriptor": windows.make_tensor_descriptor,
    "debug_barrier": lambda: None,
    "atomic_add": partial(memory.atomic, np.add),
    "atomic_min": partial(memory.atomic, np.minimum),
    "atomic_max": partial(memory.atomic, np.maximum),
    "atomic_and": partial(memory.atomic, np.bitwise_and),
    "atomic_or": partial(memory.atomic, np.bitwise_or),
    "atomic_xor": partial(memory.atomic, np.bitwise_xor),
    "atomic_xchg": partial(memory.atomic, None),
}


def program_globals(grid: Shape, coordinates: Shape) -> dict[str, Any]:
    """The names that one program of a launch sees."""
    tl = SimpleNamespace(
        **FUNCTIONS,
        **DTYPES,
        program_id=lambda axis: Block(coordinates[axis], INT32),
        num_programs=lambda axis: Block(grid[axis], INT32),
    )
    return {"tl": tl, "triton": SimpleNamespace(jit=lambda function: function), "range": run_time_range}
