"""Paged caches: their contents, their tables of blocks, and where a token lies."""

from collections.abc import Sequence

import torch

from ..draw import Draw, Shape
from .custom_op import FP8
from .recipes import bounds_of

# For the operators' statements.
QUANTIZED_CACHE = "kv_cache_dtype is 'auto', or else 'fp8' or 'fp8_e4m3' for a cache with bytes of e4m3"


def block_table(draw: Draw, lengths: Sequence[int], block: int) -> tuple[torch.Tensor, int]:
    """With the cache's number of blocks. They are in any order, and a row goes on with blocks not its own."""
    counts = [-(-length // block) for length in lengths]
    total = sum(counts) + 2
    places = bounds_of(draw, counts)[:-1, None] + torch.arange(max([*counts, 1]), device=draw.device)
    return draw.permutation(total, torch.int32)[places % total], total


def cache_of(draw: Draw, shape: Shape, dtype: torch.dtype, kind: str) -> torch.Tensor:
    """Unless `kind` is "auto", it has bytes of e4m3."""
    if kind == "auto":
        return draw.values(shape, dtype)
    return draw.normal(shape, torch.float16, 30).to(FP8).view(torch.uint8)


def scale_of(draw: Draw) -> torch.Tensor:
    return draw.uniform((1,), torch.float32, 0.005, 0.04)


def located(
    table: torch.Tensor, bounds: torch.Tensor, count: int, block: int, starts: torch.Tensor | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The block and the slot of each of the first `count` tokens of packed sequences."""
    token = torch.arange(count, dtype=bounds.dtype, device=bounds.device)
    sequence = torch.searchsorted(bounds, token, right=True) - 1
    position = token - bounds[sequence] + (0 if starts is None else starts[sequence])
    return table[sequence, position // block], position % block
