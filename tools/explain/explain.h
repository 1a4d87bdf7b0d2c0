/* An explanation becomes one JSON object of numbers and sentences, from which the summary and the page are
 * both made. docs/explain.md describes it. */
#pragma once

#include "bench/json.h"

/* For each thread, as the assembler allotted them. */
typedef struct Registers {
    int count, scalar_count, spilled_bytes;
    const char *authority; /* who counted; NULL if nobody could */
    const char *obstacle;  /* and then why not */
} Registers;

tcc_status *explain_registers(Arena *arena, const tcc_kernel *kernel, bool is_general,
                              Registers *out_registers);

json_object *explain_facts(Arena *arena, const char *kernel, const Explanation *explanation,
                           const Registers *registers);
/* The part of those that is about places in the source, in its order. */
json_object *explain_findings(Arena *arena, const Explanation *explanation);

const char *explain_summary(Arena *arena, const json_object *facts);
/* Adds the sources and the listings to `facts`. */
const char *explain_page(Arena *arena, const Explanation *explanation, json_object *facts);

/* ---- What those share ---- */

/* Both add a member to `object`, and return it. */
json_object *explain_array(json_object *object, const char *key);
json_object *explain_numbers(json_object *object, const char *key, const int *numbers, int count);
/* Adds an object to `array`, and returns it. */
json_object *explain_entry(json_object *array);
void explain_set_basis(json_object *object, const char *key, Basis basis, int rank);
void explain_set_origin(Arena *arena, json_object *object, Origin origin);
/* "1 warp", "4,096 bytes" */
const char *explain_count(Arena *arena, int64_t count, const char *noun);
