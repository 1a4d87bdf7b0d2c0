/* Finding a GPU, and its memory. */
#include "runtime/gpu/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const GpuVendor *const vendors[] = {&cuda_vendor, &hip_vendor};

/* One call of the driver, while the device is current. */
#define DEVICE_CALL(device, ...)                                                                             \
    ON_DEVICE((Gpu *)(device), DRIVER_CALL(((Gpu *)(device))->driver, __VA_ARGS__))

static tcc_status *check_room(tcc_device *device, size_t size) {
    if (size <= device->gpu->memory_bytes)
        return NULL;
    return tcc_status_create(TCC_OUT_OF_RESOURCES,
                             "out of memory: an array has %zu bytes, and %s has %zu in all", size,
                             device->name, device->gpu->memory_bytes);
}

static tcc_status *allocate(tcc_device *device, size_t size, void **out_memory) {
    tcc_status *status = DEVICE_CALL(device, allocate, out_memory, size ? size : 1);
    if (tcc_status_code(status) != TCC_OUT_OF_RESOURCES)
        return status;
    return tcc_status_add_note(status, "%zu bytes were asked for, and %s has %zu in all", size, device->name,
                               device->gpu->memory_bytes);
}

static void free_memory(tcc_device *device, void *memory) {
    tcc_status_release(DEVICE_CALL(device, free_memory, memory));
}

static tcc_status *synchronize(tcc_device *device, void *stream) {
    return DEVICE_CALL(device, synchronize, stream);
}

static tcc_status *upload(tcc_device *device, void *to, const void *from, size_t size) {
    /* From pageable memory, the call returns once the bytes are staged, and not when they have arrived. */
    TCC_TRY(DEVICE_CALL(device, upload, to, from, size));
    return synchronize(device, NULL);
}

static tcc_status *download(tcc_device *device, void *to, const void *from, size_t size) {
    return DEVICE_CALL(device, download, to, from, size);
}

static tcc_status *copy(tcc_device *device, void *to, const void *from, size_t size) {
    return DEVICE_CALL(device, copy, to, from, size, NULL);
}

static tcc_status *call(tcc_device *device, tcc_status *(*action)(void *context), void *context) {
    return ON_DEVICE((Gpu *)device, action(context));
}

static void close_device(tcc_device *device) {
    Gpu *gpu = (Gpu *)device;
    if (gpu->vendor->disconnect)
        gpu->vendor->disconnect(gpu);
}

static const DeviceKind gpu_kind = {
    .close = close_device,
    .check_room = check_room,
    .allocate = allocate,
    .free = free_memory,
    .upload = upload,
    .download = download,
    .copy = copy,
    .synchronize = synchronize,
    .load = gpu_load,
    .unload = gpu_unload,
    .launch = gpu_launch,
    .call = call,
};

static tcc_status *read_attributes(Gpu *gpu) {
    const DeviceAttributes *numbers = &gpu->vendor->names->attributes;
    GpuInfo *info = &gpu->info;
    TCC_TRY(gpu_read_attribute(gpu, numbers->multiprocessors, &info->multiprocessors));
    TCC_TRY(gpu_read_attribute(gpu, numbers->cache_bytes, &info->cache_bytes));
    TCC_TRY(gpu_read_attribute(gpu, numbers->max_shared_bytes, &info->max_shared_bytes));
    TCC_TRY(gpu_read_attribute(gpu, numbers->max_registers, &info->max_registers));
    return gpu_read_attribute(gpu, numbers->memory_bus_bits, &info->memory_bus_bits);
}

static tcc_status *describe(Gpu *gpu, const char *backend, int index) {
    for (int i = 0; i < COUNT_OF(vendors); i++)
        if (strcmp(vendors[i]->backend, backend) == 0)
            gpu->vendor = vendors[i];
    if (!gpu->vendor)
        return tcc_status_create(TCC_INVALID_ARGUMENT, "there is no backend '%s'", backend);
    TCC_TRY(driver_open(gpu));
    const Driver *driver = gpu->driver;
    GpuInfo *info = &gpu->info;
    int count = 0;
    TCC_TRY(DRIVER_CALL(driver, count_devices, &count));
    if (index >= count)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no %s:%d; the driver's count of GPUs is %d",
                                 backend, index, count);
    TCC_TRY(DRIVER_CALL(driver, get_device, &gpu->ordinal, index));
    /* A name that is cut short need not be given its zero byte. */
    TCC_TRY(DRIVER_CALL(driver, get_device_name, info->model, sizeof info->model - 1, gpu->ordinal));
    TCC_TRY(DRIVER_CALL(driver, get_device_memory, &info->memory_bytes, gpu->ordinal));
    TCC_TRY(DRIVER_CALL(driver, get_version, &info->driver_version));
    TCC_TRY(read_attributes(gpu));
    TCC_TRY(gpu->vendor->identify(gpu));
    info->target = gpu->base.target ? gpu->base.target->name : NULL;
    return NULL;
}

const char *tcc_gpu_backend(int index) {
    return index < COUNT_OF(vendors) ? vendors[index]->backend : NULL;
}

tcc_status *tcc_gpu_describe(const char *backend, int index, GpuInfo *out_info) {
    Gpu *gpu = HANDLE_NEW(Gpu);
    tcc_status *status = describe(gpu, backend, index);
    *out_info = gpu->info;
    handle_free(&gpu->base.handle);
    return status;
}

tcc_status *tcc_gpu_clocks(const char *backend, int index, int *out_core_khz, int *out_memory_khz) {
    Gpu *gpu = HANDLE_NEW(Gpu);
    tcc_status *status = describe(gpu, backend, index);
    if (!status)
        status = gpu_read_attribute(gpu, gpu->vendor->names->attributes.clock_khz, out_core_khz);
    if (!status)
        status = gpu_read_attribute(gpu, gpu->vendor->names->attributes.memory_clock_khz, out_memory_khz);
    handle_free(&gpu->base.handle);
    return status;
}

static tcc_status *require_target(const Gpu *gpu) {
    return gpu->base.target
               ? NULL
               : tcc_status_create(TCC_UNAVAILABLE, "%s is %s, and there is no target that it runs",
                                   gpu->info.model, gpu->info.architecture);
}

static bool are_all_hidden(const GpuVendor *vendor) {
    const char *visible = getenv(vendor->visibility);
    return visible && (!*visible || *visible == '-');
}

bool tcc_gpu_is_present(const char *backend, bool needs_target) {
    Gpu *gpu = HANDLE_NEW(Gpu);
    tcc_status *status = describe(gpu, backend, 0);
    if (!status && needs_target)
        status = require_target(gpu);
    bool is_present = tcc_status_code(status) != TCC_UNAVAILABLE;
    if (!is_present && gpu->is_installed && !are_all_hidden(gpu->vendor))
        fprintf(stderr, "warning: %s is passed over: %s", backend,
                tcc_status_message(status) + strlen("error: "));
    tcc_status_release(status);
    handle_free(&gpu->base.handle);
    return is_present;
}

static tcc_status *connect_device(Gpu *gpu, const char *backend, int index) {
    TCC_TRY(describe(gpu, backend, index));
    TCC_TRY(require_target(gpu));
    gpu->base.kind = &gpu_kind;
    gpu->base.form = gpu->vendor->form;
    gpu->base.gpu = &gpu->info;
    gpu->base.name = arena_printf(&gpu->base.handle.arena, "%s:%d", backend, index);
    return gpu->vendor->connect ? gpu->vendor->connect(gpu) : NULL;
}

tcc_status *gpu_device_open(const char *backend, const char *detail, uint64_t flags,
                            tcc_device **out_device) {
    enum { MOST_DIGITS = 4 };
    if (detail && (!*detail || strlen(detail) > MOST_DIGITS || detail[strspn(detail, "0123456789")]))
        return tcc_status_create(TCC_INVALID_ARGUMENT, "'%s:' needs a GPU's number, not '%s'", backend,
                                 detail);
    if (flags & TCC_DEVICE_CHECK)
        return tcc_status_create(TCC_INVALID_ARGUMENT, "only the simulator can check a kernel");
    Gpu *gpu = HANDLE_NEW(Gpu);
    tcc_status *status = connect_device(gpu, backend, detail ? (int)strtol(detail, NULL, 10) : 0);
    if (status)
        handle_free(&gpu->base.handle);
    else
        *out_device = &gpu->base;
    return status;
}
