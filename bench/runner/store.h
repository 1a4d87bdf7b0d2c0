/* A run's folder: run.json, and a file in results/ for each candidate. */
#pragma once

#include "bench/runner/candidates.h"

/* All zeros is closed. */
typedef struct Store {
    const char *folder;
    int lock;
    bool is_new;
    json_object *earlier; /* the run.json that was found, or NULL */
} Store;

/* Fails if another run has it open. */
tcc_status *store_open(Store *store, const char *folder);
void store_close(Store *store);

/* Fails if results that were made as `earlier` says do not belong with those made as `manifest` says. */
tcc_status *store_check_settings(const Store *store, json_object *manifest);
/* Fails if there is a result that none of the candidates would take the place of. */
tcc_status *store_check_results(const Store *store, const Candidates *candidates);

tcc_status *store_write_manifest(Store *store, json_object *manifest);
tcc_status *store_write_result(const Store *store, json_object *record);
/* Gives the result of the same operator, sample and digest, which the caller then owns; or NULL. That of
 * another text is removed, so that it cannot count for this one. It fails where a later version's result is
 * in the way. */
tcc_status *store_recall(const Store *store, json_object *record, json_object **out_result);

/* "aten__add" of "aten::add". */
const char *store_stem(Arena *arena, const char *operator_name);
/* Each replaces a file at once, and makes its folder. */
tcc_status *store_write_text(Arena *arena, const char *path, const char *text);
tcc_status *store_write_json(Arena *arena, const char *path, json_object *object);
