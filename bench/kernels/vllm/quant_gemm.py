"""Products of half-precision activations with packed integer weights."""

from typing import Any

import torch
from torch import Tensor

from . import unpacking
from .packed_product import packed_product
from .unpacking import Codes, Weights


def if_any(tensor: Tensor | None) -> Tensor | None:
    """vLLM passes an empty tensor, or one without storage, for none."""
    return tensor if tensor is not None and tensor.numel() and not tensor.is_meta else None


def awq_gemm(input: Tensor, qweight: Tensor, scales: Tensor, qzeros: Tensor, split_k_iters: int) -> Tensor:
    return packed_product(input, scales.shape[1], Weights(qweight, scales, qzeros), unpacking.AWQ, Codes(4))


def gptq_gemm(
    a: Tensor, b_q_weight: Tensor, b_gptq_qzeros: Tensor, b_gptq_scales: Tensor, b_g_idx: Tensor,
    use_exllama: bool, use_v2_format: bool, bit: int,
) -> Tensor:  # fmt: skip
    if bit not in (2, 4, 8):
        raise NotImplementedError(f"GPTQ weights must have 2, 4 or 8 bits, not {bit}")
    order, groups = (if_any(b_g_idx), None) if use_exllama else (None, if_any(b_g_idx))
    weights = Weights(b_q_weight, b_gptq_scales, b_gptq_qzeros, groups)
    codes = Codes(bit, zero=0 if use_v2_format else 1, is_shuffled=use_exllama and bit < 8)
    return packed_product(a, b_q_weight.shape[1], weights, unpacking.GPTQ, codes, order)


def marlin_codes(b_q_type: Any, b_scales: Tensor) -> Codes:
    if not b_q_type.is_integer() or b_q_type.size_bits not in (4, 8):
        raise NotImplementedError(f"Marlin weights must be integers of 4 or 8 bits, not {b_q_type}")
    if b_scales.shape[1] % 64:
        raise ValueError("Marlin's N must be a multiple of 64")
    return Codes(b_q_type.size_bits, b_q_type.bias, is_grouped=len(b_scales) > 1)


def gptq_marlin_gemm(
    a: Tensor, c: Tensor | None, b_q_weight: Tensor, b_bias: Tensor | None, b_scales: Tensor,
    a_scales: Tensor | None, global_scale: Tensor | None, b_zeros: Tensor | None, g_idx: Tensor | None,
    perm: Tensor | None, workspace: Tensor, b_q_type: Any, size_m: int, size_n: int, size_k: int,
    is_k_full: bool = True, use_atomic_add: bool = False, use_fp32_reduce: bool = False,
    is_zp_float: bool = False,
) -> Tensor:  # fmt: skip
    if is_zp_float or if_any(a_scales) is not None or if_any(global_scale) is not None:
        raise NotImplementedError("float zero points, 8-bit activations and a global scale are not supported")
    order = None if if_any(g_idx) is None else if_any(perm)
    groups = None if order is None or is_k_full else g_idx
    weights = Weights(b_q_weight, b_scales, if_any(b_zeros), groups, bias=b_bias)
    return packed_product(a, size_n, weights, unpacking.MARLIN, marlin_codes(b_q_type, b_scales), order, c)


def gptq_marlin_24_gemm(
    a: Tensor, b_q_weight: Tensor, b_meta: Tensor, b_scales: Tensor, workspace: Tensor,
    b_q_type: Any, size_m: int, size_n: int, size_k: int,
) -> Tensor:  # fmt: skip
    weights = Weights(b_q_weight, b_scales, positions=b_meta.view(torch.int32))
    codes = marlin_codes(b_q_type, b_scales)
    return packed_product(a, size_n, weights, unpacking.SPARSE_MARLIN, codes)


def allspark_w8a16_gemm(
    a: Tensor, b_qweight: Tensor, b_scales: Tensor, b_qzeros: Tensor | None, n: int, group_size: int,
    sm_count: int, sm_version: int, CUBLAS_M_THRESHOLD: int, has_zp: bool, n32k16_reorder: bool,
) -> Tensor:  # fmt: skip
    if group_size != -1:
        raise NotImplementedError("as in vLLM, AllSpark has one scale for each column: group_size must be -1")
    weights = Weights(b_qweight.view(torch.int32).view(-1, a.shape[1]), b_scales.view(1, -1), b_qzeros)
    return packed_product(a, n, weights, unpacking.ALLSPARK, Codes(8, zero=128))
