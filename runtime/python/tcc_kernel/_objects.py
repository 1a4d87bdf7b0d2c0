"""Python's objects as the frontend's, and back. native/objects.c reads and writes the encoded form."""

import builtins
import collections
import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _native
from ._arguments import memory_of, plain_number
from ._extensions import Extension, extension_of, is_builtin
from ._source import JITCallable
from .errors import ArgumentError
from .language import _namespace
from .language._types import block_type, constexpr, dtype, dtype_of


class Encoded(NamedTuple):
    kind: str
    number: int | float = 0
    text: str | None = None
    dtype: str | None = None
    items: tuple["Encoded", ...] = ()
    fields: tuple[str, ...] | None = None
    handle: object = None
    is_constexpr: bool = False


UNSET = Encoded("unset")

# As in frontend/source_limits.h.
_MOST_ITEMS, _MOST_LEVELS = 65536, 32


def encode_function(function: JITCallable, name: str | None = None) -> Encoded:
    """`name` replaces its own."""
    advice = getattr(function, "_must_use_result", None) or getattr(function.fn, "_must_use_result", None)
    path = function._function.__code__.co_filename.encode(errors="replace").decode()
    parameters = function.signature.parameters.values()
    types = tuple(
        encode(each.annotation) if isinstance(each.annotation, dtype) else UNSET for each in parameters
    )
    defaults = tuple(UNSET if each.default is each.empty else encode(each.default) for each in parameters)
    return Encoded(
        "function",
        function.starting_line_number,
        name or function.__name__,
        items=(
            encode(path),
            encode("".join(function.raw_src)),
            Encoded("tuple", items=types),
            encode(isinstance(function, Extension)),
            encode("" if advice is True else advice or None),
            Encoded("tuple", items=defaults),
        ),
        fields=function._unspecialized,
        handle=function,
    )


def _check_size(sequence: Any) -> None:
    """The frontend would refuse it too, but only once all of it had been encoded."""
    level, count = [sequence], 0
    for _ in range(_MOST_LEVELS):
        count += sum(map(len, level))
        if count > _MOST_ITEMS:
            raise OverflowError(f"this tuple passes the limit of {_MOST_ITEMS} items")
        level = [item for items in level for item in items if isinstance(item, tuple | list)]
        if not level:
            return
    raise OverflowError(f"tuples nest past the limit of {_MOST_LEVELS} levels")


def _encode_sequence(value: Any, encode_item: Callable[[Any], Encoded]) -> Encoded:
    _check_size(value)
    fields = getattr(value, "_fields", None)
    name = type(value).__name__ if fields else None
    return Encoded("tuple", text=name, items=tuple(map(encode_item, value)), fields=fields)


def _encode_tuple_type(kind: Any) -> Encoded:
    defaults = kind._field_defaults
    items = tuple(encode(defaults[field]) if field in defaults else UNSET for field in kind._fields)
    return Encoded("tuple type", text=kind.__name__, items=items, fields=kind._fields, handle=kind)


def _encode_foreign(value: object) -> Encoded:
    name = getattr(value, "__name__", None)
    if not isinstance(name, str):
        return Encoded("opaque", text=f"a {type(value).__name__} object", handle=value)
    if name in _namespace.PYTHON_BUILTINS and getattr(builtins, name) is value:
        return Encoded("builtin", text=f"builtins.{name}")
    return Encoded("opaque", text=f"`{name}`", handle=value)


def encode(value: Any) -> Encoded:
    """A compile-time value."""
    if value is None:
        return Encoded("none")
    if path := _namespace.path_of(value):
        return Encoded("builtin", text=path)
    if isinstance(value, constexpr):
        return encode(value.value)._replace(is_constexpr=True)
    if isinstance(value, str):
        return Encoded("string", text=value)
    if isinstance(value, block_type):
        return Encoded("dtype", dtype=value.element_ty._spelling, items=tuple(map(encode, value.shape)))
    if isinstance(value, dtype):
        return Encoded("dtype", dtype=value._spelling)
    if isinstance(value, tuple | list):
        return _encode_sequence(value, encode)
    if isinstance(value, _native.Launcher | Extension) and isinstance(value, JITCallable):
        return encode_function(value)
    if is_builtin(value):
        return encode_function(extension_of(value))
    if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
        return _encode_tuple_type(value)
    number = plain_number(value)
    return _encode_foreign(value) if number is None else Encoded(type(number).__name__, number)


def encode_argument(value: Any) -> Encoded:
    """What a launch is given for a parameter."""
    if isinstance(value, tuple | list):
        return _encode_sequence(value, encode_argument)
    memory = memory_of(value)
    if not memory:
        return encode(value)
    if not memory.block:
        return Encoded("pointer", memory.address, dtype=memory.pointer_type)
    if len(value.block_shape) != len(value.shape):
        raise ArgumentError(f"a descriptor of {len(value.shape)} axes has the block {value.block_shape}")
    block = tuple(map(encode, value.block_shape))
    return Encoded("descriptor", value.padding == "nan", dtype=memory.pointer_type[1:], items=block)


@functools.cache
def _tuple_type(name: str, fields: tuple[str, ...]) -> Any:
    return collections.namedtuple(name, fields)


def _decode_builtin(path: str) -> object:
    root, *names = path.split(".")
    return functools.reduce(
        getattr, names, importlib.import_module("tcc_kernel" if root == "triton" else root)
    )


def decode(fields: tuple[Any, ...], tuple_types: dict[tuple[str, tuple[str, ...]], type]) -> object:
    """`tuple_types` has the classes of named tuples, by name and fields."""
    value = Encoded(*fields)
    items = [decode(item, tuple_types) for item in value.items]
    text = value.text or ""
    match value.kind:
        case "bool":
            return bool(value.number)
        case "int" | "float":
            return value.number
        case "string":
            return text
        case "dtype":
            return block_type(dtype_of(value.dtype), items) if items else dtype_of(value.dtype)
        case "tuple" if value.fields:
            return (tuple_types.get((text, value.fields)) or _tuple_type(text, value.fields))(*items)
        case "tuple":
            return tuple(items)
        case "builtin":
            return _decode_builtin(text)
    return value.handle
