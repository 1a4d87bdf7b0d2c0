"""The counts of `explain` against the addresses that the simulator really uses."""

import runpy

import numpy as np
import pytest

import check
from harness import ROOT
from traces import explained_counts, traced_counts

CASES = ROOT / "testsuite/cases/kernels"
COUNTER_KERNELS = ROOT / "bench/scripts/counter_kernels.py"
TARGETS = ["sm_90", "sm_80", "gfx942"]


def compare(tcc, explain, tmp_path, common, values, types, programs):
    """Returns how many kinds of access were compared."""
    trace = tmp_path / "trace.csv"
    trace.unlink(missing_ok=True)
    tcc(
        "run",
        *common,
        "--device=sim",
        *values,
        env={"TCC_KERNEL_SIM_TRACE": trace, "TCC_KERNEL_CHECK_FACTS": None},
    )
    compared = 0
    for program in programs:
        facts = explain(*common, *types, f"--program={program}")
        if not facts["example"]["is_complete"]:
            continue
        ours, real = explained_counts(facts), traced_counts(trace, facts)
        for finding in facts["findings"]:
            # For AMD, an atomic is two rows of the trace, and LLVM sinks its result's load into branches.
            is_blurred = facts["target"].startswith("gfx") and (
                finding.get("kind") == "atomic" or finding.get("subject") == "one thread's result"
            )
            if finding.get("depends_on_data") or is_blurred:
                for counts in (ours, real):
                    counts.pop((finding["line"], finding["type"], finding["kind"]), None)
        assert ours == real, common
        compared += len(ours)
    return compared


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name", ["coalesced", "strided", "misaligned", "transposed", "conflicting", "reducing"]
)
def test_the_kernels_that_nsight_compute_measures(tcc, explain, tmp_path, name, target):
    module = runpy.run_path(COUNTER_KERNELS)
    (launch,) = (each for each in module["LAUNCHES"] if each.kernel == name)
    common = [COUNTER_KERNELS, "--kernel", name, "--target", target, f"--grid={launch.programs}"]
    integers = [f"{key}={value}" for key, value in launch.integers.items()]
    values = [f"{buffer}=zeros:fp32:{module['BUFFER_ELEMENTS']}" for buffer in ("x", "out")] + integers
    types = ["x=*fp32:16", "out=*fp32:16", *(f"--example={each}" for each in integers)]
    assert compare(tcc, explain, tmp_path, common, values, types, range(launch.programs)) >= 2


def case_words(job, folder):
    """What `run` and `explain` have in common, and then the arguments of each."""
    common = [job.source, "--kernel", job.case.kernel, "--grid", ",".join(map(str, job.case.grid))]
    common += [f"--{name.replace('_', '-')}={value}" for name, value in job.options().items()]
    buffers, values, types = job.buffers(), [], []
    for name, kind in job.signature().items():
        literal = f"{name}={job.case.args[name]!r}" if name not in buffers else f"{name}={folder / name}.npy"
        values.append(literal)
        if name in buffers:
            np.save(folder / name, buffers[name])
            types.append(f"{name}={kind}:16")
        elif kind in ("i32", "i64"):
            types.append(f"--example={literal}")
        else:
            types.append(literal if kind == "constexpr" else f"{name}={kind}")
    return common, values, types


def stems_and_targets():
    """Those with a target of their own cover each way of using memory. The rest meet it in `make sweep`."""
    always = {
        "sm_90": ["lang_attention", "core_cumsum", "lang_sort_gather", "core_atomics", "lang_shapes"],
        "sm_80": ["core_matmul", "beyond_odd_dot", "lang_dot_kinds", "core_reduce"],
        "gfx942": ["core_matmul", "core_pointwise", "core_softmax", "lang_paged_gather"],
    }
    for stem in sorted(path.stem for path in CASES.glob("*.tk")):
        for target in TARGETS:
            if not ("gfx" in target and "ptx" in stem):
                yield pytest.param(
                    stem, target, marks=pytest.mark.slow if stem in always[target] else pytest.mark.sweep
                )


@pytest.mark.parametrize(("stem", "target"), list(stems_and_targets()))
def test_the_last_program_of_a_case(tcc, explain, tmp_path, stem, target):
    jobs, _ = check.collect([CASES], stem)
    assert jobs
    for job in {job.case.kernel: job for job in reversed(jobs)}.values():
        common, values, types = case_words(job, tmp_path)
        last = ",".join(str(extent - 1) for extent in job.case.grid)
        compare(tcc, explain, tmp_path, [*common, "--target", target], values, types, [last])


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_every_case_is_explained(explain, tmp_path, target):
    jobs, _ = check.collect([CASES], "*")
    for job in {(job.source, job.case.kernel): job for job in jobs}.values():
        if "gfx" in target and "ptx" in job.source.stem:
            continue
        common, _, types = case_words(job, tmp_path)
        # With no example and no alignment, accesses have the most versions and remedies.
        unknown = [f"{name}={kind}" for name, kind in job.signature().items() if kind != "constexpr"]
        constants = [word for word in types if job.signature().get(word.split("=")[0]) == "constexpr"]
        findings = explain(*common, "--target", target, *unknown, *constants)["findings"]
        accesses = [each for each in findings if each["type"] == "global"]
        assert accesses, job.name
        assert all(each["reason"] for each in accesses if each["layout"] is not None), job.name


def test_a_trace_that_cannot_be_written_is_an_error(tcc, tmp_path):
    words = [ROOT / "examples/add.tk", "--grid=1", "--device=sim", "n=8"]
    words += [f"{name}=zeros:fp32:8" for name in ("x", "y", "out")]
    done = tcc("run", *words, status=1, env={"TCC_KERNEL_SIM_TRACE": tmp_path / "missing/trace.csv"})
    assert "cannot write the file that TCC_KERNEL_SIM_TRACE names" in done.stderr
