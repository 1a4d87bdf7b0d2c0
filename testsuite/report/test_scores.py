"""The scores, against arithmetic that shares nothing with the product's."""

import itertools
from statistics import fmean, geometric_mean

import pytest
from pytest import approx

from harness import tcc
from stored import COPY_RATE, RATES, case, operator, random_run, report, result, samples_of, write_run


def timings(sample, size=None):
    return [each["timing"] for each in sample["cases"] if each["timing"] and size in (None, each["size"])]


def speedup(sample, size=None):
    return geometric_mean(t["baseline"]["device"] / t["candidate"]["device"] for t in timings(sample, size))


def roofline(timing):
    """In the form of rates, where the product compares times."""
    seconds = timing["candidate"]["device"]
    if not timing["flops"]:
        return min(1, timing["bytes"] / seconds / COPY_RATE)
    attainable = min(RATES[timing["precision"]], timing["flops"] / timing["bytes"] * COPY_RATE)
    return min(1, timing["flops"] / seconds / attainable)


def winners(operators, results):
    """The fastest correct sample of each that has one, by name."""
    names = {each["name"] for each in operators}
    correct = [each for each in results if each["operator"] in names and each["verdict"] == "correct"]
    return {each["operator"]: each for each in sorted(correct, key=speedup)}


def comparable(operators):
    return [each for each in operators if not each["is_view"] and each["baseline_is_library"]]


def mean_of(values, mean=geometric_mean):
    return {"mean": approx(mean(values)) if values else None, "operators": len(values)}


def check_scores(scores, operators, results):
    assert scores["operators"] == len(operators)
    assert scores["correct"] == len(winners(operators, results))
    for key in ("compiled", "public"):
        assert scores[key] == sum(any(s[key] for s in samples_of(each, results)) for each in operators)
    best = winners(comparable(operators), results).values()
    assert scores["comparable"] == len(comparable(operators))
    assert scores["speedup"] == mean_of([speedup(each) for each in best])
    for size in ("medium", "large"):
        assert scores[f"speedup_{size}"] == mean_of([speedup(s, size) for s in best if timings(s, size)])
    hosts = [geometric_mean(t["candidate"]["host"] for t in timings(each)) for each in best]
    assert scores["host_seconds"] == mean_of(hosts)
    for point in scores["fast_p"]:
        assert point["share"] == approx(sum(speedup(s) > point["p"] for s in best) / scores["comparable"])
    kernels = [each for each in operators if not each["is_view"]]
    stand_ins = winners([each for each in kernels if not each["baseline_is_library"]], results)
    assert scores["stand_in_speedup"] == mean_of([speedup(each) for each in stand_ins.values()])
    rooflines = [fmean(map(roofline, timings(each))) for each in winners(kernels, results).values()]
    assert scores["roofline"] == mean_of(rooflines, fmean)
    large = filter(None, (timings(each, "large") for each in winners(kernels, results).values()))
    assert scores["roofline_large"] == mean_of([fmean(map(roofline, each)) for each in large], fmean)
    assert scores["roofline_of_all"] == approx(sum(rooflines) / len(kernels))


@pytest.mark.parametrize("seed", range(3))
def test_scores_of_a_run_and_of_each_group(tmp_path, seed):
    operators, results = random_run(seed)
    (run,) = report(write_run(tmp_path, operators, results))["runs"]
    check_scores(run["scores"], operators, results)
    assert len(run["groups"]) == 2 + 6
    for group in run["groups"]:
        members = [
            o for o in operators if o["suite"] == group["suite"] and group["family"] in (None, o["family"])
        ]
        check_scores(group, members, results)
    counted = {
        each["name"]: each["counted_sample"] for each in run["operators"] if each["verdict"] == "correct"
    }
    assert counted == {name: each["sample"] for name, each in winners(operators, results).items()}


def test_pass_at_k_by_counting_every_subset(tmp_path):
    operators, results = random_run(7)
    (run,) = report(write_run(tmp_path, operators, results[::-1]))["runs"]
    outcomes = [[s["verdict"] == "correct" for s in samples_of(each, results)] for each in operators]
    assert run["pass_at_k"] == [
        {
            "k": k,
            "first": approx(fmean(any(each[:k]) for each in outcomes)),
            "unbiased": approx(
                fmean(fmean(map(any, itertools.combinations(o, k))) if o else 0 for o in outcomes)
            ),
        }
        for k in range(1, 6)
    ]


@pytest.mark.parametrize("rounds, unbiased", [(False, [0.75, None]), (True, [None, None])])
def test_the_estimator_needs_k_independent_samples(tmp_path, rounds, unbiased):
    results = [result("a::x"), result("a::y", 0, "wrong"), result("a::y", 1)]
    (run,) = report(write_run(tmp_path, [operator("a::x"), operator("a::y")], results, rounds=rounds))["runs"]
    assert [each["first"] for each in run["pass_at_k"]] == [0.5, 1]
    assert [each["unbiased"] for each in run["pass_at_k"]] == unbiased


@pytest.mark.parametrize(("samples", "ks"), [(1, {1}), (2, {1, 2}), (5, {1, 3})])
def test_tasks_are_scored_over_no_more_samples_than_there_are(tmp_path, samples, ks):
    results = [result("a::x", sample) for sample in range(samples)]
    (run,) = report(write_run(tmp_path, [operator("a::x", size_class=1)], results))["runs"]
    assert {each["k"] for each in run["task_scores"]} == ks


def test_without_a_correct_sample_the_last_that_compiled_counts(tmp_path):
    results = [result("a::x", *each) for each in enumerate(["timeout", "wrong", "compile_error"])]
    (entry,) = report(write_run(tmp_path, [operator("a::x")], results))["runs"][0]["operators"]
    assert (entry["verdict"], entry["counted_sample"], entry["speedup"]) == ("wrong", 1, None)


@pytest.mark.parametrize(
    "run, changes",
    [
        ({"peak": None}, {}),
        ({}, {"device_model": "Another card"}),
        ({}, {"cases": [case(flops=1e9, precision="fp64")]}),
    ],
)
def test_no_roofline_score_without_the_ceiling(tmp_path, run, changes):
    scores = report(write_run(tmp_path, [operator("a::x")], [result("a::x", **changes)], **run))["runs"][0][
        "scores"
    ]
    assert scores["roofline"] == mean_of([])
    assert scores["roofline_of_all"] is None
    assert scores["speedup"] == mean_of([2])


def test_a_time_of_zero_gives_no_speedup(tmp_path):
    cases = [case(seconds=0), case(baseline=0), case()]
    (run,) = report(write_run(tmp_path, [operator("a::x")], [result("a::x", cases=cases)]))["runs"]
    assert run["scores"]["speedup"] == mean_of([2])


def test_an_untimed_run_reports_no_speed(tmp_path):
    folder = write_run(tmp_path, *random_run(0), timed=False)
    table = tcc("bench", "report", folder).stdout
    assert "Nothing was timed" in table
    assert not any(word in table for word in ("Speedup", "Roofline", "fast_", "Host", "Coverage"))
    assert {each["share"] for each in report(folder)["runs"][0]["scores"]["fast_p"]} == {None}


def test_runs_are_compared_on_their_common_operators(tmp_path):
    runs = [random_run(1), random_run(2, count=30)]
    folders = [write_run(tmp_path / str(index), *run) for index, run in enumerate(runs)]
    untimed = write_run(tmp_path / "untimed", runs[0][0], [], timed=False)
    found = report(untimed, *folders)
    assert found["common_operators"] == 30
    assert found["runs"][0]["common"] == {"correct": 0, "speedup": mean_of([]), "over_first": mean_of([])}
    best = [winners(comparable(runs[1][0]), results) for _, results in runs]
    common = best[0].keys() & best[1].keys()

    def times(sample):
        return {c["name"]: c["timing"]["candidate"]["device"] for c in sample["cases"] if c["timing"]}

    for run, ours, (_, results) in zip(found["runs"][1:], best, runs, strict=True):
        pairs = [(times(best[0][name]), times(ours[name])) for name in common]
        ratios = [[first[name] / own[name] for name in first.keys() & own.keys()] for first, own in pairs]
        assert run["common"] == {
            "correct": len(winners(runs[1][0], results)),
            "speedup": mean_of([speedup(ours[name]) for name in common]),
            "over_first": mean_of([geometric_mean(each) for each in ratios if each]),
        }
