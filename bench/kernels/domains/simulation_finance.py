"""Simulation and finance."""

import torch
import triton
import triton.language as tl

from .parts import blocks, own_block, require_dense, require_shape, span
from .windows import over_windows, own_patch, patches, require_planes

PATHS, STEPS_AT_ONCE = 512, 8
LATTICE_COLUMNS = 256
# D2Q9's velocities and their weights.
ACROSS = tl.constexpr((0, 1, 0, -1, 0, 1, -1, -1, 1))
DOWN = tl.constexpr((0, 0, 1, 0, -1, 1, 1, -1, -1))
WEIGHTS = tl.constexpr((4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36))


@triton.jit
def normal_cdf(x):
    return 0.5 + 0.5 * tl.erf(x * 0.7071067811865476)


@triton.jit
def black_scholes_kernel(spots, strikes, years, calls, puts, rate, volatility, count):
    i, live = own_block(count)
    spot, strike, time = tl.load(spots + i, live), tl.load(strikes + i, live), tl.load(years + i, live)
    spread, discounted = volatility * tl.sqrt(time), strike * tl.exp(-rate * time)
    upper = tl.log(spot / discounted) / spread + 0.5 * spread
    call = spot * normal_cdf(upper) - discounted * normal_cdf(upper - spread)
    tl.store(calls + i, call, mask=live)
    tl.store(puts + i, call - spot + discounted, mask=live)


def black_scholes(
    spots: torch.Tensor, strikes: torch.Tensor, years: torch.Tensor, rate: float, volatility: float
) -> tuple[torch.Tensor, torch.Tensor]:
    require_shape(spots.shape, spots, strikes, years)
    calls, puts = torch.empty_like(spots), torch.empty_like(spots)
    black_scholes_kernel[blocks(len(spots))](
        spots, strikes, years, calls, puts, rate, volatility, len(spots), num_warps=8
    )
    return calls, puts


@triton.jit
def asian_kernel(
    shocks, out, spot, strike, drift, diffusion, steps, paths, PATHS: tl.constexpr, STEPS: tl.constexpr
):
    path = span(tl.program_id(0), PATHS)
    growth, total = tl.zeros((PATHS,), tl.float32), tl.zeros((PATHS,), tl.float32)
    shocks += path
    for first in range(0, steps, STEPS):
        for step in tl.static_range(STEPS):
            is_due = first + step < steps
            growth += drift + diffusion * tl.load(shocks, mask=is_due & (path < paths), other=0.0)
            total += tl.where(is_due, tl.exp(growth), 0.0)
            shocks += paths
    tl.store(out + path, tl.maximum(spot * total / steps - strike, 0.0), mask=path < paths)


def asian_option(
    shocks: torch.Tensor, spot: float, strike: float, drift: float, diffusion: float
) -> torch.Tensor:
    require_dense(shocks)
    out = shocks.new_empty(shocks.shape[1])
    asian_kernel[(triton.cdiv(len(out), PATHS),)](
        shocks, out, spot, strike, drift, diffusion, *shocks.shape, PATHS, STEPS_AT_ONCE, num_stages=1
    )
    return out


@triton.jit
def diffused(window, alpha):
    above, level, below = window
    return level[1] + alpha * (above[1] + below[1] + level[0] + level[2] - 4 * level[1])


def heat_step(field: torch.Tensor, alpha: float) -> torch.Tensor:
    return over_windows(diffused, field, 3, number=alpha)


@triton.jit
def wrapped(index, extent):
    return tl.where(index < 0, extent - 1, tl.where(index >= extent, 0, index))


@triton.jit
def lattice_kernel(cells, out, omega, height, width, COLUMNS: tl.constexpr):
    _, row, column = own_patch(height, width, 1, COLUMNS)
    plane = tl.cast(height, tl.int64) * width
    arrived, density, flow_across, flow_down = (), 0.0, 0.0, 0.0
    for q in tl.static_range(9):
        source = wrapped(row - DOWN[q], height) * width + wrapped(column - ACROSS[q], width)
        arrived += (tl.load(cells + q * plane + source),)
        density += arrived[q]
        flow_across += ACROSS[q] * arrived[q]
        flow_down += DOWN[q] * arrived[q]
    across, down = flow_across / density, flow_down / density
    at_rest = 1 - 1.5 * (across * across + down * down)
    for q in tl.static_range(9):
        along = ACROSS[q] * across + DOWN[q] * down
        balanced = WEIGHTS[q] * density * (at_rest + along * (3 + 4.5 * along))
        relaxed = arrived[q] + omega * (balanced - arrived[q])
        tl.store(out + q * plane + (row * width + column), relaxed, mask=column < width)


def lattice_boltzmann(cells: torch.Tensor, omega: float) -> torch.Tensor:
    require_planes(cells)
    require_shape((9, *cells.shape[-2:]), cells)
    out = torch.empty_like(cells)
    lattice_kernel[patches(out[0], 1, LATTICE_COLUMNS)](
        cells, out, omega, *cells.shape[1:], LATTICE_COLUMNS, num_warps=LATTICE_COLUMNS // 32
    )
    return out


@triton.jit
def lorenz_slope(state, sigma, rho, beta):
    x, y, z = state
    return sigma * (y - x), x * (rho - z) - y, x * y - beta * z


@triton.jit
def moved(state, slope, time):
    return state[0] + time * slope[0], state[1] + time * slope[1], state[2] + time * slope[2]


@triton.jit
def lorenz_kernel(states, out, sigma, rho, beta, dt, count):
    i, live = own_block(count)
    start = (
        tl.load(states + i, live),
        tl.load(states + i + count, live),
        tl.load(states + i + count + count, live),
    )
    first = lorenz_slope(start, sigma, rho, beta)
    second = lorenz_slope(moved(start, first, dt / 2), sigma, rho, beta)
    third = lorenz_slope(moved(start, second, dt / 2), sigma, rho, beta)
    fourth = lorenz_slope(moved(start, third, dt), sigma, rho, beta)
    end = moved(start, moved(moved(first, fourth, 1.0), moved(second, third, 1.0), 2.0), dt / 6)
    for axis in tl.static_range(3):
        tl.store(out + i + axis * tl.cast(count, tl.int64), end[axis], mask=live)


def lorenz_step(states: torch.Tensor, sigma: float, rho: float, beta: float, dt: float) -> torch.Tensor:
    require_shape((3, states.shape[1]), states)
    out, count = torch.empty_like(states), states.shape[1]
    lorenz_kernel[blocks(count)](states, out, sigma, rho, beta, dt, count, num_warps=8)
    return out
