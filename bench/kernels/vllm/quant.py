"""Quantisation to int8 and fp8, with a given scale or with one for the tensor, each row or each group."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from .norm import check_norm, normalized
from .quantized import FP8, as_stored, divided, rounded, scale_for
from .rows import (
    LONGEST_EXTENT,
    element,
    load_floats,
    optional_rows,
    parts_of_rows,
    plan_over,
    rows_of,
    whole_rows,
)

LEAST_SCALES = {FP8: 1 / (448 * 512), torch.int8: 2.0**-23}
PARTIAL_MAXIMA = 1024


@triton.jit
def maxima_kernel(x, maxima, tiles, count, width, TILE: tl.constexpr):
    greatest = tl.full((TILE.rows, TILE.columns), 0.0, tl.float32)
    for index in range(tl.program_id(0), tiles, tl.num_programs(0)):
        row, column, inside = parts_of_rows(index, count, width, TILE)
        greatest = tl.maximum(greatest, tl.abs(load_floats(x, row, column, inside)))
    tl.store(maxima + tl.program_id(0), tl.max(greatest))


@triton.jit
def rescale_kernel(out, x, scale, zero, maxima, count, width, TILE: tl.constexpr, MAXIMA: tl.constexpr):
    """Divides on the way to one byte, and multiplies on the way back. `maxima` decide the scale, if given."""
    TYPE: tl.constexpr = out.data.dtype.element_ty
    # Backwards, since the end of what was just searched for its maximum is still in the cache.
    index = tl.program_id(0) if maxima is None else tl.num_programs(0) - 1 - tl.program_id(0)
    row, column, inside = parts_of_rows(index, count, width, TILE)
    values = load_floats(x, row, column, inside)
    if maxima is not None:
        factor = scale_for(tl.max(tl.load(maxima + tl.arange(0, MAXIMA))), None, 0.0, TYPE)
        tl.store(scale, factor, mask=index == 0)
        factor = tl.where(factor == 0, 1.0, factor)
    elif scale.dtype.is_ptr():
        factor = tl.load(scale)
    else:
        factor = scale
    values = divided(values, factor) if TYPE.primitive_bitwidth == 8 else values * factor
    if zero is not None:
        values = libdevice.rint(values) + tl.load(zero)
    tl.store(element(out, row, column), rounded(values, TYPE), mask=inside)


@triton.jit
def dynamic_kernel(
    out, scales, x, residual, weight, epsilon, bound, count, width,
    TILE: tl.constexpr, GROUP: tl.constexpr, LEAST: tl.constexpr,
):  # fmt: skip
    """One scale for each GROUP columns, after an RMS norm if there is a weight."""
    TYPE: tl.constexpr = out.data.dtype.element_ty
    GROUPS: tl.constexpr = TILE.columns // GROUP
    row, column, inside = whole_rows(tl.program_id(0), count, width, TILE)
    if weight is None:
        values = load_floats(x, row, column, inside)
    else:
        values = normalized(x, residual, weight, epsilon, width, row, column, inside)
    values = tl.reshape(values, (TILE.rows, GROUPS, GROUP))
    scale = scale_for(tl.max(tl.abs(values), 2), bound, LEAST, TYPE)
    group = tl.arange(0, GROUPS)[None, :]
    tl.store(element(scales, row, group), scale, mask=(row < count) & (group * GROUP < width))
    steps = divided(values, tl.where(scale == 0, 1.0, scale)[:, :, None])
    tl.store(element(out, row, column), rounded(tl.reshape(steps, inside.shape), TYPE), mask=inside)


@triton.jit
def asymmetric_kernel(out, scales, zeros, x, count, width, TILE: tl.constexpr):
    row, column, inside = whole_rows(tl.program_id(0), count, width, TILE)
    values = load_floats(x, row, column, inside)
    least = tl.min(tl.where(column < width, values, float("inf")), 1, keep_dims=True)
    greatest = tl.max(tl.where(column < width, values, -float("inf")), 1, keep_dims=True)
    scale = tl.div_rn(greatest - least, tl.full(least.shape, 255.0, tl.float32))
    zero = libdevice.rint(-128 - tl.div_rn(least, scale))
    tl.store(scales + row, scale, mask=row < count)
    tl.store(zeros + row, zero.to(tl.int32), mask=row < count)
    steps = libdevice.rint(divided(values, scale)) + zero
    tl.store(element(out, row, column), rounded(steps, tl.int8), mask=inside)


def rescale(
    out: torch.Tensor, x: torch.Tensor, scale: torch.Tensor | float, zero: torch.Tensor | None = None,
    finds_scale: bool = False,
) -> None:  # fmt: skip
    if out.shape != x.shape or (isinstance(scale, torch.Tensor) and scale.numel() != 1):
        raise ValueError("the output must have the input's shape, and the scale one element")
    if out.is_contiguous() and x.is_contiguous() and x.numel() <= LONGEST_EXTENT:
        out, x = out.view(-1), x.view(-1)
    plan = plan_over(max(x, out, key=lambda each: each.itemsize))
    maxima, parts = None, min(triton.next_power_of_2(plan.grid[0] or 1), PARTIAL_MAXIMA)
    if finds_scale:
        maxima = x.new_empty(parts, dtype=torch.float32)
        maxima_kernel[(parts,)](
            rows_of(x), maxima, plan.grid[0], plan.count, plan.width, plan.tile, num_warps=plan.warps
        )
    rescale_kernel[plan.grid](
        rows_of(out), rows_of(x), scale, zero, maxima, plan.count, plan.width, plan.tile,
        parts if finds_scale else 0, num_warps=plan.warps,
    )  # fmt: skip


def quantize_rows(
    out: torch.Tensor, scales: torch.Tensor, x: torch.Tensor, least: float, bound: torch.Tensor | None = None,
    weight: torch.Tensor | None = None, epsilon: float = 0.0, residual: torch.Tensor | None = None,
    group: int = 0,
) -> None:  # fmt: skip
    plan = plan_over(x, whole=True)
    dynamic_kernel[plan.grid](
        rows_of(out), rows_of(scales), rows_of(x), optional_rows(residual), optional_rows(weight), epsilon,
        bound, plan.count, plan.width, plan.tile, group or plan.tile.columns, least, num_warps=plan.warps,
    )  # fmt: skip


def new_scales(x: torch.Tensor, groups: int = 1, transposed: bool = False) -> torch.Tensor:
    rows = x.shape[:-1].numel()
    strides = (1, rows) if transposed else (groups, 1)
    return x.new_empty_strided((rows, groups), strides, dtype=torch.float32)


def convert_fp8(output: torch.Tensor, input: torch.Tensor, scale: float = 1.0, kv_dtype: str = "fp8") -> None:
    if kv_dtype == "auto":
        raise ValueError("kv_dtype must name a type of fp8")
    if output.itemsize == 1:
        rescale(as_stored(output, kv_dtype), input, float(scale))
    else:
        rescale(output, as_stored(input, kv_dtype), float(scale))


def scaled_fp8_quant(
    input: torch.Tensor, scale: torch.Tensor | None = None, num_token_padding: int | None = None,
    scale_ub: torch.Tensor | None = None, use_per_token_if_dynamic: bool = False,
    output: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    rows, width = input.shape
    if output is None:
        output = input.new_empty((max(num_token_padding or 0, rows), width), dtype=FP8)
    elif num_token_padding is not None or output.dtype != FP8 or output.shape != input.shape:
        raise ValueError("a given output must be e4m3 of the input's shape, with no padding")
    if scale is not None:
        rescale(output[:rows], input, scale)
    elif use_per_token_if_dynamic:
        scale = new_scales(output)
        quantize_rows(output, scale, input, LEAST_SCALES[FP8], scale_ub)
    else:
        scale = input.new_empty(1, dtype=torch.float32)
        rescale(output[:rows], input, scale, finds_scale=True)
    return output, scale


def scaled_int8_quant(
    input: torch.Tensor, scale: torch.Tensor | None = None, azp: torch.Tensor | None = None,
    symmetric: bool = True,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:  # fmt: skip
    out = input.new_empty(input.shape, dtype=torch.int8)
    if scale is not None:
        if symmetric != (azp is None):
            raise ValueError("azp goes with a given scale exactly if the quantisation is asymmetric")
        rescale(out, input, scale, azp)
        return out, scale, azp
    scales = new_scales(input)
    if symmetric:
        quantize_rows(out, scales, input, 0.0)
        return out, scales, None
    zeros, plan = torch.empty_like(scales, dtype=torch.int32), plan_over(input, whole=True)
    asymmetric_kernel[plan.grid](
        rows_of(out), scales, zeros, rows_of(input), plan.count, plan.width, plan.tile, num_warps=plan.warps
    )
    return out, scales, zeros


def normalize_and_quantize(
    scales: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, epsilon: float, dtype: torch.dtype,
    bound: torch.Tensor | None, residual: torch.Tensor | None, group: int = 0,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    check_norm(x, weight, residual)
    if dtype not in LEAST_SCALES:
        raise ValueError(f"quant_dtype must be int8 or float8_e4m3fn, not {dtype}")
    out = x.new_empty(x.shape, dtype=dtype)
    quantize_rows(out, scales, x, LEAST_SCALES[dtype], bound, weight, epsilon, residual, group)
    return out, scales


def rms_norm_dynamic_per_token_quant(
    input: torch.Tensor, weight: torch.Tensor, epsilon: float, quant_dtype: torch.dtype,
    scale_ub: torch.Tensor | None = None, residual: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    return normalize_and_quantize(new_scales(input), input, weight, epsilon, quant_dtype, scale_ub, residual)


def rms_norm_per_block_quant(
    input: torch.Tensor, weight: torch.Tensor, epsilon: float, quant_dtype: torch.dtype,
    group_size: list[int], scale_ub: torch.Tensor | None = None, residual: torch.Tensor | None = None,
    is_scale_transposed: bool = False,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    _, group = group_size
    if group not in (64, 128) or input.shape[-1] % group:
        raise ValueError(f"groups must have 64 or 128 columns and fill a row, unlike those of {group}")
    scales = new_scales(input, input.shape[-1] // group, is_scale_transposed)
    return normalize_and_quantize(scales, input, weight, epsilon, quant_dtype, scale_ub, residual, group)
