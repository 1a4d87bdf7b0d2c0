/* A GPU as a device. The files here do all that vendors share, and a GpuVendor does the rest. */
#pragma once

#include "runtime/device.h"
#include "runtime/gpu/api.h"

typedef struct Gpu Gpu;

typedef struct GpuVendor {
    const char *backend;
    const char *title, *least_version; /* of its driver, for messages */
    const char *no_device_note;        /* optional */
    const char *visibility;            /* the variable by which a user hides its GPUs */
    const DriverNames *names;
    const ToolkitFile *library; /* if the driver may lie where the dynamic linker does not look */
    CodeForm form;
    size_t driver_bytes;
    size_t flush_bytes; /* enough to empty any cache that the driver does not report */

    const char *(*find_entry_points)(void *library, Driver *out_driver);
    /* Sets the target, if there is one, and the architecture, generation and driver of the GpuInfo. */
    tcc_status *(*identify)(Gpu *gpu);
    /* Optional: these take and give back the device's context. */
    tcc_status *(*connect)(Gpu *gpu);
    void (*disconnect)(Gpu *gpu);
    /* Makes the device current. If it was not, `out_undo` is set to something other than 0, for `leave`. */
    tcc_status *(*enter)(const Gpu *gpu, int *out_undo);
    void (*leave)(const Gpu *gpu, int undo);
    int (*load)(const Driver *driver, const ModuleSource *source, void **out_module);
    /* `out_call` names the call that the result is from. */
    int (*launch)(const Driver *driver, const PlannedLaunch *launch, const char **out_call);
} GpuVendor;

extern const GpuVendor cuda_vendor, hip_vendor;

struct Gpu {
    tcc_device base;
    const GpuVendor *vendor;
    Driver *driver;
    bool is_installed; /* the driver, whether or not it works */
    GpuInfo info;
    int ordinal; /* as the driver names it */
    void *context;
};

/* Loads and initialises the vendor's driver, which then stays in the process. Only the first call is slow. */
tcc_status *driver_open(Gpu *gpu);
tcc_status *driver_failure(const Driver *driver, const char *call, int result)
    __attribute__((returns_nonnull));

static inline tcc_status *driver_status(const Driver *driver, const char *call, int result) {
    return result ? driver_failure(driver, call, result) : NULL;
}

/* These make a call, and give its status. The second is for the entry points of a vendor's own struct. */
#define DRIVER_CALL(driver, name, ...)                                                                       \
    driver_status(driver, (driver)->names->name, (driver)->name(__VA_ARGS__))
#define VENDOR_CALL(driver, name, ...) driver_status(&(driver)->base, #name, (driver)->name(__VA_ARGS__))

/* The status of an expression that is evaluated while the device is current. */
#define ON_DEVICE(gpu, expression)                                                                           \
    ({                                                                                                       \
        int undo_ = 0;                                                                                       \
        tcc_status *status_ = (gpu)->vendor->enter(gpu, &undo_);                                             \
        if (!status_) {                                                                                      \
            status_ = (expression);                                                                          \
            if (undo_)                                                                                       \
                (gpu)->vendor->leave(gpu, undo_);                                                            \
        }                                                                                                    \
        status_;                                                                                             \
    })

static inline tcc_status *gpu_read_attribute(const Gpu *gpu, int attribute, int *out_value) {
    return DRIVER_CALL(gpu->driver, get_device_attribute, out_value, attribute, gpu->ordinal);
}

tcc_status *gpu_load(tcc_device *device, const tcc_kernel *kernel, const Variant *variant, Arena *arena,
                     Program **out_program);
void gpu_unload(tcc_device *device, Program *program);
tcc_status *gpu_launch(tcc_device *device, Program *program, const Launch *launch);
