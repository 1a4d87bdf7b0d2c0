/* Starting the judges while the operators are listed. */
#include "bench/runner/panel.h"

tcc_status *panel_open(Panel *panel, const Settings *settings, int expected_jobs) {
    Child lister;
    TCC_TRY(catalog_request(&lister, &settings->variables));
    tcc_status *status =
        pool_create(settings, expected_jobs, &panel->pool) ?: catalog_receive(&lister, &panel->catalog);
    child_stop(&lister);
    return status;
}

void panel_close(Panel *panel) {
    pool_release(panel->pool);
    json_object_put(panel->catalog);
    *panel = (Panel){0};
}
