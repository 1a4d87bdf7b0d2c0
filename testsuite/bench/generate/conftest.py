"""`bench generate` with the stand-in judge, for which a candidate is a script."""

import json
import os

import pytest

from harness import tcc


class Generation:
    """One run folder. Calling it generates, or resumes."""

    def __init__(self, bench):
        self.home, self.folder = bench.folder, bench.folder / "run"
        # Nothing of the user's may send a request to a real provider.
        self.env = {name: None for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_"))}
        self.env |= bench.env | {"NO_PROXY": "127.0.0.1"}
        self.words = ["bench", "generate", "-o", self.folder, "--op", "aten::add", "--device", "sim", "-j1"]

    def __call__(self, *words, env=None, **options):
        done = tcc(*self.words, *words, env=self.env | (env or {}), cwd=self.home, **options)
        assert list((self.home / "temporary").iterdir()) == []
        return done

    def replying(self, *replies):
        """A command that gives each sample its reply, and notes that it was asked."""
        for sample, reply in enumerate(replies):
            (self.home / f"reply{sample}").write_bytes(reply if isinstance(reply, bytes) else reply.encode())
        return "echo $TCC_KERNEL_SAMPLE >>asked; cat reply$TCC_KERNEL_SAMPLE"

    def asked(self):
        return sorted(map(int, (self.home / "asked").read_text().split()))

    def stored(self, key):
        """Of each generation, by sample."""
        generations = [json.loads(each.read_text()) for each in self.folder.glob("generations/*.json")]
        return [each[key] for each in sorted(generations, key=lambda each: each["sample"])]

    def report(self):
        return json.loads(tcc("bench", "report", self.folder, "--json").stdout)["runs"][0]

    def verdicts(self):
        return [each["verdict"] for each in self.report()["operators"][0]["samples"]]

    def mentions(self, text):
        return [each for each in self.folder.rglob("*") if each.is_file() and text in each.read_text()]


@pytest.fixture
def generate(bench):
    return Generation(bench)
