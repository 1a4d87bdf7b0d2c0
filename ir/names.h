/* What values are called in listings. A variable's name rides in the location of the op that computes it, so
 * it survives cloning and no pass can depend on it. */
#pragma once

#include "ir/ir.h"

/* Notes that the source assigns `value` to a variable. The first name stays. */
void ir_name_value(const Ir *ir, MlirValue value, const char *name);
/* The source's variable that holds `value`, or NULL. Several values may have the same one. */
const char *ir_variable_of(MlirValue value);

/* What a listing of the IR, as it is now, calls each value: "%row", "%row_1" or "%7". */
typedef struct ValueNames {
    Table names;
} ValueNames;

ValueNames ir_value_names(Ir *ir);
/* A constant goes by its value: "1024", "0.5", "-inf", "true". */
const char *ir_value_name(const ValueNames *names, MlirValue value);
/* The same for a constant or a splat of one, and NULL for any other value. */
const char *ir_constant_text(Arena *arena, MlirValue value);
