/* The planning passes. lower.c lists their order. */
#pragma once

#include "ir/rewrite.h"
#include "lowering/layout/tile.h"
#include "lowering/lower.h"

/* Speed-ups that cost shared memory. Those from the last down are given up before any stage is. */
typedef enum Luxury {
    LUXURY_NONE,
    LUXURY_SMALL_STREAMS,
    LUXURY_PERSISTENCE,
    LUXURY_TENSOR_STORES,
    LUXURY_DEEP_RINGS
} Luxury;

typedef struct Planner {
    Ir *ir;
    const LowerOptions *options;
    const Target *target;
    LaunchPlan *plan;
    ThreadBits threads;
    int stage_limit;  /* lowered when the rings do not fit in shared memory */
    int deepest_ring; /* the most stages that a ring was given */
    Luxury luxury_limit, dearest_luxury;
} Planner;

void plan_inductions(Planner *p);
void plan_repeated_loads(Planner *p);
void plan_dividends(Planner *p);
void plan_scaled_extremes(Planner *p);
void plan_accesses(Planner *p);
void plan_dots(Planner *p);
void plan_early_loads(Planner *p);
void plan_tensor_loads(Planner *p);
void plan_needed_stages(Planner *p);
void plan_tensor_stores(Planner *p);
void plan_persistence(Planner *p);
void plan_spare_stages(Planner *p);
void plan_warp_roles(Planner *p);
void plan_overlap(Planner *p);
void plan_read_ahead(Planner *p);
void plan_strides(Planner *p);
void plan_pipelines(Planner *p);
void plan_prefetches(Planner *p);
void plan_bounded_buffers(Planner *p);
void plan_versions(Planner *p);
void plan_buffers(Planner *p);
void plan_program_order(Planner *p);
void plan_layouts(Planner *p);
void plan_shared_memory(Planner *p);
void plan_barriers(Planner *p);
