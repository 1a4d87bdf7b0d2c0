/* Loading the CUDA driver, and turning its results into statuses. */
#include "runtime/cuda/driver.h"

static tcc_status *describe(const Driver *driver, tcc_code code, const char *call, CUresult result) {
    const char *name = NULL, *meaning = NULL;
    driver->cuGetErrorName(result, &name);
    driver->cuGetErrorString(result, &meaning);
    return tcc_status_create(code, "%s (%s from %s)", meaning ? meaning : "the CUDA driver failed",
                             name ? name : "an unknown error", call);
}

tcc_status *driver_failure(const Driver *driver, const char *call, CUresult result) {
    bool lacks_room = result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                      result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return describe(driver, lacks_room ? TCC_OUT_OF_RESOURCES : TCC_DEVICE_ERROR, call, result);
}

tcc_status *driver_open(Driver *out_driver) {
    void *library = dlopen(CUDA_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no NVIDIA driver: %s", dlerror());
    const char *missing = find_entry_points(library, out_driver);
    if (missing)
        return tcc_status_create(TCC_UNAVAILABLE,
                                 "the NVIDIA driver lacks %s; version 525 (CUDA 12.0) or later is needed",
                                 missing);
    CUresult result = out_driver->cuInit(0);
    return result == CUDA_SUCCESS ? NULL : describe(out_driver, TCC_UNAVAILABLE, "cuInit", result);
}
