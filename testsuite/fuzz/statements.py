"""Random statements. Each function adds one, with whatever loads and indices it needs."""

import math
from collections.abc import Callable
from dataclasses import replace

from kernel_writer import COMMON_TYPES, MOST_ELEMENTS, NUMBERS, Value, Writer
from numpy_blocks import BF16, BOOL, FLOATS, FP32, INT32, INTEGERS, STORABLE, DType, Shape
from windows import any_offsets, any_window

COMBINERS = """
@triton.jit
def either(a, b):
    return a | b


@triton.jit
def add_and_xor(a, x, b, y):
    return a + b, x ^ y


@triton.jit
def least_pair(a, x, b, y):
    first = (a < b) | ((a == b) & (x < y))
    return tl.where(first, a, b), tl.where(first, x, y)


@triton.jit
def last_odd(a, b):
    return tl.where((b & 1) != 0, b, a)


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift
"""

COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
BOOLEAN_FORMS = ["({x} & {y})", "({x} | {y})", "({x} ^ {y})", "(~{x})"]
NUMBER_FORMS = [
    "({x} + {y})",
    "({x} - {y})",
    "({x} * {y})",
    "({x} * {c} + {y})",
    "({c} - {x})",
    "tl.abs({x})",
]
ORDER_FORMS = ["tl.minimum({x}, {y}).to({t})", "tl.maximum({x}, {y}).to({t})"]
FLOAT_FORMS = ["({x} * 0.5)", "(-{x})"]
INTEGER_FORMS = [
    *BOOLEAN_FORMS,
    *("({x} // {c})", "({x} % {c})", "({x} // (({y} & 15) + 1))", "({x} % (({y} & 15) + 1))"),
    *("({x} >> {c})", "({x} << ({y} & 7))", "({x} >> ({y} & 7))"),
]


def without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def combination(w: Writer, x: Value) -> Value:
    """An elementwise expression of the same type and shape."""
    if w.chance(0.15):
        text = f"tl.where({w.operand(BOOL, x.shape)}, {x}, {w.operand(x.dtype, x.shape)})"
        return replace(x, text=text)
    if x.dtype == BOOL:
        form = w.choice(BOOLEAN_FORMS)
    else:
        form = w.choice(NUMBER_FORMS + ORDER_FORMS + (FLOAT_FORMS if x.dtype.is_float else INTEGER_FORMS))
    y = w.operand(x.dtype, x.shape) if "{y}" in form else None
    return replace(x, text=form.format(x=x, y=y, c=w.randint(1, 5), t=x.dtype))


def keep(w: Writer, value: Value) -> Value:
    return w.define(value.text, value.dtype, value.shape)


def load(w: Writer) -> None:
    w.load(w.choice(COMMON_TYPES), w.shape(0 if w.chance(0.1) else None))


def elementwise(w: Writer) -> None:
    x = w.recent(w.visible)
    for _ in range(w.randint(1, 3)):
        x = combination(w, x.to(w.choice(COMMON_TYPES)) if w.chance(0.2) else x)
    keep(w, x)


def compare(w: Writer) -> None:
    x = w.block(NUMBERS)
    w.define(f"{x} {w.choice(COMPARISONS)} {w.operand(x.dtype, x.shape)}", BOOL, x.shape)


def broadcast(w: Writer) -> None:
    x = w.block()
    if len(x.shape) < 3:
        axis = w.randint(0, len(x.shape))
        extent = w.choice([n for n in w.extents if n * math.prod(x.shape) <= 4 * MOST_ELEMENTS] + [1])
        shape = (*x.shape[:axis], extent, *x.shape[axis:])
        keep(w, combination(w, w.value(x.dtype, shape)))


def reduction(w: Writer) -> None:
    function = w.choice(["sum", "sum", "max", "min", "argmax", "argmin", "xor_sum"])
    x = w.block(INTEGERS if function == "xor_sum" else NUMBERS)
    axis, keep_dims = w.axis(x.shape), w.chance(0.2)
    dtype = INT32 if function.startswith("arg") else x.dtype
    if not function.startswith("arg") and w.chance(0.15):
        w.define(f"tl.{function}({x}).to({dtype})", dtype, ())
    elif keep_dims:
        w.define(
            f"tl.{function}({x}, {axis}, keep_dims=True).to({dtype})", dtype, with_extent(x.shape, axis, 1)
        )
    else:
        w.define(f"tl.{function}({x}, {axis}).to({dtype})", dtype, without(x.shape, axis))


def custom_reduction(w: Writer) -> None:
    x = w.block(INTEGERS)
    axis, combiner = w.axis(x.shape), w.choice(["either", "add_and_xor", "least_pair"])
    if combiner == "either":
        w.define(f"tl.reduce({x}, {axis}, either)", x.dtype, without(x.shape, axis))
    else:
        y = w.value(w.choice(INTEGERS), x.shape)
        w.define_pair(
            f"tl.reduce(({x}, {y}), {axis}, {combiner})", (x.dtype, y.dtype), without(x.shape, axis)
        )


def scan(w: Writer) -> None:
    combiner = w.choice([None, None, "last_odd", "compose"])
    x = w.block(INTEGERS if combiner else NUMBERS)
    axis, reverse = w.axis(x.shape), ", reverse=True" * w.chance(0.3)
    if combiner == "compose":
        text = f"tl.associative_scan(({x} | 1, {w.value(x.dtype, x.shape)}), {axis}, compose{reverse})"
        w.define_pair(text, (x.dtype, x.dtype), x.shape)
    elif combiner:
        w.define(f"tl.associative_scan({x}, {axis}, {combiner}{reverse})", x.dtype, x.shape)
    else:
        w.define(f"tl.cumsum({x}, {axis}{reverse}).to({x.dtype})", x.dtype, x.shape)


def reshape(w: Writer) -> None:
    x = w.block()
    rest, extents = math.prod(x.shape), []
    for _ in range(w.randrange(3)):
        extents.append(w.choice([n for n in range(1, rest + 1) if rest % n == 0]))
        rest //= extents[-1]
    shape = (*extents, rest)
    w.define(f"tl.reshape({x}, {shape})", x.dtype, shape)


def permute(w: Writer) -> None:
    x = w.block()
    order = tuple(w.sample(range(len(x.shape)), len(x.shape)))
    w.define(f"tl.permute({x}, {order})", x.dtype, [x.shape[axis] for axis in order])


def join(w: Writer) -> None:
    x = w.block()
    text, shape = f"tl.join({x}, {w.value(x.dtype, x.shape)})", (*x.shape, 2)
    if len(shape) > 3 or w.chance(0.5):
        shape = (*x.shape[:-1], 2 * x.shape[-1])
        text = f"tl.reshape({text}, {shape})"
    if math.prod(shape) <= 4 * MOST_ELEMENTS:
        w.define(text, x.dtype, shape)


def split(w: Writer) -> None:
    x = w.block()
    if x.shape[-1] % 2 == 0:
        halves = (*x.shape[:-1], x.shape[-1] // 2)
        w.define_pair(f"tl.split(tl.reshape({x}, {(*halves, 2)}))", (x.dtype, x.dtype), halves)


def gather(w: Writer) -> None:
    x = w.block(NUMBERS)
    axis = w.axis(x.shape)
    shape = with_extent(x.shape, axis, w.choice([x.shape[axis], *w.extents]))
    if math.prod(shape) <= MOST_ELEMENTS:
        indices = f"({w.value(INT32, shape)} & 65535) % {x.shape[axis]}"
        w.define(f"tl.gather({x}, {indices}, {axis})", x.dtype, shape)


def subscript(w: Writer) -> None:
    x = w.block()
    axis = w.axis(x.shape)
    start = w.choice([0, x.shape[axis] // 2, w.randrange(x.shape[axis])])
    if w.chance(0.3):
        w.define(f"{x}[{':, ' * axis}{start}]", x.dtype, without(x.shape, axis))
        return
    stop, step = w.choice([x.shape[axis], w.randint(start + 1, x.shape[axis])]), w.choice([1, 1, 1, 2, 3])
    shape = with_extent(x.shape, axis, len(range(start, stop, step)))
    w.define(f"{x}[{':, ' * axis}{start}:{stop}:{step}]", x.dtype, shape)


def reorder(w: Writer) -> None:
    x = w.block([FP32, INT32])
    if x.shape[-1].bit_count() == 1 and 1 < x.shape[-1] <= 128 and all(n.bit_count() == 1 for n in x.shape):
        w.define(w.choice([f"tl.sort({x})", f"tl.flip({x}, {len(x.shape) - 1})"]), x.dtype, x.shape)


def histogram(w: Writer) -> None:
    x, bins = w.value(INT32, w.shape(1)), w.choice(w.extents)
    w.define(f"tl.histogram(({x} & 65535) % {bins}, {bins})", INT32, (bins,))


def indirect_load(w: Writer) -> None:
    indices, dtype = w.block([INT32]), w.choice(STORABLE)
    w.define(f"tl.load({w.buffer(dtype)} + ({indices} & 1023))", dtype, indices.shape)


def store(w: Writer) -> None:
    w.store(w.recent(w.visible))


def window_load(w: Writer) -> None:
    dtype, shape = w.choice(INTEGERS + FLOATS), w.shape()
    window = any_window(w, w.buffer(dtype), shape).open(w.choice(["", f" + pid * {w.number(16)}"]))
    w.define(window.load(any_offsets(w, shape)), dtype, shape)


def window_store(w: Writer) -> None:
    x = w.block(INTEGERS + FLOATS)
    window = any_window(w, w.buffer(x.dtype), x.shape)
    window.open(f" + pid * {w.number(window.span)}")
    adds = x.dtype.bits >= 32 and w.chance(0.2)
    window.store(any_offsets(w, x.shape), x, "atomic_add" if adds else "store")
    if w.chance(0.3):
        w.define(window.load(any_offsets(w, x.shape)), x.dtype, x.shape)


def own_memory(w: Writer, dtype: DType, span: int) -> tuple[str, str]:
    """A program's part of a buffer, twice: through one argument, or through two."""
    buffer = w.buffer(dtype)
    base = w.let("p", f"{buffer} + pid * {span}")
    return base, w.let("p", f"{w.alias(buffer)} + pid * {span}") if w.chance(0.4) else base


def order(w: Writer, base: str, other_base: str) -> None:
    if base != other_base:
        w.line("tl.debug_barrier()")


def store_then_load(w: Writer) -> None:
    """Other threads read what one has written, and then overwrite it."""
    x = w.block(STORABLE)
    access = w.access(x.shape, distinct=True)
    base, other_base = own_memory(w, x.dtype, w.padded(4 * access.span))
    w.line(f"tl.store({base} + {access.offsets}, {x}{access.masked})")
    order(w, base, other_base)
    again = w.load(x.dtype, tuple(w.sample(x.shape, len(x.shape))), other_base)
    if w.chance(0.5):
        order(w, base, other_base)
        access = w.access(again.shape, distinct=True)
        w.line(f"tl.store({base} + {access.offsets}, {combination(w, again)}{access.masked})")


def atomic(w: Writer) -> None:
    kind = w.choice(["add", "add", "add", "min", "max", "and", "or", "xor", "xchg"])
    types: list[DType] = [dtype for dtype in INTEGERS if dtype.bits >= 32] + FLOATS * (kind == "add")
    x = w.recent(w.visible).to(w.choice(types))
    wants_old = kind == "xchg" or w.chance(0.4)
    access = w.access(x.shape, distinct=wants_old)
    base = w.buffer(x.dtype) + f" + pid * {access.span}" * wants_old
    sem = ', sem="relaxed"' * w.chance(0.5)
    text = f"tl.atomic_{kind}({base} + {access.offsets}, {x}{access.masked}{sem})"
    if wants_old:
        w.define(text, x.dtype, x.shape)
    else:
        w.line(text)


def condition(w: Writer) -> str:
    if w.counters and w.chance(0.6):
        return f"{w.choice(w.counters)} {w.choice(['== 1', '% 2 == 0', '>= 2'])}"
    if w.chance(0.5):
        return f"pid {w.choice(COMPARISONS)} {w.number(w.randrange(3))}"
    return f"(tl.sum({w.block([INT32])}) & 1) == {w.randrange(2)}"


def carried_values(w: Writer) -> list[Value]:
    return [keep(w, w.recent(w.visible)) for _ in range(w.randint(1, 2))]


def update(w: Writer, carried: list[Value]) -> None:
    for _ in range(w.randrange(3)):
        any_statement(w)
    for value in carried:
        w.line(f"{value} = {combination(w, value if w.chance(0.8) else w.value(value.dtype, value.shape))}")


def branch(w: Writer) -> None:
    carried = carried_values(w)
    with w.nested(f"if {condition(w)}:"):
        update(w, carried)
    if w.chance(0.5):
        with w.nested("else:"):
            update(w, carried[:1])


def leave_early(w: Writer) -> None:
    if w.chance(0.2):
        with w.nested(f"if {condition(w)}:"):
            w.line(w.choice(["break", "continue"]))


def loop_header(w: Writer, counter: str) -> str:
    trips = w.choice([0, 1, 2, 3, 3, 4, 5])
    ranges = [
        f"range({w.number(trips)})",
        f"range(pid, {w.number(2 * trips)}, 2)",
        f"range({w.number(trips)}, 0, -1)",
        f"tl.range(0, {w.number(trips)}, num_stages={w.randint(1, 4)})",
    ]
    return f"for {counter} in {w.choice(ranges)}:"


def for_loop(w: Writer) -> None:
    carried, counter = carried_values(w), w.name("k")
    with w.nested(loop_header(w, counter), counter):
        leave_early(w)
        update(w, carried)


def while_loop(w: Writer) -> None:
    carried, counter = carried_values(w), w.let("k", "pid * 0")
    with w.nested(f"while {counter} < {w.number(w.randrange(5))}:", counter):
        w.line(f"{counter} += 1")
        leave_early(w)
        update(w, carried)


def counter_loop(w: Writer) -> None:
    """Addresses come from a counter that the loop carries, and not from its own variable."""
    carried, counter = carried_values(w), w.let("c", f"pid * {w.randrange(2)}")
    with w.nested(loop_header(w, w.name("k")), counter):
        w.choice([load, window_load])(w)
        update(w, carried)
        leave_early(w)
        w.line(w.counter_step(counter, w.choice([1, 2, 16]), w.number(w.choice([3, 32]))))


def pointer_loop(w: Writer) -> None:
    """Walks one block of pointers through an input, and perhaps another through an output."""
    total = keep(w, w.block([dtype for dtype in NUMBERS if dtype != BF16]))
    source, target, counter = w.access(total.shape, False), w.access(total.shape, True), w.name("k")
    reads = w.let("p", f"{w.buffer(total.dtype)} + {source.offsets}")
    writes = w.let("p", f"{w.buffer(total.dtype)} + pid * {6 * target.span} + {target.offsets}")
    with w.nested(loop_header(w, counter), counter):
        w.line(f"{total} += tl.load({reads}{w.masked_load(source)})")
        step = w.choice([w.number(w.padded(total.shape[-1])), w.number(source.span), counter])
        w.line(f"{reads} += {step}")
        leave_early(w)
        if w.chance(0.5):
            w.line(f"tl.store({writes}, {total}{target.masked})")
            w.line(f"{writes} += {w.number(target.span)}")


def recurrence(w: Writer) -> None:
    """Each pass loads what an earlier one stored, so no load may run ahead."""
    dtype, shape, counter = w.choice(INTEGERS), w.shape(), w.name("k")
    source, target = w.access(shape, distinct=True), w.access(shape, distinct=True)
    span = max(source.span, target.span)
    base, other_base = own_memory(w, dtype, 14 * span)
    with w.nested(loop_header(w, counter)):
        text = f"tl.load({base} + {counter} * {span} + {source.offsets}{w.masked_load(source)})"
        x = combination(w, w.define(text, dtype, shape))
        place = f"({counter} + {w.randrange(3)}) * {span}"
        order(w, base, other_base)
        w.line(f"tl.store({other_base} + {place} + {target.offsets}, {x}{target.masked})")
        order(w, base, other_base)


Statement = Callable[[Writer], None]
SIMPLE: dict[Statement, int] = {
    **{load: 3, elementwise: 8, compare: 1, broadcast: 3, reduction: 5, custom_reduction: 2, scan: 3},
    **{reshape: 2, permute: 2, join: 1, split: 1, gather: 1, subscript: 1, reorder: 1, histogram: 1},
    **{indirect_load: 1, store: 1, store_then_load: 2, atomic: 2, window_load: 2, window_store: 2},
}
COMPOUND: dict[Statement, int] = {
    **{branch: 2, for_loop: 3, while_loop: 1},
    **{counter_loop: 2, pointer_loop: 2, recurrence: 1},
}


def any_statement(w: Writer) -> None:
    weights = SIMPLE | COMPOUND if w.depth < 2 else SIMPLE
    w.choices(list(weights), list(weights.values()))[0](w)
