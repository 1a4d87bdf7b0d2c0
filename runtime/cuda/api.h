/* The part of the CUDA driver API that is used here, opened with dlopen so that building needs no toolkit.
 * Names and values are those of cuda.h. Handles are `void *`, and enumerations `int`.
 * `compile --emit c` copies this file into what it writes, so it includes nothing of the project's. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#define CUDA_LIBRARY "libcuda.so.1"

typedef int CUresult;
typedef unsigned long long CUdeviceptr;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE = 720,

    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK = 12,
    CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,

    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
    CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,

    CU_JIT_ERROR_LOG_BUFFER = 5,
    CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
    CU_JIT_INPUT_PTX = 1,

    CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
    CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
    CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,

    CU_STREAM_CAPTURE_MODE_RELAXED = 2,

    CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
    CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
    CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
    CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4,
    CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
    CU_TENSOR_MAP_SWIZZLE_NONE = 0,
    CU_TENSOR_MAP_SWIZZLE_32B = 1,
    CU_TENSOR_MAP_SWIZZLE_64B = 2,
    CU_TENSOR_MAP_SWIZZLE_128B = 3,
    CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
    CU_TENSOR_MAP_L2_PROMOTION_L2_256B = 3,
    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
};

typedef struct CUtensorMap {
    _Alignas(128) uint64_t opaque[16];
} CUtensorMap;

typedef struct CUlaunchAttribute {
    int id;
    _Alignas(8) unsigned value[16];
} CUlaunchAttribute;

typedef struct CUlaunchConfig {
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void *hStream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

/* X(name, the suffix of its symbol, parameters...). All are in CUDA 12.0. */
#define CUDA_ENTRY_POINTS(X)                                                                                 \
    X(cuInit, "", unsigned)                                                                                  \
    X(cuDriverGetVersion, "", int *)                                                                         \
    X(cuGetErrorName, "", CUresult, const char **)                                                           \
    X(cuGetErrorString, "", CUresult, const char **)                                                         \
    X(cuDeviceGetCount, "", int *)                                                                           \
    X(cuDeviceGet, "", int *, int)                                                                           \
    X(cuDeviceGetName, "", char *, int, int)                                                                 \
    X(cuDeviceGetAttribute, "", int *, int, int)                                                             \
    X(cuDeviceTotalMem, "_v2", size_t *, int)                                                                \
    X(cuDevicePrimaryCtxRetain, "", void **, int)                                                            \
    X(cuDevicePrimaryCtxRelease, "_v2", int)                                                                 \
    X(cuCtxGetDevice, "", int *)                                                                             \
    X(cuCtxGetCurrent, "", void **)                                                                          \
    X(cuCtxPushCurrent, "_v2", void *)                                                                       \
    X(cuCtxPopCurrent, "_v2", void **)                                                                       \
    X(cuThreadExchangeStreamCaptureMode, "", int *)                                                          \
    X(cuStreamSynchronize, "", void *)                                                                       \
    X(cuMemAlloc, "_v2", CUdeviceptr *, size_t)                                                              \
    X(cuMemFree, "_v2", CUdeviceptr)                                                                         \
    X(cuMemsetD8, "_v2", CUdeviceptr, unsigned char, size_t)                                                 \
    X(cuMemcpyHtoD, "_v2", CUdeviceptr, const void *, size_t)                                                \
    X(cuMemcpyDtoH, "_v2", void *, CUdeviceptr, size_t)                                                      \
    X(cuMemcpyDtoDAsync, "_v2", CUdeviceptr, CUdeviceptr, size_t, void *)                                    \
    X(cuLinkCreate, "_v2", unsigned, int *, void **, void **)                                                \
    X(cuLinkAddData, "_v2", void *, int, void *, size_t, const char *, unsigned, int *, void **)             \
    X(cuLinkComplete, "", void *, void **, size_t *)                                                         \
    X(cuLinkDestroy, "", void *)                                                                             \
    X(cuModuleLoadDataEx, "", void **, const void *, unsigned, int *, void **)                               \
    X(cuModuleUnload, "", void *)                                                                            \
    X(cuModuleGetFunction, "", void **, void *, const char *)                                                \
    X(cuFuncGetAttribute, "", int *, int, void *)                                                            \
    X(cuFuncSetAttribute, "", void *, int, int)                                                              \
    X(cuTensorMapEncodeTiled, "", CUtensorMap *, int, uint32_t, void *, const uint64_t *, const uint64_t *,  \
      const uint32_t *, const uint32_t *, int, int, int, int)                                                \
    X(cuLaunchKernelEx, "", const CUlaunchConfig *, void *, void **, void **)                                \
    X(cuEventCreate, "", void **, unsigned)                                                                  \
    X(cuEventDestroy, "_v2", void *)                                                                         \
    X(cuEventRecord, "", void *, void *)                                                                     \
    X(cuEventElapsedTime, "", float *, void *, void *)

typedef struct Driver {
#define X(name, suffix, ...) CUresult (*name)(__VA_ARGS__);
    CUDA_ENTRY_POINTS(X)
#undef X
} Driver;

/* Returns the first symbol that the library lacks, or NULL. */
static inline const char *find_entry_points(void *library, Driver *out_driver) {
#define X(name, suffix, ...)                                                                                 \
    if (!(*(void **)&out_driver->name = dlsym(library, #name suffix)))                                       \
        return #name suffix;
    CUDA_ENTRY_POINTS(X)
#undef X
    return NULL;
}
