/* A warp's matrix product, and mma, which is just that (PTX ISA 9.7.14.5). Floats hold every input, and every
 * sum of 8-bit integers, exactly. */
#include "runtime/sim/nvidia/matrix.h"

#include <math.h>

bool sim_ptx_meet_whole_warp(Thread *thread, const PtxInstruction *in) {
    if (!sim_meet(thread, PTX_ALL_LANES, in))
        return false;
    if (thread->meeting_lanes != PTX_ALL_LANES)
        sim_fault(thread, SIM_ILLEGAL, "%s comes after some lanes of the warp have ended", in->op->name);
    return true;
}

typedef float Floats __attribute__((vector_size(16), aligned(sizeof(float))));
enum { FLOATS_AT_ONCE = sizeof(Floats) / sizeof(float) };

void product_decode(const PtxType *type, const uint32_t *words, int count, float *out_values) {
    if (type->format) {
        float_decode_words(type->format, words, count, out_values);
        return;
    }
    for (int i = 0; i < count * 4; i++)
        out_values[i] = (float)(int64_t)ptx_element(type, words[i / 4], i % 4);
}

static int k_words(const PtxInstruction *in) {
    return in->k * in->types[1]->bits / 32;
}

static void set_column_of_b(Product *product, int column, const uint32_t *words) {
    const PtxInstruction *in = product->in;
    float values[MAX_K];
    product_decode(in->types[2], words, k_words(in), values);
    for (int k = 0; k < in->k; k++)
        product->b[k * in->n + column] = values[k];
}

/* Word `word` of a row of a fragment that has `rows` of them. */
static uint64_t fragment_word(const Warp *warp, const PtxInstruction *in, int operand, int rows, int row,
                              int word) {
    const Thread *holder = &warp->threads[row % TILE_ROWS * QUAD + word % QUAD];
    return ptx_get_member(holder, in, operand, word / QUAD * (rows / TILE_ROWS) + row / TILE_ROWS);
}

static void read_fragment_row(const Warp *warp, const PtxInstruction *in, int operand, int rows, int row,
                              uint32_t *out_words) {
    for (int word = 0; word < k_words(in); word++)
        out_words[word] = fragment_word(warp, in, operand, rows, row, word);
}

void product_multiply(Product *product) {
    int n = product->in->n, depth = product->in->k;
    for (int row = 0; row < product->rows; row += TILE_ROWS) {
        for (int column = 0; column < n; column += FLOATS_AT_ONCE) {
            Floats sums[TILE_ROWS] = {0};
            for (int k = 0; k < depth; k++) {
                Floats b = *(const Floats *)&product->b[k * n + column];
#pragma GCC unroll 8
                for (int i = 0; i < TILE_ROWS; i++)
                    sums[i] += product->a[row + i][k] * b;
            }
            for (int i = 0; i < TILE_ROWS; i++)
                *(Floats *)&product->d[(row + i) * n + column] = sums[i];
        }
    }
}

/* Element `index` of a lane's accumulator: two along, then 8 rows down, then 8 columns along. */
static int accumulator_row(int lane, int index) {
    return lane / QUAD + TILE_ROWS * (index / 2 % 2);
}

static int accumulator_column(int lane, int index) {
    return index / 4 * TILE_ROWS + 2 * (lane % QUAD) + index % 2;
}

static float product_element(const Product *product, int lane, int index) {
    return product->d[accumulator_row(lane, index) * product->in->n + accumulator_column(lane, index)];
}

static uint32_t accumulate_register(const Product *product, int lane, int index, uint32_t old, float sign) {
    const PtxInstruction *in = product->in;
    const FloatFormat *format = in->types[0]->format;
    if (format == &float_f32) {
        union {
            uint32_t bits;
            float value;
        } sum = {old};
        sum.value += sign * product_element(product, lane, index);
        return sum.bits;
    }
    if (!format) {
        int64_t sum = (int32_t)old + (int64_t)product_element(product, lane, index);
        return in->flags & PTX_SATFINITE ? ptx_clamp(sum, 32, true) : (uint64_t)sum;
    }
    uint32_t result = 0;
    for (int half = 0; half < 2; half++) {
        double sum =
            float_decode(format, old >> 16 * half) + sign * product_element(product, lane, 2 * index + half);
        result |= float_encode(format, sum, ROUND_EVEN, false) << 16 * half;
    }
    return result;
}

void product_accumulate(Warp *warp, const Product *product, int addend, float sign) {
    const PtxInstruction *in = product->in;
    for (int lane = 0; lane < PTX_LANES; lane++) {
        Thread *thread = &warp->threads[lane];
        for (int i = 0; i < in->operands[0].count; i++) {
            uint32_t old = addend < 0 ? 0 : ptx_get_member(thread, in, addend, i);
            ptx_set_member(thread, in, i, accumulate_register(product, lane, i, old, sign));
        }
    }
}

bool product_has_registers(const PtxInstruction *in, int operand, int elements, const PtxType *type) {
    return in->operands[operand].count * PTX_LANES * (type->bits == 64 ? 64 : 32) == elements * type->bits;
}

bool product_has_types(const PtxInstruction *in) {
    const PtxType *d = in->types[0], *a = in->types[1], *b = in->types[2];
    return a->bits == b->bits && a->lanes * b->lanes * d->lanes == 1 && !a->format == !d->format &&
           (a->format ? d->bits >= 16 && (d->bits == 64) == (a->bits == 64) : a->bits == 8 && d->bits == 32);
}

void product_read_a(const Warp *warp, Product *product) {
    uint32_t words[MAX_K_WORDS];
    for (int row = 0; row < product->rows; row++) {
        read_fragment_row(warp, product->in, 1, product->rows, row, words);
        product_decode(product->in->types[1], words, k_words(product->in), product->a[row]);
    }
}

/* One serves a cluster, since nothing waits while it is in use. It would crowd the fibers' stacks. */
Product *product_start(Thread *thread, const PtxInstruction *in, int rows) {
    ClusterState *state = cluster_state(thread);
    if (!state->product)
        state->product = ARENA_NEW(sim_arena(thread), Product, 1);
    state->product->in = in;
    state->product->rows = rows;
    return state->product;
}

static void multiply_doubles(Warp *warp, const PtxInstruction *in) {
    sim_budget(warp->threads)->spent += (uint64_t)in->m * in->n * in->k * BUDGET_PTX_WORK;
    uint64_t results[PTX_LANES][QUAD];
    for (int lane = 0; lane < PTX_LANES; lane++) {
        for (int i = 0; i < in->operands[0].count; i++) {
            double sum = float_decode(&float_f64, ptx_get_member(&warp->threads[lane], in, 3, i));
            for (int k = 0; k < in->k; k++) {
                uint64_t a = fragment_word(warp, in, 1, in->m, accumulator_row(lane, i), k);
                uint64_t b = fragment_word(warp, in, 2, TILE_ROWS, accumulator_column(lane, i), k);
                sum = fma(float_decode(&float_f64, a), float_decode(&float_f64, b), sum);
            }
            results[lane][i] = float_encode(&float_f64, sum, ROUND_EVEN, false);
        }
    }
    for (int lane = 0; lane < PTX_LANES; lane++)
        for (int i = 0; i < in->operands[0].count; i++)
            ptx_set_member(&warp->threads[lane], in, i, results[lane][i]);
}

static void multiply_fragments(Thread *leader, const PtxInstruction *in) {
    Product *product = product_start(leader, in, in->m);
    product_read_a(leader->warp, product);
    uint32_t words[MAX_K_WORDS];
    for (int column = 0; column < in->n; column++) {
        read_fragment_row(leader->warp, in, 2, TILE_ROWS, column, words);
        set_column_of_b(product, column, words);
    }
    product_multiply(product);
    product_accumulate(leader->warp, product, 3, 1);
}

static void run_mma(Thread *thread, const PtxInstruction *in) {
    if (!sim_ptx_meet_whole_warp(thread, in))
        return;
    budget_multiply_matrices(sim_budget(thread), in->m, in->n, in->k);
    if (in->types[0]->bits == 64)
        multiply_doubles(thread->warp, in);
    else
        multiply_fragments(thread, in);
    sim_part(thread);
}

static bool is_mma(const PtxInstruction *in) {
    return product_has_types(in) && in->types[3] == in->types[0] && in->m && in->k > 0 && in->k <= MAX_K &&
           (k_words(in) <= MAX_K_WORDS || in->types[0]->bits == 64) &&
           product_has_registers(in, 0, in->m * in->n, in->types[0]) &&
           product_has_registers(in, 1, in->m * in->k, in->types[1]) &&
           product_has_registers(in, 2, in->k * in->n, in->types[2]) &&
           product_has_registers(in, 3, in->m * in->n, in->types[3]);
}

const PtxOp sim_ptx_mma_ops[] = {
    {"mma", "****", "vvvv", run_mma, "sync aligned m8n8k* m16n8k* row col satfinite rn",
     .is_well_formed = is_mma},
    {0},
};
