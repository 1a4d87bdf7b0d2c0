/* One request to the generator, from its prompt to the generation that is stored. */
#pragma once

#include "bench/generate/errand.h"
#include "bench/generate/generate.h"

typedef struct Request {
    const GeneratorOptions *options;
    json_object *entry; /* the operator's in the catalog */
    int sample;
    const char *prompt;
    Errand errand;
    const char *calls;  /* the folder of an agent's calls of verify */
    int attempts;       /* how many it has made */
    const char *caller; /* the one that is being judged, or NULL */
} Request;

/* The errand must be open. */
tcc_status *request_start(Request *request);

/* Once the errand has ended: a new generation, as docs/generate.md describes it. It is hopeless if any
 * further request would fail in the same way. */
json_object *request_conclude(Request *request, bool *out_is_hopeless);
