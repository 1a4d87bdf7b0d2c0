/* The page's plots: which figures go where. chart.c does the drawing. */
#include "bench/report/plots.h"

#include "bench/report/chart.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Speedups ---- */

typedef struct Ranked {
    const StoredOperator *operator;
    double speedup;
} Ranked;

typedef VEC(Ranked) Ranking;

static int compare_fastest_first(const void *first, const void *second) {
    const Ranked *one = first, *other = second;
    return (one->speedup < other->speedup) - (one->speedup > other->speedup);
}

static Ranking rank(Arena *arena, const StoredRun *run, Axis *speedups) {
    Ranking ranking = {0};
    VEC_EACH(operator, &run->operators) {
        double speedup = operator_figure(operator, FIGURE_SPEEDUP);
        if (axis_include(speedups, speedup))
            VEC_PUSH(arena, &ranking, {operator, speedup});
    }
    if (ranking.count)
        qsort(ranking.items, ranking.count, sizeof(Ranked), compare_fastest_first);
    return ranking;
}

static Axis speedup_axis(const char *title) {
    Axis axis = axis_begin(title, SCALE_FACTOR);
    axis_include(&axis, 0.5);
    axis_include(&axis, 1);
    return axis;
}

void plot_speedups(Text *out, const StoredRun *run) {
    Axis y = speedup_axis("Speedup");
    Ranking ranking = rank(out->arena, run, &y);
    if (!ranking.count)
        return;
    Chart chart = chart_begin(out, "Speedup by operator",
                              (Axis){"Operators, fastest first", SCALE_RANK, 0, ranking.count}, y, true);
    for (int i = 0; i < ranking.count; i++) {
        Ranked each = ranking.items[i];
        chart_bar(&chart, (Point){i, each.speedup},
                  (Mark){each.speedup >= 1 ? SERIES_GOOD : SERIES_BAD,
                         arena_printf(out->arena, "%s: %.2fx", each.operator->name, each.speedup),
                         each.operator->anchor});
    }
    chart_end(&chart,
              "Only correct operators have a bar. Point at one for its name, and click for its cases.");
}

void plot_fast_p(Text *out, const Report *report) {
    Arena *arena = out->arena;
    Axis x = speedup_axis("Speedup p");
    int timed = 0;
    VEC_EACH(scored, &report->runs)
        timed += rank(arena, scored->run, &x).count;
    if (!timed)
        return;
    Chart chart = chart_begin(out, "fast_p", x, axis_begin("Correct and faster than p", SCALE_SHARE), false);
    for (int i = 0; i < report->runs.count; i++) {
        const ScoredRun *scored = &report->runs.items[i];
        if (!scored->run->is_timed)
            continue;
        Ranking ranking = rank(arena, scored->run, &x);
        Points steps = {0};
        double share = 0;
        VEC_PUSH(arena, &steps, {x.high, share});
        VEC_EACH(each, &ranking) {
            VEC_PUSH(arena, &steps, {each->speedup, share});
            share += 1.0 / scored->total.comparable;
            VEC_PUSH(arena, &steps, {each->speedup, share});
        }
        VEC_PUSH(arena, &steps, {x.low, share});
        chart_line(&chart, &steps, i, false);
        chart_key(&chart, i, scored->run->name);
    }
    chart_end(&chart, "");
}

/* ---- Pass@K ---- */

void plot_passes(Text *out, const Report *report) {
    Arena *arena = out->arena;
    Axis x = axis_begin("Samples K", SCALE_COUNT);
    axis_include(&x, 1);
    VEC_EACH(scored, &report->runs)
        axis_include(&x, scored->passes.count);
    if (x.high == 1)
        return;
    Chart chart = chart_begin(out, "Pass@K", x, axis_begin("Solved", SCALE_SHARE), false);
    for (int i = 0; i < report->runs.count; i++) {
        const ScoredRun *scored = &report->runs.items[i];
        Points first = {0}, unbiased = {0};
        VEC_EACH(pass, &scored->passes) {
            if (!isnan(pass->first))
                VEC_PUSH(arena, &first, {pass->k, pass->first});
            if (!isnan(pass->unbiased))
                VEC_PUSH(arena, &unbiased, {pass->k, pass->unbiased});
        }
        chart_line(&chart, &first, i, false);
        chart_line(&chart, &unbiased, i, true);
        VEC_EACH(point, &first)
            chart_dot(&chart, *point,
                      (Mark){i,
                             arena_printf(arena, "%s: %.1f%% within %g", scored->run->name, 100 * point->y,
                                          point->x),
                             NULL});
        chart_key(&chart, i, scored->run->name);
    }
    chart_end(&chart, "Solid: within the first K. Dashed: the unbiased estimator.");
}

/* ---- Cases under the ceilings ---- */

typedef struct Dot {
    Point place;
    Mark mark;
} Dot;

typedef struct Scatter {
    Axis x, y;
    VEC(Dot) dots;
    VEC(const char *) series;
} Scatter;

static int series_of(Arena *arena, Scatter *scatter, const char *name) {
    for (int i = 0; i < scatter->series.count; i++)
        if (strcmp(scatter->series.items[i], name) == 0)
            return i;
    VEC_PUSH(arena, &scatter->series, name);
    return scatter->series.count - 1;
}

/* Where a case goes, and the name of its series, or NULL to leave it out. */
typedef const char *Placer(const StoredCase *each, Point *out_place);

static void gather(Arena *arena, Scatter *scatter, const StoredRun *run, Placer *place_case) {
    VEC_EACH(operator, &run->operators) {
        if (isnan(operator_figure(operator, FIGURE_ROOFLINE)))
            continue;
        VEC_EACH(each, &operator->counted->cases) {
            Point place;
            const char *series = place_case(each, &place);
            double score = each->figures[FIGURE_ROOFLINE];
            if (isnan(score) || !series || !axis_include(&scatter->x, place.x) ||
                !axis_include(&scatter->y, place.y))
                continue;
            const char *tooltip =
                arena_printf(arena, "%s, %s: %.0f%% of its ceiling", operator->name, each->name, 100 * score);
            VEC_PUSH(arena, &scatter->dots,
                     {place, {series_of(arena, scatter, series), tooltip, operator->anchor}});
        }
    }
}

static void draw_dots(Chart *chart, const Scatter *scatter) {
    VEC_EACH(dot, &scatter->dots)
        chart_dot(chart, dot->place, dot->mark);
}

static const char *place_by_intensity(const StoredCase *each, Point *out_place) {
    *out_place = (Point){each->flops / each->bytes, 1e-12 * each->flops / each->candidate.device};
    return each->flops > 0 ? each->precision : NULL;
}

void plot_roofline(Text *out, const StoredRun *run) {
    Arena *arena = out->arena;
    Scatter scatter = {.x = axis_begin("Necessary FLOPs a byte", SCALE_DECADES),
                       .y = axis_begin("TFLOP/s", SCALE_DECADES)};
    gather(arena, &scatter, run, place_by_intensity);
    if (!scatter.dots.count)
        return;
    double slope = 1e-12 * run->ceilings->bytes_per_second;
    VEC_EACH(precision, &scatter.series) {
        double roof = 1e-12 * ceilings_rate(run->ceilings, *precision);
        axis_include(&scatter.x, roof / slope);
        axis_include(&scatter.y, roof);
    }
    axis_include(&scatter.y, slope * scatter.x.low);
    Chart chart = chart_begin(out, "Roofline", scatter.x, scatter.y, false);
    for (int i = 0; i < scatter.series.count; i++) {
        double roof = 1e-12 * ceilings_rate(run->ceilings, scatter.series.items[i]);
        Point corners[] = {{chart.x.low, slope * chart.x.low}, {roof / slope, roof}, {chart.x.high, roof}};
        if (!isnan(roof))
            chart_line(&chart, &(Points){.items = corners, .count = COUNT_OF(corners)}, i, false);
        chart_key(&chart, i, arena_printf(arena, "%s: %.0f TFLOP/s", scatter.series.items[i], roof));
    }
    draw_dots(&chart, &scatter);
    chart_end(&chart, "A dot is a timed case that counts FLOPs.");
}

static const char *place_by_bytes(const StoredCase *each, Point *out_place) {
    *out_place = (Point){1e-6 * each->bytes, 1e-9 * each->bytes / each->candidate.device};
    return each->size;
}

void plot_bandwidth(Text *out, const StoredRun *run) {
    Scatter scatter = {.x = axis_begin("Necessary MB", SCALE_DECADES),
                       .y = axis_begin("GB/s", SCALE_DECADES)};
    gather(out->arena, &scatter, run, place_by_bytes);
    if (!scatter.dots.count)
        return;
    double roof = 1e-9 * run->ceilings->bytes_per_second;
    axis_include(&scatter.y, roof);
    Chart chart = chart_begin(out, "Bandwidth", scatter.x, scatter.y, false);
    Point ends[] = {{chart.x.low, roof}, {chart.x.high, roof}};
    chart_line(&chart, &(Points){.items = ends, .count = COUNT_OF(ends)}, SERIES_FAINT, false);
    chart_key(&chart, SERIES_FAINT, arena_printf(out->arena, "copy: %.0f GB/s", roof));
    for (int i = 0; i < scatter.series.count; i++)
        chart_key(&chart, i, scatter.series.items[i]);
    draw_dots(&chart, &scatter);
    chart_end(&chart, "A dot is a timed case.");
}
