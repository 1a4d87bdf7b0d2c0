"""Every 8- and 16-bit value to every float type, and wider values at each place where rounding changes."""

import numpy as np
import pytest
from numerics import conversions
from numerics.formats import NARROW

# Neighbours are converted in pairs, and a lone element in another way.
WIDTHS = pytest.mark.parametrize("per_thread", [1, 4])


@WIDTHS
@pytest.mark.parametrize("format", NARROW, ids=lambda format: format.name)
def test_from_narrow_float(tmp_path, target, format, per_thread):
    conversions.from_narrow(format, per_thread).check(tmp_path, target)


@WIDTHS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_from_wide_float(tmp_path, target, dtype, per_thread):
    conversions.from_wide(dtype, per_thread).check(tmp_path, target)


@WIDTHS
@pytest.mark.parametrize("dtype", conversions.INTEGERS)
def test_from_integer(tmp_path, dtype, per_thread):
    conversions.from_integer(dtype, per_thread).check(tmp_path, "sm_90")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_to_integer_saturates(tmp_path, dtype):
    conversions.to_integer(dtype).check(tmp_path, "sm_90")
