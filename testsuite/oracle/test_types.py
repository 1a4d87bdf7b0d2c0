"""The type that each expression of expressions.txt has in Triton, or its refusal, is ours too."""

import itertools
import re
import string
from pathlib import Path

import pytest

import frontends

HERE = Path(__file__).parent
WORDS = {
    "operator": "+ - * / // % & | ^ << >> == != < <= > >=",
    "constant": "True 1 (-1) 300 (2**31) (2**40) (2**63) 0.5 1e300",
    "reduction": "sum max min argmax argmin xor_sum reduce_or",
    "function": "abs ceil floor exp exp2 log log2 sin cos erf sqrt sqrt_rn rsqrt sigmoid",
    "atomic": "add max min and or xor xchg",
    "family": "bool int int_signed int_unsigned floating standard_floating fp8 fp16 ptr block const",
    "fact": "name itemsize primitive_bitwidth int_bitwidth fp_mantissa_width exponent_bias scalar "
    "codegen_name() get_int_min_value() get_int_max_value()",
}
FIELDS = {"a": frontends.DTYPES, "b": frontends.DTYPES} | {name: text.split() for name, text in WORDS.items()}


def rows(name):
    return [line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("#")]


def fillings(template):
    names = sorted({field for _, field, _, _ in string.Formatter().parse(template) if field})
    choices = itertools.product(*(FIELDS[name] for name in names))
    return [template.format(**dict(zip(names, choice, strict=True))) for choice in choices]


def is_excused(folder, text, theirs, ours):
    if theirs and frontends.passes_tritons_verifier(folder, text):
        return False
    return not ours or any(re.search(pattern, text) for pattern in rows("beyond.txt"))


@pytest.mark.parametrize("template", rows("expressions.txt"))
def test_agrees_with_triton(tmp_path, template):
    expressions = fillings(template)
    theirs, ours = frontends.ask_triton(tmp_path, expressions), frontends.ask_ours(tmp_path, expressions)
    differences = [
        f"{text}: Triton gives {theirs[text]}, and we give {ours[text]}"
        for text in expressions
        if theirs[text] != ours[text] and not is_excused(tmp_path, text, theirs[text], ours[text])
    ]
    assert not differences, "\n".join(differences)
