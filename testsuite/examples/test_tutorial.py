"""Runs each command of docs/tutorial/, and compares what it prints with what the lesson quotes.

TCC_KERNEL_REWRITE_TUTORIAL=1 rewrites the quotations instead. The prose may then have to follow.
"""

import os
import re
import shlex
import textwrap

import pytest

from harness import COMMAND, ROOT, execute

TUTORIAL = ROOT / "docs/tutorial"
LESSONS = sorted(TUTORIAL.glob("[0-9]*.md"))
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
# As a reader's shell is, on a machine with no GPU.
ENVIRONMENT = {
    "PATH": f"{COMMAND.parent}:{os.environ['PATH']}",
    "TCC_KERNEL_CHECK_FACTS": None,
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "",
}


def fenced(language):
    return re.compile(rf"(?<=^```{language}\n).*?(?=^```$)", re.M | re.S)


def transcript(block):
    text = ""
    for command in re.findall(r"^\$ (.*)", block[0], re.M):
        output = execute("bash", "-c", f"({command}) 2>&1", cwd=TUTORIAL, env=ENVIRONMENT, status=None).stdout
        is_expected = "error:" not in output or ("--check" in command and ".tk:" in output)
        assert output and is_expected, f"{command}\n{output}"
        text += f"$ {command}\n{output}"
    return text


@each_lesson
def test_the_quoted_output_is_true(lesson):
    true_text, count = fenced("console").subn(transcript, lesson.read_text())
    if os.environ.get("TCC_KERNEL_REWRITE_TUTORIAL") == "1":
        lesson.write_text(true_text)
    assert count and lesson.read_text() == true_text, "TCC_KERNEL_REWRITE_TUTORIAL=1 rewrites the quotations"


@each_lesson
def test_the_quoted_source_is_in_a_kernel(lesson):
    sources = "".join(path.read_text() for path in TUTORIAL.glob("*.tk"))
    for excerpt in fenced("python").findall(lesson.read_text()):
        assert any(textwrap.indent(excerpt, "    " * depth) in sources for depth in range(3)), excerpt


def test_the_commands_that_need_a_gpu_run_on_the_mock(gpu):
    commands = "".join(block for lesson in LESSONS for block in fenced("sh").findall(lesson.read_text()))
    assert commands
    for command in commands.splitlines():
        assert gpu.run(*shlex.split(command)[1:], cwd=TUTORIAL, env={"MOCK_MEGABYTES": 1000}).stdout


@each_lesson
def test_the_index_has_the_lesson_and_the_examples_that_it_names_exist(lesson):
    assert f"({lesson.name})" in (TUTORIAL / "README.md").read_text()
    assert all((ROOT / name).exists() for name in re.findall(r"`(examples/\S+)`", lesson.read_text()))
