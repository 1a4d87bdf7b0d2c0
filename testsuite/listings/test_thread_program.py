"""`--emit simt` is run as C++, and must do what the kernel does: in its results, and thread by thread."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from generate import generate
from trial import IMPORTS

import check
from harness import EXAMPLES, ROOT

KERNELS = Path(__file__).with_name("kernels.tk")
CASES = ROOT / "testsuite/cases/kernels"
STEMS = sorted(path.stem for path in CASES.glob("*.tk"))
# What cuda_on_host.h does not model. Of the matrix instructions it has one, for products that fill it.
BEYOND_THE_HOST = re.compile(
    r"bfloat16|fp8e|inline_asm|__nv_|_m\d+n\d+k\d+\((?<! mma_m16n8k16\()|mma_m16n8k16\(&\w+(\[[^]]*\])?,"
)


def one_job_for_each_kernel(stem):
    return {job.case.kernel: job for job in check.collect([CASES], stem)[0]}.values()


@pytest.mark.parametrize("stem", STEMS)
def test_every_case_has_a_short_listing(tcc, stem):
    for job in one_job_for_each_kernel(stem):
        for target in ["sm_90", "sm_80"] + ["gfx942"] * ("ptx" not in stem):
            words = ["--target", target, "--guard", "--emit", "simt"]
            listing = tcc("compile", *job.specialised_words(), *words).stdout
            code = re.sub(r'"(\\.|[^"])*"|//.*', "", listing)
            assert f"__global__ void {job.case.kernel}(" in code
            assert all(code.count(opening) == code.count(closing) for opening, closing in ("()", "[]", "{}"))
            assert "(null)" not in listing
            assert len(listing.splitlines()) < 1000


@pytest.mark.parametrize(
    "stem",
    [pytest.param(stem, marks=[] if stem.startswith("core_") else pytest.mark.sweep) for stem in STEMS],
)
def test_the_listing_of_a_case_gives_its_results(tcc, run_listing, stem):
    listings = [
        (job, tcc("compile", *job.specialised_words(), "--target", "sm_80", "--emit", "simt").stdout)
        for job in one_job_for_each_kernel(stem)
    ]
    runnable = [(job, listing) for job, listing in listings if not BEYOND_THE_HOST.search(listing)]
    if not runnable:
        pytest.skip("the host has no model of its types or instructions")
    for job, listing in runnable:
        outcome = run_listing(listing, job.case.grid, job.case.args | job.buffers())
        check.verify_all(job, job.buffers() | outcome.arrays)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "seeds"),
    [
        ("sm_80", range(15)),
        ("gfx942", range(100, 110)),
        pytest.param("sm_80", range(1000, 1100), marks=pytest.mark.sweep),
        pytest.param("gfx942", range(2000, 2060), marks=pytest.mark.sweep),
    ],
)
def test_the_listings_of_random_kernels_give_their_results(tcc, run_listing, tmp_path, target, seeds):
    compared = 0
    for seed in seeds:
        trial = generate(seed)
        buffers = trial.evaluate()
        for buffer in buffers.values():
            buffer.extend(max(1, len(buffer.values)))
        arrays = {name: buffer.initial(len(buffer.values)) for name, buffer in buffers.items()}
        # The host's harness gives each parameter an array of its own.
        if not set(trial.parameters()) <= set(trial.scalars | arrays):
            continue
        arguments = {name: (trial.scalars | arrays)[name] for name in trial.parameters()}
        (tmp_path / "kernel.tk").write_text(IMPORTS + trial.source)
        listing = tcc(
            *("compile", tmp_path / "kernel.tk", "--kernel", "kernel", "--target", target, "--emit", "simt"),
            *("--num-warps", trial.num_warps, "--num-stages", trial.num_stages),
            *(f"{name}={check.type_name(value)}" for name, value in arguments.items()),
        ).stdout
        if BEYOND_THE_HOST.search(listing):
            continue
        compared += 1
        for name, array in run_listing(listing, trial.grid, arguments).arrays.items():
            np.testing.assert_array_equal(array, buffers[name].values, f"seed {seed}, {name}")
    assert compared >= len(seeds) // 3


@pytest.fixture
def simulate(tcc, tmp_path):
    """Runs one program of a kernel of kernels.tk. Gives its output, its listing and its LLVM IR."""

    def run(kernel, target, shape, warps, arrays, env=None):
        for name, array in arrays.items():
            np.save(tmp_path / name, array)
        tcc(
            *(
                "run",
                KERNELS,
                "--kernel",
                kernel,
                "--device",
                f"sim:{target}",
                "--grid",
                1,
                "--num-warps",
                warps,
            ),
            *("x=x.npy", "out=out.npy", f"ROWS={shape[0]}", f"COLUMNS={shape[1]}"),
            *("--save", "out=out.npy", "--dump-dir", "dumps"),
            cwd=tmp_path,
            env={"TCC_KERNEL_CHECK_FACTS": None} | (env or {}),
        )
        listing, llvm = (next(tmp_path.glob(f"dumps/[0-9]*.{end}")).read_text() for end in ("cu", "ll"))
        return np.load(tmp_path / "out.npy"), listing, llvm

    return run


def arrays_for(shape, x_type, out_type):
    size = shape[0] * shape[1]
    return {"x": (np.arange(max(size, 4096)) % 7).astype(x_type), "out": np.zeros(size, out_type)}


@pytest.mark.parametrize(
    ("kernel", "target", "shape", "warps", "dtype"),
    [
        ("holders_of_load", "sm_90", (1, 1024), 4, np.float32),
        ("holders_of_load", "sm_90", (24, 80), 2, np.float16),
        ("holders_of_transpose", "sm_80", (64, 32), 4, np.float32),
        ("holders_of_product", "sm_80", (64, 64), 4, np.float16),
        ("holders_of_product", "sm_90", (128, 64), 8, np.float16),
    ],
)
def test_each_element_is_in_the_thread_that_the_listing_says(
    simulate, run_listing, kernel, target, shape, warps, dtype
):
    arrays = arrays_for(shape, dtype, np.int32)
    holders, listing, _ = simulate(kernel, target, shape, warps, arrays)
    assert len(set(holders)) >= 32
    # Where an element is does not depend on its value.
    listing = re.sub(r"wgmma_\w+\(.*;", ";", listing)
    np.testing.assert_array_equal(run_listing(listing, (1,), arrays).arrays["out"], holders)


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "gfx1100"])
@pytest.mark.parametrize(("shape", "warps"), [((32, 128), 4), ((3, 20), 2)])
def test_each_element_is_stored_by_the_thread_that_the_listing_says(
    simulate, run_listing, tmp_path, target, shape, warps
):
    arrays = arrays_for(shape, np.int32, np.int32)
    trace = tmp_path / "trace.csv"
    _, listing, _ = simulate("mark_stores", target, shape, warps, arrays, {"TCC_KERNEL_SIM_TRACE": trace})
    stores = [row for row in csv.DictReader(trace.read_text().splitlines()) if row["space"] == "global"]
    stores.sort(key=lambda row: int(row["address"]))
    real = np.repeat([int(row["thread"]) for row in stores], [int(row["bytes"]) // 4 for row in stores])
    said = run_listing(listing.replace("blockIdx.z", "threadIdx.x"), (1,), arrays).arrays["out"] - 1
    np.testing.assert_array_equal(said, real)
    vector = re.search(r"one store of (\d+) bytes", listing)
    assert {row["bytes"] for row in stores} == {vector[1] if vector else "4"}


def exchanges_in(llvm):
    """The code has no loop, so each call runs once."""
    events = Counter(
        ("xor", int(d)) for d in re.findall(r"call .*shfl.sync.bfly.*?, i32 (\d+), i32 31\)", llvm)
    )
    events["shuffle", 0] = len(re.findall(r"call .*shfl.sync.idx", llvm))
    events["reduce", 0] = len(re.findall(r"call .*redux.sync", llvm))
    events["barrier", 0] = len(re.findall(r"call .*(?:nvvm.barrier|s.barrier\(|bar.sync)", llvm))
    return +events


@pytest.mark.parametrize(
    ("kernel", "shape", "warps", "dtype"),
    [
        ("row_sums", (1, 1024), 4, np.float32),
        ("row_sums", (2, 256), 4, np.int32),
        ("row_sums", (64, 16), 2, np.float32),
        ("column_maxima", (64, 16), 4, np.float32),
        ("running_sums", (1, 1024), 4, np.float32),
        ("running_sums", (16, 24), 2, np.float32),
        ("transpose", (64, 64), 4, np.float32),
        ("transpose", (128, 256), 8, np.float32),
    ],
)
def test_shuffles_and_barriers_are_those_that_run(simulate, run_listing, kernel, shape, warps, dtype):
    arrays = arrays_for(shape, dtype, dtype)
    results, listing, llvm = simulate(kernel, "sm_90", shape, warps, arrays)
    outcome = run_listing(listing, (1,), arrays)
    np.testing.assert_array_equal(outcome.arrays["out"], results)
    said = Counter(("shuffle", 0) if kind in ("up", "down") else (kind, d) for kind, d in outcome.events)
    assert said and said == exchanges_in(llvm)


@pytest.mark.parametrize(
    ("target", "signs"),
    [
        ("sm_90", ["the producer", "tma_load(left_next, map0", "mbarrier_wait(", "wgmma_m64n128k16(&total"]),
        ("sm_80", ["cp_async<16>(&left_next", "cp_async_wait(1)", "by ldmatrix.x4", "mma_m16n8k16(&total"]),
        ("gfx942", ["warps of 64", "left_shared[", "mfma_m"]),
    ],
)
def test_a_product_shows_its_pipeline_and_instructions(tcc, target, signs):
    aligned = ["a=*fp16:16", "b=*fp16:16", "c=*fp16:16", "N=i32:16", "K=i32:16"]
    listing = tcc(
        "compile", EXAMPLES / "matmul.tk", *aligned, "-t", target, "--guard", "--emit", "simt"
    ).stdout
    assert [sign for sign in signs if sign not in listing] == []
    assert len(listing.splitlines()) < 160


def test_the_sources_names_do_not_clash_with_the_listings(tcc, run_listing, tmp_path):
    source = tmp_path / "kernel.tk"
    source.write_text(
        f"{IMPORTS}@triton.jit\ndef kernel(x, thread):\n"
        "    i = tl.arange(0, 1024)\n    int = tl.load(x + i)\n    index0 = int + thread\n"
        "    d = tl.sum(index0)\n    t0 = tl.cumsum(index0)\n    tl.store(x + i, t0 + \\\n        d)\n"
    )
    listing = tcc("compile", source, "x=*i32:16", "thread=i32", "-t", "sm_80", "--emit", "simt").stdout
    x = np.arange(1024, dtype=np.int32)
    result = run_listing(listing, (1,), {"x": x, "thread": 3}).arrays["x"]
    np.testing.assert_array_equal(result, np.cumsum(x + 3) + np.sum(x + 3))
