/* Scoring tasks as CUDABench does, for all of them and by size, amount of data and domain. */
#include "bench/report/task_scores.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { PAPERS_K = 3 };

/* ---- Samples ---- */

static double has_compiled(const StoredResult *result) {
    return result->has_compiled;
}

static double has_run(const StoredResult *result) {
    return result->is_correct || is_same_text(result->verdict, "wrong") ||
           is_same_text(result->verdict, "cheated");
}

static double passes_checker(const StoredResult *result) {
    return result->passes_public;
}

static double is_functional(const StoredResult *result) {
    return result->is_correct;
}

static double roofline(const StoredResult *result) {
    return result->figures[FIGURE_ROOFLINE];
}

static double counted_score(const StoredResult *result) {
    return result->figures[FIGURE_COUNTERS];
}

const MeasureRule measure_rules[MEASURE_COUNT] = {
    [MEASURE_COMPILED] = {"compiled", "Compiled", has_compiled, false},
    [MEASURE_RAN] = {"ran", "Ran", has_run, false},
    [MEASURE_CHECKER] = {"public", "Public", passes_checker, false},
    [MEASURE_FUNCTIONAL] = {"functional", "Functional", is_functional, false},
    [MEASURE_PERFORMANCE] = {"performance_score", "Performance", roofline, true},
    [MEASURE_SCORE] = {"cudabench_score", "Score", roofline, false},
    [MEASURE_PAPER_PERFORMANCE] = {"paper_performance_score", "Paper's perf.", counted_score, true},
    [MEASURE_PAPER_SCORE] = {"paper_cudabench_score", "Paper's score", counted_score, false},
};

static double best_of(const StoredOperator *task, Measure measure, int k) {
    double best = NAN;
    VEC_EACH(result, &task->results)
        if (result->sample < k)
            best = fmax(best, measure_rules[measure].of_sample(result));
    return best;
}

/* ---- Groups ---- */

/* `rank` orders the groups. A task with no name is in none. */
typedef struct Group {
    const char *name;
    int rank;
} Group;

static Group by_level(Arena *arena, const StoredRun *run, const StoredOperator *task) {
    (void)task;
    return (Group){run->level ? arena_printf(arena, "%d", run->level) : "any", 0};
}

static Group by_size(Arena *arena, const StoredRun *run, const StoredOperator *task) {
    (void)run;
    return (Group){arena_printf(arena, "%d", task->size_class), task->size_class};
}

/* Under 1 MB cannot load a GPU, and 100 MB is twice an H100's L2. */
static Group by_data(Arena *arena, const StoredRun *run, const StoredOperator *task) {
    (void)arena, (void)run;
    static const char *const names[] = {"under 1 MB", "1 to 100 MB", "over 100 MB"};
    int rank = (task->bytes >= 1e6) + (task->bytes >= 100e6);
    return (Group){isnan(task->bytes) ? NULL : names[rank], rank};
}

static Group by_domain(Arena *arena, const StoredRun *run, const StoredOperator *task) {
    (void)arena, (void)run;
    return (Group){task->family, 0};
}

static const struct {
    const char *name;
    Group (*group_of)(Arena *arena, const StoredRun *run, const StoredOperator *task);
} sortings[] = {{"level", by_level}, {"size", by_size}, {"data", by_data}, {"domain", by_domain}};

typedef struct Member {
    Group group;
    const StoredOperator *task;
} Member;

static int by_group(const void *a, const void *b) {
    const Group *left = &((const Member *)a)->group, *right = &((const Member *)b)->group;
    return left->rank - right->rank ?: strcmp(left->name, right->name);
}

/* ---- Means ---- */

/* Whether the run could have measured it at all. If so, a task that lacks it counts as 0. */
static bool is_measured(const StoredRun *run, Measure measure) {
    if (measure_rules[measure].of_sample == roofline)
        return run->is_timed && run->ceilings;
    if (measure_rules[measure].of_sample != counted_score)
        return true;
    VEC_EACH(task, &run->operators)
        VEC_EACH(result, &task->results)
            if (!isnan(counted_score(result)))
                return true;
    return false;
}

static double mean_of(const Member *members, int count, Measure measure, int k) {
    double sum = 0;
    int whole = 0;
    for (int i = 0; i < count; i++) {
        sum += fmax(0, best_of(members[i].task, measure, k));
        whole +=
            !measure_rules[measure].is_over_functional || best_of(members[i].task, MEASURE_FUNCTIONAL, k) > 0;
    }
    return whole ? sum / whole : NAN;
}

static void add_sorting(Arena *arena, TaskTable *table, const StoredRun *run, int sorting, int k) {
    VEC(Member) members = {0};
    VEC_EACH(task, &run->operators) {
        Group group = task->size_class ? sortings[sorting].group_of(arena, run, task) : (Group){0};
        if (group.name)
            VEC_PUSH(arena, &members, {group, task});
    }
    if (members.count)
        qsort(members.items, members.count, sizeof(Member), by_group);
    for (int start = 0, end = 0; start < members.count; start = end) {
        const Member *first = &members.items[start];
        while (end < members.count && by_group(first, &members.items[end]) == 0)
            end++;
        TaskScores scores = {sortings[sorting].name, first->group.name, k, end - start, {0}};
        for (int i = 0; i < MEASURE_COUNT; i++)
            scores.measures[i] = is_measured(run, i) ? mean_of(first, scores.tasks, i, k) : NAN;
        VEC_PUSH(arena, table, scores);
    }
}

TaskTable score_tasks(Arena *arena, const StoredRun *run, int samples) {
    TaskTable table = {0};
    int ks[] = {1, MIN(samples, PAPERS_K)};
    for (int i = 0; i < (samples > 1 ? COUNT_OF(ks) : 1); i++)
        for (int sorting = 0; sorting < COUNT_OF(sortings); sorting++)
            add_sorting(arena, &table, run, sorting, ks[i]);
    return table;
}
