/* The state of one checked launch. */
#pragma once

#include "runtime/check/steps.h"
#include "runtime/sim/budget.h"

/* A run of one program's accesses with no release among them. See order.c. */
typedef struct Epoch {
    uint64_t program; /* its number in the grid */
    int release;      /* the node that ended it, or 0 */
    bool is_last;     /* the program has ended, so nothing will ever be ordered after these accesses */
} Epoch;

/* A program that has started. */
struct Instance {
    struct Checker *checker;
    Element *frame;
    uint64_t program;
    int next;  /* the number of its next step */
    int lanes; /* for the steps that have no count */
    bool yields;

    bool has_changed;       /* what decides the course of a `while` loop, in this pass */
    const Step *stuck_at;   /* the end of a pass that would only repeat itself, or NULL */
    uint64_t stuck_version; /* of memory, at that time */

    BudgetLoop loops[BUDGET_LOOP_DEPTH];

    Epoch *epoch;
    int known, glimpsed,
        fenced;        /* nodes: all that it is ordered after, would be after a fence, and was at one */
    bool has_observed; /* it has used the result of a poll */
};

/* Addresses from `begin` to before `end`. */
typedef struct Extent {
    uint64_t begin, end;
} Extent;

/* What may be reached through a pointer parameter. */
typedef struct Reach {
    Extent view, storage;
    bool read_only;
} Reach;

typedef struct OrderNode {
    int parents[2];
    uint32_t visit;
} OrderNode;

typedef struct Order {
    VEC(OrderNode) nodes;
    int start, cursor; /* of the latest search */
    uint32_t visit;
} Order;

typedef enum Outcome {
    OUTCOME_RUNNING,
    OUTCOME_MISTAKE,
    OUTCOME_GIVEN_UP,
    OUTCOME_ENDLESS, /* a deadlock, too much work, or an interruption */
    OUTCOME_OUT_OF_MEMORY,
} Outcome;

/* In the budget's units. A poll leaves more behind than other steps do, so a spin is ended sooner. */
enum { STEP_WORK = 64, POLL_WORK = 8192, HELPER_WORK = 1 << 16 };

typedef struct Checker {
    Arena arena;
    const CheckedKernel *code;
    const CheckRequest *request;
    Diags diags;
    Ir ir; /* the kernel's, but reporting to `diags` */
    Outcome outcome;
    bool *has_warned; /* for each step */

    Element *arguments;
    Reach *reaches; /* for each parameter */
    const HostBuffer *recent_buffer;
    struct Shadow *shadow;
    Order order;

    uint64_t version; /* counts changes to memory */
    Budget budget;
    int threads; /* of a program, once it is compiled */
    uint64_t steps_run;
    size_t roomy_bytes; /* how far the arena may grow before the host is asked for more room */
    bool has_looped;    /* a `while` loop went round, in this round of the scheduler */
    void *scratch;
    size_t scratch_bytes;
} Checker;

/* Running (schedule.c) */

/* Runs the routine on `lanes` of its arguments, to its end. */
void check_call(Instance *instance, const Routine *routine, int lanes);
/* Memory that lasts until the next call. */
void *check_scratch(Checker *checker, size_t bytes);

/* Counts what every thread will cost the simulator too, which could refuse the launch only after the check.
 */
static inline void check_charge_threads(Checker *checker, int work) {
    checker->budget.spent += (uint64_t)checker->threads * work;
}

static inline bool check_is_running(const Instance *instance) {
    return instance->checker->outcome == OUTCOME_RUNNING;
}

static inline Element *check_slot(const Instance *instance, Slot slot) {
    return instance->frame + slot.offset;
}

/* NULL for an optional input that is absent. */
static inline Element *check_input(const Instance *instance, const Step *step, int index) {
    return index < step->input_count ? check_slot(instance, step->inputs[index]) : NULL;
}

static inline Element *check_output(const Instance *instance, const Step *step, int index) {
    return check_slot(instance, step->outputs[index]);
}

static inline int check_count(const Instance *instance, const Step *step) {
    return step->count ? step->count : instance->lanes;
}

/* Reporting (report.c) */

/* One element of a step's first operand, in one program. */
typedef struct Spot {
    Instance *instance;
    const Step *step;
    int element;
} Spot;

uint32_t check_program_id(const Checker *checker, uint64_t program, int axis);
/* "program (3, 0, 0)" */
const char *check_name_program(Checker *checker, uint64_t program);
/* "[2, 5]" */
const char *check_name_element(Checker *checker, const Step *step, int element);
/* Ends the check, and returns false. Notes may follow. */
bool check_fail(Spot spot, const char *format, ...) PRINTF_LIKE(2, 3);
/* Once for each step. Returns whether this was the time, so that notes may follow. */
bool check_warn(Spot spot, const char *format, ...) PRINTF_LIKE(2, 3);
/* Ends the check with a warning. */
void check_give_up(Instance *instance, const Step *step, const char *reason);
/* Adds a note on where a mark comes from. */
void check_explain(Checker *checker, Mark mark);
/* Reports an element that is not defined. `use` is what becomes of it, as in "is stored". */
bool check_is_defined(Spot spot, Mark mark, const char *use);

/* Ordering between programs (order.c) */

void order_start(Instance *instance);
/* A node that comes after both. */
int order_join(Checker *checker, int a, int b);
/* Starts a new epoch, and returns the node that ends the old one. */
int order_release(Instance *instance);
void order_fence(Instance *instance);
/* Whether the epoch's accesses happen before what the instance does next. */
bool order_precedes(const Epoch *epoch, const Instance *instance);
