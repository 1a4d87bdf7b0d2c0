/* The tables of a report. A row names the heading of each cell as it adds it, and a column in which no row
 * has anything to say is dropped. So an untimed run has no columns of speed without anyone asking. */
#include "bench/report/grids.h"

#include "bench/report/escape.h"

#include <math.h>
#include <string.h>

/* ---- Cells ---- */

static const char nothing[] = "";

static Cell text(const char *words) {
    return (Cell){.text = words ? words : nothing};
}

static Cell toned(const char *words, Tone tone) {
    return (Cell){.text = words, .tone = tone};
}

static Cell number(double value, const char *spelling) {
    return (Cell){.text = isnan(value) ? nothing : spelling, .is_number = true, .value = value};
}

static Cell count(Arena *arena, double value) {
    return number(value, arena_printf(arena, "%.0f", value));
}

static Cell fraction(Arena *arena, int part, int whole) {
    return number(whole ? (double)part / whole : NAN, arena_printf(arena, "%d/%d", part, whole));
}

static Cell percent(Arena *arena, double share) {
    return number(share, arena_printf(arena, "%.1f%%", 100 * share));
}

static Cell times(Arena *arena, double factor) {
    return number(factor, arena_printf(arena, factor < 0.1 ? "%.2gx" : "%.2fx", factor));
}

static Cell microseconds(Arena *arena, double seconds) {
    return number(seconds, arena_printf(arena, "%.1f", 1e6 * seconds));
}

static Cell verdict(const StoredResult *result) {
    return result ? toned(result->verdict, result->is_correct ? TONE_GOOD : TONE_BAD)
                  : toned("no result", TONE_FAINT);
}

static Cell public_verdict(bool passes) {
    return text(passes ? "pass" : "fail");
}

/* ---- Building ---- */

static Grid grid_begin(Arena *arena) {
    Grid grid = {.arena = arena};
    VEC_PUSH(arena, &grid.rows, {0});
    return grid;
}

static void add_cell(Grid *grid, const char *heading, Cell cell) {
    if (grid->rows.count == 2)
        VEC_PUSH(grid->arena, &grid->rows.items[0], text(heading));
    VEC_PUSH(grid->arena, &grid->rows.items[grid->rows.count - 1], cell);
}

static void add_row(Grid *grid, const char *heading, Cell first) {
    VEC_PUSH(grid->arena, &grid->rows, {0});
    add_cell(grid, heading, first);
}

static bool is_blank(const Grid *grid, int column) {
    for (int i = 1; i < grid->rows.count; i++)
        if (*grid->rows.items[i].items[column].text)
            return false;
    return true;
}

static Grid grid_end(Grid *grid) {
    for (int column = grid->rows.items[0].count - 1; column >= 0; column--)
        if (is_blank(grid, column))
            VEC_EACH(row, &grid->rows)
                memmove(row->items + column, row->items + column + 1, (--row->count - column) * sizeof(Cell));
    return *grid;
}

bool grid_has_numbers(const Grid *grid, int column) {
    VEC_EACH(row, &grid->rows)
        if (row->items[column].is_number && *row->items[column].text)
            return true;
    return false;
}

/* ---- One run ---- */

const char *grids_describe_run(Arena *arena, const StoredRun *run) {
    Text line = {.arena = arena};
    if (run->generator.json)
        text_printf(&line, "%s %s, ", run->generator.track, run->generator.name);
    if (run->suite)
        text_printf(&line, "suite %s, ", run->suite);
    text_printf(&line, "compiler %s, device %s", run->compiler, run->device);
    if (run->model)
        text_printf(&line, " (%s)", run->model);
    if (run->started)
        text_printf(&line, ", started %s", run->started);
    if (run->seconds > 0)
        text_printf(&line, ", %.0f s", run->seconds);
    return line.chars;
}

const char *grids_gist(Arena *arena, const StoredResult *result) {
    if (!result || !result->message)
        return result && result->notes.count ? result->notes.items[0] : nothing;
    return escape_gist(arena, result->message);
}

PRINTF_LIKE(4, 5) static void add_score(Grid *grid, const char *name, Cell value, const char *format, ...) {
    if (!*value.text)
        return;
    va_list args;
    va_start(args, format);
    add_row(grid, nothing, text(name));
    add_cell(grid, nothing, value);
    add_cell(grid, nothing, text(arena_vprintf(grid->arena, format, args)));
    va_end(args);
}

static void add_share(Grid *grid, const char *name, int part, int whole, const char *comment) {
    add_score(grid, name, fraction(grid->arena, part, whole), "%.1f%%%s", 100.0 * part / whole, comment);
}

static void add_speedup(Grid *grid, const char *name, Mean mean, int possible) {
    add_score(grid, name, times(grid->arena, mean.value), "over %d of %d operators", mean.count, possible);
}

static const char *baseline_comment(Arena *arena, Cell value, const char *unit) {
    return *value.text ? arena_printf(arena, "; the baseline has %s%s", value.text, unit) : nothing;
}

Grid grid_of_summary(Arena *arena, const ScoredRun *scored) {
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
    add_score(&grid, "fast_1", percent(arena, fast_1), "%s", others.chars);
    add_score(&grid, "Roofline", percent(arena, means[FIGURE_ROOFLINE].value), "over %d of %d operators%s",
              means[FIGURE_ROOFLINE].count, total->operators - total->views,
              baseline_comment(arena, percent(arena, means[FIGURE_BASELINE_ROOFLINE].value), nothing));
    add_score(&grid, "Roofline, large", percent(arena, means[FIGURE_ROOFLINE_LARGE].value),
              "over %d of %d operators", means[FIGURE_ROOFLINE_LARGE].count, total->operators - total->views);
    add_score(&grid, "Roofline of all", percent(arena, total->roofline_of_all),
              "an unsolved operator counts as 0");
    add_score(&grid, "Host overhead", microseconds(arena, means[FIGURE_HOST].value), "us a call%s",
              baseline_comment(arena, microseconds(arena, means[FIGURE_BASELINE_HOST].value), " us"));
    return grid_end(&grid);
}

static Cell coverage(Arena *arena, const StoredRun *run, const Scores *scores) {
    return fraction(arena, scores->means[FIGURE_SPEEDUP].count, run->is_timed ? scores->comparable : 0);
}

Grid grid_of_groups(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(group, &scored->groups) {
        add_row(&grid, "Suite", text(group->suite));
        add_cell(&grid, "Family", text(group->family ? group->family : "(all)"));
        add_cell(&grid, "Compiled", fraction(arena, group->compiled, group->operators));
        add_cell(&grid, "Correct", fraction(arena, group->correct, group->operators));
        add_cell(&grid, "Public", fraction(arena, group->passes_public, group->operators));
        add_cell(&grid, "Speedup", times(arena, group->means[FIGURE_SPEEDUP].value));
        add_cell(&grid, "Coverage", coverage(arena, scored->run, group));
        add_cell(&grid, "Medium", times(arena, group->means[FIGURE_SPEEDUP_MEDIUM].value));
        add_cell(&grid, "Large", times(arena, group->means[FIGURE_SPEEDUP_LARGE].value));
        add_cell(&grid, "Over stand-ins", times(arena, group->stand_in_speedup.value));
        add_cell(&grid, "Roofline", percent(arena, group->means[FIGURE_ROOFLINE].value));
    }
    return grid_end(&grid);
}

Grid grid_of_passes(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    for (int k = 1, last = scored->passes.count, step = 1; k <= last;
         k = k < last && k + step > last ? last : k + step) {
        const PassAtK *pass = &scored->passes.items[k - 1];
        add_row(&grid, "K", count(arena, k));
        add_cell(&grid, "Pass@K, first K", percent(arena, pass->first));
        add_cell(&grid, "Pass@K, unbiased", percent(arena, pass->unbiased));
        step = k == 10 * step ? k : step; /* 1, 2, ... 10, 20, ... 100, 200 */
    }
    return grid_end(&grid);
}

static void add_measures(Grid *grid, const TaskScores *scores) {
    add_cell(grid, "Pass@", count(grid->arena, scores->k));
    add_cell(grid, "Tasks", count(grid->arena, scores->tasks));
    for (int i = 0; i < MEASURE_COUNT; i++)
        add_cell(grid, measure_rules[i].heading, percent(grid->arena, scores->measures[i]));
}

Grid grid_of_tasks(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scores, &scored->tasks) {
        add_row(&grid, "By", text(scores->by));
        add_cell(&grid, "Group", text(scores->group));
        add_measures(&grid, scores);
    }
    return grid_end(&grid);
}

static const char *comment_on(Arena *arena, const StoredOperator *operator, bool is_timed) {
    const char *gist = grids_gist(arena, operator->counted);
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

Grid grid_of_operators(Arena *arena, const ScoredRun *scored) {
    Grid grid = grid_begin(arena);
    VEC_EACH(operator, &scored->run->operators) {
        const StoredResult *counted = operator->counted;
        add_row(&grid, "Operator",
                (Cell){.text = operator->name, .anchor = counted ? operator->anchor : NULL});
        add_cell(&grid, "Verdict", verdict(counted));
        add_cell(&grid, "Public", counted ? public_verdict(counted->passes_public) : text(NULL));
        if (scored->passes.count > 1) {
            add_cell(&grid, "Solved",
                     fraction(arena, operator_correct_samples(operator), operator->results.count));
            add_cell(&grid, "Sample", counted ? count(arena, counted->sample) : text(NULL));
        }
        add_cell(&grid, "Speedup", times(arena, shown_figure(operator, FIGURE_SPEEDUP)));
        add_cell(&grid, "Medium", times(arena, shown_figure(operator, FIGURE_SPEEDUP_MEDIUM)));
        add_cell(&grid, "Large", times(arena, shown_figure(operator, FIGURE_SPEEDUP_LARGE)));
        add_cell(&grid, "Roofline", percent(arena, shown_figure(operator, FIGURE_ROOFLINE)));
        add_cell(&grid, "Paper's perf.", percent(arena, shown_figure(operator, FIGURE_COUNTERS)));
        add_cell(&grid, "Host us", microseconds(arena, shown_figure(operator, FIGURE_HOST)));
        add_cell(&grid, "Comment", text(comment_on(arena, operator, scored->run->is_timed)));
    }
    return grid_end(&grid);
}

Grid grid_of_cases(Arena *arena, const StoredResult *result) {
    Grid grid = grid_begin(arena);
    VEC_EACH(each, &result->cases) {
        Cell error = number(each->error, arena_printf(arena, "%.2g", each->error));
        error.tone = each->error > 1 ? TONE_BAD : TONE_PLAIN;
        add_row(&grid, "Case", text(each->name));
        add_cell(&grid, "Size", text(each->size));
        add_cell(&grid, "Error / bound", error);
        add_cell(&grid, "Public", public_verdict(each->passes_public));
        add_cell(&grid, "Speedup", times(arena, each->figures[FIGURE_SPEEDUP]));
        add_cell(&grid, "Device us", microseconds(arena, each->figures[FIGURE_DEVICE]));
        add_cell(&grid, "Baseline's", microseconds(arena, each->figures[FIGURE_BASELINE_DEVICE]));
        add_cell(&grid, "Host us", microseconds(arena, each->figures[FIGURE_HOST]));
        add_cell(&grid, "Baseline's", microseconds(arena, each->figures[FIGURE_BASELINE_HOST]));
        add_cell(&grid, "Roofline", percent(arena, each->figures[FIGURE_ROOFLINE]));
        add_cell(&grid, "Detail", text(each->detail));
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

Grid grid_of_generators(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs) {
        const StoredGenerator *generator = &scored->run->generator;
        if (!generator->json)
            continue;
        const char *manner = generator->has_feedback   ? "rounds with feedback"
                             : scored->run->has_rounds ? "rounds"
                                                       : "samples";
        add_row(&grid, "Run", text(report->runs.count > 1 ? scored->run->name : NULL));
        add_cell(&grid, "Generator", text(arena_printf(arena, "%s %s", generator->track, generator->name)));
        add_cell(&grid, "Level", count(arena, generator->level));
        add_cell(&grid, "Asked in", text(manner));
        add_cell(&grid, "K", count(arena, scored->passes.count));
        add_cell(&grid, "Pass@1", percent(arena, scored->passes.items[0].first));
        add_cell(&grid, "Pass@K", percent(arena, scored->passes.items[scored->passes.count - 1].first));
        add_cell(&grid, "Tokens in", count(arena, scored->spending.input_tokens));
        add_cell(&grid, "Tokens out", count(arena, scored->spending.output_tokens));
        add_cell(&grid, "Seconds", count(arena, scored->spending.seconds));
        add_cell(&grid, "Requests", text(describe_outcomes(arena, &scored->spending)));
    }
    return grid_end(&grid);
}

/* ---- Several runs ---- */

const char *grids_describe_comparison(Arena *arena, const Report *report) {
    Text line = {.arena = arena};
    text_printf(&line, "Common operators, which every run asked for: %d.", report->common_operators);
    VEC_EACH(scored, &report->runs)
        if (scored->run->is_timed) {
            text_printf(&line, " With a speedup in every timed run: %d.", scored->common_speedup.count);
            break;
        }
    return line.chars;
}

Grid grid_of_runs(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs) {
        const StoredRun *run = scored->run;
        const Scores *total = &scored->total;
        add_row(&grid, "Run", text(run->name));
        add_cell(&grid, "Compiler", text(run->compiler));
        add_cell(&grid, "Device", text(run->model ? run->model : run->device));
        add_cell(&grid, "Correct", fraction(arena, total->correct, total->operators));
        add_cell(&grid, "Speedup", times(arena, total->means[FIGURE_SPEEDUP].value));
        add_cell(&grid, "Coverage", coverage(arena, run, total));
        add_cell(&grid, "Host us", microseconds(arena, total->means[FIGURE_HOST].value));
        add_cell(&grid, "Common: correct", fraction(arena, scored->common_correct, report->common_operators));
        add_cell(&grid, "Common: speedup", times(arena, scored->common_speedup.value));
        add_cell(&grid, "Over first", times(arena, scored->speed_over_first.value));
    }
    return grid_end(&grid);
}

Grid grid_of_levels(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs)
        VEC_EACH(scores, &scored->tasks) {
            if (!is_same_text(scores->by, "level"))
                continue;
            add_row(&grid, "Run", text(scored->run->name));
            add_cell(&grid, "Level", text(scores->group));
            add_measures(&grid, scores);
        }
    return grid_end(&grid);
}

static Cell outcome(Arena *arena, const StoredOperator *operator) {
    if (!operator)
        return text(NULL);
    double speedup = shown_figure(operator, FIGURE_SPEEDUP);
    Cell cell = isnan(speedup) ? verdict(operator->counted) : times(arena, speedup);
    cell.anchor = operator->counted ? operator->anchor : NULL;
    return cell;
}

static bool is_in_earlier_run(const Report *report, const ScoredRun *scored, const char *name) {
    for (const ScoredRun *earlier = report->runs.items; earlier < scored; earlier++)
        if (stored_operator(earlier->run, name))
            return true;
    return false;
}

Grid grid_of_operators_by_run(Arena *arena, const Report *report) {
    Grid grid = grid_begin(arena);
    VEC_EACH(scored, &report->runs)
        VEC_EACH(operator, &scored->run->operators) {
            if (is_in_earlier_run(report, scored, operator->name))
                continue;
            add_row(&grid, "Operator", text(operator->name));
            VEC_EACH(each, &report->runs)
                add_cell(&grid, each->run->name, outcome(arena, stored_operator(each->run, operator->name)));
            add_cell(&grid, "Baseline", text(operator->baseline));
        }
    return grid_end(&grid);
}
