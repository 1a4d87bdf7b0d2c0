/* Operators on tensors: Triton's promotion, then one op from a table. */
#include "frontend/builtins/builtin.h"

#include <assert.h>

typedef struct Arithmetic {
    Opcode on_floats, on_signed, on_unsigned;
    bool divides;
} Arithmetic;

typedef struct Comparison {
    FloatPredicate on_floats;
    IntPredicate on_signed, on_unsigned;
} Comparison;

static const Arithmetic arithmetic_ops[AST_OPERATOR_COUNT] = {
    [AST_OP_ADD] = {OP_ADDF, OP_ADDI, OP_ADDI, false},
    [AST_OP_SUBTRACT] = {OP_SUBF, OP_SUBI, OP_SUBI, false},
    [AST_OP_MULTIPLY] = {OP_MULF, OP_MULI, OP_MULI, false},
    [AST_OP_DIVIDE] = {OP_DIVF, OP_NONE, OP_NONE, true},
    [AST_OP_FLOOR_DIVIDE] = {OP_NONE, OP_DIVSI, OP_DIVUI, true},
    [AST_OP_MODULO] = {OP_REMF, OP_REMSI, OP_REMUI, true},
    [AST_OP_SHIFT_LEFT] = {OP_NONE, OP_SHLI, OP_SHLI, false},
    [AST_OP_SHIFT_RIGHT] = {OP_NONE, OP_SHRSI, OP_SHRUI, false},
    [AST_OP_BIT_AND] = {OP_NONE, OP_ANDI, OP_ANDI, false},
    [AST_OP_BIT_OR] = {OP_NONE, OP_ORI, OP_ORI, false},
    [AST_OP_BIT_XOR] = {OP_NONE, OP_XORI, OP_XORI, false},
};

static const Comparison comparisons[AST_OPERATOR_COUNT] = {
    [AST_OP_EQUAL] = {CMP_OEQ, CMP_EQ, CMP_EQ},     [AST_OP_NOT_EQUAL] = {CMP_UNE, CMP_NE, CMP_NE},
    [AST_OP_LESS] = {CMP_OLT, CMP_SLT, CMP_ULT},    [AST_OP_LESS_EQUAL] = {CMP_OLE, CMP_SLE, CMP_ULE},
    [AST_OP_GREATER] = {CMP_OGT, CMP_SGT, CMP_UGT}, [AST_OP_GREATER_EQUAL] = {CMP_OGE, CMP_SGE, CMP_UGE},
};

static const Value *widen_fp8(Evaluator *ev, const Value *x) {
    return dtype_is_fp8(x->dtype) ? tensor_cast(ev, x, DTYPE_OF(SCALAR_F32)) : x;
}

const Value *tensor_map(Evaluator *ev, Opcode opcode, int count, const Value *const *operands) {
    MlirValue handles[3] = {0};
    assert(count > 0 && count <= COUNT_OF(handles));
    const Value *wide = NULL;
    for (int i = 0; i < count; i++) {
        if (!operands[i])
            return NULL;
        wide = widen_fp8(ev, operands[i]);
        handles[i] = wide->handle;
    }
    MlirValue result = ir_emit(eval_builder(ev), opcode, ir_type(handles[0]), count, handles);
    return tensor_cast(ev, tensor_wrap(ev, result, wide->dtype), operands[0]->dtype);
}

static bool is_pointer(const Value *value) {
    return value->kind == VALUE_TENSOR && value->dtype.pointer_depth;
}

static const Value *fail_pair(Evaluator *ev, const char *operation, const Value *const pair[2],
                              const char *reason) {
    return eval_fail(ev, "`%s` cannot combine %s and %s%s", operation, value_describe(ev, pair[0]),
                     value_describe(ev, pair[1]), reason);
}

static bool common_dtype(Evaluator *ev, const char *operation, bool divides, const Value *const pair[2],
                         Dtype *out_dtype) {
    Dtype dtypes[2];
    for (int i = 0; i < 2; i++) {
        dtypes[i] = pair[i]->dtype;
        if (is_pointer(pair[i]) || (pair[i]->kind != VALUE_TENSOR && !value_is_number(pair[i])))
            return fail_pair(ev, operation, pair, "");
        if (pair[i]->kind != VALUE_TENSOR && !tensor_dtype_of(pair[i], &dtypes[i]))
            return tensor_from(ev, pair[i]);
    }
    for (int i = 0; i < 2; i++)
        if (pair[i]->kind == VALUE_TENSOR && pair[!i]->kind != VALUE_TENSOR &&
            dtype_kind(dtypes[!i]) <= dtype_kind(dtypes[i])) {
            *out_dtype = dtypes[i];
            return true;
        }
    if (!dtype_promote(dtypes[0], dtypes[1], out_dtype))
        return fail_pair(ev, operation, pair, "; cast one of them with .to()");
    if (divides && dtype_is_int(*out_dtype) && dtypes[0].is_unsigned != dtypes[1].is_unsigned)
        return fail_pair(ev, operation, pair, ", since only one is signed; cast one of them with .to()");
    return true;
}

static const Value *to_common_dtype(Evaluator *ev, const Value *x, Dtype dtype) {
    if (x->kind == VALUE_TENSOR)
        return tensor_cast(ev, x, dtype);
    if (dtype_is_int(dtype) && (x->integer < dtype_min(dtype) || x->integer > dtype_max(dtype)))
        return eval_fail(
            ev, "%s does not fit in %s, the type of this operation; cast the other operand with .to()",
            value_describe(ev, x), dtype_name(ev->arena, dtype));
    return tensor_constant(ev, x, dtype);
}

bool tensor_promote(Evaluator *ev, const char *operation, bool divides, const Value *pair[2]) {
    Dtype dtype = {0};
    if (!pair[0] || !pair[1] || !common_dtype(ev, operation, divides, pair, &dtype))
        return false;
    /* Two kinds of fp8 meet in fp16, and stay there. */
    bool are_fp8 = dtype_is_fp8(pair[0]->dtype) && dtype_is_fp8(pair[1]->dtype);
    if (divides && dtype_is_half(dtype) && !are_fp8)
        dtype = DTYPE_OF(SCALAR_F32);
    for (int i = 0; i < 2; i++)
        pair[i] = to_common_dtype(ev, pair[i], dtype);
    return tensor_broadcast(ev, 2, pair);
}

static const Value *offset_pointer(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    bool swaps = op == AST_OP_ADD && !is_pointer(a);
    const Value *pointer = swaps ? b : a, *offset = swaps ? a : b;
    bool is_integer = offset->kind == VALUE_TENSOR ? dtype_is_int(offset->dtype) : value_is_integer(offset);
    if (!is_pointer(pointer) || !is_integer || (op != AST_OP_ADD && op != AST_OP_SUBTRACT))
        return fail_pair(ev, ast_operator_spelling(op), (const Value *[]){a, b},
                         "; a pointer only allows adding or subtracting an integer");
    offset = tensor_from(ev, offset);
    if (op == AST_OP_SUBTRACT)
        offset = eval_unary(ev, AST_OP_NEGATE, offset);
    if (!offset)
        return NULL;
    /* tt.addptr takes its count as signed. */
    bool is_wide = dtype_bits(offset->dtype) + offset->dtype.is_unsigned > 32;
    const Value *pair[] = {pointer, tensor_cast(ev, offset, DTYPE_OF(is_wide ? SCALAR_I64 : SCALAR_I32))};
    if (!tensor_broadcast(ev, 2, pair))
        return NULL;
    return tensor_wrap(ev, ir_binary(eval_builder(ev), OP_ADDPTR, pair[0]->handle, pair[1]->handle),
                       pointer->dtype);
}

static const Value *arithmetic(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    if (is_pointer(a) || is_pointer(b))
        return offset_pointer(ev, op, a, b);
    const Arithmetic *row = &arithmetic_ops[op];
    const char *spelling = ast_operator_spelling(op);
    const Value *pair[] = {a, b};
    if (!tensor_promote(ev, spelling, row->divides, pair))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (op == AST_OP_DIVIDE && dtype_is_int(pair[i]->dtype))
            pair[i] = tensor_cast(ev, pair[i], DTYPE_OF(SCALAR_F32));
    /* The kind of a right shift is settled before promotion. */
    const Value *leader = op != AST_OP_SHIFT_RIGHT ? pair[0] : a->kind == VALUE_TENSOR ? a : b;
    Opcode opcode = dtype_is_float(pair[0]->dtype) ? row->on_floats
                    : leader->dtype.is_unsigned    ? row->on_unsigned
                                                   : row->on_signed;
    if (opcode == OP_NONE)
        return fail_pair(ev, spelling, (const Value *[]){a, b}, "; it takes integers");
    return tensor_map(ev, opcode, 2, pair);
}

/* Constants are not weak in a comparison. */
static const Value *compare(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    const Value *pair[] = {tensor_materialize(ev, a), tensor_materialize(ev, b)};
    if (!tensor_promote(ev, ast_operator_spelling(op), false, pair))
        return NULL;
    const Comparison *row = &comparisons[op];
    Dtype dtype = pair[0]->dtype;
    MlirValue x = widen_fp8(ev, pair[0])->handle, y = widen_fp8(ev, pair[1])->handle;
    IrBuilder *builder = eval_builder(ev);
    if (dtype_is_float(dtype))
        return tensor_wrap(ev, ir_cmpf(builder, row->on_floats, x, y), DTYPE_BOOL);
    return tensor_wrap(ev, ir_cmpi(builder, dtype.is_unsigned ? row->on_unsigned : row->on_signed, x, y),
                       DTYPE_BOOL);
}

static const Value *logical(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    const Value *pair[] = {tensor_from(ev, a), tensor_from(ev, b)};
    if (!pair[0] || !pair[1])
        return NULL;
    if (!dtype_is(pair[0]->dtype, SCALAR_I1) || !dtype_is(pair[1]->dtype, SCALAR_I1))
        return fail_pair(ev, ast_operator_spelling(op), pair, "; it takes booleans, so compare with 0 first");
    return arithmetic(ev, op == AST_OP_AND ? AST_OP_BIT_AND : AST_OP_BIT_OR, pair[0], pair[1]);
}

const Value *tensor_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    if (!a || !b)
        return NULL;
    if (comparisons[op].on_floats)
        return compare(ev, op, a, b);
    if (op == AST_OP_AND || op == AST_OP_OR)
        return logical(ev, op, a, b);
    if (op == AST_OP_MATMUL)
        return builtin_call(ev, "dot", 2, (const Value *[]){a, b});
    if (op == AST_OP_POWER)
        return eval_fail(ev, "`**` takes constants only; multiply, or use tl.exp2 or libdevice.pow");
    return arithmetic(ev, op, a, b);
}

const Value *eval_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b) {
    if (!a || !b)
        return NULL;
    if (a->kind == VALUE_BLOCK_POINTER && (op == AST_OP_ADD || op == AST_OP_SUBTRACT))
        return eval_fail(ev, "a block pointer takes no arithmetic; move it with tl.advance");
    const Value *other = a->kind == VALUE_TENSOR ? b : a;
    bool is_run_time = (a->kind == VALUE_TENSOR || b->kind == VALUE_TENSOR) &&
                       (other->kind == VALUE_TENSOR || value_is_number(other));
    if (!is_run_time || (op >= AST_OP_IS && op <= AST_OP_NOT_IN))
        return constant_binary(ev, op, a, b);
    return tensor_binary(ev, op, a, b);
}

const Value *eval_unary(Evaluator *ev, AstOperator op, const Value *x) {
    if (!x)
        return NULL;
    if (x->kind != VALUE_TENSOR)
        return constant_unary(ev, op, x);
    if (op == AST_OP_NOT)
        return eval_unary(ev, AST_OP_INVERT, tensor_cast(ev, x, DTYPE_BOOL));
    if (x->dtype.pointer_depth || (op == AST_OP_INVERT && !dtype_is_int(x->dtype)))
        return eval_fail(ev, "`%s` cannot take %s", ast_operator_spelling(op), value_describe(ev, x));
    if (op == AST_OP_INVERT)
        return arithmetic(ev, AST_OP_BIT_XOR, x, tensor_constant(ev, value_int(ev, -1), x->dtype));
    if (op == AST_OP_NEGATE)
        return arithmetic(ev, AST_OP_SUBTRACT, tensor_constant(ev, value_bool(false), x->dtype), x);
    return x;
}

const Value *tensor_where(Evaluator *ev, const Value *condition, const Value *a, const Value *b) {
    const Value *operands[] = {tensor_cast(ev, condition, DTYPE_BOOL), a, b};
    if (!operands[0] || !a || !b)
        return NULL;
    bool are_pointers = is_pointer(a) && is_pointer(b) && dtype_equal(a->dtype, b->dtype);
    if ((!are_pointers && !tensor_promote(ev, "where", false, operands + 1)) ||
        !tensor_broadcast(ev, 3, operands))
        return NULL;
    return tensor_wrap(
        ev, ir_select(eval_builder(ev), operands[0]->handle, operands[1]->handle, operands[2]->handle),
        operands[1]->dtype);
}
