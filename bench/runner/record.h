/* What a stored result says of its candidate, and the job that judges it. */
#pragma once

#include "bench/runner/candidates.h"

/* A new object with format, operator, sample, candidate, sha256 and source. Our own solutions share code, so
 * their digest is that of them all. */
tcc_status *record_create(const Candidate *candidate, json_object **out_record);
/* Of the compiler and the Python package, which has the judge and the suites: all that a verdict depends on.
 */
tcc_status *record_digest_build(Arena *arena, const char **out_digest);
/* A new job for the pool, without an id. `entry` is the operator's in the catalog. */
json_object *record_job(json_object *record, json_object *entry, uint32_t seed);
/* Adds what the pool's result says. */
void record_complete(json_object *record, json_object *result);
bool record_is_simulated(json_object *record);

/* Puts what the public benchmark's agents read in the place of the source: passed, total_tests, passed_tests
 * and error. */
void record_summarize(json_object *record, json_object *entry, int max_cases);
void record_summarize_unjudged(json_object *record, const char *error);
