/* The order of the passes, from block IR to layout IR. */
#include "lowering/lower.h"

#include "ir/rewrite.h"
#include "ir/simplify.h"
#include "lowering/limits.h"
#include "lowering/plan/passes.h"

enum { MAX_STAGES = 32 };
/* Over all the attempts to fit a kernel in shared memory. The first and the last are always made. */
enum { MAX_PLANNED_LENGTH = 2 * MAX_LENGTH };
/* The analyses recurse only so deep, but with large frames. */
enum { PLANNING_STACK_BYTES = 768 << 10 };

static void tidy(Planner *p) {
    ir_simplify(p->ir);
    if (ir_hoist_invariants(p->ir))
        ir_simplify(p->ir);
}

typedef struct Pass {
    const char *name;
    void (*run)(Planner *p);
} Pass;

// clang-format off
static const Pass passes[] = {
    {"inductions", plan_inductions},
    {"tidy", tidy},
    {"repeated-loads", plan_repeated_loads},
    {"dividends", plan_dividends},
    {"scaled-extremes", plan_scaled_extremes},
    {"accesses", plan_accesses},
    {"dots", plan_dots},
    {"tidy", tidy},
    {"early-loads", plan_early_loads},
    {"tensor-loads", plan_tensor_loads},
    {"needed-stages", plan_needed_stages},
    {"tensor-stores", plan_tensor_stores},
    {"persistence", plan_persistence},
    {"spare-stages", plan_spare_stages},
    {"warp-roles", plan_warp_roles},
    {"overlap", plan_overlap},
    {"read-ahead", plan_read_ahead},
    {"strides", plan_strides},
    {"pipelines", plan_pipelines},
    {"prefetches", plan_prefetches},
    {"bounded-buffers", plan_bounded_buffers},
    {"versions", plan_versions},
    {"buffers", plan_buffers},
    {"program-order", plan_program_order},
    {"tidy", tidy},
    {"layouts", plan_layouts},
    {"tidy", tidy},
    {"shared-memory", plan_shared_memory},
    {"barriers", plan_barriers},
};
// clang-format on

static bool finish_pass(Ir *ir, const LowerOptions *options, const char *name, bool verify) {
    if (options->after_pass)
        options->after_pass(options->after_pass_context, name);
    return !verify || ir_verify(ir, name);
}

bool lower_simplify(Ir *ir, const LowerOptions *options) {
    if (!finish_pass(ir, options, "frontend", options->verify_each))
        return false;
    ir_simplify(ir);
    return finish_pass(ir, options, "simplify", options->verify_each);
}

static bool run_passes(Planner *p) {
    *p->plan = (LaunchPlan){.threads = p->options->num_warps * p->target->warp_size, .cluster = 1};
    p->deepest_ring = 0;
    p->dearest_luxury = LUXURY_NONE;
    for (int i = 0; i < COUNT_OF(passes); i++) {
        passes[i].run(p);
        if (!finish_pass(p->ir, p->options, passes[i].name,
                         p->options->verify_each || i + 1 == COUNT_OF(passes)))
            return false;
    }
    return true;
}

/* Gives up luxuries, and then stages, until the kernel fits in shared memory. A long kernel has few
 * attempts, after which it gives up everything at once. */
static bool plan_to_fit(void *planner) {
    Planner *p = planner;
    Ir *ir = p->ir;
    const Target *target = p->target;
    MlirOperation original = mlirOperationClone(ir->kernel);
    int64_t retries = MAX_PLANNED_LENGTH / limits_length(ir) - 2;
    bool planned = run_passes(p);
    int asked = p->deepest_ring;
    while (planned && p->plan->shared_bytes > target->max_shared_bytes && p->deepest_ring > 1) {
        mlirOperationDestroy(ir->kernel);
        ir->kernel = mlirOperationClone(original);
        if (retries-- <= 0) {
            p->luxury_limit = LUXURY_NONE;
            p->stage_limit = 1;
        } else if (p->dearest_luxury) {
            p->luxury_limit = p->dearest_luxury - 1;
        } else {
            p->stage_limit = p->deepest_ring - 1;
        }
        planned = run_passes(p);
    }
    mlirOperationDestroy(original);
    if (!planned || !limits_check_shared_memory(ir, target, p->plan->shared_bytes) ||
        !limits_check_thread_code(ir))
        return false;
    if (p->stage_limit < asked)
        ir_warning(ir, ir->kernel, "%d stages do not fit in the %d bytes of shared memory of %s; using %d",
                   asked, target->max_shared_bytes, target->name, p->stage_limit);
    return true;
}

bool lower_plan(Ir *ir, const LowerOptions *options, LaunchPlan *out_plan) {
    Planner p = {ir,
                 options,
                 options->target,
                 out_plan,
                 {log2_ceil(options->target->warp_size), log2_ceil(options->num_warps)},
                 MAX_STAGES,
                 .luxury_limit = LUXURY_DEEP_RINGS};
    return limits_check_length(ir) &&
           limits_check_least_code(ir, options->num_warps * options->target->warp_size) &&
           limits_call_with_stack(ir, PLANNING_STACK_BYTES, plan_to_fit, &p);
}
