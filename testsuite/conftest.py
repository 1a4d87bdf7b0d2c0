"""Every test runs with the compiler's self-checks on, and with a cache of the test run's own."""

import pytest

import harness

SELF_CHECKS = ("TCC_KERNEL_VERIFY", "TCC_KERNEL_CHECK_FACTS", "TCC_KERNEL_CHECK_RACES")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TCC_KERNEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        for switch in SELF_CHECKS:
            patch.setenv(switch, "1")
        yield


@pytest.fixture(scope="session")
def tcc():
    """Runs tcc-kernel: `tcc("compile", path, status=1).stderr`. See harness.execute."""
    return harness.tcc
