"""Quantisation to int8 and fp8, alone or after an RMS norm."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import (
    BF16,
    FP16,
    FP32,
    INF,
    INT8,
    INT32,
    Input,
    Unseen,
    among,
    case,
    integers,
    magnitudes,
    named,
    normal,
    sliced,
    uniform,
)
from ..draw import Draw, Shape
from ..entry import Case, Size
from ..outputs import Outputs
from ..tolerance import Close, Tolerance
from .custom_op import FP8, computed, custom_op
from .norm import added, normalized, weight_for
from .recipes import bytes_of
from .rounding import CACHE_TYPES, FP32_SLACK, Quantized, greatest, rounded

BYTES = torch.uint8
LEAST_SCALES = {FP8: 1 / (448 * 512), INT8: 2.0**-23}
SCALE, BOUND = Input((1,), FP32, uniform(0.004, 0.02)), Input((1,), FP32, uniform(1, 2))
encoded = named("e4m3", lambda draw, shape, dtype: rounded(draw.normal(shape, FP32, 30), FP8).view(dtype))


def uneven(draw: Draw, shape: Shape, dtype: torch.dtype) -> torch.Tensor:
    """Rows of very different sizes, of which the second is zero."""
    sizes = draw.uniform((*shape[:-1], 1), FP32, -12, 5).exp()
    sizes[1] = 0
    return (draw.normal(shape, FP32) * sizes).to(dtype)


def quantized_groups(
    x: torch.Tensor, dtype: torch.dtype, group: int, least: float, bound: torch.Tensor | None, stretch: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """With the scales, as [row, group]."""
    groups = computed(x).reshape(-1, x.shape[-1] // group, group)
    magnitude = groups.abs().amax(2, keepdim=True)
    limited = magnitude if bound is None else magnitude.minimum(bound)
    scales = (limited / limited.new_full((1,), greatest(dtype))).clamp_(min=least)
    steps = (groups / scales.where(scales > 0, 1)).mul_(stretch)
    return rounded(steps, dtype).view(x.shape), scales[..., 0] * stretch


def convert_fp8(
    output: torch.Tensor,
    input: torch.Tensor,
    scale: float = 1.0,
    kv_dtype: str = "fp8",
    *,
    stretch: float = 1,
) -> None:
    dtype = CACHE_TYPES[kv_dtype]
    if output.itemsize == 1:
        x = computed(input)
        output.view(dtype).copy_(rounded((x / x.new_full((1,), scale)).mul_(stretch), dtype))
    else:
        output.copy_(input.view(dtype).float() * scale)


def convert_cases() -> Iterator[Case]:
    def to_fp8(x: Input, size: Size = "small", **options: Any) -> Case:
        return case("default", size, input=x, output=Input(x.shape, BYTES), **options)

    yield to_fp8(Input((13, 97)), scale=0.37)
    yield to_fp8(Input((Unseen(2, 9), Unseen(100, 600)), FP16))
    yield to_fp8(Input((3, 4, 16, 8), BF16, magnitudes(1e-5, 1e4)), scale=2.5, kv_dtype="fp8_e4m3")
    yield to_fp8(Input((5, 64), FP16, among(0, 448, 464, -500, INF, -INF, 2**-9, 2**-10)), scale=1.0)
    for dtype in (FP16, BF16, FP32):
        yield case(input=Input((7, 131), BYTES, encoded), output=Input((7, 131), dtype), scale=0.3)
    yield to_fp8(Input((1024, 4096), FP16), "medium", scale=1.0)
    yield to_fp8(Input((128, 512), BF16), "medium", scale=0.5)
    yield to_fp8(Input((8192, 8192), BF16), "large", scale=0.03)
    yield to_fp8(Input((5333, 8192), FP32), "large", scale=0.7)


def scaled_fp8_quant(
    input: torch.Tensor, scale: torch.Tensor | None = None, num_token_padding: int | None = None,
    scale_ub: torch.Tensor | None = None, use_per_token_if_dynamic: bool = False,
    output: torch.Tensor | None = None, *, stretch: float = 1,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    padding = (0, 0, 0, max((num_token_padding or 0) - len(input), 0))
    x = torch.nn.functional.pad(input, padding) if padding[3] else input
    if scale is not None:
        values = rounded((computed(x) / scale).mul_(stretch), FP8)
    elif use_per_token_if_dynamic:
        values, scale = quantized_groups(x, FP8, x.shape[1], LEAST_SCALES[FP8], scale_ub, stretch)
    else:
        values, scales = quantized_groups(x.reshape(-1), FP8, x.numel(), 0, None, stretch)
        values, scale = values.view(x.shape), scales[0]
    return values if output is None else output.copy_(values), scale


def fp8_cases() -> Iterator[Case]:
    per_token = {"use_per_token_if_dynamic": True}
    yield case(input=Input((13, 97)), **per_token)
    yield case(input=Input((Unseen(2, 9), Unseen(100, 600)), FP16), scale=SCALE)
    yield case(input=Input((11, 301), BF16, normal(1e-9)))
    yield case(input=Input((9, 128), FP16, layout=sliced), num_token_padding=17)
    yield case(input=Input((21, 64), BF16, uneven), num_token_padding=4, **per_token)
    yield case(input=Input((5, 200), FP32, layout=sliced), num_token_padding=8, scale_ub=BOUND, **per_token)
    yield case(input=Input((6, 48), FP32, layout=sliced), scale=SCALE, output=Input((6, 48), FP8, encoded))
    yield case(input=Input((1, 32), FP16), scale_ub=BOUND)
    yield case("default", "medium", input=Input((1024, 4096), FP16))
    yield case("default", "medium", input=Input((1024, 4096), BF16), scale=SCALE)
    yield case("default", "large", input=Input((8192, 8192), BF16), **per_token)
    yield case("default", "large", input=Input((5333, 8192), FP32), scale=SCALE)


def without_padding(call: Call, values: dict[str, Any]) -> dict[str, Any]:
    rows = len(call["input"])
    return {name: each[:rows] if isinstance(each, torch.Tensor) else each for name, each in values.items()}


def scaled_int8_quant(
    input: torch.Tensor, scale: torch.Tensor | None = None, azp: torch.Tensor | None = None,
    symmetric: bool = True, *, stretch: float = 1,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:  # fmt: skip
    if scale is None and symmetric:
        return *quantized_groups(input, INT8, input.shape[-1], 0, None, stretch), None
    x, found = computed(input).reshape(-1, input.shape[-1]), scale
    if scale is None:
        least, most = x.aminmax(dim=1, keepdim=True)
        scale = (most - least) / x.new_full((1,), 255)
        azp, found = (-128 - least / scale * stretch).round().int(), scale * stretch
    steps = (x / scale).mul_(stretch).round_()
    return rounded(steps if azp is None else steps + azp, INT8).view(input.shape), found, azp


class WithOwnZeroPoints(Quantized):
    """A zero point that lies at a rounding boundary moves its whole row."""

    def stretched(self, call: Call, got: Outputs, stretch: float) -> dict[str, Any]:
        own = scaled_int8_quant(
            call["input"], got.values["result[1]"], got.values["result[2]"], stretch=stretch
        )
        return super().stretched(call, got, stretch) | {"result[0]": own[0]}


def int8_tolerance(call: Call) -> Tolerance:
    kind = Quantized if call["symmetric"] or call["scale"] is not None else WithOwnZeroPoints
    return kind(reference=scaled_int8_quant)


def int8_cases() -> Iterator[Case]:
    zero = Input((1,), INT32, integers(-60, 60))
    yield case(input=Input((13, 97)))
    yield case(input=Input((Unseen(2, 9), Unseen(100, 600)), FP16), scale=SCALE)
    yield case(input=Input((2, 3, 256), BF16), scale=SCALE, azp=zero, symmetric=False)
    yield case(input=Input((40, 33), BF16), symmetric=False)
    yield case(input=Input((9, 130), FP32, normal(1, 20)), symmetric=False)
    yield case(input=Input((21, 64), BF16, uneven))
    yield case(input=Input((1, 4100), FP16, normal(2000)))
    yield case("default", "medium", input=Input((1024, 4096), FP16), scale=SCALE)
    yield case("default", "medium", input=Input((1024, 4096), FP32), symmetric=False)
    yield case("default", "large", input=Input((8192, 8192), BF16))
    yield case("default", "large", input=Input((16000, 4096), FP16), symmetric=False)


def rms_norm_dynamic_per_token_quant(
    input: torch.Tensor, weight: torch.Tensor, epsilon: float, quant_dtype: torch.dtype,
    scale_ub: torch.Tensor | None = None, residual: torch.Tensor | None = None, *, stretch: float = 1,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    group = [1, input.shape[-1]]
    return rms_norm_per_block_quant(
        input, weight, epsilon, quant_dtype, group, scale_ub, residual, stretch=stretch
    )


def rms_norm_per_block_quant(
    input: torch.Tensor, weight: torch.Tensor, epsilon: float, quant_dtype: torch.dtype,
    group_size: list[int], scale_ub: torch.Tensor | None = None, residual: torch.Tensor | None = None,
    is_scale_transposed: bool = False, *, stretch: float = 1,
) -> tuple[torch.Tensor, torch.Tensor]:  # fmt: skip
    x = normalized(added(input, residual), weight, epsilon)
    values, scales = quantized_groups(
        x, quant_dtype, group_size[1], LEAST_SCALES[quant_dtype], scale_ub, stretch
    )
    return values, scales.T.contiguous().T if is_scale_transposed else scales


def norm_case(x: Input, dtype: torch.dtype, size: Size = "small", adds: bool = False, **options: Any) -> Case:
    residual = {"residual": x} if adds else {}
    return case(
        "default", size, input=x, **residual, weight=weight_for(x), epsilon=1e-5, quant_dtype=dtype, **options
    )


def per_token_cases() -> Iterator[Case]:
    yield norm_case(Input((13, 97)), INT8, adds=True)
    yield norm_case(Input((Unseen(2, 9), Unseen(100, 600)), FP16), INT8)
    yield norm_case(Input((2, 3, 256), BF16), FP8, adds=True)
    yield norm_case(Input((9, 130)), FP8, scale_ub=BOUND)
    yield norm_case(Input((21, 64), FP32, uneven), INT8)
    yield norm_case(Input((21, 64), BF16, uneven), FP8)
    yield norm_case(Input((1, 4100), FP16, normal(2000)), FP8, adds=True, scale_ub=BOUND)
    yield norm_case(Input((1024, 4096), FP16), INT8, "medium")
    yield norm_case(Input((5333, 512), BF16), INT8, "medium", adds=True)
    yield norm_case(Input((8192, 8192), FP16), INT8, "large")
    yield norm_case(Input((8192, 5120), BF16), FP8, "large", adds=True)


def per_block_cases() -> Iterator[Case]:
    yield norm_case(Input((7, 192)), INT8, adds=True, group_size=[1, 64])
    yield norm_case(Input((Unseen(2, 9), 384), FP16), FP8, group_size=[1, 128], is_scale_transposed=True)
    yield norm_case(Input((2, 3, 256), BF16), INT8, adds=True, group_size=[1, 128])
    yield norm_case(Input((9, 128)), FP8, group_size=[1, 64], scale_ub=BOUND, is_scale_transposed=True)
    yield norm_case(Input((21, 128), FP32, uneven), FP8, group_size=[1, 128])
    yield norm_case(Input((1, 4224), FP16, normal(2000)), INT8, group_size=[1, 64])
    yield norm_case(Input((1024, 4096), FP16), INT8, "medium", group_size=[1, 64])
    yield norm_case(Input((1024, 4096), FP16), FP8, "medium", group_size=[1, 128], is_scale_transposed=True)
    yield norm_case(Input((8192, 8192), FP16), FP8, "large", group_size=[1, 128])
    yield norm_case(
        Input((6000, 7168), BF16), FP8, "large", adds=True, group_size=[1, 128], is_scale_transposed=True
    )


def after_norm(reference: Callable[..., Any]) -> Callable[[Call], Tolerance]:
    """vLLM rounds an element twice to the input's type, and so also the greatest, which gives the scale."""
    return lambda call: Quantized(
        reference=reference, slack=FP32_SLACK + 2 * torch.finfo(call["input"].dtype).eps
    )


SCALED = "A scale is the greatest magnitude, or scale_ub if that is less, over 127 for int8 or 448 for e4m3"
FLOORED = f"{SCALED}, and at least 2**-23 for int8 or 1 / (448 * 512) for e4m3."
ROUNDED = "Values are divided by the scale and rounded to the nearest, saturating. 0 / 0 is 0."
NORMED = (
    "Takes s * rsqrt(mean(s**2) + epsilon) * weight along the last axis, where s is input, plus residual if "
    "given, which then becomes s."
)

OPERATORS = [
    custom_op(
        convert_fp8, "Tensor! output, Tensor input, float scale=1.0, str kv_dtype='fp8'",
        "If output has bytes, they become input / scale as e4m3, saturating. If input has bytes of e4m3, "
        "output becomes their values times scale.",
        convert_cases, traffic=bytes_of("output", "input"),
        tolerance=lambda call: Quantized(reference=convert_fp8) if call["output"].itemsize == 1 else Close(),
    ),
    custom_op(
        scaled_fp8_quant,
        "Tensor input, Tensor? scale=None, int? num_token_padding=None, Tensor? scale_ub=None, "
        "bool use_per_token_if_dynamic=False, Tensor!? output=None",
        f"Returns a matrix as float8_e4m3fn (in output if given), and its fp32 scale. {ROUNDED} With no "
        "scale given, it is the greatest magnitude over 448: of the tensor, as [1]; or of each row, as "
        "[rows, 1], and then the magnitude is at most scale_ub and the scale at least 1 / (448 * 512). "
        "There are at least num_token_padding rows, and those added may hold anything.",
        fp8_cases, tolerance=lambda call: Quantized(reference=scaled_fp8_quant), canonical=without_padding,
    ),
    custom_op(
        scaled_int8_quant, "Tensor input, Tensor? scale=None, Tensor? azp=None, bool symmetric=True",
        "Returns round(input / scale) + azp as int8, saturating, then scale and azp (None if symmetric). "
        "With no scale given, each row along the last axis has its own in fp32, as [rows, 1]. If symmetric, "
        "it is max|x| / 127, and a row of zeros gives zeros. Otherwise no row is constant, and it is (max - "
        "min) / 255, with the int32 azp = round(-128 - min / scale).",
        int8_cases, tolerance=int8_tolerance,
    ),
    custom_op(
        rms_norm_dynamic_per_token_quant,
        "Tensor input, Tensor weight, float epsilon, dtype quant_dtype, Tensor? scale_ub=None, Tensor!? "
        "residual=None",
        f"{NORMED} Returns that as quant_dtype, and each row's fp32 scale as [rows, 1]. {ROUNDED} {FLOORED}",
        per_token_cases, tolerance=after_norm(rms_norm_dynamic_per_token_quant),
    ),
    custom_op(
        rms_norm_per_block_quant,
        "Tensor input, Tensor weight, float epsilon, dtype quant_dtype, int[] group_size, Tensor? "
        "scale_ub=None, Tensor!? residual=None, bool is_scale_transposed=False",
        f"{NORMED} Returns that as quant_dtype, and an fp32 scale for each group_size[1] columns as [rows, "
        f"groups], column-major if is_scale_transposed. {ROUNDED} {FLOORED}",
        per_block_cases, tolerance=after_norm(rms_norm_per_block_quant),
    ),
]  # fmt: skip
