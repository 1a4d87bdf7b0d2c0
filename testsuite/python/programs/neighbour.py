"""What alias.py imports from its own folder."""

import triton


@triton.jit
def square(x):
    return x * x
