"""Mamba's selective scan."""

from collections.abc import Iterator
from typing import Any

import torch

from ..call import Call
from ..cases import BF16, FP16, FP32, INT32, Layout, Unseen, sliced
from ..draw import Draw
from ..entry import Case
from ..tolerance import Close
from .custom_op import computed, custom_op
from .recipes import bounds_of, bytes_of, int32, lengths_of, recipe

PADDING, BLOCK = -1, 1024


def selective_scan_fwd(
    u: torch.Tensor, delta: torch.Tensor, A: torch.Tensor, B: torch.Tensor, C: torch.Tensor,
    D_: torch.Tensor | None, z_: torch.Tensor | None, delta_bias_: torch.Tensor | None, delta_softplus: bool,
    query_start_loc: torch.Tensor | None, cache_indices: torch.Tensor | None,
    has_initial_state: torch.Tensor | None, ssm_states: torch.Tensor, pad_slot_id: int,
    block_size: int = 1024, block_idx_first_scheduled_token: torch.Tensor | None = None,
    block_idx_last_scheduled_token: torch.Tensor | None = None, initial_state_idx: torch.Tensor | None = None,
) -> None:  # fmt: skip
    if query_start_loc is None:
        bounds = torch.arange(len(u) + 1, device=u.device) * u.shape[2]
    else:
        bounds = query_start_loc
    sequence = torch.arange(len(bounds) - 1, device=u.device)
    first = last = slots = sequence if cache_indices is None else cache_indices
    if initial_state_idx is not None:
        first, last = slots[sequence, initial_state_idx], slots[sequence, block_idx_last_scheduled_token]
    lengths = bounds.diff() * (first != pad_slot_id)
    step = torch.arange(int(lengths.max()), device=u.device)[:, None]
    is_due = step < lengths
    token = (bounds[:-1] + step) * is_due

    def in_time(x: torch.Tensor) -> torch.Tensor:
        """As [step, sequence, ...]."""
        tokens = x.movedim(-1, 0) if query_start_loc is not None else x.movedim(-1, 1).flatten(0, 1)
        return computed(tokens[token])

    x, interval = in_time(u), in_time(delta) + (0 if delta_bias_ is None else delta_bias_)
    interval = (torch.nn.functional.softplus(interval) if delta_softplus else interval) * is_due[..., None]
    grouped = (B.shape[-3], -1)
    held = computed(ssm_states[first]).unflatten(1, grouped)
    resumes = torch.zeros_like(sequence, dtype=torch.bool) if has_initial_state is None else has_initial_state
    held = held.where(resumes[:, None, None, None], 0)
    rates, outputs = A.unflatten(0, grouped), []
    intervals, inputs = (each.unflatten(2, grouped)[..., None] for each in (interval, interval * x))
    moments = zip(intervals, inputs, in_time(B)[:, :, :, None], in_time(C)[..., None], strict=True)
    for done, (elapsed, given, inward, outward) in enumerate(moments, 1):
        held = torch.addcmul(given * inward, held, (elapsed * rates).exp_())
        outputs.append(held @ outward)
        if block_idx_first_scheduled_token is not None and done % block_size == 0:
            goes_on = lengths > done
            passed = slots[
                sequence[goes_on], block_idx_first_scheduled_token[goes_on] + done // block_size - 1
            ]
            ssm_states[passed] = held[goes_on].flatten(1, 2).to(ssm_states.dtype)
    ssm_states[last[lengths > 0]] = held[lengths > 0].flatten(1, 2).to(ssm_states.dtype)

    y = torch.stack(outputs).flatten(2) + (0 if D_ is None else D_ * x)
    out, y = (delta, y) if z_ is None else (z_, y * torch.nn.functional.silu(in_time(z_)))
    time, owner = is_due.nonzero(as_tuple=True)
    if query_start_loc is None:
        out[owner, :, time] = y[time, owner].to(out.dtype)
    else:
        out.T[token[time, owner]] = y[time, owner].to(out.dtype)


def sequences(
    draw: Draw, dtype: torch.dtype, lengths: list[int], channels: int, size: int = 16, groups: int = 1,
    batch: int = 0, packed: bool = True, gated: bool = True, plain: bool = False, padded: bool = False,
    states: torch.dtype = FP32, layout: Layout = lambda tensor: tensor,
) -> dict[str, Any]:  # fmt: skip
    """`plain` leaves out all that is optional, and `padded` makes the second sequence padding."""
    lengths = lengths_of(draw, batch, lengths)
    count = len(lengths)

    def shape(*inner: int) -> tuple[int, ...]:
        return (*inner, sum(lengths)) if packed else (count, *inner, lengths[0])

    slots = draw.permutation(count + 2, INT32)[:count]
    if padded:
        slots[1] = PADDING
    options = {
        "D_": draw.normal((channels,), FP32),
        "delta_bias_": draw.uniform((channels,), FP32, -4, 0),
        "cache_indices": slots,
        "has_initial_state": torch.arange(count, device=draw.device) % 3 != 2,
    }
    return (dict.fromkeys(options) if plain else options) | {
        "u": layout(draw.normal(shape(channels), dtype)),
        "delta": layout(draw.uniform(shape(channels), dtype, 0, 0.5 if plain else 2)),
        "A": draw.uniform((channels, size), FP32, -1, -0.05),
        "B": layout(draw.normal(shape(groups, size), dtype)),
        "C": draw.normal(shape(groups, size), dtype),
        "z_": layout(draw.normal(shape(channels), dtype)) if gated else None,
        "delta_softplus": not plain,
        "query_start_loc": bounds_of(draw, lengths) if packed else None,
        "ssm_states": draw.normal((count + 2, channels, size), states),
        "pad_slot_id": PADDING,
    }


@recipe
def cached_prefixes(draw: Draw, lengths: list[int], **options: Any) -> dict[str, Any]:
    """Each sequence starts from the state of its first block, and leaves one for each later block."""
    given, count = sequences(draw, lengths=lengths, **options), len(lengths)
    blocks = [-(-each // BLOCK) for each in lengths]
    room = max(blocks) + 1
    return given | {
        "ssm_states": draw.normal((count * room, *given["A"].shape), FP32),
        "cache_indices": draw.permutation(count * room, INT32).view(count, room),
        "block_size": BLOCK,
        "block_idx_first_scheduled_token": int32(draw, [1] * count),
        "block_idx_last_scheduled_token": int32(draw, blocks),
        "initial_state_idx": int32(draw, [0] * count),
    }


def cases() -> Iterator[Case]:
    make = recipe(sequences)
    yield make(dtype=FP32, lengths=[7, 35, 3], channels=10, size=8, gated=False)
    yield make(dtype=FP16, batch=3, lengths=[1, 40], channels=12, groups=2)
    yield make(dtype=BF16, lengths=[5, 9, 0, 12], channels=8, size=5, padded=True, states=BF16)
    yield make(dtype=FP32, lengths=[Unseen(20, 50)] * 2, channels=6, groups=3, packed=False, layout=sliced)
    yield make(dtype=FP16, lengths=[32, 32], channels=4, size=32, packed=False, gated=False, plain=True)
    yield make(dtype=BF16, lengths=[1], channels=16, size=8, plain=True)
    yield cached_prefixes(dtype=FP32, lengths=[1030, 6], channels=2, size=2)
    yield make("medium", dtype=FP16, lengths=[64, 32, 48], channels=256, groups=4)
    yield make("medium", dtype=BF16, lengths=[16, 32], channels=128, size=32, groups=2, gated=False)
    yield make("large", dtype=BF16, batch=32, lengths=[64, 192], channels=5120)
    yield make("large", dtype=FP16, batch=24, lengths=[256, 256], channels=4096, packed=False)


def without_ungated(call: Call, values: dict[str, Any]) -> dict[str, Any]:
    return {name: each for name, each in values.items() if name != "delta" or call["z_"] is None}


def tolerance(call: Call) -> Close:
    """A state forgets, so no sum is longer than some hundreds of steps. A gate multiplies the error too."""
    return Close(min(call["u"].shape[-1], 256) * call["A"].shape[1], scale=1)


def traffic(call: Call) -> float:
    bounds = call["query_start_loc"]
    count = len(call["u"]) if bounds is None else len(bounds) - 1
    resumed = 0 if call["has_initial_state"] is None else int(call["has_initial_state"].sum())
    series = bytes_of("u", "delta", "A", "B", "C", "z_")(call) + call["u"].nbytes
    return float(series + (count + resumed) * call["ssm_states"][0].nbytes)


OPERATORS = [
    custom_op(
        selective_scan_fwd,
        "Tensor u, Tensor! delta, Tensor A, Tensor B, Tensor C, Tensor? D_, Tensor!? z_, Tensor? "
        "delta_bias_, bool delta_softplus, Tensor? query_start_loc, Tensor? cache_indices, Tensor? "
        "has_initial_state, Tensor! ssm_states, int pad_slot_id, int block_size=1024, Tensor? "
        "block_idx_first_scheduled_token=None, Tensor? block_idx_last_scheduled_token=None, Tensor? "
        "initial_state_idx=None",
        "For each channel and step, d = delta + delta_bias_ (then softplus, if asked), h = exp(d * A) * h + "
        "d * u * B and y = C . h + D_ * u. delta becomes y; or z_ becomes y * silu(z_), and delta may hold "
        "anything. u, delta and z_ are [batch, channel, step], A is [channel, N], and B and C are [batch, "
        "group, N, step], where groups are equal runs of channels. With query_start_loc they have no batch "
        "axis, and it bounds the sequences. h of sequence i is kept in ssm_states[cache_indices[i]] (or "
        "[i]), and starts as that if has_initial_state is given and true at i, or else as 0. A sequence "
        "that is empty, or whose index is pad_slot_id, is skipped. If the last three (first, last and "
        "initial_state_idx) are given, 8 divides block_size and cache_indices[i] is a row of indices: h "
        "starts from the one at initial_state_idx[i], goes to the one at first[i] + k after block k (from "
        "0) of block_size steps unless that is the end, and to the one at last[i] at the end.",
        cases, tolerance=tolerance, canonical=without_ungated, traffic=traffic,
        flops=lambda call: 7 * call["u"].numel() * call["A"].shape[1],
    ),
]  # fmt: skip
