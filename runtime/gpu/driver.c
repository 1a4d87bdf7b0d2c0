/* Loading a vendor's driver, and turning its results into statuses. */
#include "runtime/gpu/gpu.h"

static tcc_status *describe(const Driver *driver, tcc_code code, const char *lead, const char *call,
                            int result) {
    const char *name = NULL, *meaning = NULL;
    driver->get_error_name(result, &name);
    driver->get_error_text(result, &meaning);
    /* HIP keeps the last error for each thread, where PyTorch would find it and take it for its own. */
    if (driver->forget_error)
        driver->forget_error();
    return tcc_status_create(code, "%s%s (%s from %s)", lead, meaning ? meaning : "the driver failed",
                             name ? name : "an unknown error", call);
}

tcc_status *driver_failure(const Driver *driver, const char *call, int result) {
    bool lacks_room = result == DRIVER_OUT_OF_MEMORY || result == DRIVER_LAUNCH_OUT_OF_RESOURCES ||
                      result == DRIVER_COOPERATIVE_LAUNCH_TOO_LARGE;
    return describe(driver, lacks_room ? TCC_OUT_OF_RESOURCES : TCC_DEVICE_ERROR, "", call, result);
}

static void *open_library(const GpuVendor *vendor, Arena *arena) {
    void *library = driver_open_library(vendor->names, RTLD_NOLOAD);
    if (library)
        return library;
    const char *path = vendor->library ? tcc_toolkit_find(*vendor->library, arena) : NULL;
    return path ? dlopen(path, RTLD_NOW) : driver_open_library(vendor->names, 0);
}

tcc_status *driver_open(const GpuVendor *vendor, Arena *arena, Driver **out_driver) {
    void *library = open_library(vendor, arena);
    if (!library)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no %s: %s", vendor->title, dlerror());
    Driver *driver = *out_driver = arena_alloc(arena, vendor->driver_bytes);
    const char *missing = vendor->find_entry_points(library, driver);
    if (missing)
        return tcc_status_create(TCC_UNAVAILABLE, "the %s lacks %s; %s or later is needed", vendor->title,
                                 missing, vendor->least_version);
    int result = driver->initialize(0);
    if (!result)
        return NULL;
    const char *lead = arena_printf(arena, "the %s has no device that it can use: ", vendor->title);
    return describe(driver, TCC_UNAVAILABLE, lead, vendor->names->initialize, result);
}
