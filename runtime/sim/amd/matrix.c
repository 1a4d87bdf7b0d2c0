/* The dense matrix instructions that work on one block: MFMA on CDNA, and WMMA on RDNA in waves of 32.
 *
 * The result is square. A lane holds part of row `lane % side` of A, and of that column of B, C and D. The
 * lanes that share a row or a column take turns along it, each taking a run of elements. Only the length of
 * a run differs between instructions, but for RDNA 3, where every lane has a whole row of A or column of B.
 */
#include "runtime/sim/amd/amd.h"

#include <math.h>

enum { MAX_SIDE = 32, MAX_DEPTH = 32, MAX_LANE_ELEMENTS = 16 };

typedef struct MatrixForm {
    int side, depth;
    Element a, b, sums;
} MatrixForm;

/* Doubles hold the product of any two narrower elements exactly. */
typedef struct Matrices {
    double a[MAX_DEPTH][MAX_SIDE], b[MAX_DEPTH][MAX_SIDE]; /* by k, and then by row or by column */
    double sums[MAX_SIDE][MAX_SIDE];
} Matrices;

/* How one matrix is spread over the lanes. */
typedef struct Spread {
    Element element;
    int operand;
    int count, run; /* of a lane's elements */
    int turns;      /* how many lanes share a row or a column */
    int stride;     /* in a lane's registers, in elements */
} Spread;

static int element_bytes(Element element) {
    return element >= ELEMENT_F64 ? 8 : element >= ELEMENT_I32 ? 4 : element >= ELEMENT_F16 ? 2 : 1;
}

/* These put a flag before each of A and B, which says that it is signed, and one for clamping after C. */
static bool is_integer_wmma(const AmdCall *call) {
    return call->chip & CHIPS_RDNA && call->op->matrix->sums == ELEMENT_I32;
}

static int turns(const AmdCall *call) {
    return (call->chip & CHIPS_CDNA ? 64 : 32) / call->op->matrix->side;
}

static Spread spread_input(const AmdCall *call, bool is_b) {
    enum { RDNA4_RUN_BYTES = 8 };
    const MatrixForm *form = call->op->matrix;
    Spread spread = {.element = is_b ? form->b : form->a,
                     .operand = is_integer_wmma(call) ? 2 * is_b + 1 : is_b,
                     .turns = call->chip == CHIP_RDNA3 ? 1 : turns(call),
                     .stride = 1};
    spread.count = form->depth / spread.turns;
    spread.run = call->chip == CHIP_RDNA4 ? RDNA4_RUN_BYTES / element_bytes(spread.element) : spread.count;
    return spread;
}

/* RDNA 3 gives each 16-bit sum a register of its own, and a flag after C picks the half. */
static Spread spread_sums(const AmdCall *call) {
    const MatrixForm *form = call->op->matrix;
    return (Spread){.element = form->sums,
                    .operand = is_integer_wmma(call) ? 4 : 2,
                    .count = form->side / turns(call),
                    .run = call->chip == CHIP_RDNA4                                ? 8
                           : call->chip == CHIP_RDNA3 || form->sums == ELEMENT_F64 ? 1
                                                                                   : 4,
                    .turns = turns(call),
                    .stride = call->chip == CHIP_RDNA3 && element_bytes(form->sums) == 2 ? 2 : 1};
}

/* Where along its row or column each of a lane's elements lies. */
static void find_positions(const Spread *spread, int turn, int *out_positions) {
    for (int i = 0, start = turn % spread->turns * spread->run; i < spread->count;
         start += spread->turns * spread->run)
        for (int step = 0; step < spread->run; step++)
            out_positions[i++] = start + step;
}

static int first_element(const Thread *thread, const AmdCall *call, const Spread *spread) {
    return spread->stride > 1 && amd_get(thread, call, spread->operand + 1);
}

static void decode_integers(const Thread *thread, const AmdCall *call, const Spread *spread, double *out) {
    const void *bytes = amd_bytes(thread, call, spread->operand);
    bool is_signed = !is_integer_wmma(call) || amd_get(thread, call, spread->operand - 1);
    for (int i = 0; i < spread->count; i++)
        out[i] = spread->element == ELEMENT_I32 ? ((const int32_t *)bytes)[i]
                 : is_signed                    ? ((const int8_t *)bytes)[i]
                                                : ((const uint8_t *)bytes)[i];
}

static void decode(const Thread *thread, const AmdCall *call, const Spread *spread, double *out) {
    const FloatFormat *format = sim_amd_format(call->chip, spread->element);
    const void *bytes = amd_bytes(thread, call, spread->operand);
    int size = call->operands[spread->operand].bytes;
    if (!format) {
        decode_integers(thread, call, spread, out);
        return;
    }
    if (format == &float_f64) {
        memcpy(out, bytes, size);
        return;
    }
    float values[MAX_LANE_ELEMENTS];
    float_decode_words(format, bytes, size / (int)sizeof(uint32_t), values);
    /* CDNA 2 takes subnormal halves for zero. */
    double least = call->chip == CHIP_CDNA2 && format->bits == 16 ? ldexp(1, 1 - format->bias) : 0;
    for (int i = 0, at = first_element(thread, call, spread); i < spread->count; i++, at += spread->stride)
        out[i] = fabsf(values[at]) < least ? 0 : values[at];
}

static void gather(const Thread *leader, const AmdCall *call, Spread spread, double (*out)[MAX_SIDE]) {
    int side = call->op->matrix->side, positions[MAX_LANE_ELEMENTS];
    double values[MAX_LANE_ELEMENTS];
    for (int turn = 0; turn < spread.turns; turn++) {
        find_positions(&spread, turn, positions);
        for (int line = 0; line < side; line++) {
            decode(&leader->warp->threads[turn * side + line], call, &spread, values);
            for (int i = 0; i < spread.count; i++)
                out[positions[i]][line] = values[i];
        }
    }
}

static void multiply(const MatrixForm *form, Matrices *m) {
    for (int row = 0; row < form->side; row++) {
        double *restrict sums = m->sums[row];
        for (int k = 0; k < form->depth; k++) {
            const double a = m->a[k][row], *restrict b = m->b[k];
            if (form->sums == ELEMENT_F64)
                for (int column = 0; column < form->side; column++)
                    sums[column] = fma(a, b[column], sums[column]);
            else
                for (int column = 0; column < MAX_SIDE; column++) /* a fixed count lets it be vectorised */
                    sums[column] += a * b[column];
        }
    }
}

static void set_sum(Thread *thread, const AmdCall *call, const Spread *spread, int index, double sum) {
    void *result = thread->frame;
    if (spread->element == ELEMENT_F32) {
        ((float *)result)[index] = (float)sum;
    } else if (spread->element == ELEMENT_F64) {
        ((double *)result)[index] = sum;
    } else if (spread->element == ELEMENT_I32) {
        bool clamps = is_integer_wmma(call) && amd_get(thread, call, spread->operand + 1);
        ((uint32_t *)result)[index] = (int64_t)(clamps ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
    } else {
        ((uint16_t *)result)[index * spread->stride + first_element(thread, call, spread)] =
            float_encode(sim_amd_format(call->chip, spread->element), sum, ROUND_EVEN, false);
    }
}

static void scatter(const Thread *leader, const AmdCall *call, Spread spread, const Matrices *m) {
    int side = call->op->matrix->side, rows[MAX_LANE_ELEMENTS];
    for (int turn = 0; turn < spread.turns; turn++) {
        find_positions(&spread, turn, rows);
        for (int column = 0; column < side; column++) {
            Thread *thread = &leader->warp->threads[turn * side + column];
            memset(thread->frame, SIM_POISON, call->result.bytes);
            for (int i = 0; i < spread.count; i++)
                set_sum(thread, call, &spread, i, m->sums[rows[i]][column]);
        }
    }
}

static void check_copies(Thread *leader, const AmdCall *call, Spread spread) {
    int side = call->op->matrix->side;
    const Thread *lanes = leader->warp->threads;
    for (int lane = 0; lane < side && spread.turns == 1; lane++)
        if (memcmp(amd_bytes(&lanes[lane], call, spread.operand),
                   amd_bytes(&lanes[lane + side], call, spread.operand),
                   call->operands[spread.operand].bytes) != 0)
            sim_fault(leader, SIM_ILLEGAL, "lanes %d and %d give %s different values for operand %d", lane,
                      lane + side, call->op->name, spread.operand);
}

static void run_product(Thread *leader, const AmdCall *call) {
    Spread a = spread_input(call, false), b = spread_input(call, true), sums = spread_sums(call);
    if (__builtin_popcountll(leader->meeting_lanes) != sim_kernel(leader)->target->warp_size)
        sim_fault(leader, SIM_ILLEGAL, "%s comes after some lanes of the wave have ended", call->op->name);
    for (int i = sums.operand + 1; i < call->operand_count; i++)
        if (amd_get(leader, call, i) && sums.stride == 1 && !is_integer_wmma(call))
            sim_fault(leader, SIM_UNSUPPORTED, "the simulator does not model the modifiers of %s",
                      call->op->name);
    check_copies(leader, call, a);
    check_copies(leader, call, b);

    AmdProgram *program = leader->program->state;
    if (!program->matrices)
        program->matrices = ARENA_NEW(sim_arena(leader), Matrices, 1);
    Matrices *m = program->matrices;
    gather(leader, call, a, m->a);
    gather(leader, call, b, m->b);
    gather(leader, call, sums, m->sums);
    const MatrixForm *form = call->op->matrix;
    budget_multiply_matrices(sim_budget(leader), form->side, form->side, form->depth);
    if (form->sums == ELEMENT_F64)
        sim_budget(leader)->spent += (uint64_t)form->side * form->side * form->depth * BUDGET_ELEMENT_WORK;
    multiply(form, m);
    scatter(leader, call, sums, m);
}

static bool fills_operand(const AmdCall *call, Spread spread) {
    return call->operands[spread.operand].bytes ==
           spread.count * spread.stride * element_bytes(spread.element);
}

/* The same WMMA intrinsic has other types on each generation, and for waves of 64. */
static bool has_fragments(const AmdCall *call) {
    return fills_operand(call, spread_input(call, false)) && fills_operand(call, spread_input(call, true)) &&
           fills_operand(call, spread_sums(call));
}

// clang-format off
#define PRODUCT(name, chips, side, depth, a, b, sums) \
    {name, run_product, chips, .is_collective = true, .is_well_formed = has_fragments, \
     .matrix = &(const MatrixForm){side, depth, ELEMENT_##a, ELEMENT_##b, ELEMENT_##sums}}
#define FP8_PRODUCTS(name, chips, side, depth) \
    PRODUCT(name ".fp8.fp8", chips, side, depth, FP8, FP8, F32), \
    PRODUCT(name ".fp8.bf8", chips, side, depth, FP8, BF8, F32), \
    PRODUCT(name ".bf8.fp8", chips, side, depth, BF8, FP8, F32), \
    PRODUCT(name ".bf8.bf8", chips, side, depth, BF8, BF8, F32)

const AmdOp sim_amd_matrix_ops[] = {
    PRODUCT("mfma.f64.16x16x4f64",      CHIPS_CDNA, 16,  4, F64,  F64,  F64),
    PRODUCT("mfma.f32.32x32x2f32",      CHIPS_CDNA, 32,  2, F32,  F32,  F32),
    PRODUCT("mfma.f32.16x16x4f32",      CHIPS_CDNA, 16,  4, F32,  F32,  F32),
    PRODUCT("mfma.f32.32x32x8f16",      CHIPS_CDNA, 32,  8, F16,  F16,  F32),
    PRODUCT("mfma.f32.16x16x16f16",     CHIPS_CDNA, 16, 16, F16,  F16,  F32),
    PRODUCT("mfma.f32.32x32x8bf16.1k",  CHIPS_CDNA, 32,  8, BF16, BF16, F32),
    PRODUCT("mfma.f32.16x16x16bf16.1k", CHIPS_CDNA, 16, 16, BF16, BF16, F32),
    PRODUCT("mfma.f32.32x32x4bf16",     CHIP_CDNA2, 32,  4, BF16, BF16, F32),
    PRODUCT("mfma.f32.16x16x8bf16",     CHIP_CDNA2, 16,  8, BF16, BF16, F32),
    PRODUCT("mfma.i32.32x32x8i8",       CHIP_CDNA2, 32,  8, I8,   I8,   I32),
    PRODUCT("mfma.i32.16x16x16i8",      CHIP_CDNA2, 16, 16, I8,   I8,   I32),
    PRODUCT("mfma.f32.32x32x4.xf32",    CHIP_CDNA3, 32,  4, XF32, XF32, F32),
    PRODUCT("mfma.f32.16x16x8.xf32",    CHIP_CDNA3, 16,  8, XF32, XF32, F32),
    PRODUCT("mfma.i32.32x32x16.i8",     CHIP_CDNA3, 32, 16, I8,   I8,   I32),
    PRODUCT("mfma.i32.16x16x32.i8",     CHIP_CDNA3, 16, 32, I8,   I8,   I32),
    FP8_PRODUCTS("mfma.f32.32x32x16",   CHIP_CDNA3, 32, 16),
    FP8_PRODUCTS("mfma.f32.16x16x32",   CHIP_CDNA3, 16, 32),
    PRODUCT("wmma.f32.16x16x16.f16",    CHIPS_RDNA, 16, 16, F16,  F16,  F32),
    PRODUCT("wmma.f32.16x16x16.bf16",   CHIPS_RDNA, 16, 16, BF16, BF16, F32),
    PRODUCT("wmma.f16.16x16x16.f16",    CHIPS_RDNA, 16, 16, F16,  F16,  F16),
    PRODUCT("wmma.bf16.16x16x16.bf16",  CHIPS_RDNA, 16, 16, BF16, BF16, BF16),
    PRODUCT("wmma.i32.16x16x16.iu8",    CHIPS_RDNA, 16, 16, I8,   I8,   I32),
    FP8_PRODUCTS("wmma.f32.16x16x16",   CHIP_RDNA4, 16, 16),
    {0},
};
// clang-format on
