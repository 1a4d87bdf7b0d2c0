/* Facts about the language's types, and its rules of promotion. */
#pragma once

#include "frontend/frontend.h"

#define DTYPE_BOOL ((Dtype){.scalar = SCALAR_I1, .is_unsigned = true})
#define DTYPE_OF(kind) ((Dtype){.scalar = (kind)})

enum { DTYPE_MAX_POINTER_DEPTH = 8 };

/* In the order in which a constant gives way to a tensor. */
typedef enum DtypeKind { KIND_BOOL, KIND_INTEGER, KIND_FLOAT, KIND_POINTER } DtypeKind;

typedef struct NamedDtype {
    const char *member;   /* tl.float32 */
    const char *name;     /* what str() gives */
    const char *spelling; /* in a signature */
    Dtype dtype;
    int mantissa_bits, exponent_bias;
} NamedDtype;

/* Ends in a row without a name. */
extern const NamedDtype named_dtypes[];

/* The row of a dtype, or of what it points at. */
const NamedDtype *dtype_row(Dtype dtype);
const char *dtype_name(Arena *arena, Dtype dtype);

DtypeKind dtype_kind(Dtype dtype);
/* Booleans are integers too. */
bool dtype_is_int(Dtype dtype);
bool dtype_is_signed(Dtype dtype);
bool dtype_is_float(Dtype dtype);
bool dtype_is_fp8(Dtype dtype);
bool dtype_is_half(Dtype dtype);
/* Whatever its signedness. */
bool dtype_is(Dtype dtype, Scalar scalar);
int dtype_bits(Dtype dtype);
__int128 dtype_min(Dtype dtype);
__int128 dtype_max(Dtype dtype);

Dtype dtype_integer(int bits, bool is_unsigned);
Dtype dtype_pointer_to(Dtype pointee);
Dtype dtype_pointee(Dtype pointer);
/* Memory holds booleans as bytes. */
Dtype dtype_in_memory(Dtype dtype);

Dtype dtype_promote_integers(Dtype a, Dtype b);
/* The type in which two run-time numbers meet; false if there is none. */
bool dtype_promote(Dtype a, Dtype b, Dtype *out_dtype);

MlirType dtype_ir_type(MlirContext context, Dtype dtype);
