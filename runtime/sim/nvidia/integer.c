/* Integer, extended-precision, logic and shift instructions (PTX ISA 9.7.1, 9.7.2, 9.7.8), and prmt. */
#include "runtime/sim/nvidia/state.h"

/* The sources of one element of the result. */
struct PtxIntegers {
    const PtxInstruction *in;
    int bits;
    bool is_signed;
    __int128 a, b, c; /* read as the instruction's type */
    uint64_t raw[4];  /* for those that have a type of their own */
    bool carry_in, *carry_out;
};

static void compute(Thread *thread, const PtxInstruction *in, bool takes_carry) {
    const PtxType *type = in->types[0];
    bool *carry = &thread_state(thread)->carry, unused_carry;
    PtxIntegers x = {.in = in,
                     .bits = type->bits,
                     .is_signed = type->is_signed,
                     .carry_in = takes_carry && *carry,
                     .carry_out = in->flags & PTX_CC ? carry : &unused_carry};
    for (int i = 0; i < COUNT_OF(x.raw); i++)
        x.raw[i] = ptx_get(thread, in, i + 1);
    uint64_t result = 0;
    for (int lane = 0; lane < type->lanes; lane++) {
        x.a = ptx_integer(type, x.raw[0], lane);
        x.b = ptx_integer(type, x.raw[1], lane);
        x.c = ptx_integer(type, x.raw[2], lane);
        result = ptx_low_bits(result, lane * type->bits) | in->op->integer(&x) << lane * type->bits;
    }
    ptx_set(thread, in, result);
}

static void run_integer(Thread *thread, const PtxInstruction *in) {
    compute(thread, in, false);
}

static void run_with_carry(Thread *thread, const PtxInstruction *in) {
    compute(thread, in, true);
}

static uint64_t saturate(const PtxIntegers *x, __int128 exact) {
    return x->in->flags & PTX_SAT ? ptx_clamp(exact, x->bits, x->is_signed) : (uint64_t)exact;
}

static uint64_t sum(const PtxIntegers *x, __int128 left, __int128 right) {
    *x->carry_out =
        ((__int128)ptx_low_bits(left, x->bits) + ptx_low_bits(right, x->bits) + x->carry_in) >> x->bits;
    return saturate(x, left + right + x->carry_in);
}

static uint64_t add(const PtxIntegers *x) {
    return sum(x, x->a, x->b);
}

static uint64_t subtract(const PtxIntegers *x) {
    *x->carry_out = ptx_low_bits(x->a, x->bits) < (__int128)ptx_low_bits(x->b, x->bits) + x->carry_in;
    return saturate(x, x->a - x->b - x->carry_in);
}

static __int128 product(const PtxIntegers *x) {
    __int128 whole = (__int128)((unsigned __int128)x->a * x->b);
    return x->in->flags & PTX_HI ? whole >> x->bits : whole;
}

static uint64_t multiply(const PtxIntegers *x) {
    return product(x);
}

static uint64_t multiply_add(const PtxIntegers *x) {
    return x->in->flags & PTX_WIDE ? multiply(x) + x->raw[2] : sum(x, (int64_t)multiply(x), x->c);
}

/* With no third source it is mul24. */
static uint64_t multiply_add_24(const PtxIntegers *x) {
    const PtxType narrow = {.bits = 24, .is_signed = x->is_signed};
    __int128 whole = ptx_integer(&narrow, x->raw[0], 0) * ptx_integer(&narrow, x->raw[1], 0);
    return saturate(x, (x->in->flags & PTX_HI ? whole >> 16 : whole) + x->c);
}

static uint64_t add_difference(const PtxIntegers *x) {
    return x->c + (x->a < x->b ? x->b - x->a : x->a - x->b);
}

static uint64_t divide(const PtxIntegers *x) {
    return x->b ? x->a / x->b : -1;
}

static uint64_t modulo(const PtxIntegers *x) {
    return x->b ? x->a % x->b : -1;
}

static uint64_t absolute(const PtxIntegers *x) {
    return x->a < 0 ? -x->a : x->a;
}

static uint64_t negate(const PtxIntegers *x) {
    return -x->a;
}

static uint64_t rectify(const PtxIntegers *x, __int128 value) {
    return x->in->flags & PTX_RELU && value < 0 ? 0 : value;
}

static uint64_t minimum(const PtxIntegers *x) {
    return rectify(x, x->a < x->b ? x->a : x->b);
}

static uint64_t maximum(const PtxIntegers *x) {
    return rectify(x, x->a > x->b ? x->a : x->b);
}

/* dp4a, and dp2a, whose first source has two halves and meets two of the bytes. */
static uint64_t dot(const PtxIntegers *x, int count) {
    const PtxType left = {.bits = 32 / count, .is_signed = x->is_signed};
    const PtxType right = {.bits = 8, .is_signed = x->in->types[1]->is_signed};
    uint64_t total = x->raw[2];
    for (int i = 0; i < count; i++)
        total += ptx_element(&left, x->raw[0], i) *
                 ptx_element(&right, x->raw[1], i + (x->in->flags & PTX_HI ? 2 : 0));
    return total;
}

static uint64_t dot_4(const PtxIntegers *x) {
    return dot(x, 4);
}

static uint64_t dot_2(const PtxIntegers *x) {
    return dot(x, 2);
}

/* Bits */

static int significant_bits(uint64_t x) {
    return x ? 64 - __builtin_clzll(x) : 0;
}

static uint64_t count_ones(const PtxIntegers *x) {
    return __builtin_popcountll(x->a);
}

static uint64_t count_leading_zeros(const PtxIntegers *x) {
    return x->bits - significant_bits(x->a);
}

static uint64_t find_top_bit(const PtxIntegers *x) {
    int position = significant_bits(x->a < 0 ? ~x->a : x->a) - 1;
    return position >= 0 && x->in->flags & PTX_SHIFTAMT ? x->bits - 1 - position : position;
}

static uint64_t reverse_bits(const PtxIntegers *x) {
    uint64_t result = 0;
    for (int i = 0; i < x->bits; i++)
        result = result << 1 | (x->raw[0] >> i & 1);
    return result;
}

static uint64_t extract_field(const PtxIntegers *x) {
    int position = (uint8_t)x->raw[1], length = (uint8_t)x->raw[2];
    const PtxType field = {.bits = length < 64 ? length : 64, .is_signed = x->is_signed};
    return length ? ptx_element(&field, x->a >> (position < 64 ? position : 64), 0) : 0;
}

static uint64_t insert_field(const PtxIntegers *x) {
    int position = (uint8_t)x->raw[2], length = (uint8_t)x->raw[3];
    if (position >= x->bits)
        return x->b;
    uint64_t mask = ptx_low_bits(UINT64_MAX, length) << position;
    return (x->raw[1] & ~mask) | (x->raw[0] << position & mask);
}

/* A shift count, which is limited to the width or, with .wrap, taken modulo it. */
static int amount(const PtxIntegers *x, int source) {
    uint32_t count = x->raw[source], bits = x->bits;
    return (int)(x->in->flags & PTX_WRAP ? count % bits : count < bits ? count : bits);
}

static uint64_t extend(const PtxIntegers *x) {
    const PtxType field = {.bits = amount(x, 1), .is_signed = x->is_signed};
    return field.bits ? ptx_element(&field, x->raw[0], 0) : 0;
}

static uint64_t make_mask(const PtxIntegers *x) {
    return (unsigned __int128)ptx_low_bits(UINT64_MAX, amount(x, 1)) << amount(x, 0);
}

static uint64_t shift_left(const PtxIntegers *x) {
    return (unsigned __int128)x->a << amount(x, 1);
}

static uint64_t shift_right(const PtxIntegers *x) {
    return x->a >> amount(x, 1);
}

static uint64_t both_words(const PtxIntegers *x) {
    return x->raw[1] << 32 | (uint32_t)x->raw[0];
}

static uint64_t funnel_left(const PtxIntegers *x) {
    return both_words(x) << amount(x, 2) >> 32;
}

static uint64_t funnel_right(const PtxIntegers *x) {
    return both_words(x) >> amount(x, 2);
}

static uint64_t bit_and(const PtxIntegers *x) {
    return x->a & x->b;
}

static uint64_t bit_or(const PtxIntegers *x) {
    return x->a | x->b;
}

static uint64_t bit_xor(const PtxIntegers *x) {
    return x->a ^ x->b;
}

static uint64_t bit_not(const PtxIntegers *x) {
    return ptx_low_bits(~x->a, x->bits);
}

static uint64_t logical_not(const PtxIntegers *x) {
    return !x->a;
}

static uint64_t look_up_logic(const PtxIntegers *x) {
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (x->raw[3] >> row & 1)
            result |= (row & 4 ? x->a : ~x->a) & (row & 2 ? x->b : ~x->b) & (row & 1 ? x->c : ~x->c);
    return result;
}

#define PERMUTE_MODES "- f4e b4e rc8 ecl ecr rc16"

static uint64_t permute(const PtxIntegers *x) {
    /* Each named mode picks one of four selectors. */
    static const uint16_t selectors[][4] = {
        {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123}, {0x0000, 0x1111, 0x2222, 0x3333},
        {0x3210, 0x3211, 0x3222, 0x3333}, {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
    };
    uint32_t selector = x->in->mode ? selectors[x->in->mode - 1][x->raw[2] & 3] : x->raw[2], result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint8_t byte = both_words(x) >> 8 * (selector & 7);
        if (selector & 8)
            byte = byte & 0x80 ? 0xff : 0;
        result |= (uint32_t)byte << 8 * i;
    }
    return result;
}

#define ROW(name, operands, modifiers, function)                                                             \
    {name, "i", operands, run_integer, modifiers, .integer = (function)}

const PtxOp sim_ptx_integer_ops[] = {
    ROW("add", "vvv", "sat cc", add),
    {"addc", "i", "vvv", run_with_carry, "cc", .integer = add},
    ROW("sub", "vvv", "sat cc", subtract),
    {"subc", "i", "vvv", run_with_carry, "cc", .integer = subtract},
    ROW("mul", "vvv", "lo hi wide", multiply),
    ROW("mad", "vvvv", "lo hi wide sat cc", multiply_add),
    {"madc", "i", "vvvv", run_with_carry, "lo hi cc", .integer = multiply_add},
    ROW("mul24", "vvv", "lo hi", multiply_add_24),
    ROW("mad24", "vvvv", "lo hi sat", multiply_add_24),
    ROW("sad", "vvvv", "", add_difference),
    ROW("div", "vvv", "", divide),
    ROW("rem", "vvv", "", modulo),
    ROW("abs", "vv", "", absolute),
    ROW("neg", "vv", "", negate),
    ROW("min", "vvv", "relu", minimum),
    ROW("max", "vvv", "relu", maximum),
    ROW("popc", "vv", "", count_ones),
    ROW("clz", "vv", "", count_leading_zeros),
    ROW("bfind", "vv", "shiftamt", find_top_bit),
    ROW("brev", "vv", "", reverse_bits),
    ROW("bfe", "vvvv", "", extract_field),
    ROW("bfi", "vvvvv", "", insert_field),
    ROW("szext", "vvv", "clamp wrap", extend),
    ROW("bmsk", "vvv", "clamp wrap", make_mask),
    ROW("shl", "vvv", "", shift_left),
    ROW("shr", "vvv", "", shift_right),
    ROW("shf.l", "vvvv", "clamp wrap", funnel_left),
    ROW("shf.r", "vvvv", "clamp wrap", funnel_right),
    ROW("and", "vvv", "", bit_and),
    ROW("or", "vvv", "", bit_or),
    ROW("xor", "vvv", "", bit_xor),
    ROW("not", "vv", "", bit_not),
    ROW("cnot", "vv", "", logical_not),
    ROW("lop3", "vvvvv", "", look_up_logic),
    {"prmt", "i", "vvvv", run_integer, .modes = PERMUTE_MODES, .integer = permute},
    {"dp4a", "ii", "vvvv", run_integer, .integer = dot_4},
    {"dp2a", "ii", "vvvv", run_integer, "lo hi", .integer = dot_2},
    {0},
};
