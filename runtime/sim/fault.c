/* Turning what went wrong into a SimFailure. */
#include "runtime/sim/machine.h"

#include <string.h>

void sim_describe(SimFailure *failure, SimStatus status, Location location, const char *format,
                  va_list args) {
    *failure = (SimFailure){.status = status, .line = location.line, .column = location.column, .thread = -1};
    vsnprintf(failure->message, sizeof failure->message, format, args);
    snprintf(failure->file, sizeof failure->file, "%s", location.line ? location.file : "");
}

bool sim_fail(SimFailure *failure, SimStatus status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    sim_describe(failure, status, (Location){0}, format, args);
    va_end(args);
    return false;
}

static PRINTF_LIKE(3, 0) void blame(const Thread *thread, SimStatus status, const char *format,
                                    va_list args) {
    SimFailure *failure = thread->cluster->launch->failure;
    sim_describe(failure, status, thread->site ? thread->site->location : (Location){0}, format, args);
    memcpy(failure->program, thread->program->id, sizeof failure->program);
    failure->thread = thread->index;
}

void sim_blame(const Thread *thread, SimStatus status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    blame(thread, status, format, args);
    va_end(args);
}

void sim_fault(Thread *thread, SimStatus status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    blame(thread, status, format, args);
    va_end(args);
    /* Fibers own nothing, so the scheduler just drops them. */
    for (;;)
        sim_suspend(thread);
}

const char *sim_where(Launch *launch, const Site *site) {
    if (!site || !site->location.line)
        return "";
    const Location *location = &site->location;
    return arena_printf(&launch->arena, " at %s:%d:%d", location->file, location->line, location->column);
}
