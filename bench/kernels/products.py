"""The real matrix product, out = alpha * a @ b + beta * addend, for any strides and any batch.

fp16 and bf16 are summed in fp32. fp32 runs on the tensor cores as a sum of narrower products, which
together are as accurate as fp32's own sum. `product_tiles.py` chooses the tiles.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from .overlap import admit_next, await_previous, early_start
from .product_tiles import Plan, choose_plan

ELEMENTS = {
    torch.float16: tl.float16,
    torch.bfloat16: tl.bfloat16,
    torch.float32: tl.float32,
    torch.float64: tl.float64,
}
ALIGNMENT = 16
PACK_TILE = 64
FINISH_BLOCK = 256


class Matrices(NamedTuple):
    """Strides are in elements. If `data` is int64, it holds the matrices' addresses and not their values."""

    data: torch.Tensor
    batch_strides: tuple[int, ...]
    row_stride: int
    column_stride: int


def matrices(tensor: torch.Tensor) -> Matrices:
    *batch_strides, row_stride, column_stride = tensor.stride()
    return Matrices(tensor, tuple(batch_strides), row_stride, column_stride)


def transposed(x: Matrices) -> Matrices:
    return Matrices(x.data, x.batch_strides, x.column_stride, x.row_stride)


@triton.jit
def matrix_start(x, batch, batch_shape, ELEMENT: tl.constexpr):
    """The pointer to the first element of one of the batch."""
    start = x.data
    for axis in tl.static_range(len(batch_shape) - 1, -1, -1):
        coordinate = batch % batch_shape[axis] if axis else batch
        start += coordinate.to(tl.int64) * x.batch_strides[axis]
        batch //= batch_shape[axis]
    if x.data.dtype.element_ty == tl.int64:
        start = tl.load(start).to(tl.pointer_type(ELEMENT))
    return start


@triton.jit
def grouped_tile(tile, tiles_m, tiles_n):
    """Programs that run together take a patch eight tiles high, so that they share operands in the cache."""
    first = tile // (8 * tiles_n) * 8
    height = tl.minimum(tiles_m - first, 8)
    within = tile % (8 * tiles_n)
    return first + within % height, within // height


@triton.jit
def load_tile(start, x, i, j, rows, columns):
    at = start + i[:, None] * x.row_stride + j[None, :] * x.column_stride
    return tl.load(at, mask=(i[:, None] < rows) & (j[None, :] < columns), other=0.0)


@triton.jit
def store_result(
    total,
    out,
    addend,
    alpha,
    beta,
    batch,
    batch_shape,
    m,
    n,
    M,
    N,
    ELEMENT: tl.constexpr,
    BIAS_AXIS: tl.constexpr,
):
    """BIAS_AXIS is the only one along which the addend varies, or None."""
    live = (m < M) & (n < N)
    total *= tl.full((), alpha, total.dtype)
    if addend is not None:
        start = matrix_start(addend, batch, batch_shape, ELEMENT)
        if BIAS_AXIS == 0:
            old = tl.load(start + m * addend.row_stride, mask=m < M)
        elif BIAS_AXIS == 1:
            old = tl.load(start + n * addend.column_stride, mask=n < N)
        else:
            old = tl.load(start + m * addend.row_stride + n * addend.column_stride, mask=live)
        total += tl.full((), beta, total.dtype) * old.to(total.dtype)
    start = matrix_start(out, batch, batch_shape, ELEMENT)
    tl.store(start + m * out.row_stride + n * out.column_stride, total, mask=live)


@triton.jit
def product_kernel(
    a, b, a_tails, b_tails, out, addend, partials, alpha: tl.float64, beta: tl.float64,
    batch_shape, M, N, K, steps,
    ELEMENT: tl.constexpr, INDEX: tl.constexpr, PRECISION: tl.constexpr, BIAS_AXIS: tl.constexpr,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """The grid's second axis splits K. If it does, the sums go to `partials`, for `finish_kernel`."""
    SUM: tl.constexpr = tl.float64 if ELEMENT.is_fp64() else tl.float32
    tiles_m, tiles_n = tl.cdiv(M, BM), tl.cdiv(N, BN)
    batch, tile = tl.program_id(0) // (tiles_m * tiles_n), tl.program_id(0) % (tiles_m * tiles_n)
    tile_m, tile_n = grouped_tile(tile, tiles_m, tiles_n)
    m = tile_m.to(INDEX) * BM + tl.arange(0, BM)
    n = tile_n.to(INDEX) * BN + tl.arange(0, BN)
    a_start = matrix_start(a, batch, batch_shape, ELEMENT)
    b_start = matrix_start(b, batch, batch_shape, ELEMENT)
    first_step = 0 if partials is None else tl.program_id(1) * steps

    # A single column needs no tensor cores, and sums along K only at the end.
    total = tl.zeros((BM, BK if BN == 1 else BN), SUM)
    for step in range(steps):
        first = tl.cast(first_step + step, INDEX) * BK
        k = first + tl.arange(0, BK)
        left = load_tile(a_start, a, m, k, M, K)
        if BN == 1:
            right = tl.load(b_start + k * b.row_stride, mask=k < K, other=0.0)
            total += left.to(SUM) * right.to(SUM)[None, :]
        elif a_tails is None:
            total = tl.dot(left, load_tile(b_start, b, k, n, K, N), total, PRECISION, out_dtype=SUM)
        else:
            pairs = 2 * first + tl.arange(0, 2 * BK)
            right = load_tile(b_start, b, k, n, K, N)
            small = tl.dot(
                load_tile(matrix_start(a_tails, batch, batch_shape, ELEMENT), a_tails, m, pairs, M, 2 * K),
                load_tile(matrix_start(b_tails, batch, batch_shape, ELEMENT), b_tails, pairs, n, 2 * K, N),
            )
            # Tensor cores truncate their sums, so the long sum is kept outside them.
            total += tl.dot(left, right, small, "tf32")
    if BN == 1:
        total = tl.sum(total, 1, keep_dims=True)

    m, n = m[:, None], n[None, :]
    if partials is None:
        store_result(total, out, addend, alpha, beta, batch, batch_shape, m, n, M, N, ELEMENT, BIAS_AXIS)
    else:
        part = batch * tl.num_programs(1) + tl.program_id(1)
        tl.store(partials + (part * M + m) * N + n, total, mask=(m < M) & (n < N))


@triton.jit
def finish_kernel(
    partials, out, addend, alpha: tl.float64, beta: tl.float64, batch_shape, M, N, splits,
    ELEMENT: tl.constexpr, INDEX: tl.constexpr, SPLITS: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    await_previous()
    batch = tl.program_id(1)
    i = tl.program_id(0).to(INDEX) * BLOCK + tl.arange(0, BLOCK)
    split = tl.arange(0, SPLITS)[:, None]
    live = i < M * N
    parts = tl.load(partials + (batch * splits + split) * M * N + i, mask=live & (split < splits), other=0.0)
    store_result(
        tl.sum(parts, 0), out, addend, alpha, beta, batch, batch_shape, i // N, i % N, M, N, ELEMENT, None
    )


@triton.jit
def split_fp32(x, IS_LEFT: tl.constexpr):
    """A tf32 head, and a tail of two bf16: the head again, and what it leaves over.

    The two operands' tails are in opposite orders, so their product is both cross terms. An infinity goes
    into the remainder, under a head of one, where it never meets the other operand's remainder.
    """
    bounded = tl.where(tl.abs(x) < float("inf"), tl.clamp(x, -3.38e38, 3.38e38), tl.where(x < 0, -1.0, 1.0))
    head = ((bounded.to(tl.int32, bitcast=True) + 0x1000) & -0x2000).to(tl.float32, bitcast=True)
    high, low = head.to(tl.bfloat16), (x - head).to(tl.bfloat16)
    return head, tl.interleave(high, low) if IS_LEFT else tl.interleave(low, high)


@triton.jit
def pack_kernel(
    x, heads, tails, batch_shape, rows, columns, pitch,
    ELEMENT: tl.constexpr, INDEX: tl.constexpr, IS_LEFT: tl.constexpr, TILE: tl.constexpr,
):  # fmt: skip
    """The two operands' launches run side by side, and the second ends after the first."""
    admit_next()
    across, down = tl.cdiv(pitch, TILE), tl.cdiv(rows, TILE)
    batch, tile = tl.program_id(0) // (across * down), tl.program_id(0) % (across * down)
    i = (tile // across).to(INDEX) * TILE + tl.arange(0, TILE)
    first = (tile % across).to(INDEX) * TILE
    j = first + tl.arange(0, TILE)
    values = load_tile(matrix_start(x, batch, batch_shape, ELEMENT), x, i, j, rows, columns)
    row_start = (batch.to(tl.int64) * rows + i[:, None]) * pitch
    if tails is not None:
        values, tail = split_fp32(values, IS_LEFT)
        pairs = 2 * first + tl.arange(0, 2 * TILE)
        tl.store(tails + 2 * row_start + pairs, tail, mask=(i[:, None] < rows) & (pairs < 2 * pitch))
    tl.store(heads + row_start + j, values, mask=(i[:, None] < rows) & (j < pitch))
    await_previous()


def has_aligned_strides(x: Matrices) -> bool:
    """An array of addresses is taken on trust, since the kernel looks at each."""
    if x.data.dtype == torch.int64:
        return 1 in (x.row_stride, x.column_stride) and max(x.row_stride, x.column_stride) % 8 == 0
    return is_aligned(x)


def is_aligned(x: Matrices) -> bool:
    """Whether it can be read 16 bytes at a time."""
    inner, outer = (x.row_stride, x.column_stride) if x.row_stride == 1 else (x.column_stride, x.row_stride)
    # A vector has a stride of one both ways.
    offsets = math.gcd(x.data.storage_offset(), 0 if outer == 1 else outer, *x.batch_strides)
    return x.data.dtype != torch.int64 and inner == 1 and offsets * x.data.itemsize % ALIGNMENT == 0


def bias_axis(x: Matrices) -> int | None:
    return 1 if x.row_stride == 0 else 0 if x.column_stride == 0 else None


def index_type(*operands: tuple[Matrices | None, int, int]) -> tl.dtype:
    """32 bits, if they reach across each matrix of so many rows and columns, and across its packed copy."""
    reach = max(max(m * x.row_stride + n * x.column_stride, 2 * m * n) for x, m, n in operands if x)
    return tl.int32 if reach < 1 << 30 else tl.int64


def packed(
    x: Matrices, batch_shape: tuple[int, ...], rows: int, columns: int, dtype: torch.dtype,
    is_left: bool, is_second: bool = False,
) -> tuple[Matrices, Matrices | None]:  # fmt: skip
    """A copy with aligned, contiguous rows. fp32 is split into heads and tails."""
    pitch = triton.cdiv(columns, PACK_TILE) * PACK_TILE
    heads = torch.empty((*batch_shape, rows, pitch), dtype=dtype, device=x.data.device)
    tails = None
    if dtype == torch.float32:
        tails = torch.empty((*batch_shape, rows, 2 * pitch), dtype=torch.bfloat16, device=x.data.device)
    programs = math.prod(batch_shape) * triton.cdiv(rows, PACK_TILE) * (pitch // PACK_TILE)
    pack_kernel[(programs,)](
        x, heads, tails, batch_shape, rows, columns, pitch,
        ELEMENTS[dtype], index_type((x, rows, columns)), is_left, PACK_TILE, num_warps=8,
        **early_start(x.data.device) if is_second else {},
    )  # fmt: skip
    return matrices(heads), None if tails is None else matrices(tails)


def product(
    a: Matrices, b: Matrices, out: Matrices, batch_shape: Sequence[int], m: int, n: int, k: int,
    dtype: torch.dtype, alpha: float = 1.0, beta: float = 0.0, addend: Matrices | None = None,
    plan: Plan | None = None,
) -> None:  # fmt: skip
    """`a` is m by k, and `b` is k by n. The addend may be `out`, or a bias with strides of zero.

    As in BLAS, a zero alpha leaves `a` and `b` unread, and a zero beta the addend.
    """
    if dtype not in ELEMENTS:
        raise TypeError(f"a matrix product takes fp16, bf16, fp32 or fp64, not {dtype}")
    batch_shape, batch = tuple(batch_shape), math.prod(batch_shape)
    if not batch * m * n:
        return
    k, addend = k if alpha else 0, addend if beta else None
    # Tiles are tall or wide, and are stored by rows. So a narrow side goes last, or else the contiguous one.
    if m < n if min(m, n) < 64 else out.row_stride < out.column_stride:
        a, b, out, m, n = transposed(b), transposed(a), transposed(out), n, m
        addend = addend and transposed(addend)
    plan = plan or choose_plan(
        dtype.itemsize, batch, m, n, k, has_aligned_strides(a) and has_aligned_strides(b)
    )

    a_tails = b_tails = None
    packs_a, packs_b = (plan.packs and (dtype == torch.float32 or not has_aligned_strides(x)) for x in (a, b))
    if packs_a:
        a, a_tails = packed(a, batch_shape, m, k, dtype, is_left=True)
    if packs_b:
        b, b_tails = packed(transposed(b), batch_shape, n, k, dtype, is_left=False, is_second=packs_a)
        b, b_tails = transposed(b), b_tails and transposed(b_tails)

    tile, element = plan.tile, ELEMENTS[dtype]
    index = index_type((a, m, k), (b, k, n), (out, m, n), (addend, m, n))
    partials = None
    if plan.splits > 1:
        summed_in = torch.promote_types(dtype, torch.float32)
        partials = torch.empty((batch, plan.splits, m, n), dtype=summed_in, device=out.data.device)
    product_kernel[(batch * triton.cdiv(m, tile.m) * triton.cdiv(n, tile.n), plan.splits)](
        a, b, a_tails, b_tails, out, addend, partials, float(alpha), float(beta),
        batch_shape, m, n, k, triton.cdiv(k, tile.k * plan.splits),
        element, index, tile.precision, addend and bias_axis(addend), tile.m, tile.n, tile.k,
        num_warps=tile.warps, num_stages=tile.stages,
    )  # fmt: skip
    if partials is not None:
        splits = triton.next_power_of_2(plan.splits)
        block = max(32, min(FINISH_BLOCK, 16 * FINISH_BLOCK // splits))
        finish_kernel[(triton.cdiv(m * n, block), batch)](
            partials, out, addend, float(alpha), float(beta), batch_shape, m, n, plan.splits,
            element, index, splits, block, **early_start(out.data.device),
        )  # fmt: skip
