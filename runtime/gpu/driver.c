/* Loading a vendor's driver, and turning its results into statuses. */
#include "runtime/gpu/gpu.h"

#include <string.h>

/* More of the results that both vendors number alike, or that only CUDA has. */
enum {
    DRIVER_NOT_INITIALIZED = 3,
    DRIVER_IS_STUB = 34,
    DRIVER_DEVICE_TAKEN = 46,
    DRIVER_NO_ASSEMBLER = 221,
    DRIVER_ASSEMBLY_TOO_NEW = 222,
    DRIVER_ASSEMBLER_DISABLED = 223,
    DRIVER_ILLEGAL_ADDRESS = 700,
    DRIVER_LAUNCH_OUT_OF_RESOURCES = 701,
    DRIVER_LAUNCH_TIMEOUT = 702,
    DRIVER_ASSERT = 710,
    DRIVER_STACK_ERROR = 714,
    DRIVER_ILLEGAL_INSTRUCTION = 715,
    DRIVER_MISALIGNED_ADDRESS = 716,
    DRIVER_INVALID_ADDRESS_SPACE = 717,
    DRIVER_INVALID_PC = 718,
    DRIVER_LAUNCH_FAILED = 719,
    DRIVER_COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    DRIVER_MISMATCH = 803,
};

typedef struct Meaning {
    int result;
    tcc_code code;
    const char *note;
} Meaning;

static const char after_fault[] =
    "a kernel has faulted, and this process can no longer use the GPU; to find the line, run with --check, or "
    "from Python with TCC_KERNEL_CHECK=1";

static const Meaning meanings[] = {
    {DRIVER_OUT_OF_MEMORY, TCC_OUT_OF_RESOURCES, NULL},
    {DRIVER_LAUNCH_OUT_OF_RESOURCES, TCC_OUT_OF_RESOURCES, NULL},
    {DRIVER_COOPERATIVE_LAUNCH_TOO_LARGE, TCC_OUT_OF_RESOURCES, NULL},
    {DRIVER_NO_DEVICE, TCC_UNAVAILABLE, NULL},
    {DRIVER_NOT_INITIALIZED, TCC_UNAVAILABLE,
     "a forked process cannot use a GPU if its parent has started the driver"},
    {DRIVER_IS_STUB, TCC_UNAVAILABLE, "take the toolkit's stubs folder out of LD_LIBRARY_PATH"},
    {DRIVER_MISMATCH, TCC_UNAVAILABLE, "if the driver has just been updated, restart the machine"},
    {DRIVER_NO_ASSEMBLER, TCC_UNAVAILABLE,
     "libnvidia-ptxjitcompiler.so, a part of the driver, must be installed"},
    {DRIVER_ASSEMBLY_TOO_NEW, TCC_UNAVAILABLE, "update the driver, or compile for an older target"},
    {DRIVER_ASSEMBLER_DISABLED, TCC_UNAVAILABLE, "unset CUDA_DISABLE_PTX_JIT"},
    /* Not TCC_UNAVAILABLE, which would have `auto` pass over a GPU that is only busy. */
    {DRIVER_DEVICE_TAKEN, TCC_DEVICE_ERROR, "the GPU's compute mode may keep it for another process"},
    {DRIVER_LAUNCH_TIMEOUT, TCC_DEVICE_ERROR,
     "a kernel ran past the GPU's time limit, and this process can no longer use the GPU"},
    {DRIVER_STACK_ERROR, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_INVALID_PC, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_ILLEGAL_ADDRESS, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_ASSERT, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_ILLEGAL_INSTRUCTION, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_MISALIGNED_ADDRESS, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_INVALID_ADDRESS_SPACE, TCC_DEVICE_ERROR, after_fault},
    {DRIVER_LAUNCH_FAILED, TCC_DEVICE_ERROR, after_fault},
};

static Meaning meaning_of(int result) {
    for (int i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].result == result)
            return meanings[i];
    return (Meaning){result, TCC_DEVICE_ERROR, NULL};
}

static tcc_status *describe(const Driver *driver, tcc_code code, const char *lead, const char *call,
                            int result) {
    const char *name = NULL, *text = NULL, *note = meaning_of(result).note;
    driver->get_error_name(result, &name);
    driver->get_error_text(result, &text);
    /* HIP keeps the last error for each thread, where PyTorch would find it and take it for its own. */
    if (driver->forget_error)
        driver->forget_error();
    tcc_status *status = name && text ? tcc_status_create(code, "%s%s (%s from %s)", lead, text, name, call)
                                      : tcc_status_create(code, "%serror %d from %s", lead, result, call);
    return note ? tcc_status_add_note(status, "%s", note) : status;
}

tcc_status *driver_failure(const Driver *driver, const char *call, int result) {
    return describe(driver, meaning_of(result).code, "", call, result);
}

static void *open_library(const GpuVendor *vendor, Arena *arena) {
    void *library = driver_open_library(vendor->names, RTLD_NOLOAD);
    if (library)
        return library;
    const char *path = vendor->library ? tcc_toolkit_find(*vendor->library, arena) : NULL;
    return path ? dlopen(path, RTLD_NOW) : driver_open_library(vendor->names, 0);
}

/* The dynamic linker's message starts with a bare name only if it found no such file. */
static bool is_absence(const DriverNames *names, const char *message) {
    for (int i = 0; i < COUNT_OF(names->libraries) && names->libraries[i]; i++)
        if (strncmp(message, names->libraries[i], strlen(names->libraries[i])) == 0)
            return true;
    return false;
}

static tcc_status *initialize(const GpuVendor *vendor, const Driver *driver, Arena *arena) {
    int result = driver->initialize(0);
    if (!result)
        return NULL;
    const char *lead = arena_printf(arena, "the %s has no device that it can use: ", vendor->title);
    tcc_status *status = describe(driver, TCC_UNAVAILABLE, lead, vendor->names->initialize, result);
    const char *note = result == DRIVER_NO_DEVICE ? vendor->no_device_note : NULL;
    return note ? tcc_status_add_note(status, "%s", note) : status;
}

tcc_status *driver_open(Gpu *gpu) {
    const GpuVendor *vendor = gpu->vendor;
    Arena *arena = &gpu->base.handle.arena;
    void *library = open_library(vendor, arena);
    const char *reason = library ? NULL : dlerror();
    gpu->is_installed = !reason || !is_absence(vendor->names, reason);
    if (!library)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no %s%s: %s", vendor->title,
                                 gpu->is_installed ? " that can be loaded" : "", reason);
    gpu->driver = arena_alloc(arena, vendor->driver_bytes);
    const char *missing = vendor->find_entry_points(library, gpu->driver);
    if (missing)
        return tcc_status_create(TCC_UNAVAILABLE, "the %s lacks %s; %s or later is needed", vendor->title,
                                 missing, vendor->least_version);
    return initialize(vendor, gpu->driver, arena);
}
