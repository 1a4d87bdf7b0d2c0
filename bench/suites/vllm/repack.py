"""Operators that move packed weights from one layout to another."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..cases import INT32, Unseen
from ..draw import Draw
from ..entry import Case
from ..tolerance import Exact
from . import packing
from .custom_op import FP8, custom_op
from .packing import PACKED, by_width, fields, words
from .recipes import filled, random_words, recipe


def in_marlin_order(codes: Tensor, experts: int, bits: int, is_a_8bit: bool) -> Tensor:
    """`codes` has one expert's rows after another's."""
    order = packing.marlin_for_bytes(bits) if is_a_8bit else packing.marlin(bits)
    stored = words(order.store(codes), bits)
    return stored.view(experts, -1, codes.shape[1] * bits // 2)


def gptq_marlin_moe_repack(
    b_q_weight: Tensor, perm: Tensor, size_k: int, size_n: int, num_bits: int, is_a_8bit: bool = False
) -> Tensor:
    experts = len(b_q_weight)
    codes = packing.gptq(num_bits).restore(fields(b_q_weight, num_bits), experts * size_k, size_n)
    if perm.numel():
        codes = codes[(perm + size_k * torch.arange(experts, device=perm.device)[:, None]).flatten()]
    return in_marlin_order(codes, experts, num_bits, is_a_8bit)


def awq_marlin_moe_repack(
    b_q_weight: Tensor, perm: Tensor, size_k: int, size_n: int, num_bits: int, is_a_8bit: bool = False
) -> Tensor:
    experts = len(b_q_weight)
    codes = packing.awq(num_bits).restore(fields(b_q_weight, num_bits), experts * size_k, size_n)
    return in_marlin_order(codes, experts, num_bits, is_a_8bit)


def marlin_cases(is_awq: bool) -> Iterator[Case]:
    @recipe
    def case(
        draw: Draw, experts: int, k: int, n: int, bits: int = 4, perm: bool = False, is_a_8bit: bool = False
    ) -> dict[str, Any]:
        shape = (k, n * bits // 32) if is_awq else (k * bits // 32, n)
        return {
            "b_q_weight": random_words(draw, experts, *shape),
            "perm": draw.uniform((experts, k * perm), torch.float32).argsort().int(),
            "size_k": k,
            "size_n": n,
            "num_bits": bits,
            **({"is_a_8bit": True} if is_a_8bit else {}),
        }

    yield case(experts=3, k=48, n=192, perm=True)
    yield case(experts=Unseen(2, 5), k=32, n=64)
    yield case(experts=2, k=64, n=128, bits=8, perm=True)
    yield case(experts=1, k=16, n=1088, bits=8)
    yield case(experts=2, k=96, n=192, is_a_8bit=True)
    yield case(experts=2, k=64, n=64, bits=8, is_a_8bit=True)
    yield case("medium", experts=8, k=512, n=512, perm=True)
    yield case("medium", experts=16, k=512, n=512, bits=8, perm=True)
    yield case("large", experts=8, k=4096, n=4096)
    yield case("large", experts=32, k=2048, n=1536, bits=8, perm=True)


def gptq_shuffle(q_weight: Tensor, q_perm: Tensor, bit: int) -> None:
    rows, n = q_weight.shape
    codes = packing.gptq(bit).restore(fields(q_weight, bit), rows * 32 // bit, n)
    stored = packing.gptq(bit, is_shuffled=True).store(codes[q_perm] if q_perm.numel() else codes)
    q_weight.copy_(words(stored, bit).view(rows, n))


@recipe
def shuffle_case(draw: Draw, k: int, n: int, bit: int = 4, perm: bool = True) -> dict[str, Any]:
    order = draw.permutation(k, INT32) if perm else filled(draw, 0)
    return {"q_weight": random_words(draw, k * bit // 32, n), "q_perm": order, "bit": bit}


def shuffle_cases() -> Iterator[Case]:
    yield shuffle_case(k=96, n=72)
    yield shuffle_case(k=64, n=Unseen(100, 300), perm=False)
    yield shuffle_case(k=32, n=1056, bit=8)
    yield shuffle_case(k=64, n=32, bit=8, perm=False)
    yield shuffle_case(k=160, n=48, bit=2)
    yield shuffle_case(k=64, n=96, bit=2, perm=False)
    yield shuffle_case("medium", k=1024, n=1024, bit=8)
    yield shuffle_case("medium", k=4096, n=4096)
    yield shuffle_case("large", k=8192, n=28672, perm=False)
    yield shuffle_case("large", k=8192, n=14336)


def marlin_int4_fp8_preprocess(
    qweight: Tensor, qzeros_or_none: Tensor | None = None, inplace: bool = False
) -> Tensor:
    codes, zeros = fields(qweight, 4), qweight.new_full((), 8, dtype=torch.uint8)
    if qzeros_or_none is not None:
        zeros = fields(qzeros_or_none, 4).view(len(qzeros_or_none), 1, -1)
        codes = codes.view(len(zeros), -1, zeros.shape[2])
    result = words(torch.where(codes >= zeros, codes - zeros, 15 - codes), 4).view(qweight.shape)
    return qweight.copy_(result) if inplace else result


@recipe
def preprocess_case(draw: Draw, k: int, n: int, group: int = 0, inplace: bool = False) -> dict[str, Any]:
    return {
        "qweight": random_words(draw, k, n // 8),
        **({"qzeros_or_none": random_words(draw, k // group, n // 8)} if group else {}),
        **({"inplace": True} if inplace else {}),
    }


def preprocess_cases() -> Iterator[Case]:
    yield preprocess_case(k=96, n=104)
    yield preprocess_case(k=Unseen(3, 40), n=256, inplace=True)
    yield preprocess_case(k=96, n=200, group=32)
    yield preprocess_case(k=64, n=512, group=8, inplace=True)
    yield preprocess_case(k=128, n=8, group=128)
    yield preprocess_case("medium", k=512, n=512)
    yield preprocess_case("medium", k=2048, n=1024)
    yield preprocess_case("large", k=8192, n=28672)
    yield preprocess_case("large", k=8192, n=14336, group=128, inplace=True)


def cutlass_pack_scale_fp8(scales: Tensor) -> Tensor:
    multiples = scales.float().view(-1, 1) * torch.arange(-8, 0, device=scales.device)
    return multiples.clamp(-448, 448).to(FP8).flatten()


@recipe
def scale_case(draw: Draw, rows: int, columns: int, every_value: bool = False) -> dict[str, Any]:
    if every_value:
        codes = draw.permutation(rows * columns).to(torch.uint8)
        return {"scales": codes.view(FP8).view(rows, columns)}
    return {"scales": draw.normal((rows, columns), torch.float16, 4).to(FP8)}


def scale_cases() -> Iterator[Case]:
    yield scale_case(rows=7, columns=19)
    yield scale_case(rows=Unseen(20, 60), columns=32)
    yield scale_case(rows=16, columns=16, every_value=True)
    yield scale_case(rows=1, columns=4)
    yield scale_case("medium", rows=32, columns=8)
    yield scale_case("medium", rows=128, columns=32)
    yield scale_case("large", rows=64, columns=28672)
    yield scale_case("large", rows=2048, columns=4096)


repacking = functools.partial(custom_op, tolerance=lambda call: Exact())
MARLIN_SIGNATURE = (
    "Tensor b_q_weight, Tensor perm, int size_k, int size_n, int num_bits, bool is_a_8bit=False"
)
TO_MARLIN = (
    "Returns each expert's weights q [K, N] as int32 [expert, K / 16, N * bits / 2], where 64 divides N. "
    f"{PACKED} An expert's fields are to be {by_width(packing.marlin, 'q')}. With is_a_8bit, they are to be "
    f"{by_width(packing.marlin_for_bytes, 'q')}."
)

OPERATORS = [
    repacking(
        gptq_marlin_moe_repack,
        MARLIN_SIGNATURE,
        f"{TO_MARLIN} A word of b_q_weight [expert, K * bits / 32, N] has consecutive rows. Row k of q is "
        "row perm[expert, k] of those, or row k if perm is empty.",
        functools.partial(marlin_cases, is_awq=False),
    ),
    repacking(
        awq_marlin_moe_repack,
        MARLIN_SIGNATURE,
        f"{TO_MARLIN} A word of b_q_weight [expert, K, N * bits / 32] has consecutive columns of q: the "
        "even ones in its low half, and the odd ones in its high half. perm is ignored.",
        functools.partial(marlin_cases, is_awq=True),
    ),
    repacking(
        gptq_shuffle,
        "Tensor! q_weight, Tensor q_perm, int bit",
        "A word of q_weight [K * bit / 32, N] has consecutive rows of 2, 4 or 8 bits, from its lowest bits "
        "up. In place, row k takes the values of row q_perm[k], unless q_perm is empty. Then, at 2 and 4 "
        "bits, each word's even fields move to its low half and the odd ones to its high half.",
        shuffle_cases,
    ),
    repacking(
        marlin_int4_fp8_preprocess,
        "Tensor! qweight, Tensor? qzeros_or_none=None, bool inplace=False",
        "Each 4-bit field q of the int32 matrix qweight becomes q - zero if that is not negative, or else "
        "15 - q. The zero is 8, or else the matching field of qzeros_or_none, which has a row for each "
        "equal run of qweight's rows. Returns qweight if inplace, or else a new tensor.",
        preprocess_cases,
        traffic=lambda call: 2 * call["qweight"].nbytes,
    ),
    repacking(
        cutlass_pack_scale_fp8,
        "Tensor scales",
        "Returns one flat e4m3 tensor with eight elements for each e4m3 scale in turn: it times -8, -7, "
        "..., -1, rounded to the nearest, saturating.",
        scale_cases,
    ),
]
