"""Each function of errors/*.tk that has a line marked `# error: TEXT` is refused there, with that text.

A line marked `# note: TEXT` must be named by a note. A function whose name starts with `_` is a helper:
its marks belong to the next function that is not one.
"""

import ast
import re
from pathlib import Path

import pytest

MARK = re.compile(r"# (error|note): (.*)")


def examples():
    for path in sorted((Path(__file__).parent / "errors").glob("*.tk")):
        lines, marks = path.read_text().splitlines(), []
        for node in ast.parse("\n".join(lines)).body:
            if not isinstance(node, ast.FunctionDef):
                continue
            for number in range(node.lineno, node.end_lineno + 1):
                if mark := MARK.search(lines[number - 1]):
                    marks.append((number, *mark.groups()))
            if not node.name.startswith("_"):
                assert marks, f"{node.name} expects no error"
                yield pytest.param(path, node.name, marks, id=f"{path.stem}:{node.name}")
                marks = []


@pytest.mark.parametrize(("path", "kernel", "marks"), list(examples()))
def test_error(tcc, path, kernel, marks):
    done = tcc("compile", path, "--kernel", kernel, "--emit", "block", status=1)
    assert done.stderr.count(": error: ") == 1, done.stderr
    for number, severity, text in marks:
        pattern = rf"^{re.escape(str(path))}:{number}:\d+: {severity}: .*{re.escape(text)}"
        assert re.search(pattern, done.stderr, re.MULTILINE), done.stderr
