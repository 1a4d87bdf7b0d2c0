"""Every public name of Triton's language exists here, and takes the same parameters."""

import importlib
import inspect
import re

import pytest
import triton.language as tl

import frontends
import tcc_kernel
from harness import ROOT

MODULES = [
    "",
    ".math",
    ".target_info",
    ".extra.libdevice",
    ".extra.cuda",
    ".extra.cuda.libdevice",
    ".extra.hip",
    ".extra.hip.libdevice",
]
DESCRIPTOR = "tl.make_tensor_descriptor(float32_base, [32, 32], [32, 1], [1, 32])"

# A value of each class, and its members that only Triton's own compiler has a use for.
CLASSES = {
    "tensor": ("float32_matrix", "advance"),  # which only a block pointer has here
    "pointer_type": ("float32_base.dtype", "to_ir mangle cache_key_part is_dtype is_void OTHER_TYPES"),
    "block_type": ("float32.type", "to_ir mangle cache_key_part is_dtype is_void OTHER_TYPES"),
    "tensor_descriptor": (DESCRIPTOR, ""),
}

# A call of each function that has defaults, without them.
CALLS = {
    **dict.fromkeys(["add", "sub", "mul", "minimum", "maximum", "fdiv"], "float32, float32"),
    **dict.fromkeys(["sum", "max", "min", "xor_sum", "cumsum", "cumprod"], "int8_matrix"),
    **dict.fromkeys(["sort", "bitonic_merge", "ravel", "flip"], "int8_matrix"),
    **dict.fromkeys(["argmax", "argmin", "reduce_or"], "int8_matrix, 1"),
    **dict.fromkeys(["rand", "rand4x", "randn", "randn4x", "randint", "randint4x"], "7, int32"),
    **{f"atomic_{kind}": "int32_pointers, 1" for kind in ["add", "max", "min", "and", "or", "xor", "xchg"]},
    **dict.fromkeys(["reduce", "associative_scan"], "float32_matrix, 0, larger"),
    "atomic_cas": "int32_pointers, int32, int32",
    "cast": "float32, tl.float16",
    "cat": "int8, int8",
    "clamp": "float32, 0.0, 1.0",
    "device_assert": "int1",
    "device_print": "'x', int32",
    "dot": "float32_matrix, float32_matrix",
    "dot_scaled": "bfloat16_matrix, None, 'bf16', float8e5_matrix, None, 'e5m2'",
    "histogram": "int32, 8",
    "load": "float32_pointers",
    "make_tensor_descriptor": "float32_base, [32], [1], [32]",
    "map_elementwise": "larger, int32, int8",
    "philox": "7, int32, int32, int32, int32",
    "philox_impl": "uint32, uint32, uint32, uint32, uint32, uint32",
    "reshape": "float32, 2, 16",
    "softmax": "float32_matrix",
    "static_assert": "True",
    "static_print": "",
    "store": "float32_pointers, float32",
    "topk": "int8_matrix, 4",
}


def public(module):
    """Without what a module merely imports for its own use."""
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and is_function(value) and value.__module__ == module.__name__
    }


def is_function(value):
    return inspect.isroutine(getattr(value, "fn", value))


def parameters(function):
    found = inspect.signature(getattr(function, "fn", function)).parameters.values()
    return [parameter for parameter in found if not parameter.name.startswith("_")]


def functions(suffix):
    members = public(importlib.import_module("triton.language" + suffix))
    return {name: value for name, value in members.items() if is_function(value)}


@pytest.mark.parametrize("suffix", MODULES)
def test_modules_have_tritons_names(suffix):
    ours = importlib.import_module("tcc_kernel.language" + suffix)
    theirs = public(importlib.import_module("triton.language" + suffix))
    assert theirs
    assert [name for name in theirs if not hasattr(ours, name)] == []


@pytest.mark.parametrize("suffix", ["", ".math"])
def test_a_name_that_triton_lacks_is_missing(suffix):
    """Libraries choose their code by hasattr."""
    ours, theirs = (importlib.import_module(f"{root}.language{suffix}") for root in ("tcc_kernel", "triton"))
    assert [name for name in dir(ours) if not name.startswith("_") and not hasattr(theirs, name)] == []


@pytest.mark.parametrize("name", CLASSES)
def test_values_have_tritons_members(tmp_path, name):
    value, internal = CLASSES[name]
    members = [member for member in dir(getattr(tl, name)) if not member.startswith("_")]
    questions = [f"hasattr({value}, {member!r})" for member in members if member not in internal.split()]
    answers = frontends.ask_ours(tmp_path, questions)
    assert [question for question in questions if answers[question] != "True"] == []


def our_parameters(compile_statements, callee):
    """From the message for a keyword that is like no other."""
    with pytest.raises(tcc_kernel.CompilationError) as refusal:
        compile_statements([f"{callee}({'q' * 30}=0)"])
    return re.search(r"has no parameter `q+`(?:; it takes (.*))?", str(refusal.value))[1] or ""


def spell(found):
    return ", ".join("*" * (each.kind == each.VAR_POSITIONAL) + each.name for each in found)


@pytest.mark.parametrize("suffix", ["", ".target_info", ".extra.cuda", ".extra.cuda.libdevice"])
def test_parameters_have_tritons_names_and_order(tmp_path, suffix):
    compile_statements = frontends.our_compiler(tmp_path)
    theirs = functions(suffix) | ({} if suffix else {"range": tl.range, "static_range": tl.static_range})
    assert {name: our_parameters(compile_statements, f"tl{suffix}.{name}") for name in theirs} == {
        name: spell(parameters(function)) for name, function in theirs.items()
    }


def defaults_of(function):
    return {each.name: each.default for each in parameters(function) if each.default is not each.empty}


def source_of(default):
    value = tl.core._unwrap_if_constexpr(default)
    return (
        f"tl.PropagateNan.{value.name}"
        if isinstance(value, tl.PropagateNan)
        else repr(value).replace("triton.language", "tl")
    )


@pytest.mark.parametrize("name", [name for name, function in functions("").items() if defaults_of(function)])
def test_defaults_are_tritons(tmp_path, name):
    """Leaving them out gives the same code as writing Triton's."""
    compile_statements = frontends.our_compiler(tmp_path)
    written = [f"{key}={source_of(value)}" for key, value in defaults_of(getattr(tl, name)).items()]
    calls = [f"tl.{name}({', '.join(filter(None, [CALLS[name], *more]))})" for more in ([], written)]
    implied, explicit = (compile_statements([f"show({call})"]).asm["ttir"] for call in calls)
    assert implied == explicit


@pytest.mark.parametrize("suffix", ["", ".math", ".target_info", ".extra.cuda"])
def test_the_manual_lists_every_name(suffix):
    table = (ROOT / "docs" / "language.md").read_text().partition("## Names")[2].partition("\n## ")[0]
    listed = set(re.findall(r"\w+", table))
    listed |= {f"atomic_{word}" for word in listed}
    assert public(importlib.import_module("triton.language" + suffix)).keys() - listed == set()


@pytest.mark.parametrize("name", frontends.DTYPES)
def test_dtypes_answer_on_the_host_too(name):
    def facts(dtype):
        return dtype.kind().name, dtype.codegen_name(), dtype.name in dtype.SINT_TYPES + dtype.FP_TYPES

    assert facts(getattr(tcc_kernel.language, name)) == facts(getattr(tl, name))
