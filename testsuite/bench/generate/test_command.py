"""Samples, rounds, feedback and resuming, with a scripted generator."""

import json
import os
import signal
import subprocess

import pytest

from harness import COMMAND, ROOT, heed_interrupts, tcc

KEY = "sk-made-up-0123456789"
TIMED = ("--compiler", "triton", "--device", "cpu")


def reply(script):
    return f"```python\ndef add(self): pass\n{script}\n```\n"


RIGHT, WRONG = reply(""), reply("job.case(error=9, detail='result[3] is 1, expected 2')")


def test_samples_are_judged_and_resumed_without_asking_twice(generate, open_page):
    command = generate.replying(WRONG, "No.", RIGHT, RIGHT)
    generate("--command", command, "--samples", 3)
    done = generate("--command", command, "--samples", 4)
    assert generate.asked() == [0, 1, 2, 3]
    assert generate.verdicts() == ["wrong", "no_code", "correct", "correct"]
    run = generate.report()
    assert run["finished"]
    assert len(list(generate.folder.glob("generations/*"))) == 4
    assert [each["first"] for each in run["pass_at_k"]] == [0, 0, 1, 1]
    assert run["pass_at_k"][0]["unbiased"] == 0.5
    assert run["generator"]["outcomes"] == {"answered": 3, "no_code": 1}
    assert "3 answered, 1 no_code" in done.stdout
    tcc("bench", "report", generate.folder, "--html", generate.home / "page.html")
    page = open_page(generate.home / "page.html")
    assert page.locator("table.generators td").first.text_content() == "command echo"
    assert "No." in page.locator("pre.source").all_text_contents()


def test_another_generator_cannot_resume(generate):
    generate("--command", generate.replying(RIGHT))
    assert "holds a run with generator" in generate("--command", "true", status=2).stderr


def test_a_damaged_generation_is_not_paid_for_again_unasked(generate):
    command = generate.replying(RIGHT)
    generate("--command", command)
    (generate.folder / "generations/aten__add.0.json").write_text("{")
    assert "aten__add.0.json is damaged" in generate("--command", command, status=1).stderr
    (generate.folder / "generations/aten__add.0.json").write_text(
        '{"format": 1, "operator": "aten::add", "sample": 1}'
    )
    assert "it is not of sample 0" in generate("--command", command, status=1).stderr
    assert generate.asked() == [0]


def test_a_generation_of_the_first_release_is_not_asked_for_again(generate):
    stored = (ROOT / "testsuite/report/format1/generated/generations/aten__cos.0.json").read_text()
    command = generate.replying(RIGHT, RIGHT)
    (generate.folder / "generations").mkdir(parents=True)
    (generate.folder / "generations/aten__add.0.json").write_text(stored.replace("aten::cos", "aten::add"))
    generate("--command", command, "--samples", 2)
    assert (generate.asked(), generate.verdicts()) == ([1], ["cut_off", "correct"])
    assert (
        json.loads(stored).keys()
        <= json.loads((generate.folder / "generations/aten__add.1.json").read_text()).keys()
    )


def test_rounds_feed_back_and_stop_at_a_success(generate):
    overrun = (
        "job.fail('fault', 'line 7 reads past x') if 'TCC_KERNEL_CHECK' in os.environ else job.case(error=9)"
    )
    broken = reply("job.fail('compile', job.request['candidate'] + ':3: no such name')")
    command = generate.replying("No.", broken, WRONG, reply(overrun), RIGHT, RIGHT)
    generate("--command", command, "--rounds", 2, "--feedback")
    generate("--command", command, "--rounds", 6, "--feedback")
    assert generate.asked() == [0, 1, 2, 3, 4]
    assert generate.verdicts() == ["no_code", "compile_error", "wrong", "wrong", "correct"]
    prompts = generate.stored("prompt")
    assert "last attempt" not in prompts[0]
    assert "could not be judged: the reply has no code" in prompts[1]
    assert "\nkernel.py:3: no such name" in prompts[2]
    assert "job.case(error=9, detail" in prompts[3]
    assert 'in the case "case 0":\nresult[3] is 1, expected 2' in prompts[3]
    assert "simulator" not in prompts[3]
    assert "it gave:\nline 7 reads past x" in prompts[4]
    assert {each["unbiased"] for each in generate.report()["pass_at_k"]} == {None}


def test_rounds_without_feedback_repeat_the_prompt(generate):
    generate("--command", generate.replying(WRONG, WRONG), "--rounds", 2)
    first, second = generate.stored("prompt")
    assert first == second


def test_a_goal_keeps_rounds_going_with_their_times(generate):
    replies = [reply(f"job.case(timing=timing([{seconds}]))") for seconds in (4e-3, 1e-3, 1e-4)]
    generate("--command", generate.replying(*replies), "--rounds", 3, "--feedback", "--goal", 1.5, *TIMED)
    assert generate.asked() == [0, 1]
    assert "- case 0: 4000.0 us against 2000.0 us" in generate.stored("prompt")[1]
    assert generate.report()["scores"]["speedup"]["mean"] == 2


@pytest.mark.parametrize(
    "level, has_summary, has_example", [(1, True, True), (2, True, False), (3, False, False)]
)
def test_the_prompt_arrives_at_each_level(generate, level, has_summary, has_example):
    generate("--command", "cat /dev/stdin >prompt; echo $TCC_KERNEL_OPERATOR >/dev/stdout", "--level", level)
    prompt = (generate.home / "prompt").read_text()
    assert (generate.stored("prompt"), generate.stored("reply")) == ([prompt], ["aten::add\n"])
    assert "- add(Tensor self)\n" in prompt
    assert ("computes add" in prompt, "twice_kernel" in prompt) == (has_summary, has_example)


def test_what_got_no_answer_is_recorded_and_asked_for_again(generate):
    faults = "case $TCC_KERNEL_SAMPLE in 0) echo busy >&2; exit 3;; 1) sleep 600;; esac"
    command = f"[ -e repaired ] || {faults}; {generate.replying(RIGHT, RIGHT)}"
    done = generate("--command", command, "--samples", 2, "--time-limit", 3, status=1)
    assert "2 of the requests got no answer" in done.stderr
    assert generate.stored("outcome") == ["failed", "timed_out"]
    assert generate.stored("message") == ["it exited with status 3: busy", "it was stopped after 3 s"]
    assert (generate.report()["finished"], generate.verdicts()) == (False, [])
    (generate.home / "repaired").touch()
    generate("--command", command, "--samples", 2)
    assert generate.stored("earlier_outcomes") == [["failed"], ["timed_out"]]
    assert (generate.report()["finished"], generate.verdicts()) == (True, ["correct"] * 2)


def test_a_missing_program_stops_the_run_at_once(generate):
    done = generate("--command", "./absent", "--samples", 9, "--parallel", 1, status=1)
    assert "the generator cannot be used" in done.stderr
    assert generate.stored("outcome") == ["failed"]


def test_a_flood_is_cut_off(generate):
    generate("--command", "head -c 20000000 /dev/zero; sleep 600")
    assert generate.verdicts() == ["cut_off"]


def test_keys_reach_the_generator_and_nothing_else(generate):
    code = "printf 'def add(): pass # %s\\njob.fail(\"exception\", str(os.environ))\\n' $MY_API_KEY"
    command = f"LITERAL=sk-in-the-line; echo $MY_API_KEY >&2; [ $TCC_KERNEL_SAMPLE = 0 ] && {code}"
    done = generate("--command", command, "--samples", 2, env={"MY_API_KEY": KEY + "\n"}, status=1)
    assert "# REDACTED" in generate.stored("source")[0]
    assert generate.stored("message")[1] == "it exited with status 1: REDACTED"
    assert generate.mentions(KEY) == generate.mentions("sk-in-the-line") == []
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize("value", [f"Bearer {KEY}", f"-----BEGIN KEY-----\r\n{KEY}\r\n"])
def test_a_key_with_spaces_or_lines_is_removed(generate, value):
    generate("--command", 'echo "$MY_AUTH"', env={"MY_AUTH": value})
    assert "REDACTED" in generate.stored("reply")[0] and generate.mentions(KEY) == []


@pytest.mark.parametrize("value", [f'"a {KEY}"', f"'a \" {KEY}'", f"a\\ {KEY}", f"$(echo {KEY})"])
def test_a_key_in_the_command_is_not_taken_for_its_name(generate, value):
    generate("--command", f"HEADER={value} /bin/true")
    assert generate.report()["generator"]["name"] == "true"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_a_reply_that_was_not_judged_yet(bench, generate, ending):
    flag = generate.home / "judging"
    command = generate.replying(
        reply(f"if not os.path.exists('{flag}'): open('{flag}', 'w'); time.sleep(600)")
    )
    environment = {
        name: str(value) for name, value in (os.environ | generate.env).items() if value is not None
    }
    words = [COMMAND, *generate.words, "--command", command]
    with subprocess.Popen(
        words, env=environment | {"TMPDIR": generate.home}, cwd=generate.home, preexec_fn=heed_interrupts
    ) as first:
        bench.until(flag.exists)
        first.send_signal(ending)
    generate("--command", command)
    assert (generate.asked(), generate.verdicts()) == ([0], ["correct"])


@pytest.mark.parametrize(
    "words, message",
    [
        ("", "give one of --model, --command and --agent"),
        ("--command a --agent b", "give one of --model, --command and --agent"),
        ("--command a --samples 2 --rounds 2", "not both"),
        ("--command a --feedback", "need --rounds"),
        ("--command a --temperature 1", "need --model"),
        ("--command a --attempts 1", "needs --agent"),
        ("--command a --level 4", "from 1 to 3"),
        ("--model a --base-url http://127.0.0.1:9 --provider other", "openai or anthropic"),
    ],
)
def test_wrong_usage(generate, words, message):
    assert message in generate(*words.split(), status=2).stderr
    assert not generate.folder.exists()
