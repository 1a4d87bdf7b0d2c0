"""The agent track, with shell scripts for agents."""

import json

import pytest

RIGHT = "echo 'job.case(detail=str(job.request))' >kernel.py"
WRONG = "echo 'job.case(error=9, detail=\"too large\")' >kernel.py"


def verify(name):
    return f'./verify >"$OLDPWD/{name}"; echo $? >>"$OLDPWD/statuses"'


def test_an_agent_verifies_until_its_attempts_are_spent(generate):
    steps = ["cmp - TASK.md || exit", verify("absent"), WRONG, verify("first"), RIGHT, verify("second")]
    generate("--agent", "; ".join([*steps, verify("third")]), "--attempts", 2)
    first, second, third = (
        json.loads((generate.home / each).read_text()) for each in ("first", "second", "third")
    )
    assert (generate.home / "statuses").read_text().split() == ["2", "1", "0", "1"]
    assert (first["passed"], first["error"], first["attempts_left"]) == (
        False,
        "wrong in case 0: too large",
        1,
    )
    assert (second["passed"], second["passed_tests"], second["total_tests"]) == (True, 1, 3)
    assert "no attempts are left" in third["error"]
    assert (generate.stored("attempts"), generate.verdicts()) == ([2], ["correct"])
    final = json.loads((generate.folder / "results/aten__add.0.json").read_text())
    assert final["seed"] != second["seed"]
    assert str(generate.folder / "candidates/sample_0/aten__add.py") in final["cases"][0]["detail"]


@pytest.mark.parametrize(
    "agent, outcome, verdicts",
    [
        (f"{RIGHT}; ./verify; {WRONG}", "answered", ["wrong"]),
        (f"{RIGHT}; exit 1", "answered", ["correct"]),
        (f"{RIGHT}; sleep 600", "timed_out", ["correct"]),
        ("sleep 600", "timed_out", ["timed_out"]),
        ("echo done", "no_code", ["no_code"]),
        ("mkfifo kernel.py", "no_code", ["no_code"]),
        ("echo not logged in >&2; exit 1", "failed", []),
    ],
)
def test_only_the_final_file_is_judged(generate, agent, outcome, verdicts):
    generate("--agent", agent, "--time-limit", 2 if "sleep" in agent else 200, status=0 if verdicts else 1)
    assert (generate.stored("outcome"), generate.verdicts()) == ([outcome], verdicts)


STEP = {
    "type": "step_finish",
    "part": {"tokens": {"input": 5, "output": 2, "reasoning": 1, "cache": {"read": 10}}},
}
RESULT = {"type": "result", "usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 6}}


@pytest.mark.parametrize("events", [[STEP, {"type": "text"}, STEP], [RESULT]])
def test_tokens_come_from_the_transcript(generate, events):
    (generate.home / "transcript").write_text("\n".join(["a warning", *map(json.dumps, events)]))
    generate("--agent", f'{RIGHT}; cat "$OLDPWD/transcript"')
    generator = generate.report()["generator"]
    assert (generator["input_tokens"], generator["output_tokens"]) == (30, 6)
