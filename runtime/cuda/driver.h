/* Opening the CUDA driver, and calling it. */
#pragma once

#include "runtime/cuda/api.h"
#include "runtime/internal.h"

/* Loads and initialises the driver, which then stays in the process. Only the first call is slow. */
tcc_status *driver_open(Driver *out_driver);

tcc_status *driver_failure(const Driver *driver, const char *call, CUresult result)
    __attribute__((returns_nonnull));

static inline tcc_status *driver_status(const Driver *driver, const char *call, CUresult result) {
    return result == CUDA_SUCCESS ? NULL : driver_failure(driver, call, result);
}

/* Makes a call, and gives its status. */
#define DRIVER_CALL(driver, name, ...) driver_status(driver, #name, (driver)->name(__VA_ARGS__))
