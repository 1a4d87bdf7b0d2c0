/* Making values, and walking those that are made of others. */
#include "frontend/eval/evaluator.h"

#include <string.h>
#include <sys/param.h>

/* Copying this many bytes of text or items counts as one step. */
enum { BYTES_PER_STEP = 16 };

const Value *const value_none = &(const Value){.kind = VALUE_NONE};
const Value *const value_ellipsis = &(const Value){.kind = VALUE_ELLIPSIS};

Value *value_new(Evaluator *ev, Value value) {
    Value *copy = ARENA_NEW(ev->arena, Value, 1);
    *copy = value;
    return copy;
}

const Value *value_bool(bool truth) {
    static const Value values[] = {{VALUE_BOOL, .integer = 0}, {VALUE_BOOL, .integer = 1}};
    return &values[truth];
}

const Value *value_int(Evaluator *ev, __int128 integer) {
    return value_new(ev, (Value){VALUE_INT, .integer = integer});
}

const Value *value_float(Evaluator *ev, double real) {
    return value_new(ev, (Value){VALUE_FLOAT, .real = real});
}

const Value *value_string(Evaluator *ev, const char *string) {
    size_t length = strlen(string);
    if (length > LIMIT_ITEMS)
        return eval_fail(ev, "this string passes the limit of %d bytes", LIMIT_ITEMS);
    if (!eval_spend(ev, (int)length / BYTES_PER_STEP))
        return NULL;
    return value_new(ev, (Value){VALUE_STRING, .string = string});
}

const Value *value_dtype(Evaluator *ev, Dtype dtype) {
    return value_new(ev, (Value){VALUE_DTYPE, .dtype = dtype});
}

const Value *value_block_type(Evaluator *ev, Dtype dtype, const Shape *shape) {
    const Shape *copy = shape->rank ? arena_copy(ev->arena, shape, sizeof *shape) : NULL;
    return value_new(ev, (Value){VALUE_DTYPE, dtype, .block.shape = copy});
}

static const Value *make_compound(Evaluator *ev, Value compound, const Value *const *items) {
    compound.weight = compound.depth = 1;
    for (int i = 0; i < compound.count; i++) {
        if (!items[i])
            return NULL;
        bool nests = value_has_items(items[i]);
        compound.weight += nests ? items[i]->weight : 1;
        compound.depth = MAX(compound.depth, nests ? items[i]->depth + 1 : 1);
        if (compound.weight > LIMIT_ITEMS + 1)
            return eval_fail(ev, "this tuple passes the limit of %d items", LIMIT_ITEMS);
    }
    if (compound.depth > LIMIT_TUPLE_DEPTH)
        return eval_fail(ev, "tuples nest past the limit of %d levels", LIMIT_TUPLE_DEPTH);
    size_t size = compound.count * sizeof(Value *);
    if (!eval_spend(ev, (int)size / BYTES_PER_STEP))
        return NULL;
    compound.items = size ? (const Value *const *)arena_copy(ev->arena, (const void *)items, size) : NULL;
    return value_new(ev, compound);
}

const Value *value_compound(Evaluator *ev, ValueKind kind, int count, const Value *const *items) {
    return make_compound(ev, (Value){kind, .count = count}, items);
}

const Value *value_tuple(Evaluator *ev, int count, const Value *const *items) {
    return value_compound(ev, VALUE_TUPLE, count, items);
}

const Value *value_named_tuple(Evaluator *ev, const Object *tuple_type, const Value *const *items) {
    return make_compound(ev, (Value){VALUE_TUPLE, .count = tuple_type->count, .tuple_type = tuple_type},
                         items);
}

const Value *value_with_items(Evaluator *ev, const Value *like, const Value *const *items) {
    return make_compound(ev, *like, items);
}

const Value *value_of_shape(Evaluator *ev, const Shape *shape) {
    const Value *extents[IR_MAX_RANK] = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = value_int(ev, shape->extents[axis]);
    return value_tuple(ev, shape->rank, extents);
}

bool value_known_int(const Value *value, __int128 *out_integer) {
    if (value_is_integer(value)) {
        *out_integer = value->integer;
        return true;
    }
    int64_t bits;
    if (value->kind != VALUE_TENSOR || !dtype_is_int(value->dtype) || ir_is_block(value->handle) ||
        !ir_match_int(value->handle, &bits))
        return false;
    *out_integer = value->dtype.is_unsigned ? bits & dtype_max(value->dtype) : bits;
    return true;
}

void value_tensors(Evaluator *ev, const Value *value, Values *tensors) {
    if (value->kind == VALUE_TENSOR)
        VEC_PUSH(ev->arena, tensors, value);
    if (!value_has_items(value))
        return;
    eval_spend(ev, value->count);
    for (int i = 0; i < value->count; i++)
        value_tensors(ev, value->items[i], tensors);
}

bool value_is_constant(Evaluator *ev, const Value *value) {
    Values tensors = {0};
    value_tensors(ev, value, &tensors);
    return tensors.count == 0;
}

bool value_same_type(Evaluator *ev, const Value *a, const Value *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind)
        return false;
    if (a->kind == VALUE_TENSOR)
        return dtype_equal(a->dtype, b->dtype) && mlirTypeEqual(ir_type(a->handle), ir_type(b->handle));
    if (!value_has_items(a))
        return constant_equal(ev, a, b);
    if (a->count != b->count || !eval_spend(ev, a->count))
        return false;
    for (int i = 0; i < a->count; i++)
        if (!value_same_type(ev, a->items[i], b->items[i]))
            return false;
    return true;
}
