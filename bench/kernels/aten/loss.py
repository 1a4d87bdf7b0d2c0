"""Losses. The formula and its sum share one pass, and a second launch adds up the programs' sums."""

import math
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .elementwise import (
    Operand,
    arithmetic_type,
    broadcast_shape,
    checked_out,
    decode_number,
    elementwise,
    encode_number,
    encode_operands,
    fill,
    floating,
    load_operands,
    on_device,
    promoted,
    triton_type,
)
from .functions import at_least, exp, log1p_up_to_one
from .walk import locate, walk_over

NONE, MEAN, SUM = range(3)
MOST_PARTIAL_SUMS = 4096


@triton.jit
def cross_entropy(x, target, weight, positive_weight):
    """t p softplus(-x) + (1 - t) softplus(x), in which nothing cancels."""
    shared = log1p_up_to_one(exp(-tl.abs(x)))
    missed, mistaken = shared + at_least(-x, 0), shared + at_least(x, 0)
    return weight * (target * positive_weight * missed + (1 - target) * mistaken)


@triton.jit
def huber(x, target, delta):
    error = tl.abs(x - target)
    return tl.where(error < delta, 0.5 * error * error, delta * (error - 0.5 * delta))


@triton.jit
def margin_ranking(first, second, target, margin):
    return at_least(margin - target * (first - second), 0)


@triton.jit
def soft_margin(x, target):
    miss = -target * x
    return at_least(miss, 0) + log1p_up_to_one(exp(-tl.abs(miss)))


@triton.jit
def partial_sums_kernel(
    sums,
    operands,
    strides,
    extents,
    blocks,
    scale,
    FORMULA: tl.constexpr,
    COMMON: tl.constexpr,
    COMPUTE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INDEX: tl.constexpr,
):
    total = tl.zeros((COLUMNS,) if ROWS == 1 else (ROWS, COLUMNS), COMPUTE)
    for block in range(tl.program_id(0), blocks, tl.num_programs(0)):
        coordinates, inside = locate(block, extents, ROWS, COLUMNS, INDEX)
        losses = FORMULA(*load_operands(operands, strides, coordinates, inside, COMMON, COMPUTE))
        total += tl.where(inside, losses, 0)
    tl.store(sums + tl.program_id(0), tl.sum(total) * decode_number(scale, COMPUTE))


@triton.jit
def total_kernel(out, sums, count, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(sums + i, mask=i < count, other=0)))


def loss(formula: Any, *operands: Operand, reduction: int, out: Tensor | None = None) -> Tensor:
    dtype = floating(promoted(*operands))
    if reduction == NONE:
        return elementwise(formula, *operands, dtype=dtype, out=out)
    if reduction not in (MEAN, SUM):
        raise ValueError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), not {reduction}")
    placed, tensors = on_device(operands)
    shape = broadcast_shape(tensors)
    out = tensors[0].new_empty((), dtype=dtype) if out is None else checked_out(out, (), dtype)
    if not shape.numel():
        return fill(out, math.nan if reduction == MEAN else 0)
    walk = walk_over(shape, placed)
    programs = triton.cdiv(walk.programs, triton.cdiv(walk.programs, MOST_PARTIAL_SUMS))
    sums = out if programs == 1 else out.new_empty(programs, dtype=torch.promote_types(dtype, torch.float32))
    partial_sums_kernel[(programs,)](
        sums,
        encode_operands(placed, dtype),
        walk.strides,
        walk.extents,
        walk.programs,
        encode_number(1 / shape.numel() if reduction == MEAN else 1, dtype),
        formula,
        triton_type(dtype),
        arithmetic_type(dtype),
        walk.rows,
        walk.columns,
        walk.index_type,
    )
    if programs > 1:
        block = triton.next_power_of_2(programs)
        total_kernel[(1,)](out, sums, programs, block, num_warps=1 if block <= 512 else 8)
    return out


def binary_cross_entropy_with_logits(
    self: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = MEAN,
    *,
    out: Tensor | None = None,
) -> Tensor:
    weights = [1.0 if each is None else each for each in (weight, pos_weight)]
    return loss(cross_entropy, self, target, *weights, reduction=reduction, out=out)


def huber_loss(
    self: Tensor, target: Tensor, reduction: int = MEAN, delta: float = 1.0, *, out: Tensor | None = None
) -> Tensor:
    if not delta > 0:
        raise ValueError("huber_loss needs a positive delta")
    return loss(huber, self, target, delta, reduction=reduction, out=out)


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = MEAN
) -> Tensor:
    return loss(margin_ranking, input1, input2, target, margin, reduction=reduction)


def soft_margin_loss(
    self: Tensor, target: Tensor, reduction: int = MEAN, *, out: Tensor | None = None
) -> Tensor:
    return loss(soft_margin, self, target, reduction=reduction, out=out)


binary_cross_entropy_with_logits_out = binary_cross_entropy_with_logits
huber_loss_out = huber_loss
soft_margin_loss_out = soft_margin_loss
