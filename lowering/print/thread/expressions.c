/* One element of a value, as an expression. */
#include "ir/names.h"
#include "lowering/print/thread/writer.h"

#include <assert.h>
#include <math.h>
#include <string.h>

// clang-format off
static const char *const symbols[OP_COUNT] = {
    [OP_ADDI] = "+", [OP_SUBI] = "-", [OP_MULI] = "*", [OP_DIVSI] = "/", [OP_REMSI] = "%",
    [OP_ANDI] = "&", [OP_ORI] = "|",  [OP_XORI] = "^", [OP_SHLI] = "<<", [OP_SHRSI] = ">>",
    [OP_ADDF] = "+", [OP_SUBF] = "-", [OP_MULF] = "*", [OP_DIVF] = "/",
};
static const char *const boolean_symbols[OP_COUNT] = {
    [OP_ADDI] = "!=", [OP_SUBI] = "!=", [OP_MULI] = "&&", [OP_ANDI] = "&&", [OP_ORI] = "||", [OP_XORI] = "!=",
};
static const char *const functions[OP_COUNT] = {
    [OP_DIVUI] = "udiv",   [OP_REMUI] = "urem",   [OP_SHRUI] = "ushr",       [OP_MULHIUI] = "umulhi",
    [OP_MINSI] = "min",    [OP_MAXSI] = "max",    [OP_MINUI] = "umin",       [OP_MAXUI] = "umax",
    [OP_MINNUMF] = "fmin", [OP_MAXNUMF] = "fmax", [OP_MINIMUMF] = "minimum", [OP_MAXIMUMF] = "maximum",
    [OP_REMF] = "fmod",    [OP_ABSI] = "abs",     [OP_ABSF] = "abs",
};
// clang-format on

const char *quoted(const Writer *w, const char *text) {
    Text literal = {.arena = w->arena};
    text_printf(&literal, "\"");
    for (const char *c = diag_printable(w->arena, text); *c; c++)
        text_printf(&literal, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    text_printf(&literal, "\"");
    return literal.chars;
}

static Formula cast(const Writer *w, const char *type, Formula x) {
    return formula_prefix(w->arena, arena_printf(w->arena, "(%s)", type), x);
}

static bool is_digits(const char *text) {
    return !text[strspn(text, "0123456789L")];
}

static Formula as_unsigned(const Writer *w, MlirType type, Formula x) {
    return ir_type_scalar(type) == SCALAR_I1 || is_digits(x.text)
               ? x
               : cast(w, arena_printf(w->arena, "u%s", type_name(w, type)), x);
}

/* Beside another operand, a constant need not say that it is long. */
static Formula without_suffix(const Writer *w, Formula x) {
    size_t length = strlen(x.text);
    if (is_digits(x.text + (*x.text == '-')) && x.text[length - 1] == 'L')
        x.text = arena_copy(w->arena, x.text, length - 1);
    return x;
}

static Formula constant(const Writer *w, MlirValue value) {
    const char *text = ir_constant_text(w->arena, value);
    Scalar scalar = ir_scalar(value);
    double real;
    if (!ir_match_float(value, &real)) {
        Formula number = formula_atom(w->arena, "%s%s", text, scalar == SCALAR_I64 ? "L" : "");
        bool is_narrow = scalar == SCALAR_I8 || scalar == SCALAR_I16;
        return is_narrow ? cast(w, value_type_name(w, value), number) : number;
    }
    Formula number = isfinite(real) ? formula_atom(w->arena, "%s%s", text, scalar == SCALAR_F64 ? "" : "f")
                                    : formula_atom(w->arena, "%s",
                                                   isnan(real) ? "NAN"
                                                   : real > 0  ? "INFINITY"
                                                               : "-INFINITY");
    return scalar_bits(scalar) < 32 ? cast(w, value_type_name(w, value), number) : number;
}

/* What is in no table is a function of the op's own name. */
static const char *function_name(Opcode opcode) {
    return functions[opcode] ? functions[opcode] : strchr(ir_op_info(opcode)->name, '.') + 1;
}

Formula arithmetic(const Writer *w, Opcode opcode, MlirType type, Formula x, Formula y) {
    Scalar scalar = ir_type_scalar(type);
    if (!symbols[opcode])
        return formula_atom(w->arena, "%s(%s, %s)", function_name(opcode), x.text, y.text);
    if (scalar == SCALAR_I1 && opcode == OP_XORI && strcmp(y.text, "true") == 0)
        return formula_prefix(w->arena, "!", x);
    if (scalar == SCALAR_I1 && boolean_symbols[opcode])
        return formula_binary(w->arena, x, boolean_symbols[opcode], y);
    if (opcode == OP_ADDI && *y.text == '-' && is_digits(y.text + 1) &&
        strlen(y.text) < strlen("-2147483648"))
        return arithmetic(w, OP_SUBI, type, x, formula_name(y.text + 1));
    bool is_shift = opcode == OP_SHLI || opcode == OP_SHRSI;
    Formula result =
        formula_binary(w->arena, is_shift ? x : without_suffix(w, x), symbols[opcode], without_suffix(w, y));
    bool widens = scalar_is_integer(scalar) && scalar_bits(scalar) < 32;
    return widens ? cast(w, type_name(w, type), result) : result;
}

static Formula comparison(const Writer *w, MlirOperation op, Formula x, Formula y) {
    static const char *const on_integers[] = {"==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">="};
    static const char *const on_floats[] = {[CMP_OEQ] = "==", [CMP_OGT] = ">",  [CMP_OGE] = ">=",
                                            [CMP_OLT] = "<",  [CMP_OLE] = "<=", [CMP_UNE] = "!="};
    int predicate = (int)ir_int_attr(op, "predicate");
    if (ir_opcode(op) == OP_CMPF)
        return formula_binary(w->arena, x, on_floats[predicate], y);
    /* This tests that a sum does not wrap, which as `x <= x + 3` would look always true. */
    MlirOperation sum = ir_definer(ir_operand(op, 1));
    int64_t added;
    if (predicate == CMP_SLE && ir_opcode(sum) == OP_ADDI && ir_same(ir_operand(sum, 0), ir_operand(op, 0)) &&
        ir_scalar(ir_operand(op, 0)) == SCALAR_I32 && ir_match_int(ir_operand(sum, 1), &added) && added > 0)
        y = formula_with(w->arena, formula_name("INT32_MAX"), "-", added);
    if (predicate >= CMP_ULT) {
        x = as_unsigned(w, ir_type(ir_operand(op, 0)), x);
        y = as_unsigned(w, ir_type(ir_operand(op, 0)), y);
    }
    return formula_binary(w->arena, without_suffix(w, x), on_integers[predicate], without_suffix(w, y));
}

static Formula conversion(const Writer *w, MlirOperation op, Formula x) {
    MlirType from = ir_type(ir_operand(op, 0)), to = ir_type(ir_result(op, 0));
    const char *type = type_name(w, to);
    switch (ir_opcode(op)) {
    case OP_EXTUI:
    case OP_UITOFP: return cast(w, type, as_unsigned(w, from, x));
    case OP_FPTOUI: return cast(w, type, as_unsigned(w, to, x));
    case OP_EXTSI:
    case OP_SITOFP:
        return cast(w, type, ir_type_scalar(from) == SCALAR_I1 ? formula_prefix(w->arena, "-", x) : x);
    case OP_TRUNCI:
        return cast(w, type, ir_type_scalar(to) == SCALAR_I1 ? formula_with(w->arena, x, "&", 1) : x);
    default: break;
    }
    if (ir_opcode(op) == OP_BITCAST && ir_type_scalar(to) != SCALAR_POINTER)
        return formula_atom(w->arena, "bit_cast<%s>(%s)", type, x.text);
    if (ir_string_attr_is(op, "rounding", "rtz"))
        return formula_atom(w->arena, "round_to_zero<%s>(%s)", type, x.text);
    return cast(w, type, x);
}

/* An i64 as an i32. Sums and products of widened values need not be widened first. */
static Formula truncated(Writer *w, MlirValue value, const Element *element) {
    MlirOperation op = life_of(w, value)->is_inlined ? ir_definer(value) : NO_OP;
    Opcode opcode = ir_opcode(op);
    MlirType word = ir_scalar_type(w->ir->context, SCALAR_I32);
    int64_t number;
    if (ir_match_int(value, &number))
        return formula_atom(w->arena, "%d", (int32_t)number);
    if (opcode == OP_EXTSI && ir_scalar(ir_operand(op, 0)) == SCALAR_I32)
        return value_at(w, ir_operand(op, 0), element);
    if (opcode == OP_ADDI || opcode == OP_SUBI || opcode == OP_MULI)
        return arithmetic(w, opcode, word, truncated(w, ir_operand(op, 0), element),
                          truncated(w, ir_operand(op, 1), element));
    return cast(w, "int", value_at(w, value, element));
}

static bool is_conversion(Opcode opcode) {
    return (opcode >= OP_EXTSI && opcode <= OP_FPTOUI) || (opcode >= OP_FP_TO_FP && opcode <= OP_INT_TO_PTR);
}

/* A pointer, as one that is in a variable and a count of elements from there. */
typedef struct Address {
    Formula base, offset;
} Address;

static Address moved(const Writer *w, Address address, Formula offset) {
    offset = without_suffix(w, offset);
    /* Whole numbers add up the same without brackets. */
    if (address.offset.text && offset.precedence == BINDS_SUM)
        offset.precedence = BINDS_PRODUCT;
    address.offset = address.offset.text ? formula_binary(w->arena, address.offset, "+", offset) : offset;
    return address;
}

static Address address_at(Writer *w, MlirValue pointer, const Element *element);

static Address computed_address(Writer *w, MlirOperation op, const Element *element) {
    Address address = address_at(w, ir_operand(op, 0), element);
    if (ir_opcode(op) == OP_ADDPTR)
        return moved(w, address, value_at(w, ir_operand(op, 1), element));
    for (int axis = 0; axis + 1 < ir_operand_count(op); axis++) {
        MlirValue stride = ir_operand(op, 1 + axis);
        if (ir_is_zero(stride))
            continue;
        Formula along = coordinate(w, value_layout(w, ir_result(op, 0)), element, axis);
        address =
            moved(w, address,
                  ir_is_int(stride, 1) ? along
                                       : formula_binary(w->arena, along, "*",
                                                        without_suffix(w, value_at(w, stride, element))));
    }
    return address;
}

static Element viewed(MlirValue view, const Element *element) {
    Linear map;
    index_source_map(ir_definer(view), &map);
    Element source = element_mapped(element, &map);
    if (ir_definer_opcode(view) == OP_SPLIT)
        element_fix(&source, 1, ir_position(view));
    return source;
}

static Address address_at(Writer *w, MlirValue pointer, const Element *element) {
    MlirOperation op = life_of(w, pointer)->is_inlined ? ir_definer(pointer) : NO_OP;
    Opcode opcode = ir_opcode(op);
    if (opcode == OP_ADDPTR || opcode == OP_STRIDED_PTR || opcode == OP_SPLAT)
        return computed_address(w, op, element);
    if (op.ptr && ir_has_trait(op, TRAIT_VIEW)) {
        Element source = viewed(pointer, element);
        return address_at(w, ir_operand(op, 0), &source);
    }
    return (Address){.base = value_at(w, pointer, element)};
}

Formula pointee_at(Writer *w, MlirValue pointer, const Element *element) {
    Address address = address_at(w, pointer, element);
    if (!address.offset.text)
        return formula_prefix(w->arena, "*", address.base);
    return formula_atom(w->arena, "%s[%s]", formula_within(w->arena, address.base, BINDS_ATOM),
                        address.offset.text);
}

static Formula pointer_sum(Writer *w, MlirOperation op, const Element *element) {
    Address address = computed_address(w, op, element);
    return address.offset.text ? formula_binary(w->arena, address.base, "+", address.offset) : address.base;
}

static Formula grid_query(const Writer *w, MlirOperation op) {
    bool is_asked_for = w->plan->persistent && !ir_int_attr(op, "resident");
    return formula_atom(w->arena, "%s.%c",
                        ir_opcode(op) == OP_PROGRAM_ID ? "blockIdx"
                        : is_asked_for                 ? "grid"
                                                       : "gridDim",
                        "xyz"[ir_int_attr(op, "axis")]);
}

static Formula range(Writer *w, MlirOperation op, const Element *element) {
    Formula index = coordinate(w, value_layout(w, ir_result(op, 0)), element, 0);
    return ir_int_attr(op, "start") ? formula_with(w->arena, index, "+", ir_int_attr(op, "start")) : index;
}

static Formula joined(Writer *w, MlirValue value, const Element *element) {
    const Layout *layout = value_layout(w, value);
    Element source = viewed(value, element);
    return formula_choice(
        w->arena, formula_with(w->arena, coordinate(w, layout, element, layout->shape.rank - 1), "==", 0),
        value_at(w, ir_operand(ir_definer(value), 0), &source),
        value_at(w, ir_operand(ir_definer(value), 1), &source));
}

const char *operand_list(Writer *w, MlirOperation op, const Element *element) {
    Text text = {.arena = w->arena};
    text_append(&text, "", 0);
    for (int i = 0; i < ir_operand_count(op); i++)
        text_printf(&text, ", %s", value_at(w, ir_operand(op, i), element).text);
    return text.chars;
}

static Formula call(Writer *w, MlirOperation op, const Element *element) {
    const char *operands = operand_list(w, op, element);
    return formula_atom(w->arena, "%s(%s)",
                        ir_opcode(op) == OP_EXTERN ? diag_printable(w->arena, ir_string_attr(op, "symbol"))
                                                   : function_name(ir_opcode(op)),
                        *operands ? operands + strlen(", ") : "");
}

static Formula mapped_operands(Writer *w, MlirOperation op, const Element *element) {
    Opcode opcode = ir_opcode(op);
    bool is_comparison = opcode == OP_CMPI || opcode == OP_CMPF;
    if (!is_comparison && opcode != OP_SELECT && !is_conversion(opcode) && !symbols[opcode])
        return call(w, op, element);
    if (opcode == OP_TRUNCI && ir_scalar(ir_result(op, 0)) == SCALAR_I32)
        return truncated(w, ir_operand(op, 0), element);
    Formula x = value_at(w, ir_operand(op, 0), element), y = value_at(w, ir_operand(op, 1), element);
    if (opcode == OP_SELECT)
        return formula_choice(w->arena, x, y, value_at(w, ir_operand(op, 2), element));
    return is_comparison           ? comparison(w, op, x, y)
           : is_conversion(opcode) ? conversion(w, op, x)
                                   : arithmetic(w, opcode, ir_type(ir_result(op, 0)), x, y);
}

static Formula computed(Writer *w, MlirValue value, const Element *element) {
    MlirOperation op = ir_definer(value);
    if (ir_has_trait(op, TRAIT_VIEW) || ir_opcode(op) == OP_SPLIT) {
        Element source = viewed(value, element);
        return value_at(w, ir_operand(op, 0), &source);
    }
    switch (ir_opcode(op)) {
    case OP_CONSTANT: return constant(w, value);
    case OP_SPLAT:
    case OP_UNSPLAT:
    case OP_HINT: return value_at(w, ir_operand(op, 0), element);
    case OP_ADDPTR:
    case OP_STRIDED_PTR: return pointer_sum(w, op, element);
    case OP_PROGRAM_ID:
    case OP_NUM_PROGRAMS: return grid_query(w, op);
    case OP_MAKE_RANGE: return range(w, op, element);
    case OP_JOIN: return joined(w, value, element);
    default: return mapped_operands(w, op, element);
    }
}

Formula value_at(Writer *w, MlirValue value, const Element *element) {
    if (!value.ptr)
        return (Formula){0};
    const Life *life = life_of(w, value);
    return life->is_inlined ? computed(w, value, element) : variable_element(w, life->variable, element);
}

const char *scalar_text(Writer *w, MlirValue value) {
    return without_suffix(w, value_at(w, value, &(Element){0})).text;
}

const char *assignment(const Writer *w, Formula target, Formula formula) {
    bool updates = formula.left && strcmp(formula.left, target.text) == 0 && formula.precedence >= BINDS_BITS;
    if (updates)
        return arena_printf(w->arena, "%s %s= %s;", target.text, formula.symbol, formula.right);
    return arena_printf(w->arena, "%s = %s;", target.text, formula.text);
}

static void write_inline_asm(Writer *w, MlirOperation op) {
    Walk walk = walk_value(w, ir_result_count(op) ? ir_result(op, 0) : ir_operand(op, 0));
    Text results = {.arena = w->arena};
    text_append(&results, "", 0);
    for (int i = 0; i < ir_result_count(op); i++)
        text_printf(&results, ", %s", variable_element(w, define(w, ir_result(op, i)), &walk.element).text);
    if (ir_int_attr(op, "pack") > 1)
        write_note(w, "once for every %d elements", (int)ir_int_attr(op, "pack"));
    write_each(w, &walk, (Formula){0}, "inline_asm(%s%s%s);", quoted(w, ir_string_attr(op, "asm")),
               results.chars, operand_list(w, op, &walk.element));
}

void write_elementwise(Writer *w, MlirOperation op) {
    if (ir_opcode(op) == OP_INLINE_ASM) {
        write_inline_asm(w, op);
        return;
    }
    assert(ir_has_trait(op, TRAIT_PURE) || ir_opcode(op) == OP_ASSUME);
    for (int i = 0; i < ir_result_count(op); i++) {
        MlirValue result = ir_result(op, i);
        if (life_of(w, result)->is_inlined)
            continue;
        Walk walk = walk_value(w, result);
        define_as(w, result, &walk, computed(w, result, &walk.element));
    }
}
