/* From folders to a report: reading, merging, naming and scoring runs, and what must be said beside the
 * scores. */
#include "bench/report/report.h"

#include "bench/report/scores.h"

#include <math.h>

static bool is_named_earlier(const char *const *folders, int index) {
    for (int i = 0; i < index; i++)
        if (files_are_same(folders[index], folders[i]))
            return true;
    return false;
}

static const char *name_of(Arena *arena, const StoredRuns *runs, const StoredRun *run) {
    const char *place = run->folders.items[0];
    if (run->folders.count > 1)
        place = arena_printf(arena, "%s and %d more", place, run->folders.count - 1);
    if (!run->label)
        return place;
    VEC_EACH(other, runs)
        if (*other != run && is_same_text((*other)->label, run->label))
            return arena_printf(arena, "%s (%s)", run->label, place);
    return run->label;
}

PRINTF_LIKE(3, 4) static void remark(Arena *arena, ScoredRun *scored, const char *format, ...) {
    va_list args;
    va_start(args, format);
    VEC_PUSH(arena, &scored->remarks, arena_vprintf(arena, format, args));
    va_end(args);
}

static void remark_on_results(Arena *arena, ScoredRun *scored) {
    const StoredRun *run = scored->run;
    const Scores *total = &scored->total;
    if (!run->is_finished)
        remark(arena, scored, "This run is unfinished. What has no result yet counts as unsolved.");
    if (run->shards.count < run->shard_count)
        remark(arena, scored, "This run is incomplete: it has %d of its %d shards.", run->shards.count,
               run->shard_count);
    if (total->attempted < total->operators)
        remark(arena, scored, "Operators with no result, which count as unsolved: %d.",
               total->operators - total->attempted);
    if (run->repeated_results)
        remark(arena, scored, "Results that are stored twice, and count once: %d.", run->repeated_results);
    if (run->stray_results)
        remark(arena, scored, "Results left out because run.json does not list their operator: %d.",
               run->stray_results);
    if (run->max_cases)
        remark(arena, scored, "Only some cases were run: at most %d an operator.", run->max_cases);
    if (scored->passes.count > 1)
        remark(arena, scored,
               "An operator is solved if any of its samples is correct, and the %s of those counts.",
               run->is_timed ? "fastest" : "first");
}

static void remark_on_speed(Arena *arena, ScoredRun *scored) {
    const Scores *total = &scored->total;
    if (!scored->run->is_timed) {
        remark(arena, scored, "Nothing was timed, so there is no speed to report.");
        return;
    }
    if (total->views)
        remark(arena, scored, "View operators, left out of every speed: %d.", total->views);
    if (total->stand_ins)
        remark(arena, scored,
               "Operators whose baseline is not the real library, left out of the speedup: %d.",
               total->stand_ins);
    if (!scored->run->ceilings)
        remark(arena, scored, "The device's peaks were not measured, so there is no roofline score.");
}

static void remark_on_tasks(Arena *arena, ScoredRun *scored) {
    int functional = 0, uncounted = 0;
    bool has_dataset = false;
    VEC_EACH(operator, &scored->run->operators) {
        has_dataset |= is_same_text(operator->suite, "cudabench");
        VEC_EACH(result, &operator->results) {
            bool counts = operator->size_class && result->is_correct && scored->run->is_timed;
            functional += counts;
            uncounted += counts && isnan(result->figures[FIGURE_COUNTERS]);
        }
    }
    if (has_dataset)
        remark(arena, scored, "The domains are our own model-labelled sorting, not the paper's.");
    if (uncounted && uncounted == functional)
        remark(arena, scored, "Nsight Compute's counters were not read, so the paper's scores are left out.");
    else if (uncounted)
        remark(arena, scored, "Functional samples without counters, whose paper's score is 0: %d.",
               uncounted);
}

tcc_status *report_load(Arena *arena, const char *const *folders, int count, const Report **out_report) {
    StoredRuns runs = {0};
    for (int i = 0; i < count; i++) {
        if (is_named_earlier(folders, i))
            continue;
        VEC_PUSH(arena, &runs, ARENA_NEW(arena, StoredRun, 1));
        TCC_TRY(stored_load(arena, folders[i], runs.items[runs.count - 1]));
    }
    TCC_TRY(stored_merge_shards(arena, &runs));
    Report *report = ARENA_NEW(arena, Report, 1);
    VEC_EACH(run, &runs) {
        (*run)->name = name_of(arena, &runs, *run);
        for (int i = 0; i < (*run)->operators.count; i++)
            (*run)->operators.items[i].anchor = arena_printf(arena, "operator-%d-%d", report->runs.count, i);
        ScoredRun scored = score_run(arena, *run);
        remark_on_results(arena, &scored);
        remark_on_speed(arena, &scored);
        remark_on_tasks(arena, &scored);
        VEC_PUSH(arena, &report->runs, scored);
    }
    score_comparison(report);
    *out_report = report;
    return NULL;
}

tcc_status *report_folder_as_text(Arena *arena, const char *folder, const char **out_text) {
    const Report *report;
    TCC_TRY(report_load(arena, &folder, 1, &report));
    *out_text = report_as_text(report, arena);
    return NULL;
}
