/* The table of dtypes, their spellings and their promotion. */
#include "frontend/dtype.h"

#include <assert.h>
#include <string.h>

// clang-format off
const NamedDtype named_dtypes[] = {
    {"int1",        "int1",     "u1",       {SCALAR_I1,  .is_unsigned = true}, 0, 0},
    {"int8",        "int8",     "i8",       {.scalar = SCALAR_I8},             0, 0},
    {"int16",       "int16",    "i16",      {.scalar = SCALAR_I16},            0, 0},
    {"int32",       "int32",    "i32",      {.scalar = SCALAR_I32},            0, 0},
    {"int64",       "int64",    "i64",      {.scalar = SCALAR_I64},            0, 0},
    {"uint8",       "uint8",    "u8",       {SCALAR_I8,  .is_unsigned = true}, 0, 0},
    {"uint16",      "uint16",   "u16",      {SCALAR_I16, .is_unsigned = true}, 0, 0},
    {"uint32",      "uint32",   "u32",      {SCALAR_I32, .is_unsigned = true}, 0, 0},
    {"uint64",      "uint64",   "u64",      {SCALAR_I64, .is_unsigned = true}, 0, 0},
    {"float8e4nv",  "fp8e4nv",  "fp8e4nv",  {.scalar = SCALAR_E4M3},           3, 7},
    {"float8e5",    "fp8e5",    "fp8e5",    {.scalar = SCALAR_E5M2},           2, 15},
    {"float8e4b8",  "fp8e4b8",  "fp8e4b8",  {.scalar = SCALAR_E4M3_B8},        3, 8},
    {"float8e5b16", "fp8e5b16", "fp8e5b16", {.scalar = SCALAR_E5M2_B16},       2, 16},
    {"float8e4b15", "fp8e4b15", "fp8e4b15", {.scalar = SCALAR_E4M3_B15},       3, 15},
    {"float16",     "fp16",     "fp16",     {.scalar = SCALAR_F16},            10, 15},
    {"bfloat16",    "bf16",     "bf16",     {.scalar = SCALAR_BF16},           7, 127},
    {"float32",     "fp32",     "fp32",     {.scalar = SCALAR_F32},            23, 127},
    {"float64",     "fp64",     "fp64",     {.scalar = SCALAR_F64},            52, 1023},
    {0},
};
// clang-format on

const NamedDtype *dtype_row(Dtype dtype) {
    const NamedDtype *row = named_dtypes;
    bool is_unsigned = dtype.is_unsigned || dtype.scalar == SCALAR_I1;
    while (row->name && (row->dtype.scalar != dtype.scalar || row->dtype.is_unsigned != is_unsigned))
        row++;
    assert(row->name);
    return row;
}

bool dtype_parse(const char *spelling, Dtype *out_dtype) {
    size_t depth = strspn(spelling, "*");
    bool read_only = depth > 0 && spelling[depth] == 'k';
    const char *element = spelling + depth + read_only;
    if (strcmp(element, "i1") == 0)
        element = "u1";
    for (const NamedDtype *row = named_dtypes; row->name && depth <= DTYPE_MAX_POINTER_DEPTH; row++)
        if (strcmp(element, row->spelling) == 0) {
            *out_dtype = (Dtype){row->dtype.scalar, row->dtype.is_unsigned, read_only, depth};
            return true;
        }
    return false;
}

const char *dtype_spelling(Arena *arena, Dtype dtype) {
    Text text = {.arena = arena};
    for (int i = 0; i < dtype.pointer_depth; i++)
        text_append(&text, "*", 1);
    text_printf(&text, "%s%s", dtype.read_only ? "k" : "", dtype_row(dtype)->spelling);
    return text.chars;
}

const char *dtype_name(Arena *arena, Dtype dtype) {
    if (!dtype.pointer_depth)
        return dtype_row(dtype)->name;
    return arena_printf(arena, "%spointer<%s>", dtype.read_only ? "const_" : "",
                        dtype_name(arena, dtype_pointee(dtype)));
}

bool dtype_equal(Dtype a, Dtype b) {
    return a.scalar == b.scalar && a.is_unsigned == b.is_unsigned && a.read_only == b.read_only &&
           a.pointer_depth == b.pointer_depth;
}

DtypeKind dtype_kind(Dtype dtype) {
    if (dtype.pointer_depth)
        return KIND_POINTER;
    if (dtype.scalar == SCALAR_I1)
        return KIND_BOOL;
    return scalar_is_float(dtype.scalar) ? KIND_FLOAT : KIND_INTEGER;
}

bool dtype_is_int(Dtype dtype) {
    return dtype_kind(dtype) <= KIND_INTEGER;
}

bool dtype_is_signed(Dtype dtype) {
    return dtype_kind(dtype) == KIND_INTEGER && !dtype.is_unsigned;
}

bool dtype_is_float(Dtype dtype) {
    return dtype_kind(dtype) == KIND_FLOAT;
}

bool dtype_is_fp8(Dtype dtype) {
    return dtype_is_float(dtype) && dtype_bits(dtype) == 8;
}

bool dtype_is_half(Dtype dtype) {
    return dtype_is_float(dtype) && dtype_bits(dtype) == 16;
}

bool dtype_is(Dtype dtype, Scalar scalar) {
    return !dtype.pointer_depth && dtype.scalar == scalar;
}

int dtype_bits(Dtype dtype) {
    return dtype.pointer_depth ? 64 : scalar_bits(dtype.scalar);
}

__int128 dtype_min(Dtype dtype) {
    return dtype.is_unsigned ? 0 : -dtype_max(dtype) - 1;
}

__int128 dtype_max(Dtype dtype) {
    return ((__int128)1 << (dtype_bits(dtype) - !dtype.is_unsigned)) - 1;
}

Dtype dtype_integer(int bits, bool is_unsigned) {
    return (Dtype){.scalar = scalar_integer(bits), .is_unsigned = is_unsigned || bits == 1};
}

Dtype dtype_pointer_to(Dtype pointee) {
    pointee.pointer_depth++;
    pointee.read_only = false;
    return pointee;
}

Dtype dtype_pointee(Dtype pointer) {
    pointer.pointer_depth--;
    pointer.read_only = false;
    return pointer;
}

Dtype dtype_in_memory(Dtype dtype) {
    return dtype_is(dtype, SCALAR_I1) ? DTYPE_OF(SCALAR_I8) : dtype;
}

Dtype dtype_promote_integers(Dtype a, Dtype b) {
    if (dtype_bits(a) != dtype_bits(b))
        return dtype_bits(a) > dtype_bits(b) ? a : b;
    return a.is_unsigned ? a : b;
}

bool dtype_promote(Dtype a, Dtype b, Dtype *out_dtype) {
    static const Scalar winners[] = {SCALAR_F64, SCALAR_F32, SCALAR_F16};
    for (int i = 0; i < COUNT_OF(winners); i++)
        if (a.scalar == winners[i] || b.scalar == winners[i]) {
            *out_dtype = DTYPE_OF(winners[i]);
            return true;
        }
    if (dtype_equal(a, b))
        *out_dtype = a;
    else if (a.scalar == SCALAR_BF16 || b.scalar == SCALAR_BF16)
        *out_dtype = DTYPE_OF(SCALAR_F32);
    else if (dtype_is_fp8(a) && dtype_is_fp8(b))
        *out_dtype = DTYPE_OF(SCALAR_F16);
    else if (dtype_is_int(a) && dtype_is_int(b))
        *out_dtype = dtype_promote_integers(a, b);
    else
        return false;
    return true;
}

MlirType dtype_ir_type(MlirContext context, Dtype dtype) {
    if (!dtype.pointer_depth)
        return ir_scalar_type(context, dtype.scalar);
    return ir_pointer_type(dtype_ir_type(context, dtype_in_memory(dtype_pointee(dtype))));
}
