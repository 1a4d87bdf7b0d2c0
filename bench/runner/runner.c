/* A run, from its options to its folder. */
#include "bench/runner/runner.h"

#include "bench/escape.h"
#include "bench/json.h"
#include "bench/runner/clock.h"
#include "bench/runner/manifest.h"
#include "bench/runner/pool.h"
#include "bench/runner/progress.h"
#include "bench/runner/record.h"
#include "bench/runner/store.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A verdict that a limit caused no longer stands once that limit has been raised. */
static const struct {
    const char *verdict, *limit;
} limits[] = {{"timeout", "timeout"}, {"out_of_memory", "memory"}};

struct Runner {
    Arena *arena;
    RunnerOptions options;
    Store store;
    Pool *pool;
    json_object *description, *catalog;
    json_object *operators, *manifest;
    const char *build;
    bool has_begun;
    Candidates candidates;
    json_object *judging; /* records by their jobs' ids, and null once they are done */
    json_object *known;   /* results that needed no judge, and are still to be given back */
    json_object *latest;
    Progress progress;
    int unjudged;
};

/* A guess, since judges start before the operators are known. */
static int expected_jobs(const RunnerOptions *options) {
    VEC_EACH(pattern, &options->selection.patterns)
        if (strpbrk(*pattern, "*?["))
            return INT_MAX;
    return options->selection.patterns.count ?: INT_MAX;
}

static tcc_status *choose_operators(Runner *runner) {
    const RunnerOptions *options = &runner->options;
    TCC_TRY(catalog_select(runner->catalog, &options->selection, &runner->operators));
    for (int i = json_count(runner->operators) - 1; i >= 0 && options->shard_count; i--)
        if (i % options->shard_count != options->shard_index)
            json_object_array_del_idx(runner->operators, i, 1);
    return NULL;
}

static tcc_status *find_files(Runner *runner) {
    Arena *arena = runner->arena;
    const RunnerOptions *options = &runner->options;
    const Candidates *all = &runner->candidates;
    TCC_TRY(
        candidates_find(arena, options->candidates, runner->catalog, runner->operators, &runner->candidates));
    VEC_EACH(path, &all->unmatched)
        fprintf(stderr, "warning: %s is not named after an operator, so it is not judged\n",
                escape_lines(arena, *path));
    if (all->left_out)
        fprintf(stderr, "note: %d of the files are for operators outside this run\n", all->left_out);
    if (all->found.count || (all->left_out && options->shard_count))
        return NULL;
    return tcc_status_create(TCC_INVALID_ARGUMENT,
                             "%s has no candidate for this run; a file is named like aten__add.py",
                             options->candidates);
}

static tcc_status *find_candidates(Runner *runner) {
    if (runner->options.generator)
        return NULL;
    const char *given = runner->options.candidates;
    if (given && !runner->options.settings.samples)
        return find_files(runner);
    runner->candidates = candidates_listed(runner->arena, runner->operators, !given);
    return NULL;
}

static tcc_status *begin(Runner *runner) {
    RunFacts facts = {.options = &runner->options,
                      .earlier = runner->store.earlier,
                      .machine = runner->description,
                      .catalog = runner->catalog,
                      .operators = runner->operators,
                      .has_rounds = runner->options.has_rounds || runner->candidates.has_rounds};
    runner->manifest = manifest_create(runner->arena, &facts);
    TCC_TRY(store_check_settings(&runner->store, runner->manifest));
    if (!runner->options.generator)
        TCC_TRY(store_check_results(&runner->store, &runner->candidates));
    TCC_TRY(store_write_manifest(&runner->store, runner->manifest));
    runner->has_begun = true;
    return NULL;
}

tcc_status *runner_open(Arena *arena, const RunnerOptions *options, Runner **out_runner) {
    Runner *runner = *out_runner = ARENA_NEW(arena, Runner, 1);
    *runner = (Runner){.arena = arena,
                       .options = *options,
                       .judging = json_object_new_array(),
                       .known = json_object_new_array(),
                       .progress.started_at = clock_seconds()};
    TCC_TRY(store_open(&runner->store, options->folder));
    Settings *settings = &runner->options.settings;
    if (!settings->has_seed && runner->store.earlier) {
        settings->seed = json_integer(runner->store.earlier, "seed");
        settings->has_seed = true;
    }
    struct stat file;
    if (settings->dataset && options->candidates &&
        (stat(options->candidates, &file) != 0 || !S_ISDIR(file.st_mode)))
        settings->samples = options->candidates;
    *settings = settings_complete(*settings);
    TCC_TRY(catalog_load_tasks(arena, settings, &runner->catalog));
    TCC_TRY(pool_create(settings, expected_jobs(options), &runner->pool));
    TCC_TRY(pool_describe(runner->pool, &runner->description));
    catalog_append(runner->catalog, json_member(runner->description, "operators"));
    TCC_TRY(choose_operators(runner));
    TCC_TRY(find_candidates(runner));
    TCC_TRY(record_digest_build(arena, &runner->build));
    return begin(runner);
}

json_object *runner_operators(const Runner *runner) {
    return runner->operators;
}

static bool still_stands(const Runner *runner, json_object *stored) {
    if (!json_text_is(stored, "build", runner->build))
        return false;
    for (int i = 0; i < COUNT_OF(limits); i++)
        if (json_text_is(stored, "verdict", limits[i].verdict))
            return json_number(runner->manifest, limits[i].limit) <= json_number(stored, limits[i].limit);
    return true;
}

/* Takes over the status, whose message it gives without the "error: " and the line end. */
static json_object *unreadable(Runner *runner, const Candidate *candidate, tcc_status *status) {
    json_object *record = json_object_new_object();
    const char *line = strchr(tcc_status_message(status), ' ') + 1;
    json_set_text(record, "operator", candidate->operator_name);
    json_set_integer(record, "sample", candidate->sample);
    json_set_text(record, "message", arena_copy(runner->arena, line, strlen(line) - 1));
    tcc_status_release(status);
    return record;
}

static void start_judging(Runner *runner, json_object *record, uint32_t seed) {
    json_object *job =
        record_job(record, catalog_find(runner->operators, json_text(record, "operator")), seed);
    json_set_text(record, "build", runner->build);
    json_share(record, runner->manifest, "timeout memory");
    json_set_integer(job, "id", json_count(runner->judging));
    json_object_array_add(runner->judging, record);
    pool_submit(runner->pool, job);
}

void runner_submit(Runner *runner, const Candidate *candidate) {
    runner->progress.total++;
    json_object *record = NULL, *stored = NULL;
    tcc_status *status = record_create(candidate, &record) ?: store_recall(&runner->store, record, &stored);
    if (status)
        json_object_array_add(runner->known, unreadable(runner, candidate, status));
    else if (still_stands(runner, stored))
        json_object_array_add(runner->known, json_object_get(stored));
    else
        start_judging(runner, json_object_get(record), runner->options.settings.seed);
    json_object_put(stored);
    json_object_put(record);
}

void runner_try(Runner *runner, const char *operator_name, int sample, const char *source) {
    json_object *record = json_object_new_object();
    json_set_text(record, "operator", operator_name);
    json_set_integer(record, "sample", sample);
    json_set_text(record, "source", source);
    json_set_flag(record, "trial", true);
    start_judging(runner, record, settings_fresh_seed());
}

void runner_say(Runner *runner, const char *line) {
    progress_say(&runner->progress, line);
}

void runner_submit_all(Runner *runner) {
    VEC_EACH(candidate, &runner->candidates.found)
        runner_submit(runner, candidate);
    int kept = 0;
    JSON_EACH(record, runner->known)
        kept += json_text(record, "verdict") != NULL;
    fprintf(stderr, "judging %d on %s", runner->progress.total - kept, json_text(runner->manifest, "device"));
    fprintf(stderr, kept ? ", and keeping %d from before\n" : "\n", kept);
}

int runner_pending(const Runner *runner) {
    return runner->progress.total - runner->progress.done;
}

static tcc_status *await_judge(Runner *runner, int watched) {
    json_object *result;
    TCC_TRY(pool_next(runner->pool, watched, &result));
    if (!result)
        return NULL;
    size_t id = json_integer(result, "id");
    json_object *record = runner->latest = json_object_get(json_object_array_get_idx(runner->judging, id));
    json_object_array_put_idx(runner->judging, id, NULL);
    if (json_text(result, "verdict"))
        record_complete(record, result);
    else
        json_set_text(record, "message", json_text(result, "error"));
    json_object_put(result);
    bool is_kept = json_text(record, "verdict") && !json_flag(record, "trial");
    return is_kept ? store_write_result(&runner->store, record) : NULL;
}

tcc_status *runner_next(Runner *runner, int watched, json_object **out_result) {
    json_object_put(runner->latest);
    runner->latest = json_take_first(runner->known);
    *out_result = NULL;
    bool is_known = runner->latest;
    if (!is_known)
        TCC_TRY(await_judge(runner, watched));
    if ((*out_result = runner->latest) && !json_flag(runner->latest, "trial")) {
        bool is_unjudged = !json_text(runner->latest, "verdict");
        runner->unjudged += is_unjudged;
        progress_add(&runner->progress, runner->latest, !is_known || is_unjudged);
    }
    progress_draw(&runner->progress);
    return NULL;
}

static tcc_status *write_ending(Runner *runner, tcc_status *status) {
    if (!status && runner->unjudged)
        status =
            tcc_status_create(TCC_UNAVAILABLE, "%d of the candidates could not be judged", runner->unjudged);
    double seconds = clock_seconds() - runner->progress.started_at;
    json_set_number(runner->manifest, "seconds", json_number(runner->manifest, "seconds") + seconds);
    json_set_flag(runner->manifest, "finished", !status && !runner_pending(runner));
    tcc_status *written = store_write_manifest(&runner->store, runner->manifest);
    if (!status)
        return written;
    tcc_status_release(written);
    return tcc_status_add_note(status, "the results so far are kept, and the same command resumes the run");
}

tcc_status *runner_close(Runner *runner, tcc_status *status) {
    progress_erase(&runner->progress);
    pool_release(runner->pool);
    if (runner->has_begun)
        status = write_ending(runner, status);
    store_close(&runner->store);
    json_object *owned[] = {runner->description, runner->catalog, runner->operators, runner->manifest,
                            runner->judging,     runner->known,   runner->latest};
    for (int i = 0; i < COUNT_OF(owned); i++)
        json_object_put(owned[i]);
    return status;
}
