/* Deciding that a launch is too much work, and saying so. */
#include "runtime/sim/budget.h"

#include "ir/fold.h"

#include <math.h>
#include <sys/param.h>

static const double sample_size = 0x1p28, standstill_limit = 0x1p29, uncounted_limit = 0x1p33;
static const double launch_limit = 0x1p38;

Budget budget_start(double scale) {
    return (Budget){.scale = scale,
                    .sample_work = (uint64_t)(fmin(scale, 1) * sample_size),
                    .standstill_work = (uint64_t)fmin(scale * standstill_limit, 0x1p62),
                    .uncounted_work = (uint64_t)fmin(scale * uncounted_limit, 0x1p62)};
}

/* ---- Loops with no end in sight ---- */

void budget_renew(Budget *budget) {
    budget->renewed = budget->advanced = budget->spent;
    budget->span_count = 0;
}

/* A buffer for which there is no room always counts as new. */
void budget_reach(Budget *budget, uint64_t buffer, uint64_t address) {
    BudgetSpan *span = budget->spans, *end = span + budget->span_count;
    while (span < end && span->buffer != buffer)
        span++;
    if (span < end && address >= span->least && address <= span->greatest)
        return;
    if (span < end)
        *span = (BudgetSpan){buffer, MIN(span->least, address), MAX(span->greatest, address)};
    else if (budget->span_count < BUDGET_SPANS)
        budget->spans[budget->span_count++] = (BudgetSpan){buffer, address, address};
    budget->advanced = budget->spent;
}

/* An endless loop soon runs out of new memory, so one that gets no further is given only a little more, and
 * time for another pass over what it has covered. */
bool budget_is_overdue(const Budget *budget) {
    return budget->spent - budget->renewed > budget->uncounted_work ||
           budget->spent - budget->advanced > budget->standstill_work + (budget->advanced - budget->renewed);
}

/* ---- Counting passes ---- */

static __int128 side_at(const LoopTest *test, int side, uint64_t pass) {
    uint64_t bits = test->first[side] + pass * test->step[side];
    return test->predicate >= CMP_ULT ? (__int128)zero_extend(bits, test->bits)
                                      : (__int128)sign_extend(bits, test->bits);
}

static bool holds_at(const LoopTest *test, uint64_t pass) {
    __int128 x = side_at(test, 0, pass), y = side_at(test, 1, pass);
    switch (test->predicate) {
    case CMP_EQ: return x == y;
    case CMP_NE: return x != y;
    case CMP_SLT:
    case CMP_ULT: return x < y;
    case CMP_SLE:
    case CMP_ULE: return x <= y;
    case CMP_SGT:
    case CMP_UGT: return x > y;
    default: return x >= y;
    }
}

double budget_count_passes(const LoopTest *test) {
    if (!holds_at(test, 0))
        return 1;
    int64_t closing = sign_extend(test->step[0] - test->step[1], test->bits);
    if (!closing)
        return zero_extend(test->step[0], test->bits) ? 0 : INFINITY;
    __int128 meeting = (side_at(test, 1, 0) - side_at(test, 0, 0)) / closing;
    for (__int128 pass = meeting; meeting >= 0 && pass <= meeting + 1; pass++)
        if (!holds_at(test, pass))
            return (double)pass + 1;
    return 0;
}

void budget_enter_loop(const Budget *budget, BudgetLoop *nest, int depth, double passes) {
    bool is_counted = passes > 0 && isfinite(passes) && (depth == 1 || nest[depth - 2].is_counted);
    nest[depth - 1] = (BudgetLoop){.entered = budget->spent, .passes = passes, .is_counted = is_counted};
}

/* ---- Judging by a sample ---- */

static bool has_sample(const Budget *budget) {
    return budget->spent - budget->judged > budget->sample_work;
}

/* The work that the loops have left, if each pass costs what those so far did. A loop that has run only
 * briefly says too little. What came before a program's end may have been a wait for that program. */
static double project_loops(const Budget *budget, const BudgetLoop *nest, int depth) {
    double left = 0;
    for (int i = depth - 1; i >= 0; i--) {
        uint64_t work = budget->spent - MAX(nest[i].entered, budget->last_end);
        double begun = (double)nest[i].done + 1;
        if (work > budget->sample_work / 2 && nest[i].passes > begun)
            left += ((double)work + left) / begun * (nest[i].passes - begun);
    }
    return left;
}

/* The whole launch's work, if the programs to come cost what those in the sample did. Starts a new sample. */
static double project_launch(Budget *budget, double left_in_loops) {
    double each = ((double)(budget->spent - budget->judged) + left_in_loops) /
                  (double)(budget->started - budget->ended_before_sample);
    budget->judged = budget->spent;
    budget->ended_before_sample = budget->ended;
    return (double)budget->spent + left_in_loops + each * (double)(budget->programs - budget->started);
}

/* The work is a forecast, so the advice leaves room. */
static const char *refuse(const char *what, const char *remedy, double work, Arena *arena) {
    return arena_printf(arena,
                        "%s past the simulator's limit on one launch's work; use %s or a GPU, or "
                        "set " BUDGET_VARIABLE "=%g or more",
                        what, remedy, pow(10, ceil(log10(2 * work / launch_limit))));
}

const char *budget_check_grid(double scale, double programs, double work, Arena *arena) {
    if (work <= scale * launch_limit)
        return NULL;
    return refuse(arena_printf(arena, "a grid of %.0f programs is", programs), "a smaller grid", work, arena);
}

static const char *judge_loops(Budget *budget, const BudgetLoop *nest, int depth, Arena *arena) {
    double left = project_loops(budget, nest, depth);
    if (isinf(left) && isfinite(budget->scale))
        return "this loop never ends, since nothing changes its condition or that of a loop around it";
    double work = project_launch(budget, left);
    if (left > 0 && work > budget->scale * launch_limit)
        return refuse("this loop would take the launch", "smaller sizes", work, arena);
    return budget_check_grid(budget->scale, (double)budget->programs, work, arena);
}

const char *budget_repeat_loop(Budget *budget, BudgetLoop *nest, int depth, Arena *arena) {
    if (depth) {
        const char *refusal = has_sample(budget) ? judge_loops(budget, nest, depth, arena) : NULL;
        if (refusal)
            return refusal;
        nest[depth - 1].done++;
        if (nest[depth - 1].is_counted)
            budget_renew(budget);
    }
    if (!budget_is_overdue(budget))
        return NULL;
    return arena_printf(arena,
                        "this loop goes on and on, past the simulator's limit on a loop with no end in "
                        "sight; if it does end, set " BUDGET_VARIABLE "=%g for ten times the limit",
                        10 * budget->scale);
}

const char *budget_end_programs(Budget *budget, int count, Arena *arena) {
    budget->ended += count;
    budget->last_end = budget->spent;
    budget_renew(budget);
    if (!has_sample(budget) || budget->ended == budget->programs)
        return NULL;
    return budget_check_grid(budget->scale, (double)budget->programs, project_launch(budget, 0), arena);
}
