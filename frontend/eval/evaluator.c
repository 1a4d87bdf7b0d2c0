/* What all of the evaluator shares: errors, limits, and the place where ops go. */
#include "frontend/eval/evaluator.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_CALL_NOTES = 8, LONGEST_SUGGESTION = 64 };

Evaluator eval_start(Frontend *frontend) {
    return (Evaluator){.frontend = frontend, .arena = frontend->arena};
}

static void note_calls(Evaluator *ev) {
    int shown = 0;
    for (const Frame *frame = ev->frame; frame; frame = frame->caller) {
        if (frame->routine->in_library || !frame->call_span.source || (frame->name && !frame->caller))
            continue;
        bool is_outermost = frame->depth <= 2;
        if (shown++ >= MOST_CALL_NOTES && !is_outermost)
            continue;
        if (frame->name)
            diag_note(ev->frontend->diags, frame->call_span, "in `%s`, called here", frame->name);
        else
            diag_note(ev->frontend->diags, frame->call_span, "its value is needed here");
    }
}

static void report(Evaluator *ev, Span span, const char *format, va_list args) PRINTF_LIKE(3, 0);
static void report(Evaluator *ev, Span span, const char *format, va_list args) {
    if (ev->failed)
        return;
    ev->failed = true;
    bool is_users = span.source && !span.source->built_in;
    diag_report(ev->frontend->diags, SEVERITY_ERROR, is_users ? span : ev->span, format, args);
    note_calls(ev);
}

const Value *eval_fail(Evaluator *ev, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(ev, ev->span, format, args);
    va_end(args);
    return NULL;
}

const Value *eval_fail_at(Evaluator *ev, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    report(ev, span, format, args);
    va_end(args);
    return NULL;
}

static void fail_size(Evaluator *ev, int limit, const char *unit) {
    eval_fail_at(ev, ev->unrolling, "%s the limit of %d %s",
                 ev->unrolling.source ? "unrolling this loop passes" : "the kernel passes", limit, unit);
}

bool eval_spend(Evaluator *ev, int steps) {
    if (ev->failed)
        return false;
    ev->frontend->steps += steps;
    if (ev->frontend->steps > LIMIT_STEPS)
        fail_size(ev, LIMIT_STEPS, "steps of compile-time evaluation");
    return !ev->failed;
}

void eval_point_at(Evaluator *ev, Span span) {
    if (span.source && !span.source->built_in)
        ev->span = span;
}

bool eval_enter(Evaluator *ev, const Ast *node, Span *out_outer) {
    *out_outer = ev->span;
    eval_point_at(ev, node->span);
    if (++ev->frontend->nesting > LIMIT_NESTING)
        eval_fail(ev, "expressions, statements and calls nest past the limit of %d levels", LIMIT_NESTING);
    return eval_spend(ev, 1);
}

void eval_leave(Evaluator *ev, Span outer) {
    ev->frontend->nesting--;
    ev->span = outer;
}

static MlirLocation locate(Evaluator *ev, Frame *frame, Span span) {
    MlirLocation location = ir_location(ev->builder.ir, span);
    while (frame && frame->routine->in_library)
        frame = frame->caller;
    if (!frame || !frame->caller)
        return location;
    if (!frame->call_location.ptr)
        frame->call_location = locate(ev, frame->caller, frame->call_span);
    return mlirLocationCallSiteGet(location, frame->call_location);
}

IrBuilder *eval_builder(Evaluator *ev) {
    if (++ev->ops > LIMIT_OPS)
        fail_size(ev, LIMIT_OPS, "operations");
    if (ev->span.source != ev->located.source || ev->span.begin != ev->located.begin) {
        ev->builder.location = locate(ev, ev->frame, ev->span);
        ev->located = ev->span;
    }
    return &ev->builder;
}

MlirBlock eval_enter_block(Evaluator *ev, MlirBlock block) {
    MlirBlock outer = ev->builder.block;
    ev->builder.block = block;
    if (++ev->region_depth > LIMIT_REGION_DEPTH)
        eval_fail(ev, "run-time branches, loops and early exits nest past the limit of %d levels",
                  LIMIT_REGION_DEPTH);
    return outer;
}

void eval_leave_block(Evaluator *ev, MlirBlock outer) {
    ev->builder.block = outer;
    ev->region_depth--;
}

/* Edits of one letter, or swaps of two, between the names. Case is free. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int rows[3][LONGEST_SUGGESTION + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            bool differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    size_t wanted_length = strlen(suggestion->wanted), length = strlen(candidate);
    if (wanted_length > LONGEST_SUGGESTION || length > LONGEST_SUGGESTION ||
        strcmp(candidate, suggestion->wanted) == 0)
        return;
    int distance = edit_distance(suggestion->wanted, (int)wanted_length, candidate, (int)length);
    if (distance <= (int)MAX(wanted_length, length) / 3 &&
        (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion) {
    return suggestion->best ? arena_printf(arena, "; did you mean `%s`?", suggestion->best) : "";
}
