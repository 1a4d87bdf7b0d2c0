/* Run-time values: making them from constants, casts, shapes, and operators with Triton's promotion.
 * Where a tensor is expected, a constant number becomes one. */
#pragma once

#include "frontend/eval/evaluator.h"

/* ---- tensor.c ---- */

const Value *tensor_wrap(Evaluator *ev, MlirValue handle, Dtype dtype);
Shape tensor_shape(const Value *tensor);
MlirType tensor_type(Evaluator *ev, Dtype dtype, const Shape *shape);
/* An op on a tuple of tensors, whose results have `shape` and the dtypes of `like`: a tuple, or one value.
 * Only the opcode and the blocks of `spec` are read. */
const Value *tensor_emit(Evaluator *ev, OpSpec spec, const Value *operands, const Value *like,
                         const Shape *shape, MlirOperation *out_op);

/* The first type that holds a constant number. Reports nothing. */
bool tensor_dtype_of(const Value *number, Dtype *out_dtype);
const Value *tensor_from(Evaluator *ev, const Value *value);
/* A constant number as a scalar of any type; an integer wraps. */
const Value *tensor_constant(Evaluator *ev, const Value *number, Dtype dtype);
/* What plain assignment does: every number, in tuples too, becomes a tensor. */
const Value *tensor_materialize(Evaluator *ev, const Value *value);

const Value *tensor_cast(Evaluator *ev, const Value *x, Dtype to);
const Value *tensor_bitcast(Evaluator *ev, const Value *x, Dtype to);

/* Whether a block of that shape is within the limits. */
bool tensor_check_shape(Evaluator *ev, const Shape *shape);
bool tensor_can_broadcast(const Shape *from, const Shape *to);
const Value *tensor_broadcast_to(Evaluator *ev, const Value *x, const Shape *shape);
/* Replaces each value by a tensor of their common shape. */
bool tensor_broadcast(Evaluator *ev, int count, const Value **values);
const Value *tensor_broadcast_list(Evaluator *ev, const Value *list);
/* The number of elements must stay. */
const Value *tensor_reshape(Evaluator *ev, const Value *x, const Shape *shape);
const Value *tensor_expand(Evaluator *ev, const Value *x, int axis);
const Value *tensor_permute(Evaluator *ev, const Value *x, const int *order);
/* A scalar, or a block of one element as a scalar. `role` names it in the error. */
const Value *tensor_scalar(Evaluator *ev, const Value *x, const char *role);
/* The indices along one axis of `shape`, in a block whose other extents are 1. */
const Value *tensor_axis_range(Evaluator *ev, const Shape *shape, int axis);
/* One of the two blocks that a last axis of extent 2 holds. */
void tensor_split(Evaluator *ev, const Value *x, const Value *out_halves[2]);
const Value *tensor_gather(Evaluator *ev, const Value *source, const Value *indices, int axis);

/* ---- operators.c ---- */

/* An elementwise op whose operands all have the result's type. fp8 is computed in fp32. */
const Value *tensor_map(Evaluator *ev, Opcode opcode, int count, const Value *const *operands);
/* Gives two numbers one type and one shape. A constant is weak beside a tensor. */
bool tensor_promote(Evaluator *ev, const char *operation, bool divides, const Value *pair[2]);
const Value *tensor_where(Evaluator *ev, const Value *condition, const Value *a, const Value *b);

/* Any operator, on constants or tensors. `and` and `or` are elementwise here. */
const Value *eval_unary(Evaluator *ev, AstOperator op, const Value *x);
const Value *eval_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b);
/* Even two constants are computed at run time. */
const Value *tensor_binary(Evaluator *ev, AstOperator op, const Value *a, const Value *b);
