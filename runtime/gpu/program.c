/* Loading and launching a kernel's code. */
#include "runtime/gpu/gpu.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { LOG_BYTES = 4096 };
/* To HIP, which assembles nothing, this number means a damaged code object. */
enum { DRIVER_INVALID_ASSEMBLY = 218 };

typedef struct GpuProgram {
    Program base;
    void *module, *function;
} GpuProgram;

/* The variable is Triton's, and so are its values. */
static bool skips_optimizing(void) {
    return fnmatch("@(1|true|on|yes)", getenv("DISABLE_PTXAS_OPT") ?: "", FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static tcc_status *load_module(const Gpu *gpu, GpuProgram *program) {
    char log[LOG_BYTES] = "";
    ModuleSource source = {program->base.variant->image.data, log, sizeof log - 1, skips_optimizing()};
    int result = gpu->vendor->load(gpu->driver, &source, &program->module);
    if (result != DRIVER_INVALID_ASSEMBLY || gpu->vendor->form != FORM_ASSEMBLY)
        return driver_status(gpu->driver, gpu->driver->names->load_module, result);
    return tcc_status_create(TCC_COMPILE_ERROR, "the driver cannot assemble the kernel (it is for %s)%s%s",
                             gpu->info.driver, log[0] ? ":\n" : "", log);
}

static tcc_status *find_function(const Driver *driver, GpuProgram *program) {
    Program *base = &program->base;
    TCC_TRY(DRIVER_CALL(driver, get_function, &program->function, program->module, base->kernel->symbol));
    if (driver->set_function_attribute)
        TCC_TRY(DRIVER_CALL(driver, set_function_attribute, program->function, FUNCTION_MAX_SHARED_BYTES,
                            base->variant->plan.shared_bytes));
    TCC_TRY(
        DRIVER_CALL(driver, get_function_attribute, &base->registers, FUNCTION_REGISTERS, program->function));
    return DRIVER_CALL(driver, get_function_attribute, &base->spilled_bytes, FUNCTION_LOCAL_BYTES,
                       program->function);
}

/* A load or an unload may come while a graph is being captured, and must not spoil it. */
static int exchange_capture_mode(const Driver *driver, int mode) {
    driver->exchange_capture_mode(&mode);
    return mode;
}

static tcc_status *load_program(const Gpu *gpu, GpuProgram *program) {
    const Driver *driver = gpu->driver;
    int mode = exchange_capture_mode(driver, CAPTURE_MODE_RELAXED);
    tcc_status *status = load_module(gpu, program);
    if (!status && (status = find_function(driver, program)))
        driver->unload_module(program->module);
    exchange_capture_mode(driver, mode);
    return status;
}

tcc_status *gpu_load(tcc_device *device, const tcc_kernel *kernel, const Variant *variant, Arena *arena,
                     Program **out_program) {
    const Gpu *gpu = (Gpu *)device;
    if (variant->plan.shared_bytes > gpu->info.max_shared_bytes)
        return tcc_status_create(TCC_OUT_OF_RESOURCES, "'%s' needs %d bytes of shared memory, and %s has %d",
                                 kernel->name, variant->plan.shared_bytes, gpu->info.model,
                                 gpu->info.max_shared_bytes);
    GpuProgram *program = ARENA_NEW(arena, GpuProgram, 1);
    program->base = (Program){.kernel = kernel, .variant = variant};
    TCC_TRY(ON_DEVICE(gpu, load_program(gpu, program)));
    *out_program = &program->base;
    return NULL;
}

void gpu_unload(tcc_device *device, Program *program) {
    const Gpu *gpu = (Gpu *)device;
    int mode = exchange_capture_mode(gpu->driver, CAPTURE_MODE_RELAXED);
    tcc_status_release(
        ON_DEVICE(gpu, DRIVER_CALL(gpu->driver, unload_module, ((GpuProgram *)program)->module)));
    exchange_capture_mode(gpu->driver, mode);
}

static tcc_status *launch_by_plan(const Gpu *gpu, const PlannedLaunch *launch) {
    const char *call;
    int result = gpu->vendor->launch(gpu->driver, launch, &call);
    return driver_status(gpu->driver, call, result);
}

tcc_status *gpu_launch(tcc_device *device, Program *program, const Launch *launch) {
    const Gpu *gpu = (Gpu *)device;
    PlannedLaunch planned = {
        .plan = &program->variant->plan,
        .function = ((GpuProgram *)program)->function,
        .stream = launch->options->stream,
        .grid = launch->options->grid,
        .arguments = launch->arguments,
        .argument_count = program->kernel->parameters.count,
        .tensor_maps = launch->tensor_maps,
        .cooperative = launch->options->flags & TCC_LAUNCH_COOPERATIVE,
        .dependent = launch->options->flags & TCC_LAUNCH_DEPENDENT && tcc_kernel_can_overlap(program->kernel),
        .multiprocessors = gpu->info.multiprocessors,
    };
    return ON_DEVICE(gpu, launch_by_plan(gpu, &planned));
}
