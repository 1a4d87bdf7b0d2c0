/* Runs a grid's programs. Those that never poll memory run one after another. The others start in batches and
 * take turns at each poll, the last first, since a kernel may be right only in the order of its grid. More
 * are started while those that have started only wait. */
#include "runtime/check/memory.h"
#include "runtime/headroom.h"
#include "runtime/status.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    BATCH = 8,
    IDLE_ROUNDS_TO_DOUBLE = 4, /* in which loops go round, and nothing changes */
    ROUNDS_TO_ADD_ONE = 256,   /* in which loops go round, and no program ends */
    STEPS_TO_ASK = 64,         /* the interrupter */
};

typedef struct Scheduler {
    Checker checker;
    VEC(Instance *) instances; /* the resident ones come first */
    int resident, capacity, idle_rounds, rounds;
} Scheduler;

static const char no_room[] =
    "the host has no room to check this launch; use smaller arrays or a smaller grid";

static void stop(Checker *checker, Outcome outcome, const char *reason) {
    if (checker->outcome != OUTCOME_RUNNING)
        return;
    diag_error(&checker->diags, (Span){0}, "%s", reason);
    checker->outcome = outcome;
}

static void heed_host(Checker *checker) {
    if (++checker->steps_run % STEPS_TO_ASK == 0 && interrupter_wants_stop(checker->request->interrupter))
        stop(checker, OUTCOME_ENDLESS, "the launch was interrupted");
    if (checker->arena.used <= checker->roomy_bytes)
        return;
    checker->roomy_bytes = checker->arena.used + HEADROOM_BYTES / 4;
    if (!host_has_headroom())
        stop(checker, OUTCOME_OUT_OF_MEMORY, no_room);
}

static inline void run_step(Instance *instance) {
    const Step *step = &instance->checker->code->steps.items[instance->next++];
    instance->checker->budget.spent += STEP_WORK + BUDGET_ELEMENT_WORK * check_count(instance, step);
    step->run(instance, step);
    heed_host(instance->checker);
}

void check_call(Instance *instance, const Routine *routine, int lanes) {
    int next = instance->next;
    instance->lanes = lanes;
    for (instance->next = routine->first; instance->next < routine->end && check_is_running(instance);)
        run_step(instance);
    instance->next = next;
}

void *check_scratch(Checker *checker, size_t bytes) {
    if (bytes > checker->scratch_bytes) {
        checker->scratch_bytes = 2 * bytes;
        checker->scratch = arena_alloc(&checker->arena, checker->scratch_bytes);
    }
    return checker->scratch;
}

static void start_instance(Instance *instance, uint64_t program) {
    Checker *checker = instance->checker;
    check_charge_threads(checker, BUDGET_THREAD_WORK + BUDGET_SWITCH_WORK);
    *instance = (Instance){.checker = instance->checker, .frame = instance->frame, .program = program};
    order_start(instance);
    for (int i = 0; i < checker->ir.params.count; i++)
        *check_slot(instance, checker->code->parameters[i]) = checker->arguments[i];
}

static uint64_t count_unstarted(const Scheduler *scheduler) {
    return scheduler->checker.budget.programs - scheduler->checker.budget.started;
}

static bool can_admit(const Scheduler *scheduler) {
    return count_unstarted(scheduler) && scheduler->resident < scheduler->capacity;
}

static bool add_instance(Scheduler *scheduler) {
    Checker *checker = &scheduler->checker;
    Element *frame = calloc(checker->code->frame_elements + 1, sizeof *frame);
    if (!frame) {
        stop(checker, OUTCOME_OUT_OF_MEMORY, no_room);
        return false;
    }
    Instance *instance = ARENA_NEW(&checker->arena, Instance, 1);
    *instance = (Instance){.checker = checker, .frame = frame};
    VEC_PUSH(&checker->arena, &scheduler->instances, instance);
    return true;
}

static void admit(Scheduler *scheduler, int count) {
    for (; count > 0 && can_admit(scheduler); count--) {
        if (scheduler->resident == scheduler->instances.count && !add_instance(scheduler))
            return;
        start_instance(scheduler->instances.items[scheduler->resident++],
                       scheduler->checker.budget.started++);
    }
    scheduler->idle_rounds = scheduler->rounds = 0;
}

static bool is_stuck(const Instance *instance) {
    return instance->stuck_at && instance->stuck_version == instance->checker->version;
}

static bool has_ended(const Instance *instance) {
    return instance->next == instance->checker->code->steps.count;
}

static void take_turn(Instance *instance) {
    instance->stuck_at = NULL;
    instance->yields = false;
    while (!instance->yields && !has_ended(instance) && check_is_running(instance))
        run_step(instance);
    instance->epoch->is_last = has_ended(instance);
}

static void end_program(Scheduler *scheduler) {
    Checker *checker = &scheduler->checker;
    scheduler->idle_rounds = scheduler->rounds = 0;
    const char *refusal = budget_end_programs(&checker->budget, 1, &checker->arena);
    if (refusal)
        stop(checker, OUTCOME_ENDLESS, refusal);
}

/* Returns whether any program could run. */
static bool run_round(Scheduler *scheduler) {
    Instance **instances = scheduler->instances.items;
    bool has_run = false;
    for (int i = scheduler->resident - 1; i >= 0; i--) {
        if (!is_stuck(instances[i])) {
            take_turn(instances[i]);
            has_run = true;
        }
    }
    int kept = 0;
    for (int i = 0; i < scheduler->resident; i++) {
        Instance *instance = instances[i];
        if (has_ended(instance)) {
            end_program(scheduler);
        } else {
            instances[i] = instances[kept];
            instances[kept++] = instance;
        }
    }
    scheduler->resident = kept;
    return has_run;
}

static void report_deadlock(Scheduler *scheduler) {
    Checker *checker = &scheduler->checker;
    Instance **instances = scheduler->instances.items, *first = instances[0];
    check_fail((Spot){first, first->stuck_at, -1},
               "deadlock: this loop never ends, since nothing changes what it waits for");
    checker->outcome = OUTCOME_ENDLESS;
    bool *is_named = ARENA_NEW(&checker->arena, bool, checker->code->steps.count);
    is_named[first->stuck_at->number] = true;
    for (int i = 1; i < scheduler->resident; i++) {
        const Step *step = instances[i]->stuck_at;
        if (!is_named[step->number])
            ir_note(&checker->ir, step->op, "%s waits here",
                    check_name_program(checker, instances[i]->program));
        is_named[step->number] = true;
    }
    if (count_unstarted(scheduler))
        diag_note(&checker->diags, (Span){0},
                  "%d programs wait, and the other %" PRIu64 " do not fit at once", scheduler->resident,
                  count_unstarted(scheduler));
}

/* The first batch is the short one, so that the last program has company. */
static int batch_size(const Scheduler *scheduler) {
    return scheduler->checker.code->polls ? (count_unstarted(scheduler) - 1) % BATCH + 1 : 1;
}

static void run_grid(Scheduler *scheduler) {
    Checker *checker = &scheduler->checker;
    while (checker->outcome == OUTCOME_RUNNING && (scheduler->resident || can_admit(scheduler))) {
        if (!scheduler->resident)
            admit(scheduler, batch_size(scheduler));
        uint64_t version = checker->version;
        checker->has_looped = false;
        bool has_run = run_round(scheduler);
        if (checker->outcome != OUTCOME_RUNNING)
            return;
        scheduler->idle_rounds =
            checker->version == version ? scheduler->idle_rounds + checker->has_looped : 0;
        scheduler->rounds += checker->has_looped;
        if (!has_run && !can_admit(scheduler))
            report_deadlock(scheduler);
        else if (!has_run || scheduler->idle_rounds >= IDLE_ROUNDS_TO_DOUBLE)
            admit(scheduler, scheduler->resident);
        else if (scheduler->rounds >= ROUNDS_TO_ADD_ONE)
            admit(scheduler, 1);
    }
}

static void initialize(Checker *checker) {
    const CheckedKernel *code = checker->code;
    Arena *arena = &checker->arena;
    arena_initialize(arena);
    checker->diags = code->diags;
    checker->diags.arena = arena;
    checker->ir = code->ir;
    checker->ir.arena = arena;
    checker->ir.diags = &checker->diags;
    checker->has_warned = ARENA_NEW(arena, bool, code->steps.count);
    checker->arguments = ARENA_NEW(arena, Element, code->ir.params.count);
    for (int i = 0; i < code->ir.params.count; i++) {
        Scalar scalar = ir_type_scalar(code->ir.params.items[i].type);
        checker->arguments[i] = (Element){zero_extend(checker->request->arguments[i], scalar_bits(scalar)),
                                          .origin = scalar == SCALAR_POINTER ? i + 1 : 0};
    }
    bounds_initialize(checker);
    shadow_initialize(checker);
}

tcc_status *check_launch(const CheckedKernel *code, const CheckRequest *request, bool *out_ends) {
    const LowerOptions *options = &code->kernel->options;
    const uint32_t *grid = request->grid;
    int threads = options->num_warps * options->target->warp_size;
    Scheduler scheduler = {
        .checker = {.code = code,
                    .request = request,
                    .budget = budget_start(request->limit_scale),
                    .threads = threads,
                    .roomy_bytes = HEADROOM_BYTES / 4},
        .capacity = SIM_MAX_RESIDENT_THREADS / threads,
    };
    Checker *checker = &scheduler.checker;
    checker->budget.programs = (uint64_t)grid[0] * grid[1] * grid[2];
    initialize(checker);
    run_grid(&scheduler);
    *out_ends = checker->outcome != OUTCOME_ENDLESS && checker->outcome != OUTCOME_OUT_OF_MEMORY;
    tcc_status *status = NULL;
    if (checker->diags.error_count)
        status = status_from_diags(checker->outcome == OUTCOME_OUT_OF_MEMORY ? TCC_OUT_OF_RESOURCES
                                                                             : TCC_DEVICE_ERROR,
                                   &checker->diags);
    else
        text_printf(request->warnings, "%s", diag_render(&checker->diags));
    VEC_EACH(instance, &scheduler.instances)
        free((*instance)->frame);
    arena_deinitialize(&checker->arena);
    return status;
}
