/* Keeping a run on disk. Each file is replaced at once, so a killed run leaves only whole ones. */
#include "bench/runner/store.h"

#include "bench/escape.h"
#include "bench/fields.h"
#include "bench/json.h"
#include "bench/runner/card.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { SHOWN_COLUMNS = 100 };

static const char *const binding_settings[] = {
    "format",       "tool",  "suite",     "candidates",    "generator", "shard",
    "executor",     "seed",  "max_cases", "reuse_workers", "compiler",  "device",
    "device_model", "timed", "versions",  "dataset",       "operators"};

static tcc_status *lock_and_read(Arena *arena, Store *store, const char *folder) {
    bool is_new = access(folder, F_OK) != 0;
    int lock = files_make_directory(arena, folder) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock < 0)
        return tcc_status_create(TCC_UNAVAILABLE, "cannot use the folder %s: %s", folder, strerror(errno));
    /* A network's file system may have no locks. */
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(lock);
        return tcc_status_create(TCC_UNAVAILABLE, "%s is in use by another run", folder);
    }
    *store = (Store){.folder = folder, .lock = lock, .is_new = is_new};
    const char *path = arena_printf(arena, "%s/run.json", folder);
    if (access(path, F_OK) != 0)
        return NULL;
    Fields fields = fields_open(arena, path);
    store->earlier = json_object_get(fields.root);
    return fields_close(&fields);
}

tcc_status *store_open(Store *store, const char *folder) {
    Arena arena;
    arena_initialize(&arena);
    tcc_status *status = lock_and_read(&arena, store, folder);
    arena_deinitialize(&arena);
    return status;
}

void store_close(Store *store) {
    if (!store->folder)
        return;
    if (store->is_new)
        rmdir(store->folder); /* only if nothing came of the run */
    close(store->lock);
    json_object_put(store->earlier);
    *store = (Store){0};
}

static tcc_status *refuse_setting(const Store *store, const char *key, json_object *then, json_object *now) {
    Arena arena;
    arena_initialize(&arena);
    const char *difference =
        json_object_is_type(now, json_type_array)
            ? arena_printf(&arena, "other %s (%d there, %d here)", key, json_count(then), json_count(now))
            : arena_printf(&arena, "%s %s, not %s", key,
                           escape_line(&arena, json_as_line(then), SHOWN_COLUMNS),
                           escape_line(&arena, json_as_line(now), SHOWN_COLUMNS));
    tcc_status *status =
        tcc_status_create(TCC_INVALID_ARGUMENT, "%s holds a run with %s", store->folder, difference);
    arena_deinitialize(&arena);
    return tcc_status_add_note(status,
                               "to resume it, give the same settings; for a new run, give another folder");
}

/* A run may move to another card of its model, but the simulator's name holds its target. A cluster may have
 * cards of several models, and is described by whichever was ready first. */
static bool may_differ(json_object *manifest, const char *key) {
    if (strcmp(key, "device") == 0)
        return !card_is_simulator(json_text(manifest, key));
    return json_text_is(manifest, "executor", "ray") &&
           (strcmp(key, "device_model") == 0 || strcmp(key, "versions") == 0);
}

tcc_status *store_check_settings(const Store *store, json_object *manifest) {
    for (int i = 0; i < COUNT_OF(binding_settings) && store->earlier; i++) {
        json_object *then = json_member(store->earlier, binding_settings[i]);
        json_object *now = json_member(manifest, binding_settings[i]);
        if (!json_object_equal(then, now) && !may_differ(manifest, binding_settings[i]))
            return refuse_setting(store, binding_settings[i], then, now);
    }
    return NULL;
}

const char *store_stem(Arena *arena, const char *operator_name) {
    char *stem = arena_printf(arena, "%s", operator_name);
    for (char *mark = stem; (mark = strpbrk(mark, ":/"));)
        *mark = '_';
    return stem;
}

static const char *result_name(Arena *arena, const char *operator_name, int sample) {
    return arena_printf(arena, "%s.%d.json", store_stem(arena, operator_name), sample);
}

static const char *result_path(Arena *arena, const Store *store, json_object *record) {
    return arena_printf(
        arena, "%s/results/%s", store->folder,
        result_name(arena, json_text(record, "operator"), (int)json_integer(record, "sample")));
}

static bool contains(const Words *names, const char *name) {
    VEC_EACH(each, names)
        if (strcmp(*each, name) == 0)
            return true;
    return false;
}

tcc_status *store_check_results(const Store *store, const Candidates *candidates) {
    Arena arena;
    arena_initialize(&arena);
    Words expected = {0};
    VEC_EACH(candidate, &candidates->found)
        if (store->earlier)
            VEC_PUSH(&arena, &expected, result_name(&arena, candidate->operator_name, candidate->sample));
    tcc_status *status = NULL;
    DIR *results = opendir(arena_printf(&arena, "%s/results", store->folder));
    for (const struct dirent *entry; results && !status && (entry = readdir(results));)
        if (fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0 && !contains(&expected, entry->d_name))
            status = tcc_status_create(
                TCC_INVALID_ARGUMENT,
                "%s/results/%s is not the result of any of this run's candidates; remove it, or give another folder",
                store->folder, escape_lines(&arena, entry->d_name));
    if (results)
        closedir(results);
    arena_deinitialize(&arena);
    return status;
}

tcc_status *store_write_text(Arena *arena, const char *path, const char *text) {
    if (files_make_directory(arena, arena_copy(arena, path, basename(path) - path)) &&
        files_replace(arena, path, &(Bytes){text, strlen(text)}, 1))
        return NULL;
    return tcc_status_create(TCC_UNAVAILABLE, "cannot write %s: %s", path, strerror(errno));
}

/* A path or a label need not be UTF-8, but JSON must. */
tcc_status *store_write_json(Arena *arena, const char *path, json_object *object) {
    const char *json = arena_printf(arena, "%s\n", json_as_indented(object));
    return store_write_text(arena, path, escape_broken(arena, json, strlen(json)));
}

tcc_status *store_write_manifest(Store *store, json_object *manifest) {
    Arena arena;
    arena_initialize(&arena);
    tcc_status *status =
        store_write_json(&arena, arena_printf(&arena, "%s/run.json", store->folder), manifest);
    arena_deinitialize(&arena);
    return status;
}

tcc_status *store_write_result(const Store *store, json_object *record) {
    Arena arena;
    arena_initialize(&arena);
    tcc_status *status = store_write_json(&arena, result_path(&arena, store, record), record);
    arena_deinitialize(&arena);
    return status;
}

tcc_status *store_recall(const Store *store, json_object *record, json_object **out_result) {
    Arena arena;
    arena_initialize(&arena);
    const char *path = result_path(&arena, store, record);
    Fields stored = fields_open(&arena, path);
    bool is_same = json_text_is(record, "sha256", field_text(&stored, stored.root, "sha256", REQUIRED));
    field(&stored, stored.root, "verdict", json_type_string, REQUIRED);
    *out_result = is_same && !stored.status ? json_object_get(stored.root) : NULL;
    if (!*out_result && !stored.is_too_new)
        unlink(path);
    tcc_status *status = fields_close(&stored);
    arena_deinitialize(&arena);
    if (stored.is_too_new)
        return status;
    tcc_status_release(status);
    return NULL;
}
