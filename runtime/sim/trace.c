/* Appends every access to global or shared memory, as a row of CSV, to the file TCC_KERNEL_SIM_TRACE. */
#include "runtime/sim/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char variable[] = "TCC_KERNEL_SIM_TRACE";

static bool report_unwritable(Launch *launch) {
    return sim_fail(launch->failure, SIM_ILLEGAL, "cannot write the file that %s names: %s", variable,
                    strerror(errno));
}

bool sim_open_trace(Launch *launch) {
    const char *path = getenv(variable);
    if (!path || !*path || launch->request->flags & SIM_UNTRACED)
        return true;
    if (!(launch->trace = fopen(path, "ae")))
        return report_unwritable(launch);
    if (ftell(launch->trace) <= 0)
        fputs("x,y,z,thread,line,column,instruction,access,space,address,bytes\n", launch->trace);
    return true;
}

void sim_close_trace(Launch *launch) {
    if (launch->trace && fclose(launch->trace) != 0 && launch->failure->status == SIM_OK)
        report_unwritable(launch);
}

void sim_trace(const Thread *thread, const char *what, bool is_shared, uint64_t address, uint32_t size) {
    const uint32_t *id = thread->program->id;
    const Site *site = thread->site;
    fprintf(thread->cluster->launch->trace, "%u,%u,%u,%d,%d,%d,%d,%s,%s,%" PRIu64 ",%u\n", id[0], id[1],
            id[2], thread->index, site->location.line, site->location.column, site->index, what,
            is_shared ? "shared" : "global", address, size);
}
