/* A candidate's record: its text and digest, and later its verdict. */
#include "bench/runner/record.h"

#include "bench/json.h"
#include "bench/report/escape.h"
#include "bench/runner/programs.h"

#include <errno.h>
#include <limits.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>

static tcc_status *digest_file(Arena *arena, const char *path, SHA2_CTX *digest, Bytes *out_text) {
    errno = 0;
    *out_text = files_read(arena, path);
    if (!out_text->data)
        return tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s", escape_lines(arena, path),
                                 errno ? strerror(errno) : "it is not a plain file");
    SHA256Update(digest, (const uint8_t *)out_text->data, out_text->size);
    return NULL;
}

static tcc_status *digest_own_solutions(Arena *arena, SHA2_CTX *digest) {
    Words paths = {0};
    Bytes text;
    TCC_TRY(
        candidates_python_files(arena, arena_printf(arena, "%s/kernels", programs_package(arena)), &paths));
    VEC_EACH(path, &paths)
        TCC_TRY(digest_file(arena, *path, digest, &text));
    return NULL;
}

tcc_status *record_create(const Candidate *candidate, json_object **out_record) {
    Arena arena;
    arena_initialize(&arena);
    SHA2_CTX digest;
    SHA256Init(&digest);
    Bytes text = {0};
    tcc_status *status = candidate->path ? digest_file(&arena, candidate->path, &digest, &text)
                                         : digest_own_solutions(&arena, &digest);
    if (!status) {
        char digits[SHA256_DIGEST_STRING_LENGTH];
        json_object *record = *out_record = json_object_new_object();
        json_set_integer(record, "format", RECORD_FORMAT);
        json_set_text(record, "operator", candidate->operator_name);
        json_set_integer(record, "sample", candidate->sample);
        json_set_text(record, "candidate", candidate->path);
        json_set_text(record, "sha256", SHA256End(&digest, digits));
        json_set_text(record, "source", text.data ? escape_broken(&arena, text.data, text.size) : NULL);
    }
    arena_deinitialize(&arena);
    return status;
}

json_object *record_job(json_object *record, uint32_t seed) {
    json_object *job = json_object_new_object();
    json_share(job, record, "operator source");
    json_set_integer(job, "seed", seed);
    const char *path = json_text(record, "candidate");
    char absolute[PATH_MAX];
    if (path)
        json_set_text(job, "path", realpath(path, absolute) ?: path);
    return job;
}

void record_complete(json_object *record, json_object *result) {
    json_share(record, result, "verdict compiled public message case notes seconds seed device model cases");
}
