#include "ir/types.h"

#include "ir/ops.h"

#include <assert.h>
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int bits;
    MlirType (*get)(MlirContext);
    bool (*is)(MlirType);
} scalars[] = {
    [SCALAR_I1] = {"i1", 1, NULL, NULL},
    [SCALAR_I8] = {"i8", 8, NULL, NULL},
    [SCALAR_I16] = {"i16", 16, NULL, NULL},
    [SCALAR_I32] = {"i32", 32, NULL, NULL},
    [SCALAR_I64] = {"i64", 64, NULL, NULL},
    [SCALAR_E4M3] = {"f8E4M3FN", 8, mlirFloat8E4M3FNTypeGet, mlirTypeIsAFloat8E4M3FN},
    [SCALAR_E5M2] = {"f8E5M2", 8, mlirFloat8E5M2TypeGet, mlirTypeIsAFloat8E5M2},
    [SCALAR_E4M3_B8] = {"f8E4M3FNUZ", 8, mlirFloat8E4M3FNUZTypeGet, mlirTypeIsAFloat8E4M3FNUZ},
    [SCALAR_E5M2_B16] = {"f8E5M2FNUZ", 8, mlirFloat8E5M2FNUZTypeGet, mlirTypeIsAFloat8E5M2FNUZ},
    [SCALAR_E4M3_B15] = {"f8E4M3B11FNUZ", 8, mlirFloat8E4M3B11FNUZTypeGet, mlirTypeIsAFloat8E4M3B11FNUZ},
    [SCALAR_F16] = {"f16", 16, mlirF16TypeGet, mlirTypeIsAF16},
    [SCALAR_BF16] = {"bf16", 16, mlirBF16TypeGet, mlirTypeIsABF16},
    [SCALAR_F32] = {"f32", 32, mlirF32TypeGet, mlirTypeIsAF32},
    [SCALAR_F64] = {"f64", 64, mlirF64TypeGet, mlirTypeIsAF64},
    [SCALAR_POINTER] = {"ptr", 64, NULL, NULL},
};

int scalar_bits(Scalar scalar) {
    return scalars[scalar].bits;
}

int scalar_bytes(Scalar scalar) {
    return (scalars[scalar].bits + 7) / 8;
}

bool scalar_is_integer(Scalar scalar) {
    return scalar <= SCALAR_I64;
}

bool scalar_is_float(Scalar scalar) {
    return scalars[scalar].get;
}

bool scalar_is_fp8(Scalar scalar) {
    return scalar_is_float(scalar) && scalars[scalar].bits == 8;
}

Scalar scalar_integer(int bits) {
    Scalar scalar = SCALAR_I1;
    while (scalars[scalar].bits != bits)
        scalar++;
    assert(scalar_is_integer(scalar));
    return scalar;
}

const char *scalar_name(Scalar scalar) {
    return scalars[scalar].name;
}

int64_t shape_elements(const Shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (__builtin_mul_overflow(count, shape->extents[axis], &count))
            return INT64_MAX;
    return count;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && memcmp(a->extents, b->extents, a->rank * sizeof(int)) == 0;
}

Shape shape_without_axis(const Shape *shape, int axis) {
    Shape result = {0};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis)
            result.extents[result.rank++] = shape->extents[i];
    return result;
}

Shape shape_with_axis(const Shape *shape, int axis, int extent) {
    assert(shape->rank < IR_MAX_RANK);
    Shape result = {.rank = shape->rank + 1};
    for (int i = 0; i < result.rank; i++)
        result.extents[i] = i == axis ? extent : shape->extents[i - (i > axis)];
    return result;
}

MlirType ir_scalar_type(MlirContext context, Scalar scalar) {
    assert(scalar != SCALAR_POINTER);
    return scalars[scalar].get ? scalars[scalar].get(context)
                               : mlirIntegerTypeGet(context, scalars[scalar].bits);
}

MlirType ir_pointer_type(MlirType pointee) {
    Scalar scalar = ir_type_scalar(pointee);
    MlirStringRef inner =
        scalar == SCALAR_POINTER ? mlirOpaqueTypeGetData(pointee) : ir_string_ref(scalar_name(scalar));
    char *text;
    int length = asprintf(&text, "ptr<%.*s>", (int)inner.length, inner.data);
    assert(length > 0);
    MlirType type = mlirOpaqueTypeGet(mlirTypeGetContext(pointee), ir_string_ref("tt"),
                                      mlirStringRefCreate(text, length));
    free(text);
    return type;
}

MlirType ir_pointee_type(MlirType type) {
    MlirStringRef text = mlirOpaqueTypeGetData(ir_element_type(type));
    MlirStringRef inner = mlirStringRefCreate(text.data + strlen("ptr<"), text.length - strlen("ptr<>"));
    for (Scalar scalar = 0; scalar < SCALAR_POINTER; scalar++)
        if (mlirStringRefEqual(inner, ir_string_ref(scalar_name(scalar))))
            return ir_scalar_type(mlirTypeGetContext(type), scalar);
    return mlirOpaqueTypeGet(mlirTypeGetContext(type), ir_string_ref("tt"), inner);
}

MlirType ir_encoded_type(MlirType element, const Shape *shape, MlirAttribute encoding) {
    int64_t extents[IR_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        extents[axis] = shape->extents[axis];
    return shape->rank ? mlirRankedTensorTypeGet(shape->rank, extents, element, encoding) : element;
}

MlirType ir_block_type(MlirType element, const Shape *shape) {
    return ir_encoded_type(element, shape, mlirAttributeGetNull());
}

MlirAttribute ir_type_encoding(MlirType type) {
    return mlirTypeIsARankedTensor(type) ? mlirRankedTensorTypeGetEncoding(type) : mlirAttributeGetNull();
}

MlirType ir_with_element(MlirType like, MlirType element) {
    Shape shape = ir_type_shape(like);
    return ir_encoded_type(element, &shape, ir_type_encoding(like));
}

MlirType ir_element_type(MlirType type) {
    return mlirTypeIsARankedTensor(type) ? mlirShapedTypeGetElementType(type) : type;
}

Scalar ir_type_scalar(MlirType type) {
    type = ir_element_type(type);
    if (mlirTypeIsAInteger(type))
        return scalar_integer((int)mlirIntegerTypeGetWidth(type));
    for (Scalar scalar = SCALAR_F64; !mlirTypeIsAOpaque(type) && scalars[scalar].is; scalar--)
        if (scalars[scalar].is(type))
            return scalar;
    return SCALAR_POINTER;
}

Shape ir_type_shape(MlirType type) {
    Shape shape = {.rank = mlirTypeIsARankedTensor(type) ? (int)mlirShapedTypeGetRank(type) : 0};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] = (int)mlirShapedTypeGetDimSize(type, axis);
    return shape;
}

bool ir_is_block(MlirValue value) {
    return mlirTypeIsARankedTensor(ir_type(value));
}

int ir_pointee_bytes(MlirValue pointer) {
    return scalar_bytes(ir_type_scalar(ir_pointee_type(ir_type(pointer))));
}
