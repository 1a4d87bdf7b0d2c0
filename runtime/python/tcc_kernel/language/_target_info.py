"""tl.target_info, as host code and constexpr functions call it."""

from .._devices import current_target as current_target


def is_cuda() -> bool:
    return current_target().backend == "cuda"


def is_hip() -> bool:
    return current_target().backend == "hip"


def is_hip_cdna3() -> bool:
    return current_target().arch == "gfx942"


def is_hip_cdna4() -> bool:
    return current_target().arch == "gfx950"


def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    return is_cuda() and int(current_target().arch) >= 10 * major + minor
