/* From cases to samples, operators and runs. */
#include "bench/report/scores.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

const FigureRule figure_rules[FIGURE_COUNT] = {
    [FIGURE_SPEEDUP] = {"speedup", .is_geometric = true, .needs_library = true},
    [FIGURE_SPEEDUP_MEDIUM] = {"speedup_medium", .is_geometric = true, .needs_library = true,
                               .size = "medium", .whole = FIGURE_SPEEDUP},
    [FIGURE_SPEEDUP_LARGE] = {"speedup_large", .is_geometric = true, .needs_library = true, .size = "large",
                              .whole = FIGURE_SPEEDUP},
    [FIGURE_ROOFLINE] = {.name = "roofline"},
    [FIGURE_ROOFLINE_LARGE] = {"roofline_large", .size = "large", .whole = FIGURE_ROOFLINE},
    [FIGURE_BASELINE_ROOFLINE] = {"baseline_roofline", .needs_library = true},
    [FIGURE_DEVICE] = {"device_seconds", .is_geometric = true, .needs_library = true},
    [FIGURE_BASELINE_DEVICE] = {"baseline_device_seconds", .is_geometric = true, .needs_library = true},
    [FIGURE_HOST] = {"host_seconds", .is_geometric = true, .needs_library = true},
    [FIGURE_BASELINE_HOST] = {"baseline_host_seconds", .is_geometric = true, .needs_library = true},
    [FIGURE_COUNTERS] = {.name = "paper_score"},
};

const double fast_thresholds[THRESHOLD_COUNT] = {0.5, 0.8, 1, 1.2, 1.5, 2};

/* ---- Means, which pass over what is not known ---- */

typedef struct Average {
    bool is_geometric;
    double sum;
    int count;
} Average;

static void average_add(Average *average, double value) {
    double term = average->is_geometric ? log(value) : value;
    if (isfinite(term)) {
        average->sum += term;
        average->count++;
    }
}

static double ratio(double part, double whole) {
    double quotient = whole > 0 ? part / whole : NAN;
    return isfinite(quotient) ? quotient : NAN;
}

static Mean average_mean(const Average *average) {
    double mean = ratio(average->sum, average->count);
    return (Mean){average->is_geometric ? exp(mean) : mean, average->count};
}

/* ---- Cases and samples ---- */

double ceilings_rate(const StoredPeak *ceilings, const char *precision) {
    VEC_EACH(rate, &ceilings->rates)
        if (is_same_text(rate->precision, precision))
            return rate->flops_per_second;
    return NAN;
}

/* A ceiling is a measured rate, which a kernel that only reads can beat. That is still a full score. */
static double roofline_score(const StoredPeak *ceilings, const StoredCase *each, double seconds) {
    if (!ceilings)
        return NAN;
    double computing = each->flops > 0 ? each->flops / ceilings_rate(ceilings, each->precision) : 0;
    double moving = each->bytes / ceilings->bytes_per_second;
    double score = computing + moving > 0 ? ratio(MAX(computing, moving), seconds) : NAN;
    return score > 1 ? 1 : score;
}

static void score_case(StoredCase *each, const StoredResult *result) {
    double *figures = each->figures;
    for (int i = 0; i < FIGURE_COUNT; i++)
        figures[i] = NAN;
    if (!result->is_correct)
        return;
    figures[FIGURE_SPEEDUP] =
        each->baseline.device > 0 ? ratio(each->baseline.device, each->candidate.device) : NAN;
    figures[FIGURE_ROOFLINE] = roofline_score(result->ceilings, each, each->candidate.device);
    figures[FIGURE_BASELINE_ROOFLINE] = roofline_score(result->ceilings, each, each->baseline.device);
    figures[FIGURE_DEVICE] = each->candidate.device;
    figures[FIGURE_BASELINE_DEVICE] = each->baseline.device;
    figures[FIGURE_COUNTERS] = each->counted_score;
    figures[FIGURE_HOST] = each->candidate.host;
    figures[FIGURE_BASELINE_HOST] = each->baseline.host;
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (is_same_text(figure_rules[i].size, each->size))
            figures[i] = figures[figure_rules[i].whole];
}

static void score_result(StoredResult *result) {
    VEC_EACH(each, &result->cases)
        score_case(each, result);
    for (int i = 0; i < FIGURE_COUNT; i++) {
        Average average = {.is_geometric = figure_rules[i].is_geometric};
        VEC_EACH(each, &result->cases)
            average_add(&average, each->figures[i]);
        result->figures[i] = average_mean(&average).value;
    }
}

/* The fastest correct sample counts. Without one, the last that compiled does, or else the last. */
static bool displaces(const StoredResult *later, const StoredResult *earlier) {
    if (later->is_correct && earlier->is_correct) /* with no baseline there is no speedup */
        return isnan(later->figures[FIGURE_SPEEDUP])
                   ? later->figures[FIGURE_DEVICE] < earlier->figures[FIGURE_DEVICE]
                   : later->figures[FIGURE_SPEEDUP] > fmax(earlier->figures[FIGURE_SPEEDUP], 0);
    return !earlier->is_correct && (later->is_correct || later->has_compiled >= earlier->has_compiled);
}

static void score_operator(StoredOperator *operator) {
    VEC_EACH(result, &operator->results) {
        score_result(result);
        if (!operator->counted || displaces(result, operator->counted))
            operator->counted = result;
    }
}

/* ---- Operators ---- */

static bool is_solved(const StoredOperator *operator) {
    return operator->counted && operator->counted->is_correct;
}

int operator_correct_samples(const StoredOperator *operator) {
    int count = 0;
    VEC_EACH(result, &operator->results)
        count += result->is_correct;
    return count;
}

double operator_figure(const StoredOperator *operator, Figure figure) {
    bool is_left_out =
        operator->is_view || (figure_rules[figure].needs_library && !operator->baseline_is_library);
    return operator->counted && !is_left_out ? operator->counted->figures[figure] : NAN;
}

static bool is_in_group(const StoredOperator *operator, const Scores *group) {
    return (!group->suite || strcmp(operator->suite, group->suite) == 0) &&
           (!group->family || strcmp(operator->family, group->family) == 0);
}

static void count_operator(Scores *scores, const StoredOperator *operator) {
    bool passes_public = false;
    VEC_EACH(result, &operator->results)
        passes_public |= result->passes_public;
    scores->operators++;
    scores->attempted += operator->counted != NULL;
    scores->compiled += operator->counted && operator->counted->has_compiled;
    scores->correct += is_solved(operator);
    scores->passes_public += passes_public;
    scores->views += operator->is_view;
    scores->stand_ins += !operator->is_view && operator->baseline && !operator->baseline_is_library;
    scores->comparable += !operator->is_view && operator->baseline_is_library;
}

static Mean group_mean(const StoredRun *run, const Scores *group, Figure figure) {
    Average average = {.is_geometric = figure_rules[figure].is_geometric};
    VEC_EACH(operator, &run->operators)
        if (is_in_group(operator, group))
            average_add(&average, operator_figure(operator, figure));
    return average_mean(&average);
}

static Scores score_group(const StoredRun *run, const char *suite, const char *family) {
    Scores scores = {.suite = suite, .family = family};
    Average stand_in_speedup = {.is_geometric = true}, roofline = {0};
    int faster[THRESHOLD_COUNT] = {0};
    VEC_EACH(operator, &run->operators) {
        if (!is_in_group(operator, &scores))
            continue;
        count_operator(&scores, operator);
        if (operator->is_view)
            continue;
        average_add(&roofline, is_solved(operator) ? operator_figure(operator, FIGURE_ROOFLINE) : 0);
        if (is_solved(operator) && !operator->baseline_is_library)
            average_add(&stand_in_speedup, operator->counted->figures[FIGURE_SPEEDUP]);
        for (int i = 0; i < THRESHOLD_COUNT; i++)
            faster[i] += operator_figure(operator, FIGURE_SPEEDUP) > fast_thresholds[i];
    }
    for (int i = 0; i < FIGURE_COUNT; i++)
        scores.means[i] = group_mean(run, &scores, i);
    for (int i = 0; i < THRESHOLD_COUNT; i++)
        scores.fast[i] = run->is_timed ? ratio(faster[i], scores.comparable) : NAN;
    scores.stand_in_speedup = average_mean(&stand_in_speedup);
    scores.roofline_of_all = run->is_timed && run->ceilings ? average_mean(&roofline).value : NAN;
    return scores;
}

static void add_group(Arena *arena, ScoredRun *scored, const char *suite, const char *family) {
    VEC_EACH(group, &scored->groups)
        if (is_same_text(group->suite, suite) && is_same_text(group->family, family))
            return;
    VEC_PUSH(arena, &scored->groups, score_group(scored->run, suite, family));
}

static void add_groups(Arena *arena, ScoredRun *scored) {
    VEC_EACH(first, &scored->run->operators) {
        add_group(arena, scored, first->suite, NULL);
        VEC_EACH(other, &scored->run->operators)
            if (strcmp(other->suite, first->suite) == 0)
                add_group(arena, scored, other->suite, other->family);
    }
}

/* ---- Pass@K ---- */

static bool is_solved_within(const StoredOperator *operator, int k) {
    VEC_EACH(result, &operator->results)
        if (result->is_correct && result->sample < k)
            return true;
    return false;
}

/* 1 - C(n - c, k) / C(n, k), as a product that cannot overflow. It needs k samples. */
static double chance_within(const StoredOperator *operator, int k) {
    int samples = operator->results.count, correct = operator_correct_samples(operator);
    if (samples && samples < k)
        return NAN;
    double all_wrong = 1;
    for (int i = 0; i < correct; i++)
        all_wrong *= fmax(0, 1 - (double)k / (samples - i));
    return 1 - all_wrong;
}

/* Rounds stop at a success and may learn from a failure, so they are not the independent draws that the
 * estimator assumes. */
static void add_passes(Arena *arena, ScoredRun *scored) {
    const StoredRun *run = scored->run;
    int most = 1;
    VEC_EACH(operator, &run->operators)
        VEC_EACH(result, &operator->results)
            most = MAX(most, result->sample + 1);
    for (int k = 1; k <= most; k++) {
        double solved = 0, expected = 0;
        VEC_EACH(operator, &run->operators) {
            solved += is_solved_within(operator, k);
            expected += chance_within(operator, k);
        }
        VEC_PUSH(arena, &scored->passes,
                 {k, ratio(solved, run->operators.count),
                  run->has_rounds ? NAN : ratio(expected, run->operators.count)});
    }
}

/* ---- Generators ---- */

static void add_known(double *sum, double value) {
    *sum = isnan(*sum) ? value : isnan(value) ? *sum : *sum + value;
}

static void add_outcome(Arena *arena, Spending *spending, const char *outcome) {
    VEC_EACH(tally, &spending->outcomes)
        if (strcmp(tally->name, outcome) == 0) {
            tally->count++;
            return;
        }
    VEC_PUSH(arena, &spending->outcomes, {outcome, 1});
}

static Spending sum_spending(Arena *arena, const StoredRun *run) {
    Spending spending = {.input_tokens = NAN, .output_tokens = NAN, .seconds = NAN};
    VEC_EACH(operator, &run->operators)
        VEC_EACH(generation, &operator->generations) {
            spending.requests++;
            add_outcome(arena, &spending, generation->outcome);
            add_known(&spending.input_tokens, generation->input_tokens);
            add_known(&spending.output_tokens, generation->output_tokens);
            add_known(&spending.seconds, generation->seconds);
        }
    return spending;
}

ScoredRun score_run(Arena *arena, StoredRun *run) {
    VEC_EACH(operator, &run->operators)
        score_operator(operator);
    ScoredRun scored = {
        .run = run, .total = score_group(run, NULL, NULL), .spending = sum_spending(arena, run)};
    add_groups(arena, &scored);
    add_passes(arena, &scored);
    scored.tasks = score_tasks(arena, run, scored.passes.count);
    return scored;
}

/* ---- Runs against each other ---- */

static bool is_asked_by_all(const Report *report, const char *name) {
    VEC_EACH(scored, &report->runs)
        if (!stored_operator(scored->run, name))
            return false;
    return true;
}

static bool is_timed_by_all(const Report *report, const char *name) {
    VEC_EACH(scored, &report->runs)
        if (scored->run->is_timed &&
            isnan(operator_figure(stored_operator(scored->run, name), FIGURE_SPEEDUP)))
            return false;
    return true;
}

/* Over the cases that both timed. */
static double speed_over(const StoredResult *result, const StoredResult *other) {
    Average average = {.is_geometric = true};
    VEC_EACH(ours, &result->cases)
        VEC_EACH(theirs, &other->cases)
            if (strcmp(ours->name, theirs->name) == 0)
                average_add(&average, ratio(theirs->candidate.device, ours->candidate.device));
    return average_mean(&average).value;
}

void score_comparison(Report *report) {
    const StoredRun *first_timed = NULL;
    VEC_EACH(scored, &report->runs) {
        const StoredRun *run = scored->run;
        first_timed = first_timed || !run->is_timed ? first_timed : run;
        Average speedup = {.is_geometric = true}, over_first = {.is_geometric = true};
        report->common_operators = 0;
        VEC_EACH(operator, &run->operators) {
            if (!is_asked_by_all(report, operator->name))
                continue;
            report->common_operators++;
            scored->common_correct += is_solved(operator);
            if (!run->is_timed || !is_timed_by_all(report, operator->name))
                continue;
            average_add(&speedup, operator_figure(operator, FIGURE_SPEEDUP));
            average_add(&over_first,
                        speed_over(operator->counted, stored_operator(first_timed, operator->name)->counted));
        }
        scored->common_speedup = average_mean(&speedup);
        scored->speed_over_first = average_mean(&over_first);
    }
}
