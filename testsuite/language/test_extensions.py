"""Where the frontend meets live Python objects, and not the text of a file."""

import sys
from pathlib import Path

from harness import BUILD, execute

SCRIPT = """
import numpy as np

def make_kernel(index_type):
    @triton.jit
    def kernel(out, n, wide: index_type):
        tl.static_assert(wide.dtype == tl.int64)
        indices, item, is_window = aggregate_through_a_loop(n)
        total, line = python_on_tensors(n)
        tl.store(out + line, indices)
        tl.store(out + 4 + line, tl.join(tl.join(item, is_window + 0), tl.join(context(n), total)).T.ravel())
    return kernel

out = np.zeros(8, np.int32)
make_kernel(tl.int64)[(1,)](out, 3, 2)
print(*out)
"""


def printed_by(tmp_path, text):
    script = tmp_path / "script.py"
    script.write_text((Path(__file__).parent / "values" / "extensions.tk").read_text() + text)
    return execute(sys.executable, "-m", "tcc_kernel", script, env={"PYTHONPATH": BUILD / "python"}).stdout


def test_extensions_and_local_annotations(tmp_path):
    assert printed_by(tmp_path, SCRIPT) == "13 14 15 16 20 1 7 9\n"


def test_a_default_is_what_the_def_evaluated(tmp_path):
    text = """
import typing, numpy as np

class Size(typing.NamedTuple):
    n: int

@triton.constexpr_function
def checked(size):
    assert type(size) is Size
    return size.n

helpers = []
for size in (Size(3), Size(4)):
    @triton.jit
    def helper(N: tl.constexpr = size):
        return checked(N)
    helpers.append(helper)
first, second = helpers

@triton.jit
def kernel(out):
    tl.store(out, first() * 10 + second())

out = np.zeros(1, np.int32)
kernel[(1,)](out)
print(*out)
"""
    assert printed_by(tmp_path, text) == "34\n"


def test_isinstance_asks_a_class_of_the_hosts(tmp_path):
    text = """
import collections, numbers

@triton.jit
def kernel(n, TABLE: tl.constexpr):
    tl.static_assert(isinstance(2, numbers.Real) and not isinstance(2.5, numbers.Integral))
    tl.static_assert(isinstance(TABLE, collections.abc.Hashable) and not isinstance(n, numbers.Real))

kernel[(1,)](3, frozenset())
"""
    printed_by(tmp_path, text)
