"""GGUF weights, in the five types whose blocks hold 32 values."""

import functools
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import torch
from torch import Tensor

from ..call import Call
from ..cases import BF16, FP16, FP32, Unseen
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close
from .custom_op import computed, custom_op
from .moe import align, draw_routes
from .packing import fields
from .recipes import filled, recipe

BLOCK = 32
SLOTS_PER_BLOCK = 4  # of an expert's, as ggml_moe_get_block_size gives it on CUDA


class Type(IntEnum):
    """A block has an fp16 scale, an fp16 minimum in the types _1, fifth bits in Q5, and the codes."""

    Q4_0, Q4_1, Q5_0, Q5_1, Q8_0 = 2, 3, 6, 7, 8

    def __str__(self) -> str:
        return self.name

    @property
    def bits(self) -> int:
        return int(self.name[1])

    @property
    def header_bytes(self) -> int:
        return 4 if self.name.endswith("_1") else 2

    @property
    def block_bytes(self) -> int:
        return self.header_bytes + BLOCK * self.bits // 8


def decoded(W: Tensor, quant_type: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Each block's scaled codes, and the offset that they all lack."""
    kind = Type(quant_type)
    blocks = W.view(-1, kind.block_bytes)
    header = blocks[:, : kind.header_bytes].contiguous().view(FP16).to(dtype)
    scale, payload = header[:, :1], blocks[:, kind.header_bytes :]
    if kind.bits == 8:
        return payload.view(torch.int8) * scale, torch.zeros_like(scale)
    codes = torch.cat([payload[:, -16:] & 15, payload[:, -16:] >> 4], 1)
    if kind.bits == 5:
        codes |= fields(payload[:, :4].contiguous(), 1).view(-1, BLOCK) << 4
    return codes * scale, header[:, 1:] if kind.header_bytes == 4 else -(2 ** (kind.bits - 1)) * scale


def ggml_dequantize(W: Tensor, quant_type: int, m: int, n: int, dtype: torch.dtype | None) -> Tensor:
    """vLLM works in fp16 whatever the result's type, so that rounding is part of the result."""
    scaled, offsets = decoded(W, quant_type, FP32)
    if Type(quant_type).header_bytes == 4:
        scaled = scaled.half().float()
    return (scaled + offsets).half().view(m, n).to(dtype or FP16)


def product(W: Tensor, X: Tensor, quant_type: int) -> Tensor:
    """The codes meet X as 8-bit blocks, and the offsets meet the sums of those blocks before rounding."""
    blocks = computed(X).unflatten(1, (-1, BLOCK))
    step = blocks.abs().amax(2, keepdim=True) / 127
    codes = (blocks.abs() / step + 0.5).floor().nan_to_num(0).copysign(blocks)
    steps, sums = (each.half().to(blocks.dtype) for each in (step, blocks.sum(2)))
    scaled, offsets = (each.view(len(W), -1) for each in decoded(W, quant_type, blocks.dtype))
    return ((codes * steps).flatten(1) @ scaled.T + sums @ offsets.T).to(X.dtype)


def ggml_mul_mat_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return product(W, X, quant_type)


def ggml_mul_mat_vec_a8(W: Tensor, X: Tensor, quant_type: int, row: int) -> Tensor:
    return product(W, X, quant_type)


def ggml_moe_a8_vec(
    X: Tensor, W: Tensor, topk_ids: Tensor, top_k: int, quant_type: int, row: int, tokens: int
) -> Tensor:
    result = X.new_empty((tokens * top_k, row))
    for expert in topk_ids.unique().tolist():
        slots = (topk_ids.flatten() == expert).nonzero().flatten()
        result[slots] = product(W[expert], X[slots // top_k], quant_type)
    return result


def ggml_moe_a8(
    X: Tensor, W: Tensor, sorted_token_ids: Tensor, expert_ids: Tensor, num_tokens_post_padded: Tensor,
    quant_type: int, row: int, top_k: int, tokens: int,
) -> Tensor:  # fmt: skip
    slots = sorted_token_ids[: int(num_tokens_post_padded)]
    positions = (slots < tokens * top_k).nonzero().flatten()
    owners = expert_ids.new_zeros(tokens * top_k)
    owners[slots[positions]] = expert_ids[positions // SLOTS_PER_BLOCK]
    return ggml_moe_a8_vec(X, W, owners, top_k, quant_type, row, tokens)


def draw_weights(draw: Draw, kind: Type, *shape: int) -> Tensor:
    *rows, columns = shape
    blocks = draw.integers((*rows, columns // BLOCK, kind.block_bytes), torch.uint8, 0, 256)
    header = draw.normal((*blocks.shape[:-1], kind.header_bytes // 2), FP16, 0.25 / 2**kind.bits)
    blocks[..., : kind.header_bytes] = header.view(torch.uint8)
    return blocks.flatten(-2)


def draw_activations(draw: Draw, rows: int, columns: int, dtype: torch.dtype) -> Tensor:
    """Odd multiples of a power of two: no code is near a tie, and a block has one sum in any order."""
    odd = 2 * draw.normal((rows, columns // BLOCK, BLOCK), FP32, 32).floor().clamp(-128, 127) + 1
    sizes = draw.integers((rows, columns // BLOCK, 1), FP32, -8, -4).exp2()
    sizes.view(-1)[2::7] = 0
    return (odd * sizes).flatten(1).to(dtype)


@recipe
def dequantize_case(draw: Draw, m: int, n: int, kind: Type, dtype: torch.dtype | None) -> dict[str, Any]:
    return {"W": draw_weights(draw, kind, m, n), "quant_type": int(kind), "m": m, "n": n, "dtype": dtype}


def dequantize_cases() -> Iterator[Case]:
    yield dequantize_case(m=13, n=96, kind=Type.Q8_0, dtype=FP32)
    yield dequantize_case(m=Unseen(3, 20), n=256, kind=Type.Q8_0, dtype=FP16)
    yield dequantize_case(m=1, n=32, kind=Type.Q8_0, dtype=BF16)
    yield dequantize_case(m=21, n=160, kind=Type.Q4_0, dtype=FP16)
    yield dequantize_case(m=8, n=256, kind=Type.Q4_1, dtype=FP32)
    yield dequantize_case(m=9, n=64, kind=Type.Q5_0, dtype=BF16)
    yield dequantize_case(m=7, n=128, kind=Type.Q5_1, dtype=FP16)
    yield dequantize_case("medium", m=512, n=2048, kind=Type.Q8_0, dtype=FP16)
    yield dequantize_case("medium", m=1024, n=4096, kind=Type.Q8_0, dtype=FP16)
    yield dequantize_case("large", m=4096, n=11008, kind=Type.Q8_0, dtype=FP32)
    yield dequantize_case("large", m=4096, n=8192, kind=Type.Q4_0, dtype=BF16)


@recipe
def product_case(
    draw: Draw, tokens: int, k: int, n: int, kind: Type = Type.Q4_0, dtype: torch.dtype = FP32
) -> dict[str, Any]:
    weights, activations = draw_weights(draw, kind, n, k), draw_activations(draw, tokens, k, dtype)
    return {"W": weights, "X": activations, "quant_type": int(kind), "row": n}


def matrix_cases() -> Iterator[Case]:
    yield product_case(tokens=13, k=256, n=75)
    yield product_case(tokens=7, k=160, n=33, kind=Type.Q8_0)
    yield product_case(tokens=Unseen(17, 31), k=512, n=64, kind=Type.Q8_0, dtype=FP16)
    yield product_case(tokens=70, k=256, n=40, kind=Type.Q4_1, dtype=BF16)
    yield product_case(tokens=11, k=96, n=130, kind=Type.Q5_0)
    yield product_case(tokens=16, k=1280, n=32, kind=Type.Q5_1, dtype=FP16)
    yield product_case("medium", tokens=4, k=512, n=512)
    yield product_case("medium", tokens=8, k=1024, n=512)
    yield product_case("large", tokens=16, k=4096, n=11008, dtype=FP16)
    yield product_case("large", tokens=1024, k=4096, n=11008, kind=Type.Q8_0, dtype=BF16)


def vector_cases() -> Iterator[Case]:
    yield product_case(tokens=1, k=160, n=203)
    yield product_case(tokens=1, k=2080, n=Unseen(20, 40), kind=Type.Q8_0, dtype=FP16)
    yield product_case(tokens=3, k=256, n=40, kind=Type.Q4_1, dtype=BF16)
    yield product_case(tokens=2, k=32, n=130, kind=Type.Q5_0)
    yield product_case(tokens=1, k=1280, n=32, kind=Type.Q5_1, dtype=FP16)
    yield product_case("medium", tokens=1, k=1024, n=512)
    yield product_case("medium", tokens=1, k=4096, n=512)
    yield product_case("large", tokens=1, k=4096, n=14336, dtype=FP16)
    yield product_case("large", tokens=1, k=8192, n=8192, kind=Type.Q8_0, dtype=BF16)


def expert_cases(is_sorted: bool) -> Iterator[Case]:
    @recipe
    def case(
        draw: Draw, experts: int, tokens: int, topk: int, k: int, n: int,
        kind: Type = Type.Q8_0, dtype: torch.dtype = FP32,
    ) -> dict[str, Any]:  # fmt: skip
        routes = draw_routes(draw, tokens, topk, experts)
        routing = {"topk_ids": routes}
        if is_sorted:
            blocks = -(-tokens * topk // SLOTS_PER_BLOCK) + experts
            lists = filled(draw, blocks * SLOTS_PER_BLOCK), filled(draw, blocks), filled(draw, 1)
            align(routes.flatten(), experts, SLOTS_PER_BLOCK, *lists, idle=0)
            routing = dict(
                zip(("sorted_token_ids", "expert_ids", "num_tokens_post_padded"), lists, strict=True)
            )
        operands = {
            "X": draw_activations(draw, tokens, k, dtype),
            "W": draw_weights(draw, kind, experts, n, k),
        }
        return {**operands, **routing, "quant_type": int(kind), "row": n, "top_k": topk, "tokens": tokens}

    yield case(experts=3, tokens=5, topk=2, k=128, n=43)
    yield case(experts=4, tokens=Unseen(6, 12), topk=1, k=256, n=32, kind=Type.Q4_0, dtype=FP16)
    yield case(experts=8, tokens=1, topk=3, k=256, n=70, kind=Type.Q4_1, dtype=BF16)
    yield case(experts=2, tokens=3, topk=2, k=96, n=16, kind=Type.Q5_0)
    yield case(experts=5, tokens=2, topk=2, k=512, n=24, kind=Type.Q5_1, dtype=FP16)
    yield case("medium", experts=8, tokens=32, topk=2, k=1024, n=512)
    yield case("medium", experts=8, tokens=64, topk=2, k=2048, n=1024)
    yield case("large", experts=16, tokens=32, topk=2, k=4096, n=2048)
    yield case("large", experts=8, tokens=8, topk=2, k=4096, n=7168, kind=Type.Q4_0, dtype=FP16)


def expert_traffic(call: Call) -> int:
    """Only the experts that were chosen are read."""
    chosen = call.given.get("topk_ids")
    if chosen is None:
        chosen = call["expert_ids"][: int(call["num_tokens_post_padded"]) // SLOTS_PER_BLOCK]
    result = call["tokens"] * call["top_k"] * call["row"] * call["X"].itemsize
    return int(len(chosen.unique()) * call["W"][0].nbytes + call["X"].nbytes + result)


multiplying = functools.partial(
    custom_op,
    tolerance=lambda call: Close(terms=call["X"].shape[1]),
    flops=lambda call: 2 * call["X"].numel() * call["row"] * call.given.get("top_k", 1),
    precision=lambda call: "int8",
)
PRODUCT_SIGNATURE = "Tensor W, Tensor X, int quant_type, int row"
BLOCKS = (
    "W has the bytes of GGUF blocks, each of 32 weights of a row. quant_type is 2 (Q4_0), 3 (Q4_1), 6 "
    "(Q5_0), 7 (Q5_1) or 8 (Q8_0). A block starts with an fp16 scale. In Q8_0, 32 int8 codes follow. The "
    "others have unsigned codes, and go on with: an fp16 offset in Q4_1 and Q5_1; a uint32 in Q5_0 and "
    "Q5_1, whose bit j is code j's fifth; and 16 bytes, where byte j has code j's low 4 bits below those of "
    "code j + 16. A weight is scale * code + offset, where the offset is -8 * scale in Q4_0, -16 * scale in "
    "Q5_0 and 0 in Q8_0."
)
PRODUCT = (
    f"{BLOCKS} Each 32 values x of X become int8 codes round(x / d), where d = max|x| / 127 and 0 / 0 is 0. "
    "Then d and the sum s of the x are rounded to fp16. A pair of blocks adds scale * d * dot(their codes) "
    "+ offset * s. The result has X's dtype."
)
PRODUCT_SUMMARY = f"Returns X [tokens, K] times the transpose of the weights [row, K]. {PRODUCT}"
BY_EXPERT = "Returns [tokens * top_k, row], whose row i is X[i // top_k] times the transpose of W[e] [row, K]"

OPERATORS = [
    custom_op(
        ggml_dequantize,
        "Tensor W, int quant_type, int m, int n, dtype? dtype",
        f"Returns the weights as [m, n] of dtype, or of fp16 if that is None. {BLOCKS} Each weight is "
        "rounded to fp16 first, and in Q4_1 and Q5_1 so is scale * code.",
        dequantize_cases,
    ),
    multiplying(ggml_mul_mat_a8, PRODUCT_SIGNATURE, PRODUCT_SUMMARY, matrix_cases),
    multiplying(ggml_mul_mat_vec_a8, PRODUCT_SIGNATURE, PRODUCT_SUMMARY, vector_cases),
    multiplying(
        ggml_moe_a8,
        "Tensor X, Tensor W, Tensor sorted_token_ids, Tensor expert_ids, Tensor num_tokens_post_padded, "
        "int quant_type, int row, int top_k, int tokens",
        f"{BY_EXPERT}. The first num_tokens_post_padded[0] of sorted_token_ids list each i once, in runs of "
        f"4 that are padded with tokens * top_k, and expert_ids has each run's e. {PRODUCT}",
        functools.partial(expert_cases, is_sorted=True),
        traffic=expert_traffic,
    ),
    multiplying(
        ggml_moe_a8_vec,
        "Tensor X, Tensor W, Tensor topk_ids, int top_k, int quant_type, int row, int tokens",
        f"{BY_EXPERT}, with e = topk_ids.flatten()[i]. {PRODUCT}",
        functools.partial(expert_cases, is_sorted=False),
        traffic=expert_traffic,
    ),
]
