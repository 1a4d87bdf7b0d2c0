"""Triton's allocator of scratch memory."""

from collections.abc import Callable


def set_allocator(allocator: Callable[[int, int, int | None], object]) -> None:
    """The allocator is never called: tensor maps are made on the host, so no kernel needs scratch memory."""
