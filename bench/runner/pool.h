/* Warm judges, on this machine or on a cluster, which take jobs at any time and give back results as they
 * finish.
 *
 * A job is {"id": anything, "operator": its full name, "seed": N}, with the candidate's absolute "path", or
 * its "source", or neither for our own solution, and the "task" if it is of a data set. Its result has the
 * same id and operator, and either a "verdict" or, where the fault is ours, an "error". */
#pragma once

#include "bench/runner/settings.h"

#include <json-c/json.h>

typedef struct Pool Pool;

/* The settings are complete. Starts up to `expected_jobs` judges, and more on demand. It waits only for
 * their libraries to load. */
tcc_status *pool_create(const Settings *settings, int expected_jobs, Pool **out_pool);
/* Leaves no process behind. */
void pool_release(Pool *pool);

/* Waits until jobs can start, and gives the caller an object with tool, jobs, compiler, device, device_model,
 * timed, versions, peak, and the catalog as operators.
 */
tcc_status *pool_describe(Pool *pool, json_object **out_description);

/* Takes over the job. */
void pool_submit(Pool *pool, json_object *job);
/* Takes a step, which waits for a fraction of a second at most, and less if the descriptor `watched` (-1 for
 * none) can be read. Gives a result, which the caller then owns, or NULL. */
tcc_status *pool_next(Pool *pool, int watched, json_object **out_result);
