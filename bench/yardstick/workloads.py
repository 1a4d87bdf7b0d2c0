"""Each workload pairs a kernel and its tuning choices with the vendor library's way to do the same job."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import kernels
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton import cdiv, next_power_of_2

Config = dict[str, int]


@dataclass
class Workload:
    out: torch.Tensor
    inputs: tuple[torch.Tensor, ...]
    launch: Callable[..., Any]  # takes one config as keywords
    configs: list[Config]
    vendor: Callable[..., torch.Tensor]  # takes the inputs
    moved: int = 0  # fewest bytes through memory, for memory-bound work
    flops: int = 0
    exact: Callable[..., torch.Tensor] | None = None  # takes the inputs in fp64; default: vendor
    tolerance: float | None = None  # default: by the output's dtype
    accumulates: bool = False


def rand(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def warps(*counts: int) -> list[Config]:
    return [{"num_warps": count} for count in counts]


def tiles(*rows: tuple[int, ...], names: str) -> list[Config]:
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def pointwise(kernel: Any, vendor: Callable[..., torch.Tensor], n: int, dtype: torch.dtype) -> Workload:
    x, y, out = (rand(n, dtype=dtype) for _ in range(3))
    return Workload(
        out,
        (x, y),
        lambda **c: kernel[(cdiv(n, c["BLOCK"]),)](x, y, out, n, **c),
        tiles((1024, 4), (4096, 8), names="BLOCK num_warps"),
        vendor,
        3 * x.nbytes,
    )


def rowwise(
    kernel: Any, vendor: Callable[..., torch.Tensor], rows: int, cols: int, dtype: torch.dtype
) -> Workload:
    x, out = rand(rows, cols, dtype=dtype), rand(rows, cols, dtype=dtype)
    return Workload(
        out,
        (x,),
        lambda **c: kernel[(rows,)](x, out, cols, BLOCK=next_power_of_2(cols), **c),
        warps(2, 4, 8),
        lambda x: vendor(x, 1),
        2 * x.nbytes,
    )


def layer_norm(rows: int, cols: int) -> Workload:
    x, out = rand(rows, cols, dtype=torch.bfloat16), rand(rows, cols, dtype=torch.bfloat16)
    w, b = rand(cols, dtype=x.dtype), rand(cols, dtype=x.dtype)
    return Workload(
        out,
        (x, w, b),
        lambda **c: kernels.layer_norm[(rows,)](x, w, b, out, cols, 1e-5, BLOCK=next_power_of_2(cols), **c),
        warps(4, 8, 16),
        lambda x, w, b: F.layer_norm(x, (cols,), w, b),
        2 * x.nbytes,
    )


def log_sum_exp(rows: int, cols: int) -> Workload:
    x, out = rand(rows, cols, dtype=torch.bfloat16), rand(rows)
    return Workload(
        out,
        (x,),
        lambda **c: kernels.log_sum_exp[(rows,)](x, out, cols, **c),
        tiles((2048, 4), (8192, 8), names="BLOCK num_warps"),
        lambda x: x.logsumexp(1),
        x.nbytes,
    )


def column_sum(rows: int, cols: int) -> Workload:
    x, out = rand(rows, cols), rand(cols)
    return Workload(
        out,
        (x,),
        lambda **c: kernels.column_sum[(cdiv(cols, c["BC"]),)](x, out, rows, cols, **c),
        tiles((128, 32, 4), (128, 64, 8), names="BR BC num_warps"),
        lambda x: x.sum(0),
        x.nbytes,
    )


def transpose(rows: int, cols: int) -> Workload:
    x, out = rand(rows, cols, dtype=torch.float16), rand(cols, rows, dtype=torch.float16)
    return Workload(
        out,
        (x,),
        lambda **c: kernels.transpose[(cdiv(cols, c["B"]), cdiv(rows, c["B"]))](x, out, rows, cols, **c),
        tiles((64, 4), (128, 8), names="B num_warps"),
        lambda x: x.t().contiguous(),
        2 * x.nbytes,
    )


def scatter_add(rows: int, cols: int, bins: int) -> Workload:
    src, index = rand(rows, cols), torch.randint(bins, (rows,), device="cuda")
    out, theirs = rand(bins, cols), torch.zeros(bins, cols, device="cuda")
    return Workload(
        out,
        (src,),
        lambda **c: kernels.scatter_add[(rows,)](src, index, out, cols, BLOCK=cols, **c),
        warps(2, 4),
        lambda src: theirs.index_add_(0, index, src),
        src.nbytes,
        accumulates=True,
        exact=lambda src: src.new_zeros(bins, cols).index_add_(0, index, src),
    )


def gemv(rows: int, cols: int) -> Workload:
    a, x, out = (rand(*shape, dtype=torch.float16) for shape in ((rows, cols), (cols,), (rows,)))
    return Workload(
        out,
        (a, x),
        lambda **c: kernels.gemv[(cdiv(rows, c["BR"]),)](a, x, out, rows, cols, **c),
        tiles((4, 1024, 4), (16, 512, 8), names="BR BC num_warps"),
        torch.matmul,
        a.nbytes,
    )


GEMM_TILES = partial(tiles, names="BM BN BK num_warps num_stages")
LARGE = GEMM_TILES((128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (128, 128, 64, 4, 4))
SMALL = GEMM_TILES((64, 128, 64, 4, 4), (64, 64, 128, 4, 4), (128, 128, 64, 8, 4))
WIDE = GEMM_TILES((128, 256, 32, 8, 3), (128, 128, 32, 8, 4))


def matmul(
    M: int, N: int, K: int, dtype: torch.dtype, configs: list[Config], b_transposed: bool = False
) -> Workload:
    a, out = rand(M, K, dtype=dtype), rand(M, N, dtype=dtype)
    b = rand(N, K, dtype=dtype).t() if b_transposed else rand(K, N, dtype=dtype)

    def launch(**c: int) -> None:
        kernels.matmul[(cdiv(M, c["BM"]) * cdiv(N, c["BN"]),)](
            a, b, out, M, N, K, *a.stride(), *b.stride(), **c
        )

    tf32_tolerance = 6e-3 if dtype == torch.float32 else None
    return Workload(out, (a, b), launch, configs, torch.matmul, flops=2 * M * N * K, tolerance=tf32_tolerance)


def matmul_fp8(n: int) -> Workload:
    a, b = rand(n, n).to(torch.float8_e4m3fn), rand(n, n).to(torch.float8_e4m3fn).t()
    out, one = rand(n, n, dtype=torch.bfloat16), torch.ones((), device="cuda")

    def launch(**c: int) -> None:
        kernels.matmul[(cdiv(n, c["BM"]) * cdiv(n, c["BN"]),)](
            a, b, out, n, n, n, *a.stride(), *b.stride(), **c
        )

    def cublas(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return torch._scaled_mm(a, b, one, one, out_dtype=out.dtype, use_fast_accum=True)

    configs = GEMM_TILES((128, 256, 128, 8, 3), (128, 128, 128, 4, 4))
    # Hopper's fp8 tensor cores keep fewer bits of the sum than fp32 has.
    return Workload(out, (a, b), launch, configs, cublas, flops=2 * n**3, exact=torch.matmul, tolerance=4e-2)


def matmul_persistent(n: int) -> Workload:
    a, b, out = (rand(n, n, dtype=torch.bfloat16) for _ in range(3))
    grid = (torch.cuda.get_device_properties(0).multi_processor_count,)
    return Workload(
        out,
        (a, b),
        lambda **c: kernels.matmul_persistent[grid](a, b, out, n, n, n, **c),
        GEMM_TILES((128, 256, 64, 8, 3), (128, 128, 64, 4, 4)),
        F.linear,
        flops=2 * n**3,
    )


def attention(heads: int, length: int, dim: int, causal: bool) -> Workload:
    q, k, v, out = (rand(1, heads, length, dim, dtype=torch.bfloat16) for _ in range(4))

    def launch(**c: int) -> None:
        kernels.attention[(length // c["BM"], heads)](q, k, v, out, length, dim**-0.5, dim, causal, **c)

    def cudnn(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    def exact(*qkv: torch.Tensor) -> torch.Tensor:
        by_head = zip(*(t.split(1, dim=1) for t in qkv), strict=True)
        return torch.cat([F.scaled_dot_product_attention(*head, is_causal=causal) for head in by_head], dim=1)

    configs = tiles((128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3), names="BM BN num_warps num_stages")
    flops = 4 * heads * length**2 * dim // (2 if causal else 1)
    return Workload(out, (q, k, v), launch, configs, cudnn, flops=flops, exact=exact, tolerance=2e-2)


def workloads() -> Iterator[tuple[str, Callable[[], Workload]]]:
    f16, bf16, f32 = torch.float16, torch.bfloat16, torch.float32
    yield "mem/add", partial(pointwise, kernels.add, torch.add, 1 << 26, f32)
    yield "mem/add-odd-length", partial(pointwise, kernels.add, torch.add, (1 << 27) + 1, f16)
    yield "mem/swiglu", partial(pointwise, kernels.swiglu, lambda g, u: F.silu(g) * u, 1 << 27, bf16)
    yield "mem/softmax-4096", partial(rowwise, kernels.softmax, torch.softmax, 32768, 4096, f16)
    yield "mem/softmax-781", partial(rowwise, kernels.softmax, torch.softmax, 131072, 781, f16)
    yield "mem/layer-norm-5120", partial(layer_norm, 32768, 5120)
    yield "mem/log-sum-exp-50257", partial(log_sum_exp, 4096, 50257)
    yield "mem/column-sum", partial(column_sum, 16384, 8192)
    yield "mem/cumsum", partial(rowwise, kernels.row_cumsum, torch.cumsum, 16384, 4096, f32)
    yield "mem/transpose", partial(transpose, 8192, 16384)
    yield "mem/scatter-add", partial(scatter_add, 65536, 1024, 2048)
    yield "mem/gemv", partial(gemv, 16384, 16384)
    yield "gemm/f16-1024", partial(matmul, 1024, 1024, 1024, f16, SMALL)
    yield "gemm/f16-4096", partial(matmul, 4096, 4096, 4096, f16, LARGE)
    yield "gemm/bf16-8192-nt", partial(matmul, 8192, 8192, 8192, bf16, LARGE, True)
    yield "gemm/bf16-ragged", partial(matmul, 4000, 5000, 3000, bf16, LARGE)
    yield "gemm/bf16-skinny", partial(matmul, 64, 14336, 4096, bf16, SMALL, True)
    yield "gemm/tf32-4096-nt", partial(matmul, 4096, 4096, 4096, f32, WIDE, True)
    yield "gemm/tf32-4096", partial(matmul, 4096, 4096, 4096, f32, WIDE)
    yield "gemm/fp8-4096-nt", partial(matmul_fp8, 4096)
    yield "gemm/bf16-4096-descriptors", partial(matmul_persistent, 4096)
    yield "attention/d128", partial(attention, 32, 8192, 128, False)
    yield "attention/d128-causal", partial(attention, 32, 8192, 128, True)
    yield "attention/d64", partial(attention, 64, 4096, 64, False)
