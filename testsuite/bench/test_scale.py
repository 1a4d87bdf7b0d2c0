"""Shards, `bench serve`, the Verifier, and a Ray cluster."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, execute

PACKAGE = {"PYTHONPATH": str(BUILD / "python")}


def test_shards_cover_the_run_once(bench):
    bench.write(
        {f"{name}.{sample}.py": "" for name in ("add", "add_", "softmax", "rms_norm") for sample in (0, 1)}
    )
    for index in range(3):
        bench.run("--shard", f"{index}/3", "-o", f"shard{index}")
    assert len(bench.starts()) == len(set(bench.starts())) == 8
    assert [len(bench.manifest(f"shard{index}")["operators"]) for index in range(3)] == [3, 3, 3]
    assert re.search(r"Correct +4/9", bench.command("report", "shard0", "shard1", "shard2").stdout)
    assert "holds a run with shard" in bench.run("--shard", "1/3", "-o", "shard0", status=2).stderr


def test_devices_are_numbers_of_gpus_of_one_model(bench, amd_gpu):
    bench.write_samples("", "")
    bench.run(
        "--devices",
        "0,1",
        "--no-timing",
        env={"LD_LIBRARY_PATH": amd_gpu.library.parent, "TCC_KERNEL_HIP": "", "MOCK_LOG": os.devnull},
    )
    assert bench.manifest()["device"] == "hip:0,hip:1"
    assert {each["device"] for each in bench.results()} == {"hip:0", "hip:1"}
    mixed = bench.run("--compiler", "triton", "--devices", "cpu,chip", "-o", "mixed", status=2)
    assert "must be alike" in mixed.stderr


def test_serve_answers_every_line(bench):
    jobs = [
        {"id": "right", "operator": "add", "source": "", "seed": 7},
        {"id": "wrong", "operator": "aten::add", "source": "job.case(error=2)"},
        {"id": "own", "operator": "aten::add", "source": None},
        {"id": "misspelt", "operator": "aten::add", "code": ""},
        {"id": "unknown", "operator": "aten::nope", "source": ""},
        {"id": "number", "operator": "aten::add", "source": 1},
        {"id": "ours", "operator": "aten::add", "source": "job.fail('internal')"},
    ]
    lines = "\n".join(["[1]", "{broken", "", *map(json.dumps, jobs)])
    greeting, *replies = map(json.loads, bench.command("serve", "-j2", input=lines).stdout.splitlines())
    assert (greeting["event"], greeting["jobs"], greeting["device"]) == ("ready", 2, "sim:sm_90")
    verdicts = {each["id"]: each["verdict"] for each in replies if "error" not in each}
    assert verdicts == {"right": "correct", "wrong": "wrong", "own": "correct"}
    assert len(replies) == len(jobs) + 2
    assert [each["operator"] for each in replies if each.get("seed") == 7] == ["aten::add"]
    assert not any((bench.folder / "temporary").iterdir())


def python(bench, script):
    preamble = "import os, pytest\nfrom tcc_kernel.bench import Verifier, VerifierError\n"
    return execute(sys.executable, "-c", preamble + script, env=bench.env | PACKAGE, cwd=bench.folder).stdout


def test_verifier(bench):
    script = """
from concurrent.futures import ThreadPoolExecutor
with Verifier("chip", compiler="triton", jobs=3, timeout=100, memory=4, max_cases=9, env=["A*"]) as verifier:
    # More than the pipes hold in either direction.
    sources = [f"job.case(error={i % 2 * 2}, detail='{i} ' * 999) # {'é' * 2000}" for i in range(200)]
    results = verifier.verify(("aten::add", each) for each in sources)
    assert [each.correct for each in results] == [True, False] * 100
    assert [int(each.message.split()[0]) for each in results[1::2]] == list(range(1, 200, 2))
    assert len({each.details["seed"] for each in results}) > 190 and results[0].speedup is None

    def speedup(i):
        source = f"job.case(timing=timing([2e-3])); job.case(timing=timing([2e-3 / {i * i}]))"
        return verifier.submit("add", source).result().speedup
    assert list(ThreadPoolExecutor(4).map(speedup, range(1, 9))) == pytest.approx(range(1, 9))
    without_baseline = verifier.submit("add", "job.case(timing=timing(baseline=None))").result(100)
    assert without_baseline.correct and without_baseline.speedup is None

    with pytest.raises(VerifierError, match="nope: no one operator"):
        verifier.verify([("nope", "")])
    with pytest.raises(TypeError):
        verifier.verify([("add", None)])
    assert verifier.submit_own("add", seed=3).result().details["seed"] == 3
    pending = verifier.submit("add", "time.sleep(1000)")
for attempt in (pending.result, lambda: verifier.submit("add", "")):
    with pytest.raises(VerifierError, match="closed"):
        attempt()
with pytest.raises(VerifierError, match="there is no device 'tpu'"):
    Verifier("tpu")
"""
    python(bench, script)
    assert not any((bench.folder / "temporary").iterdir())


def test_a_verifier_and_its_server_notice_each_others_end(bench):
    script = """
verifier = Verifier()
pending = verifier.submit("add", "time.sleep(1000)")
os.kill(verifier.pid, 9)
with pytest.raises(VerifierError, match="status -9"):
    pending.result()
verifier = Verifier()
verifier.submit("add", "time.sleep(1000)")
os._exit(0)
"""
    python(bench, script)
    bench.until(lambda: not bench.processes())


def test_the_servers_memory_is_flat(bench):
    script = """
def resident_after(count):
    verifier.verify([("add", "job.wait('share'); job.case(timing=timing()) # " + "x" * 2000)] * count)
    return int(open(f"/proc/{verifier.pid}/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
verifier = Verifier(jobs=2)
before = resident_after(100)
print(resident_after(500) - before)
"""
    assert int(python(bench, script)) < 200_000


@pytest.fixture
def cluster(bench):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as home:
        env = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": home,
            "HOME": home,
        }
        with subprocess.Popen(
            [sys.executable, Path(__file__).with_name("ray_cluster.py")],
            env=os.environ | bench.env | PACKAGE | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        ) as process:
            process.env = env | {"RAY_ADDRESS": process.stdout.readline().strip()}
            assert process.env["RAY_ADDRESS"].startswith("127.0.0.1:")
            yield process


@pytest.mark.slow
def test_a_node_dies_and_each_candidate_still_has_one_result(bench, cluster):
    """The doomed node finishes two jobs and then hangs. The other does nothing until both its slots hang."""
    source = f"""
folder, node = Path({str(bench.folder)!r}), os.environ.get("TCC_KERNEL_TEST_NODE", "safe")
assert os.environ["CUDA_VISIBLE_DEVICES"] == "0"
assert folder / "candidates" not in Path(job.request["candidate"]).parents
with open(folder / node, "a") as file:
    file.write(".")
    file.flush()
    has_finished_two = file.tell() > 2
job.until(lambda: (folder / "go").exists() if node == "safe" else not has_finished_two)
job.case(error=2, detail=f"{{node}} NUMBER")
"""
    bench.write_samples(*(source.replace("NUMBER", str(i)) for i in range(12)))
    process = bench.start("--executor", "ray", "-j2", env=cluster.env)
    doomed = bench.folder / "doomed"
    bench.until(lambda: process.poll() is not None or (doomed.exists() and len(doomed.read_text()) == 4))
    print("kill", file=cluster.stdin)
    (bench.folder / "go").touch()
    messages = process.stderr.read()
    assert process.wait() == 0, messages
    nodes, numbers = zip(*(each["message"].split() for each in bench.results()), strict=True)
    assert numbers == tuple(map(str, range(12))) and nodes.count("doomed") == 2
    assert "warning: lost node" in messages and messages.count(": wrong") == 12
    assert len(bench.starts()) == 14 and bench.manifest()["finished"]

    unable = bench.run(
        "--executor=ray", "--compiler=triton", "-d", "absent", "-o", "other", env=cluster.env, status=1
    )
    assert (
        "cannot judge: there is no such chip" in unable.stderr and "no node of the cluster" in unable.stderr
    )
