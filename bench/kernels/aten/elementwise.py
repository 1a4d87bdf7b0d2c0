"""Applies a jit function to tensors and numbers, with PyTorch's broadcasting and type promotion."""

import functools
import itertools
import struct
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
import triton
import triton.language as tl

from .walk import load_at, locate, store_at, walk_over

Number = bool | int | float
Operand: TypeAlias = torch.Tensor | Number

TRITON_TYPES = {
    torch.bool: tl.int1,
    torch.uint8: tl.uint8,
    torch.int8: tl.int8,
    torch.int16: tl.int16,
    torch.int32: tl.int32,
    torch.int64: tl.int64,
    torch.float16: tl.float16,
    torch.bfloat16: tl.bfloat16,
    torch.float32: tl.float32,
    torch.float64: tl.float64,
}
# As in PyTorch: so a half may be rounded twice, and a negative float wraps around in a byte.
CONVERTED_BY_WAY_OF = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.uint8: torch.int64}
ARITHMETIC_TYPES = {torch.bool: torch.int32, torch.float16: torch.float32, torch.bfloat16: torch.float32}


def triton_type(dtype: torch.dtype) -> Any:
    if dtype not in TRITON_TYPES:
        raise NotImplementedError(f"this operator has no kernel for {dtype}")
    return TRITON_TYPES[dtype]


def arithmetic_type(dtype: torch.dtype) -> Any:
    return triton_type(ARITHMETIC_TYPES.get(dtype, dtype))


def promoted(*operands: Operand) -> torch.dtype:
    """The common dtype. Among more than two operands, only the tensors count."""
    if len(operands) == 2:
        return torch.result_type(*operands)
    tensors = [each for each in operands if isinstance(each, torch.Tensor)]
    leader = functools.reduce(lambda a, b: a if torch.result_type(a, b) == a.dtype else b, tensors)
    return functools.reduce(torch.promote_types, [torch.result_type(leader, each) for each in tensors])


def floating(dtype: torch.dtype) -> torch.dtype:
    """The result's dtype for an operator that makes floats of integers."""
    return dtype if dtype.is_floating_point or dtype.is_complex else torch.get_default_dtype()


def broadcast_shape(tensors: Sequence[torch.Tensor]) -> torch.Size:
    shapes = tuple([each.shape for each in tensors])
    return shapes[0] if shapes.count(shapes[0]) == len(shapes) else broadcast_unequal(shapes)


@functools.lru_cache(maxsize=1024)
def broadcast_unequal(shapes: tuple[torch.Size, ...]) -> torch.Size:
    """`torch.broadcast_shapes` takes seconds the first time, to import SymPy."""
    extents = []
    for axis in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        extent, *others = set(axis) - {1} or {1}
        if others:
            raise ValueError(f"the shapes {[list(each) for each in shapes]} do not broadcast together")
        extents.append(extent)
    return torch.Size(extents[::-1])


def new_result(shape: Sequence[int], dtype: torch.dtype, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """With its axes in the order of the first tensor that is not broadcast."""
    for each in tensors:
        if each.shape == shape:
            return torch.empty_like(each, dtype=dtype)
    return torch.empty(shape, dtype=dtype, device=tensors[0].device)


def checked_out(out: torch.Tensor, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """An `out` argument, which is given the result's shape if it has no elements."""
    if out.dtype != dtype and not torch.can_cast(dtype, out.dtype):
        raise TypeError(f"a result of {dtype} cannot be written to a tensor of {out.dtype}")
    if out.shape != tuple(shape):
        if out.numel():
            raise ValueError(f"a result of the shape {list(shape)} cannot be written to {list(out.shape)}")
        out.resize_(shape)
    if not out.is_contiguous() and any(
        n > 1 and s == 0 for n, s in zip(out.shape, out.stride(), strict=True)
    ):
        raise ValueError("the elements of the tensor to be written overlap")
    return out


def is_dense(tensor: torch.Tensor) -> bool:
    last = sum((n - 1) * stride for n, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return bool(last == tensor.numel() - 1)


def refuse_overlap(out: torch.Tensor, tensors: Sequence[torch.Tensor]) -> None:
    """An element could be written before it is read. As in PyTorch, only dense tensors are checked."""
    for each in tensors:
        if each is not out and -each.nbytes < (shift := each.data_ptr() - out.data_ptr()) < out.nbytes:
            is_same = (
                not shift and each.nbytes == out.nbytes and each.squeeze().stride() == out.squeeze().stride()
            )
            if not is_same and out.numel() > 1 and is_dense(each) and is_dense(out):
                raise ValueError("an operand overlaps the tensor to be written")


def on_device(operands: Sequence[Operand]) -> tuple[Sequence[Operand], list[torch.Tensor]]:
    """The operands, and the tensors among them. A CPU scalar beside a GPU's tensors counts as a number."""
    tensors = [each for each in operands if isinstance(each, torch.Tensor)]
    if any([each.is_neg() for each in tensors]):
        raise NotImplementedError("a lazily negated tensor must go through resolve_neg first")
    if not tensors:
        raise TypeError("at least one operand must be a tensor")
    if len({each.is_cpu for each in tensors}) < 2:
        return operands, tensors
    if any(each.is_cpu and each.dim() for each in tensors):
        raise ValueError("the tensors are on different devices")
    numbers = [each.item() if isinstance(each, torch.Tensor) and each.is_cpu else each for each in operands]
    return numbers, [each for each in tensors if not each.is_cpu]


def encode_number(number: Number, dtype: torch.dtype) -> Number:
    """Triton passes floats as fp32, so an fp64 goes as its bits."""
    if dtype == torch.float64:
        return int(struct.unpack("q", struct.pack("d", number))[0])
    if dtype == torch.bool:
        return bool(number)
    return float(number) if dtype.is_floating_point else int(number)


@triton.jit
def decode_number(number, TYPE: tl.constexpr):
    if TYPE.is_fp64():
        value = tl.cast(number, tl.int64).to(tl.float64, bitcast=True)
    else:
        value = tl.cast(number, TYPE)
    return value


def encode_operands(operands: Sequence[Operand], dtype: torch.dtype) -> tuple[Operand, ...]:
    return tuple(
        [each if isinstance(each, torch.Tensor) else encode_number(each, dtype) for each in operands]
    )


@triton.jit
def load_operands(operands, strides, coordinates, inside, COMMON: tl.constexpr, COMPUTE: tl.constexpr):
    values = ()
    for i in tl.static_range(len(operands)):
        operand = operands[i]
        if operand.dtype.is_ptr():
            value = load_at(operand, strides[i], coordinates, inside).to(COMMON).to(COMPUTE)
        else:
            value = tl.broadcast_to(decode_number(operand, COMPUTE), inside.shape)
        values = values + (value,)
    return values


@triton.jit
def elementwise_kernel(
    out,
    out_strides,
    operands,
    strides,
    extents,
    constants,
    FUNCTION: tl.constexpr,
    COMMON: tl.constexpr,
    COMPUTE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INDEX: tl.constexpr,
):
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    result = FUNCTION(*load_operands(operands, strides, coordinates, inside, COMMON, COMPUTE), *constants)
    if COMPUTE != COMMON:
        result = result.to(COMMON)
    store_at(out, out_strides, coordinates, inside, result)


@triton.jit
def identity(x):
    return x


def launch(
    function: Any,
    out: torch.Tensor,
    operands: Sequence[Operand],
    dtype: torch.dtype,
    widen: bool = True,
    constants: tuple[Any, ...] = (),
) -> torch.Tensor:
    """`elementwise`, for operands that are known to broadcast to `out`."""
    if out.numel():
        walk = walk_over(out.shape, (out, *operands))
        common = triton_type(dtype)
        elementwise_kernel[(walk.programs,)](
            out,
            walk.strides[0],
            encode_operands(operands, dtype),
            walk.strides[1:],
            walk.extents,
            constants,
            function,
            common,
            arithmetic_type(dtype) if widen else common,
            walk.rows,
            walk.columns,
            walk.index_type,
            num_warps=walk.warps,
        )
    return out


def elementwise(
    function: Any,
    *operands: Operand,
    dtype: torch.dtype,
    out: torch.Tensor | None = None,
    result_dtype: torch.dtype | None = None,
    widen: bool = True,
    constants: tuple[Any, ...] = (),
) -> torch.Tensor:
    """function(*operands, *constants), once the operands all have `dtype`. `widen` makes halves fp32."""
    placed, tensors = on_device(operands)
    shape = broadcast_shape(tensors)
    if out is None:
        out = new_result(shape, result_dtype or dtype, tensors)
    else:
        refuse_overlap(checked_out(out, shape, result_dtype or dtype), tensors)
    return launch(function, out, placed, dtype, widen, constants)


def fill(out: torch.Tensor, value: Number) -> torch.Tensor:
    return launch(identity, out, (value,), out.dtype, widen=False)


def copy(out: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    """Broadcasts and converts."""
    dtype = source.dtype if source.dtype == out.dtype else CONVERTED_BY_WAY_OF.get(out.dtype, source.dtype)
    source = source if source.shape == out.shape else source.expand(out.shape)
    return launch(identity, out, (source,), dtype, widen=False)
