"""Attention that never stores the matrix of scores: each program keeps a running softmax for some queries.

    python examples/flash_attention.py

checks it against PyTorch, on the GPU if there is one and else on the simulator.
"""

import math

import torch

import tcc_kernel as triton
import tcc_kernel.language as tl


@triton.jit
def absorb_keys(
    state: tl.tuple,
    queries: tl.tensor,
    query_index: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    scale: tl.tensor,
    KEYS: tl.constexpr,
    MASKED: tl.constexpr,
    CAUSAL: tl.constexpr,
) -> tl.tuple:
    """Adds the keys from `begin` to `end` to each query's weighted sum, sum of weights and highest score."""
    weighted, total, highest = state
    channel = tl.arange(0, queries.shape[1])
    for start in range(begin, end, KEYS):
        key_index = start + tl.arange(0, KEYS)
        at = key_index[:, None] * queries.shape[1] + channel[None, :]
        exists = key_index[:, None] < end if MASKED else None
        scores = tl.dot(queries, tl.load(k + at, mask=exists).T) * scale
        if MASKED:
            last = tl.minimum(query_index[:, None], end - 1) if CAUSAL else end - 1
            scores = tl.where(key_index[None, :] <= last, scores, -math.inf)

        new_highest = tl.maximum(highest, tl.max(scores, axis=1))
        weights = tl.exp2(scores - new_highest[:, None])
        shrink = tl.exp2(highest - new_highest)
        values = tl.load(v + at, mask=exists, other=0.0 if MASKED else None)
        weighted = tl.dot(weights.to(values.dtype), values, weighted * shrink[:, None])
        total = total * shrink + tl.sum(weights, axis=1)
        highest = new_highest
    return weighted, total, highest


@triton.autotune(
    configs=[
        triton.Config({"QUERIES": 64, "KEYS": 64}, num_warps=4),
        triton.Config({"QUERIES": 128, "KEYS": 64}, num_warps=8),
        triton.Config({"QUERIES": 128, "KEYS": 128}, num_warps=8),
    ],
    key=["length", "CHANNELS", "CAUSAL"],
)
@triton.jit
def attention_kernel(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: int,
    scale: float,
    CHANNELS: tl.constexpr,
    CAUSAL: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    head = tl.program_id(1).to(tl.int64) * length * CHANNELS
    first = tl.program_id(0) * QUERIES
    query_index = first + tl.arange(0, QUERIES)
    at = head + query_index[:, None] * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    exists = query_index[:, None] < length
    queries = tl.load(q + at, mask=exists)

    # Only the last blocks of keys need masks: those at the diagonal, or the one that the length cuts short.
    end = tl.minimum(first + QUERIES, length) if CAUSAL else length
    whole = (first if CAUSAL else length) // KEYS * KEYS
    state = (
        tl.zeros((QUERIES, CHANNELS), tl.float32),
        tl.zeros((QUERIES,), tl.float32),
        tl.full((QUERIES,), -math.inf, tl.float32),
    )
    k, v, scale = k + head, v + head, scale * math.log2(math.e)
    state = absorb_keys(state, queries, query_index, k, v, 0, whole, scale, KEYS, False, CAUSAL)
    weighted, total, _ = absorb_keys(state, queries, query_index, k, v, whole, end, scale, KEYS, True, CAUSAL)
    tl.store(out + at, weighted / total[:, None], mask=exists)


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False) -> torch.Tensor:
    """Each is (batch, heads, length, channels)."""
    batch, heads, length, channels = q.shape
    q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
    out = torch.empty_like(q)

    def grid(arguments: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(length, arguments["QUERIES"]), batch * heads

    attention_kernel[grid](q, k, v, out, length, channels**-0.5, channels, causal)
    return out


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 1, 2, 200, 64, device=device, dtype=torch.float16)
    for causal in (False, True):
        theirs = torch.nn.functional.scaled_dot_product_attention(
            q.float(), k.float(), v.float(), is_causal=causal
        )
        torch.testing.assert_close(attention(q, k, v, causal).float(), theirs, rtol=2e-3, atol=2e-3)
    print(f"Full and causal attention agree with PyTorch's on {device}.")


if __name__ == "__main__":
    main()
