/* A kernel's source and its arguments, on their way to block IR. */
#pragma once

#include "runtime/handle.h"
#include "runtime/internal.h"

struct tcc_source {
    Handle handle;
    Diags diags;
    Frontend *frontend;
    Module *module;
    const Function *function;
    ParameterList parameters;
    Object *arguments; /* one for each parameter; a run-time one that was passed has its bits in `integer` */
    bool needs_values; /* as a launch does; a type is not enough */
};

typedef VEC(Object) ObjectList;

/* What the compiled kernel receives, one OBJECT_RUN_TIME for each parameter of its IR. */
ObjectList source_run_time_arguments(tcc_source *source);

/* Reports a wrong argument at its parameter. */
tcc_status *source_refuse(tcc_source *source, int index, const char *format, ...) PRINTF_LIKE(3, 4);

/* Names every parameter that still needs an argument. */
tcc_status *source_check_complete(tcc_source *source);
