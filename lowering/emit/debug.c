/* Printing and assertions, through the target's hooks. */
#include "lowering/emit/debug.h"

#include "lowering/emit/casts.h"

#include <string.h>

/* LLVM's constants are unique, so a string that is already there has the very same initializer. */
LLVMValueRef emit_string(const Code *code, const char *text) {
    LLVMValueRef bytes = LLVMConstStringInContext2(code->context, text, strlen(text), false);
    LLVMValueRef global = LLVMGetFirstGlobal(code->module);
    while (global && LLVMGetInitializer(global) != bytes)
        global = LLVMGetNextGlobal(global);
    if (!global) {
        global =
            LLVMAddGlobalInAddressSpace(code->module, LLVMTypeOf(bytes), "tcc$text", ADDRESS_SPACE_GLOBAL);
        LLVMSetInitializer(global, bytes);
        LLVMSetGlobalConstant(global, true);
        LLVMSetLinkage(global, LLVMPrivateLinkage);
    }
    return LLVMConstAddrSpaceCast(global, LLVMPointerTypeInContext(code->context, 0));
}

void emit_print(Code *code, const char *format, int count, LLVMValueRef *args) {
    code->target->scalar_hooks->print(code, emit_string(code, format), count, args);
}

const char *emit_print_argument(Code *code, LLVMValueRef *in_out_value, Scalar scalar, bool is_signed,
                                bool hex) {
    LLVMValueRef x = *in_out_value;
    if (scalar_is_float(scalar) && !hex) {
        *in_out_value = cast_float(code, x, scalar, SCALAR_F64, ROUND_NEAREST_EVEN);
        return "%f";
    }
    int bits = code_bits(code, LLVMTypeOf(x));
    LLVMTypeRef promoted = code_int_type(code, bits == 64 ? 64 : 32);
    bool shows_sign = is_signed && !hex && scalar_is_integer(scalar) && scalar != SCALAR_I1;
    *in_out_value = shows_sign ? code_cast(code, LLVMSExt, x, promoted) : code_reinterpret(code, x, promoted);
    if (scalar == SCALAR_POINTER)
        return "%p";
    const char *length = bits == 64 ? "ll" : "";
    if (hex)
        return arena_printf(code->ir->arena, "0x%%0%d%sx", (bits + 3) / 4, length);
    return arena_printf(code->ir->arena, "%%%s%c", length, shows_sign ? 'd' : 'u');
}

void emit_assert(Code *code, MlirOperation op, LLVMValueRef holds, const char *message) {
    Span span = ir_location_span(code->ir, mlirOperationGetLocation(op));
    const char *file = span.source ? span.source->path : "unknown";
    int line = span.source ? diag_position(span.source, span.begin).line : 0;
    Branch failed = code_if(code, LLVMBuildNot(code->builder, holds, ""));
    code->target->scalar_hooks->fail_assertion(code, emit_string(code, message), emit_string(code, file),
                                               line, emit_string(code, code->ir->name));
    code_end_if(code, &failed);
}
