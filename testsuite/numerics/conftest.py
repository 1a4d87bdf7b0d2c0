import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_numpy():
    """Overflow and NaN are what these tests are about."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["sm_75", "sm_80", "sm_90", "gfx942", "gfx1201"])
def target(request):
    """The simulated chips, which differ in what they convert in hardware."""
    return request.param
