/* Loading a kernel: retarget its module, rewrite it, give it an entry point and compile it. */
#include "runtime/sim/host.h"
#include "runtime/sim/memory.h"
#include "runtime/sim/rewrite.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CLUSTER_WARPS = 64 }; /* the race detector has a bit for each */

static const Model *const models[] = {&sim_nvidia_model, &sim_amd_model};
static const char entry_name[] = "sim.entry";

static const char *variable_name(Arena *arena, int index) {
    return arena_printf(arena, "sim.variable.%d", index);
}

static bool check_plan(SimKernel *kernel, SimFailure *failure) {
    const Target *target = kernel->target;
    for (int i = 0; i < COUNT_OF(models); i++)
        if (!strcmp(models[i]->backend, target->backend))
            kernel->model = models[i];
    if (!kernel->model)
        return sim_fail(failure, SIM_UNSUPPORTED, "the simulator does not model %s", target->name);
    if (kernel->threads <= 0 || kernel->threads > target->max_threads || kernel->threads % target->warp_size)
        return sim_fail(failure, SIM_ILLEGAL, "a program on %s cannot have %d threads", target->name,
                        kernel->threads);
    if (kernel->shared_bytes < 0 || kernel->shared_bytes > target->max_shared_bytes)
        return sim_fail(failure, SIM_ILLEGAL, "a program on %s cannot have %d bytes of shared memory",
                        target->name, kernel->shared_bytes);
    if (!kernel->model->check_tensor_map && (kernel->tensor_map_count || kernel->cluster_size > 1))
        return sim_fail(failure, SIM_ILLEGAL, "%s has no tensor maps and no clusters", target->name);
    if (kernel->threads / target->warp_size * kernel->cluster_size > MAX_CLUSTER_WARPS)
        return sim_fail(failure, SIM_UNSUPPORTED, "the simulator does not model clusters of over %d warps",
                        MAX_CLUSTER_WARPS);
    return true;
}

/* Shared memory gets its fixed address. Other variables get names by which to find where the JIT puts them.
 */
static bool place_variables(Rewriter *rewriter) {
    SimKernel *kernel = rewriter->kernel;
    for (LLVMValueRef each = LLVMGetFirstGlobal(rewriter->module); each; each = LLVMGetNextGlobal(each)) {
        const char *name = sim_value_name(each);
        bool is_shared = LLVMGetPointerAddressSpace(LLVMTypeOf(each)) == ADDRESS_SPACE_SHARED;
        if (sim_starts_with(name, "llvm."))
            continue;
        if (is_shared != (bool)LLVMIsDeclaration(each))
            return sim_refuse(rewriter, "the simulator does not model the %s variable '%s'",
                              is_shared ? "static shared" : "external", name);
        if (is_shared) {
            LLVMValueRef base =
                LLVMConstInt(LLVMInt64TypeInContext(rewriter->context), SIM_SHARED_BASE, false);
            LLVMReplaceAllUsesWith(each, LLVMConstIntToPtr(base, LLVMTypeOf(each)));
            continue;
        }
        name = variable_name(rewriter->scratch, kernel->variables.count);
        LLVMSetValueName2(each, name, strlen(name));
        LLVMSetLinkage(each, LLVMExternalLinkage);
        LLVMSetGlobalConstant(each, false); /* a stray store must not crash the host */
        uint64_t size =
            LLVMABISizeOfType(LLVMGetModuleDataLayout(rewriter->module), LLVMGlobalGetValueType(each));
        VEC_PUSH(&kernel->arena, &kernel->variables, (SimRange){.size = size});
    }
    return true;
}

static void retarget_functions(LLVMModuleRef module) {
    static const char *const attributes[] = {"target-cpu", "target-features", "denormal-fp-math",
                                             "denormal-fp-math-f32"};
    for (LLVMValueRef each = LLVMGetFirstFunction(module); each; each = LLVMGetNextFunction(each)) {
        for (int i = 0; i < COUNT_OF(attributes); i++)
            LLVMRemoveStringAttributeAtIndex(each, LLVMAttributeFunctionIndex, attributes[i],
                                             strlen(attributes[i]));
        /* A kernel called `floor` must not stand in for the library's. */
        if (!LLVMIsDeclaration(each)) {
            LLVMSetLinkage(each, LLVMPrivateLinkage);
            LLVMSetValueName2(each, "", 0);
        }
    }
}

static LLVMValueRef byte_offset(const Rewriter *rewriter, LLVMValueRef pointer, size_t offset) {
    LLVMValueRef index = LLVMConstInt(LLVMInt64TypeInContext(rewriter->context), offset, false);
    return LLVMBuildGEP2(rewriter->builder, LLVMInt8TypeInContext(rewriter->context), pointer, &index, 1, "");
}

/* A parameter that is passed in memory is a tensor map. The kernel gets the address of its TensorMapSpec. */
static bool add_entry(Rewriter *rewriter, LLVMValueRef function) {
    LLVMBuilderRef builder = rewriter->builder;
    LLVMTypeRef pointer = LLVMPointerTypeInContext(rewriter->context, 0), parameters[] = {pointer, pointer};
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(rewriter->context), parameters, 2, false);
    LLVMValueRef entry = LLVMAddFunction(rewriter->module, entry_name, type);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(rewriter->context, entry, ""));
    LLVMSetCurrentDebugLocation2(builder, NULL);

    unsigned by_value = LLVMGetEnumAttributeKindForName("byval", strlen("byval"));
    int count = (int)LLVMCountParams(function), words = 0, maps = 0;
    LLVMValueRef *args = ARENA_NEW(rewriter->scratch, LLVMValueRef, count);
    for (int i = 0; i < count; i++) {
        LLVMTypeRef parameter = LLVMTypeOf(LLVMGetParam(function, i));
        if (LLVMGetEnumAttributeAtIndex(function, i + 1, by_value)) {
            LLVMRemoveEnumAttributeAtIndex(function, i + 1, by_value);
            LLVMValueRef map = byte_offset(rewriter, LLVMGetParam(entry, 1), maps++ * sizeof(TensorMapSpec));
            args[i] = LLVMBuildPointerCast(builder, map, parameter, "");
        } else if (sim_fits_word(rewriter, parameter)) {
            LLVMValueRef word = byte_offset(rewriter, LLVMGetParam(entry, 0), words++ * sizeof(uint64_t));
            args[i] = LLVMBuildLoad2(builder, parameter, word, "");
        } else {
            return sim_refuse(rewriter, "parameter %d of the kernel does not fit in 64 bits", i);
        }
    }
    LLVMSetFunctionCallConv(function, LLVMCCallConv);
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, args, count, "");
    LLVMBuildRetVoid(builder);
    return maps == rewriter->kernel->tensor_map_count ||
           sim_refuse(rewriter, "the kernel takes %d tensor maps, but its plan has %d", maps,
                      rewriter->kernel->tensor_map_count);
}

static bool rewrite_module(Rewriter *rewriter, const char *name) {
    LLVMModuleRef module = rewriter->module;
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (!function || LLVMIsDeclaration(function))
        return sim_refuse(rewriter, "the module has no kernel called '%s'", name);
    LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(rewriter->kernel->jit));
    LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(rewriter->kernel->jit));
    retarget_functions(module);
    if (!place_variables(rewriter) || !sim_rewrite_functions(rewriter) || !add_entry(rewriter, function))
        return false;
    LLVMStripModuleDebugInfo(module);
    return true;
}

static bool find_symbols(SimKernel *kernel, Arena *scratch, SimFailure *failure) {
    uint64_t entry;
    if (!sim_find_symbol(kernel->jit, entry_name, &entry, failure))
        return false;
    kernel->entry = (__typeof__(kernel->entry))entry;
    for (int i = 0; i < kernel->variables.count; i++)
        if (!sim_find_symbol(kernel->jit, variable_name(scratch, i), &kernel->variables.items[i].address,
                             failure))
            return false;
    return true;
}

static bool compile(SimKernel *kernel, LLVMModuleRef module, LLVMContextRef context, const char *name,
                    SimFailure *failure) {
    Arena scratch;
    arena_initialize(&scratch);
    Rewriter rewriter = {.kernel = kernel,
                         .failure = failure,
                         .context = context,
                         .module = module,
                         .builder = LLVMCreateBuilderInContext(context),
                         .scratch = &scratch,
                         .files = {.arena = &scratch},
                         .programs = {.arena = &scratch}};
    if (check_plan(kernel, failure))
        kernel->jit = sim_create_jit(failure);
    bool ok = kernel->jit && rewrite_module(&rewriter, name);
    LLVMDisposeBuilder(rewriter.builder);
    if (ok) {
        ok = sim_add_module(kernel->jit, module, context, failure) && find_symbols(kernel, &scratch, failure);
    } else {
        LLVMDisposeModule(module);
        LLVMContextDispose(context);
    }
    arena_deinitialize(&scratch);
    return ok;
}

SimKernel *sim_load(LLVMModuleRef module, LLVMContextRef context, const char *name, const Target *target,
                    const LaunchPlan *plan, SimFailure *out_failure) {
    *out_failure = (SimFailure){.thread = -1};
    /* Whatever the compiler's handler points at may be gone by now. */
    LLVMContextSetDiagnosticHandler(context, NULL, NULL);
    Arena arena;
    arena_initialize(&arena);
    SimKernel *kernel = ARENA_NEW(&arena, SimKernel, 1);
    *kernel = (SimKernel){.arena = arena,
                          .target = target,
                          .threads = plan->threads,
                          .shared_bytes = plan->shared_bytes,
                          .cluster_size = plan->cluster > 1 ? plan->cluster : 1,
                          .tensor_map_count = plan->tensor_map_count};
    if (compile(kernel, module, context, name, out_failure))
        return kernel;
    sim_release(kernel);
    return NULL;
}

void sim_release(SimKernel *kernel) {
    if (!kernel)
        return;
    if (kernel->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(kernel->jit));
    Arena arena = kernel->arena; /* the kernel lives inside it */
    arena_deinitialize(&arena);
}
