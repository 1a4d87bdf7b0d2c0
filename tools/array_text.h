/* Arrays as the command line names them, and as it prints them. */
#pragma once

#include "bench/array.h"

/* Whether a VALUE is meant as FILE.npy[:DTYPE] or zeros|ones|randn|arange:DTYPE:SHAPE. */
bool array_text_names_array(const char *text);
/* Whether it is empty:DTYPE:SHAPE, which loads as zeros but stands for memory that nothing has written. */
bool array_text_is_empty(const char *text);
/* Loads or makes the array that such a value names. */
tcc_status *array_text_load(Arena *arena, const char *text, uint64_t seed, Array *out_array);

/* To standard output. A large array shows only its edges. */
void array_text_print(const char *name, const Array *array);
