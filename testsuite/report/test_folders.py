"""Reading run folders: shards, unfinished runs, and files that are damaged or too new."""

import json
import shutil

import pytest
from pytest import approx

from harness import tcc
from stored import case, operator, random_run, report, result, samples_of, write_run


def write_shards(folder, count=3, **changes):
    operators, results = random_run(0)
    for index in range(count):
        own = operators[index::count]
        settings = {"shard": {"index": index, "count": count}, "seed": index, "device": f"cuda:{index}"}
        yield write_run(
            folder / str(index), own, sum((samples_of(o, results) for o in own), []), **settings | changes
        )


def test_shards_score_as_the_whole_run_and_nothing_counts_twice(tmp_path):
    shards = list(write_shards(tmp_path))
    again = shutil.copytree(shards[1], tmp_path / "again")
    shutil.copy(shards[0] / "results/0.json", shards[0] / "results/0 copy.json")
    whole, merged = report(write_run(tmp_path / "whole", *random_run(0)), *shards, again, f"{shards[2]}/")[
        "runs"
    ]
    assert merged["finished"]
    assert merged["scores"]["correct"] == whole["scores"]["correct"]
    assert merged["scores"]["speedup"] == approx(whole["scores"]["speedup"])
    assert merged["pass_at_k"] == [approx(each) for each in whole["pass_at_k"]]
    repeats = len(list(again.glob("results/*"))) + 1
    assert f"Results that are stored twice, and count once: {repeats}." in merged["remarks"]


def test_a_missing_shard_is_said(tmp_path):
    (run,) = report(*list(write_shards(tmp_path))[1:])["runs"]
    assert not run["finished"]
    assert "This run is incomplete: it has 2 of its 3 shards." in run["remarks"]


@pytest.mark.parametrize(
    "change",
    [{"compiler": "triton"}, {"device_model": "Another card"}, {"label": "after"}, {"dataset": "another"}],
)
def test_shards_of_two_runs_stay_apart(tmp_path, change):
    a, b = list(write_shards(tmp_path / "a", 2)), list(write_shards(tmp_path / "b", 2, **change))
    runs = report(a[0], b[1], b[0], a[1])["runs"]
    assert [set(each["folders"]) for each in runs] == [set(map(str, a)), set(map(str, b))]


def test_shards_from_mixed_cards_merge(tmp_path):
    a, b = (
        list(write_shards(tmp_path / "a", 2)),
        list(write_shards(tmp_path / "b", 2, device_model="Another card")),
    )
    (run,) = report(a[0], b[1])["runs"]
    assert (run["device_model"], run["finished"]) == ("A card + Another card", True)


def test_one_shard_with_two_sets_of_candidates_is_refused(tmp_path):
    shard = {"index": 0, "count": 2}
    folders = [
        write_run(tmp_path / s, [operator("a::x")], [result("a::x", sha256=s)], shard=shard) for s in "ab"
    ]
    assert "judged different candidates for a::x" in tcc("bench", "report", *folders, status=2).stderr


def test_an_unfinished_run_says_so(tmp_path):
    folder = write_run(tmp_path, [operator("a::x"), operator("a::y")], [result("a::x")], finished=False)
    table = tcc("bench", "report", folder).stdout
    assert "This run is unfinished" in table
    assert "over 1 of 2 operators" in table
    shutil.rmtree(folder / "results")
    assert report(folder)["runs"][0]["scores"]["attempted"] == 0


def test_a_run_of_no_operators(tmp_path):
    tcc("bench", "report", write_run(tmp_path, [], []), "--html", tmp_path / "page.html")
    assert "nan" not in (tmp_path / "page.html").read_text().partition("<script>")[0]
    assert report(tmp_path)["runs"][0]["scores"]["operators"] == 0


def test_what_editors_and_archives_add_changes_nothing(tmp_path):
    folder = write_run(tmp_path, *random_run(0, count=4))
    expected = report(folder)
    for path in folder.rglob("*.json"):
        text = json.dumps(json.loads(path.read_text()) | {"a later field": [1]}, indent=2) + "\n"
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    for name in ("._0.json", ".tcc-0123.tmp", "0.json~"):
        (folder / "results" / name).write_bytes(b"\0\5")
    assert report(folder) == expected


def changed(**changes):
    return json.dumps(result("a::x") | changes)


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is damaged: it is not JSON"),
        (changed()[:100], "is damaged: it is not JSON"),
        ("[" * 9999, "is damaged: it is not JSON"),
        ("\0" * 99, "is damaged: it is not JSON"),
        ("null", "is damaged: it is not one JSON object"),
        (changed() + changed(), "is damaged: it is not one JSON object"),
        ('{"format": 2, "verdict": {}}', "is in format 2, which needs a newer tcc-kernel"),
        (changed(format=None), 'is damaged: "format" is missing'),
        (changed(verdict=None), 'is damaged: "verdict" is missing'),
        (changed(sample=-1), 'is damaged: "sample" is out of range'),
        (changed(sample=2**30), 'is damaged: "sample" is out of range'),
        (changed(sample="0"), 'is damaged: "sample" needs a whole number'),
        (changed(cases={}), 'is damaged: "cases" needs a list'),
        (changed(cases=[None]), 'is damaged: "cases" needs an object'),
        (changed(cases=[case(seconds=-1)]), 'is damaged: "device" is negative'),
    ],
    ids=range(15),
)
def test_a_bad_result_is_named(tmp_path, text, message):
    (write_run(tmp_path, [operator("a::x")], []) / "results/bad.json").write_text(text)
    done = tcc("bench", "report", tmp_path, status=1)
    assert done.stderr.startswith(f"error: {tmp_path}/results/bad.json {message}")
    assert done.stdout == ""


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"format": 7}, "is in format 7"),
        ({"shard": {"index": 2, "count": 2}}, "is damaged: there is no shard 2 of 2"),
        ({"peak": 3}, 'is damaged: "peak" needs an object'),
    ],
)
def test_a_bad_run_file_is_named(tmp_path, changes, message):
    folder = write_run(tmp_path, [operator("a::x")], [], **changes)
    assert f"{folder}/run.json {message}" in tcc("bench", "report", folder, status=1).stderr


def test_wrong_usage(tmp_path):
    assert "name a run folder" in tcc("bench", "report", status=2).stderr
    assert "it has no run.json" in tcc("bench", "report", tmp_path, status=2).stderr
    assert "it does not exist" in tcc("bench", "report", tmp_path / "absent", status=2).stderr
    assert "standard output" in tcc("bench", "report", tmp_path, "--json", "--csv", "-", status=2).stderr
