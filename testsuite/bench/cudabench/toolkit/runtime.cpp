/* A device on which a thread, or a byte that is copied, takes a nanosecond. */
#include "cuda_runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

dim3 gridDim, blockDim, blockIdx, threadIdx;
static long long nanoseconds;

long long clock64() {
    static long long cycles;
    return cycles += 1 << 30;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **args, size_t, cudaStream_t) {
    if (block.x > 1024)
        return cudaErrorInvalidConfiguration;
    gridDim = grid, blockDim = block;
    for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < block.x; threadIdx.x++, nanoseconds++)
            ((void (*)(void *))kernel)(args[0]);
    if (getenv("PROFILING"))
        printf("launch %s %u\n", (const char *)args[1], grid.x * block.x);
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind) {
    nanoseconds += bytes;
    memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
    return (*address = calloc(bytes, 1)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

const char *cudaGetErrorString(cudaError_t status) {
    return status == cudaErrorMemoryAllocation ? "out of memory" : "invalid configuration argument";
}

/* clang-format off */
#define SUCCEEDS(name, parameters, effect) cudaError_t name parameters { effect; return cudaSuccess; }
SUCCEEDS(cudaHostAlloc, (void **address, size_t bytes, int), *address = malloc(bytes))
SUCCEEDS(cudaFree, (void *address), free(address))
SUCCEEDS(cudaGetDevice, (int *device), *device = 0)
SUCCEEDS(cudaDeviceGetAttribute, (int *value, int, int), *value = 4096)
SUCCEEDS(cudaEventCreate, (cudaEvent_t *event), *event = new long long)
SUCCEEDS(cudaEventRecord, (cudaEvent_t event, cudaStream_t), *event = nanoseconds)
SUCCEEDS(cudaEventSynchronize, (cudaEvent_t), )
SUCCEEDS(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end), *milliseconds = 1e-6 * (*end - *start))
SUCCEEDS(cudaEventDestroy, (cudaEvent_t event), delete event)
SUCCEEDS(cudaStreamIsCapturing, (cudaStream_t, cudaStreamCaptureStatus *), )
SUCCEEDS(cudaPointerGetAttributes, (cudaPointerAttributes *found, const void *), found->type = 0)
