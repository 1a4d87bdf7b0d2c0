/* NumPy's .npy files. */
#pragma once

#include "bench/array.h"

/* Gives a row-major array in the host's byte order. `wanted` may be NULL. If not, the values are converted to
 * it, and raw elements of its size, as which NumPy saves bf16 and fp8, are taken as they are. */
tcc_status *npy_read(Arena *arena, const char *path, const ElementType *wanted, Array *out_array);

/* A type that NumPy lacks is written as float32, which holds each of its values. */
tcc_status *npy_write(Arena *arena, const char *path, const Array *array);
