/* What a stored result says of its candidate, and the job that judges it. */
#pragma once

#include "bench/runner/candidates.h"

enum { RECORD_FORMAT = 1 };

/* A new object with format, operator, sample, candidate, sha256 and source. Our own solutions share code, so
 * their digest is that of them all. */
tcc_status *record_create(const Candidate *candidate, json_object **out_record);
/* A new job for the pool, without an id. */
json_object *record_job(json_object *record, uint32_t seed);
/* Adds what the pool's result says. */
void record_complete(json_object *record, json_object *result);
