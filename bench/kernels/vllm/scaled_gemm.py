"""Products of 8-bit activations with 8-bit weights, each with scales of its own."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ..constants import MULTIPROCESSORS
from ..products import grouped_tile, index_type, load_tile, matrices
from .packed_product import Tiling
from .rows import require_contiguous

SCALED_BLOCK = 128


@triton.jit
def load_each(values, i, count, IS_SHARED: tl.constexpr = False):
    return tl.load(values) if IS_SHARED else tl.load(values + i, mask=i < count, other=0)


@triton.jit
def scaled_product_kernel(
    a, b, scale_a, scale_b, azp_adj, azp, bias, out, M, N, K,
    BY_BLOCKS: tl.constexpr, ONE_SCALE_A: tl.constexpr, ONE_SCALE_B: tl.constexpr, INDEX: tl.constexpr,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    IS_INTEGER: tl.constexpr = a.data.dtype.element_ty.is_int()
    tile_m, tile_n = grouped_tile(tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN))
    m, n = tile_m.to(INDEX) * BM + tl.arange(0, BM), tile_n.to(INDEX) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.int32 if IS_INTEGER and not BY_BLOCKS else tl.float32)
    for step in range(tl.cdiv(K, BK)):
        k = tl.cast(step, INDEX) * BK + tl.arange(0, BK)
        left, right = load_tile(a.data, a, m, k, M, K), load_tile(b.data, b, k, n, K, N)
        if BY_BLOCKS:
            rows = tl.load(scale_a.data + m * scale_a.row_stride + step * scale_a.column_stride, mask=m < M)
            block = tl.load(
                scale_b.data + step * scale_b.row_stride + tile_n * BN // BK * scale_b.column_stride
            )
            total += tl.dot(left, right) * (rows * block)[:, None]
        elif IS_INTEGER:
            total = tl.dot(left, right, total, out_dtype=tl.int32)
        else:
            # Hopper sums fp8 products in fewer bits than fp32 has.
            total = tl.dot(left, right, total, max_num_imprecise_acc=BK)

    if azp_adj is not None:
        total -= load_each(azp_adj, n, N)[None, :] * (1 if azp is None else load_each(azp, m, M)[:, None])
    result = total.to(tl.float32)
    if not BY_BLOCKS:
        result *= load_each(scale_b.data, n[None, :], N, ONE_SCALE_B)
        result *= load_each(scale_a.data, m[:, None], M, ONE_SCALE_A)
    if bias is not None:
        result += load_each(bias, n, N)[None, :]
    tl.store(out + m[:, None] * N + n[None, :], result, mask=(m[:, None] < M) & (n[None, :] < N))


def choose_tiling(m: int, n: int, has_two_sums: bool) -> Tiling:
    """The largest tile that still gives most multiprocessors one."""
    tilings = [Tiling(128, 256, 128, 1, 8, 4), Tiling(128, 128, 128, 1, 8, 4), Tiling(64, 64, 128, 1, 4, 8)]
    for tiling in tilings[has_two_sums:]:
        if (
            tiling.m < max(2 * m, 128)
            and triton.cdiv(m, tiling.m) * triton.cdiv(n, tiling.n) >= 0.9 * MULTIPROCESSORS
        ):
            return tiling
    return Tiling(64, 32, 128, 1, 4, 8)


def cutlass_scaled_mm_azp(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: torch.dtype, azp_adj: Tensor | None,
    azp: Tensor | None = None, bias: Tensor | None = None,
) -> Tensor:  # fmt: skip
    if a.dtype != b.dtype or a.dtype not in (torch.int8, torch.float8_e4m3fn):
        raise TypeError(f"a and b must both be int8 or both fp8, not {a.dtype} and {b.dtype}")
    if a.shape[-1] != len(b):
        raise ValueError(f"a has {a.shape[-1]} columns, but b has {len(b)} rows")
    out = a.new_empty((*a.shape[:-1], b.shape[1]), dtype=out_dtype)
    a = a.view(-1, a.shape[-1])
    (m, k), n = a.shape, b.shape[1]
    k_blocks, n_blocks = triton.cdiv(k, SCALED_BLOCK), triton.cdiv(n, SCALED_BLOCK)
    by_blocks = scale_a.shape == (m, k_blocks) and scale_b.shape == (k_blocks, n_blocks) and azp_adj is None
    if not by_blocks:
        if scale_a.numel() not in (1, m) or scale_b.numel() not in (1, n):
            raise ValueError("the scales must be for the whole, for rows and columns, or for blocks of 128")
        require_contiguous(scale_a, scale_b)
        scale_a, scale_b = scale_a.view(-1, 1), scale_b.view(1, -1)
    require_contiguous(azp_adj, azp, bias)
    if out.numel():
        tiling = choose_tiling(m, n, has_two_sums=by_blocks or a.dtype != torch.int8)
        left, right = matrices(a), matrices(b)
        index = index_type((left, m, k), (right, k, n), (matrices(out.view(m, n)), m, n))
        scaled_product_kernel[(triton.cdiv(m, tiling.m) * triton.cdiv(n, tiling.n),)](
            left, right, matrices(scale_a), matrices(scale_b), azp_adj, azp, bias, out, m, n, k,
            by_blocks, scale_a.numel() == 1, scale_b.numel() == 1, index, tiling.m, tiling.n, SCALED_BLOCK,
            num_warps=tiling.warps, num_stages=tiling.stages,
        )  # fmt: skip
    return out


def cutlass_scaled_mm(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out_dtype: torch.dtype, bias: Tensor | None = None
) -> Tensor:
    return cutlass_scaled_mm_azp(a, b, scale_a, scale_b, out_dtype, None, None, bias)
