/* Reading a run folder. Unknown fields are passed over, so a format can gain some and keep its number. */
#include "bench/report/stored.h"

#include "bench/escape.h"
#include "bench/fields.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SAMPLES = 1 << 20 };

bool is_same_text(const char *first, const char *second) {
    return first && second ? strcmp(first, second) == 0 : first == second;
}

StoredOperator *stored_operator(const StoredRun *run, const char *name) {
    VEC_EACH(operator, &run->operators)
        if (strcmp(operator->name, name) == 0)
            return operator;
    return NULL;
}

const StoredResult *stored_sample(const StoredOperator *operator, int sample) {
    VEC_EACH(result, &operator->results)
        if (result->sample == sample)
            return result;
    return NULL;
}

void stored_add_result(Arena *arena, StoredRun *run, StoredOperator *operator, const StoredResult *result) {
    if (stored_sample(operator, result->sample)) {
        run->repeated_results++;
        return;
    }
    VEC_PUSH(arena, &operator->results, *result);
    StoredResult *place = &operator->results.items[operator->results.count - 1];
    for (; place > operator->results.items && place[-1].sample > result->sample; place--)
        place[0] = place[-1];
    *place = *result;
}

/* ---- run.json ---- */

static StoredPeak *read_ceilings(Fields *fields, json_object *peak) {
    double gb_per_s = field_number(fields, peak, "copy_gb_per_s", OPTIONAL);
    if (!(gb_per_s > 0))
        return NULL;
    StoredPeak *ceilings = ARENA_NEW(fields->arena, StoredPeak, 1);
    ceilings->bytes_per_second = 1e9 * gb_per_s;
    json_object *rates = field(fields, peak, "gemm_tflops", json_type_object, OPTIONAL);
    if (!rates)
        return ceilings;
    json_object_iter each;
    json_object_object_foreachC(rates, each) {
        json_object *layouts = field(fields, rates, each.key, json_type_object, OPTIONAL);
        double tflops = fmax(field_number(fields, layouts, "row_major", OPTIONAL),
                             field_number(fields, layouts, "k_contiguous", OPTIONAL));
        if (tflops > 0)
            VEC_PUSH(fields->arena, &ceilings->rates,
                     {escape_broken(fields->arena, each.key, strlen(each.key)), 1e12 * tflops});
    }
    return ceilings;
}

static void read_versions(Fields *fields, StoredRun *run) {
    json_object *versions = field(fields, fields->root, "versions", json_type_object, OPTIONAL);
    if (!versions)
        return;
    json_object_iter each;
    json_object_object_foreachC(versions, each) {
        if (each.val)
            VEC_PUSH(
                fields->arena, &run->versions,
                {escape_broken(fields->arena, each.key, strlen(each.key)), fields_text_of(fields, each.val)});
    }
}

static StoredGenerator read_generator(Fields *fields) {
    json_object *generator = field(fields, fields->root, "generator", json_type_object, OPTIONAL);
    return (StoredGenerator){.json = generator ? fields_text_of(fields, generator) : NULL,
                             .name = field_text(fields, generator, "name", REQUIRED),
                             .track = field_text(fields, generator, "track", REQUIRED),
                             .level = field_count(fields, generator, "level", OPTIONAL),
                             .has_feedback = field_flag(fields, generator, "feedback", OPTIONAL)};
}

static void read_shard(Fields *fields, StoredRun *run) {
    json_object *shard = field(fields, fields->root, "shard", json_type_object, OPTIONAL);
    if (!shard)
        return;
    int index = field_count(fields, shard, "index", REQUIRED);
    run->shard_count = field_count(fields, shard, "count", REQUIRED);
    if (index >= run->shard_count)
        fields_reject(fields, "there is no shard %d of %d", index, run->shard_count);
    VEC_PUSH(fields->arena, &run->shards, index);
}

static void read_operators(Fields *fields, StoredRun *run) {
    field(fields, fields->root, "operators", json_type_array, REQUIRED);
    json_object *entry;
    for (int i = 0; (entry = field_item(fields, fields->root, "operators", json_type_object, i)); i++) {
        StoredOperator operator = {
            .name = field_text(fields, entry, "name", REQUIRED),
            .suite = field_text(fields, entry, "suite", REQUIRED),
            .family = field_text(fields, entry, "family", REQUIRED),
            .baseline = field_text(fields, entry, "baseline", OPTIONAL),
            .size_class = field_count(fields, entry, "size_class", OPTIONAL),
            .bytes = field_number(fields, entry, "bytes", OPTIONAL),
            .is_view = field_flag(fields, entry, "is_view", REQUIRED),
            .baseline_is_library = field_flag(fields, entry, "baseline_is_library", REQUIRED),
        };
        if (stored_operator(run, operator.name))
            fields_reject(fields, "it lists %s twice", operator.name);
        VEC_PUSH(fields->arena, &run->operators, operator);
    }
}

static tcc_status *read_run(Arena *arena, const char *path, StoredRun *run) {
    Fields fields = fields_open(arena, path);
    json_object *root = fields.root;
    run->tool = field_text(&fields, root, "tool", OPTIONAL);
    run->started = field_text(&fields, root, "started", OPTIONAL);
    run->seconds = field_number(&fields, root, "seconds", OPTIONAL);
    run->suite = field_text(&fields, root, "suite", OPTIONAL);
    run->label = field_text(&fields, root, "label", OPTIONAL);
    run->dataset = field_text(&fields, root, "dataset", OPTIONAL);
    run->compiler = field_text(&fields, root, "compiler", REQUIRED);
    run->device = field_text(&fields, root, "device", REQUIRED);
    run->device_model = field_text(&fields, root, "device_model", OPTIONAL);
    run->max_cases = field_count(&fields, root, "max_cases", OPTIONAL);
    run->is_timed = field_flag(&fields, root, "timed", REQUIRED);
    run->is_finished = field_flag(&fields, root, "finished", OPTIONAL);
    run->has_rounds = field_flag(&fields, root, "rounds", OPTIONAL);
    run->ceilings = read_ceilings(&fields, field(&fields, root, "peak", json_type_object, OPTIONAL));
    run->generator = read_generator(&fields);
    run->level = field_count(&fields, root, "level", OPTIONAL);
    read_versions(&fields, run);
    read_shard(&fields, run);
    read_operators(&fields, run);
    return fields_close(&fields);
}

/* ---- results/ ---- */

static Times read_times(Fields *fields, json_object *timing, const char *key, Need need) {
    json_object *times = field(fields, timing, key, json_type_object, need);
    return (Times){.device = field_number(fields, times, "device", REQUIRED),
                   .host = field_number(fields, times, "host", OPTIONAL),
                   .spread = field_number(fields, times, "spread", OPTIONAL)};
}

static StoredCase read_case(Fields *fields, json_object *entry, bool is_timed) {
    json_object *timing = is_timed ? field(fields, entry, "timing", json_type_object, OPTIONAL) : NULL;
    return (StoredCase){
        .name = field_text(fields, entry, "name", REQUIRED),
        .size = field_text(fields, entry, "size", REQUIRED),
        .detail = field_text(fields, entry, "detail", OPTIONAL),
        .error = field_number(fields, entry, "error", OPTIONAL),
        .passes_public = field_flag(fields, entry, "public", OPTIONAL),
        .flops = field_number(fields, timing, "flops", OPTIONAL),
        .bytes = field_number(fields, timing, "bytes", OPTIONAL),
        .counted_score = field_number(fields, field(fields, timing, "counters", json_type_object, OPTIONAL),
                                      "score", OPTIONAL),
        .precision = field_text(fields, timing, "precision", OPTIONAL),
        .baseline = read_times(fields, timing, "baseline", OPTIONAL),
        .candidate = read_times(fields, timing, "candidate", REQUIRED),
    };
}

static int read_sample(Fields *fields) {
    int sample = field_count(fields, fields->root, "sample", REQUIRED);
    if (sample >= MOST_SAMPLES)
        fields_reject(fields, "\"sample\" is out of range");
    return sample;
}

static StoredResult read_result(Fields *fields, const StoredRun *run) {
    json_object *root = fields->root, *entry;
    StoredResult result = {
        .sample = read_sample(fields),
        .verdict = field_text(fields, root, "verdict", REQUIRED),
        .candidate = field_text(fields, root, "candidate", OPTIONAL),
        .sha256 = field_text(fields, root, "sha256", OPTIONAL),
        .source = field_text(fields, root, "source", OPTIONAL),
        .message = field_text(fields, root, "message", OPTIONAL),
        .failed_case = field_text(fields, root, "case", OPTIONAL),
        .device_model = field_text(fields, root, "device_model", OPTIONAL),
        .has_compiled = field_flag(fields, root, "compiled", REQUIRED),
        .passes_public = field_flag(fields, root, "public", OPTIONAL),
    };
    result.is_correct = strcmp(result.verdict, "correct") == 0;
    result.ceilings =
        !result.device_model || is_same_text(result.device_model, run->device_model) ? run->ceilings : NULL;
    for (int i = 0; (entry = field_item(fields, root, "notes", json_type_string, i)); i++)
        VEC_PUSH(fields->arena, &result.notes, fields_text_of(fields, entry));
    for (int i = 0; (entry = field_item(fields, root, "cases", json_type_object, i)); i++)
        VEC_PUSH(fields->arena, &result.cases, read_case(fields, entry, run->is_timed));
    return result;
}

static tcc_status *add_result(Arena *arena, const char *path, StoredRun *run) {
    Fields fields = fields_open(arena, path);
    StoredOperator *operator = stored_operator(run, field_text(&fields, fields.root, "operator", REQUIRED));
    StoredResult result = read_result(&fields, run);
    TCC_TRY(fields_close(&fields));
    if (operator)
        stored_add_result(arena, run, operator, &result);
    else
        run->stray_results++;
    return NULL;
}

/* ---- generations/ ---- */

/* An answer without code is a sample that failed, though no judge saw it. */
static tcc_status *add_generation(Arena *arena, const char *path, StoredRun *run) {
    Fields fields = fields_open(arena, path);
    json_object *root = fields.root;
    StoredOperator *operator = stored_operator(run, field_text(&fields, root, "operator", REQUIRED));
    StoredGeneration generation = {.outcome = field_text(&fields, root, "outcome", REQUIRED),
                                   .input_tokens = field_number(&fields, root, "input_tokens", OPTIONAL),
                                   .output_tokens = field_number(&fields, root, "output_tokens", OPTIONAL),
                                   .seconds = field_number(&fields, root, "seconds", OPTIONAL)};
    bool has_failed = field_flag(&fields, root, "is_sample", REQUIRED) &&
                      !field(&fields, root, "source", json_type_string, OPTIONAL);
    StoredResult failure = {.sample = read_sample(&fields),
                            .verdict = generation.outcome,
                            .message = field_text(&fields, root, "message", OPTIONAL),
                            .source = has_failed ? field_text(&fields, root, "reply", OPTIONAL) : NULL};
    TCC_TRY(fields_close(&fields));
    if (operator)
        VEC_PUSH(arena, &operator->generations, generation);
    if (operator && has_failed)
        stored_add_result(arena, run, operator, &failure);
    return NULL;
}

/* ---- The folder ---- */

/* Not the hidden files of a write in progress, or those that macOS adds to an archive. */
static int is_json_file(const struct dirent *entry) {
    return fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0;
}

static tcc_status *read_each_file(Arena *arena, const char *folder, StoredRun *run,
                                  tcc_status *(*add)(Arena *arena, const char *path, StoredRun *run)) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_json_file, versionsort);
    if (count < 0)
        return errno == ENOENT ? NULL
                               : tcc_status_create(TCC_UNAVAILABLE, "cannot read %s: %s",
                                                   escape_lines(arena, folder), strerror(errno));
    tcc_status *status = NULL;
    for (int i = 0; i < count; i++) {
        if (!status)
            status = add(arena, arena_printf(arena, "%s/%s", folder, entries[i]->d_name), run);
        free(entries[i]);
    }
    free(entries);
    return status;
}

tcc_status *stored_load(Arena *arena, const char *folder, StoredRun *out_run) {
    *out_run = (StoredRun){0};
    VEC_PUSH(arena, &out_run->folders, escape_broken(arena, folder, strlen(folder)));
    const char *path = arena_printf(arena, "%s/run.json", folder);
    if (access(path, F_OK) != 0 && errno != EACCES)
        return tcc_status_create(TCC_INVALID_ARGUMENT, "%s is not a run folder: %s",
                                 escape_lines(arena, folder),
                                 access(folder, F_OK) == 0 ? "it has no run.json" : "it does not exist");
    TCC_TRY(read_run(arena, path, out_run));
    TCC_TRY(read_each_file(arena, arena_printf(arena, "%s/results", folder), out_run, add_result));
    return read_each_file(arena, arena_printf(arena, "%s/generations", folder), out_run, add_generation);
}
