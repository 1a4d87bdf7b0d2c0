/* Objects that live in their own arena. */
#include "runtime/handle.h"

void *handle_create(size_t size) {
    Arena arena;
    arena_initialize(&arena);
    Handle *handle = arena_alloc(&arena, size);
    handle->arena = arena; /* nothing points back at an arena's header, so it can move */
    atomic_init(&handle->references, 1);
    return handle;
}

void handle_retain(Handle *handle) {
    atomic_fetch_add(&handle->references, 1);
}

bool handle_drop(Handle *handle) {
    return atomic_fetch_sub(&handle->references, 1) == 1;
}

void handle_free(Handle *handle) {
    Arena arena = handle->arena;
    arena_deinitialize(&arena);
}
