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
def tf32_terms(x):
    head = (x.to(tl.int32, bitcast=True) & -0x2000).to(tl.float32, bitcast=True)
    return head, x - head


@triton.jit
def two_dots(a, b, c, d, total):
    """total + a @ b + c @ d, for operands from `tf32_terms`."""
    small = tl.dot(a[0], b[1], tl.dot(a[1], b[0], input_precision="tf32"), "tf32")
    small = tl.dot(c[0], d[1], tl.dot(c[1], d[0], small, "tf32"), "tf32")
    # Tensor cores truncate their sums, so the long sum is kept outside them.
    return total + tl.dot(c[0], d[0], tl.dot(a[0], b[0], small, "tf32"), "tf32")


@triton.jit
def dot(x, y, total):
    """total + x @ y. In complex64 an infinite part gives NaN, as scaling by a real alpha would."""
    SUM: tl.constexpr = total[0].dtype
    if len(x) == 1:
        total = (tl.dot(x[0], y[0], total[0], "tf32x3" if SUM.is_fp32() else "ieee", out_dtype=SUM),)
    elif SUM.is_fp32():
        a, b, c, d = tf32_terms(x[0]), tf32_terms(x[1]), tf32_terms(y[0]), tf32_terms(y[1])
        total = (two_dots(a, c, (-b[0], -b[1]), d, total[0]), two_dots(a, d, b, c, total[1]))
    else:
        real, imaginary = (
            tl.dot(x[0], y[0], total[0], out_dtype=SUM),
            tl.dot(x[0], y[1], total[1], out_dtype=SUM),
        )
        total = (tl.dot(-x[1], y[1], real, out_dtype=SUM), tl.dot(x[1], y[0], imaginary, out_dtype=SUM))
    return total


@triton.jit
def deinterleave(block):
    """From a 2D block whose rows hold the two parts by turns."""
    real, imaginary = tl.split(tl.reshape(block, (block.shape[0], block.shape[1] // 2, 2)))
    return real, imaginary
