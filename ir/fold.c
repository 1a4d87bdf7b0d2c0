#include "ir/fold.h"

#include "ir/build.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_FOLDED_OPERANDS = 3 };

static bool compare_ints(IntPredicate predicate, int64_t x, int64_t y, uint64_t ux, uint64_t uy) {
    const bool answers[] = {(x == y), (x != y),  (x < y),    (x <= y),  (x > y),
                            (x >= y), (ux < uy), (ux <= uy), (ux > uy), (ux >= uy)};
    return answers[predicate];
}

IntOp ir_int_op(MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    return (IntOp){opcode, scalar_bits(ir_scalar(ir_operand(op, 0))),
                   opcode == OP_CMPI ? ir_int_attr(op, "predicate") : CMP_EQ};
}

bool ir_compute_ints(IntOp op, int64_t x, int64_t y, uint64_t *out) {
    int bits = op.bits;
    uint64_t ux = zero_extend(x, bits), uy = zero_extend(y, bits);
    x = sign_extend(x, bits);
    y = sign_extend(y, bits);
    Opcode opcode = op.opcode;
    if (opcode >= OP_DIVSI && opcode <= OP_REMUI && (y == 0 || y == -1))
        return false;
    if (opcode >= OP_SHLI && opcode <= OP_SHRUI && uy >= (uint64_t)bits)
        return false;
    switch (opcode) {
    case OP_ADDI: *out = ux + uy; break;
    case OP_SUBI: *out = ux - uy; break;
    case OP_MULI: *out = ux * uy; break;
    case OP_DIVSI: *out = x / y; break;
    case OP_DIVUI: *out = ux / uy; break;
    case OP_REMSI: *out = x % y; break;
    case OP_REMUI: *out = ux % uy; break;
    case OP_ANDI: *out = ux & uy; break;
    case OP_ORI: *out = ux | uy; break;
    case OP_XORI: *out = ux ^ uy; break;
    case OP_SHLI: *out = ux << uy; break;
    case OP_SHRSI: *out = x >> uy; break;
    case OP_SHRUI: *out = ux >> uy; break;
    case OP_MINSI: *out = MIN(x, y); break;
    case OP_MINUI: *out = MIN(ux, uy); break;
    case OP_MAXSI: *out = MAX(x, y); break;
    case OP_MAXUI: *out = MAX(ux, uy); break;
    case OP_CMPI: *out = compare_ints(op.predicate, x, y, ux, uy); break;
    case OP_EXTSI: *out = x; break;
    case OP_EXTUI:
    case OP_TRUNCI: *out = ux; break;
    default: return false;
    }
    return true;
}

static MlirValue fold_int_constants(IrBuilder *b, MlirOperation op) {
    int64_t x, y = 0;
    uint64_t result;
    MlirType type = ir_type(ir_result(op, 0));
    if (!ir_match_int(ir_operand(op, 0), &x) ||
        (ir_operand_count(op) > 1 && !ir_match_int(ir_operand(op, 1), &y)))
        return NO_VALUE;
    if (ir_compute_ints(ir_int_op(op), x, y, &result))
        return ir_int(b, type, (int64_t)result);
    bool converts = ir_opcode(op) == OP_SITOFP || ir_opcode(op) == OP_UITOFP;
    if (converts && (x == 0 || (x > 0 && x <= INT32_MAX && ir_scalar(ir_operand(op, 0)) != SCALAR_I1)))
        return ir_float(b, type, (double)x);
    return NO_VALUE;
}

static MlirValue fold_float_cast(IrBuilder *b, MlirOperation op) {
    double x;
    MlirType type = ir_type(ir_result(op, 0));
    if (ir_is_zero(ir_operand(op, 0)))
        return ir_zero(b, type);
    bool resizes = ir_opcode(op) == OP_EXTF || ir_opcode(op) == OP_TRUNCF;
    if (resizes && ir_match_float(ir_operand(op, 0), &x) && !isnan(x))
        return ir_float(b, type, x);
    return NO_VALUE;
}

/* `x op constant`, where the constant decides the result or changes nothing. */
static MlirValue fold_with_constant(Opcode opcode, MlirValue x, MlirValue constant) {
    int64_t value;
    if (!ir_match_int(constant, &value))
        return NO_VALUE;
    bool is_bool = ir_scalar(constant) == SCALAR_I1, all_ones = value == (is_bool ? 1 : -1);
    switch (opcode) {
    case OP_ADDI:
    case OP_SUBI:
    case OP_XORI:
    case OP_SHLI:
    case OP_SHRSI:
    case OP_SHRUI:
    case OP_ADDPTR: return value == 0 ? x : NO_VALUE;
    case OP_MULI: return value == 1 ? x : value == 0 ? constant : NO_VALUE;
    case OP_DIVSI:
    case OP_DIVUI: return value == 1 ? x : NO_VALUE;
    case OP_ANDI: return all_ones ? x : value == 0 ? constant : NO_VALUE;
    case OP_ORI: return all_ones ? constant : value == 0 ? x : NO_VALUE;
    default: return NO_VALUE;
    }
}

static MlirValue fold_binary(IrBuilder *b, MlirOperation op) {
    Opcode opcode = ir_opcode(op);
    MlirValue x = ir_operand(op, 0), y = ir_operand(op, 1), folded = fold_with_constant(opcode, x, y);
    if (!folded.ptr && ir_has_trait(op, TRAIT_COMMUTES))
        folded = fold_with_constant(opcode, y, x);
    if (!folded.ptr && ir_same(x, y) && (opcode == OP_ANDI || opcode == OP_ORI))
        return x;
    if (!folded.ptr && ir_same(x, y) && opcode == OP_SUBI)
        return ir_zero(b, ir_type(x));
    return folded;
}

static MlirValue fold_select(MlirOperation op) {
    int64_t condition;
    if (ir_match_int(ir_operand(op, 0), &condition))
        return ir_operand(op, condition ? 1 : 2);
    return ir_same(ir_operand(op, 1), ir_operand(op, 2)) ? ir_operand(op, 1) : NO_VALUE;
}

/* A cast that only undoes the one before it. */
static MlirValue fold_round_trip(MlirOperation op, Opcode first, Opcode second) {
    MlirOperation inner = ir_definer(ir_operand(op, 0));
    if (ir_opcode(inner) != first && ir_opcode(inner) != second)
        return NO_VALUE;
    return mlirTypeEqual(ir_type(ir_operand(inner, 0)), ir_type(ir_result(op, 0))) ? ir_operand(inner, 0)
                                                                                   : NO_VALUE;
}

/* Work on splats is done once, on the scalars. */
static MlirValue fold_splats(IrBuilder *b, MlirOperation op) {
    MlirValue scalars[MAX_FOLDED_OPERANDS];
    int count = ir_operand_count(op);
    if (count > MAX_FOLDED_OPERANDS)
        return NO_VALUE;
    for (int i = 0; i < count; i++) {
        if (ir_definer_opcode(ir_operand(op, i)) != OP_SPLAT)
            return NO_VALUE;
        scalars[i] = ir_operand(ir_definer(ir_operand(op, i)), 0);
    }
    MlirType type = ir_type(ir_result(op, 0));
    MlirOperation scalar = ir_emit_op(b, ir_opcode(op), ir_element_type(type), count, scalars);
    ir_copy_attrs(scalar, op);
    return ir_splat(b, ir_finish(b, scalar), type);
}

/* Promises about one value are made together: its divisibility is that of the runs its contiguity names. */
static MlirValue fold_hint(IrBuilder *b, MlirOperation op) {
    MlirOperation inner = ir_definer(ir_operand(op, 0));
    int64_t constant;
    if (ir_match_int(ir_operand(op, 0), &constant))
        return ir_operand(op, 0);
    if (ir_opcode(inner) != OP_HINT)
        return NO_VALUE;
    MlirValue source = ir_operand(inner, 0);
    MlirOperation merged = ir_emit_op(b, OP_HINT, ir_type(source), 1, &source);
    ir_copy_attrs(merged, inner);
    ir_copy_attrs(merged, op);
    return ir_result(merged, 0);
}

static MlirValue fold_elementwise(IrBuilder *b, MlirOperation op) {
    MlirValue folded = NO_VALUE;
    switch (ir_opcode(op)) {
    case OP_INLINE_ASM:
    case OP_MAP_ELEMENTS: return NO_VALUE;
    case OP_HINT: return fold_hint(b, op);
    case OP_SELECT: folded = fold_select(op); break;
    case OP_TRUNCI: folded = fold_round_trip(op, OP_EXTSI, OP_EXTUI); break;
    case OP_EXTF:
    case OP_TRUNCF:
    case OP_FPTOSI:
    case OP_FPTOUI:
    case OP_FP_TO_FP: folded = fold_float_cast(b, op); break;
    case OP_BITCAST:
        if (mlirTypeEqual(ir_type(ir_operand(op, 0)), ir_type(ir_result(op, 0))))
            return ir_operand(op, 0);
        folded = fold_round_trip(op, OP_BITCAST, OP_BITCAST);
        break;
    default: folded = ir_operand_count(op) == 2 ? fold_binary(b, op) : NO_VALUE;
    }
    if (!folded.ptr)
        folded = fold_int_constants(b, op);
    return folded.ptr ? folded : fold_splats(b, op);
}

static MlirValue fold_trans(IrBuilder *b, MlirOperation op) {
    int order[IR_MAX_RANK], inner_order[IR_MAX_RANK], rank = ir_array_attr(op, "order", order, IR_MAX_RANK);
    MlirOperation inner = ir_definer(ir_operand(op, 0));
    if (ir_opcode(inner) == OP_TRANS) {
        ir_array_attr(inner, "order", inner_order, IR_MAX_RANK);
        for (int axis = 0; axis < rank; axis++)
            order[axis] = inner_order[order[axis]];
        return ir_trans(b, ir_operand(inner, 0), order);
    }
    for (int axis = 0; axis < rank; axis++)
        if (order[axis] != axis)
            return NO_VALUE;
    return ir_operand(op, 0);
}

static MlirValue fold_view(IrBuilder *b, MlirOperation op) {
    MlirValue x = ir_operand(op, 0);
    MlirType type = ir_type(ir_result(op, 0));
    MlirOperation inner = ir_definer(x);
    if (ir_opcode(inner) == OP_SPLAT)
        return ir_splat(b, ir_operand(inner, 0), type);
    /* Once there are layouts, each view has the very operand that its result's layout calls for. */
    if (ir_type_encoding(type).ptr)
        return NO_VALUE;
    if (ir_opcode(op) == OP_TRANS)
        return fold_trans(b, op);
    if (mlirTypeEqual(type, ir_type(x)))
        return x;
    if (ir_opcode(inner) != ir_opcode(op))
        return NO_VALUE;
    x = ir_operand(inner, 0);
    return ir_emit(b, ir_opcode(op), type, 1, &x);
}

MlirValue ir_fold(Ir *ir, MlirOperation op) {
    if (ir_result_count(op) != 1)
        return NO_VALUE;
    IrBuilder b = ir_before(ir, op);
    if (ir_opcode(op) == OP_MAKE_RANGE && ir_shape(ir_result(op, 0)).extents[0] == 1)
        return ir_int(&b, ir_type(ir_result(op, 0)), ir_int_attr(op, "start"));
    if (ir_opcode(op) == OP_UNSPLAT || ir_has_trait(op, TRAIT_VIEW))
        return fold_view(&b, op);
    return ir_operand_count(op) && ir_has_trait(op, TRAIT_ELEMENTWISE) ? fold_elementwise(&b, op) : NO_VALUE;
}
