"""The cuBLAS baseline against the real header, and the solutions' paths that only large inputs take."""

import importlib
import json
import re
import sys
import sysconfig
from pathlib import Path

import pytest
import torch

from harness import execute

suites = importlib.import_module("tcc_kernel.bench.suites")
Draw = importlib.import_module("tcc_kernel.bench.suites.draw").Draw
shared_handle = importlib.import_module("tcc_kernel.bench.suites.cublas.routine").shared_handle
native = importlib.import_module("tcc_kernel.bench.native.cublas")

ENTRIES = suites.entries("cublas")
ROUTINES = {name[8:]: each.operator.overloads["default"].baseline.__self__ for name, each in ENTRIES.items()}
MOCK = r"""
#include <cublas_api.h>
#include <stdio.h>

static void show_integer(long long x) { printf("%lld ", x); }
static void show_address(const void *x) { printf("%zu ", (size_t)x); }
static void show_half(const __half *x) { printf("%a ", (double)*x); }
static void show_float(const float *x) { printf("%a ", *x); }
static void show_double(const double *x) { printf("%a ", *x); }
static void show_floats(const cuComplex *x) { printf("%a %a ", x->x, x->y); }
static void show_doubles(const cuDoubleComplex *x) { printf("%a %a ", x->x, x->y); }
#define SHOW(x) _Generic(+(x), int: show_integer, unsigned: show_integer, long: show_integer, \
                         long long: show_integer)(x)
#define SHOW_SCALAR(x) _Generic(x, const float *: show_float, const double *: show_double, \
    const cuComplex *: show_floats, const cuDoubleComplex *: show_doubles, const __half *: show_half)(x)

struct cublasContext { cublasPointerMode_t mode; };
/* Room for one in each pointer mode, since a real one holds tens of megabytes of the device. */
static struct cublasContext contexts[2];
static int created;
cublasStatus_t cublasCreate_v2(cublasHandle_t *out) {
    *out = created < 2 ? &contexts[created++] : NULL;
    return *out ? 0 : CUBLAS_STATUS_ALLOC_FAILED;
}
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) { return 0; }
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode) {
    handle->mode = mode;
    return 0;
}
const char *cublasGetStatusString(cublasStatus_t status) { return "a negative n"; }
"""


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    """A library whose routines have the header's own parameters, and print them. Also gives their names."""
    folder = tmp_path_factory.mktemp("cublas")
    includes = [
        *Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/include"),
        Path("/usr/local/cuda/include"),
    ]
    flags = ["-DCUBLASAPI=", "-D__half=_Float16", *(f"-isystem{each}" for each in includes)]
    # As text, since the fp16 routines are declared only for C++.
    header = next(path for each in includes for path in each.glob("cublas_api.h")).read_text()
    source, names = MOCK, {}
    for name in ROUTINES:
        declared = re.search(rf"\b{name}\((.*?)\);", header, re.DOTALL)[1]
        parameters = declared.split(",")[1:]
        names[name] = [re.findall(r"\w+", each)[-1] for each in parameters]
        source += f"cublasStatus_t {name}({declared}) {{"
        for parameter, word in zip(parameters, names[name], strict=True):
            is_scalar = word in ("alpha", "beta")
            source += (
                f"{'SHOW_SCALAR' if is_scalar else 'show_address' if '*' in parameter else 'SHOW'}({word});"
            )
        source += "SHOW(handle->mode == CUBLAS_POINTER_MODE_DEVICE); fflush(stdout);"
        source += "return n < 0 ? CUBLAS_STATUS_INVALID_VALUE : 0; }\n"
    execute(
        "cc",
        *flags,
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        folder / "mock.so",
        input=source,
    )
    return str(folder / "mock.so"), names


def as_printed(value, dtype):
    if isinstance(value, torch.Tensor):
        return [value.data_ptr()]
    if isinstance(value, float | complex):
        rounded = torch.tensor(value, dtype=dtype).item()
        return [rounded.real, rounded.imag] if dtype.is_complex else [rounded]
    return ["NTC".index(value) if isinstance(value, str) else value]


def plain_name(parameter):
    return parameter.lower().removesuffix("array")


def test_all_the_routines_are_there():
    assert len(ROUTINES) == 50


@pytest.mark.parametrize("name", ROUTINES)
def test_the_baseline_passes_what_the_header_declares(name, mock, capfd):
    library, names = mock
    routine = ROUTINES[name]
    assert list(map(plain_name, routine.types)) == list(map(plain_name, names[name]))
    for case in (each for each in routine.cases() if each.size == "small"):
        given = case.make(Draw(torch.device("cpu"), 1, 2))
        given |= {each: 3 << 32 for each, kind in routine.types.items() if kind == "long"}
        values = [getattr(each, "offsets", each) for each in given.values()]
        routine.bind(library)(*values)
        printed = [
            float.fromhex(word) if "x" in word else int(word) for word in capfd.readouterr().out.split()
        ]
        expected = [part for each in values for part in as_printed(each, routine.precision.dtype)]
        assert printed == [*expected, "result" in given]


@pytest.mark.parametrize("name", ROUTINES)
def test_no_case_has_a_step_that_the_manual_forbids(name):
    for case in (each for each in ROUTINES[name].cases() if each.size == "small"):
        given = case.make(Draw(torch.device("cpu"), 1, 2))
        assert all(given[each] > 0 for each in given if each.startswith(("ld", "inc", "stride"))), case.name


def test_the_baseline_refuses_bad_arguments(mock):
    x = torch.zeros(4)
    scale = ROUTINES["cublasSscal_v2"].bind(mock[0])
    for arguments, error, message in [
        ((4, 1.0, x), TypeError, "takes 4 arguments, not 3"),
        ((1 << 31, 1.0, x, 1), OverflowError, "does not fit"),
        ((4, "one", x, 1), TypeError, "real number"),
        ((4, 1.0, None, 1), AttributeError, "data_ptr"),
        ((-1, 1.0, x, 1), RuntimeError, "cuBLAS: a negative n"),
    ]:
        with pytest.raises(error, match=message):
            scale(*arguments)
    handle = shared_handle(mock[0], False)
    with pytest.raises(ValueError, match="expected 'N', 'T' or 'C', not 'X'"):
        native.bind(handle, "cublasSscal_v2", "o")("X")
    with pytest.raises(OSError, match="has no cublasNothing"):
        native.bind(handle, "cublasNothing", "")
    with pytest.raises(OSError, match="cannot open cuBLAS"):
        native.create_handle("libnothing.so", False)


# Each lowers a threshold, so that the small cases take the path of large ones.
PACKS = "general_product.is_worth_packing = lambda *_: True"
WIDE_TILES = "general_product.MULTIPROCESSORS = 0"
HALVES = (
    "solves.SMALL_ORDER = solves.LARGE_ORDER = 16; solves.choose_tile = lambda *_: solves.Tile(16, 16, 1, 2)"
)
CHANGED = [
    ("cublasCgemmStridedBatched", PACKS),
    ("cublasCsymm_v2", PACKS),
    ("cublasSsyrk_v2", PACKS),
    ("cublasCsyrkEx", f"{PACKS}; {WIDE_TILES}"),
    ("cublasCsyrkEx", WIDE_TILES),
    ("cublasStrsm_v2", HALVES),
]


def test_the_paths_of_large_inputs(tcc, tmp_path):
    for number, (name, change) in enumerate(CHANGED):
        path = tmp_path / "candidates" / f"round_{number}" / f"cublas::{name}.py"
        path.parent.mkdir(parents=True)
        path.write_text(
            "from tcc_kernel.bench.kernels.cublas import general_product, matrix_matrix, solves\n"
            f"{change}\n"
            f"def {name}(*values): return {ENTRIES[path.stem].family}.{name}(*values)\n"
        )
    words = (
        "--suite=cublas",
        "--candidates",
        tmp_path / "candidates",
        "--device=sim",
        "--max-cases=4",
        "-j1",
    )
    tcc("bench", "run", *words, "-o", tmp_path / "run", env={"TCC_KERNEL_PYTHON": sys.executable})
    results = [json.loads(path.read_text()) for path in (tmp_path / "run/results").glob("*.json")]
    assert [(each["verdict"], each["message"]) for each in results] == [("correct", None)] * len(CHANGED)
