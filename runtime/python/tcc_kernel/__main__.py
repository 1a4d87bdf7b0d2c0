"""Runs a Python program with `import triton` answered by tcc-kernel.

usage: python -m tcc_kernel SCRIPT [ARG...]
       python -m tcc_kernel -m MODULE [ARG...]"""

import importlib.util
import os
import runpy
import sys

from . import install

USAGE_STATUS = 2


def refuse(message: str | None) -> int:
    print(message, file=sys.stderr)
    return USAGE_STATUS


def run_module(name: str, arguments: list[str]) -> int:
    if not importlib.util.find_spec(name.partition(".")[0]):
        return refuse(f"tcc_kernel: there is no module '{name}'")
    sys.argv = [name, *arguments]
    runpy.run_module(name, run_name="__main__", alter_sys=True)
    return 0


def run_script(path: str, arguments: list[str]) -> int:
    if not os.path.exists(path):
        return refuse(f"tcc_kernel: there is no file '{path}'")
    sys.argv = [path, *arguments]
    runpy.run_path(os.path.abspath(path), run_name="__main__")
    return 0


def main(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    is_module = words[:1] == ["-m"]
    if len(words) <= is_module or words[is_module].startswith("-"):
        return refuse(__doc__)
    if not is_module and sys.path[0] == os.getcwd():
        # A script imports from its own folder, and not from the current one.
        sys.path[0] = os.path.dirname(os.path.realpath(words[0]))
    install()
    return run_module(words[1], words[2:]) if is_module else run_script(words[0], words[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
