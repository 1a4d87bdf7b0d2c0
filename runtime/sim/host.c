/* The JIT, and the library functions that the host's code generator may call. */
#include "runtime/sim/host.h"

#include "runtime/floats.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

/* On x86-64 a 16-bit float travels in the low bits of a float's register. */
typedef union Narrow {
    float passed;
    uint32_t bits;
} Narrow;

static float double_to_f16(double x) {
    return (Narrow){.bits = float_encode(&float_f16, x, ROUND_EVEN, false)}.passed;
}

static float double_to_bf16(double x) {
    return (Narrow){.bits = float_encode(&float_bf16, x, ROUND_EVEN, false)}.passed;
}

static float float_to_f16(float x) {
    return double_to_f16(x);
}

static float float_to_bf16(float x) {
    return double_to_bf16(x);
}

static float f16_to_float(float x) {
    return (float)float_decode(&float_f16, (Narrow){x}.bits);
}

typedef void Function(void);
#define SAME_NAME(name) {#name, (Function *)(name)}
#define BOTH_WIDTHS(name) SAME_NAME(name), SAME_NAME(name##f)

static const struct {
    const char *name;
    Function *function;
} library[] = {
    {"__truncdfhf2", (Function *)double_to_f16},
    {"__truncdfbf2", (Function *)double_to_bf16},
    {"__truncsfhf2", (Function *)float_to_f16},
    {"__truncsfbf2", (Function *)float_to_bf16},
    {"__extendhfsf2", (Function *)f16_to_float},
    SAME_NAME(memcpy),
    SAME_NAME(memset),
    BOTH_WIDTHS(fma),
    BOTH_WIDTHS(fmod),
    BOTH_WIDTHS(floor),
    BOTH_WIDTHS(ceil),
    BOTH_WIDTHS(trunc),
    BOTH_WIDTHS(round),
    BOTH_WIDTHS(roundeven),
    BOTH_WIDTHS(rint),
    BOTH_WIDTHS(nearbyint),
    BOTH_WIDTHS(exp),
    BOTH_WIDTHS(exp2),
    BOTH_WIDTHS(log),
    BOTH_WIDTHS(log2),
    BOTH_WIDTHS(log10),
    BOTH_WIDTHS(sin),
    BOTH_WIDTHS(cos),
    BOTH_WIDTHS(sincos),
    BOTH_WIDTHS(tanh),
    BOTH_WIDTHS(ldexp),
    BOTH_WIDTHS(frexp),
};

static bool succeeded(LLVMErrorRef error, SimFailure *failure) {
    if (!error)
        return true;
    char *message = LLVMGetErrorMessage(error);
    if (failure->status == SIM_OK)
        sim_fail(failure, SIM_UNSUPPORTED, "the kernel cannot be compiled for the host: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static void initialize_host_target(void) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

static LLVMTargetMachineRef create_host_machine(void) {
    char *triple = LLVMGetDefaultTargetTriple(), *host_features = LLVMGetHostCPUFeatures();
    /* The host's own conversions to bfloat flush subnormals. */
    char features[8192];
    snprintf(features, sizeof features, "%s,-avx512f,-avxneconvert", host_features);
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(LLVMGetTargetFromName("x86-64"), triple, "x86-64", features,
                                LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMDisposeMessage(host_features);
    LLVMDisposeMessage(triple);
    return machine;
}

static LLVMErrorRef define_library(LLVMOrcLLJITRef jit) {
    LLVMOrcCSymbolMapPair symbols[COUNT_OF(library)];
    for (int i = 0; i < COUNT_OF(library); i++)
        symbols[i] = (LLVMOrcCSymbolMapPair){
            LLVMOrcLLJITMangleAndIntern(jit, library[i].name),
            {(uintptr_t)library[i].function,
             {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0}}};
    return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                                 LLVMOrcAbsoluteSymbols(symbols, COUNT_OF(library)));
}

LLVMOrcLLJITRef sim_create_jit(SimFailure *failure) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_host_target);
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
        builder, LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(create_host_machine()));
    LLVMOrcLLJITRef jit;
    if (!succeeded(LLVMOrcCreateLLJIT(&jit, builder), failure))
        return NULL;
    LLVMCantFail(define_library(jit));
    return jit;
}

bool sim_add_module(LLVMOrcLLJITRef jit, LLVMModuleRef module, LLVMContextRef context, SimFailure *failure) {
    LLVMOrcThreadSafeContextRef owner = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
    LLVMOrcThreadSafeModuleRef owned = LLVMOrcCreateNewThreadSafeModule(module, owner);
    LLVMOrcDisposeThreadSafeContext(owner);
    return succeeded(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit), owned), failure);
}

static void record_error(void *failure, LLVMErrorRef error) {
    if (failure)
        succeeded(error, failure);
    else
        LLVMConsumeError(error);
}

bool sim_find_symbol(LLVMOrcLLJITRef jit, const char *name, uint64_t *out_address, SimFailure *failure) {
    /* The cause of a failed look-up goes to the session, which would print it. */
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(jit);
    LLVMOrcExecutionSessionSetErrorReporter(session, record_error, failure);
    bool found = succeeded(LLVMOrcLLJITLookup(jit, out_address, name), failure);
    LLVMOrcExecutionSessionSetErrorReporter(session, record_error, NULL);
    return found;
}
