"""The helpers that PyTorch's compiler calls from its kernels, against PyTorch itself."""

import sys

import pytest

from harness import BUILD, execute

SCRIPT = """
import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers as helpers

@triton.jit
def add(a, b):
    return a + b

@triton.jit
def put(out, results):
    for row in tl.static_range(len(results)):
        tl.store(out + row * 16 + tl.arange(0, 16), results[row].to(tl.float32))

@triton.jit
def kernel(values, bounds, scratch, out):
    i = tl.arange(0, helpers.constexpr_next_power_of_2(13))
    x = tl.load(values + i, i >= 0, helpers.if_mask(i >= 0, 0.0))
    n = (x * 9).to(tl.int32)
    greatest, position = helpers.max_with_index(x, i, 0)
    mean, squares, count = helpers.welford(x, x * 0, x * 0 + 1, 0)
    ordered, order = helpers.sort_with_index(x[None], i[None], None, 1, stable=True, descending=True)
    mantissa, exponent = helpers.frexp(x)
    bucket = helpers.bucketize_binary_search(x, bounds, 3, 3, 1, 0, tl.int32, False, None, None, None)
    program = tl.program_id(0)
    before = helpers.exclusive_scan_decoupled_lookback(scratch, tl.sum(x), program, add, tl.uint32, tl.uint64)
    helpers.x_grid_barrier(scratch.to(tl.pointer_type(tl.uint32)) + 8)
    if program == 1:
        put(out, (helpers.div_floor_integer(n, -4), helpers.remainder_integer(n, -4), helpers.prod(x, 0),
                  greatest, position, mean, squares / count, ordered.ravel(), order.ravel(), mantissa,
                  exponent, bucket, before, helpers.any(x > 1, 0), helpers.select_one(x, i == 3, 0)))

torch.manual_seed(0)
x, bounds, out = torch.randn(16), torch.tensor([-1.0, 0.0, 0.5]), torch.zeros(15, 16)
kernel[(2,)](x, bounds, torch.zeros(8, dtype=torch.uint64), out)
n = (x * 9).int()
wanted = (n // -4, n % -4, x.prod(), *x.max(0), x.mean(), x.var(correction=0),
          *x.sort(descending=True), *x.frexp(), torch.bucketize(x, bounds), x.sum(), (x > 1).any(), x[3])
torch.testing.assert_close(out, torch.stack([each.float().expand(16) for each in wanted]))
"""


@pytest.mark.slow
def test_helpers(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    execute(sys.executable, "-m", "tcc_kernel", script, env={"PYTHONPATH": BUILD / "python"})
