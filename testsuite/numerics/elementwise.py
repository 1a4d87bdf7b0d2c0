"""Kernels that evaluate expressions of x, y and z for every element of some arrays."""

from dataclasses import dataclass

import numpy as np

import harness

THREADS = 128


@dataclass
class Kernel:
    """`outputs` maps each expression to the NumPy type in which it is stored."""

    inputs: list[np.ndarray]
    outputs: dict[str, type]
    per_thread: int = 4

    def write(self, folder):
        lines = [f"{name} = tl.load(in{i} + i, i < n)" for i, name in enumerate("xyz"[: len(self.inputs)])]
        lines += [f"tl.store(out{i} + i, {text}, i < n)" for i, text in enumerate(self.outputs)]
        block = THREADS * self.per_thread
        path = folder / "elementwise.tk"
        path.write_text(
            "import triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n\n\n"
            f"@triton.jit\ndef elementwise({', '.join(self.types())}, n):\n"
            f"    i = tl.program_id(0) * {block} + tl.arange(0, {block})\n"
            + "".join(f"    {line}\n" for line in lines)
        )
        return path

    def types(self):
        inputs = {f"in{i}": array.dtype for i, array in enumerate(self.inputs)}
        return inputs | {f"out{i}": np.dtype(dtype) for i, dtype in enumerate(self.outputs.values())}

    def run(self, folder, target, *options):
        """The value of each expression."""
        count = len(self.inputs[0])
        padded = -(-count // 16) * 16
        arrays = [*self.inputs, *(np.zeros(count, dtype) for dtype in self.outputs.values())]
        words = [
            "--device",
            f"sim:{target}",
            "--grid",
            -(-count // (THREADS * self.per_thread)),
            f"n={padded}",
        ]
        for name, array in zip(self.types(), arrays, strict=True):
            np.save(folder / f"{name}.npy", np.resize(array, padded))
            words += [f"{name}={folder / name}.npy", "--save", f"{name}={folder / name}.npy"]
        harness.tcc("run", self.write(folder), *options, *words)
        return {text: np.load(folder / f"out{i}.npy")[:count] for i, text in enumerate(self.outputs)}

    def compile(self, folder, target, *options, **settings):
        words = [f"{name}=*{type_name(dtype)}:16" for name, dtype in self.types().items()]
        return harness.tcc(
            "compile", self.write(folder), "--target", target, *options, *words, "n=i32:16", **settings
        )


def type_name(dtype):
    return "i1" if dtype.kind == "b" else f"{'fp' if dtype.kind == 'f' else dtype.kind}{8 * dtype.itemsize}"


def assert_same(what, inputs, got, expected):
    """Floats must agree in the sign of zero too; any NaN is as good as another."""
    same = got == expected
    if got.dtype.kind == "f":
        same = same & (np.signbit(got) == np.signbit(expected)) | np.isnan(got) & np.isnan(expected)
    first = np.argmin(same)
    operands = ", ".join(repr(array[first]) for array in inputs)
    assert same.all(), (
        f"{what}: {np.sum(~same)} wrong; {operands} gave {got[first]!r}, not {expected[first]!r}"
    )


def random_bits(dtype, count, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def with_neighbours(values):
    return np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])


def special_floats(dtype):
    limits = np.finfo(dtype)
    sizes = np.array(
        [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, limits.max, np.inf, np.nan], dtype
    )
    return np.concatenate([sizes, -sizes])


def all_pairs(values):
    return [np.repeat(values, len(values)), np.tile(values, len(values))]
