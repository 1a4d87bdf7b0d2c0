"""Random matrix products: alone, in a loop over K, and chained as in attention."""

import math
from dataclasses import dataclass
from typing import TypeVar

from kernel_writer import Value, Writer, along
from numpy_blocks import BF16, FP8, FP16, FP32, FP64, INT8, INT32, STORABLE, DType, Shape
from statements import any_statement, leave_early, order, own_memory
from windows import Window

T = TypeVar("T")

OPERAND_TYPES = [FP16, FP16, FP16, FP16, BF16, FP32, FP32, FP64, INT8, *FP8]


@dataclass(frozen=True)
class Product:
    operand: DType
    result: DType
    options: str
    m: int
    n: int
    k: int

    @property
    def stored(self) -> DType:
        return self.operand if self.operand in STORABLE else FP16

    def narrowed(self, text: str) -> str:
        return text if self.operand == self.stored else f"{text}.to({self.operand})"


def choose_product(w: Writer, operand: DType) -> Product:
    result = {INT8: INT32, FP64: FP64}.get(operand, FP16 if operand == FP16 and w.chance(0.15) else FP32)
    options = f", out_dtype={result}" * (result != FP32)
    if operand == FP32:
        options += f', input_precision="{w.choice(["ieee", "tf32", "tf32", "tf32x3"])}"'
    # Larger blocks of wide elements would not fit every target's shared memory.
    largest = {8: 176, 16: 176, 32: 64, 64: 32}[operand.bits]
    sides = [1, 4, 8, 16, 16, 32, 32, 64, 64, 64, 128, 128] + [3, 17, 24, 40, 48, 80, 96, 176] * w.any_extent
    depths = [16, 32, 32, 64, 64] + [17, 24, 40, 48, 80] * w.any_extent
    m = w.choice([side for side in sides if side <= largest])
    n = w.choice([side for side in sides if side <= largest and side * m <= 128 * 128])
    k = w.choice([depth for depth in depths if depth * operand.bits >= 256 and depth <= largest])
    return Product(operand, result, options, m, n, k)


def choose_large_product(w: Writer) -> Product:
    """One that is worth the copy engine. Most of these sides leave padding in their tiles."""
    operand = w.choice([FP16] * 11 + [INT8])
    sides = [64, 64, 128, 128, 80, 96, 112, 144, 160, 176, 192, 192, 208]
    m = w.choice(sides if w.chance(0.2) else [64, 128, 128, 192])
    n = w.choice([side for side in sides if side * m <= 192 * 96])
    k = w.choice([64, 64, 64, 48, 80, 96] if operand == FP16 else [128, 96, 64])
    return Product(operand, *((FP32, "") if operand == FP16 else (INT32, f", out_dtype={INT32}")), m, n, k)


def matrix(w: Writer, product: Product, shape: Shape) -> str:
    if w.chance(0.3):
        return f"tl.trans({matrix(w, product, (*shape[:-2], shape[-1], shape[-2]))})"
    value = w.value(product.stored, shape) if w.chance(0.3) else w.load(product.stored, shape)
    return product.narrowed(value.text)


def single_dot(w: Writer) -> None:
    product = choose_product(w, w.choice(OPERAND_TYPES))
    m, n, k = product.m, product.n, product.k
    batch = (w.choice([1, 2, 4, 2 + w.any_extent]),) if max(m, n, k) <= 32 and w.chance(0.4) else ()
    a, b = matrix(w, product, (*batch, m, k)), matrix(w, product, (*batch, k, n))
    start = f", {w.value(product.result, (*batch, m, n))}" if w.chance(0.4) else ""
    w.define(f"tl.dot({a}, {b}{start}{product.options})", product.result, (*batch, m, n))


@dataclass(frozen=True)
class Walk:
    """A loop over one axis of a matrix, in steps of `tile`."""

    counter: str
    position: str
    size: str
    tile: int
    length: int
    masked: bool
    header: str


def choose_walk(w: Writer, tile: int) -> Walk:
    masked, counter = w.chance(0.6), w.name("k")
    length = tile * w.choice([0, 1, 2, 3, 4, 5, 7])
    length = w.bound(length) if masked and length else length
    size, first = w.number(length), w.choice(["0"] * 6 + ["1", "pid"])
    tiles = f"tl.cdiv({size}, {tile})"
    position, steps = w.choice(
        [
            *[(counter, f"range({first} * {tile}, {size}, {tile})")] * 4,
            *[(f"{counter} * {tile}", f"range({first}, {tiles})")] * 4,
            (f"{counter} * {tile}", f"range({tiles} - 1, -1, -1)"),
            (f"{counter} * {tile}", f"tl.range({first}, {tiles}, 2, num_stages={w.randint(1, 4)})"),
        ]
    )
    return Walk(counter, position, size, tile, length, masked, f"for {counter} in {steps}:")


@dataclass(frozen=True)
class Side:
    """The rows or the columns of a result that one program computes."""

    indices: str
    size: int
    bound: str
    start: str
    extent: int


def choose_side(w: Writer, extent: int, program: str, programs: int) -> Side:
    size = w.bound(extent * programs)
    start = f"{program} * {extent}"
    return Side(w.let("i", f"{start} + tl.arange(0, {extent})"), size, w.number(size), start, extent)


def arranged(axis: int, along_walk: T, along_side: T) -> tuple[T, T]:
    return (along_side, along_walk) if axis else (along_walk, along_side)


class Tiles:
    """The tiles of one operand that a walk meets. Its `axis` is the walk's, and the other is `side`."""

    def __init__(self, w: Writer, product: Product, walk: Walk, axis: int, side: Side) -> None:
        self.product, self.transposed = product, w.chance(0.2)
        self.position, self.steps = walk.position, []
        if w.chance(0.25):
            self.position = w.let(
                "c", f"pid * 0 + {w.choice(['0', '0', w.number(walk.tile), f'pid * {walk.tile}'])}"
            )
            self.steps.append(w.counter_step(self.position, walk.tile, w.number(2 * walk.tile)))
        through = self.through_window if w.chance(0.4) else self.through_pointers
        self.tile = through(w, product, walk, axis ^ self.transposed, side)

    def through_window(self, w: Writer, product: Product, walk: Walk, axis: int, side: Side) -> str:
        extents, block = arranged(axis, walk.length, side.size), arranged(axis, walk.tile, side.extent)
        window = Window(w, w.buffer(product.stored), extents, block, w.choice([(1, 0), (1, 0), (0, 1)]))
        window.open(f" + pid * {w.number(window.span)}" * w.chance(0.2))
        start = side.start + w.choice([""] * 9 + [f" + {w.number(w.choice([-16, -1, 3, 16]))}"])
        if window.descriptor or self.steps or w.chance(0.3):
            return window.load(arranged(axis, self.position, start))
        pointer = w.let("p", window.pointer(arranged(axis, "0", start)))
        self.steps.append(f"{pointer} = tl.advance({pointer}, {arranged(axis, walk.tile, 0)})")
        return window.load_through(pointer)

    def through_pointers(self, w: Writer, product: Product, walk: Walk, axis: int, side: Side) -> str:
        outer, inner = side.indices, along(w.let("i", f"tl.arange(0, {walk.tile})"), axis, 2)
        masks = []
        if w.is_odd(0.3):
            outer = w.let("i", f"{outer} % {side.bound}")
        elif w.chance(0.6):
            masks.append(f"({along(outer, 1 - axis, 2)} < {side.bound})")
        if walk.masked and w.chance(0.9):
            forms = [
                f"({inner} < {walk.size} - {self.position})",
                f"({self.position} + {inner} < {walk.size})",
            ]
            masks.append(w.choice(forms))
        if w.is_odd(0.08):
            masks.append(w.axis_mask(w.choice([inner, along(outer, 1 - axis, 2)]), walk.tile))
        masked = f", mask={' & '.join(masks)}, other={int(w.is_odd(0.1))}" if masks else ""

        strides = (1, w.padded(max(1, walk.length))) if w.chance(0.5) else (w.padded(side.size), 1)
        inner_stride, outer_stride = map(w.number, strides)
        batch = f" + pid * {w.number(w.padded(walk.length * side.size))}" if w.chance(0.2) else ""
        start = f"{w.buffer(product.stored)}{batch} + {along(outer, 1 - axis, 2)} * {outer_stride}"
        if self.steps or w.chance(0.4):
            return f"tl.load({start} + ({self.position} + {inner}) * {inner_stride}{masked})"
        pointers = w.let("p", f"{start} + {inner} * {inner_stride}")
        self.steps.append(f"{pointers} += {walk.tile} * {inner_stride}")
        return f"tl.load({pointers}{masked})"

    def load(self, w: Writer) -> str:
        tile = w.let("t", self.tile)
        for step in self.steps:
            w.line(step)
        if w.is_odd(0.1):
            tile = f"({tile} + 1)"
        return self.product.narrowed(f"tl.trans({tile})" if self.transposed else tile)


def accumulate(w: Writer, total: Value, operands: str, product: Product) -> None:
    if w.chance(0.5):
        w.line(f"{total} = tl.dot({operands}, {total}{product.options})")
    else:
        w.line(f"{total} += tl.dot({operands}{product.options})")


def zeros(w: Writer, dtype: DType, shape: Shape) -> Value:
    return w.define(f"tl.zeros({shape}, {dtype})", dtype, shape)


def store_tile(w: Writer, total: Value, rows: Side, columns: Side) -> None:
    """The programs' tiles make up one matrix."""
    i, j = along(rows.indices, 0, 2), along(columns.indices, 1, 2)
    dtype = FP16 if total.dtype == FP32 and w.chance(0.6) else total.dtype
    buffer, result = w.buffer(dtype), f"{total}.to({dtype})"
    if w.chance(0.35):
        window = Window(w, buffer, (rows.size, columns.size), total.shape, w.choice([(1, 0)] * 4 + [(0, 1)]))
        window.open().store((rows.start, columns.start), result)
        return
    strides = (w.padded(columns.size), 1) if w.chance(0.8) else (1, w.padded(rows.size))
    offsets = f"{i} * {w.number(strides[0])} + {j} * {w.number(strides[1])}"
    mask = f"mask=({i} < {rows.bound}) & ({j} < {columns.bound})"
    # In place. In so large a tile, the one thread that reads an element gives what replaces it.
    if min(total.shape) >= 64 and w.chance(0.3):
        result += f" + tl.load({w.alias(buffer)} + {offsets}, {mask}, other=0)"
    w.line(f"tl.store({buffer} + {offsets}, {result}, {mask})")


def matmul_loop(w: Writer, product: Product | None = None) -> None:
    product = product or choose_product(w, w.choice(OPERAND_TYPES))
    walk, programs = choose_walk(w, product.k), math.prod(w.grid)
    if len(w.grid) == 2:
        places = [(f"tl.program_id({axis})", w.grid[axis]) for axis in range(2)]
    else:
        across = w.choice([1, programs])
        places = [(f"pid // {w.number(across)}", programs // across), (f"pid % {w.number(across)}", across)]
    rows, columns = choose_side(w, product.m, *places[0]), choose_side(w, product.n, *places[1])
    a, b = Tiles(w, product, walk, 1, rows), Tiles(w, product, walk, 0, columns)
    total = zeros(w, product.result, (product.m, product.n))
    row_sums = zeros(w, product.result, (product.m,)) if w.chance(0.1) else None
    with w.nested(walk.header, walk.counter):
        left = a.load(w)
        accumulate(w, total, f"{left}, {b.load(w)}", product)
        if row_sums:
            w.line(f"{row_sums} += tl.sum({left}.to({product.result}), 1)")
        if w.chance(0.1):
            w.choice([leave_early, any_statement])(w)
    if w.chance(0.6):
        store_tile(w, total, rows, columns)
        if w.chance(0.7):
            w.visible.remove(total)


def large_matmul_loop(w: Writer) -> None:
    """The copy engine needs aligned rows."""
    w.wants_copy_engine = True
    usual, w.aligned = w.aligned, w.choice([1, 1, 1, 0.9])
    matmul_loop(w, choose_large_product(w))
    w.aligned = usual


def dot_recurrence(w: Writer) -> None:
    """A product's operand is the one before's result, through memory."""
    rows, depth, counter = w.choice([16, 64, 128]), w.choice([16, 32, 64]), w.name("k")
    size = rows * depth
    offsets = f"tl.arange(0, {rows})[:, None] * {depth} + tl.arange(0, {depth})[None, :]"
    base, other_base = own_memory(w, FP16, 8 * size)
    tiles = w.let("p", f"{base} + {offsets}")
    factor = w.load(FP16, (depth, depth))
    with w.nested(f"for {counter} in range({w.number(w.randint(2, 5))}):"):
        product = w.define(f"tl.dot(tl.load({tiles} + {counter} * {size}), {factor})", FP32, (rows, depth))
        target = tiles if base == other_base else f"{other_base} + {offsets}"
        place = f"{target} + ({counter} + {w.randrange(3)}) * {size}"
        order(w, base, other_base)
        w.line(f"tl.store({place}, {product.to(INT32).to(FP16)})")
        order(w, base, other_base)


def attention_loop(w: Writer) -> None:
    """Powers of two stand in for the exponentials, and only a few of them, so that all is exact."""
    product = choose_product(w, w.choice([FP16, FP16, BF16, FP32]))
    rows, depth = product.m, product.k
    walk = choose_walk(w, min(max(product.n, 16), 64))
    options = product.options if product.result == FP32 else ""
    queries = w.let("t", matrix(w, product, (rows, depth)))
    features = choose_side(w, depth, "0", 1)
    keys, values = Tiles(w, product, walk, 1, features), Tiles(w, product, walk, 0, features)
    highest, weight = zeros(w, FP32, (rows,)), zeros(w, FP32, (rows,))
    total = zeros(w, FP32, (rows, depth))
    with w.nested(walk.header, walk.counter):
        scores = w.let("t", f"tl.dot({queries}, {keys.load(w)}{options})")
        if w.chance(0.5):
            causal = f"tl.arange(0, {rows})[:, None] >= {walk.position} + tl.arange(0, {walk.tile})[None, :]"
            scores = w.let("t", f"tl.where({causal}, {scores}, -1000)")
        higher = w.let("t", f"tl.maximum({highest}, tl.max({scores}, 1))")
        below = w.let("t", f"{scores} - {higher}[:, None]")
        shares = w.let("t", f"tl.exp2(tl.where({below} > -4, {below}, -4))")
        scale = w.let("t", f"tl.where({higher} > {highest}, tl.full({(rows,)}, -1, tl.float32), 1)")
        w.line(f"{weight} = {weight} * {scale} + tl.sum({shares}, 1)")
        w.line(f"{total} = {total} * {scale}[:, None]")
        w.line(f"{total} = tl.dot({shares}.to({product.operand}), {values.load(w)}, {total}{options})")
        w.line(f"{highest} = {higher}")


def repeated_dot(w: Writer) -> None:
    """A product inside an outer loop or a branch."""
    counter = w.name("k")
    header = f"for {counter} in range({w.number(w.randint(1, 3))}):"
    with w.nested(header, counter) if w.chance(0.7) else w.nested("if pid != 1:"):
        known = len(w.visible)
        w.choice([single_dot, matmul_loop, large_matmul_loop])(w)
        for value in w.visible[known:][-1:]:
            w.store(value)


DOTS = [
    *[single_dot] * 5,
    *[matmul_loop, large_matmul_loop] * 7,
    *[attention_loop, repeated_dot] * 2,
    dot_recurrence,
]
