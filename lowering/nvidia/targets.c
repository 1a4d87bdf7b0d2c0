#include "ir/arena.h"
#include "lowering/nvidia/nvidia.h"

enum {
    TURING = FEATURE_LOAD_MATRIX | FEATURE_LARGE_CACHE,
    AMPERE = TURING | FEATURE_ASYNC_COPY | FEATURE_WARP_REDUCE | FEATURE_TF32,
    BLACKWELL = AMPERE | FEATURE_STORE_MATRIX | FEATURE_READ_AHEAD,
    HOPPER = BLACKWELL | FEATURE_TENSOR_COPY,
};

#define NVIDIA(number, suffix, ptx, shared_kib, feature_set, family)                                         \
    {.name = "sm_" #number,                                                                                  \
     .backend = "cuda",                                                                                      \
     .generation = (number),                                                                                 \
     .triple = "nvptx64-nvidia-cuda",                                                                        \
     .cpu = "sm_" #number suffix,                                                                            \
     .cpu_features = "+ptx" #ptx,                                                                            \
     .warp_size = 32,                                                                                        \
     .max_threads = 1024,                                                                                    \
     .max_shared_bytes = (shared_kib) << 10,                                                                 \
     .features = (feature_set),                                                                              \
     .matrix_instructions = nvidia_##family##_instructions,                                                  \
     .hooks = &nvidia_hooks,                                                                                 \
     .scalar_hooks = &nvidia_scalar_hooks}

/* Each asks for the oldest PTX that has what we use, so that older drivers can assemble it. */
const Target nvidia_targets[] = {
    NVIDIA(75, "", 78, 64, TURING, turing),   NVIDIA(80, "", 78, 163, AMPERE | FEATURE_READ_AHEAD, ampere),
    NVIDIA(86, "", 78, 99, AMPERE, ampere),   NVIDIA(89, "", 84, 99, AMPERE, ada),
    NVIDIA(90, "a", 83, 227, HOPPER, hopper), NVIDIA(100, "", 86, 227, BLACKWELL, ampere),
    NVIDIA(120, "", 87, 99, BLACKWELL, ada),
};
const int nvidia_target_count = COUNT_OF(nvidia_targets);
