/* Keeping generations on disk. Each is stored as soon as it has arrived, before it is judged. */
#include "bench/generate/ledger.h"

#include "bench/fields.h"
#include "bench/runner/store.h"

#include <string.h>
#include <unistd.h>

static const char *generation_path(Arena *arena, const char *folder, const char *operator_name, int sample) {
    return arena_printf(arena, "%s/generations/%s.%d.json", folder, store_stem(arena, operator_name), sample);
}

tcc_status *ledger_recall(Arena *arena, const char *folder, const char *operator_name, int sample,
                          json_object **out_generation) {
    *out_generation = NULL;
    const char *path = generation_path(arena, folder, operator_name, sample);
    if (access(path, F_OK) != 0)
        return NULL;
    Fields fields = fields_open(arena, path);
    if (strcmp(field_text(&fields, fields.root, "operator", REQUIRED), operator_name) != 0 ||
        field_count(&fields, fields.root, "sample", REQUIRED) != sample)
        fields_reject(&fields, "it is not of sample %d of %s", sample, operator_name);
    field(&fields, fields.root, "source", json_type_string, OPTIONAL);
    field(&fields, fields.root, "outcome", json_type_string, REQUIRED);
    field(&fields, fields.root, "is_sample", json_type_boolean, REQUIRED);
    field(&fields, fields.root, "earlier_outcomes", json_type_array, REQUIRED);
    if (!fields.status)
        *out_generation = json_object_get(fields.root);
    tcc_status *status = fields_close(&fields);
    return status ? tcc_status_add_note(status, "remove it to have that sample generated again") : NULL;
}

tcc_status *ledger_store(Arena *arena, const char *folder, json_object *generation, json_object *earlier) {
    json_object *outcomes =
        json_object_get(json_member(earlier, "earlier_outcomes")) ?: json_object_new_array();
    if (earlier)
        json_object_array_add(outcomes, json_object_get(json_member(earlier, "outcome")));
    json_set(generation, "earlier_outcomes", outcomes);
    const char *path = generation_path(arena, folder, json_text(generation, "operator"),
                                       (int)json_integer(generation, "sample"));
    return store_write_json(arena, path, generation);
}

tcc_status *ledger_write_candidate(Arena *arena, const char *folder, json_object *generation,
                                   const GeneratorOptions *options, const char **out_path) {
    *out_path = arena_printf(
        arena, "%s/candidates/%s_%d/%s%s", folder, options->has_rounds ? "round" : "sample",
        (int)json_integer(generation, "sample"), store_stem(arena, json_text(generation, "operator")),
        strrchr(options->language->file, '.'));
    return store_write_text(arena, *out_path, json_text(generation, "source"));
}
