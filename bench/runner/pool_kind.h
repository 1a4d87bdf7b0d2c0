/* What each kind of pool provides. See pool.h for the meanings. */
#pragma once

#include "bench/runner/pool.h"

enum { POOL_TICK_MILLISECONDS = 200 };

typedef struct PoolKind {
    size_t size; /* of a struct that starts with a Pool */
    tcc_status *(*start)(Pool *pool, int expected_jobs);
    void (*stop)(Pool *pool); /* also after a failed start */
    tcc_status *(*describe)(Pool *pool, json_object **out_description);
    tcc_status *(*next)(Pool *pool, int watched, json_object **out_result);
} PoolKind;

struct Pool {
    const PoolKind *kind;
    Arena arena;
    Settings settings;
    json_object *queue; /* jobs that the kind has not taken yet */
};

extern const PoolKind local_pool_kind, cluster_pool_kind;
