/* A frontend's state. */
#include "frontend/files/files.h"

Frontend *frontend_create(Diags *diags) {
    Arena *arena = diags->arena;
    Frontend *frontend = ARENA_NEW(arena, Frontend, 1);
    Table empty = {.arena = arena};
    *frontend = (Frontend){arena,
                           diags,
                           .routines = empty,
                           .parameters = empty,
                           .signatures = empty,
                           .members = empty,
                           .globals = empty,
                           .loops = empty,
                           .attributes = empty,
                           .stack = stack_of_thread(),
                           .memory_limit = arena->used + LIMIT_MEMORY_BYTES};
    frontend->files = files_create(frontend);
    frontend->resolver = &frontend->files->resolver;
    return frontend;
}

void frontend_set_resolver(Frontend *frontend, Resolver *resolver) {
    frontend->resolver = resolver;
}
