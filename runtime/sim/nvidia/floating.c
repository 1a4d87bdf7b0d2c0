/* Float arithmetic of every width (PTX ISA 9.7.3, 9.7.4), and conversions (9.7.9.21). Each is worked out in
 * double and rounded to its type. The approximate ones are as close as that gives, which is within the
 * hardware's error. */
#include "runtime/sim/nvidia/ptx.h"

#include <fenv.h>
#include <math.h>

static double flush(const PtxType *type, double x) {
    return fabs(x) < float_decode(type->format, 1U << type->format->mantissa_bits) ? copysign(0, x) : x;
}

double sim_ptx_float(const PtxType *type, uint64_t bits, int lane, unsigned flags) {
    double x = float_decode(type->format, ptx_element(type, bits, lane));
    return flags & PTX_FTZ && type->bits < 64 ? flush(type, x) : x;
}

uint64_t sim_ptx_float_bits(const PtxType *type, double x, Rounding rounding, unsigned flags) {
    if (flags & PTX_SAT)
        x = x > 1 ? 1 : x > 0 ? x : 0;
    if (flags & PTX_RELU && x <= 0)
        x = 0;
    uint64_t bits = float_encode(type->format, x, rounding, flags & PTX_SATFINITE);
    if (flags & PTX_FTZ && sim_ptx_float(type, bits, 0, flags) == 0)
        return bits & (uint64_t)1 << (type->bits - 1);
    return bits;
}

/* Rounding twice in one direction is the same as rounding once. */
static void set_host_rounding(Rounding rounding) {
    static const int modes[] = {[ROUND_EVEN] = FE_TONEAREST,
                                [ROUND_AWAY] = FE_TONEAREST,
                                [ROUND_TO_ZERO] = FE_TOWARDZERO,
                                [ROUND_DOWN] = FE_DOWNWARD,
                                [ROUND_UP] = FE_UPWARD};
    fesetround(modes[rounding]);
}

static void run_float(Thread *thread, const PtxInstruction *in) {
    const PtxType *type = in->types[0];
    uint64_t result = 0;
    for (int lane = 0; lane < type->lanes; lane++) {
        double x[3] = {0};
        for (int i = 1; i < in->operand_count; i++)
            x[i - 1] = sim_ptx_float(type, ptx_get(thread, in, i), lane, in->flags);
        if (in->rounding != ROUND_EVEN)
            set_host_rounding(in->rounding);
        double y = in->op->real(in, x);
        if (in->rounding != ROUND_EVEN)
            set_host_rounding(ROUND_EVEN);
        result |= sim_ptx_float_bits(type, y, in->rounding, in->flags) << lane * type->bits;
    }
    ptx_set(thread, in, result);
}

#define FUNCTION(name, value)                                                                                \
    static double name(const PtxInstruction *in __attribute__((unused)), const double *x) {                  \
        return (value);                                                                                      \
    }

FUNCTION(add, x[0] + x[1])
FUNCTION(subtract, x[0] - x[1])
FUNCTION(multiply, x[0] * x[1])
FUNCTION(absolute, fabs(x[0]))
FUNCTION(negate, -x[0])
FUNCTION(copy_sign, copysign(x[1], x[0]))
FUNCTION(square_root, sqrt(x[0]))
FUNCTION(sine, sin(x[0]))
FUNCTION(cosine, cos(x[0]))
FUNCTION(logarithm, log2(x[0]))
FUNCTION(power, exp2(x[0]))
FUNCTION(hyperbolic_tangent, tanh(x[0]))

static double multiply_add(const PtxInstruction *in, const double *x) {
    return in->types[0]->format == &float_f32 ? fmaf((float)x[0], (float)x[1], (float)x[2])
                                              : fma(x[0], x[1], x[2]);
}

/* div.approx multiplies by a reciprocal, which underflows for the largest divisors. */
static double divide(const PtxInstruction *in, const double *x) {
    return in->flags & PTX_APPROX && fabs(x[1]) > 0x1p126 ? x[0] * copysign(0, x[1]) : x[0] / x[1];
}

/* The coarse approximations of doubles use only the upper word of source and result, and flush subnormals. */
static double coarsen(const PtxInstruction *in, double x) {
    if (in->types[0]->bits < 64 || !(in->flags & PTX_FTZ) || isnan(x))
        return x;
    uint64_t upper = float_encode(&float_f64, x, ROUND_EVEN, false) >> 32 << 32;
    return fpclassify(x) == FP_SUBNORMAL ? copysign(0, x) : float_decode(&float_f64, upper);
}

FUNCTION(reciprocal, coarsen(in, 1 / coarsen(in, x[0])))
FUNCTION(reciprocal_root, coarsen(in, 1 / sqrt(coarsen(in, x[0]))))

double sim_ptx_extreme(double x, double y, bool greater) {
    if (isnan(x) || isnan(y))
        return isnan(x) ? y : x;
    return (x == y ? !signbit(x) : x > y) == greater ? x : y;
}

static double extreme(const PtxInstruction *in, const double *x, bool greater) {
    if (in->flags & PTX_NAN && (isnan(x[0]) || isnan(x[1])))
        return NAN;
    if (in->flags & PTX_XORSIGN)
        return sim_ptx_extreme(fabs(x[0]), fabs(x[1]), greater) * copysign(1, x[0]) * copysign(1, x[1]);
    return sim_ptx_extreme(x[0], x[1], greater);
}

FUNCTION(minimum, extreme(in, x, false))
FUNCTION(maximum, extreme(in, x, true))

#define TEST_MODES "finite infinite number notanumber normal subnormal"

static void run_test(Thread *thread, const PtxInstruction *in) {
    double x = sim_ptx_float(in->types[0], ptx_get(thread, in, 1), 0, 0);
    bool is_subnormal =
        in->types[0]->bits == 64 ? fpclassify(x) == FP_SUBNORMAL : fpclassify((float)x) == FP_SUBNORMAL;
    bool results[] = {isfinite(x), isinf(x), !isnan(x), isnan(x), isfinite(x) && !is_subnormal, is_subnormal};
    ptx_set(thread, in, results[in->mode]);
}

/* Conversions */

/* In a conversion, .ftz touches only f32. */
static unsigned conversion_flags(const PtxInstruction *in, const PtxType *type) {
    return type->format == &float_f32 ? in->flags : in->flags & ~PTX_FTZ;
}

/* Two sources fill a packed result, the first its upper half. */
static void run_float_to_float(Thread *thread, const PtxInstruction *in) {
    const PtxType *to = in->types[0], *from = in->types[1];
    bool is_packing = from->lanes < to->lanes;
    uint64_t result = 0;
    for (int lane = 0; lane < to->lanes; lane++) {
        uint64_t source = ptx_get(thread, in, is_packing ? to->lanes - lane : 1);
        double x = sim_ptx_float(from, source, is_packing ? 0 : lane, conversion_flags(in, from));
        if (in->flags & PTX_INTEGRAL)
            x = float_round(x, in->rounding);
        result |= sim_ptx_float_bits(to, x, in->rounding, conversion_flags(in, to)) << lane * to->bits;
    }
    ptx_set(thread, in, result);
}

static bool has_source_for_each_lane(const PtxInstruction *in) {
    return (in->operand_count - 1) * in->types[1]->lanes == in->types[0]->lanes;
}

static void run_float_to_integer(Thread *thread, const PtxInstruction *in) {
    const PtxType *to = in->types[0], *from = in->types[1];
    double x =
        float_round(sim_ptx_float(from, ptx_get(thread, in, 1), 0, conversion_flags(in, from)), in->rounding);
    if (isnan(x))
        ptx_set(thread, in,
                to->bits == 64 || from->bits == 64 ? ptx_element(to, (uint64_t)1 << (to->bits - 1), 0) : 0);
    else
        ptx_set(thread, in, ptx_clamp((__int128)fmax(fmin(x, 0x1p64), -0x1p64), to->bits, to->is_signed));
}

/* What a double cannot hold is kept as one low bit, so that a narrower float rounds as it would from the
 * integer. */
static double round_to_odd(__int128 x) {
    enum { EXTRA_BITS = 64 - 53 };
    uint64_t magnitude = x < 0 ? -x : x, extra = ptx_low_bits(magnitude, EXTRA_BITS);
    if (magnitude >> (64 - EXTRA_BITS) && extra)
        magnitude = (magnitude - extra) | 1 << EXTRA_BITS;
    return x < 0 ? -(double)magnitude : (double)magnitude;
}

static double round_to_double(__int128 x, Rounding rounding) {
    double nearest = (double)x;
    bool down = rounding == ROUND_DOWN || (rounding == ROUND_TO_ZERO && x > 0);
    if (rounding != ROUND_EVEN && (down ? (__int128)nearest > x : (__int128)nearest < x))
        return nextafter(nearest, down ? -INFINITY : INFINITY);
    return nearest;
}

static void run_integer_to_float(Thread *thread, const PtxInstruction *in) {
    __int128 x = ptx_integer(in->types[1], ptx_get(thread, in, 1), 0);
    double y = in->types[0]->bits == 64 ? round_to_double(x, in->rounding) : round_to_odd(x);
    ptx_set(thread, in, sim_ptx_float_bits(in->types[0], y, in->rounding, in->flags));
}

static void run_integer_to_integer(Thread *thread, const PtxInstruction *in) {
    const PtxType *to = in->types[0];
    __int128 x = ptx_integer(in->types[1], ptx_get(thread, in, 1), 0);
    ptx_set(thread, in, in->flags & PTX_SAT ? ptx_clamp(x, to->bits, to->is_signed) : ptx_element(to, x, 0));
}

/* Two saturated integers go in below the bits of the third source. */
static void run_pack(Thread *thread, const PtxInstruction *in) {
    const PtxType *to = in->types[0];
    uint64_t result = ptx_get(thread, in, 3);
    for (int i = 1; i <= 2; i++)
        result = result << to->bits |
                 ptx_low_bits(ptx_clamp((int32_t)ptx_get(thread, in, i), to->bits, to->is_signed), to->bits);
    ptx_set(thread, in, result);
}

#define ROUNDED "rn rz rm rp ftz "
#define TO_WHOLE "rni rzi rmi rpi "
#define ROW(name, operands, modifiers, function)                                                             \
    {name, "f", operands, run_float, modifiers, .real = (function)}

const PtxOp sim_ptx_float_ops[] = {
    ROW("add", "vvv", ROUNDED "sat", add),
    ROW("sub", "vvv", ROUNDED "sat", subtract),
    ROW("mul", "vvv", ROUNDED "sat", multiply),
    ROW("fma", "vvvv", ROUNDED "sat relu", multiply_add),
    ROW("mad", "vvvv", ROUNDED "sat", multiply_add),
    ROW("div", "vvv", ROUNDED "approx full", divide),
    ROW("abs", "vv", "ftz", absolute),
    ROW("neg", "vv", "ftz", negate),
    ROW("copysign", "vvv", "", copy_sign),
    ROW("min", "vvv", "ftz NaN xorsign abs", minimum),
    ROW("max", "vvv", "ftz NaN xorsign abs", maximum),
    ROW("rcp", "vv", ROUNDED "approx", reciprocal),
    ROW("sqrt", "vv", ROUNDED "approx", square_root),
    ROW("rsqrt", "vv", "approx ftz", reciprocal_root),
    ROW("sin", "vv", "approx ftz", sine),
    ROW("cos", "vv", "approx ftz", cosine),
    ROW("lg2", "vv", "approx ftz", logarithm),
    ROW("ex2", "vv", "approx ftz", power),
    ROW("tanh", "vv", "approx", hyperbolic_tangent),
    {"testp", "f", "vv", run_test, .modes = TEST_MODES},
    {"cvt", "ff", "vv?v", run_float_to_float, ROUNDED TO_WHOLE "rna sat satfinite relu",
     .is_well_formed = has_source_for_each_lane},
    {"cvt", "if", "vv", run_float_to_integer, .modifiers = TO_WHOLE "ftz sat"},
    {"cvt", "fi", "vv", run_integer_to_float, .modifiers = ROUNDED "sat"},
    {"cvt", "ii", "vv", run_integer_to_integer, .modifiers = "sat"},
    {"cvt.pack.sat", "ii", "vvv", .run = run_pack},
    {"cvt.pack.sat", "iii", "vvvv", .run = run_pack},
    {0},
};
