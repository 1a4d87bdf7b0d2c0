/* As much of CUDA as the tests' programs and launches.cu use, for the host's C++ compiler. */
#pragma once

#include <stddef.h>

#define __global__

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorMemoryAllocation };
enum cudaMemcpyKind {
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
enum { cudaDevAttrL2CacheSize, cudaHostAllocPortable, cudaMemoryTypeDevice };
typedef void *cudaStream_t, *cudaGraphExec_t;
typedef long long *cudaEvent_t;

struct dim3 {
    unsigned x;
};
struct cudaLaunchConfig_t {
    cudaStream_t stream;
};
struct cudaPointerAttributes {
    int type;
};

extern dim3 gridDim, blockDim, blockIdx, threadIdx;
long long clock64();

extern "C" {
cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **args, size_t, cudaStream_t);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaHostAlloc(void **address, size_t bytes, int);
cudaError_t cudaFree(void *address);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaDeviceGetAttribute(int *value, int, int);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t);
cudaError_t cudaEventSynchronize(cudaEvent_t);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *, const void *);
const char *cudaGetErrorString(cudaError_t);
}

/* What `kernel<<<grid, block>>>` becomes. The runtime gets a function of one thread, its state and its name.
 */
template <class Kernel>
auto launch(const char *name, Kernel kernel, unsigned grid, unsigned block, size_t = 0,
            cudaStream_t stream = 0) {
    return [=](auto... arguments) {
        auto thread = [&] { kernel(arguments...); };
        void (*call)(void *) = [](void *state) { (*(decltype(thread) *)state)(); };
        void *args[] = {&thread, (void *)name};
        cudaLaunchKernel((const void *)call, {grid}, {block}, args, 0, stream);
    };
}
