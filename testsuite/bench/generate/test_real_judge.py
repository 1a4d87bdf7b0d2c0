"""Rounds from end to end: the real judge, a real operator, and the example that the prompt itself gives."""

import sys

from harness import ROOT

HINTS = (ROOT / "bench/generate/triton_hints.md").read_text()
RIGHT = HINTS.replace("def twice(", "def neg(").replace("2 * tl.load", "-tl.load")


def test_a_misspelling_and_a_race_are_fed_back(generate):
    misspelled = RIGHT.replace("arange", "arrange")
    racing = RIGHT.replace("result + offsets", "result + offsets % BLOCK")
    generate.words[generate.words.index("aten::add")] = "aten::neg"
    command = generate.replying(misspelled, racing, RIGHT)
    words = ["--command", command, "--rounds", 3, "--feedback", "--max-cases", 2]
    generate(*words, env={"TCC_KERNEL_PYTHON": sys.executable})
    assert generate.verdicts() == ["compile_error", "wrong", "correct"]
    first, second, third = generate.stored("prompt")
    assert "- neg(Tensor self)\n" in first
    assert "- fp32 37x53\n" in first
    assert "kernel.py:8:" in second
    assert str(generate.home) not in second
    assert "expected" in third.partition('Its verdict was "wrong"')[2]
    assert "kernel.py:10:" in third.partition("checks every access")[2]
