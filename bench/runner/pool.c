/* Making a pool of the kind that the settings ask for, and passing calls on to it. */
#include "bench/runner/pool_kind.h"

#include <stdlib.h>

tcc_status *pool_create(const Settings *settings, int expected_jobs, Pool **out_pool) {
    const PoolKind *kind = settings->uses_ray ? &cluster_pool_kind : &local_pool_kind;
    Pool *pool = *out_pool = calloc(1, kind->size);
    if (!pool)
        return tcc_status_create(TCC_OUT_OF_RESOURCES, "the host is out of memory");
    *pool = (Pool){.kind = kind, .settings = *settings, .queue = json_object_new_array()};
    arena_initialize(&pool->arena);
    tcc_status *status = kind->start(pool, expected_jobs);
    if (status) {
        pool_release(pool);
        *out_pool = NULL;
    }
    return status;
}

void pool_release(Pool *pool) {
    if (!pool)
        return;
    pool->kind->stop(pool);
    json_object_put(pool->queue);
    arena_deinitialize(&pool->arena);
    free(pool);
}

tcc_status *pool_describe(Pool *pool, json_object **out_description) {
    return pool->kind->describe(pool, out_description);
}

void pool_submit(Pool *pool, json_object *job) {
    json_object_array_add(pool->queue, job);
}

tcc_status *pool_next(Pool *pool, int watched, json_object **out_result) {
    *out_result = NULL;
    return pool->kind->next(pool, watched, out_result);
}
