"""`tl`. Its names are those that the compiler knows, and _namespace.py fills them in."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _namespace as _namespace

if _TYPE_CHECKING:
    from typing import Any

    def __getattr__(name: str) -> Any: ...
