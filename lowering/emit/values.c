/* The registers that hold each value of the IR. */
#include "lowering/emit/emitter.h"

LLVMValueRef *emit_array(const Emitter *e, int count) {
    return ARENA_NEW(e->ir->arena, LLVMValueRef, count);
}

const Layout *emit_layout(const Emitter *e, MlirValue value) {
    const Layout *layout = layout_of(e->ir, value);
    return layout ? layout : e->scalar_layout;
}

LLVMTypeRef emit_type(const Emitter *e, MlirValue value) {
    return code_type(&e->code, ir_scalar(value));
}

LLVMValueRef *emit_values(const Emitter *e, MlirValue value) {
    return table_get(&e->values, value.ptr);
}

LLVMValueRef emit_scalar(const Emitter *e, MlirValue value) {
    return emit_values(e, value)[0];
}

void emit_alias(Emitter *e, MlirValue value, LLVMValueRef *registers) {
    table_set(&e->values, value.ptr, (const void *)registers);
}

LLVMValueRef *emit_define(Emitter *e, MlirValue value) {
    LLVMValueRef *registers = emit_array(e, emit_layout(e, value)->count);
    emit_alias(e, value, registers);
    return registers;
}
