/* The scores of runs. docs/reports.md has the formulas. A score that is not defined is NAN. */
#pragma once

#include "bench/report/report.h"
#include "bench/report/task_scores.h"

typedef struct FigureRule {
    const char *name; /* in JSON */
    bool is_geometric;
    bool needs_library; /* it means something only against the real library */
    const char *size;   /* if it is the figure `whole`, on cases of this size alone */
    Figure whole;
} FigureRule;

extern const FigureRule figure_rules[FIGURE_COUNT];

enum { THRESHOLD_COUNT = 6 };
extern const double fast_thresholds[THRESHOLD_COUNT];

typedef struct Mean {
    double value;
    int count;
} Mean;

/* Of a set of operators. */
typedef struct Scores {
    const char *suite, *family; /* which set; NULL for any */
    int operators, attempted, compiled, correct, passes_public;
    int views, stand_ins; /* the latter are not views, and their baseline is not the real library */
    int comparable;       /* the rest, which a speedup could cover */
    Mean means[FIGURE_COUNT];
    Mean stand_in_speedup;
    double fast[THRESHOLD_COUNT];
    double roofline_of_all; /* an unsolved operator counts as 0 */
} Scores;

typedef struct PassAtK {
    int k;
    double first, unbiased;
} PassAtK;

typedef struct Tally {
    const char *name;
    int count;
} Tally;

/* Sums over a generator's requests. */
typedef struct Spending {
    int requests;
    VEC(Tally) outcomes;
    double input_tokens, output_tokens, seconds;
} Spending;

typedef struct ScoredRun {
    const StoredRun *run;
    Scores total;
    VEC(Scores) groups; /* each suite, followed by its families */
    VEC(PassAtK) passes;
    TaskTable tasks;
    Spending spending;
    VEC(const char *) remarks; /* what a reader must know to take the scores rightly */
    /* Against the report's other runs. */
    int common_correct;
    Mean common_speedup, speed_over_first;
} ScoredRun;

struct Report {
    VEC(ScoredRun) runs;
    int common_operators; /* that every run asked for */
};

/* Also fills in the run's figures, and chooses each operator's sample. */
ScoredRun score_run(Arena *arena, StoredRun *run);
void score_comparison(Report *report);

/* The operator's figure as it enters the run's means. */
double operator_figure(const StoredOperator *operator, Figure figure);
int operator_correct_samples(const StoredOperator *operator);
double ceilings_rate(const StoredPeak *ceilings, const char *precision);
