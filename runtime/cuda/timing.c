/* Timing work on the device. Before each run a kernel reads a buffer much larger than the L2 cache. Reading
 * leaves the cache cold and clean, where writing would leave lines for the timed run to write back. It also
 * keeps the GPU busy while the host queues the run, so no host time falls between the two events. */
#include "runtime/cuda/cuda_device.h"

#include <stdlib.h>

enum { WARM_UP_RUNS = 3, TIMED_RUNS = 31 };
enum { FLUSH_BYTES = 256 << 20, FLUSH_THREADS = 256, FLUSH_BYTES_PER_THREAD = 16 };

/* The buffer holds zeros, so the store never happens. It keeps the load alive. */
static const char flush_ptx[] = ".version 7.0\n"
                                ".target sm_75\n"
                                ".address_size 64\n"
                                ".visible .entry flush_cache(.param .u64 buffer) {\n"
                                "  .reg .pred %found;\n"
                                "  .reg .b32 %block, %size, %thread;\n"
                                "  .reg .b64 %address, %low, %high;\n"
                                "  ld.param.u64 %address, [buffer];\n"
                                "  mov.u32 %block, %ctaid.x;\n"
                                "  mov.u32 %size, %ntid.x;\n"
                                "  mov.u32 %thread, %tid.x;\n"
                                "  mad.lo.u32 %thread, %block, %size, %thread;\n"
                                "  mad.wide.u32 %address, %thread, 16, %address;\n"
                                "  ld.global.v2.b64 {%low, %high}, [%address];\n"
                                "  setp.ne.b64 %found, %low, %high;\n"
                                "  @%found st.global.b64 [%address], %high;\n"
                                "  ret;\n"
                                "}\n";

typedef struct Timer {
    const Driver *driver;
    void *module, *flush;
    CUdeviceptr buffer;
    size_t buffer_bytes;
    void *starts[TIMED_RUNS], *ends[TIMED_RUNS];
} Timer;

static tcc_status *timer_initialize(Timer *timer) {
    const Driver *driver = timer->driver;
    TCC_TRY(cuda_load_module(driver, flush_ptx, &timer->module));
    TCC_TRY(DRIVER_CALL(driver, cuModuleGetFunction, &timer->flush, timer->module, "flush_cache"));
    TCC_TRY(DRIVER_CALL(driver, cuMemAlloc, &timer->buffer, timer->buffer_bytes));
    for (int i = 0; i < TIMED_RUNS; i++) {
        TCC_TRY(DRIVER_CALL(driver, cuEventCreate, &timer->starts[i], 0));
        TCC_TRY(DRIVER_CALL(driver, cuEventCreate, &timer->ends[i], 0));
    }
    return DRIVER_CALL(driver, cuMemsetD8, timer->buffer, 0, timer->buffer_bytes);
}

static void timer_deinitialize(Timer *timer) {
    const Driver *driver = timer->driver;
    for (int i = 0; i < TIMED_RUNS; i++) {
        if (timer->starts[i])
            driver->cuEventDestroy(timer->starts[i]);
        if (timer->ends[i])
            driver->cuEventDestroy(timer->ends[i]);
    }
    if (timer->buffer)
        driver->cuMemFree(timer->buffer);
    if (timer->module)
        driver->cuModuleUnload(timer->module);
}

static tcc_status *queue_run(Timer *timer, const Workload *workload, int slot) {
    const Driver *driver = timer->driver;
    unsigned programs = timer->buffer_bytes / FLUSH_THREADS / FLUSH_BYTES_PER_THREAD;
    CUlaunchConfig flush = {programs, 1, 1, FLUSH_THREADS, 1, 1, 0, NULL, NULL, 0};
    if (workload->prepare)
        TCC_TRY(workload->prepare(workload->context));
    TCC_TRY(DRIVER_CALL(driver, cuLaunchKernelEx, &flush, timer->flush, (void *[]){&timer->buffer}, NULL));
    TCC_TRY(DRIVER_CALL(driver, cuEventRecord, timer->starts[slot], NULL));
    TCC_TRY(workload->run(workload->context));
    return DRIVER_CALL(driver, cuEventRecord, timer->ends[slot], NULL);
}

static int shortest_first(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static tcc_status *measure(Timer *timer, const Workload *workload, double *out_seconds) {
    TCC_TRY(timer_initialize(timer));
    for (int i = -WARM_UP_RUNS; i < TIMED_RUNS; i++)
        TCC_TRY(queue_run(timer, workload, i < 0 ? 0 : i));
    TCC_TRY(DRIVER_CALL(timer->driver, cuStreamSynchronize, NULL));
    float milliseconds[TIMED_RUNS];
    for (int i = 0; i < TIMED_RUNS; i++)
        TCC_TRY(DRIVER_CALL(timer->driver, cuEventElapsedTime, &milliseconds[i], timer->starts[i],
                            timer->ends[i]));
    qsort(milliseconds, TIMED_RUNS, sizeof milliseconds[0], shortest_first);
    *out_seconds = 1e-3 * milliseconds[TIMED_RUNS / 2];
    return NULL;
}

tcc_status *cuda_time(tcc_device *device, const Workload *workload, double *out_seconds) {
    const CudaDevice *cuda = (CudaDevice *)device;
    Timer timer = {.driver = &cuda->driver, .buffer_bytes = FLUSH_BYTES};
    while (timer.buffer_bytes < 4 * (size_t)cuda->info.cache_bytes)
        timer.buffer_bytes *= 2;
    bool pushed;
    TCC_TRY(cuda_enter(cuda, &pushed));
    tcc_status *status = measure(&timer, workload, out_seconds);
    timer_deinitialize(&timer);
    return cuda_leave(cuda, pushed, status);
}
