/* A pool of judges and the operators that they know, which start side by side since each takes seconds. */
#pragma once

#include "bench/runner/catalog.h"
#include "bench/runner/pool.h"

/* All zeros is closed. */
typedef struct Panel {
    Pool *pool;
    json_object *catalog;
} Panel;

/* Waits for the catalog, but not for the judges. Close it even after a failure. */
tcc_status *panel_open(Panel *panel, const Settings *settings, int expected_jobs);
void panel_close(Panel *panel);
