"""Builds `tl` and the modules under it from the compiler's list of builtins, and knows each by identity."""

import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from .. import _native
from . import _target_info, _types

T = TypeVar("T")

# Those that a kernel may be handed as values.
PYTHON_BUILTINS = {
    "abs",
    "bool",
    "float",
    "int",
    "len",
    "list",
    "max",
    "min",
    "print",
    "range",
    "str",
    "tuple",
}

# Annotations and isinstance need these to be classes.
_CLASSES = {
    "const",
    "constexpr_type",
    "tensor",
    "tensor_descriptor",
    "tensor_descriptor_base",
    "tensor_descriptor_type",
    "tuple",
    "tuple_type",
}
# These hold the same objects as `tl` does.
_PARTS_OF_TL = {"triton.language.core", "triton.language.standard", "triton.language.random"}

# By id. The object is kept, so that its id is not used again.
_paths: dict[int, tuple[object, str]] = {}


class Builtin:
    """A name that means something only inside a kernel."""

    def __init__(self, path: str) -> None:
        self.__module__, _, self.__name__ = path.rpartition(".")

    def __repr__(self) -> str:
        return f"{self.__module__}.{self.__name__}"

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, *args: object, _semantic: object = None, **kwargs: object) -> NoReturn:
        raise ValueError(f"{self!r} can be called only inside a kernel; is @triton.jit missing?")


class _Module(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Once a library has added or replaced a name, kernels look this module's names up in Python."""
        if vars(self).get(name) is not value:
            parts = self.__name__.split(".")
            for length in range(2, len(parts) + 1):
                _paths.pop(id(sys.modules[".".join(parts[:length])]), None)
        super().__setattr__(name, value)


def path_of(value: object) -> str | None:
    """The compiler's name for one of its builtins."""
    known = _paths.get(id(value))
    return known[1] if known else None


def stands_for(path: str) -> Callable[[T], T]:
    """Marks the host's version of a builtin."""

    def register(value: T) -> T:
        _paths.setdefault(id(value), (value, path))
        return value

    return register


def _module(path: str) -> ModuleType:
    name = "tcc_kernel" + path.removeprefix("triton")
    module = sys.modules.setdefault(name, ModuleType(name))
    if not module.__spec__:
        vars(module).update(__spec__=ModuleSpec(name, None, is_package=True), __path__=[], __package__=name)
    module.__class__ = _Module
    return stands_for(path)(module)


def _member(path: str, on_host: dict[str, Any]) -> object:
    parent, _, name = path.rpartition(".")
    if parent.endswith(".target_info"):
        return stands_for(path)(getattr(_target_info, name, None) or Builtin(path))
    if name not in on_host:
        return stands_for(path)(type(name, (), {"__module__": parent}) if name in _CLASSES else Builtin(path))
    value = on_host[name]
    return stands_for(path)(value) if callable(value) and name in _types.HOST_NAMES else value


def populate(decorators: Mapping[str, object]) -> None:
    """The decorators are those that extend the language."""
    on_host = {**_types.HOST_NAMES, **decorators}
    scopes: dict[str, dict[str, Any]] = {}
    for path, is_module in _native.builtins():
        parent, _, name = path.rpartition(".")
        if not path.startswith("triton.language"):
            continue
        if is_module:
            value: object = _module(path)
            scopes[path] = vars(value)
        elif parent in _PARTS_OF_TL and name in scopes["triton.language"]:
            value = scopes["triton.language"][name]
        else:
            value = _member(path, on_host)
        scopes.get(parent, {})[name] = value
