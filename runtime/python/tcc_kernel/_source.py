"""A Python function together with its text: what the compiler sees of a jit function."""

import functools
import hashlib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .language._types import constexpr, dtype


class JITCallable:
    __name__: str
    __qualname__: str
    # By name.
    _unspecialized: tuple[str, ...] = ()

    def __init__(self, fn: Callable[..., Any]) -> None:
        function = inspect.unwrap(fn)
        if not isinstance(function, FunctionType):
            raise TypeError(f"a function is needed here, not {fn!r}")
        try:
            # Now, since the file may be gone or changed by the first launch.
            self.raw_src, self.starting_line_number = inspect.getsourcelines(function)
        except OSError as error:
            raise ValueError(
                f"the source of '{function.__name__}' cannot be read; define it in a file or a notebook"
            ) from error
        self.fn = fn
        self.signature = inspect.signature(fn)
        self.__globals__ = function.__globals__
        self._function = function
        for name in ("__name__", "__qualname__", "__module__", "__doc__"):
            setattr(self, name, getattr(fn, name))

    def __reduce__(self) -> str:
        """Like a function, it is pickled by name and never copied."""
        return self.__qualname__

    @property
    def src(self) -> str:
        """The text from `def` on."""
        text = textwrap.dedent("".join(self.raw_src))
        start = re.search(r"^\s*def\s", text, re.MULTILINE)
        return text[start.start() if start else 0 :]

    def _unsafe_update_src(self, text: str) -> None:
        self.raw_src = text.splitlines(keepends=True)
        vars(self).pop("cache_key", None)

    def _cell(self, name: str) -> object | None:
        """The closure's cell for a name."""
        cells = zip(self._function.__code__.co_freevars, self._function.__closure__ or (), strict=True)
        return dict(cells).get(name)

    @functools.cached_property
    def cache_key(self) -> str:
        """A digest of the text, and of the jit functions and constants that it names."""
        return hashlib.sha256("\0".join(self._dependencies(set())).encode()).hexdigest()

    def _dependencies(self, seen: set["JITCallable"]) -> Iterator[str]:
        seen.add(self)
        yield self.src
        names = sorted(_names_in(self._function.__code__))
        scope = self.__globals__ | dict(inspect.getclosurevars(self._function).nonlocals)
        named = [scope[name] for name in names if name in scope]
        modules = [value for value in named if isinstance(value, ModuleType)]
        for value in named + [vars(module).get(name) for module in modules for name in names]:
            if isinstance(value, JITCallable) and value not in seen:
                yield from value._dependencies(seen)
            elif isinstance(value, constexpr | dtype | int | float | str):
                yield repr(value)


def _names_in(code: CodeType) -> set[str]:
    nested = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names + code.co_freevars).union(*nested)
