"""The vLLM suite's references against plain formulas, its tolerances, and what no small case reaches."""

import functools
import itertools

import pytest
import torch
from torch.testing import assert_close

from tcc_kernel.bench import suites
from tcc_kernel.bench.judge.device import Device
from tcc_kernel.bench.judge.expectation import Expectation
from tcc_kernel.bench.judge.inputs import Seeds, draw_call
from tcc_kernel.bench.judge.placement import Placement
from tcc_kernel.bench.kernels.vllm import (
    attention,
    cache,
    index,
    norm,
    paged_attention,
    quant,
    rope,
    rows,
    scan,
    transform,
)
from tcc_kernel.bench.suites.vllm import attention as attention_references
from tcc_kernel.bench.suites.vllm import cache as cache_references
from tcc_kernel.bench.suites.vllm import packing, sparse_pattern
from tcc_kernel.bench.suites.vllm import scan as scan_references
from tcc_kernel.bench.suites.vllm import transform as transform_references

ONE = torch.ones(1)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def int32(*values):
    return torch.tensor(values, dtype=torch.int32)


def errors(name, function):
    """Over the bound, for each small case."""
    operator, device = suites.find(f"vllm13::{name}").operator, Device("cpu")
    for case in operator.cases():
        if case.size == "small":
            call = draw_call(operator, case, device, Seeds(1, 2))
            placement = Placement(call, device.torch)
            got = placement.outputs(function(*placement.args, **placement.kwargs))
            yield Expectation(operator, case, call, device, None).judge(got)[0].error


@pytest.mark.parametrize(
    ("write", "attend", "kind", "tolerance"),
    [
        (cache_references, attention_references, "auto", 1e-5),
        (cache, attention, "auto", 1e-5),
        (cache, attention, "fp8_e5m2", 0.2),
    ],
)
def test_attention_reads_what_was_cached(write, attend, kind, tolerance):
    dtype, run = (torch.float32, 4) if kind == "auto" else (torch.uint8, 16)
    query, (key, value) = torch.randn(1, 4, 32), torch.randn(2, 21, 2, 32)
    caches = torch.zeros(4, 2, 32 // run, 8, run, dtype=dtype), torch.zeros(4, 2, 32, 8, dtype=dtype)
    table, token, out = int32([3, 0, 2]), torch.arange(21), torch.empty_like(query)
    write.reshape_and_cache(key, value, *caches, table[0, token // 8] * 8 + token % 8, kind, ONE, ONE)
    attend.paged_attention_v1(out, query, *caches, 2, 32**-0.5, table, int32(21), 8, 21, None, kind, ONE, ONE)
    heads = (each.transpose(0, 1) for each in (query, key, value))
    expected = torch.nn.functional.scaled_dot_product_attention(*heads, enable_gqa=True)
    assert_close(out, expected.transpose(0, 1), atol=tolerance, rtol=0)


@pytest.mark.parametrize("module", [transform_references, transform])
def test_the_transform_is_sylvesters_and_can_leave_its_input(module):
    x = torch.randn(3, 64)
    hadamard = functools.reduce(torch.kron, [torch.tensor([[1.0, 1], [1, -1]])] * 6)
    assert_close(module.hadacore_transform(x, inplace=False), x @ hadamard / 8)


@pytest.mark.parametrize("block", [8, 32])
def test_runs_of_slots_may_start_and_end_anywhere(block):
    runs = [(5, 16), (43, 46), (64, 119), (23, 40), (131, 190)]
    slots = torch.cat([torch.tensor([-1, 0]), *(torch.arange(*run) for run in runs), torch.tensor([-1])])
    key, value = torch.randn(2, len(slots), 1, 16).half()
    ours = torch.zeros(192 // block, 1, 2, block, 8).half(), torch.zeros(192 // block, 1, 16, block).half()
    expected = tuple(each.clone() for each in ours)
    cache.reshape_and_cache(key, value, *ours, slots, "auto", ONE, ONE)
    cache_references.reshape_and_cache(key, value, *expected, slots, "auto", ONE, ONE)
    assert_close(ours, expected, atol=0, rtol=0)


@pytest.mark.parametrize("module", [scan_references, scan])
def test_the_scan_is_the_recurrence(module):
    u, delta, a, (b, c) = torch.randn(3, 9), torch.rand(3, 9), -torch.rand(3, 2), torch.randn(2, 1, 2, 9)
    states, out = torch.randn(2, 3, 2), delta.clone()
    held, expected = [torch.zeros(3, 2), states[1].clone()], torch.empty(3, 9)
    for step, owner in enumerate([0] * 4 + [1] * 5):
        elapsed = delta[:, step, None]
        held[owner] = (elapsed * a).exp() * held[owner] + elapsed * u[:, step, None] * b[0, :, step]
        expected[:, step] = held[owner] @ c[0, :, step]
    states[0], bounds, resumes = torch.nan, int32(0, 4, 9), torch.tensor([False, True])
    module.selective_scan_fwd(u, out, a, b, c, None, None, None, False, bounds, None, resumes, states, -1)
    assert_close((out, states), (expected, torch.stack(held)))


def test_slashes_merge_into_blocks_and_hide_their_verticals():
    lists = sparse_pattern.convert_vertical_slash_indexes(
        int32(4), int32(40), int32([[1, 7, 20, 38]]), int32([[30, 28, 0]]), 4, 4, 4
    )
    assert [each.flatten().tolist() for each in lists] == [[3], [6, 10, 36], [2], [1, 20, 0, 0]]


def lists_as_stated(top, queries, keys, verticals, slashes, height, width, causal):
    """The offsets and the columns of one block of queries, by the words of the operator's statement."""
    limit, offsets, columns, ranges = top + height + keys - queries * causal, [], [], []
    first, *later = list(itertools.dropwhile(lambda each: each >= limit, slashes)) or slashes[-1:]
    for slash in (first, *itertools.takewhile(lambda each: causal or each >= top, later)):
        reach = max(limit - slash, height)
        if not ranges and slash > limit:
            ranges.append([start := limit if causal else keys, start + width])
        elif not ranges or reach > ranges[-1][1] + height:
            ranges.append([reach - height, reach])
        elif reach > ranges[-1][1]:
            ranges[-1][1] += height
        while verticals and verticals[0] < ranges[-1][1]:
            columns += verticals[:1] * (verticals[0] < ranges[-1][0])
            verticals = verticals[1:]
    for start, end in ranges:
        offsets += range(start, min(end, keys), width)
    return offsets, columns + ([] if causal else verticals)


@pytest.mark.parametrize("seed", range(5))
def test_a_sparse_patterns_reference_is_its_statement(seed):
    operator = sparse_pattern.CONVERSION
    for case in (each for each in operator.cases() if each.size == "small"):
        given = draw_call(operator, case, Device("cpu"), Seeds(seed, seed)).spelled()[0]
        queries, keys, verticals, slashes = (each.tolist() for each in given[:4])
        counts, blocks, column_counts, columns = sparse_pattern.convert_vertical_slash_indexes(*given)
        for at in itertools.product(*map(range, counts.shape)):
            batch, head, top = *at[:2], at[2] * given[5]
            pattern = queries[batch], keys[batch], verticals[batch][head], slashes[batch][head]
            expected = lists_as_stated(top, *pattern, *given[5:]) if top < queries[batch] else ([], [])
            assert (blocks[at][: counts[at]].tolist(), columns[at][: column_counts[at]].tolist()) == expected


@pytest.mark.parametrize(
    "order", [packing.marlin(4), packing.marlin_zeros(8), packing.SPARSE_POSITIONS, packing.ALLSPARK]
)
def test_a_stated_order_is_the_stored_one(order):
    q = torch.arange(32 * 128).view(32, 128)
    assert torch.equal(eval(order.formula("q"), {"q": q, "K": 32, "N": 128}), order.store(q))


def test_a_tensor_of_zeros_is_quantized_to_zeros():
    values, scale = quant.scaled_fp8_quant(torch.zeros(3, 40))
    assert not values.float().any() and scale.tolist() == [0]


def normalized_as_by_vllm(x, weight, epsilon):
    wide = x.float()
    return (wide * (wide.square().mean(-1, keepdim=True) + epsilon).rsqrt()).to(x.dtype) * weight


def test_a_candidate_may_round_where_vllm_does():
    def add_and_normalize(x, residual, weight, epsilon):
        x.copy_(normalized_as_by_vllm(residual.add_(x), weight, epsilon))

    assert max(errors("fused_add_rms_norm", add_and_normalize)) <= 1


@pytest.mark.parametrize(
    ("rounding", "is_right"),
    [
        (torch.round, True),
        (lambda steps: (steps + 0.5).floor(), True),
        (lambda steps: (steps + 0.02).round(), False),
        (lambda steps: steps.bfloat16().float().round(), False),
        (torch.trunc, False),
    ],
)
def test_a_step_is_allowed_only_at_a_boundary(rounding, is_right):
    def quantize(x, scale=None, azp=None, symmetric=True):
        if scale is not None or not symmetric:
            return quant.scaled_int8_quant(x, scale, azp, symmetric)
        magnitude = x.float().abs().amax(-1, keepdim=True)
        return rounding((x * (127 / magnitude)).nan_to_num(0)).to(torch.int8), magnitude / 127, None

    assert (max(errors("scaled_int8_quant", quantize)) <= 1) == is_right


@pytest.mark.parametrize(
    "solution",
    [
        norm.fused_add_rms_norm, norm.fused_qk_norm_rope, rope.rotary_embedding, cache.reshape_and_cache,
        cache.cp_gather_cache, cache.copy_blocks, quant.scaled_fp8_quant, attention.merge_attn_states,
        scan.selective_scan_fwd, attention.paged_attention_v1,
    ],
)  # fmt: skip
def test_the_tiles_and_launches_of_large_inputs(monkeypatch, solution):
    for module in (rows, scan, paged_attention):
        monkeypatch.setattr(module, "ENOUGH_PROGRAMS", 0)
    monkeypatch.setattr(quant, "PARTIAL_MAXIMA", 1)
    monkeypatch.setattr(index, "MOST_TENSORS", 3)
    rows.plan_tiles.cache_clear()
    assert max(errors(solution.__name__, solution)) <= 1
    rows.plan_tiles.cache_clear()


X, SLOTS = torch.ones(2, 96), torch.arange(2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: norm.rms_norm(X, X, ONE, 0.1), "does not fit"),
        (lambda: transform.hadacore_transform(X), "power of two"),
        (lambda: quant.scaled_int8_quant(torch.empty(1, 70000)), "the limit is 65536"),
        (lambda: quant.scaled_int8_quant(torch.empty(2**31, dtype=torch.half), ONE), "the limit is 2..30"),
        (lambda: quant.scaled_int8_quant(X, ONE, symmetric=False), "azp"),
        (lambda: quant.rms_norm_per_block_quant(X, X[0], 0.1, torch.int8, [1, 64]), "fill a row"),
        (lambda: quant.convert_fp8(X.byte(), X, 1.0, "fp4"), "cannot hold 'fp4'"),
        (lambda: cache.copy_blocks([X], [X.half()], SLOTS[None]), "differ in their dtype"),
        (lambda: cache.reshape_and_cache_flash(*[X[None]] * 2, *[X[None, None]] * 2, SLOTS, "auto", ONE, ONE),
         "fewer tokens"),
        (lambda: rope.rotary_embedding(SLOTS, X, None, 32, X, True), "do not fit"),
    ],
)  # fmt: skip
def test_bad_arguments_are_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()
