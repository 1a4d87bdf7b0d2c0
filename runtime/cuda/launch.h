/* One launch through CUDA. `compile --emit c` copies this file into what it writes. */
#pragma once

#include "runtime/cuda/api.h"

static inline int encode_tensor_map(const CudaDriver *driver, const TensorMapSpec *spec,
                                    CUtensorMap *out_map) {
    static const int types[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
    static const int swizzles[] = {[0] = CU_TENSOR_MAP_SWIZZLE_NONE,
                                   [32] = CU_TENSOR_MAP_SWIZZLE_32B,
                                   [64] = CU_TENSOR_MAP_SWIZZLE_64B,
                                   [128] = CU_TENSOR_MAP_SWIZZLE_128B};
    static const uint32_t steps[TENSOR_MAP_MAX_RANK] = {1, 1, 1, 1, 1};
    /* Fetching pairs of lines makes better use of DRAM, unless the rows straddle them. */
    int promotion = (spec->address | spec->stride_bytes[1]) % 256 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
                                                                  : CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    return driver->cuTensorMapEncodeTiled(
        out_map, types[spec->element_bytes], spec->rank, (void *)spec->address, spec->extents,
        spec->stride_bytes + 1, spec->box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzles[spec->swizzle_bytes], promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static inline int cuda_launch_by_plan(const Driver *base, const PlannedLaunch *launch,
                                      const char **out_call) {
    const CudaDriver *driver = (const CudaDriver *)base;
    const LaunchPlan *plan = launch->plan;
    void *parameters[launch->argument_count + GRID_AXES + PLAN_MAX_TENSOR_MAPS];
    CUtensorMap maps[PLAN_MAX_TENSOR_MAPS];
    int count = driver_list_parameters(launch, parameters);
    *out_call = "cuTensorMapEncodeTiled";
    for (int i = 0; i < plan->tensor_map_count; i++) {
        int result = encode_tensor_map(driver, &launch->tensor_maps[i], &maps[i]);
        if (result)
            return result;
        parameters[count++] = &maps[i];
    }

    CUlaunchAttribute attributes[3];
    uint32_t grid[GRID_AXES];
    launch_plan_grid(plan, launch->grid, launch->multiprocessors, grid);
    CUlaunchConfig config = {grid[0],        grid[1],    grid[2], plan->threads, 1, 1, plan->shared_bytes,
                             launch->stream, attributes, 0};
    if (plan->cluster > 1)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {plan->cluster, 1, 1}};
    if (launch->cooperative)
        attributes[config.numAttrs++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {1}};
    if (launch->dependent)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    *out_call = "cuLaunchKernelEx";
    return driver->cuLaunchKernelEx(&config, launch->function, parameters, NULL);
}
