/* A stored run in memory. Its text is valid UTF-8, but otherwise as its author wrote it. A number that is not
 * known is NAN. */
#pragma once

#include "runtime/internal.h"

/* What is measured of a case, and averaged over cases and then operators. */
typedef enum Figure {
    FIGURE_SPEEDUP,
    FIGURE_SPEEDUP_MEDIUM,
    FIGURE_SPEEDUP_LARGE,
    FIGURE_ROOFLINE,
    FIGURE_ROOFLINE_LARGE,
    FIGURE_BASELINE_ROOFLINE,
    FIGURE_DEVICE,
    FIGURE_BASELINE_DEVICE,
    FIGURE_HOST,
    FIGURE_BASELINE_HOST,
    FIGURE_COUNTERS, /* CUDABench's own score */
    FIGURE_COUNT
} Figure;

typedef struct Rate {
    const char *precision;
    double flops_per_second;
} Rate;

typedef struct StoredPeak {
    double bytes_per_second;
    VEC(Rate) rates;
} StoredPeak;

typedef struct Times {
    double device, host, spread;
} Times;

typedef struct StoredCase {
    const char *name, *size, *detail, *precision;
    double error;
    bool passes_public;
    double flops, bytes, counted_score;
    Times baseline, candidate;
    double figures[FIGURE_COUNT]; /* known only if the result is correct */
} StoredCase;

typedef struct StoredResult {
    int sample;
    const char *verdict, *candidate, *sha256, *source, *message, *failed_case, *device_model;
    bool is_correct, has_compiled, passes_public;
    const StoredPeak *ceilings; /* of the card that timed it, or NULL */
    VEC(const char *) notes;
    VEC(StoredCase) cases;
    double figures[FIGURE_COUNT];
} StoredResult;

/* What a generator was asked for one sample. */
typedef struct StoredGeneration {
    const char *outcome;
    double input_tokens, output_tokens, seconds;
} StoredGeneration;

typedef struct StoredOperator {
    const char *name, *suite, *family;
    const char *baseline; /* NULL if it has none */
    int size_class;       /* 0 unless it is of CUDABench's shape */
    double bytes;         /* of its inputs and outputs */
    const char *anchor;   /* names it within a page */
    bool is_view, baseline_is_library;
    VEC(StoredResult) results; /* in the order of samples */
    VEC(StoredGeneration) generations;
    const StoredResult *counted; /* the one that stands for the operator; NULL if there is none */
} StoredOperator;

typedef struct Version {
    const char *name, *number;
} Version;

typedef struct StoredGenerator {
    const char *json; /* all its settings; NULL if the run had no generator */
    const char *name, *track;
    int level;
    bool has_feedback;
} StoredGenerator;

typedef struct StoredRun {
    const char *name; /* tells it from the report's other runs */
    VEC(const char *) folders;
    const char *tool, *started, *suite, *label, *dataset, *compiler, *device, *device_model;
    StoredGenerator generator;
    VEC(Version) versions;
    double seconds;
    int max_cases;
    int level; /* of the prompts; 0 if it is not known */
    bool is_timed, is_finished, has_rounds;
    int shard_count; /* 0 unless it was split */
    VEC(int) shards;
    StoredPeak *ceilings; /* NULL if they were not measured */
    VEC(StoredOperator) operators;
    int repeated_results, stray_results; /* left out: met before, or of an operator that was not asked for */
} StoredRun;

typedef VEC(StoredRun *) StoredRuns;

tcc_status *stored_load(Arena *arena, const char *folder, StoredRun *out_run);

/* Replaces the shards of each run with the whole. */
tcc_status *stored_merge_shards(Arena *arena, StoredRuns *runs);

/* NULL if there is none. */
StoredOperator *stored_operator(const StoredRun *run, const char *name);
const StoredResult *stored_sample(const StoredOperator *operator, int sample);
/* A sample that is there already stays. */
void stored_add_result(Arena *arena, StoredRun *run, StoredOperator *operator, const StoredResult * result);

/* Either may be NULL. */
bool is_same_text(const char *first, const char *second);
