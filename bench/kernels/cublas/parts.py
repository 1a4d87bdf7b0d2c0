"""Arithmetic for real and complex numbers alike. A value is a tuple of one block, or of two."""

import triton
import triton.language as tl


@triton.jit
def number(real, imaginary, x):
    """A scalar of the operand's type."""
    return (
        (tl.cast(real, x.element), tl.cast(imaginary, x.element))
        if x.parts == 2
        else (tl.cast(real, x.element),)
    )


@triton.jit
def zeros(rows: tl.constexpr, columns: tl.constexpr, x):
    zero = tl.zeros((rows, columns), x.element)
    return (zero, zero) if x.parts == 2 else (zero,)


@triton.jit
def add(x, y):
    return (x[0] + y[0], x[1] + y[1]) if len(x) == 2 else (x[0] + y[0],)


@triton.jit
def subtract(x, y):
    return (x[0] - y[0], x[1] - y[1]) if len(x) == 2 else (x[0] - y[0],)


@triton.jit
def multiply(x, y):
    return (x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]) if len(x) == 2 else (x[0] * y[0],)


@triton.jit
def multiply_add(x, y, z):
    if len(x) == 2:
        z = (z[0] + x[0] * y[0] - x[1] * y[1], z[1] + x[0] * y[1] + x[1] * y[0])
    else:
        z = (z[0] + x[0] * y[0],)
    return z


@triton.jit
def conjugate(x):
    return (x[0], -x[1]) if len(x) == 2 else x


@triton.jit
def reciprocal(x):
    if len(x) == 2:
        # Scaled, so that the squares neither overflow nor vanish.
        scale = 1 / tl.maximum(tl.abs(x[0]), tl.abs(x[1]))
        real, imaginary = x[0] * scale, x[1] * scale
        scale /= real * real + imaginary * imaginary
        x = (real * scale, -imaginary * scale)
    else:
        x = (1 / x[0],)
    return x


@triton.jit
def select(condition, x, y):
    first = tl.where(condition, x[0], y[0])
    return (first, tl.where(condition, x[1], y[1])) if len(x) == 2 else (first,)


@triton.jit
def only(condition, x):
    """Zero elsewhere."""
    return select(condition, x, (0.0, 0.0))


@triton.jit
def transpose(x):
    return (tl.trans(x[0]), tl.trans(x[1])) if len(x) == 2 else (tl.trans(x[0]),)


@triton.jit
def summed(x, axis: tl.constexpr):
    """The axis is kept."""
    first = tl.sum(x[0], axis, keep_dims=True)
    return (first, tl.sum(x[1], axis, keep_dims=True)) if len(x) == 2 else (first,)


@triton.jit
def real_dot(x, y, total):
    return tl.dot(x, y, total, "tf32x3" if x.dtype == tl.float32 else "ieee", out_dtype=total.dtype)


@triton.jit
def dot(x, y, total):
    """total + x @ y"""
    real = real_dot(x[0], y[0], total[0])
    if len(x) == 2:
        total = (real_dot(-x[1], y[1], real), real_dot(x[1], y[0], real_dot(x[0], y[1], total[1])))
    else:
        total = (real,)
    return total


@triton.jit
def deinterleave(block):
    """From a 2D block whose rows hold the two parts by turns."""
    real, imaginary = tl.split(tl.reshape(block, (block.shape[0], block.shape[1] // 2, 2)))
    return real, imaginary
