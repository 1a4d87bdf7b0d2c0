/* A stand-in for libcuda and libcublasLt. It is compiled against NVIDIA's own headers, so it checks the
 * product's copies of their symbols, numbers and structs. MOCK_GENERATION is the GPU's (90), MOCK_GPUS how
 * many there are (1), MOCK_MEGABYTES their memory (64), and MOCK_RELEASE the N of the driver's CUDA 12.N (4).
 */
#include "mock.h"

#include <cublasLt.h>
#include <cuda.h>

#define CALL_IN_CONTEXT()                                                                                    \
    REQUIRE(depth > 0, CUDA_ERROR_INVALID_CONTEXT);                                                          \
    CALL()

struct CUmod_st {
    int shared_limit;
    char ptx[];
};

/* ---- Devices and contexts ---- */

CUresult cuInit(unsigned flags) {
    CALL();
    return LOG("init %u\n", flags);
}

static int release(void) {
    return getenv("MOCK_RELEASE") ? atoi(getenv("MOCK_RELEASE")) : 4;
}

CUresult cuDriverGetVersion(int *version) {
    return *version = 12000 + 10 * release(), CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **name) {
    return *name = result == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_MOCK",
           CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    return *text = result == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access" : "mock failure",
           CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    return *count = getenv("MOCK_GPUS") ? atoi(getenv("MOCK_GPUS")) : 1, CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    return *device = ordinal, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    return snprintf(name, size, "Mock GPU %d", device), CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    size_t megabytes = getenv("MOCK_MEGABYTES") ? atoi(getenv("MOCK_MEGABYTES")) : 64;
    return *bytes = megabytes * 1000000 + device, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    int generation = getenv("MOCK_GENERATION") ? atoi(getenv("MOCK_GENERATION")) : 90;
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = generation / 10,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = generation % 10,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1980000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 100 << 20,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 232448,
    };
    return *value = values[attribute], CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CALL();
    live_objects++;
    *context = (CUcontext)&clock_ms;
    return LOG("context %d\n", device);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
    live_objects--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    return *context = depth ? (CUcontext)&clock_ms : NULL, CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    return *device = 0, depth ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    REQUIRE(context == (CUcontext)&clock_ms, CUDA_ERROR_INVALID_CONTEXT);
    return depth++, CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    return depth--, *context = (CUcontext)&clock_ms, CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    static _Thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUstreamCaptureMode wanted = *mode;
    *mode = current;
    current = wanted;
    return LOG("capture %s\n", current == CU_STREAM_CAPTURE_MODE_RELAXED ? "relaxed" : "strict");
}

CUresult cuStreamSynchronize(CUstream stream) {
    CALL_IN_CONTEXT();
    return LOG("synchronize %p\n", (void *)stream);
}

/* ---- Memory ---- */

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    CALL_IN_CONTEXT();
    REQUIRE(size > 0, CUDA_ERROR_INVALID_VALUE);
    *address = (CUdeviceptr)create(size);
    return LOG("allocate %llx %zu\n", *address, size);
}

CUresult cuMemFree(CUdeviceptr address) {
    CALL_IN_CONTEXT();
    return destroy((void *)address);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t size) {
    CALL_IN_CONTEXT();
    return LOG("set %llx %d %zu\n", address, value, size);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    CALL_IN_CONTEXT();
    return memcpy((void *)to, from, size), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    CALL_IN_CONTEXT();
    return memcpy(to, (void *)from, size), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    CALL_IN_CONTEXT();
    REQUIRE(!stream, CUDA_ERROR_INVALID_VALUE);
    clock_ms += 1;
    return memcpy((void *)to, (void *)from, size), CUDA_SUCCESS;
}

/* ---- Code ---- */

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                            void **values) {
    if (injected_failure(__func__) && count >= 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER &&
        options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        snprintf(values[0], (size_t)values[1], "line 7: the mock's complaint");
    CALL_IN_CONTEXT();
    static const char *const newest_ptx[] = {"8.0", "8.1", "8.2", "8.3", "8.4",
                                             "8.5", "8.5", "8.6", "8.7", "8.8"};
    const char *version = strstr(image, ".version ") + strlen(".version ");
    REQUIRE(strncmp(version, newest_ptx[release()], 3) <= 0, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    fprintf(log_file, "version %.3s\n", version);
    for (unsigned i = 0; i < count; i++)
        if (options[i] == CU_JIT_OPTIMIZATION_LEVEL)
            fprintf(log_file, "level %zu\n", (size_t)values[i]);
    const char *target = strstr(image, ".target ") + strlen(".target ");
    *module = create(sizeof **module + strlen(image) + 1);
    (*module)->shared_limit = 48 << 10;
    strcpy((*module)->ptx, image);
    return LOG("load %.*s\n", (int)strcspn(target, ",\n"), target);
}

CUresult cuModuleUnload(CUmodule module) {
    CALL_IN_CONTEXT();
    return destroy(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    char entry[256];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    CALL_IN_CONTEXT();
    REQUIRE(strstr(module->ptx, entry), CUDA_ERROR_NOT_FOUND);
    return *function = (CUfunction)module, CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction) {
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_NUM_REGS || attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            CUDA_ERROR_INVALID_VALUE);
    return *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? 37 : 24, CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_INVALID_VALUE);
    return ((CUmodule)function)->shared_limit = value, CUDA_SUCCESS;
}

/* ---- Launches ---- */

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                CUtensorMapFloatOOBfill fill) {
    const int sizes[] = {[CU_TENSOR_MAP_DATA_TYPE_UINT8] = 1,
                         [CU_TENSOR_MAP_DATA_TYPE_UINT16] = 2,
                         [CU_TENSOR_MAP_DATA_TYPE_UINT32] = 4,
                         [CU_TENSOR_MAP_DATA_TYPE_UINT64] = 8};
    const int spans[] = {[CU_TENSOR_MAP_SWIZZLE_32B] = 32,
                         [CU_TENSOR_MAP_SWIZZLE_64B] = 64,
                         [CU_TENSOR_MAP_SWIZZLE_128B] = 128};
    CALL_IN_CONTEXT();
    REQUIRE((size_t)map % 64 == 0 && (size_t)address % 16 == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE &&
                promotion >= CU_TENSOR_MAP_L2_PROMOTION_L2_128B &&
                promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!spans[swizzle] || (int)box[0] * sizes[type] <= spans[swizzle], CUDA_ERROR_INVALID_VALUE);
    fprintf(log_file, "map bytes=%d swizzle=%d", sizes[type], spans[swizzle]);
    for (unsigned i = 0; i < rank; i++) {
        REQUIRE(steps[i] == 1 && box[i] <= 256 && (i == 0 || strides[i - 1] % 16 == 0),
                CUDA_ERROR_INVALID_VALUE);
        fprintf(log_file, " %lu/%lu/%u", extents[i], i ? strides[i - 1] : 0, box[i]);
    }
    map->opaque[0] = (size_t)address;
    return LOG("\n");
}

/* Reads as many bytes of each as the PTX declares, and the first word of a larger one. */
static void log_parameters(const char *ptx, void **parameters) {
    const char *cursor = strstr(ptx, ".entry "), *end = strchr(cursor, ')');
    while ((cursor = strstr(cursor + 1, ".param .")) && cursor < end) {
        int bits = atoi(cursor + strlen(".param .b"));
        unsigned long long value = 0;
        memcpy(&value, *parameters++, bits ? bits / 8 : 8);
        fprintf(log_file, " %llx", value);
    }
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
    const struct CUmod_st *module = (CUmodule)function;
    CALL_IN_CONTEXT();
    REQUIRE(!extra && (int)config->sharedMemBytes <= module->shared_limit, CUDA_ERROR_INVALID_VALUE);
    if (strstr(module->ptx, ".entry flush_cache")) {
        REQUIRE(strstr(module->ptx, "ld.global.v2.b64"), CUDA_ERROR_INVALID_VALUE);
        clock_ms += 100;
        return LOG("flush %zu\n", (size_t)16 * config->gridDimX * config->blockDimX);
    }
    clock_ms += 2;
    fprintf(log_file, "module %p\n", (void *)function);
    fprintf(log_file, "launch grid=%u,%u,%u threads=%u,%u,%u shared=%u stream=%zu", config->gridDimX,
            config->gridDimY, config->gridDimZ, config->blockDimX, config->blockDimY, config->blockDimZ,
            config->sharedMemBytes, (size_t)config->hStream);
    for (const CUlaunchAttribute *at = config->attrs; at && at < config->attrs + config->numAttrs; at++) {
        if (at->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            fprintf(log_file, " cluster=%u,%u,%u", at->value.clusterDim.x, at->value.clusterDim.y,
                    at->value.clusterDim.z);
        if (at->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            fprintf(log_file, " cooperative=%d", at->value.cooperative);
        if (at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            fprintf(log_file, " dependent=%d", at->value.programmaticStreamSerializationAllowed);
    }
    fprintf(log_file, " :");
    log_parameters(module->ptx, parameters);
    return LOG("\n");
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    CALL_IN_CONTEXT();
    REQUIRE(!(flags & CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE);
    return *event = create(sizeof clock_ms), CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    return destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream) {
    return *(float *)event = clock_ms, CUDA_SUCCESS;
}

/* The first version, which drivers before 12.8 have alone. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return *milliseconds = *(float *)end - *(float *)start, CUDA_SUCCESS;
}

/* ---- cuBLASLt: a description holds the compute type, the scale type and A's transposition; a layout its
 * type ---- */

#define HANDLE_DESTRUCTOR(name, Type)                                                                        \
    cublasStatus_t name(Type handle) {                                                                       \
        return destroy(handle);                                                                              \
    }
HANDLE_DESTRUCTOR(cublasLtDestroy, cublasLtHandle_t)
HANDLE_DESTRUCTOR(cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t)
HANDLE_DESTRUCTOR(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t)
HANDLE_DESTRUCTOR(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreference_t)

size_t cublasLtGetVersion(void) {
    return 120405;
}

const char *cublasLtGetStatusString(cublasStatus_t) {
    return "mock failure";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    REQUIRE(depth > 0, CUBLAS_STATUS_NOT_INITIALIZED);
    REQUIRE(!getenv("NVIDIA_TF32_OVERRIDE") && !getenv("CUBLAS_EMULATE_SINGLE_PRECISION") &&
                !getenv("CUBLAS_EMULATE_DOUBLE_PRECISION"),
            CUBLAS_STATUS_INTERNAL_ERROR);
    return *handle = create(1), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *description, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    *description = create(sizeof **description);
    **description = (cublasLtMatmulDescOpaque_t){{compute, scale}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute, const void *value,
                                              size_t size) {
    REQUIRE(attribute == CUBLASLT_MATMUL_DESC_TRANSA && size == sizeof(int32_t),
            CUBLAS_STATUS_INTERNAL_ERROR);
    return description->data[2] = *(const int32_t *)value, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t pitch) {
    REQUIRE(rows == columns && rows == (uint64_t)pitch, CUBLAS_STATUS_INTERNAL_ERROR);
    *layout = create(sizeof **layout);
    return (*layout)->data[0] = type, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
    return *preference = create(sizeof **preference), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t size) {
    REQUIRE(attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES && size == sizeof(uint64_t),
            CUBLAS_STATUS_INTERNAL_ERROR);
    return preference->data[0] = *(const uint64_t *)value, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int *count) {
    static const uint64_t supported[][4] = {
        {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF},
        {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_16BF},
        {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
    };
    uint64_t asked[] = {description->data[0], description->data[1], a->data[0], c->data[0]};
    if (a->data[0] == CUDA_R_8F_E4M3 && description->data[2] != CUBLAS_OP_T)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    *count = 0;
    for (size_t i = 0; i < sizeof supported / sizeof supported[0]; i++)
        if (memcmp(asked, supported[i], sizeof asked) == 0)
            results[(*count)++] = (cublasLtMatmulHeuristicResult_t){.algo = {{i, preference->data[0]}},
                                                                    .state = injected_failure("state")};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t, const void *b, cublasLtMatrixLayout_t,
                              const void *beta, const void *, cublasLtMatrixLayout_t, void *d,
                              cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    double one = description->data[1] == CUDA_R_64F   ? *(const double *)alpha
                 : description->data[1] == CUDA_R_32F ? *(const float *)alpha
                                                      : *(const int *)alpha;
    REQUIRE(one == 1 && *(const int *)beta == 0 && memcmp(a, b, 16) != 0 && d, CUBLAS_STATUS_INTERNAL_ERROR);
    REQUIRE(workspace && workspace_bytes >= algorithm->data[1] && !stream, CUBLAS_STATUS_INTERNAL_ERROR);
    clock_ms += 1;
    return fprintf(log_file, "matmul %lu\n", algorithm->data[0]), CUBLAS_STATUS_SUCCESS;
}
