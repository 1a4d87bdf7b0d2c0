/* A run: candidates go in at any time, and each result is stored, shown and given back. A result that the
 * folder already holds for the same text is given back without being judged again. */
#pragma once

#include "bench/runner/candidates.h"
#include "bench/runner/catalog.h"
#include "bench/runner/settings.h"

typedef struct RunnerOptions {
    Settings settings;
    Selection selection;
    const char *folder, *label;
    const char *candidates; /* the folder or file of samples for runner_submit_all; NULL for our own */
    json_object *generator; /* describes what makes the candidates as the run goes, or NULL */
    bool has_rounds;        /* of a generator: samples are rounds */
    int shard_index, shard_count;
} RunnerOptions;

typedef struct Runner Runner;

/* Locks the folder, waits for the judges, and writes run.json. What the options point at must outlive the
 * runner. Close it even after a failure. */
tcc_status *runner_open(Arena *arena, const RunnerOptions *options, Runner **out_runner);
/* Takes over the status of the work and gives it back, or a failure if a candidate could not be judged. With
 * none, the run is marked as finished. */
tcc_status *runner_close(Runner *runner, tcc_status *status);

/* The catalog's entries for the operators of this run. */
json_object *runner_operators(const Runner *runner);

void runner_submit(Runner *runner, const Candidate *candidate);
void runner_submit_all(Runner *runner);
/* Judges a text on other inputs than the run's. Its result is marked "trial", and is not stored, shown or
 * pending. */
void runner_try(Runner *runner, const char *operator_name, int sample, const char *source);
/* Shows a line among the results. */
void runner_say(Runner *runner, const char *line);
/* How many results have not been given back yet. */
int runner_pending(const Runner *runner);
/* As pool_next. The result is in its stored form, and lasts until the next call. Where the fault is ours, it
 * has a "message" but no "verdict", and is not stored. */
tcc_status *runner_next(Runner *runner, int watched, json_object **out_result);
