/* What is particular to NVIDIA's GPUs: their generations, and contexts.
 *
 * The driver is always given PTX, and caches the machine code itself. Its linker would hand that code back,
 * but assembles it for linking, with up to half as many registers again and no `setmaxnreg`. */
#include "runtime/cuda/launch.h"
#include "runtime/gpu/gpu.h"
#include "runtime/targets.h"

#include <stdio.h>

static const CudaDriver *driver_of(const Gpu *gpu) {
    return (const CudaDriver *)gpu->driver;
}

static tcc_status *identify(Gpu *gpu) {
    GpuInfo *info = &gpu->info;
    int major = 0, minor = 0;
    TCC_TRY(gpu_read_attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    TCC_TRY(gpu_read_attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    info->generation = 10 * major + minor;
    snprintf(info->architecture, sizeof info->architecture, "sm_%d", info->generation);
    snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", info->driver_version / 1000,
             info->driver_version % 1000 / 10);
    gpu->base.target = targets_best_for(gpu->vendor->backend, info->generation);
    return NULL;
}

static tcc_status *retain_context(Gpu *gpu) {
    return VENDOR_CALL(driver_of(gpu), cuDevicePrimaryCtxRetain, &gpu->context, gpu->ordinal);
}

static void release_context(Gpu *gpu) {
    driver_of(gpu)->cuDevicePrimaryCtxRelease(gpu->ordinal);
}

/* Nothing is pushed if the context is current already, as under PyTorch. */
static tcc_status *enter(const Gpu *gpu, int *out_undo) {
    void *current = NULL;
    TCC_TRY(VENDOR_CALL(driver_of(gpu), cuCtxGetCurrent, &current));
    *out_undo = current != gpu->context;
    return *out_undo ? VENDOR_CALL(driver_of(gpu), cuCtxPushCurrent, gpu->context) : NULL;
}

static void leave(const Gpu *gpu, int undo) {
    (void)undo;
    void *popped;
    driver_of(gpu)->cuCtxPopCurrent(&popped);
}

const GpuVendor cuda_vendor = {
    .backend = "cuda",
    .title = "NVIDIA driver",
    .least_version = "version 525 (CUDA 12.0)",
    .visibility = "CUDA_VISIBLE_DEVICES",
    .names = &cuda_names,
    .form = FORM_ASSEMBLY,
    .driver_bytes = sizeof(CudaDriver),
    .flush_bytes = 256 << 20,
    .find_entry_points = cuda_find_entry_points,
    .identify = identify,
    .connect = retain_context,
    .disconnect = release_context,
    .enter = enter,
    .leave = leave,
    .load = cuda_load_image,
    .launch = cuda_launch_by_plan,
};
