"""Layer normalisation as a PyTorch operator, with a kernel for each direction.

    python examples/fused_layer_norm.py

checks it against PyTorch, on the GPU if there is one and else on the simulator.
"""

from typing import Any

import torch

import tcc_kernel as triton
import tcc_kernel.language as tl

# The backward kernel's programs each sum the gradients of some rows. This many fill a GPU.
MOST_PROGRAMS = 256


@triton.jit
def forward_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    means: tl.tensor,
    scales: tl.tensor,
    columns: int,
    eps: float,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    inside = column < columns
    at = row.to(tl.int64) * columns + column

    values = tl.load(x + at, mask=inside, other=0.0).to(tl.float32)
    mean = tl.sum(values) / columns
    centred = tl.where(inside, values - mean, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + eps)
    result = centred * scale * tl.load(weight + column, mask=inside) + tl.load(bias + column, mask=inside)

    tl.store(out + at, result, mask=inside)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)


@triton.jit
def backward_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    means: tl.tensor,
    scales: tl.tensor,
    d_out: tl.tensor,
    d_x: tl.tensor,
    d_weight_parts: tl.tensor,
    d_bias_parts: tl.tensor,
    rows: int,
    columns: int,
    BLOCK: tl.constexpr,
) -> None:
    program = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    inside = column < columns
    gains = tl.load(weight + column, mask=inside, other=0.0).to(tl.float32)
    d_weight = tl.zeros((BLOCK,), tl.float32)
    d_bias = tl.zeros((BLOCK,), tl.float32)

    for row in tl.range(program, rows, tl.num_programs(0)):
        at = row.to(tl.int64) * columns + column
        scale = tl.load(scales + row)
        normal = (tl.load(x + at, mask=inside, other=0.0).to(tl.float32) - tl.load(means + row)) * scale
        incoming = tl.load(d_out + at, mask=inside, other=0.0).to(tl.float32)
        d_weight += incoming * normal
        d_bias += incoming

        # The mean and the scale depend on the whole row, which takes these two parts out of the gradient.
        d_normal = incoming * gains
        through_row = (tl.sum(d_normal) + normal * tl.sum(d_normal * normal)) / columns
        tl.store(d_x + at, (d_normal - through_row) * scale, mask=inside)

    tl.store(d_weight_parts + program * columns + column, d_weight, mask=inside)
    tl.store(d_bias_parts + program * columns + column, d_bias, mask=inside)


def row_settings(columns: int) -> dict[str, int]:
    block = triton.next_power_of_2(columns)
    return {"BLOCK": block, "num_warps": min(max(block // 512, 1), 16)}


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float
    ) -> torch.Tensor:
        x, weight, bias = x.contiguous(), weight.contiguous(), bias.contiguous()
        columns = x.shape[-1]
        rows = x.numel() // columns
        out = torch.empty_like(x)
        means, scales = (x.new_empty(rows, dtype=torch.float32) for _ in range(2))
        forward_kernel[(rows,)](x, weight, bias, out, means, scales, columns, eps, **row_settings(columns))
        ctx.save_for_backward(x, weight, means, scales)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, None]:
        x, weight, means, scales = ctx.saved_tensors
        rows, columns = len(means), len(weight)
        programs = min(rows, MOST_PROGRAMS)
        d_x = torch.empty_like(x)
        parts = x.new_empty((2, programs, columns), dtype=torch.float32)
        backward_kernel[(programs,)](
            x, weight, means, scales, d_out.contiguous(), d_x, *parts, rows, columns, **row_settings(columns)
        )
        d_weight, d_bias = parts.sum(dim=1).to(weight.dtype)
        return d_x, d_weight, d_bias, None


def layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float = 1e-5) -> torch.Tensor:
    """Over the last axis."""
    return LayerNorm.apply(x, weight, bias, eps)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    x, weight, bias = (
        torch.randn(shape, device=device, requires_grad=True) for shape in ((300, 781), 781, 781)
    )
    d_out = torch.randn_like(x)

    ours = layer_norm(x, weight, bias)
    theirs = torch.nn.functional.layer_norm(x, weight.shape, weight, bias)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(out, (x, weight, bias), d_out) for out in (ours, theirs)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
    print(f"The result and its three gradients agree with PyTorch's on {device}.")


if __name__ == "__main__":
    main()
