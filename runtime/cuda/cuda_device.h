/* What the files of the CUDA device share. */
#pragma once

#include "runtime/cuda/driver.h"
#include "runtime/device.h"

typedef struct CudaDevice {
    tcc_device base;
    Driver driver;
    GpuInfo info;
    int ordinal; /* the CUdevice */
    void *context;
} CudaDevice;

/* Makes the device's context current. Nothing is pushed if it is current already, as under PyTorch. */
tcc_status *cuda_enter(const CudaDevice *cuda, bool *out_pushed);
/* Returns `status`. */
tcc_status *cuda_leave(const CudaDevice *cuda, bool pushed, tcc_status *status);

/* The status of an expression that is evaluated in the device's context. */
#define IN_CONTEXT(cuda, expression)                                                                         \
    ({                                                                                                       \
        bool pushed_;                                                                                        \
        tcc_status *entered_ = cuda_enter(cuda, &pushed_);                                                   \
        entered_ ? entered_ : cuda_leave(cuda, pushed_, expression);                                         \
    })

/* Loads PTX, or a cubin, in the current context. */
tcc_status *cuda_load_module(const Driver *driver, const char *image, void **out_module);

tcc_status *cuda_load(tcc_device *device, const tcc_kernel *kernel, const Variant *variant, Arena *arena,
                      Program **out_program);
void cuda_unload(tcc_device *device, Program *program);
tcc_status *cuda_launch(tcc_device *device, Program *program, const Launch *launch);
tcc_status *cuda_time(tcc_device *device, const Workload *workload, double *out_seconds);
