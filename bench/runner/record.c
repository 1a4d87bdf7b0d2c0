/* A candidate's record: its text and digest, and later its verdict. */
#include "bench/runner/record.h"

#include "bench/escape.h"
#include "bench/fields.h"
#include "bench/json.h"
#include "bench/runner/card.h"
#include "bench/runner/catalog.h"
#include "bench/runner/programs.h"

#include <errno.h>
#include <limits.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static tcc_status *digest_file(Arena *arena, const char *path, SHA2_CTX *digest, Bytes *out_text) {
    errno = 0;
    *out_text = files_read(arena, path);
    if (!out_text->data)
        return tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s", escape_lines(arena, path),
                                 errno ? strerror(errno) : "it is not a plain file");
    SHA256Update(digest, (const uint8_t *)out_text->data, out_text->size);
    return NULL;
}

/* The package's source files: either our own solutions, or all the others. */
static tcc_status *digest_package(Arena *arena, bool of_solutions, SHA2_CTX *digest) {
    const char *package = programs_package(arena),
               *solutions = arena_printf(arena, "%s/bench/kernels/", package);
    Words paths = {0};
    Bytes text;
    TCC_TRY(candidates_source_files(arena, of_solutions ? solutions : package, &paths));
    VEC_EACH(path, &paths)
        if (of_solutions || strncmp(*path, solutions, strlen(solutions)) != 0)
            TCC_TRY(digest_file(arena, *path, digest, &text));
    return NULL;
}

tcc_status *record_digest_build(Arena *arena, const char **out_digest) {
    SHA2_CTX digest;
    SHA256Init(&digest);
    TCC_TRY(digest_package(arena, false, &digest));
    uint8_t sum[SHA256_DIGEST_LENGTH];
    SHA256Final(sum, &digest);
    *out_digest = tcc_build_digest(arena, (Bytes){(const char *)sum, sizeof sum});
    return NULL;
}

tcc_status *record_create(const Candidate *candidate, json_object **out_record) {
    Arena arena;
    arena_initialize(&arena);
    SHA2_CTX digest;
    SHA256Init(&digest);
    Bytes text = {0};
    tcc_status *status = NULL;
    if (candidate->source) {
        text = (Bytes){candidate->source, strlen(candidate->source)};
        SHA256Update(&digest, (const uint8_t *)text.data, text.size);
    } else {
        status = candidate->path ? digest_file(&arena, candidate->path, &digest, &text)
                                 : digest_package(&arena, true, &digest);
    }
    if (!status) {
        char digits[SHA256_DIGEST_STRING_LENGTH];
        json_object *record = *out_record = json_object_new_object();
        json_set_integer(record, "format", STORED_FORMAT);
        json_set_text(record, "operator", candidate->operator_name);
        json_set_integer(record, "sample", candidate->sample);
        json_set_text(record, "candidate", candidate->path);
        if (candidate->source)
            json_set_flag(record, "embedded", true);
        json_set_text(record, "sha256", SHA256End(&digest, digits));
        json_set_text(record, "source", text.data ? escape_broken(&arena, text.data, text.size) : NULL);
    }
    arena_deinitialize(&arena);
    return status;
}

json_object *record_job(json_object *record, json_object *entry, uint32_t seed) {
    json_object *job = json_object_new_object();
    json_share(job, record, "operator source");
    json_share(job, entry, "task");
    json_set_integer(job, "seed", seed);
    const char *path = json_text(record, "candidate");
    char absolute[PATH_MAX];
    if (path && !json_flag(record, "embedded"))
        json_set_text(job, "path", realpath(path, absolute) ?: path);
    return job;
}

void record_complete(json_object *record, json_object *result) {
    json_share(record, result, "verdict compiled public message case notes");
    json_share(record, result, "seconds seconds_alone seconds_waiting seed device device_model cases");
}

/* The judge stops early at a failure, so the cases that it reports may not be all. A whole program has fewer
 * than its operator lists. */
static int64_t count_cases(json_object *record, json_object *entry, int max_cases) {
    if (catalog_takes_programs(entry) && json_text_is(record, "verdict", "correct"))
        return json_count(json_member(record, "cases"));
    json_object *cases = json_member(entry, "cases");
    int64_t count = json_integer(cases, "small");
    if (!record_is_simulated(record))
        count += json_integer(cases, "medium") + json_integer(cases, "large");
    return MIN(count, max_cases ?: count);
}

/* "wrong in fp16 37x40: result[3, 5] is ..." */
static const char *describe_failure(Arena *arena, json_object *record) {
    const char *case_name = json_text(record, "case");
    return arena_printf(arena, "%s%s%s: %s", json_text(record, "verdict"), case_name ? " in " : "",
                        case_name ?: "", json_text(record, "message") ?: "no reason is known");
}

static void set_summary(json_object *record, int64_t total_cases, const char *error) {
    int right_cases = 0;
    JSON_EACH(each, json_member(record, "cases"))
        right_cases += json_number(each, "error") <= 1;
    json_object_object_del(record, "source");
    json_set_flag(record, "passed", !error);
    json_set_integer(record, "total_tests", total_cases);
    json_set_integer(record, "passed_tests", right_cases);
    json_set_text(record, "error", error);
}

void record_summarize(json_object *record, json_object *entry, int max_cases) {
    Arena arena;
    arena_initialize(&arena);
    set_summary(record, count_cases(record, entry, max_cases),
                json_text_is(record, "verdict", "correct") ? NULL : describe_failure(&arena, record));
    arena_deinitialize(&arena);
}

void record_summarize_unjudged(json_object *record, const char *error) {
    json_set_integer(record, "format", STORED_FORMAT);
    set_summary(record, 0, error);
}

bool record_is_simulated(json_object *record) {
    return card_is_simulator(json_text(record, "device") ?: "");
}
