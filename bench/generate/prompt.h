/* What a generator is told. */
#pragma once

#include "bench/generate/generate.h"

/* The round before. */
typedef struct Feedback {
    json_object *generation;
    json_object *result; /* NULL if there was no code to judge */
    const char *finding; /* of the simulator's checks, or NULL */
} Feedback;

/* `entry` is the operator's in the catalog. `feedback` may be NULL. */
const char *prompt_compose(Arena *arena, const GeneratorOptions *options, json_object *entry,
                           const Feedback *feedback);
