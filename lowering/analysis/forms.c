#include "lowering/analysis/forms.h"

#include "lowering/layout/index.h"

/* Index arithmetic is shallow. Anything deeper is not worth the stack or the time. */
enum { MAX_DEPTH = 64, MAX_TEST_DEPTH = 8 };

static MlirValue both(IrBuilder *b, MlirValue x, MlirValue y) {
    return x.ptr && y.ptr ? ir_binary(b, OP_ANDI, x, y) : NO_VALUE;
}

static MlirValue either(IrBuilder *b, MlirValue x, MlirValue y) {
    return x.ptr && y.ptr ? ir_binary(b, OP_ORI, x, y) : x.ptr ? x : y;
}

static Form uniform_form(IrBuilder *b, MlirValue scalar, const Shape *shape) {
    Form form = {.shape = *shape, .base = scalar, .holds = ir_bool(b, true)};
    for (int axis = 0; axis < shape->rank; axis++)
        form.strides[axis] = ir_scalar(scalar) == SCALAR_POINTER ? ir_i64(b, 0) : ir_zero(b, ir_type(scalar));
    return form;
}

static bool is_uniform(const Form *form) {
    for (int axis = 0; axis < form->shape.rank; axis++)
        if (!ir_is_int(form->strides[axis], 0))
            return false;
    return true;
}

/* The least and the greatest element, and the test that nothing wraps between them. */
typedef struct Corners {
    MlirValue least, greatest, holds;
} Corners;

/* With constant strides, the elements wrap only if they end up in the wrong order. */
static bool constant_corners(IrBuilder *b, const Form *form, Corners *out) {
    int64_t below = 0, above = 0, stride;
    for (int axis = 0; axis < form->shape.rank; axis++) {
        if (!ir_match_int(form->strides[axis], &stride) || stride != (int32_t)stride)
            return false;
        *(stride < 0 ? &below : &above) += stride * (form->shape.extents[axis] - 1);
    }
    MlirType type = ir_type(form->base);
    out->least = ir_binary(b, OP_ADDI, form->base, ir_int(b, type, below));
    out->greatest = ir_binary(b, OP_ADDI, form->base, ir_int(b, type, above));
    out->holds =
        above == below ? form->holds : both(b, form->holds, ir_cmpi(b, CMP_SLE, out->least, out->greatest));
    return (above - below) >> (scalar_bits(ir_scalar(form->base)) - 1) == 0;
}

static bool find_corners(IrBuilder *b, const Form *form, Corners *out) {
    Scalar scalar = ir_scalar(form->base);
    if (constant_corners(b, form, out))
        return true;
    if (scalar == SCALAR_I64)
        return false;
    MlirValue ends[2], zero = ir_i64(b, 0);
    out->holds = form->holds;
    for (int upper = 0; upper < 2; upper++) {
        MlirValue end = ir_resize_int(b, form->base, SCALAR_I64);
        for (int axis = 0; axis < form->shape.rank; axis++) {
            MlirValue span = ir_binary(b, OP_MULI, ir_resize_int(b, form->strides[axis], SCALAR_I64),
                                       ir_i64(b, form->shape.extents[axis] - 1));
            end = ir_binary(b, OP_ADDI, end, ir_binary(b, upper ? OP_MAXSI : OP_MINSI, span, zero));
        }
        ends[upper] = ir_resize_int(b, end, scalar);
        out->holds = both(b, out->holds, ir_cmpi(b, CMP_EQ, ir_resize_int(b, ends[upper], SCALAR_I64), end));
    }
    out->least = ends[0];
    out->greatest = ends[1];
    return true;
}

static MlirValue is_natural(IrBuilder *b, MlirValue x) {
    return ir_cmpi(b, CMP_SGE, x, ir_zero(b, ir_type(x)));
}

static bool resize(IrBuilder *b, Form *form, Scalar to, bool is_signed) {
    Corners corners;
    if (to > ir_scalar(form->base)) {
        if (!find_corners(b, form, &corners))
            return false;
        form->holds = is_signed ? corners.holds : both(b, corners.holds, is_natural(b, corners.least));
    }
    form->base = ir_resize_int(b, form->base, to);
    for (int axis = 0; axis < form->shape.rank; axis++)
        form->strides[axis] = ir_resize_int(b, form->strides[axis], to);
    return true;
}

static void add(IrBuilder *b, Form *form, Opcode opcode, const Form *other) {
    form->base = ir_binary(b, opcode, form->base, other->base);
    for (int axis = 0; axis < form->shape.rank; axis++)
        form->strides[axis] =
            ir_binary(b, opcode == OP_SUBI ? OP_SUBI : OP_ADDI, form->strides[axis], other->strides[axis]);
}

static void scale(IrBuilder *b, Form *form, Opcode opcode, MlirValue factor) {
    form->base = ir_binary(b, opcode, form->base, factor);
    for (int axis = 0; axis < form->shape.rank; axis++)
        form->strides[axis] = ir_binary(b, opcode, form->strides[axis], factor);
}

/* `x % n` is `x` in every tile but those at the edge. */
static bool skip_wrap(IrBuilder *b, Form *form, const Form *divisor) {
    Corners corners;
    int64_t constant;
    if (!is_uniform(divisor) || ir_match_int(divisor->base, &constant) || !find_corners(b, form, &corners))
        return false;
    form->holds = both(b, both(b, corners.holds, is_natural(b, corners.least)),
                       ir_cmpi(b, CMP_SLT, corners.greatest, divisor->base));
    return true;
}

static bool combine(IrBuilder *b, Opcode opcode, Form *form, Form other) {
    if (opcode == OP_ADDPTR && !resize(b, &other, SCALAR_I64, true))
        return false;
    form->holds = other.holds = both(b, form->holds, other.holds);
    if (opcode == OP_MULI && !is_uniform(&other)) {
        Form first = *form;
        *form = other;
        other = first;
    }
    if (opcode == OP_REMSI || opcode == OP_REMUI)
        return skip_wrap(b, form, &other);
    if (opcode == OP_MULI || opcode == OP_SHLI) {
        scale(b, form, opcode, other.base);
        return is_uniform(&other);
    }
    add(b, form, opcode, &other);
    return true;
}

static bool view(IrBuilder *b, MlirOperation op, Form *form) {
    Shape shape = ir_shape(ir_result(op, 0));
    Form result = uniform_form(b, form->base, &shape);
    result.holds = form->holds;
    for (int axis = 0; axis < shape.rank; axis++) {
        int source = view_source_axis(op, axis);
        if (source == AXIS_MIXED)
            return false;
        if (source != AXIS_NEW)
            result.strides[axis] = form->strides[source];
    }
    *form = result;
    return true;
}

static bool derive(FormTable *table, MlirOperation op, Form *form) {
    Opcode opcode = ir_opcode(op);
    Shape shape = ir_shape(ir_result(op, 0));
    IrBuilder b = ir_before(table->ir, op);
    if (opcode == OP_MAKE_RANGE) {
        *form = uniform_form(&b, ir_i32(&b, (int32_t)ir_int_attr(op, "start")), &shape);
        form->strides[0] = ir_i32(&b, 1);
        return true;
    }
    if (opcode == OP_SPLAT || opcode == OP_STRIDED_PTR) {
        *form = uniform_form(&b, ir_operand(op, 0), &shape);
        for (int axis = 0; axis + 1 < ir_operand_count(op); axis++)
            form->strides[axis] = ir_operand(op, 1 + axis);
        return true;
    }
    const Form *x = ir_has_trait(op, TRAIT_ELEMENTWISE | TRAIT_VIEW) && ir_operand_count(op)
                        ? form_of(table, ir_operand(op, 0))
                        : NULL;
    if (!x)
        return false;
    *form = *x;
    switch (opcode) {
    case OP_HINT: return true;
    case OP_EXTSI:
    case OP_EXTUI:
    case OP_TRUNCI: return resize(&b, form, ir_scalar(ir_result(op, 0)), opcode != OP_EXTUI);
    case OP_ADDI:
    case OP_SUBI:
    case OP_MULI:
    case OP_SHLI:
    case OP_REMSI:
    case OP_REMUI:
    case OP_ADDPTR: {
        const Form *y = form_of(table, ir_operand(op, 1));
        return y && combine(&b, opcode, form, *y);
    }
    default: return ir_has_trait(op, TRAIT_VIEW) && view(&b, op, form);
    }
}

const Form *form_of(FormTable *table, MlirValue block) {
    static const Form none;
    const Form *known = table_get(&table->forms, block.ptr);
    if (!known) {
        Scalar scalar = ir_scalar(block);
        Form form;
        bool plausible = mlirValueIsAOpResult(block) && ir_shape(block).rank <= FORM_MAX_RANK &&
                         scalar != SCALAR_I1 && !scalar_is_float(scalar) && table->depth < MAX_DEPTH;
        table->depth++;
        known = plausible && derive(table, ir_definer(block), &form)
                    ? arena_copy(table->ir->arena, &form, sizeof form)
                    : &none;
        table->depth--;
        table_set(&table->forms, block.ptr, known);
    }
    return known == &none ? NULL : known;
}

MlirValue form_build_pointers(IrBuilder *b, const Form *pointers) {
    MlirValue operands[1 + FORM_MAX_RANK] = {pointers->base};
    for (int axis = 0; axis < pointers->shape.rank; axis++)
        operands[1 + axis] = pointers->strides[axis];
    return ir_emit(b, OP_STRIDED_PTR, ir_block_type(ir_type(pointers->base), &pointers->shape),
                   1 + pointers->shape.rank, operands);
}

static MlirValue is_multiple(IrBuilder *b, MlirValue x, int power_of_two) {
    MlirValue low = ir_binary(b, OP_ANDI, x, ir_int(b, ir_type(x), power_of_two - 1));
    return ir_cmpi(b, CMP_EQ, low, ir_zero(b, ir_type(x)));
}

/* Whether the elements rise by `step` along the axis, and the first of each run is as aligned as the base. */
static MlirValue test_strides(IrBuilder *b, const Form *form, int axis, int step, int run) {
    MlirValue test = form->holds;
    for (int i = 0; i < form->shape.rank; i++) {
        MlirValue stride = form->strides[i];
        test = both(b, test,
                    i == axis ? ir_cmpi(b, CMP_EQ, stride, ir_int(b, ir_type(stride), step))
                              : is_multiple(b, stride, run));
    }
    return test;
}

MlirValue form_test_vectors(IrBuilder *b, const Form *pointers, int axis, int run) {
    MlirValue address = ir_cast(b, OP_PTR_TO_INT, pointers->base, ir_scalar_type(b->ir->context, SCALAR_I64));
    return both(b, test_strides(b, pointers, axis, 1, run),
                is_multiple(b, address, run * ir_pointee_bytes(pointers->base)));
}

static MlirValue test_comparison(FormTable *table, IrBuilder *b, MlirOperation op) {
    IntPredicate predicate = ir_int_attr(op, "predicate");
    const Form *x = form_of(table, ir_operand(op, 0)), *y = form_of(table, ir_operand(op, 1));
    Corners left, right;
    if (predicate < CMP_SLT || !x || !y || !find_corners(b, x, &left) || !find_corners(b, y, &right))
        return NO_VALUE;
    bool less = predicate == CMP_SLT || predicate == CMP_SLE || predicate == CMP_ULT || predicate == CMP_ULE;
    MlirValue test = both(b, left.holds, right.holds);
    if (predicate >= CMP_ULT)
        test = both(b, test, both(b, is_natural(b, left.least), is_natural(b, right.least)));
    return both(
        b, test,
        ir_cmpi(b, predicate, less ? left.greatest : left.least, less ? right.least : right.greatest));
}

static MlirValue test_all(FormTable *table, IrBuilder *b, MlirValue mask, int depth) {
    MlirOperation op = ir_definer(mask);
    while (ir_has_trait(op, TRAIT_VIEW))
        op = ir_definer(ir_operand(op, 0));
    Opcode opcode = ir_opcode(op);
    if ((opcode == OP_ANDI || opcode == OP_ORI) && depth < MAX_TEST_DEPTH)
        return (opcode == OP_ANDI ? both : either)(b, test_all(table, b, ir_operand(op, 0), depth + 1),
                                                   test_all(table, b, ir_operand(op, 1), depth + 1));
    return opcode == OP_SPLAT  ? ir_operand(op, 0)
           : opcode == OP_CMPI ? test_comparison(table, b, op)
                               : NO_VALUE;
}

MlirValue form_test_all(FormTable *table, IrBuilder *b, MlirValue mask) {
    return test_all(table, b, mask, 0);
}

/* Aligned runs of one side fall wholly on one side of an aligned bound. */
static MlirValue test_aligned_bound(FormTable *table, IrBuilder *b, MlirOperation op, int axis, int run) {
    IntPredicate predicate = ir_int_attr(op, "predicate");
    int side =
        predicate == CMP_SLT || predicate == CMP_SGE || predicate == CMP_ULT || predicate == CMP_UGE ? 0 : 1;
    const Form *index = form_of(table, ir_operand(op, side)), *bound = form_of(table, ir_operand(op, !side));
    if (!index || !bound)
        return NO_VALUE;
    if (ir_is_int(index->strides[axis], 0) && ir_is_int(bound->strides[axis], 0))
        return both(b, index->holds, bound->holds);
    if (predicate < CMP_SLT)
        return NO_VALUE;
    MlirValue strides = both(b, test_strides(b, index, axis, 1, run), test_strides(b, bound, axis, 0, run));
    return both(b, strides, is_multiple(b, ir_binary(b, OP_ORI, index->base, bound->base), run));
}

static MlirValue test_runs(FormTable *table, IrBuilder *b, MlirValue mask, int axis, int run, int depth) {
    MlirOperation op = ir_definer(mask);
    Opcode opcode = ir_opcode(op);
    if (opcode == OP_SPLAT || ir_shape(mask).extents[axis] == 1)
        return ir_bool(b, true);
    if (ir_has_trait(op, TRAIT_VIEW) && view_source_axis(op, axis) != AXIS_MIXED)
        return view_source_axis(op, axis) == AXIS_NEW
                   ? ir_bool(b, true)
                   : test_runs(table, b, ir_operand(op, 0), view_source_axis(op, axis), run, depth);
    if ((opcode == OP_ANDI || opcode == OP_ORI) && depth < MAX_TEST_DEPTH)
        return both(b, test_runs(table, b, ir_operand(op, 0), axis, run, depth + 1),
                    test_runs(table, b, ir_operand(op, 1), axis, run, depth + 1));
    return either(b, opcode == OP_CMPI ? test_aligned_bound(table, b, op, axis, run) : NO_VALUE,
                  form_test_all(table, b, mask));
}

MlirValue form_test_runs(FormTable *table, IrBuilder *b, MlirValue mask, int axis, int run) {
    return test_runs(table, b, mask, axis, run, 0);
}
