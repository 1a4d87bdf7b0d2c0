/* The encoding of a block's type is a short name, such as #tt.layout2. This keeps what each name stands for.
 */
#pragma once

#include "ir/ir.h"

typedef enum EncodingKind { ENCODING_LAYOUT, ENCODING_TILE } EncodingKind;

/* The first member of a Layout and of a Tile. */
typedef struct Encoding {
    EncodingKind kind;
    MlirAttribute attribute;
} Encoding;

/* Names a new encoding, which must live in the IR's arena, and adds the description to the legend of dumps.
 */
void encoding_register(Ir *ir, Encoding *encoding, const char *description);
/* NULL if the value has no encoding of that kind. */
const void *encoding_of(const Ir *ir, MlirValue value, EncodingKind kind);
