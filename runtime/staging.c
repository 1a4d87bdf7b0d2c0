/* Running on the simulator with buffers that are on a GPU: they are copied to the host, and back again. */
#include "runtime/device.h"
#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

/* A copy is as aligned as its original, up to this. */
enum { ALIGNMENT = 256 };

typedef struct Staged {
    uintptr_t begin, end; /* on the GPU */
    char *memory;         /* room for the copy, and then for what it held at first */
    char *copy;
} Staged;

typedef struct Staging {
    Arena arena;
    tcc_device *gpu;
    VEC(Staged) parts; /* apart from each other */
} Staging;

static void include(Staging *staging, Staged part) {
    for (int i = staging->parts.count - 1; i >= 0; i--) {
        Staged *other = &staging->parts.items[i];
        if (other->begin > part.end || part.begin > other->end)
            continue;
        part.begin = other->begin < part.begin ? other->begin : part.begin;
        part.end = other->end > part.end ? other->end : part.end;
        *other = staging->parts.items[--staging->parts.count];
    }
    VEC_PUSH(&staging->arena, &staging->parts, part);
}

static tcc_status *fetch(Staging *staging, void *stream) {
    TCC_TRY(tcc_device_synchronize(staging->gpu, stream));
    VEC_EACH(part, &staging->parts) {
        size_t size = part->end - part->begin;
        if (!(part->memory = malloc(2 * size + ALIGNMENT)))
            return tcc_status_create(TCC_OUT_OF_RESOURCES, "the host has no room for a copy of %zu bytes",
                                     size);
        part->copy = part->memory + (part->begin - (uintptr_t)part->memory) % ALIGNMENT;
        TCC_TRY(tcc_device_download(staging->gpu, part->copy, (const void *)part->begin, size));
        memcpy(part->copy + size, part->copy, size);
    }
    return NULL;
}

/* Only what has changed, since other streams may be at work on the rest of a storage. */
static tcc_status *send_back(const Staging *staging) {
    VEC_EACH(part, &staging->parts) {
        size_t size = part->end - part->begin, first = 0, end = size;
        const char *original = part->copy + size;
        while (first < end && part->copy[first] == original[first])
            first++;
        while (end > first && part->copy[end - 1] == original[end - 1])
            end--;
        TCC_TRY(
            tcc_device_upload(staging->gpu, (char *)part->begin + first, part->copy + first, end - first));
    }
    return NULL;
}

static const void *relocate(const Staging *staging, const void *address) {
    VEC_EACH(part, &staging->parts)
        if ((uintptr_t)address >= part->begin && (uintptr_t)address <= part->end)
            return part->copy + ((uintptr_t)address - part->begin);
    return address;
}

static tcc_status *launch_on_copies(Staging *staging, tcc_device *device, Program *program, Launch launch) {
    int count = program->kernel->parameters.count;
    uint64_t *arguments = arena_copy(&staging->arena, launch.arguments, count * sizeof *arguments);
    for (int i = 0; i < count; i++)
        if (program->kernel->parameters.items[i].type[0] == '*')
            arguments[i] = (uintptr_t)relocate(staging, (const void *)arguments[i]);
    int map_count = program->variant->plan.tensor_map_count;
    TensorMapSpec *maps = arena_copy(&staging->arena, launch.tensor_maps, map_count * sizeof *maps);
    if (map_count)
        launch_plan_evaluate(&program->variant->plan, arguments, launch.options->grid, maps);
    Hosting hosting = *launch.hosting;
    HostBuffer *buffers =
        arena_copy(&staging->arena, hosting.buffers, hosting.buffer_count * sizeof *buffers);
    for (HostBuffer *buffer = buffers; buffer < buffers + hosting.buffer_count; buffer++) {
        buffer->address = relocate(staging, buffer->address);
        buffer->pointer = relocate(staging, buffer->pointer);
        buffer->view = relocate(staging, buffer->view);
    }
    hosting.buffers = buffers;
    return device->kind->launch(device, program, &(Launch){launch.options, arguments, maps, &hosting});
}

tcc_status *staging_launch(tcc_device *device, Program *program, const Launch *launch) {
    const Hosting *hosting = launch->hosting;
    Staging staging = {.gpu = hosting->gpu};
    arena_initialize(&staging.arena);
    for (const HostBuffer *buffer = hosting->buffers; buffer < hosting->buffers + hosting->buffer_count;
         buffer++)
        if (buffer->flags & BUFFER_ON_GPU && buffer->size)
            include(&staging, (Staged){.begin = (uintptr_t)buffer->address,
                                       .end = (uintptr_t)buffer->address + buffer->size});
    tcc_status *status = fetch(&staging, launch->options->stream);
    if (!status)
        status = launch_on_copies(&staging, device, program, *launch);
    if (!status)
        status = send_back(&staging);
    VEC_EACH(part, &staging.parts)
        free(part->memory);
    arena_deinitialize(&staging.arena);
    return status;
}
