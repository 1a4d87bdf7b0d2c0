#include "lowering/lower.h"

#include "ir/simplify.h"

bool lower_simplify(Ir *ir, const LowerOptions *options) {
    (void)options;
    if (!ir_verify(ir, "the frontend"))
        return false;
    ir_simplify(ir);
    return ir_verify(ir, "simplify");
}

bool lower_plan(Ir *ir, const LowerOptions *options, LaunchPlan *out_plan) {
    (void)out_plan;
    return ir_error(ir, ir->kernel, "there is no lowering for %s yet", options->target->name);
}

LLVMModuleRef lower_emit(Ir *ir, const LowerOptions *options, const LaunchPlan *plan,
                         LLVMContextRef context) {
    (void)ir, (void)options, (void)plan, (void)context;
    return NULL;
}

const char *lower_assemble(Ir *ir, const LowerOptions *options, const LaunchPlan *plan,
                           LLVMModuleRef module) {
    (void)ir, (void)options, (void)plan, (void)module;
    return NULL;
}
