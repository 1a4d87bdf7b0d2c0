/* tt.print and tt.assert. Each element is reported once, by its owner. */
#include "lowering/emit/debug.h"
#include "lowering/emit/threads.h"

#include <stdio.h>

static void append_escaped(Text *format, const char *text) {
    for (; *text; text++)
        text_append(format, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
}

/* Triton's form: `pid (0, 0, 0) idx ( 3) prefix(operand 1) 42`. */
static void print_element(Emitter *e, MlirOperation op, int operand, const Layout *layout, int number) {
    Code *code = &e->code;
    Text format = {.arena = e->ir->arena};
    LLVMValueRef args[GRID_AXES + IR_MAX_RANK + 1];
    int count = 0;
    for (; count < GRID_AXES; count++)
        args[count] = e->hooks->program_id(code, count);
    text_printf(&format, "pid (%%u, %%u, %%u)%s", operand < 0 ? "" : " idx (");
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        text_printf(&format, "%s%%%du", axis ? ", " : "",
                    snprintf(NULL, 0, "%d", layout->shape.extents[axis] - 1));
        args[count++] = emit_coordinate(e, &layout->shape, &layout->threads, layout->indices[number], axis);
    }
    text_printf(&format, "%s", operand < 0 ? "" : ")");
    append_escaped(&format, ir_string_attr(op, "prefix"));
    if (ir_operand_count(op) > 1)
        text_printf(&format, "(operand %d) ", operand);
    if (operand >= 0) {
        int *is_signed = ARENA_NEW(e->ir->arena, int, ir_operand_count(op));
        ir_array_attr(op, "signed", is_signed, ir_operand_count(op));
        args[count] = emit_values(e, ir_operand(op, operand))[number];
        text_printf(&format, "%s",
                    emit_print_argument(code, &args[count++], ir_scalar(ir_operand(op, operand)),
                                        is_signed[operand], ir_int_attr(op, "hex")));
    }
    text_printf(&format, "\n");
    Branch owner = code_if(code, emit_owns(e, layout, layout->indices[number]));
    emit_print(code, format.chars, count, args);
    code_end_if(code, &owner);
}

void emit_print_op(Emitter *e, MlirOperation op) {
    if (!ir_operand_count(op))
        print_element(e, op, -1, e->scalar_layout, 0);
    for (int operand = 0; operand < ir_operand_count(op); operand++) {
        const Layout *layout = emit_layout(e, ir_operand(op, operand));
        for (int number = 0; number < layout->count; number++)
            print_element(e, op, operand, layout, number);
    }
}

void emit_assert_op(Emitter *e, MlirOperation op) {
    const Layout *layout = emit_layout(e, ir_operand(op, 0));
    LLVMValueRef holds = NULL;
    for (int number = 0; number < layout->count; number++) {
        LLVMValueRef condition = emit_values(e, ir_operand(op, 0))[number];
        holds = code_both(&e->code, holds,
                          code_select(&e->code, emit_owns(e, layout, layout->indices[number]), condition,
                                      code_int(&e->code, 1, 1)));
    }
    emit_assert(&e->code, op, holds, ir_string_attr(op, "message"));
}
