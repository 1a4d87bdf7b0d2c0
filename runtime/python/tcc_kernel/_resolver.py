"""Answers the frontend's questions about live objects, and records what each name stood for."""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

from ._objects import UNSET, Encoded, decode, encode
from ._source import JITCallable
from .language._types import constexpr

# As Resolution in frontend.h.
FOUND, MISSING, FAILED = range(3)

Answer = tuple[int, Encoded]

# The methods themselves may answer NotImplemented, and a class has those of its instances.
_OPERATORS = {
    *("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"),
    *("__add__", "__sub__", "__mul__", "__truediv__", "__floordiv__", "__mod__"),
    *("__and__", "__or__", "__xor__"),
}


class Resolver:
    """Serves one translation."""

    def __init__(self) -> None:
        self.error: Exception | None = None  # the last that the user's code raised
        self._used: dict[tuple[int, str], tuple[object, str, object]] = {}
        self._tuple_types: dict[tuple[str, tuple[str, ...]], type] = {}

    def bindings(self) -> tuple[object, ...]:
        """As the extension's Kernel holds them."""
        return tuple(part for binding in self._used.values() for part in binding)

    def note_tuple_types(self, value: Any) -> None:
        """A named tuple comes back from the compiler with only its name and fields."""
        kind = value if isinstance(value, type) else type(value)
        if issubclass(kind, tuple) and (fields := getattr(kind, "_fields", None)):
            self._tuple_types[kind.__name__, fields] = kind
        if isinstance(value, constexpr):
            self.note_tuple_types(value.value)
        if isinstance(value, JITCallable):
            for parameter in value.signature.parameters.values():
                self.note_tuple_types(parameter.default)

    def _found(self, value: object) -> Answer:
        self.note_tuple_types(value)
        try:
            return FOUND, encode(value)
        except OverflowError as error:
            return FAILED, Encoded("string", text=str(error))

    def _bound(self, holder: object, name: str, value: object) -> Answer:
        # A copy shows a change that is made in place.
        kept = copy.copy(value) if isinstance(value, list | dict | set) else value
        self._used[id(holder), name] = (holder, name, kept)
        if isinstance(value, constexpr):
            self._bound(value, "value", value.value)
        return self._found(value)

    def _failed(self, error: Exception) -> Answer:
        self.error = error
        return FAILED, Encoded("string", text=f"Python raised {type(error).__name__}: {error}")

    def look_up(self, function: JITCallable, name: str) -> Answer:
        if cell := function._cell(name):
            return self.attribute(cell, "cell_contents")
        scope = function.__globals__
        return self._bound(scope, name, scope[name]) if name in scope else (MISSING, UNSET)

    def attribute(self, holder: object, name: str) -> Answer:
        if name in _OPERATORS and not hasattr(holder, "__aggregate_fields__"):
            return self._found(functools.partial(getattr(operator, name), holder))
        try:
            return self._bound(holder, name, getattr(holder, name))
        except AttributeError:
            return MISSING, UNSET
        except Exception as error:
            return self._failed(error)

    def method(self, constant: tuple[Any, ...], name: str) -> Answer:
        found = getattr(decode(constant, {}), name, None)
        return (MISSING, UNSET) if found is None else self._found(found)

    def call(
        self, callee: Callable[..., object], arguments: list[tuple[str | None, tuple[Any, ...]]]
    ) -> Answer:
        try:
            values = [(keyword, decode(value, self._tuple_types)) for keyword, value in arguments]
            positional = [value for keyword, value in values if not keyword]
            return self._found(
                callee(*positional, **{keyword: value for keyword, value in values if keyword})
            )
        except Exception as error:
            return self._failed(error)
