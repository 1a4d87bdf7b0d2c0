/* Opening a device by its name, and passing calls on to it. */
#include "runtime/device.h"

#include "runtime/status.h"
#include "runtime/version.h"

#include <string.h>

static tcc_status *auto_device_open(const char *detail, uint64_t flags, tcc_device **out_device) {
    if (detail)
        return tcc_status_create(TCC_INVALID_ARGUMENT, "nothing may follow the device name 'auto'");
    for (int i = 0; tcc_gpu_backend(i) && !(flags & TCC_DEVICE_CHECK); i++)
        if (tcc_gpu_is_present(tcc_gpu_backend(i), true))
            return gpu_device_open(tcc_gpu_backend(i), NULL, flags, out_device);
    return simulated_device_open(NULL, flags, out_device);
}

static bool is_of_kind(const char *name, const char *kind) {
    return strcspn(name, ":") == strlen(kind) && strncmp(name, kind, strlen(kind)) == 0;
}

tcc_status *tcc_device_open(const tcc_device_options *given, tcc_device **out_device) {
    *out_device = NULL;
    tcc_device_options options = {0};
    if (given)
        TCC_TRY(version_read_options(&options, sizeof options, given));
    TCC_TRY(version_check_flags(options.flags, TCC_DEVICE_CHECK));
    TCC_TRY(status_require_headroom());
    const char *name = options.name ? options.name : "auto";
    const char *colon = strchr(name, ':'), *detail = colon ? colon + 1 : NULL;
    if (is_of_kind(name, "auto"))
        return auto_device_open(detail, options.flags, out_device);
    if (is_of_kind(name, "sim"))
        return simulated_device_open(detail, options.flags, out_device);
    for (int i = 0; tcc_gpu_backend(i); i++)
        if (is_of_kind(name, tcc_gpu_backend(i)))
            return gpu_device_open(tcc_gpu_backend(i), detail, options.flags, out_device);
    return tcc_status_create(
        TCC_INVALID_ARGUMENT,
        "there is no device '%s'; the devices are auto, cuda[:N], hip[:N] and sim[:TARGET]", name);
}

void tcc_device_release(tcc_device *device) {
    if (device && handle_drop(&device->handle)) {
        device->kind->close(device);
        handle_free(&device->handle);
    }
}

const char *tcc_device_name(const tcc_device *device) {
    return device->name;
}

const char *tcc_device_target(const tcc_device *device) {
    return device->target->name;
}

const GpuInfo *tcc_device_gpu(const tcc_device *device) {
    return device->gpu;
}

tcc_status *tcc_device_check_room(tcc_device *device, size_t size) {
    return device->kind->check_room(device, size);
}

tcc_status *tcc_device_allocate(tcc_device *device, size_t size, void **out_memory) {
    tcc_status *status = device->kind->allocate(device, size, out_memory);
    if (status)
        *out_memory = NULL;
    return status;
}

void tcc_device_free(tcc_device *device, void *memory) {
    if (memory)
        device->kind->free(device, memory);
}

tcc_status *tcc_device_upload(tcc_device *device, void *memory, const void *host, size_t size) {
    return size ? device->kind->upload(device, memory, host, size) : NULL;
}

tcc_status *tcc_device_download(tcc_device *device, void *host, const void *memory, size_t size) {
    return size ? device->kind->download(device, host, memory, size) : NULL;
}

tcc_status *tcc_device_copy(tcc_device *device, void *to, const void *from, size_t size) {
    return size ? device->kind->copy(device, to, from, size) : NULL;
}

tcc_status *tcc_device_synchronize(tcc_device *device, void *stream) {
    return device->kind->synchronize ? device->kind->synchronize(device, stream) : NULL;
}

tcc_status *device_require_gpu(const tcc_device *device) {
    return device->gpu ? NULL
                       : tcc_status_create(TCC_UNAVAILABLE, "this needs a GPU, and %s is the simulator",
                                           device->name);
}

tcc_status *tcc_device_call(tcc_device *device, tcc_status *(*action)(void *context), void *context) {
    TCC_TRY(device_require_gpu(device));
    return device->kind->call(device, action, context);
}
