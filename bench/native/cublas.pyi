from collections.abc import Callable

def bind(library: str, name: str, kinds: str, result_on_device: bool, /) -> Callable[..., None]:
    """The routine, on the current device's default stream. It takes all but the handle, by position.

    `kinds` has a letter for each parameter: `i` int, `l` 64-bit int, `o` "N", "T" or "C", `p` tensor, and
    `h`, `s` or `d` for a real or complex scalar in half, single or double precision.
    """
