/* What each table of a report shows. */
#include "bench/report/tables.h"

#include "bench/escape.h"

#include <math.h>

static const char nothing[] = "";

static Cell verdict(const StoredResult *result) {
    return result ? cell_toned(result->verdict, result->is_correct ? TONE_GOOD : TONE_BAD)
                  : cell_toned("no result", TONE_FAINT);
}

static Cell public_verdict(bool passes) {
    return cell_text(passes ? "pass" : "fail");
}

/* ---- One run ---- */

const char *tables_describe_run(Arena *arena, const StoredRun *run) {
    Text line = {.arena = arena};
    if (run->generator.json)
        text_printf(&line, "%s %s, ", run->generator.track, run->generator.name);
    if (run->suite)
        text_printf(&line, "suite %s, ", run->suite);
    text_printf(&line, "compiler %s, device %s", run->compiler, run->device);
    if (run->device_model)
        text_printf(&line, " (%s)", run->device_model);
    if (run->started)
        text_printf(&line, ", started %s", run->started);
    if (run->seconds > 0)
        text_printf(&line, ", %.0f s", run->seconds);
    return line.chars;
}

const char *tables_gist(Arena *arena, const StoredResult *result) {
    if (!result || !result->message)
        return result && result->notes.count ? result->notes.items[0] : nothing;
    return escape_gist(arena, result->message);
}

PRINTF_LIKE(4, 5) static void add_score(Grid *grid, const char *name, Cell value, const char *format, ...) {
    if (!*value.text)
        return;
    va_list args;
    va_start(args, format);
    grid_add_row(grid, nothing, cell_text(name));
    grid_add_cell(grid, nothing, value);
    grid_add_cell(grid, nothing, cell_text(arena_vprintf(grid->arena, format, args)));
    va_end(args);
}

static void add_share(Grid *grid, const char *name, int part, int whole, const char *comment) {
    add_score(grid, name, cell_fraction(grid->arena, part, whole), "%.1f%%%s", 100.0 * part / whole, comment);
}

static void add_speedup(Grid *grid, const char *name, Mean mean, int possible) {
    add_score(grid, name, cell_times(grid->arena, mean.value), "over %d of %d operators", mean.count,
              possible);
}

static const char *baseline_comment(Arena *arena, Cell value, const char *unit) {
    return *value.text ? arena_printf(arena, "; the baseline has %s%s", value.text, unit) : nothing;
}

Grid table_of_summary(Arena *arena, const ScoredRun *scored) {
    const Scores *total = &scored->total;
    const Mean *means = total->means;
    Grid grid = grid_begin(arena);
    add_share(&grid, "Compiled", total->compiled, total->operators, nothing);
    add_share(&grid, "Correct", total->correct, total->operators, nothing);
    add_share(&grid, "Public", total->passes_public, total->operators,
              ", within the public benchmark's tolerance");
    add_speedup(&grid, "Speedup", means[FIGURE_SPEEDUP], total->comparable);
    add_speedup(&grid, "Speedup, medium", means[FIGURE_SPEEDUP_MEDIUM], total->comparable);
    add_speedup(&grid, "Speedup, large", means[FIGURE_SPEEDUP_LARGE], total->comparable);
    add_speedup(&grid, "Over stand-ins", total->stand_in_speedup, total->stand_ins);
    Text others = {.arena = arena};
    double fast_1 = NAN;
    for (int i = 0; i < THRESHOLD_COUNT; i++)
        if (fast_thresholds[i] == 1)
            fast_1 = total->fast[i];
        else
            text_printf(&others, "%sfast_%g %.0f%%", others.length ? ", " : "", fast_thresholds[i],
                        100 * total->fast[i]);
    add_score(&grid, "fast_1", cell_percent(arena, fast_1), "%s", others.chars);
    add_score(&grid, "Roofline", cell_percent(arena, means[FIGURE_ROOFLINE].value),
              "over %d of %d operators%s", means[FIGURE_ROOFLINE].count, total->operators - total->views,
              baseline_comment(arena, cell_percent(arena, means[FIGURE_BASELINE_ROOFLINE].value), nothing));
    add_score(&grid, "Roofline, large", cell_percent(arena, means[FIGURE_ROOFLINE_LARGE].value),
              "over %d of %d operators", means[FIGURE_ROOFLINE_LARGE].count, total->operators - total->views);
    add_score(&grid, "Roofline of all", cell_percent(arena, total->roofline_of_all),
              "an unsolved operator counts as 0");
    add_score(&grid, "Host overhead", cell_microseconds(arena, means[FIGURE_HOST].value), "us a call%s",
              baseline_comment(arena, cell_microseconds(arena, means[FIGURE_BASELINE_HOST].value), " us"));
    return grid_end(&grid);
}

static Cell coverage(Arena *arena, const StoredRun *run, const Scores *scores) {
    return cell_fraction(arena, scores->means[FIGURE_SPEEDUP].count, run->is_timed ? scores->comparable : 0);
}

Grid table_of_groups(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(group, &scored->groups) {
        grid_add_row(&grid, "Suite", cell_text(group->suite));
        grid_add_cell(&grid, "Family", cell_text(group->family ? group->family : "(all)"));
        grid_add_cell(&grid, "Compiled", cell_fraction(arena, group->compiled, group->operators));
        grid_add_cell(&grid, "Correct", cell_fraction(arena, group->correct, group->operators));
        grid_add_cell(&grid, "Public", cell_fraction(arena, group->passes_public, group->operators));
        grid_add_cell(&grid, "Speedup", cell_times(arena, group->means[FIGURE_SPEEDUP].value));
        grid_add_cell(&grid, "Coverage", coverage(arena, scored->run, group));
        grid_add_cell(&grid, "Medium", cell_times(arena, group->means[FIGURE_SPEEDUP_MEDIUM].value));
        grid_add_cell(&grid, "Large", cell_times(arena, group->means[FIGURE_SPEEDUP_LARGE].value));
        grid_add_cell(&grid, "Over stand-ins", cell_times(arena, group->stand_in_speedup.value));
        grid_add_cell(&grid, "Roofline", cell_percent(arena, group->means[FIGURE_ROOFLINE].value));
    }
    return grid_end(&grid);
}

Grid table_of_passes(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    for (int k = 1, last = scored->passes.count, step = 1; k <= last;
         k = k < last && k + step > last ? last : k + step) {
        const PassAtK *pass = &scored->passes.items[k - 1];
        grid_add_row(&grid, "K", cell_count(arena, k));
        grid_add_cell(&grid, "Pass@K, first K", cell_percent(arena, pass->first));
        grid_add_cell(&grid, "Pass@K, unbiased", cell_percent(arena, pass->unbiased));
        step = k == 10 * step ? k : step; /* 1, 2, ... 10, 20, ... 100, 200 */
    }
    return grid_end(&grid);
}

static void add_measures(Grid *grid, const TaskScores *scores) {
    grid_add_cell(grid, "Pass@", cell_count(grid->arena, scores->k));
    grid_add_cell(grid, "Tasks", cell_count(grid->arena, scores->tasks));
    for (int i = 0; i < MEASURE_COUNT; i++)
        grid_add_cell(grid, measure_rules[i].heading, cell_percent(grid->arena, scores->measures[i]));
}

Grid table_of_tasks(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scores, &scored->tasks) {
        grid_add_row(&grid, "By", cell_text(scores->by));
        grid_add_cell(&grid, "Group", cell_text(scores->group));
        add_measures(&grid, scores);
    }
    return grid_end(&grid);
}

static const char *comment_on(Arena *arena, const StoredOperator *operator, bool is_timed) {
    const char *gist = tables_gist(arena, operator->counted);
    if (!is_timed || !operator->counted || !operator->counted->is_correct)
        return gist;
    const char *caveat = operator->is_view ? "a view"
                         : operator->baseline && !operator->baseline_is_library
                             ? arena_printf(arena, "stand-in: %s", operator->baseline)
                             : NULL;
    return caveat ? arena_printf(arena, "%s%s%s", caveat, *gist ? "; " : "", gist) : gist;
}

/* Also against a stand-in, which the comment names. */
static double shown_figure(const StoredOperator *operator, Figure figure) {
    return operator->counted && !operator->is_view ? operator->counted->figures[figure] : NAN;
}

Grid table_of_operators(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(operator, &scored->run->operators) {
        const StoredResult *counted = operator->counted;
        grid_add_row(&grid, "Operator",
                     (Cell){.text = operator->name, .anchor = counted ? operator->anchor : NULL});
        grid_add_cell(&grid, "Verdict", verdict(counted));
        grid_add_cell(&grid, "Public", counted ? public_verdict(counted->passes_public) : cell_text(NULL));
        if (scored->passes.count > 1) {
            grid_add_cell(&grid, "Solved",
                          cell_fraction(arena, operator_correct_samples(operator), operator->results.count));
            grid_add_cell(&grid, "Sample", counted ? cell_count(arena, counted->sample) : cell_text(NULL));
        }
        grid_add_cell(&grid, "Speedup", cell_times(arena, shown_figure(operator, FIGURE_SPEEDUP)));
        grid_add_cell(&grid, "Medium", cell_times(arena, shown_figure(operator, FIGURE_SPEEDUP_MEDIUM)));
        grid_add_cell(&grid, "Large", cell_times(arena, shown_figure(operator, FIGURE_SPEEDUP_LARGE)));
        grid_add_cell(&grid, "Roofline", cell_percent(arena, shown_figure(operator, FIGURE_ROOFLINE)));
        grid_add_cell(&grid, "Paper's perf.", cell_percent(arena, shown_figure(operator, FIGURE_COUNTERS)));
        grid_add_cell(&grid, "Host us", cell_microseconds(arena, shown_figure(operator, FIGURE_HOST)));
        grid_add_cell(&grid, "Comment", cell_text(comment_on(arena, operator, scored->run->is_timed)));
    }
    return grid_end(&grid);
}

Grid table_of_cases(Arena *arena, const StoredResult *result) {
    Grid grid = grid_begin(arena);
    VEC_EACH(each, &result->cases) {
        Cell error = cell_number(each->error, arena_printf(arena, "%.2g", each->error));
        error.tone = each->error > 1 ? TONE_BAD : TONE_PLAIN;
        grid_add_row(&grid, "Case", cell_text(each->name));
        grid_add_cell(&grid, "Size", cell_text(each->size));
        grid_add_cell(&grid, "Error / bound", error);
        grid_add_cell(&grid, "Public", public_verdict(each->passes_public));
        grid_add_cell(&grid, "Speedup", cell_times(arena, each->figures[FIGURE_SPEEDUP]));
        grid_add_cell(&grid, "Device us", cell_microseconds(arena, each->figures[FIGURE_DEVICE]));
        grid_add_cell(&grid, "Baseline's", cell_microseconds(arena, each->figures[FIGURE_BASELINE_DEVICE]));
        grid_add_cell(&grid, "Host us", cell_microseconds(arena, each->figures[FIGURE_HOST]));
        grid_add_cell(&grid, "Baseline's", cell_microseconds(arena, each->figures[FIGURE_BASELINE_HOST]));
        grid_add_cell(&grid, "Roofline", cell_percent(arena, each->figures[FIGURE_ROOFLINE]));
        grid_add_cell(&grid, "Detail", cell_text(each->detail));
    }
    return grid_end(&grid);
}

/* ---- Generators ---- */

static const char *describe_outcomes(Arena *arena, const Spending *spending) {
    Text line = {.arena = arena};
    VEC_EACH(tally, &spending->outcomes)
        text_printf(&line, "%s%d %s", line.length ? ", " : "", tally->count, tally->name);
    return line.chars;
}

Grid table_of_generators(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs) {
        const StoredGenerator *generator = &scored->run->generator;
        if (!generator->json)
            continue;
        const char *manner = generator->has_feedback   ? "rounds with feedback"
                             : scored->run->has_rounds ? "rounds"
                                                       : "samples";
        grid_add_row(&grid, "Run", cell_text(report->runs.count > 1 ? scored->run->name : NULL));
        grid_add_cell(&grid, "Generator",
                      cell_text(arena_printf(arena, "%s %s", generator->track, generator->name)));
        grid_add_cell(&grid, "Level", cell_count(arena, generator->level));
        grid_add_cell(&grid, "Asked in", cell_text(manner));
        grid_add_cell(&grid, "K", cell_count(arena, scored->passes.count));
        grid_add_cell(&grid, "Pass@1", cell_percent(arena, scored->passes.items[0].first));
        grid_add_cell(&grid, "Pass@K",
                      cell_percent(arena, scored->passes.items[scored->passes.count - 1].first));
        grid_add_cell(&grid, "Tokens in", cell_count(arena, scored->spending.input_tokens));
        grid_add_cell(&grid, "Tokens out", cell_count(arena, scored->spending.output_tokens));
        grid_add_cell(&grid, "Seconds", cell_count(arena, scored->spending.seconds));
        grid_add_cell(&grid, "Requests", cell_text(describe_outcomes(arena, &scored->spending)));
    }
    return grid_end(&grid);
}

/* ---- Several runs ---- */

const char *tables_describe_comparison(Arena *arena, const Report *report) {
    Text line = {.arena = arena};
    text_printf(&line, "Common operators, which every run asked for: %d.", report->common_operators);
    VEC_EACH(scored, &report->runs)
        if (scored->run->is_timed) {
            text_printf(&line, " With a speedup in every timed run: %d.", scored->common_speedup.count);
            break;
        }
    return line.chars;
}

Grid table_of_runs(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs) {
        const StoredRun *run = scored->run;
        const Scores *total = &scored->total;
        grid_add_row(&grid, "Run", cell_text(run->name));
        grid_add_cell(&grid, "Compiler", cell_text(run->compiler));
        grid_add_cell(&grid, "Device", cell_text(run->device_model ? run->device_model : run->device));
        grid_add_cell(&grid, "Correct", cell_fraction(arena, total->correct, total->operators));
        grid_add_cell(&grid, "Speedup", cell_times(arena, total->means[FIGURE_SPEEDUP].value));
        grid_add_cell(&grid, "Coverage", coverage(arena, run, total));
        grid_add_cell(&grid, "Host us", cell_microseconds(arena, total->means[FIGURE_HOST].value));
        grid_add_cell(&grid, "Common: correct",
                      cell_fraction(arena, scored->common_correct, report->common_operators));
        grid_add_cell(&grid, "Common: speedup", cell_times(arena, scored->common_speedup.value));
        grid_add_cell(&grid, "Over first", cell_times(arena, scored->speed_over_first.value));
    }
    return grid_end(&grid);
}

Grid table_of_levels(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs)
        VEC_EACH(scores, &scored->tasks) {
            if (!is_same_text(scores->by, "level"))
                continue;
            grid_add_row(&grid, "Run", cell_text(scored->run->name));
            grid_add_cell(&grid, "Level", cell_text(scores->group));
            add_measures(&grid, scores);
        }
    return grid_end(&grid);
}

static Cell outcome(Arena *arena, const StoredOperator *operator) {
    if (!operator)
        return cell_text(NULL);
    double speedup = shown_figure(operator, FIGURE_SPEEDUP);
    Cell cell = isnan(speedup) ? verdict(operator->counted) : cell_times(arena, speedup);
    cell.anchor = operator->counted ? operator->anchor : NULL;
    return cell;
}

static bool is_in_earlier_run(const Report *report, const ScoredRun *scored, const char *name) {
    for (const ScoredRun *earlier = report->runs.items; earlier < scored; earlier++)
        if (stored_operator(earlier->run, name))
            return true;
    return false;
}

Grid table_of_operators_by_run(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs)
        VEC_EACH(operator, &scored->run->operators) {
            if (is_in_earlier_run(report, scored, operator->name))
                continue;
            grid_add_row(&grid, "Operator", cell_text(operator->name));
            VEC_EACH(each, &report->runs)
                grid_add_cell(&grid, each->run->name,
                              outcome(arena, stored_operator(each->run, operator->name)));
            grid_add_cell(&grid, "Baseline", cell_text(operator->baseline));
        }
    return grid_end(&grid);
}
