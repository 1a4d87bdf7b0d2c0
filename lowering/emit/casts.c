/* Conversions to and from floats: the chip's own instruction, or else exact steps and then one rounding. */
#include "lowering/emit/casts.h"

#include "lowering/emit/narrow_float.h"

#include <math.h>

static LLVMValueRef cast_lanes(const Code *code, LLVMOpcode opcode, LLVMValueRef x, Scalar to) {
    return code_cast(code, opcode, x, code_type_like(x, code_type(code, to)));
}

/* Rounds toward zero. `sticky` sets the last bit of an inexact result, after which rounding to a narrower
 * type gives what rounding the fp64 would. */
static LLVMValueRef truncate_f64(const Code *code, LLVMValueRef x, bool sticky) {
    LLVMValueRef nearest = cast_lanes(code, LLVMFPTrunc, x, SCALAR_F32);
    LLVMValueRef rounded =
        CODE_INTRINSIC(code, "llvm.fabs", cast_lanes(code, LLVMFPExt, nearest, SCALAR_F64));
    LLVMValueRef exact = CODE_INTRINSIC(code, "llvm.fabs", x);
    LLVMValueRef grew = LLVMBuildFCmp(code->builder, LLVMRealOGT, rounded, exact, "");
    LLVMValueRef bits = code_binary(code, LLVMSub, cast_lanes(code, LLVMBitCast, nearest, SCALAR_I32),
                                    cast_lanes(code, LLVMZExt, grew, SCALAR_I32));
    if (sticky) {
        LLVMValueRef inexact = LLVMBuildFCmp(code->builder, LLVMRealONE, rounded, exact, "");
        bits = code_binary(code, LLVMOr, bits, cast_lanes(code, LLVMZExt, inexact, SCALAR_I32));
    }
    return cast_lanes(code, LLVMBitCast, bits, SCALAR_F32);
}

/* One instruction for each, where unpacking and then extending takes three for the two. */
static LLVMValueRef extend_bf16_pair(const Code *code, LLVMValueRef pair) {
    LLVMValueRef word = code_reinterpret(code, pair, code_int_type(code, 32));
    LLVMValueRef halves[] = {code_with(code, LLVMShl, word, 16), code_with(code, LLVMAnd, word, 0xffff0000)};
    for (int i = 0; i < 2; i++)
        halves[i] = cast_lanes(code, LLVMBitCast, halves[i], SCALAR_F32);
    return code_vector(code, halves, 2);
}

static LLVMValueRef cast_from_f32(const Code *code, LLVMValueRef x, Scalar to, Rounding rounding) {
    if (to == SCALAR_F64)
        return cast_lanes(code, LLVMFPExt, x, to);
    if (scalar_is_fp8(to) || rounding == ROUND_TOWARD_ZERO)
        return narrow_from_f32(code, x, to, rounding);
    return cast_lanes(code, LLVMFPTrunc, x, to);
}

static LLVMValueRef cast_from_f64(const Code *code, LLVMValueRef x, Scalar to, Rounding rounding) {
    bool nearest = rounding == ROUND_NEAREST_EVEN;
    if (nearest && to == SCALAR_F32)
        return cast_lanes(code, LLVMFPTrunc, x, to);
    return cast_float(code, truncate_f64(code, x, nearest), SCALAR_F32, to, rounding);
}

LLVMValueRef cast_float(const Code *code, LLVMValueRef x, Scalar from, Scalar to, Rounding rounding) {
    if (from == to)
        return x;
    LLVMValueRef native = code->target->scalar_hooks->convert_float(code, x, from, to, rounding);
    if (native)
        return native;
    if (from == SCALAR_F64)
        return cast_from_f64(code, x, to, rounding);
    if (from == SCALAR_F32)
        return cast_from_f32(code, x, to, rounding);

    Scalar wider = scalar_is_fp8(from) ? SCALAR_F16 : SCALAR_F32;
    if (to != wider)
        return cast_float(code, cast_float(code, x, from, wider, ROUND_NEAREST_EVEN), wider, to, rounding);
    if (scalar_is_fp8(from))
        return fp8_to_f16(code, x, from);
    return from == SCALAR_BF16 && code_lanes(x) == 2 ? extend_bf16_pair(code, x)
                                                     : cast_lanes(code, LLVMFPExt, x, to);
}

LLVMValueRef cast_float_to_int(const Code *code, LLVMValueRef x, Scalar from, Scalar to, bool is_signed) {
    if (from != SCALAR_F64)
        x = cast_float(code, x, from, SCALAR_F32, ROUND_NEAREST_EVEN);
    int bits = scalar_bits(to) < 16 ? 16 : scalar_bits(to);
    return cast_lanes(code, LLVMTrunc, code->target->scalar_hooks->float_to_int(code, x, bits, is_signed),
                      to);
}

/* Bounds on an integer. Doubles cannot overflow, and are exact for the small ranges that matter here. */
typedef struct Range {
    double low, high;
} Range;

static Range type_range(MlirValue value, bool is_signed) {
    double count = ldexp(1, scalar_bits(ir_scalar(value)));
    return is_signed ? (Range){-count / 2, count / 2 - 1} : (Range){0, count - 1};
}

/* Knows the ways in which quantised weights are unpacked, such as `(word >> shift & 15) - zero_point`. */
static Range value_range(MlirValue value, bool is_signed, int depth) {
    Range whole = type_range(value, is_signed), range = whole;
    MlirOperation op = ir_definer(value);
    Opcode opcode = depth > 0 ? ir_opcode(op) : OP_NONE;
    int64_t constant;
    if (ir_match_int(value, &constant)) {
        range = (Range){(double)constant, (double)constant};
    } else if (opcode == OP_ANDI && ir_match_int(ir_operand(op, 1), &constant) && constant >= 0) {
        range = (Range){0, (double)constant};
    } else if ((opcode == OP_SHRSI || opcode == OP_SHRUI) && ir_match_int(ir_operand(op, 1), &constant) &&
               constant >= 0 && constant < 64) {
        Range x = value_range(ir_operand(op, 0), opcode == OP_SHRSI, depth - 1);
        range = (Range){floor(ldexp(x.low, (int)-constant)), floor(ldexp(x.high, (int)-constant))};
    } else if (opcode == OP_ADDI || opcode == OP_SUBI) {
        Range x = value_range(ir_operand(op, 0), is_signed, depth - 1);
        Range y = value_range(ir_operand(op, 1), is_signed, depth - 1);
        range = opcode == OP_ADDI ? (Range){x.low + y.low, x.high + y.high}
                                  : (Range){x.low - y.high, x.high - y.low};
    } else if (opcode == OP_EXTSI || opcode == OP_EXTUI) {
        range = value_range(ir_operand(op, 0), opcode == OP_EXTSI, depth - 1);
    } else if (opcode == OP_TRUNCI || (opcode != OP_NONE && ir_has_trait(op, TRAIT_VIEW))) {
        range = value_range(ir_operand(op, 0), is_signed, depth - 1);
    }
    bool exact = range.low > -0x1p40 && range.high < 0x1p40;
    return exact && range.low >= whole.low && range.high <= whole.high ? range : whole;
}

/* A float whose last place is 1, so that its mantissa can be filled with an integer. */
typedef struct Carrier {
    double value;
    unsigned bits;
} Carrier;

static const Carrier carriers[] = {
    [SCALAR_F16] = {0x1p10, 0x6400},
    [SCALAR_BF16] = {0x1p7, 0x4300},
};

static bool carrier_holds(Scalar carrier, Range range) {
    double room = carriers[carrier].value;
    return range.high - range.low < room && fabs(range.low) <= room;
}

/* Bit operations and a subtraction run at several times the rate of a conversion, and take two halves at
 * once. */
static LLVMValueRef cast_through_carrier(const Code *code, LLVMValueRef x, Range range, Scalar to) {
    const Carrier *carrier = &carriers[to];
    LLVMTypeRef integers = code_type_like(x, code_int_type(code, 16));
    bool is_bytes = code_bits(code, LLVMTypeOf(x)) == 8 * code_lanes(x);
    LLVMValueRef bits;
    if (is_bytes && (range.low == 0 || range.low == INT8_MIN)) {
        bits = lanes_with(code, LLVMXor, widen_bytes(code, x, -1, (int)(carrier->bits >> 8)),
                          (unsigned)-range.low);
    } else {
        LLVMValueRef offset = code_with(code, LLVMSub, x, (uint64_t)(int64_t)range.low);
        bits = code_with(code, LLVMOr, LLVMBuildIntCast2(code->builder, offset, integers, false, ""),
                         carrier->bits);
    }
    LLVMValueRef biased = cast_lanes(code, LLVMBitCast, bits, to);
    return code_binary(code, LLVMFSub, biased, code_float_like(biased, carrier->value - range.low));
}

/* bf16 carries seven bits. The eighth goes into the exponent of a second number, which is 128 or 256. */
static LLVMValueRef cast_bytes_to_bf16(const Code *code, LLVMValueRef x, bool is_signed) {
    LLVMValueRef bits = widen_bytes(code, x, -1, (int)(carriers[SCALAR_BF16].bits >> 8));
    LLVMValueRef low = cast_lanes(code, LLVMBitCast, lanes_with(code, LLVMAnd, bits, 0xff7f), SCALAR_BF16);
    LLVMValueRef top = cast_lanes(code, LLVMBitCast, lanes_with(code, LLVMAnd, bits, 0xff80), SCALAR_BF16);
    if (!is_signed)
        top = code_binary(code, LLVMFSub, code_float_like(top, 256), top);
    return code_binary(code, LLVMFSub, low, top);
}

/* Makes an integer fit `precision` bits, keeping of the bits that it drops only whether any was set. */
static LLVMValueRef round_int_to_odd(const Code *code, LLVMValueRef x, int bits, int precision,
                                     bool is_signed) {
    uint64_t dropped = (1ULL << (bits - precision)) - 1, limit = 1ULL << precision;
    LLVMValueRef sticky = code_with(code, LLVMAdd, code_with(code, LLVMAnd, x, dropped), dropped);
    LLVMValueRef odd = code_with(code, LLVMAnd, code_binary(code, LLVMOr, x, sticky), ~dropped);
    LLVMValueRef fits = is_signed
                            ? code_compare(code, LLVMIntULT, code_with(code, LLVMAdd, x, limit), 2 * limit)
                            : code_compare(code, LLVMIntULT, x, limit);
    return code_select(code, fits, x, odd);
}

LLVMValueRef cast_int_to_float(const Code *code, LLVMValueRef x, MlirValue source, bool is_signed,
                               Scalar to) {
    enum { SEARCH_DEPTH = 6 };
    Range range = value_range(source, is_signed, SEARCH_DEPTH);
    int bits = scalar_bits(ir_scalar(source));
    bool to_half = to == SCALAR_F16 || to == SCALAR_BF16;
    if (bits > 1 && to_half && carrier_holds(to, range))
        return cast_through_carrier(code, x, range, to);
    if (bits == 8 && to == SCALAR_BF16)
        return cast_bytes_to_bf16(code, x, is_signed);
    if (bits == 8 && to == SCALAR_F32 && code_lanes(x) == 2)
        return cast_lanes(code, LLVMFPExt, cast_through_carrier(code, x, range, SCALAR_F16), to);

    /* Of the narrow types only bf16 reaches the integers that fp32 rounds. */
    Scalar through = to == SCALAR_F64 ? SCALAR_F64 : SCALAR_F32;
    if (to == SCALAR_BF16 && (range.low < -0x1p24 || range.high > 0x1p24)) {
        through = bits == 64 ? SCALAR_F64 : SCALAR_F32;
        x = round_int_to_odd(code, x, bits, bits == 64 ? 53 : 24, is_signed);
    }
    LLVMValueRef wide = cast_lanes(code, is_signed ? LLVMSIToFP : LLVMUIToFP, x, through);
    return cast_float(code, wide, through, to, ROUND_NEAREST_EVEN);
}
