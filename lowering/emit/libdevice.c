/* Calls into the vendor's library, and linking just the functions that they reach. */
#include "lowering/emit/libdevice.h"

#include "lowering/emit/scalar_hooks.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

typedef VEC(MlirOperation) Calls;

static LLVMTypeRef call_signature(const Code *code, MlirOperation op) {
    int count = ir_operand_count(op);
    LLVMTypeRef params[count + 1];
    for (int i = 0; i < count; i++)
        params[i] = code_type(code, ir_scalar(ir_operand(op, i)));
    return LLVMFunctionType(code_type(code, ir_scalar(ir_result(op, 0))), params, (unsigned)count, false);
}

static const char *library_symbol(const Code *code, MlirOperation call) {
    const ScalarHooks *hooks = code->target->scalar_hooks;
    const char *symbol = ir_string_attr(call, "symbol");
    return hooks->library_symbol ? hooks->library_symbol(code->ir->arena, symbol) : symbol;
}

/* Until the library is known to have it, a symbol must not be taken for an intrinsic or for one of ours. */
static const char *unchecked_name(const Code *code, MlirOperation op) {
    return arena_printf(code->ir->arena, "unchecked.%s", library_symbol(code, op));
}

LLVMValueRef libdevice_call(const Code *code, MlirOperation op, LLVMValueRef *args) {
    const ScalarHooks *hooks = code->target->scalar_hooks;
    LLVMTypeRef type = call_signature(code, op);
    LLVMValueRef result = hooks->library_stand_in
                              ? hooks->library_stand_in(code, ir_string_attr(op, "symbol"), type, args)
                              : NULL;
    if (result)
        return result;
    const char *name = unchecked_name(code, op);
    LLVMValueRef function = LLVMGetNamedFunction(code->module, name);
    if (!function)
        function = LLVMAddFunction(code->module, name, type);
    return LLVMBuildCall2(code->builder, type, function, args, (unsigned)ir_operand_count(op), "");
}

static void find_calls(const Code *code, MlirOperation parent, Calls *calls) {
    if (ir_opcode(parent) == OP_EXTERN && LLVMGetNamedFunction(code->module, unchecked_name(code, parent)))
        VEC_PUSH(code->ir->arena, calls, parent);
    for (int region = 0; region < ir_region_count(parent); region++)
        IR_EACH_OP(op, ir_body(parent, region))
            find_calls(code, op, calls);
}

/* Reads no function's body until it is linked. Errors are blamed on `call`. */
static LLVMModuleRef open_library(const Code *code, const char *path, MlirOperation call, const char *what) {
    if (!path) {
        ir_error(code->ir, call, "%s needs a library that was not found: %s", what,
                 code->target->scalar_hooks->library_advice);
        return NULL;
    }
    LLVMMemoryBufferRef buffer;
    LLVMModuleRef library;
    char *message;
    if (!LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message)) {
        /* Unlike its successor, this returns its error. The module takes the buffer over. */
        if (!LLVMGetBitcodeModuleInContext(code->context, buffer, &library, &message))
            return library;
        LLVMDisposeMemoryBuffer(buffer);
    }
    ir_error(code->ir, call, "cannot read %s: %s", path, message);
    LLVMDisposeMessage(message);
    return NULL;
}

static bool check_call(const Code *code, LLVMModuleRef library, MlirOperation call) {
    const char *symbol = library_symbol(code, call);
    LLVMValueRef function = LLVMGetNamedFunction(library, symbol);
    if (!function || LLVMIsDeclaration(function) || LLVMGetLinkage(function) == LLVMInternalLinkage)
        return ir_error(code->ir, call, "%s has no function '%s'", code->options->libdevice_path, symbol);
    if (LLVMGetNamedFunction(code->module, symbol) == code->function)
        return ir_error(code->ir, call, "the kernel has the same name as the library's '%s'", symbol);
    if (LLVMGlobalGetValueType(function) == call_signature(code, call))
        return true;
    char *type = LLVMPrintTypeToString(LLVMGlobalGetValueType(function));
    ir_error(code->ir, call, "the types of this call are not those of '%s', which is %s", symbol, type);
    LLVMDisposeMessage(type);
    return false;
}

static bool is_noinline(LLVMValueRef function) {
    unsigned kind = LLVMGetEnumAttributeKindForName("noinline", sizeof "noinline" - 1);
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind) != NULL;
}

/* The linker leaves out a linkonce function that nothing calls. It consumes the library. */
static bool link_needed(const Code *code, LLVMModuleRef library) {
    LLVMSetTarget(library, LLVMGetTarget(code->module));
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(code->module));
    for (LLVMValueRef function = LLVMGetFirstFunction(library); function;
         function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function))
            LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
    if (LLVMLinkModules2(code->module, library))
        return false;
    for (LLVMValueRef function = LLVMGetFirstFunction(code->module); function;
         function = LLVMGetNextFunction(function)) {
        if (LLVMGetLinkage(function) != LLVMLinkOnceODRLinkage)
            continue;
        LLVMSetLinkage(function, LLVMInternalLinkage);
        if (!is_noinline(function))
            code_set_attribute(function, "alwaysinline");
    }
    code->target->scalar_hooks->configure_library(code);
    return true;
}

bool libdevice_link(Code *code, bool *out_linked) {
    Calls calls = {0};
    find_calls(code, code->ir->kernel, &calls);
    *out_linked = calls.count > 0;
    if (calls.count == 0)
        return true;
    LLVMModuleRef library = open_library(code, code->options->libdevice_path, calls.items[0],
                                         ir_string_attr(calls.items[0], "symbol"));
    if (!library)
        return false;
    VEC_EACH(call, &calls) {
        if (!check_call(code, library, *call)) {
            LLVMDisposeModule(library);
            return false;
        }
        LLVMValueRef function = LLVMGetNamedFunction(code->module, unchecked_name(code, *call));
        const char *symbol = library_symbol(code, *call);
        if (function)
            LLVMSetValueName2(function, symbol, strlen(symbol));
    }
    return link_needed(code, library) ||
           ir_error(code->ir, calls.items[0], "cannot link %s", code->options->libdevice_path);
}

bool libdevice_link_file(const Code *code, const char *path, const char *what) {
    LLVMModuleRef library = open_library(code, path, code->ir->kernel, what);
    return library &&
           (link_needed(code, library) || ir_error(code->ir, code->ir->kernel, "cannot link %s", path));
}
