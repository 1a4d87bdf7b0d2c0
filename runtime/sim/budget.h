/* The limits on a simulated launch's work, which the simulator and the checker each count for themselves. The
 * unit is about a nanosecond of the host's time, but no clock is read, so a launch always ends the same way.
 *
 * Where the number of programs or passes is known, the rest is judged by a sample, and so refused early. A
 * loop whose end cannot be foreseen is only given so much. */
#pragma once

#include "ir/arena.h"
#include "ir/ops.h"

#include <stdint.h>

#define BUDGET_VARIABLE "TCC_KERNEL_SIM_LIMIT_SCALE"

enum {
    BUDGET_THREAD_WORK = 64, /* to start it */
    BUDGET_SWITCH_WORK = 48, /* to another thread */
    BUDGET_SITE_WORK = 8,    /* a call of a handler */
    BUDGET_PTX_WORK = 20,    /* an instruction that a handler interprets */
    BUDGET_PLACE_WORK = 12,  /* an access to memory, or a piece of one */
    BUDGET_ELEMENT_WORK = 4, /* of a matrix, or of a block of the checker's */
    BUDGET_RACE_WORK = 8,    /* a word of shared memory, if races are looked for */
    BUDGET_PRINT_WORK = 256, /* a value */
};
/* How many of the cheapest things make one unit. */
enum { BUDGET_INSTRUCTIONS_PER_UNIT = 2, BUDGET_PRODUCTS_PER_UNIT = 4 };

enum { BUDGET_SPANS = 32, BUDGET_LOOP_DEPTH = 6 };

/* The lowest and the highest address that were accessed in a buffer. */
typedef struct BudgetSpan {
    uint64_t buffer, least, greatest;
} BudgetSpan;

typedef struct Budget {
    double scale; /* of every limit */
    uint64_t spent;
    uint64_t programs, started, ended; /* the scheduler sets the first two */

    /* What was spent when: */
    uint64_t last_end; /* a program ended */
    uint64_t renewed;  /* that happened, a counted loop went round, or the like */
    uint64_t advanced; /* either happened, or a span grew */
    uint64_t judged;   /* the present sample began */

    uint64_t ended_before_sample;
    uint64_t sample_work, standstill_work, uncounted_work; /* the limits, scaled */
    int span_count;
    BudgetSpan spans[BUDGET_SPANS]; /* since it was renewed */
} Budget;

/* A loop that a thread or a program is in. A nest is an array of them, the outermost first. */
typedef struct BudgetLoop {
    uint64_t entered; /* what was spent then */
    double passes;    /* in all; 0 if that is not known */
    uint64_t done;
    bool is_counted; /* it and all the loops around it are known to end */
} BudgetLoop;

/* A loop that goes on while a comparison holds, whose sides move by the same step in each pass. */
typedef struct LoopTest {
    IntPredicate predicate;
    int bits;
    uint64_t first[2], step[2];
} LoopTest;

Budget budget_start(double scale);

static inline void budget_multiply_matrices(Budget *budget, int rows, int columns, int depth) {
    uint64_t elements = (uint64_t)rows * columns + (uint64_t)(rows + columns) * depth;
    budget->spent +=
        (uint64_t)rows * columns * depth / BUDGET_PRODUCTS_PER_UNIT + elements * BUDGET_ELEMENT_WORK;
}

/* Notes an access to global memory. `buffer` is any number that tells its buffer from the others. */
void budget_reach(Budget *budget, uint64_t buffer, uint64_t address);

/* Notes a sign that the launch is getting towards its end. */
void budget_renew(Budget *budget);
/* Whether so much has been spent with no end in sight that a loop may never end. */
bool budget_is_overdue(const Budget *budget);

/* How often the test is made. Infinite if nothing moves, and 0 if only an overflow would end the loop. */
double budget_count_passes(const LoopTest *test);
/* The loop is the last of `depth`. */
void budget_enter_loop(const Budget *budget, BudgetLoop *nest, int depth, double passes);

/* These give NULL if all is well, and else a refusal that names the remedy. */

/* Ends a pass of the last of `depth` loops. The depth is 0 for a loop that was not entered as above. */
const char *budget_repeat_loop(Budget *budget, BudgetLoop *nest, int depth, Arena *arena);
const char *budget_end_programs(Budget *budget, int count, Arena *arena);
/* For a grid that would take this much work. */
const char *budget_check_grid(double scale, double programs, double work, Arena *arena);
