"""Accesses are as wide as they can be, and keep their order."""

import collections
import csv
import functools
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(("n", "versions"), [(4096, False), (4104, False), (4099, True), (5, True)])
def test_any_length_gets_full_vectors(launch, n, versions):
    x = np.arange(n).astype(np.float16)
    outcome = launch("accesses.tk", "copy", (5,), x=x, out=np.zeros_like(x), n=n, B=1024)
    np.testing.assert_array_equal(outcome.arrays["out"], x)
    assert "ld.global.v4.b32" in outcome.llvm_ir and "st.global.v4.b32" in outcome.llvm_ir
    assert ("likely" in outcome.layout_ir) == versions


@pytest.mark.parametrize("start", [32, -32])
def test_a_negative_dividend_fails_the_guard(launch, start):
    x = np.arange(96, dtype=np.float32)
    outcome = launch(
        "accesses.tk", "rotate", (1,), x=x, out=np.zeros(512, np.float32), start=start, n=48, B=512
    )
    np.testing.assert_array_equal(outcome.arrays["out"], 48 + np.fmod(start + np.arange(512), 48))
    assert "ld.global.v4.b32" in outcome.llvm_ir and outcome.used_general_variant == (start < 0)


@pytest.mark.parametrize("start", [3, -2])
def test_an_exact_quotient_keeps_its_alignment(launch, start):
    x = np.arange(600, dtype=np.int32)
    outcome = launch("accesses.tk", "copy_words", (1,), x=x, out=np.zeros(512, np.int32), start=start, B=512)
    np.testing.assert_array_equal(outcome.arrays["out"], x[8 + 4 * start :][:512])
    assert "ld.global.v4.b32" in outcome.llvm_ir and "likely" not in outcome.layout_ir


def test_threads_wait_for_each_other_in_one_array(launch):
    x = np.arange(1024, dtype=np.int32) ** 2
    outcome = launch("accesses.tk", "reverse_in_place", (1,), x=x, passes=3, B=1024)
    for _ in range(3):
        x = x[::-1] + np.arange(1024)
    np.testing.assert_array_equal(outcome.arrays["x"], x)


def test_a_thread_needs_no_barrier_for_its_own_elements(launch):
    outcome = launch("accesses.tk", "double_in_place", (1,), x=np.arange(1024, dtype=np.int32), B=1024)
    np.testing.assert_array_equal(outcome.arrays["x"], 2 * np.arange(1024))
    assert "tt.barrier" not in outcome.layout_ir


@pytest.mark.parametrize("rows", [0, 100, 1000])
def test_a_loop_with_no_product_loads_ahead(launch, rows):
    x = np.random.default_rng(rows).integers(-9, 9, (1000, 32)).astype(np.float32)
    outcome = launch(
        "accesses.tk", "column_sums", (1,), x=x, out=np.ones(32, np.float32), rows=rows, R=128, C=32
    )
    np.testing.assert_array_equal(outcome.arrays["out"], x[:rows].sum(0))
    assert "tt.tile_copy" in outcome.layout_ir


def test_only_a_streaming_loop_frees_the_assembler_s_registers(launch):
    x = np.arange(2048, dtype=np.float32)
    loop = launch("accesses.tk", "column_sums", (1,), x=x, out=np.ones(32, np.float32), rows=64, R=2, C=32)
    np.testing.assert_array_equal(loop.arrays["out"], x.reshape(64, 32).sum(0))
    once = launch("accesses.tk", "copy", (2,), x=x, out=np.zeros_like(x), n=2048, B=1024)
    assert "minctasm" in loop.llvm_ir and "minctasm" not in once.llvm_ir


@pytest.mark.parametrize("stride", [-1, 0, 1, 2])
def test_an_interior_version_keeps_its_stride(launch, stride):
    n = 2501
    x = np.arange(6 * n).astype(np.int16)
    outcome = launch(
        "accesses.tk", "strided_sums", (1,), x=x, out=np.zeros(1024, np.int32), n=n, STRIDE=stride, B=1024
    )
    expected = np.pad(x[3 * n + np.arange(n) * stride], (0, 3 * 1024 - n)).reshape(3, 1024).sum(0)
    np.testing.assert_array_equal(outcome.arrays["out"], expected)


def test_scratch_has_room_for_its_last_vector(launch):
    x = np.arange(131, dtype=np.int32)
    outcome = launch("accesses.tk", "odd_total", (1,), "--num-warps=1", x=x, out=np.zeros(1, np.int32))
    assert outcome.arrays["out"][0] == x[:129].sum() + x[1:130].sum() + x[2:].sum()


def test_an_address_keeps_its_array_through_integer_arithmetic(launch):
    x, out = np.zeros((2, 1024), np.int32)
    outcome = launch("accesses.tk", "read_back", (1,), x=x, out=out, B=1024)
    np.testing.assert_array_equal(outcome.arrays["out"], np.arange(1024)[::-1])
    assert "tt.barrier" in outcome.layout_ir


@pytest.mark.parametrize("half", [48, 96])
def test_a_stride_may_wrap_where_no_offset_does(launch, half):
    x, out = np.arange(4096, dtype=np.int32), np.zeros((2, 2048), np.int32)
    outcome = launch("accesses.tk", "two_distant_rows", (1,), x=x, out=out, half=half, B=2048)
    np.testing.assert_array_equal(outcome.arrays["out"], 256 + np.add.outer([-half, half], np.arange(2048)))
    assert outcome.used_general_variant == (2 * half > 127)


@pytest.mark.parametrize("skip", [4, 3])
def test_an_address_from_a_table_is_tested_for_alignment(launch, skip):
    x = np.arange(1028, dtype=np.float32)
    arguments = dict(x=x, table=np.zeros(1, np.int64), out=np.zeros(1024, np.float32), skip=skip, B=1024)
    outcome = launch("accesses.tk", "through_table", (1,), **arguments)
    np.testing.assert_array_equal(outcome.arrays["out"], x[skip:][:1024])
    assert "ld.global.v4.b32" in outcome.llvm_ir


@pytest.mark.parametrize(
    ("rows", "columns", "shuffles"), [(128, 64, 0), (1, 2048, 25 * 16), (3, 512, 15 * 16)]
)
def test_a_sort_keeps_its_busiest_exchanges_within_threads(launch, rows, columns, shuffles):
    x = np.random.default_rng(rows).integers(-999, 999, (rows, columns), np.int32)
    outcome = launch("accesses.tk", "sort_rows", (1,), x=x, out=np.zeros_like(x), R=rows, C=columns)
    np.testing.assert_array_equal(outcome.arrays["out"], np.sort(x))
    assert outcome.llvm_ir.count("call i32 @llvm.nvvm.shfl") == shuffles


def test_partial_results_of_neighbouring_lanes_are_in_different_banks(launch, tmp_path, monkeypatch):
    monkeypatch.setenv("TCC_KERNEL_SIM_TRACE", str(tmp_path / "trace.csv"))
    monkeypatch.setenv("TCC_KERNEL_TEST_DEVICE", "sim:sm_90")
    x = np.arange(2048, dtype=np.int32)[None]
    launch("accesses.tk", "sort_rows", (1,), x=x, out=np.zeros_like(x), R=1, C=2048)
    addresses = collections.defaultdict(set)
    for row in csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()):
        if row["space"] == "shared" and row["bytes"] == "4" and int(row["thread"]) < 32:
            addresses[row["instruction"], int(row["address"]) // 4 % 32].add(row["address"])
    # Two warps' results make a vector, so a store leaves every other bank out.
    assert max(map(len, addresses.values())) == 2


def test_a_chain_of_joins_leaves_the_work_shared(launch):
    stages, threads = 10, 128
    x = np.random.default_rng(0).integers(-9, 9, 1 << stages).astype(np.float32)
    outcome = launch("accesses.tk", "butterflies", (1,), x=x, STAGES=stages)
    hadamard = functools.reduce(np.kron, [[[1, 1], [1, -1]]] * stages)
    np.testing.assert_array_equal(outcome.arrays["x"], hadamard @ x)
    register_bits = max(len(each.split()) for each in re.findall(r"register \[(.*?)\]", outcome.layout_ir))
    assert 1 << register_bits <= 2 * x.size // threads


def test_threads_do_not_repeat_each_other_after_a_split(launch):
    """Each half is in half of the threads, which have four elements of it. All then share out the powers."""
    x = np.random.default_rng(0).integers(-4, 4, 512).astype(np.float32)
    outcome = launch("accesses.tk", "combine_halves", (1,), x=x, out=np.zeros(256, np.float32), B=256)
    np.testing.assert_allclose(outcome.arrays["out"], np.exp2(x[:256]) + x[256:], 1e-6, 1e-6)
    assert outcome.llvm_ir.count("call float @llvm.nvvm.ex2") == 2


@pytest.mark.parametrize("columns", [2048, 2501])
def test_a_loop_asks_for_its_next_pass(launch, columns):
    x = (np.arange(3 * columns) % 7).astype(np.float16).reshape(3, columns)
    outcome = launch(
        "accesses.tk", "sum_rows", (3,), x=x, out=np.zeros(3, np.float32), columns=columns, B=1024
    )
    np.testing.assert_array_equal(outcome.arrays["out"], x.sum(1, np.float32))
    assert re.search(r'"tt.prefetch".*tensor<16x!tt.ptr<f16>', outcome.layout_ir)


@pytest.mark.parametrize("columns", [781, 784])
def test_only_narrow_loads_ask_for_a_later_program_s_lines(launch, columns):
    x = np.arange(2 * columns).astype(np.float16)
    outcome = launch("accesses.tk", "negate_rows", (2,), x=x, out=np.zeros_like(x), columns=columns, B=1024)
    np.testing.assert_array_equal(outcome.arrays["out"], -x)
    assert ("prefetch.global.L2" in outcome.llvm_ir) == (columns == 781)


@pytest.mark.parametrize("stores", [False, True])
def test_a_load_is_repeated_only_after_a_store(launch, stores):
    x = np.arange(128, dtype=np.int32)
    outcome = launch("accesses.tk", "read_twice", (1,), x=x, alias=x, out=x, STORES=stores)
    np.testing.assert_array_equal(outcome.arrays["out"], 2 * x)
    assert outcome.layout_ir.count('"tt.load"') == 1 + stores


@pytest.mark.parametrize(("times", "far"), [(3, 0), (0, 1 << 28)])
def test_a_load_leaves_its_loop_but_reads_nothing_if_that_has_no_pass(launch, times, far):
    x = np.arange(128, dtype=np.int32)
    outcome = launch("accesses.tk", "add_repeatedly", (1,), x=x, out=x, far=far, times=times)
    np.testing.assert_array_equal(outcome.arrays["out"], times * x)
    assert outcome.layout_ir.index('"tt.load"') < outcome.layout_ir.index("scf.for")


def test_a_loop_s_vector_is_not_copied_into_every_thread_for_a_later_broadcast(launch):
    steps, row = np.int32([3, 30, 11]), np.arange(32)
    arguments = dict(steps=steps, out=np.zeros((32, 32), np.int32), n=3)
    outcome = launch("accesses.tk", "count_then_spread", (1,), "--num-warps=1", **arguments)
    np.testing.assert_array_equal(outcome.arrays["out"], np.outer((steps[:, None] < row).sum(0), row))
    assert outcome.layout_ir.index("tt.convert_layout") > outcome.layout_ir.index("scf.yield")


@pytest.mark.parametrize("block", [1000, 1024])
def test_a_range_is_compared_with_a_bound_of_any_size(launch, block):
    bounds = np.int32([-(2**31), 5 - 2**31, -1, 0, 1, 517, 999, 1024, 2**31 - 1])
    out = np.full((len(bounds), block), 7, np.int32)
    outcome = launch("accesses.tk", "mark_below", (len(bounds),), bounds=bounds, out=out, B=block)
    np.testing.assert_array_equal(outcome.arrays["out"], np.arange(block) < bounds[:, None])
    assert "llvm.smax" in outcome.llvm_ir


@pytest.mark.parametrize(("dtype", "side"), [(np.float16, 32), (np.int8, 32), (np.float32, 16)])
def test_a_small_tile_is_transposed_before_it_is_stored_in_whole_sectors(launch, dtype, side):
    x = (np.arange(2 * side * side) % 127).astype(dtype).reshape(side, 2 * side)
    outcome = launch("accesses.tk", "transpose_tile", (1,), x=x, out=np.zeros_like(x), B=side)
    np.testing.assert_array_equal(outcome.arrays["out"][:, :side], x[:, :side].T)
    assert "tt.convert_layout" in outcome.layout_ir


def test_lanes_are_neighbours_where_no_test_can_show_an_access_to_be_wide(tcc):
    words = (
        "--kernel=copy_padded_rows",
        "-s",
        "*fp16:16,*fp16:16,i32,i32",
        "--target=sm_90",
        "--emit=layout",
    )
    assert (
        "holds [i * 128 + thread]" in tcc("compile", Path(__file__).with_name("accesses.tk"), *words).stdout
    )


@pytest.mark.parametrize("first", [0, 16, 3, 2**31 - 16, 2**31 - 3])
def test_a_bound_cuts_a_vector_wherever_its_index_starts_or_wraps(launch, first):
    x, live = np.arange(1, 1025).astype(np.int16), np.int32(first) + np.arange(1024, dtype=np.int32) < 101
    outcome = launch("accesses.tk", "copy_below", (1,), x=x, out=np.zeros_like(x), first=first, n=101)
    np.testing.assert_array_equal(outcome.arrays["out"], x * live)


def test_a_scan_along_contiguous_columns_keeps_the_lanes_along_them(launch):
    x = (np.arange(4096, dtype=np.int32) % 11).reshape(64, 64)
    outcome = launch("accesses.tk", "scan_columns", (1,), x=x, out=np.zeros_like(x))
    np.testing.assert_array_equal(outcome.arrays["out"], x.cumsum(1))
    assert "tt.convert_layout" not in outcome.layout_ir


@pytest.mark.parametrize("links", [3, 24])
def test_an_odd_address_is_seen_however_far_a_loop_hands_it_on(launch, links):
    x, passes = np.arange(1024, dtype=np.int32), links + 4
    arguments = dict(x=x, out=np.zeros((passes, 512), np.int32), passes=passes, LINKS=links)
    starts = 4 * (links - 1) + np.maximum(0, np.arange(passes) - (links - 1))
    outcome = launch("accesses.tk", "hand_on", (1,), **arguments)
    np.testing.assert_array_equal(outcome.arrays["out"], starts[:, None] + np.arange(512))


def test_a_halved_step_costs_the_loop_no_other_alignment(launch):
    x, steps = np.arange(1024, dtype=np.int32), 1 << np.arange(30, -1, -1)
    outcome = launch("accesses.tk", "halve_step", (1,), x=x, out=np.zeros((31, 512), np.int32))
    np.testing.assert_array_equal(outcome.arrays["out"], (steps + steps % 8)[:, None] + np.arange(512))
    assert outcome.layout_ir.count('"tt.store"') == 1 and "st.global.v4.b32" in outcome.llvm_ir
