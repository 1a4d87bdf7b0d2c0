/* sin and cos: take away a multiple of pi/2, then evaluate one of two polynomials. */
#include "lowering/emit/math/coefficients.h"
#include "lowering/emit/math/functions.h"

#include <math.h>

/* x = quadrant * pi/2 + rest, where only the quadrant's last two bits count. */
typedef struct Angle {
    LLVMValueRef rest, quadrant;
} Angle;

/* Selects rather than loads, so that the kernel needs no table in memory. */
static LLVMValueRef two_over_pi_word(const Code *code, LLVMValueRef index, int offset) {
    LLVMValueRef word = code_int(code, 64, 0);
    for (int i = offset; i < COUNT_OF(two_over_pi_words); i++)
        word = code_select(code, code_compare(code, LLVMIntEQ, index, (uint64_t)(i - offset)),
                           code_int(code, 64, two_over_pi_words[i]), word);
    return word;
}

/* x * 2/pi modulo 4 as an i128 with 126 bits of fraction, by Payne and Hanek's method: the leading bits of
 * 2/pi add only multiples of 4, so three words from the right place are enough. */
static LLVMValueRef quarter_turns(const Code *code, LLVMValueRef x) {
    LLVMTypeRef wide = code_int_type(code, 128);
    LLVMValueRef bits = real_bits(code, x);
    LLVMValueRef mantissa =
        code_with(code, LLVMOr, code_with(code, LLVMAnd, bits, (1ULL << 52) - 1), 1ULL << 52);
    /* The table's bit 63 has weight 1, and x's last place has weight 2^(exponent - 1075). */
    LLVMValueRef start = code_with(code, LLVMSub, code_with(code, LLVMLShr, bits, 52), 1075 + 1 - 63);
    LLVMValueRef index = code_reinterpret(code, code_with(code, LLVMLShr, start, 6), code_int_type(code, 32));
    LLVMValueRef words[4], products[3];
    for (int i = 0; i < COUNT_OF(words); i++)
        words[i] = two_over_pi_word(code, index, i);
    for (int i = 0; i < COUNT_OF(products); i++) {
        LLVMValueRef window = CODE_INTRINSIC(code, "llvm.fshl", words[i], words[i + 1], start);
        products[i] = code_binary(code, LLVMMul, code_reinterpret(code, mantissa, wide),
                                  code_reinterpret(code, window, wide));
    }
    LLVMValueRef sum = code_binary(code, LLVMAdd, code_with(code, LLVMShl, products[0], 64), products[1]);
    return code_binary(code, LLVMAdd, sum, code_with(code, LLVMLShr, products[2], 64));
}

/* Bits `low` to `low + 42` of a signed fraction of 128 bits, exactly, as an fp64. */
static LLVMValueRef fraction_part(const Code *code, LLVMValueRef fraction, int low) {
    LLVMValueRef part =
        code_reinterpret(code, code_with(code, LLVMAShr, fraction, (uint64_t)low), code_int_type(code, 64));
    if (low + 43 < 128)
        part = code_with(code, LLVMAnd, part, (1ULL << 43) - 1);
    return real_with(code, LLVMFMul, code_cast(code, LLVMSIToFP, part, code_type(code, SCALAR_F64)),
                     ldexp(1, low - 128));
}

static LLVMTypeRef angle_type(const Code *code) {
    LLVMTypeRef members[] = {code_type(code, SCALAR_F64), code_int_type(code, 32)};
    return LLVMStructTypeInContext(code->context, members, COUNT_OF(members), false);
}

/* Takes a large positive fp64. */
static LLVMValueRef reduce_large_angle(const Code *code, const LLVMValueRef *params) {
    LLVMValueRef turns = quarter_turns(code, params[0]), fraction = code_with(code, LLVMShl, turns, 2);
    LLVMValueRef halves =
        code_reinterpret(code, code_with(code, LLVMLShr, turns, 125), code_int_type(code, 32));
    LLVMValueRef quadrant = code_with(code, LLVMLShr, code_with(code, LLVMAdd, halves, 1), 1);

    LLVMValueRef top = fraction_part(code, fraction, 86), middle = fraction_part(code, fraction, 43);
    LLVMValueRef high = code_binary(code, LLVMFAdd, top, middle);
    LLVMValueRef low = code_binary(code, LLVMFAdd, code_binary(code, LLVMFSub, top, high), middle);
    low = code_binary(code, LLVMFAdd, low, fraction_part(code, fraction, 0));
    const double *half_pi = half_pi_parts[1].values;
    LLVMValueRef rest = real_fma_with(code, high, half_pi[1], real_with(code, LLVMFMul, low, half_pi[0]));
    rest = real_fma_with(code, high, half_pi[0], rest);
    rest = real_fma_with(code, params[0], 0, rest); /* infinity gives NaN */

    LLVMValueRef angle = LLVMBuildInsertValue(code->builder, LLVMGetPoison(angle_type(code)), rest, 0, "");
    return LLVMBuildInsertValue(code->builder, angle, quadrant, 1, "");
}

static Angle reduce_angle(const Code *code, LLVMValueRef size) {
    bool is_f64 = real_is_f64(size);
    Rounded multiple = real_round_product(code, size, M_2_PI);
    LLVMValueRef rest = real_reduce(code, size, multiple.real, &half_pi_parts[is_f64]);

    Branch large = code_if(code, code_compare_float(code, LLVMRealOGT, size, is_f64 ? 0x1p40 : 0x1p17));
    LLVMValueRef wide = code_cast(code, LLVMFPExt, size, code_type(code, SCALAR_F64));
    LLVMValueRef angle =
        code_call_outlined(code, "tcc$reduce_angle", reduce_large_angle, angle_type(code), 1, &wide);
    Angle exact = {code_cast(code, LLVMFPTrunc, code_member(code, angle, 0), LLVMTypeOf(size)),
                   code_member(code, angle, 1)};
    code_end_if(code, &large);
    return (Angle){code_merge(code, &large, exact.rest, rest),
                   code_merge(code, &large, exact.quadrant, multiple.integer)};
}

/* Negates x where bit `bit` of the integer is set. */
static LLVMValueRef negate_by_bit(const Code *code, LLVMValueRef x, LLVMValueRef integer, int bit) {
    int sign_position = real_format(x).bits - 1;
    LLVMValueRef bits = real_bits(code, x);
    LLVMValueRef sign = code_with(code, LLVMShl, code_reinterpret(code, integer, LLVMTypeOf(bits)),
                                  (uint64_t)(sign_position - bit));
    sign = code_with(code, LLVMAnd, sign, 1ULL << sign_position);
    return code_reinterpret(code, code_binary(code, LLVMXor, bits, sign), LLVMTypeOf(x));
}

static LLVMValueRef sine_of(const Code *code, Angle angle) {
    bool is_f64 = real_is_f64(angle.rest);
    LLVMValueRef square = real_multiply(code, angle.rest, angle.rest);
    LLVMValueRef cube = real_multiply(code, square, angle.rest);
    LLVMValueRef sine = real_fma(code, cube, real_polynomial(code, square, &sin_terms[is_f64]), angle.rest);
    LLVMValueRef cosine = real_polynomial(code, square, &cos_terms[is_f64]);
    LLVMValueRef odd = code_compare(code, LLVMIntNE, code_with(code, LLVMAnd, angle.quadrant, 1), 0);
    return negate_by_bit(code, code_select(code, odd, cosine, sine), angle.quadrant, 1);
}

LLVMValueRef math_sin(const Code *code, LLVMValueRef x) {
    LLVMValueRef of_size = sine_of(code, reduce_angle(code, real_abs(code, x)));
    return negate_by_bit(code, of_size, real_bits(code, x), real_format(x).bits - 1);
}

LLVMValueRef math_cos(const Code *code, LLVMValueRef x) {
    Angle angle = reduce_angle(code, real_abs(code, x));
    angle.quadrant = code_with(code, LLVMAdd, angle.quadrant, 1);
    return sine_of(code, angle);
}
