/* An NVIDIA GPU: finding it, its context and its memory. */
#include "runtime/cuda/cuda_device.h"

#include "runtime/targets.h"

#include <stdlib.h>
#include <string.h>

tcc_status *cuda_enter(const CudaDevice *cuda, bool *out_pushed) {
    void *current = NULL;
    TCC_TRY(DRIVER_CALL(&cuda->driver, cuCtxGetCurrent, &current));
    *out_pushed = current != cuda->context;
    return *out_pushed ? DRIVER_CALL(&cuda->driver, cuCtxPushCurrent, cuda->context) : NULL;
}

tcc_status *cuda_leave(const CudaDevice *cuda, bool pushed, tcc_status *status) {
    void *popped;
    if (pushed)
        cuda->driver.cuCtxPopCurrent(&popped);
    return status;
}

/* One call of the driver, in the device's context. */
#define DEVICE_CALL(device, ...)                                                                             \
    IN_CONTEXT((CudaDevice *)(device), DRIVER_CALL(&((CudaDevice *)(device))->driver, __VA_ARGS__))

static tcc_status *allocate(tcc_device *device, size_t size, void **out_memory) {
    CUdeviceptr address = 0;
    TCC_TRY(DEVICE_CALL(device, cuMemAlloc, &address, size ? size : 1));
    *out_memory = (void *)address;
    return NULL;
}

static void free_memory(tcc_device *device, void *memory) {
    tcc_status_release(DEVICE_CALL(device, cuMemFree, (CUdeviceptr)memory));
}

static tcc_status *synchronize(tcc_device *device, void *stream) {
    return DEVICE_CALL(device, cuStreamSynchronize, stream);
}

static tcc_status *upload(tcc_device *device, void *to, const void *from, size_t size) {
    /* From pageable memory, the call returns once the bytes are staged, and not when they have arrived. */
    TCC_TRY(DEVICE_CALL(device, cuMemcpyHtoD, (CUdeviceptr)to, from, size));
    return synchronize(device, NULL);
}

static tcc_status *download(tcc_device *device, void *to, const void *from, size_t size) {
    return DEVICE_CALL(device, cuMemcpyDtoH, to, (CUdeviceptr)from, size);
}

static tcc_status *copy(tcc_device *device, void *to, const void *from, size_t size) {
    return DEVICE_CALL(device, cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, size, NULL);
}

static tcc_status *call(tcc_device *device, tcc_status *(*action)(void *context), void *context) {
    return IN_CONTEXT((CudaDevice *)device, action(context));
}

static void close_device(tcc_device *device) {
    CudaDevice *cuda = (CudaDevice *)device;
    cuda->driver.cuDevicePrimaryCtxRelease(cuda->ordinal);
}

static const DeviceKind cuda_kind = {
    .form = FORM_ASSEMBLY,
    .close = close_device,
    .allocate = allocate,
    .free = free_memory,
    .upload = upload,
    .download = download,
    .copy = copy,
    .synchronize = synchronize,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .time = cuda_time,
    .call = call,
};

static tcc_status *describe(CudaDevice *cuda, int index) {
    const Driver *driver = &cuda->driver;
    GpuInfo *info = &cuda->info;
    int count = 0, major = 0, minor = 0;
    TCC_TRY(driver_open(&cuda->driver));
    TCC_TRY(DRIVER_CALL(driver, cuDeviceGetCount, &count));
    if (index >= count)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no cuda:%d; the driver's count of GPUs is %d",
                                 index, count);
    TCC_TRY(DRIVER_CALL(driver, cuDeviceGet, &cuda->ordinal, index));
    TCC_TRY(DRIVER_CALL(driver, cuDeviceGetName, info->model, sizeof info->model, cuda->ordinal));
    TCC_TRY(DRIVER_CALL(driver, cuDeviceTotalMem, &info->memory_bytes, cuda->ordinal));
    TCC_TRY(DRIVER_CALL(driver, cuDriverGetVersion, &info->driver_version));
    const struct {
        int attribute;
        int *value;
    } queries[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &info->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &info->cache_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->max_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, &info->max_registers},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &info->memory_bus_bits},
    };
    for (int i = 0; i < COUNT_OF(queries); i++)
        TCC_TRY(
            DRIVER_CALL(driver, cuDeviceGetAttribute, queries[i].value, queries[i].attribute, cuda->ordinal));
    info->generation = 10 * major + minor;
    cuda->base.target = targets_best_for("cuda", info->generation);
    info->target = cuda->base.target ? cuda->base.target->name : NULL;
    return NULL;
}

tcc_status *tcc_gpu_describe(int index, GpuInfo *out_info) {
    CudaDevice cuda = {0};
    tcc_status *status = describe(&cuda, index);
    *out_info = cuda.info;
    return status;
}

tcc_status *tcc_gpu_clocks(int index, int *out_core_khz, int *out_memory_khz) {
    CudaDevice cuda = {0};
    TCC_TRY(describe(&cuda, index));
    TCC_TRY(DRIVER_CALL(&cuda.driver, cuDeviceGetAttribute, out_core_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
                        cuda.ordinal));
    return DRIVER_CALL(&cuda.driver, cuDeviceGetAttribute, out_memory_khz,
                       CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, cuda.ordinal);
}

static tcc_status *connect_device(CudaDevice *cuda, int index) {
    TCC_TRY(describe(cuda, index));
    if (!cuda->base.target)
        return tcc_status_create(TCC_UNAVAILABLE, "%s is sm_%d, which is older than every target",
                                 cuda->info.model, cuda->info.generation);
    cuda->base.kind = &cuda_kind;
    cuda->base.gpu = &cuda->info;
    cuda->base.name = arena_printf(&cuda->base.handle.arena, "cuda:%d", index);
    return DRIVER_CALL(&cuda->driver, cuDevicePrimaryCtxRetain, &cuda->context, cuda->ordinal);
}

tcc_status *cuda_device_open(const char *detail, uint64_t flags, tcc_device **out_device) {
    enum { MOST_DIGITS = 4 };
    if (detail && (!*detail || strlen(detail) > MOST_DIGITS || detail[strspn(detail, "0123456789")]))
        return tcc_status_create(TCC_INVALID_ARGUMENT, "'cuda:' needs a GPU's number, not '%s'", detail);
    if (flags & TCC_DEVICE_CHECK)
        return tcc_status_create(TCC_INVALID_ARGUMENT, "only the simulator can check a kernel");
    CudaDevice *cuda = HANDLE_NEW(CudaDevice);
    tcc_status *status = connect_device(cuda, detail ? (int)strtol(detail, NULL, 10) : 0);
    if (status)
        handle_free(&cuda->base.handle);
    else
        *out_device = &cuda->base;
    return status;
}
