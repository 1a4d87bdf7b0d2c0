/* What the library's long-lived objects start with: a count of owners, and the arena that holds the object.
 */
#pragma once

#include "ir/arena.h"

#include <stdatomic.h>

typedef struct Handle {
    Arena arena;
    atomic_int references;
} Handle;

/* A zeroed object with one owner. Its first member must be a Handle. */
void *handle_create(size_t size);
#define HANDLE_NEW(Type) ((Type *)handle_create(sizeof(Type)))

void handle_retain(Handle *handle);
/* Whether the last owner has gone. */
bool handle_drop(Handle *handle);
/* Frees the object, and all that is in its arena. */
void handle_free(Handle *handle);
