/* A report as CSV, with a row for each case. */
#include "bench/escape.h"
#include "bench/report/scores.h"

#include <float.h>
#include <math.h>

enum { MEASURED_DIGITS = 9 }; /* a count keeps all of its own */

/* A line is either the names of the columns or their values, so that the two cannot drift apart. */
typedef struct Line {
    Text text;
    bool is_heading;
    int columns;
} Line;

static void put(Line *line, const char *heading, const char *value) {
    text_printf(&line->text, "%s%s", line->columns++ ? "," : "", line->is_heading ? heading : value);
}

static void put_text(Line *line, const char *heading, const char *text) {
    put(line, heading, text ? escape_csv(line->text.arena, text) : "");
}

static void put_number(Line *line, const char *heading, bool is_known, double number) {
    int digits = number == trunc(number) ? DBL_DIG : MEASURED_DIGITS;
    put(line, heading,
        is_known && !isnan(number) ? arena_printf(line->text.arena, "%.*g", digits, number) : "");
}

static void put_flag(Line *line, const char *heading, bool is_known, bool flag) {
    put(line, heading, !is_known ? "" : flag ? "true" : "false");
}

static void put_case(Line *line, const StoredCase *each) {
    bool is_known = each->name != NULL;
    put_text(line, "case", each->name);
    put_text(line, "size", each->size);
    put_number(line, "error", is_known, each->error);
    put_flag(line, "case_public", is_known, each->passes_public);
    put_number(line, "flops", is_known, each->flops);
    put_number(line, "bytes", is_known, each->bytes);
    put_text(line, "precision", each->precision);
    for (int i = 0; i < FIGURE_COUNT; i++)
        if (!figure_rules[i].size)
            put_number(line, figure_rules[i].name, is_known, each->figures[i]);
    put_number(line, "spread", is_known, each->candidate.spread);
    put_number(line, "baseline_spread", is_known, each->baseline.spread);
    put_text(line, "detail", each->detail);
}

/* A result or a case that is all zeros leaves its columns empty. */
static void put_line(Line *line, const StoredRun *run, const StoredOperator *operator,
                     const StoredResult *result, const StoredCase *each) {
    bool has_result = result->verdict != NULL;
    put_text(line, "run", run->name);
    put_text(line, "compiler", run->compiler);
    put_text(line, "generator", run->generator.json ? run->generator.name : NULL);
    put_text(line, "device_model", result->device_model ? result->device_model : run->device_model);
    put_text(line, "operator", operator->name);
    put_text(line, "suite", operator->suite);
    put_text(line, "family", operator->family);
    put_flag(line, "is_view", true, operator->is_view);
    put_flag(line, "baseline_is_library", true, operator->baseline_is_library);
    put_number(line, "sample", has_result, result->sample);
    put_flag(line, "counted", has_result, result == operator->counted);
    put_text(line, "candidate", result->candidate);
    put_text(line, "verdict", result->verdict);
    put_flag(line, "compiled", has_result, result->has_compiled);
    put_flag(line, "public", has_result, result->passes_public);
    put_case(line, each);
    put_text(line, "message", result->message);
    put_number(line, "format", true, REPORT_FORMAT);
    text_printf(&line->text, "\r\n");
    line->columns = 0;
}

static void put_operator(Line *line, const StoredRun *run, const StoredOperator *operator) {
    if (!operator->results.count)
        put_line(line, run, operator, &(StoredResult){0}, &(StoredCase){0});
    VEC_EACH(result, &operator->results) {
        if (!result->cases.count)
            put_line(line, run, operator, result, &(StoredCase){0});
        VEC_EACH(each, &result->cases)
            put_line(line, run, operator, result, each);
    }
}

const char report_csv_opening[] = "run,compiler,";

const char *report_as_csv(const Report *report, Arena *arena) {
    Line line = {.text = {.arena = arena}, .is_heading = true};
    put_operator(&line, &(StoredRun){0}, &(StoredOperator){0});
    line.is_heading = false;
    VEC_EACH(scored, &report->runs)
        VEC_EACH(operator, &scored->run->operators)
            put_operator(&line, scored->run, operator);
    return line.text.chars;
}
