/* What is particular to AMD's GPUs. HIP has no contexts, only a current device for each thread. */
#include "runtime/gpu/gpu.h"
#include "runtime/hip/launch.h"

#include <stdio.h>
#include <string.h>

static const HipDriver *driver_of(const Gpu *gpu) {
    return (const HipDriver *)gpu->driver;
}

/* A code object suits its chip whatever the settings that follow the chip's name. */
static tcc_status *identify(Gpu *gpu) {
    enum { VERSION_MAJOR = 10000000, VERSION_MINOR = 100000 };
    GpuInfo *info = &gpu->info;
    HipProperties properties = {0};
    TCC_TRY(VENDOR_CALL(driver_of(gpu), hipGetDevicePropertiesR0600, &properties, gpu->ordinal));
    snprintf(info->architecture, sizeof info->architecture, "%.*s", (int)strcspn(properties.gcnArchName, ":"),
             properties.gcnArchName);
    snprintf(info->driver, sizeof info->driver, "HIP %d.%d", info->driver_version / VERSION_MAJOR,
             info->driver_version % VERSION_MAJOR / VERSION_MINOR);
    gpu->base.target = target_find(info->architecture);
    info->generation = gpu->base.target ? gpu->base.target->generation : 0;
    return NULL;
}

static tcc_status *enter(const Gpu *gpu, int *out_undo) {
    int current = 0;
    TCC_TRY(DRIVER_CALL(gpu->driver, get_current_device, &current));
    *out_undo = current == gpu->ordinal ? 0 : 1 + current;
    return *out_undo ? VENDOR_CALL(driver_of(gpu), hipSetDevice, gpu->ordinal) : NULL;
}

static void leave(const Gpu *gpu, int undo) {
    driver_of(gpu)->hipSetDevice(undo - 1);
}

const GpuVendor hip_vendor = {
    .backend = "hip",
    .title = "HIP runtime",
    .least_version = "ROCm 6.0",
    .no_device_note = "HIP also says so to a user who is not in both of the groups render and video",
    .visibility = "HIP_VISIBLE_DEVICES",
    .names = &hip_names,
    .library = &(const ToolkitFile){TOOLKIT_HIP},
    .form = FORM_OBJECT,
    .driver_bytes = sizeof(HipDriver),
    .flush_bytes = 1 << 30, /* behind its L2, MI300 has a cache of 256 MiB */
    .find_entry_points = hip_find_entry_points,
    .identify = identify,
    .enter = enter,
    .leave = leave,
    .load = hip_load_image,
    .launch = hip_launch_by_plan,
};
