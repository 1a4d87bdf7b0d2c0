"""Data analytics."""

import torch
import triton
import triton.language as tl

from ..aten.scan import cumsum
from ..aten.sort import flip_negatives, padding, sort_runs
from ..overlap import admit_next, await_previous, early_start
from .parts import (
    own_row,
    require_dense,
    require_shape,
    row_warps,
    row_width,
    span,
    sum_of_partials,
    summing_programs,
    total,
)

SORTED_SHARE = 32
COUNTED_BLOCK, MOST_BINS = 4096, 4096
FILTERED_BLOCK = 2048
TABLE_TILE, WIDEST_TABLE_TILE, FINISHED_COLUMNS = 2048, 256, 8


@triton.jit
def sort_kernel(x, out, length, BITS: tl.constexpr):
    at, live = own_row(length, 1 << BITS)
    keys = flip_negatives(tl.load(x + at, mask=live, other=0.0).to(tl.int32, bitcast=True))
    keys = tl.reshape(sort_runs(tl.where(live, keys, padding(tl.int32)), BITS, 0), keys.shape)
    tl.store(out + at, flip_negatives(keys).to(tl.float32, bitcast=True), mask=live)


def sort_rows(x: torch.Tensor) -> torch.Tensor:
    require_dense(x)
    (rows, length), out = x.shape, torch.empty_like(x)
    width = row_width(length)
    sort_kernel[(rows,)](x, out, length, width.bit_length() - 1, num_warps=row_warps(width, SORTED_SHARE))
    return out


@triton.jit
def histogram_kernel(keys, partials, count, bins, BINS: tl.constexpr, BLOCK: tl.constexpr):
    admit_next()
    counts = tl.zeros((BINS,), tl.int32)
    for block in range(tl.program_id(0), tl.cdiv(count, BLOCK), tl.num_programs(0)):
        i = span(block, BLOCK)
        counts += tl.histogram(tl.load(keys + i, mask=i < count, other=0), BINS, mask=i < count)
    number = tl.arange(0, BINS)
    tl.store(partials + tl.program_id(0) * bins + number, counts, mask=number < bins)


def histogram(keys: torch.Tensor, bins: int) -> torch.Tensor:
    require_dense(keys)
    if bins > MOST_BINS:
        raise ValueError(f"there may be {MOST_BINS} bins, but there are {bins}")
    partials = keys.new_empty((summing_programs(triton.cdiv(len(keys), COUNTED_BLOCK)), bins))
    histogram_kernel[(len(partials),)](
        keys, partials, len(keys), bins, max(32, row_width(bins)), COUNTED_BLOCK, num_warps=8, num_stages=1
    )
    return total(partials)


def prefix_sum(x: torch.Tensor) -> torch.Tensor:
    return cumsum(x, 0, dtype=x.dtype)


@triton.jit
def moments_kernel(table, partials, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Sums are taken about the first row, so that a large mean does not cancel the variance."""
    admit_next()
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    origin = tl.load(table + column, mask=column < columns, other=0.0)[None, :]
    sums, squares = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    for tile in range(tl.program_id(0), tl.cdiv(rows, ROWS), tl.num_programs(0)):
        row = span(tile, ROWS)[:, None]
        inside = (row < rows) & (column[None, :] < columns)
        offset = tl.where(inside, tl.load(table + row * columns + column[None, :], mask=inside) - origin, 0.0)
        sums += offset
        squares += offset * offset
    partials += tl.program_id(0) * 2 * columns + column
    tl.store(partials, tl.sum(sums, 0), mask=column < columns)
    tl.store(partials + columns, tl.sum(squares, 0), mask=column < columns)


@triton.jit
def finish_moments_kernel(table, partials, means, variances, programs, rows, columns, COLUMNS: tl.constexpr):
    await_previous()
    column = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    live = column < columns
    offset = sum_of_partials(partials, programs, 2 * columns, column, live) / rows
    square = sum_of_partials(partials + columns, programs, 2 * columns, column, live) / rows
    tl.store(means + column, tl.load(table + column, mask=live) + offset, mask=live)
    tl.store(variances + column, square - offset * offset, mask=live)


def column_moments(table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    require_dense(table)
    rows, columns = table.shape
    width = min(triton.next_power_of_2(columns), WIDEST_TABLE_TILE)
    programs = summing_programs(triton.cdiv(rows, TABLE_TILE // width))
    partials = table.new_empty((programs, 2, columns))
    means, variances = table.new_empty(columns), table.new_empty(columns)
    moments_kernel[(programs, triton.cdiv(columns, width))](
        table, partials, rows, columns, TABLE_TILE // width, width, num_warps=8, num_stages=1
    )
    finish_moments_kernel[(triton.cdiv(columns, FINISHED_COLUMNS),)](
        table, partials, means, variances, programs, rows, columns, FINISHED_COLUMNS,
        num_warps=8, **early_start(table.device),
    )  # fmt: skip
    return means, variances


@triton.jit
def filtered_kernel(
    days, quantities, prices, partials, first_day, end_day, limit, count, BLOCK: tl.constexpr
):
    admit_next()
    sums = tl.zeros((BLOCK,), tl.float32)
    for block in range(tl.program_id(0), tl.cdiv(count, BLOCK), tl.num_programs(0)):
        i = span(block, BLOCK)
        day, quantity = tl.load(days + i, i < count, 0), tl.load(quantities + i, i < count, 0)
        revenue = tl.load(prices + i, i < count, 0.0) * quantity
        sums += tl.where((day >= first_day) & (day < end_day) & (quantity < limit), revenue, 0.0)
    tl.store(partials + tl.program_id(0), tl.sum(sums))


def filtered_sum(
    days: torch.Tensor,
    quantities: torch.Tensor,
    prices: torch.Tensor,
    first_day: int,
    end_day: int,
    limit: int,
) -> torch.Tensor:
    require_shape(days.shape, days, quantities, prices)
    partials = prices.new_empty(summing_programs(triton.cdiv(len(days), FILTERED_BLOCK)))
    filtered_kernel[partials.shape](
        days, quantities, prices, partials, first_day, end_day, limit, len(days), FILTERED_BLOCK,
        num_warps=8, num_stages=1,
    )  # fmt: skip
    return total(partials)
