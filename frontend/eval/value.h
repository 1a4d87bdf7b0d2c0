/* What an expression evaluates to: a Python constant, a run-time tensor, or a structure of those.
 * Values never change and live in the arena. NULL stands for an error that has been reported; functions that
 * make a value from values pass it on, so that a formula needs one check at its end. */
#pragma once

#include "frontend/dtype.h"
#include "frontend/syntax/ast.h"

typedef struct Evaluator Evaluator;
typedef struct Value Value;

typedef enum ValueKind {
    VALUE_NONE,
    VALUE_ELLIPSIS,
    VALUE_BOOL,        /* integer */
    VALUE_INT,         /* integer */
    VALUE_HUGE_INT,    /* real: too large for `integer`, so good only for becoming a float */
    VALUE_FLOAT,       /* real */
    VALUE_STRING,      /* string */
    VALUE_DTYPE,       /* dtype, block */
    VALUE_TUPLE_TYPE,  /* object */
    VALUE_OPAQUE,      /* object */
    VALUE_FUNCTION,    /* function */
    VALUE_BUILTIN,     /* builtin */
    VALUE_MODULE,      /* module */
    VALUE_TENSOR,      /* dtype, handle: a run-time scalar or block */
    VALUE_UNAVAILABLE, /* conflict: what a variable holds where its paths disagree */

    /* The rest are made of items. */
    VALUE_TUPLE,         /* lists and sets too */
    VALUE_DICT,          /* each key, and then its value */
    VALUE_SLICE,         /* RangeItem, as far as the step */
    VALUE_RANGE,         /* RangeItem */
    VALUE_METHOD,        /* the function, and its first argument */
    VALUE_AGGREGATE,     /* AggregateItem */
    VALUE_BLOCK_POINTER, /* WindowItem */
    VALUE_DESCRIPTOR,    /* WindowItem */
} ValueKind;

typedef enum RangeItem {
    RANGE_START,
    RANGE_STOP,
    RANGE_STEP,
    RANGE_IS_STATIC,
    RANGE_OPTIONS, /* a dict of the loop's attributes */
    RANGE_ITEM_COUNT
} RangeItem;

typedef enum AggregateItem { AGGREGATE_CLASS, AGGREGATE_NAMES, AGGREGATE_FIRST_FIELD } AggregateItem;

/* Block pointers and descriptors are both windows: a block's worth of a strided array. */
typedef enum WindowItem {
    WINDOW_BASE,
    WINDOW_EXTENTS,
    WINDOW_STRIDES,
    WINDOW_BLOCK_TYPE,
    WINDOW_OFFSETS,       /* a descriptor has None */
    WINDOW_PADS_WITH_NAN, /* of a descriptor */
    WINDOW_ITEM_COUNT
} WindowItem;

/* Why a variable cannot be read. With no values, it is set on only some of the paths through `span`. */
typedef struct Conflict {
    Span span;
    const Value *first, *second;
} Conflict;

struct Value {
    ValueKind kind;
    Dtype dtype;
    union {
        __int128 integer;
        double real;
        const char *string;
        const Object *object;
        const Function *function;
        const struct Builtin *builtin;
        const struct BuiltinModule *module;
        MlirValue handle;
        const Conflict *conflict;
        struct {
            const Shape *shape; /* NULL unless this is a block type */
            bool is_pointer;    /* the type of a block pointer */
        } block;
        struct {
            const Value *const *items;
            const Object *tuple_type; /* of a named tuple */
            int count;
            int weight, depth; /* how many values it holds in all, and how deeply */
            bool is_set;
        };
    };
};

typedef VEC(const Value *) Values;

extern const Value *const value_none;
extern const Value *const value_ellipsis;

Value *value_new(Evaluator *ev, Value value);
const Value *value_bool(bool truth);
const Value *value_int(Evaluator *ev, __int128 integer);
const Value *value_float(Evaluator *ev, double real);
const Value *value_string(Evaluator *ev, const char *string);
const Value *value_dtype(Evaluator *ev, Dtype dtype);
/* The dtype itself if the rank is 0. */
const Value *value_block_type(Evaluator *ev, Dtype dtype, const Shape *shape);
/* These copy the items. */
const Value *value_compound(Evaluator *ev, ValueKind kind, int count, const Value *const *items);
const Value *value_tuple(Evaluator *ev, int count, const Value *const *items);
const Value *value_named_tuple(Evaluator *ev, const Object *tuple_type, const Value *const *items);
const Value *value_with_items(Evaluator *ev, const Value *like, const Value *const *items);
const Value *value_of_shape(Evaluator *ev, const Shape *shape);

static inline bool value_is_integer(const Value *value) {
    return value->kind == VALUE_BOOL || value->kind == VALUE_INT;
}

static inline bool value_is_number(const Value *value) {
    return value->kind >= VALUE_BOOL && value->kind <= VALUE_FLOAT;
}

static inline bool value_has_items(const Value *value) {
    return value->kind >= VALUE_TUPLE;
}

/* Its operators are its methods. */
static inline bool value_is_object(const Value *value) {
    return value->kind == VALUE_OPAQUE || value->kind == VALUE_AGGREGATE;
}

static inline double value_real(const Value *number) {
    return value_is_integer(number) ? (double)number->integer : number->real;
}

/* A constant integer, or a run-time scalar that was made from one. Reports nothing. */
bool value_known_int(const Value *value, __int128 *out_integer);
/* Appends the tensors in a value, depth first. */
void value_tensors(Evaluator *ev, const Value *value, Values *tensors);
bool value_is_constant(Evaluator *ev, const Value *value);
/* Whether one could stand for the other at run time: the tensors agree in type, and the rest is equal. */
bool value_same_type(Evaluator *ev, const Value *a, const Value *b);

/* Python's str() and repr(), and a phrase for messages such as "a block fp32[64]" or "the integer 3". */
const char *value_str(Evaluator *ev, const Value *value);
const char *value_repr(Evaluator *ev, const Value *value);
const char *value_describe(Evaluator *ev, const Value *value);
const char *value_shape_text(Evaluator *ev, const Shape *shape);
