"""Arrays on the command line: .npy files in and out, generated ones, and printing."""

import io
import math

import numpy as np
import pytest
from numpy.lib import format as npy

from caselib import fp8_values, round_float
from harness import tcc

KERNEL = "import triton\n@triton.jit\ndef nothing(x, y=None):\n    pass\n"
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "nothing.tk").write_text(KERNEL)
    return lambda *words, **options: tcc(
        "run", "nothing.tk", "-g", 0, "-d", "sim", *words, cwd=tmp_path, **options
    )


@pytest.fixture
def through(run, tmp_path):
    """What the command makes of a VALUE, or of a file with these bytes."""

    def load(value, suffix=""):
        if isinstance(value, bytes):
            (tmp_path / "in put.npy").write_bytes(value)
            value = f"in put.npy{suffix}"
        run(f"x={value}", "--save", "x=out.npy")
        return np.load(tmp_path / "out.npy")

    return load


def saved(array, version=None):
    file = io.BytesIO()
    npy.write_array(file, np.asanyarray(array), version)
    return file.getvalue()


def with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_layout_gives_the_same_file(through, tmp_path, dtype):
    array = (np.arange(24).reshape(2, 3, 4) * 37 % 11 - 3).astype(dtype)
    swapped = array.astype(array.dtype.newbyteorder(">"))
    for data in [saved(array, (2, 0)), saved(swapped, (1, 0)), saved(np.asfortranarray(swapped), (3, 0))]:
        through(data)
        assert (tmp_path / "out.npy").read_bytes() == saved(array)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,), (1,) * 32])
def test_odd_shapes(through, shape):
    array = np.full(shape, 2.5, np.float32, order="F")
    np.testing.assert_array_equal(through(saved(array)), array, strict=True)


def test_a_header_from_another_writer(through):
    data = with_header('{"shape":(2L,1L),"fortran_order":False,"descr":"=u1"}', b"\5\6 and more")
    assert through(data).tolist() == [[5], [6]]


def test_a_pipe(run):
    assert (
        run("x=/dev/stdin", "--print", "x", input=saved([1, 2]), text=False, errors=None).stdout
        == b"x = [1, 2]\n"
    )


HEADER = "{{'descr': '<f4', 'fortran_order': False, 'shape': {}}}"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"1.0,2.0,3.0\n", "not a .npy file"),
        (b"PK\3\4" + bytes(30), "numpy.savez"),
        (b"\x93NUMPY\4\0" + bytes(30), "format version is 4"),
        (saved([1.0])[:40], "ends inside its header"),
        (saved([1.0, 2.0])[:-1], "ends before the 16 bytes"),
        (saved([1j]), "'<c16'"),
        (saved(["text"]), "'<U4'"),
        (saved([None]), "'|O'"),
        (saved(np.zeros(2, "V2")), "FILE.npy:bf16"),
        (saved(np.zeros(2, "i4,f4")), "records"),
        (with_header("{'descr': '<f4'}"), "header is damaged"),
        (with_header("{'descr': '"), "header is damaged"),
        (with_header(HEADER.format("(-1,)")), "header is damaged"),
        (with_header(HEADER.format((1,) * 65)), "header is damaged"),
        (with_header(HEADER.format((2**40, 2**40))), "impossibly large"),
        (with_header(HEADER.format((2**40,))), "ends before"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(run, tmp_path, data, cause):
    (tmp_path / "bad.npy").write_bytes(data)
    message = run("x=bad.npy", status=1).stderr
    assert message.startswith("error: cannot read bad.npy: ")
    assert cause in message


def test_an_absent_file(run):
    assert "absent.npy: No such file" in run("x=absent.npy", status=1).stderr


def test_conversion_rounds_to_nearest_even(through):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves[1:] + halves[:-1]) / 2
    values = np.concatenate(
        [halves, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [65520, np.inf, np.nan]]
    )
    with np.errstate(over="ignore"):
        assert through(saved(values), ":fp16").tobytes()[:-2] == values.astype(np.float16).tobytes()[:-2]
    for name, exponent_bits, mantissa_bits, largest in [
        ("bf16", 8, 7, 1e9),
        ("fp8e4nv", 4, 3, 448),
        ("fp8e5", 5, 2, 57344),
    ]:
        expected = round_float(np.clip(values[:-2], -largest, largest), exponent_bits, mantissa_bits)
        got = through(saved(values), f":{name}")
        np.testing.assert_array_equal(got[:-2], expected)
        assert np.isnan(got[-1])


@pytest.mark.parametrize(("name", "exponent_bits"), [("fp8e4nv", 4), ("fp8e5", 5)])
def test_raw_elements_are_taken_as_they_are(through, name, exponent_bits):
    codes = np.arange(256, dtype=np.uint8).view("V1")
    np.testing.assert_array_equal(through(saved(codes), f":{name}"), fp8_values(exponent_bits))


@pytest.mark.parametrize(
    "name", ["i1", "u8", "i16", "uint64", "fp16", "bf16", "fp32", "fp64", "fp8e4nv", "fp8e5", "fp8e4b8"]
)
def test_generated_arrays(through, name):
    assert through(f"zeros:{name}:2x1x3").tolist() == [[[0] * 3]] * 2
    assert through(f"ones:{name}:3").tolist() == [1] * 3
    assert through(f"arange:{name}:2x4").ravel().tolist() == (
        [0] + [1] * 7 if name == "i1" else list(range(8))
    )


def test_randn_is_normal_repeatable_and_differs_between_parameters(run, through, tmp_path):
    count = 200_000
    run(f"x=randn:fp32:{count}", f"y=randn:fp32:{count}", "--save", "x=x.npy", "--save", "y=y.npy")
    x, y = np.load(tmp_path / "x.npy"), np.load(tmp_path / "y.npy")
    np.testing.assert_array_equal(x, through(f"randn:fp32:{count}"))
    for bound in (-3, -2, -1, 0, 0.5, 1, 2):
        assert np.mean(x < bound) == pytest.approx((1 + math.erf(bound / math.sqrt(2))) / 2, abs=0.005)
    assert abs(np.mean(x * y)) < 0.01 and abs(np.mean(x[1:] * x[:-1])) < 0.01
    assert np.unique(x).size > 0.99 * count


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.array([0.1, -1e-8, 1200, np.inf, np.nan], np.float32), "x = [0.1, -1e-08, 1200, inf, nan]"),
        (np.array([0.1, 65504], np.float16), "x = [0.1, 65504]"),
        (np.array([1 / 3]), "x = [0.3333333333333333]"),
        (np.array([[True], [False]]), "x =\n[[True],\n [False]]"),
        (np.array([2**64 - 1], np.uint64), "x = [18446744073709551615]"),
        (np.arange(-1, 1999, dtype=np.int16), "x = [-1, 0, 1, ..., 1996, 1997, 1998]"),
    ],
)
def test_printing(run, tmp_path, array, text):
    np.save(tmp_path / "x.npy", array)
    assert run("x=x.npy", "--print", "x").stdout == text + "\n"
