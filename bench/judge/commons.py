"""What candidates that follow one another in a worker share. This finds accidents, and not malice."""

import builtins
import math
import os
import sys
import threading
from typing import Any

import torch


def settings() -> tuple[Any, ...]:
    return (
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.is_grad_enabled(),
        torch.are_deterministic_algorithms_enabled(),
        dict(os.environ),
        os.getcwd(),
        list(sys.path),
        threading.active_count(),
    )


class Commons:
    def __init__(self, launchers: list[Any]) -> None:
        triton = sys.modules["triton"]
        spaces = [builtins, math, torch, torch.Tensor, torch.cuda, triton, triton.language, *launchers]
        self._functions = [
            (space, name, getattr(space, name))
            for space in spaces
            for name in (dir(space) if isinstance(space, type) else vars(space))
            if callable(getattr(space, name, None))
        ]
        self._settings = settings()

    def is_intact(self) -> bool:
        return self._settings == settings() and all(
            getattr(space, name, None) == function for space, name, function in self._functions
        )
