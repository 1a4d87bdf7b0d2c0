#include "lowering/layout/encoding.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <string.h>

void encoding_register(Ir *ir, Encoding *encoding, const char *description) {
    const char *name = arena_printf(ir->arena, "%s%d", encoding->kind == ENCODING_TILE ? "tile" : "layout",
                                    ir->encoding_count++);
    encoding->attribute = mlirOpaqueAttrGet(ir->context, ir_string_ref("tt"), (intptr_t)strlen(name), name,
                                            mlirNoneTypeGet(ir->context));
    table_set(&ir->encodings, encoding->attribute.ptr, encoding);
    text_printf(&ir->legend, "// #tt.%s: %s\n", name, description);
}

const void *encoding_of(const Ir *ir, MlirValue value, EncodingKind kind) {
    MlirAttribute attribute = ir_type_encoding(ir_type(value));
    const Encoding *encoding = attribute.ptr ? table_get(&ir->encodings, attribute.ptr) : NULL;
    return encoding && encoding->kind == kind ? encoding : NULL;
}
