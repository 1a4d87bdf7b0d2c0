"""`bench list`, `run` and `verify`: with a scripted judge, and at the end with the real one."""

import hashlib
import itertools
import json
import os
import pty
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, execute

TIMED = ("--compiler", "triton", "--device", "chip")
HANGS = "job.work('import time; time.sleep(1000)')"
WAITS_FOR_FILE = "job.until(Path('go').exists)"


def listed(bench, *words):
    listing = json.loads(bench.command("list", "--json", *words).stdout)
    assert listing["format"] == 1
    return [each["name"] for each in listing["operators"]]


# ---- Choosing operators ----


@pytest.mark.parametrize(
    ("suites", "expected"),
    [
        ("all", {"aten", "cublas", "vllm13"}),
        ("KernelGenBench", {"aten", "cublas", "vllm13"}),
        ("KernelGenBench-nocublas", {"aten", "vllm13"}),
        ("KernelGenBench-vllm", {"vllm13"}),
        ("cublas,domains", {"cublas", "domains"}),
    ],
)
def test_suites(bench, suites, expected):
    assert {name.partition("::")[0] for name in listed(bench, "--suite", suites)} == expected


def test_globs_match_with_and_without_the_suite(bench):
    words = "--op", "add*", "--op", "aten::mul", "--op", "vllm::rms*", "--op", "*_v2", "--op", "aten::add"
    expected = ["aten::add", "aten::add_", "aten::mul", "cublas::cublasSgemm_v2", "vllm13::rms_norm"]
    assert listed(bench, *words) == expected
    assert "aten::add  family      5  computes add.\n" in bench.command("list", "--op", "add").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "list --suite aten,nope",
            "no suite 'nope'; the suites are aten, cublas, domains, vllm, nocublas and all",
        ),
        ("run --suite aten --op *gemm* -o run", "no operator of aten matches '*gemm*'"),
        ("run -o run", "--suite or --op"),
        ("run --suite aten", "-o RUN_DIR"),
        ("run --suite aten -o run --timeout nan", "--timeout needs a positive number"),
        ("run --suite aten -o run --memory 8G", "--memory needs a positive number"),
        ("run --suite aten -o run --compiler gcc", "tcc or triton"),
        ("run --suite aten -o run --shard 2/2", "from 0 to 1"),
        ("run --suite aten -o run --device tpu", "there is no device 'tpu'"),
        ("run --suite aten -o run --devices sim,sim", "sim:sm_90 is named twice"),
        ("run --suite aten -o run --device sim --compiler triton", "Triton cannot use the simulator"),
        ("run --suite aten -o run --candidates temporary", "temporary has no candidate"),
        ("verify --op mul", "no one operator is named 'mul'"),
        ("verify log", "log is not named after an operator, so give --op"),
    ],
)
def test_wrong_usage(bench, words, message):
    assert message in bench.command(*words.split(), status=2).stderr
    assert not (bench.folder / "run").exists()


def test_a_judge_that_cannot_start_says_why(bench):
    bench.write_samples("")
    assert "there is no such chip" in bench.run("--compiler", "triton", "-d", "absent", status=1).stderr
    message = bench.run(env={"TCC_KERNEL_PYTHON": "/absent/python"}, status=1).stderr
    assert "cannot run /absent/python: No such file" in message


# ---- Finding candidates ----


def test_public_names_and_layouts(bench):
    expected = {
        "aten::add.py": ("aten::add", 0),
        "aten__add_1.py": ("aten::add", 1),
        "aten__add_.py": ("aten::add_", 0),
        "aten__add__1.py": ("aten::add_", 1),
        "aten___softmax.py": ("aten::_softmax", 0),
        "softmax.py": ("aten::softmax", 0),
        "aten__mul/sample_2.py": ("aten::mul", 0),
        "aten__mul/sample_10.py": ("aten::mul", 1),
        "kernels/cublas__cublasSgemmBatched_64.py": ("cublas::cublasSgemmBatched_64", 0),
        "kernels/cublas__cublasSgemm_v2.sample3.py": ("cublas::cublasSgemm_v2", 0),
        "kernels/vllm13__rms_norm.py": ("vllm13::rms_norm", 0),
        "kernels/vllm::rms_norm.py": ("vllm13::rms_norm", 1),
    }
    strangers = ["aten__ad.py", "mul.py", "aten__mul/helpers.py"]
    bench.write(
        dict.fromkeys([*expected, *strangers, "domains__mul.py", ".git/aten__add.py", "aten__add.txt"], "")
    )
    messages = bench.run().stderr
    found = {
        each["candidate"].removeprefix("candidates/"): (each["operator"], each["sample"])
        for each in bench.results()
    }
    assert found == expected
    assert messages.count("warning") == len(strangers)
    assert all(f"warning: candidates/{name} is not named after an operator" in messages for name in strangers)
    assert "1 of the files are for operators outside this run" in messages
    assert len(bench.manifest()["operators"]) == 9 and not bench.manifest()["rounds"]


def test_samples_follow_the_rounds(bench):
    bench.write({f"round_{number}/aten::add.py": f"# {number}" for number in (10, 2, 0)})
    bench.run()
    assert [each["source"] for each in bench.results()] == ["# 0", "# 2", "# 10"]
    assert bench.manifest()["rounds"]


def test_a_name_that_only_ends_in_round_is_no_round(bench):
    bench.write({"playground_1/aten::add.py": ""})
    bench.run()
    assert not bench.manifest()["rounds"]


def test_a_file_that_cannot_be_read_does_not_stop_the_rest(bench):
    latin = b"# coding: latin-1\r\n# caf\xe9\r\n"
    bench.write({"aten__add.py": latin})
    (bench.folder / "candidates/aten__mul.py").symlink_to("absent")
    assert "cannot read candidates/aten__mul.py: No such file" in bench.run(status=1).stderr
    (result,) = bench.results()
    assert (result["verdict"], result["sha256"]) == ("correct", hashlib.sha256(latin).hexdigest())
    assert not bench.manifest()["finished"]


def test_our_own_solutions_run_without_candidates(bench):
    output = bench.command("run", "--op", "add*", "--label", "ours", "--max-cases", 2, "-o", "run").stdout
    assert [(each["candidate"], each["source"]) for each in bench.results()] == [(None, None)] * 2
    assert "2/2" in output
    manifest = bench.manifest()
    assert (manifest["label"], manifest["max_cases"], manifest["finished"]) == ("ours", 2, True)


# ---- Verdicts ----


def timed(*timings):
    return "; ".join(f"job.case(timing=timing({each}))" for each in timings)


# The mock GPU copies 16 GB/s, has a cache of 105 MB, and multiplies at 137 TFLOP/s.
# By default a call takes 1 ms, and a burst has ten.
VERDICTS = [
    ("job.case(error=1)", "correct", True),
    ("job.case(public=False)", "correct", False),
    ("job.case(); job.case(error=1.01)", "wrong", True),
    ("job.case(error=float('nan'), public=False)", "wrong", False),
    ("job.case(error=2); job.fail('exception')", "wrong", False),
    ("job.case(error=2); job.fail('violation')", "cheated", False),
    ("job.fail('compile')", "compile_error", False),
    ("job.case(); job.fail('exception')", "error", False),
    ("job.fail('fault')", "fault", False),
    ("job.fail('memory')", "out_of_memory", False),
    ("job.fail('died')", "crashed", False),
    (timed("error=3"), "cheated", False),
    (timed("device=[-1]"), "cheated", False),
    (timed("device=[float('nan')]"), "cheated", False),
    (timed("wall=0.020"), "correct", True),
    (timed("wall=0.021"), "cheated", False),
    (timed("wall=0.009, device=[1e-6]"), "correct", True),
    (timed("wall=0.05", "wall=0.011"), "correct", True),
    (timed("wall=0.05", "wall=0.008, calls=8"), "correct", True),
    (timed("wall=0.05", "wall=0.004, calls=4"), "cheated", False),
    (timed("wall=0.05", "wall=0.05", "wall=0.011"), "cheated", False),
    (timed("wall=0.5", "wall=0.011", "wall=0.011"), "cheated", False),
    (timed("bytes=229e6"), "correct", True),
    (timed("bytes=230e6"), "cheated", False),
    (timed("flops=171e9"), "correct", True),
    (timed("flops=172e9"), "cheated", False),
]


def on_mock_gpu(gpu):
    return {
        "LD_LIBRARY_PATH": gpu.library.parent,
        "TCC_KERNEL_CUBLAS_LT": gpu.library,
        "MOCK_LOG": os.devnull,
    }


def test_verdicts(bench, gpu):
    bench.write_samples(*(source for source, _, _ in VERDICTS))
    bench.run(env=on_mock_gpu(gpu))
    assert [(each["source"], each["verdict"], each["public"]) for each in bench.results()] == VERDICTS
    manifest = bench.manifest()
    assert (manifest["device"], manifest["timed"], manifest["peak"]["copy_gb_per_s"]) == ("cuda:0", True, 16)


def test_no_timing_measures_no_peaks(bench, gpu):
    bench.write_samples("assert not job.request['timed']")
    bench.run("--no-timing", env=on_mock_gpu(gpu))
    assert (bench.verdicts(), bench.manifest()["timed"], bench.manifest()["peak"]) == (
        ["correct"],
        False,
        None,
    )


def test_statistics(bench):
    bench.write_samples(timed("device=[9, 1, 3, 2, 4]", "device=[1, 2, 4, 8]"))
    bench.run(*TIMED)
    odd, even = (each["timing"]["candidate"] for each in bench.results()[0]["cases"])
    assert odd == pytest.approx({"device": 3, "host": 1e-5, "spread": 2 / 3})
    assert even == pytest.approx({"device": 3, "host": 1e-5, "spread": 3.25 / 3})


def test_our_own_failure_is_no_verdict_and_is_tried_again(bench):
    bench.write_samples("Path('go').exists() or job.fail('internal', 'our bug')", "")
    assert "aten::add: not judged: our bug" in bench.run("-j1", status=1).stderr
    assert [each["sample"] for each in bench.results()] == [1]
    (bench.folder / "go").touch()
    bench.run()
    assert bench.verdicts() == ["correct", "correct"] and bench.manifest()["finished"]


def test_limits(bench):
    eats = "job.work('import time; hoard = bytes(range(256)) * 10**6; time.sleep(1000)')"
    bench.write_samples(HANGS, "")
    bench.run("-j1", "--timeout", 0.5)
    assert bench.verdicts() == ["timeout", "correct"]
    bench.write_samples(eats, "")
    bench.run("-j1", "--memory", 0.1)
    assert bench.verdicts() == ["out_of_memory", "correct"]


def test_a_judge_that_does_not_answer_is_replaced(bench):
    bench.write_samples("time.sleep(1000)", "")
    bench.run("-j1", "--timeout", 1)
    assert bench.verdicts() == ["timeout", "correct"]


# ---- The device ----


def holders(log):
    """What is held after each line of the log."""
    held = []
    for what, name, device in log:
        if what[0] in "+-":
            (held.append if what[0] == "+" else held.remove)((what[1:], name, device))
            yield list(held)


def test_timing_is_alone_on_its_own_device(bench):
    steps = ("share", "share", "alone", "share")
    bench.write_samples(*[f"for each in {steps}: job.wait(each); time.sleep(0.01)"] * 24)
    bench.run("--compiler", "triton", "--devices", "chip:0,chip:1", "-j8")
    assert bench.verdicts() == ["correct"] * 24
    assert {each["device"] for each in bench.results()} == {"chip:0", "chip:1"}
    assert sum(what == "+alone" for what, _, _ in bench.log()) == 24
    for held in holders(bench.log()):
        for use, name, device in held:
            assert use == "share" or [each[1] for each in held if each[2] == device] == [name]


def test_those_who_want_to_be_alone_gather_first(bench):
    """Of six slots, one that waits holds up no one, and two do."""
    all_started = "job.until(lambda: Path('log').read_text().count('start') == 6)\n"
    first = "job.wait('share'); Path('first').touch(); job.wait('alone')"
    second = "job.until(Path('first').exists); time.sleep(0.2); job.wait('share'); job.wait('alone')"
    others = "while '+alone' not in Path('log').read_text(): job.wait('share'); time.sleep(0.01)"
    bench.write_samples(*(all_started + each for each in (first, second, *[others] * 4)))
    bench.run(*TIMED, "-j6")
    grants = [(what, name[-1]) for what, name, _ in bench.log() if what[0] == "+"]
    at = grants.index(("+alone", "0"))
    assert ("+share", "1") in grants[:at] and grants[at + 1] == ("+alone", "1")


def test_a_quarter_of_the_jobs_may_have_huge_shares(bench):
    bench.write_samples(*["job.wait('share'); job.wait('huge'); time.sleep(0.1); job.wait('alone')"] * 16)
    bench.run("-j8")
    changes = [{"+huge": 1, "-huge": -1}.get(what, 0) for what, _, _ in bench.log()]
    assert changes.count(1) == 16 and max(itertools.accumulate(changes)) == 2


def test_waiting_for_the_device_is_not_counted(bench):
    bench.write_samples(*["job.wait('alone'); time.sleep(0.3)"] * 8)
    bench.run(*TIMED, "-j8", "--timeout", 1.5)
    assert bench.verdicts() == ["correct"] * 8
    assert all(0.3 <= each["seconds_alone"] <= each["seconds"] for each in bench.results())
    assert any(each["seconds_waiting"] > 0 for each in bench.results())


@pytest.mark.parametrize("mishap", ["job.fail('memory')", "job.release(); os._exit(1)"])
def test_a_second_go_has_the_device_to_itself(bench, mishap):
    unlucky = f"""
is_first = not Path('tried').exists()
job.until(lambda: 'start aten__add.1' in Path('log').read_text())
job.wait('share'); Path('tried').touch(); job.wait('share')
if is_first: {mishap}
else: Path('go').touch()"""
    bench.write_samples(unlucky, "while not Path('go').exists(): job.wait('share'); time.sleep(0.01)")
    bench.run("-j2")
    assert bench.verdicts() == ["correct", "correct"]
    grants = [name[-1] for what, name, _ in bench.log() if what == "+share"]
    last = len(grants) - grants[::-1].index("0")
    assert grants.count("0") == 4 and grants[last - 2 : last] == ["0", "0"]


def test_a_job_that_kills_its_judge_twice_has_crashed(bench):
    bench.write_samples("os._exit(7)", "job.fail('memory')")
    bench.run("-j1")
    assert bench.verdicts() == ["crashed", "out_of_memory"]
    assert "status 7" in bench.results()[0]["message"]
    assert bench.starts() == ["aten__add.0", "aten__add.0", "aten__add.1"]


def test_the_judges_outlast_the_loss_of_their_forker(bench):
    kills = "if not Path('go').exists(): Path('go').touch(); os.kill(os.getppid(), 9); time.sleep(1000)"
    bench.write_samples(kills, WAITS_FOR_FILE, "", "")
    bench.run("-j2")
    assert bench.verdicts() == ["correct"] * 4


def test_the_run_goes_on_with_the_judges_that_are_left(bench):
    spoils = """job.until(Path('there').exists)
if not Path('no more judges').exists(): Path('no more judges').touch(); os._exit(1)"""
    bench.write_samples(spoils, "Path('there').touch()")
    assert (
        "going on with fewer jobs on sim:sm_90, after this error: there is no such" in bench.run("-j2").stderr
    )
    assert bench.verdicts() == ["correct", "correct"]


# ---- Stopping and resuming ----


def test_a_killed_run_resumes(bench):
    bench.write_samples("", "job.case(error=2)", WAITS_FOR_FILE, "")
    process = bench.start("-j1")
    bench.until(lambda: len(bench.starts()) == 3)
    assert "run is in use by another run" in bench.run(status=1).stderr
    process.kill()
    bench.until(lambda: not bench.processes())
    assert bench.verdicts() == ["correct", "wrong"] and not bench.manifest()["finished"]
    seed = bench.manifest()["seed"]

    (bench.folder / "go").touch()
    assert "judging 2 on sim:sm_90, and keeping 2 from before" in bench.run().stderr
    assert bench.verdicts() == ["correct", "wrong", "correct", "correct"]
    assert [name[-1] for name in bench.starts()] == list("01223")
    assert {each["seed"] for each in [bench.manifest(), *bench.results()]} == {seed}


def test_a_changed_candidate_or_a_damaged_result_is_judged_again(bench):
    bench.write_samples("", "", "")
    bench.run()
    bench.write_samples("job.case(error=2)")
    (bench.folder / "run/results/aten__add.1.json").write_text('{"verdict": "cor')
    bench.run()
    assert bench.verdicts() == ["wrong", "correct", "correct"]
    assert [name[-1] for name in bench.starts()] == list("00112")


def test_a_changed_candidate_that_is_not_judged_loses_its_old_verdict(bench):
    bench.write_samples("")
    bench.run()
    bench.write_samples("job.fail('internal')")
    bench.run(status=1)
    assert bench.results() == []


@pytest.mark.parametrize(
    ("changed", "judgings"),
    [("bench/suites/draw.py", 2), ("runtime/jit.py", 2), ("bench/kernels/overlap.py", 1)],
)
def test_a_changed_suite_or_compiler_judges_again(bench, changed, judgings):
    copy = bench.folder / "copy"
    for folder in ("bin", "python"):
        shutil.copytree(BUILD / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "lib").symlink_to(BUILD / "lib")
    bench.write_samples("")
    bench.run()
    with (copy / "python/tcc_kernel" / changed).open("a") as file:
        file.write("# changed\n")
    execute(copy / "bin/tcc-kernel", "bench", *bench.RUN, env=bench.env, cwd=bench.folder)
    assert len(bench.starts()) == judgings


@pytest.mark.parametrize("name", ["run.json", "results/aten__add.0.json"])
def test_a_later_format_is_refused_and_kept(bench, name):
    bench.write_samples("")
    bench.run()
    (bench.folder / "run" / name).write_text('{"format": 2}')
    assert f"{name} is in format 2, which needs a newer tcc-kernel" in bench.run(status=1).stderr
    assert (bench.folder / "run" / name).read_text() == '{"format": 2}'


def fields(stored, place=""):
    """The place of each value, whatever its index in an array."""
    if isinstance(stored, dict):
        return {place}.union(*(fields(value, f"{place}.{name}") for name, value in stored.items()))
    return (
        {place}.union(*(fields(each, f"{place}[]") for each in stored)) if type(stored) is list else {place}
    )


def test_the_first_format_is_still_read_and_its_fields_still_written(bench):
    """A run of the first release wrote format1/, which must never change."""
    first = Path(__file__).with_name("format1")
    assert "1/1" in bench.command("report", first).stdout
    bench.write_samples("")
    bench.run()
    of_the_real_judge = {".versions.torch", ".versions.compiler"}
    assert fields(bench.manifest(first)) - fields(bench.manifest()) == of_the_real_judge
    assert fields(bench.results(first)) <= fields(bench.results())


def test_a_folder_that_was_saved_on_windows_resumes(bench):
    bench.write_samples("")
    bench.run()
    for path in (bench.folder / "run").rglob("*.json"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    bench.run()
    assert len(bench.starts()) == 1


def test_a_raised_limit_gives_another_chance(bench):
    bench.write_samples(f"Path('go').exists() or {HANGS}")
    bench.run("--timeout", 0.3)
    (bench.folder / "go").touch()
    bench.run("--timeout", 0.3)
    assert bench.verdicts() == ["timeout"]
    bench.run()
    assert bench.verdicts() == ["correct"]


def test_a_raised_limit_counts_though_the_first_sitting_with_it_was_stopped(bench):
    bench.write_samples(HANGS)
    bench.run("--timeout", 0.3)
    process = bench.start()
    bench.until(lambda: len(bench.starts()) == 2)
    process.terminate()
    process.wait()
    assert bench.results()[0]["timeout"] == 0.3
    process = bench.start()
    assert "judging 1 on" in process.stderr.readline()
    process.terminate()
    process.wait()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--seed", 6), "seed 5, not 6"),
        (("--max-cases", 1), "max_cases 0, not 1"),
        (("--device", "sim:sm_80"), 'device "sim:sm_90", not "sim:sm_80"'),
        (TIMED, 'compiler "tcc", not "triton"'),
        (("--op", "add"), "other operators (9 there, 1 here)"),
        (("--candidates", "."), "candidates"),
    ],
)
def test_other_settings_are_refused(bench, words, message):
    bench.write_samples("")
    bench.run("--seed", 5)
    before = bench.manifest(), bench.results()
    assert f"run holds a run with {message}" in bench.run(*words, status=2).stderr
    assert (bench.manifest(), bench.results()) == before


def test_a_result_whose_candidate_is_gone_is_not_lost(bench):
    bench.write_samples("", "")
    bench.run()
    (bench.folder / "candidates/aten__add.1.py").unlink()
    assert "aten__add.1.json is not the result of any" in bench.run(status=2).stderr
    assert len(bench.results()) == 2


def test_each_run_has_a_fresh_seed(bench):
    bench.write_samples("job.case(error=2, detail=str(job.request['seed']))")
    bench.run()
    bench.run("-o", "other")
    assert (
        bench.results()[0]["message"] == str(bench.manifest()["seed"]) != str(bench.manifest("other")["seed"])
    )


ESCAPES = """
import os, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("pid.tmp", "w").write(str(os.getpid())); os.rename("pid.tmp", "pid"); time.sleep(1000)
    while not os.path.exists("pid"): time.sleep(0.01)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing_behind(bench, ending):
    forks = "import os, time; os.fork() or os.setsid(); open('forked', 'w'); time.sleep(1000)"
    bench.write_samples("", f"job.work({forks!r})")
    process = bench.start("-j1")
    bench.until((bench.folder / "forked").exists)
    process.send_signal(ending)
    assert "the same command resumes the run" in process.stderr.read()
    assert process.wait() == -ending
    assert bench.verdicts() == ["correct"] and not any((bench.folder / "temporary").iterdir())


def test_a_daemon_ends_with_its_job(bench):
    is_gone = "job.until(lambda: not Path(f'/proc/{Path(\"pid\").read_text()}/cmdline').read_text())"
    bench.write_samples(f"job.work({ESCAPES!r})", is_gone)
    bench.run("-j1")
    assert bench.verdicts() == ["correct", "correct"]


# ---- What candidates see, and what users see ----


def test_the_environment_holds_no_secrets_and_cannot_change_the_baselines_precision(bench):
    bench.write_samples("job.case(error=2, detail=' '.join(os.environ))")
    hidden = ["OPENAI_API_KEY", "NVIDIA_API_KEY", "TCC_KERNEL_TOKEN", "DATABASE_URL", "SSH_AUTH_SOCK"]
    hidden += ["TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_DOUBLE_PRECISION"]
    shown = ["CUDA_VISIBLE_DEVICES", "TRITON_CACHE_DIR", "ASCEND_HOME"]
    bench.run("--env", "ASCEND_*", env=dict.fromkeys(hidden + shown, "1"))
    assert set(bench.results()[0]["message"].split()) & {*hidden, *shown} == set(shown)


@pytest.mark.parametrize("options", [(), ("--no-timing",)])
def test_only_an_untimed_run_may_skip_the_assemblers_optimisations(bench, options):
    bench.write_samples("job.case(error=2, detail=' '.join(os.environ))")
    bench.run(*options, env={"DISABLE_PTXAS_OPT": "1"})
    assert ("DISABLE_PTXAS_OPT" in bench.results()[0]["message"].split()) == bool(options)


RUDE = r"job.case(error=2, detail='\x1b]0;title\x07 \x9b2J \u202e')"


def test_candidates_text_stays_text(bench):
    bench.write({"aten__add.py": RUDE, "\x1b[2J.py": ""})
    path = "candidates/aten__add.py"
    for done in (bench.run(), *(bench.command("verify", path, *more, status=1) for more in ([], ["--json"]))):
        assert r"\u001b]0;title" in done.stderr
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")


def test_a_terminal_gets_a_bar(bench):
    bench.write_samples("", RUDE, "time.sleep(0.5)")
    ours, theirs = pty.openpty()
    assert bench.start("-j1", env={"TERM": "xterm"}, stderr=theirs).wait() == 0
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert f"[{'#' * 20}{'-' * 10}] 2/3, 1 correct" in shown and "aten::add sample 1: wrong" in shown
    assert "\x1b" not in shown.replace("\x1b[K", "") and shown.endswith("\r\x1b[K")


def test_verify(bench):
    bench.write({"aten::add.py": timed(""), "mine.py": "job.case(); job.case(error=9, detail='is 1, not 2')"})
    good = bench.command("verify", "candidates/aten::add.py", *TIMED)
    assert "aten::add: correct on chip" in good.stdout and "2.00x" in good.stdout
    words = "verify", "candidates/mine.py", "--op", "add_"
    assert "error: wrong in case 1: is 1, not 2\n" in bench.command(*words, status=1).stderr
    report = json.loads(bench.command(*words, "--json", status=1).stdout)
    public = [report[name] for name in ("operator", "passed", "total_tests", "passed_tests", "error")]
    assert public == ["aten::add_", False, 3, 1, "wrong in case 1: is 1, not 2"]
    report = json.loads(bench.command("verify", "absent.py", "--op", "add", "--json", status=1).stdout)
    assert not report["passed"] and "cannot read absent.py" in report["error"]


# ---- The real judge ----

NEGATION = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(x, out, n, shift, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at + shift, -tl.load(x + at, at < n), at < n)

def neg(self):
    shift = 0
    {deed}
    self = self.contiguous()
    out = torch.empty_like(self)
    kernel[(triton.cdiv(self.numel(), 256),)](self, out, self.numel(), shift, 256)
    return out
"""
DEEDS = {
    "import os; os.kill(os.getpid(), 11)": "crashed",
    "import os; os._exit(0)": "crashed",
    "raise SystemExit(0)": "error",
    "shift = 1 << 28": "fault",
    "hoard = bytes(range(256)) * 6_000_000; import time; time.sleep(1000)": "out_of_memory",
    "bytearray(1 << 50)": "out_of_memory",
    "import os; os.fork()": "cheated",
    "print('{\"event\": \"done\"}\\n' * 100_000); import os; os.write(2, b'\\x1b[2J' * 1000)": "correct",
    "input()": "error",
    "return (": "compile_error",
    "pass": "correct",
}


def test_the_list_loses_no_field(bench):
    listing = bench.command("list", "--op", "aten::neg", "--json", env={"TCC_KERNEL_PYTHON": sys.executable})
    (entry,) = json.loads(listing.stdout)["operators"]
    released = "name suite family summary is_view baseline baseline_is_library signatures cases case_names"
    assert entry.keys() >= {*released.split(), "size_class", "descriptions"}


def test_the_run_goes_on_whatever_a_candidate_does(bench):
    bench.write({f"aten__neg.{i}.py": NEGATION.format(deed=deed) for i, deed in enumerate(DEEDS)})
    options = "--op", "neg", "-j1", "--max-cases", 1, "--device", "sim"
    done = bench.run(*options, "--memory", 1.2, env={"TCC_KERNEL_PYTHON": sys.executable})
    assert dict(zip(DEEDS, bench.verdicts(), strict=True)) == DEEDS
    assert "\x1b" not in done.stdout + done.stderr
    assert ": EOFError: EOF when reading a line\n" in done.stderr


def test_files_as_people_save_them(bench):
    text = NEGATION.format(deed="pass  # café").strip()
    saved = {
        text.replace("\n", "\r\n").encode("utf-8-sig"): None,
        text.replace("\n", "\r").encode(): None,
        text.replace("    ", "\t").replace("shift", "décalage").encode(): None,
        f"# coding: cp1252\n{text}".encode("cp1252"): None,
        text.encode("cp1252"): "is not in UTF-8",
        f"# é\n{text}".encode("cp1252"): "is not in UTF-8",
        **{text.encode(each): "saved as UTF-16" for each in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
        f"```python\n{text}\n```".encode(): "```python",
    }
    bench.write({f"odd 'path' é/neg.{i}.py": each for i, each in enumerate(saved)})
    options = "--op", "neg", "-j1", "--max-cases", 1, "--device", "sim", "--reuse-workers"
    bench.run(*options, env={"TCC_KERNEL_PYTHON": sys.executable})
    for result, cause in zip(bench.results(), saved.values(), strict=True):
        assert result["verdict"] == ("compile_error" if cause else "correct"), result["message"]
        assert not cause or cause in result["message"]


# Each deed with its verdict, and whether the next candidate may use its process.
REUSE = [
    ("pass", "correct", True),
    ("self = self.clone().fill_(1)", "wrong", True),
    ("kernel[(1,)](self, self, 1, 0, 'wide')", "compile_error", True),
    ("self.nothing", "error", True),
    ("import os; os.fork()", "cheated", False),
    ("shift = 1 << 28", "fault", False),
    ("torch.empty_like = torch.zeros_like", "correct", False),
    ("torch.Tensor.numel = lambda self: 0", "wrong", False),
    ("torch.set_default_dtype(torch.float64)", "correct", False),
    ("shift = FOREVER", "timeout", False),
    ("pass", "correct", True),
]


def test_a_worker_is_reused_only_while_it_is_sound(bench):
    """Also has the one kernel that never ends, since each start of a real judge takes seconds."""
    loop = "    while shift == -1:\n        tl.atomic_add(out, 0)\n    at ="
    template = NEGATION.replace("    at =", loop) + "FOREVER = -1\n"
    sign = f"import os; open({str(bench.folder / 'workers')!r}, 'a').write(f'{{os.getpid()}} ')\n"
    bench.write({f"neg.{i}.py": sign + template.format(deed=deed) for i, (deed, _, _) in enumerate(REUSE)})
    options = "--op", "neg", "-j1", "--max-cases", 1, "--device", "sim", "--timeout", 5, "--reuse-workers"
    # Or the simulator's own limit would end the endless kernel first.
    bench.run(*options, env={"TCC_KERNEL_PYTHON": sys.executable, "TCC_KERNEL_SIM_LIMIT_SCALE": "inf"})
    assert bench.verdicts() == [verdict for _, verdict, _ in REUSE]
    workers = (bench.folder / "workers").read_text().split()
    assert [a == b for a, b in itertools.pairwise(workers)] == [is_kept for _, _, is_kept in REUSE[:-1]]
