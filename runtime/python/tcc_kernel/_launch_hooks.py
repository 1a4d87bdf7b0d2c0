"""Functions that are called before and after every launch, as profilers want."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    from .compiler import CompiledKernel


class LaunchFacts:
    """What a hook is given. The kernel's `launch_metadata` runs only if a hook asks."""

    def __init__(self, kernel: "CompiledKernel", grid: object, stream: int, values: Sequence[object]) -> None:
        self._kernel, self._grid, self._values = kernel, grid, values
        self.data: dict[str, Any] = {"name": kernel.name, "function": id(kernel), "stream": stream}
        self._describe = kernel._fn.launch_metadata

    def get(self) -> dict[str, Any]:
        describe, self._describe = self._describe, None
        if describe:
            self.data |= describe(self._grid, self._kernel.metadata, self._kernel._by_name(self._values))
        return self.data


Hook = Callable[[LaunchFacts], object]


class HookChain:
    def __init__(self, is_reversed: bool) -> None:
        self._calls: list[Hook] = []
        self._is_reversed = is_reversed

    def add(self, func: Hook) -> None:
        if func not in self._calls:
            self._calls.append(func)
        _switch_watching()

    def remove(self, func: Hook) -> None:
        if func in self._calls:
            self._calls.remove(func)
        _switch_watching()

    def __call__(self, facts: LaunchFacts) -> None:
        for call in self._calls[:: -1 if self._is_reversed else 1]:
            call(facts)


_hooks: dict[str, Hook | None] = {"enter": HookChain(is_reversed=False), "exit": HookChain(is_reversed=True)}


class HookKnob:
    """A HookChain at first. Programs also assign one function, or None."""

    def __init__(self, moment: str) -> None:
        self._moment = moment

    def __get__(self, instance: object, owner: type) -> Any:
        return _hooks[self._moment]

    def __set__(self, instance: object, hook: Hook | None) -> None:
        _hooks[self._moment] = hook
        _switch_watching()


def _call(moment: str, facts: LaunchFacts) -> None:
    if hook := _hooks[moment]:
        hook(facts)


def _watch(
    kernel: "CompiledKernel", grid: object, stream: int, values: Sequence[object]
) -> Callable[[], None]:
    facts = LaunchFacts(kernel, grid, stream, values)
    _call("enter", facts)
    return functools.partial(_call, "exit", facts)


def _switch_watching() -> None:
    """With no hooks, a launch makes no call into Python."""
    is_watched = any(hook._calls if isinstance(hook, HookChain) else hook for hook in _hooks.values())
    _native.set_hook("watch_launch", _watch if is_watched else None)
