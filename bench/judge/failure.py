"""What ends a job early."""

import traceback
from pathlib import Path
from typing import Literal

Kind = Literal["compile", "exception", "violation", "fault", "memory", "died", "internal", "unable"]

MOST_CHARACTERS = 4000
PACKAGE_FOLDER = str(Path(__file__).parents[2])
SOLUTIONS_FOLDER = str(Path(__file__).parents[1] / "kernels")

# Both compilers have these names.
COMPILE_ERRORS = {"CompilationError", "OutOfResources", "PTXASError", "AutotunerError", "SyntaxError"}
# A driver's. When a kernel is loaded they come as OutOfResources, and are no fault of the kernel's.
FULL_DEVICE_WORDS = ("CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory")
MEMORY_WORDS = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
FAULT_WORDS = ("CUDA error", "HIP error", "Triton Error [", "CUDA_ERROR_")


class Failure(Exception):
    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        half = MOST_CHARACTERS // 2
        self.message = message if len(message) <= 2 * half else f"{message[:half]}\n...\n{message[-half:]}"


def kind_of(error: BaseException, otherwise: Kind) -> Kind:
    names, text = {each.__name__ for each in type(error).__mro__}, str(error)
    if "OutOfResources" in names and any(word in text for word in FULL_DEVICE_WORDS):
        return "memory"
    if names & COMPILE_ERRORS:
        return "compile"
    if names & {"MemoryError", "OutOfMemoryError"} or any(word in text for word in MEMORY_WORDS):
        return "memory"
    if names & {"DeviceError", "AcceleratorError"} or any(word in text for word in FAULT_WORDS):
        return "fault"
    return otherwise


def candidates_failure(error: BaseException, otherwise: Kind) -> Failure:
    """With only the frames that the candidate's author can act on."""
    frames = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if each.filename.startswith(SOLUTIONS_FOLDER)
        or not (each.filename.startswith((PACKAGE_FOLDER, "<frozen")) or "-packages/" in each.filename)
    ]
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    # Triton gives the reason for a compile error in a helper as the innermost cause.
    cause = error
    while cause.__cause__:
        cause = cause.__cause__
    if cause is not error:
        lines += traceback.format_exception_only(cause)
    return Failure(kind_of(error, otherwise), "".join(lines).rstrip())


def our_failure(error: BaseException) -> Failure:
    kind: Kind = "memory" if kind_of(error, "internal") == "memory" else "internal"
    return Failure(kind, "".join(traceback.format_exception(error)).rstrip())
