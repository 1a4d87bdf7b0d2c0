"""ATen's elementwise solutions: accuracy of each element, any layout, far offsets, and bad arguments."""

import math
import random

import pytest
import torch

from tcc_kernel.bench.kernels.aten import copy, fill, loss, pointwise
from tcc_kernel.bench.kernels.aten import random as draws

COUNT = 4096


def between(low, high):
    return torch.empty(COUNT).uniform_(low, high)


def powers_of_two(low, high):
    return between(low, high).double().exp2().float()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("acosh", lambda: [1 + powers_of_two(-23, 4)]),
        ("acosh", lambda: [powers_of_two(0, 127.9)]),
        ("asin", lambda: [between(-1, 1)]),
        ("cosh", lambda: [between(-89.4, 89.4)]),
        ("erfc", lambda: [between(-3, 9.1)]),
        ("i0", lambda: [between(-10, 10)]),
        ("i0", lambda: [between(8, 91.8)]),
        ("mish", lambda: [between(-85, 30)]),
        ("silu", lambda: [between(-85, 30)]),
        ("pow_Tensor_Tensor", lambda: [between(0.71, 1.41), between(-250, 250)]),
        ("pow_Tensor_Tensor", lambda: [powers_of_two(-140, 127), between(-0.85, 0.85)]),
        ("polygamma", lambda: [0, powers_of_two(1, 100)]),
        ("polygamma", lambda: [1, between(-20, 20)]),
        ("polygamma", lambda: [2, powers_of_two(-20, 20)]),
        ("polygamma", lambda: [3, between(-5, 5)]),
    ],
)
def test_each_element_is_right_to_a_few_units(name, arguments):
    given = arguments()
    wide = [each.double() if isinstance(each, torch.Tensor) else each for each in given]
    expected = getattr(torch.ops.aten, name.partition("_")[0])(*wide)
    torch.testing.assert_close(getattr(pointwise, name)(*given).double(), expected, rtol=8 * 2**-23, atol=0)


@pytest.mark.parametrize("name", ["acosh", "asin", "erfc", "i0", "mish", "rsqrt", "special_entr"])
def test_doubles(name):
    x = between(0.01, 0.99).double()[:200] + (name == "acosh")
    torch.testing.assert_close(
        getattr(pointwise, name)(x), getattr(torch.ops.aten, name)(x), rtol=1e-13, atol=0
    )


def test_a_quotient_that_fp32_holds_is_exact():
    quotients, divisors = torch.randint(1, 4096, (2, COUNT)).float()
    assert torch.equal(pointwise.div(quotients * divisors, divisors), quotients)


def test_a_negative_float_wraps_around_in_a_byte():
    x = torch.tensor([-3.5, -1, -0.5, 7.9, 255])
    assert copy.to_dtype(x, torch.uint8).tolist() == x.to(torch.uint8).tolist() == [253, 255, 0, 7, 255]


def shuffled(shape, choose):
    """Of integers, with its axes in any order, and perhaps with gaps."""
    order = choose.sample(range(len(shape)), len(shape))
    step = choose.choice((1, 1, 2))
    whole = torch.randint(-99, 99, (*(shape[axis] for axis in order), step))[..., -1]
    return whole.permute([order.index(axis) for axis in range(len(shape))])


@pytest.mark.parametrize("number", range(20))
def test_any_layouts(number):
    choose = random.Random(number)
    shape = [choose.choice((1, 2, 5, 8, 33)) for _ in range(choose.randint(1, 3))] + [3] * (number % 3)
    a, out = shuffled(shape, choose), shuffled(shape, choose)
    b = shuffled([choose.choice((1, n, n)) for n in shape[number % 2 :]], choose)
    assert torch.equal(pointwise.rsub(a, b, 3, out=out), b - 3 * a)


def test_offsets_beyond_32_bits():
    # Memory that is never touched costs nothing.
    x = torch.empty(2**31 + 4096, dtype=torch.int8).as_strided((3, 40), (2**30 + 16, 1))
    values = torch.randint(-50, 50, (3, 40), dtype=torch.int8)
    copy.copy_(x, values)
    assert torch.equal(x, values)
    assert torch.equal(pointwise.neg(x), -values)
    assert torch.equal(pointwise.diff(x, 2, 0), values.diff(2, 0))
    assert torch.equal(copy.rot90(x, 2), values.rot90(2))
    assert torch.equal(copy.cat([x, values]), torch.cat([values, values]))


def test_a_loss_whose_programs_take_several_blocks(monkeypatch):
    monkeypatch.setattr(loss, "MOST_PARTIAL_SUMS", 3)
    x, target = torch.randn(2, 5000, dtype=torch.float64)
    torch.testing.assert_close(loss.huber_loss(x, target), torch.nn.functional.huber_loss(x, target))


@pytest.mark.parametrize("rate", [0.02, 3.0, 9.99, 10.0, 30.0, 1e4])
def test_the_mean_and_variance_of_counts(rate):
    count = 1 << 15
    counts = draws.poisson(torch.full((count,), rate)).double()
    assert abs(counts.mean() - rate) < 5 * math.sqrt(rate / count)
    assert abs(counts.var() - rate) < 5 * math.sqrt((rate + 2 * rate**2) / count)


def test_a_given_generator_is_the_one_that_advances():
    generator, state = torch.Generator().manual_seed(5), torch.get_rng_state()
    first, second = (draws.exponential_(torch.empty(64), generator=generator) for _ in range(2))
    assert not torch.equal(first, second)
    assert torch.equal(first, draws.exponential_(torch.empty(64), generator=generator.manual_seed(5)))
    assert torch.equal(state, torch.get_rng_state())


X = torch.ones(4, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pointwise.mul_Tensor(X, torch.ones(3)), "do not broadcast"),
        (lambda: pointwise.add__Tensor(X[0], torch.ones(2, 4)), "cannot be written to"),
        (lambda: pointwise.add__Tensor(X.int(), 0.5), "cannot be written to"),
        (lambda: pointwise.add__Tensor(X, X.t()), "overlaps"),
        (lambda: copy.copy_(X[1:], X[:-1]), "overlaps"),
        (lambda: pointwise.add__Tensor(X[0].expand(4, 4), 1), "overlap"),
        (lambda: pointwise.cos(X.cfloat()), "no kernel for torch.complex64"),
        (lambda: pointwise.polygamma(2, X.double()), "no kernel for fp64"),
        (lambda: pointwise.div(X, X, rounding_mode="up"), "rounding_mode"),
        (lambda: copy.cat([X, X[:, :2]]), "must agree"),
        (lambda: fill.arange_start_step(0, 5, -1), "does not lead"),
        (lambda: fill.affine_grid_generator(X[None, :2, :3].int(), (1, 1, 2, 2), True), "needs floats"),
        (lambda: draws.bernoulli(X, 1.5), "between 0 and 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        call()
    assert torch.equal(X, torch.ones(4, 4))
