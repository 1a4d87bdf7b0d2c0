/* Describing a run: when it began, its options, its machine and its operators. */
#include "bench/runner/manifest.h"

#include "bench/escape.h"
#include "bench/fields.h"
#include "bench/json.h"

#include <limits.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void describe_start(json_object *manifest, json_object *earlier) {
    char started[32];
    struct tm now;
    strftime(started, sizeof started, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &now));
    json_set_integer(manifest, "format", STORED_FORMAT);
    json_set_text(manifest, "tool", tcc_version());
    json_set_text(manifest, "started", json_text(earlier, "started") ?: started);
    json_set_number(manifest, "seconds", json_number(earlier, "seconds"));
    json_set_flag(manifest, "finished", false);
}

static void describe_options(Arena *arena, json_object *manifest, const RunFacts *facts) {
    const RunnerOptions *options = facts->options;
    char absolute[PATH_MAX];
    const char *candidates = options->candidates ? realpath(options->candidates, absolute) : NULL;
    json_set_text(manifest, "suite", options->selection.suites);
    json_set_text(manifest, "label", options->label ?: json_text(facts->earlier, "label"));
    json_set_text(manifest, "candidates",
                  candidates ? escape_broken(arena, candidates, strlen(candidates)) : NULL);
    json_set(manifest, "generator", json_object_get(options->generator));
    json_set_flag(manifest, "rounds", facts->has_rounds);
    json_object *shard = json_set(manifest, "shard", options->shard_count ? json_object_new_object() : NULL);
    if (shard) {
        json_set_integer(shard, "index", options->shard_index);
        json_set_integer(shard, "count", options->shard_count);
    }
    json_set_text(manifest, "executor", options->settings.uses_ray ? "ray" : "local");
    json_set_integer(manifest, "seed", options->settings.seed);
    json_set_integer(manifest, "max_cases", options->settings.max_cases);
    json_set_flag(manifest, "reuse_workers", options->settings.reuses_workers);
    json_set_number(manifest, "timeout", options->settings.timeout_seconds);
    json_set_integer(manifest, "memory", (int64_t)options->settings.memory_bytes);
}

/* A digest of the tasks, since the results are of them and not of the file's name or spelling. */
static void describe_dataset(json_object *manifest, const RunFacts *facts) {
    SHA2_CTX digest;
    SHA256Init(&digest);
    json_object *task = NULL;
    JSON_EACH(entry, facts->catalog)
        if (catalog_is_task(entry)) {
            const char *text = json_as_line(json_member(task = entry, "task"));
            SHA256Update(&digest, (const uint8_t *)text, strlen(text));
        }
    char digits[SHA256_DIGEST_STRING_LENGTH];
    json_set_text(manifest, "dataset", task ? SHA256End(&digest, digits) : NULL);
    json_share(manifest, facts->options->generator ?: task, "level");
}

json_object *manifest_create(Arena *arena, const RunFacts *facts) {
    json_object *manifest = json_object_new_object();
    describe_start(manifest, facts->earlier);
    describe_options(arena, manifest, facts);
    describe_dataset(manifest, facts);
    json_share(manifest, facts->machine, "compiler device device_model timed versions peak");
    json_object *operators = json_set(manifest, "operators", json_object_new_array());
    JSON_EACH(entry, facts->operators) {
        json_object *brief = json_object_new_object();
        json_share(brief, entry, "name suite family is_view baseline baseline_is_library");
        if (json_member(entry, "size_class"))
            json_share(brief, entry, "size_class bytes");
        json_object_array_add(operators, brief);
    }
    return manifest;
}
