/* The operators that the judge knows, and choosing among them. An operator is the judge's JSON for it. */
#pragma once

#include "bench/runner/settings.h"

#include <json-c/json.h>

typedef struct Selection {
    const char *suites; /* names with commas between, or NULL for every suite */
    Words patterns;     /* globs, of which one must match unless there are none */
} Selection;

/* Asks a judge that opens no device. A pool's description has the catalog too. */
tcc_status *catalog_load(Arena *arena, json_object **out_catalog);
/* A new array of the tasks of the settings' data set, which is empty if they have none. */
tcc_status *catalog_load_tasks(Arena *arena, const Settings *settings, json_object **out_tasks);
void catalog_append(json_object *catalog, json_object *more);

/* A new array, in the catalog's order. It is an error if a suite or a pattern matches nothing. */
tcc_status *catalog_select(json_object *catalog, const Selection *selection, json_object **out_operators);

/* Whether it comes from a data set. */
bool catalog_is_task(const json_object *entry);
/* Whether a whole CUDA C++ program may be its candidate. */
bool catalog_takes_programs(const json_object *entry);
/* By a name with or without its suite. NULL if there is none, or more than one. */
json_object *catalog_find(json_object *catalog, const char *name);
tcc_status *catalog_no_such_operator(const char *name);
