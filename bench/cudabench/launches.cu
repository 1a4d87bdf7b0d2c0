/* Linked into a candidate's program, between it and the CUDA runtime: the linker sends each call that WRAP
 * names here. TCC_KERNEL_LAUNCHES says what becomes of it, and TCC_KERNEL_LAUNCH_LOG gets a line for each.
 *
 *   count   it is passed on        "kernel 0", "move 0", or "error TEXT"
 *   skip    kernels do not run
 *   time    it is timed, alone     "kernel SECONDS", "move SECONDS"
 *
 * A kernel that reaches the device in another way is not timed, but then it is not skipped either. */
#include <cuda_runtime.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {

enum Work { KERNEL, MOVE, UNTIMED };
enum { FLUSHED_CACHES = 4, FLUSH_BLOCKS = 1024, FLUSH_THREADS = 256 };
/* About 50 ms. A call that itself waits for the device cannot open the gate. */
const long long most_gate_cycles = 100000000;

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
thread_local bool is_timing; /* our own launches come back here too */
volatile int *gate;
bool has_launched;

__global__ void wait_at_gate(volatile int *is_open) {
    for (long long start = clock64(); !*is_open && clock64() - start < most_gate_cycles;)
        ;
}

/* Reading leaves no dirty lines for the timed kernel to write back. */
__global__ void read_all(unsigned *words, size_t count) {
    unsigned sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += words[i];
    if (sum == 1)
        *words = sum;
}

bool mode_is(const char *name) {
    const char *mode = getenv("TCC_KERNEL_LAUNCHES");
    return mode && strcmp(mode, name) == 0;
}

void log_call(Work work, cudaError_t status, double seconds) {
    const char *path = getenv("TCC_KERNEL_LAUNCH_LOG");
    FILE *log = path && (work != UNTIMED || status != cudaSuccess) ? fopen(path, "a") : NULL;
    if (!log)
        return;
    if (status == cudaSuccess)
        fprintf(log, "%s %.9g\n", work == KERNEL ? "kernel" : "move", seconds);
    else
        fprintf(log, "error %s\n", cudaGetErrorString(status));
    fclose(log);
}

/* The inputs have just been copied in, and would still be in L2. */
bool flush_cache(cudaStream_t stream) {
    int device = 0, cache_bytes = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device);
    size_t bytes = (size_t)FLUSHED_CACHES * cache_bytes;
    unsigned *words;
    if (cudaMalloc((void **)&words, bytes) != cudaSuccess)
        return false;
    read_all<<<FLUSH_BLOCKS, FLUSH_THREADS, 0, stream>>>(words, bytes / sizeof *words);
    return cudaFree(words) == cudaSuccess;
}

/* The device waits until the call and both events are queued, so the host's time stays out. */
template <class Call> cudaError_t time_call(cudaStream_t stream, Call call, double *out_seconds) {
    *out_seconds = NAN;
    if ((!gate && cudaHostAlloc((void **)&gate, sizeof *gate, cudaHostAllocPortable) != cudaSuccess) ||
        (!has_launched && !flush_cache(stream)))
        return call();
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    *gate = false;
    wait_at_gate<<<1, 1, 0, stream>>>(gate);
    cudaEventRecord(start, stream);
    cudaError_t status = call();
    cudaEventRecord(end, stream);
    *gate = true;
    float milliseconds;
    if (cudaEventSynchronize(end) == cudaSuccess &&
        cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess)
        *out_seconds = 1e-3 * milliseconds;
    cudaEventDestroy(start);
    cudaEventDestroy(end);
    return status;
}

/* What goes into a graph is timed when the graph is launched. */
bool is_capturing(cudaStream_t stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    return cudaStreamIsCapturing(stream, &capture) == cudaSuccess && capture != cudaStreamCaptureStatusNone;
}

template <class Call> cudaError_t intercept(Work work, cudaStream_t stream, Call call) {
    if (is_timing || (work != UNTIMED && is_capturing(stream)))
        return call();
    if (work == KERNEL && mode_is("skip"))
        return cudaSuccess;
    double seconds = 0;
    pthread_mutex_lock(&lock);
    is_timing = work != UNTIMED && mode_is("time");
    cudaError_t status = is_timing ? time_call(stream, call, &seconds) : call();
    is_timing = false;
    has_launched |= work == KERNEL;
    log_call(work, status, seconds);
    pthread_mutex_unlock(&lock);
    return status;
}

bool is_on_device(const void *address) {
    cudaPointerAttributes found;
    return cudaPointerGetAttributes(&found, address) == cudaSuccess && found.type == cudaMemoryTypeDevice;
}

Work copying(const void *to, const void *from, cudaMemcpyKind kind) {
    bool is_within =
        kind == cudaMemcpyDefault ? is_on_device(to) && is_on_device(from) : kind == cudaMemcpyDeviceToDevice;
    return is_within ? MOVE : UNTIMED;
}

} /* namespace */

/* Weak, since not every version of the runtime has them all. */
#define WRAP(name, work, stream, parameters, arguments)                                                      \
    extern "C" __attribute__((weak)) cudaError_t __real_##name parameters;                                   \
    extern "C" cudaError_t __wrap_##name parameters {                                                        \
        return intercept(work, stream, [&] { return __real_##name arguments; });                             \
    }
#define LAUNCH (const void *kernel, dim3 grid, dim3 block, void **args, size_t shared, cudaStream_t stream)
#define COPY void *to, const void *from, size_t bytes, cudaMemcpyKind kind
#define COPY_2D                                                                                              \
    void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,             \
        cudaMemcpyKind kind

WRAP(__cudaLaunchKernel, KERNEL, stream, LAUNCH, (kernel, grid, block, args, shared, stream))
WRAP(cudaLaunchKernel, KERNEL, stream, LAUNCH, (kernel, grid, block, args, shared, stream))
WRAP(cudaLaunchCooperativeKernel, KERNEL, stream, LAUNCH, (kernel, grid, block, args, shared, stream))
WRAP(cudaLaunchKernelExC, KERNEL, config->stream,
     (const cudaLaunchConfig_t *config, const void *kernel, void **args), (config, kernel, args))
WRAP(cudaGraphLaunch, KERNEL, stream, (cudaGraphExec_t graph, cudaStream_t stream), (graph, stream))
WRAP(cudaMemset, MOVE, 0, (void *to, int value, size_t bytes), (to, value, bytes))
WRAP(cudaMemsetAsync, MOVE, stream, (void *to, int value, size_t bytes, cudaStream_t stream),
     (to, value, bytes, stream))
WRAP(cudaMemcpy, copying(to, from, kind), 0, (COPY), (to, from, bytes, kind))
WRAP(cudaMemcpyAsync, copying(to, from, kind), stream, (COPY, cudaStream_t stream),
     (to, from, bytes, kind, stream))
WRAP(cudaMemcpy2D, copying(to, from, kind), 0, (COPY_2D),
     (to, to_pitch, from, from_pitch, width, height, kind))
WRAP(cudaMemcpy2DAsync, copying(to, from, kind), stream, (COPY_2D, cudaStream_t stream),
     (to, to_pitch, from, from_pitch, width, height, kind, stream))
WRAP(cudaMalloc, UNTIMED, 0, (void **address, size_t bytes), (address, bytes))
WRAP(cudaDeviceReset, (gate = NULL, UNTIMED), 0, (), ())
