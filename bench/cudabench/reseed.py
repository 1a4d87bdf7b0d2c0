"""`python reseed.py SHIFT gen.py` runs a task's generator with SHIFT added to every seed that it sets."""

import importlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

SEEDERS = {"random": ("seed",), "numpy.random": ("seed", "default_rng"), "torch": ("manual_seed",)}


def shifted(seeder: Callable[..., Any], shift: int) -> Callable[..., Any]:
    def set_seed(seed: Any = None) -> Any:
        return seeder((seed + shift) % 2**32 if isinstance(seed, int) else seed)

    return set_seed


def main(shift: int, script: str) -> None:
    text = Path(script).read_text(encoding="utf-8")
    for name, seeders in SEEDERS.items():
        if name.partition(".")[0] in text:  # PyTorch takes seconds to import
            module = importlib.import_module(name)
            vars(module).update({each: shifted(getattr(module, each), shift) for each in seeders})
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
