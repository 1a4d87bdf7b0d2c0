/* From what a judge saw to a result: the verdict, and the statistics of its times. */
#pragma once

#include "runtime/internal.h"

#include <json-c/json.h>

/* What a card does at best. A rate of 0 is unknown, and bounds nothing. */
typedef struct Bounds {
    double bytes_per_second, flops_per_second, cache_bytes;
} Bounds;

/* `peak` is what `bench peak --json` prints, or NULL. */
Bounds verdict_bounds(json_object *peak, double cache_bytes);

/* Adds the verdict and all that goes with it to `result`. `done` is the judge's last event, or NULL if it
 * died. `imposed` is a verdict that the runner has reached itself, such as "timeout", with its reason; or
 * NULL. */
void verdict_decide(json_object *result, json_object *done, const Bounds *bounds, const char *imposed,
                    const char *reason);
