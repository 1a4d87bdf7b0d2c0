"""The limits on simulated work and memory. Most tests scale them down, so as to meet them soon."""

import re
import resource
from pathlib import Path

import pytest

from harness import SANITIZED

LONG = Path(__file__).parent / "long.tk"
SCALE = "TCC_KERNEL_SIM_LIMIT_SCALE"
FOREVER = 1 << 62
each_way = pytest.mark.parametrize(
    "way", [[], ["--check"], ["--target=gfx942"]], ids=["plain", "checked", "amd"]
)
both_ways = pytest.mark.parametrize("check", [[], ["--check"]], ids=["plain", "checked"])


@pytest.fixture
def run(tcc):
    def run_kernel(kernel, grid, n, *words, x=None, scale=None, **options):
        x = x or f"zeros:fp32:{128 if kernel in ('stores', 'repeats') else 1 << 20}"
        words = ["--device", "sim", "--kernel", kernel, "--grid", grid, f"x={x}", f"n={n}", *words]
        return tcc("run", LONG, *words, env={SCALE: scale}, **options).stderr

    return run_kernel


def advised_scale(message):
    return float(re.search(rf"set {SCALE}=([\d.e+-]+)", message)[1])


def assert_blames_a_loop(message, kernel, words):
    text = LONG.read_text()
    first = 1 + text.count("\n", 0, text.index(f"def {kernel}("))
    line = re.search(rf"long.tk:(\d+):\d+: error: this loop {words}", message)
    assert line and first < int(line[1]) <= first + 5, message


@each_way
@pytest.mark.parametrize(
    ("kernel", "n"),
    [("stores", FOREVER), ("computes", FOREVER), ("counts", FOREVER), ("sweeps", 1 << 40), ("nests", 3000)],
)
def test_a_counted_loop_is_judged_by_its_first_passes(run, way, kernel, n):
    message = run(kernel, 1, n, *way, scale=1e-3, status=1)
    assert_blames_a_loop(message, kernel, "would take the launch past")
    assert advised_scale(message) > 1e-3


@each_way
def test_a_loop_runs_at_the_scale_that_its_refusal_names(run, way):
    message = run("stores", 1, 8000, *way, scale=1e-4, status=1)
    run("stores", 1, 8000, *way, scale=advised_scale(message))
    run("stores", 1, 8000, *way, scale="inf")


@each_way
def test_a_loop_whose_condition_is_fixed_never_ends(run, way):
    message = run("forgets_to_count", 1, 2, *way, scale=1e-3, status=1)
    assert_blames_a_loop(message, "forgets_to_count", "never ends")


@each_way
@pytest.mark.parametrize("kernel", ["oscillates", "waits", "wraps"])
def test_a_loop_with_no_end_in_sight_is_given_only_so_much(run, way, kernel):
    message = run(kernel, 1, 4, *way, scale=1e-3, status=1)
    assert_blames_a_loop(message, kernel, "goes on and on")
    assert advised_scale(message) == 1e-2


@both_ways
def test_a_loop_in_assembly_is_limited_too(run, check):
    assert_blames_a_loop(run("branches_back", 1, 2, *check, scale=1e-3, status=1), "branches_back", "goes on")


@each_way
def test_such_a_loop_is_given_longer_while_it_gets_further_through_memory(run, way):
    run("searches", 1, 12000, *way, scale=5e-2)
    assert "goes on and on" in run("searches", 1, 60000, *way, scale=5e-2, status=1)


@each_way
def test_a_counted_loop_need_not_get_further(run, way):
    run("stores", 1, 5000, *way, scale=1e-3)
    run("sweeps", 1, 5000, *way, scale=1e-3)


@both_ways
@pytest.mark.parametrize("grid", ["2147483647", "2147483647,65535,65535"])
def test_a_huge_grid_is_refused(run, check, grid):
    assert "programs is past the simulator's limit" in run("stores", grid, 2, *check, status=1)


@both_ways
def test_a_grid_is_judged_by_its_first_programs(run, check):
    message = run("repeats", 10000, 2, *check, scale=5e-4, status=1)
    assert "a grid of 10000 programs is past" in message
    run("repeats", 10000, 2, *check, scale=advised_scale(message))


@both_ways
def test_a_grid_is_judged_before_its_first_program_ends(run, check):
    assert "this loop would take the launch past" in run("repeats", 1000, 5000, *check, scale=1e-3, status=1)


@both_ways
def test_cheap_programs_do_not_vouch_for_the_later_ones(run, check):
    assert "limit on one launch's work" in run("late_do_all", 100000, 200, *check, scale=0.1, status=1)


@both_ways
def test_one_long_program_does_not_condemn_the_grid(run, check):
    run("first_does_all", 10000, 300, *check, scale=1e-2)


@pytest.mark.parametrize("array", ["zeros:fp32:100000x100000", "randn:fp16:3000000000"])
def test_a_huge_array_is_refused_before_it_is_made(run, array):
    message = run("stores", 1, 2, x=array, status=1)
    assert "past the simulator's limit of 4294967296" in message
    assert advised_scale(message) > 1


@pytest.mark.parametrize("scale", ["many", "0", "-1", "nan", "2x"])
def test_a_scale_must_be_a_positive_number(run, scale):
    assert f"{SCALE} is '{scale}'" in run("stores", 1, 2, scale=scale, status=2)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer cannot work under a limit on address space")
def test_a_check_that_outgrows_the_host_is_an_error(run):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (450 << 20, 450 << 20))

    options = {"x": f"empty:i8:{64 << 20}", "preexec_fn": limit_memory, "status": 1}
    assert "no room to check this launch" in run("strides", 1, 128, "--check", **options)
