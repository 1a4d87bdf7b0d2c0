/* The part of DLPack's C exchange interface, version 1, that reads a tensor without a call into Python. */
#pragma once

#include <stdint.h>

#define DLPACK_CAPSULE_NAME "dlpack_exchange_api"

enum { DLPACK_MAJOR_VERSION = 1 };

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_ROCM = 10 };

enum {
    DLPACK_INT = 0,
    DLPACK_UINT = 1,
    DLPACK_FLOAT = 2,
    DLPACK_BFLOAT = 4,
    DLPACK_BOOL = 6,
    DLPACK_E4M3_FN = 10,
    DLPACK_E4M3_FNUZ = 11,
    DLPACK_E5M2 = 12,
    DLPACK_E5M2_FNUZ = 13,
};

typedef struct DlpackTensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DlpackTensor;

typedef struct DlpackExchange {
    uint32_t major, minor;
    const void *older;
    void (*unused[3])(void);
    /* Optional. It gives 0, or sets a Python exception. */
    int (*view)(void *tensor, DlpackTensor *out_view);
} DlpackExchange;
