/* AMD's chips: CDNA has 64 lanes and MFMA, and RDNA has 32 lanes and WMMA. */
#include "lowering/amd/amd.h"

#define AMD(chip, number, lanes, llvm_features, feature_set, family)                                         \
    {.name = #chip,                                                                                          \
     .backend = "hip",                                                                                       \
     .generation = (number),                                                                                 \
     .triple = "amdgcn-amd-amdhsa",                                                                          \
     .cpu = #chip,                                                                                           \
     .cpu_features = (llvm_features),                                                                        \
     .warp_size = (lanes),                                                                                   \
     .max_threads = 1024,                                                                                    \
     .max_shared_bytes = 64 << 10,                                                                           \
     .features = (feature_set),                                                                              \
     .matrix_instructions = amd_##family##_instructions,                                                     \
     .hooks = &amd_hooks,                                                                                    \
     .scalar_hooks = &amd_scalar_hooks}

const Target amd_targets[] = {
    AMD(gfx90a, GFX90A, 64, "", FEATURE_PAIRED_F32, cdna2),
    AMD(gfx942, GFX942, 64, "", FEATURE_PAIRED_F32 | FEATURE_TF32, cdna3),
    AMD(gfx1100, GFX1100, 32, "+wavefrontsize32,-real-true16", 0, rdna3),
    AMD(gfx1201, GFX1201, 32, "+wavefrontsize32,-real-true16", 0, rdna4),
};
const int amd_target_count = COUNT_OF(amd_targets);
