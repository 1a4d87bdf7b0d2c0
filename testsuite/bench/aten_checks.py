"""What only large or bad inputs reach in the ATen solutions. Lowered thresholds keep the inputs small."""

import math

import pytest
import torch
from torch.testing import assert_close

from tcc_kernel.bench.kernels import product_tiles, products
from tcc_kernel.bench.kernels.aten import gemm, index, reduction, scan, slice_tiles, slices, sort
from tcc_kernel.errors import DeviceError

LONG_SLICES = [((5003,), 0), ((3, 2100), 1), ((2, 700, 3), 1), ((300, 40), 0)]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    torch.manual_seed(0)
    for name, value in {"WARP_BYTES": 128, "LONGEST_UNSPLIT_BYTES": 64, "LARGEST_TILE_BYTES": 64}.items():
        monkeypatch.setattr(slice_tiles, name, value)
    monkeypatch.setattr(sort, "LONGEST_TILE", 128)
    monkeypatch.setattr(sort, "SMALL_FIRST_TILE", (128, 4))
    monkeypatch.setattr(sort, "SMALL_MERGED_TILE", (128, 2))


@pytest.mark.parametrize(("shape", "dim"), LONG_SLICES)
def test_programs_share_a_reduction(shape, dim):
    x = torch.randint(-500, 500, shape).float()
    assert slices.slices_of((x,), (dim,), "reduce").extents.splits > 1
    assert_close(reduction.mean_dim(x, [dim]), x.mean(dim))
    assert_close(reduction.argmax(x, dim), x.argmax(dim))
    x.view(-1)[[1500, 4000]] = math.nan
    assert_close(reduction.amin(x, [dim]), x.amin(dim), equal_nan=True)
    assert_close(reduction.argmax(x, dim), x.argmax(dim))


@pytest.mark.parametrize(("shape", "dim"), LONG_SLICES)
def test_programs_share_a_softmax(shape, dim):
    x = 5 * torch.randn(shape)
    x.narrow(dim, 0, 280).fill_(-math.inf)
    assert_close(reduction.softmax_int(x, dim), x.softmax(dim), atol=0, rtol=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
@pytest.mark.parametrize(("shape", "dim"), [*LONG_SLICES[:3], ((2300, 16), 0)])
def test_programs_share_a_running_sum(shape, dim, dtype):
    x = torch.randint(-99, 99, shape).to(dtype) * 2**33
    assert slices.slices_of((x,), (dim,), "scan").extents.splits > 1
    assert torch.equal(scan.cumsum(x, dim), x.cumsum(dim))


@pytest.mark.parametrize(
    ("dtype", "shape", "descending"),
    [(torch.float32, (2, 1100), True), (torch.float16, (3, 257), False), (torch.float64, (640,), False)],
)
def test_a_merge_is_stable(dtype, shape, descending):
    choices = torch.tensor([0.0, -0.0, math.nan, math.inf, -math.inf, 1 + 2**-40, *range(-9, 9)], dtype=dtype)
    x = choices[torch.randint(len(choices), shape)]
    values, indices = sort.sort_stable(x, stable=True, descending=descending)
    assert torch.equal(indices, x.sort(stable=True, descending=descending).indices)
    assert torch.equal(values.view(torch.uint8), x.gather(-1, indices).view(torch.uint8))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_packed_and_split_product(dtype):
    a, b, out = (torch.randn(2, *shape).to(dtype) for shape in ((67, 131), (131, 70), (67, 70)))
    a[0, 0, 0], b[0, 0, 1] = math.inf, -math.inf
    expected = (0.5 * a.double() @ b.double() + 2 * out.double()).to(dtype)
    plan = product_tiles.Plan(product_tiles.Tile(64, 64, 32, 4, 3, 0), splits=2, packs=True)
    operands = [products.matrices(each) for each in (a, b, out)]
    products.product(*operands, (2,), 67, 70, 131, dtype, 0.5, 2, operands[2], plan)
    assert_close(out, expected, atol=2e-5, rtol=torch.finfo(dtype).eps)


@pytest.mark.parametrize(("shape", "dim"), [*LONG_SLICES, ((130, 300), 1)])
def test_a_scatter_into_long_slices(shape, dim):
    x, src = (torch.randint(-9, 9, shape).float() for _ in range(2))
    places = torch.randint(shape[dim], [n - 1 for n in shape])
    assert torch.equal(
        index.scatter_reduce(x, dim, places, src, reduce="add"), x.scatter_add(dim, places, src)
    )


def test_offsets_past_32_bits():
    x = torch.empty(2**31 + 64, dtype=torch.float16).as_strided((3, 20), (2**30, 1))
    dense = torch.randint(-9, 9, x.shape).half()
    x.copy_(dense)
    assert torch.equal(reduction.sum_dim_IntList(x, [0]), dense.sum(0))
    assert torch.equal(scan.cumsum(x, 1), dense.cumsum(1))
    assert torch.equal(sort.sort_stable(x, stable=True)[0], dense.sort().values)
    assert torch.equal(index.index_select(x, 0, torch.tensor([2, 0], dtype=torch.int32)), dense[[2, 0]])
    assert torch.equal(gemm.mm(x, x.T), dense @ dense.T)


MATRIX = torch.ones(3, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: index.index_select(MATRIX, 0, torch.tensor([3])), DeviceError, "out of range"),
        (lambda: index.embedding(MATRIX, torch.tensor([-1])), DeviceError, "out of range"),
        (lambda: index.index_Tensor(MATRIX, [torch.tensor([-4])]), DeviceError, "out of range"),
        (lambda: index.index_Tensor(MATRIX, [torch.ones(4).bool()]), IndexError, "does not fit"),
        (lambda: index.gather(MATRIX, 0, torch.zeros(2, 5).long()), ValueError, "does not fit"),
        (lambda: index.gather(MATRIX, 0, MATRIX), TypeError, "int32 or int64"),
        (lambda: reduction.amin(MATRIX[:0], [0]), IndexError, "no least element"),
        (lambda: reduction.sum_dim_IntList(MATRIX, [1, -1]), ValueError, "twice"),
        (lambda: reduction.sum(MATRIX.cfloat()), NotImplementedError, "complex64"),
        (lambda: scan.cumsum(MATRIX, 2), IndexError, "not within"),
        (lambda: gemm.mm(MATRIX, MATRIX), ValueError, "cannot be multiplied"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
