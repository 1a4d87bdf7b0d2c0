/* Arithmetic in one lane that LLVM has no general instruction for. */
#include "runtime/sim/amd/amd.h"

#include <fenv.h>
#include <math.h>

static double get_real(const Thread *thread, const AmdCall *call, int operand) {
    return float_decode(call->operands[operand].format, amd_get(thread, call, operand));
}

static void set_real(Thread *thread, const AmdCall *call, double x) {
    amd_set(thread, float_encode(call->result.format, x, ROUND_EVEN, false));
}

static bool is_one_float(const AmdCall *call) {
    return call->result.format && call->result.format->bits == 8 * call->result.bytes;
}

static double reciprocal(double x) {
    return 1 / x;
}

static double reciprocal_root(double x) {
    return 1 / sqrt(x);
}

static double as_single(double x) {
    return fpclassify((float)x) == FP_SUBNORMAL ? copysign(0, x) : x;
}

/* In fp32 these take subnormal numbers for zero. In fp64 they are only as precise as in fp32. */
static void run_approximation(Thread *thread, const AmdCall *call) {
    const FloatFormat *format = call->result.format;
    double x = get_real(thread, call, 0);
    double y = format == &float_f32 ? as_single(call->op->real(as_single(x))) : call->op->real(x);
    if (format == &float_f64) {
        int exponent = 0;
        float fraction = (float)frexp(y, &exponent);
        y = ldexp(fraction, exponent);
    }
    set_real(thread, call, y);
}

static void run_median(Thread *thread, const AmdCall *call) {
    double x = get_real(thread, call, 0), y = get_real(thread, call, 1), z = get_real(thread, call, 2);
    bool has_nan = isnan(x) || isnan(y) || isnan(z);
    set_real(thread, call, has_nan ? fmin(fmin(x, y), z) : fmax(fmin(x, y), fmin(fmax(x, y), z)));
}

/* The 1,201 bits of 2 / pi that the chip knows. */
static const uint64_t two_over_pi[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

/* A segment of 2 / pi, leaving out the bits that would only add whole turns to a product with the operand. */
static void run_trig_preop(Thread *thread, const AmdCall *call) {
    enum { SEGMENT_BITS = 53, SEGMENTS = 32, FIRST_SKIPPING = 1077, FIRST_SCALED = 1968, SCALE = 128 };
    int exponent = (int)(amd_get(thread, call, 0) << 1 >> SEGMENT_BITS);
    int start = (int)(amd_get(thread, call, 1) % SEGMENTS) * SEGMENT_BITS;
    start += exponent > FIRST_SKIPPING ? exponent - FIRST_SKIPPING : 0;
    uint64_t segment = 0;
    for (int bit = start; bit < start + SEGMENT_BITS; bit++)
        segment =
            segment << 1 | (bit / 64 < COUNT_OF(two_over_pi) && two_over_pi[bit / 64] << bit % 64 >> 63);
    set_real(thread, call,
             ldexp((double)segment, (exponent >= FIRST_SCALED ? SCALE : 0) - start - SEGMENT_BITS));
}

/* The chip has one rounding mode for fp32 and another for the other types. The host has one for each fiber,
 * which does for code that sets a mode around one instruction, as ocml does. */
static void run_set_register(Thread *thread, const AmdCall *call) {
    enum { SINGLE_ROUNDING = 0x801, OTHER_ROUNDING = 0x881 };
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    uint32_t field = amd_get(thread, call, 0);
    if (field != SINGLE_ROUNDING && field != OTHER_ROUNDING)
        sim_fault(thread, SIM_UNSUPPORTED, "the simulator does not model the hardware register field %#x",
                  field);
    fesetround(modes[amd_get(thread, call, 1) % COUNT_OF(modes)]);
}

/* Choices 0 to 7 are bytes, 8 to 11 the signs of halves, 12 is zeros and the rest are ones. */
static void run_permute_bytes(Thread *thread, const AmdCall *call) {
    uint64_t source = amd_get(thread, call, 0) << 32 | amd_get(thread, call, 1), result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        uint8_t choice = amd_get(thread, call, 2) >> shift;
        uint8_t byte = choice < 8    ? source >> 8 * choice
                       : choice < 12 ? -(source >> (16 * (choice - 8) + 15) & 1)
                                     : -(uint64_t)(choice > 12);
        result |= (uint64_t)byte << shift;
    }
    amd_set(thread, result);
}

static void run_pack_halves(Thread *thread, const AmdCall *call) {
    amd_set(thread, float_encode(&float_f16, get_real(thread, call, 0), ROUND_TO_ZERO, false) |
                        float_encode(&float_f16, get_real(thread, call, 1), ROUND_TO_ZERO, false) << 16);
}

/* The second operand says which bytes, counting in units of as many as are converted. */
static void run_widen_bytes(Thread *thread, const AmdCall *call) {
    float values[sizeof(uint32_t)];
    uint32_t word = amd_get(thread, call, 0);
    float_decode_words(sim_amd_format(call->chip, call->op->variant), &word, 1, values);
    size_t offset = amd_get(thread, call, 1) * call->result.bytes % sizeof values;
    memcpy(thread->frame, (const char *)values + offset, call->result.bytes);
}

/* Replaces one half of the third operand. It does not saturate. */
static void run_narrow_to_bytes(Thread *thread, const AmdCall *call) {
    const FloatFormat *format = sim_amd_format(call->chip, call->op->variant);
    uint64_t pair = float_encode(format, get_real(thread, call, 0), ROUND_EVEN, false) |
                    float_encode(format, get_real(thread, call, 1), ROUND_EVEN, false) << 8;
    uint64_t shift = 16 * amd_get(thread, call, 3);
    amd_set(thread, (amd_get(thread, call, 2) & ~((uint64_t)UINT16_MAX << shift)) | pair << shift);
}

#define APPROXIMATION(name, function)                                                                        \
    {name, run_approximation, .is_well_formed = is_one_float, .real = (function)}

const AmdOp sim_amd_scalar_ops[] = {
    APPROXIMATION("rcp", reciprocal),
    APPROXIMATION("rsq", reciprocal_root),
    APPROXIMATION("sqrt", sqrt),
    APPROXIMATION("exp2", exp2),
    APPROXIMATION("log", log2),
    {"fmed3", run_median, .is_well_formed = is_one_float},
    {"trig.preop", run_trig_preop, .is_well_formed = is_one_float},
    {"s.setreg", .run = run_set_register},
    {"perm", .run = run_permute_bytes},
    {"cvt.pkrtz", .run = run_pack_halves},
    {"cvt.f32.fp8", run_widen_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_FP8},
    {"cvt.f32.bf8", run_widen_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_BF8},
    {"cvt.pk.f32.fp8", run_widen_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_FP8},
    {"cvt.pk.f32.bf8", run_widen_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_BF8},
    {"cvt.pk.fp8.f32", run_narrow_to_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_FP8},
    {"cvt.pk.bf8.f32", run_narrow_to_bytes, CHIPS_WITH_FP8, .variant = ELEMENT_BF8},
    {0},
};
