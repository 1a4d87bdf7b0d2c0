"""Random operators, on Philox under PyTorch's generator. The numbers are not those that PyTorch draws."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Generator, Tensor

from .elementwise import (
    Number,
    Operand,
    arithmetic_type,
    checked_out,
    elementwise,
    encode_operands,
    load_operands,
    on_device,
    promoted,
)
from .formulas import leaky_relu
from .functions import INF, NAN, PI, log1p, log_of_normal
from .walk import locate, store_at, walk_over

BELOW_ONE = tl.constexpr(1 - 2.0**-24)
# Rounding may leave a rest that no chance can use up.
NEGLIGIBLE = tl.constexpr(2.0**-28)
# The rejection method holds from this rate on.
HIGH_RATE = tl.constexpr(10.0)
# A generous bound on its attempts, of which at least three in four succeed.
POISSON_DRAWS = 256


@triton.jit
def uniform(stream, draw, like):
    """A block of numbers strictly between 0 and 1, each from 32 bits. Each `draw` gives others.

    As in PyTorch, the counter's low half is the generator's, and the high half tells the threads apart.
    """
    seed, counter = stream[0], stream[1] + draw
    QUARTER: tl.constexpr = like.numel // 4
    lane = tl.program_id(0).to(tl.uint64) * QUARTER + tl.arange(0, QUARTER).to(tl.uint64)
    counter = tl.broadcast_to(counter.to(tl.uint64), lane.shape)
    words = (counter, counter >> 32, lane, lane >> 32)
    a, b, c, d = tl.philox(seed, *[word.to(tl.uint32) for word in words])
    bits = tl.reshape(tl.join(tl.join(a, b), tl.join(c, d)), like.shape)
    return tl.minimum(bits.to(tl.float32) * 2.0**-32 + 2.0**-33, BELOW_ONE)


@triton.jit
def draw_bernoulli(stream, chance):
    return ((uniform(stream, 0, chance) < chance).to(chance.dtype),)


@triton.jit
def draw_exponential(stream, mean):
    return (log_of_normal(uniform(stream, 0, mean).to(mean.dtype)) * -mean,)


@triton.jit
def draw_slopes(stream, x, lower, width):
    slope = tl.where(x <= 0, lower + width * uniform(stream, 0, x), 1)
    return x * slope, slope


@triton.jit
def poisson_by_inversion(u, rate, highest):
    """Counts the partial sums of the probabilities that stay below u."""
    chance = tl.exp(-rate)
    rest = u - chance
    count = tl.zeros_like(rate)
    # Beyond this lies less than fp32 resolves.
    for k in range(1, (highest + 5 * tl.sqrt(highest)).to(tl.int32) + 7):
        count = tl.where((rest > 0) & (chance > NEGLIGIBLE), count + 1, count)
        chance *= rate * (1 / tl.cast(k, tl.float32))
        rest -= chance
    return count


@triton.jit
def poisson_log_chance(k, rate):
    """By Stirling's series, arranged so that the large terms cancel before they are rounded."""
    excess, inverse = k - rate, 1 / k
    stirling = 0.5 * log_of_normal(2 * PI * k) + inverse * (1 / 12 - inverse * inverse * (1 / 360))
    return tl.where(k == 0, -rate, excess - k * log1p(excess / rate) - stirling)


@triton.jit
def poisson_by_rejection(stream, rate, is_pending, count):
    """Hoermann's transformed rejection (PTRS), until the whole block has been accepted."""
    b = 0.931 + 2.53 * tl.sqrt(rate)
    a = -0.059 + 0.02483 * b
    inverse_alpha = 1.1239 + 1.1328 / (b - 3.4)
    draw = 1
    while tl.max(is_pending.to(tl.int32)) > 0:
        u, v = uniform(stream, draw, rate) - 0.5, uniform(stream, draw + 1, rate)
        steepness = 1 / (0.5 - tl.abs(u))
        k = tl.floor((2 * a * steepness + b) * u + rate + 0.43)
        height = v * inverse_alpha / (a * steepness * steepness + b)
        is_accepted = (k >= 0) & (k < INF) & (tl.log(height) <= poisson_log_chance(k, rate))
        count = tl.where(is_pending, k, count)
        is_pending &= ~is_accepted
        draw += 2
    return count


@triton.jit
def draw_poisson(stream, given):
    """A rate that is negative or not finite gives NaN."""
    rate = given.to(tl.float32)
    is_valid = (rate >= 0) & (rate < INF)
    highest = tl.max(tl.where(is_valid, rate, 0))
    count = poisson_by_inversion(uniform(stream, 0, rate), rate, tl.minimum(highest, HIGH_RATE))
    if highest >= HIGH_RATE:
        count = poisson_by_rejection(stream, rate, is_valid & (rate >= HIGH_RATE), count)
    return (tl.where(is_valid, count, NAN),)


@triton.jit(do_not_specialize=["seed", "counter"])
def random_kernel(
    outs,
    operands,
    strides,
    extents,
    seed: tl.uint64,
    counter: tl.int64,
    DRAW: tl.constexpr,
    COMPUTE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INDEX: tl.constexpr,
):
    coordinates, inside = locate(tl.program_id(0), extents, ROWS, COLUMNS, INDEX)
    values = load_operands(operands, strides[len(outs) :], coordinates, inside, COMPUTE, COMPUTE)
    results = DRAW((seed, counter), *values)
    for i in tl.static_range(len(outs)):
        store_at(outs[i], strides[i], coordinates, inside, results[i])


def reserve(generator: Generator | None, device: torch.device, draws: int) -> tuple[int, int]:
    """A seed, and the first of `draws` counters that the generator will not give again."""
    if device.type == "cpu":
        return int(torch.empty((), dtype=torch.int64).random_(generator=generator)), 0
    generator = generator or torch.get_device_module(device).default_generators[device.index]
    offset = generator.get_offset()  # in words, of which a counter gives four
    generator.set_offset(offset + 4 * draws)
    return generator.initial_seed(), offset // 4


def sample(
    draw: Any,
    outs: Sequence[Tensor],
    operands: Sequence[Operand],
    generator: Generator | None,
    draws: int = 1,
) -> Tensor:
    """Fills `outs`, to which the operands broadcast, and returns the first."""
    out = outs[0]
    if out.numel():
        placed, tensors = on_device((*outs, *operands))
        dtype = torch.promote_types(promoted(*tensors), torch.float32)
        walk = walk_over(out.shape, placed)
        random_kernel[(walk.programs,)](
            tuple(outs),
            encode_operands(placed[len(outs) :], dtype),
            walk.strides,
            walk.extents,
            *reserve(generator, out.device, draws),
            draw,
            arithmetic_type(dtype),
            walk.rows,
            walk.columns,
            walk.index_type,
        )
    return out


def result_like(self: Tensor, out: Tensor | None) -> Tensor:
    return torch.empty_like(self) if out is None else checked_out(out, self.shape, out.dtype)


def bernoulli(
    self: Tensor, p: Operand | None = None, *, generator: Generator | None = None, out: Tensor | None = None
) -> Tensor:
    if isinstance(p, Number) and not 0 <= p <= 1:
        raise ValueError(f"a probability must be between 0 and 1, not {p}")
    chance = self if p is None else p.expand(self.shape) if isinstance(p, Tensor) else p
    return sample(draw_bernoulli, (result_like(self, out),), (chance,), generator)


def bernoulli_float_out(
    self: Tensor, p: float = 0.5, *, generator: Generator | None = None, out: Tensor
) -> Tensor:
    return bernoulli(self, p, generator=generator, out=out)


def exponential_(self: Tensor, lambd: float = 1.0, *, generator: Generator | None = None) -> Tensor:
    if not (lambd > 0 and self.is_floating_point()):
        raise ValueError("exponential_ needs a positive rate and a tensor of floats")
    return sample(draw_exponential, (result_like(self, self),), (1 / lambd,), generator)


def poisson(self: Tensor, generator: Generator | None = None, *, out: Tensor | None = None) -> Tensor:
    return sample(draw_poisson, (result_like(self, out),), (self,), generator, POISSON_DRAWS)


def rrelu_with_noise(
    self: Tensor,
    noise: Tensor,
    lower: Number = 1 / 8,
    upper: Number = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if not -math.inf < lower <= upper < math.inf:
        raise ValueError("the bounds of the slope must be finite and in order")
    if not training:
        return elementwise(leaky_relu, self, (lower + upper) / 2, dtype=self.dtype, out=out)
    outs = (result_like(self, out), result_like(self, noise))
    return sample(draw_slopes, outs, (self, lower, upper - lower), generator)


bernoulli_out = bernoulli_p = bernoulli_Tensor = bernoulli_Tensor_out = bernoulli
poisson_out = poisson
rrelu_with_noise_out = rrelu_with_noise
