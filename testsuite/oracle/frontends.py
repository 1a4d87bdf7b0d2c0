"""Asks Triton's frontend and ours what an expression gives. Neither needs a GPU.

An answer is a description such as "fp32[32]", or None for a refusal. Expressions can use the names that
PRELUDE sets: for each dtype a block `int8`, a matrix `int8_matrix`, a scalar `int8_scalar`, a pointer
`int8_base` and a block of pointers `int8_pointers`.
"""

import ast
import contextlib
import re
import runpy
import warnings

import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.compiler.errors import CompilationError

import tcc_kernel

TARGET = ("cuda", 90, 32)
INTEGERS = ["int1", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float8e4nv", "float8e5", "float16", "bfloat16", "float32", "float64"]
DTYPES = INTEGERS + FLOATS

HEADER = """
import math
import triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def same(x):
    return x

@triton.jit
def show(x):
    if isinstance(x, tl.tensor_descriptor):
        show(x.load([1]))
    elif isinstance(x, tl.tuple):
        [show(item) for item in x]
    elif x is not None:
        tl.device_print("", x)

@triton.jit
def larger(a, b):
    return tl.where(a > b, a, b)

@triton.jit
"""
KERNEL = "def kernel(address):\n    i = tl.arange(0, 32)\n"
PRELUDE = {
    "{0}_base": "address.to(tl.pointer_type(tl.{0}))",
    "{0}_scalar": "tl.load(address.to(tl.pointer_type(tl.{0})))",
    "{0}_pointers": "address.to(tl.pointer_type(tl.{0})) + i",
    "{0}": "tl.load(address.to(tl.pointer_type(tl.{0})) + i)",
    "{0}_matrix": "tl.load(address.to(tl.pointer_type(tl.{0})) + i[:, None] + i)",
}
VARIABLES = {name.format(dtype): text.format(dtype) for dtype in DTYPES for name, text in PRELUDE.items()}


def kernel_text(statements):
    """Sets only the variables that the statements name."""
    named = set(re.findall(r"\w+", " ".join(statements)))
    settings = [f"{name} = {text}" for name, text in VARIABLES.items() if name in named]
    return HEADER + KERNEL + "".join(f"    {line}\n" for line in settings + statements)


def triton_module(path, statements, **names):
    """Triton's IR before any pass has run."""
    path.write_text(kernel_text(statements))
    kernel = runpy.run_path(str(path), names)["kernel"]
    target = GPUTarget(*TARGET)
    backend, context = make_backend(target), ir.context()
    options = backend.parse_options({"sanitize_overflow": False})
    ir.load_dialects(context)
    backend.load_dialects(context)
    hooks = backend.get_codegen_implementation(options), backend.get_module_map()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ASTSource(kernel, {"address": "i64"}).make_ir(target, options, *hooks, context)


def describe(value):
    """As our tl.static_print would."""
    value = tl.core._unwrap_if_constexpr(value)
    if isinstance(value, tl.tensor):
        return (
            "None"
            if value.dtype == tl.void
            else f"{value.dtype}{[int(extent) for extent in value.shape] or ''}"
        )
    if isinstance(value, tl.tuple | tuple | list):
        return f"({', '.join(map(describe, value))}{',' * (len(value) == 1)})"
    return repr(value) if isinstance(value, str) else str(value)


def ask_triton(folder, expressions):
    """All in one kernel, which is then abandoned: a refusal may have left it half built."""
    answers = dict.fromkeys(expressions)

    @tl.core.builtin
    def survey(_semantic, _generator):
        for text in expressions:
            with contextlib.suppress(CompilationError):
                answers[text] = describe(_generator.visit(ast.parse(text, mode="eval").body))
        raise StopIteration("surveyed")

    try:
        triton_module(folder / "survey.py", ["survey()", f"# {' '.join(expressions)}"], survey=survey)
    except CompilationError as error:
        assert "surveyed" in str(error), error
    return answers


def passes_tritons_verifier(folder, expression):
    """Its frontend leaves some mistakes to the IR's verifier. A wrong type shows when it is passed on."""
    try:
        triton_module(folder / f"verify_{abs(hash(expression))}.py", [f"same({expression})"])
    except RuntimeError:
        return False
    return True


def our_compiler(folder, **names):
    """A function from statements to a compiled kernel."""
    path = folder / "ours.py"
    path.write_text(
        kernel_text(["pass"])
        .replace("import triton\n", "import tcc_kernel as triton\n")
        .replace(" triton.language", " tcc_kernel.language")
    )
    kernel = runpy.run_path(str(path), names)["kernel"]

    def compile_statements(statements):
        kernel._unsafe_update_src(KERNEL + kernel_text(statements).partition(KERNEL)[2])
        source = tcc_kernel.compiler.ASTSource(kernel, {"address": "i64"})
        return tcc_kernel.compile(source, tcc_kernel.backends.compiler.GPUTarget(*TARGET))

    return compile_statements


def ask_ours(folder, expressions, batch=16):
    """Compiling stops at a refusal, and starts again after it."""
    answers = []
    compile_statements = our_compiler(folder, answer=answers.append)
    while rest := expressions[len(answers) : len(answers) + batch]:
        try:
            compile_statements(
                [*(f"answer(repr({text}))" for text in rest), "tl.static_assert(False, 'surveyed')"]
            )
        except tcc_kernel.CompilationError as error:
            answers += [] if "failed: surveyed" in str(error) else [None]
    return dict(zip(expressions, answers, strict=True))
