"""Data analytics."""

from typing import Any

import torch

from ..cases import FP32, INT32
from ..draw import Draw
from ..entry import per_element
from ..tolerance import Exact
from .problem import Problem, long_sum, operators


def sort_rows(x: torch.Tensor) -> torch.Tensor:
    return x.sort(1).values


def histogram(keys: torch.Tensor, bins: int) -> torch.Tensor:
    return keys.bincount(minlength=bins).int()


def prefix_sum(x: torch.Tensor) -> torch.Tensor:
    return x.cumsum(0, dtype=x.dtype)


def column_moments(table: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    variances, means = torch.var_mean(table, 0, correction=0)
    return means, variances


def filtered_sum(
    days: torch.Tensor,
    quantities: torch.Tensor,
    prices: torch.Tensor,
    first_day: int,
    end_day: int,
    limit: int,
) -> torch.Tensor:
    is_chosen = (days >= first_day) & (days < end_day) & (quantities < limit)
    return (prices * quantities).mul_(is_chosen).sum()


def sales(draw: Draw, n: int) -> tuple[Any, ...]:
    """A third of the rows are chosen, so no column has a cache line that could be skipped."""
    days, quantities = draw.integers((n,), INT32, 0, 365), draw.integers((n,), INT32, 1, 51)
    return days, quantities, draw.uniform((n,), FP32, 1, 100), 31, 274, 26


OPERATORS = operators(
    Problem(
        sort_rows,
        "Tensor x",
        line="Sort each row in rising order.",
        interface="x and the result are fp32 [rows, length]. There is no NaN, and length is at most 16384.",
        algorithm="Use a bitonic network: merge sorted runs of 1, 2, 4 and so on, by comparing and "
        "exchanging elements at halving distances. Pad a row to a power of two with the greatest value.",
        details="Give each row a program that holds it in registers. Comparisons are the limit, and are "
        "cheapest within a thread, so give each thread about 32 elements and a row few warps.",
        make=lambda draw, rows, length: (draw.normal((rows, length), FP32),),
        sizes=((24, 128), (512, 256), (2048, 1024), (32768, 1024), (132 << 10, 1024)),
        ragged=((5, 101), (3, 1)),
        tolerance=lambda call: Exact(),
    ),
    Problem(
        histogram,
        "Tensor keys, int bins",
        line="Count how often each key occurs.",
        interface="keys is int32 [n], with 0 <= key < bins <= 4096. The result is int32 [bins].",
        algorithm="result[b] is the number of i with keys[i] == b.",
        details="Atomics on global memory would be the limit. Let a few programs for each multiprocessor "
        "step through the keys, each with counts of its own from tl.histogram, and add those up at the end.",
        make=lambda draw, n, bins: (draw.integers((n,), INT32, 0, bins), bins),
        sizes=((6144, 256), (1 << 18, 256), (1 << 22, 256), (64 << 20, 256), (264 << 20, 256)),
        ragged=((9001, 201), (5, 3)),
        tolerance=lambda call: Exact(),
    ),
    Problem(
        prefix_sum,
        "Tensor x",
        line="Compute the inclusive prefix sum of a vector.",
        interface="x and the result are int32 [n].",
        algorithm="result[i] = x[0] + ... + x[i]. Scan each tile, and add the total of the tiles before it.",
        details="Memory is the limit, so read x once. Each program posts its tile's total with a flag, and "
        "waits for those of the tiles before it. Totals of groups of tiles keep that wait short.",
        make=lambda draw, n: (draw.integers((n,), INT32, -100, 101),),
        sizes=((3072,), (1 << 17,), (1 << 21,), (32 << 20,), (132 << 20,)),
        ragged=((2503,), (20011,)),
        tolerance=lambda call: Exact(),
    ),
    Problem(
        column_moments,
        "Tensor table",
        line="Compute the mean and the population variance of each column of a table.",
        interface="table is fp32 [rows, columns], and columns is at most 65536. The result is (means, "
        "variances), both fp32 [columns].",
        algorithm="The variance is the mean of (x - mean)^2. The means are far larger than the deviations, "
        "so the mean of x^2 minus mean^2 is too inexact in fp32.",
        details="Memory is the limit, so read the table once. Subtract its first row, and sum the "
        "differences and their squares in a few programs for each multiprocessor. A second kernel combines "
        "their sums.",
        make=lambda draw, rows, columns: (draw.normal((rows, columns), FP32, 2, 100),),
        sizes=((96, 64), (4096, 64), (1 << 16, 64), (1 << 20, 64), (4224 << 10, 64)),
        ragged=((53, 301), (1001, 5)),
        flops=per_element("table", 4),
        tolerance=long_sum("table"),
    ),
    Problem(
        filtered_sum,
        "Tensor days, Tensor quantities, Tensor prices, int first_day, int end_day, int limit",
        line="Compute SUM(price * quantity) WHERE first_day <= day AND day < end_day AND quantity < limit.",
        interface="The columns days and quantities are int32 [n], and prices is fp32 [n]. The result is an "
        "fp32 tensor with no axes.",
        algorithm="Test each row, take its product or else zero, and add those up.",
        details="Memory is the limit. Let a few programs for each multiprocessor step through the three "
        "columns with wide loads and no branches, each keeping its own sums. Then add up their partial sums.",
        make=sales,
        sizes=((2048,), (1 << 16,), (1 << 21,), (20 << 20,), (88 << 20,)),
        ragged=((9001,), (37,)),
        flops=per_element("prices", 2),
        tolerance=long_sum("prices"),
    ),
)
