/* What is particular to NVIDIA's GPUs: contexts, and assembling PTX. */
#include "runtime/cache.h"
#include "runtime/cuda/launch.h"
#include "runtime/gpu/gpu.h"
#include "runtime/targets.h"

#include <stdio.h>
#include <string.h>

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

/* The driver's linker is its only way to hand back machine code. No data on failure. */
static Bytes link_cubin(const CudaDriver *driver, Bytes ptx, Arena *arena) {
    void *linker, *data;
    Bytes cubin = {0};
    if (driver->cuLinkCreate(0, NULL, NULL, &linker))
        return cubin;
    if (!driver->cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)ptx.data, ptx.size + 1, "kernel", 0, NULL,
                               NULL) &&
        !driver->cuLinkComplete(linker, &data, &cubin.size))
        cubin.data = arena_copy(arena, data, cubin.size);
    driver->cuLinkDestroy(linker);
    return cubin;
}

/* The cubin from the cache, or a new one that is put there. Failing that the PTX, whose load tells what is
 * wrong. Code that is assembled for linking loses its `setmaxnreg`, so that stays PTX. */
static Bytes assemble(const Gpu *gpu, Bytes ptx, Arena *arena) {
    Cache cache = cache_open(arena);
    if (!cache.directory || strstr(ptx.data, "setmaxnreg"))
        return ptx;
    CacheKey key =
        cache_key(arena_printf(arena, "cubin %d %d", gpu->info.generation, gpu->info.driver_version), ptx);
    Bytes cubin = cache_read(&cache, &key);
    if (!cubin.data && (cubin = link_cubin(driver_of(gpu), ptx, arena)).data)
        cache_write(&cache, &key, cubin);
    return cubin.data ? cubin : ptx;
}

const GpuVendor cuda_vendor = {
    .backend = "cuda",
    .title = "NVIDIA driver",
    .least_version = "version 525 (CUDA 12.0)",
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
    .assemble = assemble,
    .launch = cuda_launch_by_plan,
};
