"""`run --check` on each kernel of the .tk files here that has a comment with its arguments above it.

From that comment to the next, `# error: TEXT`, `# warning: TEXT` and `# note: TEXT` give every diagnostic
that has a line, and `# says: TEXT` gives more that must be in the output. A kernel with none is correct.
"""

import re
import shlex
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CASE = re.compile(r"^# (--grid .*)\n@triton.jit\ndef (\w+)(?s:.*?)(?=^# --grid|\Z)", re.M)
MARKER = re.compile(r"# (error|warning|note|says): ([^#]*[^# ])")


def cases():
    for path in sorted(HERE.glob("*.tk")):
        text = path.read_text()
        for number, case in enumerate(CASE.finditer(text)):
            lines = enumerate(case[0].splitlines(), 1 + text.count("\n", 0, case.start()))
            markers = [(line, *marker) for line, words in lines for marker in MARKER.findall(words)]
            targets = ["sm_90", "sm_80"] if path.stem == "assembly" else ["sm_90", "sm_80", "gfx942"]
            words = [path, "--kernel", case[2], "--target", targets[number % len(targets)]]
            yield pytest.param([*words, *shlex.split(case[1])], markers, id=f"{path.stem}-{case[2]}")


@pytest.mark.parametrize(("words", "markers"), list(cases()))
def test_reports_what_is_marked(tcc, words, markers):
    fails = any(kind == "error" for _, kind, _ in markers)
    done = tcc("run", "--check", "--device", "sim", *words, status=int(fails))
    messages = done.stdout + done.stderr
    found = re.findall(r"^.*\.tk:(\d+):\d+: (\w+): (.*)\n.+\n *\^$", messages, re.M)
    reported = {(int(line), kind): text for line, kind, text in found}
    assert set(reported) == {(line, kind) for line, kind, _ in markers if kind != "says"}, messages
    for line, kind, text in markers:
        assert text in (messages if kind == "says" else reported[line, kind]), messages
    assert markers or not messages


def test_the_checkers_own_launches_are_not_traced(tcc, tmp_path):
    def trace(*words):
        path = tmp_path / f"trace{len(words)}.csv"
        arrays = ["x=ones:fp32:128", "out=zeros:i32:1", "n=128"]
        kernel = [HERE / "undefined.tk", "--kernel=through_a_library_function", "--grid=1", "--device=sim"]
        tcc("run", *kernel, *arrays, *words, env={"TCC_KERNEL_SIM_TRACE": path})
        return len(path.read_text().splitlines())

    assert trace("--check") == trace()
