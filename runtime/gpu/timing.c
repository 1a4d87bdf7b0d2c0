/* Timing work on the device. Before each run a kernel reads a buffer much larger than the L2 cache. Reading
 * leaves the cache cold and clean, where writing would leave lines for the timed run to write back. It also
 * keeps the GPU busy while the host queues the run, so no host time falls between the two events. */
#include "runtime/gpu/gpu.h"

#include <stdlib.h>

enum { WARM_UP_RUNS = 3, TIMED_RUNS = 31 };
enum { FLUSH_THREADS = 256, FLUSH_BYTES_PER_PROGRAM = 4096 };

/* The buffer holds zeros, so the store never happens. It keeps the load alive. */
static const char flush_source[] = "import triton\n"
                                   "import triton.language as tl\n"
                                   "@triton.jit\n"
                                   "def flush_cache(buffer):\n"
                                   "    words = buffer + tl.program_id(0) * 512 + tl.arange(0, 512)\n"
                                   "    tl.store(words, 1, mask=tl.load(words) != 0)\n";

typedef struct Timer {
    Gpu *gpu;
    tcc_function *flush;
    void *buffer;
    size_t buffer_bytes;
    void *starts[TIMED_RUNS], *ends[TIMED_RUNS];
} Timer;

static tcc_status *load_flush(Timer *timer) {
    tcc_device *device = &timer->gpu->base;
    tcc_compile_options options = {.size = sizeof options,
                                   .path = "flush_cache.tk",
                                   .text = flush_source,
                                   .target = device->target->name,
                                   .signature = "*i64:16",
                                   .num_warps = FLUSH_THREADS / device->target->warp_size,
                                   .flags = TCC_COMPILE_STANDALONE};
    tcc_kernel *kernel;
    TCC_TRY(tcc_compile(&options, &kernel));
    tcc_status *status = tcc_load(device, kernel, &timer->flush);
    tcc_kernel_release(kernel);
    return status;
}

static tcc_status *timer_initialize(Timer *timer) {
    const Driver *driver = timer->gpu->driver;
    TCC_TRY(load_flush(timer));
    TCC_TRY(tcc_device_allocate(&timer->gpu->base, timer->buffer_bytes, &timer->buffer));
    for (int i = 0; i < TIMED_RUNS; i++) {
        TCC_TRY(DRIVER_CALL(driver, create_event, &timer->starts[i], 0));
        TCC_TRY(DRIVER_CALL(driver, create_event, &timer->ends[i], 0));
    }
    return DRIVER_CALL(driver, fill, timer->buffer, 0, timer->buffer_bytes);
}

static void timer_deinitialize(Timer *timer) {
    const Driver *driver = timer->gpu->driver;
    for (int i = 0; i < TIMED_RUNS; i++) {
        if (timer->starts[i])
            driver->destroy_event(timer->starts[i]);
        if (timer->ends[i])
            driver->destroy_event(timer->ends[i]);
    }
    tcc_device_free(&timer->gpu->base, timer->buffer);
    tcc_function_release(timer->flush);
}

static tcc_status *queue_run(Timer *timer, const Workload *workload, int slot) {
    const Driver *driver = timer->gpu->driver;
    tcc_launch_options flush = {.size = sizeof flush,
                                .grid = {timer->buffer_bytes / FLUSH_BYTES_PER_PROGRAM, 1, 1}};
    if (workload->prepare)
        TCC_TRY(workload->prepare(workload->context));
    TCC_TRY(tcc_launch(timer->flush, &flush, &(tcc_argument){.pointer = timer->buffer}, 1));
    TCC_TRY(DRIVER_CALL(driver, record_event, timer->starts[slot], NULL));
    TCC_TRY(workload->run(workload->context));
    return DRIVER_CALL(driver, record_event, timer->ends[slot], NULL);
}

static int shortest_first(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static tcc_status *measure(Timer *timer, const Workload *workload, double *out_seconds) {
    const Driver *driver = timer->gpu->driver;
    TCC_TRY(timer_initialize(timer));
    for (int i = -WARM_UP_RUNS; i < TIMED_RUNS; i++)
        TCC_TRY(queue_run(timer, workload, i < 0 ? 0 : i));
    TCC_TRY(DRIVER_CALL(driver, synchronize, NULL));
    float milliseconds[TIMED_RUNS];
    for (int i = 0; i < TIMED_RUNS; i++)
        TCC_TRY(DRIVER_CALL(driver, get_elapsed_time, &milliseconds[i], timer->starts[i], timer->ends[i]));
    qsort(milliseconds, TIMED_RUNS, sizeof milliseconds[0], shortest_first);
    *out_seconds = 1e-3 * milliseconds[TIMED_RUNS / 2];
    return NULL;
}

static tcc_status *measure_and_clean_up(Gpu *gpu, const Workload *workload, double *out_seconds) {
    Timer timer = {.gpu = gpu, .buffer_bytes = gpu->vendor->flush_bytes};
    while (timer.buffer_bytes < 4 * (size_t)gpu->info.cache_bytes)
        timer.buffer_bytes *= 2;
    tcc_status *status = measure(&timer, workload, out_seconds);
    timer_deinitialize(&timer);
    return status;
}

tcc_status *gpu_time(tcc_device *device, const Workload *workload, double *out_seconds) {
    Gpu *gpu = (Gpu *)device;
    return ON_DEVICE(gpu, measure_and_clean_up(gpu, workload, out_seconds));
}
