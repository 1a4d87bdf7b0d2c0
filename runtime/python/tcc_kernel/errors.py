"""The exceptions, and which one each failure of the library becomes."""

import re
import sys
import warnings

from . import _native


class TritonError(Exception):
    """`filename` and `lineno` are the place in a kernel that the message is about, or None."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        place = re.search(r"^(.+?):(\d+):\d+: error: ", message, re.MULTILINE)
        self.error_message = message
        self.filename = place[1] if place else None
        self.lineno = int(place[2]) if place else None


class CompilationError(TritonError):
    """The kernel's source is wrong."""


class CompileTimeAssertionFailure(CompilationError):
    """A tl.static_assert failed."""


class OutOfResources(TritonError):
    """The kernel needs more shared memory, registers or code than the device has."""


class PTXASError(TritonError):
    """NVIDIA's assembler refused the kernel."""


class AutotunerError(TritonError):
    """No config is left to try."""


class ArgumentError(TritonError, TypeError, ValueError):
    """An argument or an option does not suit the kernel."""


class DeviceError(TritonError, RuntimeError):
    """A kernel faulted, the driver refused a call, or there is no such device."""


class KernelWarning(UserWarning):
    """A warning of the compiler's."""


_WARNING = re.compile(r"^(?:(\S.*?):(\d+):\d+: )?warning: ", re.MULTILINE)
# By tcc_code.
_BY_CODE = {1: ArgumentError, 2: CompilationError, 3: DeviceError, 4: OutOfResources, 5: DeviceError}
_BY_FIRST_WORDS = {
    "static assertion failed": CompileTimeAssertionFailure,
    "out of resources": OutOfResources,
    "the driver cannot assemble": PTXASError,
}


def _make_error(code: int, text: bytes) -> TritonError:
    message = text.decode(errors="replace").rstrip()
    kind = _BY_CODE[code]
    if kind is CompilationError:
        reason = message.partition("error: ")[2]
        kind = next((finer for words, finer in _BY_FIRST_WORDS.items() if reason.startswith(words)), kind)
    # A line of its own lets editors and terminals follow FILE:LINE:COL.
    return kind(message.removeprefix("error: ") if message.startswith("error: ") else "\n" + message)


def report_warnings(text: bytes) -> None:
    """Issues each at its line of the kernel. What tl.static_print wrote goes to standard error."""
    notes, *parts = _WARNING.split(text.decode(errors="replace"))
    sys.stderr.write(notes)
    for path, line, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        message, *rest = body.splitlines()
        # Python shows the source line itself.
        remarks = [remark for remark in rest if not remark.startswith(" ")]
        warnings.warn_explicit(
            "\n".join([message, *remarks]), KernelWarning, path or "tcc-kernel", int(line or 0)
        )


_native.set_hook("make_error", _make_error)
