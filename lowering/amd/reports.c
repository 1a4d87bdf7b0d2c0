/* Printing and assertions. A message goes to the host in parts, through AMD's library ockl. */
#include "lowering/amd/amd.h"
#include "lowering/emit/debug.h"
#include "lowering/emit/libdevice.h"

#include <string.h>

enum { ARGUMENTS_IN_A_PART = 7 };

static const char append_string_name[] = "__ockl_fprintf_append_string_n",
                  append_arguments_name[] = "__ockl_fprintf_append_args";

static LLVMValueRef begin(const Code *code, const char *stream) {
    return code_call(code, arena_printf(code->ir->arena, "__ockl_fprintf_%s_begin", stream),
                     code_int_type(code, 64), 0, NULL);
}

/* `string` is a cast of a constant array, which ends in its zero byte. */
static LLVMValueRef append_string(const Code *code, LLVMValueRef message, LLVMValueRef string, bool is_last) {
    uint64_t size = LLVMGetArrayLength2(LLVMGlobalGetValueType(LLVMGetOperand(string, 0)));
    LLVMValueRef args[] = {message, string, code_int(code, 64, size), code_i32(code, is_last)};
    return code_call(code, append_string_name, LLVMTypeOf(message), COUNT_OF(args), args);
}

static LLVMValueRef append_arguments(const Code *code, LLVMValueRef message, const LLVMValueRef *values,
                                     int count, bool is_last) {
    LLVMValueRef args[ARGUMENTS_IN_A_PART + 3] = {message, code_i32(code, count)};
    for (int i = 0; i < ARGUMENTS_IN_A_PART; i++)
        args[2 + i] =
            i < count ? code_reinterpret(code, values[i], LLVMTypeOf(message)) : code_int(code, 64, 0);
    args[COUNT_OF(args) - 1] = code_i32(code, is_last);
    return code_call(code, append_arguments_name, LLVMTypeOf(message), COUNT_OF(args), args);
}

void amd_print(const Code *code, LLVMValueRef format, int count, LLVMValueRef *args) {
    LLVMValueRef message = append_string(code, begin(code, "stdout"), format, count == 0);
    for (; count > 0; count -= ARGUMENTS_IN_A_PART, args += ARGUMENTS_IN_A_PART) {
        bool is_last = count <= ARGUMENTS_IN_A_PART;
        message = append_arguments(code, message, args, is_last ? count : ARGUMENTS_IN_A_PART, is_last);
    }
}

void amd_fail_assertion(const Code *code, LLVMValueRef message, LLVMValueRef file, int line,
                        LLVMValueRef function) {
    LLVMValueRef format = emit_string(code, "%s:%u: %s: assertion failed: %s\n");
    LLVMValueRef report = append_string(code, begin(code, "stderr"), format, false);
    report = append_string(code, report, file, false);
    report = append_arguments(code, report, (LLVMValueRef[]){code_i32(code, line)}, 1, false);
    report = append_string(code, report, function, false);
    append_string(code, report, message, true);
    code_call(code, "llvm.trap", code_void_type(code), 0, NULL);
}

/* A copy of these at every element's report would take minutes to compile. */
static void keep_out_of_line(const Code *code) {
    unsigned always = LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
    for (LLVMValueRef function = LLVMGetFirstFunction(code->module); function;
         function = LLVMGetNextFunction(function)) {
        size_t length;
        if (strncmp(LLVMGetValueName2(function, &length), "__ockl_fprintf_", strlen("__ockl_fprintf_")) != 0)
            continue;
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, always);
        code_set_attribute(function, "noinline");
    }
}

/* ockl lies beside ocml. */
bool amd_link_reports(const Code *code) {
    if (!LLVMGetNamedFunction(code->module, append_string_name))
        return true;
    const char *ocml = code->options->libdevice_path;
    const char *path =
        ocml ? arena_printf(code->ir->arena, "%.*sockl.bc", (int)(basename(ocml) - ocml), ocml) : NULL;
    if (!libdevice_link_file(code, path, "printing or asserting"))
        return false;
    keep_out_of_line(code);
    return true;
}
