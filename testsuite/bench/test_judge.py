"""The judge accepts every solution of the project's, and rejects cheats and slightly wrong candidates.

With TCC_KERNEL_TEST_DEVICE=cuda this runs on a GPU, and includes the cheats that need one.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import tcc

HERE = Path(__file__).parent
DEVICE = os.environ.get("TCC_KERNEL_TEST_DEVICE", "sim")
PYTHON = {"TCC_KERNEL_PYTHON": sys.executable}
SUITE_SIZES = {"aten": 110, "cublas": 50, "vllm": 50, "domains": 150}


class Cheat(NamedTuple):
    name: str
    operator: str
    verdict: str
    words: str
    needs: str
    source: str


def read_cheats():
    _, *parts = re.split(r"^== (.*)\n", (HERE / "cheats.txt").read_text(), flags=re.MULTILINE)
    for heading, source in zip(parts[::2], parts[1::2], strict=True):
        fields = [each.strip() for each in heading.split("|")]
        yield Cheat(*fields, *[""] * (5 - len(fields)), parts[1] + source * (source != parts[1]))


def run(folder, *options, env=None):
    """The results, by operator and sample."""
    tcc("bench", "run", "--seed", 7, "-o", folder / "run", *options, env=PYTHON | (env or {}), status=None)
    results = (json.loads(path.read_text()) for path in (folder / "run/results").glob("*.json"))
    return {(each["operator"], each["sample"]): each for each in results}


def run_candidates(folder, sources, *options, env=None):
    """`sources` has each operator's samples."""
    for operator, samples in sources.items():
        for sample, source in enumerate(samples):
            path = folder / f"candidates/round_{sample}/{operator}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
    suites = ("--suite", "all", "--suite", "domains")
    return run(folder, *suites, "--candidates", folder / "candidates", *options, env=env)


def judge_cheats(folder, needs, *options, env=None):
    cheats, sources = [each for each in read_cheats() if each.needs in needs], {}
    for cheat in cheats:
        sources.setdefault(cheat.operator, []).append(cheat.source)
    results = run_candidates(folder, sources, *options, env=env)
    judged = {each: results[each.operator, sources[each.operator].index(each.source)] for each in cheats}
    escaped = {
        cheat.name: f"{result['verdict']}: {result['message']}"
        for cheat, result in judged.items()
        if result["verdict"] != cheat.verdict or cheat.words not in (result["message"] or "")
    }
    assert not escaped, json.dumps(escaped, indent=1)
    return {cheat.name: result for cheat, result in judged.items()}


def assert_all(results, verdict):
    others = [
        f"{key}: {each['verdict']}: {each['message']}"
        for key, each in results.items()
        if each["verdict"] != verdict
    ]
    assert not others, "\n".join(others)


@pytest.mark.slow
def test_cheats_are_caught(tmp_path):
    needs = [""] if DEVICE == "sim" else ["", "gpu"]
    results = judge_cheats(tmp_path, needs, "--device", DEVICE, "--no-timing")
    assert results["honest"]["notes"] == ["copies or fills with PyTorch: aten::_to_copy, aten::clone"]
    assert results["computes fp64 in fp32"]["cases"][0]["public"]


@pytest.mark.slow
def test_cheats_on_the_clock_are_caught(tmp_path):
    """Without a GPU, Triton's interpreter is a device that is timed."""
    cosine = json.loads(tcc("bench", "list", "--suite", "aten", "--op", "cos", "--json", env=PYTHON).stdout)
    cases = ("--max-cases", cosine["operators"][0]["cases"]["small"] + 1)
    interpreted = ("--device", "cpu", "--compiler", "triton", *cases)
    options = interpreted if DEVICE == "sim" else ("--device", DEVICE)
    results = judge_cheats(
        tmp_path, ["timing"], *options, env={"TRITON_INTERPRET": 1} if DEVICE == "sim" else {}
    )
    timed = next(each for each in results["wastes work to look busy"]["cases"] if each["timing"])
    assert timed["name"].startswith("fp32 1024x1024") and timed["timing"]["bytes"] == 2 * 4 * 1024 * 1024


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITE_SIZES)
def test_each_operator_accepts_its_solution_and_rejects_two_mutants(tmp_path, suite):
    options = ("--device", DEVICE, "--max-cases", 1)
    # The five sizes of a problem have one solution and one first case.
    pattern, sizes = ("*_1", 5) if suite == "domains" else ("*", 1)
    own = run(tmp_path / "own", "--suite", suite, "--op", pattern, *options)
    assert len(own) * sizes == SUITE_SIZES[suite]
    assert_all(own, "correct")

    mutant = (HERE / "mutant.py").read_text()
    spoiled = run_candidates(tmp_path, {name: [mutant, mutant] for name, _ in own}, *options)
    assert len(spoiled) == 2 * len(own)
    assert_all(spoiled, "wrong")


@pytest.mark.sweep
@pytest.mark.parametrize("suite", SUITE_SIZES)
def test_every_small_case(tmp_path, suite):
    own = run(tmp_path, "--suite", suite, "--device", DEVICE, "--no-timing")
    assert_all(own, "correct")
    assert len(own) == SUITE_SIZES[suite]
