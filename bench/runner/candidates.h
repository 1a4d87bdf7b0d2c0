/* Finding candidates' files, and the operator that each is for. */
#pragma once

#include "bench/words.h"

#include <json-c/json.h>

typedef struct Candidate {
    const char *operator_name;
    int sample;
    const char *path;   /* NULL for our own solution */
    const char *source; /* if it is part of a file, and the path only says where */
} Candidate;

typedef struct Candidates {
    VEC(Candidate) found;
    Words unmatched; /* Python files that name no operator */
    int left_out;    /* files for operators that were not chosen */
    bool has_rounds;
} Candidates;

/* Every Python file, and CUDA C++ file that an operator takes, under `root`, in natural order. `operators`
 * are the chosen ones of `catalog`. */
tcc_status *candidates_find(Arena *arena, const char *root, json_object *catalog, json_object *operators,
                            Candidates *out_candidates);
/* The samples that came with the operators' entries, and with `has_own` our solutions of the others. */
Candidates candidates_listed(Arena *arena, json_object *operators, bool has_own);
/* The entry that a file's name, or else its folder's, stands for. NULL if there is none. */
json_object *candidates_operator(Arena *arena, json_object *catalog, const char *path);

/* A path's files with a name that ends in .py or .cu, leaving out hidden folders. */
tcc_status *candidates_source_files(Arena *arena, const char *root, Words *out_paths);
