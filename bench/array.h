/* Arrays on the host, of any element type that a kernel can point at. */
#pragma once

#include "runtime/internal.h"

enum { ARRAY_MAX_RANK = 64 };

typedef struct ElementType {
    const char *name; /* as a signature spells it */
    const char *alias;
    Scalar scalar;
    int bytes;
    char kind;     /* as NumPy has it: 'b', 'i', 'u' or 'f' */
    bool in_numpy; /* bf16 and fp8 are not */
} ElementType;

/* Row-major. */
typedef struct Array {
    const ElementType *type;
    int rank;
    size_t extents[ARRAY_MAX_RANK];
    size_t count;
    void *data;
} Array;

typedef enum Fill { FILL_ZEROS, FILL_ONES, FILL_RANDN, FILL_ARANGE } Fill;

/* By its name or its alias; NULL if there is none. */
const ElementType *element_type_find(const char *name);
/* NULL past the last. */
const ElementType *element_type_at(int index);

/* Sets `count` from the extents. False if the array would be absurdly large. */
bool array_measure(Array *array);
/* Gives an array that has a type and a shape its count, and data that is all zeros. */
tcc_status *array_allocate(Array *array);
void array_deinitialize(Array *array);

static inline size_t array_bytes(const Array *array) {
    return array->count * array->type->bytes;
}

/* An element's bits. Those of a signed integer are sign-extended. */
uint64_t array_bits(const Array *array, size_t index);
double array_value(const Array *array, size_t index);
/* A value as an element of `type`. Floats round to nearest; integers round, and then wrap. */
uint64_t element_bits(const ElementType *type, double value);

/* Random values are normal with deviation `scale`, and depend only on `seed`. An unsigned type takes their
 * magnitude, and a boolean their sign. */
void array_fill(Array *array, Fill fill, uint64_t seed, double scale);
/* The same values in another type. */
tcc_status *array_convert(const Array *array, const ElementType *type, Array *out_array);
