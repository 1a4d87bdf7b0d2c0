"""Ordinary Triton kernels, written the way users write them. Both compilers get this same text."""

import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    tl.store(out + i, tl.load(x + i, mask=live) + tl.load(y + i, mask=live), mask=live)


@triton.jit
def swiglu(gate, up, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    live = i < n
    g = tl.load(gate + i, mask=live).to(tl.float32)
    u = tl.load(up + i, mask=live).to(tl.float32)
    tl.store(out + i, g * tl.sigmoid(g) * u, mask=live)


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + j
    row = tl.load(x + at, mask=j < cols, other=-float("inf")).to(tl.float32)
    e = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, e / tl.sum(e, axis=0), mask=j < cols)


@triton.jit
def layer_norm(x, weight, bias, out, cols, eps, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    live = j < cols
    at = tl.program_id(0) * cols + j
    row = tl.load(x + at, mask=live, other=0.0).to(tl.float32)
    centred = tl.where(live, row - tl.sum(row, axis=0) / cols, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, axis=0) / cols + eps)
    w = tl.load(weight + j, mask=live)
    b = tl.load(bias + j, mask=live)
    tl.store(out + at, centred * scale * w + b, mask=live)


@triton.jit
def log_sum_exp(x, out, cols, BLOCK: tl.constexpr):
    row = x + tl.program_id(0).to(tl.int64) * cols
    top = -float("inf")
    total = 0.0
    for start in range(0, cols, BLOCK):
        j = start + tl.arange(0, BLOCK)
        v = tl.load(row + j, mask=j < cols, other=-float("inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(v, axis=0))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(v - new_top), axis=0)
        top = new_top
    tl.store(out + tl.program_id(0), top + tl.log(total))


@triton.jit
def column_sum(x, out, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    j = tl.program_id(0) * BC + tl.arange(0, BC)
    acc = tl.zeros((BR, BC), tl.float32)
    for start in range(0, rows, BR):
        i = start + tl.arange(0, BR)
        live = (i[:, None] < rows) & (j[None, :] < cols)
        acc += tl.load(x + i[:, None] * cols + j[None, :], mask=live, other=0.0)
    tl.store(out + j, tl.sum(acc, axis=0), mask=j < cols)


@triton.jit
def row_cumsum(x, out, cols, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + j
    tl.store(out + at, tl.cumsum(tl.load(x + at, mask=j < cols, other=0.0), axis=0), mask=j < cols)


@triton.jit
def transpose(x, out, rows, cols, B: tl.constexpr):
    i = tl.program_id(1) * B + tl.arange(0, B)
    j = tl.program_id(0) * B + tl.arange(0, B)
    tile = tl.load(x + i[:, None] * cols + j[None, :], mask=(i[:, None] < rows) & (j[None, :] < cols))
    tl.store(
        out + j[:, None] * rows + i[None, :], tl.trans(tile), mask=(j[:, None] < cols) & (i[None, :] < rows)
    )


@triton.jit
def scatter_add(src, index, out, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    j = tl.arange(0, BLOCK)
    v = tl.load(src + row * cols + j, mask=j < cols)
    tl.atomic_add(out + tl.load(index + row) * cols + j, v, mask=j < cols, sem="relaxed")


@triton.jit
def gemv(a, x, out, rows, cols, BR: tl.constexpr, BC: tl.constexpr):
    i = tl.program_id(0) * BR + tl.arange(0, BR)
    acc = tl.zeros((BR, BC), tl.float32)
    for start in range(0, cols, BC):
        j = start + tl.arange(0, BC)
        tile = tl.load(
            a + i[:, None] * cols + j[None, :], mask=(i[:, None] < rows) & (j[None, :] < cols), other=0.0
        )
        acc += tile.to(tl.float32) * tl.load(x + j, mask=j < cols, other=0.0).to(tl.float32)[None, :]
    tl.store(out + i, tl.sum(acc, axis=1), mask=i < rows)


@triton.jit
def grouped_tile(tile, tiles_m, tiles_n, GROUP: tl.constexpr):
    first = tile // (GROUP * tiles_n) * GROUP
    height = tl.minimum(tiles_m - first, GROUP)
    within = tile % (GROUP * tiles_n)
    return first + within % height, within // height


@triton.jit
def matmul(a, b, c, M, N, K, a_m, a_k, b_k, b_n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    tm, tn = grouped_tile(tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN), 8)
    m = tm * BM + tl.arange(0, BM)
    n = tn * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    pa = a + m[:, None] * a_m + k[None, :] * a_k
    pb = b + k[:, None] * b_k + n[None, :] * b_n
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        left = K - step * BK
        ta = tl.load(pa, mask=(m[:, None] < M) & (k[None, :] < left), other=0.0)
        tb = tl.load(pb, mask=(k[:, None] < left) & (n[None, :] < N), other=0.0)
        acc = tl.dot(ta, tb, acc)
        pa += BK * a_k
        pb += BK * b_k
    tl.store(c + m[:, None] * N + n[None, :], acc, mask=(m[:, None] < M) & (n[None, :] < N))


@triton.jit
def matmul_persistent(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    da = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, BK])
    db = tl.make_tensor_descriptor(b, [N, K], [K, 1], [BN, BK])
    dc = tl.make_tensor_descriptor(c, [M, N], [N, 1], [BM, BN])
    tiles_m, tiles_n = tl.cdiv(M, BM), tl.cdiv(N, BN)
    for tile in tl.range(tl.program_id(0), tiles_m * tiles_n, tl.num_programs(0), flatten=True):
        tm, tn = grouped_tile(tile, tiles_m, tiles_n, 8)
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, BK)):
            acc = tl.dot(da.load([tm * BM, step * BK]), db.load([tn * BN, step * BK]).T, acc)
        dc.store([tm * BM, tn * BN], acc.to(c.dtype.element_ty))


@triton.jit
def attend(
    acc, total, top, q, k, v, m, lo, hi, scale, D: tl.constexpr, BN: tl.constexpr, DIAGONAL: tl.constexpr
):
    d = tl.arange(0, D)
    for start in range(lo, hi, BN):
        n = start + tl.arange(0, BN)
        s = tl.dot(q, tl.trans(tl.load(k + n[:, None] * D + d[None, :]))) * scale
        if DIAGONAL:
            s = tl.where(m[:, None] >= n[None, :], s, -1.0e30)
        new_top = tl.maximum(top, tl.max(s, axis=1))
        p = tl.exp2(s - new_top[:, None])
        decay = tl.exp2(top - new_top)
        total = total * decay + tl.sum(p, axis=1)
        acc = tl.dot(p.to(q.dtype), tl.load(v + n[:, None] * D + d[None, :]), acc * decay[:, None])
        top = new_top
    return acc, total, top


@triton.jit
def attention(
    q, k, v, out, length, scale, D: tl.constexpr, CAUSAL: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    head = tl.program_id(1).to(tl.int64) * length * D
    first = tl.program_id(0) * BM
    m = first + tl.arange(0, BM)
    at = head + m[:, None] * D + tl.arange(0, D)[None, :]
    tq = tl.load(q + at)
    scale *= 1.4426950408889634
    acc = tl.zeros((BM, D), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    top = tl.full((BM,), -1.0e30, tl.float32)
    if CAUSAL:
        acc, total, top = attend(acc, total, top, tq, k + head, v + head, m, 0, first, scale, D, BN, False)
        acc, total, top = attend(
            acc, total, top, tq, k + head, v + head, m, first, first + BM, scale, D, BN, True
        )
    else:
        acc, total, top = attend(acc, total, top, tq, k + head, v + head, m, 0, length, scale, D, BN, False)
    tl.store(out + at, acc / total[:, None])
