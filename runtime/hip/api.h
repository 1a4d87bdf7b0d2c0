/* The part of HIP's runtime that is used here, as hip_runtime_api.h has it in ROCm 6 and 7.
 * `compile --emit c` copies this file into what it writes. */
#pragma once

#include "runtime/gpu/api.h"

static const DriverNames hip_names = {
    .libraries = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"},
    .initialize = "hipInit",
    .get_version = "hipRuntimeGetVersion",
    .get_error_name = "hipDrvGetErrorName",
    .get_error_text = "hipDrvGetErrorString",
    .count_devices = "hipGetDeviceCount",
    .get_device = "hipDeviceGet",
    .get_current_device = "hipGetDevice",
    .get_device_name = "hipDeviceGetName",
    .get_device_attribute = "hipDeviceGetAttribute",
    .get_device_memory = "hipDeviceTotalMem",
    .exchange_capture_mode = "hipThreadExchangeStreamCaptureMode",
    .synchronize = "hipStreamSynchronize",
    .allocate = "hipMalloc",
    .free_memory = "hipFree",
    .fill = "hipMemsetD8",
    .upload = "hipMemcpyHtoD",
    .download = "hipMemcpyDtoH",
    .copy = "hipMemcpyDtoDAsync",
    .load_module = "hipModuleLoadDataEx",
    .unload_module = "hipModuleUnload",
    .get_function = "hipModuleGetFunction",
    .get_function_attribute = "hipFuncGetAttribute",
    .create_event = "hipEventCreateWithFlags",
    .destroy_event = "hipEventDestroy",
    .record_event = "hipEventRecord",
    .get_elapsed_time = "hipEventElapsedTime",
    .forget_error = "hipGetLastError",
    .attributes = {.clock_khz = 5,
                   .cache_bytes = 19,
                   .memory_bus_bits = 59,
                   .memory_clock_khz = 60,
                   .multiprocessors = 63,
                   .max_registers = 71,
                   .max_shared_bytes = 74},
};

/* hipDeviceProp_tR0600, whose layout is fixed by its name. */
typedef struct HipProperties {
    _Alignas(8) char before[1160];
    char gcnArchName[256]; /* "gfx942:sramecc+:xnack-" */
    char after[56];
} HipProperties;

/* A function, the grid, the block, shared bytes, a stream and the parameters. */
#define HIP_LAUNCH                                                                                           \
    void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **

/* X(name, parameters...) */
#define HIP_ENTRY_POINTS(X)                                                                                  \
    X(hipGetDevicePropertiesR0600, HipProperties *, int)                                                     \
    X(hipSetDevice, int)                                                                                     \
    X(hipModuleLaunchKernel, HIP_LAUNCH, void **)                                                            \
    X(hipModuleLaunchCooperativeKernel, HIP_LAUNCH)

typedef struct HipDriver {
    Driver base;
#define X(name, ...) int (*name)(__VA_ARGS__);
    HIP_ENTRY_POINTS(X)
#undef X
} HipDriver;

static inline const char *hip_find_entry_points(void *library, Driver *out_driver) {
#define X(name, ...) DRIVER_FIND(((HipDriver *)out_driver)->name, #name)
    HIP_ENTRY_POINTS(X)
#undef X
    return driver_find_entry_points(library, &hip_names, out_driver);
}
