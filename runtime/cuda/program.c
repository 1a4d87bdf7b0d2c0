/* Assembling, loading and launching PTX. */
#include "runtime/cache.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/cuda/launch.h"

#include <string.h>

enum { LOG_BYTES = 4096 };

typedef struct CudaProgram {
    Program base;
    void *module, *function;
} CudaProgram;

/* Where the driver's assembler writes its complaints. */
typedef struct AssemblerLog {
    char text[LOG_BYTES];
    int options[2];
    void *values[2];
} AssemblerLog;

static void log_initialize(AssemblerLog *log) {
    *log = (AssemblerLog){.options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                          .values = {log->text, (void *)(LOG_BYTES - 1)}};
}

tcc_status *cuda_load_module(const Driver *driver, const char *image, void **out_module) {
    AssemblerLog log;
    log_initialize(&log);
    CUresult result = driver->cuModuleLoadDataEx(out_module, image, 2, log.options, log.values);
    if (result != CUDA_SUCCESS && log.text[0])
        return tcc_status_create(result == CUDA_ERROR_INVALID_PTX ? TCC_COMPILE_ERROR : TCC_DEVICE_ERROR,
                                 "the driver cannot assemble the kernel:\n%s", log.text);
    return driver_status(driver, "cuModuleLoadDataEx", result);
}

/* The driver's linker is its only way to hand back machine code. No data on failure. */
static Bytes link_cubin(const Driver *driver, Bytes ptx, Arena *arena) {
    AssemblerLog log;
    log_initialize(&log);
    void *linker, *data;
    Bytes cubin = {0};
    if (driver->cuLinkCreate(2, log.options, log.values, &linker) != CUDA_SUCCESS)
        return cubin;
    if (driver->cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)ptx.data, ptx.size + 1, "kernel", 0, NULL,
                              NULL) == CUDA_SUCCESS &&
        driver->cuLinkComplete(linker, &data, &cubin.size) == CUDA_SUCCESS)
        cubin.data = arena_copy(arena, data, cubin.size);
    driver->cuLinkDestroy(linker);
    return cubin;
}

/* The cubin from the cache, or a new one that is put there. Failing that the PTX, whose load tells what is
 * wrong. Code that is assembled for linking loses its `setmaxnreg`, so that stays PTX. */
static Bytes choose_image(const CudaDevice *cuda, Bytes ptx, Arena *arena) {
    Cache cache = cache_open(arena);
    if (!cache.directory || strstr(ptx.data, "setmaxnreg"))
        return ptx;
    CacheKey key =
        cache_key(arena_printf(arena, "cubin %d %d", cuda->info.generation, cuda->info.driver_version), ptx);
    Bytes cubin = cache_read(&cache, &key);
    if (!cubin.data && (cubin = link_cubin(&cuda->driver, ptx, arena)).data)
        cache_write(&cache, &key, cubin);
    return cubin.data ? cubin : ptx;
}

static tcc_status *find_function(const Driver *driver, CudaProgram *program) {
    Program *base = &program->base;
    TCC_TRY(
        DRIVER_CALL(driver, cuModuleGetFunction, &program->function, program->module, base->kernel->symbol));
    TCC_TRY(DRIVER_CALL(driver, cuFuncSetAttribute, program->function,
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, base->variant->plan.shared_bytes));
    TCC_TRY(DRIVER_CALL(driver, cuFuncGetAttribute, &base->registers, CU_FUNC_ATTRIBUTE_NUM_REGS,
                        program->function));
    return DRIVER_CALL(driver, cuFuncGetAttribute, &base->spilled_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                       program->function);
}

/* A load or an unload may come while a graph is being captured, and must not spoil it. */
static int exchange_capture_mode(const Driver *driver, int mode) {
    driver->cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

static tcc_status *load_program(const CudaDevice *cuda, CudaProgram *program) {
    const Driver *driver = &cuda->driver;
    Arena scratch;
    arena_initialize(&scratch);
    int mode = exchange_capture_mode(driver, CU_STREAM_CAPTURE_MODE_RELAXED);
    Bytes image = choose_image(cuda, program->base.variant->image, &scratch);
    tcc_status *status = cuda_load_module(driver, image.data, &program->module);
    if (!status && (status = find_function(driver, program)))
        driver->cuModuleUnload(program->module);
    exchange_capture_mode(driver, mode);
    arena_deinitialize(&scratch);
    return status;
}

tcc_status *cuda_load(tcc_device *device, const tcc_kernel *kernel, const Variant *variant, Arena *arena,
                      Program **out_program) {
    const CudaDevice *cuda = (CudaDevice *)device;
    if (variant->plan.shared_bytes > cuda->info.max_shared_bytes)
        return tcc_status_create(TCC_OUT_OF_RESOURCES, "'%s' needs %d bytes of shared memory, and %s has %d",
                                 kernel->name, variant->plan.shared_bytes, cuda->info.model,
                                 cuda->info.max_shared_bytes);
    CudaProgram *program = ARENA_NEW(arena, CudaProgram, 1);
    program->base = (Program){.kernel = kernel, .variant = variant};
    TCC_TRY(IN_CONTEXT(cuda, load_program(cuda, program)));
    *out_program = &program->base;
    return NULL;
}

void cuda_unload(tcc_device *device, Program *program) {
    const CudaDevice *cuda = (CudaDevice *)device;
    int mode = exchange_capture_mode(&cuda->driver, CU_STREAM_CAPTURE_MODE_RELAXED);
    tcc_status_release(
        IN_CONTEXT(cuda, DRIVER_CALL(&cuda->driver, cuModuleUnload, ((CudaProgram *)program)->module)));
    exchange_capture_mode(&cuda->driver, mode);
}

tcc_status *cuda_launch(tcc_device *device, Program *program, const Launch *launch) {
    const CudaDevice *cuda = (CudaDevice *)device;
    CudaLaunch planned = {
        .plan = &program->variant->plan,
        .function = ((CudaProgram *)program)->function,
        .stream = launch->options->stream,
        .grid = launch->options->grid,
        .arguments = launch->arguments,
        .argument_count = program->kernel->parameters.count,
        .tensor_maps = launch->tensor_maps,
        .cooperative = launch->options->flags & TCC_LAUNCH_COOPERATIVE,
        .dependent = launch->options->flags & TCC_LAUNCH_DEPENDENT,
        .multiprocessors = cuda->info.multiprocessors,
    };
    bool pushed;
    const char *call;
    TCC_TRY(cuda_enter(cuda, &pushed));
    CUresult result = launch_by_plan(&cuda->driver, &planned, &call);
    return cuda_leave(cuda, pushed, driver_status(&cuda->driver, call, result));
}
