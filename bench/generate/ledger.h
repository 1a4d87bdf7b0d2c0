/* The generations in a run's folder, so that nothing is paid for twice. */
#pragma once

#include "bench/generate/generate.h"
#include "bench/json.h"

/* Gives NULL if there is none, or else an object that the caller owns. A damaged one is an error, since
 * asking again has a price. */
tcc_status *ledger_recall(Arena *arena, const char *folder, const char *operator_name, int sample,
                          json_object **out_generation);
/* Adds the outcome of `earlier`, a request for the same sample that got no answer, or NULL. */
tcc_status *ledger_store(Arena *arena, const char *folder, json_object *generation, json_object *earlier);

/* Writes its source where `bench run --candidates FOLDER/candidates` finds it too. */
tcc_status *ledger_write_candidate(Arena *arena, const char *folder, json_object *generation,
                                   const GeneratorOptions *options, const char **out_path);
