"""Products of half-precision activations with packed integer weights.

As in vLLM's kernels, a weight is rounded to the activations' type once it is scaled.
"""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..call import Call
from ..cases import BF16, FP16, INT32, Unseen, sliced
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close
from . import packing
from .custom_op import custom_op
from .packing import PACKED, by_width, fields, sparse_marlin
from .recipes import filled, random_words, recipe
from .scalar_type import UINT4, UINT4B8, UINT8B128, ScalarType


def dequantized(codes: Tensor, zeros: Tensor | int, scales: Tensor, groups: Tensor | None = None) -> Tensor:
    """`zeros` and `scales` have a row for each group. Without `groups`, those are equal runs of rows."""
    if groups is None:
        groups = torch.arange(len(codes), device=codes.device) // (len(codes) // len(scales))
    weights = codes.to(scales.dtype).sub_(zeros if isinstance(zeros, int) else zeros[groups])
    return weights.mul_(scales[groups])


def is_given(tensor: Tensor | None) -> bool:
    return tensor is not None and tensor.numel() > 0


def draw_scales(draw: Draw, groups: int, n: int, dtype: torch.dtype) -> Tensor:
    return draw.uniform((groups, n), dtype, 0.002, 0.02)


def awq_gemm(input: Tensor, qweight: Tensor, scales: Tensor, qzeros: Tensor, split_k_iters: int) -> Tensor:
    codes, zeros = (
        packing.awq(4).restore(fields(each, 4), len(each), scales.shape[1]) for each in (qweight, qzeros)
    )
    return input @ dequantized(codes, zeros, scales)


@recipe
def awq_case(draw: Draw, m: int, k: int, n: int, group: int = 128, splits: int = 1) -> dict[str, Any]:
    return {
        "input": draw.normal((m, k), FP16),
        "qweight": random_words(draw, k, n // 8),
        "scales": draw_scales(draw, k // group, n, FP16),
        "qzeros": random_words(draw, k // group, n // 8),
        "split_k_iters": splits,
    }


def awq_cases() -> Iterator[Case]:
    yield awq_case(m=5, k=256, n=128)
    yield awq_case(m=1, k=1024, n=128, splits=8)
    yield awq_case(m=Unseen(17, 31), k=192, n=192, group=64)
    yield awq_case(m=70, k=96, n=64, group=32, splits=2)
    yield awq_case(m=131, k=128, n=128)
    yield awq_case(m=16, k=256, n=256, group=256)
    yield awq_case("medium", m=64, k=1024, n=512)
    yield awq_case("medium", m=128, k=4096, n=4096)
    yield awq_case("large", m=1, k=4096, n=11008)
    yield awq_case("large", m=32, k=8192, n=8192)
    yield awq_case("large", m=2048, k=4096, n=11008)


def gptq_gemm(
    a: Tensor, b_q_weight: Tensor, b_gptq_qzeros: Tensor, b_gptq_scales: Tensor, b_g_idx: Tensor,
    use_exllama: bool, use_v2_format: bool, bit: int,
) -> Tensor:  # fmt: skip
    codes = packing.gptq(bit, use_exllama).restore(fields(b_q_weight, bit), a.shape[1], b_q_weight.shape[1])
    zeros = fields(b_gptq_qzeros, bit).view(b_gptq_scales.shape).short() + (not use_v2_format)
    if not use_exllama:
        return a @ dequantized(codes, zeros, b_gptq_scales, b_g_idx)
    return (a[:, b_g_idx] if is_given(b_g_idx) else a) @ dequantized(codes, zeros, b_gptq_scales)


@recipe
def gptq_case(
    draw: Draw, m: int, k: int, n: int, bit: int = 4, group: int = 128,
    exllama: bool = True, v2: bool = False, act_order: bool = False,
) -> dict[str, Any]:  # fmt: skip
    order = draw.permutation(k, INT32) if act_order else torch.arange(k, dtype=INT32, device=draw.device)
    return {
        "a": draw.normal((m, k), FP16),
        "b_q_weight": random_words(draw, k * bit // 32, n),
        "b_gptq_qzeros": random_words(draw, k // group, n * bit // 32),
        "b_gptq_scales": draw_scales(draw, k // group, n, FP16),
        "b_g_idx": order // group if not exllama else order if act_order else filled(draw, 0),
        "use_exllama": exllama,
        "use_v2_format": v2,
        "bit": bit,
    }


def gptq_cases() -> Iterator[Case]:
    yield gptq_case(m=5, k=256, n=96)
    yield gptq_case(m=1, k=1024, n=128, v2=True)
    yield gptq_case(m=Unseen(17, 31), k=256, n=160, group=64, act_order=True)
    yield gptq_case(m=70, k=96, n=64, bit=8, group=32)
    yield gptq_case(m=9, k=256, n=64, bit=2, act_order=True, v2=True)
    yield gptq_case(m=7, k=256, n=96, exllama=False)
    yield gptq_case(m=3, k=128, n=64, bit=8, group=32, exllama=False, act_order=True, v2=True)
    yield gptq_case(m=131, k=256, n=32, group=256)
    yield gptq_case("medium", m=16, k=256, n=256)
    yield gptq_case("medium", m=64, k=512, n=512, act_order=True)
    yield gptq_case("large", m=1, k=4096, n=11008)
    yield gptq_case("large", m=32, k=8192, n=8192, bit=8)
    yield gptq_case("large", m=2048, k=4096, n=11008)


def gptq_marlin_gemm(
    a: Tensor, c: Tensor | None, b_q_weight: Tensor, b_bias: Tensor | None, b_scales: Tensor,
    a_scales: Tensor | None, global_scale: Tensor | None, b_zeros: Tensor | None, g_idx: Tensor | None,
    perm: Tensor | None, workspace: Tensor, b_q_type: ScalarType, size_m: int, size_n: int, size_k: int,
    is_k_full: bool = True, use_atomic_add: bool = False, use_fp32_reduce: bool = False,
    is_zp_float: bool = False,
) -> Tensor:  # fmt: skip
    bits, groups = b_q_type.size_bits, len(b_scales)
    codes = packing.marlin(bits).restore(fields(b_q_weight, bits), size_k, size_n)
    order = packing.MARLIN_GROUP_SCALES if groups > 1 else packing.MARLIN_CHANNEL_SCALES
    zeros: Tensor | int = b_q_type.bias
    if b_zeros is not None and is_given(b_zeros):
        zeros = packing.marlin_zeros(bits).restore(fields(b_zeros, bits), groups, size_n)
    is_reordered = is_given(g_idx) and is_given(perm)
    scales = order.restore(b_scales, groups, size_n)
    weights = dequantized(codes, zeros, scales, g_idx if is_reordered and not is_k_full else None)
    rows = a[:, perm] if is_reordered else a
    if b_bias is None:
        return torch.mm(rows, weights, out=c)
    return torch.addmm(packing.MARLIN_CHANNEL_SCALES.restore(b_bias, 1, size_n), rows, weights, out=c)


@recipe
def marlin_case(
    draw: Draw, m: int, k: int, n: int, dtype: torch.dtype = FP16, weights: ScalarType = UINT4B8,
    group: int = 128, act_order: bool = False, is_k_full: bool = True,
    bias: bool = False, out: bool = False, padded: bool = False,
) -> dict[str, Any]:  # fmt: skip
    bits, groups, a = weights.size_bits, k // group, draw.normal((m, k), dtype)
    g_idx = torch.arange(k, dtype=INT32, device=draw.device) // group
    if not is_k_full:
        # One shard of a longer K has uneven shares of all the groups.
        groups *= 2
        g_idx = draw.integers((k,), INT32, 0, groups).sort().values
    return {
        "a": sliced(a) if padded else a,
        "c": filled(draw, m, n, dtype=dtype) if out else None,
        "b_q_weight": random_words(draw, k // 16, n * bits // 2),
        "b_bias": draw.normal((n,), dtype) if bias else None,
        "b_scales": draw_scales(draw, groups, n, dtype),
        "a_scales": None,
        "global_scale": None,
        "b_zeros": filled(draw, 0) if weights.bias else random_words(draw, groups, n * bits // 32),
        "g_idx": g_idx if act_order else filled(draw, 0),
        "perm": draw.permutation(k, INT32) if act_order else filled(draw, 0),
        "workspace": filled(draw, 1024, value=0),
        "b_q_type": weights,
        "size_m": m,
        "size_n": n,
        "size_k": k,
        **({} if is_k_full else {"is_k_full": False}),
    }


def marlin_cases() -> Iterator[Case]:
    yield marlin_case(m=5, k=256, n=128)
    yield marlin_case(m=1, k=1024, n=128, dtype=BF16, bias=True)
    yield marlin_case(m=Unseen(17, 31), k=256, n=192, group=64, act_order=True)
    yield marlin_case(m=70, k=128, n=64, weights=UINT8B128, group=32, out=True)
    yield marlin_case(m=9, k=256, n=64, weights=UINT4, padded=True)
    yield marlin_case(m=7, k=256, n=128, dtype=BF16, weights=UINT8B128, group=256, bias=True)
    yield marlin_case(m=3, k=256, n=64, act_order=True, is_k_full=False)
    yield marlin_case(m=131, k=128, n=64, dtype=BF16, weights=UINT4, group=64)
    yield marlin_case(m=0, k=128, n=64)
    yield marlin_case("medium", m=128, k=1024, n=512, act_order=True)
    yield marlin_case("medium", m=1024, k=2048, n=1024)
    yield marlin_case("large", m=1, k=4096, n=11008)
    yield marlin_case("large", m=32, k=8192, n=8192, dtype=BF16, weights=UINT4)
    yield marlin_case("large", m=2048, k=4096, n=11008)


def gptq_marlin_24_gemm(
    a: Tensor, b_q_weight: Tensor, b_meta: Tensor, b_scales: Tensor, workspace: Tensor,
    b_q_type: ScalarType, size_m: int, size_n: int, size_k: int,
) -> Tensor:  # fmt: skip
    bits, groups, kept = b_q_type.size_bits, len(b_scales), size_k // 2
    codes = sparse_marlin(bits).restore(fields(b_q_weight, bits), kept, size_n)
    positions = packing.SPARSE_POSITIONS.restore(fields(b_meta, 2), kept, size_n).view(-1, 2, size_n)
    scales = packing.SPARSE_GROUP_SCALES.restore(b_scales, groups, size_n) if groups > 1 else b_scales
    values = dequantized(codes, b_q_type.bias, scales).view(positions.shape)
    weights = a.new_zeros((size_k // 4, 4, size_n)).scatter_(1, positions.long(), values)
    return a @ weights.view(size_k, size_n)


@recipe
def sparse_case(
    draw: Draw, m: int, k: int, n: int, weights: ScalarType = UINT4B8, group: int = 128
) -> dict[str, Any]:
    pairs = [first | second << 2 for second in range(4) for first in range(second)]
    table = torch.tensor(pairs, dtype=torch.uint8, device=draw.device)
    positions = table[draw.integers((k // 4 * n,), INT32, 0, len(pairs))]
    return {
        "a": draw.normal((m, k), FP16),
        "b_q_weight": random_words(draw, k // 32, n * weights.size_bits // 2),
        "b_meta": packing.words(positions, 4).view(torch.int16).view(k // 32, 2 * n),
        "b_scales": draw_scales(draw, k // group, n, FP16),
        "workspace": filled(draw, n // 2, value=0),
        "b_q_type": weights,
        "size_m": m,
        "size_n": n,
        "size_k": k,
    }


def sparse_cases() -> Iterator[Case]:
    yield sparse_case(m=5, k=256, n=128)
    yield sparse_case(m=1, k=1024, n=256)
    yield sparse_case(m=Unseen(17, 31), k=256, n=256, group=256)
    yield sparse_case(m=70, k=256, n=256, weights=UINT8B128)
    yield sparse_case(m=16, k=128, n=256, weights=UINT8B128)
    yield sparse_case("medium", m=128, k=256, n=256)
    yield sparse_case("medium", m=256, k=512, n=512)
    yield sparse_case("large", m=1, k=4096, n=11008)
    yield sparse_case("large", m=32, k=8192, n=8192, weights=UINT8B128)
    yield sparse_case("large", m=2048, k=4096, n=11008)


def allspark_w8a16_gemm(
    a: Tensor, b_qweight: Tensor, b_scales: Tensor, b_qzeros: Tensor | None, n: int, group_size: int,
    sm_count: int, sm_version: int, CUBLAS_M_THRESHOLD: int, has_zp: bool, n32k16_reorder: bool,
) -> Tensor:  # fmt: skip
    width, k = b_qweight.shape
    weights = packing.ALLSPARK.restore(b_qweight, k, width).to(a.dtype).sub_(128)
    if b_qzeros is not None:
        weights -= packing.ALLSPARK_SCALES.restore(b_qzeros, 1, width)
    return a @ weights.mul_(packing.ALLSPARK_SCALES.restore(b_scales, 1, width))[:, :n]


@recipe
def allspark_case(
    draw: Draw, m: int, k: int, n: int, dtype: torch.dtype = FP16, zeros: bool = False
) -> dict[str, Any]:
    width = n + -n % 32
    return {
        "a": draw.normal((m, k), dtype),
        "b_qweight": draw.integers((width, k), torch.uint8, 0, 256),
        "b_scales": draw_scales(draw, 1, width, dtype),
        "b_qzeros": draw.normal((1, width), dtype, 8) if zeros else None,
        "n": n,
        "group_size": -1,
        "sm_count": 108,
        "sm_version": 80,
        "CUBLAS_M_THRESHOLD": 1024,
        "has_zp": zeros,
        "n32k16_reorder": True,
    }


def allspark_cases() -> Iterator[Case]:
    yield allspark_case(m=5, k=256, n=112)
    yield allspark_case(m=1, k=1024, n=128, dtype=BF16)
    yield allspark_case(m=Unseen(17, 31), k=192, n=160, zeros=True)
    yield allspark_case(m=70, k=80, n=48, dtype=BF16, zeros=True)
    yield allspark_case(m=131, k=128, n=64)
    yield allspark_case("medium", m=256, k=512, n=256)
    yield allspark_case("medium", m=1024, k=1024, n=512)
    yield allspark_case("large", m=1, k=4096, n=11008)
    yield allspark_case("large", m=32, k=8192, n=8192, zeros=True)
    yield allspark_case("large", m=2048, k=4096, n=11008, dtype=BF16)


def activations(call: Call) -> Tensor:
    return call[call.signature.parameters[0].name]


def flops(scales: str, density: float = 1) -> Any:
    return lambda call: 2 * density * activations(call).numel() * call[scales].shape[1]


product = functools.partial(
    custom_op,
    tolerance=lambda call: Close(terms=activations(call).shape[1]),
    precision=lambda call: "bf16" if activations(call).dtype == BF16 else "fp16",
)
GROUPS = "zero and scale have a row for each group of K's rows, and a group has a multiple of 16."

OPERATORS = [
    product(
        awq_gemm,
        "Tensor input, Tensor qweight, Tensor scales, Tensor qzeros, int split_k_iters",
        f"Returns input [M, K] @ ((q - zero) * scale). {GROUPS} Groups are equal runs. qweight [K, N / 8] "
        "and qzeros [groups, N / 8] hold the columns 0 2 4 6 1 3 5 7 from a word's lowest 4 bits up. "
        "split_k_iters is only a hint.",
        awq_cases,
        flops=flops("scales"),
    ),
    product(
        gptq_gemm,
        "Tensor a, Tensor b_q_weight, Tensor b_gptq_qzeros, Tensor b_gptq_scales, Tensor b_g_idx, "
        "bool use_exllama, bool use_v2_format, int bit",
        f"Returns a [M, K] @ ((q - zero) * scale), where q has 2, 4 or 8 bits. {GROUPS} {PACKED} A word of "
        "b_q_weight [K * bit / 32, N] has consecutive rows of q. One of b_gptq_qzeros has consecutive "
        "columns of zero, or of zero - 1 unless use_v2_format. b_g_idx has each row's group. But with "
        "use_exllama, groups are equal runs; b_g_idx is empty, or a[:, b_g_idx] takes a's place; and below "
        "8 bits, a word has its even rows in its low half and its odd ones in its high half.",
        gptq_cases,
        flops=flops("b_gptq_scales"),
    ),
    product(
        gptq_marlin_gemm,
        "Tensor a, Tensor!? c, Tensor b_q_weight, Tensor? b_bias, Tensor b_scales, Tensor? a_scales, "
        "Tensor? global_scale, Tensor? b_zeros, Tensor? g_idx, Tensor? perm, Tensor workspace, "
        "ScalarType b_q_type, int size_m, int size_n, int size_k, bool is_k_full=True, "
        "bool use_atomic_add=False, bool use_fp32_reduce=False, bool is_zp_float=False",
        "Returns a [M, K] @ ((q - zero) * scale) + b_bias, in c if given. q has b_q_type.size_bits bits, "
        f"and 64 divides N. {GROUPS} The G groups are equal runs. Unless perm and g_idx are empty, a[:, "
        f"perm] takes a's place, and then if not is_k_full, g_idx has each row's group. {PACKED} The fields "
        f"of b_q_weight are {by_width(packing.marlin, 'q')}. Those of b_zeros are "
        f"{by_width(packing.marlin_zeros, 'zero', 'G')}; if it is empty, zero is b_q_type.bias. The "
        f"elements of b_scales are {packing.MARLIN_GROUP_SCALES.formula('scale', 'G')}, or if G is 1, "
        f"{packing.MARLIN_CHANNEL_SCALES.formula('scale', 'G')}, which is also the order of b_bias. "
        "a_scales and global_scale are None, is_zp_float is false, and workspace and the other flags can be "
        "ignored.",
        marlin_cases,
        flops=flops("b_scales"),
    ),
    product(
        gptq_marlin_24_gemm,
        "Tensor a, Tensor b_q_weight, Tensor b_meta, Tensor b_scales, Tensor workspace, "
        "ScalarType b_q_type, int size_m, int size_n, int size_k",
        "Returns a [M, K] @ w, where a column of w keeps two of every four rows and is otherwise 0. q and p "
        "are [H, N] with H = K / 2, and w[i // 2 * 4 + p[i, j], j] is (q[i, j] - b_q_type.bias) * scale. q "
        "has b_q_type.size_bits bits, and 64 divides N. scale has a row for each of G equal runs of K's "
        f"rows, and a run has a multiple of 32. {PACKED} The fields of b_q_weight are "
        f"{by_width(sparse_marlin, 'q', 'H')}. The 2-bit fields of b_meta are "
        f"{packing.SPARSE_POSITIONS.formula('p', 'H')}. The elements of b_scales are "
        f"{packing.SPARSE_GROUP_SCALES.formula('scale', 'G')}, or in plain order if G is 1. workspace can "
        "be ignored.",
        sparse_cases,
        flops=flops("b_scales", density=0.5),
    ),
    product(
        allspark_w8a16_gemm,
        "Tensor a, Tensor b_qweight, Tensor b_scales, Tensor? b_qzeros, int n, int group_size, int sm_count, "
        "int sm_version, int CUBLAS_M_THRESHOLD, bool has_zp, bool n32k16_reorder",
        "Returns the first n columns of a [M, K] @ ((q - 128 - zero) * scale). q is [K, N], where 16 "
        "divides K and N is n rounded up to a multiple of 32. zero and scale have one row. The bytes of "
        f"b_qweight are {packing.ALLSPARK.formula('q')}. The elements of b_scales are "
        f"{packing.ALLSPARK_SCALES.formula('scale', '1')}, and b_qzeros has zero in that order, or is None "
        "for 0. group_size is -1, and the arguments after it can be ignored.",
        allspark_cases,
        flops=flops("b_scales"),
    ),
]
