"""What the cuBLAS suite's statements promise, and no case tries."""

import pytest
import torch

from tcc_kernel.bench import suites
from tcc_kernel.bench.kernels.cublas import matrix_matrix, matrix_vector


def reference(name):
    return suites.find(f"cublas::{name}").operator.overloads["default"].reference


@pytest.mark.parametrize("gemv", [reference("cublasDgemv_v2"), matrix_vector.cublasDgemv_v2])
@pytest.mark.parametrize(("trans", "m", "n"), [("N", 3, 0), ("T", 0, 3)])
def test_an_empty_matrix_leaves_y_unscaled(gemv, trans, m, n):
    a, x, y = torch.ones(3, 3, dtype=torch.float64)
    assert gemv(trans, m, n, 1.0, a, 3, x, 1, 2.0, y, 1).tolist() == [1, 1, 1]


def test_a_symmetric_update_refuses_to_conjugate():
    a, c = torch.ones(2, 4, dtype=torch.complex64)
    with pytest.raises(ValueError, match="no conjugate transpose"):
        matrix_matrix.cublasCsyrkEx(0, 2, 2, 2, 1j, a, 4, 2, 0j, c, 4, 2)
