"""Each MFMA and WMMA against NumPy, with its operands placed as AMD's ISA guides place them."""

from dataclasses import dataclass

import numpy as np
import pytest

# For a lane and one of its elements: the k of A and B, and the row of C and D. The other index is the lane's
# number modulo the side.
DEPTHS = {
    "cdna": lambda lane, element, side, count: lane // side * count + element,
    "rdna3": lambda lane, element, side, count: element,
    "rdna4": lambda lane, element, side, count: element // 4 * 8 + lane // 16 * 4 + element % 4,
}
ROWS = {
    "cdna 32": lambda lane, element: element // 4 * 8 + lane // 32 * 4 + element % 4,
    "cdna 16": lambda lane, element: lane // 16 * 4 + element,
    "interleaved 4": lambda lane, element: element * 4 + lane // 16,
    "interleaved 2": lambda lane, element: element * 2 + lane // 16,
    "rdna4": lambda lane, element: lane // 16 * 8 + element,
}
NUMPY_TYPES = {"f64": "f8", "f32": "f4", "f16": "f2", "i32": "i4", "i8": "i1", "u8": "u1"}
MANTISSA_AND_BIAS = {"e4m3": (3, 7), "e5m2": (2, 15), "e4m3b8": (3, 8), "e5m2b16": (2, 16)}
LLVM_BITS = {"double": 64, "i64": 64, "float": 32, "i32": 32, "half": 16, "i16": 16}


@dataclass
class Product:
    target: str
    name: str
    side: int
    depth: int
    types: str  # of A, B and the sums
    units: str  # of the LLVM vectors of the operands and of the sums
    arguments: str
    depths: str
    rows: str


def mfma(target, name, side, depth, types, units):
    rows = "interleaved 4" if "f64" in types else f"cdna {side}"
    arguments = "{a}, {b}, {c}, i32 0, i32 0, i32 0"
    return Product(target, f"mfma.{name}", side, depth, types, units, arguments, "cdna", rows)


def wmma(target, name, types, units, arguments="{a}, {b}, {c}"):
    depths, rows = ("rdna3", "interleaved 2") if target == "gfx1100" else ("rdna4", "rdna4")
    depths = "cdna" if depths == "rdna4" and units.startswith("i32") else depths
    return Product(target, f"wmma.{name}", 16, 16, types, units, arguments, depths, rows)


def products():
    for side, depth in (32, 2), (16, 4):
        shape = [f"{side}x{side}x{depth * factor}" for factor in (1, 2, 4, 8)]
        for target in "gfx90a", "gfx942":
            yield mfma(target, f"f32.{shape[0]}f32", side, depth, "f32 f32 f32", "float float")
            yield mfma(target, f"f32.{shape[2]}f16", side, 4 * depth, "f16 f16 f32", "half float")
            yield mfma(target, f"f32.{shape[2]}bf16.1k", side, 4 * depth, "bf16 bf16 f32", "i16 float")
        yield mfma("gfx90a", f"f32.{shape[1]}bf16", side, 2 * depth, "bf16 bf16 f32", "i16 float")
        yield mfma("gfx90a", f"i32.{shape[2]}i8", side, 4 * depth, "i8 i8 i32", "i32 i32")
        yield mfma("gfx942", f"f32.{shape[1]}.xf32", side, 2 * depth, "f32 f32 f32", "float float")
        yield mfma("gfx942", f"i32.{shape[3]}.i8", side, 8 * depth, "i8 i8 i32", "i64 i32")
        for name, types in byte_formats("e4m3b8", "e5m2b16"):
            yield mfma("gfx942", f"f32.{shape[3]}.{name}", side, 8 * depth, types, "i64 float")
    for target in "gfx90a", "gfx942":
        yield mfma(target, "f64.16x16x4f64", 16, 4, "f64 f64 f64", "double double")
    for target in "gfx1100", "gfx1201":
        for kind, unit in ("f16", "half"), ("bf16", "i16"):
            yield wmma(target, f"f32.16x16x16.{kind}", f"{kind} {kind} f32", f"{unit} float")
            arguments = f"{{a}}, {{b}}, {{c}}, i1 {int(target == 'gfx1100')}"
            yield wmma(
                target, f"{kind}.16x16x16.{kind}", f"{kind} {kind} {kind}", f"{unit} {unit}", arguments
            )
        yield wmma(target, "i32.16x16x16.iu8", "i8 u8 i32", "i32 i32", "i1 1, {a}, i1 0, {b}, {c}, i1 0")
    for name, types in byte_formats("e4m3", "e5m2"):
        yield wmma("gfx1201", f"f32.16x16x16.{name}", types, "i32 float")


def byte_formats(fp8, bf8):
    formats = {"fp8": fp8, "bf8": bf8}
    return [(f"{a}.{b}", f"{formats[a]} {formats[b]} f32") for a in formats for b in formats]


def encode(values, kind):
    """The values are small integers, which every format holds exactly."""
    if kind == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    if kind in NUMPY_TYPES:
        return values.astype(NUMPY_TYPES[kind])
    mantissa, bias = MANTISSA_AND_BIAS[kind]
    magnitude = (np.abs(values).astype("f4").view("u4") >> 23 - mantissa) - (127 - bias << mantissa)
    return np.where(values == 0, 0, magnitude + 128 * (values < 0)).astype("u1")


def place(product, matrix, role):
    """The matrix's elements by lane. B, C and D are given as they are, and A is transposed."""
    lanes = np.arange(64 if product.target.startswith("gfx9") else 32)[:, None]
    count = matrix.size // len(lanes) * (2 if product.depths == "rdna3" and role != "c" else 1)
    elements = np.arange(count)
    if role == "c":
        return matrix[ROWS[product.rows](lanes, elements), lanes % product.side]
    return matrix[DEPTHS[product.depths](lanes, elements, product.side, count), lanes % product.side]


def kernel_text(product, registers):
    tables, body, operands = "", "", {}
    input_unit, sum_unit = product.units.split()
    for role, held in registers.items():
        unit = sum_unit if role == "c" else input_unit
        count = held[0].nbytes * 8 // LLVM_BITS[unit]
        kind = f"<{count} x {unit}>" if count > 1 else unit
        data = "".join(f"\\{byte:02x}" for byte in held.tobytes())
        tables += f'@{role} = addrspace(4) constant [{held.nbytes} x i8] c"{data}", align 16\n'
        body += f"""%{role}.place = getelementptr {kind}, ptr addrspace(4) @{role}, i32 %me
          %{role} = load {kind}, ptr addrspace(4) %{role}.place\n"""
        operands[role] = f"{kind} %{role}"
    return f"""{tables} define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {{
      %me = call i32 @thread()
      {body} %d = call {kind} @llvm.amdgcn.{product.name}({product.arguments.format(**operands)})
      %d.place = getelementptr {kind}, ptr addrspace(1) %out, i32 %me
      store {kind} %d, ptr addrspace(1) %d.place
      ret void
    }}"""


def prepare(product):
    """Returns the registers of A, B and C, and what D must hold."""
    random = np.random.default_rng(1)
    kinds = dict(zip("abc", product.types.split(), strict=True))
    a, b = random.integers(-3, 4, (2, product.depth, product.side))
    b = b % 256 if kinds["b"] == "u8" else b
    c = random.integers(-99, 100, (product.side, product.side))
    matrices = {"a": a, "b": b, "c": c}
    registers = {role: encode(place(product, matrices[role], role), kinds[role]) for role in matrices}
    return registers, encode(place(product, a.T @ b + c, "c"), kinds["c"])


@pytest.mark.parametrize("product", list(products()), ids=lambda each: f"{each.target}-{each.name}")
def test_product(simulate, product):
    registers, expected = prepare(product)
    step = 2 if product.target == "gfx1100" and expected.itemsize == 2 else 1  # the high half of each word
    registers["c"] = np.kron(registers["c"], np.eye(step, dtype=expected.dtype)[-1])
    done = simulate(kernel_text(product, registers), target=product.target, threads=len(expected))
    out = np.array(done.stdout.split(), "u4").view(expected.dtype)[step - 1 :: step]
    assert out[: expected.size].tolist() == expected.ravel().tolist()


def test_halves_of_an_rdna3_wave_must_agree(simulate):
    product = wmma("gfx1100", "f32.16x16x16.f16", "f16 f16 f32", "half float")
    registers, _ = prepare(product)
    registers["b"][21, 3] += 1
    assert (
        "lanes 5 and 21 give" in simulate(kernel_text(product, registers), status=1, target="gfx1100").stderr
    )


@pytest.mark.parametrize(
    ("product", "target", "message"),
    [
        (wmma("gfx1100", "f32.16x16x16.f16", "f16 f16 f32", "half float"), "gfx1201", "with these types"),
        (mfma("gfx90a", "i32.32x32x8i8", 32, 8, "i8 i8 i32", "i32 i32"), "gfx942", "has no instruction"),
    ],
)
def test_another_generation_refuses(simulate, product, target, message):
    text = kernel_text(product, prepare(product)[0])
    assert message in simulate(text, status=1, target=target, threads=64).stderr
