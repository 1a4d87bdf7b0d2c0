/* Loading the CUDA driver, and turning its results into statuses. */
#include "runtime/cuda/driver.h"

#include <dlfcn.h>

static const struct {
    const char *symbol;
    size_t offset;
} entry_points[] = {
#define X(name, suffix, ...) {#name suffix, offsetof(Driver, name)},
    CUDA_ENTRY_POINTS(X)
#undef X
};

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
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return tcc_status_create(TCC_UNAVAILABLE, "there is no NVIDIA driver: %s", dlerror());
    for (int i = 0; i < COUNT_OF(entry_points); i++) {
        void *address = dlsym(library, entry_points[i].symbol);
        if (!address)
            return tcc_status_create(TCC_UNAVAILABLE,
                                     "the NVIDIA driver lacks %s; version 525 (CUDA 12.0) or later is needed",
                                     entry_points[i].symbol);
        *(void **)((char *)out_driver + entry_points[i].offset) = address;
    }
    CUresult result = out_driver->cuInit(0);
    return result == CUDA_SUCCESS ? NULL : describe(out_driver, TCC_UNAVAILABLE, "cuInit", result);
}
