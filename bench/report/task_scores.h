/* CUDABench's scores, of the operators that have a size class. docs/cudabench.md has the formulas. */
#pragma once

#include "bench/report/stored.h"

typedef enum Measure {
    MEASURE_COMPILED,
    MEASURE_RAN,
    MEASURE_CHECKER,
    MEASURE_FUNCTIONAL,
    MEASURE_PERFORMANCE,
    MEASURE_SCORE,
    MEASURE_PAPER_PERFORMANCE,
    MEASURE_PAPER_SCORE,
    MEASURE_COUNT
} Measure;

typedef struct MeasureRule {
    const char *name, *heading;                      /* in JSON, and in a table */
    double (*of_sample)(const StoredResult *result); /* NAN if it is not known */
    bool is_over_functional;                         /* rather than over all tasks */
} MeasureRule;

extern const MeasureRule measure_rules[MEASURE_COUNT];

typedef struct TaskScores {
    const char *by, *group; /* such as "size" and "3" */
    int k, tasks;           /* a task has the best of its first k samples */
    double measures[MEASURE_COUNT];
} TaskScores;

typedef VEC(TaskScores) TaskTable;

/* The run's figures must be filled in. For each k, all the tasks come first. Empty if there are none. */
TaskTable score_tasks(Arena *arena, const StoredRun *run, int samples);
