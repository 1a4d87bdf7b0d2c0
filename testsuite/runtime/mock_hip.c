/* A stand-in for libamdhip64 and libhipblaslt, with two GPUs. It is compiled against AMD's own headers for
 * HIP, so it checks the product's copies of their symbols, numbers and structs. MOCK_CHIP is the GPUs'
 * (gfx942). */
#include "mock.h"

#include <elf.h>
#include <hip/hip_runtime_api.h>
#include <hip/library_types.h>
#include <hipblas-common/hipblas-common.h>

enum { GPUS = 2, SHARED_BYTES = 64 << 10 };

/* HIP may go on reading the caller's image. */
struct ihipModule_t {
    const char *image;
    size_t size;
    int device;
};

static hipError_t last_error;

#define HIP_CALL()                                                                                           \
    if (injected_failure(__func__))                                                                          \
    return last_error = injected_failure(__func__)

static const char *chip(void) {
    return getenv("MOCK_CHIP") ? getenv("MOCK_CHIP") : "gfx942";
}

static const char *find(const struct ihipModule_t *module, const char *from, const char *text) {
    return memmem(from, module->image + module->size - from, text, strlen(text));
}

/* ---- Devices: `depth` is the current one ---- */

hipError_t hipInit(unsigned flags) {
    HIP_CALL();
    return LOG("init %u\n", flags);
}

hipError_t hipRuntimeGetVersion(int *version) {
    return *version = 60342134, hipSuccess;
}

hipError_t hipDrvGetErrorName(hipError_t error, const char **name) {
    return *name = error == hipErrorOutOfMemory ? "hipErrorOutOfMemory" : "hipErrorMock", hipSuccess;
}

hipError_t hipDrvGetErrorString(hipError_t, const char **text) {
    return *text = "mock failure", hipSuccess;
}

hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    fprintf(log_file, "forget %d\n", error);
    return error;
}

hipError_t hipGetDeviceCount(int *count) {
    HIP_CALL();
    return *count = GPUS, hipSuccess;
}

hipError_t hipDeviceGet(hipDevice_t *device, int ordinal) {
    return *device = ordinal, hipSuccess;
}

hipError_t hipGetDevice(int *device) {
    return *device = depth, hipSuccess;
}

hipError_t hipSetDevice(int device) {
    HIP_CALL();
    REQUIRE(device >= 0 && device < GPUS, hipErrorInvalidDevice);
    return depth = device, hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int size, hipDevice_t device) {
    return snprintf(name, size, "Mock Instinct %d", device), hipSuccess;
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t) {
    return *bytes = 64000000, hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
    memset(properties, '?', sizeof *properties);
    return sprintf(properties->gcnArchName, "%s:sramecc+:xnack-", chip()), hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int) {
    static const int values[hipDeviceAttributeCudaCompatibleEnd] = {
        [hipDeviceAttributeMultiprocessorCount] = 304,
        [hipDeviceAttributeMaxRegistersPerBlock] = 131072,
        [hipDeviceAttributeClockRate] = 2100000,
        [hipDeviceAttributeMemoryClockRate] = 1300000,
        [hipDeviceAttributeMemoryBusWidth] = 8192,
        [hipDeviceAttributeL2CacheSize] = 4 << 20,
        [hipDeviceAttributeMaxSharedMemoryPerBlock] = SHARED_BYTES,
    };
    REQUIRE(values[attribute], hipErrorInvalidValue);
    return *value = values[attribute], hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) {
    static hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
    hipStreamCaptureMode previous = current;
    current = *mode;
    *mode = previous;
    return LOG("capture %s\n", current == hipStreamCaptureModeRelaxed ? "relaxed" : "strict");
}

hipError_t hipStreamSynchronize(hipStream_t) {
    HIP_CALL();
    return hipSuccess;
}

/* ---- Memory ---- */

hipError_t hipMalloc(void **address, size_t size) {
    HIP_CALL();
    *address = create(size);
    return LOG("allocate %zx %zu on %d\n", (size_t)*address, size, depth);
}

hipError_t hipFree(void *address) {
    return destroy(address);
}

hipError_t hipMemsetD8(hipDeviceptr_t, unsigned char value, size_t size) {
    return LOG("set %d %zu\n", value, size);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size) {
    return memcpy(to, from, size), hipSuccess;
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size) {
    HIP_CALL();
    return memcpy(to, from, size), hipSuccess;
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size, hipStream_t) {
    clock_ms += 1;
    return memcpy(to, from, size), hipSuccess;
}

/* ---- Code ---- */

hipError_t hipModuleLoadDataEx(hipModule_t *module, const void *image, unsigned, hipJitOption *, void **) {
    HIP_CALL();
    const Elf64_Ehdr *header = image;
    REQUIRE((size_t)image % _Alignof(Elf64_Ehdr) == 0 && memcmp(image, ELFMAG, SELFMAG) == 0,
            hipErrorInvalidImage);
    REQUIRE(header->e_type == ET_DYN && header->e_machine == EM_AMDGPU, hipErrorInvalidImage);
    struct ihipModule_t loaded = {image, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr), depth};
    REQUIRE(find(&loaded, image, chip()), hipErrorNoBinaryForGpu);
    *module = memcpy(create(sizeof loaded), &loaded, sizeof loaded);
    return LOG("load on %d\n", depth);
}

hipError_t hipModuleUnload(hipModule_t module) {
    return destroy(module);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    char descriptor[256];
    snprintf(descriptor, sizeof descriptor, "%s.kd", name);
    HIP_CALL();
    REQUIRE(find(module, module->image, descriptor), hipErrorNotFound);
    return *function = (hipFunction_t)module, hipSuccess;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t) {
    REQUIRE(attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS || attribute == HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            hipErrorInvalidValue);
    return *value = attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS ? 41 : 16, hipSuccess;
}

/* ---- Launches ---- */

/* Reads as many bytes of each as the metadata declares. That is MessagePack, with each argument's size just
 * before its kind. */
static void log_parameters(const struct ihipModule_t *module, void **parameters) {
    static const char key[] = "\xab.value_kind";
    for (const char *at = module->image; (at = find(module, at + 1, key));) {
        unsigned long long value = 0;
        if (strncmp(at + sizeof key, "hidden", strlen("hidden")) == 0)
            return;
        memcpy(&value, *parameters++, at[-1]);
        fprintf(log_file, " %llx", value);
    }
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void **parameters, void **extra) {
    const struct ihipModule_t *module = (hipModule_t)function;
    HIP_CALL();
    REQUIRE(!extra && shared_bytes <= SHARED_BYTES && module->device == depth, hipErrorInvalidValue);
    if (find(module, module->image, "flush_cache.kd")) {
        clock_ms += 100;
        return LOG("flush %zu\n", (size_t)16 * grid_x * block_x);
    }
    clock_ms += 2;
    fprintf(log_file,
            "module %p\nlaunch grid=%u,%u,%u threads=%u,%u,%u shared=%u stream=%zu :", (void *)function,
            grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, (size_t)stream);
    log_parameters(module, parameters);
    return LOG("\n");
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                            unsigned grid_z, unsigned block_x, unsigned block_y,
                                            unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                            void **parameters) {
    fprintf(log_file, "cooperative launch\n");
    return hipModuleLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                                 stream, parameters, NULL);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
    HIP_CALL();
    REQUIRE(!(flags & hipEventDisableTiming), hipErrorInvalidValue);
    return *event = create(sizeof clock_ms), hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    return destroy(event);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t) {
    return *(float *)event = clock_ms, hipSuccess;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t end) {
    return *milliseconds = *(float *)end - *(float *)start, hipSuccess;
}

/* ---- hipBLASLt, whose own header is not on PyPI. Each of its objects here is a few numbers. ---- */

enum { HIPBLASLT_MATMUL_DESC_TRANSA = 0, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1 };

typedef struct Settings {
    int compute, type, operation;
} Settings;

typedef struct Heuristic {
    uint8_t algorithm[24];
    size_t workspace_bytes;
    hipblasStatus_t state;
    int rest[5];
} Heuristic;

static hipblasStatus_t make(Settings **object, Settings settings) {
    *object = memcpy(create(sizeof settings), &settings, sizeof settings);
    return HIPBLAS_STATUS_SUCCESS;
}

#define DESTRUCTOR(name)                                                                                     \
    hipblasStatus_t hipblasLt##name(Settings *object) {                                                      \
        return destroy(object);                                                                              \
    }
DESTRUCTOR(Destroy)
DESTRUCTOR(MatmulDescDestroy)
DESTRUCTOR(MatrixLayoutDestroy)
DESTRUCTOR(MatmulPreferenceDestroy)

hipblasStatus_t hipblasLtCreate(Settings **handle) {
    fprintf(log_file, "blas on %d\n", depth);
    return make(handle, (Settings){0});
}

hipblasStatus_t hipblasLtGetVersion(Settings *handle, int *version) {
    REQUIRE(handle, HIPBLAS_STATUS_NOT_INITIALIZED);
    return *version = 1000, HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasLtMatmulDescCreate(Settings **description, hipblasComputeType_t compute,
                                          hipDataType scale) {
    return make(description, (Settings){compute, scale});
}

hipblasStatus_t hipblasLtMatmulDescSetAttribute(Settings *description, int attribute, const int32_t *value,
                                                size_t size) {
    REQUIRE(attribute == HIPBLASLT_MATMUL_DESC_TRANSA && size == sizeof *value, HIPBLAS_STATUS_INVALID_ENUM);
    REQUIRE(*value == HIPBLAS_OP_N || *value == HIPBLAS_OP_T, HIPBLAS_STATUS_INVALID_ENUM);
    return description->operation = *value, HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasLtMatrixLayoutCreate(Settings **layout, hipDataType type, uint64_t, uint64_t,
                                            int64_t) {
    return make(layout, (Settings){.type = type});
}

hipblasStatus_t hipblasLtMatmulPreferenceCreate(Settings **preference) {
    return make(preference, (Settings){0});
}

hipblasStatus_t hipblasLtMatmulPreferenceSetAttribute(Settings *, int attribute, const void *, size_t size) {
    REQUIRE(attribute == HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES && size == sizeof(uint64_t),
            HIPBLAS_STATUS_INVALID_ENUM);
    return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(Settings *, Settings *description, Settings *a, Settings *,
                                                Settings *, Settings *, Settings *, int, Heuristic *results,
                                                int *count) {
    const int supported[][2] = {
        {HIPBLAS_COMPUTE_64F, HIP_R_64F},
        {HIPBLAS_COMPUTE_32F, HIP_R_32F},
        {HIPBLAS_COMPUTE_32F_FAST_TF32, HIP_R_32F},
        {HIPBLAS_COMPUTE_32F, HIP_R_16F},
        {HIPBLAS_COMPUTE_32F, HIP_R_16BF},
        {HIPBLAS_COMPUTE_32F, strcmp(chip(), "gfx942") == 0 ? HIP_R_8F_E4M3_FNUZ : HIP_R_8F_E4M3},
        {HIPBLAS_COMPUTE_32I, HIP_R_8I},
    };
    CALL();
    for (size_t i = 0; i < sizeof supported / sizeof supported[0]; i++)
        if (supported[i][0] == description->compute && supported[i][1] == a->type &&
            (a->type != HIP_R_8I || description->operation == HIPBLAS_OP_T))
            return *count = 1, *results = (Heuristic){{i}, .state = injected_failure("state")},
                   HIPBLAS_STATUS_SUCCESS;
    return HIPBLAS_STATUS_NOT_SUPPORTED;
}

hipblasStatus_t hipblasLtMatmul(Settings *, Settings *, const void *, const void *, Settings *, const void *,
                                Settings *, const void *, const void *, Settings *, void *, Settings *,
                                const uint8_t *algorithm, void *workspace, size_t, hipStream_t stream) {
    REQUIRE(workspace && !stream, HIPBLAS_STATUS_INTERNAL_ERROR);
    clock_ms += 1;
    return LOG("matmul %d\n", algorithm[0]);
}
