"""Random operators. Each draw is put through its law's distribution function, which must make it uniform."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch

from ..call import Call
from ..cases import (
    BF16,
    FP16,
    FP32,
    Input,
    Values,
    among,
    case,
    gapped,
    integers,
    magnitudes,
    special,
    transposed,
    uniform,
)
from ..entry import Case
from ..tolerance import Close, Finding, Random, Tolerance, uniformity, wrong
from .grids import PLAIN, Grid, operator, options

# Enough to expose a parameter that is a few percent off.
MANY = Input((331, 397))
SOME = Input((101, 103))
CHANCES, RATES = uniform(0, 1), uniform(0, 8)


def drawn(call: Call, values: dict[str, Any]) -> torch.Tensor:
    return values[next((name for name in ("out", "self") if name in values), "result")]


def require(holds: torch.Tensor, claim: str) -> Iterator[Finding]:
    if count := int((~holds).sum()):
        yield wrong(f"{count} elements are not {claim}")


def discrete_uniformity(below: torch.Tensor, through: torch.Tensor) -> Iterator[Finding]:
    """Given the chances of less than each draw, and of at most as much, spreads it evenly between them."""
    jitter = torch.empty_like(below).uniform_(generator=torch.Generator(below.device).manual_seed(0))
    return uniformity("the result", torch.lerp(below, through, jitter))


def bernoulli_tests(call: Call, values: dict[str, Any]) -> Iterator[Finding]:
    got = drawn(call, values).double()
    has_p = any(each.name == "p" for each in call.signature.parameters)
    chance = torch.as_tensor(call["p" if has_p else "self"], dtype=torch.float64, device=got.device)
    yield from require(((got == 0) & (chance < 1)) | ((got == 1) & (chance > 0)), "a possible 0 or 1")
    yield from discrete_uniformity(got * (1 - chance), 1 - (1 - got) * chance)
    # Pooled with the others, a draw at the mean chance could pass. Those with low chances cannot.
    is_low = (chance < 0.5).expand_as(got)
    yield from discrete_uniformity((got * (1 - chance))[is_low], (1 - (1 - got) * chance)[is_low])


def exponential_tests(call: Call, values: dict[str, Any]) -> Iterator[Finding]:
    got = drawn(call, values)
    yield from require((got >= 0) & got.isfinite(), "finite and at least 0")
    yield from uniformity(
        "the result", -torch.expm1(-call["lambd"] * got.double()), torch.finfo(got.dtype).eps
    )


def poisson_tests(call: Call, values: dict[str, Any]) -> Iterator[Finding]:
    got, rate = drawn(call, values).double(), call["self"].double()
    is_count = (got >= 0) & got.isfinite() & (got == got.floor()) & ((rate > 0) | (got == 0))
    yield from require(is_count, "a possible count")
    counts = got.where(is_count, 0)
    below = torch.special.gammaincc(counts.clamp(min=1), rate).where(counts > 0, 0)
    yield from discrete_uniformity(below, torch.special.gammaincc(counts + 1, rate))


def rrelu_tests(call: Call, values: dict[str, Any]) -> Iterator[Finding]:
    x, got, noise = (each.double() for each in (call["self"], drawn(call, values), values["noise"]))
    lower, upper, limits = call["lower"], call["upper"], torch.finfo(call["self"].dtype)
    yield from require((x <= 0) | (noise == 1), "given a noise of 1 where they are positive")
    is_product = torch.isclose(got, x * noise, 2 * limits.eps, limits.tiny, equal_nan=True)
    yield from require(is_product, "the input times the noise")
    resolution = limits.eps * max(abs(lower), abs(upper)) / (upper - lower)
    fractions = (noise[x <= 0] - lower) / (upper - lower)
    yield from require((fractions - 0.5).abs() <= 0.5 + resolution, "given a noise within the bounds")
    yield from uniformity("the noise", fractions, resolution)


def by(tests: Callable[[Call, dict[str, Any]], Iterator[Finding]]) -> Callable[[Call], Tolerance]:
    return lambda call: Random(tests)


def after(first: Case, grid: Grid) -> Callable[[], list[Case]]:
    return lambda: [first, *grid()]


def rated(values: Values, dtype: torch.dtype = FP32) -> Input:
    return SOME.but(values=values, dtype=dtype)


BERNOULLI = Grid(
    {"self": CHANCES},
    more=[
        case(self=rated(among(0, 1))),
        case("out", self=rated(CHANCES), out=SOME.but(layout=transposed)),
        case("p", self=MANY.but(dtype=FP16), p=0.3),
        case("Tensor", self=SOME.but(dtype=BF16), p=Input((103,), FP32, CHANCES)),
        case("Tensor_out", self=SOME, p=rated(CHANCES), out=SOME.but(layout=gapped)),
        case("float_out", self=SOME, p=0.9, out=SOME),
        case("float_out", self=SOME, out=SOME),
    ],
)
EXPONENTIAL = Grid(
    {"self": None},
    options=({}, {"lambd": 0.5}, {"lambd": 4.0}),
    more=[case(self=SOME, lambd=1e-20), case(self=SOME.but(dtype=BF16, layout=transposed), lambd=1e6)],
)
POISSON = Grid(
    {"self": RATES},
    more=[
        case(self=Input((149, 151), values=uniform(8, 40))),
        case(self=rated(magnitudes(1e-3, 1e5, False))),
        case(self=rated(integers(0, 3), BF16)),
        case("out", self=rated(uniform(0, 200), FP16), out=SOME.but(dtype=FP16, layout=transposed)),
    ],
)
RRELU = Grid(
    {"self": None, "noise": None},
    options=[
        {"training": True},
        *options("lower upper training", (0.1, 0.9, True), (0.2, 0.6, False), (0.0, 0.5, True)),
    ],
    more=[
        case(self=rated(uniform(-2, -1)), noise=SOME, training=True),
        case(self=PLAIN.but(values=special), noise=PLAIN),
        case("out", self=SOME, noise=SOME, training=True, out=SOME),
        case("out", self=PLAIN, noise=PLAIN, lower=0.25, upper=0.5, out=PLAIN),
    ],
)


def rrelus() -> Iterator[Case]:
    yield case(self=MANY, noise=MANY, lower=0.1, upper=0.4, training=True)
    # On a CPU, PyTorch does not take fp16 here.
    yield from (each for each in replace(RRELU, dtypes=(FP32, BF16, FP32))() if each.size == "small")
    yield from (each for each in RRELU() if each.size != "small")


SEEDED = (
    "The draws need not be PyTorch's own. The same torch.manual_seed must repeat them, and the next call "
    "must not, as with a seed from torch.randint on the CPU."
)

OPERATORS = [
    operator(
        "bernoulli",
        f"Draws 1 with a probability, which is self or p, and otherwise 0. {SEEDED}",
        after(case(self=MANY.but(values=CHANCES)), BERNOULLI),
        tolerance=by(bernoulli_tests),
    ),
    operator(
        "exponential_",
        f"Fills self with draws from the exponential law of the rate lambd. {SEEDED}",
        after(case(self=MANY, lambd=2.5), EXPONENTIAL),
        tolerance=by(exponential_tests),
        traffic=lambda call: call["self"].nbytes,
    ),
    operator(
        "poisson",
        f"Draws a count from the Poisson law of each rate. {SEEDED}",
        after(case(self=Input((149, 151), values=uniform(0, 20))), POISSON),
        tolerance=by(poisson_tests),
    ),
    operator(
        "rrelu_with_noise",
        "Leaky ReLU. In training its slopes are uniform draws from lower to upper, saved in noise, which is "
        f"1 where self is positive. Otherwise it has their mean, and noise stays. {SEEDED}",
        rrelus,
        tolerance=lambda call: Random(rrelu_tests) if call["training"] else Close(),
        traffic=lambda call: (3 if call["training"] else 2) * call["self"].nbytes,
    ),
]
