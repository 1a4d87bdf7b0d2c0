/* How far a run is, on standard error: a bar on a terminal, and otherwise a line for each result. */
#pragma once

#include "runtime/internal.h"

#include <json-c/json.h>

typedef struct Progress {
    int total, done, correct;
    double started_at, drawn_at; /* the last is 0 while no bar shows */
} Progress;

/* Counts a result. Only a fresh one is shown. */
void progress_add(Progress *progress, json_object *record, bool is_fresh);
/* Anyone's text, cut to one line. */
void progress_say(Progress *progress, const char *line);
void progress_draw(Progress *progress);
/* Before anything else is printed. */
void progress_erase(Progress *progress);
